"""The base of the ops that compute a tensor from tensors."""

from __future__ import annotations

from abc import ABC
from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import StringAttr, TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import IRDLOperation, result_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from tilec.dialects.operands import parse_value
from tilec.dialects.tile.syntax import WORD, Clause, parse_clauses, print_clauses
from tilec.dialects.tile.types import Shape, Typed, check_tensor, element_of, is_float, shape_of, spell_shape
from tilec.support.diagnostics import Error, located, suggest


class TensorOp(IRDLOperation, ABC):
    """A pure op on tensors. The syntax needs only one type where they are equal.

    An op with further results, which have the shape of the first, declares `result` again ahead of them.
    """

    MODE: ClassVar[str | None] = None
    """The property that is written before the operands."""
    CLAUSES: ClassVar[Mapping[str, Clause]] = {}
    ANYWHERE: ClassVar[bool] = False
    """Whether its tensors may be in L1, or in shards."""

    result = result_def(TensorType)
    traits = traits_def(Pure())

    def __init__(
        self,
        operands: Sequence[SSAValue | None],
        result_type: Attribute,
        *other_types: Attribute,
        **properties: Attribute | None,
    ) -> None:
        super().__init__(operands=operands, result_types=[result_type, *other_types], properties=properties)

    @property
    def shape(self) -> Shape:
        return shape_of(self.result)

    def check(self) -> None:
        """Raise if the operands, the result and the properties disagree."""

    def verify_(self) -> None:
        with located(self):
            for value in (*self.operands, *self.results):
                if isinstance(value.type, TensorType):
                    check_tensor(value, self.ANYWHERE)
            self.check()

    def expect_shape(self, shape: Sequence[int]) -> None:
        if self.shape != tuple(shape):
            raise Error(
                f"{self.name} gives {spell_shape(shape)} here, but its result is declared as "
                f"{spell_shape(self.shape)}",
                fix="correct the result type",
            )

    def expect_one_element_type(self, *values: Typed) -> None:
        elements = list(dict.fromkeys(map(element_of, values)))
        if len(elements) > 1:
            raise Error(
                f"{self.name} needs one element type, not {' and '.join(map(str, elements))}",
                fix="convert with tile.cast",
            )

    def expect_floats(self) -> None:
        if not is_float(element := element_of(self.result)):
            raise Error(f"{self.name} is defined on floats, not on {element}", fix="convert with tile.cast")

    def expect_axis(self, axis: int, rank: int) -> None:
        if not 0 <= axis < rank:
            raise Error(f"{self.name} has no axis {axis} at rank {rank}", fix="count axes from 0")

    def expect_word(self, word: StringAttr | None, known: Collection[str]) -> None:
        if word is not None and word.data not in known:
            raise Error(f"{self.name} does not know '{word.data}'", fix=suggest(word.data, known))

    @classmethod
    def parse_operands(cls, parser: Parser) -> list[SSAValue]:
        return parser.parse_comma_separated_list(Parser.Delimiter.NONE, lambda: parse_value(parser))

    def print_operands(self, printer: Printer) -> None:
        printer.print_list(self.operands, printer.print_operand)

    @property
    def typed_operands(self) -> Sequence[SSAValue]:
        """The operands whose types the syntax spells out."""
        return self.operands

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties = {cls.MODE: WORD.parse(parser)} if cls.MODE else {}
        operands = cls.parse_operands(parser)
        properties |= parse_clauses(parser, cls.CLAUSES)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = _parse_types(parser)
        result_types = _parse_types(parser) if parser.parse_optional_punctuation("->") else []
        if len(types) == 1:
            types, result_types = types * len(operands), result_types or types
        if not result_types:
            parser.raise_error("expected '->' and the result's type")
        op = cls.create(
            operands=operands, result_types=result_types, properties=properties, attributes=attributes
        )
        if len(types) < len(op.typed_operands):
            raise Error(f"{cls.name} has {len(op.typed_operands)} operands here", fix="give a type for each")
        for operand, declared in zip(op.typed_operands, types, strict=False):
            expect_declared_type(operand, declared)
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        if self.MODE:
            WORD.print(printer, self.properties[self.MODE])
            printer.print_string(" ")
        self.print_operands(printer)
        print_clauses(printer, self, self.CLAUSES)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        types = [operand.type for operand in self.typed_operands]
        if self.always_spells_types or any(type != self.result.type for type in types):
            printer.print_list(types, printer.print_attribute)
            printer.print_string(" -> ")
        printer.print_list(self.result_types, printer.print_attribute)

    @property
    def always_spells_types(self) -> bool:
        return len(self.results) > 1


def _parse_types(parser: Parser) -> list[Attribute]:
    return parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)


def expect_declared_type(value: SSAValue, declared: Attribute) -> None:
    if value.type != declared:
        name = f"%{value.name_hint}" if value.name_hint else "this operand"
        raise Error(f"{name} is {value.type}, but is used as {declared}", fix="make the two types agree")
