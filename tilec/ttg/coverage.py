"""Which tiles a mask touches, and which it fills, without an array of every element."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tilec.support.intervals import Interval
from tilec.support.rounding import ceil_div
from tilec.ttg.masks import Booleans, Mask, Pair

Indices = NDArray[np.int64]
_ELEMENTS_AT_ONCE = 1 << 21
_SURVEY_TILE = 64


@dataclass(frozen=True)
class Grid:
    """A problem of `shape`, cut into tiles."""

    shape: Pair
    tile: Pair

    @property
    def counts(self) -> Pair:
        return ceil_div(self.shape[0], self.tile[0]), ceil_div(self.shape[1], self.tile[1])

    def is_whole(self, rows: Indices, columns: Indices) -> Booleans:
        """Whether each tile lies inside the problem."""
        return (rows < self.shape[0] // self.tile[0]) & (columns < self.shape[1] // self.tile[1])

    def extent(self, axis: int, first: Indices, tiles: int) -> Interval:
        """The elements in runs of `tiles` tiles along an axis."""
        size = self.tile[axis]
        return Interval(first * size, np.minimum((first + tiles) * size, self.shape[axis]) - 1)

    def elements(self, mask: Mask, rows: Indices, columns: Indices) -> Iterator[tuple[Booleans, Booleans]]:
        """For a few tiles at a time: which elements the mask keeps, and which are inside the problem."""
        step = max(1, _ELEMENTS_AT_ONCE // (self.tile[0] * self.tile[1]))
        for start in range(0, len(rows), step):
            down = rows[start : start + step, None, None] * self.tile[0] + np.arange(self.tile[0])[:, None]
            across = columns[start : start + step, None, None] * self.tile[1] + np.arange(self.tile[1])
            inside = (down < self.shape[0]) & (across < self.shape[1])
            yield (
                mask(np.minimum(down, self.shape[0] - 1), np.minimum(across, self.shape[1] - 1)) & inside,
                inside,
            )


def active_tiles(grid: Grid, mask: Mask) -> tuple[Indices, Indices, Booleans]:
    """The row and column of each tile with a kept element, in row order, and whether all of it is kept."""
    rows, columns, full = _candidates(grid, mask)
    active, unsure = full.copy(), np.flatnonzero(~full)
    done = 0
    for kept, inside in grid.elements(mask, rows[unsure], columns[unsure]):
        these = unsure[done : (done := done + len(kept))]
        active[these], full[these] = kept.any((1, 2)), (kept == inside).all((1, 2))
    order = np.lexsort((columns, rows))
    order = order[active[order]]
    return rows[order], columns[order], full[order]


def _candidates(grid: Grid, mask: Mask) -> tuple[Indices, Indices, Booleans]:
    """Descend a quadtree over the grid, pruning each square that interval arithmetic shows to be empty."""
    side = 1 << (max(grid.counts) - 1).bit_length()
    rows = columns = np.zeros(1, np.int64)
    while True:
        always, ever = mask.bounds(grid.extent(0, rows, side), grid.extent(1, columns, side))
        possible = np.broadcast_to(ever, rows.shape) > 0
        full = np.broadcast_to(always, rows.shape)[possible] > 0
        rows, columns = rows[possible], columns[possible]
        if side == 1:
            return rows, columns, full
        side //= 2
        rows, columns = (
            (rows[:, None] + [0, 0, side, side]).ravel(),
            (columns[:, None] + [0, side] * 2).ravel(),
        )
        inside = (rows < grid.counts[0]) & (columns < grid.counts[1])
        rows, columns = rows[inside], columns[inside]


def element_masks(grid: Grid, mask: Mask, rows: Indices, columns: Indices) -> tuple[Booleans, Indices]:
    """The distinct element masks of some tiles, and which of them each tile has."""
    numbers: dict[bytes, int] = {}
    which = [
        numbers.setdefault(packed.tobytes(), len(numbers))
        for kept, _ in grid.elements(mask, rows, columns)
        for packed in np.packbits(kept.reshape(len(kept), -1), axis=1)
    ]
    size = grid.tile[0] * grid.tile[1]
    patterns = [np.unpackbits(np.frombuffer(packed, np.uint8), count=size) for packed in numbers]
    return np.array(patterns, np.bool_).reshape(-1, *grid.tile), np.array(which, np.int64)


def columns_in_use(shape: Pair, mask: Mask) -> Booleans:
    """Whether the mask keeps any element of each column."""
    grid = Grid(shape, (_SURVEY_TILE, _SURVEY_TILE))
    rows, columns, full = active_tiles(grid, mask)
    used = np.zeros((grid.counts[1], _SURVEY_TILE), np.bool_)
    used[columns[full]] = True
    unsure = ~used[columns, 0]
    patterns, which = element_masks(grid, mask, rows[unsure], columns[unsure])
    np.logical_or.at(used, columns[unsure], np.take(patterns.any(1), which, axis=0))
    return used.reshape(-1)[: shape[1]]


class Kept(NamedTuple):
    """The shares of a problem's elements that a mask keeps, and of its rows and columns that hold any."""

    elements: float
    rows: float
    columns: float


def kept_by(shape: Pair, mask: Mask) -> Kept:
    grid = Grid(shape, (_SURVEY_TILE, _SURVEY_TILE))
    rows, columns, full = active_tiles(grid, mask)
    full &= grid.is_whole(rows, columns)
    patterns, which = element_masks(grid, mask, rows[~full], columns[~full])
    shares = [(full.sum() * _SURVEY_TILE**2 + patterns.sum((1, 2))[which].sum()) / shape[0] / shape[1]]
    for axis, tiles in enumerate((rows, columns)):
        used = np.zeros((grid.counts[axis], _SURVEY_TILE), np.bool_)
        used[tiles[full]] = True
        np.logical_or.at(used, tiles[~full], np.take(patterns.any(2 - axis), which, axis=0))
        shares.append(used.sum() / shape[axis])
    return Kept(*map(float, shares))
