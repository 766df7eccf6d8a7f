"""Bounds on integer values, which decide whether another type can hold them exactly."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerType, Signedness
from xdsl.ir import Operation, SSAValue

from tilec.dialects import tile
from tilec.passes.tile.writes import views_of
from tilec.support.recursion import Recursive, trampoline

Range = tuple[int, int]
UNBOUNDED: Range = (-(1 << 64), 1 << 64)
_LARGEST_INDEX = 1 << 24


def exact_range(element: tile.Element) -> Range:
    """The run of integers that `element` holds exactly."""
    if not isinstance(element, IntegerType):
        limit = 1 << {"bf16": 8, "f16": 11, "f32": 24, "f64": 53}[str(element)]
        return -limit, limit
    if element.bitwidth == 1 or element.signedness.data == Signedness.UNSIGNED:
        return 0, (1 << element.bitwidth) - 1
    return -(1 << element.bitwidth - 1), (1 << element.bitwidth - 1) - 1


def contains(outer: Range, inner: Range) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


class IntegerRanges(dict[SSAValue, Range]):
    """The bounds of each integer tensor if nothing wrapped, by interval arithmetic on demand."""

    def __missing__(self, value: SSAValue) -> Range:
        return trampoline(self._visit(value))

    def _visit(self, value: SSAValue) -> Recursive[Range]:
        if value not in self:
            op = value.owner
            if isinstance(op, tile.AllocOp):
                ends = yield from self._ends(_stored_in(value))
                bounds = min(ends, default=0), max(ends, default=0)
            elif isinstance(op, tile.ViewOp):
                bounds = yield self._visit(op.base)
            elif isinstance(op, tile.TensorOp) and len(op.results) == 1:
                bounds = yield from self._of(op)
            else:
                bounds = exact_range(tile.element_of(value))
            # Repeated squaring would otherwise double the length of the numbers each time.
            self[value] = bounds if contains(UNBOUNDED, bounds) else UNBOUNDED
        return self[value]

    def _ends(self, values: Sequence[SSAValue]) -> Recursive[list[int]]:
        ends: list[int] = []
        for value in values:
            ends += yield self._visit(value)
        return ends

    def _of(self, op: Operation) -> Recursive[Range]:
        match op:
            case tile.CompareOp():
                return 0, 1
            case tile.FillOp():
                return int(op.number), int(op.number)
            case tile.IotaOp():
                return 0, op.shape[op.axis] - 1 if op.start is None else _LARGEST_INDEX
            case tile.ConstantOp():
                from tilec.dialects.tile.arrays import array_of

                return int(array_of(op).min()), int(array_of(op).max())
        operands = op.operands[isinstance(op, tile.SelectOp) :]
        if isinstance(op, tile.ScheduledOp) or any(tile.is_float(tile.element_of(v)) for v in operands):
            return UNBOUNDED  # neither a matrix unit nor truncation is exact in another type
        ends = yield from self._ends(operands)
        match op:
            case tile.AddOp():
                ends = [ends[0] + ends[2], ends[1] + ends[3]]
            case tile.SubOp():
                ends = [ends[0] - ends[3], ends[1] - ends[2]]
            case tile.MulOp():
                ends = [lhs * rhs for lhs in ends[:2] for rhs in ends[2:]]
            case tile.NegOp():
                ends = [-end for end in ends]
            case tile.AbsOp():
                ends = [0, *map(abs, ends)]
            case tile.ReduceOp() if op.kind.data == "sum":
                ends += [end * tile.shape_of(op.input)[op.axis] for end in ends]
        return min(ends), max(ends)


def _stored_in(tensor: SSAValue) -> list[SSAValue]:
    users = (use.operation for view in views_of(tensor) for use in view.uses)
    return [op.value for op in users if isinstance(op, tile.StoreOp)]
