"""Keeps intermediates in tiles, where that saves converting them between launches."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.dialects.tile.dispatch import users_through_dispatches
from tilec.ir.rewriting import ops_in, values_from_outside
from tilec.passes.tile.narrow_activations import BLOCK_FORMAT
from tilec.passes.tile.share_launches import SharedLaunches
from tilec.passes.tile.target import BlockLimits, target_of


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
        formats: dict[tile.AllocOp, Any] = {
            a: a.attributes.pop(BLOCK_FORMAT, None) for a in ops_in(op, tile.AllocOp)
        }
        if not target.limits.paged:
            return
        tiled = {
            a: tile.TiledAttr(it and it.data)
            for a, it in formats.items()
            if _suits_tiles(a, target.limits.granule)
        }
        unchecked = deque(site for alloc, layout in tiled.items() for site in _set_layout(alloc, layout))
        shared = SharedLaunches(op)
        # The launches were sized for rows. One that needs more buffers for tiles gets its rows back.
        while unchecked:
            site = unchecked.popleft()
            launches = shared.specialise(site).body.ops if isinstance(site, tile.DispatchOp) else [site]
            if not all(target.fits(each) for each in launches if isinstance(each, tile.LaunchOp)):
                for alloc in [alloc for alloc in tiled if alloc.result in values_from_outside(site)]:
                    del tiled[alloc]
                    unchecked += _set_layout(alloc, None)
        shared.erase_unused()


def likely_layout(tensor: SSAValue, limits: BlockLimits) -> tile.TiledAttr | None:
    """What a row-major tensor will get, if it is an intermediate that every launch moves in whole tiles."""
    if not (limits.paged and isinstance(alloc := tensor.owner, tile.AllocOp)):
        return None
    format: Any = alloc.attributes.get(BLOCK_FORMAT)
    return tile.TiledAttr(format and format.data) if _fills_tiles(tensor, limits.granule) else None


def _fills_tiles(tensor: SSAValue, granule: int) -> bool:
    return len(shape := tile.shape_of(tensor)) > 1 and min(shape[-2:]) * 2 >= granule


def _suits_tiles(alloc: tile.AllocOp, granule: int) -> bool:
    fills_tiles = _fills_tiles(alloc.result, granule)
    is_free_to_change = tile.layout_of(alloc.result) is None and not alloc.attributes
    accesses = users_through_dispatches(alloc.result)
    return fills_tiles and is_free_to_change and all(moves_whole_tiles(op, granule) for op in accesses)


def _set_layout(alloc: tile.AllocOp, layout: tile.TiledAttr | None) -> list[Operation]:
    """Change a tensor's layout, and return the launches and dispatches that use it."""
    type = tile.tensor(tile.shape_of(alloc.result), tile.element_of(alloc.result), layout)
    tensor = Rewriter.replace_value_with_new_type(alloc.result, type)
    sites = (alloc.parent and alloc.parent.find_ancestor_op_in_block(use.operation) for use in tensor.uses)
    return [site for site in dict.fromkeys(sites) if site is not None]
