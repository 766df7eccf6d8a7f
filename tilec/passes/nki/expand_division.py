"""A NeuronCore cannot divide, and its reciprocal is eight times slower than a product."""

import math
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from tilec.dialects import tile
from tilec.ir.builder import Builder
from tilec.ir.rewriting import erase_unused, ops_in, replace


def expand_division(launch: tile.LaunchOp) -> None:
    reciprocals: dict[SSAValue, SSAValue] = {}

    def reciprocal(value: SSAValue) -> SSAValue:
        """Made once, next to `value`, and under a broadcast rather than over it."""
        if value not in reciprocals:
            match op := value.owner:
                case tile.FillOp():
                    inverse = 1 / op.number if op.number else math.copysign(math.inf, op.number)
                    result = tile.FillOp(inverse, value.type)
                case tile.BroadcastOp():
                    result = tile.BroadcastOp(reciprocal(op.input), op.shape)
                case _:
                    result = tile.ReciprocalOp(value)
            builder = (
                Builder(InsertPoint.at_start(op), op.parent_op())
                if isinstance(op, Block)
                else Builder.after(op)
            )
            reciprocals[value] = builder.value(result)
        return reciprocals[value]

    for division in ops_in(launch, tile.DivOp):
        product = tile.MulOp(division.lhs, reciprocal(division.rhs))
        replace(division, Builder.before(division).value(product))
    erase_unused(launch)


@dataclass(frozen=True)
class ExpandDivision(ModulePass):
    """Rewrites `x / y` on blocks as `x * (1 / y)`, inverting constants and the sources of broadcasts."""

    name = "nki-expand-division"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in ops_in(op, tile.LaunchOp):
            expand_division(launch)
