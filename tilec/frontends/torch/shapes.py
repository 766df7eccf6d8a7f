"""Rules for the ops that move elements. The importer gives each result its shape and type."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import torch

from tilec.frontends.numpy.indexing import along, getitem, setitem
from tilec.frontends.numpy.promotion import lift
from tilec.frontends.torch.rules import at_axis, graph_of, refuse, rule

rule("view.default _unsafe_view squeeze unsqueeze alias clone detach _to_copy lift_fresh_copy")(
    lambda x, *_, **__: x
)
rule("permute")(lambda x, dims: x.transpose(dims))
rule("flip")(lambda x, dims: np.flip(x, dims) if x.ndim else x)
rule("repeat")(lambda x, repeats: np.tile(x, repeats))
rule("select")(lambda x, dim, index: x[at_axis(x, dim, index)])
rule("slice")(lambda x, dim=0, start=None, end=None, step=1: x[at_axis(x, dim, slice(start, end, step))])
rule("copy")(lambda x, source, non_blocking=False: np.broadcast_to(source, x.shape))


@rule("one_hot", kept=True)
def _one_hot(ids: Any, num_classes: int = -1) -> Any:
    """A gather from the identity would grow with the square of the classes."""
    return ids[..., None] == np.arange(num_classes)


@rule("expand")
def _expand(x: Any, sizes: list[int], implicit: bool = False) -> Any:
    return np.broadcast_to(
        x, [x.shape[at - len(sizes)] if size < 0 else size for at, size in enumerate(sizes)]
    )


@rule("cat", takes_constants=True)
def _concatenate(parts: list[Any], dim: int = 0) -> Any:
    return np.concatenate([part for part in parts if part.size], dim)


@rule("split_with_sizes")
def _split(x: Any, sizes: list[int], dim: int = 0) -> Any:
    ends = np.cumsum(sizes).tolist()
    return [
        partial(x.__getitem__, at_axis(x, dim, slice(end - size, end)))
        for size, end in zip(sizes, ends, strict=True)
    ]


@rule("constant_pad_nd")
def _pad(x: Any, pad: list[int], value: float = 0) -> Any:
    """A negative width cuts."""
    widths = np.reshape([*pad, *[0] * (2 * x.ndim - len(pad))], (-1, 2))[::-1]
    padded = np.pad(x, np.maximum(widths, 0).tolist(), constant_values=value)
    return padded[*(slice(max(-before, 0), min(after, 0) or None) for before, after in widths.tolist())]


def _rearranged(op: Any, x: Any, *args: Any) -> Any:
    """Any op that only picks elements is a gather, of the positions that it picks from a count."""
    return x.reshape(-1)[op(torch.arange(x.size).reshape(x.shape), *args).numpy()]


for _name in ("diagonal", "unfold"):
    rule(_name)(partial(_rearranged, getattr(torch.ops.aten, _name)))


def _taken(x: Any, key: tuple[Any, ...], wraps: bool = False) -> Any:
    graph = graph_of(x, *key)
    return getitem(graph, lift(graph, x), key, wraps)


def _assigned(x: Any, key: tuple[Any, ...], values: Any, wraps: bool = False) -> Any:
    graph = graph_of(x, values, *key)
    setitem(graph, x := lift(graph, x).as_array(), key[0] if len(key) == 1 else key, values, wraps)
    return x


def _key(indices: list[Any]) -> tuple[Any, ...]:
    return tuple(slice(None) if each is None else each for each in indices)


def _at_least_1d(*arrays: Any) -> list[Any]:
    return [x.reshape(x.shape or (1,)) for x in arrays]


rule("embedding", takes_constants=True)(lambda table, ids, *_: _taken(table, (ids,)))
rule("index _unsafe_index", takes_constants=True)(lambda x, indices: _taken(x, _key(indices), wraps=True))
rule("select_scatter")(lambda x, source, dim, index: _assigned(x, at_axis(x, dim, index), source))


@rule("slice_scatter")
def _slice_scatter(
    x: Any, source: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Any:
    return _assigned(x, at_axis(x, dim, slice(start, end, step)), source)


@rule("index_select", takes_constants=True)
def _index_select(x: Any, dim: int, index: Any) -> Any:
    x, index = _at_least_1d(x, index)
    return _taken(x, at_axis(x, dim, index))


@rule("gather", takes_constants=True)
def _gather(x: Any, dim: int, index: Any, sparse_grad: bool = False) -> Any:
    x, index = _at_least_1d(x, index)
    return _taken(x, along(index.shape, index, dim))


@rule("index_put _unsafe_index_put", takes_constants=True)
def _index_put(x: Any, indices: list[Any], values: Any, accumulate: bool = False) -> Any:
    if accumulate:
        refuse("adding at indices", fix="multiply by a one-hot matrix")
    return _assigned(x, _key(indices), values, wraps=True)


@rule("scatter.src scatter.value", takes_constants=True)
def _scatter(x: Any, dim: int, index: Any, source: Any) -> Any:
    if not index.size:
        return x
    x, index = _at_least_1d(x, index)
    return _assigned(
        x, along(index.shape, index, dim), source[*map(slice, index.shape)] if np.ndim(source) else source
    )
