"""Affine expressions: integers that vary with a loop's counter, with the core, or with data.

An `AffineExpr` is a linear combination of atoms. Each atom knows its range and a number that divides it, which
is often enough to tell that a comparison or a remainder is the same in every iteration of a loop. The integers
here are unbounded: `arithmetic` adds width and sign.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import Any

from tilec.support.intervals import Interval
from tilec.support.linear import Linear

CORES = -1
"""Stands beside the depths of loop counters for the outermost thing that varies: the core."""
_LARGEST = 256
"""An expression of more atoms than this keeps only its range and congruence, so each op takes bounded time."""
_CASE_SPLITS = 6
_ANY = 1 << 64


class Kind(Enum):
    COUNTER = auto()
    PER_CORE = auto()
    DATA = auto()
    """Read at run time. The first operand says from where."""
    LOOKUP = auto()
    """An entry of a known list. The first operand finds it from the others, on arrays too."""
    FUNCTION = auto()
    """The same, for any other function."""
    PRODUCT = auto()
    """Of two operands, less a third."""
    CHOICE = auto()
    QUOTIENT = auto()
    REMAINDER = auto()
    MINIMUM = auto()
    NOT_NEGATIVE = auto()
    ZERO = auto()
    OTHER = auto()
    """Nothing is known of it but its range."""


class Atom:
    """A term that is not linear. Equal atoms have equal values, on one core and for equal counters."""

    def __init__(
        self,
        kind: Kind,
        operands: tuple[Any, ...],
        low: int,
        high: int,
        unit: int,
        depths: Iterable[int] = (),
    ) -> None:
        inner = [operand for operand in operands if isinstance(operand, AffineExpr)]
        self.depths = frozenset(depths).union(*(each.depths for each in inner))
        self.has_data = kind is Kind.DATA or any(each.has_data for each in inner)
        self.size = 1 + sum(each.size for each in inner)
        """How many atoms it is made of, counting each as often as it appears."""
        if self.size > _LARGEST:
            sources = [each.source for each in inner if each.has_data]
            kind, operands, self.size = Kind.DATA if sources else Kind.OTHER, (*sources[:1], object()), 1
        self.kind, self.operands, self.least, self.most, self.unit = kind, operands, low, high, unit
        self.is_known = kind not in (Kind.DATA, Kind.OTHER) and all(each.is_known for each in inner)
        """Whether the core and the counters give its value."""
        self._key = kind, operands, low, high, self.depths
        self._hash = hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self._key == other._key

    def __hash__(self) -> int:
        return self._hash


class AffineExpr(Linear[Atom]):
    """`constant`, plus a multiple of at least one atom."""

    def __init__(self, constant: int, coefficients: Mapping[Atom, int]) -> None:
        self.constant, self.coefficients = constant, coefficients

    def __str__(self) -> str:
        return f"{self.least} to {self.most}"

    def __add__(self, other: Number) -> Number:
        if isinstance(other, int):
            return AffineExpr(self.constant + other, self.coefficients) if other else self
        return _combination(self.constant + other.constant, self._added(other))

    def __mul__(self, other: Number) -> Number:
        if not isinstance(other, int):
            return _product(self, other)
        return AffineExpr(self.constant * other, self._scaled(other)) if other else 0

    def __floordiv__(self, divisor: int) -> Number:
        return quotient(self, divisor)

    def __mod__(self, divisor: int) -> Number:
        return remainder(self, divisor)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Number:
        return self * -1

    def __sub__(self, other: Number) -> Number:
        return self + -other

    def __rsub__(self, other: int) -> Number:
        return -self + other

    @property
    def size(self) -> int:
        return sum(term.size for term in self.coefficients)

    @cached_property
    def depths(self) -> frozenset[int]:
        """The counters that this depends on, and `CORES` if it differs from core to core."""
        return frozenset[int]().union(*(term.depths for term in self.coefficients))

    @cached_property
    def has_data(self) -> bool:
        return any(term.has_data for term in self.coefficients)

    @cached_property
    def is_known(self) -> bool:
        return all(term.is_known for term in self.coefficients)

    @property
    def is_linear(self) -> bool:
        """Whether it is linear in counters and cores, so that it does reach `least` and `most`."""
        return all(term.kind in (Kind.COUNTER, Kind.PER_CORE) for term in self.coefficients)

    @cached_property
    def spacing(self) -> int:
        """A number that divides the difference between any value and `constant`."""
        return math.gcd(*(term.unit * factor for term, factor in self.coefficients.items()))

    @cached_property
    def _range(self) -> tuple[int, int]:
        return _range(self, _CASE_SPLITS)

    @property
    def least(self) -> int:
        return self._range[0]

    @property
    def most(self) -> int:
        return self._range[1]

    @cached_property
    def by_core(self) -> tuple[int, ...] | None:
        """The value on each core of the group, if it depends on nothing else."""
        (term, factor), *others = self.coefficients.items()
        if others or term.kind is not Kind.PER_CORE:
            return None
        return tuple(self.constant + factor * value for value in term.operands)

    @property
    def source(self) -> str:
        """What keeps this number from being known, in the user's terms."""
        for term in sorted(self.coefficients, key=lambda term: not term.has_data):
            if term.kind is Kind.DATA:
                return str(term.operands[0])
            for operand in term.operands:
                if isinstance(operand, AffineExpr) and operand.has_data:
                    return operand.source
        return "the iteration of a loop whose length is only known at run time"

    def without(self, term: Atom) -> Number:
        terms = {other: factor for other, factor in self.coefficients.items() if other != term}
        return AffineExpr(self.constant, terms) if terms else self.constant

    def counter_at(self, depth: int) -> Atom | None:
        """The counter of the loop at `depth`, if it is a term."""
        return next(
            (term for term in self.coefficients if term.kind is Kind.COUNTER and depth in term.depths), None
        )


Number = int | AffineExpr


def least(number: Number) -> int:
    return number if isinstance(number, int) else number.least


def most(number: Number) -> int:
    return number if isinstance(number, int) else number.most


def bounds(number: Number) -> Interval:
    return Interval(least(number), most(number))


def _range(number: Number, splits: int) -> tuple[int, int]:
    """The least and the greatest value, by cases on at most `splits` minima."""
    if isinstance(number, int):
        return number, number
    low = high = number.constant
    for term, factor in number.coefficients.items():
        low += factor * (term.least if factor > 0 else term.most)
        high += factor * (term.most if factor > 0 else term.least)
    minima = [term for term in number.coefficients if term.kind is Kind.MINIMUM]
    if splits and minima and 1 < len(number.coefficients) <= 6:
        # Either operand may cancel against the other terms, as in `n - min(n, 32)`.
        factor, rest = number.coefficients[minima[0]], number.without(minima[0])
        lows, highs = zip(
            *(_range(rest + each * factor, splits - 1) for each in minima[0].operands), strict=True
        )
        pick = min if factor > 0 else max
        low, high = max(low, pick(lows)), min(high, pick(highs))
    return low, high


def congruence(number: Number) -> tuple[int, int]:
    """A residue and a modulus: every value is the first plus a multiple of the second."""
    return (number, 0) if isinstance(number, int) else (number.constant, number.spacing)


def unit(number: Number) -> int:
    """A number that always divides `number`."""
    return math.gcd(*congruence(number))


def depths(number: Number) -> frozenset[int]:
    return frozenset() if isinstance(number, int) else number.depths


def is_known(number: Number) -> bool:
    return isinstance(number, int) or number.is_known


def on_core(number: Number, position: int) -> int:
    """The value, on the group's core at `position`, of a number that depends on the core alone."""
    if isinstance(number, int):
        return number
    assert number.by_core is not None
    return number.by_core[position]


def counter(depth: int, trip_count: int) -> Number:
    """0, 1, and so on, below `trip_count`."""
    return AffineExpr(0, {Atom(Kind.COUNTER, (), 0, trip_count - 1, 1, [depth]): 1}) if trip_count > 1 else 0


def per_core(values: Iterable[int]) -> Number:
    values = tuple(values)
    lowest = min(values)
    values = tuple(value - lowest for value in values)
    if not any(values):
        return lowest
    term = Atom(Kind.PER_CORE, values, 0, max(values), math.gcd(*values), [CORES])
    return AffineExpr(lowest, {term: 1})


def atom(
    kind: Kind, operands: tuple[Any, ...], low: int, high: int, divisor: int = 1, depths: Iterable[int] = ()
) -> Number:
    return low if low == high else AffineExpr(0, {Atom(kind, operands, low, high, divisor, depths): 1})


def unknown(low: int, high: int) -> Number:
    """A number in this range that is not known to equal any other."""
    return atom(Kind.OTHER, (object(),), low, high)


def pointwise(function: Callable[..., int], *numbers: Number) -> Number | None:
    """`function` of the numbers, unless one depends on more than the core."""
    columns = [number.by_core for number in numbers if isinstance(number, AffineExpr)]
    if not columns:
        return function(*numbers)
    if not all(columns):
        return None
    positions = range(len(columns[0] or ()))
    return per_core(function(*(on_core(number, at) for number in numbers)) for at in positions)


def _combination(constant: int, terms: dict[Atom, int]) -> Number:
    """An expression with all that differs only by core in one atom."""
    if len(terms) > _LARGEST:
        total = AffineExpr(0, terms)
        return constant + atom(Kind.OTHER, (total,), total.least, total.most, total.spacing)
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
    residue = lhs.constant * rhs.constant
    spacing = math.gcd(lhs.constant * rhs.spacing, rhs.constant * lhs.spacing, lhs.spacing * rhs.spacing)
    low, high = bounds(lhs) * bounds(rhs) - residue
    return residue + atom(Kind.PRODUCT, (lhs, rhs, residue), low, high, spacing)


def _divided(function: Callable[[int, int], int], number: Number, divisor: Number) -> Number:
    """A quotient or a remainder by anything but a positive constant."""
    if least(divisor) > 0 and (known := pointwise(function, number, divisor)) is not None:
        return known
    if most(divisor) <= 0:
        return atom(Kind.DATA, ("a division by zero",), -_ANY, _ANY)
    if function is operator.mod:
        return atom(Kind.FUNCTION, (function, number, divisor), min(least(divisor), 0), most(divisor) - 1)
    reach = abs(bounds(number)).most
    low, high = (min(least(number), 0), max(most(number), 0)) if least(divisor) >= 0 else (-reach, reach)
    return atom(Kind.FUNCTION, (function, number, divisor), low, high)


def quotient(number: Number, divisor: Number) -> Number:
    """Rounded down."""
    if not isinstance(divisor, int) or divisor <= 0:
        return _divided(operator.floordiv, number, divisor)
    if (known := pointwise(lambda value: value // divisor, number)) is not None:
        return known
    assert isinstance(number, AffineExpr)
    whole = {term: factor // divisor for term, factor in number.coefficients.items() if factor % divisor == 0}
    part = _combination(number.constant, {t: f for t, f in number.coefficients.items() if t not in whole})
    rest = pointwise(lambda value: value // divisor, part)
    if rest is None:
        rest = atom(Kind.QUOTIENT, (part, divisor), *bounds(part) // divisor)
    return _combination(0, whole) + rest


def remainder(number: Number, divisor: Number) -> Number:
    if not isinstance(divisor, int) or divisor <= 0:
        return _divided(operator.mod, number, divisor)
    if least(number) >= 0 and most(number) < divisor:
        return number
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


def _congruent(number: AffineExpr, divisor: int) -> Number:
    """A simpler number with the same remainder."""
    total: Number = number.constant
    for term, factor in number.coefficients.items():
        if term.kind is Kind.REMAINDER and term.operands[1] * factor % divisor == 0:
            inner = term.operands[0] * factor
            total += _congruent(inner, divisor)
        elif term.kind is Kind.PER_CORE:
            total += per_core(value * factor % divisor for value in term.operands)
        else:
            total += AffineExpr(0, {term: factor})
    if isinstance(total, int):
        return total % divisor
    terms = {term: factor for term, factor in total.coefficients.items() if term.unit * factor % divisor}
    return _combination(total.constant % divisor, terms)


def minimum(lhs: Number, rhs: Number) -> Number:
    if (known := pointwise(min, lhs, rhs)) is not None:
        return known
    excess = lhs - rhs
    if most(excess) <= 0 or least(excess) >= 0:
        return lhs if most(excess) <= 0 else rhs
    low, high = bounds(lhs).minimum(bounds(rhs))
    return atom(Kind.MINIMUM, (lhs, rhs), low, high, math.gcd(unit(lhs), unit(rhs)))


def maximum(lhs: Number, rhs: Number) -> Number:
    return -minimum(-lhs, -rhs)


def not_negative(number: Number) -> Number:
    """1 if `number` is at least 0, and else 0."""
    if (known := pointwise(lambda value: int(value >= 0), number)) is not None:
        return known
    if (least(number), most(number)) in ((-1, 0), (0, 0)):
        return number + 1
    return atom(Kind.NOT_NEGATIVE, (number,), *bounds(number).not_negative())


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
    return atom(Kind.CHOICE, (condition, if_true, if_false), low, high, divisor)


def _are_bits(*numbers: Number) -> bool:
    return all(least(number) >= 0 and most(number) <= 1 for number in numbers)


def _bitwise(function: Callable[[int, int], int], lhs: Number, rhs: Number) -> Number:
    """The result has no more bits than its operands, and a sign only if one of them may."""
    if (known := pointwise(function, lhs, rhs)) is not None:
        return known
    limit = 1 << max(end.bit_length() for end in (*bounds(lhs), *bounds(rhs)))
    return atom(
        Kind.FUNCTION, (function, lhs, rhs), -limit if min(least(lhs), least(rhs)) < 0 else 0, limit - 1
    )


def bitwise_and(lhs: Number, rhs: Number) -> Number:
    for number, mask in ((lhs, rhs), (rhs, lhs)):
        if not isinstance(mask, int):
            continue
        if not mask:
            return 0
        # One run of ones keeps what lies between two powers of two. In a negative mask, it has no upper end.
        low = mask & -mask
        if (high := mask + low) >= 0 and high & (high - 1) == 0:
            return (
                remainder(quotient(number, low), high // low) * low
                if high
                else number - remainder(number, low)
            )
    return minimum(lhs, rhs) if _are_bits(lhs, rhs) else _bitwise(operator.and_, lhs, rhs)


def bitwise_or(lhs: Number, rhs: Number) -> Number:
    return maximum(lhs, rhs) if _are_bits(lhs, rhs) else _bitwise(operator.or_, lhs, rhs)


def bitwise_xor(lhs: Number, rhs: Number) -> Number:
    return 1 - is_zero(lhs - rhs) if _are_bits(lhs, rhs) else _bitwise(operator.xor, lhs, rhs)


def power_of_two(exponent: Number) -> Number:
    """Exponents are clamped to 0 to 64, beyond which no shift is defined."""

    def power(exponent: int) -> int:
        return 1 << min(max(exponent, 0), 64)

    known, (low, high) = pointwise(power, exponent), map(power, bounds(exponent))
    return atom(Kind.FUNCTION, (operator.lshift, 1, exponent), low, high, low) if known is None else known
