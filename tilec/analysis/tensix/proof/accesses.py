"""The lines of a script that touch memory which kernels contend for, and the actor that runs them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from xdsl.ir import Operation

from tilec.analysis.clocks import Clock, Epoch, Stamp
from tilec.analysis.footprints import Extent, Footprint, pattern
from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import name_of, on_cores
from tilec.analysis.tensix.layout import Memory, owner_of
from tilec.analysis.tensix.proof.actors import Actor, SharedState
from tilec.analysis.tensix.proof.memory import ByteUse
from tilec.analysis.tensix.proof.scripts import Line, Script
from tilec.analysis.tensix.queues import QueueEnd
from tilec.analysis.tensix.races import Access, History, Races
from tilec.analysis.tensix.trace import TraceEvent
from tilec.dialects import cb
from tilec.dialects.tensix import Core
from tilec.support.rounding import ceil_div


class Bytes(NamedTuple):
    span: fx.L1Slice
    footprint: Footprint


class Move(NamedTuple):
    """A claim or a release, as it moves a kernel's own end of a buffer."""

    buffer: cb.BufferOp
    is_back: bool
    is_claim: bool
    pages: int


class Remote(NamedTuple):
    """A transfer whose far end is in the L1 of the line's targets."""

    near: Bytes
    far: Bytes
    reads: bool


class Logged(NamedTuple):
    """A transfer to or from a tensor whose order is wanted."""

    event: TraceEvent
    actor: Actor
    end: Epoch
    known: Stamp


class Contention(NamedTuple):
    """What a run must watch."""

    cells: frozenset[tuple[Memory, Core]] = frozenset()
    """Memory, by its owner, that other threads than a buffer's two ends reach."""
    receivers: frozenset[tuple[Memory, Core]] = frozenset()
    """The buffers that a write from elsewhere lands in."""
    unflushed: frozenset[Operation] = frozenset()
    """Transfers that their kernel does not wait for in time, so that an answer must show them to be over."""


class _Near(Extent):
    """Bytes of a kernel's own core. `MemoryRules` has checked them against one another, and more exactly."""


class _History(History):
    def _is_exempt(self, earlier: Access, later: Access) -> bool:
        return earlier[2].clock is later[2].clock and type(earlier[0]) is type(later[0]) is _Near


class Escaped(Exception):
    """A write from elsewhere may be outside the pages that its receiver has reserved."""


class SharedMemory(SharedState):
    """Without `has_queues`, buffers neither block nor order anything, and a write must land in reserved pages."""

    is_clocked = True

    def __init__(self, contention: Contention, has_queues: bool, races: Races, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.contention, self.has_queues, self.races = contention, has_queues, races
        self.producers: dict[tuple[Core, Memory], QueueEnd[object]] = {}
        self.log: list[Logged] = []
        self._histories: dict[tuple[Memory, Core], History | None] = {}

    def history(self, memory: Memory, core: Core) -> History | None:
        if (key := (memory, core)) not in self._histories:
            if (owner := owner_of(memory)) is not memory:
                return self.history(owner, core)
            history = _History(lambda: f"{name_of(memory)} on {on_cores([core])}", self.races)
            self._histories[key] = history if key in self.contention.cells else None
        return self._histories[key]

    def actor(self, script: Script, core: Core) -> Actor:
        return MemoryActor(script, core, self)


class MemoryActor(Actor):
    def __init__(self, script: Script, core: Core, shared: SharedMemory) -> None:
        super().__init__(script, core, shared)
        self._memory = shared
        self._windows: dict[tuple[Memory, bool], QueueEnd[object]] = {}
        self._pointers: dict[object, int] = {}
        self._unflushed: dict[Hashable, tuple[Extent, Epoch]] = {}
        for line in self.script:
            if isinstance(move := line.subject, Move):
                window = self._window(move.buffer, move.is_back)
                if move.is_back:
                    shared.producers[core, move.buffer] = window

    def positions(self) -> Hashable:
        windows = ((end.position, end.window, end.cursor) for end in self._windows.values())
        return *windows, *self._pointers.values()

    def laps(self) -> Iterator[tuple[int, int]]:
        return ((end.position, end.capacity) for end in self._windows.values())

    def finish(self) -> None:
        for event in self._sender.unfinished():
            if event.op in self._memory.contention.unflushed:
                self._memory.races.setdefault(
                    frozenset([event.op, self.kernel]), transfers.in_flight_at_exit(event.op)
                )

    def access(self, line: Line) -> None:
        match step := line.subject:
            case Move():
                self._move(step, line.op)
            case Remote():
                self._remote(step, line.op, line.reached_from(self.core))
            case Bytes():
                self._near(step, line.amount, line.op)
            case TraceEvent():
                end = self._sender.start_read(line.op) if line.amount else self._sender.start_write(line.op)
                self._memory.log.append(Logged(step, self, end, self.clock.publish()))
            case _ if isinstance(op := line.op, cb.PointerOp):
                window = self._windows.get((step, op.IS_BACK))
                self._pointers[op] = window.low if window else 0

    def _window(self, buffer: cb.BufferOp, is_back: bool) -> QueueEnd[object]:
        new = QueueEnd[object](buffer, buffer.pages, buffer.page_size, is_back)
        return self._windows.setdefault((buffer, is_back), new)

    def _clock(self, is_packers: bool) -> Clock:
        return self.threads.packer if is_packers else self.clock

    def _start(self, span: fx.L1Slice) -> int:
        if not isinstance(span.origin, fx.End):
            return self._pointers.get(span.origin, 0)
        end = self._windows.get((span.memory, span.is_back))
        return end.low + end.cursor * end.page_size * (span.origin is fx.End.CURSOR) if end else 0

    def _extent(self, bytes: Bytes, kind: type[Extent]) -> Extent:
        offset, shape = bytes.footprint.cover
        return kind(self._start(bytes.span) + offset, shape)

    def _move(self, move: Move, op: Operation) -> None:
        buffer, is_back, is_claim, pages = move
        end, shared = self._windows[buffer, is_back], self._memory
        extent = _Near(end.low, pattern(pages * end.page_size))
        if is_claim:
            end.resume(end.position, max(end.window, pages), end.cursor)
        else:
            end.resume((end.position + pages) % end.capacity, max(end.window - pages, 0), 0)
        if pages and not is_claim and not is_back:
            self._check_flushed(buffer, extent, op)
        is_handover = (is_back or shared.has_queues) and not (is_claim and shared.has_queues)
        if pages and is_handover and (buffer, self.core) in shared.contention.receivers:
            history = shared.history(buffer, self.core)
            assert history is not None
            history.record(extent, False, self._clock(is_back).now(op))

    def _near(self, bytes: Bytes, use: ByteUse, op: Operation, event: Epoch | None = None) -> None:
        span, writes = bytes.span, use in (ByteUse.STORE, ByteUse.RECEIVE)
        history = self._memory.history(span.memory, self.core)
        if history is not None or self._unflushed or op in self._memory.contention.unflushed:
            extent = self._extent(bytes, _Near)
            if writes:
                self._check_flushed(span.memory, extent, op)
            event = event or self._event(use, op)
            if use is ByteUse.SEND and op in self._memory.contention.unflushed:
                self._unflushed[owner_of(span.memory), op, extent.start] = extent, event
            if history is not None:
                history.record(extent, writes, event)
        if span.origin is fx.End.CURSOR and (end := self._windows.get((span.memory, True))):
            end.cursor += ceil_div(bytes.footprint.high, end.page_size)

    def _event(self, use: ByteUse, op: Operation) -> Epoch:
        if use in (ByteUse.RECEIVE, ByteUse.SEND):
            return self._sender.start_read(op) if use is ByteUse.RECEIVE else self._sender.depart(op)
        return self._clock(use is ByteUse.STORE).now(op)

    def _check_flushed(self, memory: Memory, extent: Extent, op: Operation) -> None:
        for (owner, *_), (source, departure) in self._unflushed.items():  # pyright: ignore[reportGeneralTypeIssues]
            if (
                owner is owner_of(memory)
                and source.overlaps(extent)
                and not self.clock.now(op).follows(departure)
            ):
                error = transfers.write_in_flight(op, memory, departure.op)
                self._memory.races.setdefault(frozenset([op, departure.op]), error)

    def _remote(self, step: Remote, op: Operation, cores: Sequence[Core]) -> None:
        near, far, reads = step
        shared, extent, memory = self._memory, self._extent(far, Extent), far.span.memory
        if reads:
            events = [event := self._sender.start_read(op)]
            self._near(near, ByteUse.RECEIVE, op, event)
        else:
            events = self._sender.arrive(op, [self._sender.path(core, op) for core in cores])
            self._near(near, ByteUse.SEND, op, self._sender.depart(op, events))
        is_own_source = not reads and owner_of(memory) is owner_of(near.span.memory)
        is_own_source = is_own_source and self._extent(near, Extent).start == extent.start
        for core, event in zip(cores, events, strict=True):
            if (history := shared.history(memory, core)) and not (is_own_source and core == self.core):
                history.record(extent, not reads, event)
                if not reads and isinstance(memory, cb.BufferOp) and far.span.is_back:
                    self._check_landing(history, extent, memory, core, event)

    def _check_landing(
        self, history: History, extent: Extent, buffer: cb.BufferOp, core: Core, write: Epoch
    ) -> None:
        shared = self._memory
        back = shared.producers.get((core, buffer))
        if not shared.has_queues and not (back and back.low <= extent.low and extent.high <= back.high):
            raise Escaped
        if shared.has_queues and back:
            history.check_free(extent, back, shared.end(core, buffer, True).held, write)
