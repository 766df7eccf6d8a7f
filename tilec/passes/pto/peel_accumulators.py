"""Brings each accumulator's first matmul out of its loops."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.tile.index import fold_constants
from tilec.ir.builder import Builder
from tilec.ir.integers import Integers, definition_order, operands_of
from tilec.ir.rewriting import erase_unused, ops_in, replace
from tilec.passes.tile.accumulators import Accumulator, accumulators_in, dissolve_interrupted_accumulators


@dataclass(frozen=True)
class PeelAccumulators(ModulePass):
    """Peel the first iteration off every loop that starts an accumulator.

    PTO's accumulator cannot be zeroed or loaded: only a plain TMATMUL starts a sum. A sum that another
    matmul interrupts becomes ordinary additions, since there is one accumulator. So does one whose loop may
    have no first iteration.
    """

    name = "pto-peel-chains"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in ops_in(op, tile.LaunchOp):
            peel_accumulators(launch)


def peel_accumulators(launch: Operation) -> None:
    dissolve_interrupted_accumulators(launch)
    for accumulator in accumulators_in(launch):
        if any(map(_may_be_empty, accumulator.loops)):
            accumulator.dissolve()
    while loop := next(filter(None, map(_first_loop, accumulators_in(launch))), None):
        _peel(loop)
    erase_unused(launch)


def _may_be_empty(loop: scf.ForOp) -> bool:
    """Bounds from a table cannot be known, so there the rule that such a loop runs is taken on trust."""
    sources = (value for end in (loop.lb, loop.ub) for value in definition_order(end, operands_of))
    if any(isinstance(value.owner, tile.LookupOp) for value in sources):
        return False
    return Integers().bounds(tile.Index.of(loop.ub) - loop.lb).least <= 0


def _first_loop(accumulator: Accumulator) -> scf.ForOp | None:
    return next((loop for loop in accumulator.loops if accumulator.start.result in loop.iter_args), None)


def _peel(loop: scf.ForOp) -> None:
    builder = Builder.before(loop)
    *body, end = loop.body.ops
    first: dict[SSAValue, SSAValue] = dict(zip(loop.body.block.args, (loop.lb, *loop.iter_args), strict=True))
    for op in body:
        builder.insert(op.clone(first))
    carried = [first.get(value, value) for value in end.operands]
    second, stop = fold_constants(loop.lb) + fold_constants(loop.step), fold_constants(loop.ub)
    if not (stop - second).terms and stop.constant <= second.constant:
        replace(loop, *carried)
    else:
        loop.operands = [builder.index(second), loop.ub, loop.step, *carried]
