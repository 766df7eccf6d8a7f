"""The functions that PTO has no op for."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.passes.pto.arithmetic import COLUMN
from tilec.passes.tile.expand_functions import expand_functions


@dataclass(frozen=True)
class ExpandFunctions(ModulePass):
    """Writes each function on blocks that PTO lacks, such as tanh, in terms of those that it has."""

    name = "pto-expand-functions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        expand_functions(op, COLUMN)
