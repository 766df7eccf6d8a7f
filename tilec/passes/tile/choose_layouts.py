"""Keeps intermediates in tiles, where that saves converting them between launches."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.ir.rewriting import ops_in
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
        limits = target_of(op).limits
        for alloc in ops_in(op, tile.AllocOp) if limits.paged else ():
            tensor, shape = alloc.result, tile.shape_of(alloc.result)
            fills_tiles = len(shape) > 1 and min(shape[-2:]) * 2 >= limits.granule
            if tile.layout_of(tensor) or alloc.attributes or not fills_tiles:
                continue
            if all(moves_whole_tiles(use.operation, limits.granule) for use in tensor.uses):
                tiled = tile.tensor(shape, tile.element_of(tensor), tile.TiledAttr())
                Rewriter.replace_value_with_new_type(tensor, tiled)
