"""Scalar ops keep MLIR's meaning at the edges: NaN, signs and signless integers."""

import operator

import numpy as np
import pytest
from xdsl.context import Context
from xdsl.dialects import arith, builtin, func, linalg
from xdsl.parser import Parser

import tilec

FLOATS = np.stack(np.meshgrid(*[np.float32([np.nan, -np.inf, -1, 0, 2])] * 2)).reshape(2, 25)
INTEGERS = np.stack(np.meshgrid(*[np.int16([-32768, -1, 0, 1, 32767])] * 2)).reshape(2, 25)


def run(line, element, result, *inputs):
    source = f"""func.func @main(%x: tensor<25x{element}>, %y: tensor<25x{element}>) -> tensor<25x{result}> {{
      %e = tensor.empty() : tensor<25x{result}>
      %r = linalg.map ins(%x, %y : tensor<25x{element}>, tensor<25x{element}>) outs(%e : tensor<25x{result}>)
           (%a: {element}, %b: {element}, %out: {result}) {{
        %value = {line}
        linalg.yield %value : {result}
      }}
      return %r : tensor<25x{result}>
    }}"""
    return tilec.compile(source, "reference")(*inputs)


@pytest.mark.parametrize("relation", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_comparisons(relation):
    holds, unordered = getattr(operator, relation), np.isnan(FLOATS).any(0)
    for prefix, expected in {"o": holds(*FLOATS) & ~unordered, "u": holds(*FLOATS) | unordered}.items():
        line = f"arith.cmpf {prefix}{relation}, %a, %b : f32"
        np.testing.assert_array_equal(run(line, "f32", "i1", *FLOATS), expected)
    for prefix, read in {"s": INTEGERS, "u": INTEGERS.view(np.uint16)}.items():
        line = f"arith.cmpi {prefix * (relation not in ('eq', 'ne'))}{relation}, %a, %b : i16"
        np.testing.assert_array_equal(run(line, "i16", "i1", *INTEGERS), holds(*read))


@pytest.mark.parametrize(
    ("name", "function"), [("maxnumf", np.fmax), ("minnumf", np.fmin), ("maximumf", np.maximum)]
)
def test_extremes_of_nan(name, function):
    actual = run(f"arith.{name} %a, %b : f32", "f32", "f32", *FLOATS)
    np.testing.assert_array_equal(actual, function(*FLOATS))


@pytest.mark.parametrize(("literal", "exponent"), [("1.5", 1.5), ("-0.5", -0.5), ("0x7F800000", np.inf)])
def test_special_cases_of_powers(literal, exponent):
    source = f"""func.func @main(%x: tensor<25xf32>) -> tensor<25xf32> {{
      %exponent = arith.constant dense<{literal}> : tensor<25xf32>
      %power = math.powf %x, %exponent : tensor<25xf32>
      return %power : tensor<25xf32>
    }}"""
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(tilec.compile(source, "reference")(FLOATS[0]), FLOATS[0] ** exponent, 1e-6)


def test_unsigned_widening():
    actual = run("arith.extui %a : i16 to i32", "i16", "i32", *INTEGERS)
    np.testing.assert_array_equal(actual, INTEGERS[0].view(np.uint16))


def test_a_module_of_xdsls_own_linalg_ops():
    context = Context()
    for dialect in (builtin.Builtin, func.Func, arith.Arith, linalg.Linalg):
        context.load_dialect(dialect)
    source = """!t = tensor<2x2xf32>
    func.func @main(%a: !t) -> !t {
      %r = linalg.matmul ins(%a, %a : !t, !t) outs(%a : !t) -> !t
      func.return %r : !t
    }"""
    a = np.float32([[1, 2], [3, 4]])
    np.testing.assert_array_equal(
        tilec.compile(Parser(context, source).parse_module(), "reference")(a), a @ a + a
    )
