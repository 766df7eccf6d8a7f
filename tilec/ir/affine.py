"""Whole numbers that vary: with a loop's counter, with the core, or with data.

An `AffineExpr` is a linear combination of atoms. Each atom knows its range and a number that divides it, which
is often enough to tell that a comparison or a remainder is the same on every trip of a loop.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

CORES = -1
"""Stands beside the depths of loop counters for the outermost thing that varies: the core."""


class Kind(Enum):
    COUNTER = auto()
    PER_CORE = auto()
    DATA = auto()
    """Read at run time. The first operand says from where."""
    LOOKUP = auto()
    """An entry of a known list. The last operand is its index."""
    QUOTIENT = auto()
    REMAINDER = auto()
    MINIMUM = auto()
    NOT_NEGATIVE = auto()
    ZERO = auto()
    OTHER = auto()


class Atom(NamedTuple):
    """A term that is not linear. Equal atoms have equal values, on one core and for equal counters."""

    kind: Kind
    operands: tuple[Any, ...]
    least: int
    most: int
    unit: int
    depths: frozenset[int]
    has_data: bool


class AffineExpr:
    """`constant`, plus a multiple of each atom in `terms`. There is at least one."""

    def __init__(self, constant: int, terms: Mapping[Atom, int]) -> None:
        self.constant, self.terms = constant, terms

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AffineExpr) and self.constant == other.constant and self.terms == other.terms

    def __hash__(self) -> int:
        return self._hash

    def __str__(self) -> str:
        return f"{self.least} to {self.most}"

    def __add__(self, other: Number) -> Number:
        if isinstance(other, int):
            return AffineExpr(self.constant + other, self.terms) if other else self
        terms = dict(self.terms)
        for term, factor in other.terms.items():
            terms[term] = terms.get(term, 0) + factor
        return _combination(self.constant + other.constant, terms)

    def __mul__(self, other: Number) -> Number:
        if not isinstance(other, int):
            return _product(self, other)
        return (
            AffineExpr(self.constant * other, {t: f * other for t, f in self.terms.items()}) if other else 0
        )

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Number:
        return self * -1

    def __sub__(self, other: Number) -> Number:
        return self + -other

    def __rsub__(self, other: int) -> Number:
        return -self + other

    @cached_property
    def _hash(self) -> int:
        return hash((self.constant, frozenset(self.terms.items())))

    @cached_property
    def depths(self) -> frozenset[int]:
        """The counters that this depends on, and `CORES` if it differs from core to core."""
        return frozenset[int]().union(*(term.depths for term in self.terms))

    @cached_property
    def has_data(self) -> bool:
        return any(term.has_data for term in self.terms)

    @property
    def is_linear(self) -> bool:
        """Whether it is linear in counters and cores, so that it does reach `least` and `most`."""
        return all(term.kind in (Kind.COUNTER, Kind.PER_CORE) for term in self.terms)

    @cached_property
    def spacing(self) -> int:
        """A number that divides the difference between any value and `constant`."""
        return math.gcd(*(term.unit * factor for term, factor in self.terms.items()))

    @cached_property
    def _range(self) -> tuple[int, int]:
        low = high = self.constant
        for term, factor in self.terms.items():
            ends = term.least * factor, term.most * factor
            low, high = low + min(ends), high + max(ends)
        minima = [term for term in self.terms if term.kind is Kind.MINIMUM]
        if minima and 1 < len(self.terms) <= 6:
            # Either operand may cancel against the other terms, as in `n - min(n, 32)`.
            factor, rest = self.terms[minima[0]], self.without(minima[0])
            cases = [rest + operand * factor for operand in minima[0].operands]
            pick = min if factor > 0 else max
            low, high = max(low, pick(map(least, cases))), min(high, pick(map(most, cases)))
        return low, high

    @property
    def least(self) -> int:
        return self._range[0]

    @property
    def most(self) -> int:
        return self._range[1]

    @cached_property
    def by_core(self) -> tuple[int, ...] | None:
        """The value on each core of the group, if it depends on nothing else."""
        (term, factor), *others = self.terms.items()
        if others or term.kind is not Kind.PER_CORE:
            return None
        return tuple(self.constant + factor * value for value in term.operands)

    @property
    def source(self) -> str:
        """What keeps this number from being known, in the user's terms."""
        for term in sorted(self.terms, key=lambda term: not term.has_data):
            if term.kind is Kind.DATA:
                return str(term.operands[0])
            for operand in term.operands:
                if isinstance(operand, AffineExpr) and operand.has_data:
                    return operand.source
        return "the trip of a loop whose length is only known at run time"

    def without(self, term: Atom) -> Number:
        terms = {other: factor for other, factor in self.terms.items() if other != term}
        return AffineExpr(self.constant, terms) if terms else self.constant

    def counter_at(self, depth: int) -> Atom | None:
        """The counter of the loop at `depth`, if it is a term."""
        return next((term for term in self.terms if term.kind is Kind.COUNTER and depth in term.depths), None)


Number = int | AffineExpr


def least(number: Number) -> int:
    return number if isinstance(number, int) else number.least


def most(number: Number) -> int:
    return number if isinstance(number, int) else number.most


def unit(number: Number) -> int:
    """A number that always divides `number`."""
    return number if isinstance(number, int) else math.gcd(number.constant, number.spacing)


def depths(number: Number) -> frozenset[int]:
    return frozenset() if isinstance(number, int) else number.depths


def on_core(number: Number, position: int) -> int:
    """The value, on the group's core at `position`, of a number that depends on the core alone."""
    if isinstance(number, int):
        return number
    assert number.by_core is not None
    return number.by_core[position]


def counter(depth: int, trips: int) -> Number:
    """0, 1, and so on, below `trips`."""
    if trips <= 1:
        return 0
    return AffineExpr(0, {Atom(Kind.COUNTER, (), 0, trips - 1, 1, frozenset([depth]), False): 1})


def per_core(values: Iterable[int]) -> Number:
    values = tuple(values)
    lowest = min(values)
    values = tuple(value - lowest for value in values)
    if not any(values):
        return lowest
    term = Atom(Kind.PER_CORE, values, 0, max(values), math.gcd(*values), frozenset([CORES]), False)
    return AffineExpr(lowest, {term: 1})


def atom(kind: Kind, operands: tuple[Any, ...], low: int, high: int, divisor: int = 1) -> Number:
    if low == high:
        return low
    forms = [operand for operand in operands if isinstance(operand, AffineExpr)]
    varying = frozenset[int]().union(*(form.depths for form in forms))
    has_data = kind is Kind.DATA or any(form.has_data for form in forms)
    return AffineExpr(0, {Atom(kind, operands, low, high, abs(divisor), varying, has_data): 1})


def pointwise(function: Callable[..., int], *numbers: Number) -> Number | None:
    """`function` of the numbers, unless one depends on more than the core."""
    columns = [number.by_core for number in numbers if isinstance(number, AffineExpr)]
    if not columns:
        return function(*numbers)
    if not all(columns):
        return None
    positions = range(len(columns[0] or ()))
    return per_core(function(*(on_core(number, at) for number in numbers)) for at in positions)


def _combination(constant: int, terms: Mapping[Atom, int]) -> Number:
    """A form with no zero factor, and with all that differs only by core in one atom."""
    terms = {term: factor for term, factor in terms.items() if factor}
    columns = [term for term in terms if term.kind is Kind.PER_CORE]
    if len(columns) < 2:
        return AffineExpr(constant, terms) if terms else constant
    factors = [terms.pop(term) for term in columns]
    rows = zip(*(term.operands for term in columns), strict=True)
    merged = per_core(sum(map(int.__mul__, row, factors)) for row in rows)
    return _combination(constant, terms) + merged


def _product(lhs: AffineExpr, rhs: AffineExpr) -> Number:
    if (known := pointwise(int.__mul__, lhs, rhs)) is not None:
        return known
    corners = [a * b for a in (lhs.least, lhs.most) for b in (rhs.least, rhs.most)]
    return atom(Kind.OTHER, ("*", lhs, rhs), min(corners), max(corners), unit(lhs) * unit(rhs))


def quotient(number: Number, divisor: int) -> Number:
    """Rounded down, for a positive divisor."""
    if (known := pointwise(lambda value: value // divisor, number)) is not None:
        return known
    assert isinstance(number, AffineExpr)
    whole = {term: factor // divisor for term, factor in number.terms.items() if factor % divisor == 0}
    part = _combination(number.constant, {t: f for t, f in number.terms.items() if t not in whole})
    rest = pointwise(lambda value: value // divisor, part)
    if rest is None:
        rest = atom(Kind.QUOTIENT, (part, divisor), least(part) // divisor, most(part) // divisor)
    return _combination(0, whole) + rest


def remainder(number: Number, divisor: int) -> Number:
    """For a positive divisor."""
    if (known := pointwise(lambda value: value % divisor, number)) is not None:
        return known
    assert isinstance(number, AffineExpr)
    for candidate in (number, reduced := _congruent(number, divisor)):
        if (wraps := least(candidate) // divisor) == most(candidate) // divisor:
            return candidate - wraps * divisor
    assert isinstance(reduced, AffineExpr)
    spacing = math.gcd(reduced.spacing, divisor)
    low = reduced.constant % spacing
    return atom(Kind.REMAINDER, (reduced, divisor), low, low + divisor - spacing, math.gcd(low, spacing))


def _congruent(form: AffineExpr, divisor: int) -> Number:
    """A simpler number with the same remainder."""
    total: Number = form.constant
    for term, factor in form.terms.items():
        if term.kind is Kind.REMAINDER and term.operands[1] * factor % divisor == 0:
            inner = term.operands[0] * factor
            total += _congruent(inner, divisor)
        elif term.kind is Kind.PER_CORE:
            total += per_core(value * factor % divisor for value in term.operands)
        else:
            total += AffineExpr(0, {term: factor})
    if isinstance(total, int):
        return total % divisor
    terms = {term: factor for term, factor in total.terms.items() if term.unit * factor % divisor}
    return _combination(total.constant % divisor, terms)


def minimum(lhs: Number, rhs: Number) -> Number:
    if (known := pointwise(min, lhs, rhs)) is not None:
        return known
    excess = lhs - rhs
    if most(excess) <= 0 or least(excess) >= 0:
        return lhs if most(excess) <= 0 else rhs
    low, high = min(least(lhs), least(rhs)), min(most(lhs), most(rhs))
    return atom(Kind.MINIMUM, (lhs, rhs), low, high, math.gcd(unit(lhs), unit(rhs)))


def maximum(lhs: Number, rhs: Number) -> Number:
    return -minimum(-lhs, -rhs)


def not_negative(number: Number) -> Number:
    """1 if `number` is at least 0, and else 0."""
    if (known := pointwise(lambda value: int(value >= 0), number)) is not None:
        return known
    if (least(number), most(number)) in ((-1, 0), (0, 0)):
        return number + 1
    return atom(Kind.NOT_NEGATIVE, (number,), int(least(number) >= 0), int(most(number) >= 0))


def is_zero(number: Number) -> Number:
    if (known := pointwise(lambda value: int(value == 0), number)) is not None:
        return known
    assert isinstance(number, AffineExpr)
    if number.constant % number.spacing:
        return 0
    if number.least >= 0 or number.most <= 0:
        return not_negative(-number if number.least >= 0 else number)
    return atom(Kind.ZERO, (number,), 0, 1)


def choice(condition: Number, if_true: Number, if_false: Number) -> Number:
    if (known := pointwise(lambda c, a, b: a if c else b, condition, if_true, if_false)) is not None:
        return known
    if isinstance(condition, int) or if_true == if_false:
        return if_true if condition else if_false
    low, high = min(least(if_true), least(if_false)), max(most(if_true), most(if_false))
    divisor = math.gcd(unit(if_true), unit(if_false))
    return atom(Kind.OTHER, ("?", condition, if_true, if_false), low, high, divisor)
