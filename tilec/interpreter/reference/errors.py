"""How each `tile` op passes rounding errors on, and what it adds to them.

A rule takes operands in f64. The machine then rounds its result to the op's type.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tilec.codegen.printer import Rules
from tilec.dialects import tile
from tilec.interpreter.reference.rounding import (
    MARGIN,
    Arithmetic,
    Format,
    Inexact,
    distance,
    finite,
    joined,
    near,
    through,
    times,
    undecided,
)
from tilec.interpreter.reference.semantics import meaning, visible_in

RULES = Rules()
FORMATS = {
    "f64": Format(52, overflow=math.inf),
    "f32": Format(23),
    "bf16": Format(7),
    "f16": Format(10, 2.0**-14, 2.0**-25, 65520),
}

_ZERO = Inexact(np.zeros(()))
_PIECE = 1 << 15
_ROUGH_EXP, _ROUGH_GELU = 0.035, 0.025
"""The most that the fast forms are off by: exp as a fraction of itself, and gelu in all."""


def pieces(shape: tile.Shape, whole: int | None = None, most: int = _PIECE) -> Iterator[tuple[slice, ...]]:
    """Windows whose temporaries stay in the cache. None cuts the axis `whole`."""
    axis = next((axis for axis, size in enumerate(shape) if size > 1 and axis != whole), None)
    if axis is None or math.prod(shape) <= most:
        yield (slice(None),) * len(shape)
        return
    step = max(1, most * shape[axis] // math.prod(shape))
    for start in range(0, shape[axis], step):
        for inner in pieces((*shape[:axis], 1, *shape[axis + 1 :]), whole, most):
            yield (*inner[:axis], slice(start, start + step), *inner[axis + 1 :])


def _is_float(op: tile.TensorOp) -> bool:
    return tile.is_float(tile.element_of(op.result))


@RULES.on(tile.ElementwiseOp)
def _elementwise(op: tile.ElementwiseOp, chip: Arithmetic, *operands: Inexact) -> Inexact:
    return through(meaning(op), *operands)


@RULES.on(tile.AddOp, tile.SubOp)
def _add(op: tile.BinaryOp, chip: Arithmetic, a: Inexact, b: Inexact) -> Inexact:
    return Inexact(meaning(op)(a.value, b.value), a.error + b.error)


@RULES.on(tile.MulOp)
def _multiply(op: tile.BinaryOp, chip: Arithmetic, a: Inexact, b: Inexact) -> Inexact:
    return times(a, b)


def _with_pole(result: Inexact, divisor: Inexact) -> Inexact:
    return Inexact(result.value, np.where(near(divisor, _ZERO), np.inf, result.error))


@RULES.on(tile.DivOp, tile.ReciprocalOp)
def _divide(op: tile.ElementwiseOp, chip: Arithmetic, *operands: Inexact) -> Inexact:
    return _with_pole(through(meaning(op), *operands), operands[-1])


@RULES.on(tile.PowOp)
def _power(op: tile.PowOp, chip: Arithmetic, x: Inexact) -> Inexact:
    """The first product's rounding is raised to the power too."""
    exponent = op.exponent.value.data
    result = through(meaning(op), chip.registers.rounded(x) if _is_float(op) and abs(exponent) > 2 else x)
    return _with_pole(result, x) if exponent < 0 else result


@RULES.on(tile.CompareOp)
def _compare(op: tile.CompareOp, chip: Arithmetic, a: Inexact, b: Inexact) -> Inexact:
    return Inexact(meaning(op)(a.value, b.value), undecided(near(a, b)))


@RULES.on(tile.SelectOp)
def _select(
    op: tile.SelectOp | None, chip: Arithmetic, condition: Inexact, a: Inexact, b: Inexact
) -> Inexact:
    value, error = np.where(condition.value, a.value, b.value), np.where(condition.value, a.error, b.error)
    if condition.error.any():
        is_open = near(condition, _ZERO)
        error = np.where(is_open, np.maximum(a.error, b.error), error) + undecided(
            is_open, distance(a.value, b.value)
        )
    return Inexact(value, error)


@RULES.on(tile.ConversionOp)
def _convert(op: tile.ConversionOp, chip: Arithmetic, x: Inexact) -> Inexact:
    if tile.element_of(op.result).bitwidth == 1:
        return Inexact(x.value != 0, undecided(near(x, _ZERO)))
    if _is_float(op) or not tile.is_float(tile.element_of(op.input)):
        return x
    return _whole(op, chip, x)


@RULES.on(tile.DecodeOp)
def _decode(op: tile.DecodeOp, chip: Arithmetic, x: Inexact) -> Inexact:
    return Inexact(meaning(op)(x.value).astype(np.float64), x.error)


@RULES.on(tile.FloorOp)
def _whole(op: tile.ElementwiseOp, chip: Arithmetic, x: Inexact) -> Inexact:
    whole = through(meaning(op), x)
    return Inexact(whole.value, undecided(whole.error > 0, MARGIN * whole.error))


@RULES.on(tile.ReduceOp)
def _reduce(op: tile.ReduceOp, chip: Arithmetic, x: Inexact) -> Inexact:
    match op.kind.data:
        case "sum":
            return chip.sum(x, op.axis, rounds=_is_float(op))
        case "mean":
            return chip.mean(x, op.axis)
        case kind:
            return through(lambda values: getattr(values, kind)(op.axis, keepdims=True), x)


@RULES.on(tile.MatmulOp)
def _matmul(
    op: tile.MatmulOp, chip: Arithmetic, a: Inexact, b: Inexact, into: Inexact | None = None
) -> Inexact:
    product = chip.contract(np.matmul, a, b, a.value.shape[-1], _is_float(op))
    return product if into is None else joined(product, into)


@RULES.on(tile.Conv2dOp)
def _conv2d(op: tile.Conv2dOp, chip: Arithmetic, x: Inexact, filters: Inexact) -> Inexact:
    return chip.contract(meaning(op), x, filters, filters.value[0].size, _is_float(op))


def _mask(op: tile.MaskedOp, mask: Inexact | None, shape: tile.Shape) -> Inexact:
    return Inexact(visible_in(op, None, shape)) if mask is None else mask


@RULES.on(tile.MaskedMatmulOp)
def _masked_matmul(
    op: tile.MaskedMatmulOp, chip: Arithmetic, a: Inexact, b: Inexact, mask: Inexact | None = None
) -> Inexact:
    product = chip.contract(np.matmul, a, b, a.value.shape[-1], _is_float(op))
    return _select(None, chip, _mask(op, mask, op.shape[-2:]), product, _ZERO)


@RULES.on(tile.GeluOp, tile.RoughGeluOp)
def _gelu(op: tile.UnaryOp, chip: Arithmetic, x: Inexact) -> Inexact:
    """The polynomial is rounded on its way to the exp, and NumPy's `1 + tanh` cancels in the far tail."""
    result = through(meaning(op), chip.registers.rounded(x))
    error = result.error + np.abs(finite(x.value)) * FORMATS["f64"].unit
    if isinstance(op, tile.GeluOp) and op.is_exact:  # Its series has ten terms.
        error = error + math.sqrt(10) * chip.registers.unit * np.abs(finite(result.value))
    is_rough = chip.precision.approximates or isinstance(op, tile.RoughGeluOp)
    return Inexact(result.value, error + is_rough * _ROUGH_GELU / 2)


@RULES.on(tile.ExpOp)
def _exp(op: tile.UnaryOp | None, chip: Arithmetic, x: Inexact) -> Inexact:
    result = through(np.exp, x)
    if not chip.precision.approximates:
        return result
    return Inexact(result.value, result.error + _ROUGH_EXP / 2 * finite(result.value))


def _shares(chip: Arithmetic, x: Inexact, axis: int) -> Inexact:
    """A softmax. Any shift gives the same one, so the maximum has no error, and no total is under 1."""
    weights = chip.registers.rounded(
        _exp(None, chip, chip.add(x, Inexact(-finite(x.value.max(axis, keepdims=True)))))
    )
    shares = times(weights, chip.inverse_power(chip.sum(weights, axis), 1, least=1))
    return Inexact(shares.value, np.minimum(shares.error, 1 / MARGIN))


@RULES.on(tile.SoftmaxOp)
def _softmax(op: tile.SoftmaxOp, chip: Arithmetic, x: Inexact) -> Inexact:
    return _shares(chip, x, op.axis)


def _normalized(chip: Arithmetic, x: Inexact, eps: float, weight: Inexact) -> Inexact:
    x = chip.limited(x)
    square = chip.add(chip.mean(chip.multiply(x, x), -1), chip.constant(eps))
    return chip.multiply(chip.multiply(x, chip.inverse_power(square, 1 / 2)), weight)


@RULES.on(tile.RmsNormOp)
def _rms_norm(op: tile.RmsNormOp, chip: Arithmetic, x: Inexact, weight: Inexact) -> Inexact:
    return _normalized(chip, x, op.eps.value.data, weight)


@RULES.on(tile.LayerNormOp)
def _layer_norm(
    op: tile.LayerNormOp, chip: Arithmetic, x: Inexact, weight: Inexact, bias: Inexact
) -> Inexact:
    mean = chip.mean(x, -1)
    centred = chip.add(x, Inexact(-mean.value, mean.error))
    return chip.add(_normalized(chip, centred, op.eps.value.data, weight), bias)


@RULES.on(tile.AttentionOp)
def _attention(
    op: tile.AttentionOp, chip: Arithmetic, q: Inexact, k: Inexact, v: Inexact, mask: Inexact | None = None
) -> Inexact:
    keys, depth = k.value.shape[-2:]
    bias = mask if mask and op.bias else Inexact(np.broadcast_to(0.0, (op.shape[-2], keys)))
    visible, format = (
        _mask(op, None if op.bias else mask, (op.shape[-2], keys)),
        FORMATS[str(tile.element_of(op.result))],
    )
    q, k, v, visible, bias = (
        x.moved(lambda each: np.broadcast_to(each, op.shape[:-2] + each.shape[-2:]))
        for x in (q, k, v, visible, bias)
    )
    result = Inexact(np.empty(op.shape), np.empty(op.shape))
    for *batch, rows, _ in pieces((*op.shape[:-1], keys), len(op.shape) - 1, max(_PIECE, 128 * keys)):
        seen = visible[*batch, rows]
        # Keys that none of these queries sees cost nothing, and may hold anything.
        used = np.flatnonzero(((seen.value != 0) | (seen.error > 0)).reshape(-1, keys).any(0))
        span: Any = slice(used[0], used[-1] + 1) if used.size else slice(1)
        across = k[*batch, span].moved(lambda each: each.swapaxes(-1, -2))
        scores = chip.multiply(
            chip.contract(np.matmul, q[*batch, rows], across, depth), chip.constant(op.scale)
        )
        scores = chip.add(scores, bias[*batch, rows, span]) if op.bias else scores
        shares = _shares(chip, _select(None, chip, seen[..., span], scores, Inexact(np.array(-np.inf))), -1)
        part = chip.contract(np.matmul, format.rounded(shares), v[*batch, span], shares.value.shape[-1])
        result.value[*batch, rows], result.error[*batch, rows] = part.value, part.error
    return result
