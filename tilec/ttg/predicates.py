"""Masks as integer formulas in `q` (the row) and `k` (the column), such as `abs(q - k) < 256`.

A formula can be written into the IR, evaluated on elements, and bounded over a tile without visiting it.
Its text is read with Python's parser, and never executed.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from tilec.support.diagnostics import Error
from tilec.ttg.intervals import OPERATIONS, Interval

_UFUNCS: dict[str, Callable[..., Any]] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "//": np.floor_divide, "%": np.remainder},
    **{"abs": np.absolute, "min": np.minimum, "max": np.maximum},
    **{"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal},
    **{"==": np.equal, "!=": np.not_equal, "and": np.logical_and, "or": np.logical_or, "not": np.logical_not},
}
_SYMBOL_OF_UFUNC = {ufunc: symbol for symbol, ufunc in _UFUNCS.items()} | {
    np.bitwise_and: "and",
    np.bitwise_or: "or",
    np.invert: "not",
}
_SYMBOL_OF_NODE: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.And: "and", ast.BitAnd: "and", ast.Or: "or", ast.BitOr: "or", ast.Not: "not", ast.Invert: "not"},
}
_LOGIC = ("and", "or", "not")
_TRUTHS = (*_LOGIC, "<", "<=", ">", ">=", "==", "!=")
_ARITY = {"abs": 1, "not": 1}
_LONGEST_TEXT = 2000
_LARGEST_CONSTANT = 1 << 40


class NotAFormula(Exception):
    """A function does something that a formula cannot say."""


@dataclass(frozen=True)
class Predicate:
    """A node of a formula: `q`, `k`, a constant, or an operation on other nodes."""

    head: str | int
    operands: tuple[Predicate, ...] = ()

    @property
    def is_truth(self) -> bool:
        return self.head in _TRUTHS

    @staticmethod
    def apply(symbol: str, *operands: Predicate) -> Predicate:
        divisor = operands[-1].head
        if (
            len(operands) != _ARITY.get(symbol, 2)
            or any(operand.is_truth != (symbol in _LOGIC) for operand in operands)
            or (symbol in ("//", "%") and not (isinstance(divisor, int) and divisor > 0))
        ):
            raise NotAFormula
        return Predicate(symbol, operands)

    @staticmethod
    def constant(value: object) -> Predicate:
        if (
            isinstance(value, bool)
            or not isinstance(value, int | np.integer)
            or abs(value) > _LARGEST_CONSTANT
        ):
            raise NotAFormula
        return Predicate(int(value))

    @staticmethod
    def parse(text: str) -> Predicate:
        try:
            if (
                len(text) <= _LONGEST_TEXT
                and (found := _read(ast.parse(text.strip(), mode="eval").body)).is_truth
            ):
                return found
        except (SyntaxError, ValueError, KeyError, RecursionError, NotAFormula):
            pass
        raise Error(
            f"cannot read the mask {text[:80]!r}",
            fix="compare integer formulas in q and k, with + - * // % abs min max, joined by and, or, not",
        )

    @staticmethod
    def trace(function: Callable[[Any, Any], Any]) -> Predicate | None:
        """The formula that a function of two index arrays computes, if it is one."""
        try:
            traced = function(_Traced(Predicate("q")), _Traced(Predicate("k")))
            return Predicate.parse(str(traced.formula))
        except Exception:  # the function may do anything to a stand-in; real arrays will show a real fault
            return None

    def __str__(self) -> str:
        if not self.operands:
            return str(self.head)
        if self.head in ("abs", "min", "max"):
            return f"{self.head}({', '.join(map(str, self.operands))})"
        parts = [f"({each})" if self._must_bracket(each) else str(each) for each in self.operands]
        return f"not {parts[0]}" if self.head == "not" else f" {self.head} ".join(parts)

    def _must_bracket(self, operand: Predicate) -> bool:
        is_atom = not operand.operands or operand.head in ("abs", "min", "max")
        return not is_atom and (operand.head in _LOGIC if self.is_truth else True)

    def __call__(self, rows: Any, columns: Any) -> Any:
        return self._evaluate(_UFUNCS, {"q": rows, "k": columns}, int)

    def bounds(self, rows: Interval, columns: Interval) -> Interval:
        return self._evaluate(OPERATIONS, {"q": rows, "k": columns}, lambda value: Interval(value, value))

    def _evaluate(
        self, operations: Mapping[str, Any], names: dict[str, Any], lift: Callable[[int], Any]
    ) -> Any:
        if isinstance(self.head, int):
            return lift(self.head)
        if not self.operands:
            return names[self.head]
        return operations[self.head](*(each._evaluate(operations, names, lift) for each in self.operands))


def _read(node: ast.expr) -> Predicate:
    match node:
        case ast.Name(id="q" | "k"):
            return Predicate(node.id)
        case ast.Constant():
            return Predicate.constant(node.value)
        case ast.UnaryOp(op=ast.USub()):
            return _negated(_read(node.operand))
        case ast.UnaryOp():
            return Predicate.apply(_SYMBOL_OF_NODE[type(node.op)], _read(node.operand))
        case ast.BinOp():
            return Predicate.apply(_SYMBOL_OF_NODE[type(node.op)], _read(node.left), _read(node.right))
        case ast.BoolOp():
            return _joined(_SYMBOL_OF_NODE[type(node.op)], [_read(value) for value in node.values])
        case ast.Compare():
            sides = [_read(side) for side in (node.left, *node.comparators)]
            symbols = [_SYMBOL_OF_NODE[type(op)] for op in node.ops]
            return _joined("and", [Predicate.apply(s, *sides[at : at + 2]) for at, s in enumerate(symbols)])
        case ast.Call(func=ast.Name(id="abs" | "min" | "max" as symbol), keywords=[]):
            return Predicate.apply(symbol, *map(_read, node.args or [node.func]))
    raise NotAFormula


def _negated(operand: Predicate) -> Predicate:
    return (
        Predicate(-operand.head)
        if isinstance(operand.head, int)
        else Predicate.apply("-", Predicate(0), operand)
    )


def _joined(symbol: str, operands: list[Predicate]) -> Predicate:
    return reduce(lambda lhs, rhs: Predicate.apply(symbol, lhs, rhs), operands)


class _Traced(np.lib.mixins.NDArrayOperatorsMixin):  # pyright: ignore[reportAttributeAccessIssue]
    """Stands in for an index array, and records what is done to it."""

    def __init__(self, formula: Predicate) -> None:
        self.formula = formula

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> _Traced:
        if options or method != "__call__":
            raise NotAFormula
        operands = [
            each.formula if isinstance(each, _Traced) else Predicate.constant(each) for each in inputs
        ]
        if ufunc is np.negative:
            return _Traced(_negated(*operands))
        return _Traced(Predicate.apply(_SYMBOL_OF_UFUNC[ufunc], *operands))

    def __bool__(self) -> bool:
        raise NotAFormula
