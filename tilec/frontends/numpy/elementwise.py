"""Rules for ufuncs, and for the other functions that treat each element alone."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from ml_dtypes import finfo

from tilec.dialects import tile
from tilec.dialects.tile.arrays import DTYPES
from tilec.dialects.tile.arrays import dtype_of as tile_dtype
from tilec.dialects.tile.elementwise import FUNCTION_OPS
from tilec.dialects.tile.functions import BY_NUMPY, COMPARISON, FLOATS, ON_BOOLEANS, Derived, Primitive
from tilec.frontends.numpy.graph import DType, Graph
from tilec.frontends.numpy.promotion import (
    BOOL,
    FLOAT,
    INT,
    common_dtype,
    dtype_of,
    float_dtype,
    is_float,
    lift,
    value_as,
)
from tilec.frontends.numpy.traced import RULES, Traced, rule, unsupported
from tilec.frontends.positions import current_position
from tilec.support.diagnostics import Error

_LOGIC = {
    (np.logical_and, np.bitwise_and): np.minimum,
    (np.logical_or, np.bitwise_or): np.maximum,
    (np.logical_xor, np.bitwise_xor): np.not_equal,
    (np.logical_not, np.invert): lambda x: np.equal(x, False),
}


def _call(row: Primitive | Derived, graph: Graph, *operands: Any) -> Traced:
    """Any function of the table."""
    if isinstance(row, Derived):
        formula = partial(row.formula, np)
        if row.domain is COMPARISON:  # it asks about floats, and the `abs` of an integer may wrap
            return formula(*(lift(graph, x, float_dtype(x)) for x in operands))
        if row.domain is FLOATS:
            return in_full_precision(formula, graph, *operands)
        return lift(graph, formula(*operands))
    if row.domain is COMPARISON:
        return _compare(row.name, graph, *operands)
    name, dtype = row.name, (float_dtype if row.domain is FLOATS else common_dtype)(*operands)
    if dtype == BOOL:
        if name in ("sub", "neg"):
            raise Error("Booleans cannot be subtracted or negated", fix="use ^ or ~, or convert with astype")
        name = ON_BOOLEANS.get(name, name)
    return Traced(
        graph, graph.emit(FUNCTION_OPS[name](*(value_as(graph, x, dtype) for x in operands))), dtype
    )


def _compare(predicate: str, graph: Graph, *operands: Any) -> Traced:
    dtype = common_dtype(*operands)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if any(type(x) is int and not limits.min <= x <= limits.max for x in operands):
            dtype = INT
    lhs, rhs = (value_as(graph, x, dtype) for x in operands)
    return Traced(graph, graph.emit(tile.CompareOp(predicate, lhs, rhs)), BOOL)


def truth(graph: Graph, x: Any) -> Traced:
    return lift(graph, x) if dtype_of(x) == BOOL else _compare("ne", graph, x, 0)


def _logical(function: Callable[..., Any], graph: Graph, *operands: Any) -> Traced:
    return function(*(truth(graph, x) for x in operands))


def _bitwise(ufunc: np.ufunc, function: Callable[..., Any], graph: Graph, *operands: Any) -> Traced:
    if (dtype := common_dtype(*operands)).kind in "iu" and ufunc is np.invert:
        return (255 if dtype.kind == "u" else -1) - operands[0]
    if dtype != BOOL:
        unsupported(f"np.{ufunc.__name__} on {dtype}", fix="use it on Booleans, as in (x > 0) & (x < 1)")
    return function(*operands)


def in_full_precision(function: Callable[..., Any], graph: Graph, *operands: Any) -> Traced:
    """A float function of several steps, rounded to 16 bits only at its end."""
    dtype = float_dtype(*operands)
    wide = dtype if dtype.itemsize > 2 else DTYPES["f32"]
    return lift(graph, function(*(lift(graph, x, wide) for x in operands)), dtype)


# The rules below replace these where NumPy has its own ideas about types.
RULES.update({getattr(np, name, name): partial(_call, row) for name, row in BY_NUMPY.items()})
RULES.update({np.radians: RULES[np.deg2rad], np.degrees: RULES[np.rad2deg]})
rule(np.positive)(lambda graph, x: lift(graph, x))
rule(np.fabs)(lambda graph, x: abs(lift(graph, x, float_dtype(x))))
for (_on_truth, _on_bits), _function in _LOGIC.items():
    RULES.update({_on_truth: partial(_logical, _function), _on_bits: partial(_bitwise, _on_bits, _function)})


def quotient_dtype(*operands: Any) -> DType:
    return dtype if is_float(dtype := common_dtype(*operands)) else FLOAT


@rule(np.divide)
def _divide(graph: Graph, x: Any, y: Any) -> Traced:
    dtype = quotient_dtype(x, y)
    return Traced(graph, graph.divide(value_as(graph, x, dtype), value_as(graph, y, dtype)), dtype)


@rule(np.reciprocal)
def _reciprocal(graph: Graph, x: Traced) -> Traced:
    if not is_float(x.dtype):
        unsupported(f"np.reciprocal on {x.dtype}", fix="write 1 / x")
    return x.like(graph.reciprocal(x.value))


def _power_dtype(*operands: Any) -> DType:
    return DTYPES["i8"] if (dtype := common_dtype(*operands)) == BOOL else dtype


rule(np.square)(lambda graph, x: _call(BY_NUMPY["square"], graph, lift(graph, x, _power_dtype(x))))


@rule(np.power)
def _power(graph: Graph, base: Any, exponent: Any) -> Traced:
    dtype = _power_dtype(base, exponent)
    if (number := _number(exponent, dtype)) is not None:
        return Traced(graph, graph.power(value_as(graph, base, dtype), number), dtype)
    if not is_float(dtype):
        unsupported("a traced exponent of an integer", fix="convert to floats with astype, or use <<")
    if (number := _number(base, dtype)) is None or np.signbit(number):
        return _call(BY_NUMPY["power"], graph, lift(graph, base, dtype), lift(graph, exponent, dtype))
    return in_full_precision(partial(_exponential, number), graph, lift(graph, exponent, dtype))


def _exponential(base: float, x: Any) -> Any:
    """`base ** x`. Any power of 1 is 1, and so is the 0th power of anything."""
    if base == 1:
        return np.ones_like(x)
    logarithm = math.log(base) if base else -math.inf
    power = np.exp(x * logarithm)
    return power if math.isfinite(logarithm) else np.where(x == 0, 1, power)


def _number(x: Any, dtype: DType) -> float | None:
    """`x`, if it is one known number, after the rounding that it gets in an operation on `dtype`."""
    if isinstance(x, Traced) or np.ndim(x):
        return None
    with np.errstate(over="ignore"):
        return float(np.asarray(x).astype(dtype) if dtype.kind == "f" else x)


@rule(np.where)
def where(graph: Graph, condition: Any, *choices: Any) -> Traced:
    if len(choices) != 2:
        unsupported("np.where without both choices", fix="give np.where(condition, x, y)")
    dtype = common_dtype(*choices)
    if_true, if_false = (value_as(graph, x, dtype) for x in choices)
    chosen = graph.emit(tile.SelectOp(truth(graph, condition).value, if_true, if_false))
    return Traced(graph, chosen, dtype).as_array()


@rule(np.nan_to_num)
def _nan_to_num(graph: Graph, x: Any, *, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if not is_float(x.dtype):
        return x.copy()
    most = float(finfo(tile_dtype(graph.element(x.dtype))).max)
    large = np.where(
        x > 0, np.full_like(x, most if posinf is None else posinf), -most if neginf is None else neginf
    )
    return np.where(np.isnan(x), nan, np.where(np.isinf(x), large, x))


@rule(np.clip)
def _clip(
    graph: Graph, a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    limits = [(np.maximum, a_min), (np.maximum, min), (np.minimum, a_max), (np.minimum, max)]
    bounds = {limit: bound for limit, bound in limits if bound is not None}
    result: Any = lift(graph, a)
    if len(bounds) == 2 and common_dtype(result, *bounds.values()) == DTYPES["bf16"]:
        result = lift(graph, a, DTYPES["f32"])  # NumPy's ufunc for two bounds has no loop for bfloat16
    for limit, bound in bounds.items():
        result = limit(result, bound)
    return result


@rule("astype", getattr(np, "astype", "astype"))
def astype(graph: Graph, x: Any, dtype: Any, order: str = "K", *, copy: bool = True) -> Traced:
    dtype = np.dtype(dtype)
    if not isinstance(x, Traced):
        return lift(graph, np.asarray(x).astype(dtype))
    if dtype == x.dtype and not copy:
        return x
    if dtype == FLOAT:
        graph.warn_if_narrowed("this result", dtype, current_position())
    result = truth(graph, x) if dtype == BOOL else lift(graph, x, dtype)
    return result.as_array() if x.mutable else result


@rule("out")
def _store(graph: Graph, out: Any, result: Traced) -> Traced:
    if not isinstance(out, Traced):
        unsupported("changing a plain array in place", fix="write `a = a + b` for `a += b`")
    if not is_float(out.dtype) and not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise Error(
            f"cannot store {result.dtype} in place in {out.dtype}", fix="write `a = a + b` for `a += b`"
        )
    out.write(graph.broadcast(value_as(graph, result, out.dtype), out.shape))
    return out
