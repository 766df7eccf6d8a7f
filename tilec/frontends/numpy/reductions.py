"""Rules for sums, extremes and statistics."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tilec.frontends.numpy.elementwise import astype, in_full_precision, quotient_dtype, truth
from tilec.frontends.numpy.graph import Graph
from tilec.frontends.numpy.promotion import INT, is_float, lift
from tilec.frontends.numpy.shapes import axes_of, flat_unless, part
from tilec.frontends.numpy.traced import RULES, Traced, rule, unsupported


def _reduce(kind: str, graph: Graph, a: Traced, axis: Any = None, *, keepdims: bool = False) -> Traced:
    return a.like(graph.reduce(kind, a.value, axes_of(axis, a.ndim), bool(keepdims)))


def _reduce_truth(kind: str, graph: Graph, a: Traced, axis: Any = None, *, keepdims: bool = False) -> Traced:
    return _reduce(kind, graph, truth(graph, a), axis, keepdims=keepdims)


rule(np.max, np.amax)(partial(_reduce, "max"))
rule(np.min, np.amin)(partial(_reduce, "min"))
rule(np.any)(partial(_reduce_truth, "max"))
rule(np.all)(partial(_reduce_truth, "min"))


def _widened(graph: Graph, a: Traced, dtype: Any) -> Traced:
    """In the type that NumPy accumulates it in."""
    return astype(graph, a, (a.dtype if is_float(a.dtype) else INT) if dtype is None else dtype, copy=False)


@rule(np.sum)
def _sum(graph: Graph, a: Traced, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Traced:
    a = _widened(graph, a, dtype)
    return _reduce("max" if a.dtype == np.bool_ else "sum", graph, a, axis, keepdims=keepdims)


def _accumulated(function: Callable[[Any], Any], graph: Graph, a: Traced, dtype: Any) -> Any:
    a = _widened(graph, a, dtype)
    return in_full_precision(function, graph, a) if is_float(a.dtype) else function(a)


def scan(combine: Callable[[Any, Any], Any], x: Any, axis: int) -> Any:
    """Hillis and Steele's: after a step, each element covers twice as many before it."""
    for step in range((x.shape[axis] - 1).bit_length()):
        later = combine(part(x, axis, None, -(1 << step)), part(x, axis, 1 << step, None))
        x = np.concatenate([part(x, axis, None, 1 << step), later], axis)
    return x


def _cumulative(combine: np.ufunc, graph: Graph, a: Traced, axis: Any = None, dtype: Any = None) -> Any:
    a, axis = flat_unless(a, axis if a.ndim else None)
    return _accumulated(lambda x: scan(combine, x, axis), graph, a, dtype).copy()


rule(np.cumsum)(partial(_cumulative, np.add))
rule(np.cumprod)(partial(_cumulative, np.multiply))


@rule(np.prod)
def _prod(graph: Graph, a: Traced, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    axes = axes_of(axis, a.ndim)

    def by_halves(x: Any) -> Any:
        for each in axes:
            odd = []
            while half := x.shape[each] // 2:
                odd += [part(x, each, -1, None)] if x.shape[each] % 2 else []
                x = part(x, each, 0, half) * part(x, each, half, 2 * half)
            x = math.prod(odd, start=x)
        return x if keepdims else x.squeeze(axes)

    return _accumulated(by_halves, graph, a, dtype)


@rule(np.count_nonzero)
def _count_nonzero(graph: Graph, a: Traced, axis: Any = None, *, keepdims: bool = False) -> Traced:
    return _sum(graph, truth(graph, a), axis, keepdims=keepdims)


def _as_floats(graph: Graph, a: Traced, dtype: Any) -> Traced:
    return lift(graph, a, quotient_dtype(a)) if dtype is None else astype(graph, a, dtype)


@rule(np.mean)
def _mean(graph: Graph, a: Traced, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Traced:
    return _reduce("mean", graph, _as_floats(graph, a, dtype), axis, keepdims=keepdims)


def _spread(
    root: bool,
    graph: Graph,
    a: Traced,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
) -> Traced:
    count = math.prod(a.shape[each] for each in axes_of(axis, a.ndim))

    def spread(x: Any) -> Any:
        variance = np.square(x - x.mean(axis, keepdims=True)).mean(axis, keepdims=keepdims)
        if ddof:
            variance = variance * (count / float(count - ddof) if count > ddof else math.inf)
        return np.sqrt(variance) if root else variance

    return in_full_precision(spread, graph, _as_floats(graph, a, dtype))


rule(np.var)(partial(_spread, False))
rule(np.std)(partial(_spread, True))


@rule(np.linalg.norm)
def _norm(graph: Graph, x: Traced, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Traced:
    if ord is not None and (ord != 2 or len(axes_of(axis, x.ndim)) != 1):
        unsupported(f"np.linalg.norm with ord={ord!r}", fix="write it with np.abs, np.sum or np.max")
    return in_full_precision(
        lambda x: np.sqrt(np.sum(x * x, axis, keepdims=keepdims)), graph, _as_floats(graph, x, None)
    )


def _ufunc_reduce(function: Any, graph: Graph, a: Traced, axis: Any = 0, *, keepdims: bool = False) -> Traced:
    return RULES[function](graph, a, axis, keepdims=keepdims)


for _ufunc, _function in [
    (np.add, np.sum),
    (np.maximum, np.max),
    (np.minimum, np.min),
    (np.multiply, np.prod),
]:
    rule((_ufunc, "reduce"))(partial(_ufunc_reduce, _function))
