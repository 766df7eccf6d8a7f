"""One kernel's use of some L1: windows, wraps, alignment, and bytes that a transfer still holds."""

from __future__ import annotations

from collections.abc import Container, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from xdsl.ir import Operation

from tilec.analysis.footprints import Footprint
from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.layout import Memory, Placement
from tilec.analysis.tensix.proof.flow import State
from tilec.analysis.tensix.queues import BufferEnd, QueueEnd
from tilec.analysis.tensix.semantics import word_bytes
from tilec.analysis.tensix.trace import Number
from tilec.dialects import cb, noc
from tilec.hardware.tensix import TensixChip
from tilec.ir.affine import least, most, remainder
from tilec.support.diagnostics import Error, Position, position_of
from tilec.support.findings import report
from tilec.support.rounding import ceil_div


class ByteUse(Enum):
    LOAD = auto()
    STORE = auto()
    RECEIVE = auto()
    """The target of a read, until the barrier."""
    SEND = auto()
    """The source of a write, until the flush."""
    LEND = auto()
    """The source of a read from the kernel's own core, until the barrier."""
    REMOTE = auto()
    """On another core, where this kernel has no window."""

    def ends_at(self, barrier: fx.Barrier, route: fx.Route) -> bool:
        """Whether this is a transfer's use, and `barrier` ends it."""
        is_read = self in (ByteUse.RECEIVE, ByteUse.LEND)
        return (barrier.reads if is_read else barrier.flushes and self is ByteUse.SEND) and barrier.covers(
            route
        )


class Doubts:
    """What one kernel's automata cannot settle, and leave to the check for races."""

    def __init__(self, has_semaphores: bool) -> None:
        self._has_semaphores = has_semaphores
        self.remote: set[Operation] = set()
        """Transfers whose far end is in L1, and not simply within the kernel's own window."""
        self.unflushed: dict[Operation, Error] = {}
        """Transfers that no barrier ends in time, and the fault unless an answer does."""

    def report_unless_answered(self, transfer: Operation, error: Error) -> None:
        is_sent = isinstance(transfer, noc.UnicastOp | noc.MulticastOp) and not isinstance(
            transfer, noc.AsyncReadL1Op
        )
        if is_sent and self._has_semaphores:
            self.unflushed.setdefault(transfer, error)
        else:
            report(error)


class QueueStep(NamedTuple):
    op: Operation
    buffer: cb.BufferOp
    is_back: bool
    is_claim: bool
    pages: int


class TakePointer(NamedTuple):
    """Takes a pointer; or with no `buffer`, forgets one that has had its last use."""

    op: cb.PointerOp
    buffer: cb.BufferOp | None


class BarrierStep(NamedTuple):
    op: Operation
    kinds: fx.Barrier


class Far(NamedTuple):
    """The other end of a transfer: a span of L1, or None for DRAM, and its offset minus this end's."""

    span: fx.L1Slice | None
    skew: Number
    strides: tuple[Number, ...]
    """The near end's strides from run to run. The far end keeps its alignment, so they must too."""


class Access(NamedTuple):
    op: Operation
    span: fx.L1Slice
    bytes: Footprint
    use: ByteUse
    far: Far | None = None
    route: fx.Route = fx.PLAIN


class Copy(NamedTuple):
    """One whose two ends are in the same memory."""

    op: Operation
    source: Access
    target: Access


class _Flight(NamedTuple):
    """Bytes that an unfinished transfer holds."""

    address: int
    bytes: Footprint
    use: ByteUse
    op: Operation
    route: fx.Route


class MemoryRules:
    """The automaton. Its exact state is (position, window, cursor) of each end, and where each pointer is."""

    def __init__(
        self,
        chip: TensixChip,
        placed: Mapping[Memory, Placement],
        pages: Mapping[Any, int],
        doubts: Doubts,
        open_ends: Container[BufferEnd],
    ) -> None:
        """`pages` overrides the capacity of some buffers."""
        self.chip, self.placed, self._pages, self._doubts = chip, placed, pages, doubts
        self._ends: dict[tuple[cb.BufferOp, bool], QueueEnd[None]] = {}
        self._open_ends = open_ends
        self._slots: dict[object, int] = {}

    def step(self, state: State, step: Any) -> State | None:
        self._exact: Any = state[0]
        flights, kind = state[1], type(step)
        if kind is Access:
            flights = self._access(step, flights)
        elif kind is BarrierStep:
            flights = frozenset(it for it in flights if not it.use.ends_at(step.kinds, it.route))
        elif kind is TakePointer:
            self._put(step.op, 0 if step.buffer is None else self._end(step.buffer, step.op.IS_BACK).position)
        elif kind is Copy:
            shift = self._address(step.target.span) - self._address(step.source.span)
            if step.source.bytes.may_overlap(step.target.bytes, shift):
                report(transfers.copy_overlaps(step.op))
        elif not step.is_claim:
            flights = self._release(step, flights)
        elif step.pages <= (end := self._end(step.buffer, step.is_back)).capacity:
            end.window = max(end.window, step.pages)
            self._save(end)
        else:
            return None
        return self._exact, flights

    def _get(self, key: object, default: Any) -> Any:
        slot = self._slots.setdefault(key, len(self._slots))
        return (slot < len(self._exact) and self._exact[slot]) or default

    def _put(self, key: object, value: object) -> None:
        slot = self._slots.setdefault(key, len(self._slots))
        padded = self._exact + (0,) * (slot - len(self._exact))
        self._exact = (*padded[:slot], value, *padded[slot + 1 :])

    def _end(self, buffer: cb.BufferOp, is_back: bool) -> QueueEnd[None]:
        if (end := self._ends.get((buffer, is_back))) is None:
            end = self._ends[buffer, is_back] = QueueEnd(
                buffer, self._pages.get(buffer, buffer.pages), buffer.page_size, is_back
            )
        end.resume(*self._get(end, (0, end.capacity * ((buffer, is_back) in self._open_ends), 0)))
        return end

    def _save(self, end: QueueEnd[None]) -> None:
        self._put(end, (end.position, end.window, end.cursor))

    def _release(self, step: QueueStep, flights: frozenset[_Flight]) -> frozenset[_Flight]:
        end = self._end(step.buffer, step.is_back)
        address = self.placed[step.buffer].address + end.position * end.page_size
        end.advance(step.pages, step.op)
        self._save(end)
        if not (flights and step.pages):
            return flights
        given_up = Footprint(0, step.pages * end.page_size)
        self._doubts.remote.update(flight.op for flight in flights if flight.use is ByteUse.LEND)
        return self._check_flights(flights, address, given_up, not step.is_back, step.op, step.buffer)

    def _origin(self, span: fx.L1Slice) -> tuple[QueueEnd[None] | None, int]:
        """The end of a buffer that `span` belongs to, and the byte that its offset counts from."""
        if isinstance(span.memory, cb.ScratchOp):
            return None, 0
        end = self._end(span.memory, span.is_back)
        if isinstance(span.origin, cb.PointerOp):
            return end, self._get(span.origin, 0) * end.page_size
        return end, (end.position + end.cursor * (span.origin is fx.End.CURSOR)) * end.page_size

    def _address(self, span: fx.L1Slice) -> int:
        return self.placed[span.memory].address + self._origin(span)[1]

    def _access(self, step: Access, flights: frozenset[_Flight]) -> frozenset[_Flight]:
        op, span, bytes, use, far, route = step
        end, origin = self._origin(span)
        start, stop = origin + bytes.low, origin + bytes.high
        if (
            use is ByteUse.LEND
            and end is not None
            and not end.low <= end.base + start <= end.base + stop <= end.high
        ):
            use = ByteUse.REMOTE
            self._doubts.remote.add(op)
        if end is not None and use not in (ByteUse.REMOTE, ByteUse.LEND):
            end.check_access(end.base + start, end.base + stop, op)
        elif start < 0 or stop > (span.memory.size if end is None else end.capacity * end.page_size):
            report(transfers.outside_memory(op, span.memory, start, stop))
        if (width := word_bytes(op)) > 1:
            numbers = (
                origin + bytes.offset,
                bytes.size,
                *(stride for count, stride in bytes.repeats if most(count) > 1),
            )
            if any(most(remainder(number, width)) for number in numbers):
                report(transfers.misaligned_words(op, width, start, bytes.size))
        if end is not None and span.origin is fx.End.CURSOR:
            end.cursor += ceil_div(bytes.high, end.page_size)
            self._save(end)
        address = self.placed[span.memory].address + origin
        if far is not None:
            self._check_alignment(step, far, address)
        if flights and use is not ByteUse.REMOTE:
            changes = use in (ByteUse.STORE, ByteUse.RECEIVE)
            flights = self._check_flights(flights, address, bytes, changes, op, span.memory)
        is_pending = use in (ByteUse.RECEIVE, ByteUse.SEND, ByteUse.LEND)
        return flights | {_Flight(address, bytes, use, op, route)} if is_pending else flights

    def _check_alignment(self, step: Access, far: Far, address: int) -> None:
        alignment = transfers.alignment_of(step.op, self.chip)
        far_address = 0 if far.span is None else self._origin(far.span)[1]
        gaps = [(0, far_address + far.skew - address)]
        gaps += [(least(stride), -stride) for stride in far.strides]
        for moved, gap in gaps:
            if worst := most(remainder(gap, alignment)):
                near = address + least(step.bytes.offset) + moved
                return report(transfers.misaligned(step.op, self.chip, near, near + worst))
        return None

    def _check_flights(
        self,
        flights: frozenset[_Flight],
        address: int,
        bytes: Footprint,
        changes: bool,
        op: Operation,
        memory: Memory,
    ) -> frozenset[_Flight]:
        """Returns those that are left. A transfer is reported at its first hazard only."""
        hazards = [
            flight
            for flight in flights
            if (changes or flight.use is ByteUse.RECEIVE)
            and bytes.may_overlap(flight.bytes, flight.address - address)
        ]
        # Sets have no order, so the one to report first is chosen by what the user can see.
        hazards.sort(
            key=lambda it: (it.use.value, it.address + it.bytes.low, position_of(it.op) or Position(""))
        )
        for flight in hazards:
            if flight.use is ByteUse.RECEIVE:
                report(transfers.read_in_flight(op, memory, flight.op))
            elif flight.use is ByteUse.SEND:
                self._doubts.report_unless_answered(
                    flight.op, transfers.write_in_flight(op, memory, flight.op)
                )
            else:
                self._doubts.remote.add(flight.op)
        return flights.difference(hazards) if hazards else flights


def is_certain(kind: str | None, culprit: Any, accesses: list[Access]) -> bool:
    """Whether a fault that `culprit` raised is really there, given that the control flow is decided."""
    if kind in (Fault.READ_IN_FLIGHT, Fault.WRITE_IN_FLIGHT) or isinstance(culprit, Copy):
        return all(access.bytes.is_exact for access in accesses)
    if isinstance(culprit, Access) and kind == Fault.MISALIGNED:
        return (
            culprit.bytes.is_tight and isinstance(culprit.far.skew, int)
            if culprit.far
            else culprit.bytes.is_exact
        )
    return not isinstance(culprit, Access) or culprit.bytes.is_tight
