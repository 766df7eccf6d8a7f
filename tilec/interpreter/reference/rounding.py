"""Arithmetic on values that carry an estimate of their rounding error, element by element.

A rounding to nearest counts as its largest error, and one that cuts as half of that. Separate roundings add
as a root of squares, since worst cases would soon allow anything. `MARGIN` times the estimate is the bound.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from tilec.dialects.tile.arrays import Array
from tilec.support.backend import Precision

MARGIN = 4
"""Seven or more standard deviations, where many roundings add up."""
EXACT = np.zeros(())
_LANES = 32
"""A reduction keeps about this many running totals."""
Function = Callable[..., Array]


@dataclass(slots=True)
class Inexact:
    value: Array
    error: Array = field(default_factory=lambda: EXACT)
    """In the value's shape, or `EXACT`. It is infinite where a chip may give anything, even NaN."""

    def moved(self, move: Function) -> Inexact:
        error = EXACT if self.error is EXACT else move(self.error)
        return Inexact(move(self.value), error)

    def __getitem__(self, index: Any) -> Inexact:
        return self.moved(lambda array: array[index])

    def widened(self) -> Inexact:
        return Inexact(np.asarray(self.value, np.float64), self.error)


class Format(NamedTuple):
    bits: int
    """Of fraction."""
    least: float = 2.0**-126
    """The smallest normal number."""
    underflow: float = 2.0**-126
    """The error below that. A chip may flush the denormals of f32 and bf16."""
    overflow: float = 2.0**128
    """From here on a chip may hold infinity, or the value itself in a wider register."""

    @property
    def unit(self) -> float:
        """The relative error of an op. In f32 it may take several steps, as a polynomial does."""
        return 2.0 ** -(self.bits + 1) * (8 if self.bits >= 23 else 1)

    def rounded(self, x: Inexact, may_be_exact: bool = False) -> Inexact:
        """`x` after one more rounding. If it `may_be_exact`, there is none where the format holds it."""
        size = np.abs(finite(x.value))
        rounds = size > 0
        if may_be_exact and not (is_inexact := x.error > 0).all():
            is_long = (size.view(np.uint64) << np.uint64(12 + self.bits)) != 0  # 12 for sign and exponent
            rounds &= is_long | (size < self.least) | (size >= self.overflow) | is_inexact
        if not rounds.any():
            return x
        if size.max() >= self.overflow:
            size = np.where(size >= self.overflow, np.inf, size)
        size *= self.unit
        size += self.underflow
        return Inexact(x.value, root_of_squares(x.error, size if rounds.all() else np.where(rounds, size, 0)))


def finite(values: Array) -> Array:
    """As f64, with zeros for infinities and NaN, which no rounding changes."""
    values = np.asarray(values, np.float64)
    is_finite = np.isfinite(values)
    return values if is_finite.all() else np.where(is_finite, values, 0)


def root_of_squares(a: Array, b: Array) -> Array:
    """`np.hypot` is several times slower, and errors are far inside the range of f64."""
    return b if a is EXACT else np.sqrt(a * a + b * b)


def through(function: Function, *operands: Inexact) -> Inexact:
    """A function's result, and how far it moves when each operand goes to either end of its bound."""
    value = function(*(x.value for x in operands))
    if not any(x.error.any() for x in operands):
        return Inexact(value)

    def ends(x: Inexact) -> list[Array]:
        return [x.value + way * x.error for way in (-MARGIN, MARGIN)] if x.error.any() else [x.value]

    corners = itertools.product(*map(ends, operands))
    return Inexact(value, reduce(np.maximum, (distance(function(*at), value) for at in corners)) / MARGIN)


def distance(a: Array, b: Array) -> Array:
    """Zero between equal infinities or two NaNs, and infinite between a NaN and anything else."""
    gap = np.abs(np.subtract(a, b, dtype=np.float64))
    if not (is_nan := np.isnan(gap)).any():
        return gap
    return np.where(is_nan, np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.inf), gap)


def near(a: Inexact, b: Inexact) -> Array:
    """Where rounding may decide which is larger."""
    error = a.error + b.error
    return (error > 0) & ~(np.nan_to_num(np.abs(a.value - b.value), nan=np.inf) > MARGIN * error)


def undecided(where: Array, jump: Array | float = 1.0) -> Array:
    """The error of a value that may jump. A sum needs half of the margin for several that jump together."""
    return np.where(where, jump / 2, 0)


def times(a: Inexact, b: Inexact) -> Inexact:
    error = EXACT
    if a.error is not EXACT:
        error = a.error * (np.abs(finite(b.value)) + MARGIN * b.error)
    if b.error is not EXACT:
        error = error + b.error * np.abs(finite(a.value))
    return Inexact(a.value * b.value, _unknown_as_infinite(error))


def joined(a: Inexact, b: Inexact) -> Inexact:
    """Two parts of one long sum. What they share is a relative error, which adds up if they have one sign."""
    product = np.maximum(finite(a.value * b.value), 0)
    shared = np.fmin(a.error / np.abs(a.value), b.error / np.abs(b.value))
    variance = a.error**2 + b.error**2 + finite(2 * product * shared**2)
    return Inexact(a.value + b.value, np.sqrt(variance))


def _unknown_as_infinite(error: Array) -> Array:
    return np.where(is_nan, np.inf, error) if (is_nan := np.isnan(error)).any() else error


class Arithmetic:
    """A chip's operations on f64 values."""

    def __init__(self, precision: Precision, coarsest: float) -> None:
        """`coarsest` is the largest relative error of any format in the program."""
        self.precision = precision
        self.registers = Format(precision.register_bits)
        self._ceiling = math.sqrt(max(coarsest, self.registers.unit, precision.product_error))

    def add(self, a: Inexact, b: Inexact) -> Inexact:
        return self.registers.rounded(Inexact(a.value + b.value, a.error + b.error))

    def multiply(self, a: Inexact, b: Inexact) -> Inexact:
        return self.registers.rounded(times(a, b))

    def inverse_power(self, total: Inexact, power: float, least: float = 0) -> Inexact:
        """To first order. It scales the terms of `total`, which err along with it, so it has no pole."""
        base = np.maximum(total.value, least)
        value = base**-power
        error = _unknown_as_infinite(power * value * total.error / base)
        return self.registers.rounded(Inexact(value, error))

    def constant(self, number: float) -> Inexact:
        return self.registers.rounded(Inexact(np.array(number, np.float64)), may_be_exact=True)

    def mean(self, x: Inexact, axis: int) -> Inexact:
        return self.multiply(self.sum(x, axis), self.constant(1 / x.value.shape[axis]))

    def sum(self, x: Inexact, axis: int, rounds: bool = True) -> Inexact:
        def total(terms: Array) -> Array:
            return np.broadcast_to(terms, x.value.shape).sum(axis, keepdims=True)

        value, terms = total(x.value), finite(x.value)
        steps = terms.shape[axis] / _LANES
        halfway = np.array_split(terms, 2, axis)[0].sum(axis, keepdims=True)  # where a total may swell
        variance = self._summing(steps) ** 2 * (total(terms**2) + halfway**2 + finite(value) ** 2)
        # Like terms round alike, by a third of the most on average.
        variance += (steps / 3 / MARGIN * 2.0 ** -(self.registers.bits + 1) * finite(value)) ** 2
        variance *= rounds
        if x.error is not EXACT:
            variance += np.maximum(total(x.error**2), _in_step(total, terms, x.error) ** 2)
        return Inexact(value, _unknown_as_infinite(np.sqrt(variance)))

    def contract(self, product: Function, a: Inexact, b: Inexact, depth: int, rounds: bool = True) -> Inexact:
        """Sums of `depth` products each, which the bilinear function `product` gives."""
        value = product(a.value, b.value)
        x, y = finite(a.value), finite(b.value)
        summing = self._summing(depth / self.precision.terms_per_rounding) * rounds
        own = math.hypot(self.precision.product_error * rounds, summing)
        variance, in_step = (own * x) ** 2, EXACT
        if a.error.any():
            error = self.limited(a).error
            variance += error**2
            in_step = _in_step(lambda each: product(each, y), x, error)
        variance = product(variance, y**2)
        if b.error.any():
            error = self.limited(b).error
            variance += product(x**2, error**2)
            in_step = root_of_squares(in_step, _in_step(lambda each: product(x, each), y, error))
        np.maximum(variance, in_step**2, out=variance)
        if self.registers.bits < 23:  # A total may swell on its way. The unit of f32 has room for that.
            variance += (summing * product(x * (2 * np.arange(x.shape[-1]) < x.shape[-1]), y)) ** 2
        # The multipliers cut towards zero, which shrinks the whole sum.
        variance += (own * finite(value)) ** 2
        return Inexact(value, _unknown_as_infinite(np.sqrt(variance, out=variance)))

    def limited(self, x: Inexact) -> Inexact:
        """`x`, on the assumption that it has kept half of its digits, unless only a few elements have not.

        Each layer of a model overstates the errors of the last, so estimates would grow without limit.
        """
        size = np.abs(finite(x.value))
        most = self._ceiling * np.maximum(size, size.mean())
        is_over = (x.error > most) & (x.error < np.inf)
        if 4 * np.count_nonzero(is_over) > size.size and size.any():
            return Inexact(x.value, np.where(is_over, most, x.error))
        return Inexact(x.value, np.broadcast_to(x.error, size.shape))

    def _summing(self, steps: float) -> float:
        """The relative error of a running total, whose square is a third of the final one on average."""
        return self.registers.unit * math.sqrt(1 + steps / 3)


def _in_step(total: Function, values: Array, error: Array) -> Any:
    """The sum of errors that are not independent: all towards zero, or all one way, which needs no margin."""
    return np.maximum(np.abs(total(np.copysign(error, values))), np.abs(total(error)) / MARGIN)
