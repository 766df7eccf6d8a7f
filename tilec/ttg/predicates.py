"""Masks as integer formulas in `q` (the row) and `k` (the column), such as `abs(q - k) < 256`.

A formula can be written into the IR, evaluated on elements, and bounded over a tile without visiting it.
Its text is read with Python's parser, and never executed.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import numpy as np

from tilec.support.diagnostics import Error
from tilec.support.intervals import Interval

_UFUNCS: dict[str, Callable[..., Any]] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "//": np.floor_divide, "%": np.remainder},
    **{"abs": np.absolute, "min": np.minimum, "max": np.maximum},
    **{"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal},
    **{"==": np.equal, "!=": np.not_equal, "and": np.logical_and, "or": np.logical_or, "not": np.logical_not},
}
_ON_INTERVALS: dict[str, Callable[..., Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "abs": abs, "not": lambda a: -a + 1},
    **{"//": lambda a, b: a // b.least, "%": lambda a, b: a % b.least},
    **{"min": Interval.minimum, "and": Interval.minimum, "max": Interval.maximum, "or": Interval.maximum},
    **{"<": lambda a, b: (b - a - 1).not_negative(), "<=": lambda a, b: (b - a).not_negative()},
    **{">": lambda a, b: (a - b - 1).not_negative(), ">=": lambda a, b: (a - b).not_negative()},
    **{"==": lambda a, b: (a - b).is_zero(), "!=": lambda a, b: -(a - b).is_zero() + 1},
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
_CALLS = ("abs", "min", "max")
_LOGIC = ("and", "or", "not")
_TRUTHS = (*_LOGIC, "<", "<=", ">", ">=", "==", "!=")
_ARITY = {"abs": 1, "not": 1}
_LONGEST_TEXT = 2000
_DEEPEST_BRACKETS = 200
"""The limit of Python's parser."""
_LARGEST_CONSTANT = 1 << 40


class NotAFormula(Exception):
    """A function does something that a formula cannot say."""


@dataclass(frozen=True)
class Predicate:
    """A formula in postfix order, so that nothing recurses however deeply it nests."""

    postfix: tuple[str | int, ...]
    """Each is `q`, `k`, a constant, or an operation on the values before it."""
    text: str = field(default="", compare=False)
    """What it was parsed from."""

    @property
    def head(self) -> str | int:
        return self.postfix[-1]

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
            or sum(len(operand.postfix) for operand in operands) > 2 * _LONGEST_TEXT
        ):
            raise NotAFormula
        return Predicate((*(token for operand in operands for token in operand.postfix), symbol))

    @staticmethod
    def constant(value: object) -> Predicate:
        if (
            isinstance(value, bool)
            or not isinstance(value, int | np.integer)
            or abs(value) > _LARGEST_CONSTANT
        ):
            raise NotAFormula
        return Predicate((int(value),))

    @staticmethod
    def parse(text: str) -> Predicate:
        shorten = "shorten the formula, or give a Boolean array"
        if len(text) > _LONGEST_TEXT:
            raise Error(f"the mask has {len(text)} characters, and the limit is {_LONGEST_TEXT}", fix=shorten)
        if max(accumulate((c == "(") - (c == ")") for c in text), default=0) > _DEEPEST_BRACKETS:
            raise Error(f"the mask nests brackets more than {_DEEPEST_BRACKETS} deep", fix=shorten)
        with suppress(SyntaxError, ValueError, KeyError, RecursionError, MemoryError, NotAFormula):
            if (found := _read(ast.parse(text.strip(), mode="eval").body)).is_truth:
                return replace(found, text=text)
        raise Error(
            f"cannot read the mask {text[:80]!r}",
            fix="compare integer formulas in q and k, with + - * // % abs min max, joined by and, or, not",
        )

    @staticmethod
    def trace(function: Callable[[Any, Any], Any]) -> Predicate | None:
        """The formula that a function of two index arrays computes, if it is one."""
        try:
            traced = function(_TracedIndex(Predicate(("q",))), _TracedIndex(Predicate(("k",))))
            return Predicate.parse(str(traced.formula))
        except Exception:  # the function may do anything to a stand-in; real arrays will show a real fault
            return None

    def __str__(self) -> str:
        spellings = {symbol: partial(_spelled, symbol) for symbol in _UFUNCS}
        return self._evaluate(spellings, {"q": ("q", ""), "k": ("k", "")}, lambda value: (str(value), ""))[0]

    def __call__(self, rows: Any, columns: Any) -> Any:
        return self._evaluate(_UFUNCS, {"q": rows, "k": columns}, int)

    def bounds(self, rows: Interval, columns: Interval) -> Interval:
        """Elements are computed in 64 bits, so nothing is known of a formula that may wrap."""
        q, k = (Interval(0, int(np.max(each.most, initial=0))) for each in (rows, columns))
        try:
            self._evaluate(_WITHOUT_WRAPPING, {"q": q, "k": k}, Interval.of)
        except OverflowError:
            return Interval(0, 1)
        return self._evaluate(_ON_INTERVALS, {"q": rows, "k": columns}, Interval.of)

    def _evaluate(
        self, operations: Mapping[str, Any], names: dict[str, Any], lift: Callable[[int], Any]
    ) -> Any:
        stack: list[Any] = []
        for token in self.postfix:
            if isinstance(token, int) or token in names:
                stack.append(lift(token) if isinstance(token, int) else names[token])
            else:
                arity = _ARITY.get(token, 2)
                stack[-arity:] = [operations[token](*stack[-arity:])]
        return stack[0]


def _without_wrapping(operation: Callable[..., Interval], *operands: Interval) -> Interval:
    """The limit leaves room for the difference that a comparison takes."""
    if abs(result := operation(*operands)).most >= 1 << 62:
        raise OverflowError
    return result


_WITHOUT_WRAPPING = {symbol: partial(_without_wrapping, each) for symbol, each in _ON_INTERVALS.items()}


def _spelled(symbol: str, *operands: tuple[str, str]) -> tuple[str, str]:
    """An operation's text and its outermost operator, if any, given the same of its operands."""
    if symbol in _CALLS:
        return f"{symbol}({', '.join(text for text, _ in operands)})", ""
    parts = [
        f"({text})" if inner and (inner in _LOGIC or symbol not in _TRUTHS) else text
        for text, inner in operands
    ]
    return f"not {parts[0]}" if symbol == "not" else f" {symbol} ".join(parts), symbol


def _read(root: ast.expr) -> Predicate:
    """Breadth-first order, reversed, reaches each node after those inside it."""
    read: dict[ast.AST, Predicate] = {}
    for node in reversed(list(ast.walk(root))):
        if isinstance(node, ast.expr) and not (isinstance(node, ast.Name) and node.id in _CALLS):
            read[node] = _read_node(node, read)
    return read[root]


def _read_node(node: ast.expr, read: Mapping[ast.AST, Predicate]) -> Predicate:
    match node:
        case ast.Name(id="q" | "k"):
            return Predicate((node.id,))
        case ast.Constant():
            return Predicate.constant(node.value)
        case ast.UnaryOp(op=ast.USub()):
            return _negated(read[node.operand])
        case ast.UnaryOp():
            return Predicate.apply(_SYMBOL_OF_NODE[type(node.op)], read[node.operand])
        case ast.BinOp():
            return Predicate.apply(_SYMBOL_OF_NODE[type(node.op)], read[node.left], read[node.right])
        case ast.BoolOp():
            return _joined(_SYMBOL_OF_NODE[type(node.op)], [read[value] for value in node.values])
        case ast.Compare():
            sides = [read[side] for side in (node.left, *node.comparators)]
            symbols = [_SYMBOL_OF_NODE[type(op)] for op in node.ops]
            return _joined("and", [Predicate.apply(s, *sides[at : at + 2]) for at, s in enumerate(symbols)])
        case ast.Call(func=ast.Name(id=symbol), args=[_, *_], keywords=[]) if symbol in _CALLS:
            return Predicate.apply(symbol, *(read[argument] for argument in node.args))
    raise NotAFormula


def _negated(operand: Predicate) -> Predicate:
    return (
        Predicate((-operand.head,))
        if isinstance(operand.head, int)
        else Predicate.apply("-", Predicate((0,)), operand)
    )


def _joined(symbol: str, operands: list[Predicate]) -> Predicate:
    return reduce(lambda lhs, rhs: Predicate.apply(symbol, lhs, rhs), operands)


class _TracedIndex(np.lib.mixins.NDArrayOperatorsMixin):  # pyright: ignore[reportAttributeAccessIssue]
    """Stands in for an index array, and records what is done to it."""

    def __init__(self, formula: Predicate) -> None:
        self.formula = formula

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> _TracedIndex:
        if options or method != "__call__":
            raise NotAFormula
        operands = [
            each.formula if isinstance(each, _TracedIndex) else Predicate.constant(each) for each in inputs
        ]
        if ufunc is np.negative:
            return _TracedIndex(_negated(*operands))
        return _TracedIndex(Predicate.apply(_SYMBOL_OF_UFUNC[ufunc], *operands))

    def __bool__(self) -> bool:
        raise NotAFormula
