"""Ops that sum or compare along an axis: reductions and matrix products."""

from __future__ import annotations

from abc import ABC
from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr, StringAttr, TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, opt_prop_def, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from tilec.dialects.operands import parse_value
from tilec.dialects.tile.base import TensorOp, expect_declared_type
from tilec.dialects.tile.syntax import INTEGER, WORD, integer
from tilec.dialects.tile.types import (
    Element,
    Shape,
    broadcast_shape,
    element_of,
    is_float,
    shape_of,
    spell_shape,
    tensor,
)
from tilec.support.diagnostics import Error
from tilec.support.options import ORDERS

REDUCTIONS = ("sum", "max", "min", "mean")


@irdl_op_definition
class ReduceOp(TensorOp):
    """`tile.reduce sum %x axis 1 : ...`, or `max`, `min` or `mean`. The result drops the axis or keeps it as 1."""

    name = "tile.reduce"
    MODE: ClassVar = "kind"
    CLAUSES: ClassVar = {"axis": INTEGER}
    input = operand_def(TensorType)
    kind = prop_def(StringAttr)
    along = prop_def(IntegerAttr, prop_name="axis")

    def __init__(self, kind: str, input: SSAValue, axis: int, keepdims: bool = True) -> None:
        type = tensor(_reduced(shape_of(input), axis, keepdims), element_of(input))
        super().__init__([input], type, kind=StringAttr(kind), axis=integer(axis))

    @property
    def axis(self) -> int:
        return self.along.value.data

    @property
    def keepdims(self) -> bool:
        return len(self.shape) == len(shape_of(self.input))

    def check(self) -> None:
        self.expect_word(self.kind, REDUCTIONS)
        self.expect_axis(self.axis, len(shape_of(self.input)))
        self.expect_shape(_reduced(shape_of(self.input), self.axis, self.keepdims))
        self.expect_one_element_type(self.input, self.result)
        if self.kind.data == "mean":
            self.expect_floats()


def _reduced(shape: Shape, axis: int, keepdims: bool) -> Shape:
    return (*shape[:axis], *[1] * keepdims, *shape[axis + 1 :])


class ScheduledOp(TensorOp, ABC):
    """An op whose tile `order` and `split_k` may be given, in place of the options or the compiler's choice."""

    CLAUSES: ClassVar = {"order": WORD, "split_k": INTEGER}
    order = opt_prop_def(StringAttr)
    split_k = opt_prop_def(IntegerAttr)

    def schedule(self, order: str | None, split_k: int | None) -> None:
        if order is not None:
            self.order = StringAttr(order)
        if split_k is not None:
            self.split_k = integer(split_k)

    def check(self) -> None:
        self.expect_word(self.order, ORDERS)
        if self.split_k is not None and self.split_k.value.data < 1:
            raise Error(f"split_k cannot be {self.split_k.value.data}", fix="give at least 1")

    def expect_one_number_kind(self, *values: SSAValue) -> None:
        if len({is_float(element_of(value)) for value in values}) > 1:
            raise Error(f"{self.name} cannot mix floats and integers", fix="convert with tile.cast")


def product_shape(lhs: SSAValue, rhs: SSAValue) -> Shape:
    left, right = shape_of(lhs), shape_of(rhs)
    what = f"cannot multiply {spell_shape(left)} by {spell_shape(right)}"
    if min(len(left), len(right)) < 2:
        raise Error(f"{what}: both need at least two axes", fix="reshape a vector to 1xK or Kx1")
    if left[-1] != right[-2]:
        raise Error(
            f"{what}: the left has {left[-1]} columns and the right has {right[-2]} rows",
            fix="make the two equal",
        )
    return (*broadcast_shape(left[:-2], right[:-2]), left[-2], right[-1])


@irdl_op_definition
class MatmulOp(ScheduledOp):
    """A matrix product, summed in at least 32 bits. Leading axes are a batch, and broadcast.

    On blocks, `tile.matmul %a, %b into %acc` adds the product to an accumulator.
    """

    name = "tile.matmul"
    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)
    into = opt_operand_def(TensorType)

    def __init__(
        self, lhs: SSAValue, rhs: SSAValue, element: Element | None = None, into: SSAValue | None = None
    ) -> None:
        element = element or element_of(lhs if into is None else into)
        type: Attribute = tensor(product_shape(lhs, rhs), element)
        super().__init__([lhs, rhs, into], type)

    def check(self) -> None:
        super().check()
        self.expect_shape(product_shape(self.lhs, self.rhs))
        self.expect_one_number_kind(self.lhs, self.rhs, self.result)
        if self.into is not None:
            expect_declared_type(self.into, self.result.type)

    @classmethod
    def parse_operands(cls, parser: Parser) -> list[SSAValue]:
        operands = super().parse_operands(parser)
        if len(operands) != 2:
            raise Error(f"tile.matmul takes two operands, not {len(operands)}")
        return [*operands, parse_value(parser)] if parser.parse_optional_keyword("into") else operands

    def print_operands(self, printer: Printer) -> None:
        printer.print_list(self.typed_operands, printer.print_operand)
        if self.into is not None:
            printer.print_string(" into ")
            printer.print_operand(self.into)

    @property
    def typed_operands(self) -> Sequence[SSAValue]:
        return self.operands[:2]

    @property
    def always_spells_types(self) -> bool:
        return True
