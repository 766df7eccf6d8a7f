"""Where to divide a loop, or a group of cores, so that a number no longer varies within each part."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from tilec.ir.affine import CORES, AffineExpr, Atom, Kind, least, most


class Cut(NamedTuple):
    """Run the first `length` iterations as one loop, and the rest as another."""

    length: int


class Fold(NamedTuple):
    """Run an inner loop of `period` iterations inside an outer one."""

    period: int


def division_for(number: AffineExpr, depth: int, count: int) -> Cut | Fold | None:
    """How to divide the loop at `depth`. None means that `number` differs in every iteration."""
    for term in _atoms_in(number, depth):
        if term.kind is Kind.LOOKUP:
            return None
        if division := _division_at(term, depth, count):
            return division
    return None if number.counter_at(depth) else Cut(count // 2)


def sides_for(number: AffineExpr) -> tuple[int, ...]:
    """A label for each core of a group. Cores with different labels should be looked at apart.

    There are none if the expression grew too large to keep its atoms.
    """
    if number.by_core is not None:
        return number.by_core
    atoms = list(_atoms_in(number, CORES))
    values = next((term.operands for term in atoms if term.kind is Kind.PER_CORE), ())
    if any(term.kind is Kind.LOOKUP for term in atoms):
        return values
    distinct = sorted(set(values))
    return tuple(value >= distinct[len(distinct) // 2] for value in values)


def _atoms_in(number: AffineExpr, depth: int) -> Iterator[Atom]:
    """The atoms that vary with `depth`, innermost first."""
    for term in number.coefficients:
        if depth in term.depths:
            for operand in term.operands:
                if isinstance(operand, AffineExpr):
                    yield from _atoms_in(operand, depth)
            yield term


def _division_at(term: Atom, depth: int, count: int) -> Cut | Fold | None:
    if term.kind is Kind.MINIMUM:
        inner = term.operands[0] - term.operands[1]
    elif term.kind in (Kind.NOT_NEGATIVE, Kind.ZERO, Kind.QUOTIENT, Kind.REMAINDER):
        inner = term.operands[0]
    else:
        return None
    if not isinstance(inner, AffineExpr) or not (counter := inner.counter_at(depth)):
        return None
    slope, rest = inner.coefficients[counter], inner.without(counter)
    edges = [0, 1] if term.kind is Kind.ZERO else [0]
    if term.kind in (Kind.QUOTIENT, Kind.REMAINDER):
        divisor = term.operands[1]
        if 1 < (period := divisor // math.gcd(slope, divisor)) <= count // 2:
            return Fold(period)
        edges = [most(rest) // divisor * divisor + divisor, least(rest) // divisor * divisor]
    crossings = (_crossing(start, slope, edge) for start in (least(rest), most(rest)) for edge in edges)
    inside = [crossing for crossing in crossings if 0 < crossing < count]
    return Cut(min(inside)) if inside else None


def _crossing(start: int, slope: int, edge: int) -> int:
    """The first iteration in which `start + slope * iteration >= edge` changes."""
    return -((start - edge) // slope) if slope > 0 else (start - edge) // -slope + 1
