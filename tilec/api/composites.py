"""Layers that tilec compiles as a whole. Each works in a traced function, and on plain arrays too."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tilec.dialects import tile
from tilec.dialects.tile import expansions
from tilec.dialects.tile.contractions import product_shape
from tilec.frontends.numpy import ordering, products, windows
from tilec.frontends.numpy.attention import attend, mask_for
from tilec.frontends.numpy.elementwise import in_full_precision
from tilec.frontends.numpy.graph import Graph
from tilec.frontends.numpy.promotion import dtype_of, float_dtype, is_float, is_weak, lift
from tilec.frontends.numpy.shapes import axis_of, integers
from tilec.frontends.numpy.traced import Traced
from tilec.frontends.positions import current_position
from tilec.interpreter.reference.semantics import carried, evaluate
from tilec.support.diagnostics import located


def softmax(x: Any, axis: int = -1) -> Any:
    """`exp(x)`, scaled to sum to 1 along `axis`."""
    return _float_op(lambda x: tile.SoftmaxOp(x, axis_of(axis, len(tile.shape_of(x)))), x)


def layer_norm(x: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Any:
    """`(x - mean) / sqrt(variance + eps) * weight + bias` along the last axis."""
    operands = x, 1 if weight is None else weight, -0.0 if bias is None else bias
    return _float_op(lambda *values: tile.LayerNormOp(*values, eps=float(eps)), *operands)


def rms_norm(x: Any, weight: Any = None, eps: float = 1e-5) -> Any:
    """`x / sqrt(mean(x * x) + eps) * weight` along the last axis."""
    return _float_op(
        lambda *values: tile.RmsNormOp(*values, eps=float(eps)), x, 1 if weight is None else weight
    )


def gelu(x: Any, *, exact: bool = False) -> Any:
    """GELU in its tanh form, as in GPT-2. With `exact`, it is `x * (1 + erf(x / sqrt(2))) / 2`, as in BERT."""
    return _float_op(partial(tile.GeluOp, exact=exact), x)


def erf(x: Any) -> Any:
    """The error function."""
    return _apply(partial(in_full_precision, partial(expansions.erf, np)), x)


def top_k(x: Any, k: int, axis: int = -1, *, largest: bool = True) -> tuple[Any, Any]:
    """The `k` largest values along `axis` in order, and their indices. Of equal ones, the first comes first."""

    def build(which: int, graph: Graph, x: Traced) -> Traced:
        return ordering.top_k(x, operator.index(k), axis_of(axis, x.ndim), largest)[which]

    return _apply(partial(build, 0), x), _apply(partial(build, 1), x)


def conv2d(
    x_nhwc: Any,
    w_orsc: Any,
    stride: int | tuple[int, int] = 1,
    padding: int | tuple[int, int] = 0,
    dilation: int | tuple[int, int] = 1,
    groups: int = 1,
    *,
    order: str | None = None,
    split_k: int | None = None,
) -> Any:
    """Cross-correlation with zero padding, giving NHWO. The next three arguments may be (height, width)."""

    def build(graph: Graph, *operands: Any) -> Traced:
        x, filters = products.factors(graph, *operands)
        steps, pads, gaps = (
            integers(it if np.iterable(it) else [it] * 2) for it in (stride, padding, dilation)
        )
        return windows.convolve(
            x, filters, steps, pads, gaps, operator.index(groups), order=order, split_k=split_k
        )

    return _apply(build, x_nhwc, w_orsc)


def matmul(a: Any, b: Any, mask: Any = None, *, order: str | None = None, split_k: int | None = None) -> Any:
    """`a @ b`, computed only where `mask` holds and zero elsewhere.

    A mask is a function of row and column indices, such as `lambda i, j: j <= i`, or a Boolean array.
    """

    def build(graph: Graph, a: Any, b: Any) -> Traced:
        if mask is None:
            return products.matmul(graph, a, b, order, split_k)
        a, b = products.factors(graph, a, b)
        shape = product_shape(a.value, b.value)
        op = tile.MaskedMatmulOp(a.value, b.value, mask_for(graph, mask, shape[-2:]))
        op.schedule(order, split_k)
        return a.like(graph.emit(op))

    return _apply(build, a, b, mask=mask)


def attention(
    q: Any,
    k: Any,
    v: Any,
    mask: Any = None,
    scale: float | None = None,
    *,
    bias: Any = None,
    order: str | None = None,
) -> Any:
    """`softmax(q @ k.T * scale + bias) @ v` over `[..., length, d]`, never storing the scores.

    `scale` is `1 / sqrt(d)` unless given. A mask is a function of query and key indices, such as `lambda q, k: k <= q`,
    or a Boolean array that broadcasts to the scores. A query that it leaves no key gets zeros. A mask of floats is a
    bias. If there are fewer heads of keys than of queries, on the third axis from the end, neighbours share one.
    """
    if isinstance(mask, Traced | np.ndarray) and is_float(dtype_of(mask)):
        mask, bias = None, mask if bias is None else mask + bias

    def build(graph: Graph, *operands: Any) -> Traced:
        q, k, v = _floats(graph, *operands[:3])
        added = None if bias is None else lift(graph, operands[3], float_dtype(operands[3]))
        return attend(q, k, v, mask, scale, added, order)

    return _apply(build, q, k, v, *[bias] * (bias is not None), mask=mask)


def _floats(graph: Graph, *operands: Any) -> list[Traced]:
    return [lift(graph, x, float_dtype(*operands)) for x in operands]


def _float_op(make: Callable[..., tile.TensorOp], *operands: Any) -> Any:
    def build(graph: Graph, *operands: Any) -> Traced:
        arrays = _floats(graph, *operands)
        return arrays[0].like(graph.emit(make(*(x.value for x in arrays))))

    return _apply(build, *operands)


def _apply(build: Callable[..., Traced], *operands: Any, mask: Any = None) -> Any:
    """Add to the trace that an operand belongs to; with none, have the oracle evaluate the same ops."""
    with located(current_position()):
        for x in (*operands, mask):
            if isinstance(x, Traced):
                return build(x.graph, *operands)
        graph = Graph(exact=True)
        inputs = [
            Traced(graph, graph.argument(np.shape(x), dtype_of(x)), dtype_of(x), is_weak(x)) for x in operands
        ]
        result = build(graph, *inputs)
    known = {
        x.value: carried(data, tile.element_of(x.value)) for x, data in zip(inputs, operands, strict=True)
    }
    for op in graph.block.ops:
        known[op.results[0]] = evaluate(op, *(known[value] for value in op.operands))
    return known[result.value].astype(result.dtype)
