"""The `stage` dialect: blocks on their way from values to Tensix circular buffers.

These ops exist only between the Tensix passes. `hold`, `mask` and `piece` refine `tile` code while
blocks are still values. `front` and `put` join values to buffers. The rest move whole blocks,
and are expanded into `cb`, `noc` and `tensix` ops.
"""

from abc import ABC
from enum import StrEnum, auto
from typing import ClassVar

from xdsl.dialects.builtin import (
    DenseArrayBase,
    FloatAttr,
    IndexType,
    IntegerAttr,
    StringAttr,
    TensorType,
    f64,
)
from xdsl.ir import Attribute, Dialect, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, result_def, traits_def
from xdsl.traits import MemoryReadEffect

from tilec.dialects.cb import BufferType, buffer_field, tensor_field
from tilec.dialects.kernel import READS, Engine, Index, StatementOp, ops_defined_in
from tilec.dialects.kernel.fields import Choice, Dynamic, Flag, Number, Value
from tilec.dialects.tile import TensorOp, shape_of
from tilec.dialects.tile.syntax import FLOAT, INTEGER, INTEGERS, WORD, integer, integers_in
from tilec.dialects.traits import AllocatesResult
from tilec.hardware.tensix import Format


class Sums(StrEnum):
    """Where an accumulator keeps its partial sums."""

    DST = auto()
    """In one section of DST, from the first product to the last."""
    RELOAD = auto()
    """In L1, from where each product copies them back into DST."""
    PACKER = auto()
    """In L1, where the packer adds each product to them."""


class Sharers(StrEnum):
    """The cores that need the same block at the same point of their programs."""

    NONE = auto()
    ROW = auto()
    COLUMN = auto()
    ALL = auto()
    PAIR = auto()
    QUAD = auto()
    """Two, or four, neighbours in a row."""

    @property
    def span(self) -> int | None:
        return {Sharers.PAIR: 2, Sharers.QUAD: 4}.get(self)


@irdl_op_definition
class HoldOp(TensorOp):
    """Its operand, rounded to `format` and kept as tiles in L1. Other blocks only pass through DST.

        %held = stage.hold %x format bf16 : tensor<64x64xf32>

    On a load, `zeroed` lists the axes along which the reader clears the padding, and `shared` names the
    cores that get the block by multicast. With `flags nan` the reader gives 1 for each NaN and 0 for any
    other value. On an accumulator, `sums` is `dst`, `reload` or `packer`.
    """

    name = "stage.hold"
    CLAUSES: ClassVar = {"format": WORD, "zeroed": INTEGERS, "shared": WORD, "sums": WORD, "flags": WORD}
    input = operand_def(TensorType)
    stored_as = prop_def(StringAttr, prop_name="format")
    zeroed = opt_prop_def(DenseArrayBase)
    shared = opt_prop_def(StringAttr)
    sums = opt_prop_def(StringAttr)
    flags = opt_prop_def(StringAttr)
    traits = traits_def(AllocatesResult())

    def __init__(self, input: SSAValue, format: Format) -> None:
        super().__init__([input], input.type, format=StringAttr(format.value))

    def set(self, **clauses: StrEnum) -> None:
        self.properties |= {name: StringAttr(word.value) for name, word in clauses.items()}

    @property
    def format(self) -> Format:
        return Format(self.stored_as.data)

    @property
    def zeroed_axes(self) -> tuple[int, ...]:
        return () if self.zeroed is None else integers_in(self.zeroed)

    @property
    def sharers(self) -> Sharers:
        return Sharers.NONE if self.shared is None else Sharers(self.shared.data)

    @property
    def sums_in(self) -> Sums | None:
        return None if self.sums is None else Sums(self.sums.data)

    def check(self) -> None:
        self.expect_shape(shape_of(self.input))
        self.expect_word(self.stored_as, list(Format))
        for axis in self.zeroed_axes:
            self.expect_axis(axis, 2)
        self.expect_word(self.shared, list(Sharers))
        self.expect_word(self.sums, list(Sums))
        self.expect_word(self.flags, ["nan"])


@irdl_op_definition
class MaskOp(TensorOp):
    """A block whose tiles hold `value` from position `valid` on, along one axis.

    %clean = stage.mask %x, %valid axis 1 value 0.0 : tensor<32x13xf32>
    """

    name = "stage.mask"
    CLAUSES: ClassVar = {"axis": INTEGER, "value": FLOAT}
    input = operand_def(TensorType)
    valid = operand_def(IndexType)
    along = prop_def(IntegerAttr, prop_name="axis")
    value = prop_def(FloatAttr)

    def __init__(self, input: SSAValue, valid: SSAValue, axis: int, value: float) -> None:
        super().__init__([input, valid], input.type, axis=integer(axis), value=FloatAttr(value, f64))

    @property
    def axis(self) -> int:
        return self.along.value.data

    @property
    def typed_operands(self) -> list[SSAValue]:
        return [self.input]

    def check(self) -> None:
        self.expect_shape(shape_of(self.input))
        self.expect_axis(self.axis, 2)


@irdl_op_definition
class PieceOp(TensorOp):
    """As many of a block's columns as the result has, from tile column `first` on."""

    name = "stage.piece"
    input = operand_def(TensorType)
    first = operand_def(IndexType)

    def __init__(self, input: SSAValue, first: SSAValue, type: Attribute) -> None:
        super().__init__([input, first], type)

    @property
    def typed_operands(self) -> list[SSAValue]:
        return [self.input]


@irdl_op_definition
class FrontOp(TensorOp):
    """The block whose tiles are at the front of a buffer: `stage.front %in : tensor<64x64xbf16>`."""

    name = "stage.front"
    buffer = operand_def(BufferType)
    traits = traits_def(MemoryReadEffect())

    def __init__(self, buffer: SSAValue, type: Attribute) -> None:
        super().__init__([buffer], type)

    @property
    def typed_operands(self) -> list[SSAValue]:
        return []


@irdl_op_definition
class PutOp(StatementOp):
    """Computes a block from the fronts that it depends on, and pushes its tiles to a buffer."""

    name = "stage.put"
    SYNTAX: ClassVar = "$block -> $buffer"
    ENGINE: ClassVar = Engine.COMPUTE

    block = tensor_field()
    buffer: Value[SSAValue] = buffer_field()
    sums = Choice[Sums](Sums, Sums.DST)


class LayoutOp(StatementOp, ABC):
    """Changes the layout of a block of `height` x `width` tiles, a slot of `rows` at a time."""

    ENGINE: ClassVar = Engine.COMPUTE

    rows: Value[SSAValue] = buffer_field()
    tiles: Value[SSAValue] = buffer_field()
    height = Number[int](minimum=1)
    width = Number[int](minimum=1)


@irdl_op_definition
class TilizeOp(LayoutOp):
    """Pops the rows of a block, and pushes its tiles."""

    name = "stage.tilize"
    SYNTAX: ClassVar = "$rows -> $tiles, $height x $width"


@irdl_op_definition
class UntilizeOp(LayoutOp):
    """Pops the tiles of a block, and pushes its rows."""

    name = "stage.untilize"
    SYNTAX: ClassVar = "$tiles -> $rows, $height x $width"


class TransferOp(StatementOp, ABC):
    """Moves a block of `height` x `width`, of which `rows` x `columns` lie inside the tensor.

    Positions and sizes count tiles if the tensor is tiled, and elements if not. The row runs
    through all leading axes. Rows that the NoC cannot align pass `through` a scratch area.
    """

    tensor = tensor_field()
    row = Dynamic[Index]()
    column = Dynamic[Index]()
    buffer: Value[SSAValue] = buffer_field()
    height = Number[int](minimum=1)
    width = Number[int](minimum=1)
    rows = Dynamic[Index | None](None)
    columns = Dynamic[Index | None](None)
    row_step = Number[int](1, minimum=1)
    column_step = Number[int](1, minimum=1)
    through = Value[SSAValue | None]("a cb.scratch", lambda _: True, None)

    @property
    def inside(self) -> tuple[Index, Index]:
        rows, columns = self.rows, self.columns
        return self.height if rows is None else rows, self.width if columns is None else columns


@irdl_op_definition
class ReadOp(TransferOp):
    """Reads a block from DRAM, and pushes it to a buffer.

    stage.read %x[%row, %column] -> %in, 2 x 4 rows %left
    """

    name = "stage.read"
    SYNTAX: ClassVar = "$tensor[$row, $column] -> $buffer, $height x $width"
    ENGINE: ClassVar = Engine.READER

    zero_rows = Flag()
    zero_columns = Flag()
    nan_flags = Flag()
    shared = Choice[Sharers](Sharers, Sharers.NONE)
    by = Choice[Engine](Engine, Engine.READER)


@irdl_op_definition
class WriteOp(TransferOp):
    """Pops a block from a buffer, and writes it to DRAM."""

    name = "stage.write"
    SYNTAX: ClassVar = "$buffer -> $tensor[$row, $column], $height x $width"
    ENGINE: ClassVar = Engine.WRITER


@irdl_op_definition
class FenceOp(StatementOp):
    """Holds later reads back until earlier writes have arrived, by a token from the writer."""

    name = "stage.fence"
    SYNTAX: ClassVar = "$token"

    token: Value[SSAValue] = buffer_field()


@irdl_op_definition
class LookupOp(StatementOp):
    """An entry of a table, in any kernel. The compute kernel finds it in the buffer `via`."""

    name = "stage.lookup"
    SYNTAX: ClassVar = "$table[$entry]"
    EFFECTS: ClassVar = READS

    table = tensor_field()
    entry = Dynamic[Index]()
    below = Number[int | None](None, minimum=1)
    via: Value[SSAValue | None] = buffer_field(None)
    result = result_def(IndexType)


Stage = Dialect("stage", ops_defined_in(__name__))
