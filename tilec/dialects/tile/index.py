"""Index maps: where a block starts, as a linear function of work-item and loop indices."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import AffineMapAttr, IndexType, IntegerAttr, i1
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr, AffineMap
from xdsl.parser import Parser
from xdsl.printer import Printer

from tilec.support.diagnostics import Error
from tilec.support.linear import Linear


class Index(Linear[SSAValue]):
    """`constant + value * coefficient + ...`. Add indices, values and integers; multiply by integers."""

    constant: int = 0

    def __init__(self, constant: int = 0, terms: Iterable[tuple[SSAValue, int]] = ()) -> None:
        self.constant, self.coefficients = constant, {value: by for value, by in terms if by}

    def __repr__(self) -> str:
        return f"Index(constant={self.constant}, terms={self.terms})"

    @staticmethod
    def of(value: IndexLike) -> Index:
        if isinstance(value, SSAValue):
            return Index(0, ((value, 1),))
        return value if isinstance(value, Index) else Index(value)

    def __add__(self, other: IndexLike) -> Index:
        other = Index.of(other)
        return Index(self.constant + other.constant, self._added(other).items())

    __radd__ = __add__

    def __sub__(self, other: IndexLike) -> Index:
        return self + Index.of(other) * -1

    def __mul__(self, factor: int) -> Index:
        return Index(self.constant * factor, self._scaled(factor).items())

    def __floordiv__(self, divisor: int) -> Index:
        """Exact division: `divisor` must divide `alignment`."""
        assert self.alignment % divisor == 0
        return Index(self.constant // divisor, ((v, c // divisor) for v, c in self.terms))

    def substituted(self, replacement: Callable[[SSAValue], IndexLike]) -> Index:
        """The same sum of other values, in the same order."""
        return sum((Index.of(replacement(value)) * by for value, by in self.terms), Index(self.constant))

    @property
    def terms(self) -> tuple[tuple[SSAValue, int], ...]:
        return tuple(self.coefficients.items())

    @property
    def values(self) -> tuple[SSAValue, ...]:
        return tuple(self.coefficients)

    @property
    def alignment(self) -> int:
        """A number that divides the index whatever its values are; 0 if the index is always 0."""
        return math.gcd(self.constant, *self.coefficients.values())


IndexLike = Index | SSAValue | int


def constant_value(value: SSAValue) -> int | None:
    """The integer that `value` always is, if an `arith.constant` defines it. A truth is 0 or 1."""
    if isinstance(op := value.owner, arith.ConstantOp) and isinstance(number := op.value, IntegerAttr):
        return 1 if number.value.data < 0 and value.type == i1 else number.value.data
    return None


def fold_constants(index: IndexLike) -> Index:
    """`index`, with the values that are constants added up."""
    return Index.of(index).substituted(lambda value: value if (n := constant_value(value)) is None else n)


def to_map(indices: Sequence[IndexLike]) -> tuple[AffineMapAttr, list[SSAValue]]:
    """`indices` as an affine map and the operands that it applies to."""
    linear = [Index.of(index) for index in indices]
    operands = list(dict.fromkeys(value for index in linear for value in index.values))
    positions = {value: position for position, value in enumerate(operands)}
    sums = tuple((index.constant, *((positions[value], by) for value, by in index.terms)) for index in linear)
    return _map_of(len(operands), sums), operands


@lru_cache(maxsize=1024)  # a program has few distinct maps, and xDSL simplifies each sum as it is built
def _map_of(dimensions: int, sums: tuple[tuple[Any, ...], ...]) -> AffineMapAttr:
    """Each sum is a constant, then the position and the coefficient of each term."""
    results = (
        sum((AffineExpr.dimension(position) * by for position, by in terms), AffineExpr.constant(0))
        + constant
        for constant, *terms in sums
    )
    return AffineMapAttr(AffineMap(dimensions, 0, tuple(results)))


def from_map(attr: AffineMapAttr, operands: Sequence[SSAValue]) -> tuple[Index, ...]:
    indices: list[Index] = []
    for constant, *steps in _coefficients(attr.data):
        coefficients = dict.fromkeys(operands, 0)
        for value, step in zip(operands, steps, strict=True):
            coefficients[value] += step
        indices.append(Index(constant, coefficients.items()))
    return tuple(indices)


@lru_cache(maxsize=1024)
def _coefficients(linear: AffineMap) -> list[tuple[int, ...]]:
    """For each result, its constant and then the coefficient of each dimension, read off at the unit vectors."""
    dimensions = range(linear.num_dims)
    values = (linear.eval([int(each == unit) for each in dimensions], []) for unit in (None, *dimensions))
    return [
        (constant, *(each - constant for each in moved)) for constant, *moved in zip(*values, strict=True)
    ]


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
