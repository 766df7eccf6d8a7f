"""The integer ops of `arith` that a kernel may use: one row each, for every printer, evaluator and analysis.

An index is a word of its target's width, such as 32 bits on Tensix, and a truth is a word that holds 0 or 1.
Any integer that is congruent to a word, modulo 2 ** width, stands for it. So sums and products never need
to wrap, and the other ops first read their operands as signed or as unsigned. With no width, integers are
unbounded, as in Python. Dividing by zero, or shifting by the width or more, is undefined. On
Tensix such a shift gives 0, as it does here.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType, i1
from xdsl.ir import Block, Operation

from tilec.ir import affine
from tilec.ir.affine import Number
from tilec.support.diagnostics import Error
from tilec.support.intervals import greater, lesser, where


class Sign(Enum):
    """How an op reads the bits of its operands."""

    EITHER = auto()
    SIGNED = auto()
    UNSIGNED = auto()

    def read(self, number: Any, width: int | None) -> Any:
        """The value of the word that an integer, an array or an affine expression stands for."""
        if width is None or self is Sign.EITHER:
            return number
        bias = 1 << width - 1 if self is Sign.SIGNED else 0
        return (number + bias) % (1 << width) - bias


class IntegerOp(NamedTuple):
    symbol: str
    """Its infix operator in C++, or else a name that `SourcePrinter` spells in each language."""
    sign: Sign
    exact: Callable[..., Any]
    """On integers and on NumPy arrays, once they are read."""
    symbolic: Callable[..., Number]
    """The same on affine expressions."""

    def evaluate(self, *operands: Any, width: int | None = None) -> Any:
        return self.exact(*(self.sign.read(operand, width) for operand in operands))

    def analyze(self, *operands: Number, width: int | None = None) -> Number:
        return self.symbolic(*(self.sign.read(operand, width) for operand in operands))


def _ceiling(lhs: Any, rhs: Any) -> Any:
    return (lhs + rhs - 1) // rhs


def _row(symbol: str, sign: Sign, exact: Callable[..., Any], symbolic: Any = None) -> IntegerOp:
    return IntegerOp(symbol, sign, exact, symbolic or exact)


_EITHER, _SIGNED, _UNSIGNED = Sign
OPS: dict[str, IntegerOp] = {
    "arith.addi": _row("+", _EITHER, operator.add),
    "arith.subi": _row("-", _EITHER, operator.sub),
    "arith.muli": _row("*", _EITHER, operator.mul),
    "arith.divui": _row("/", _UNSIGNED, operator.floordiv, affine.quotient),
    "arith.remui": _row("%", _UNSIGNED, operator.mod, affine.remainder),
    "arith.ceildivui": _row("ceildiv", _UNSIGNED, _ceiling, lambda a, b: affine.quotient(a + b - 1, b)),
    "arith.minsi": _row("min", _SIGNED, lesser, affine.minimum),
    "arith.minui": _row("min", _UNSIGNED, lesser, affine.minimum),
    "arith.maxsi": _row("max", _SIGNED, greater, affine.maximum),
    "arith.maxui": _row("max", _UNSIGNED, greater, affine.maximum),
    "arith.andi": _row("&", _EITHER, operator.and_, affine.bitwise_and),
    "arith.ori": _row("|", _EITHER, operator.or_, affine.bitwise_or),
    "arith.xori": _row("^", _EITHER, operator.xor, affine.bitwise_xor),
    "arith.shli": _row("<<", _UNSIGNED, operator.lshift, lambda a, b: a * affine.power_of_two(b)),
    "arith.shrui": _row(
        ">>", _UNSIGNED, operator.rshift, lambda a, b: affine.quotient(a, affine.power_of_two(b))
    ),
    "arith.select": _row("select", _EITHER, where, affine.choice),
    "arith.index_cast": _row("cast", _EITHER, lambda a: a),
}

_ORDERINGS = {
    "lt": ("<", operator.lt, lambda a, b: affine.not_negative(b - a - 1)),
    "le": ("<=", operator.le, lambda a, b: affine.not_negative(b - a)),
    "gt": (">", operator.gt, lambda a, b: affine.not_negative(a - b - 1)),
    "ge": (">=", operator.ge, lambda a, b: affine.not_negative(a - b)),
}
COMPARISONS: dict[str, IntegerOp] = {
    "eq": _row("==", _UNSIGNED, operator.eq, lambda a, b: affine.is_zero(a - b)),
    "ne": _row("!=", _UNSIGNED, operator.ne, lambda a, b: 1 - affine.is_zero(a - b)),
    **{
        prefix + name: _row(symbol, sign, *functions)
        for prefix, sign in (("s", _SIGNED), ("u", _UNSIGNED))
        for name, (symbol, *functions) in _ORDERINGS.items()
    },
}


def integer_op(op: Operation | Block) -> IntegerOp | None:
    """The row for `op`, if it has one."""
    if type(op) is arith.CmpiOp:
        return COMPARISONS[arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]]
    return OPS.get(getattr(op, "name", ""))


def is_signed(op: Operation) -> bool:
    return (row := integer_op(op)) is not None and row.sign is Sign.SIGNED


def can_wrap(op: Operation | Block) -> bool:
    """Whether the result may need more bits than the operands, or a sign."""
    return isinstance(op, arith.AddiOp | arith.SubiOp | arith.MuliOp | arith.ShLIOp)


def check_types(op: Operation, width: int) -> None:
    """Refuse an op whose integers are neither words nor truths, since the table would give it another meaning."""
    for type in (*op.operand_types, *op.result_types):
        if isinstance(type, IntegerType) and type != i1 and type.bitwidth != width:
            raise Error(
                f"a kernel computes in {width}-bit words, not {type}", op, fix=f"use index or i{width}"
            )
    if isinstance(op, arith.IndexCastOp):
        numbers = op.result_types
    else:
        is_numeric = can_wrap(op) or is_signed(op) or op.name == "scf.for"
        numbers = op.operand_types[:1] if is_numeric else ()
    if i1 in numbers:
        fix = "get a number from a truth with arith.select, and a truth from a number with arith.cmpi"
        raise Error(f"{op.name} cannot treat an i1 as a number in a kernel", op, fix=fix)
