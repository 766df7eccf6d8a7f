"""Happens-before among kernels, which finds a race whatever the schedule.

Each kernel has a vector clock. A push, a pop or a semaphore update publishes it, and the wait that
needed that very event takes it in. Two accesses to the same bytes race if one writes and neither is
known to be over when the other starts.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation

from tilec.analysis.tensix.faults import Fault, on_cores
from tilec.dialects.tensix import Core, kernel_of
from tilec.hardware.formats import Array
from tilec.interpreter.tensix.memory import NEVER_WRITTEN, Runs
from tilec.support.diagnostics import Error, Note

Stamp = tuple[int, int, Array]
"""A published clock: its owner's timeline, the time on that, and all that the owner knew."""


@dataclass(slots=True, eq=False)
class Event:
    """An op as it ran. It is over at `time` on the timeline `channel`, which may be its kernel's own."""

    channel: int
    time: int
    op: Operation
    clock: Clock
    stamp: Stamp | None = None
    """For an update of a semaphore: what a kernel learns by seeing it."""

    def follows(self, earlier: Event) -> bool:
        """Whether this, which is starting now, takes effect after `earlier` under every schedule."""
        channel, clock = earlier.channel, self.clock
        return (
            channel == clock.timeline or channel == self.channel or clock.known.item(channel) >= earlier.time
        )

    @property
    def actor(self) -> str:
        return f"the {kernel_of(self.op).engine} on {on_cores([self.clock.core])}"


class Timelines:
    """The components of a launch's vector clocks: each kernel, and each channel of ordered transfers."""

    def __init__(self) -> None:
        self.count, self.room = 0, 256
        self.clocks: list[Clock] = []

    def new(self) -> int:
        self.count += 1
        if self.count > self.room:
            self.room += self.room // 2
            for clock in self.clocks:
                clock.grow(self.room)
        return self.count - 1


class Clock:
    """What one kernel knows to be over: on the timeline `t` of another, everything up to `known[t]`."""

    __slots__ = ("_is_published", "core", "known", "time", "timeline", "timelines")

    def __init__(self, core: Core, timelines: Timelines) -> None:
        self.core, self.timelines, self.timeline, self.time = core, timelines, timelines.new(), 1
        self.known, self._is_published = np.zeros(timelines.room, np.uint32), False
        timelines.clocks.append(self)

    def grow(self, room: int) -> None:
        self.known = _padded(self.known, room)

    def publish(self) -> Stamp:
        """The stamp shares this clock's array, which is copied only if it has to change."""
        self._is_published, self.time = True, self.time + 1
        return self.timeline, self.time - 1, self.known

    def learn(self, stamp: Stamp) -> None:
        timeline, time, theirs = stamp
        mine = self.known
        if timeline != self.timeline and mine.item(timeline) < time:
            if len(theirs) < len(mine):
                theirs = _padded(theirs, len(mine))
            self.known = mine = (
                np.maximum(mine, theirs) if self._is_published else np.maximum(mine, theirs, out=mine)
            )
            mine[timeline], self._is_published = time, False

    def witness(self, event: Event) -> None:
        """See that a transfer is over, and so all before it on its channel."""
        if self.known.item(event.channel) < event.time:
            if self._is_published:
                self.known, self._is_published = self.known.copy(), False
            self.known[event.channel] = event.time

    def now(self, op: Operation) -> Event:
        return Event(self.timeline, self.time, op, self)


def _padded(times: Array, room: int) -> Array:
    return np.concatenate([times, np.zeros(room - len(times), np.uint32)])


class Channel:
    """Transfers of one kernel that are over in the order in which they start."""

    __slots__ = ("_clock", "last")

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.last: Event | None = None

    def start(self, op: Operation, stamp: Stamp | None = None) -> Event:
        last, clock = self.last, self._clock
        channel, time = (clock.timelines.new(), 1) if last is None else (last.channel, last.time + 1)
        self.last = Event(channel, time, op, clock, stamp)
        return self.last


Access = tuple[Runs, bool, Event]
"""Bytes, whether they are written, and by what."""

Races = dict[frozenset[Operation], Error]
"""The races found so far, one for each pair of ops."""


class History:
    """The accesses to one memory that a later one could still race with."""

    def __init__(self, name: Callable[[], str], races: Races) -> None:
        self._name, self._races = name, races
        self._accesses: list[Access] = []

    def record(self, runs: Runs, writes: bool, event: Event) -> None:
        self._accesses = self._after(self._accesses, (runs, writes, event))

    def _after(self, earlier: list[Access], access: Access) -> list[Access]:
        runs, writes, event = access
        low, high, kept = runs.low, runs.high, [access]
        for old in earlier:
            old_runs, wrote, old_event = old
            if old_runs.low < high and low < old_runs.high:
                if event.follows(old_event) or (wrote and self._keeps_order(old_event, event)):
                    if (writes or not wrote) and runs.covers(old_runs):
                        continue
                elif (writes or wrote) and runs.overlaps(old_runs):
                    if (ops := frozenset((old_event.op, event.op))) not in self._races:
                        self._races[ops] = self._race(old, access)
                    continue
            kept.append(old)
        return kept

    def _keeps_order(self, write: Event, later: Event) -> bool:
        return False

    def _race(self, earlier: Access, later: Access) -> Error:
        # Name them in an order that does not depend on which happened to run first.
        (_, wrote, first), (_, _, second) = sorted((earlier, later), key=lambda it: (it[1], it[2].actor))
        verb = "writes" if wrote else "reads"
        return Fault.RACE(
            f"{second.actor} writes bytes of {self._name()} that {first.actor} {verb}, "
            "and nothing orders the two",
            second.op,
            "give them different bytes, or put a barrier and a semaphore or a buffer between them",
            [Note(f"it {verb} them here", first.op)],
        )


class TensorHistory(History):
    """A history by pages, which stays a plain list for as long as every write is to fresh bytes."""

    def __init__(self, name: Callable[[], str], races: Races, stride: int) -> None:
        super().__init__(name, races)
        self._stride = stride
        self._by_page: dict[int, list[Access]] | None = None

    def record(self, runs: Runs, writes: bool, event: Event) -> None:
        if self._by_page is None:
            if writes and _is_fresh(runs):
                self._accesses.append((runs, writes, event))
                return
            self._by_page = {}
            for access in self._accesses:
                for page in self._pages(access[0]):
                    self._by_page.setdefault(page, []).append(access)
        # Pages that were accessed together share a list, which then needs checking only once.
        updated: dict[int, tuple[object, list[Access]]] = {}
        for page in self._pages(runs):
            earlier = self._by_page.get(page, _NONE)
            if id(earlier) not in updated:
                updated[id(earlier)] = earlier, self._after(earlier, (runs, writes, event))
            self._by_page[page] = updated[id(earlier)][1]

    def _keeps_order(self, write: Event, later: Event) -> bool:
        """The NoC keeps a kernel's write ahead of its next access to the same bank."""
        return write.clock is later.clock

    def _pages(self, runs: Runs) -> list[int]:
        if not runs.pattern.repeats:
            return [runs.start // self._stride]
        return list(dict.fromkeys(((runs.pattern.starts + runs.start) // self._stride).tolist()))


_NONE: list[Access] = []


def _is_fresh(runs: Runs) -> bool:
    if runs.pattern.dense:
        return runs.memory.shadow.startswith(bytes([NEVER_WRITTEN]) * (runs.high - runs.low), runs.low)
    return runs.within(runs.memory.shadow).min() == NEVER_WRITTEN
