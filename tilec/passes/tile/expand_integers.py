"""Integers for the chips that compute only in floats."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, f32, i1, i32
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.codegen.printer import Rules
from tilec.dialects import tile
from tilec.dialects.config import functions_of
from tilec.dialects.signature import HALF, HALVES
from tilec.dialects.tile.arrays import array_of, constant
from tilec.dialects.tile.shapes import RearrangeOp
from tilec.dialects.tile.syntax import integers
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula, Functions
from tilec.ir.rewriting import erase_unused, ops_in
from tilec.passes.tile.halves import Halves, wrapped
from tilec.passes.tile.integer_ranges import IntegerRanges, Range, contains, exact_range, is_truncation
from tilec.passes.tile.narrow_weights import narrow_weights
from tilec.passes.tile.retyping import retype, tensors_in
from tilec.passes.tile.target import target_of
from tilec.support.diagnostics import Error, located

Number = Formula | Halves
RULES = Rules()
"""For an op with an operand or a result in halves."""
_IN_ONE_FLOAT = exact_range(f32)


@dataclass(frozen=True)
class ExpandIntegers(ModulePass):
    """On a target with no i32, computes whole tensors of integers exactly, in f32.

    A value whose bounds show that it fits is one float, and any other is two halves of 16 bits. The function lists
    the inputs and results that the host must split or join as `tile.halves`.
    """

    name = "tile-expand-integers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        limits = target_of(op).limits
        for function in functions_of(op) if "i32" not in limits.element_types else ():
            ranges, values = IntegerRanges(), [each for each in tensors_in(function) if _is_integer(each)]
            if limits.exact_integers < _IN_ONE_FLOAT[1]:
                indices = {op.result: (0, op.below - 1) for op in ops_in(function, tile.IndirectOp)}
                _check_registers({value: ranges[value] for value in values} | indices, limits.exact_integers)
            is_whole = not any(each.regions for each in function.body.ops)
            if is_whole and any(is_truncation(each) or not _fits(each, ranges) for each in values):
                weights = narrow_weights(function, limits)
                _Expansion(function, ranges).run({*weights, *chain(*weights.values())})


def _check_registers(ranges: Mapping[SSAValue, Range], most: int) -> None:
    for value in (value for value, bounds in ranges.items() if not contains((-most, most), bounds)):
        message = f"these integers may pass {most}, beyond which registers round"
        raise Error(message, value, fix="use dest=f32", kind="unsupported-type")


def _is_integer(value: SSAValue) -> bool:
    return not tile.is_float(element := tile.element_of(value)) and element != i1


def _fits(value: SSAValue, ranges: IntegerRanges) -> bool:
    """Whether it is exact in f32, and does not wrap."""
    return all(contains(each, ranges[value]) for each in (_IN_ONE_FLOAT, exact_range(tile.element_of(value))))


def _in_halves(number: Number) -> Halves:
    return number if isinstance(number, Halves) else Halves.of(number)


def _in_one(number: Number) -> Formula:
    return number.rounded() if isinstance(number, Halves) else number


class _Expansion:
    def __init__(self, function: func.FuncOp, ranges: IntegerRanges) -> None:
        self.function, self.ranges = function, ranges
        self.numbers: dict[SSAValue, Number] = {}
        self.halved: list[int] = []
        self.builder = Builder(InsertPoint.at_start(function.body.block))

    def run(self, kept: set[SSAValue]) -> None:
        function, (*ops, returned) = self.function, self.function.body.ops
        types: dict[SSAValue, Any] = {
            it: self._argument(it) for it in function.args if _is_integer(it) and it not in kept
        }
        for op in ops:
            if (
                isinstance(op, tile.TensorOp)
                and op.result not in kept
                and any(map(_is_integer, (*op.operands, *op.results)))
            ):
                self.builder.point, self.builder.at = Builder.before(op).point, op
                with located(op):
                    self._expand(op)
        self.builder.point = Builder.before(returned).point
        returned.operands = [self._result(value, at) for at, value in enumerate(returned.operands)]
        erase_unused(function)
        if self.halved:
            function.attributes[HALVES] = integers(self.halved)
        retype(function, types)
        for cast in ops_in(function, tile.CastOp):
            if cast.input.type == cast.result.type and isinstance(cast.input, BlockArgument):
                Rewriter.replace_op(cast, [], [cast.input])

    def _argument(self, argument: BlockArgument) -> Any:
        """Its new type. The ops that read it are built for that."""
        shape, whole = tile.shape_of(argument), Formula(argument, self.builder)
        if _fits(argument, self.ranges) or self._may_round(argument):
            self.numbers[argument] = whole.cast(f32)
            return (
                tile.tensor(shape, f32, tile.layout_of(argument)) if whole.element == i32 else argument.type
            )
        self.halved.append(argument.index)
        type = tile.tensor((2, *shape), f32, tile.layout_of(argument))
        both = whole.build(tile.CastOp.create(operands=[argument], result_types=[type]))
        halves = (tile.SliceOp(both.value, [at, *[0] * len(shape)], (1, *shape)) for at in (0, 1))
        self.numbers[argument] = Halves(*(both.build(op).reshape(shape) for op in halves))
        return type

    def _may_round(self, value: SSAValue) -> bool:
        """Whether the nearest f32 would serve all its users, as it does for token ids and masks."""
        for op in (use.operation for use in value.uses):
            if isinstance(op, tile.CompareOp):
                bounds = (self.ranges[each] for each in op.operands if each is not value)
                serves = all(max(map(abs, each)) < _IN_ONE_FLOAT[1] for each in bounds)
            else:
                is_float = isinstance(op, tile.CastOp) and tile.is_float(tile.element_of(op.result))
                serves = is_float or (isinstance(op, RearrangeOp) and self._may_round(op.result))
            if not serves:
                return False
        return True

    def _result(self, value: SSAValue, position: int) -> SSAValue:
        if (number := self.numbers.get(value)) is None:
            return value
        if isinstance(number, Halves):
            self.halved.append(len(self.function.args) + position)
            both = tile.ConcatOp([half.reshape((1, *half.shape)).value for half in number], 0)
            number = number.low.build(both)
        return number.as_type(tile.tensor(number.shape, f32, tile.layout_of(value))).value

    def _expand(self, op: tile.TensorOp) -> None:
        if (rule := RULES.find(type(op))) is None:
            raise Error(
                f"{op.name} of integers needs a chip that has them", fix="convert to floats, or use pto"
            )
        operands = [self.numbers.get(each) or Formula(each, self.builder) for each in op.operands]
        is_narrow = not any(isinstance(each, Halves) for each in operands)
        is_exact = not _is_integer(op.result) or contains(_IN_ONE_FLOAT, self.ranges[op.result])
        if is_narrow and (is_exact or isinstance(op, RearrangeOp)) and not isinstance(op, _CONVERT):
            number = self.on_floats(op, [_in_one(each) for each in operands])
        else:
            number = rule(self, op, *operands)
        if _is_integer(op.result):
            self.numbers[op.result] = self._wrapped(number, op.result)
        else:
            op.result.replace_all_uses_with(_in_one(number).as_type(op.result.type).value)

    def on_floats(self, op: tile.TensorOp, operands: Sequence[Formula]) -> Formula:
        element = f32 if _is_integer(op.result) else tile.element_of(op.result)
        values, types = [each.value for each in operands], [tile.tensor(op.shape, element)]
        copy = op.create(operands=values, result_types=types, properties={**op.properties})
        return Formula(self.builder.value(copy), self.builder)

    def _wrapped(self, number: Number, value: SSAValue) -> Number:
        element, bounds = tile.element_of(value), self.ranges[value]
        if element != i32 and not contains(limits := exact_range(element), bounds):
            return wrapped(number.low if isinstance(number, Halves) else number, limits)
        return _in_one(number) if contains(_IN_ONE_FLOAT, bounds) else number


_CONVERT = (tile.FillOp, tile.ConstantOp, tile.ConversionOp)
"""Their rules serve whatever the size."""


@RULES.on(tile.FillOp)
def _fill(out: _Expansion, op: tile.FillOp) -> Number:
    def filled(number: float) -> Formula:
        return Formula(out.builder.value(tile.FillOp(number, tile.tensor(op.shape, f32))), out.builder)

    return (
        filled(op.number) if _fits(op.result, out.ranges) else Halves(*map(filled, divmod(op.number, HALF)))
    )


@RULES.on(tile.ConstantOp)
def _constant(out: _Expansion, op: tile.ConstantOp) -> Number:
    parts = [array_of(op)] if _fits(op.result, out.ranges) else divmod(array_of(op), HALF)
    first, *others = (Formula(out.builder.value(constant(it.astype("float32"))), out.builder) for it in parts)
    return Halves(first, *others) if others else first


@RULES.on(tile.IotaOp)
def _iota(out: _Expansion, op: tile.IotaOp) -> Number:
    raise Error(f"this counts past {_IN_ONE_FLOAT[1]:,}, which only pto can", fix="use a shorter axis")


@RULES.on(tile.ConversionOp)
def _convert(out: _Expansion, op: tile.ConversionOp, x: Number) -> Number:
    if isinstance(x, Halves) or not tile.is_float(tile.element_of(op.input)):
        return x if isinstance(x, Halves) else x.cast(f32)
    np, (least, most) = Functions(on_blocks=False), exact_range(tile.element_of(op.result))
    x = x.cast(f32)
    whole = np.trunc(np.minimum(np.maximum(np.where(np.isnan(x), 0, x), least), most)) + 0.0
    if _fits(op.result, out.ranges):
        return whole
    largest = Halves(whole.full(HALF // 2 - 1), whole.full(HALF - 1))  # No f32 equals it.
    return largest.where(whole.compare("ge", most), Halves.of(whole))


@RULES.on(RearrangeOp, tile.ConcatOp, tile.GatherOp, tile.ScatterOp, tile.SelectOp)
def _move(out: _Expansion, op: tile.TensorOp, *operands: Number) -> Number:
    pairs = [
        _in_halves(number) if _is_integer(value) else (_in_one(number),) * 2
        for value, number in zip(op.operands, operands, strict=True)
    ]
    return Halves(*(out.on_floats(op, halves) for halves in zip(*pairs, strict=True)))


_ARITHMETIC = {
    tile.AddOp: Halves.plus,
    tile.SubOp: Halves.minus,
    tile.MulOp: Halves.times,
    tile.NegOp: Halves.negated,
    tile.AbsOp: lambda x: x.negated().where(x.high.compare("lt", 0), x),
    tile.MaximumOp: lambda x, y: x.where(x.excess(y).compare("gt", 0), y),
    tile.MinimumOp: lambda x, y: x.where(x.excess(y).compare("lt", 0), y),
}


@RULES.on(*_ARITHMETIC)
def _arithmetic(out: _Expansion, op: Operation, *operands: Number) -> Number:
    return _ARITHMETIC[type(op)](*map(_in_halves, operands))


@RULES.on(tile.CompareOp)
def _compare(out: _Expansion, op: tile.CompareOp, lhs: Number, rhs: Number) -> Number:
    excess = _in_halves(lhs).excess(_in_halves(rhs))
    return out.on_floats(op, [excess, excess.full(0)])


@RULES.on(tile.ReduceOp)
def _reduce(out: _Expansion, op: tile.ReduceOp, x: Number) -> Number:
    return (Halves.total if op.kind.data == "sum" else Halves.largest)(_in_halves(x), op.axis)
