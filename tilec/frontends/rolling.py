"""Loop rerolling: finds the nested tandem repeats in a sequence, shortest first."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from tilec.dialects.tile.arrays import Array


class Repeat(NamedTuple):
    times: int
    body: tuple[Any, ...]


def roll(symbols: Iterable[Hashable]) -> tuple[Any, ...]:
    """`symbols` and `Repeat`s of them, which unroll to the same sequence."""
    numbers: dict[Hashable, int] = {}
    sequence = np.array([numbers.setdefault(symbol, len(numbers)) for symbol in symbols], np.int64)
    while repeats := next(filter(None, (_repeats(sequence, period) for period in _periods(sequence))), None):
        nodes, kept = list(numbers), np.ones(len(sequence), bool)
        for start, period, times in repeats:
            body = tuple(nodes[number] for number in sequence[start : start + period])
            sequence[start] = numbers.setdefault(Repeat(times, body), len(numbers))
            kept[start + 1 : start + period * times] = False
        sequence = sequence[kept]
    nodes = list(numbers)
    return tuple(nodes[number] for number in sequence)


def _periods(sequence: Array) -> list[int]:
    """The distances from each symbol to its next few occurrences. A loop's body seldom has all of them more often."""
    order = np.argsort(sequence, kind="stable")
    symbols = sequence[order]
    distances = [(order[nth:] - order[:-nth])[symbols[nth:] == symbols[:-nth]] for nth in (1, 2, 3)]
    return [period for period in np.unique(np.concatenate(distances)).tolist() if 2 * period <= len(sequence)]


def _repeats(sequence: Array, period: int) -> list[tuple[int, int, int]]:
    """As (start, period, times), from the left."""
    edges = np.flatnonzero(np.diff(sequence[period:] == sequence[:-period], prepend=False, append=False))
    runs, found, done = edges.reshape(-1, 2), list[tuple[int, int, int]](), 0
    for start, stop in runs[runs[:, 1] - runs[:, 0] >= period].tolist():
        start = max(start, done)
        if (times := (stop - start) // period + 1) > 1:
            found.append((start, period, times))
            done = start + period * times
    return found
