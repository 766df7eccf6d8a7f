"""What each op computes, on the valid regions of its operands and in its own element type."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
from xdsl.ir import Operation

from tilec.dialects import pto
from tilec.dialects.tile.arrays import ALL_DTYPES, Array
from tilec.interpreter.functions import arithmetic_of
from tilec.support.diagnostics import Error

Function = Callable[..., Array]

_DTYPES: dict[str, Any] = ALL_DTYPES | {
    "ui64": np.uint64,
    "i4": ml_dtypes.int4,
    "ui4": ml_dtypes.uint4,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}
_PRODUCTS_AT_ONCE = 1 << 16
"""Few enough to stay in the host's cache."""

_ELEMENTWISE: dict[str, Function] = arithmetic_of("pto") | {
    "trelu": lambda x: np.maximum(x, x.dtype.type(0)),
    "tsel": lambda mask, if_true, if_false: np.where(mask != 0, if_true, if_false),
    "tmov": lambda x: x,
    "ttrans": np.transpose,
}


def dtype_of(type: pto.TileType) -> np.dtype[Any]:
    if (dtype := _DTYPES.get(str(type.element_type))) is None:
        raise Error(f"the encoding of {type.data_type.name} is not published, so it cannot be simulated")
    return np.dtype(dtype)


def function_of(op: Operation) -> Function:
    """What `op` makes of its operands. It must never change them."""
    type = pto.tile_of(op.results[0])
    name, dtype, shape = op.name.removeprefix("pto."), dtype_of(type), type.valid
    match op:
        case pto.ScalarOperation():
            function = _ELEMENTWISE[name.removesuffix("s")]
            scalar = np.asarray(op.scalar.value.data).astype(dtype)
            return lambda x: function(x, scalar)
        case pto.TExpandSOp():
            filled = np.full(shape, op.scalar.value.data).astype(dtype)
            return lambda: filled
        case pto.TCIOp():
            columns = np.broadcast_to(np.arange(shape[1]), shape)
            return lambda start: (columns + start).astype(dtype)
        case pto.TCmpOp():
            return _ELEMENTWISE[f"{name} {op.predicate.data}"]
        case pto.TCvtOp() if pto.tile_of(op.input).data_type.is_float and not type.data_type.is_float:
            return partial(_truncate, dtype=dtype)
        case pto.TCvtOp():
            return lambda x: x.astype(dtype)
        case pto.TRowSumOp() | pto.TColSumOp():
            return partial(np.add.reduce, axis=op.AXIS, dtype=dtype, keepdims=True)
        case pto.TRowMaxOp() | pto.TColMaxOp():
            return partial(np.maximum.reduce, axis=op.AXIS, keepdims=True)
        case pto.ExpandOperation():
            return lambda x: x.repeat(shape[op.AXIS], op.AXIS)
        case pto.RowExpandBinaryOperation():
            return _ELEMENTWISE[name.replace("rowexpand", "")]
        case pto.TExtractOp(origin=(row, column)):
            return lambda x: x[row : row + shape[0], column : column + shape[1]]
        case pto.TMatmulOp():
            return partial(accumulate, np.zeros(shape, dtype))
        case pto.TMatmulAccOp():
            return accumulate
    return _ELEMENTWISE[name]


def _truncate(x: Array, dtype: np.dtype[Any]) -> Array:
    bounds, wide = ml_dtypes.iinfo(dtype), np.trunc(np.nan_to_num(x.astype(np.float64)))
    inside = np.clip(wide, bounds.min, bounds.max).astype(dtype)
    return np.where(wide >= bounds.max, dtype.type(bounds.max), inside)


def accumulate(total: Array, lhs: Array, rhs: Array) -> Array:
    """`total + lhs @ rhs`, with each product rounded and then added, in the order of k.

    So the result has the same bits however k is divided among matmuls. BLAS would reorder the sum.
    """
    lhs, rhs = lhs.astype(total.dtype, copy=False), rhs.astype(total.dtype, copy=False)
    if total.dtype.kind in "iu":
        return total + np.einsum("mk,kn->mn", lhs, rhs)
    if len(rhs) == 1 or total.dtype not in (np.float32, np.float64):
        for k in range(len(rhs)):
            total = total + lhs[:, k : k + 1] * rhs[k]
        return total
    step = max(1, _PRODUCTS_AT_ONCE // total.size)
    for k in range(0, len(rhs), step):
        terms = np.einsum("mk,kn->kmn", lhs[:, k : k + step], rhs[k : k + step], order="C")
        terms[0] += total
        # NumPy reduces the first of several axes in order, but a lone axis pairwise.
        total = np.add.reduce(terms) if total.size > 1 else np.add.accumulate(terms)[-1]
    return total
