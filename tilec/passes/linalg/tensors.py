"""The ops that make or rearrange tensors: constants, the `tensor` dialect, pack and unpack."""

from __future__ import annotations

import math
from typing import Any

from xdsl.dialects import arith, tensor
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, i1
from xdsl.ir import SSAValue

from tilec.codegen.printer import Rules
from tilec.dialects import linalg, tile
from tilec.dialects.dense import is_splat
from tilec.dialects.tile.syntax import integers_in
from tilec.passes.linalg.scalars import ScalarTranslator, refuse
from tilec.support.diagnostics import Error

RULES = Rules()


@RULES.on(arith.ConstantOp)
def _constant(out: ScalarTranslator, op: arith.ConstantOp) -> SSAValue:
    if not isinstance(data := op.value, DenseIntOrFPElementsAttr):
        refuse(op, f" with {data.name} data", fix="give the elements as dense<...>")
    element = tile.element_of(op.result)
    if not is_splat(data):
        return out.emit(tile.ConstantOp(data))
    number: Any = next(iter(data.iter_values()))
    return out.fill(abs(number) if element == i1 else number, element, tile.shape_of(op.result))


@RULES.on(tensor.EmptyOp)
def _empty(out: ScalarTranslator, op: tensor.EmptyOp) -> SSAValue:
    return out.fill(0, tile.element_of(op.tensor), tile.shape_of(op.tensor))


@RULES.on(tensor.SplatOp)
def _splat(out: ScalarTranslator, op: tensor.SplatOp) -> SSAValue:
    return out.broadcast(out.scalar(op.input), tile.shape_of(op.result))


@RULES.on(tensor.ExpandShapeOp, tensor.CollapseShapeOp, tensor.CastOp)
def _reshape(out: ScalarTranslator, op: Any) -> SSAValue:
    return out.reshape(op.operands[0], tile.shape_of(op.results[0]))


@RULES.on(tensor.ConcatOp)
def _concat(out: ScalarTranslator, op: tensor.ConcatOp) -> SSAValue:
    return out.concat(op.inputs, op.dim.value.data)


def _window_of(op: tensor.ExtractSliceOp | tensor.InsertSliceOp, whole: SSAValue) -> list[range]:
    if op.offsets or op.sizes or op.strides:
        refuse(op, " with a dynamic offset, size or stride", fix="fold them with --canonicalize")
    lists = map(integers_in, (op.static_offsets, op.static_sizes, op.static_strides))
    ranges = [range(start, start + size * step, step or 1) for start, size, step in zip(*lists, strict=True)]
    shape = tile.shape_of(whole)
    for each, size in zip(ranges, shape, strict=True):
        if not (each and 0 <= each[0] < size and 0 <= each[-1] < size):
            raise Error(f"{op.name} reaches outside {tile.spell_shape(shape)}", fix="keep it inside")
    return ranges


@RULES.on(tensor.ExtractSliceOp)
def _extract_slice(out: ScalarTranslator, op: tensor.ExtractSliceOp) -> SSAValue:
    return out.reshape(out.window(op.source, _window_of(op, op.source)), tile.shape_of(op.result))


@RULES.on(tensor.InsertSliceOp)
def _insert_slice(out: ScalarTranslator, op: tensor.InsertSliceOp) -> SSAValue:
    ranges = _window_of(op, op.dest)
    return out.overwrite(op.dest, ranges, out.reshape(op.source, [*map(len, ranges)]))


@RULES.on(tensor.PadOp)
def _pad(out: ScalarTranslator, op: tensor.PadOp) -> SSAValue:
    last = op.region.block.last_op
    if op.low or op.high or last is None or any(index.first_use for index in op.region.block.args):
        refuse(op, " with dynamic widths or a varying value", fix="pad by constants")
    widths = zip(integers_in(op.static_low), integers_in(op.static_high), strict=True)
    return out.pad(op.source, widths, out.scalar(last.operands[0]))


@RULES.on(linalg.SoftmaxOp)
def _softmax(out: ScalarTranslator, op: linalg.SoftmaxOp) -> SSAValue:
    return out.emit(tile.SoftmaxOp(op.input, op.dimension.value.data))


class _PackedLayout:
    """How `pack` sees a tensor: padded to whole tiles, with each tiled axis split in two, then permuted."""

    def __init__(self, op: linalg.RelayoutOp, shape: tile.Shape) -> None:
        axes, sizes = integers_in(op.inner_dims_pos), integers_in(op.static_inner_tiles)
        outer = integers_in(op.outer_dims_perm) if op.outer_dims_perm else range(len(shape))
        if min(sizes, default=1) < 1:
            refuse(op, " with a dynamic tile size", fix="give static inner_tiles")
        known = [*range(len(shape))]
        if not len(sizes) == len(axes) == len({*axes} & {*known}) or sorted(outer) != known:
            raise Error(f"the axes of {op.name} do not fit rank {len(shape)}", fix="name each axis once")
        tiles = dict(zip(axes, sizes, strict=True))
        self.split: dict[tuple[str, int], int] = {}
        for axis, size in enumerate(shape):
            self.split["outer", axis] = math.ceil(size / tiles.get(axis, 1))
            if axis in tiles:
                self.split["inner", axis] = tiles[axis]
        self.padded = [self.split["outer", axis] * tiles.get(axis, 1) for axis in known]
        self.packed = [*(("outer", axis) for axis in outer), *(("inner", axis) for axis in axes)]


@RULES.on(linalg.PackOp)
def _pack(out: ScalarTranslator, op: linalg.PackOp) -> SSAValue:
    x, shape = op.source, tile.shape_of(op.source)
    tiling = _PackedLayout(op, shape)
    if tiling.padded != [*shape]:
        if not op.extras:
            raise Error(
                f"{tile.spell_shape(shape)} is not a whole number of tiles", fix="give a padding_value"
            )
        widths = [(0, padded - size) for padded, size in zip(tiling.padded, shape, strict=True)]
        x = out.pad(x, widths, out.scalar(op.extras[0]))
    return out.arrange(out.reshape(x, [*tiling.split.values()]), [*tiling.split], tiling.packed)


@RULES.on(linalg.UnpackOp)
def _unpack(out: ScalarTranslator, op: linalg.UnpackOp) -> SSAValue:
    shape = tile.shape_of(op.result)
    tiling = _PackedLayout(op, shape)
    if (packed := tuple(tiling.split[axis] for axis in tiling.packed)) != tile.shape_of(op.source):
        raise Error(
            f"{tile.spell_shape(shape)} packs to {tile.spell_shape(packed)}, "
            f"not to {tile.spell_shape(tile.shape_of(op.source))}",
            fix="correct one of the two types",
        )
    joined = out.reshape(out.arrange(op.source, tiling.packed, [*tiling.split]), tiling.padded)
    return out.window(joined, [*map(range, shape)])
