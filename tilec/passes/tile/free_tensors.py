"""Frees each DRAM tensor after its last use."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.config import functions_of
from tilec.ir.builder import Builder
from tilec.ir.rewriting import values_from_outside


@dataclass(frozen=True)
class FreeTensors(ModulePass):
    """Allocates each intermediate just before its first launch and frees it after its last, so DRAM is reused."""

    name = "tile-free-tensors"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op):
            users: dict[SSAValue, list[Operation]] = {}
            for user in function.body.ops:
                for value in values_from_outside(user):
                    users.setdefault(tile.storage_of(value), []).append(user)
            for tensor, (first, *others) in reversed(users.items()):
                if not isinstance(alloc := tensor.owner, tile.AllocOp):
                    continue
                alloc.detach()
                Builder.before(first).insert(alloc)
                if not isinstance(last := (first, *others)[-1], func.ReturnOp | tile.FreeOp):
                    Builder.after(last).insert(tile.FreeOp(tensor))
