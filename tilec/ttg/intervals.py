"""Interval arithmetic on whole arrays of intervals. A truth is an interval within 0 and 1."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np


class Interval(NamedTuple):
    """Inclusive bounds."""

    low: Any
    high: Any


def _hull(*values: Any) -> Interval:
    return Interval(reduce(np.minimum, values), reduce(np.maximum, values))


def _truth(always: Any, ever: Any) -> Interval:
    return Interval(np.asarray(always, np.int64), np.asarray(ever, np.int64))


def _remainder(a: Interval, b: Interval) -> Interval:
    wraps = a.low // b.low != a.high // b.low
    return Interval(np.where(wraps, 0, a.low % b.low), np.where(wraps, b.low - 1, a.high % b.low))


def _equal(a: Interval, b: Interval) -> Interval:
    return _truth((a.low == b.high) & (a.high == b.low), (a.low <= b.high) & (b.low <= a.high))


def _not(a: Interval) -> Interval:
    return Interval(1 - a.high, 1 - a.low)


def _least(a: Interval, b: Interval) -> Interval:
    return Interval(np.minimum(a.low, b.low), np.minimum(a.high, b.high))


def _greatest(a: Interval, b: Interval) -> Interval:
    return Interval(np.maximum(a.low, b.low), np.maximum(a.high, b.high))


# `//` and `%` take a positive constant on the right.
OPERATIONS: dict[str, Callable[..., Interval]] = {
    "+": lambda a, b: Interval(a.low + b.low, a.high + b.high),
    "-": lambda a, b: Interval(a.low - b.high, a.high - b.low),
    "*": lambda a, b: _hull(*(x * y for x in a for y in b)),
    "//": lambda a, b: Interval(a.low // b.low, a.high // b.low),
    "%": _remainder,
    "abs": lambda a: Interval(np.maximum(0, np.maximum(a.low, -a.high)), np.maximum(-a.low, a.high)),
    "min": _least,
    "max": _greatest,
    "<": lambda a, b: _truth(a.high < b.low, a.low < b.high),
    "<=": lambda a, b: _truth(a.high <= b.low, a.low <= b.high),
    ">": lambda a, b: _truth(a.low > b.high, a.high > b.low),
    ">=": lambda a, b: _truth(a.low >= b.high, a.high >= b.low),
    "==": _equal,
    "!=": lambda a, b: _not(_equal(a, b)),
    "and": _least,
    "or": _greatest,
    "not": _not,
}
