"""PTO: under Linx's rules, which are all in the verifier, and on Ascend's chips."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from tilec.hardware import ascend
from tilec.hardware.pto import CHIPS, PtoChip, PtoOptions
from tilec.support.backend import Backend
from tilec.support.lazy import on_demand

if TYPE_CHECKING:
    from xdsl.dialects.func import FuncOp

    from tilec.analysis.estimate import Estimate
    from tilec.interpreter.host import Machine, Run
    from tilec.passes.tile.target import BlockTarget
    from tilec.support.diagnostics import Error


class _PtoFamily(Backend):
    options = PtoOptions
    language = "pto-cpp"
    dialects = on_demand("tilec.dialects", {"pto": "pto:PTO"})

    def emit(self, function: FuncOp, options: PtoOptions) -> dict[str, str]:
        from tilec.emit.pto import emit

        return emit(function, options)


class AscendBackend(_PtoFamily):
    chips = ascend.CHIPS
    passes = on_demand(
        "tilec.passes.pto",
        {
            "pto-expand-functions": "expand_functions:ExpandFunctions",
            "pto-expand-matmuls": "ascend.expand_matmuls:ExpandMatmuls",
            "pto-peel-chains": "peel_accumulators:PeelAccumulators",
            "convert-tile-to-pto": "convert:ConvertTileToPto",
            "pto-fuse-expands": "ascend.fuse_expands:FuseExpands",
            "pto-spread-work": "ascend.spread_work:SpreadWork",
            "pto-stage-operands": "ascend.stage_operands:StageOperands",
            "pto-split-subblocks": "ascend.split_subblocks:SplitSubblocks",
            "pto-legalize-ops": "ascend.legalize_ops:LegalizeOps",
            "pto-pad-tiles": "ascend.pad_tiles:PadTiles",
            "pto-pipeline-loops": "ascend.pipeline_loops:PipelineLoops",
            "pto-assign-addresses": "ascend.assign_addresses:AssignAddresses",
            "pto-insert-flags": "ascend.insert_flags:InsertFlags",
            "pto-prove": "ascend.prove:Prove",
        },
    )
    finishing = tuple(passes)[tuple(passes).index("convert-tile-to-pto") + 1 : -1]
    checks = ("pto-prove",)
    leaves = ("transfers outside a tensor", "reads of unwritten DRAM", "races between cores")

    def block_target(self, chip: ascend.AscendChip, options: PtoOptions) -> BlockTarget[Any]:
        from tilec.passes.pto.ascend.target import Target

        return Target(chip, options)

    def machine(self, run: Run) -> Machine[Any]:
        from tilec.interpreter.pto import AscendMachine

        return AscendMachine(run)

    def proved_free_of(self, warned: Collection[str]) -> list[str]:
        return ["hangs", "races between pipes", "tiles that overlap or overflow their buffers"]

    def estimate(self, function: FuncOp) -> Estimate:
        from tilec.analysis.pto.cycles import estimate

        return estimate(function)


class PtoBackend(_PtoFamily):
    chips = CHIPS
    variants = (AscendBackend(),)
    passes = on_demand(
        "tilec.passes.pto",
        {
            "pto-expand-functions": "expand_functions:ExpandFunctions",
            "pto-peel-chains": "peel_accumulators:PeelAccumulators",
            "convert-tile-to-pto": "convert:ConvertTileToPto",
            "pto-share-loads": "share_loads:ShareLoads",
            "pto-hoist-tiles": "hoist_tiles:HoistTiles",
            "pto-legacy-defaults": "legacy_defaults:LegacyDefaults",
            "pto-split-tiles": "split_tiles:SplitTiles",
            "pto-spill-tiles": "spill_tiles:SpillTiles",
        },
    )
    finishing = ("pto-legacy-defaults", "pto-split-tiles", "pto-spill-tiles")

    def block_target(self, chip: PtoChip, options: PtoOptions) -> BlockTarget[Any]:
        from tilec.passes.pto.target import Target

        return Target(chip, options)

    def machine(self, run: Run) -> Machine[Any]:
        from tilec.interpreter.pto import Machine

        return Machine(run)

    def estimate(self, function: FuncOp) -> Estimate:
        from tilec.analysis.pto.linx import estimate

        return estimate(function)

    def obstacle_to_emit(self, function: FuncOp, options: PtoOptions) -> Error | None:
        from tilec.emit.pto import obstacle

        return obstacle(function, options)


BACKEND = PtoBackend()
