"""Where a load's or a store's block lies in its tensor, as `stage` transfers state it."""

import math
from typing import Any

from xdsl.dialects import arith

from tilec.analysis.tensix.integers import KernelIntegers
from tilec.dialects import tensix, tile
from tilec.dialects.kernel.fields import WIDTH
from tilec.dialects.tile import Index
from tilec.hardware.tensix import TILE
from tilec.ir import affine
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.utils.blocks import is_tiled, tile_shape, tiles_in
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.indices import bounds_of, unit_of
from tilec.support.diagnostics import Error

REPEATS = "stage.repeats"
"""Marks the `minui` that clamps a core's index to the last item, which it repeats to keep step for multicast."""


def edge_distance(access: tile.BlockAccessOp, axis: int) -> Index:
    """The elements from the block's origin to the tensor's far edge, along axis 0 or 1 of the block."""
    shape = tile.shape_of(access.tensor)
    position = access.row_axis if axis == 0 else len(shape) - 1
    if position is None or position < 0:
        return Index(1)
    return Index(shape[position]) - access.origin[position]


def overhangs(access: tile.BlockAccessOp, axis: int) -> bool:
    """Whether the block may reach past the tensor's edge. Its origin never does."""
    distance = KernelIntegers(WIDTH)[edge_distance(access, axis)]
    span = (tile.shape_of(access.block)[axis] - 1) * access.steps[axis] + 1
    return max(affine.least(distance), affine.unit(distance)) < span


def window_of(access: tile.BlockAccessOp, code: KernelBuilder) -> dict[str, Any]:
    """The fields of a `stage.read` or `stage.write` that say which part of the tensor moves."""
    unit = TILE if is_tiled(access) else 1
    shape = [1, 1, *tile.shape_of(access.tensor)]
    origin = [Index(), Index(), *access.origin]
    if is_tiled(access):
        _check_tiled(access)
        shape[-2:] = map(tiles_in, shape[-2:])
        origin[-2:] = (code.divide(index, TILE) for index in origin[-2:])
    strides = [math.prod(shape[axis + 1 : -1]) for axis in range(len(shape) - 1)]
    sizes = tile_shape(access.block) if is_tiled(access) else tile.shape_of(access.block)

    def inside(axis: int, name: str) -> Index | None:
        if not overhangs(access, axis):
            return None
        step = unit * access.steps[axis]
        left = code.divide(edge_distance(access, axis) + (step - 1), step)
        count = code.minimum(left, sizes[axis], name)
        return None if count == Index(sizes[axis]) else count

    rows = inside(0, "rows")
    if isinstance(access, tile.StoreOp) and (repeats := _repeats_so_far(access)).terms:
        rows = code.left_of(sizes[0] if rows is None else rows, repeats * sizes[0])
    row_stride = 1 if access.row_axis is None else strides[access.row_axis + 2]
    return {
        "tensor": access.tensor,
        "row": sum((index * stride for index, stride in zip(origin, strides, strict=False)), Index()),
        "column": origin[-1],
        "height": sizes[0],
        "width": sizes[1],
        "rows": rows,
        "columns": inside(1, "columns"),
        "row_step": row_stride * access.steps[0] if sizes[0] > 1 else 1,
        "column_step": access.steps[1] if sizes[1] > 1 else 1,
    }


def _repeats_so_far(store: tile.StoreOp) -> Index:
    """0 for a new item. More where the core repeats one to stay in step, and so has nothing to write."""
    clamps = (op for op in ops_in(tensix.kernel_of(store), arith.MinUIOp) if REPEATS in op.attributes)
    return sum((Index.of(clamp.lhs) - clamp.result for clamp in clamps), Index())


def _check_tiled(access: tile.BlockAccessOp) -> None:
    """Tiles move whole, so a block may not start inside one, and a store may not stop inside one."""
    if access.rows_along is not None or access.steps != (1, 1):
        raise Error(
            "a block of a tiled tensor has no steps or rows_along", access, fix="make the tensor row-major"
        )
    origin, lengths = (Index(), Index(), *access.origin)[-2:], (1, 1, *tile.shape_of(access.tensor))[-2:]
    for axis, line in enumerate(("row", "column")):
        unit, size = unit_of(origin[axis]), tile.shape_of(access.block)[axis]
        if unit % TILE and unit < lengths[axis]:
            raise Error(
                f"a block of a tiled tensor starts on a multiple of {TILE}, "
                f"but this one's first {line} is only known to be a multiple of {unit}",
                access,
                fix=f"count in tiles and multiply by {TILE}, or make the tensor row-major",
            )
        left = min(bounds_of(edge_distance(access, axis)).most, lengths[axis])
        if isinstance(access, tile.StoreOp) and size % TILE and size < left:
            raise Error(
                f"a store of {size} {line}s stops inside a tile, and would overwrite the rest of it",
                access,
                fix=f"store a multiple of {TILE} {line}s or reach the tensor's edge, or make it row-major",
            )
