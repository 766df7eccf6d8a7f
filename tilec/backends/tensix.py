"""Tenstorrent's Tensix: Wormhole and Blackhole."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from tilec.hardware.tensix import CHIPS, FACE, Fidelity, Format, TensixChip, TensixOptions
from tilec.support.backend import Backend, Precision
from tilec.support.lazy import on_demand

if TYPE_CHECKING:
    from xdsl.dialects.func import FuncOp

    from tilec.analysis.estimate import Estimate
    from tilec.interpreter.host import Machine, Run
    from tilec.interpreter.indices import IndexUses
    from tilec.passes.tile.target import BlockTarget


class TensixBackend(Backend):
    chips = CHIPS
    options = TensixOptions
    language = "metalium"
    dialects = on_demand(
        "tilec.dialects", {"stage": "stage:Stage", "cb": "cb:CB", "noc": "noc:NoC", "tensix": "tensix:Tensix"}
    )
    passes = on_demand(
        "tilec.passes.tensix",
        {
            "tensix-expand-functions": "expand_functions:ExpandFunctionsPass",
            "tensix-distribute": "distribute:DistributePass",
            "tensix-move-loads": "move_loads:MoveLoadsPass",
            "tensix-flag-nans": "flag_nans:FlagNansPass",
            "tensix-mask-padding": "mask_padding:MaskPaddingPass",
            "tensix-choose-units": "choose_units:ChooseUnitsPass",
            "tensix-hold-blocks": "hold_blocks:HoldBlocksPass",
            "tensix-stream-stores": "stream_stores:StreamStoresPass",
            "tensix-share-loads": "share_loads:ShareLoadsPass",
            "tensix-assign-buffers": "assign_buffers:AssignBuffersPass",
            "tensix-lower-matmuls": "lower_matmuls:LowerMatmulsPass",
            "tensix-lower-expressions": "lower_expressions:LowerExpressionsPass",
            "tensix-lower-layouts": "lower_layouts:LowerLayoutsPass",
            "tensix-forward-lookups": "lookups:ForwardLookupsPass",
            "tensix-split-kernels": "split_kernels:SplitKernelsPass",
            "tensix-parameterize-sweeps": "sweeps:ParameterizeSweepsPass",
            "tensix-lower-transfers": "lower_transfers:LowerTransfersPass",
            "tensix-lower-lookups": "lookups:LowerLookupsPass",
            "tensix-place-inits": "place_inits:PlaceInitsPass",
            "tensix-hoist-inits": "hoist_inits:HoistInitsPass",
            "tensix-tidy-indices": "tidy_indices:TidyIndicesPass",
            "tensix-place-tensors": "place_tensors:PlaceTensorsPass",
            "tensix-allocate": "allocate:AllocatePass",
            "tensix-check-capacity": "check_capacity:CheckCapacityPass",
            "tensix-prove": "prove:ProvePass",
        },
    )
    finishing = ("tensix-check-capacity",)
    checks = ("tensix-prove",)
    leaves = ("undefined bytes of L1",)

    def block_target(self, chip: TensixChip, options: TensixOptions) -> BlockTarget[Any]:
        from tilec.passes.tensix.target import Target

        return Target(chip, options)

    def machine(self, run: Run) -> Machine[Any]:
        from tilec.interpreter.tensix import Machine

        return Machine(run)

    def index_uses(self) -> IndexUses:
        from tilec.interpreter.tensix.indices import TensixIndexUses

        return TensixIndexUses()

    def fault_kinds(self) -> list[str]:
        from tilec.analysis.tensix.faults import Fault

        return [fault.value for fault in Fault]

    def proved_free_of(self, warned: Collection[str]) -> list[str]:
        from tilec.analysis.tensix.faults import proved_free_of

        return proved_free_of(warned)

    def estimate(self, function: FuncOp) -> Estimate:
        from tilec.analysis.tensix.cycles.program import estimate

        return estimate(function)

    def emit(self, function: FuncOp, options: TensixOptions) -> dict[str, str]:
        from tilec.emit.tensix import emit

        return emit(function)

    def precision(self, chip: TensixChip, options: TensixOptions) -> Precision:
        dest = Format(options.dest)
        fidelity = Fidelity(options.fidelity or chip.safe_fidelity(dest))
        # The multipliers cut their operands, and round each product beside the largest of eight.
        product_error = {Fidelity.LOFI: 2**-5 + 2**-7, Fidelity.HIFI2: 2**-7 + 2**-9}.get(fidelity, 2**-9)
        bits = 6 if options.approximate else 23 if dest is Format.F32 else 7
        return Precision(bits, product_error, FACE / fidelity.phases, keeps_nan=False, has_block_formats=True)


BACKEND = TensixBackend()
