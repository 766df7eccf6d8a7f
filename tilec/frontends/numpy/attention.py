"""Attention and its masks, from traced arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.arrays import constant
from tilec.frontends.numpy.graph import Graph
from tilec.frontends.numpy.promotion import BOOL, dtype_of, lift
from tilec.frontends.numpy.traced import Traced
from tilec.support.diagnostics import Error


def mask_for(graph: Graph, mask: Any, shape: tile.Shape) -> SSAValue | str:
    """It covers `shape` in its last two axes."""
    if not isinstance(mask, Traced) and np.ndim(mask) <= 2:
        from tilec.ttg.masks import for_ir

        return mask if isinstance(mask := for_ir(mask, shape), str) else graph.emit(constant(mask))
    if (dtype := dtype_of(mask)) != BOOL:
        raise Error(
            f"a mask holds Booleans, not {dtype}",
            fix="compare it, so that it is true where elements are kept",
        )
    return graph.broadcast(lift(graph, mask).value, (*mask.shape[:-2], *shape))


def attend(
    q: Any,
    k: Any,
    v: Any,
    mask: Any,
    scale: float | None,
    bias: Any = None,
    order: str | None = None,
    has_finite_values: bool = False,
) -> Any:
    graph, heads = q.graph, [x.shape[-3] if x.ndim > 2 else 1 for x in (q, k, v)]
    if 1 < (shared := max(heads[1:])) < heads[0] and heads[0] % shared == 0:
        q, k, v, mask, bias = (_grouped(x, shared) for x in (q, k, v, mask, bias))
        result = attend(q, k, v, mask, scale, bias, order, has_finite_values)
        return result.reshape(*result.shape[:-4], -1, *result.shape[-2:])
    if min(q.ndim, k.ndim) < 2:
        mask = bias = None  # The op says what is wrong.
    shape = (*q.shape[-2:-1], *k.shape[-2:-1])
    if isinstance(mask, np.ndarray) and mask.dtype == BOOL and mask.shape[-2:] == shape and mask.all():
        mask = None if tile.broadcast_shape(mask.shape[:-2], q.shape[:-2]) == q.shape[:-2] else mask
    if isinstance(mask, np.ndarray) and mask.size == math.prod(mask.shape[-2:]):
        mask = (
            np.broadcast_to(mask.reshape(mask.shape[-2:]), shape)
            if mask.ndim != 2 or 1 in mask.shape
            else mask
        )
    visible = None if mask is None else mask_for(graph, mask, shape)
    if bias is not None and isinstance(visible, SSAValue):
        visible, bias = None, np.where(Traced(graph, visible, BOOL), bias, -math.inf)
    added = None if bias is None else graph.broadcast(bias.value, (*bias.shape[:-2], *shape))
    op = tile.AttentionOp(q.value, k.value, v.value, visible, None if scale is None else float(scale), added)
    op.schedule(order, None)
    op.attributes |= {op.FINITE_VALUES: UnitAttr()} if has_finite_values else {}
    return q.like(graph.emit(op))


def _grouped(x: Any, groups: int) -> Any:
    """With its heads on two axes, so that those of the keys broadcast."""
    if np.ndim(x) < 3:
        return x
    *batch, heads, rows, columns = x.shape
    return x.reshape(*batch, min(heads, groups), -1, rows, columns)
