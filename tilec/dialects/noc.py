"""The data-movement processors: NoC transfers, semaphores, and plain L1 accesses.

A transfer only starts when its op runs. A read has landed after the read barrier. A
write has left L1 after a flush, and has arrived after the write barrier.

Sizes and offsets are in bytes. Cores are logical `[row, column]` positions in the
worker grid, and a rectangle `[0:2, 1:8]` excludes its upper ends, as in Python.
"""

from abc import ABC
from typing import ClassVar

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Dialect, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition, irdl_op_definition, result_def

from tilec.dialects.cb import pointer_field, tensor_field
from tilec.dialects.kernel import READS, CallOp, DeclarationOp, Engine, Index, StatementOp, ops_defined_in
from tilec.dialects.kernel.cores import CoresField
from tilec.dialects.kernel.fields import Dynamic, Flag, Number, Value
from tilec.hardware.tensix import NOCS, TRANSACTIONS
from tilec.support.diagnostics import Error

_SOURCE = "$source( + $source_offset)"
_TARGET = "$target( + $target_offset)"
_CORE = "on [$row, $column]"
_RECTANGLE = "on [$row:$row_end, $column:$column_end]"


@irdl_attr_definition
class SemaphoreType(ParametrizedAttribute, TypeAttribute):
    """A 32-bit word at the same L1 address on every core of a program."""

    name = "noc.semaphore"


def _semaphore_field() -> Value[SSAValue]:
    return Value("a noc.semaphore", lambda value: isinstance(value.owner, SemaphoreOp))


class NocOp(StatementOp, ABC):
    """An op for a reader or a writer; a split gives it to the reader unless told."""

    ENGINE: ClassVar = Engine.READER


def verify_noc(op: CallOp, noc: int | None) -> None:
    if noc is not None and noc >= NOCS:
        raise Error(f"a chip has NoCs 0 and 1, not {noc}", at=op)


# These three come first among an op's bases, so that their fields come last.
class RoutedOp(NocOp, ABC):
    """An op on its kernel's NoC, unless `noc` names one. Barriers and order hold only within a NoC."""

    noc = Number[int | None](None)

    def verify_fields(self) -> None:
        verify_noc(self, self.noc)


class TransactionOp(RoutedOp, ABC):
    """A transfer that carries a `transaction` id, by default 0, or a barrier that may wait for one id alone."""

    transaction = Dynamic[Index | None](None)

    def verify_fields(self) -> None:
        super().verify_fields()
        if isinstance(number := self.transaction, int) and number >= TRANSACTIONS:
            raise Error(f"transaction ids run from 0 to {TRANSACTIONS - 1}, so there is no {number}", at=self)
        if number is not None and isinstance(self, PostableOp) and self.posted:
            raise Error("only acknowledged writes are counted by id", at=self, fix="leave out one of the two")


class PostableOp(RoutedOp, ABC):
    """If `posted`, it is never acknowledged: no barrier waits for it, and only a `posted` flush."""

    posted = Flag()


class PageOp(NocOp, ABC):
    """`rows` x `count` transfers of `size` bytes between pages of a tensor and L1.

    Transfer (r, k) is at page `page + r * row_page_step + k * page_step`, and at L1 byte
    `offset + r * row_stride + k * stride`.
    """

    tensor: Value[SSAValue] = tensor_field()
    page = Dynamic[Index]()
    pointer = pointer_field()
    size = Dynamic[Index]()
    page_offset = Dynamic[Index](0)
    offset = Dynamic[Index](0)
    count = Dynamic[Index](1)
    page_step = Dynamic[Index](1)
    stride = Dynamic[Index](0)
    rows = Dynamic[Index](1)
    row_page_step = Dynamic[Index](0)
    row_stride = Dynamic[Index](0)


@irdl_op_definition
class AsyncReadOp(TransactionOp, PageOp):
    """Starts copying `size` bytes from a page of a tensor into L1.

        noc.async_read %x[%row] + %column -> %slot + %at, 256
        noc.async_read %x[%row] -> %slot, 256 count 32 stride 256

    A page is one row of a row-major tensor, or one tile of a tiled tensor. With `count`
    the op is a loop of reads, `page_step` pages and `stride` bytes of L1 apart. `rows`,
    `row_page_step` and `row_stride` put a second loop around that one.
    """

    name = "noc.async_read"
    SYNTAX: ClassVar = "$tensor[$page]( + $page_offset) -> $pointer( + $offset), $size"


@irdl_op_definition
class AsyncWriteOp(PostableOp, TransactionOp, PageOp):
    """Starts copying `size` bytes from L1 into a page of a tensor.

    It repeats as `noc.async_read` does.
    """

    name = "noc.async_write"
    SYNTAX: ClassVar = "$pointer( + $offset) -> $tensor[$page]( + $page_offset), $size"
    ENGINE: ClassVar = Engine.WRITER


class L1CopyOp(NocOp, ABC):
    """A copy of `size` bytes from L1 to L1."""

    source = pointer_field()
    target = pointer_field()
    size = Dynamic[Index]()
    source_offset = Dynamic[Index](0)
    target_offset = Dynamic[Index](0)


class UnicastOp(NocOp, ABC):
    """An op whose far end is on one core."""

    row = Dynamic[Index]()
    column = Dynamic[Index]()


@irdl_op_definition
class AsyncReadL1Op(TransactionOp, UnicastOp, L1CopyOp):
    """Starts copying from the L1 of a core, which may be this one."""

    name = "noc.async_read_l1"
    SYNTAX: ClassVar = f"{_SOURCE} {_CORE} -> {_TARGET}, $size"


@irdl_op_definition
class AsyncWriteL1Op(PostableOp, TransactionOp, UnicastOp, L1CopyOp):
    """Starts copying into the L1 of a core, which may be this one."""

    name = "noc.async_write_l1"
    SYNTAX: ClassVar = f"{_SOURCE} -> {_TARGET} {_CORE}, $size"


class MulticastOp(NocOp, ABC):
    """A write to every core of a rectangle, of which `dests` must be the count.

    The sender is neither written nor counted, unless `loopback` is set.
    """

    row = Dynamic[Index]()
    row_end = Dynamic[Index]()
    column = Dynamic[Index]()
    column_end = Dynamic[Index]()
    dests = Dynamic[Index]()
    loopback = Flag()


@irdl_op_definition
class AsyncWriteMulticastOp(RoutedOp, MulticastOp, L1CopyOp):
    """Starts copying to the same L1 address on a rectangle of `dests` cores.

        noc.async_write_multicast %slot -> %slot on [0:1, 1:4], 2048 dests 3

    The sender is neither written nor counted, unless `loopback` is set.
    """

    name = "noc.async_write_multicast"
    SYNTAX: ClassVar = f"{_SOURCE} -> {_TARGET} {_RECTANGLE}, $size"


@irdl_op_definition
class AsyncReadBarrierOp(TransactionOp):
    """Waits until every read that this kernel started has landed."""

    name = "noc.async_read_barrier"


@irdl_op_definition
class AsyncWritesFlushedOp(PostableOp, TransactionOp):
    """Waits until every write has left L1, so that its source can be reused."""

    name = "noc.async_writes_flushed"
    ENGINE: ClassVar = Engine.WRITER


@irdl_op_definition
class AsyncWriteBarrierOp(TransactionOp):
    """Waits until every write, semaphore multicasts included, has arrived."""

    name = "noc.async_write_barrier"
    ENGINE: ClassVar = Engine.WRITER


@irdl_op_definition
class AsyncAtomicBarrierOp(RoutedOp):
    """Waits until every semaphore increment has arrived."""

    name = "noc.async_atomic_barrier"


@irdl_op_definition
class AsyncFullBarrierOp(RoutedOp):
    """Waits for every read, write and semaphore increment."""

    name = "noc.async_full_barrier"


@irdl_op_definition
class SemaphoreOp(DeclarationOp):
    """Declares a semaphore on all the program's cores, or on some. Each takes the lowest free number."""

    name = "noc.semaphore"

    initial = Number[int](0)
    on = CoresField()
    result = result_def(SemaphoreType)


class SemaphoreValueOp(NocOp, ABC):
    """An op on one semaphore and one number."""

    SYNTAX: ClassVar = "$semaphore, $value"

    semaphore = _semaphore_field()
    value = Dynamic[Index]()


@irdl_op_definition
class SemaphoreWaitOp(SemaphoreValueOp):
    """Spins until the local semaphore equals `value`: for ever, if it steps past."""

    name = "noc.semaphore_wait"


@irdl_op_definition
class SemaphoreWaitMinOp(SemaphoreValueOp):
    """Spins until the local semaphore is at least `value`."""

    name = "noc.semaphore_wait_min"


@irdl_op_definition
class SemaphoreSetOp(SemaphoreValueOp):
    """Stores `value` in the local semaphore."""

    name = "noc.semaphore_set"


@irdl_op_definition
class SemaphoreUpOp(SemaphoreValueOp):
    """Adds `value` to the local semaphore. It loads and then stores, so it can lose an increment."""

    name = "noc.semaphore_up"


@irdl_op_definition
class SemaphoreDownOp(SemaphoreValueOp):
    """Spins until the local semaphore is at least `value`, then subtracts that, with a load and a store."""

    name = "noc.semaphore_down"


@irdl_op_definition
class SemaphoreIncOp(PostableOp, UnicastOp, SemaphoreValueOp):
    """Starts adding `value` to a core's semaphore. It is an atomic, not a write."""

    name = "noc.semaphore_inc"
    SYNTAX: ClassVar = f"$semaphore {_CORE}, $value"


@irdl_op_definition
class SemaphoreIncMulticastOp(RoutedOp, MulticastOp, SemaphoreValueOp):
    """Starts adding `value` to a semaphore on a rectangle of `dests` cores, never the sender's own."""

    name = "noc.semaphore_inc_multicast"
    SYNTAX: ClassVar = f"$semaphore {_RECTANGLE}, $value"

    def verify_fields(self) -> None:
        super().verify_fields()
        if self.loopback:
            raise Error("an increment cannot loop back", at=self, fix="add a noc.semaphore_inc for this core")


@irdl_op_definition
class SemaphoreWriteOp(PostableOp, UnicastOp, SemaphoreValueOp):
    """Starts storing `value` in a core's semaphore. It is a write that carries its data, and has no source."""

    name = "noc.semaphore_write"
    SYNTAX: ClassVar = f"$semaphore {_CORE}, $value"


class SemaphoreCopyOp(NocOp, ABC):
    """A write whose source, a local semaphore, must not change before a flush."""

    source = _semaphore_field()
    target = _semaphore_field()


@irdl_op_definition
class SemaphoreSetRemoteOp(RoutedOp, UnicastOp, SemaphoreCopyOp):
    """Starts copying a local semaphore to a semaphore of one core."""

    name = "noc.semaphore_set_remote"
    SYNTAX: ClassVar = f"$source -> $target {_CORE}"


@irdl_op_definition
class SemaphoreSetMulticastOp(RoutedOp, MulticastOp, SemaphoreCopyOp):
    """Starts copying a local semaphore to a rectangle of `dests` cores.

    It arrives after the data that this kernel multicast to the same cores before it.
    """

    name = "noc.semaphore_set_multicast"
    SYNTAX: ClassVar = f"$source -> $target {_RECTANGLE}"


class WordOp(NocOp, ABC):
    """An access by the processor itself, in aligned words of `width` bytes."""

    def verify_fields(self) -> None:
        if (width := self.fields()["width"]) not in (1, 2, 4):
            raise Error(f"a word has 1, 2 or 4 bytes, not {width}", at=self)


@irdl_op_definition
class LocalLoadOp(WordOp):
    """Reads an unsigned word from local L1."""

    name = "noc.local_load"
    SYNTAX: ClassVar = _SOURCE
    EFFECTS: ClassVar = READS

    source = pointer_field()
    source_offset = Dynamic[Index](0)
    width = Number[int](4)
    result = result_def(IndexType)


@irdl_op_definition
class LocalStoreOp(WordOp):
    """Writes the low `width` bytes of `value` to local L1."""

    name = "noc.local_store"
    SYNTAX: ClassVar = f"$value -> {_TARGET}"

    value = Dynamic[Index]()
    target = pointer_field()
    target_offset = Dynamic[Index](0)
    width = Number[int](4)


@irdl_op_definition
class LocalFillOp(WordOp):
    """Fills `count` runs of `size` bytes, `target_stride` apart, with a repeated word.

    The ones in row 0 of each face of a bf16 tile, as a reduction's scaler needs them:

        noc.local_fill 0x3F80 -> %tile, 32 width 2 count 4 target_stride 512
    """

    name = "noc.local_fill"
    SYNTAX: ClassVar = f"$value -> {_TARGET}, $size"

    value = Dynamic[Index]()
    target = pointer_field()
    size = Dynamic[Index]()
    target_offset = Dynamic[Index](0)
    width = Number[int](4)
    count = Dynamic[Index](1)
    target_stride = Dynamic[Index](0)


@irdl_op_definition
class LocalOpaqueOp(NocOp):
    """Stores `count` runs of `size` bytes that the kernel computes in a way that the IR does not record.

    It is proved like any store, but cannot be run or emitted.
    """

    name = "noc.local_opaque"
    SYNTAX: ClassVar = f"-> {_TARGET}, $size"

    target = pointer_field()
    size = Dynamic[Index]()
    target_offset = Dynamic[Index](0)
    count = Dynamic[Index](1)
    target_stride = Dynamic[Index](0)


@irdl_op_definition
class LocalCopyOp(L1CopyOp):
    """Copies `count` runs of `size` bytes within local L1, at any alignment.

    Each end advances by its stride from run to run, and `rows` repeats all of that by the
    row strides. The two ends must not overlap.
    """

    name = "noc.local_copy"
    SYNTAX: ClassVar = f"{_SOURCE} -> {_TARGET}, $size"

    count = Dynamic[Index](1)
    source_stride = Dynamic[Index](0)
    target_stride = Dynamic[Index](0)
    rows = Dynamic[Index](1)
    source_row_stride = Dynamic[Index](0)
    target_row_stride = Dynamic[Index](0)


@irdl_op_definition
class LocalIotaOp(NocOp):
    """Writes one bf16 tile whose elements are their own row (axis 0) or column (axis 1)."""

    name = "noc.local_iota"
    SYNTAX: ClassVar = f"axis $axis -> {_TARGET}"

    axis = Number[int]()
    target = pointer_field()
    target_offset = Dynamic[Index](0)

    def verify_fields(self) -> None:
        if self.axis > 1:
            raise Error(f"a tile has axes 0 and 1, not {self.axis}", at=self)


@irdl_op_definition
class LocalFlagNansOp(NocOp):
    """Replaces each bf16 value in `size` bytes by 1 if it is NaN, and by 0 if not."""

    name = "noc.local_flag_nans"
    SYNTAX: ClassVar = f"{_TARGET}, $size"

    target = pointer_field()
    size = Dynamic[Index]()
    target_offset = Dynamic[Index](0)


NoC = Dialect("noc", ops_defined_in(__name__), [SemaphoreType])
