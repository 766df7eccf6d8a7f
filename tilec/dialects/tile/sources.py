"""Ops that make a tensor from nothing."""

from __future__ import annotations

import math
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    TensorType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, opt_operand_def, prop_def, result_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from tilec.dialects.dense import parse_dense, print_dense
from tilec.dialects.operands import parse_value
from tilec.dialects.tile.base import TensorOp
from tilec.dialects.tile.syntax import integer, parse_number, spell_number
from tilec.dialects.tile.types import Element, element_of, shape_of
from tilec.dialects.traits import AllocatesResult
from tilec.support.diagnostics import Error


def _parse_tail(parser: Parser) -> tuple[dict[str, Attribute], Attribute]:
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    return attributes, parser.parse_type()


def _print_tail(printer: Printer, op: TensorOp) -> None:
    printer.print_op_attributes(op.attributes)
    printer.print_string(" : ")
    printer.print_attribute(op.result.type)


def scalar_attr(number: float, element: Element) -> FloatAttr | IntegerAttr:
    if isinstance(element, AnyFloat):
        try:
            return FloatAttr(float(number), element)
        except OverflowError:
            return FloatAttr(math.copysign(math.inf, number), element)
    if not math.isfinite(number) or number != int(number):
        raise Error(f"{number} is not a value of {element}", fix="give a whole number")
    return IntegerAttr(int(number), element)


@irdl_op_definition
class FillOp(TensorOp):
    """One value everywhere: `%half = tile.fill 0.5 : tensor<8x8xf32>`. Also `inf`, `-inf` and `nan`."""

    name = "tile.fill"
    value = prop_def(FloatAttr | IntegerAttr)

    def __init__(self, number: float, type: Attribute) -> None:
        super().__init__([], type, value=scalar_attr(number, element_of(type)))

    @property
    def number(self) -> float:
        data = self.value.value.data
        return abs(data) if element_of(self.result).bitwidth == 1 else data

    def check(self) -> None:
        if self.value.type != element_of(self.result):
            raise Error(f"the value is {self.value.type}, but the tensor holds {element_of(self.result)}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        number = parse_number(parser)
        attributes, type = _parse_tail(parser)
        op = cls(number, type)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {spell_number(self.value)}")
        _print_tail(printer, self)


@irdl_op_definition
class ConstantOp(TensorOp):
    """Data that the program carries, placed in DRAM: `%w = tile.constant dense<[1.0, 2.0]> : tensor<2xf32>`."""

    name = "tile.constant"
    ANYWHERE: ClassVar = True
    value = prop_def(DenseIntOrFPElementsAttr)

    def __init__(self, value: DenseIntOrFPElementsAttr) -> None:
        super().__init__([], value.type, value=value)

    def check(self) -> None:
        self.expect_shape(shape_of(self.value.type))
        self.expect_one_element_type(self.value.type, self.result)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        value = parse_dense(parser) if parser.parse_optional_keyword("dense") else parser.parse_attribute()
        if not isinstance(value, DenseIntOrFPElementsAttr):
            raise Error("tile.constant takes dense elements", fix="write dense<[...]> : tensor<...>")
        op = cls(value)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        printer.print_string(" ")
        print_dense(printer, self.value)


@irdl_op_definition
class IotaOp(TensorOp):
    """Each element's index along one axis, plus an optional start: `tile.iota axis 1 from %n : ...`."""

    name = "tile.iota"
    start = opt_operand_def(IndexType)
    along = prop_def(IntegerAttr, prop_name="axis")

    def __init__(self, axis: int, type: Attribute, start: SSAValue | None = None) -> None:
        super().__init__([start], type, axis=integer(axis))

    @property
    def axis(self) -> int:
        return self.along.value.data

    def check(self) -> None:
        self.expect_axis(self.axis, len(self.shape))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.parse_keyword("axis")
        axis = parser.parse_integer()
        start = parse_value(parser) if parser.parse_optional_keyword("from") else None
        attributes, type = _parse_tail(parser)
        op = cls(axis, type, start)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" axis {self.axis}")
        if self.start is not None:
            printer.print_string(" from ")
            printer.print_operand(self.start)
        _print_tail(printer, self)


@irdl_op_definition
class AccumulatorOp(IRDLOperation):
    """Zeros in the matrix unit's accumulator: what the first `tile.matmul ... into` adds to."""

    name = "tile.accumulator"
    result = result_def(TensorType)
    assembly_format = "attr-dict `:` type($result)"
    traits = traits_def(AllocatesResult())

    def __init__(self, type: TensorType) -> None:
        super().__init__(result_types=[type])

    def verify_(self) -> None:
        if len(shape_of(self.result)) != 2 or element_of(self.result).bitwidth < 32:
            raise Error("an accumulator is a rank-2 block of f32 or i32", self, fix="widen its elements")
