"""Frees each DRAM tensor after its last use."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.analysis.liveness import liveness
from tilec.dialects import tile
from tilec.dialects.config import functions_of
from tilec.ir.builder import Builder


@dataclass(frozen=True)
class FreeTensors(ModulePass):
    """Allocates each intermediate just before its first launch and frees it after its last, so DRAM is reused."""

    name = "tile-free-tensors"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op):
            for tensor, live in liveness(function.body.block, tile.storage_of).items():
                if isinstance(alloc := tensor.owner, tile.AllocOp):
                    alloc.detach()
                    Builder.before(live.first_use).insert(alloc)
                    if not isinstance(live.last_use, func.ReturnOp | tile.FreeOp):
                        Builder.after(live.last_use).insert(tile.FreeOp(tensor))
