"""Lowers elementwise trees and reductions to the vector unit, and to the matrix unit where that was chosen."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import cb, noc, stage, tensix, tile
from tilec.dialects.config import options_of
from tilec.dialects.tensix import Along, Broadcast, Function, Part, Pool
from tilec.dialects.tensix.functions import MANNERS
from tilec.dialects.tile import Index
from tilec.dialects.tile.columns import Column
from tilec.hardware.tensix import TILE, Format
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.mask_padding import IDENTITIES
from tilec.passes.tensix.utils import blocks
from tilec.passes.tensix.utils.blocks import buffer_under, tile_shape, uncast
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.expressions import (
    APPROXIMATE,
    RELAXED,
    in_order_of_need,
    nodes_of,
    on_matrix_unit,
    rectified,
    slots_for,
    with_immediate,
)
from tilec.passes.tensix.utils.kernel_pass import KernelPass
from tilec.support.diagnostics import Error

_COLUMN = Column.of("tensix")


@dataclass(frozen=True)
class LowerExpressionsPass(KernelPass):
    """Expands each remaining `stage.put` into a loop of DST sections.

    A section computes the whole tree under the put, for as many tiles as fit. A reduction folds its
    tiles into one slot, and then folds that tile.
    """

    name = "tensix-lower-expressions"

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        constants = _Constants(kernel)
        for put in ops_in(kernel, stage.PutOp):
            code, block = KernelBuilder.before(put), uncast(put.block)
            with code.producing(put.buffer, blocks.tile_count(block)):
                if isinstance(block.owner, tile.ReduceOp):
                    _Section(code, constants).reduce(block.owner, put.buffer)
                else:
                    _Section(code, constants).map(block, put.buffer, blocks.dst_capacity(put))
            Rewriter.erase_op(put)
        blocks.erase_unused_blocks(kernel)
        kernel.attributes.pop(RELAXED, None)

    def reserve(self, kernel: tensix.KernelOp) -> None:
        constants = _Constants(kernel)
        for op in (*ops_in(kernel, tile.IotaOp), *ops_in(kernel, stage.MaskOp)):
            _ = constants[op.axis]
        if any(on_matrix_unit(op.result) for op in ops_in(kernel, tile.ReduceOp)):
            _ = constants.ones


class _Constants(dict[int, SSAValue]):
    """Buffers of one tile, each written once. That for an axis counts from 0 to 31 along it."""

    def __init__(self, kernel: tensix.KernelOp) -> None:
        self.kernel = kernel

    def __missing__(self, axis: int) -> SSAValue:
        with self._filling(("row_numbers", "column_numbers")[axis]) as (code, self[axis]):
            code.add(noc.LocalIotaOp(axis, code.write_pointer(self[axis])))
        return self[axis]

    @cached_property
    def ones(self) -> SSAValue:
        """What the matrix unit scales a reduction by."""
        with self._filling("ones") as (code, buffer):
            with code.math():
                code.add(tensix.FillOp(dst=0, value=1.0))
            code.pack(buffer)
        return buffer

    @contextmanager
    def _filling(self, name: str) -> Generator[tuple[KernelBuilder, SSAValue]]:
        buffer = KernelBuilder.declaring(self.kernel).add(cb.BufferOp(1, Format.BF16), name).result
        code = KernelBuilder.at_start(self.kernel)
        with code.producing(buffer, 1):
            yield code, buffer
        code.add(cb.WaitFrontOp(buffer, 1))
        KernelBuilder.at_exit(self.kernel).add(cb.PopFrontOp(buffer, 1))


@dataclass(frozen=True)
class _Section:
    """Computes `count` tiles of a block from tile (`row`, `column`) on. A slot is `count` tiles of DST."""

    code: KernelBuilder
    constants: _Constants
    row: Index = field(default_factory=Index)
    column: Index = field(default_factory=Index)
    count: int = 1

    def map(self, block: SSAValue, output: SSAValue, capacity: int) -> None:
        if (x := rectified(block)) is None:
            self._sections(block, output, capacity)
        else:
            self.code.add(tensix.PackReluOp(1))
            self._sections(x, output, capacity)
            self.code.add(tensix.PackReluOp(0))

    def _sections(self, block: SSAValue, output: SSAValue, capacity: int) -> None:
        rows, columns = tile_shape(block)
        is_plain_sum = _is_plain_sum(block, output)
        by_position = any(isinstance(node.owner, stage.MaskOp | tile.IotaOp) for node in nodes_of(block))
        most = 1 if by_position else capacity if is_plain_sum else capacity // slots_for(block)
        count = blocks.largest_divisor(columns, most)
        with self.code.repeat("row", rows) as row, self.code.repeat("column", columns, step=count) as column:
            section = replace(self, row=row, column=column, count=count)
            with self.code.math():
                if is_plain_sum:
                    section._combine(block, 0)
                else:
                    section._compute(block, 0)
            self.code.pack(output, count=count)

    def reduce(self, op: tile.ReduceOp, output: SSAValue) -> None:
        code, tiles, pool = self.code, tile_shape(op.input), op.kind.data
        names, how = ("row", "column"), {"pool": Pool(pool), "along": (Along.COLUMN, Along.ROW)[op.axis]}

        def section(kept: Index, folded: Index) -> _Section:
            return replace(self, **{names[1 - op.axis]: kept, names[op.axis]: folded})

        with code.repeat(names[1 - op.axis], tiles[1 - op.axis]) as kept:
            with code.math():
                if on_matrix_unit(op.result):
                    first, step = section(kept, Index())._tile_in(op.input), (tiles[1], 1)[op.axis]
                    source = buffer_under(op.input), first, 0, tiles[op.axis], step
                    code.call(tensix.ReduceOp, *source, scaler=self.constants.ones, **how)
                elif tiles[op.axis] == 1:
                    section(kept, Index())._compute(op.input, 0)
                else:
                    self._fill(IDENTITIES[pool], 0)
                    with code.repeat(names[op.axis], tiles[op.axis]) as folded:
                        section(kept, folded)._compute(op.input, 1)
                        self._binary(Function.ADD if pool == "sum" else Function.MAXIMUM, 0, 1, 0)
                if not on_matrix_unit(op.result):
                    code.call(tensix.SfpuReduceOp, 0, **how)
            code.pack(output)

    def _compute(self, block: SSAValue, slot: int) -> None:
        """Leave `block` in `slot`, using only the slots above it."""
        block = uncast(block)
        if isinstance(piece := block.owner, stage.PieceOp):
            replace(self, column=self.column + piece.first)._compute(piece.input, slot)
            return
        slots = {branch: slot + n for n, branch in enumerate(in_order_of_need(block))}
        for branch, own in slots.items():
            self._compute(branch, own)
        op = block.owner
        assert isinstance(op, tile.TensorOp)
        outer, self.code.at = self.code.at, op
        if (constant := blocks.constant_in(block)) is not None:
            self._fill(constant, slot)
        elif on_matrix_unit(block):
            self._combine(block, slot)
        elif isinstance(op, tile.ElementwiseOp):
            self._elementwise(op, [slots.get(uncast(operand), slot) for operand in op.operands], slot)
        else:
            self._fetch(op, slot)
        self.code.at = outer

    def _elementwise(self, op: tile.ElementwiseOp, operands: list[int], slot: int) -> None:
        if isinstance(op, tile.SelectOp):
            self._select(op, operands, slot)
        elif rectified(op.result) is not None:
            self._vector(tensix.SfpuUnaryOp, slot, function=Function.RELU)
        elif (scalar := with_immediate(op)) is not None:
            is_reversed = isinstance(op, tile.SubOp) and scalar[0] is not op.lhs
            function = Function.RSUB if is_reversed else _function(op)
            self._vector(tensix.SfpuScalarOp, slot, function=function, value=scalar[1])
        elif isinstance(op, tile.MaximumOp) and RELAXED in tensix.kernel_of(op).attributes:
            self._binary(Function.MAX, operands[0], operands[1], slot)  # No NaN has come through bf16.
        elif isinstance(op, tile.UnaryOp):
            self._unary(op, slot)
        else:
            self._binary(_function(op), operands[0], operands[1], slot)

    def _unary(self, op: tile.UnaryOp, slot: int) -> None:
        function, (rows, columns) = _function(op), op.shape
        approximate = APPROXIMATE in op.attributes or function is Function.ROUGH_GELU
        is_halved = function in MANNERS["part"] and not approximate and options_of(op).tuned
        part = Part.ALL if not is_halved or min(rows, columns) > 1 else Part.ROW if rows == 1 else Part.COLUMN
        self._vector(tensix.SfpuUnaryOp, slot, function=function, approximate=approximate, part=part)

    def _select(self, op: tile.SelectOp, operands: list[int], slot: int) -> None:
        if not isinstance(uncast(op.condition).owner, tile.CompareOp):
            # The vector unit tests bits, and would take -0.0 for true. Adding zero drops that sign.
            self._vector(tensix.SfpuScalarOp, operands[0], function=Function.ADD, value=0.0)
        condition, on_true, on_false = (operand * self.count for operand in operands)
        self._vector(tensix.WhereOp, slot, condition=condition, on_true=on_true, on_false=on_false)

    def _fetch(self, op: tile.TensorOp, slot: int) -> None:
        match op:
            case stage.FrontOp():
                self._unpack(tensix.CopyOp, op.buffer, self._tile_in(op.result), slot)
                if (format := cb.buffer_of(op.buffer).format).is_integer:
                    self._vector(tensix.TypecastOp, slot, source=format, target=Format.F32)
            case tile.TransposeOp():
                width = tile_shape(op.input)[1]
                first = self.column * width + self.row
                self._unpack(tensix.TransposeOp, buffer_under(op.input), first, slot, step=width)
            case tile.BroadcastOp():
                self._broadcast(op, slot)
            case tile.IotaOp():
                self._unpack(tensix.CopyOp, self.constants[op.axis], Index(), slot)
                first = self._position(op.axis) + (0 if op.start is None else op.start)
                self._vector(tensix.FillIndexOp, slot + 1, value=first)
                self._binary(Function.ADD, slot, slot + 1, slot)
            case stage.MaskOp():
                self._mask(op, slot)
            case _:
                raise Error(f"{op.name} is not lowered yet", op, fix="run tensix-lower-matmuls first")

    def _broadcast(self, op: tile.BroadcastOp, slot: int) -> None:
        (kind, first, step), buffer = self._repeated(op.input), buffer_under(op.input)
        if kind is Broadcast.NONE:
            self._unpack(tensix.CopyOp, buffer, first, slot)
        else:
            self._unpack(tensix.BroadcastOp, buffer, first, slot, broadcast=kind, step=step)

    def _repeated(self, block: SSAValue) -> tuple[Broadcast, Index, int]:
        """How `block` is broadcast, its tile for this section's first, and the step to its tile for the next."""
        match tile.shape_of(block):
            case 1, 1:
                return Broadcast.SCALAR, Index(), 0
            case _, 1:
                return Broadcast.COLUMN, self.row, 0
            case 1, _:
                return Broadcast.ROW, self.column, 1
            case _:
                return Broadcast.NONE, self._tile_in(block), 1

    def _mask(self, op: stage.MaskOp, slot: int) -> None:
        position = self._position(op.axis)
        for _ in self.code.if_less(op.valid, position + TILE, "at_edge"):
            self._unpack(tensix.CopyOp, self.constants[op.axis], Index(), slot + 1)
            self._vector(tensix.FillIndexOp, slot + 2, value=self.code.left_of(op.valid, position))
            self._binary(Function.LT, slot + 1, slot + 2, slot + 1)
            self._fill(op.value.value.data, slot + 2)
            self._vector(tensix.WhereOp, slot, condition=slot + 1, on_true=slot, on_false=slot + 2)

    def _combine(self, block: SSAValue, slot: int) -> None:
        """Arithmetic on the matrix unit, straight from L1."""
        op = block.owner
        assert isinstance(op, tile.BinaryOp)
        rhs, first = uncast(op.rhs), Index.of(self.code.field(self._tile_in(block), "tile"))
        kind, other, step = Broadcast.NONE, first, 1
        if isinstance(rhs.owner, tile.BroadcastOp):
            kind, other, step = self._repeated(rhs := rhs.owner.input)
        operands = buffer_under(op.lhs), first, buffer_under(rhs), other, slot * self.count
        function = tensix.Arithmetic(_function(op))
        self.code.call(tensix.BinaryOp, *operands, function, kind, self.count, rhs_step=step)

    def _position(self, axis: int) -> Index:
        """The first tile's first element, along one axis of the block."""
        return (self.row, self.column)[axis] * TILE

    def _tile_in(self, block: SSAValue) -> Index:
        return self.row * tile_shape(block)[1] + self.column

    def _unpack(
        self,
        kind: type[tensix.UnaryOp],
        buffer: SSAValue,
        first: Index,
        slot: int,
        step: int = 1,
        **fields: Broadcast,
    ) -> None:
        self.code.call(
            kind, buffer, first, slot * self.count, self.count, step if self.count > 1 else 1, **fields
        )

    def _vector(self, kind: type[tensix.VectorOp], slot: int, **fields: object) -> None:
        self.code.call(kind, slot * self.count, self.count, **fields)

    def _fill(self, value: float, slot: int) -> None:
        self._vector(tensix.FillOp, slot, value=value)

    def _binary(self, function: Function, lhs: int, rhs: int, slot: int) -> None:
        self._vector(tensix.SfpuBinaryOp, slot, function=function, lhs=lhs * self.count, rhs=rhs * self.count)


def _function(op: tile.ElementwiseOp) -> Function:
    return Function(_COLUMN.spelling(op))


def _is_plain_sum(block: SSAValue, output: SSAValue) -> bool:
    """The matrix unit adds straight from L1, far faster than the vector unit, but not in f32."""
    if not isinstance(op := block.owner, tile.AddOp | tile.SubOp):
        return False
    if not all(isinstance(uncast(operand).owner, stage.FrontOp) for operand in op.operands):
        return False
    return all(
        cb.buffer_of(each).format is not Format.F32 for each in (*map(buffer_under, op.operands), output)
    )
