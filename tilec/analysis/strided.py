"""Sets of addresses with strides, and where they meet. The cost follows their number, and not their size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tilec.ir import affine
from tilec.ir.affine import Number
from tilec.ir.pieces import Pieces, Rows, ranges

_MOST_RADICES = 4


class Strided(NamedTuple):
    """Each row is a set: an address, and loops of a count and a stride around it."""

    starts: Rows
    strides: Rows
    counts: Rows

    @staticmethod
    def of(sets: Sequence[tuple[int, Sequence[tuple[int, int]]]]) -> Strided:
        """From each set's start, and its loops as (count, stride)."""
        depth = max((len(loops) for _, loops in sets), default=1)
        padded = [[*loops, *[(1, 0)] * (depth - len(loops))] for _, loops in sets]
        loops = np.array(padded, np.int64).reshape(len(sets), depth, 2)
        return Strided(np.array([start for start, _ in sets], np.int64), loops[..., 1], loops[..., 0])

    @staticmethod
    def values(pieces: Pieces, number: Number) -> Strided:
        """What `number` is on each piece."""
        form = pieces.form(number)
        return Strided(form[:, 0], form[:, 1:], pieces.counts)

    @staticmethod
    def joined(parts: Sequence[Strided]) -> Strided:
        depth, rows = max(part.counts.shape[1] for part in parts), sum(len(part.starts) for part in parts)
        loops, at = np.ones((2, rows, depth), np.int64), 0
        for part in parts:
            loops[:, at : (at := at + len(part.starts)), : part.counts.shape[1]] = part.strides, part.counts
        return Strided(np.concatenate([part.starts for part in parts]), *loops)

    def coalesced(self) -> Strided:
        """The same sets with positive strides, and with loops that leave no gap merged."""
        starts = self.starts + np.minimum(self.strides * (self.counts - 1), 0).sum(axis=1)
        moves = (self.counts > 1) & (self.strides != 0)
        strides, counts = np.where(moves, np.abs(self.strides), 1), np.where(moves, self.counts, 1)
        order = np.arange(len(starts))[:, None], strides.argsort(axis=1)
        strides, counts = strides[order].T, counts[order].T
        for inner in range(len(counts) - 1):
            ratio, rest = np.divmod(strides[inner + 1], strides[inner])
            merges = (rest == 0) & (ratio <= counts[inner])
            counts[inner + 1] += merges * ((counts[inner + 1] - 1) * (ratio - 1) + counts[inner] - 1)
            strides[inner + 1, merges], counts[inner, merges] = strides[inner, merges], 1
        used = (counts > 1).any(axis=1)
        return Strided(starts, strides[used].T, counts[used].T)


class Cells(NamedTuple):
    """Addresses, divided so that a set holds all of a cell or none. Set `sets[i]` holds cell `cells[i]`."""

    cells: Rows
    sets: Rows
    addresses: Rows
    """The first of each cell."""

    def least(self, values: Rows) -> Rows:
        """Of a value for each set, the least among those that hold each cell."""
        least = np.full(len(self.addresses), np.iinfo(np.int64).max)
        np.minimum.at(least, self.cells, values[self.sets])
        return least

    def any(self, truths: Rows) -> Rows:
        return np.bincount(self.cells[truths[self.sets]], minlength=len(self.addresses)) > 0


def cells_of(sets: Strided) -> Cells:
    """Delinearise the sets into boxes, and sweep along each axis in turn, within the slabs of the one before."""
    owners, axes = _boxes(sets.coalesced())
    boxes, cells, addresses = np.arange(len(owners)), np.zeros(len(owners), np.int64), np.zeros(1, np.int64)
    for radix, lows, highs in axes:
        points, ranks = np.unique(np.concatenate([lows, highs + 1]), return_inverse=True)
        edges, ends = np.unique(cells * len(points) + ranks.reshape(2, -1)[:, boxes], return_inverse=True)
        first, last = ends.reshape(2, -1)
        rows, steps = ranges(last - first)
        boxes, cells = boxes[rows], first[rows] + steps
        addresses = addresses[edges // len(points)] + points[edges % len(points)] * radix
    return Cells(cells, owners[boxes], addresses)


def _boxes(sets: Strided) -> tuple[Rows, list[tuple[int, Rows, Rows]]]:
    """An address is written as digits, with the commonest strides as radices, so that a loop moves one digit.

    Gives the set that each box is part of, and for each digit its radix and its least and greatest values.
    """
    strides, which = np.unique(sets.strides, return_inverse=True)
    weights = np.bincount(which.ravel(), (sets.counts - 1).ravel()) * (strides > 1)
    common = [int(strides[at]) for at in weights.argsort()[-_MOST_RADICES:] if weights[at]]
    radices = [*sorted(common, reverse=True), 1]
    pieces, digits = Pieces(sets.counts), list[Number]()
    rest = pieces.define(np.hstack([sets.starts[:, None], sets.strides]))
    for radix in radices[:-1]:
        digits.append(affine.quotient(rest, radix))
        rest -= digits[-1] * radix
    digits.append(rest)
    while pieces.counts.size:
        slopes = np.stack(pieces.forms(*digits))[..., 1:]
        lengths = pieces.counts * ((slopes == 1) & (np.abs(slopes).sum(axis=0) == 1))
        is_side = (np.arange(lengths.shape[2]) == lengths.argmax(axis=2)[..., None]) & (lengths > 0)
        if not (askew := (pieces.counts > 1) & ~is_side.any(axis=0)).any():
            break
        pieces.unroll(askew.argmax(axis=1), askew.any(axis=1))
    return pieces.origins, [
        (radix, *pieces.extent(digit)) for radix, digit in zip(radices, digits, strict=True)
    ]
