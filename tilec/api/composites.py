"""Layers that tilec compiles as a whole. Each works in a traced function, and on plain arrays too."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.arrays import constant
from tilec.dialects.tile.contractions import product_shape
from tilec.frontends.numpy import products
from tilec.frontends.numpy.graph import Graph
from tilec.frontends.numpy.positions import current_position
from tilec.frontends.numpy.promotion import BOOL, dtype_of, float_dtype, is_weak, lift
from tilec.frontends.numpy.shapes import axis_of, integers
from tilec.frontends.numpy.traced import Traced
from tilec.interpreter.reference.semantics import carried, evaluate
from tilec.support.diagnostics import Error, located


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


def gelu(x: Any) -> Any:
    """GELU in its tanh form, as in GPT-2."""
    return _float_op(tile.GeluOp, x)


def conv2d(
    x_nhwc: Any,
    w_orsc: Any,
    stride: int | tuple[int, int] = 1,
    padding: int | tuple[int, int] = 0,
    *,
    order: str | None = None,
    split_k: int | None = None,
) -> Any:
    """Cross-correlation with zero padding, giving NHWO. `stride` and `padding` may be (height, width)."""

    def build(graph: Graph, *operands: Any) -> Traced:
        x, filters = products.factors(graph, *operands)
        steps, pads = (integers(each if np.iterable(each) else [each] * 2) for each in (stride, padding))
        op = tile.Conv2dOp(x.value, filters.value, steps, pads)
        op.schedule(order, split_k)
        return x.like(graph.emit(op))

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
        op = tile.MaskedMatmulOp(a.value, b.value, _mask(graph, mask, shape[-2:]))
        op.schedule(order, split_k)
        return a.like(graph.emit(op))

    return _apply(build, a, b, mask=mask)


def attention(
    q: Any, k: Any, v: Any, mask: Any = None, scale: float | None = None, *, order: str | None = None
) -> Any:
    """`softmax(q @ k.T * scale) @ v` over `[..., length, d]`, never storing the scores.

    `scale` is `1 / sqrt(d)` unless given. A mask is a function of query and key indices, such as
    `lambda q, k: k <= q`, or a Boolean array. A query that it leaves no key gets zeros.
    """

    def build(graph: Graph, *operands: Any) -> Traced:
        q, k, v = _floats(graph, *operands)
        masked = mask is not None and min(q.ndim, k.ndim) >= 2
        visible = _mask(graph, mask, (q.shape[-2], k.shape[-2])) if masked else None
        op = tile.AttentionOp(q.value, k.value, v.value, visible, None if scale is None else float(scale))
        op.schedule(order, None)
        return q.like(graph.emit(op))

    return _apply(build, q, k, v, mask=mask)


def _mask(graph: Graph, mask: Any, shape: tile.Shape) -> SSAValue | str:
    if not isinstance(mask, Traced):
        from tilec.ttg.masks import for_ir

        if isinstance(mask := for_ir(mask, shape), str):
            return mask
        return graph.emit(constant(mask))
    if mask.dtype != BOOL:
        raise Error(f"a mask holds Booleans, not {mask.dtype}", fix="compare it, as in `mask != 0`")
    return graph.broadcast(lift(graph, mask).value, shape)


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
