"""Convolution and pooling on a matrix with a row for each pixel, whose windows are gathered as they are loaded."""

from __future__ import annotations

import math
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, bf16
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.config import functions_of
from tilec.dialects.tile.patches import Slide
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula, uniform_value
from tilec.ir.rewriting import erase_unused, ops_in, replace
from tilec.passes.tile.target import target_of
from tilec.passes.tile.whole_ops import is_pending
from tilec.support.diagnostics import Error

_LONGEST_LINE = 1 << 14
"""Elements. A page is in one bank, where the readers of a longer line would queue."""


@dataclass(frozen=True)
class GatherPatches(ModulePass):
    """Turns a convolution into a matmul of `tile.patches`, and a slice of padded images into patches of one tap.

    No padding is then stored, and a block's rows run on from one line of an image to the next. Elementwise ops
    between them stay in the same shape. An input is copied first, so that its windows overlap on the chip.
    """

    name = "tile-gather-patches"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = target_of(op)
        if not target.limits.gathers_patches and (given := ops_in(op, tile.PatchesOp)):
            raise Error(
                f"{target.chip.name} cannot gather patches", given[0], fix="use tile.conv2d and tile.slice"
            )
        if target.limits.gathers_patches and target.options.tuned:
            for function in functions_of(op):
                _Flattener(target.limits.granule).rewrite(function)


@dataclass
class _Padded:
    """NHWC images with `value` around them."""

    images: SSAValue
    before: list[int]
    value: float | None = None

    @staticmethod
    def of(x: SSAValue) -> _Padded:
        found = _Padded(x, [0, 0])
        while isinstance(op := found.images.owner, tile.ConcatOp) and op.axis in (1, 2):
            inner = [part for part in op.operands if uniform_value(part) is None]
            values = {str(uniform_value(part)) for part in op.operands if part not in inner}
            if len(inner) != 1 or len(values | {str(found.value)} - {"None"}) != 1:
                break
            ahead = op.operands[: op.operands.index(inner[0])]
            found.before[op.axis - 1] += sum(tile.shape_of(part)[op.axis] for part in ahead)
            found.images, found.value = inner[0], float(*values)
        return found


class _Flattener:
    def __init__(self, granule: int) -> None:
        self.granule = granule
        self.flat: dict[SSAValue, SSAValue] = {}
        """The matrix behind each of the images that have been rewritten."""
        self.sources: dict[tuple[SSAValue, int, bool], SSAValue] = {}
        """What patches are gathered from, for each of the images that they slide over."""

    def rewrite(self, function: func.FuncOp) -> None:
        # Looking through a pad or a reshape would put off a read past a given launch.
        is_changing = any(isinstance(op, tile.LaunchOp | tile.DispatchOp) for op in function.body.ops)
        for op in () if is_changing else list(function.body.ops):
            if isinstance(op, tile.TensorOp) and (matrix := self._flattened(op)):
                replace(op, image := matrix.build(tile.ReshapeOp(matrix.value, op.shape)).value)
                self.flat[image] = matrix.value
        erase_unused(function)

    def _flattened(self, op: tile.TensorOp) -> Formula | None:
        builder = Builder.before(op)
        match op:
            case _ if len(op.shape) != 4 or tile.layout_of(op.result):
                return None
            case tile.Conv2dOp():
                return self._convolution(op, builder)
            case tile.SliceOp() if tile.is_float(tile.element_of(op.result)):
                return self._tap(op, builder)
            case tile.ElementwiseOp():
                return self._elementwise(op, builder)
            case tile.ReshapeOp() if op.input in self.flat and op.shape[:2] == tile.shape_of(op.input)[:2]:
                matrix = Formula(self.flat[op.input], builder)  # Its rows may hold several pixels each.
                return None if matrix.shape[1] % op.shape[3] else matrix
            case _:
                return None

    def _convolution(self, op: tile.Conv2dOp, builder: Builder) -> Formula:
        padded, filters = _Padded.of(op.input), Formula(op.filters, builder)
        (*_, lines, pixels, channels), taps = tile.shape_of(padded.images), filters.shape[1:3]
        axes = zip((lines, pixels), op.shape[1:3], taps, padded.before, op.stride, op.dilation, strict=True)
        slides = [Slide(length, count, size, -before, *steps) for length, count, size, before, *steps in axes]
        weights = _moved(filters, (1, 2, 3, 0))
        if all(each == Slide(each.length, each.length, 1, 0, 1, each.dilation) for each in slides):
            rows = Formula(padded.images, builder).reshape((op.shape[0] * lines * pixels, channels))
        else:
            extra = -channels % self.granule * (math.prod(taps) > 1)
            rows, weights = self._patches(padded, slides, builder, extra), weights.padded(2, 0, extra)
        product = tile.MatmulOp(
            rows.value, weights.reshape((rows.shape[1], op.shape[3])).value, tile.element_of(op.result)
        )
        product.properties |= {
            key: op.properties[key] for key in tile.MatmulOp.CLAUSES if key in op.properties
        }
        return rows.build(product)

    def _tap(self, op: tile.SliceOp, builder: Builder) -> Formula | None:
        padded = _Padded.of(op.input)
        shape = tile.shape_of(padded.images)
        is_window = op.shape[::3] == shape[::3] and min(op.steps) > 0 and op.steps[::3] == (1, 1)
        if not is_window or (padded.value is None and padded.images not in self.flat):
            return None
        axes = zip(shape[1:3], op.shape[1:3], op.starts[1:3], padded.before, op.steps[1:3], strict=True)
        slides = [
            Slide(length, count, 1, start - before, step) for length, count, start, before, step in axes
        ]
        return self._patches(padded, slides, builder)

    def _patches(self, padded: _Padded, slides: list[Slide], builder: Builder, extra: int = 0) -> Formula:
        down, across = slides
        key = padded.images, extra, across.stride == 1
        if key not in self.sources:
            self.sources[key] = self._source(Formula(padded.images, builder), *key[1:]).value
        return Formula(
            builder.value(tile.PatchesOp(self.sources[key], down, across, padded.value or 0.0)), builder
        )

    def _source(self, images: Formula, extra: int, by_lines: bool) -> Formula:
        """Stored `by_lines`, the pixels of a line share a page, and neighbours move in one transfer."""
        batch, height, width, channels = images.shape
        pixels = batch * height * width, channels + extra
        rows = images.padded(3, 0, extra)
        if by_lines and 1 < width <= _LONGEST_LINE // pixels[1] and pixels[1] % self.granule == 0:
            lines = rows.reshape((batch * height, width * pixels[1]))
            return lines.build(tile.ReshapeOp(lines.value, pixels))
        rows = rows.reshape(pixels)
        origin = rows.value.owner.input if isinstance(rows.value.owner, tile.ReshapeOp) else rows.value
        # In a view of longer rows, pixels would start at any byte of a page.
        is_aligned = pixels[1] % self.granule == 0 or tile.shape_of(origin)[-1] == pixels[1]
        is_ready = is_pending(origin.owner) and is_aligned and not tile.layout_of(rows.value)
        return rows if is_ready else rows.build(tile.CastOp(rows.value, rows.element))

    def _elementwise(self, op: tile.ElementwiseOp, builder: Builder) -> Formula | None:
        shape, *others = {tile.shape_of(self.flat[x]) for x in op.operands if x in self.flat} or {()}
        if not shape or others:
            return None
        operands = [self._like(Formula(x, builder), shape) for x in op.operands]
        if len(values := [x.value for x in operands if x]) < len(operands):
            return None
        type = tile.tensor(shape, tile.element_of(op.result))
        flat = op.create(operands=values, result_types=[type], properties={**op.properties})
        return Formula(builder.value(flat), builder)

    def _like(self, x: Formula, shape: tile.Shape) -> Formula | None:
        """An operand as a matrix, unless that would take a launch."""
        op, channels = x.value.owner, x.shape[-1]
        if isinstance(op, tile.BroadcastOp) and tile.shape_of(op.input) == (1, 1, 1, channels):
            vector = Formula(op.input, x.inserter).reshape((channels,))
            if isinstance(cast := vector.value.owner, tile.CastOp) and tile.element_of(cast.input) == bf16:
                vector = Formula(cast.input, x.inserter)  # If it must be stored again, it stays narrow.
            line = vector.broadcast((shape[1] // channels, channels)).reshape((1, shape[1]))
            return line.cast(x.element).broadcast(shape)
        is_free = not is_pending(op) and shape[1] == channels and not tile.layout_of(x.value)
        return x.reshape(shape) if x.value in self.flat or isinstance(op, tile.FillOp) or is_free else None


def _moved(x: Formula, permutation: tile.Shape) -> Formula:
    """A transpose, or nothing where it undoes one."""
    if isinstance(op := x.value.owner, tile.TransposeOp):
        x, permutation = Formula(op.input, x.inserter), tuple(op.permutation[axis] for axis in permutation)
    long = [axis for axis in permutation if x.shape[axis] > 1]
    if long == sorted(long):
        return x.reshape([x.shape[axis] for axis in permutation])
    return x.build(tile.TransposeOp(x.value, permutation))
