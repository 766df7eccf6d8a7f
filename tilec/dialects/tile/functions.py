"""The table of elementwise functions, which the front ends, the back ends and the machines all read.

A primitive is a `tile` op, and its row says how each family of chips computes it. A derived function is a
formula of other rows, and no back end sees it. The oracle does not read this table.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

from tilec.dialects.tile import expansions as fn
from tilec.dialects.tile.expansions import Expansion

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

    def on_arrays(self, np: Any) -> Expansion:
        return getattr(np, self.numpy) if isinstance(self.numpy, str) else partial(self.numpy, np)


@dataclass(frozen=True)
class Derived:
    name: str
    """NumPy's, or SciPy's."""
    domain: Domain
    mlir: str
    formula: Expansion


FLOATS, NUMBERS, COMPARISON = Domain
STEP, SERIES = Cost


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
              numpy=fn.rsqrt, mlir="math.rsqrt", tensix="rsqrt", pto="trsqrt", nki="tensor_scalar rsqrt 0"),
    Primitive("reciprocal", 1, FLOATS, SERIES, "`1 / x`.",
              numpy="reciprocal", mlir="", tensix="reciprocal", pto="trecip", nki="reciprocal"),
    Primitive("tanh", 1, FLOATS, SERIES, "The hyperbolic tangent.",
              numpy="tanh", mlir="math.tanh", tensix="tanh", pto=fn.tanh, nki="activation tanh"),
    Primitive("sigmoid", 1, FLOATS, SERIES, "`1 / (1 + exp(-x))`.",
              numpy=fn.sigmoid, mlir="", tensix="sigmoid", pto=fn.sigmoid, nki="activation sigmoid"),
    Primitive("rough_gelu", 1, FLOATS, STEP, "GELU to within 0.025, which `approximate` allows.",
              numpy=fn.rough_gelu, mlir="", tensix="rough_gelu", pto=fn.rough_gelu, nki=fn.rough_gelu),
    Primitive("floor", 1, FLOATS, STEP, "The largest whole number that is not above `x`.",
              numpy="floor", mlir="math.floor", tensix="floor", pto=fn.floor, nki=fn.floor),
    Primitive("round_bf16", 1, FLOATS, STEP, "The nearest bf16 value, with ties to even, in the type of `x`.",
              numpy=fn.round_bf16, mlir="", tensix="round_bf16", pto=fn.round_bf16, nki=fn.round_bf16),
    Primitive("round_f16", 1, FLOATS, STEP, "The nearest f16 value, with ties to even, in the type of `x`.",
              numpy=fn.round_f16, mlir="", tensix="round_f16", pto=fn.round_f16, nki=fn.round_f16),

    Primitive("add", 2, NUMBERS, STEP, "`lhs + rhs`. Integers wrap.",
              numpy="add", mlir="arith.addf arith.addi", tensix="add", pto="tadd", nki="tensor_tensor add"),
    Primitive("sub", 2, NUMBERS, STEP, "`lhs - rhs`. Integers wrap.",
              numpy="subtract", mlir="arith.subf arith.subi",
              tensix="sub", pto="tsub", nki="tensor_tensor subtract"),
    Primitive("mul", 2, NUMBERS, STEP, "`lhs * rhs`. Integers wrap.",
              numpy="multiply", mlir="arith.mulf arith.muli",
              tensix="mul", pto="tmul", nki="tensor_tensor multiply"),
    Primitive("div", 2, FLOATS, SERIES, "`lhs / rhs`, on floats.",
              numpy="divide", mlir="arith.divf", tensix="div", pto="tdiv", nki=fn.divide),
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

_LN2 = math.log(2)
DERIVED = (
    Derived("exp2", FLOATS, "math.exp2", lambda np, x: np.exp(x * _LN2)),
    Derived("expm1", FLOATS, "math.expm1", fn.expm1),
    Derived("log2", FLOATS, "math.log2", lambda np, x: np.log(x) / _LN2),
    Derived("log10", FLOATS, "math.log10", lambda np, x: np.log(x) / math.log(10)),
    Derived("log1p", FLOATS, "math.log1p", fn.log1p),
    Derived("logaddexp", FLOATS, "", fn.logaddexp),
    Derived("sinh", FLOATS, "math.sinh", fn.sinh),
    Derived("cosh", FLOATS, "math.cosh", fn.cosh),
    Derived("logaddexp2", FLOATS, "", fn.logaddexp2),
    Derived("power", FLOATS, "math.powf", fn.power),
    Derived("cbrt", FLOATS, "math.cbrt", fn.cbrt),
    Derived("hypot", FLOATS, "", fn.hypot),
    Derived("sin", FLOATS, "math.sin", fn.sin),
    Derived("cos", FLOATS, "math.cos", fn.cos),
    Derived("tan", FLOATS, "math.tan", lambda np, x: np.sin(x) / np.cos(x)),
    Derived("arcsin", FLOATS, "math.asin", fn.arcsin),
    Derived("arccos", FLOATS, "math.acos", fn.arccos),
    Derived("arctan", FLOATS, "math.atan", fn.arctan),
    Derived("arctan2", FLOATS, "math.atan2", fn.arctan2),
    Derived("arcsinh", FLOATS, "math.asinh", fn.arcsinh),
    Derived("arccosh", FLOATS, "math.acosh", fn.arccosh),
    Derived("arctanh", FLOATS, "math.atanh", fn.arctanh),
    Derived("deg2rad", FLOATS, "", lambda np, x: x * (math.pi / 180)),
    Derived("rad2deg", FLOATS, "", lambda np, x: x * (180 / math.pi)),
    Derived("erf", FLOATS, "math.erf", fn.erf),
    Derived("erfc", FLOATS, "", fn.erfc),
    Derived("ceil", FLOATS, "math.ceil", lambda np, x: -np.floor(-x)),
    Derived("trunc", FLOATS, "math.trunc", fn.trunc),
    Derived("rint", FLOATS, "math.roundeven", fn.rint),
    Derived("fmod", FLOATS, "arith.remf", fn.fmod),
    Derived("remainder", FLOATS, "", fn.remainder),
    Derived("floor_divide", FLOATS, "", fn.floor_divide),
    Derived("copysign", FLOATS, "math.copysign", fn.copysign),
    Derived("heaviside", FLOATS, "", fn.heaviside),
    Derived("square", NUMBERS, "", lambda np, x: x * x),
    Derived("sign", NUMBERS, "", fn.sign),
    Derived("fmax", NUMBERS, "", lambda np, x, y: fn.ignoring_nan(np, np.maximum, x, y)),
    Derived("fmin", NUMBERS, "", lambda np, x, y: fn.ignoring_nan(np, np.minimum, x, y)),
    Derived("signbit", COMPARISON, "", fn.signbit),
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
