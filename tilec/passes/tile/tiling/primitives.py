"""The tiling of each primitive."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from xdsl.dialects.builtin import f32
from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.dialects.tile.expansions import decoded
from tilec.ir.formulas import Formula, Functions
from tilec.passes.tile.integer_ranges import exact_range
from tilec.passes.tile.tiling.driver import Tiler
from tilec.passes.tile.tiling.interface import (
    TILINGS,
    AxisReductionTiling,
    Blocks,
    Precision,
    Read,
    ReductionTiling,
    Tiling,
)
from tilec.passes.tile.tiling.windows import (
    Segment,
    Unreachable,
    Window,
    block_shape,
    broadcast_from,
    oriented,
    reshaped,
    side_of,
    wide_axes,
)

Product = tile.MatmulOp | tile.MaskedMatmulOp | tile.Conv2dOp

TILINGS.on(tile.AccumulatorOp)(Tiling)


@TILINGS.on(tile.LoadOp)
class LoadTiling(Tiling[tile.LoadOp]):
    def reads(self, window: Window) -> Sequence[Read]:
        return []

    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        op, origin = self.op, tiler.origin(self.op, window)
        return [tiler.build(tile.LoadOp(op.tensor, origin, block_shape(window), op.row_axis, op.steps))]


@TILINGS.on(tile.FillOp)
class FillTiling(Tiling[tile.FillOp]):
    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        return [tiler.fill(self.op.number, block_shape(window), tile.element_of(self.op.result))]


@TILINGS.on(tile.IotaOp)
class IotaTiling(Tiling[tile.IotaOp]):
    def reads(self, window: Window) -> Sequence[Read]:
        return []

    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        def iota(shape: Sequence[int], axis: int, start: Index) -> Formula:
            type = tile.tensor(shape, tiler.compute_type(tile.element_of(op.result)))
            return tiler.build(
                tile.IotaOp(axis, type, None if start == Index() else tiler.builder.index(start))
            )

        op, segment, shape = self.op, window[self.op.axis], block_shape(window)
        start = segment.start + (0 if op.start is None else tiler.scalar(op.start))
        if tiler.on_blocks:
            return [iota(shape, op.axis, start)]
        if segment.size == 1:
            return self.wrapped([iota((1, 1), 0, start).broadcast(shape)])
        side = side_of(window, op.axis)
        if segment.step == 1:
            return self.wrapped([iota(shape, side, start)])
        return self.wrapped([iota(shape, side, Index()) * segment.step + iota((1, 1), 0, start)])


@TILINGS.on(tile.ElementwiseOp)
class ElementwiseTiling(Tiling[tile.ElementwiseOp]):
    """Arithmetic on blocks takes and gives one type, so that holds the 1 or 0 of a comparison too."""

    def reads(self, window: Window) -> Sequence[Read]:
        reads = [Read(operand, window, Precision.WIDE) for operand in self.op.operands]
        return [Read(self.op.condition, window), *reads[1:]] if isinstance(self.op, tile.SelectOp) else reads

    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        if tiler.on_blocks:
            return super().build(tiler, window, operands)
        element = operands[-1].element
        blocks = self.copy(tiler, window, [each.cast(element).value for each in operands], element)
        cannot_overflow = isinstance(
            self.op, tile.MaximumOp | tile.MinimumOp | tile.CompareOp | tile.SelectOp
        )
        return blocks if cannot_overflow else self.wrapped(blocks)


@TILINGS.on(tile.ConversionOp)
class ConversionTiling(Tiling[tile.ConversionOp]):
    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        (block,), element = operands, tile.element_of(self.op.result)
        if element in (tile.element_of(self.op.input), block.element):
            return [block]
        is_between_narrow_types = all(each != tiler.compute_type(each) for each in (element, block.element))
        if is_between_narrow_types:
            block = block.cast(f32) if tile.is_float(element) else block.widened()
        return [block.cast(element)]


@TILINGS.on(tile.DecodeOp)
class DecodeTiling(Tiling[tile.DecodeOp]):
    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        number = decoded(Functions(on_blocks=True), operands[0].cast(f32), self.op.encoding.data)
        return [number.cast(tile.element_of(self.op.result))]


@TILINGS.on(tile.BroadcastOp)
class BroadcastTiling(Tiling[tile.BroadcastOp]):
    def reads(self, window: Window) -> Sequence[Read]:
        source = broadcast_from(window, tile.shape_of(self.op.input))
        repeats = wide_axes(source) != wide_axes(window)
        return [Read(self.op.input, source, Precision.WIDE if repeats else Precision.ANY)]

    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        (block,), (read,) = operands, self.reads(window)
        if any(side_of(read.window, axis) != side_of(window, axis) for axis in wide_axes(read.window)):
            block = block.transposed()
        return [block.broadcast(block_shape(window))]


@TILINGS.on(tile.ReshapeOp)
class ReshapeTiling(Tiling[tile.ReshapeOp]):
    """For a reshape that only adds and drops unit axes. Any other becomes a view, or has its own launch."""

    def reads(self, window: Window) -> Sequence[Read]:
        return [Read(self.op.input, reshaped(window, self.op.shape, tile.shape_of(self.op.input)))]

    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        return [oriented(operands[0], window)]


@TILINGS.on(tile.TransposeOp)
class TransposeTiling(Tiling[tile.TransposeOp]):
    def reads(self, window: Window) -> Sequence[Read]:
        order = self.op.permutation
        return [Read(self.op.input, tuple(window[order.index(axis)] for axis in range(len(order))))]

    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        (block,), sources = operands, [self.op.permutation[axis] for axis in wide_axes(window)]
        return [block.transposed() if sources != sorted(sources) else oriented(block, window)]


@TILINGS.on(tile.SliceOp)
class SliceTiling(Tiling[tile.SliceOp]):
    def reads(self, window: Window) -> Sequence[Read]:
        source = tuple(
            Segment(each.start * step + start, each.size, each.step * step if each.size > 1 else 1)
            for each, start, step in zip(window, self.op.starts, self.op.steps, strict=True)
        )
        return [Read(self.op.input, source)]

    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        return operands


@TILINGS.on(tile.ReduceOp)
class ReduceTiling(AxisReductionTiling[tile.ReduceOp]):
    @property
    def axis(self) -> int:
        return self.op.axis

    def initial(self, tiler: Tiler, window: Window) -> Blocks:
        kind, element = self.op.kind.data, tile.element_of(self.op.result)
        lowest = -math.inf if tile.is_float(element) else exact_range(element)[0]
        return [tiler.fill(0 if kind == "sum" else lowest, block_shape(window), element).named(kind)]

    def step(self, tiler: Tiler, window: Window, segment: Segment, totals: Blocks) -> Blocks:
        kind, (read,) = self.op.kind.data, self.step_reads(window, segment)
        block = tiler.read(read)
        block = oriented(
            block.reduce(kind, side_of(read.window, self.axis)) if segment.size > 1 else block, window
        )
        return [totals[0].apply(tile.AddOp if kind == "sum" else tile.MaximumOp, block) if totals else block]


def batched(operand: SSAValue, window: Window) -> Read:
    """A window of a product's operand, whose batch axes broadcast."""
    batch = broadcast_from(window[:-2], tile.shape_of(operand)[:-2])
    return Read(operand, (*batch, *window[-2:]), Precision.EXACT)


@TILINGS.on(tile.MatmulOp, tile.MaskedMatmulOp)
class ProductTiling(ReductionTiling[Product]):
    LOOP_NAME: ClassVar[str] = "k"

    @property
    def extent(self) -> int:
        return tile.shape_of(self.op.operands[0])[-1]

    @property
    def sum_type(self) -> tile.Element:
        widened = (tile.compute_type(tile.element_of(v)) for v in (self.op.operands[0], self.op.result))
        return max(widened, key=lambda element: element.bitwidth)

    def reads(self, window: Window) -> Sequence[Read]:
        into = self.op.into if isinstance(self.op, tile.MatmulOp) else None
        return [] if into is None else [Read(into, window)]

    def step_reads(self, window: Window, segment: Segment) -> Sequence[Read]:
        (*batch, rows, columns), (lhs, rhs) = window, self.op.operands[:2]
        return [batched(lhs, (*batch, rows, segment)), batched(rhs, (*batch, segment, columns))]

    def initial(self, tiler: Tiler, window: Window) -> Blocks:
        if any(axis < len(window) - 2 for axis in wide_axes(window)):
            raise Unreachable
        return [tiler.build(tile.AccumulatorOp(tile.tensor(block_shape(window), self.sum_type))).named("sum")]

    def step(self, tiler: Tiler, window: Window, segment: Segment, totals: Blocks) -> Blocks:
        lhs, rhs = (tiler.read(read).value for read in self.step_reads(window, segment))
        return [tiler.build(tile.MatmulOp(lhs, rhs, self.sum_type, totals[0].value if totals else None))]

    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        # A whole product gets an accumulator even for one step, so back ends meet one form of it.
        return super().build(tiler, window, operands if tiler.on_blocks else self.initial(tiler, window))


@TILINGS.on(tile.Conv2dOp)
class ConvolutionTiling(ProductTiling):
    """A product for each tap of the filter, on a shifted window of the input. So work items share a halo."""

    op: tile.Conv2dOp

    def step_reads(self, window: Window, segment: Segment) -> Sequence[Read]:
        """Those of the first tap."""
        (image, line, pixels, channels), (down, across) = window, self.op.stride
        pixels = Segment(pixels.start * across, pixels.size, across if pixels.size > 1 else 1)
        return [
            Read(self.op.input, (image, Segment(line.start * down), pixels, segment), Precision.EXACT),
            Read(self.op.filters, (channels, Segment(), Segment(), segment), Precision.EXACT),
        ]

    def step(self, tiler: Tiler, window: Window, segment: Segment, totals: Blocks) -> Blocks:
        def shifted(read: Read, *tap: Index) -> Formula:
            moves = zip(read.window, (0, *tap, 0), strict=True)
            return tiler.read(read._replace(window=tuple(replace(s, start=s.start + by) for s, by in moves)))

        def add_tap(row: Index, column: Index, totals: Blocks) -> Blocks:
            (down, across), (pixels, weights) = self.op.dilation, self.step_reads(window, segment)
            inputs, filters = shifted(pixels, row * down, column * across), shifted(weights, row, column)
            filters = filters if filters.shape == (1, 1) else filters.transposed()
            return [tiler.build(tile.MatmulOp(inputs.value, filters.value, into=totals[0].value))]

        def add_row(row: Index, totals: Blocks) -> Blocks:
            return tiler.repeat(0, columns, totals, lambda at, totals: add_tap(row, at, totals), "tap_column")

        _, rows, columns, _ = tile.shape_of(self.op.filters)
        return tiler.repeat(0, rows, totals, add_row, "tap_row")


def product_tiling(op: Product) -> ProductTiling:
    return ConvolutionTiling(op) if isinstance(op, tile.Conv2dOp) else ProductTiling(op)
