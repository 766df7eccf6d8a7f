"""Kernels as threads that play their traces, and the scheduler that switches between them.

A thread runs ahead until it needs something that another has yet to do. Buffers and semaphores carry their own
times, so the order in which threads run does not matter to them. Only transfers, which queue for what cores share,
must start in order of time, as in a conservative discrete-event simulation.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import Any, ClassVar, NamedTuple

from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.device import Device
from tilec.analysis.tensix.cycles.loops import LoopRun
from tilec.dialects.cb import BufferOp
from tilec.dialects.tensix import Core

Account = defaultdict[Hashable, float]
"""Cycles by what they went to: a unit's name, the event of a stall, or a shared resource."""


class Occupancy(NamedTuple):
    """What a unit did for some cycles, for a timeline. An event of None stands for skipped iterations."""

    unit: str
    start: int
    cycles: int
    event: ev.Event | None
    stalled: bool = False


@dataclass(eq=False)
class Component:
    """A connected component of the threads, joined by buffers and semaphores. They skip time together."""

    skipped: int = 0
    """Cycles skipped so far. Threads count time without them, so that a skip need not move any stored time."""
    skips: list[tuple[int, int]] = field(default_factory=list[tuple[int, int]])
    """Each as (the threads' time, cycles)."""


class Scheduler:
    def __init__(self, recording: bool) -> None:
        self.recording = recording
        """Whether threads keep what a timeline needs."""
        self.sleepers: dict[object, list[Thread]] = {}
        """The threads that are blocked on each end of a buffer and on each semaphore."""
        self._ready: deque[Thread] = deque()
        self._transfers: list[tuple[int, int, Thread]] = []
        """A heap of the threads that are about to start a transfer, by time and then first come first."""
        self._tickets = count()

    def run(self, threads: Iterable[Thread]) -> None:
        """Play until no thread can move."""
        ready, transfers = self._ready, self._transfers
        ready += threads
        while ready or transfers:
            next((ready.popleft() if ready else heappop(transfers)[2]).steps, None)

    def is_earliest(self, thread: Thread) -> bool:
        """Whether no other thread can start a transfer earlier. If one can, `thread` is resumed later."""
        now, transfers = thread.time + thread.component.skipped, self._transfers
        if not self._ready and (not transfers or now <= transfers[0][0]):
            return True
        heappush(transfers, (now, next(self._tickets), thread))
        return False

    def sleep(self, thread: Thread, on: object) -> None:
        self.sleepers.setdefault(on, []).append(thread)
        thread.asleep = True

    def wake(self, on: object) -> None:
        for sleeper in self.sleepers.pop(on, ()):
            sleeper.asleep = False
            self._ready.append(sleeper)


class Thread(ABC):
    """One kernel on one core. Its times leave out what its component has skipped."""

    HANDLERS: ClassVar[dict[type, Callable[[Any, Any], bool | None]]]
    """What to do for each kind of event. A handler returns True if it must be called again later."""

    component: Component

    def __init__(self, device: Device, scheduler: Scheduler, core: Core, trace: ev.Trace) -> None:
        self.device, self.scheduler, self.core, self.trace = device, scheduler, core, trace
        self.backs = device.backs[core]
        self.time = 0
        self.account: Account = defaultdict(float)
        self.loops: list[LoopRun] = []
        self.after_iteration: Callable[[Thread], None] | None = None
        """Called at the end of each iteration of a loop, which it may then skip."""
        self.intervals: list[Occupancy] | None = [] if scheduler.recording else None
        self.level_changes = defaultdict[BufferOp, list[tuple[int, int]]](list)
        """For a timeline: (time, pages pushed or minus pages popped)."""
        self.stopped_at: ev.Event | None = None
        self.asleep = self.done = False
        self.steps = self._run()

    @property
    @abstractmethod
    def end(self) -> int:
        """When all that the thread has started is over."""

    @abstractmethod
    def unit_at(self, event: ev.Event) -> str:
        """The unit that `event` holds up."""

    def jump(self, loop: ev.Repeat, cycles: int) -> None:
        """Skip time in a loop that concerns no other thread."""
        if self.intervals is not None:
            self.intervals.append(Occupancy(self.unit_at(loop), self.time, cycles, None))
        self.time += cycles

    def skip(self, depth: int, iterations: int) -> None:
        self.loops[depth].skip(iterations)
        for inner in self.loops[depth + 1 :]:
            inner.samples.clear()

    def _run(self) -> Iterator[None]:
        yield from self._play(self.trace, (None,))
        self.done = True

    def _play(self, trace: ev.Trace, iterations: Iterable[None]) -> Iterator[None]:
        handlers = self.HANDLERS
        for _ in iterations:
            for event in trace:
                if type(event) is ev.Repeat:
                    yield from self._play(event.body, self._iterations(event))
                    continue
                while handlers[type(event)](self, event):
                    self.stopped_at = event
                    yield

    def _iterations(self, loop: ev.Repeat) -> Iterator[None]:
        self.loops.append(run := LoopRun(loop))
        while run.left:
            run.left -= 1
            yield
            if self.after_iteration is not None:
                run.finish_one(self.time + self.component.skipped, self.account.copy())
                self.after_iteration(self)
        self.loops.pop()

    def claim(self, event: ev.Queue) -> int | None:
        """A time before which a reserve or a wait cannot return. If that is not known yet, the thread sleeps."""
        back = self.backs[event.buffer]
        end = back if event.is_back else back.other
        if event.pages <= end.available:
            return end.take_stamp(event.pages) or 0
        self.scheduler.sleep(self, end)
        return None

    def hand_over(self, event: ev.Queue, time: int) -> None:
        """A push or a pop."""
        back = self.backs[event.buffer]
        end = back if event.is_back else back.other
        end.stamp_release(time)
        end.total += event.pages
        if end.other in self.scheduler.sleepers:
            self.scheduler.wake(end.other)
        if self.intervals is not None:
            self.record_level(event, time)

    def record_level(self, event: ev.Queue, time: int) -> None:
        self.level_changes[event.buffer].append((time, event.pages if event.is_back else -event.pages))

    def work(self, unit: str, event: ev.Event, start: int, cycles: int) -> None:
        self.account[unit] += cycles
        if self.intervals is not None and cycles:
            self.intervals.append(Occupancy(unit, start, cycles, event))

    def stall(self, event: ev.Event, start: int, stop: int) -> int:
        """Wait from `start` until `stop`, if that is later, and return the time afterwards."""
        if stop <= start:
            return start
        self.account[event] += stop - start
        if self.intervals is not None:
            self.intervals.append(Occupancy(self.unit_at(event), start, stop - start, event, stalled=True))
        return stop
