"""Rules for the ops that reduce, scan or order along an axis."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from tilec.dialects import tile
from tilec.frontends.numpy.elementwise import in_full_precision
from tilec.frontends.numpy.ordering import top_k
from tilec.frontends.numpy.reductions import scan
from tilec.frontends.torch.rules import Rule, numpy_dtype, rule


def _with_an_axis(x: Any, dtype: Any = None) -> Any:
    """PyTorch lets a scalar have an axis 0."""
    return (x if dtype is None else x.astype(numpy_dtype(dtype))).reshape(x.shape or (1,))


def _axes(dim: Any) -> Any:
    return dim if isinstance(dim, int) else tuple(dim) if dim else None


def _reduce(function: Rule, x: Any, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
    return function(_with_an_axis(x, dtype), _axes(dim), keepdims=keepdim)


for _names, _function in {
    "sum": np.sum,
    "mean": np.mean,
    "prod": np.prod,
    "amax max.default": np.max,
    "amin min.default": np.min,
    "argmax": np.argmax,
    "argmin": np.argmin,
}.items():
    rule(_names)(partial(_reduce, _function))
rule("any")(lambda x, dim=None, keepdim=False: x != 0 if dim == [] else _reduce(np.any, x, dim, keepdim))
rule("max.dim")(lambda *args: (_reduce(np.max, *args), partial(_reduce, np.argmax, *args)))
rule("min.dim")(lambda *args: (_reduce(np.min, *args), partial(_reduce, np.argmin, *args)))
rule("cumsum")(lambda x, dim, dtype=None: np.cumsum(_with_an_axis(x, dtype), dim))
rule("cumprod")(lambda x, dim, dtype=None: np.cumprod(_with_an_axis(x, dtype), dim))
rule("logcumsumexp")(lambda x, dim: scan(np.logaddexp, _with_an_axis(x), dim % max(x.ndim, 1)))


@rule("var")
def _variance(x: Any, dim: Any = None, correction: Any = None, keepdim: bool = False) -> Any:
    def of(x: Any) -> Any:
        squares = np.square(x - x.mean(_axes(dim), keepdims=True)).sum(_axes(dim), keepdims=keepdim)
        return squares / max(x.size // squares.size - (1 if correction is None else correction), 0.0)

    return in_full_precision(of, x.graph, _with_an_axis(x))


@rule("topk")
def _top_k(x: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    return top_k(x := _with_an_axis(x), k, dim % x.ndim, largest)


@rule("sort")
def _sort(x: Any, dim: int = -1, descending: bool = False, stable: Any = None) -> Any:
    return _top_k(x, _with_an_axis(x).shape[dim], dim, descending)


@rule("_softmax")
def _softmax(x: Any, dim: int, half_to_float: bool) -> Any:
    x = _with_an_axis(x.astype(np.float32) if half_to_float else x)
    return x.like(x.graph.emit(tile.SoftmaxOp(x.value, dim % x.ndim)))


@rule("_log_softmax")
def _log_softmax(x: Any, dim: int, half_to_float: bool) -> Any:
    x = _with_an_axis(x).astype(np.float32)
    shifted = x - x.max(dim, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(dim, keepdims=True))
