"""The base of all instructions, which read and print as their calls in `nki.isa` do:

    nki.tensor_scalar(dst=%y, data=%x, op0=multiply, operand0=0.5)

A keyword names an operand or a property. Where it takes either a value or a literal, the
literal is kept in the property `<keyword>_literal`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import ClassVar, Self, cast

from xdsl.dialects.builtin import ArrayAttr, BoolAttr, FloatAttr, IntegerAttr, ShapedType, f32, f64, i1, i32
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation, OptionalDef, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind

from tilec.dialects.config import chip_of
from tilec.dialects.nki import rules
from tilec.dialects.nki.attributes import MEMBERS, Engine, EngineAttr, Mode, ModeAttr, Operator, OperatorAttr
from tilec.dialects.operands import defined
from tilec.dialects.tile.sources import scalar_attr
from tilec.dialects.tile.syntax import spell_number
from tilec.hardware.nki import NeuronCore
from tilec.support.diagnostics import Error

Literal = bool | int | float | Operator | Engine | Mode | tuple["Literal", ...]
Argument = SSAValue | Literal

_WORDS: Mapping[str, Literal] = {"true": True, "false": False, "inf": math.inf, "nan": math.nan, **MEMBERS}


class _AccessesBuffers(MemoryEffect):
    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        assert isinstance(op, Instruction)
        reads = {EffectInstance(MemoryEffectKind.READ, buffer) for buffer in op.reads}
        return reads | {EffectInstance(MemoryEffectKind.WRITE, buffer) for buffer in op.writes}


class Instruction(IRDLOperation, ABC):
    """One `nki.isa` call. It has no result: it writes into its first argument, `dst`."""

    KEYWORDS: ClassVar[tuple[str, ...]]
    """The parameters, in the order of the call's signature."""
    OUTPUTS: ClassVar[tuple[str, ...]] = ("dst",)
    ENGINES: ClassVar[tuple[Engine, ...]]
    """The engines that can run it, the usual one first."""
    PAIRED: ClassVar[tuple[str, ...]] = ()
    """Two whole inputs. At most one is in PSUM, and in SBUF they start on the same partition."""
    GENERATION: ClassVar[int] = 2
    """The first NeuronCore that has it."""

    traits = traits_def(_AccessesBuffers())

    def __init__(self, **arguments: Argument | None) -> None:
        operands: dict[str, SSAValue | None] = dict.fromkeys(
            name for name, _ in self.get_irdl_definition().operands
        )
        properties: dict[str, Attribute] = {}
        for keyword, argument in arguments.items():
            if isinstance(argument, SSAValue):
                assert keyword in operands, f"{self.name} takes no value as {keyword}"
                operands[keyword] = argument
            elif argument is not None:
                name = self._property_name(keyword)
                properties[name] = _attribute(argument, self._takes_float(name))
        super().__init__(operands=list(operands.values()), properties=properties)

    @classmethod
    def _property_name(cls, keyword: str) -> str:
        return keyword if keyword in cls.get_irdl_definition().properties else f"{keyword}_literal"

    @classmethod
    @lru_cache(maxsize=1024, typed=True)
    def accepts(cls, keyword: str, literal: Literal) -> bool:
        name = cls._property_name(keyword)
        return (
            cls.get_irdl_definition()
            .properties[name]
            .constr.verifies(_attribute(literal, cls._takes_float(name)))
        )

    @classmethod
    @cache
    def _takes_float(cls, name: str) -> bool:
        return cls.get_irdl_definition().properties[name].constr.verifies(FloatAttr(0.0, f32))

    @classmethod
    @cache
    def _operand_keywords(cls) -> list[str]:
        return [keyword for keyword in cls.KEYWORDS if keyword in dict(cls.get_irdl_definition().operands)]

    def argument(self, keyword: str) -> Argument | None:
        """The value or literal given for `keyword`, if any."""
        if isinstance(operand := getattr(self, keyword, None), SSAValue):
            return operand
        attribute = self.properties.get(self._property_name(keyword))
        return None if attribute is None else _literal(attribute)

    @property
    def arguments(self) -> dict[str, Argument]:
        given = ((keyword, self.argument(keyword)) for keyword in self.KEYWORDS)
        return {keyword: argument for keyword, argument in given if argument is not None}

    @property
    def buffers(self) -> Mapping[str, SSAValue]:
        """The tiles and tensors that it reads or writes, by keyword."""
        # Every rule asks, and IRDL's accessors are slow.
        if vars(self).get("_buffers_of") is not self._operands:
            operands = ((keyword, getattr(self, keyword)) for keyword in self._operand_keywords())
            given = ((keyword, value) for keyword, value in operands if value is not None)
            self._buffers = {keyword: value for keyword, value in given if isinstance(value.type, ShapedType)}
            self._buffers_of = self._operands
        return self._buffers

    @property
    def reads(self) -> list[SSAValue]:
        return [value for keyword, value in self.buffers.items() if keyword not in self.OUTPUTS]

    @property
    def writes(self) -> list[SSAValue]:
        return [value for keyword, value in self.buffers.items() if keyword in self.OUTPUTS]

    @property
    def runs_on(self) -> Engine:
        chosen = self.properties.get("engine")
        return chosen.data if isinstance(chosen, EngineAttr) else self.ENGINES[0]

    @property
    def function(self) -> str:
        """Its name in `nki.isa`."""
        return self.name.removeprefix("nki.")

    def verify_(self) -> None:
        self.check_for(chip := chip_of(self, NeuronCore))
        rules.check_patterns(self, chip)

    def check_for(self, chip: NeuronCore) -> None:
        """Raise if the instruction breaks a rule that can be seen in it alone."""
        if chip.generation < self.GENERATION:
            raise self.fault("engine", f"{chip.name} has no {self.function}", f"use trn{self.GENERATION - 1}")
        rules.check_engine(self)
        rules.check_modes(self)
        self.check(chip)
        rules.check_one_in_psum(self)

    def is_legal(self, chip: NeuronCore) -> bool:
        try:
            self.check_for(chip)
        except Error:
            return False
        return True

    @abstractmethod
    def check(self, chip: NeuronCore) -> None:
        """The rules of this kind of instruction."""

    def fault(self, kind: str, message: str, fix: str) -> Error:
        return Error(message, at=self, fix=fix, kind=kind)

    def print(self, printer: Printer) -> None:
        def print_argument(item: tuple[str, Argument]) -> None:
            keyword, argument = item
            printer.print_string(f"{keyword}=")
            if isinstance(argument, SSAValue):
                printer.print_ssa_value(argument)
            else:
                printer.print_string(_spelling(argument))

        with printer.in_parens():
            printer.print_list(self.arguments.items(), print_argument)
        printer.print_op_attributes(self.attributes)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, arguments = parser.pos, dict[str, Argument]()
        parser.parse_comma_separated_list(
            Parser.Delimiter.PAREN, lambda: cls._parse_argument(parser, arguments)
        )
        definition = cls.get_irdl_definition()
        for name, field in (*definition.operands, *definition.properties.items()):
            if name in cls.KEYWORDS and name not in arguments and not isinstance(field, OptionalDef):
                parser.raise_error(f"{cls.name} needs the argument '{name}'", start)
        instruction = cls(**arguments)
        instruction.attributes |= parser.parse_optional_attr_dict()
        return instruction

    @classmethod
    def _parse_argument(cls, parser: Parser, arguments: dict[str, Argument]) -> None:
        start, definition = parser.pos, cls.get_irdl_definition()
        keyword = parser.parse_optional_identifier()
        if keyword not in cls.KEYWORDS or keyword in arguments:
            parser.raise_error(
                f"{cls.name} takes keyword arguments, each once: {', '.join(cls.KEYWORDS)}", start
            )
        parser.parse_punctuation("=")
        if (operand := parser.parse_optional_unresolved_operand()) is not None:
            if keyword not in dict(definition.operands):
                parser.raise_error(f"'{keyword}' takes a literal, not a value", start)
            arguments[keyword] = defined(parser, operand)
        elif cls._property_name(keyword) in definition.properties:
            arguments[keyword] = _parse_literal(parser)
        else:
            parser.raise_error(f"'{keyword}' takes a value, such as %tile", start)


def _parse_literal(parser: Parser) -> Literal:
    start = parser.pos
    items = parser.parse_optional_comma_separated_list(
        Parser.Delimiter.SQUARE, lambda: _parse_literal(parser)
    )
    if items is not None:
        return tuple(items)
    sign = -1 if parser.parse_optional_punctuation("-") else 1
    number = parser.parse_optional_number()
    literal = _WORDS.get(parser.parse_optional_identifier() or "") if number is None else number
    if literal is None or (sign < 0 and type(literal) not in (int, float)):
        parser.raise_error(
            f"expected a number, true, false, an engine, a mode or one of {', '.join(Operator)}", start
        )
    if isinstance(literal, int) and not -(2**31) <= sign * literal < 2**32:
        parser.raise_error("integer literals must fit in 32 bits", start)
    return -cast(float, literal) if sign < 0 else literal


def _attribute(literal: Literal, as_float: bool) -> Attribute:
    match literal:
        case Operator():
            return OperatorAttr(literal)
        case Engine():
            return EngineAttr(literal)
        case Mode():
            return ModeAttr(literal)
        case tuple():
            return ArrayAttr(_attribute(item, as_float) for item in literal)
        case bool():
            return BoolAttr.from_bool(literal)
        case int() if not as_float:
            return IntegerAttr(literal, i32)
        case int() if f32.round(literal) != literal:  # An integer tile takes every bit of it.
            return FloatAttr(literal, f64)
        case _:
            return scalar_attr(literal, f32)


def _literal(attribute: Attribute) -> Literal:
    match attribute:
        case OperatorAttr() | EngineAttr() | ModeAttr():
            return attribute.data
        case ArrayAttr():
            return tuple(map(_literal, cast(ArrayAttr, attribute)))
        case IntegerAttr():
            integer = cast(IntegerAttr, attribute)
            return bool(integer.value.data) if integer.type == i1 else integer.value.data
        case _:
            number = cast(FloatAttr, attribute)
            if number.type == f64 and number.value.data.is_integer():
                return int(number.value.data)
            return math.nan if math.isnan(number.value.data) else float(spell_number(number))


def _spelling(literal: Literal) -> str:
    match literal:
        case tuple():
            return f"[{', '.join(map(_spelling, literal))}]"
        case float():
            return spell_number(scalar_attr(literal, f32))
        case _:
            return str(literal).lower()
