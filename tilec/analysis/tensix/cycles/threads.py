"""One kernel on one core, playing its trace against the others."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.channels import Pages, Semaphore
from tilec.dialects.tensix import Core

if TYPE_CHECKING:
    from tilec.analysis.tensix.cycles.simulation import Simulation
    from tilec.analysis.tensix.cycles.steady import Team

_MOST_MARKS = 4096

Account = defaultdict[Hashable, float]
"""Cycles by what they went to: a unit's name, a `Waiting`, or a shared resource."""


class Waiting(NamedTuple):
    unit: str
    event: ev.Event


class Span(NamedTuple):
    """For a timeline. An event of None stands for repeats that were not played."""

    unit: str
    start: int
    cycles: int
    event: ev.Event | None
    stalled: bool = False


class Mark(NamedTuple):
    """Where a thread stood at the end of an iteration. The time includes what was skipped."""

    done: int
    time: int
    account: Account


class Lap:
    """A loop that a thread is in."""

    def __init__(self, loop: ev.Repeat) -> None:
        self.loop = loop
        self.left = loop.count
        """Iterations that have not begun."""
        self.done = 0
        self._marks: list[Mark] = []
        self._first_mark = self._first_since_skip = 1
        self._last_skip = 0

    def mark(self, mark: Mark) -> None:
        if len(self._marks) == _MOST_MARKS:
            self._marks.clear()
            self._first_mark = self._first_since_skip = mark.done
        self._marks.append(mark)

    def forget(self) -> None:
        self._marks.clear()
        self._first_mark = self._first_since_skip = self.done + 1

    def skip(self, iterations: int) -> None:
        self.left -= iterations
        self.done += iterations
        self._last_skip, self._first_since_skip = iterations, self.done + 1

    def spans_skips(self, iterations: int) -> bool:
        """Whether a period of so many iterations holds shorter ones that are skipped."""
        return 0 < self._last_skip < iterations

    def steady_for(self, iterations: int) -> int:
        """How many periods of so many iterations have marks."""
        first = self._first_mark if self.spans_skips(iterations) else self._first_since_skip
        return (self._marks[-1].done - first) // iterations if self._marks else 0

    def last(self, iterations: int) -> tuple[Mark, Mark]:
        """The marks around the last so many iterations, or around a few more."""
        after = self._marks[-1]
        return self._marks[
            max(bisect_right(self._marks, after.done - iterations, key=lambda mark: mark.done) - 1, 0)
        ], after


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
    def waiting(self, event: ev.Event) -> Waiting: ...

    def delay(self, cycles: int) -> None:
        self.time += cycles

    def skip(self, depth: int, iterations: int) -> None:
        self.laps[depth].skip(iterations)
        for inner in self.laps[depth + 1 :]:
            inner.forget()

    def _run(self) -> Iterator[None]:
        yield from self._play(self.trace)
        self.done = True

    def _play(self, trace: ev.Trace) -> Iterator[None]:
        handlers = self.HANDLERS
        for event in trace:
            if type(event) is not ev.Repeat:
                while handlers[type(event)](self, event):
                    self.stopped_at = event
                    yield
                continue
            self.laps.append(lap := Lap(event))
            while lap.left:
                lap.left -= 1
                yield from self._play(event.body)
                lap.done += 1
                if self.simulation.extrapolating:
                    lap.mark(Mark(lap.done, self.time + self.team.skipped, self.account.copy()))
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
        waiting = self.waiting(event)
        self.account[waiting] += stop - start
        if self.spans is not None:
            self.spans.append(Span(waiting.unit, start, stop - start, event, stalled=True))
        return stop
