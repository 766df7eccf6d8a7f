"""The `arith` ops of a kernel, on numbers that vary."""

import operator
from collections.abc import Callable
from functools import partial

from xdsl.dialects import arith
from xdsl.ir import Operation

from tilec.dialects.kernel.fields import WORD
from tilec.ir import affine
from tilec.ir.affine import Kind, Number, least, most

Function = Callable[..., Number]


def _any_word(name: str, exact: Callable[[int, int], int], lhs: Number, rhs: Number) -> Number:
    """For an op that keeps no form linear: right on constants, and any word otherwise."""
    known = affine.pointwise(exact, lhs, rhs)
    return affine.atom(Kind.OTHER, (name, lhs, rhs), 0, WORD - 1) if known is None else known


def _divided(by_constant: Callable[[Number, int], Number], lhs: Number, rhs: Number) -> Number:
    if isinstance(rhs, int) and rhs > 0:
        return by_constant(lhs, rhs)
    if least(rhs) > 0 and (known := affine.pointwise(by_constant, lhs, rhs)) is not None:  # pyright: ignore[reportArgumentType]
        return known
    if most(rhs) <= 0:
        return affine.atom(Kind.DATA, ("a division by zero",), 0, WORD - 1)
    high = most(rhs) - 1 if by_constant is affine.remainder else max(most(lhs), 0)
    return affine.atom(Kind.OTHER, (by_constant, lhs, rhs), min(least(lhs), 0), high)


def _are_bits(*numbers: Number) -> bool:
    return all(least(number) >= 0 and most(number) <= 1 for number in numbers)


def _and(lhs: Number, rhs: Number) -> Number:
    for number, mask in ((lhs, rhs), (rhs, lhs)):
        if isinstance(mask, int) and mask >= 0 and mask & (mask + 1) == 0:
            return affine.remainder(number, mask + 1)
        if isinstance(mask, int) and 0 < (low := -mask % WORD) < WORD // 2 and low & (low - 1) == 0:
            return number - affine.remainder(number, low)
    return affine.minimum(lhs, rhs) if _are_bits(lhs, rhs) else _any_word("&", operator.and_, lhs, rhs)


def _or(lhs: Number, rhs: Number) -> Number:
    return affine.maximum(lhs, rhs) if _are_bits(lhs, rhs) else _any_word("|", operator.or_, lhs, rhs)


def _xor(lhs: Number, rhs: Number) -> Number:
    return 1 - affine.is_zero(lhs - rhs) if _are_bits(lhs, rhs) else _any_word("^", operator.xor, lhs, rhs)


def _power_of_two(shift: Number) -> Number:
    return _any_word("<<", lambda one, by: one << min(max(by, 0), 64), 1, shift)


_COMPARISONS: tuple[Function, ...] = (
    lambda lhs, rhs: affine.is_zero(lhs - rhs),
    lambda lhs, rhs: 1 - affine.is_zero(lhs - rhs),
    *2
    * (
        lambda lhs, rhs: affine.not_negative(rhs - lhs - 1),
        lambda lhs, rhs: affine.not_negative(rhs - lhs),
        lambda lhs, rhs: affine.not_negative(lhs - rhs - 1),
        lambda lhs, rhs: affine.not_negative(lhs - rhs),
    ),
)
_FUNCTIONS: dict[type[Operation], Function] = {
    arith.AddiOp: operator.add,
    arith.SubiOp: operator.sub,
    arith.MuliOp: operator.mul,
    arith.DivUIOp: partial(_divided, affine.quotient),
    arith.RemUIOp: partial(_divided, affine.remainder),
    arith.CeilDivUIOp: lambda lhs, rhs: _divided(affine.quotient, lhs + rhs - 1, rhs),
    arith.MinUIOp: affine.minimum,
    arith.MinSIOp: affine.minimum,
    arith.MaxUIOp: affine.maximum,
    arith.MaxSIOp: affine.maximum,
    arith.AndIOp: _and,
    arith.OrIOp: _or,
    arith.XOrIOp: _xor,
    arith.ShLIOp: lambda lhs, rhs: lhs * _power_of_two(rhs),
    arith.ShRUIOp: lambda lhs, rhs: _divided(affine.quotient, lhs, _power_of_two(rhs)),
    arith.SelectOp: affine.choice,
    arith.IndexCastOp: lambda number: number,
}


def function_of(op: Operation) -> Function | None:
    """What `op` computes from its operands, if it is arithmetic that a kernel can do."""
    if isinstance(op, arith.CmpiOp):
        return _COMPARISONS[op.predicate.value.data]
    return _FUNCTIONS.get(type(op))
