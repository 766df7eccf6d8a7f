"""Tidies the index arithmetic that the lowering writes wherever it needs it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import arith
from xdsl.ir import Block, Operation
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.dialects import tensix
from tilec.dialects.kernel.fields import constant_of
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.kernel_pass import SPLIT_ENGINES, KernelPass, move


@dataclass(frozen=True)
class TidyIndicesPass(KernelPass):
    """Computes each index once, outside the loops that do not change it, and not at all if unused."""

    name = "tensix-tidy-indices"
    ENGINES: ClassVar = SPLIT_ENGINES

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        for op in kernel.body.walk(reverse=True, region_first=True):
            if _is_arithmetic(op) and not any(result.uses for result in op.results):
                Rewriter.erase_op(op)
        known: dict[Hashable, Operation] = {}
        for op in [op for op in kernel.body.walk() if _is_arithmetic(op) and _can_move(op)]:
            key = op.name, tuple(op.operands), tuple(op.properties.items())
            if (twin := known.setdefault(key, op)) is not op:
                Rewriter.replace_op(op, (), twin.results)
            else:
                _hoist(op, kernel)
        start = KernelBuilder.at_start(kernel).point.insert_before
        for constant in (op for op in known.values() if isinstance(op, arith.ConstantOp)):
            if constant is start:
                start = constant.next_op
            else:
                move(constant, InsertPoint(kernel.body.block, start))


def _is_arithmetic(op: Operation) -> bool:
    return op.dialect_name() == arith.Arith.name or isinstance(op, tensix.IndexOp)


def _can_move(op: Operation) -> bool:
    """A branch or a loop may be all that keeps a divisor from being 0."""
    divides = isinstance(op, arith.DivUIOp | arith.DivSIOp | arith.RemUIOp)
    return not divides or bool(constant_of(op.operands[1]))


def _hoist(op: Operation, kernel: tensix.KernelOp) -> None:
    homes = {owner if isinstance(owner := operand.owner, Block) else owner.parent for operand in op.operands}
    outermost = op
    while outermost.parent not in homes and (parent := outermost.parent_op()) not in (kernel, None):
        assert parent is not None
        outermost = parent
    if outermost is not op:
        move(op, InsertPoint.before(outermost))
