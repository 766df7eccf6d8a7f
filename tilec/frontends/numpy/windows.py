"""Rules for windows that slide over an array."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from tilec.dialects import tile
from tilec.frontends.numpy.elementwise import in_full_precision
from tilec.frontends.numpy.graph import Graph
from tilec.frontends.numpy.promotion import is_float
from tilec.frontends.numpy.shapes import axis_of, integers
from tilec.frontends.numpy.traced import Traced, rule
from tilec.support.diagnostics import Error


@rule(np.lib.stride_tricks.sliding_window_view)
def _sliding_window_view(
    graph: Graph, x: Traced, window_shape: Any, axis: Any = None, *, writeable: Any = False
) -> Traced:
    sizes, axes = integers(window_shape), range(x.ndim) if axis is None else integers(axis)
    if len(sizes) != len(axes) or min(sizes) < 1:
        raise Error(f"a window of {sizes} cannot slide along {len(axes)} axes", fix="give a size for each")
    value = x.value
    for each, size in zip(axes, sizes, strict=True):
        value = graph.windows(value, axis_of(each, x.ndim), size)
    return x.view(value)


def taps(x: Any, sizes: Sequence[int], strides: Sequence[int], dilations: Sequence[int]) -> list[Any]:
    """Of a window over the axes between the first and the last, in row-major order."""
    values = [x.value]
    for axis, window in enumerate(zip(sizes, strides, dilations, strict=True), 1):
        values = [tap for value in values for tap in x.graph.taps(value, axis, *window)]
    return [*map(x.like, values)]


def convolve(
    x: Any,
    filters: Any,
    stride: tile.Shape,
    padding: tile.Shape,
    dilation: tile.Shape,
    groups: int,
    **schedule: Any,
) -> Any:
    """NHWC with ORSC."""
    if groups == 1:
        op = tile.Conv2dOp(x.value, filters.value, stride, padding, dilation)
        op.schedule(**schedule)
        return x.like(x.graph.emit(op))
    if (
        x.ndim != 4
        or filters.ndim != 4
        or groups < 1
        or len(filters) % groups
        or filters.shape[3] * groups != x.shape[3]
    ):
        raise Error(
            f"cannot convolve {tile.spell_shape(x.shape)} with {tile.spell_shape(filters.shape)} in {groups} groups",
            fix="give an NxHxWxC input and OxRxSx(C/groups) filters, with O a multiple of groups",
        )
    if len(filters) > groups or filters.shape[3] > 1:
        parts = zip(np.split(x, groups, 3), np.split(filters, groups), strict=True)
        return np.concatenate(
            [convolve(*each, stride, padding, dilation, 1, **schedule) for each in parts], 3
        )

    def depthwise(x: Any, filters: Any) -> Any:
        """A channel meets only its own filter, which leaves a matrix unit nothing to do."""
        weights = filters.transpose(1, 2, 3, 0)
        padded = np.pad(x, [(0, 0), *zip(padding, padding, strict=True), (0, 0)])
        pairs = zip(
            taps(padded, weights.shape[:2], stride, dilation), np.ndindex(weights.shape[:2]), strict=True
        )
        return reduce(np.add, (tap * weights[at] for tap, at in pairs))

    return in_full_precision(depthwise, x.graph, x, filters) if is_float(x.dtype) else depthwise(x, filters)
