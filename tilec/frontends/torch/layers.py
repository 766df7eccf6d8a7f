"""Rules for products, attention, convolution, pooling and the norms, which `tile` keeps whole."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from tilec.dialects import tile
from tilec.dialects.tile.arrays import dtype_of
from tilec.dialects.tile.composites import CHANNELS_FIRST, CHANNELS_LAST
from tilec.frontends.numpy.attention import attend
from tilec.frontends.numpy.promotion import BOOL, is_float, lift
from tilec.frontends.numpy.windows import convolve, taps
from tilec.frontends.torch.rules import each_of, graph_of, refuse, rule
from tilec.hardware.tiles import TILE


@rule("mm bmm")
def _product(a: Any, b: Any) -> Any:
    """PyTorch repeats a `Linear`'s weight for each matrix of a batch that it cannot flatten."""
    is_repeated = (
        isinstance(op := b.value.owner, tile.BroadcastOp) and math.prod(tile.shape_of(op.input)[:-2]) == 1
    )
    if is_repeated and tile.shape_of(once := op.operands[0])[-2:] == b.shape[-2:]:
        b = b.like(b.graph.reshape(once, b.shape[-2:]))
    if isinstance(op := a.value.owner, tile.ReshapeOp) and a.ndim == 2 < len(
        shape := tile.shape_of(op.input)
    ):
        # It flattens a batch only to restore it. Matrices that nearly fill their tiles can stay in them.
        batch, rows = shape[:2]
        if batch * rows == len(a) and (batch == 1 or -rows % TILE < rows / 7):
            a = a.reshape(batch, rows, -1)
    return a @ b


@rule("addmm")
def _add_product(bias: Any, a: Any, b: Any, beta: float = 1, alpha: float = 1) -> Any:
    product = _product(a, b) if bias.ndim < 2 else a @ b
    product = product if alpha == 1 else product * alpha
    return product + (bias if beta == 1 else bias * beta) if beta else product


@rule("scaled_dot_product_attention", kept=True, takes_constants=True)
def _attention(
    q: Any,
    k: Any,
    v: Any,
    attn_mask: Any = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    if dropout_p:
        refuse("dropout", fix="call model.eval()")
    graph = graph_of(q, k, v, attn_mask)
    q, k, v = (lift(graph, x) for x in (q, k, v))
    if (shared := _before_repeating(k)).shape[:-1] == _before_repeating(v).shape[:-1]:
        k, v = shared, _before_repeating(v)
    mask, bias = (lambda query, key: key <= query) if is_causal else attn_mask, None
    if attn_mask is not None and attn_mask.dtype != BOOL:
        mask, bias = None, lift(graph, attn_mask)
    # As in PyTorch, a NaN among the masked values may spread. Hiding them would copy a whole cache.
    return attend(q, k, v, mask, scale, bias, has_finite_values=True)


def _before_repeating(x: Any) -> Any:
    """Models copy each head of keys for the queries that share it, which attention can do without."""
    spread = op.input.owner if isinstance(op := x.value.owner, tile.ReshapeOp) else None
    if (
        not isinstance(spread, tile.BroadcastOp)
        or x.ndim != 4
        or len(shape := tile.shape_of(spread.input)) != 5
    ):
        return x
    batch, heads, copies, *rest = spread.shape
    is_repeated = shape == (batch, heads, 1, *rest) and x.shape == (batch, heads * copies, *rest)
    return x.like(x.graph.reshape(spread.input, (batch, heads, *rest))) if is_repeated else x


def _normalized(make: Any, x: Any, shape: Sequence[int], *parameters: Any, eps: float) -> Any:
    rows = x.reshape(*x.shape[: x.ndim - len(shape)], -1)
    values = (
        lift(x.graph, each.reshape(-1) if np.ndim(each) else each, x.dtype).value for each in parameters
    )
    return x.like(x.graph.emit(make(rows.value, *values, eps=float(eps))))


@rule("native_layer_norm")
def _layer_norm(x: Any, shape: list[int], weight: Any, bias: Any, eps: float) -> Any:
    axes, affine = (
        tuple(range(-len(shape), 0)),
        (1 if weight is None else weight, -0.0 if bias is None else bias),
    )
    result = _normalized(tile.LayerNormOp, x, shape, *affine, eps=eps)
    return result, partial(x.mean, axes), lambda: 1 / np.sqrt(x.var(axes) + eps)


@rule("rms_norm", kept=True)
def _rms_norm(x: Any, shape: list[int], weight: Any = None, eps: float | None = None) -> Any:
    eps = float(np.finfo(np.float32).eps) if eps is None else eps
    return _normalized(tile.RmsNormOp, x, shape, 1 if weight is None else weight, eps=eps)


@rule("_native_batch_norm_legit_no_training")
def _batch_norm(x: Any, weight: Any, bias: Any, mean: Any, variance: Any, momentum: float, eps: float) -> Any:
    scale = 1 / np.sqrt(variance.astype(np.float32) + eps)
    scale = scale if weight is None else scale * weight
    shift = -mean * scale if bias is None else bias - mean * scale
    unused = partial(refuse, "the statistics of a batch")
    return np.moveaxis((np.moveaxis(x, 1, -1) * scale + shift).astype(x.dtype), -1, 1), unused, unused


@rule("convolution")
def _convolution(
    x: Any,
    filters: Any,
    bias: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    _: Any,
    groups: int,
) -> Any:
    if transposed or (rank := x.ndim - 2) > 2:
        refuse("a convolution that is transposed or in three dimensions")
    x, filters = (np.expand_dims(np.moveaxis(each, 1, -1), (1,) * (2 - rank)) for each in (x, filters))
    steps = ((unit, *each_of(given, rank))[-2:] for unit, given in ((1, stride), (0, padding), (1, dilation)))
    result = convolve(x, filters, *steps, groups=groups, order=None, split_k=None)
    return (result if bias is None else result + bias).transpose(CHANNELS_FIRST)


def _pooled(
    x: Any, size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool, fill: Any, beyond: Any
) -> Any:
    """The taps of a window over the last two axes, channels-last. `beyond` is what `ceil_mode` lets it overhang."""
    size, stride, padding, dilation = (each_of(each, 2) for each in (size, stride or size, padding, dilation))
    image, overhang = x.reshape(-1, *x.shape[-3:]).transpose(CHANNELS_LAST), []
    for length, taken, step, pad, gap in zip(x.shape[-2:], size, stride, padding, dilation, strict=True):
        room = length + 2 * pad - (taken - 1) * gap - 1
        overhang.append(-room % step if ceil_mode and room + -room % step < length + pad else 0)
    for widths, value in ((zip(padding, padding, strict=True), fill), (((0, n) for n in overhang), beyond)):
        image = np.pad(image, [(0, 0), *widths, (0, 0)], constant_values=value)
    return taps(image, size, stride, dilation)


@rule("max_pool2d_with_indices")
def _max_pool(
    x: Any, size: Any, stride: Any = (), padding: Any = 0, dilation: Any = 1, ceil_mode: bool = False
) -> Any:
    window = size, stride, padding, dilation, ceil_mode
    lowest = -math.inf if is_float(x.dtype) else np.iinfo(dtype_of(tile.element_of(x.value))).min
    values = _pooled(x, *window, lowest, lowest)
    largest = reduce(np.maximum, values)

    def indices() -> Any:
        count = math.prod(x.shape[-2:])
        places = lift(x.graph, np.arange(count).reshape(1, *x.shape[-2:]))
        pairs = zip(values, _pooled(places, *window, count, count), strict=True)
        found = (np.where((tap == largest) | np.isnan(tap), at, count) for tap, at in pairs)
        return reduce(np.minimum, found).transpose(CHANNELS_FIRST)

    return largest.transpose(CHANNELS_FIRST), indices


@rule("avg_pool2d")
def _average_pool(
    x: Any,
    size: Any,
    stride: Any = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    def total(x: Any, fill: float) -> Any:
        return reduce(np.add, _pooled(x, size, stride, padding, 1, ceil_mode, fill, 0))

    ones = np.ones_like(x, np.float32, shape=(1, *x.shape[-2:]))
    divisor = divisor_override or total(ones, count_include_pad)
    return (total(x.astype(np.float32), 0) / divisor).transpose(CHANNELS_FIRST)
