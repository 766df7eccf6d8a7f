"""Rules for the ufuncs that mean another thing on integers than on floats: rounding, division and shifts."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tilec.dialects import tile
from tilec.dialects.tile.arrays import DTYPES
from tilec.frontends.numpy.elementwise import in_full_precision
from tilec.frontends.numpy.graph import Graph
from tilec.frontends.numpy.promotion import BOOL, common_dtype, dtype_of, is_float, lift
from tilec.frontends.numpy.traced import RULES, Traced, rule, unsupported
from tilec.support.diagnostics import Error


def _on_integers(ufunc: np.ufunc) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The function takes traced arrays of one integer type. Floats keep the rule that they have, if any."""

    def apply(on_floats: Any, function: Callable[..., Any], graph: Graph, *operands: Any) -> Any:
        if not is_float(dtype := common_dtype(*operands)):
            return function(*(lift(graph, x, DTYPES["i8"] if dtype == BOOL else dtype) for x in operands))
        if on_floats is None:
            raise Error(
                f"np.{ufunc.__name__} is defined on integers, not on {dtype}", fix="convert with astype"
            )
        return on_floats(graph, *operands)

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        RULES[ufunc] = partial(apply, RULES.get(ufunc), function)
        return function

    return register


def _rounding(on_floats: Any, graph: Graph, x: Traced) -> Traced:
    return on_floats(graph, x) if is_float(x.dtype) else lift(graph, x)


RULES.update({ufunc: partial(_rounding, RULES[ufunc]) for ufunc in (np.floor, np.ceil, np.trunc)})
RULES[np.fix] = RULES[np.trunc]


@rule(np.round, np.around, "round")
def _round(graph: Graph, a: Traced, decimals: int = 0) -> Any:
    scale = 10.0 ** abs(decimals)
    if is_float(a.dtype):
        up, down = (np.multiply, np.divide) if decimals >= 0 else (np.divide, np.multiply)
        return in_full_precision(lambda x: down(np.rint(up(x, scale)), scale), graph, a)
    return a.copy() if decimals >= 0 else unsupported("rounding integers to tens", fix="use // and *")


@_on_integers(np.floor_divide)
def _floor_divide(x: Traced, y: Traced) -> Traced:
    return x.like(x.graph.emit(tile.FloorDivOp(x.value, y.value)))


@_on_integers(np.remainder)
def _remainder(x: Any, y: Any) -> Any:
    """The limits change nothing but a division by zero. They show that the result is no larger than `y`."""
    return np.clip(x - x // y * y, np.minimum(y, 0), np.maximum(y, 0)) * (y != 0)


@_on_integers(np.fmod)
def _fmod(x: Any, y: Any) -> Any:
    rest = x % y
    return np.where((rest != 0) & ((rest < 0) != (x < 0)), rest - y, rest)


rule(np.divmod)(lambda graph, x, y: (np.floor_divide(x, y), np.remainder(x, y)))
rule(np.modf)(lambda graph, x: (np.copysign(np.where(np.isinf(x), 0, x - np.trunc(x)), x), np.trunc(x * 1.0)))
rule(np.float_power)(lambda graph, x, y: np.power(lift(graph, x, dtype_of(1.0)), y))


def _bits(x: Traced) -> int:
    return tile.element_of(x.value).bitwidth


def _power_of_two(exponent: Any, most: int) -> Any:
    """With the exponent held between 0 and `most`."""
    if isinstance(fill := exponent.value.owner, tile.FillOp):
        return np.full_like(exponent, 1 << min(max(int(fill.number), 0), most))
    floats = np.clip(exponent, 0, most).astype(np.float32)
    power = np.ones_like(floats)
    for bit in reversed(range(most.bit_length())):
        has_bit = floats >= 1 << bit
        power, floats = (
            np.where(has_bit, power * 2.0 ** (1 << bit), power),
            np.where(has_bit, floats - (1 << bit), floats),
        )
    return power.astype(exponent.dtype)


@_on_integers(np.left_shift)
def _left_shift(x: Any, count: Any) -> Any:
    """The last doubling stands apart, since the top bit is no positive number."""
    bits, shifted = _bits(x), x * _power_of_two(count, _bits(x) - 2)
    return np.where((count < 0) | (count >= bits), 0, np.where(count == bits - 1, shifted + shifted, shifted))


@_on_integers(np.right_shift)
def _right_shift(x: Any, count: Any) -> Any:
    most = _bits(x) - 1 - (x.dtype.kind == "i")
    return np.where((count < 0) | (count > most), -(x < 0).astype(x.dtype), x // _power_of_two(count, most))
