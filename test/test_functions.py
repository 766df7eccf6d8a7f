"""The table of elementwise functions is complete, and every row computes what NumPy does."""

import dataclasses
import inspect
import math

import numpy as np
import pytest
from ml_dtypes import bfloat16
from xdsl.dialects import func
from xdsl.dialects import math as mlir_math
from xdsl.dialects.builtin import ModuleOp, f32
from xdsl.ir import Block, Region

import tilec
from tilec.dialects import nki, pto, tensix, tile
from tilec.dialects.divisions import Arith
from tilec.dialects.nki import Operator
from tilec.dialects.nki.attributes import ACTIVATIONS
from tilec.dialects.tile.columns import Column
from tilec.dialects.tile.elementwise import FUNCTION_OPS, function_of
from tilec.dialects.tile.expansions import sigmoid
from tilec.dialects.tile.functions import (
    BY_MLIR,
    BY_NUMPY,
    DERIVED,
    FLOATS,
    PRIMITIVES,
    Cost,
    Derived,
)
from tilec.hardware.tensix import WORMHOLE, Format
from tilec.hardware.tensix_routines import ROUTINE_CYCLES
from tilec.interpreter.nki import operators
from tilec.interpreter.tensix import vector_unit
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula, Functions
from tilec.ir.rewriting import ops_in
from tilec.passes.tile.expand_functions import expand_functions

ROWS = [*PRIMITIVES.values(), *DERIVED]
SHAPE = (8, 12)
NOT_IN_NUMPY = {
    "rsqrt": lambda x: x**-0.5,
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "rough_gelu": lambda x: x / 2 * np.vectorize(math.erfc)(x * -math.sqrt(0.5)),
    "round_bf16": lambda x: x.astype(bfloat16).astype(x.dtype),
    "round_f16": lambda x: x.astype(np.float16).astype(x.dtype),
}


def arity(row):
    return len(inspect.signature(row.formula).parameters) - 1 if isinstance(row, Derived) else row.arity


def inputs():
    """Both signs and some ties, then positive numbers for the functions that need them."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-3, 3, (2, *SHAPE)).astype(np.float32)
    y[0], x[1] = x[0], x[1] / 200
    return x, y, np.abs(x) + np.float32(0.25)


def in_numpy(row):
    return NOT_IN_NUMPY.get(row.name) or getattr(np, getattr(row, "numpy", row.name))


def operands(row, x, y, positive):
    """The first operand is brought into the function's domain."""
    for sample, first in (
        (-2, x),
        (0.3, x / 4 if row.name.startswith("arc") else positive),
        (2, positive + 1),
    ):
        with np.errstate(all="ignore"):
            if not np.isnan(in_numpy(row)(*np.array([sample, 0.5])[: arity(row)])):
                return (first, y)[: arity(row)]
    raise AssertionError(row.name)


def assert_equal_numpy(rows, outputs):
    for row, actual in zip(rows, outputs, strict=True):
        expected = in_numpy(row)(*operands(row, *(each.astype(np.float64) for each in inputs())))
        atol = 0.025 if row.name == "rough_gelu" else 1e-6  # as its description says
        np.testing.assert_allclose(actual.astype(float), expected, rtol=2e-5, atol=atol, err_msg=row.name)


def module_of(rows):
    """A function with one result for each row, built as a pass would build it."""
    block = Block(arg_types=[tile.tensor(SHAPE, f32)] * 3)
    builder = Builder.at_end(block)
    arguments = [Formula(each, builder) for each in block.args]
    results = [Functions(on_blocks=False).call(row, *operands(row, *arguments)).value for row in rows]
    builder.insert(func.ReturnOp(*results))
    return ModuleOp([func.FuncOp("main", (block.arg_types, [each.type for each in results]), Region(block))])


@pytest.mark.slow
@pytest.mark.parametrize("target", ["reference", "wormhole", "pto", "trn2"])
def test_every_function_equals_numpy(target):
    program = tilec.compile(module_of(ROWS), target)
    assert_equal_numpy(ROWS, program.run(*inputs()).outputs)
    if target != "reference":
        program.estimate()


@pytest.mark.parametrize("target", ["wormhole", "pto", "trn2"])
def test_every_primitive_is_emitted(target, tmp_path):
    rows = [row for row in PRIMITIVES.values() if row.name in FUNCTION_OPS]
    assert tilec.compile(module_of(rows), target, api="pto-isa").emit(tmp_path)


def test_every_numpy_spelling_is_traced():
    rows = {name: row for name, row in BY_NUMPY.items() if name not in NOT_IN_NUMPY}

    def calls(*arguments):
        return [getattr(np, name)(*operands(row, *arguments)) for name, row in rows.items()]

    outputs = tilec.compile(calls, "reference", example_inputs=inputs()).run(*inputs()).outputs
    assert [each.dtype for each in outputs] == [each.dtype for each in calls(*inputs())]
    assert_equal_numpy(rows.values(), outputs)


@pytest.mark.parametrize("name", BY_MLIR)
def test_every_mlir_spelling_is_converted(name):
    assert name in {op.name for dialect in (Arith, mlir_math.Math) for op in dialect.operations}
    row, on_integers = BY_MLIR[name], name.endswith("i")
    arrays = [each.astype(np.int32) if on_integers else each for each in operands(row, *inputs())]
    type, names = f"tensor<8x12x{'i32' if on_integers else 'f32'}>", ["%x", "%y"][: len(arrays)]
    source = f"""func.func @main({", ".join(f"{each}: {type}" for each in names)}) -> {type} {{
      %result = {name} {", ".join(names)} : {type}
      func.return %result : {type}
    }}"""
    expected = in_numpy(row)(*(each.astype(np.float64) for each in arrays))
    np.testing.assert_allclose(tilec.compile(source, "reference")(*arrays), expected, rtol=2e-5, atol=1e-6)


def test_a_formula_in_16_bits_rounds_only_its_result():
    source = """func.func @main(%x: tensor<64xf16>) -> tensor<64xf16> {
      %y = math.exp2 %x : tensor<64xf16>
      func.return %y : tensor<64xf16>
    }"""
    x = (np.arange(64) % 28 - 13).astype(np.float16)
    np.testing.assert_array_equal(tilec.compile(source, "reference")(x), np.exp2(x))


def test_the_dialect_has_an_op_for_each_primitive_and_no_other():
    functions = {op for op in tile.Tile.operations if issubclass(op, tile.UnaryOp | tile.BinaryOp)}
    assert functions - {tile.GeluOp} == {*FUNCTION_OPS.values()}
    assert all(kind.name == f"tile.{name}" for name, kind in FUNCTION_OPS.items())


@pytest.mark.parametrize("name", FUNCTION_OPS)
def test_only_functions_of_floats_refuse_integers(name):
    row = PRIMITIVES[name]
    op = FUNCTION_OPS[name](
        *Block(arg_types=[tile.tensor(SHAPE, tile.ELEMENT_TYPES["i32"])] * row.arity).args
    )
    if row.domain is FLOATS:
        with pytest.raises(tilec.Error, match="is defined on floats"):
            op.verify()
    else:
        op.verify()


def gaps(row):
    """The columns in which a primitive's row names nothing that exists."""

    def names(entry, known):
        return callable(entry) or known(*entry.split()[:2] or [""])

    def is_nki(instruction, operator=Operator.COPY):
        return f"nki.{instruction}" in {op.name for op in nki.NKI.operations} and operator in list(Operator)

    sfpu = {*tensix.SfpuUnaryOp.FUNCTIONS, *tensix.SfpuBinaryOp.FUNCTIONS}
    mlir = {op.name for dialect in (Arith, mlir_math.Math) for op in dialect.operations}
    filled = {
        "numpy": names(row.numpy, lambda name: hasattr(np, name)),
        "mlir": mlir.issuperset(row.mlir.split()) and (bool(row.mlir) or f"math.{row.name}" not in mlir),
        "tensix": names(row.tensix, lambda name: name in sfpu),
        "pto": names(row.pto, lambda name, *_: f"pto.{name}" in {op.name for op in pto.PTO.operations}),
        "nki": names(row.nki, is_nki),
        "cost": isinstance(row.cost, Cost),
    }
    return [column for column, is_filled in filled.items() if not is_filled]


@pytest.mark.parametrize("name", PRIMITIVES)
def test_every_row_is_complete(name):
    assert not gaps(PRIMITIVES[name])


@pytest.mark.parametrize("entry", ["", "unheard_of"])
@pytest.mark.parametrize("column", ["numpy", "mlir", "tensix", "pto", "nki", "cost"])
def test_a_gap_in_a_row_is_found(column, entry):
    assert gaps(dataclasses.replace(PRIMITIVES["exp"], **{column: entry})) == [column]


def test_every_instruction_has_a_meaning_and_a_cost():
    assert operators.ACTIVATIONS.keys() == {*ACTIVATIONS}
    for function in {*tensix.SfpuUnaryOp.FUNCTIONS, *tensix.SfpuBinaryOp.FUNCTIONS}:
        assert all(vector_unit.routine(function, WORMHOLE, dest) for dest in (Format.F32, Format.BF16))
        assert function.routine in ROUTINE_CYCLES


BLOCKS = """func.func @main(%a: tensor<8x12xf32>) -> tensor<8x12xf32> {
  %b = tile.alloc : tensor<8x12xf32>
  tile.launch (%i) in [1] {
    %x = tile.load %a[0, 0] : tensor<8x12xf32> -> tensor<8x12xf32>
    %y = tile.tanh %x : tensor<8x12xf32>
    tile.store %y, %b[0, 0] : tensor<8x12xf32> -> tensor<8x12xf32>
  }
  func.return %b : tensor<8x12xf32>
}"""


def odd_tanh(np, x):
    """With a comparison, a choice, and a division that the toy family must expand in turn."""
    decay = np.exp(abs(x) * -2)
    size = (1 - decay) / (1 + decay)
    return np.where(np.less(x, 0), -size, size)


TOY = {name: f"toy.{name}" for name in ("abs", "neg", "exp", "reciprocal", "add", "sub", "mul", "lt")}


def test_a_family_from_outside_supplies_its_own_column():
    module = tilec.compile(BLOCKS, "reference").module.clone()
    column = Column("toy", TOY | {"tanh": odd_tanh, "div": lambda np, x, y: x * np.reciprocal(y)})
    expand_functions(module, column)
    assert {column.spelling(op) for op in ops_in(module, tile.ElementwiseOp) if function_of(op)} == {
        *TOY.values()
    }
    x = inputs()[0]
    np.testing.assert_allclose(tilec.compile(module, "reference")(x), np.tanh(x), atol=1e-6)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({}, r":5:.*toy has no op or expansion for tanh"),
        ({"tanh": odd_tanh}, r":5:.*toy has no op or expansion for div"),
        ({"tanh": sigmoid, "exp": lambda np, x: np.tanh(x)}, "go round in a circle"),
    ],
)
def test_a_gap_in_a_column_is_an_error(entries, message):
    with pytest.raises(tilec.Error, match=message):
        expand_functions(tilec.compile(BLOCKS, "reference").module.clone(), Column("toy", TOY | entries))
