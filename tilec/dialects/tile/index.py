"""Index maps: where a block starts, as a linear function of work-item and loop indices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import AffineMapAttr, IndexType
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr, AffineMap
from xdsl.parser import Parser
from xdsl.printer import Printer

from tilec.support.diagnostics import Error


@dataclass(frozen=True)
class Index:
    """`constant + value * coefficient + ...`. Add indices, values and integers; multiply by integers."""

    constant: int = 0
    terms: tuple[tuple[SSAValue, int], ...] = ()

    @staticmethod
    def of(value: IndexLike) -> Index:
        if isinstance(value, SSAValue):
            return Index(0, ((value, 1),))
        return value if isinstance(value, Index) else Index(value)

    def __add__(self, other: IndexLike) -> Index:
        other = Index.of(other)
        sums = dict(self.terms)
        for value, coefficient in other.terms:
            sums[value] = sums.get(value, 0) + coefficient
        return Index(self.constant + other.constant, tuple(term for term in sums.items() if term[1]))

    __radd__ = __add__

    def __sub__(self, other: IndexLike) -> Index:
        return self + Index.of(other) * -1

    def __mul__(self, factor: int) -> Index:
        return Index(self.constant * factor, tuple((v, c * factor) for v, c in self.terms if factor))

    def __floordiv__(self, divisor: int) -> Index:
        """Exact division: `divisor` must divide `alignment`."""
        assert self.alignment % divisor == 0
        return Index(self.constant // divisor, tuple((v, c // divisor) for v, c in self.terms))

    @property
    def values(self) -> tuple[SSAValue, ...]:
        return tuple(value for value, _ in self.terms)

    @property
    def alignment(self) -> int:
        """A number that divides the index whatever its values are; 0 if the index is always 0."""
        return math.gcd(self.constant, *(coefficient for _, coefficient in self.terms))

    def coefficient(self, value: SSAValue) -> int:
        return dict(self.terms).get(value, 0)


IndexLike = Index | SSAValue | int


def to_map(indices: Sequence[IndexLike]) -> tuple[AffineMapAttr, list[SSAValue]]:
    """`indices` as an affine map and the operands that it applies to."""
    linear = [Index.of(index) for index in indices]
    operands = list(dict.fromkeys(value for index in linear for value in index.values))

    def expression(index: Index) -> AffineExpr:
        terms = (AffineExpr.dimension(operands.index(value)) * factor for value, factor in index.terms)
        return sum(terms, AffineExpr.constant(0)) + index.constant

    return AffineMapAttr(AffineMap(len(operands), 0, tuple(map(expression, linear)))), operands


def from_map(attr: AffineMapAttr, operands: Sequence[SSAValue]) -> tuple[Index, ...]:
    count = len(operands)
    constants = attr.data.eval([0] * count, [])
    indices = [Index(constant) for constant in constants]
    for position, value in enumerate(operands):
        stepped = attr.data.eval([int(each == position) for each in range(count)], [])
        for axis, (moved, constant) in enumerate(zip(stepped, constants, strict=True)):
            indices[axis] += Index.of(value) * (moved - constant)
    return tuple(indices)


def check_map(attr: AffineMapAttr, operands: Sequence[SSAValue]) -> None:
    linear = (AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul)
    nodes = (node for result in attr.data.results for node in result.dfs())
    if any(isinstance(node, AffineBinaryOpExpr) and node.kind not in linear for node in nodes):
        raise Error("an index map only adds, and multiplies by constants", fix="divide with arith first")
    if (attr.data.num_dims, attr.data.num_symbols) != (len(operands), 0):
        raise Error(f"the index map must have {len(operands)} dimensions, one per index, and no symbols")


def print_indices(printer: Printer, indices: Sequence[Index]) -> None:
    def print_index(index: Index) -> None:
        for position, (value, coefficient) in enumerate(index.terms):
            printer.print_string(" + " if position else "")
            printer.print_ssa_value(value)
            printer.print_string("" if coefficient == 1 else f" * {coefficient}")
        if not index.terms:
            printer.print_int(index.constant)
        elif index.constant:
            printer.print_string(f" {'+' if index.constant > 0 else '-'} {abs(index.constant)}")

    with printer.in_square_brackets():
        printer.print_list(indices, print_index)


def parse_indices(parser: Parser) -> list[Index]:
    def parse_term() -> Index:
        if (operand := parser.parse_optional_unresolved_operand()) is None:
            return Index(parser.parse_integer(allow_boolean=False))
        value = Index.of(parser.resolve_operand(operand, IndexType()))
        return value * parser.parse_integer() if parser.parse_optional_punctuation("*") else value

    def parse_index() -> Index:
        index = parse_term()
        while sign := parser.parse_optional_punctuation("+") or parser.parse_optional_punctuation("-"):
            index += parse_term() * (1 if sign == "+" else -1)
        return index

    return parser.parse_comma_separated_list(Parser.Delimiter.SQUARE, parse_index)
