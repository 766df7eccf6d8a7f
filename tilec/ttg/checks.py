"""What must hold of a tile graph, whoever made it."""

from __future__ import annotations

import numpy as np

from tilec.support.diagnostics import Error
from tilec.ttg.coverage import active_tiles
from tilec.ttg.graph import Role, TileGraph
from tilec.ttg.masks import Booleans, Mask


def _fault(message: str) -> Error:
    return Error(
        message, kind="bad-tile-graph", fix="build the tables with tilec.ttg.build, for this shape and tile"
    )


def check_graph(graph: TileGraph, mask: Mask | None, in_waves: bool = False) -> None:
    """Raise unless the graph covers what `mask` needs exactly once. With no mask, any set of tiles will do."""
    table = graph.l2_table
    if not np.array_equal(np.sort(graph.l1_map), np.arange(len(table))):
        raise _fault(f"the L1 map must name each of the {len(table)} entries exactly once")

    def expect(holds: Booleans, otherwise: str) -> None:
        if not holds.all():
            entry = int(np.argmin(holds))
            raise _fault(f"entry {entry}, {table[entry].tolist()}, {otherwise}")

    (m, n, k), (tile_m, tile_n, tile_k) = graph.shape, graph.tile
    top, left, start, end, role = (table[name].astype(np.int64) for name in table.dtype.names or ())
    expect(role <= max(Role), "has an unknown role")
    expect(start < end, "has an empty range of K")
    expect((top < m) & (left < n) & (end <= k), f"lies outside {m}x{n}x{k}")
    on_tiles = (top % tile_m == 0) & (left % tile_n == 0) & (start % tile_k == 0)
    expect(on_tiles & ((end % tile_k == 0) | (end == k)), f"is not on {tile_m}x{tile_n}x{tile_k} tiles")

    grid = graph.grid
    rows, columns = top // tile_m, left // tile_n
    tiles = rows * grid.counts[1] + columns
    order = np.lexsort((start, tiles))
    first, last = np.diff(tiles[order], prepend=-1) != 0, np.diff(tiles[order], append=-1) != 0
    joins = (start[order] == np.where(first, 0, np.roll(end[order], 1))) & (~last | (end[order] == k))
    expect(joins[np.argsort(order)], "leaves a gap in its tile's K, or covers a part of it twice")

    needs_no_mask = grid.is_whole(rows, columns)
    if mask is not None:
        needed_rows, needed_columns, full = active_tiles(grid, mask)
        needed = needed_rows * grid.counts[1] + needed_columns
        for missing in np.setdiff1d(needed, tiles)[:1]:
            row, column = divmod(int(missing), grid.counts[1])
            raise _fault(f"no entry covers the tile at ({row * tile_m}, {column * tile_n}), which is needed")
        needs_no_mask &= np.isin(tiles, needed[full])
    expect(needs_no_mask | (role != Role.MAIN), "is a Main tile, but needs a mask")
    if in_waves and (np.diff((rows + columns)[graph.l1_map]) < 0).any():
        raise _fault("the L1 map goes back to an earlier wave")
