"""PTO, under Linx's rules. Each rule is in the verifier, so no pass checks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tilec.hardware.pto import CHIPS, PtoChip, PtoOptions
from tilec.support.backend import Backend
from tilec.support.lazy import on_demand

if TYPE_CHECKING:
    from xdsl.dialects.func import FuncOp

    from tilec.analysis.estimate import Estimate
    from tilec.interpreter.host import Machine, Run
    from tilec.passes.tile.target import BlockTarget


class PtoBackend(Backend):
    chips = CHIPS
    options = PtoOptions
    language = "pto-cpp"
    dialects = on_demand("tilec.dialects", {"pto": "pto:PTO"})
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
        from tilec.analysis.pto.dry_run import estimate

        return estimate(function)

    def emit(self, function: FuncOp, options: PtoOptions) -> dict[str, str]:
        from tilec.emit.pto import emit

        return emit(function, options)


BACKEND = PtoBackend()
