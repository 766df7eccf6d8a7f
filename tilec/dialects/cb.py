"""Circular buffers: the queues of pages in L1 through which a core's kernels talk.

A producer reserves pages at the back, fills them and pushes them. A consumer waits
for pages at the front, uses them and pops them. Only reserving and waiting block.

Pointers are never computed: an op that takes one also takes a byte offset, so every
L1 access names the buffer that it belongs to.
"""

from abc import ABC
from typing import Any, ClassVar

from xdsl.dialects.builtin import IndexType, TensorType
from xdsl.ir import Dialect, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition, irdl_op_definition, result_def

from tilec.dialects.kernel import READS, DeclarationOp, Engine, Index, StatementOp, ops_defined_in
from tilec.dialects.kernel.cores import CoresField
from tilec.dialects.kernel.fields import REQUIRED, Choice, Dynamic, Flag, Number, Value
from tilec.dialects.tile import Space, place_of
from tilec.hardware.tensix import ZEROS_BYTES, Format
from tilec.support.diagnostics import Error


@irdl_attr_definition
class BufferType(ParametrizedAttribute, TypeAttribute):
    """A circular buffer. Its size and format are on the op that declares it."""

    name = "cb.buffer"


@irdl_attr_definition
class PointerType(ParametrizedAttribute, TypeAttribute):
    """An L1 address, which means the same on every core of a program."""

    name = "cb.pointer"


def buffer_field(default: None = REQUIRED) -> Value[Any]:
    return Value("a cb.buffer", lambda value: isinstance(value.owner, BufferOp), default)


def tensor_field(default: None = REQUIRED) -> Value[Any]:
    return Value("a tensor", lambda value: isinstance(value.type, TensorType), default)


def pointer_field() -> Value[SSAValue]:
    return Value(
        "the result of cb.get_write_ptr, cb.get_read_ptr or cb.scratch",
        lambda value: isinstance(value.owner, PointerOp | ScratchOp),
    )


@irdl_op_definition
class BufferOp(DeclarationOp):
    """Declares a circular buffer on all the program's cores, or on those that `on` names.

        %in = cb.buffer 4 x bf16 index 0

    A page holds one tile unless `page_bytes` says otherwise. Without an `index` and
    an `address` the buffer takes the lowest free ones. `unpack_to_dst` lets f32 tiles
    bypass the source registers, which would cut them to tf32. `shares` lays the buffer
    over another of the same size, with counters of its own.

    `over` lays it on each core's shard of a tensor in L1, from byte `offset`. Its pages then start
    out reserved, and also awaited if no kernel on the core pushes it. They may be left in it.
    """

    name = "cb.buffer"
    SYNTAX: ClassVar = "$pages x $format"

    pages = Number[int](minimum=1)
    format = Choice[Format](Format)
    index = Number[int | None](None)
    page_bytes = Number[int | None](None, minimum=1)
    address = Number[int | None](None)
    unpack_to_dst = Flag()
    shares: Value[SSAValue | None] = buffer_field(None)
    over: Value[SSAValue | None] = tensor_field(None)
    offset = Number[int](0)
    on = CoresField()
    result = result_def(BufferType)

    @property
    def page_size(self) -> int:
        return self.page_bytes or self.format.tile_bytes

    @property
    def size(self) -> int:
        return self.pages * self.page_size

    def verify_fields(self) -> None:
        _verify_bytes(self)
        if self.shares is None:
            return
        owner = buffer_of(self.shares)
        if owner.shares is not None or owner.over is not None:
            raise Error("a buffer can only share one that has memory of its own", at=self)
        if owner.size != self.size:
            raise Error(
                f"this buffer has {self.size} bytes, but the one it shares has {owner.size}",
                at=self,
                fix="give both the same number of bytes",
            )


@irdl_op_definition
class ScratchOp(DeclarationOp):
    """Declares `size` bytes of plain L1 on every core, and gives a pointer to them.

    Metalium allocates them as a buffer of one page, so they use up an index. `shares` and `over`
    take none: they name the first bytes of a buffer, or those of each core's shard from `offset`.
    No window applies to such a pointer, so each access must be ordered against the others to its bytes.
    `zeros` names the bytes that the firmware keeps zeroed, which may only be read.
    """

    name = "cb.scratch"
    SYNTAX: ClassVar = "$size"

    size = Number[int](minimum=1)
    index = Number[int | None](None)
    address = Number[int | None](None)
    shares: Value[SSAValue | None] = buffer_field(None)
    over: Value[SSAValue | None] = tensor_field(None)
    offset = Number[int](0)
    on = CoresField()
    zeros = Flag()
    result = result_def(PointerType)

    @property
    def is_alias(self) -> bool:
        """Whether it names bytes that are there without it."""
        return self.shares is not None or self.over is not None or self.zeros

    def verify_fields(self) -> None:
        _verify_bytes(self)
        if self.zeros and (self.shares, self.over, self.address) != (None, None, None):
            raise Error(
                "`zeros` says where the bytes are", at=self, fix="leave out `shares`, `over` and `address`"
            )
        if self.zeros and self.size > ZEROS_BYTES:
            raise Error(f"the firmware keeps {ZEROS_BYTES} bytes of zeros, not {self.size}", at=self)
        if self.is_alias and self.index is not None:
            raise Error("this scratch only names bytes, and takes no index", at=self, fix="leave it out")
        if self.shares is not None and self.size > (size := buffer_of(self.shares).size):
            raise Error(f"this scratch has {self.size} bytes, but the buffer it shares has {size}", at=self)


def _verify_bytes(op: BufferOp | ScratchOp) -> None:
    """Check what says where the bytes are."""
    if op.over is None:
        if op.offset:
            raise Error("`offset` counts into a shard", at=op, fix="name its tensor with `over`")
        return
    if op.shares is not None or op.address is not None:
        raise Error("`over` says where the bytes are", at=op, fix="leave out `shares` and `address`")
    if (place := place_of(op.over)).space is not Space.L1 or place.sharding is None:
        raise Error(
            f"{op.over.type} has no shards in L1 to lie over", at=op, fix="shard it, or use noc.async_read"
        )


class EndOp(StatementOp, ABC):
    """An op at one end of a buffer: the producer's back or the consumer's front."""

    IS_BACK: ClassVar[bool] = False

    buffer: Value[SSAValue] = buffer_field()


class QueueOp(EndOp, ABC):
    """Claims `pages` pages (a reserve or a wait), or releases them (a push or a pop)."""

    SYNTAX: ClassVar = "$buffer, $pages"
    IS_CLAIM: ClassVar[bool] = False

    pages = Dynamic[Index]()


@irdl_op_definition
class ReserveBackOp(QueueOp):
    """Waits until `pages` pages are free. It moves nothing, so calls do not add up."""

    name = "cb.reserve_back"
    IS_BACK: ClassVar = True
    IS_CLAIM: ClassVar = True


@irdl_op_definition
class PushBackOp(QueueOp):
    """Hands the first `pages` reserved pages to the consumer."""

    name = "cb.push_back"
    IS_BACK: ClassVar = True


@irdl_op_definition
class WaitFrontOp(QueueOp):
    """Waits until the buffer holds `pages` pages. Calls do not add up."""

    name = "cb.wait_front"
    IS_CLAIM: ClassVar = True


@irdl_op_definition
class PopFrontOp(QueueOp):
    """Hands the first `pages` awaited pages back to the producer."""

    name = "cb.pop_front"


class PointerOp(EndOp, ABC):
    """The address that one end of a buffer has now."""

    SYNTAX: ClassVar = "$buffer"
    EFFECTS: ClassVar = READS

    result = result_def(PointerType)


@irdl_op_definition
class GetWritePtrOp(PointerOp):
    """The address of the next page that the producer will push."""

    name = "cb.get_write_ptr"
    IS_BACK: ClassVar = True
    ENGINE: ClassVar = Engine.READER


@irdl_op_definition
class GetReadPtrOp(PointerOp):
    """The address of the next page that the consumer will pop."""

    name = "cb.get_read_ptr"
    ENGINE: ClassVar = Engine.WRITER


@irdl_op_definition
class ReadEntryOp(StatementOp):
    """Reads entry `entry` of a table, from an awaited page that holds that part of it.

        %n = cb.read_entry %chunk, %table[%i]

    For an i32 vector, the front page holds the aligned chunk of the table around the entry,
    and the result is the word at byte `4 * entry` modulo the page size. For an Nx1 tensor of
    floats, it holds row `entry`, and the result is 0 if that is zero and 1 if not. With `below`,
    those floats are whole numbers in f32, and one that is negative or not below that is a fault. Naming
    the table tells the proof that every kernel reading this entry sees the same number.
    """

    name = "cb.read_entry"
    SYNTAX: ClassVar = "$buffer, $table[$entry]"
    EFFECTS: ClassVar = READS

    buffer: Value[SSAValue] = buffer_field()
    table: Value[SSAValue] = tensor_field()
    entry = Dynamic[Index]()
    below = Number[int | None](None, minimum=1)
    result = result_def(IndexType)


def buffer_of(buffer: SSAValue) -> BufferOp:
    """The op that declares `buffer`."""
    assert isinstance(buffer.owner, BufferOp)
    return buffer.owner


def memory_of(value: SSAValue) -> BufferOp | ScratchOp:
    """The declaration behind a buffer or a pointer."""
    if isinstance(op := value.owner, PointerOp):
        return buffer_of(op.buffer)
    assert isinstance(op, BufferOp | ScratchOp)
    return op


CB = Dialect("cb", ops_defined_in(__name__), [BufferType, PointerType])
