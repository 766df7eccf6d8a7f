"""Ops on each element of `vec` tiles of one type. Integers wrap, and a NaN wins a maximum or minimum."""

from __future__ import annotations

from abc import ABC
from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import AnyFloat, FloatAttr, IndexType, IntegerAttr, IntegerType, StringAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import AlwaysSpeculatable

from tilec.dialects.operands import parse_value
from tilec.dialects.pto.capacity import TakesRegister
from tilec.dialects.pto.types import Location, TileType, expect_location, tile_of
from tilec.dialects.tile.base import expect_declared_type
from tilec.dialects.tile.elementwise import PREDICATES, OpT, define_function
from tilec.dialects.tile.functions import FLOATS, PRIMITIVES
from tilec.dialects.tile.sources import scalar_attr
from tilec.dialects.tile.syntax import WORD, parse_number, spell_number
from tilec.support.diagnostics import Error, suggest

Scalar = FloatAttr | IntegerAttr


class ElementwiseOperation(IRDLOperation, ABC):
    """Written `pto.op [predicate] operands [, scalar] : type`."""

    T: ClassVar = VarConstraint("T", base(TileType))
    FLOAT_ONLY: ClassVar[bool] = False

    result = result_def(T)
    traits = traits_def(TakesRegister(), AlwaysSpeculatable())

    def __init__(self, operands: Sequence[SSAValue], type: Attribute, **properties: Attribute) -> None:
        super().__init__(operands=operands, result_types=[type], properties=properties)

    def verify_(self) -> None:
        expect_location(self, "type", self.result, Location.VEC)
        type = tile_of(self.result)
        if self.FLOAT_ONLY and not type.data_type.is_float:
            message = f"{self.name} is defined on floats, not on {type.element_type}"
            raise Error(message, self, fix="convert with pto.tcvt", kind="tile-type")
        scalar = self.properties.get("scalar")
        if isinstance(scalar, Scalar) and scalar.type != type.element_type:
            raise Error(f"the scalar is {scalar.type}, but the tile holds {type.element_type}", self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        declared = cls.get_irdl_definition()
        properties = {"predicate": WORD.parse(parser)} if "predicate" in declared.properties else {}
        operands: list[SSAValue] = []
        for position in range(len(declared.operands)):
            operands.append(parse_value(parser))
            if position + 1 < len(declared.operands) or "scalar" in declared.properties:
                parser.parse_punctuation(",")
        number = parse_number(parser) if "scalar" in declared.properties else None
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        if not isinstance(type := parser.parse_type(), TileType):
            raise Error(
                f"{cls.name} works on tiles, not on {type}", fix="use a type like !pto.tile<16x16xf32>"
            )
        for operand in operands:
            expect_declared_type(operand, IndexType() if cls.name == TCIOp.name else type)
        if number is not None:
            properties["scalar"] = _scalar(number, type)
        return cls.create(
            operands=operands, result_types=[type], properties=properties, attributes=attributes
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        if isinstance(predicate := self.properties.get("predicate"), StringAttr):
            printer.print_string(f"{predicate.data} ")
        printer.print_list(self.operands, printer.print_operand)
        if isinstance(scalar := self.properties.get("scalar"), Scalar):
            printer.print_string(", " * bool(self.operands) + spell_number(scalar))
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.result.type)


def _scalar(number: float, type: TileType) -> Scalar:
    if not isinstance(type.element_type, AnyFloat | IntegerType):
        raise Error(f"the encoding of {type.element_type} is not published, so it has no scalars")
    return scalar_attr(number, type.element_type)


class UnaryOperation(ElementwiseOperation, ABC):
    input = operand_def(ElementwiseOperation.T)

    def __init__(self, input: SSAValue) -> None:
        super().__init__([input], input.type)


class BinaryOperation(ElementwiseOperation, ABC):
    lhs = operand_def(ElementwiseOperation.T)
    rhs = operand_def(ElementwiseOperation.T)

    def __init__(self, lhs: SSAValue, rhs: SSAValue) -> None:
        super().__init__([lhs, rhs], lhs.type)


class ScalarOperation(ElementwiseOperation, ABC):
    input = operand_def(ElementwiseOperation.T)
    scalar = prop_def(Scalar)

    def __init__(self, input: SSAValue, number: float) -> None:
        super().__init__([input], input.type, scalar=_scalar(number, tile_of(input)))


def _op_for(function: str, base: type[OpT]) -> type[OpT]:
    """The op that the table of functions names, or its twin that takes a scalar as its second operand."""
    row = PRIMITIVES[function]
    assert isinstance(row.pto, str)
    name, stem, meaning = f"pto.{row.pto}", row.pto[1:].title(), row.meaning
    if base is ScalarOperation:
        meaning = f"`{name}` of a tile and a scalar: `{name}s %x, 1.5 : !pto.tile<16x16xf32>`."
        name, stem = f"{name}s", f"{stem}S"
    return define_function(f"T{stem}Op", base, name, meaning, FLOAT_ONLY=row.domain is FLOATS)


TNegOp = _op_for("neg", UnaryOperation)
TAbsOp = _op_for("abs", UnaryOperation)
TExpOp = _op_for("exp", UnaryOperation)
TLogOp = _op_for("log", UnaryOperation)
TSqrtOp = _op_for("sqrt", UnaryOperation)
TRsqrtOp = _op_for("rsqrt", UnaryOperation)
TRecipOp = _op_for("reciprocal", UnaryOperation)
TAddOp = _op_for("add", BinaryOperation)
TSubOp = _op_for("sub", BinaryOperation)
TMulOp = _op_for("mul", BinaryOperation)
TDivOp = _op_for("div", BinaryOperation)
TMaxOp = _op_for("maximum", BinaryOperation)
TMinOp = _op_for("minimum", BinaryOperation)
TAddSOp = _op_for("add", ScalarOperation)
TMulSOp = _op_for("mul", ScalarOperation)
TDivSOp = _op_for("div", ScalarOperation)
TMaxSOp = _op_for("maximum", ScalarOperation)
TMinSOp = _op_for("minimum", ScalarOperation)


@irdl_op_definition
class TReluOp(UnaryOperation):
    """`x` where it is positive, and zero elsewhere."""

    name = "pto.trelu"


@irdl_op_definition
class TCmpOp(ElementwiseOperation):
    """1 where the comparison holds and 0 elsewhere: `pto.tcmp lt %a, %b : !pto.tile<16x16xf32>`."""

    name = "pto.tcmp"
    lhs = operand_def(ElementwiseOperation.T)
    rhs = operand_def(ElementwiseOperation.T)
    predicate = prop_def(StringAttr)

    def __init__(self, predicate: str, lhs: SSAValue, rhs: SSAValue) -> None:
        super().__init__([lhs, rhs], lhs.type, predicate=StringAttr(predicate))

    def verify_(self) -> None:
        super().verify_()
        if (word := self.predicate.data) not in PREDICATES:
            raise Error(f"{self.name} does not know '{word}'", self, fix=suggest(word, PREDICATES))


@irdl_op_definition
class TSelOp(ElementwiseOperation):
    """`if_true` where the mask is not zero, else `if_false`. The value not chosen has no effect."""

    name = "pto.tsel"
    mask = operand_def(ElementwiseOperation.T)
    if_true = operand_def(ElementwiseOperation.T)
    if_false = operand_def(ElementwiseOperation.T)

    def __init__(self, mask: SSAValue, if_true: SSAValue, if_false: SSAValue) -> None:
        super().__init__([mask, if_true, if_false], if_true.type)


@irdl_op_definition
class TExpandSOp(ElementwiseOperation):
    """One scalar everywhere: `pto.texpands 0.0 : !pto.tile<16x16xf32>`."""

    name = "pto.texpands"
    scalar = prop_def(Scalar)

    def __init__(self, number: float, type: TileType) -> None:
        super().__init__([], type, scalar=_scalar(number, type))


@irdl_op_definition
class TCIOp(ElementwiseOperation):
    """Consecutive integers from an index, along each row: `pto.tci %n : !pto.tile<1x32xi32>`."""

    name = "pto.tci"
    start = operand_def(IndexType)

    def __init__(self, start: SSAValue, type: TileType) -> None:
        super().__init__([start], type)
