"""The rules of the NoC: bounds, alignment, multicast, and what must wait for which barrier.

- The target of a read may not be touched, pushed or popped before the read barrier.
- The source of a write may not be changed or popped before a flush or the write barrier.
- An increment can overtake a write, so it announces one only after the write barrier.
- Nothing may be in flight when a kernel ends, except posted writes that have left and posted increments.
- A barrier waits on one NoC, and with a transaction id only for the transfers that carry it.

An answer from the receiver that shows a transfer to have arrived does as well as its flush or its barrier.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix.faults import Fault, counted, name_of, on_cores
from tilec.analysis.tensix.paging import Paging, paging_of
from tilec.analysis.tensix.semantics import Declaration, far_declaration, route_of
from tilec.dialects import cb, noc, stage
from tilec.dialects.tensix import Core, Cores, cores_of
from tilec.hardware.tensix import TRANSACTIONS, Format, TensixChip
from tilec.support.diagnostics import Error, Note


class Use(NamedTuple):
    """An access, for the report of a race. `thread` prints as its name."""

    op: Operation
    thread: Any
    writes: bool


def _is_read(op: Operation) -> bool:
    return isinstance(op, noc.AsyncReadOp | noc.AsyncReadL1Op)


def alignment_of(op: Operation, chip: TensixChip) -> int:
    """The number modulo which the two addresses of a transfer must agree. Pages start at 0 modulo it."""
    is_paged_read = isinstance(op, noc.AsyncReadOp | stage.ReadOp)
    return paging_of(op.tensor).alignment(chip) if is_paged_read else chip.l1_alignment


def _barrier(kind: type[noc.RoutedOp], transfer: Operation) -> str:
    """How to write a barrier of that kind which waits for `transfer`."""
    assert isinstance(transfer, noc.RoutedOp)
    route = route_of(transfer)
    kind = noc.AsyncWritesFlushedOp if route.posted else kind
    return kind.name + f" noc {transfer.noc}" * route.other_noc + " posted" * route.posted


def misaligned(op: Operation, chip: TensixChip, near: int, far: int) -> Error:
    """`near` is the address in the local L1, and `far` the other."""
    source, target = (far, near) if _is_read(op) else (near, far)
    alignment = alignment_of(op, chip)
    return Fault.MISALIGNED(
        f"the source is at {source % alignment} and the target at {target % alignment} modulo {alignment}, "
        f"but on {chip.name} they must agree",
        op,
        f"make offsets and page sizes multiples of {alignment}, or stage the bytes and use noc.local_copy",
    )


def no_such_page(op: Operation, tensor: SSAValue, paging: Paging, page: object) -> Error:
    return Fault.OUT_OF_BOUNDS(
        f"{name_of(tensor)} has {counted(paging.pages, 'page')}, so no page {page}", op
    )


def outside_page(op: Operation, tensor: SSAValue, paging: Paging, offset: object, size: object) -> Error:
    """For a size below 1, or bytes beyond `paging.page_stride`."""
    return Fault.OUT_OF_BOUNDS(
        f"this moves {size} bytes from byte {offset} of a page of {name_of(tensor)}, "
        f"which has {paging.page_bytes}",
        op,
        "move at least one byte, and stay inside the page: the next one is in another bank",
    )


def outside_memory(op: Operation, memory: cb.BufferOp | cb.ScratchOp, start: object, stop: object) -> Error:
    """For scratch, and for a buffer on another core."""
    message = f"this touches bytes {start} to {stop} of {name_of(memory)}, which has {memory.size}"
    return Fault.OUT_OF_BOUNDS(message, op)


def no_such_entry(op: cb.ReadEntryOp, entry: int) -> Error:
    entries = paging_of(op.table).elements
    return Fault.OUT_OF_BOUNDS(f"{name_of(op.table)} has {entries} entries, so no entry {entry}", op)


def no_such_argument(op: Operation, length: int, entry: int) -> Error:
    return Fault.OUT_OF_BOUNDS(f"this core's list has {length} entries, so no entry {entry}", op)


def unfit_table(op: cb.ReadEntryOp) -> Error | None:
    paging = paging_of(op.table)
    if paging.tiled or (paging.format is not Format.I32 and paging.shape[2] != 1):
        return Fault.WRONG_ENTRY("a table must be row-major, and either i32 or one column of floats", op)
    if op.below and paging.format is not Format.F32:
        return Fault.WRONG_ENTRY("with `below`, a table must be one column of f32", op)
    if paging.grid[1] > 1:
        return Fault.WRONG_ENTRY("shards must not divide the rows of a table", op)
    return None


def race(memory: str, one: Use, other: Use) -> Error:
    # Name them in an order that does not depend on which happened to run first.
    first, second = sorted((one, other), key=lambda use: (use.writes, str(use.thread)))
    verb = "writes" if first.writes else "reads"
    if isinstance(first.op, cb.QueueOp):
        verb = "pushes" if first.op.IS_BACK else "pops"
    return Fault.RACE(
        f"{second.thread} writes bytes of {memory} that {first.thread} {verb}, and nothing orders the two",
        second.op,
        "give them different bytes, or put a barrier and a semaphore or a buffer between them",
        [Note(f"it {verb} them here", first.op)],
    )


def copy_overlaps(op: Operation) -> Error:
    return Fault.OVERLAP("the source and the target of this copy overlap", op, "copy through a scratch")


def misaligned_words(op: Operation, width: int, start: int, size: object) -> Error:
    message = f"words of {width} bytes need an offset, a size and a stride that are multiples of {width}"
    return Fault.MISALIGNED(f"{message}; this starts at byte {start} and takes {size}", op)


def no_bytes(op: Operation, size: int) -> Error:
    return Fault.OUT_OF_BOUNDS(f"this takes {size} bytes", op, "take at least one, or skip the op")


def read_in_flight(op: Operation, place: Declaration, read: Operation) -> Error:
    return Fault.READ_IN_FLIGHT(
        f"{op.name} uses bytes of {name_of(place)} that a read may not have filled yet",
        op,
        f"put {_barrier(noc.AsyncReadBarrierOp, read)} before it",
        [Note("the read starts here", read)],
    )


def write_in_flight(op: Operation, place: Declaration, write: Operation) -> Error:
    return Fault.WRITE_IN_FLIGHT(
        f"{op.name} gives up or changes bytes of {name_of(place)} that a write may not have sent yet",
        op,
        f"put {_barrier(noc.AsyncWritesFlushedOp, write)} before it",
        [Note("the write starts here", write)],
    )


def unacknowledged_write(write: Operation, use: Operation) -> Error:
    """`use` is by the kernel that the write was announced to."""
    fix = f"put {_barrier(noc.AsyncWriteBarrierOp, write)} between the write and the signal: a flush is not enough"
    return Fault.UNACKNOWLEDGED_WRITE(
        "this write is announced by a signal that can overtake it",
        write,
        "signal with a write on the same NoC, or leave out `posted`" if route_of(write).posted else fix,
        [Note("its bytes are used here", use)],
    )


def reads_overlap(op: Operation) -> Error:
    return Fault.OVERLAP("these reads land on one another, in no fixed order", op, "widen the stride")


def in_flight_at_exit(transfer: Operation) -> Error:
    if _is_read(transfer):
        noun, barrier = "read", noc.AsyncReadBarrierOp
    elif isinstance(transfer, noc.SemaphoreIncOp | noc.SemaphoreIncMulticastOp):
        noun, barrier = "increment", noc.AsyncAtomicBarrierOp
    else:
        noun, barrier = "write", noc.AsyncWriteBarrierOp
    message = f"the kernel can end with this {noun} still in flight"
    return Fault.IN_FLIGHT_AT_EXIT(message, transfer, f"end the kernel with {_barrier(barrier, transfer)}")


def no_such_transaction(op: Operation, number: int) -> Error:
    return Fault.OUT_OF_BOUNDS(
        f"transaction ids run from 0 to {TRANSACTIONS - 1}, so there is no {number}", op
    )


def not_on_core(op: Operation, declaration: Declaration, core: Core) -> Error:
    return Fault.NOT_ON_CORE(
        f"{name_of(declaration)} is on {on_cores(cores_of(declaration))}, but this uses it on {on_cores([core])}",
        op,
        "add that core to its `on`",
    )


def destinations(op: Operation, sender: Core, rectangle: Sequence[int], cores: Cores) -> list[Core]:
    """The cores that a remote op reaches, from the values of its `Rectangle`. `cores` are the program's."""
    top, bottom, left, right, dests = rectangle
    rows, columns, reached = range(top, bottom), range(left, right), list[Core]()
    loopback = not isinstance(op, noc.MulticastOp) or op.loopback
    for core in ((row, column) for row in (rows if columns else ()) for column in columns):
        if core not in cores:
            message = f"core {list(core)} is not among the program's cores, {cores}"
            raise Fault.NO_SUCH_CORE(message, op)
        if loopback or core != sender:
            reached.append(core)
    if (having := cores_of(declaration := far_declaration(op))) is not cores:
        for core in (core for core in reached if core not in having):
            raise not_on_core(op, declaration, core)
    if not isinstance(op, noc.MulticastOp):
        return reached
    if reached in ([], [sender]):
        raise Fault.BAD_MULTICAST("this multicast reaches no other core, and would hang", op, "skip it")
    if loopback and sender not in reached:
        raise Fault.BAD_MULTICAST("the sender is outside the rectangle", op, "drop `loopback`")
    if dests != len(reached):
        raise Fault.BAD_MULTICAST(
            f"this multicast reaches {counted(len(reached), 'core')}, but waits for {dests} to answer",
            op,
            f"say `dests {len(reached)}`: the sender counts only with `loopback`",
        )
    return reached
