"""Composites and conveniences, rewritten as the primitives that the tiler knows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from xdsl.context import Context
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import ModuleOp, f32, i1
from xdsl.ir import Operation, SSAValue, Use
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from tilec.codegen.printer import Rules
from tilec.dialects import tile
from tilec.dialects.config import functions_of, options_of
from tilec.dialects.tile import expansions
from tilec.dialects.tile.elementwise import FUNCTION_OPS, function_of
from tilec.dialects.tile.functions import ON_BOOLEANS
from tilec.dialects.tile.indexing import LONGEST_AXIS
from tilec.ir.formulas import Formula, Functions, uniform_value
from tilec.ir.rewriting import apply_patterns, erase_unused
from tilec.passes.tile.division import floor_divide
from tilec.support.diagnostics import Error, located

RULES = Rules()
Rewritten = Formula | None
Lift = Callable[[SSAValue], Formula]


@RULES.on(tile.SoftmaxOp)
def _softmax(op: tile.SoftmaxOp, of: Lift) -> Formula:
    x = of(op.input).widened()
    weights = (x - x.reduce("max", op.axis)).apply(tile.ExpOp)
    return weights * weights.reduce("sum", op.axis).apply(tile.ReciprocalOp)


def _normalized(x: Formula, eps: float) -> Formula:
    return x * ((x * x).reduce("mean", -1) + eps).apply(tile.RsqrtOp)


@RULES.on(tile.LayerNormOp)
def _layer_norm(op: tile.LayerNormOp, of: Lift) -> Formula:
    x, weight, bias = (of(value).widened() for value in (op.input, op.weight, op.bias))
    return _normalized(x - x.reduce("mean", -1), op.eps.value.data) * weight + bias


@RULES.on(tile.RmsNormOp)
def _rms_norm(op: tile.RmsNormOp, of: Lift) -> Formula:
    return _normalized(of(op.input).widened(), op.eps.value.data) * of(op.weight).widened()


@RULES.on(tile.GeluOp)
def _gelu(op: tile.GeluOp, of: Lift) -> Formula:
    x, slope = of(op.input).widened(), 2 * math.sqrt(2 / math.pi)
    if options_of(op).approximate:
        return x.apply(tile.RoughGeluOp)
    if op.is_exact:
        return expansions.gelu(Functions(on_blocks=False), x)
    # (1 + tanh(u)) / 2 is sigmoid(2u), which keeps its precision where the result is tiny.
    return x * (x * (x * x * (0.044715 * slope) + slope)).apply(tile.SigmoidOp)


@RULES.on(tile.PowOp)
def _power(op: tile.PowOp, of: Lift) -> Formula:
    def power(x: Formula, exponent: int) -> Formula:
        if exponent < 2:
            return x if exponent else x.full(1, x.shape)
        half = power(x, exponent // 2)
        return half * half * x if exponent % 2 else half * half

    x, exponent = of(op.input), op.exponent.value.data
    # With the reciprocal first, no step overflows or underflows unless the result does.
    return power(x.apply(tile.ReciprocalOp) if exponent < 0 else x, abs(exponent))


@RULES.on(tile.ReduceOp)
def _reduce(op: tile.ReduceOp, of: Lift) -> Rewritten:
    x, kind = of(op.input), op.kind.data
    if x.shape[op.axis] == 1:
        return x.reshape(op.shape)
    if not op.keepdims:
        return x.reduce(kind, op.axis).reshape(op.shape)
    if kind == "mean":
        return x.widened().reduce("sum", op.axis) * (1 / x.shape[op.axis])
    if kind == "min":
        return _order_reversed(_order_reversed(x).reduce("max", op.axis))
    if kind == "sum" and x.element == i1:
        return x.reduce("max", op.axis)
    return None


def _order_reversed(x: Formula) -> Formula:
    if tile.is_float(x.element):
        return -x
    return x.compare("eq", 0) if x.element == i1 else x.full(255 if str(x.element) == "ui8" else -1) - x


@RULES.on(tile.FloorDivOp)
def _floor_divide(op: tile.FloorDivOp, of: Lift) -> Formula:
    return floor_divide(of(op.lhs).broadcast(op.shape).widened(), of(op.rhs).broadcast(op.shape).widened())


@RULES.on(tile.IndirectOp)
def _index_by_a_column(op: tile.IndirectOp, of: Lift) -> Rewritten:
    """Indices become a column of f32 that any chip can convert. They may choose rows, and never columns."""
    whole, indices, *updates = map(of, op.operands)
    is_last = op.axis == len(op.shape) - 1
    if (
        len(indices.shape) == 2
        and indices.element == f32
        and not is_last
        and not tile.layout_of(indices.value)
    ):
        return None
    column = indices.cast(f32).reshape((op.selected_shape[op.axis], 1))
    column = column.apply(tile.MaximumOp, -LONGEST_AXIS).apply(tile.MinimumOp, LONGEST_AXIS)
    if not (
        is_last or tile.is_writable(indices.value)
    ):  # Every layer writes its cache at the same positions.
        indices.value.replace_uses_with_if(column.value, lambda use: _indexes_rows_after(op, use))
    whole, *updates = (each.reshape((*each.shape, *[1] * is_last)) for each in (whole, *updates))
    operands = (each.value for each in (whole, column, *updates))
    return whole.build(cast(Any, type(op))(*operands, op.axis)).reshape(op.shape)


def _indexes_rows_after(first: Operation, use: Use) -> bool:
    op = use.operation
    is_row_index = isinstance(op, tile.IndirectOp) and use.index == 1 and op.axis < len(op.shape) - 1
    return is_row_index and first.is_before_in_block(op)


@RULES.on(tile.Conv2dOp)
def _pad_convolution(op: tile.Conv2dOp, of: Lift) -> Rewritten:
    if op.padding == (0, 0):
        return None
    x = of(op.input)
    for axis, width in zip((2, 1), reversed(op.padding), strict=True):
        x = x.padded(axis, width, width)
    unpadded = op.clone()
    unpadded.operands[0] = x.value
    del unpadded.properties["padding"]
    return x.build(unpadded)


@RULES.on(tile.MatmulOp, tile.MaskedMatmulOp)
def _match_operand_types(op: tile.MatmulOp | tile.MaskedMatmulOp, of: Lift) -> Rewritten:
    if tile.element_of(op.lhs) == tile.element_of(op.rhs):
        return None
    wide = max((tile.compute_type(tile.element_of(v)) for v in (op.lhs, op.rhs)), key=lambda t: t.bitwidth)
    matched = op.clone()
    for position, operand in enumerate((op.lhs, op.rhs)):
        matched.operands[position] = of(operand).cast(wide).value
    return of(op.lhs).build(matched)


@RULES.on(tile.ReshapeOp)
def _reshape(op: tile.ReshapeOp, of: Lift) -> Rewritten:
    if isinstance(op.input.owner, tile.ReshapeOp) or op.input.type == op.result.type:
        return of(op.input).reshape(op.shape)
    return _rearranged_fill(op, of)


@RULES.on(tile.BroadcastOp)
def _broadcast(op: tile.BroadcastOp, of: Lift) -> Rewritten:
    x = of(op.input)
    if len(x.shape) < len(op.shape) or x.shape == op.shape:
        return x.broadcast(op.shape)
    return _rearranged_fill(op, of)


@RULES.on(tile.TransposeOp, tile.SliceOp)
def _rearranged_fill(op: tile.TensorOp, of: Lift) -> Rewritten:
    source = op.operands[0]
    if (number := uniform_value(source)) is not None and tile.layout_of(op.result) is None:
        return of(source).full(number, op.shape)
    return None


@RULES.on(tile.ConversionOp)
def _convert(op: tile.ConversionOp, of: Lift) -> Rewritten:
    x, element = of(op.input), tile.element_of(op.result)
    if element == i1 != x.element:
        return x.compare("ne", 0)
    if isinstance(fill := op.input.owner, tile.FillOp) and element == f32 and not tile.layout_of(op.result):
        return x.build(tile.FillOp(fill.number, op.result.type))
    return None


_IDENTITIES: dict[type, tuple[str, ...]] = {  # as text, which tells -0.0 from 0.0
    tile.AddOp: ("0", "-0.0"),
    tile.SubOp: ("0", "0.0"),
    tile.MulOp: ("1", "1.0"),
    tile.DivOp: ("1.0",),
}


@RULES.on(tile.BinaryOp, tile.CompareOp, tile.SelectOp)
def _elementwise(op: Any, of: Lift) -> Rewritten:
    operands = [of(value).broadcast(op.shape) for value in op.operands]
    first, last = operands[0], op.operands[-1].owner
    if isinstance(last, tile.FillOp) and str(last.number) in _IDENTITIES.get(type(op), ()):
        return first
    if first.element == i1 and (row := function_of(op)) and row.name in ON_BOOLEANS:
        return first.apply(FUNCTION_OPS[ON_BOOLEANS[row.name]], operands[1])
    if isinstance(op, tile.SelectOp) and first.element != i1:
        operands[0] = first.compare("ne", 0)
    if all(new.value is old for new, old in zip(operands, op.operands, strict=True)):
        return None
    explicit = op.clone()
    explicit.operands = [operand.value for operand in operands]
    return first.build(explicit)


class DecomposeOp(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        rule = RULES.find(type(op))
        if rule is None or not isinstance(op.parent_op(), func.FuncOp):
            return
        if (result := rule(op, lambda value: Formula(value, rewriter))) is not None:
            rewriter.replace(op, [], [result.as_type(op.results[0].type).value])


@dataclass(frozen=True)
class Decompose(ModulePass):
    """Rewrites whole-tensor ops as primitives with explicit broadcasts, computing composites in 32 bits.

    Attention and convolution stay whole until tiling; a convolution's padding becomes a concatenation.
    """

    name = "tile-decompose"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op):
            _check_is_tile_program(function)
        apply_patterns(op, DecomposeOp())
        erase_unused(op)


def _check_is_tile_program(function: func.FuncOp) -> None:
    with located(function):
        if len(function.body.blocks) > 1:
            raise Error("a function with branches cannot be compiled", fix="use tile.select")
        for type in (*function.function_type.inputs, *function.function_type.outputs):
            tile.check_tensor(type)
    for op in function.body.ops:
        if op.dialect_name() in ("func", "scf", "cf", "arith", "math", "memref", "affine", "builtin", "test"):
            if not isinstance(op, func.ReturnOp | arith.ConstantOp):
                raise Error(f"{op.name} is not supported outside a launch", op, fix="use tile or linalg ops")
        elif isinstance(op, tile.IndexedOp | tile.AccumulatorOp) or getattr(op, "into", None) is not None:
            raise Error(f"this {op.name} works on blocks", op, fix="move it into a tile.launch")
