"""What each `tile` op means. Floats are carried as float64, and round only where the program converts them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from ml_dtypes import bfloat16

from tilec.codegen.printer import Rules
from tilec.dialects import tile
from tilec.dialects.tile.arrays import DTYPES, Array, array_of, dtype_of
from tilec.dialects.tile.indexing import checked_index
from tilec.dialects.tile.shapes import RearrangeOp

RULES = Rules()

_FUNCTIONS: dict[type, Callable[..., Any]] = {
    tile.NegOp: np.negative,
    tile.AbsOp: np.abs,
    tile.ExpOp: np.exp,
    tile.LogOp: np.log,
    tile.SqrtOp: np.sqrt,
    tile.RsqrtOp: lambda x: 1 / np.sqrt(x),
    tile.ReciprocalOp: lambda x: 1 / x,
    tile.TanhOp: np.tanh,
    tile.SigmoidOp: lambda x: 1 / (1 + np.exp(-x)),
    tile.FloorOp: np.floor,
    tile.RoundBf16Op: lambda x: x.astype(bfloat16),
    tile.RoundF16Op: lambda x: x.astype(np.float16),
    tile.AddOp: np.add,
    tile.SubOp: np.subtract,
    tile.MulOp: np.multiply,
    tile.DivOp: np.divide,
    tile.FloorDivOp: np.floor_divide,
    tile.MaximumOp: np.maximum,
    tile.MinimumOp: np.minimum,
    tile.SelectOp: np.where,
}


_ONLY_MOVE_DATA = (tile.ConversionOp, RearrangeOp, tile.GatherOp)


def carried(array: Any, element: tile.Element) -> Array:
    """`array` as the oracle computes with values of `element`."""
    return np.asarray(array).astype(np.float64 if tile.is_float(element) else dtype_of(element), copy=False)


def meaning(op: Any) -> Callable[..., Array]:
    """A `tile` op as a function of arrays, of whatever type they are."""
    rule = RULES.find(type(op))
    assert rule is not None, f"{op.name} has no meaning"
    return partial(rule, op)


def evaluate(op: Any, *operands: Any) -> Array:
    """The result of a `tile` op, given its operands."""
    with np.errstate(all="ignore"):
        if isinstance(op, _ONLY_MOVE_DATA):  # widening would only cost memory
            return np.asarray(meaning(op)(*operands))
        if op.operands and not isinstance(op, tile.IotaOp):
            operands = tuple(map(carried, operands, map(tile.element_of, op.operands)))
        return carried(meaning(op)(*operands), tile.element_of(op.result))


@RULES.on(*_FUNCTIONS)
def _elementwise(op: tile.ElementwiseOp, *operands: Array) -> Array:
    return _FUNCTIONS[type(op)](*operands)


@RULES.on(tile.GeluOp, tile.RoughGeluOp)
def _gelu(op: tile.UnaryOp, x: Array) -> Array:
    if isinstance(op, tile.GeluOp) and not op.is_exact:
        return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    return x / 2 * np.vectorize(math.erfc, [float])(x * -math.sqrt(0.5))


@RULES.on(tile.PowOp)
def _power(op: tile.PowOp, x: Array) -> Array:
    return x**op.exponent.value.data


@RULES.on(tile.CompareOp)
def _compare(op: tile.CompareOp, lhs: Array, rhs: Array) -> Array:
    return getattr(operator, op.predicate.data)(lhs, rhs)


@RULES.on(tile.ConversionOp)
def _convert(op: tile.ConversionOp, x: Array) -> Array:
    dtype = dtype_of(tile.element_of(op.result))
    if tile.is_float(tile.element_of(op.input)) and dtype.kind in "iu":
        x, limits = x.astype(np.float64), np.iinfo(dtype)
        return np.where(x >= limits.max, limits.max, np.maximum(np.nan_to_num(x), limits.min).astype(dtype))
    return x.astype(dtype)


@RULES.on(tile.DecodeOp)
def _decode(op: tile.DecodeOp, x: Array) -> Array:
    return x.astype(np.uint8).view(DTYPES[op.encoding.data])


@RULES.on(tile.FillOp)
def _fill(op: tile.FillOp) -> Array:
    return np.full(op.shape, op.number)


@RULES.on(tile.AccumulatorOp)
def _accumulator(op: tile.AccumulatorOp) -> Array:
    return np.zeros(tile.shape_of(op.result))


RULES.on(tile.ConstantOp)(array_of)


@RULES.on(tile.IotaOp)
def _iota(op: tile.IotaOp, start: int = 0) -> Array:
    return np.broadcast_to(np.indices(op.shape, sparse=True)[op.axis] + start, op.shape)


@RULES.on(tile.BroadcastOp)
def _broadcast(op: tile.BroadcastOp, x: Array) -> Array:
    return np.broadcast_to(x, op.shape)


@RULES.on(tile.ReshapeOp)
def _reshape(op: tile.ReshapeOp, x: Array) -> Array:
    return x.reshape(op.shape)


@RULES.on(tile.TransposeOp)
def _transpose(op: tile.TransposeOp, x: Array) -> Array:
    return x.transpose(op.permutation)


@RULES.on(tile.SliceOp)
def _slice(op: tile.SliceOp, x: Array) -> Array:
    onward = x[tuple(slice(start, None, step) for start, step in zip(op.starts, op.steps, strict=True))]
    return onward[tuple(map(slice, op.shape))]


@RULES.on(tile.ConcatOp)
def _concat(op: tile.ConcatOp, *parts: Array) -> Array:
    return np.concatenate(parts, op.axis)


def _positions(op: tile.IndirectOp, indices: Array) -> tuple[Any, ...]:
    return *[slice(None)] * op.axis, [checked_index(index, op.below) for index in indices.ravel().tolist()]


@RULES.on(tile.GatherOp)
def _gather(op: tile.GatherOp, x: Array, indices: Array) -> Array:
    return x[_positions(op, indices)]


@RULES.on(tile.ScatterOp)
def _scatter(op: tile.ScatterOp, x: Array, indices: Array, updates: Array) -> Array:
    (result := x.copy())[_positions(op, indices)] = updates
    return result


@RULES.on(tile.ReduceOp)
def _reduce(op: tile.ReduceOp, x: Array) -> Array:
    return getattr(x, op.kind.data)(axis=op.axis, keepdims=op.keepdims)


def _widened(x: Array) -> Array:
    return x if x.dtype.kind == "f" else x.astype(np.int64)


@RULES.on(tile.MatmulOp)
def _matmul(op: tile.MatmulOp, lhs: Array, rhs: Array, into: Any = 0) -> Array:
    return _widened(lhs) @ _widened(rhs) + into


def _softmax_of(x: Array, axis: int) -> Array:
    weights = np.exp(x - x.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


@RULES.on(tile.SoftmaxOp)
def _softmax(op: tile.SoftmaxOp, x: Array) -> Array:
    return _softmax_of(x, op.axis)


@RULES.on(tile.LayerNormOp)
def _layer_norm(op: tile.LayerNormOp, x: Array, weight: Array, bias: Array) -> Array:
    deviation = np.sqrt(x.var(-1, keepdims=True) + op.eps.value.data)
    return (x - x.mean(-1, keepdims=True)) / deviation * weight + bias


@RULES.on(tile.RmsNormOp)
def _rms_norm(op: tile.RmsNormOp, x: Array, weight: Array) -> Array:
    return x / np.sqrt(np.square(x).mean(-1, keepdims=True) + op.eps.value.data) * weight


@RULES.on(tile.Conv2dOp)
def _conv2d(op: tile.Conv2dOp, x: Array, filters: Array) -> Array:
    padded = np.pad(_widened(x), [(0, 0), *((pad, pad) for pad in op.padding), (0, 0)])
    reach = [(size - 1) * gap + 1 for size, gap in zip(filters.shape[1:3], op.dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, axis=(1, 2))  # pyright: ignore
    strided = windows[:, :: op.stride[0], :: op.stride[1], :, :: op.dilation[0], :: op.dilation[1]]
    return np.einsum("nhwcrs,orsc->nhwo", strided, _widened(filters), optimize=True)


@RULES.on(tile.PatchesOp)
def _patches(op: tile.PatchesOp, x: Array, padding: Any = None) -> Array:
    down, across = op.slides
    places = [
        np.arange(it.windows)[:, None] * it.stride + np.arange(it.size) * it.dilation + it.start
        for it in op.slides
    ]
    lines, pixels = places[0][:, None, :, None], places[1][None, :, None, :]
    inside = (lines >= 0) & (lines < down.length) & (pixels >= 0) & (pixels < across.length)
    images = x.reshape(-1, down.length, across.length, x.shape[-1])[:, lines * inside, pixels * inside]
    outside = op.value.value.data if padding is None else padding
    return np.where(inside[..., None], images, np.array(outside, x.dtype)).reshape(op.shape)


def visible_in(op: tile.MaskedOp, mask: Array | None, shape: tile.Shape) -> Array:
    if op.where is None:
        return np.ones(shape, bool) if mask is None else mask != 0
    from tilec.ttg.predicates import Predicate

    return np.broadcast_to(Predicate.parse(op.where.data)(*np.indices(shape, sparse=True)), shape)


@RULES.on(tile.MaskedMatmulOp)
def _masked_matmul(op: tile.MaskedMatmulOp, lhs: Array, rhs: Array, mask: Array | None = None) -> Array:
    return np.where(visible_in(op, mask, op.shape[-2:]), _widened(lhs) @ _widened(rhs), 0)


@RULES.on(tile.AttentionOp)
def _attention(op: tile.AttentionOp, q: Array, k: Array, v: Array, mask: Array | None = None) -> Array:
    bias: Any = 0 if op.bias is None else mask
    visible = visible_in(op, None if op.bias else mask, (q.shape[-2], k.shape[-2]))
    values = np.where(np.expand_dims(visible.any(-2), -1), v, 0)
    visible = visible & (bias != -np.inf)
    weights = _softmax_of(np.where(visible, q @ k.swapaxes(-1, -2) * op.scale + bias, -np.inf), -1)
    return np.where(visible, weights, 0) @ values
