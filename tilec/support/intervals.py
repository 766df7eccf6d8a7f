"""Interval arithmetic, on integers or on whole NumPy arrays of them. A truth is an interval within 0 and 1."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`np.where` that leaves Python's integers unbounded, and needs no import of NumPy."""
    return if_false + (if_true - if_false) * condition


def lesser(lhs: Any, rhs: Any) -> Any:
    return where(lhs < rhs, lhs, rhs)


def greater(lhs: Any, rhs: Any) -> Any:
    return where(lhs > rhs, lhs, rhs)


@dataclass(slots=True)
class Interval:
    """The integers from `least` to `most`, inclusive."""

    least: Any
    most: Any

    @staticmethod
    def of(value: Interval | int) -> Interval:
        return value if isinstance(value, Interval) else Interval(value, value)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.least, self.most))

    def __add__(self, other: Interval | int) -> Interval:
        other = Interval.of(other)
        return Interval(self.least + other.least, self.most + other.most)

    def __neg__(self) -> Interval:
        return Interval(-self.most, -self.least)

    def __sub__(self, other: Interval | int) -> Interval:
        return self + -other

    def __mul__(self, other: Interval | int) -> Interval:
        if isinstance(other, int):
            return Interval(self.least * other, self.most * other) if other >= 0 else -self * -other
        corners = [lhs * rhs for lhs in self for rhs in other]
        return Interval(reduce(lesser, corners), reduce(greater, corners))

    def __floordiv__(self, divisor: int) -> Interval:
        """For a positive divisor."""
        return Interval(self.least // divisor, self.most // divisor)

    def __mod__(self, divisor: int) -> Interval:
        """For a positive divisor."""
        wraps = self.least // divisor != self.most // divisor
        return Interval(where(wraps, 0, self.least % divisor), where(wraps, divisor - 1, self.most % divisor))

    def __abs__(self) -> Interval:
        return self.maximum(-self).maximum(Interval(0, 0))

    def minimum(self, other: Interval) -> Interval:
        return Interval(lesser(self.least, other.least), lesser(self.most, other.most))

    def maximum(self, other: Interval) -> Interval:
        return Interval(greater(self.least, other.least), greater(self.most, other.most))

    def not_negative(self) -> Interval:
        return Interval(1 * (self.least >= 0), 1 * (self.most >= 0))

    def is_zero(self) -> Interval:
        return (-abs(self)).not_negative()
