"""Ops that work on each element alone. On whole tensors they broadcast as NumPy does."""

from __future__ import annotations

from abc import ABC
from typing import Any, ClassVar, TypeVar, cast

from xdsl.dialects.builtin import IntegerAttr, StringAttr, TensorType, i1
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, prop_def

from tilec.dialects.tile.base import TensorOp
from tilec.dialects.tile.functions import COMPARISON, FLOATS, PRIMITIVES, Primitive
from tilec.dialects.tile.syntax import INTEGER, integer
from tilec.dialects.tile.types import (
    FP8_TYPES,
    Element,
    TiledAttr,
    broadcast_shape,
    element_of,
    is_float,
    layout_of,
    shape_of,
    tensor,
)
from tilec.support.diagnostics import Error

OpT = TypeVar("OpT", bound=IRDLOperation)

PREDICATES = tuple(name for name, row in PRIMITIVES.items() if row.domain is COMPARISON)


class ElementwiseOp(TensorOp, ABC):
    def __init__(self, operands: list[SSAValue], element: Element, **properties: Attribute) -> None:
        super().__init__(operands, tensor(broadcast_shape(*map(shape_of, operands)), element), **properties)

    def check(self) -> None:
        self.expect_shape(broadcast_shape(*map(shape_of, self.operands)))
        self.check_elements()
        if (row := function_of(self)) and row.domain is FLOATS:
            self.expect_floats()

    def check_elements(self) -> None:
        self.expect_one_element_type(*self.operands, self.result)


class UnaryOp(ElementwiseOp, ABC):
    input = operand_def(TensorType)

    def __init__(self, input: SSAValue) -> None:
        super().__init__([input], element_of(input))


class BinaryOp(ElementwiseOp, ABC):
    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)

    def __init__(self, lhs: SSAValue, rhs: SSAValue) -> None:
        super().__init__([lhs, rhs], element_of(lhs))


def define_function(class_name: str, base: type[OpT], name: str, meaning: str, **constants: Any) -> type[OpT]:
    """An op that differs from its siblings only in its row of the table. It belongs to the module of `base`."""
    fields = {"name": name, "__doc__": meaning, "__module__": base.__module__, **constants}
    fields["__annotations__"] = dict.fromkeys(constants, ClassVar[Any])
    return irdl_op_definition(cast(type[OpT], type(class_name, (base,), fields)))


def _op_for(row: Primitive, base: type[OpT]) -> type[OpT]:
    return define_function(f"{row.name.title().replace('_', '')}Op", base, f"tile.{row.name}", row.meaning)


_ROWS = [row for row in PRIMITIVES.values() if row.domain is not COMPARISON]
_UNARY = {row.name: _op_for(row, UnaryOp) for row in _ROWS if row.arity == 1}
_BINARY = {row.name: _op_for(row, BinaryOp) for row in _ROWS if row.arity == 2}
FUNCTION_OPS: dict[str, type[Any]] = _UNARY | _BINARY
globals().update({kind.__name__: kind for kind in FUNCTION_OPS.values()})  # where pickle looks for them

# A new row needs a line here only if typed code must name its op.
NegOp = _UNARY["neg"]
AbsOp = _UNARY["abs"]
ExpOp = _UNARY["exp"]
LogOp = _UNARY["log"]
SqrtOp = _UNARY["sqrt"]
RsqrtOp = _UNARY["rsqrt"]
ReciprocalOp = _UNARY["reciprocal"]
TanhOp = _UNARY["tanh"]
SigmoidOp = _UNARY["sigmoid"]
RoughGeluOp = _UNARY["rough_gelu"]
FloorOp = _UNARY["floor"]
RoundBf16Op = _UNARY["round_bf16"]
RoundF16Op = _UNARY["round_f16"]
AddOp = _BINARY["add"]
SubOp = _BINARY["sub"]
MulOp = _BINARY["mul"]
DivOp = _BINARY["div"]
MaximumOp = _BINARY["maximum"]
MinimumOp = _BINARY["minimum"]


def function_of(op: ElementwiseOp) -> Primitive | None:
    """The op's row in the table of functions, if it has one."""
    return PRIMITIVES.get(op.predicate.data if isinstance(op, CompareOp) else op.name.removeprefix("tile."))


@irdl_op_definition
class PowOp(ElementwiseOp):
    """An integer power, which becomes multiplications: `tile.pow %x exponent 3 : tensor<8xf32>`."""

    name = "tile.pow"
    CLAUSES: ClassVar = {"exponent": INTEGER}
    input = operand_def(TensorType)
    exponent = prop_def(IntegerAttr)

    def __init__(self, input: SSAValue, exponent: int) -> None:
        super().__init__([input], element_of(input), exponent=integer(exponent))

    def check(self) -> None:
        super().check()
        if self.exponent.value.data < 0 and not is_float(element_of(self.input)):
            raise Error("an integer cannot be raised to a negative power", fix="cast it to a float first")


@irdl_op_definition
class CompareOp(ElementwiseOp):
    """1 where the comparison holds and 0 elsewhere, in any element type: `tile.compare lt %a, %b : ...`."""

    name = "tile.compare"
    MODE: ClassVar = "predicate"
    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)
    predicate = prop_def(StringAttr)

    def __init__(self, predicate: str, lhs: SSAValue, rhs: SSAValue, element: Element = i1) -> None:
        super().__init__([lhs, rhs], element, predicate=StringAttr(predicate))

    def check_elements(self) -> None:
        self.expect_word(self.predicate, PREDICATES)
        self.expect_one_element_type(self.lhs, self.rhs)


@irdl_op_definition
class SelectOp(ElementwiseOp):
    """`if_true` where the condition is not zero, else `if_false`. The value not chosen has no effect."""

    name = "tile.select"
    condition = operand_def(TensorType)
    if_true = operand_def(TensorType)
    if_false = operand_def(TensorType)

    def __init__(self, condition: SSAValue, if_true: SSAValue, if_false: SSAValue) -> None:
        super().__init__([condition, if_true, if_false], element_of(if_true))

    def check_elements(self) -> None:
        self.expect_one_element_type(self.if_true, self.if_false, self.result)


class ConversionOp(ElementwiseOp, ABC):
    """The same values in another element type or layout."""

    input = operand_def(TensorType)

    def __init__(self, input: SSAValue, element: Element, layout: TiledAttr | None = None) -> None:
        TensorOp.__init__(self, [input], tensor(shape_of(input), element, layout))

    def check_elements(self) -> None:
        pass


@irdl_op_definition
class CastOp(ConversionOp):
    """Floats round to nearest even, integers wrap, and floats become integers by truncating and saturating."""

    name = "tile.cast"


@irdl_op_definition
class TilizeOp(ConversionOp):
    """A row-major tensor as 32x32 tiles, in the format of the result type."""

    name = "tile.tilize"

    def check_elements(self) -> None:
        if layout_of(self.result) is None:
            raise Error("tile.tilize gives a tiled tensor", fix="add #tile.tiled to the result type")


@irdl_op_definition
class UntilizeOp(ConversionOp):
    """A tiled tensor as rows, in the element type of the result."""

    name = "tile.untilize"

    def check_elements(self) -> None:
        if layout_of(self.result) is not None:
            raise Error("tile.untilize gives a row-major tensor", fix="drop #tile.tiled from the result type")


@irdl_op_definition
class DecodeOp(ElementwiseOp):
    """The floats that bytes stand for: `tile.decode f8E4M3FN %w : tensor<8xui8> -> tensor<8xbf16>`.

    The encoding is `i8`, `f8E4M3FN` or `f8E5M2`.
    """

    name = "tile.decode"
    MODE: ClassVar = "encoding"
    input = operand_def(TensorType)
    encoding = prop_def(StringAttr)

    def __init__(self, input: SSAValue, encoding: str, element: Element) -> None:
        super().__init__([input], element, encoding=StringAttr(encoding))

    def check_elements(self) -> None:
        self.expect_word(self.encoding, ["i8", *map(str, FP8_TYPES)])
        self.expect_floats()
        if str(element := element_of(self.input)) != "ui8":
            raise Error(f"tile.decode takes ui8, not {element}", fix="use tile.cast")
