"""A NeuronCore cannot divide, and its reciprocal is eight times slower than a product."""

import math
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula, Functions
from tilec.ir.rewriting import erase_unused, ops_in
from tilec.passes.nki.functions import COLUMN
from tilec.passes.tile.expand_functions import expand_functions
from tilec.support.recursion import Recursive, trampoline


class _SharedReciprocals(Functions):
    """Makes each reciprocal once, next to its operand, and under a broadcast rather than over it."""

    def __init__(self) -> None:
        super().__init__(on_blocks=True)
        self._made: dict[SSAValue, SSAValue] = {}

    def reciprocal(self, x: Formula) -> Formula:
        return Formula(trampoline(self._reciprocal(x.value)), x.inserter)

    def _reciprocal(self, value: SSAValue) -> Recursive[SSAValue]:
        if value not in self._made:
            match op := value.owner:
                case tile.FillOp():
                    inverse = 1 / op.number if op.number else math.copysign(math.inf, op.number)
                    result = tile.FillOp(inverse, value.type)
                case tile.BroadcastOp():
                    result = tile.BroadcastOp((yield self._reciprocal(op.input)), op.shape)
                case _:
                    result = tile.ReciprocalOp(value)
            self._made[value] = Builder.after_definition(value).value(result)
        return self._made[value]


def expand_division(launch: tile.LaunchOp) -> None:
    expand_functions(launch, COLUMN, _SharedReciprocals())
    erase_unused(launch)


@dataclass(frozen=True)
class ExpandDivision(ModulePass):
    """Rewrites `x / y` on blocks as `x * (1 / y)`, inverting constants and the sources of broadcasts.

    Any other function that a NeuronCore lacks is expanded too.
    """

    name = "nki-expand-division"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in ops_in(op, tile.LaunchOp):
            expand_division(launch)
