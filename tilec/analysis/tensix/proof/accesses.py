"""The lines of a script that touch memory which kernels contend for, and the actor that runs them."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from xdsl.ir import Operation

from tilec.analysis.clocks import Clock, Epoch, Stamp
from tilec.analysis.footprints import Extent, pattern
from tilec.analysis.races import Access, Races
from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import name_of, on_cores
from tilec.analysis.tensix.layout import Memory, owner_of, start_of
from tilec.analysis.tensix.proof.actors import Actor, SharedState
from tilec.analysis.tensix.proof.contention import Contention, Move, Remote
from tilec.analysis.tensix.proof.memory import ByteUse
from tilec.analysis.tensix.proof.scripts import Bytes, Line, Script
from tilec.analysis.tensix.queues import QueueEnd
from tilec.analysis.tensix.races import History
from tilec.analysis.tensix.semaphores import Ambiguities
from tilec.analysis.tensix.trace import TraceEvent, UndecidedError
from tilec.dialects import cb
from tilec.dialects.tensix import Core
from tilec.support.rounding import ceil_div

_MOST_ACCESSES = 2048
"""Each access is compared with all that a history holds."""


class Logged(NamedTuple):
    """A transfer to or from a tensor whose order is wanted."""

    event: TraceEvent
    actor: Actor
    end: Epoch
    known: Stamp


class _Window(QueueEnd[None]):
    """A kernel's own end of a buffer. That of a stream never goes back to the start."""

    claimed: Epoch | None = None
    first: _Window | None = None
    """For a stream, the window that the positions of all the others are compared with."""


class _Near(Extent):
    """Bytes of a kernel's own core. `MemoryRules` has checked them against one another, and more exactly."""


class _History(History):
    def record(self, bytes: Extent, writes: bool, event: Epoch) -> None:
        if len(self._accesses) > _MOST_ACCESSES:
            raise UndecidedError("too many different bytes are in use at once", event.op)
        super().record(bytes, writes, event)

    def _is_exempt(self, earlier: Access, later: Access) -> bool:
        is_own = earlier[2].clock is later[2].clock and type(earlier[0]) is type(later[0]) is _Near
        return is_own or super()._is_exempt(earlier, later)


class Escaped(Exception):
    """A write from elsewhere may be outside the pages that its receiver has reserved, or an access outlast them."""


class SharedMemory(SharedState):
    """Without `has_queues`, buffers neither block nor order anything, and a write must land in reserved pages."""

    is_clocked = True

    def __init__(
        self, contention: Contention, has_queues: bool, races: Races, ambiguous: Ambiguities
    ) -> None:
        super().__init__({}, ambiguous)
        self.contention, self.has_queues, self.races = contention, has_queues, races
        self.producers: dict[tuple[Core, Memory], _Window] = {}
        self.streams: dict[Memory, _Window] = {}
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
        self._windows: dict[tuple[Memory, bool], _Window] = {}
        self._pointers: dict[Any, int] = {}
        self._unflushed: dict[Hashable, tuple[Memory, Extent, Epoch]] = {}
        moves = (line.subject for line in self.script if isinstance(line.subject, Move))
        for buffer, is_back in dict.fromkeys((move.buffer, move.is_back) for move in moves):
            is_stream = not shared.has_queues and shared.contention.is_stream(buffer)
            end = _Window(buffer, sys.maxsize if is_stream else buffer.pages, buffer.page_size, is_back)
            self._windows[buffer, is_back] = end
            end.first = shared.streams.setdefault(buffer, end) if is_stream else None
            if is_back:
                shared.producers[core, buffer] = end
        for span in (line.subject.span for line in self.script if isinstance(line.subject, Bytes)):
            if span.origin is fx.End.CURSOR and isinstance(buffer := span.memory, cb.BufferOp):
                # Over a shard, the packer's cursor may be all that moves.
                self._windows.setdefault(
                    (buffer, True), _Window(buffer, buffer.pages, buffer.page_size, True)
                )

    def positions(self, laps: bool = True) -> Hashable:
        state: list[Hashable] = []
        for end in self._windows.values():
            state += (
                end.position - end.first.position if end.first else end.position * laps,
                end.window,
                end.cursor,
            )
        for op, pointer in self._pointers.items():
            first = self._memory.streams.get(cb.memory_of(op.result))
            # A pointer that is a lap behind can no longer be used on a stream.
            state.append(max(pointer - first.low, -2 * first.buffer.size) if first else pointer * laps)
        return tuple(state)

    def laps(self) -> Iterator[tuple[int, int]]:
        return ((end.position, end.capacity) for end in self._windows.values() if end.first is None)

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
                self._remote(step, line.op, line.route, line.reached_from(self.core))
            case Bytes():
                self._near(step, line.amount, line.op, line.route)
            case TraceEvent():
                end = (self._sender.start_read if line.amount else self._sender.start_write)(
                    line.op, line.route
                )
                self._memory.log.append(Logged(step, self, end, self.clock.publish()))
            case _ if isinstance(op := line.op, cb.PointerOp):
                window = self._windows.get((step, op.IS_BACK))
                self._pointers[op] = window.low if window else start_of(step)

    def _clock(self, is_packers: bool) -> Clock:
        return self.threads.packer if is_packers else self.clock

    def _start(self, span: fx.L1Slice) -> int:
        if not isinstance(span.origin, fx.End):
            return self._pointers[span.origin] if span.origin in self._pointers else start_of(span.memory)
        end = self._windows.get((span.memory, span.is_back))
        if end is None:
            return start_of(span.memory)
        return end.low + end.cursor * end.page_size * (span.origin is fx.End.CURSOR)

    def _extent(self, bytes: Bytes, kind: type[Extent]) -> Extent:
        offset, shape = bytes.footprint.cover
        return kind(self._start(bytes.span) + offset, shape)

    def _move(self, move: Move, op: Operation) -> None:
        buffer, is_back, is_claim, pages = move
        end, shared = self._windows[buffer, is_back], self._memory
        if is_claim:
            end.resume(end.position, max(end.window, pages), end.cursor)
            end.claimed = self._clock(is_back).now(op)
            return
        extent = _Near(end.low, pattern(pages * end.page_size))
        end.resume((end.position + pages) % end.capacity, max(end.window - pages, 0), 0)
        if pages and not is_back:
            self._check_flushed(buffer, extent, op)
        is_seen = (is_back or shared.has_queues) and (buffer, self.core) in shared.contention.receivers
        if pages and is_seen and (history := shared.history(buffer, self.core)):
            history.record(extent, False, now := self._clock(is_back).now(op))
            if end.first and not history.forget_below(end.low, now):
                raise Escaped

    def _near(
        self, bytes: Bytes, use: ByteUse, op: Operation, route: fx.Route, event: Epoch | None = None
    ) -> None:
        span, writes = bytes.span, use in (ByteUse.STORE, ByteUse.RECEIVE)
        history = self._memory.history(span.memory, self.core)
        if history is not None or self._unflushed or op in self._memory.contention.unflushed:
            extent = self._extent(bytes, _Near)
            end = self._windows.get((span.memory, True))
            if span.is_back and span.memory in self._memory.streams and not _is_inside(extent, end):
                raise Escaped
            if writes:
                self._check_flushed(span.memory, extent, op)
            event = event or self._event(use, op, route)
            if use is ByteUse.SEND and op in self._memory.contention.unflushed:
                self._unflushed[self.at, extent.start] = owner_of(span.memory), extent, event
            if history is not None:
                history.record(extent, writes, event)
        if span.origin is fx.End.CURSOR and (end := self._windows.get((span.memory, True))):
            end.cursor += ceil_div(bytes.footprint.high, end.page_size)

    def _event(self, use: ByteUse, op: Operation, route: fx.Route) -> Epoch:
        if use in (ByteUse.RECEIVE, ByteUse.SEND):
            return (self._sender.start_read if use is ByteUse.RECEIVE else self._sender.depart)(op, route)
        return self._clock(use is ByteUse.STORE).now(op)

    def _check_flushed(self, memory: Memory, extent: Extent, op: Operation) -> None:
        for owner, source, departure in self._unflushed.values():
            if (
                owner is owner_of(memory)
                and source.overlaps(extent)
                and not self.clock.now(op).follows(departure)
            ):
                error = transfers.write_in_flight(op, memory, departure.op)
                self._memory.races.setdefault(frozenset([op, departure.op]), error)

    def _remote(self, step: Remote, op: Operation, route: fx.Route, cores: Sequence[Core]) -> None:
        near, far, reads = step
        shared, extent, memory = self._memory, self._extent(far, Extent), far.span.memory
        if reads:
            events = [event := self._sender.start_read(op, route)]
            self._near(near, ByteUse.RECEIVE, op, route, event)
        else:
            events = self._sender.arrive(op, route, self._sender.paths(cores, op))
            self._near(near, ByteUse.SEND, op, route, self._sender.depart(op, route, events))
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
        if shared.has_queues:
            if back:
                history.check_free(extent, back, shared.end(core, buffer, True).held, write)
        elif not (back and back.claimed and write.follows(back.claimed) and _is_inside(extent, back)):
            raise Escaped


def _is_inside(extent: Extent, end: _Window | None) -> bool:
    return end is not None and end.low <= extent.low and extent.high <= end.high
