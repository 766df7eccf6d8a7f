"""Ops that take tiles from buffers through the DST registers and back to buffers.

Math fills a section of DST between `tile_regs_acquire` and `tile_regs_commit`; the
packer drains it between `tile_regs_wait` and `tile_regs_release`. A tile's index
counts from the front of its buffer. An op with a `count` is that many calls of the
kernel API, from one to the next of which each index advances by its step.
"""

from abc import ABC
from typing import Any, ClassVar

from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, result_def

from tilec.dialects.cb import buffer_field, buffer_of
from tilec.dialects.kernel import READS, Index
from tilec.dialects.kernel.fields import Choice, Dynamic, Flag, Number, Value
from tilec.dialects.tensix import setup
from tilec.dialects.tensix.setup import Along, Arithmetic, Broadcast, ComputeOp, InitOp, Pool
from tilec.support.diagnostics import Error


@irdl_op_definition
class TileRegsAcquireOp(ComputeOp):
    """Gives math an empty section of DST."""

    name = "tensix.tile_regs_acquire"


@irdl_op_definition
class TileRegsCommitOp(ComputeOp):
    """Hands math's section of DST to the packer."""

    name = "tensix.tile_regs_commit"


@irdl_op_definition
class TileRegsWaitOp(ComputeOp):
    """Makes the packer wait for a committed section of DST."""

    name = "tensix.tile_regs_wait"


@irdl_op_definition
class TileRegsReleaseOp(ComputeOp):
    """Empties the packer's section of DST and hands it back to math."""

    name = "tensix.tile_regs_release"


class MathOp(ComputeOp, ABC):
    """An op that needs an init."""

    INIT: ClassVar[type[InitOp]] = InitOp

    def init_fields(self) -> dict[str, Any]:
        """The fields that the init in force must have."""
        fields = self.fields()
        return {name: fields[name] for name in self.INIT.declared_fields() if name in fields}

    def init_kind(self) -> type[InitOp]:
        return self.INIT

    def init(self, **others: Any) -> InitOp:
        """A new init for this op. That of a reduction also needs its `output`."""
        return self.init_kind()(**self.init_fields(), **others)


class UnaryOp(MathOp, ABC):
    """Moves `count` tiles of one buffer into consecutive DST slots."""

    SYNTAX: ClassVar = "$input[$tile] -> dst[$dst]"

    input: Value[SSAValue] = buffer_field()
    tile = Dynamic[Index]()
    dst = Dynamic[Index]()
    count = Number[int](1, minimum=1)
    step = Number[int](1)


@irdl_op_definition
class CopyOp(UnaryOp):
    """Copies tiles into DST. f32 is cut to tf32, unless its buffer has `unpack_to_dst`."""

    name = "tensix.copy"
    INIT: ClassVar = setup.CopyInitOp


@irdl_op_definition
class TransposeOp(UnaryOp):
    """Copies tiles into DST, transposing each."""

    name = "tensix.transpose"
    INIT: ClassVar = setup.TransposeInitOp


@irdl_op_definition
class BroadcastOp(UnaryOp):
    """Copies tiles into DST, repeating row 0, column 0 or element [0, 0] of each."""

    name = "tensix.broadcast"
    SYNTAX: ClassVar = "$broadcast $input[$tile] -> dst[$dst]"
    INIT: ClassVar = setup.BroadcastInitOp

    broadcast = Choice[Broadcast](Broadcast)

    def verify_fields(self) -> None:
        if self.broadcast is Broadcast.NONE:
            raise Error("this broadcasts nothing", at=self, fix="use tensix.copy")


class PairOp(MathOp, ABC):
    """Combines tiles of two buffers into DST."""

    lhs: Value[SSAValue] = buffer_field()
    lhs_tile = Dynamic[Index]()
    rhs: Value[SSAValue] = buffer_field()
    rhs_tile = Dynamic[Index]()
    dst = Dynamic[Index]()


@irdl_op_definition
class MatmulBlockOp(PairOp):
    """Adds the product of `rows` x `depth` and `depth` x `columns` tiles to DST, by rows.

        tensix.matmul_block %a[0], %b[0] -> dst[0] rows 2 columns 2 depth 4

    Tile (r, k) of the left is at `lhs_tile + r * lhs_stride + k`, and tile (k, c) of the
    right at `rhs_tile + k * rhs_stride + c`. The strides default to dense blocks.
    `transpose` transposes each right tile, and leaves their order alone.
    """

    name = "tensix.matmul_block"
    SYNTAX: ClassVar = "$lhs[$lhs_tile], $rhs[$rhs_tile] -> dst[$dst]"
    INIT: ClassVar = setup.MatmulInitOp

    rows = Number[int](1, minimum=1)
    columns = Number[int](1, minimum=1)
    depth = Number[int](1, minimum=1)
    lhs_stride = Number[int | None](None, minimum=1)
    rhs_stride = Number[int | None](None, minimum=1)
    transpose = Flag()

    @property
    def strides(self) -> tuple[int, int]:
        """Tiles from one row of the left operand to the next, and likewise the right."""
        return self.lhs_stride or self.depth, self.rhs_stride or self.columns

    def init_fields(self) -> dict[str, Any]:
        return super().init_fields() | {"lhs_stride": self.strides[0]}


@irdl_op_definition
class BinaryOp(PairOp):
    """Adds, subtracts or multiplies tiles on the matrix unit, into empty DST slots.

    With a `broadcast`, row 0, column 0 or element [0, 0] stands for each right tile.
    With `accumulate` the results are added to what the slots hold.
    """

    name = "tensix.binary"
    SYNTAX: ClassVar = "$function $lhs[$lhs_tile], $rhs[$rhs_tile] -> dst[$dst]"
    INIT: ClassVar = setup.BinaryInitOp

    function = Choice[Arithmetic](Arithmetic)
    broadcast = Choice[Broadcast](Broadcast, Broadcast.NONE)
    count = Number[int](1, minimum=1)
    lhs_step = Number[int](1)
    rhs_step = Number[int](1)
    accumulate = Flag()


@irdl_op_definition
class BinaryDstOp(UnaryOp):
    """Adds tiles to DST slots, subtracts them or multiplies by them, on the matrix unit.

    A slot is the left operand and goes back through SrcA, where f32 is cut to tf32.
    If `swapped` it is the right one, and goes through SrcB.
    """

    name = "tensix.binary_dst"
    SYNTAX: ClassVar = "$function dst[$dst], $input[$tile]"
    INIT: ClassVar = setup.BinaryDstInitOp

    function = Choice[Arithmetic](Arithmetic)
    swapped = Flag()


@irdl_op_definition
class TransposeDstOp(MathOp):
    """Transposes `count` DST slots in place."""

    name = "tensix.transpose_dst"
    SYNTAX: ClassVar = "dst[$dst]"
    INIT: ClassVar = setup.TransposeDstInitOp

    dst = Dynamic[Index]()
    count = Number[int](1, minimum=1)


@irdl_op_definition
class ReduceOp(UnaryOp):
    """Folds `count` tiles into one DST slot, on top of what the slot holds.

        tensix.reduce sum row %in[0], %ones[0] -> dst[0] count 8

    The scaler tile has a factor in row 0 of each face and zeros elsewhere. A `scalar`
    reduction applies the factor twice, and `max` uses only its exponent. Outside the
    result's row or column the slot is undefined, so pack before the uninit.

    A `fast` one is a single call, for the `max` of each `row` of consecutive tiles, with a factor of 1.
    """

    name = "tensix.reduce"
    SYNTAX: ClassVar = "$pool $along $input[$tile], $scaler[$scaler_tile] -> dst[$dst]"
    INIT: ClassVar = setup.ReduceInitOp

    pool = Choice[Pool](Pool)
    along = Choice[Along](Along)
    scaler: Value[SSAValue] = buffer_field()
    scaler_tile = Dynamic[Index](0)
    fast = Flag()

    def init_fields(self) -> dict[str, Any]:
        return super().init_fields() | {"tiles": self.count if self.fast else 1}

    def verify_fields(self) -> None:
        if self.fast and (self.pool, self.along, self.step, self.scaler_tile) != (Pool.MAX, Along.ROW, 1, 0):
            problem = "only a `max row` of consecutive tiles, with the first tile as its scaler, can be fast"
            raise Error(problem, at=self, fix="leave out `fast`")


@irdl_op_definition
class TilizeBlockOp(MathOp):
    """Turns 32 rows of `width` * 32 values at the front of `input` into reserved tiles.

    It acquires and releases DST by itself. The rows start `input_tile` tiles after the front, which must be a
    multiple of `width`, and the tiles start at `output_tile`. A `fast` one fills DST with several tiles at a time.
    """

    name = "tensix.tilize_block"
    SYNTAX: ClassVar = "$input -> $output, $width"
    INIT: ClassVar = setup.TilizeInitOp

    input: Value[SSAValue] = buffer_field()
    output: Value[SSAValue] = buffer_field()
    width = Dynamic[Index](minimum=1)
    fast = Flag()
    input_tile = Dynamic[Index](0)
    output_tile = Dynamic[Index](0)

    def verify_fields(self) -> None:
        _verify_has_rows(self, self.input)
        if self.fast and self.width == 1:
            raise Error("a fast tilize needs a width of at least 2", at=self, fix="leave out `fast`")
        if isinstance(self.input_tile, int) and isinstance(self.width, int) and self.input_tile % self.width:
            raise Error(f"tile {self.input_tile} does not start a block of {self.width}", at=self)


@irdl_op_definition
class PackUntilizeBlockOp(MathOp):
    """Turns the front `width` tiles of `input` into part of 32 rows of `full_width` tiles.

        tensix.pack_untilize_block %tiles -> %rows, 4 of 12 block %j

    The part starts at column `block` * `width` * 32 of the reserved rows. The op acquires
    and releases DST by itself, and `width` tiles must fit there.
    """

    name = "tensix.pack_untilize_block"
    SYNTAX: ClassVar = "$input -> $output, $width of $full_width"
    INIT: ClassVar = setup.PackUntilizeInitOp

    input: Value[SSAValue] = buffer_field()
    output: Value[SSAValue] = buffer_field()
    width = Number[int](minimum=1)
    full_width = Number[int](minimum=1)
    block = Dynamic[Index](0)

    def verify_fields(self) -> None:
        _verify_part_of_rows(self)


@irdl_op_definition
class PackRowsOp(MathOp):
    """Converts `width` DST slots into part of 32 rows of `full_width` tiles, as `pack_untilize_block` places it.

        tensix.pack_rows dst[0] -> %rows, 4 of 12 block %j

    `rows` repeats that for further slots, into the next 32 rows.
    """

    name = "tensix.pack_rows"
    SYNTAX: ClassVar = "dst[$dst] -> $output, $width of $full_width"
    INIT: ClassVar = setup.PackRowsInitOp

    dst = Dynamic[Index]()
    output: Value[SSAValue] = buffer_field()
    width = Number[int](minimum=1)
    full_width = Number[int](minimum=1)
    block = Dynamic[Index](0)
    rows = Number[int](1, minimum=1)

    def verify_fields(self) -> None:
        _verify_part_of_rows(self)


@irdl_op_definition
class PackOp(ComputeOp):
    """Converts `count` DST slots into consecutive reserved tiles.

    They follow the tiles packed since the last push, unless `at` gives their index. With
    `at`, `rows` repeats that for further slots, `row_stride` tiles apart in the buffer.
    """

    name = "tensix.pack"
    SYNTAX: ClassVar = "dst[$dst] -> $output( at $tile)"

    dst = Dynamic[Index]()
    output: Value[SSAValue] = buffer_field()
    tile = Dynamic[Index | None](None)
    count = Number[int](1, minimum=1)
    rows = Number[int](1, minimum=1)
    row_stride = Number[int](0)

    def verify_fields(self) -> None:
        if self.rows > 1 and (self.tile is None or self.row_stride < self.count):
            raise Error(f"rows need an `at`, and a row_stride of at least {self.count}", at=self)


@irdl_op_definition
class ReadTileValueOp(ComputeOp):
    """Reads the 32-bit word at position `word` of an awaited page, as an unsigned number."""

    name = "tensix.read_tile_value"
    SYNTAX: ClassVar = "$input[$tile], $word"
    EFFECTS: ClassVar = READS

    input: Value[SSAValue] = buffer_field()
    tile = Dynamic[Index]()
    word = Dynamic[Index]()
    result = result_def(IndexType)


def _verify_part_of_rows(op: PackUntilizeBlockOp | PackRowsOp) -> None:
    _verify_has_rows(op, op.output)
    if op.full_width % op.width:
        raise Error(f"{op.width} tiles do not divide a row of {op.full_width}", at=op)


def _verify_has_rows(op: MathOp, buffer: SSAValue) -> None:
    if (format := buffer_of(buffer).format).is_block:
        raise Error(f"{format} exists only in tiles", at=op, fix="keep rows in bf16 or f32")
