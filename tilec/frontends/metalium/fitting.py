"""Finds a formula for a number, from its value in every iteration of the loops around it, on each of some cores.

Pages and offsets are quasi-affine: they go up by a step, and jump at the end of each row, or lap of a buffer. The cores
share the steps, the jumps and their periods, and each has a start and phases of its own. The rest goes in tables.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from tilec.hardware.formats import Array

ByCore = tuple[int, ...]

_MOST_JUMPS = 3


class Jump(NamedTuple):
    """`(counter + phase) // period * size`."""

    period: int
    size: int
    phases: ByCore


class Term(NamedTuple):
    """What depends on some adjacent loops, whose iterations are counted as those of one."""

    loops: range
    step: int = 0
    jumps: tuple[Jump, ...] = ()
    tables: tuple[tuple[int, ...], ...] = ()
    """One for each core, of numbers that are not negative."""


class Formula(NamedTuple):
    starts: ByCore
    terms: tuple[Term, ...] = ()


def fit(values: Sequence[Array]) -> Formula:
    """`values` has an array for each core, with an axis for each loop."""
    starts, rank = tuple(int(each.flat[0]) for each in values), values[0].ndim
    if all((each == start).all() for each, start in zip(values, starts, strict=True)):
        return Formula(starts)
    best: tuple[int, Formula] | None = None
    for groups in _partitions(rank):
        parts = [_separated(each, groups) for each in values]
        if any(part is None for part in parts):
            continue
        terms = [_term(loops, [part[at] for part in parts if part]) for at, loops in enumerate(groups)]
        lows = np.sum([low for _, low in terms], axis=0)
        formula = Formula(tuple((lows + starts).tolist()), tuple(term for term, _ in terms if any(term[1:])))
        size = sum(max(map(len, term.tables), default=0) for term in formula.terms)
        if best is None or size < best[0]:
            best = size, formula
        if size == 0:
            break
    assert best is not None
    return best[1]


def _partitions(rank: int) -> Iterator[list[range]]:
    """Into runs of adjacent axes, the finest first."""
    for count in reversed(range(rank)):
        for cuts in combinations(range(1, rank), count):
            yield [range(*ends) for ends in pairwise((0, *cuts, rank))]


def _separated(values: Array, groups: list[range]) -> list[Array] | None:
    """A sequence for each group of axes, from 0, such that `values` is its first entry plus their outer sum."""
    rest, parts = values - values.flat[0], list[Array]()
    for axes in groups:
        parts.append(rest[tuple(slice(None) if axis in axes else slice(1) for axis in range(values.ndim))])
    return [part.ravel() for part in parts] if (sum(parts) == rest).all() else None


def _term(loops: range, sequences: list[Array]) -> tuple[Term, list[int]]:
    """And what it leaves to each core's start."""
    rises = [np.diff(each) for each in sequences]
    step, jumps = _commonest(np.concatenate(rises)), list[Jump]()
    rises = [each - step for each in rises]
    while any(each.any() for each in rises):
        if len(jumps) == _MOST_JUMPS:
            lows = [int(each.min()) for each in sequences]
            return Term(loops, tables=tuple(tuple((each - each.min()).tolist()) for each in sequences)), lows
        places, pooled = [np.flatnonzero(each) + 1 for each in rises], np.concatenate(rises)
        gaps = np.concatenate([np.diff(each) for each in places])
        period = int(gaps.min()) if len(gaps) else max(map(len, sequences))
        jump = Jump(
            period,
            _commonest(pooled[pooled != 0]),
            tuple(int(-at[0] % period) if len(at) else 0 for at in places),
        )
        for each, phase in zip(rises, jump.phases, strict=True):
            each[period - phase - 1 :: period] -= jump.size
        jumps.append(jump)
    return Term(loops, step, tuple(jumps)), [0] * len(sequences)


def _commonest(numbers: Array) -> int:
    """Of those that tie, the nearest to zero."""
    values, counts = np.unique(numbers, return_counts=True)
    return min(values[counts == counts.max()].tolist(), key=abs)
