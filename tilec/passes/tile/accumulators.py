"""Accumulators: the values that a `tile.accumulator` passes through, matmul by matmul."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.block_rules import partial_sums
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ops_in, replace


@dataclass(frozen=True)
class Accumulator:
    start: tile.AccumulatorOp
    values: list[SSAValue]
    """Every value of the sum in program order, from the zeros to the final one."""

    @property
    def matmuls(self) -> list[tile.MatmulOp]:
        return [value.owner for value in self.values if isinstance(value.owner, tile.MatmulOp)]

    @property
    def loops(self) -> list[scf.ForOp]:
        return [value.owner for value in self.values if isinstance(value.owner, scf.ForOp)]

    @property
    def is_interrupted(self) -> bool:
        """Whether another matmul runs while this sum is unfinished."""
        last = self.values[-1].owner
        steps = [value.owner for value in self.values[1:]]
        op = next((step for step in steps if step.parent is last.parent), None)
        own = set(self.matmuls)
        while isinstance(op, Operation):
            if not own.issuperset(ops_in(op, tile.MatmulOp)):
                return True
            op = None if op is last else op.next_op
        return False

    def dissolve(self) -> None:
        """Keep the sum in an ordinary block instead, adding each product to it."""
        for matmul in self.matmuls:
            assert matmul.into is not None
            builder = Builder.before(matmul)
            product = builder.value(tile.MatmulOp(matmul.lhs, matmul.rhs, tile.element_of(matmul.result)))
            replace(matmul, builder.value(tile.AddOp(matmul.into, product)))
        replace(self.start, Builder.before(self.start).value(tile.FillOp(0, self.start.result.type)))


def accumulators_in(root: Operation) -> list[Accumulator]:
    return [Accumulator(start, partial_sums(start.result)) for start in ops_in(root, tile.AccumulatorOp)]


def dissolve_interrupted_accumulators(root: Operation) -> None:
    for accumulator in accumulators_in(root):
        if accumulator.is_interrupted:
            accumulator.dissolve()
