"""The clauses that linalg's ops have in common."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import DenseArrayBase, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer

from tilec.support.diagnostics import Error


def parse_group(parser: Parser, keyword: str) -> Sequence[SSAValue]:
    """`ins(%a, %b : A, B)`, or nothing."""
    if not parser.parse_optional_keyword(keyword):
        return []
    with parser.in_parens():
        start = parser.pos
        operands = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_unresolved_operand)
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)
        return parser.resolve_operands(operands, types, start)


def print_group(printer: Printer, keyword: str, values: Sequence[SSAValue]) -> None:
    if values:
        printer.print_string(f" {keyword}")
        with printer.in_parens():
            printer.print_list(values, printer.print_operand)
            printer.print_string(" : ")
            printer.print_list([value.type for value in values], printer.print_attribute)


def parse_results(parser: Parser) -> Sequence[Attribute]:
    if not parser.parse_optional_punctuation("->"):
        return []
    several = parser.parse_optional_comma_separated_list(Parser.Delimiter.PAREN, parser.parse_type)
    return several or [parser.parse_type()]


def print_results(printer: Printer, types: Sequence[Attribute]) -> None:
    printer.print_string(" -> (" if len(types) > 1 else " -> ")
    printer.print_list(types, printer.print_attribute)
    printer.print_string(")" * (len(types) > 1))


def parse_integers(parser: Parser, keyword: str) -> DenseArrayBase | None:
    """`dimensions = [0, 1]`, or nothing."""
    if not parser.parse_optional_keyword(keyword):
        return None
    parser.parse_punctuation("=")

    def static() -> int:
        if (number := parser.parse_optional_integer()) is None:
            raise Error(f"{keyword} must be a list of numbers", fix="give static sizes")
        return number

    return DenseArrayBase.from_list(i64, parser.parse_comma_separated_list(Parser.Delimiter.SQUARE, static))


def print_integers(printer: Printer, keyword: str, integers: Attribute | None) -> None:
    if isinstance(integers, DenseArrayBase):
        printer.print_string(f" {keyword} = {list(integers.get_values())}")


def parse_argument(parser: Parser) -> Parser.Argument:
    """`%in: f32`, with an optional location."""
    argument = parser.parse_argument()
    argument.location = parser.parse_optional_location()
    return argument
