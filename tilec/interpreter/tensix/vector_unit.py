"""The functions of the vector unit: NumPy's on ordinary numbers, and the chip's on the others.

Each departure from IEEE 754 is that of a routine that the emitter calls. docs/tensix-numbers.md lists them.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from tilec.dialects.tensix import Function, Pool
from tilec.dialects.tile.elementwise import PREDICATES
from tilec.hardware.formats import BF16_BITS, DTYPES, Array, flushed, round_away, truncate
from tilec.hardware.tensix import Format, TensixChip
from tilec.interpreter.functions import arithmetic_of

Routine = Callable[..., Array]

_IEEE: dict[Function, Routine] = {Function(name): each for name, each in arithmetic_of("tensix").items()}


def stored(values: Array, dest: Format) -> Array:
    """A store flushes denormals. For a 16-bit DST, the emitter has every routine round to nearest even first."""
    return flushed(values if dest is Format.F32 else values.astype(DTYPES[dest]).astype(np.float32))


def by_total_order(choose: Routine, *operands: Array) -> Array:
    """What `choose` picks when floats are ordered by sign and magnitude, with a NaN beyond each infinity."""

    def keys(bits: Array) -> Array:
        return bits ^ (bits >> 31 & 0x7FFFFFFF)

    return keys(choose(*(keys(each.view(np.int32)) for each in operands))).view(np.float32)


def _keeping_nan(choose: Routine, x: Array, y: Array) -> Array:
    return np.where(np.isnan(x), x, np.where(np.isnan(y), y, by_total_order(choose, x, y)))


def _arithmetic(function: Routine, precision: type[np.floating] = np.float32) -> Routine:
    """Denormal operands are zeros. A NaN comes out positive, whichever sign this computer gives it."""

    def apply(*operands: Array) -> Array:
        result = function(*(flushed(each).astype(precision, copy=False) for each in operands))
        result = result.astype(np.float32, copy=False)
        result[np.isnan(result)] = np.nan
        return result

    return apply


def _series(function: Function) -> Routine:
    """In f64, so that the result is the nearest f32. The chip's is within two units in the last place of that."""
    return _arithmetic(_IEEE[function], np.float64)


def _on_nan(number: float, function: Routine) -> Routine:
    return lambda x: np.where(np.isnan(x), number, function(x))


def _against_zero(compare: Routine) -> Routine:
    return lambda x: compare(x, 0)


def _is_plus_zero(x: Array) -> Array:
    return x.view(np.uint32) == 0


def _reciprocal(x: Array) -> Array:
    return np.where(np.isnan(x), np.copysign(0, x), 1 / flushed(x))


def _refined_reciprocal(x: Array) -> Array:
    """An 8-bit estimate, plus a small multiple of itself. For `x` above about 5e34 that product underflows."""
    fraction, exponent = np.frexp(truncate(x, BF16_BITS))
    estimate = np.ldexp(np.rint(128 / (fraction + np.copysign(2.0**-9, fraction))), -exponent - 7)
    exact = flushed(_reciprocal(x))
    is_lost = np.frexp(exact / estimate - 1)[1] + np.frexp(estimate)[1] <= np.finfo(np.float32).minexp
    return np.where(is_lost & (exact != 0), estimate, exact).astype(np.float32)


def _short_divide(x: Array, y: Array) -> Array:
    return _multiply(x, _reciprocal(y))


def _short_exp(x: Array) -> Array:
    """Schraudolph's: a line through `x`, rounded to a whole number, is taken for the bits of a float."""
    top = np.rint(np.maximum(np.nan_to_num(x, nan=np.inf), -88.5) * np.float32(256 / np.log(2)) + 32500.818)
    return (top.clip(0, 0xFF00).astype(np.uint32) << 15).view(np.float32)


def _short_gelu(x: Array) -> Array:
    """Half of `x`, plus one of six lines through its magnitude."""
    slopes = np.array([0.1928, 0.4939, 0.6188, 0.6099, 0.5402, 0.5], np.float32)
    heights = np.array([-0.00010443, -0.1604, -0.2796, -0.2635, -0.1194, 0], np.float32)
    line = np.searchsorted([0.5, 1, 1.5, 2, 3], np.abs(x), "right")
    return slopes[line] * np.abs(x) + heights[line] + x / 2


# A product or a quotient is a multiply-add of +0, which takes the sign from a zero.
_multiply = _arithmetic(lambda x, y: flushed(x * y) + 0)

_WIDE: dict[Function, Routine] = {
    **{function: _arithmetic(each) for function, each in _IEEE.items()},
    **{Function(f"{name}z"): _against_zero(_IEEE[Function(name)]) for name in PREDICATES},
    **{function: _series(function) for function in (Function.EXP, Function.LOG, Function.TANH)},
    Function.NEG: np.negative,
    Function.ABS: np.abs,
    Function.SQRT: lambda x: np.where(x < 0, np.nan, _series(Function.SQRT)(x)),
    Function.RSQRT: lambda x: np.where(x < 0, np.nan, _IEEE[Function.RSQRT](x.astype(float))).astype(x.dtype),
    Function.RECIPROCAL: _reciprocal,
    Function.SIGMOID: _on_nan(0, _series(Function.SIGMOID)),
    Function.ROUGH_GELU: _arithmetic(_short_gelu),
    Function.RELU: lambda x: by_total_order(np.maximum, x, np.zeros_like(x)),
    Function.SQUARE: lambda x: _multiply(x, x),
    Function.RSUB: _arithmetic(lambda x, y: y - x),
    Function.MUL: _multiply,
    Function.DIV: _arithmetic(lambda x, y: flushed(x / y) + 0),
    Function.MAX: partial(by_total_order, np.maximum),
    Function.MIN: partial(by_total_order, np.minimum),
    Function.MAXIMUM: partial(_keeping_nan, np.maximum),
    Function.MINIMUM: partial(_keeping_nan, np.minimum),
}
_NARROW: dict[Function, Routine] = {
    **_WIDE,
    Function.TANH: _on_nan(1, _WIDE[Function.TANH]),
    Function.SIGMOID: _on_nan(1, _WIDE[Function.SIGMOID]),
    Function.MUL: lambda x, y: np.where(_is_plus_zero(x) | _is_plus_zero(y), 0, _multiply(x, y)),
    Function.DIV: _short_divide,
}
"""For a 16-bit DST the vendor has shorter routines."""


def routine(function: Function, chip: TensixChip, dest: Format, approximate: bool = False) -> Routine:
    apply = (_WIDE if dest is Format.F32 else _NARROW)[function]
    if approximate and function is Function.EXP:  # The others, which the compiler does not use, stay exact.
        apply = _short_exp
    if function is Function.RECIPROCAL and chip.estimates_reciprocals and dest is Format.F32:
        apply = _refined_reciprocal
    return lambda *operands: stored(apply(*operands), dest)


def with_scalar(function: Function, value: float, dest: Format) -> Routine:
    return lambda x: stored(_WIDE[function](x, np.array([value], np.float32)), dest)


def conversion(source: Format, target: Format, chip: TensixChip, dest: Format) -> Routine | None:
    """A typecast, unless it narrows to an integer, which the chip's routines each do in a way of their own."""
    if target.is_integer and target.bits < 32:
        return None
    if source.is_integer and target.is_integer:
        return lambda x: x.astype(DTYPES[target])
    if source.is_integer:
        return lambda x: (
            round_away(x.astype(np.float32), BF16_BITS) if target.bits < 32 else x.astype(np.float32)
        )
    if target.is_integer:
        limits = np.iinfo(DTYPES[target])
        return lambda x: (
            np.nan_to_num(x.astype(np.float64)).clip(limits.min, limits.max).astype(DTYPES[target])
        )
    return (
        routine(Function.ROUND_BF16, chip, dest) if (source, target) == (Format.F32, Format.BF16) else np.copy
    )


def folding(pool: Pool, axes: tuple[int, ...], dest: Format) -> Routine:
    fold = _arithmetic(partial(np.sum if pool is Pool.SUM else np.max, axis=axes, keepdims=True))
    return lambda tiles: stored(fold(tiles), dest)
