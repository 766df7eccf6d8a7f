"""What is known about a kernel's index values at compile time: range, alignment and origin."""

import math
import operator
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Block, Operation, SSAValue

from tilec.dialects import tensix
from tilec.dialects.kernel.fields import WORD, constant_of
from tilec.dialects.tile import Index, IndexLike


class Bounds(NamedTuple):
    """The least and the greatest value that an index can take."""

    least: int
    most: int


_ANY = Bounds(0, WORD - 1)


def linear(index: IndexLike) -> Index:
    """`index` with the sums and the constant multiples that compute it written out."""
    index = Index.of(index)
    terms = (_linear_value(value) * factor for value, factor in index.terms)
    return sum(terms, Index(index.constant))


def _linear_value(value: SSAValue) -> Index:
    if (constant := constant_of(value)) is not None:
        return Index(constant)
    match op := value.owner:
        case arith.AddiOp():
            return _linear_value(op.lhs) + _linear_value(op.rhs)
        case arith.SubiOp():
            return _linear_value(op.lhs) - _linear_value(op.rhs)
        case arith.MuliOp() if (factor := constant_of(op.rhs)) is not None:
            return _linear_value(op.lhs) * factor
        case arith.MuliOp() if (factor := constant_of(op.lhs)) is not None:
            return _linear_value(op.rhs) * factor
        case _:
            return Index.of(value)


def loop_of(value: SSAValue) -> scf.ForOp | None:
    """The loop that `value` counts, if it is an induction variable."""
    if not isinstance(block := value.owner, Block) or block.args[0] is not value:
        return None
    return loop if isinstance(loop := block.parent_op(), scf.ForOp) else None


def bounds_of(index: IndexLike) -> Bounds:
    index = linear(index)
    least = most = index.constant
    for value, factor in index.terms:
        ends = [end * factor for end in _bounds_of_value(value)]
        least, most = least + min(ends), most + max(ends)
    return Bounds(least, most)


def _bounds_of_value(value: SSAValue) -> Bounds:
    if (loop := loop_of(value)) is not None:
        start, last, unit = bounds_of(loop.lb), bounds_of(loop.ub).most - 1, unit_of(value)
        return Bounds(start.least, last - last % (unit or 1))
    match op := value.owner:
        case tensix.RuntimeArgOp() | tensix.CompileArgOp():
            values = op.value if isinstance(op.value, list) else [op.value]
            return Bounds(min(values), max(values))
        case arith.MinUIOp() | arith.MinSIOp():
            return Bounds(*map(min, bounds_of(op.lhs), bounds_of(op.rhs)))
        case arith.MaxUIOp() | arith.MaxSIOp():
            return Bounds(*map(max, bounds_of(op.lhs), bounds_of(op.rhs)))
        case arith.DivUIOp() if divisor := constant_of(op.rhs):
            return Bounds(*(max(0, end) // divisor for end in bounds_of(op.lhs)))
        case arith.RemUIOp() if divisor := constant_of(op.rhs):
            return Bounds(0, min(divisor - 1, bounds_of(op.lhs).most))
        case _:
            return _ANY


def unit_of(index: IndexLike, visiting: frozenset[SSAValue] = frozenset()) -> int:
    """A number that always divides `index`; 0 if the index is always 0.

    A carried value that is met again, while `visiting` it, brings no new factor.
    """
    index = linear(index)
    units = (_unit_of_value(v, visiting | {v}) * factor for v, factor in index.terms if v not in visiting)
    return math.gcd(index.constant, *units)


def _unit_of_value(value: SSAValue, visiting: frozenset[SSAValue]) -> int:
    match op := _maker_of(value):
        case scf.ForOp() if loop_of(value) is not None:
            parts = op.lb, op.step
        case scf.ForOp():
            parts = *op.iter_args, *_yielded_by(op)
        case scf.IfOp():
            parts = _yielded_by(op)
        case arith.MinUIOp() | arith.MinSIOp() | arith.MaxUIOp() | arith.MaxSIOp() | arith.RemUIOp():
            parts = op.operands
        case arith.SelectOp():
            parts = op.lhs, op.rhs
        case _:
            return 1
    return math.gcd(*(unit_of(part, visiting) for part in _without_blocks(parts)))


def always_runs(loop: scf.ForOp) -> bool:
    """Whether `loop` makes at least one trip, each time and on every core."""
    start, stop = loop.lb.owner, loop.ub.owner
    if isinstance(start, tensix.RuntimeArgOp) and isinstance(stop, tensix.RuntimeArgOp):
        return all(map(operator.lt, start.by_core().values(), stop.by_core().values()))
    return bounds_of(Index.of(loop.ub) - loop.lb).least > 0


def controls_of(op: Operation) -> Iterator[SSAValue]:
    """The bounds and conditions that decide how often `op` runs."""
    while (parent := op.parent_op()) is not None:
        if isinstance(parent, scf.ForOp):
            yield from (parent.lb, parent.ub, parent.step)
        elif isinstance(parent, scf.IfOp):
            yield parent.cond
        op = parent


def sources_of(*indices: SSAValue) -> set[Operation]:
    """The ops that `indices` are computed from, through loops and branches too."""
    found: set[Operation] = set()
    pending = list(indices)
    while pending:
        if (op := _maker_of(pending.pop())) is not None and op not in found:
            found.add(op)
            pending += _without_blocks((*op.operands, *_yielded_by(op)))
    return found


def _maker_of(value: SSAValue) -> Operation | None:
    return owner.parent_op() if isinstance(owner := value.owner, Block) else owner


def _yielded_by(op: Operation) -> list[SSAValue]:
    ends = (block.last_op for region in op.regions for block in region.blocks)
    return [value for end in ends if isinstance(end, scf.YieldOp) for value in end.operands]


def _without_blocks(values: Iterable[SSAValue]) -> list[SSAValue]:
    return [value for value in values if not isinstance(value.type, TensorType)]
