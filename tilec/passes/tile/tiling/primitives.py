"""For each whole-tensor primitive, how one block of its result comes from blocks of its operands."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.ir.formulas import Formula
from tilec.passes.tile.integer_ranges import exact_range
from tilec.passes.tile.tiling.body import Body, oriented
from tilec.passes.tile.tiling.windows import (
    Span,
    Unreachable,
    Window,
    block_shape,
    broadcast_from,
    reshaped,
    side_of,
    wide_axes,
    with_span,
)

rule = Body.rules.on


def wrapped(block: Formula, op: tile.TensorOp) -> Formula:
    """Narrow integers overflow at each op. Narrow floats keep their extra precision until they are stored."""
    element = tile.element_of(op.result)
    return block if tile.is_float(element) else block.cast(element)


@rule(tile.FillOp)
def _fill(body: Body, op: tile.FillOp, window: Window) -> Formula:
    return body.fill(op.number, block_shape(window), tile.element_of(op.result))


@rule(tile.IotaOp)
def _iota(body: Body, op: tile.IotaOp, window: Window) -> Formula:
    span, element = window[op.axis], tile.compute_type(tile.element_of(op.result))

    def iota(shape: Sequence[int], axis: int, start: Index) -> Formula:
        first = None if start == Index() else body.builder.index(start)
        return body.build(tile.IotaOp(axis, tile.tensor(shape, element), first))

    shape, side = block_shape(window), side_of(window, op.axis) if span.size > 1 else 0
    if span.size == 1:
        return wrapped(iota((1, 1), 0, span.start).broadcast(shape), op)
    if span.step == 1:
        return wrapped(iota(shape, side, span.start), op)
    return wrapped(iota(shape, side, Index()) * span.step + iota((1, 1), 0, span.start), op)


@rule(tile.UnaryOp, tile.BinaryOp)
def _arithmetic(body: Body, op: tile.ElementwiseOp, window: Window) -> Formula:
    first, *others = (body.wide(operand, window) for operand in op.operands)
    result = first.apply(type(op), *others)
    return result if isinstance(op, tile.MaximumOp | tile.MinimumOp) else wrapped(result, op)


@rule(tile.CompareOp)
def _compare(body: Body, op: tile.CompareOp, window: Window) -> Formula:
    lhs = body.wide(op.lhs, window)
    return lhs.compare(op.predicate.data, body.wide(op.rhs, window), lhs.element)


@rule(tile.SelectOp)
def _select(body: Body, op: tile.SelectOp, window: Window) -> Formula:
    condition, if_true = body.block(op.condition, window), body.wide(op.if_true, window)
    return if_true.where(condition.cast(if_true.element), body.wide(op.if_false, window))


@rule(tile.ConversionOp)
def _convert(body: Body, op: tile.ConversionOp, window: Window) -> Formula:
    block, element = body.block(op.input, window), tile.element_of(op.result)
    if element == tile.element_of(op.input):
        return block
    is_between_narrow_types = all(each != tile.compute_type(each) for each in (element, block.element))
    return (block.widened() if is_between_narrow_types and element != block.element else block).cast(element)


@rule(tile.BroadcastOp)
def _broadcast(body: Body, op: tile.BroadcastOp, window: Window) -> Formula:
    source = broadcast_from(window, tile.shape_of(op.input))
    if wide_axes(source) == wide_axes(window):
        return body.block(op.input, source)
    block = body.wide(op.input, source)
    if any(side_of(source, axis) != side_of(window, axis) for axis in wide_axes(source)):
        block = block.transposed()
    return block.broadcast(block_shape(window))


@rule(tile.ReshapeOp)
def _reshape(body: Body, op: tile.ReshapeOp, window: Window) -> Formula:
    return oriented(body.block(op.input, reshaped(window, op.shape, tile.shape_of(op.input))), window)


@rule(tile.TransposeOp)
def _transpose(body: Body, op: tile.TransposeOp, window: Window) -> Formula:
    order = op.permutation
    block = body.block(op.input, tuple(window[order.index(axis)] for axis in range(len(order))))
    sources = [order[axis] for axis in wide_axes(window)]
    return block.transposed() if sources != sorted(sources) else oriented(block, window)


@rule(tile.SliceOp)
def _slice(body: Body, op: tile.SliceOp, window: Window) -> Formula:
    source = tuple(
        Span(span.start * step + start, span.size, span.step * step if span.size > 1 else 1)
        for span, start, step in zip(window, op.starts, op.steps, strict=True)
    )
    return body.block(op.input, source)


@rule(tile.ReduceOp)
def _reduce(body: Body, op: tile.ReduceOp, window: Window) -> Formula:
    kind, extent, element = op.kind.data, tile.shape_of(op.input)[op.axis], tile.element_of(op.result)
    chunk = body.chunks.columns if op.axis == len(window) - 1 else body.chunks.rows
    if len(wide_axes(window)) == 2:
        chunk = 1  # both sides of the block are taken, so whole blocks are combined one by one

    def reduced(span: Span) -> Formula:
        source = with_span(window, op.axis, span)
        block = body.wide(op.input, source)
        return oriented(block.reduce(kind, side_of(source, op.axis)) if span.size > 1 else block, window)

    def combine(span: Span, total: list[Formula]) -> list[Formula]:
        return [total[0].apply(tile.AddOp if kind == "sum" else tile.MaximumOp, reduced(span))]

    if extent <= chunk:
        return wrapped(reduced(Span(size=extent)), op)
    lowest = -math.inf if tile.is_float(element) else exact_range(element)[0]
    start = body.fill(0 if kind == "sum" else lowest, block_shape(window), element).named(kind)
    return wrapped(body.sweep(extent, chunk, [start], combine, "chunk")[0], op)


Product = tile.MatmulOp | tile.MaskedMatmulOp | tile.Conv2dOp


def depth_of(op: Product) -> int:
    """The length of the axis that a product sums over, and that split-K cuts."""
    return tile.shape_of(op.operands[0])[-1]


def sum_type(op: Product) -> tile.Element:
    widened = (tile.compute_type(tile.element_of(value)) for value in (op.operands[0], op.result))
    return max(widened, key=lambda element: element.bitwidth)


def accumulator(body: Body, op: Product, window: Window) -> Formula:
    if any(axis < len(window) - 2 for axis in wide_axes(window)):
        raise Unreachable
    return body.build(tile.AccumulatorOp(tile.tensor(block_shape(window), sum_type(op)))).named("sum")


def accumulate(body: Body, op: Product, window: Window, depth: Span, total: Formula) -> Formula:
    """`total` plus the part of a product's block that comes from one span of K."""

    def multiply(lhs: Formula, rhs: Formula, into: Formula) -> Formula:
        return body.build(tile.MatmulOp(lhs.value, rhs.value, into=into.value))

    *batch, rows, columns = window
    if not isinstance(op, tile.Conv2dOp):
        lhs = operand_block(body, op.lhs, (*batch, rows, depth))
        return multiply(lhs, operand_block(body, op.rhs, (*batch, depth, columns)), total)

    # Each tap is a product of a shifted window of the input, so neighbouring items share a halo.
    (image, line), (_, taps_down, taps_across, _) = batch, tile.shape_of(op.filters)
    across = op.stride[1] if rows.size > 1 else 1

    def tap(r: Index, s: Index, total: Formula) -> Formula:
        pixels = Span(rows.start * op.stride[1] + s, rows.size, across)
        inputs = body.narrow(op.input, (image, Span(line.start * op.stride[0] + r), pixels, depth))
        filters = body.narrow(op.filters, (columns, Span(r), Span(s), depth))
        return multiply(inputs, filters if filters.shape == (1, 1) else filters.transposed(), total)

    def tap_row(r: Index, state: list[Formula]) -> list[Formula]:
        return body.repeat(0, taps_across, state, lambda s, state: [tap(r, s, state[0])], "tap_column")

    return body.repeat(0, taps_down, [total], tap_row, "tap_row")[0]


def operand_block(body: Body, operand: SSAValue, window: Window) -> Formula:
    """A block of an operand whose batch axes broadcast."""
    return body.narrow(operand, (*broadcast_from(window[:-2], tile.shape_of(operand)[:-2]), *window[-2:]))


@rule(tile.MatmulOp, tile.MaskedMatmulOp, tile.Conv2dOp)
def _product(body: Body, op: Product, window: Window) -> Formula:
    def step(depth: Span, total: list[Formula]) -> list[Formula]:
        return [accumulate(body, op, window, depth, total[0])]

    return wrapped(
        body.sweep(depth_of(op), body.chunks.depth, [accumulator(body, op, window)], step, "k")[0], op
    )
