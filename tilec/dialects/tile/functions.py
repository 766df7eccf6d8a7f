"""The table of elementwise functions, which the front ends, the back ends and the machines all read.

A primitive is a `tile` op, and its row says how each family of chips computes it. A derived function is a
formula of other rows, and no back end sees it. The oracle does not read this table.

Formulas are written in NumPy's words, and take that namespace as their first argument. So one text serves
for arrays, for traced arrays and for IR.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

Expansion = Callable[..., Any]
Entry = str | Expansion
"""The spelling of an op, or a formula where there is no op."""


class Domain(Enum):
    FLOATS = auto()
    NUMBERS = auto()
    """Floats and integers."""
    COMPARISON = auto()
    """Numbers in and a Boolean out. As a primitive, this is a predicate of `tile.compare`."""


class Cost(Enum):
    """What a vector unit takes for each element. A chip's description gives the cycles."""

    STEP = auto()
    """An instruction or two."""
    SERIES = auto()
    """A polynomial, or Newton's iteration."""


@dataclass(frozen=True)
class Primitive:
    name: str
    arity: int
    domain: Domain
    cost: Cost
    meaning: str
    """The description of its op, in each dialect that has one."""
    numpy: Entry
    mlir: str
    """The `arith` and `math` ops that mean the same, with spaces between."""
    tensix: Entry
    pto: Entry
    nki: Entry
    """An instruction, then its operator and its constant operand if it takes them."""


@dataclass(frozen=True)
class Derived:
    name: str
    """NumPy's."""
    domain: Domain
    mlir: str
    formula: Expansion


FLOATS, NUMBERS, COMPARISON = Domain
STEP, SERIES = Cost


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


def _expm1(np: Any, x: Any) -> Any:
    return _near_zero(np, x, x * (1 + x * (1 / 2 + x * (1 / 6 + x / 24))), np.exp(x) - 1)


def _log1p(np: Any, x: Any) -> Any:
    return _near_zero(np, x, x * (1 - x * (1 / 2 - x * (1 / 3 - x / 4))), np.log(1 + x))


def _logaddexp(np: Any, x: Any, y: Any) -> Any:
    return np.maximum(x, y) + np.log1p(np.exp(np.where(np.equal(x, y), 0, -abs(x - y))))


def _half_exp(np: Any, x: Any) -> Any:
    """exp(x) / 2, which is finite a little further than exp(x) is."""
    root = np.exp(x * 0.5)
    return root * 0.5 * root


def _sinh(np: Any, x: Any) -> Any:
    """Near zero the difference cancels. Below 1/2, four terms of the series are exact to f32."""
    square = x * x
    series = x * (1 + square * (1 / 6 + square * (1 / 120 + square * (1 / 5040))))
    return np.where(np.less(square, 1 / 4), series, _half_exp(np, x) - _half_exp(np, -x))


def _sign(np: Any, x: Any) -> Any:
    """Adding zero keeps a NaN, and takes the sign from -0.0."""
    zero, minus_one = (np.full_like(x, number, shape=()) for number in (0, -1))
    return np.where(np.greater(x, 0), 1, np.where(np.less(x, 0), minus_one, x + zero))


def _ignoring_nan(np: Any, extreme: Expansion, x: Any, y: Any) -> Any:
    """Both operands are asked by name, since a chip may lose a NaN in any other comparison."""
    return extreme(np.where(np.isnan(x), y, x), np.where(np.isnan(y), x, y))


# fmt: off
PRIMITIVES = {row.name: row for row in (
    Primitive("neg", 1, NUMBERS, STEP, "`-x`.",
              numpy="negative", mlir="arith.negf", tensix="neg", pto="tneg", nki="tensor_scalar multiply -1"),
    Primitive("abs", 1, NUMBERS, STEP, "The magnitude of `x`.",
              numpy="absolute", mlir="math.absf math.absi", tensix="abs", pto="tabs", nki="activation abs"),
    Primitive("exp", 1, FLOATS, SERIES, "e to the power `x`.",
              numpy="exp", mlir="math.exp", tensix="exp", pto="texp", nki="activation exp"),
    Primitive("log", 1, FLOATS, SERIES, "The natural logarithm.",
              numpy="log", mlir="math.log", tensix="log", pto="tlog", nki="activation log"),
    Primitive("sqrt", 1, FLOATS, SERIES, "The square root.",
              numpy="sqrt", mlir="math.sqrt", tensix="sqrt", pto="tsqrt", nki="activation sqrt"),
    Primitive("rsqrt", 1, FLOATS, SERIES, "`1 / sqrt(x)`.",
              numpy=rsqrt, mlir="math.rsqrt", tensix="rsqrt", pto="trsqrt", nki="activation rsqrt"),
    Primitive("reciprocal", 1, FLOATS, SERIES, "`1 / x`.",
              numpy="reciprocal", mlir="", tensix="reciprocal", pto="trecip", nki="reciprocal"),
    Primitive("tanh", 1, FLOATS, SERIES, "The hyperbolic tangent.",
              numpy="tanh", mlir="math.tanh", tensix="tanh", pto=tanh, nki="activation tanh"),
    Primitive("sigmoid", 1, FLOATS, SERIES, "`1 / (1 + exp(-x))`.",
              numpy=sigmoid, mlir="", tensix="sigmoid", pto=sigmoid, nki="activation sigmoid"),
    Primitive("round_bf16", 1, FLOATS, STEP, "The nearest bf16 value, with ties to even, in the type of `x`.",
              numpy=round_bf16, mlir="", tensix="round_bf16", pto=round_bf16, nki=round_bf16),
    Primitive("round_f16", 1, FLOATS, STEP, "The nearest f16 value, with ties to even, in the type of `x`.",
              numpy=round_f16, mlir="", tensix="round_f16", pto=round_f16, nki=round_f16),

    Primitive("add", 2, NUMBERS, STEP, "`lhs + rhs`. Integers wrap.",
              numpy="add", mlir="arith.addf arith.addi", tensix="add", pto="tadd", nki="tensor_tensor add"),
    Primitive("sub", 2, NUMBERS, STEP, "`lhs - rhs`. Integers wrap.",
              numpy="subtract", mlir="arith.subf arith.subi",
              tensix="sub", pto="tsub", nki="tensor_tensor subtract"),
    Primitive("mul", 2, NUMBERS, STEP, "`lhs * rhs`. Integers wrap.",
              numpy="multiply", mlir="arith.mulf arith.muli",
              tensix="mul", pto="tmul", nki="tensor_tensor multiply"),
    Primitive("div", 2, FLOATS, SERIES, "`lhs / rhs`, on floats.",
              numpy="divide", mlir="arith.divf", tensix="div", pto="tdiv", nki=divide),
    Primitive("maximum", 2, NUMBERS, STEP, "The larger operand; on Booleans, `or`.",
              numpy="maximum", mlir="arith.maximumf arith.maxsi",
              tensix="maximum", pto="tmax", nki="tensor_tensor maximum"),
    Primitive("minimum", 2, NUMBERS, STEP, "The smaller operand; on Booleans, `and`.",
              numpy="minimum", mlir="arith.minimumf arith.minsi",
              tensix="minimum", pto="tmin", nki="tensor_tensor minimum"),

    Primitive("eq", 2, COMPARISON, STEP, "`lhs == rhs`.",
              numpy="equal", mlir="", tensix="eq", pto="tcmp eq", nki="tensor_tensor equal"),
    Primitive("ne", 2, COMPARISON, STEP, "`lhs != rhs`.",
              numpy="not_equal", mlir="", tensix="ne", pto="tcmp ne", nki="tensor_tensor not_equal"),
    Primitive("lt", 2, COMPARISON, STEP, "`lhs < rhs`.",
              numpy="less", mlir="", tensix="lt", pto="tcmp lt", nki="tensor_tensor less"),
    Primitive("le", 2, COMPARISON, STEP, "`lhs <= rhs`.",
              numpy="less_equal", mlir="", tensix="le", pto="tcmp le", nki="tensor_tensor less_equal"),
    Primitive("gt", 2, COMPARISON, STEP, "`lhs > rhs`.",
              numpy="greater", mlir="", tensix="gt", pto="tcmp gt", nki="tensor_tensor greater"),
    Primitive("ge", 2, COMPARISON, STEP, "`lhs >= rhs`.",
              numpy="greater_equal", mlir="", tensix="ge", pto="tcmp ge", nki="tensor_tensor greater_equal"),
)}
# fmt: on

DERIVED = (
    Derived("exp2", FLOATS, "math.exp2", lambda np, x: np.exp(x * math.log(2))),
    Derived("expm1", FLOATS, "math.expm1", _expm1),
    Derived("log2", FLOATS, "math.log2", lambda np, x: np.log(x) / math.log(2)),
    Derived("log10", FLOATS, "math.log10", lambda np, x: np.log(x) / math.log(10)),
    Derived("log1p", FLOATS, "math.log1p", _log1p),
    Derived("logaddexp", FLOATS, "", _logaddexp),
    Derived("sinh", FLOATS, "math.sinh", _sinh),
    Derived("cosh", FLOATS, "math.cosh", lambda np, x: _half_exp(np, x) + _half_exp(np, -x)),
    Derived("square", NUMBERS, "", lambda np, x: x * x),
    Derived("sign", NUMBERS, "", _sign),
    Derived("fmax", NUMBERS, "", lambda np, x, y: _ignoring_nan(np, np.maximum, x, y)),
    Derived("fmin", NUMBERS, "", lambda np, x, y: _ignoring_nan(np, np.minimum, x, y)),
    Derived("isnan", COMPARISON, "", lambda np, x: np.not_equal(x, x)),
    Derived("isinf", COMPARISON, "", lambda np, x: np.equal(abs(x), math.inf)),
    Derived("isfinite", COMPARISON, "", lambda np, x: np.less(abs(x), math.inf)),
)

BY_NUMPY: dict[str, Primitive | Derived] = {
    **{row.numpy: row for row in PRIMITIVES.values() if isinstance(row.numpy, str)},
    **{row.name: row for row in DERIVED},
}
BY_MLIR = {name: row for row in (*PRIMITIVES.values(), *DERIVED) for name in row.mlir.split()}

ON_BOOLEANS = {"add": "maximum", "mul": "minimum"}
"""As in NumPy, a sum of Booleans is their `or`, and a product is their `and`."""
