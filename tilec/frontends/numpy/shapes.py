"""Rules for the functions that rearrange, join, split and make arrays."""

from __future__ import annotations

import itertools
import math
import operator
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects.builtin import i32

from tilec.frontends.numpy.elementwise import astype, where
from tilec.frontends.numpy.graph import Graph
from tilec.frontends.numpy.promotion import INT, common_dtype, lift
from tilec.frontends.numpy.traced import Traced, rule, unsupported
from tilec.support.diagnostics import Error


def integers(given: Any) -> tuple[int, ...]:
    """One integer or several, as NumPy takes shapes and axes."""
    return tuple(map(operator.index, given if np.iterable(given) else [given]))


def axis_of(axis: Any, rank: int) -> int:
    if not -rank <= operator.index(axis) < rank:
        raise Error(f"an array of rank {rank} has no axis {axis}", fix=f"count from {-rank} to {rank - 1}")
    return int(axis) % rank


def axes_of(given: Any, rank: int) -> tuple[int, ...]:
    """Axes counted from 0. None stands for all."""
    axes = tuple(range(rank)) if given is None else tuple(axis_of(axis, rank) for axis in integers(given))
    if len({*axes}) < len(axes):
        raise Error(f"{given} names an axis twice", fix="name each once")
    return axes


def flat_unless(a: Any, axis: Any) -> tuple[Any, int]:
    """An array and an axis of it, for the functions that flatten it if they are given none."""
    return (a.ravel(), 0) if axis is None else (a, axis_of(axis, a.ndim))


def part(x: Any, axis: int, start: int | None, stop: int | None) -> Any:
    return x[(*[slice(None)] * axis, slice(start, stop))]


rule(np.shape)(lambda graph, a: a.shape)
rule(np.ndim)(lambda graph, a: a.ndim)
rule(np.size)(lambda graph, a, axis=None: a.size if axis is None else a.shape[axis])
rule(np.result_type)(lambda graph, *xs: np.result_type(*(x.dtype if type(x) is Traced else x for x in xs)))
rule(np.copy)(lambda graph, a, order="K": a.like(a.value).as_array())
rule("copy")(lambda graph, a, order="C": a.copied(a.value))
rule(np.ravel)(lambda graph, a, order="C": _reshape(graph, a, -1, order))
rule("flatten")(lambda graph, a, order="C": _reshape(graph, a, -1, order, copy=True))
rule("reshape")(lambda graph, a, *shape: _reshape(graph, a, shape[0] if len(shape) == 1 else shape))
rule("transpose")(lambda graph, a, *axes: _transpose(graph, a, axes[0] if len(axes) == 1 else axes or None))
rule("mT", getattr(np, "matrix_transpose", "mT"))(lambda graph, a: a.swapaxes(-1, -2))


@rule(np.reshape)
def _reshape(graph: Graph, a: Traced, shape: Any, order: str = "C", copy: Any = None) -> Traced:
    if order != "C":
        unsupported(f"reshaping in order '{order}'", fix="transpose first")
    sizes = integers(shape)
    if sizes.count(-1) == 1 and (rest := -math.prod(sizes)) > 0 and a.size % rest == 0:
        sizes = tuple(a.size // rest if size == -1 else size for size in sizes)
    if math.prod(sizes) != a.size or min(sizes, default=1) < 1:
        raise Error(f"cannot reshape {a.shape} to {sizes}", fix=f"keep all {a.size} elements")
    return (a.copied if copy else a.view)(graph.reshape(a.value, sizes))


@rule(np.transpose, "T")
def _transpose(graph: Graph, a: Traced, axes: Any = None) -> Traced:
    order = range(a.ndim)[::-1] if axes is None else axes_of(axes, a.ndim)
    if len(order) != a.ndim:
        raise Error(f"{axes} does not permute {a.ndim} axes", fix="name each axis once")
    return a.view(graph.transpose(a.value, order))


@rule(np.swapaxes)
def _swapaxes(graph: Graph, a: Traced, axis1: int, axis2: int) -> Traced:
    first, second = axis_of(axis1, a.ndim), axis_of(axis2, a.ndim)
    return _transpose(graph, a, [{first: second, second: first}.get(axis, axis) for axis in range(a.ndim)])


@rule(np.moveaxis)
def _moveaxis(graph: Graph, a: Traced, source: Any, destination: Any) -> Traced:
    moved = dict(zip(axes_of(destination, a.ndim), axes_of(source, a.ndim), strict=True))
    others = (axis for axis in range(a.ndim) if axis not in moved.values())
    return _transpose(graph, a, [moved[axis] if axis in moved else next(others) for axis in range(a.ndim)])


@rule(np.expand_dims)
def _expand_dims(graph: Graph, a: Traced, axis: Any) -> Traced:
    rank = a.ndim + len(integers(axis))
    return a[(*(None if each in axes_of(axis, rank) else slice(None) for each in range(rank)), ...)]


@rule(np.squeeze)
def _squeeze(graph: Graph, a: Traced, axis: Any = None) -> Traced:
    dropped = [each for each in axes_of(axis, a.ndim) if axis is not None or a.shape[each] == 1]
    return _reshape(graph, a, [size for each, size in enumerate(a.shape) if each not in dropped])


@rule(np.broadcast_to)
def _broadcast_to(graph: Graph, array: Traced, shape: Any) -> Traced:
    return array.view(graph.broadcast(array.value, integers(shape)))


@rule(np.flip)
def _flip(graph: Graph, m: Traced, axis: Any = None) -> Traced:
    return m[tuple(slice(None, None, -1 if each in axes_of(axis, m.ndim) else 1) for each in range(m.ndim))]


rule(np.flipud)(partial(_flip, axis=0))
rule(np.fliplr)(partial(_flip, axis=1))


@rule(np.diff)
def _diff(graph: Graph, a: Traced, n: int = 1, axis: int = -1) -> Traced:
    axis = axis_of(axis, a.ndim)
    for _ in range(n):
        later, earlier = part(a, axis, 1, None), part(a, axis, None, -1)
        a = later != earlier if a.dtype == np.bool_ else later - earlier
    return a


@rule(np.concatenate)
def _concatenate(graph: Graph, arrays: Any, axis: int | None = 0) -> Traced:
    parts = [lift(graph, x, common_dtype(*arrays)) for x in arrays]
    if axis is None:
        parts, axis = [x.ravel() for x in parts], 0
    return parts[0].like(graph.concat([x.value for x in parts], axis_of(axis, parts[0].ndim)))


@rule(np.stack)
def _stack(graph: Graph, arrays: Any, axis: int = 0) -> Traced:
    return _concatenate(graph, [np.expand_dims(x, axis) for x in arrays], axis)


def _at_least(rank: int, graph: Graph, x: Any) -> Traced:
    return (x if isinstance(x, Traced) else lift(graph, x))[(None,) * (rank - np.ndim(x))]


rule(np.atleast_1d)(partial(_at_least, 1))
rule(np.atleast_2d)(partial(_at_least, 2))
rule(np.append)(lambda graph, arr, values, axis=None: _concatenate(graph, [arr, lift(graph, values)], axis))


@rule(np.vstack)
def _vstack(graph: Graph, tup: Any) -> Traced:
    return _concatenate(graph, [_at_least(2, graph, x) for x in tup])


@rule(np.hstack)
def _hstack(graph: Graph, tup: Any) -> Traced:
    return _concatenate(graph, [_at_least(1, graph, x) for x in tup], int(np.ndim(tup[0]) > 1))


def _split(equally: bool, graph: Graph, ary: Traced, indices_or_sections: Any, axis: int = 0) -> list[Traced]:
    axis = axis_of(axis, ary.ndim)
    pieces = (np.split if equally else np.array_split)(np.arange(ary.shape[axis]), indices_or_sections)
    return [part(ary, axis, *((each[0], each[-1] + 1) if each.size else (0, 0))) for each in pieces]


rule(np.split)(partial(_split, True))
rule(np.array_split)(partial(_split, False))
rule(np.vsplit)(partial(_split, True))
rule(np.hsplit)(lambda graph, ary, indices_or_sections: np.split(ary, indices_or_sections, int(ary.ndim > 1)))


@rule(np.roll)
def _roll(graph: Graph, a: Traced, shift: Any, axis: Any = None) -> Traced:
    if axis is None:
        return _roll(graph, a.ravel(), sum(integers(shift)), 0).reshape(a.shape)
    for distance, each in np.broadcast(shift, axis):
        if cut := -distance % a.shape[each]:
            a = _concatenate(graph, _split(True, graph, a, [cut], each)[::-1], each)
    return a.copy()


@rule(np.repeat)
def _repeat(graph: Graph, a: Traced, repeats: Any, axis: int | None = None) -> Traced:
    if np.ndim(repeats):
        unsupported("np.repeat with a count for each element", fix="give one count")
    a, axis = flat_unless(a, axis)
    before, size, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    copies = _broadcast_to(graph, _expand_dims(graph, a, axis + 1), (*before, size, repeats, *after))
    return copies.reshape(*before, -1, *after).copy()


@rule(np.tile)
def _tile(graph: Graph, a: Traced, reps: Any) -> Traced:
    counts = integers(reps)
    a = _at_least(len(counts), graph, a)
    for axis, count in zip(itertools.count(-1, -1), reversed(counts)):
        a = _concatenate(graph, [a] * count, axis)
    return a.copy()


@rule(np.pad)
def _pad(
    graph: Graph, array: Traced, pad_width: Any, mode: str = "constant", constant_values: Any = 0
) -> Traced:
    if mode != "constant" or np.ndim(constant_values) or np.min(pad_width) < 0:
        unsupported("np.pad with anything but one constant", fix="use slices and np.concatenate")
    widths = np.broadcast_to(pad_width, (array.ndim, 2)).tolist()
    return array.like(graph.pad(array.value, widths, astype(graph, constant_values, array.dtype).value))


@rule(np.full_like)
def _full_like(graph: Graph, a: Traced, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Traced:
    value = astype(graph, fill_value, a.dtype if dtype is None else dtype, copy=False)
    return value.like(graph.broadcast(value.value, a.shape if shape is None else integers(shape))).as_array()


def _filled_like(number: int, graph: Graph, a: Traced, dtype: Any = None, *, shape: Any = None) -> Traced:
    return _full_like(graph, a, number, dtype, shape=shape)


rule(np.zeros_like, np.empty_like)(partial(_filled_like, 0))
rule(np.ones_like)(partial(_filled_like, 1))


def _triangle(keeps: np.ufunc, graph: Graph, m: Traced, k: int = 0) -> Traced:
    shape = (m.shape * 2)[-2:]
    rows, columns = (Traced(graph, graph.iota(axis, shape, i32), INT) for axis in (0, 1))
    return where(graph, keeps(columns, rows + k if k else rows), m, False)


rule(np.tril)(partial(_triangle, np.less_equal))
rule(np.triu)(partial(_triangle, np.greater_equal))
