"""NumPy's promotion rules. Python's numbers are weak: they take the dtype of the array that they meet."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from tilec.dialects.tile.arrays import DTYPES, ML_FLOATS
from tilec.frontends.numpy.graph import DType, Graph
from tilec.frontends.numpy.traced import Traced
from tilec.support.diagnostics import Error

BOOL, INT, FLOAT = DTYPES["i1"], DTYPES["i64"], DTYPES["f64"]


def dtype_of(x: Any) -> DType:
    return (x if isinstance(x, Traced) else np.asarray(x)).dtype.newbyteorder("=")


def is_weak(x: Any) -> bool:
    return x.weak if isinstance(x, Traced) else type(x) in (bool, int, float)


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or dtype in ML_FLOATS.values()


def _kind(dtype: DType) -> int:
    return 2 if is_float(dtype) else dtype != BOOL


def _promote(a: DType, b: DType) -> DType:
    return np.maximum.resolve_dtypes((a, b, None))[-1]  # np.promote_types lacks some pairs with bfloat16


def common_dtype(*operands: Any) -> DType:
    strong = reduce(_promote, (dtype_of(x) for x in operands if not is_weak(x)), BOOL)
    weak = max((_kind(dtype_of(x)) for x in operands if is_weak(x)), default=0)
    return strong if _kind(strong) >= weak else (BOOL, INT, FLOAT)[weak]


def float_dtype(*operands: Any) -> DType:
    """The dtype in which a function such as `exp` is computed: the least float that holds each operand."""
    dtype = common_dtype(*operands)
    if is_float(dtype):
        return dtype
    return reduce(_promote, (dtype if is_weak(x) else dtype_of(x) for x in operands), DTYPES["f16"])


def value_as(graph: Graph, x: Any, dtype: DType) -> SSAValue:
    """Any operand as a value of the graph."""
    if not isinstance(x, Traced):
        return graph.capture(x, dtype)
    if x.graph is not graph:
        raise Error("this array belongs to another trace", fix="pass it to the function as an argument")
    return graph.cast(x.value, graph.element(dtype))


def lift(graph: Graph, x: Any, dtype: DType | None = None) -> Traced:
    """Any operand as a traced array."""
    dtype = dtype_of(x) if dtype is None else dtype
    return Traced(graph, value_as(graph, x, dtype), dtype)
