"""Configuring the compute engine: data formats, and the init that each op needs.

The unpackers convert tiles into the source registers SrcA and SrcB, and the packer
converts DST into a buffer. Each of the three is set to one format at a time, by
`hw_startup` and the reconfig ops. Inits choose the operation, and leave formats alone.
"""

from abc import ABC
from enum import StrEnum, auto
from typing import ClassVar

from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition

from tilec.dialects.cb import buffer_field
from tilec.dialects.kernel import Engine, Index, StatementOp
from tilec.dialects.kernel.fields import Choice, Dynamic, Flag, Number, Text, Value
from tilec.dialects.tensix.functions import MANNERS, Function
from tilec.hardware.tensix import Format
from tilec.support.diagnostics import Error


class Arithmetic(StrEnum):
    """What the matrix unit can do element by element."""

    ADD = auto()
    SUB = auto()
    MUL = auto()


class Broadcast(StrEnum):
    """Which part of a tile stands for all of it: row 0, column 0, or element [0, 0]."""

    NONE = auto()
    ROW = auto()
    COLUMN = auto()
    SCALAR = auto()


class Pool(StrEnum):
    SUM = auto()
    MAX = auto()


class Along(StrEnum):
    """What a reduction collapses: each row into column 0, each column into row 0, or all."""

    ROW = auto()
    COLUMN = auto()
    SCALAR = auto()


class Part(StrEnum):
    """The faces of a tile that a vector op works on: all four, the two that hold row 0, or those of column 0."""

    ALL = auto()
    ROW = auto()
    COLUMN = auto()


class ComputeOp(StatementOp, ABC):
    """An op of the compute engine."""

    ENGINE: ClassVar = Engine.COMPUTE


@irdl_op_definition
class HwStartupOp(ComputeOp):
    """Starts the engine, once and first, with the formats of SrcA, SrcB and the packer.

    A matmul's left operand goes to SrcB and its right to SrcA, so a kernel that starts
    with `a @ b` says `tensix.hw_startup %b, %a -> %out`.
    """

    name = "tensix.hw_startup"
    SYNTAX: ClassVar = "$srca, $srcb -> $output"

    srca: Value[SSAValue] = buffer_field()
    srcb: Value[SSAValue] = buffer_field()
    output: Value[SSAValue] = buffer_field()


class ReconfigOp(ComputeOp, ABC):
    """Sets one converter to a buffer's format."""

    SYNTAX: ClassVar = "$buffer"

    buffer: Value[SSAValue] = buffer_field()


@irdl_op_definition
class ReconfigSrcAOp(ReconfigOp):
    """Sets the unpacker of SrcA to a buffer's format."""

    name = "tensix.reconfig_srca"


@irdl_op_definition
class ReconfigSrcBOp(ReconfigOp):
    """Sets the unpacker of SrcB to a buffer's format."""

    name = "tensix.reconfig_srcb"


@irdl_op_definition
class ReconfigPackOp(ReconfigOp):
    """Sets the packer to a buffer's format."""

    name = "tensix.reconfig_pack"


@irdl_op_definition
class PackL1AccOp(ComputeOp):
    """While `enabled` is not 0, the packer adds to the tiles in L1 instead of replacing them."""

    name = "tensix.pack_l1_acc"
    SYNTAX: ClassVar = "$enabled"

    enabled = Dynamic[Index]()


@irdl_op_definition
class PackReluOp(ComputeOp):
    """While `enabled` is not 0, the packer writes zero in place of a negative value."""

    name = "tensix.pack_relu"
    SYNTAX: ClassVar = "$enabled"

    enabled = Dynamic[Index]()


@irdl_op_definition
class PackMaskOp(ComputeOp):
    """Until a `tensix.reduce_uninit`, the packer zeroes all but the row or column that a reduction leaves.

    For `row` it keeps the first column of every face, and so column 16 as well as column 0.
    """

    name = "tensix.pack_mask"
    SYNTAX: ClassVar = "$along $output"

    along = Choice[Along](Along)
    output: Value[SSAValue] = buffer_field()


class InitOp(ComputeOp, ABC):
    """Prepares for one family of ops, whose fields of the same names must match.

    Buffers match if their formats and `unpack_to_dst` do. An init lasts until the next one, but the vector
    unit keeps its own, and so does `tensix.pack_rows`.
    """

    UNINIT: ClassVar[type["UninitOp"] | None] = None

    def uninit(self) -> "UninitOp | None":
        """A new op that undoes this init, if it must be undone before the next."""
        if self.UNINIT is None:
            return None
        return self.UNINIT(**{name: getattr(self, name) for name in self.UNINIT.declared_fields()})


class UninitOp(ComputeOp, ABC):
    """Undoes an init that would spoil the ops of other families."""


@irdl_op_definition
class CopyInitOp(InitOp):
    """Prepares for `tensix.copy`."""

    name = "tensix.copy_init"
    SYNTAX: ClassVar = "$input"

    input: Value[SSAValue] = buffer_field()


@irdl_op_definition
class TransposeInitOp(InitOp):
    """Prepares for `tensix.transpose`."""

    name = "tensix.transpose_init"
    SYNTAX: ClassVar = "$input"

    input: Value[SSAValue] = buffer_field()


@irdl_op_definition
class MatmulInitOp(InitOp):
    """Prepares for `tensix.matmul_block` on blocks of one shape."""

    name = "tensix.matmul_init"
    SYNTAX: ClassVar = "$lhs, $rhs"

    lhs: Value[SSAValue] = buffer_field()
    rhs: Value[SSAValue] = buffer_field()
    rows = Number[int](1, minimum=1)
    columns = Number[int](1, minimum=1)
    lhs_stride = Number[int](1, minimum=1)
    transpose = Flag()


@irdl_op_definition
class BinaryInitOp(InitOp):
    """Prepares for `tensix.binary`."""

    name = "tensix.binary_init"
    SYNTAX: ClassVar = "$function $lhs, $rhs"

    function = Choice[Arithmetic](Arithmetic)
    lhs: Value[SSAValue] = buffer_field()
    rhs: Value[SSAValue] = buffer_field()
    broadcast = Choice[Broadcast](Broadcast, Broadcast.NONE)
    accumulate = Flag()


@irdl_op_definition
class BinaryDstInitOp(InitOp):
    """Prepares for `tensix.binary_dst`."""

    name = "tensix.binary_dst_init"
    SYNTAX: ClassVar = "$function $input"

    function = Choice[Arithmetic](Arithmetic)
    input: Value[SSAValue] = buffer_field()
    swapped = Flag()


@irdl_op_definition
class TransposeDstInitOp(InitOp):
    """Prepares for `tensix.transpose_dst`."""

    name = "tensix.transpose_dst_init"


@irdl_op_definition
class BroadcastUninitOp(UninitOp):
    """Ends a run of `tensix.broadcast`."""

    name = "tensix.broadcast_uninit"
    SYNTAX: ClassVar = "$broadcast $input"

    broadcast = Choice[Broadcast](Broadcast)
    input: Value[SSAValue] = buffer_field()


@irdl_op_definition
class BroadcastInitOp(InitOp):
    """Prepares for `tensix.broadcast`."""

    name = "tensix.broadcast_init"
    SYNTAX: ClassVar = "$broadcast $input"
    UNINIT: ClassVar = BroadcastUninitOp

    broadcast = Choice[Broadcast](Broadcast)
    input: Value[SSAValue] = buffer_field()


@irdl_op_definition
class ReduceUninitOp(UninitOp):
    """Ends a run of `tensix.reduce`, and lets the packer write whole tiles again."""

    name = "tensix.reduce_uninit"
    SYNTAX: ClassVar = "$input"

    input: Value[SSAValue] = buffer_field()
    fast = Flag()


@irdl_op_definition
class ReduceInitOp(InitOp):
    """Prepares for `tensix.reduce`. Until the uninit, the packer zeroes all but the result.

    A `fast` one is for reductions of a fixed number of `tiles`.
    """

    name = "tensix.reduce_init"
    SYNTAX: ClassVar = "$pool $along $input, $scaler -> $output"
    UNINIT: ClassVar = ReduceUninitOp

    pool = Choice[Pool](Pool)
    along = Choice[Along](Along)
    input: Value[SSAValue] = buffer_field()
    scaler: Value[SSAValue] = buffer_field()
    output: Value[SSAValue] = buffer_field()
    fast = Flag()
    tiles = Number[int](1, minimum=1)


@irdl_op_definition
class TilizeUninitOp(UninitOp):
    """Ends a run of `tensix.tilize_block`."""

    name = "tensix.tilize_uninit"
    SYNTAX: ClassVar = "$input -> $output"

    input: Value[SSAValue] = buffer_field()
    output: Value[SSAValue] = buffer_field()
    fast = Flag()


@irdl_op_definition
class TilizeInitOp(InitOp):
    """Prepares for `tensix.tilize_block` on rows of `width` tiles."""

    name = "tensix.tilize_init"
    SYNTAX: ClassVar = "$input -> $output, $width"
    UNINIT: ClassVar = TilizeUninitOp

    input: Value[SSAValue] = buffer_field()
    output: Value[SSAValue] = buffer_field()
    width = Dynamic[Index](minimum=1)
    fast = Flag()


@irdl_op_definition
class PackUntilizeUninitOp(UninitOp):
    """Ends a run of `tensix.pack_untilize_block` or of `tensix.pack_rows`."""

    name = "tensix.pack_untilize_uninit"
    SYNTAX: ClassVar = "$output"

    output: Value[SSAValue] = buffer_field()


@irdl_op_definition
class PackUntilizeInitOp(InitOp):
    """Prepares for `tensix.pack_untilize_block`."""

    name = "tensix.pack_untilize_init"
    SYNTAX: ClassVar = "$input -> $output, $width of $full_width"
    UNINIT: ClassVar = PackUntilizeUninitOp

    input: Value[SSAValue] = buffer_field()
    output: Value[SSAValue] = buffer_field()
    width = Number[int](minimum=1)
    full_width = Number[int](minimum=1)


@irdl_op_definition
class PackRowsInitOp(InitOp):
    """Prepares the packer for `tensix.pack_rows`, and leaves the init of the other units in force."""

    name = "tensix.pack_rows_init"
    SYNTAX: ClassVar = "$output, $width of $full_width"
    UNINIT: ClassVar = PackUntilizeUninitOp

    output: Value[SSAValue] = buffer_field()
    width = Number[int](minimum=1)
    full_width = Number[int](minimum=1)


class VectorInitOp(InitOp, ABC):
    """An init of the vector unit. With `packer` it is for the ops that the pack thread issues."""


@irdl_op_definition
class SfpuInitOp(VectorInitOp):
    """Prepares the vector unit for one function, or for `scalar`, `fill`, `where` or `reduce`."""

    name = "tensix.sfpu_init"
    SYNTAX: ClassVar = "$function"

    function = Choice[Function](Function)
    approximate = Flag()
    packer = Flag()

    def verify_fields(self) -> None:
        verify_manner(self, self.function)


@irdl_op_definition
class OpaqueInitOp(VectorInitOp):
    """Prepares the vector unit for each `tensix.opaque` that `needs` this `family`."""

    name = "tensix.opaque_init"
    SYNTAX: ClassVar = "$family"

    family = Text()
    packer = Flag()

    def verify_fields(self) -> None:
        if self.family in tuple(Function):
            raise Error(f"{self.family} is not opaque", at=self, fix=f"use tensix.sfpu_init {self.family}")


@irdl_op_definition
class TypecastInitOp(VectorInitOp):
    """Prepares the vector unit for `tensix.typecast`."""

    name = "tensix.typecast_init"
    SYNTAX: ClassVar = "$source to $target"

    source = Choice[Format](Format)
    target = Choice[Format](Format)


def verify_manner(op: ComputeOp, function: Function) -> None:
    """Refuse an option that the routine for `function` does not have."""
    for option, value in op.fields().items():
        if option in MANNERS and value not in (False, Part.ALL) and function not in MANNERS[option]:
            fix = f"leave it out, as it is only for {', '.join(MANNERS[option])}"
            raise Error(f"{function} has no `{option}`", at=op, fix=fix)
