"""Rules that find where elements stand in order. A NaN is the largest, and of equal ones the first comes first."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects.builtin import i32

from tilec.frontends.numpy.graph import Graph
from tilec.frontends.numpy.promotion import BOOL, INT, is_float
from tilec.frontends.numpy.shapes import axis_of, flat_unless
from tilec.frontends.numpy.traced import Traced, rule
from tilec.support.diagnostics import Error

_ROUNDS_FOR_RANKS = 4
"""Counting every element's rank takes as many launches as picking so many."""
_LONGEST_RANKED = 1024
"""But its work is the square of the length."""


def _positions(x: Traced, axis: int) -> Any:
    return Traced(x.graph, x.graph.iota(axis, x.shape, i32), INT)


def _keys(x: Any, largest: bool) -> Any:
    """Values that no launch rounds, of which the wanted ones are the largest."""
    if is_float(x.dtype) or x.dtype == BOOL:
        return x.astype(np.float32) * (1 if largest else -1)
    return x if largest else ~x


def _first(holds: Any, axis: int) -> Any:
    return np.where(holds, _positions(holds, axis), holds.shape[axis] - 1).min(axis, keepdims=True)


def _is_best(keys: Any, axis: int) -> Any:
    is_largest = keys == keys.max(axis, keepdims=True)
    return is_largest | np.isnan(keys) if is_float(keys.dtype) else is_largest


def _arg_extreme(largest: bool, graph: Graph, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    if axis is None:
        return _arg_extreme(largest, graph, a.reshape(-1), 0).reshape([1] * a.ndim * keepdims)
    axis = axis_of(axis, a.ndim)
    index = _first(_is_best(_keys(a, largest), axis), axis)
    return index if keepdims else index.squeeze(axis)


rule(np.argmax)(partial(_arg_extreme, True))
rule(np.argmin)(partial(_arg_extreme, False))


def top_k(x: Any, k: int, axis: int, largest: bool) -> tuple[Any, Any]:
    """The first `k` values in order, and their indices."""
    x, size = np.moveaxis(x, axis, -1), x.shape[axis]
    if not 1 <= k <= size:
        raise Error(f"there are no top {k} of {size} elements", fix=f"give a k from 1 to {size}")
    keys = _keys(x, largest)
    by_ranks = k > _ROUNDS_FOR_RANKS and (size <= _LONGEST_RANKED or k * k > size)
    indices = (_by_ranks if by_ranks else _by_rounds)(keys, k, _nan_class(keys, largest))
    is_chosen = indices[..., None] == _positions(x, x.ndim - 1)[..., None, :]
    values = np.where(is_chosen, x[..., None, :], _lowest(x.dtype)).max(-1)
    return np.moveaxis(values, -1, axis), np.moveaxis(indices, -1, axis)


def _lowest(dtype: Any) -> Any:
    if dtype.kind == "i":
        return -(2 ** (8 * min(dtype.itemsize, 4) - 1))
    return -np.inf if is_float(dtype) else False


def _nan_class(keys: Any, largest: bool) -> Any:
    """Larger for the class, of numbers and NaNs, that comes first. None for integers."""
    return (
        np.where(np.isnan(keys), np.float32(largest), np.float32(not largest))
        if is_float(keys.dtype)
        else None
    )


def _by_rounds(keys: Any, k: int, classes: Any) -> Any:
    last, picks = keys.ndim - 1, list[Any]()
    standing = np.zeros_like(keys, np.float32) if classes is None else classes
    keys = keys if classes is None else np.where(np.isnan(keys), 0, keys)
    for _ in range(k):
        is_open = standing == standing.max(last, keepdims=True)
        best = np.where(is_open, keys, _lowest(keys.dtype)).max(last, keepdims=True)
        picks.append(_first(is_open & (keys == best), last))
        standing = np.where(_positions(keys, last) == picks[-1], -1, standing)
    return np.concatenate(picks, last)


def _by_ranks(keys: Any, k: int, classes: Any) -> Any:
    def is_ahead(values: Any, if_equal: Any) -> Any:
        other, own = values[..., None, :], values[..., None]
        return (other > own) | ((other == own) & if_equal)

    positions = _positions(keys, keys.ndim - 1)
    ahead = positions[..., None, :] < positions[..., None]
    for values in [keys] if classes is None else [np.where(np.isnan(keys), 0, keys), classes]:
        ahead = is_ahead(values, ahead)
    is_placed = ahead.sum(-1)[..., None, :] == np.arange(k)[:, None]
    return np.where(is_placed, positions[..., None, :], 0).max(-1)


def _sorted(which: int, graph: Graph, a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    a, axis = flat_unless(a, axis)
    return top_k(a, a.shape[axis], axis, largest=False)[which]


rule(np.sort)(partial(_sorted, 0))
rule(np.argsort)(partial(_sorted, 1))
