"""The kinds of argument that a call-like op can take.

An op keeps its literal arguments in one dictionary property, `fields`. A unit
attribute there stands for the next operand, and a missing entry for the default.
"""

from __future__ import annotations

import math
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, cast

from xdsl.dialects.builtin import DictionaryAttr, FloatAttr, IndexType, IntegerAttr, StringAttr, UnitAttr, f32
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer

from tilec.dialects.operands import defined, parse_value

Index = int | SSAValue
"""A whole number: a literal, or a value of type `index`."""

REQUIRED: Any = object()
WORD_BYTES = 4
WIDTH = 8 * WORD_BYTES
WORD = 1 << WIDTH

T = TypeVar("T")


def stored_fields(op: Operation) -> Mapping[str, Attribute]:
    return cast(DictionaryAttr, op.properties["fields"]).data


def _integer(attribute: Attribute) -> int | None:
    return attribute.value.data if isinstance(attribute, IntegerAttr) else None


# xDSL admits properties into an op's class body, but no other descriptors.
if TYPE_CHECKING:

    class _Descriptor: ...
else:
    _Descriptor = property


class Field(_Descriptor, ABC, Generic[T]):
    """One argument of an op, which reads as an attribute of that op."""

    def __init__(self, expected: str, default: T = REQUIRED) -> None:
        self.expected = expected
        self.default = default
        self.name = ""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, op: Any, owner: type | None = None) -> T:
        if op is None:
            return cast(T, self)
        literals, positions, _ = arguments_of(op)
        return op._operands[positions[self.name]] if self.name in positions else literals[self.name]

    def accepts(self, value: SSAValue) -> bool:
        """Whether `value` can be this argument."""
        return False

    @abstractmethod
    def encode(self, value: Any) -> Attribute: ...

    @abstractmethod
    def decode(self, attribute: Attribute) -> T | None:
        """The literal that `attribute` holds, or None if it holds none that fits."""

    @abstractmethod
    def parse(self, parser: Parser) -> T: ...

    def print(self, printer: Printer, value: Any) -> None:
        printer.print_string(str(value))


class Arguments(NamedTuple):
    """An op's `fields` property, decoded."""

    literals: dict[str, Any]
    positions: dict[str, int]
    """Where the other fields are among the operands."""
    invalid: list[str]
    """The fields that lack a literal, or have one that does not fit."""


def arguments_of(op: Any) -> Arguments:
    """Passes read fields far more often than they set them, so an op keeps them decoded."""
    stored, decoded = op.properties["fields"], op.__dict__.get("_decoded")
    if decoded is None or decoded[0] is not stored:
        decoded = op._decoded = stored, _decode(type(op), stored)
    return decoded[1]


@lru_cache(maxsize=4096)
def _decode(op_class: Any, stored: DictionaryAttr) -> Arguments:
    literals, positions, invalid = arguments = Arguments({}, {}, [])
    for name, field in op_class.declared_fields().items():
        if isinstance(entry := stored.data.get(name), UnitAttr):
            positions[name] = len(positions)
            continue
        literals[name] = field.default if entry is None else field.decode(entry)
        if literals[name] is (REQUIRED if entry is None else None):
            invalid.append(name)
    return arguments


class Value(Field[T]):
    """An operand that passes `test`."""

    def __init__(self, expected: str, test: Callable[[SSAValue], bool], default: T = REQUIRED) -> None:
        super().__init__(expected, default)
        self.test = test

    def accepts(self, value: SSAValue) -> bool:
        return self.test(value)

    def encode(self, value: Any) -> Attribute:
        raise TypeError(f"{self.name} must be {self.expected}, not {value!r}")

    def decode(self, attribute: Attribute) -> None:
        return None

    def parse(self, parser: Parser) -> T:
        return cast(T, parse_value(parser))


class Number(Field[T]):
    """A literal that fits a 32-bit word."""

    def __init__(self, default: T = REQUIRED, minimum: int = 0) -> None:
        super().__init__(f"a whole number from {minimum} to {WORD - 1}", default)
        self.minimum = minimum

    def encode(self, value: Any) -> Attribute:
        return IntegerAttr(int(value), IndexType())

    def decode(self, attribute: Attribute) -> T | None:
        value = _integer(attribute)
        fits = value is not None and self.minimum <= value < WORD
        return cast(T, value) if fits else None

    def parse(self, parser: Parser) -> T:
        start = parser.pos
        value = parser.parse_optional_integer(allow_boolean=False)
        if value is None or not self.minimum <= value < WORD:
            parser.raise_error(f"{self.name} must be {self.expected}", start)
        return cast(T, value)


class Dynamic(Number[T]):
    """A literal number or an `index` operand."""

    def __init__(self, default: T = REQUIRED, minimum: int = 0) -> None:
        super().__init__(default, minimum)
        self.expected += ", or an index value"

    def accepts(self, value: SSAValue) -> bool:
        return isinstance(value.type, IndexType)

    def parse(self, parser: Parser) -> T:
        operand = parser.parse_optional_unresolved_operand()
        return super().parse(parser) if operand is None else cast(T, defined(parser, operand))


class Flag(Field[bool]):
    """A keyword that is there or not."""

    def __init__(self) -> None:
        super().__init__("true", False)

    def encode(self, value: Any) -> Attribute:
        return IntegerAttr.from_bool(bool(value))

    def decode(self, attribute: Attribute) -> bool | None:
        return True if _integer(attribute) else None

    def parse(self, parser: Parser) -> bool:
        return True


class Choice(Field[T]):
    """A member of an enumeration, written as a bare word."""

    def __init__(self, choices: type[StrEnum], default: T = REQUIRED) -> None:
        super().__init__(f"one of {', '.join(choices)}", default)
        self.members = {member.value: cast(T, member) for member in choices}

    def encode(self, value: Any) -> Attribute:
        return StringAttr(str(value))

    def decode(self, attribute: Attribute) -> T | None:
        is_word = isinstance(attribute, StringAttr)
        return self.members.get(attribute.data) if is_word else None

    def parse(self, parser: Parser) -> T:
        if (word := parser.parse_optional_keyword_in(self.members)) is None:
            parser.raise_error(f"{self.name} must be {self.expected}")
        return self.members[word]


class Text(Field[str]):
    """A quoted string."""

    def __init__(self, default: str = REQUIRED) -> None:
        super().__init__("a string", default)

    def encode(self, value: Any) -> Attribute:
        return StringAttr(value)

    def decode(self, attribute: Attribute) -> str | None:
        return attribute.data if isinstance(attribute, StringAttr) else None

    def parse(self, parser: Parser) -> str:
        return parser.parse_str_literal()

    def print(self, printer: Printer, value: Any) -> None:
        printer.print_string_literal(value)


def _to_f32(value: float) -> float:
    try:
        return struct.unpack("<f", struct.pack("<f", value))[0]
    except OverflowError:
        return math.inf if value > 0 else -math.inf


class Real(Field[float]):
    """An f32 literal, which may be `inf`, `-inf` or `nan`."""

    def __init__(self) -> None:
        super().__init__("a number, inf or nan")

    def encode(self, value: Any) -> Attribute:
        return FloatAttr(_to_f32(float(value)), f32)

    def decode(self, attribute: Attribute) -> float | None:
        return attribute.value.data if isinstance(attribute, FloatAttr) else None

    def parse(self, parser: Parser) -> float:
        sign = -1.0 if parser.parse_optional_punctuation("-") else 1.0
        word = parser.parse_optional_keyword_in(("inf", "nan"))
        return math.copysign(float(word or str(parser.parse_number())), sign)

    def print(self, printer: Printer, value: Any) -> None:
        if not math.isfinite(value):
            printer.print_string(str(value))
            return
        rounded = (float(f"{value:.{digits}e}") for digits in range(9))
        text = repr(next(short for short in rounded if _to_f32(short) == value))
        printer.print_string(text if "." in text else text.replace("e", ".0e"))
