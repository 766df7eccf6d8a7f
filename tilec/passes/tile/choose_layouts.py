"""Keeps intermediates in tiles, where that saves converting them between launches."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.ir.rewriting import ancestors, ops_in, values_from_outside
from tilec.passes.tile.target import target_of


def moves_whole_tiles(op: Operation, granule: int) -> bool:
    """Whether `op` is a load or store that starts on a tile and, unless it meets the edge, ends on one."""
    if not isinstance(op, tile.BlockAccessOp) or op.rows_along is not None or op.steps != (1, 1):
        return False
    sides = zip(op.origin[-2:], tile.shape_of(op.block), tile.shape_of(op.tensor)[-2:], strict=True)
    return all(
        start.alignment % granule == 0
        and (size % granule == 0 or (not start.terms and start.constant + size >= extent))
        for start, size, extent in sides
    )


@dataclass(frozen=True)
class ChooseLayouts(ModulePass):
    """On targets with a tiled layout, gives it to each intermediate that is only accessed in whole tiles."""

    name = "tile-choose-layouts"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = target_of(op)
        if not target.limits.paged:
            return
        tiled = [alloc for alloc in ops_in(op, tile.AllocOp) if _suits_tiles(alloc, target.limits.granule)]
        unchecked = [launch for alloc in tiled for launch in _set_layout(alloc, tile.TiledAttr())]
        # The launches were sized for rows. One that needs more buffers for tiles gets its rows back.
        while unchecked:
            launch = unchecked[0]
            unchecked = [other for other in unchecked if other is not launch]
            if not target.fits(launch):
                for alloc in [alloc for alloc in tiled if alloc.result in values_from_outside(launch)]:
                    tiled.remove(alloc)
                    unchecked += _set_layout(alloc, None)


def _suits_tiles(alloc: tile.AllocOp, granule: int) -> bool:
    shape = tile.shape_of(alloc.result)
    fills_tiles = len(shape) > 1 and min(shape[-2:]) * 2 >= granule
    is_free_to_change = tile.layout_of(alloc.result) is None and not alloc.attributes
    accesses = (use.operation for use in alloc.result.uses)
    return fills_tiles and is_free_to_change and all(moves_whole_tiles(op, granule) for op in accesses)


def _set_layout(alloc: tile.AllocOp, layout: tile.TiledAttr | None) -> list[tile.LaunchOp]:
    """Change a tensor's layout, and return the launches that use it."""
    type = tile.tensor(tile.shape_of(alloc.result), tile.element_of(alloc.result), layout)
    tensor = Rewriter.replace_value_with_new_type(alloc.result, type)
    return [op for use in tensor.uses for op in ancestors(use.operation) if isinstance(op, tile.LaunchOp)]
