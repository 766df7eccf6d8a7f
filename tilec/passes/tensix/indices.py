"""What is known about a kernel's index values at compile time: range, alignment and origin."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects import arith, scf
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
        start, last, unit = bounds_of(loop.lb), bounds_of(loop.ub).most - 1, _unit_of_value(value)
        return Bounds(start.least, last - last % (unit or 1))
    match op := value.owner:
        case tensix.RuntimeArgOp() | tensix.CompileArgOp():
            values = op.value if isinstance(op.value, list) else [op.value]
            return Bounds(min(values), max(values))
        case arith.MinUIOp() | arith.MinSIOp():
            return Bounds(*map(min, bounds_of(op.lhs), bounds_of(op.rhs)))
        case arith.MaxUIOp() | arith.MaxSIOp():
            return Bounds(*map(max, bounds_of(op.lhs), bounds_of(op.rhs)))
        case arith.DivUIOp() | arith.DivSIOp() if divisor := constant_of(op.rhs):
            return Bounds(*(max(0, end) // divisor for end in bounds_of(op.lhs)))
        case arith.RemUIOp() | arith.RemSIOp() if divisor := constant_of(op.rhs):
            return Bounds(0, min(divisor - 1, bounds_of(op.lhs).most))
        case _:
            return _ANY


def unit_of(index: IndexLike) -> int:
    """A number that always divides `index`; 0 if the index is always 0."""
    index = linear(index)
    return math.gcd(index.constant, *(_unit_of_value(v) * factor for v, factor in index.terms))


def _unit_of_value(value: SSAValue) -> int:
    if (loop := loop_of(value)) is not None:
        return math.gcd(unit_of(loop.lb), unit_of(loop.step))
    return 1


def trip_count(loop: scf.ForOp) -> int | None:
    start, stop, step = map(constant_of, (loop.lb, loop.ub, loop.step))
    if start is None or stop is None or not step:
        return None
    return len(range(start, stop, step))


def controls_of(op: Operation) -> Iterator[SSAValue]:
    """The bounds and conditions that decide how often `op` runs."""
    while (parent := op.parent_op()) is not None:
        if isinstance(parent, scf.ForOp):
            yield from (parent.lb, parent.ub, parent.step)
        elif isinstance(parent, scf.IfOp):
            yield parent.cond
        op = parent


def sources_of(*values: SSAValue) -> set[Operation]:
    """The ops that `values` are computed from, through the bounds of the loops that they count."""
    found: set[Operation] = set()
    pending = list(values)
    while pending:
        owner = pending.pop().owner
        op = owner.parent_op() if isinstance(owner, Block) else owner
        if op is not None and op not in found:
            found.add(op)
            pending += op.operands[:3] if isinstance(op, scf.ForOp) else op.operands
    return found
