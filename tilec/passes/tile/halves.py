"""Exact arithmetic on 32-bit integers, each held as two floats."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tilec.dialects import tile
from tilec.dialects.signature import HALF
from tilec.ir.formulas import Formula, uniform_value
from tilec.passes.tile.integer_ranges import Range

_BYTE = 1 << 8


def _divmod(x: Formula, divisor: int) -> tuple[Formula, Formula]:
    """By a power of two, so nothing rounds."""
    if (number := uniform_value(x.value)) is not None:
        return x.full(number // divisor), x.full(number % divisor)
    quotient = (x * (1 / divisor)).apply(tile.FloorOp)
    return quotient, x - quotient * divisor


def wrapped(x: Formula, limits: Range) -> Formula:
    least, most = limits
    return _divmod(x - least, most - least + 1)[1] + least


def _low_product(x: Formula, y: Formula) -> Formula:
    """A number that equals `x * y` modulo `HALF`. That product itself may not fit."""
    high, low = _divmod(y, _BYTE)
    return _divmod(x * low, HALF)[1] + _divmod(x * high, _BYTE)[1] * _BYTE


class Halves(NamedTuple):
    """`high * HALF + low`, where `high` is a signed 16-bit number and `low` an unsigned one. Both are f32."""

    high: Formula
    low: Formula

    @staticmethod
    def of(whole: Formula) -> Halves:
        return Halves(*_divmod(whole, HALF))

    @staticmethod
    def carried(high: Formula, low: Formula) -> Halves:
        """From halves that have outgrown their 16 bits."""
        carry, low = _divmod(low, HALF)
        return Halves(wrapped(high + carry, (-HALF // 2, HALF // 2 - 1)), low)

    def rounded(self) -> Formula:
        """The nearest f32."""
        return self.high * HALF + self.low

    def each(self, function: Callable[[Formula], Formula]) -> Halves:
        return Halves(*map(function, self))

    def plus(self, other: Halves) -> Halves:
        return Halves.carried(self.high + other.high, self.low + other.low)

    def minus(self, other: Halves) -> Halves:
        return Halves.carried(self.high - other.high, self.low - other.low)

    def negated(self) -> Halves:
        return Halves.carried(-self.high, -self.low)

    def times(self, other: Halves) -> Halves:
        upper, lower = _divmod(other.low, _BYTE)
        carry, byte = _divmod(self.low * upper, _BYTE)
        more, low = _divmod(self.low * lower, HALF)
        crossed = _low_product(self.high, other.low) + _low_product(self.low, other.high)
        return Halves.carried(crossed + carry + more, low + byte * _BYTE)

    def excess(self, other: Halves) -> Formula:
        """`self - other` with no wrapping. It may round, but never to zero."""
        return (self.high - other.high) * HALF + (self.low - other.low)

    def where(self, condition: Formula, otherwise: Halves) -> Halves:
        return Halves(self.high.where(condition, otherwise.high), self.low.where(condition, otherwise.low))

    def largest(self, axis: int) -> Halves:
        high = self.high.reduce("max", axis)
        return Halves(high, self.low.where(self.high.compare("eq", high), 0).reduce("max", axis))

    def total(self, axis: int) -> Halves:
        """Each half is added up in digits so narrow that their sums are exact."""
        radix = max(min((1 << 24) >> self.low.shape[axis].bit_length(), HALF), 2)
        high, low = _sum_by_digits(self.high, axis, radix), _sum_by_digits(self.low, axis, radix)
        return Halves.carried(high.low + low.high, low.low)


def _sum_by_digits(half: Formula, axis: int, radix: int, span: int = HALF) -> Halves:
    if span <= radix:
        return Halves.of(half.reduce("sum", axis))
    rest, digit = _divmod(half, radix)
    upper = _sum_by_digits(rest, axis, radix, span // radix)
    scale = Halves.of(upper.low.full(radix))
    return upper.times(scale).plus(Halves.of(digit.reduce("sum", axis)))
