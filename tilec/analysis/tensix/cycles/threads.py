"""One kernel on one core, playing its trace against the others."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.channels import Pages, Semaphore
from tilec.analysis.tensix.cycles.laps import Lap
from tilec.dialects.tensix import Core

if TYPE_CHECKING:
    from tilec.analysis.tensix.cycles.simulation import Simulation
    from tilec.analysis.tensix.cycles.steady import Team

Account = defaultdict[Hashable, float]
"""Cycles by what they went to: a unit's name, the event of a stall, or a shared resource."""


class Span(NamedTuple):
    """For a timeline. An event of None stands for repeats that were not played."""

    unit: str
    start: int
    cycles: int
    event: ev.Event | None
    stalled: bool = False


class Thread(ABC):
    """Times are those of the thread's team, which leave out what the team has skipped."""

    HANDLERS: ClassVar[dict[type, Callable[[Any, Any], bool | None]]]
    """What to do for each kind of event. A handler returns True if it must be called again later."""

    team: Team

    def __init__(self, simulation: Simulation, core: Core, trace: ev.Trace) -> None:
        self.simulation, self.core, self.trace = simulation, core, trace
        self.buffers = simulation.buffers[core]
        self.time = 0
        self.account: Account = defaultdict(float)
        self.laps: list[Lap] = []
        self.spans: list[Span] | None = [] if simulation.recording else None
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
        if self.spans is not None:
            self.spans.append(Span(self.unit_at(loop), self.time, cycles, None))
        self.time += cycles

    def skip(self, depth: int, iterations: int) -> None:
        self.laps[depth].skip(iterations)
        for inner in self.laps[depth + 1 :]:
            inner.marks.clear()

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
        self.laps.append(lap := Lap(loop))
        while lap.left:
            lap.left -= 1
            yield
            if self.simulation.extrapolating:
                lap.finish_one(self.time + self.team.skipped, self.account.copy())
                self.team.lapped(self)
        self.laps.pop()

    def sleep_on(self, channel: Pages | Semaphore) -> bool:
        channel.sleepers.append(self)
        self.asleep = True
        return True

    def wake(self, channel: Pages | Semaphore) -> None:
        for sleeper in channel.sleepers:
            sleeper.asleep = False
            self.simulation.ready.append(sleeper)
        channel.sleepers.clear()

    def claim(self, event: ev.Queue) -> int | None:
        """When a reserve or a wait returns. If that is not known yet, the thread goes to sleep."""
        buffer = self.buffers[event.buffer]
        pages = buffer.free if type(event) is ev.Reserve else buffer.filled
        if (time := pages.time_of(event.pages)) is None:
            self.sleep_on(pages)
        return time

    def hand_over(self, event: ev.Queue, time: int) -> None:
        """A push or a pop."""
        buffer, pushes = self.buffers[event.buffer], type(event) is ev.Push
        source, target = (buffer.free, buffer.filled) if pushes else (buffer.filled, buffer.free)
        source.remove(event.pages)
        target.add(event.pages, time)
        if target.sleepers:
            self.wake(target)
        if self.spans is not None:
            self.record_level(event, time)

    def record_level(self, event: ev.Queue, time: int) -> None:
        buffer, pushes = self.buffers[event.buffer], type(event) is ev.Push
        buffer.changes.append((time, event.pages if pushes else -event.pages))
        buffer.producer = self if pushes else buffer.producer

    def work(self, unit: str, event: ev.Event, start: int, cycles: int) -> None:
        self.account[unit] += cycles
        if self.spans is not None and cycles:
            self.spans.append(Span(unit, start, cycles, event))

    def stall(self, event: ev.Event, start: int, stop: int) -> int:
        """Wait from `start` until `stop`, if that is later, and return the time afterwards."""
        if stop <= start:
            return start
        self.account[event] += stop - start
        if self.spans is not None:
            self.spans.append(Span(self.unit_at(event), start, stop - start, event, stalled=True))
        return stop
