"""Bounds on integer values, which decide whether another type can hold them exactly."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerType, Signedness
from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.memory import accessors_of
from tilec.ir.integers import definition_order
from tilec.support.intervals import Interval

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


def is_truncation(value: SSAValue) -> bool:
    """Whether it turns floats into integers, which a float in their place would not do."""
    return isinstance(op := value.owner, tile.ConversionOp) and tile.is_float(tile.element_of(op.input))


def contains(outer: Range, inner: Range) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


class IntegerRanges(dict[SSAValue, Range]):
    """The bounds of each integer tensor before it wraps, by interval arithmetic on demand."""

    def after_wrapping(self, value: SSAValue) -> Range:
        limits = exact_range(tile.element_of(value))
        return self[value] if contains(limits, self[value]) else limits

    def __missing__(self, root: SSAValue) -> Range:
        for value in definition_order(root, _sources, self):
            least, most = _bounds(value, [Interval(*self.after_wrapping(each)) for each in _sources(value)])
            self[value] = least, most
        return self[root]


def _sources(value: SSAValue) -> Sequence[SSAValue]:
    """The tensors whose bounds decide those of `value`."""
    match op := value.owner:
        case tile.AllocOp():
            return [user.value for user in accessors_of(value) if isinstance(user, tile.StoreOp)]
        case tile.CompareOp() | tile.IotaOp() | tile.ScheduledOp():
            return []
        case tile.IndirectOp():
            return [op.operands[0], *op.operands[2:]]
        case tile.TensorOp() | tile.ViewOp():
            operands = op.operands[isinstance(op, tile.SelectOp) :]
            return [] if any(tile.is_float(tile.element_of(each)) for each in operands) else operands
    return []


def _bounds(value: SSAValue, sources: Sequence[Interval]) -> Interval | Range:
    op, ends = value.owner, [end for source in sources for end in source]
    if not isinstance(op, tile.AllocOp | tile.ViewOp | tile.TensorOp) or len(op.results) > 1:
        return exact_range(tile.element_of(value))
    match op:
        case tile.CompareOp():
            return 0, 1
        case tile.FillOp():
            return Interval.of(int(op.number))
        case tile.IotaOp():
            return 0, op.shape[op.axis] - 1 if op.start is None else _LARGEST_INDEX
        case tile.ConstantOp():
            from tilec.dialects.tile.arrays import array_of

            return int(array_of(op).min()), int(array_of(op).max())
        case tile.ConversionOp() if not sources:
            return exact_range(tile.element_of(value))
        case tile.TensorOp() if not sources:
            return UNBOUNDED
        case tile.MaximumOp() | tile.MinimumOp():
            return getattr(Interval, op.name.removeprefix("tile."))(*sources)
        case tile.AddOp() | tile.SubOp() | tile.MulOp() | tile.NegOp() | tile.AbsOp():
            return getattr(operator, op.name.removeprefix("tile."))(*sources)
        case tile.ReduceOp() if op.kind.data == "sum":
            ends += sources[0] * tile.shape_of(op.input)[op.axis]
    return min(ends, default=0), max(ends, default=0)
