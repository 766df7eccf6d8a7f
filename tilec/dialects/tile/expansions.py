"""The formulas in the table of functions.

They are written in NumPy's words, and take that namespace as their first argument. So one text serves for arrays,
for traced arrays and for IR. Polynomials interpolate their functions at Chebyshev's points.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

Expansion = Callable[..., Any]


def rsqrt(np: Any, x: Any) -> Any:
    return np.reciprocal(np.sqrt(x))


def sigmoid(np: Any, x: Any) -> Any:
    return np.reciprocal(np.exp(-x) + 1)


def round_bf16(np: Any, x: Any) -> Any:
    return np.astype(np.astype(x, "bfloat16"), "float32")


def round_f16(np: Any, x: Any) -> Any:
    return np.astype(np.astype(x, "float16"), "float32")


def divide(np: Any, x: Any, y: Any) -> Any:
    return x * np.reciprocal(y)


def tanh(np: Any, x: Any) -> Any:
    """The [5/4] Padé approximant at x / 4, then tanh 2y = 2 tanh y / (1 + tanh² y) twice.

    Unlike the formula in exp, this keeps its relative accuracy near zero: `t` is n tanh(x / n) for n = 4, 2, 1,
    so it never underflows. Beyond 10, tanh is 1 in f32.
    """
    x = np.minimum(np.maximum(x, -10.0), 10.0)
    square = x * x
    t = x * ((square + 1680) * square + 241920) / ((square * 15 + 6720) * square + 241920)
    for n in (4, 2):
        t = t / (t * t * n**-2 + 1)
    return t


def _near_zero(np: Any, x: Any, series: Any, formula: Any) -> Any:
    """Adding 1 to a small `x` rounds it away. Below 1/32, four terms of a series are exact to f32."""
    return np.where(np.less(abs(x), 1 / 32), series, formula)


def expm1(np: Any, x: Any) -> Any:
    return _near_zero(np, x, x * (1 + x * (1 / 2 + x * (1 / 6 + x / 24))), np.exp(x) - 1)


def log1p(np: Any, x: Any) -> Any:
    return _near_zero(np, x, x * (1 - x * (1 / 2 - x * (1 / 3 - x / 4))), np.log(1 + x))


def logaddexp(np: Any, x: Any, y: Any) -> Any:
    return np.maximum(x, y) + np.log1p(np.exp(np.where(np.equal(x, y), 0, -abs(x - y))))


def logaddexp2(np: Any, x: Any, y: Any) -> Any:
    return np.maximum(x, y) + np.where(np.equal(x, y), 1, np.log1p(np.exp2(-abs(x - y))) / math.log(2))


def _half_exp(np: Any, x: Any) -> Any:
    """exp(x) / 2, which is finite a little further than exp(x) is."""
    root = np.exp(x * 0.5)
    return root * 0.5 * root


def cosh(np: Any, x: Any) -> Any:
    return _half_exp(np, x) + _half_exp(np, -x)


def sinh(np: Any, x: Any) -> Any:
    """Near zero the difference cancels. Below 1/2, four terms of the series are exact to f32."""
    square = x * x
    series = x * (1 + square * (1 / 6 + square * (1 / 120 + square * (1 / 5040))))
    return np.where(np.less(square, 1 / 4), series, _half_exp(np, x) - _half_exp(np, -x))


def sign(np: Any, x: Any) -> Any:
    """Adding zero keeps a NaN, and takes the sign from -0.0."""
    zero, minus_one = (np.full_like(x, number, shape=()) for number in (0, -1))
    return np.where(np.greater(x, 0), 1, np.where(np.less(x, 0), minus_one, x + zero))


def ignoring_nan(np: Any, extreme: Expansion, x: Any, y: Any) -> Any:
    """Both operands are asked by name, since a chip may lose a NaN in any other comparison."""
    return extreme(np.where(np.isnan(x), y, x), np.where(np.isnan(y), x, y))


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """By Horner's rule, with the constant term first."""
    return reduce(lambda total, coefficient: total * x + coefficient, reversed(coefficients))


def _odd(np: Any, x: Any, of_magnitude: Any) -> Any:
    """An odd function, from its value at `abs(x)`."""
    return np.where(np.less(x, 0), -of_magnitude, np.where(np.equal(x, 0), x, of_magnitude))


def signbit(np: Any, x: Any) -> Any:
    """Only its reciprocal tells -0.0 from 0.0."""
    return np.less(np.where(np.equal(x, 0), np.reciprocal(x), x), 0)


def copysign(np: Any, x: Any, y: Any) -> Any:
    return np.where(np.signbit(y), -abs(x), abs(x))


def heaviside(np: Any, x: Any, at_zero: Any) -> Any:
    return np.where(np.equal(x, 0), at_zero, np.maximum(np.sign(x), 0))


# Rounding

_NO_FRACTION = 2.0**23
"""From here on, every f32 is whole."""


def floor(np: Any, x: Any) -> Any:
    size = abs(x)
    nearest = _odd(np, x, size + _NO_FRACTION - _NO_FRACTION)
    return np.where(np.less(size, _NO_FRACTION), np.where(np.greater(nearest, x), nearest - 1, nearest), x)


def trunc(np: Any, x: Any) -> Any:
    return _odd(np, x, np.floor(abs(x)))


def _parity(np: Any, whole: Any) -> Any:
    return whole - np.floor(whole * 0.5) * 2


def rint(np: Any, x: Any) -> Any:
    below = np.floor(abs(x))
    rest = abs(x) - below
    tie = np.where(np.equal(rest, 0.5), below + _parity(np, below), below)
    return _odd(np, x, np.where(np.greater(rest, 0.5), below + 1, tie))


def _halves(np: Any, x: Any) -> tuple[Any, Any]:
    """Veltkamp's split into two numbers of 12 bits, whose products are exact."""
    scaled = x * 4097
    high = np.where(np.less(abs(x), 1e34), scaled - (scaled - x), x)
    return high, x - high


def fmod(np: Any, x: Any, y: Any) -> Any:
    """Long division. A step is exact, and takes 22 bits of the quotient. A longer one than two give is NaN."""
    rest, divisor = abs(x), abs(y)
    high, low = _halves(np, divisor)
    for _ in range(2):
        many, few = _halves(np, np.floor(rest / divisor))
        rest = rest - many * high - many * low - few * high - few * low
    rest = np.where(np.less(rest, 0), rest + divisor, np.where(np.less(rest, divisor), rest, rest - divisor))
    rest = np.where(np.less(abs(x) * 2.0**-44, divisor), _odd(np, x, rest), math.nan)
    return np.where(np.less(abs(x), divisor), x, rest)


def remainder(np: Any, x: Any, y: Any) -> Any:
    rest = np.fmod(x, y)
    wrapped = np.where(np.not_equal(np.less(rest, 0), np.less(y, 0)), rest + y, rest)
    return np.where(np.equal(rest, 0), np.copysign(rest, y), wrapped)


def floor_divide(np: Any, x: Any, y: Any) -> Any:
    rest = np.fmod(x, y)
    whole = np.floor((x - rest) / y + 0.5)
    whole = np.where(np.less(np.sign(rest) * np.sign(y), 0), whole - 1, whole)
    return np.where(np.equal(y, 0), x / y, np.where(np.equal(whole, 0), np.copysign(whole, x / y), whole))


# Powers


def power(np: Any, x: Any, y: Any) -> Any:
    """C's `pow`. A negative base has whole powers only."""
    size = np.where(np.equal(abs(x), 1), 1, np.exp(np.log(abs(x)) * y))
    size = np.where(np.minimum(np.isnan(y), np.not_equal(x, 1)), y, size)
    is_negated = np.minimum(np.signbit(x), np.equal(_parity(np, y), 1))
    is_complex = np.minimum(np.minimum(np.less(x, 0), np.isfinite(x)), np.less(np.floor(y), y))
    return np.where(np.equal(y, 0), 1, np.where(is_complex, math.nan, np.where(is_negated, -size, size)))


def cbrt(np: Any, x: Any) -> Any:
    return _odd(np, x, np.exp(np.log(abs(x)) / 3))


def _ratio(np: Any, x: Any, y: Any) -> Any:
    """The smaller of two magnitudes over the larger."""
    small, large = np.minimum(x, y), np.maximum(x, y)
    # A chip may divide through a reciprocal, which must not be denormal.
    scale = np.where(np.greater(large, 1), 0.25, np.full_like(large, 1))
    return np.where(np.equal(large, 0), 0, np.where(np.equal(x, y), 1, (small * scale) / (large * scale)))


def hypot(np: Any, x: Any, y: Any) -> Any:
    size = np.maximum(abs(x), abs(y)) * np.sqrt(np.square(_ratio(np, abs(x), abs(y))) + 1)
    return np.where(np.maximum(np.isinf(x), np.isinf(y)), math.inf, size)


# Trigonometry

_PI_PARTS = (3.140625, 0.0009675025939941406, 1.5099579897537296e-07)
"""Cody and Waite's: they add up to pi, and the first two have 12 bits."""
_SINE = (1, -0.166666666, 0.00833332892, -0.000198406168, 2.75135699e-06, -2.36951454e-08)
_ARCTANGENT = (
    *(1, -0.333330367, 0.19991872, -0.141977978, 0.106183706),
    *(-0.0745685481, 0.0421376235, -0.015731249, 0.00276628348),
)


def _sine_past(np: Any, x: Any, turns: Any, flips: Any) -> Any:
    """`sin(x - turns * pi)`, for an angle within a quarter turn, negated if `flips` is odd.

    Far enough out, the turns cannot be counted in f32, and it is NaN.
    """
    many = np.floor(turns / 2048) * 2048
    few, (first, second, third) = turns - many, _PI_PARTS
    angle = x - many * first - few * first - many * second - few * second - turns * third
    angle = np.where(np.less(x, 2.0**21), angle, math.nan)
    return angle * _polynomial(angle * angle, _SINE) * (1 - _parity(np, flips) * 2)


def sin(np: Any, x: Any) -> Any:
    turns = np.floor(abs(x) * (1 / math.pi) + 0.5)
    return _odd(np, x, _sine_past(np, abs(x), turns, turns))


def cos(np: Any, x: Any) -> Any:
    turns = np.floor(abs(x) * (1 / math.pi))
    return _sine_past(np, abs(x), turns + 0.5, turns + 1)


def _first_quadrant(np: Any, y: Any, x: Any) -> Any:
    slope = _ratio(np, x, y)
    angle = slope * _polynomial(slope * slope, _ARCTANGENT)
    return np.where(np.greater(y, x), math.pi / 2 - angle, angle)


def arctan(np: Any, x: Any) -> Any:
    return _odd(np, x, _first_quadrant(np, abs(x), np.full_like(x, 1)))


def arctan2(np: Any, y: Any, x: Any) -> Any:
    angle = _first_quadrant(np, abs(y), abs(x))
    return np.copysign(np.where(np.signbit(x), math.pi - angle, angle), y)


def arcsin(np: Any, x: Any) -> Any:
    return _odd(np, x, _first_quadrant(np, abs(x), np.sqrt((1 - x) * (1 + x))))


def arccos(np: Any, x: Any) -> Any:
    return _first_quadrant(np, np.sqrt(1 - x), np.sqrt(1 + x)) * 2


def _unless_large(np: Any, x: Any, formula: Any) -> Any:
    """Well before `x * x` overflows, the inverses of sinh and cosh are both log 2x."""
    return np.where(np.greater(x, 1e4), np.log(x) + math.log(2), formula)


def arcsinh(np: Any, x: Any) -> Any:
    return _odd(np, x, _unless_large(np, abs(x), np.log1p(abs(x) + x * x / (np.sqrt(x * x + 1) + 1))))


def arccosh(np: Any, x: Any) -> Any:
    return _unless_large(np, x, np.log1p(x - 1 + np.sqrt(x - 1) * np.sqrt(x + 1)))


def arctanh(np: Any, x: Any) -> Any:
    size = np.where(np.greater(abs(x), 1), math.nan, np.log1p(abs(x) * 2 / (1 - abs(x))) * 0.5)
    return _odd(np, x, size)


# The error function

_TAIL = (
    *(-0.671794071, 1.34528524, 0.18936865, -0.375048114, -0.157763245),
    *(0.279138144, 0.110363021, -0.262602242, -0.0384128298, 0.156007701),
)


def _tail(np: Any, size: Any) -> Any:
    """erfc is `t * exp(g(t) - x * x)` for `t = 2 / (2 + x)`, where `g` is smooth. So tiny values stay accurate."""
    t = np.reciprocal(size * 0.5 + 1)
    return t * np.exp(_polynomial(t - 0.5, _TAIL) - size * size)


def erfc(np: Any, x: Any) -> Any:
    tail = _tail(np, abs(x))
    return np.where(np.less(x, 0), 2 - tail, tail)


def erf(np: Any, x: Any) -> Any:
    terms = [2 / math.sqrt(math.pi) * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(5)]
    return np.where(np.less(abs(x), 0.4), x * _polynomial(x * x, terms), _odd(np, x, 1 - _tail(np, abs(x))))


def gelu(np: Any, x: Any) -> Any:
    return x * 0.5 * erfc(np, x * -math.sqrt(0.5))


def rough_gelu(np: Any, x: Any) -> Any:
    """The form that Hendrycks and Gimpel give."""
    return x * sigmoid(np, x * 1.702)


def decoded(np: Any, byte: Any, encoding: str) -> Any:
    """The number that `byte`, from 0 to 255, is the code of. Every step is exact."""
    is_negative = np.greater_equal(byte, 128)
    if encoding == "i8":
        return byte - is_negative * 256
    exponent_bits, infinity, nan = (5, 124, 125) if encoding == "f8E5M2" else (4, None, 127)
    one, bias = 1 << 7 - exponent_bits, (1 << exponent_bits - 1) - 1
    code = significand = byte - is_negative * 128
    scale = (1 - is_negative * 2) * (2.0 ** (1 - bias) / one)
    for bit in reversed(range(exponent_bits)):  # The exponent is counted down to 1, which is the leading one.
        is_set = np.greater_equal(significand, one + (one << bit))
        significand, scale = (
            significand - is_set * (one << bit),
            np.where(is_set, scale * 2.0 ** (1 << bit), scale),
        )
    significand = np.where(np.equal(code, infinity), math.inf, significand) if infinity else significand
    return np.where(np.less(code, nan), significand * scale, math.nan)
