"""Rules for `x[key]` and `x[key] = value`."""

from __future__ import annotations

from typing import Any

import numpy as np

from tilec.frontends.numpy.elementwise import astype, where
from tilec.frontends.numpy.graph import Graph
from tilec.frontends.numpy.promotion import BOOL, dtype_of
from tilec.frontends.numpy.traced import Traced, rule, unsupported
from tilec.support.diagnostics import Error


def _expand(key: Any, rank: int) -> list[Any]:
    """`key` with an entry for every axis."""
    entries = list(key) if isinstance(key, tuple) else [key]
    for entry in entries:
        if type(entry) is bool or not isinstance(entry, int | np.integer | slice | type(...) | None):
            unsupported("indexing with an array or a list", fix="use slices, np.where or np.concatenate")
    missing = rank - sum(entry is not None and entry is not ... for entry in entries)
    if missing < 0 or entries.count(...) > 1:
        raise Error(f"too many indices for an array of rank {rank}", fix="give at most one for each axis")
    at = entries.index(...) if ... in entries else len(entries)
    return [*entries[:at], *[slice(None)] * missing, *entries[at + 1 :]]


def _select(x: Traced, key: Any) -> tuple[list[range], list[int]]:
    """The indices that `key` takes on each axis, and the shape that it gives them."""
    ranges, shape = list[range](), list[int]()
    for entry in _expand(key, x.ndim):
        if entry is None:
            shape.append(1)
            continue
        axis = len(ranges)
        size = x.shape[axis]
        if isinstance(entry, slice):
            ranges.append(range(size)[entry])
            shape.append(len(ranges[-1]))
        elif -size <= entry < size:
            ranges.append(range(entry % size, entry % size + 1))
        else:
            raise Error(f"index {entry} is outside axis {axis}, of size {size}", fix="keep it inside")
    return ranges, shape


def _is_dense(ranges: list[range]) -> bool:
    return all(each.step == 1 or len(each) == 1 for each in ranges)


@rule("getitem")
def _getitem(graph: Graph, x: Traced, key: Any) -> Traced:
    ranges, shape = _select(x, key)
    if 0 in shape:
        raise Error(f"this slice of shape {(*shape,)} is empty", fix="keep at least one element")
    value = graph.reshape(graph.window(x.value, ranges), shape)
    if not shape and ... not in (key if isinstance(key, tuple) else [key]):
        return x.like(value)
    return x.view(value, ranges if _is_dense(ranges) else None).as_array()


@rule("setitem")
def _setitem(graph: Graph, x: Traced, key: Any, value: Any) -> None:
    if isinstance(key, Traced | np.ndarray) and dtype_of(key) == BOOL:
        if np.ndim(value) or key.shape != x.shape[: key.ndim]:
            unsupported("this assignment through a mask", fix="use np.where")
        mask = key[(..., *[None] * (x.ndim - key.ndim))]
        x.write(where(graph, mask, astype(graph, value, x.dtype, copy=False), x).value)
        return
    ranges, shape = _select(x, key)
    if not _is_dense(ranges):
        unsupported("assignment to a slice with a step", fix="use np.where, or np.stack and reshape")
    patch = astype(graph, value, x.dtype, copy=False)
    base, taken = patch.slice_of or (None, None)
    if 0 in shape or (base is x and taken == ranges):  # `x[key] += y` has written through already
        return
    fitted = graph.reshape(graph.broadcast(patch.value, shape), [*map(len, ranges)])
    x.write(graph.overwrite(x.value, [each.start for each in ranges], fitted))
