"""The syntax that `tile` ops share: `tile.op [mode] operands [name value]... : types`."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import DenseArrayBase, FloatAttr, IntegerAttr, StringAttr, f64, i1, i64
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer


@dataclass(frozen=True)
class Clause:
    """How one kind of property is read and written after its name."""

    parse: Callable[[Parser], Attribute]
    print: Callable[[Printer, Any], None]


def integer(value: int) -> IntegerAttr:
    return IntegerAttr(value, i64)


def integers(values: Sequence[int]) -> DenseArrayBase:
    return DenseArrayBase.from_list(i64, values)


def integers_in(attr: DenseArrayBase[Any]) -> tuple[int, ...]:
    return tuple(int(value) for value in attr.get_values())


def parse_integers(parser: Parser) -> list[int]:
    return parser.parse_comma_separated_list(Parser.Delimiter.SQUARE, parser.parse_integer)


def parse_number(parser: Parser) -> int | float:
    """A number, `inf`, `nan`, or `nan(BITS)` with the bits of an f64."""
    negative = parser.parse_optional_punctuation("-")
    word = parser.parse_optional_keyword_in(("inf", "nan"))
    if word == "nan" and parser.parse_optional_punctuation("("):
        bits = parser.parse_integer(allow_negative=False)
        parser.parse_punctuation(")")
        return struct.unpack("<d", bits.to_bytes(8, "little"))[0]
    value = float(word) if word else parser.parse_number()
    return -value if negative else value


def spell_number(attr: IntegerAttr | FloatAttr) -> str:
    """The shortest text that reads back as the same bits."""
    value = attr.value.data
    if isinstance(attr, IntegerAttr):
        return str(abs(value) if attr.type == i1 else value)
    if math.isnan(value) and (bits := struct.pack(">d", value)) != struct.pack(">d", math.nan):
        return f"nan(0x{bits.hex().upper()})"
    if not math.isfinite(value):
        return str(value)
    shortened = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    text = repr(next(short for short in shortened if _rounds_to(short, attr)))
    return text if "." in text else text.replace("e", ".0e")


def _rounds_to(value: float, attr: FloatAttr) -> bool:
    try:
        return attr.type.round(value) == attr.value.data
    except OverflowError:
        return False


INTEGER = Clause(lambda parser: integer(parser.parse_integer()), lambda p, a: p.print_int(a.value.data))
INTEGERS = Clause(
    lambda parser: integers(parse_integers(parser)), lambda p, a: p.print_string(str(list(a.get_values())))
)
FLOAT = Clause(
    lambda parser: FloatAttr(float(parse_number(parser)), f64), lambda p, a: p.print_string(spell_number(a))
)
FLAG = Clause(
    lambda parser: IntegerAttr(parser.parse_boolean(), i1),
    lambda p, a: p.print_string(str(bool(a.value.data)).lower()),
)
WORD = Clause(
    lambda parser: StringAttr(parser.parse_identifier()),
    lambda p, a: p.print_identifier_or_string_literal(a.data),
)
TEXT = Clause(lambda parser: StringAttr(parser.parse_str_literal()), Printer.print_attribute)


def parse_clauses(parser: Parser, clauses: Mapping[str, Clause]) -> dict[str, Attribute]:
    properties: dict[str, Attribute] = {}
    while name := parser.parse_optional_keyword_in(clauses.keys() - properties.keys()):
        properties[name] = clauses[name].parse(parser)
    return properties


def print_clauses(printer: Printer, op: Operation, clauses: Mapping[str, Clause]) -> None:
    for name, clause in clauses.items():
        if name in op.properties:
            printer.print_string(f" {name} ")
            clause.print(printer, op.properties[name])
