"""Carries NaN to the ops that ask about it, on a target that would lose it on the way."""

import math
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, f32
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.config import functions_of
from tilec.dialects.tile.elementwise import function_of
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula, uniform_value
from tilec.ir.rewriting import erase_unused
from tilec.passes.tile.target import target_of
from tilec.support.diagnostics import warn

_MOVES = (tile.BroadcastOp, tile.ReshapeOp, tile.TransposeOp, tile.SliceOp, tile.ConcatOp)
_PASS_NAN_ON = (tile.ElementwiseOp, tile.ReduceOp, *_MOVES)
PRODUCTS = (tile.MatmulOp, tile.MaskedMatmulOp, tile.AttentionOp, tile.Conv2dOp)


@dataclass(frozen=True)
class KeepNans(ModulePass):
    """Computes the operand of each `isnan`, `isinf` and `isfinite` again, in f32 and with its NaNs put back.

    Those are `x != x` and the comparisons of `abs(x)` with infinity. A tensor whose type loses NaN becomes
    `select(x != x, nan, x)`, since the target can make that one test on the stored bits.
    """

    name = "tile-keep-nans"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if lossy := target_of(op).limits.loses_nan:
            for function in functions_of(op):
                if questions := [each for each in function.body.ops if asks_about_nan(each)]:
                    _Restorer(lossy).restore(function, questions)
                    erase_unused(function)


def asks_about_nan(op: Operation) -> bool:
    if not isinstance(op, tile.CompareOp):
        return False
    return op.lhs is op.rhs or (isinstance(op.lhs.owner, tile.AbsOp) and uniform_value(op.rhs) == math.inf)


class _Restorer:
    def __init__(self, lossy: tuple[str, ...]) -> None:
        self.lossy = lossy
        self.copies: dict[SSAValue, SSAValue] = {}

    def restore(self, function: func.FuncOp, questions: list[Operation]) -> None:
        """Copy the backward slice of the questions, each op after its original."""
        needed = {operand for question in questions for operand in question.operands}
        for op in reversed(function.body.ops):
            if isinstance(op, _PASS_NAN_ON) and op.result in needed:
                needed.update(op.operands)
        for op in list(function.body.ops):
            if op in questions:
                is_on_stored_bits = op.operands[0] is op.operands[1] and op.operands[0] not in self.copies
                op.operands = op.operands if is_on_stored_bits else self._operands(op)
            elif isinstance(op, _PASS_NAN_ON) and op.result in needed:
                self.copies[op.result] = self._copy(op)
            elif isinstance(op, PRODUCTS) and op.result in needed:
                warn("a NaN does not come through this product, and a later op asks for it", op)

    def _operands(self, op: Operation) -> list[SSAValue]:
        builder = Builder.before(op)
        new = {x: self.copies.get(x) or self._source(Formula(x, builder)) for x in dict.fromkeys(op.operands)}
        return [new[operand] for operand in op.operands]

    def _source(self, x: Formula) -> SSAValue:
        if str(x.element) not in self.lossy:
            return x.value
        if (number := uniform_value(x.value)) is not None:
            return x.build(tile.FillOp(number, tile.tensor(x.shape, f32))).value
        is_computed = isinstance(x.value.owner, (tile.IotaOp, *PRODUCTS))
        return (x.cast(f32) if is_computed else _keeping_nan(x, x.cast(f32))).value

    def _copy(self, op: tile.TensorOp) -> SSAValue:
        """`op` on the new operands, or `op` itself if that changes nothing."""
        operands, result = self._operands(op), Formula(op.result, Builder.after(op))
        element = f32 if str(result.element) in self.lossy else result.element
        if operands != list(op.operands) or element != result.element:
            kind = tile.CastOp if isinstance(op, tile.ConversionOp) else type(op)
            types = [tile.tensor(op.shape, element)]
            result = result.build(
                kind.create(operands=operands, result_types=types, properties={**op.properties})
            )
        if isinstance(op, tile.UnaryOp) and (row := function_of(op)) and row.name in self.lossy:
            result = _keeping_nan(Formula(operands[0], result.inserter), result)
        return result.value


def _keeping_nan(x: Formula, otherwise: Formula) -> Formula:
    return otherwise.full(math.nan).where(x.compare("ne", x), otherwise)
