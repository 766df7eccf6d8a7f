"""Bounds on integer values, which decide whether another type can hold them exactly."""

from __future__ import annotations

from xdsl.dialects.builtin import IntegerType, Signedness
from xdsl.ir import Operation, SSAValue

from tilec.dialects import tile
from tilec.ir.rewriting import ops_in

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
    """The bounds of each integer tensor if nothing wrapped. Ask in program order, to keep recursion shallow."""

    def __missing__(self, value: SSAValue) -> Range:
        op = tile.storage_of(value).owner
        if isinstance(op, tile.AllocOp):
            self[value] = self._stored_in(op)
        else:
            self[value] = (
                self._of(op) if isinstance(op, tile.TensorOp) else exact_range(tile.element_of(value))
            )
        return self[value]

    def _stored_in(self, alloc: tile.AllocOp) -> Range:
        stores = ops_in(alloc.parent_op() or alloc, tile.StoreOp)
        ends = [end for op in stores if tile.storage_of(op.tensor) is alloc.result for end in self[op.value]]
        return min(ends, default=0), max(ends, default=0)

    def _of(self, op: Operation) -> Range:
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
        ends = [end for operand in operands for end in self[operand]]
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
