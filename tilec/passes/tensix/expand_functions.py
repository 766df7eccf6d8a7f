"""The functions that the vector unit has no routine for."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.dialects.tile.columns import Column
from tilec.passes.tile.expand_functions import expand_functions


@dataclass(frozen=True)
class ExpandFunctionsPass(ModulePass):
    """Writes each function on blocks that the vector unit lacks in terms of those that it has."""

    name = "tensix-expand-functions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        expand_functions(op, Column.of("tensix"))
