"""The pass that takes linalg on tensors to `tile`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import linalg, tile
from tilec.ir.builder import Builder
from tilec.ir.rewriting import erase_unused, replace
from tilec.passes.linalg.reductions import ReducingNest
from tilec.passes.linalg.scalars import ScalarTranslator, refuse
from tilec.passes.linalg.tensors import RULES
from tilec.support.diagnostics import Error, located


@dataclass(frozen=True)
class ConvertLinalgToTile(ModulePass):
    """Turns `linalg` and `tensor` ops, and `arith` and `math` ops on tensors, into `tile` ops on whole tensors.

    Shapes must be static. What has no counterpart in `tile` is refused by name.
    """

    name = "convert-linalg-to-tile"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        by_block: dict[Block | None, ScalarTranslator] = {}  # ops in one block share what they build
        for foreign in [each for each in op.walk() if _is_foreign(each)]:
            out = by_block.setdefault(foreign.parent, ScalarTranslator(builder := Builder.before(foreign)))
            out.builder = builder
            with located(foreign):
                _convert(out, foreign)
        erase_unused(op)
        for left in op.walk():
            if left.dialect_name() in ("linalg", "tensor"):
                refuse(left)


def _is_foreign(op: Operation) -> bool:
    gives_tensors = any(isinstance(type, TensorType) for type in op.result_types)
    return gives_tensors and op.dialect_name() in ("linalg", "tensor", "arith", "math")


def _convert(out: ScalarTranslator, op: Operation) -> None:
    for value in (*op.operands, *op.results):
        if isinstance(value.type, TensorType):
            tile.check_tensor(value)
    values = zip(_translate(out, op), op.results, strict=True)
    replace(op, *[_as_declared(out, op, value, result) for value, result in values])


def _translate(out: ScalarTranslator, op: Operation) -> Sequence[SSAValue]:
    if isinstance(op, linalg.StructuredOp):
        return ReducingNest(op, out).results()
    if (rule := RULES.find(type(op))) is not None:
        return [rule(out, op)]
    if op.dialect_name() == "tensor":
        refuse(op)
    operands = [x if isinstance(x.type, TensorType) else out.scalar(x) for x in op.operands]
    return [out.broadcast(out.apply(op, operands), tile.shape_of(op.results[0]))]


def _as_declared(out: ScalarTranslator, op: Operation, value: SSAValue, result: SSAValue) -> SSAValue:
    """`value` in the layout of `result`."""
    element = tile.element_of(result)
    if (tile.shape_of(value), tile.element_of(value)) != (tile.shape_of(result), element):
        raise Error(f"{op.name} gives {value.type} here, not {result.type}", fix="correct the result type")
    return (
        value if value.type == result.type else out.emit(tile.CastOp(value, element, tile.layout_of(result)))
    )
