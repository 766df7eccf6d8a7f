"""`arith` and `math` ops as `tile` ops, whether they work on scalars or on whole tensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NoReturn

from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IndexType, IntegerAttr, TensorType, i1, i32
from xdsl.ir import Attribute, Operation, SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.elementwise import FUNCTION_OPS
from tilec.dialects.tile.functions import BY_MLIR, Derived, Primitive
from tilec.ir.algebra import Algebra
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula, Functions, uniform_value
from tilec.ir.integers import definition_order
from tilec.passes.tile.integer_ranges import IntegerRanges, contains, exact_range
from tilec.support.diagnostics import Error

_ON_BOOLEANS: dict[str, Any] = {
    "arith.andi": tile.MinimumOp,
    "arith.ori": tile.MaximumOp,
    "arith.xori": partial(tile.CompareOp, "ne"),
}
_OPPOSITES = {"eq": "ne", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}


def refuse(op: Operation, why: str = "", fix: str = "use the ops listed in docs/linalg.md") -> NoReturn:
    parent = op.parent_op()
    inside = f" in {parent.name}" if parent is not None and parent.dialect_name() == "linalg" else ""
    raise Error(f"{op.name}{why}{inside} is not supported", op, fix=fix, kind="unsupported")


def is_scalar_op(op: Operation) -> bool:
    return op.dialect_name() in ("arith", "math")


def scalar_operands(value: SSAValue) -> Sequence[SSAValue]:
    return op.operands if isinstance(op := value.owner, Operation) and is_scalar_op(op) else ()


def element_for(type: Attribute) -> tile.Element:
    """The element type that holds a scalar, or a tensor's elements. Indices take 32 bits."""
    scalar = type.element_type if isinstance(type, TensorType) else type
    held = tile.tensor((), i32 if isinstance(scalar, IndexType) else scalar)
    tile.check_tensor(held)
    return held.element_type


class ScalarTranslator(Algebra):
    """Translates one op at a time, given tensors that broadcast together in place of its operands."""

    def __init__(self, builder: Builder) -> None:
        super().__init__(builder)
        self._scalars: dict[SSAValue, SSAValue] = {}
        self._ranges = IntegerRanges()

    def apply(self, op: Operation, operands: Sequence[SSAValue]) -> SSAValue:
        if op.name in _RULES:
            return _RULES[op.name](self, op, *operands)
        on_booleans = bool(operands) and tile.element_of(operands[0]) == i1
        if on_booleans and op.name in _ON_BOOLEANS:
            return self.emit(_ON_BOOLEANS[op.name](*operands))
        if on_booleans or op.name not in BY_MLIR:
            known = op.name in BY_MLIR or op.name in _ON_BOOLEANS
            refuse(op, f" on {tile.element_of(operands[0])}" if known else "")
        return self._unless_wrapped(op, self.call(BY_MLIR[op.name], operands))

    def call(self, row: Primitive | Derived, operands: Sequence[SSAValue]) -> SSAValue:
        """A formula of several steps is computed in 32 bits, and rounded at its end."""
        if isinstance(row, Primitive):
            return self.emit(FUNCTION_OPS[row.name](*operands))
        result = Functions(on_blocks=False).call(row, *(Formula(x, self).widened() for x in operands))
        return self.cast(result.value, tile.element_of(operands[0]))

    def _unless_wrapped(self, op: Operation, value: SSAValue) -> SSAValue:
        """MLIR's indices have 64 bits, so one that wraps in our 32 would change the meaning."""
        if op.result_types[0] == IndexType():
            low, high = self._ranges[value]
            if not contains(exact_range(i32), (low, high)):
                refuse(op, f" with indices from {low} to {high}", fix="keep indices within 32 bits")
        return value

    def scalar(self, value: SSAValue) -> SSAValue:
        """A scalar that is computed outside any loop nest, as a tensor of rank 0."""
        for each in definition_order(value, scalar_operands, self._scalars):
            self._scalars[each] = self._translate_scalar(each)
        return self._scalars[value]

    def _translate_scalar(self, value: SSAValue) -> SSAValue:
        op = value.owner
        if not isinstance(op, Operation):
            raise Error(f"an argument of type {value.type} is not supported", fix=f"use tensor<{value.type}>")
        if op.name == "tensor.extract" and math.prod(tile.shape_of(op.operands[0])) == 1:
            return self.reshape(op.operands[0], ())
        if not is_scalar_op(op):
            refuse(op)
        return self.apply(op, [self._scalars[operand] for operand in op.operands])

    def compare(self, predicate: str, lhs: SSAValue, rhs: SSAValue | float) -> SSAValue:
        rhs = rhs if isinstance(rhs, SSAValue) else self.fill(rhs, tile.element_of(lhs))
        return self.emit(tile.CompareOp(predicate, lhs, rhs))

    def unless_nan(self, x: SSAValue, otherwise: SSAValue) -> SSAValue:
        if (number := uniform_value(x)) is not None:
            return otherwise if math.isnan(number) else x
        return self.emit(tile.SelectOp(self.compare("eq", x, x), x, otherwise))

    def is_negative(self, x: SSAValue) -> list[SSAValue]:
        """The sign bit of an integer, or nothing if it is known to be clear."""
        source = x.owner.input if isinstance(x.owner, tile.ReshapeOp) else x
        number = uniform_value(x)
        clear = isinstance(source.owner, tile.IotaOp) or tile.element_of(x) == i1
        return [] if clear or (number is not None and number >= 0) else [self.compare("lt", x, 0)]


def _constant(out: ScalarTranslator, op: arith.ConstantOp) -> SSAValue:
    if not isinstance(op.value, IntegerAttr | FloatAttr):
        refuse(op, f" of type {op.result.type}")
    number, element = op.value.value.data, element_for(op.result.type)
    if op.result.type == IndexType() and not -(2**31) <= number < 2**31:
        refuse(op, " with an index beyond 32 bits")
    return out.fill(abs(number) if element == i1 else number, element)


def _convert(out: ScalarTranslator, op: Operation, x: SSAValue) -> SSAValue:
    element = element_for(op.result_types[0])
    if element == i1:
        refuse(op, " to i1", fix="compare with zero")
    converted = out.cast(x, element)
    return out.emit(tile.NegOp(converted)) if tile.element_of(x) == i1 else converted  # signed, true is -1


def _convert_unsigned(out: ScalarTranslator, op: Operation, x: SSAValue) -> SSAValue:
    element, bits = element_for(op.result_types[0]), tile.element_of(x).bitwidth
    if bits == 8:
        return out.cast(out.cast(x, tile.ELEMENT_TYPES["ui8"]), element)
    wide = out.cast(x, tile.compute_type(element))
    for negative in out.is_negative(x):
        wrapped = out.emit(tile.AddOp(wide, out.fill(2**bits, tile.element_of(wide))))
        wide = out.emit(tile.SelectOp(negative, wrapped, wide))
    return out.cast(wide, element)


def _compare_integers(out: ScalarTranslator, op: arith.CmpiOp, lhs: SSAValue, rhs: SSAValue) -> SSAValue:
    predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
    if predicate.startswith("s") and tile.element_of(lhs) == i1:
        lhs, rhs = rhs, lhs
    # Read as unsigned, two integers change places exactly when their signs differ.
    signs = [*out.is_negative(lhs), *out.is_negative(rhs)] if predicate.startswith("u") else []
    return reduce(partial(out.compare, "ne"), signs, out.compare(predicate[-2:], lhs, rhs))


def _compare_floats(out: ScalarTranslator, op: arith.CmpfOp, lhs: SSAValue, rhs: SSAValue) -> SSAValue:
    def ordered(relation: str) -> SSAValue:
        if relation == "ne":
            return out.emit(tile.MaximumOp(ordered("lt"), ordered("gt")))
        if relation == "rd":
            return out.emit(tile.MinimumOp(out.compare("eq", lhs, lhs), out.compare("eq", rhs, rhs)))
        return out.compare(relation, lhs, rhs)

    predicate = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    if predicate in ("false", "true"):
        return out.fill(predicate == "true", i1)
    if predicate == "une":
        return out.compare("ne", lhs, rhs)
    if predicate.startswith("o"):
        return ordered(predicate[1:])
    return out.compare("eq", ordered(_OPPOSITES.get(predicate[1:], "rd")), 0)


def _ignoring_nan(
    extreme: Any, out: ScalarTranslator, op: Operation, lhs: SSAValue, rhs: SSAValue
) -> SSAValue:
    return out.emit(extreme(out.unless_nan(lhs, rhs), out.unless_nan(rhs, lhs)))


def _power(out: ScalarTranslator, op: Operation, base: SSAValue, exponent: SSAValue) -> SSAValue:
    if (number := uniform_value(exponent)) is None:
        if not tile.is_float(element := tile.element_of(base)):
            refuse(op, " with a varying exponent", fix="convert to floats")
        return out.call(BY_MLIR["math.powf"], [base, out.cast(exponent, element)])
    return out.power(base, number)


def _divide_toward_zero(out: ScalarTranslator, op: Operation, lhs: SSAValue, rhs: SSAValue) -> SSAValue:
    x, y, below = (Formula(each, out) for each in (lhs, rhs, out.emit(tile.FloorDivOp(lhs, rhs))))
    quotient = (below + (below * y).compare("ne", x).cast(x.element)).where(below.compare("lt", 0), below)
    return (quotient if op.name == "arith.divsi" else x - quotient * y).value


def _round_away_from_zero(out: ScalarTranslator, op: Operation, value: SSAValue) -> SSAValue:
    np, x = Functions(on_blocks=False), Formula(value, out).widened()
    whole = np.trunc(x)
    return (
        np.where(np.greater_equal(abs(x - whole), 0.5), whole + np.sign(x), whole)
        .cast(tile.element_of(value))
        .value
    )


_RULES: dict[str, Callable[..., SSAValue]] = {
    **dict.fromkeys(("arith.divsi", "arith.remsi"), _divide_toward_zero),
    "arith.floordivsi": lambda out, op, lhs, rhs: out.emit(tile.FloorDivOp(lhs, rhs)),
    "math.round": _round_away_from_zero,
    **{f"arith.{name}": _convert for name in ("extf", "truncf", "extsi", "trunci", "sitofp", "fptosi")},
    "arith.index_cast": _convert,
    "arith.extui": _convert_unsigned,
    "arith.uitofp": _convert_unsigned,
    "arith.constant": _constant,
    "arith.cmpi": _compare_integers,
    "arith.cmpf": _compare_floats,
    "arith.maxnumf": partial(_ignoring_nan, tile.MaximumOp),
    "arith.minnumf": partial(_ignoring_nan, tile.MinimumOp),
    "arith.select": lambda out, op, *operands: out.emit(tile.SelectOp(*operands)),
    "arith.divf": lambda out, op, lhs, rhs: out.divide(lhs, rhs),
    "math.fma": lambda out, op, a, b, c: out.emit(tile.AddOp(out.emit(tile.MulOp(a, b)), c)),
    **dict.fromkeys(("math.powf", "math.fpowi", "math.ipowi"), _power),
}
