"""Rules for `x[key]` and `x[key] = value`, and the functions that index by an array."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.frontends.numpy.elementwise import astype, where
from tilec.frontends.numpy.graph import Graph
from tilec.frontends.numpy.promotion import BOOL, INT, dtype_of, lift
from tilec.frontends.numpy.shapes import axis_of, flat_unless
from tilec.frontends.numpy.traced import Traced, rule, unsupported
from tilec.support.diagnostics import Error, suggest

_ALL = slice(None)


def _is_array(entry: Any) -> bool:
    return isinstance(entry, Traced | np.ndarray | list | tuple | range)


class _Chosen(np.ndarray[Any, Any]):
    """The indices at which a mask holds, along one of its axes."""

    length = 0


def _nonzero(mask: Any) -> list[Any]:
    found = [indices.view(_Chosen) for indices in mask.nonzero()]
    for indices, length in zip(found, mask.shape, strict=True):
        indices.length = length
    return found


def _entries(key: Any) -> list[Any]:
    """A constant mask becomes the indices at which it holds."""
    entries: list[Any] = []
    for entry in key if isinstance(key, tuple) else [key]:
        if (
            _is_array(entry)
            and not isinstance(entry, Traced)
            and dtype_of(entry := np.asarray(entry)) == BOOL
        ):
            entries += _nonzero(entry)
        elif isinstance(entry, Traced) and entry.dtype == BOOL:
            unsupported("indexing with a traced mask, which would decide the shape,", fix="use np.where")
        elif _is_array(entry) and dtype_of(entry).kind not in "iu":
            raise Error(f"an index cannot be {dtype_of(entry)}", fix="convert it to integers with astype")
        elif type(entry) is bool or not (_is_array(entry) or isinstance(entry, _BASIC)):
            unsupported(f"indexing with a {type(entry).__name__}", fix="use integers, slices or arrays")
        else:
            entries.append(entry)
    return entries


_BASIC = int | np.integer | slice | type(...) | None


def _expand(entries: list[Any], rank: int) -> list[Any]:
    """With an entry for every axis."""
    missing = rank - sum(entry is not None and entry is not ... for entry in entries)
    at, *others = [at for at, entry in enumerate(entries) if entry is ...] or [len(entries)]
    if missing < 0 or others:
        raise Error(f"too many indices for an array of rank {rank}", fix="give at most one for each axis")
    return [*entries[:at], *[_ALL] * missing, *entries[at + 1 :]]


def _select(x: Traced, entries: list[Any]) -> tuple[list[range], list[int]]:
    """The indices that basic entries take on each axis, and the shape that they give them."""
    ranges, shape = list[range](), list[int]()
    for entry in _expand(entries, x.ndim):
        if entry is None:
            shape.append(1)
            continue
        axis = len(ranges)
        size = x.shape[axis]
        if isinstance(entry, slice):
            ranges.append(range(size)[entry])
            shape.append(len(ranges[-1]))
        else:
            _check_inside(entry, axis, size)
            ranges.append(range(entry % size, entry % size + 1))
    return ranges, shape


def _check_inside(indices: Any, axis: int, size: int) -> None:
    if isinstance(indices, _Chosen) and indices.length != size:
        raise Error(
            f"a mask of {indices.length} cannot index axis {axis}, of size {size}", fix="make them equal"
        )
    if not np.size(indices):
        raise Error("this index selects nothing", fix="keep at least one element")
    for index in (np.min(indices), np.max(indices)):
        if not -size <= index < size:
            raise Error(f"index {index} is outside axis {axis}, of size {size}", fix="keep it inside")


def _is_dense(ranges: list[range]) -> bool:
    return all(each.step == 1 or len(each) == 1 for each in ranges)


class _Advanced(NamedTuple):
    """A key with arrays in it, as basic entries and then one index into the axes that the arrays choose from."""

    basic: list[Any]
    order: list[int]
    """A permutation that brings those axes together, at `axis`."""
    axis: int
    merged: list[int]
    flat: SSAValue

    @staticmethod
    def of(x: Traced, given: list[Any], wraps: bool) -> _Advanced:
        def is_index(entry: Any) -> bool:
            return not isinstance(entry, slice | type(...) | None)

        entries = _expand(given, x.ndim)
        basic = [_ALL if is_index(entry) else entry for entry in entries]
        shape, axes = _select(x, basic)[1], [at for at, entry in enumerate(entries) if is_index(entry)]
        for at in (at for at in axes if not isinstance(entries[at], Traced)):
            _check_inside(entries[at], at, shape[at])
        # As in NumPy, the result's new axes come first unless the arrays stand side by side.
        places = [at for at, entry in enumerate(given) if is_index(entry)]
        axis = axes[0] if places[-1] - places[0] < len(places) else 0
        others, sizes = [at for at in range(len(shape)) if at not in axes], [shape[at] for at in axes]
        index = x.graph.flat_index([lift(x.graph, entries[at]).value for at in axes], sizes, wraps)
        merged = [shape[at] for at in others]
        merged.insert(axis, math.prod(sizes))
        return _Advanced(basic, [*others[:axis], *axes, *others[axis:]], axis, merged, index)


@rule("getitem")
def getitem(graph: Graph, x: Traced, key: Any, wraps: bool = True) -> Traced:
    """Unless it `wraps`, a negative index in an array is out of range."""
    if any(map(_is_array, entries := _entries(key))):
        it = _Advanced.of(x, entries, wraps)
        rows = x[(*it.basic,)].transpose(it.order).reshape(it.merged)
        return x.like(graph.take(rows.value, it.flat, it.axis))
    ranges, shape = _select(x, entries)
    if 0 in shape:
        raise Error(f"this slice of shape {(*shape,)} is empty", fix="keep at least one element")
    value = graph.reshape(graph.window(x.value, ranges), shape)
    if not shape and ... not in entries:
        return x.like(value)
    return x.view(value, ranges if _is_dense(ranges) else None).as_array()


@rule("setitem")
def setitem(graph: Graph, x: Traced, key: Any, value: Any, wraps: bool = True) -> None:
    patch = astype(graph, value, x.dtype, copy=False)
    is_mask = isinstance(key, Traced | np.ndarray) and dtype_of(key) == BOOL
    if is_mask and key.shape == x.shape[: key.ndim] and not patch.ndim:
        return x.write(where(graph, key[(..., *[None] * (x.ndim - key.ndim))], patch, x).value)
    if any(map(_is_array, entries := _entries(key))):
        it = _Advanced.of(x, entries, wraps)
        ordered = x[(*it.basic,)].transpose(it.order)
        updates = _trimmed(patch, len(it.merged) - 1 + len(tile.shape_of(it.flat)))
        rows = x.like(graph.put(ordered.reshape(it.merged).value, it.flat, updates, it.axis))
        entries, patch = it.basic, rows.reshape(ordered.shape).transpose(np.argsort(it.order).tolist())
    ranges, shape = _select(x, entries)
    base, taken = patch.slice_of or (None, None)
    if 0 in shape or (base is x and taken == ranges):  # `x[key] += y` has written through already
        return None
    fitted = graph.reshape(graph.broadcast(_trimmed(patch, len(shape)), shape), [*map(len, ranges)])
    return x.write(graph.overwrite(x.value, ranges, fitted))


def _trimmed(x: Traced, rank: int) -> SSAValue:
    """NumPy drops a value's leading unit axes if its place has fewer."""
    extra = max(x.ndim - rank, 0)
    return x.graph.reshape(x.value, x.shape[extra:]) if math.prod(x.shape[:extra]) == 1 else x.value


@rule(np.take)
def _take(graph: Graph, a: Any, indices: Any, axis: int | None = None, mode: str = "raise") -> Traced:
    a, axis = flat_unless(lift(graph, a), axis)
    indices = lift(graph, indices, INT) if dtype_of(indices) == BOOL else indices
    if mode not in (modes := ("raise", "wrap", "clip")):
        raise Error(f"np.take has no mode {mode!r}", fix=suggest(mode, modes))
    if mode != "raise":
        indices = (
            np.remainder(indices, a.shape[axis]) if mode == "wrap" else np.clip(indices, 0, a.shape[axis] - 1)
        )
    return a[(*[_ALL] * axis, indices)].copy()


def along(shape: Sequence[int], indices: Any, axis: int) -> tuple[Any, ...]:
    """The key of `np.take_along_axis`."""
    if np.ndim(indices) != len(shape):
        raise Error(f"the indices must have rank {len(shape)}, as the array has", fix="add unit axes")
    key = list[Any](np.indices(shape, sparse=True))
    key[axis_of(axis, len(shape))] = indices
    return (*key,)


@rule(np.take_along_axis)
def _take_along_axis(graph: Graph, arr: Any, indices: Any, axis: int | None = -1) -> Traced:
    arr = lift(graph, arr).ravel() if axis is None else lift(graph, arr)
    return arr[along(arr.shape, indices, axis or 0)]


@rule(np.put_along_axis)
def _put_along_axis(graph: Graph, arr: Traced, indices: Any, values: Any, axis: int) -> None:
    arr[along(arr.shape, indices, axis)] = values
