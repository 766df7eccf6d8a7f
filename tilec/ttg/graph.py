"""The two tables of a tile graph, and building them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilec.support.diagnostics import Error, suggest
from tilec.support.rounding import ceil_div
from tilec.ttg.coverage import Grid, Indices, active_tiles
from tilec.ttg.masks import as_mask, whole_numbers
from tilec.ttg.orders import RANKS

ENTRY = np.dtype([(name, "<u4") for name in ("region_m", "region_n", "k_start", "k_end", "role")])
"""One entry of the L2 table, 20 bytes. Positions are in elements, and `k_end` is exclusive."""
_MOST_TILES = 1 << 30


class Role(IntEnum):
    MAIN = 0
    """Inside the problem, and needs no mask."""
    BOUNDARY = 1
    """Crosses the problem's edge or the mask's."""
    SPECULATIVE = 2
    """Its mask is known only at run time."""


@dataclass(frozen=True, eq=False)
class TileGraph:
    shape: tuple[int, int, int]
    tile: tuple[int, int, int]
    l1_map: NDArray[np.uint32]
    """For each step of the execution order, a row of `l2_table`."""
    l2_table: NDArray[np.void]
    """One `ENTRY` per tile and part of K, in row order."""

    def __len__(self) -> int:
        return len(self.l1_map)

    @property
    def grid(self) -> Grid:
        return Grid(self.shape[:2], self.tile[:2])

    @property
    def entries(self) -> NDArray[np.void]:
        """The entries in execution order."""
        return self.l2_table[self.l1_map]

    @property
    def positions(self) -> tuple[Indices, Indices]:
        """The row and column, counted in tiles, of each entry in execution order."""
        entries = self.entries
        return entries["region_m"].astype(np.int64) // self.tile[0], entries["region_n"].astype(
            np.int64
        ) // self.tile[1]

    def reordered(self, steps: Indices) -> TileGraph:
        return replace(self, l1_map=self.l1_map[steps])

    def speculative(self) -> TileGraph:
        """The same tiles, for a mask that is known only at run time."""
        table = self.l2_table.copy()
        table["role"] = Role.SPECULATIVE
        return replace(self, l2_table=table)


def build(
    shape: Sequence[int], tile: Sequence[int], mask: Any = None, order: str = "row", split_k: int = 1
) -> TileGraph:
    """The graph of the tiles in which `mask` keeps any element.

    `shape` and `tile` are (m, n) or (m, n, k). `mask` is a function of two index arrays, a formula in `q`
    and `k`, or a Boolean array with an entry per element or per tile. K is cut between tiles, into
    `split_k` parts or as many as it has tiles.
    """
    m, n, k = (*whole_numbers(shape, "a shape", lengths=(2, 3)), 1)[:3]
    tile_m, tile_n, tile_k = (*whole_numbers(tile, "a tile", lengths=(2, 3)), k)[:3]
    if order not in RANKS:
        raise Error(f"unknown order '{order}'", fix=suggest(str(order), RANKS))
    if whole_numbers([split_k], "split_k")[0] > 1 and min(len(shape), len(tile)) < 3:
        raise Error("split_k cuts K between tiles, so it needs both", fix="give shape and tile as (m, n, k)")
    grid = Grid((m, n), (tile_m, tile_n))
    if max(m, n, k) >> 32 or grid.counts[0] * grid.counts[1] > _MOST_TILES:
        raise Error(f"{m}x{n}x{k} is too large for tables of 32-bit entries", fix="use larger tiles, or less")
    rows, columns, full = active_tiles(grid, as_mask(mask, grid.shape, grid.tile))

    k_tiles = ceil_div(k, tile_k)
    parts = min(split_k, k_tiles)
    cuts = np.minimum(np.arange(parts + 1) * k_tiles // parts * tile_k, k)
    table = np.empty((len(rows), parts), ENTRY)
    table["region_m"], table["region_n"] = rows[:, None] * tile_m, columns[:, None] * tile_n
    table["k_start"], table["k_end"] = cuts[:-1], cuts[1:]
    table["role"] = np.where(full & grid.is_whole(rows, columns), Role.MAIN, Role.BOUNDARY)[:, None]
    steps = np.argsort(np.repeat(RANKS[order](rows, columns, grid.counts), parts), kind="stable")
    return TileGraph((m, n, k), (tile_m, tile_n, tile_k), steps.astype(np.uint32), table.ravel())
