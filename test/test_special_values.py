"""Every elementwise function gives NumPy's dtype and NumPy's value at the edges of each type, on each target."""

import operator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo

import tilec
from tilec.dialects.tile.functions import BY_NUMPY

TENSIX = ("wormhole", "blackhole")
FLOATS = (np.float32, np.float16, bfloat16)
INTEGERS = (np.bool_, np.int8, np.uint8, np.int16, np.int32)
NARROWED = {np.dtype(np.float64): np.dtype(np.float32), np.dtype(np.int64): np.dtype(np.int32)}
LEAST_NORMAL = 2.0**-126

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def edges(dtype):
    """At most 32 values, so that all their pairs fill one tile."""
    if dtype is np.bool_:
        return [False, True]
    if dtype in INTEGERS:
        return [np.iinfo(dtype).min, np.iinfo(dtype).min + 1, -2, -1, 0, 1, 2, 11, 89, np.iinfo(dtype).max]
    limits = finfo(dtype)
    extremes = [0.0, float(limits.smallest_subnormal), float(limits.tiny), float(limits.max), np.inf]
    ties = [128.5, 2049, 65520]  # halfway between two numbers of bf16, or of f16
    overflows = [11.25, 89, 70000]  # of exp but not of cosh, in f16 and in f32; and of f16 itself
    sizes = [*extremes, *ties, *overflows, 1e-5, 0.5, 1.0, 3.0]
    return [*sizes, *(-size for size in sizes), 129.5, np.nan]


def pairs_of(dtype):
    return np.meshgrid(*[np.resize(edges(dtype), 32).astype(dtype)] * 2)


def rsqrt(x):
    return 1 / np.sqrt(x)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def cast(x, *dtypes):
    return cast(x.astype(dtypes[0]), *dtypes[1:]) if dtypes else x


def truncate(x):
    """NumPy leaves a cast undefined where the integer cannot hold it."""
    return np.where(abs(x) < 2050, x, 0).astype(np.int16)


CALLS = [
    *((ufunc, *"xy"[: ufunc.nin]) for ufunc in (getattr(np, name) for name in BY_NUMPY if hasattr(np, name))),
    (rsqrt, "x"),
    (sigmoid, "x"),
    *((operator.pow, "x", exponent) for exponent in (2, 3, -2, 0.5, -0.5, 1.5, np.inf)),
    *((operator.pow, base, "x") for base in (0.0, 1.0, 2.0)),
    (np.minimum, "x", 1),
    (np.divide, "x", 2e38),
    (np.clip, "x", "y", 1),
    (np.where, "x", "x", "y"),
    *((cast, "x", dtype) for dtype in (np.float32, bfloat16, np.bool_)),
    (cast, "x", np.float16, np.float32),
    (truncate, "x"),
]

LONG = """logaddexp2 power cbrt hypot sin cos tan arcsin arccos arctan arctan2 arcsinh arccosh arctanh deg2rad rad2deg
floor ceil trunc rint fmod remainder floor_divide copysign heaviside signbit""".split()  # noqa: SIM905
"""These take long to compile, and every type computes them in f32. They promise nothing at the ends of its range."""
CHOICES = {np.maximum, np.minimum, np.fmax, np.fmin, np.clip}
EXACT = {*CHOICES, np.negative, np.absolute, np.sign, np.where, cast}
ASK_FOR_NAN = {np.isnan, np.isinf, np.isfinite, np.fmax, np.fmin}
PRODUCTS = {
    np.multiply,
    np.divide,
    operator.pow,
    np.expm1,
    np.log1p,
    np.sinh,
    np.deg2rad,
    np.rad2deg,
    np.tan,
    np.floor_divide,
}


@dataclass
class Case:
    function: Any
    arguments: list[Any]
    dtype: Any

    def __call__(self, x, y):
        return self.function(*({"x": x, "y": y}.get(each, each) for each in self.arguments))

    def __str__(self):
        return f"{self.function.__name__}{(*self.arguments,)} of {self.dtype.__name__}"

    def result_dtype(self):
        """NumPy's, in at most 32 bits, or None if NumPy refuses. A Python float leaves bfloat16 as it is."""
        typed = [bfloat16(each) if type(each) is float else each for each in self.arguments]
        case = Case(self.function, typed, bfloat16) if self.dtype is bfloat16 else self
        try:
            dtype = case(*np.ones((2, 1), self.dtype)).dtype
        except (TypeError, ValueError, OverflowError):
            return None
        return NARROWED.get(dtype, dtype)

    def expected(self, x, y):
        """NumPy's answer. For floats also its answer in 64 bits, since a target may round only once."""
        precisions = [self.dtype, float] if self.dtype in FLOATS else [self.dtype]
        return [self(x.astype(each), y.astype(each)).astype(self.result_dtype()) for each in precisions]

    @property
    def is_refused(self):
        return self.function is np.reciprocal and self.dtype in INTEGERS


def all_cases():
    for dtype, (function, *arguments) in product((*FLOATS, *INTEGERS), CALLS):
        case = Case(function, arguments, dtype)
        is_idle = (function is truncate and dtype in INTEGERS) or arguments == ["x", dtype]
        is_idle |= function.__name__ in LONG and dtype is not np.float32
        if not is_idle and case.result_dtype() is not None:
            yield case


def is_extreme(x):
    return np.isfinite(x) & (x != 0) & ((abs(x) < 1e-30) | (abs(x) > 1e30))


def flushed(x):
    return np.where(abs(x.astype(float)) < LEAST_NORMAL, x * x.dtype.type(0), x) if x.dtype in FLOATS else x


def unsigned_zeros(x):
    return x + x.dtype.type(0) if x.dtype in FLOATS else x


def moved(x, keeps_nan=False):
    """A bf16 tensor loses NaN, -0.0 and denormals on its way into a Tensix core, and on its way out."""
    if x.dtype != bfloat16:
        return x
    return unsigned_zeros(flushed(x if keeps_nan else np.where(np.isnan(x), bfloat16(np.inf), x)))


def answers_on_tensix(case, x, y):
    """NumPy's answers, under the chip's departures from IEEE 754."""
    x, y = (moved(each, case.function in ASK_FOR_NAN) for each in (x, y))
    if case.dtype is bfloat16 and case.function in (np.add, np.subtract):
        # The matrix unit does these, and to it infinity is the next number after the largest.
        x, y = (each.astype(float).clip(-(2.0**128), 2.0**128) for each in (x, y))
        return [moved(case(x, y).astype(bfloat16))]
    # A denormal counts as zero wherever it is computed with, but may be passed along as it is.
    answers = [each for pair in product([x, flushed(x)], [y, flushed(y)]) for each in case.expected(*pair)]
    answers += map(flushed, answers.copy())
    is_negative_power = case.function is operator.pow and case.arguments == ["x", -2]
    if case.function in (np.reciprocal, sigmoid) or is_negative_power:  # the reciprocal of NaN is 0
        answers = [np.where(np.isnan(x), each.dtype.type(0), each) for each in answers]
    if case.function in PRODUCTS:  # A product that is zero is +0.
        answers += map(unsigned_zeros, answers.copy())
    return [*map(moved, answers)]


def answers_on_trainium(case, x, y):
    """It divides by multiplying with a reciprocal, which overflows for the smaller denormals."""
    if (case.function, *case.arguments) != (np.divide, "x", "y") or case.dtype not in (np.float32, bfloat16):
        return case.expected(x, y)
    return [(x.astype(np.float32) * (1 / y.astype(np.float32))).astype(case.dtype)]


def agrees(case, actual, expected, least=0.0):
    """To one unit in the last place of a 16-bit float, and to 1e-5 in f32. A step loses what is below `least`."""
    if expected.dtype not in FLOATS:
        return actual == expected
    limits = finfo(expected.dtype)
    rtol, atol = max(1e-5, float(limits.eps)), max(least, float(limits.smallest_subnormal))
    actual, expected = actual.astype(float), expected.astype(float)
    # Which of 0.0 and -0.0 is the larger differs among NumPy's own loops.
    other_sign = (np.signbit(actual) != np.signbit(expected)) & (case.function not in CHOICES)
    tolerances = (0, 0) if case.function in EXACT else (rtol, atol)
    return ~(other_sign & (actual == expected)) & np.isclose(actual, expected, *tolerances, equal_nan=True)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["reference", *TENSIX, "pto", "trn2"])
def test_special_values(target):
    pairs = {dtype: pairs_of(dtype) for dtype in (*FLOATS, *INTEGERS)}
    cases = []
    for case in all_cases():
        if not case.is_refused:
            cases.append(case)
            continue
        with pytest.raises(tilec.Error, match=r"np.reciprocal on"):
            tilec.compile(lambda x, y: case(x, y), target, example_inputs=pairs[case.dtype])  # noqa: B023

    # One program for all, since launches that differ only in their tensors are compiled once.
    pairs = {case.dtype: pairs[case.dtype] for case in cases}
    outputs = tilec.jit(lambda arrays: [case(*arrays[case.dtype]) for case in cases], target=target)(pairs)
    faults = []
    for case, actual in zip(cases, outputs, strict=True):
        assert actual.dtype == case.result_dtype(), case
        x, y = pairs[case.dtype]
        rules = answers_on_tensix if target in TENSIX else answers_on_trainium if target == "trn2" else None
        answers, least = (rules or Case.expected)(case, x, y), LEAST_NORMAL * (target in TENSIX)
        wrong = ~np.any([agrees(case, actual, answer, least) for answer in answers], axis=0)
        if case.function.__name__ in LONG:
            wrong &= ~(is_extreme(x) | is_extreme(y))
        if wrong.any():
            a, b, given, wanted = (each[wrong][0] for each in (x, y, actual, answers[0]))
            faults.append(f"{case} at x = {a}, y = {b} is {given}, not {wanted}")
    assert not faults, "\n".join(faults)


def test_what_f32_cannot_reduce_is_nan():
    x = np.geomspace(1, 2**21 - 1, 500, dtype=np.float32)
    both = tilec.jit(lambda x: (np.sin(x), np.cos(x), np.fmod(x, 3e-7)), target="pto")
    np.testing.assert_allclose(both(x), (np.sin(x), np.cos(x), np.fmod(x, 3e-7)), atol=1e-6)
    np.testing.assert_array_equal(both(x)[2], np.fmod(x, 3e-7))
    assert np.isnan(both(x * 1e7)).all()
