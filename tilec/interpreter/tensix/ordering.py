"""Happens-before among kernels, which finds a race whatever the schedule.

Each kernel has a vector clock. A push, a pop or a semaphore update publishes it, and the wait that
needed that very event takes it in. Two accesses to the same bytes race if one writes and neither is
known to be over when the other starts.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from tilec.analysis.tensix.faults import Fault, on_cores
from tilec.diagnostics import Error, Note
from tilec.dialects.tensix import Core, kernel_of
from tilec.hardware.formats import Array
from tilec.interpreter.tensix.memory import NEVER_WRITTEN, Runs

Stamp = tuple[int, int, Array]
"""A published clock: its owner, the owner's epoch, and what the owner knew of the others."""


class Clock:
    """What one kernel knows to have happened: for each kernel, the last epoch."""

    __slots__ = ("core", "epoch", "known", "owner")

    def __init__(self, owner: int, core: Core, nothing: Array) -> None:
        self.owner, self.core, self.epoch, self.known = owner, core, 1, nothing

    def publish(self) -> Stamp:
        self.epoch += 1
        return self.owner, self.epoch - 1, self.known

    def learn(self, stamp: Stamp) -> None:
        owner, epoch, known = stamp
        if owner != self.owner and self.known[owner] < epoch:
            self.known = np.maximum(self.known, known)
            self.known[owner] = epoch

    def knows(self, event: Event) -> bool:
        """Whether `event` is certainly over."""
        if event.channel is None:
            return event.clock is self or self.known[event.clock.owner] >= event.number
        for number, witness, epoch in reversed(event.channel.arrivals):
            if number >= event.number and (witness == self.owner or self.known[witness] >= epoch):
                return True
        return False

    def now(self, op: Operation) -> Event:
        return Event(op, self, None, self.epoch)


class Channel:
    """Transfers of one kernel that are numbered, and known to be over in order."""

    __slots__ = ("arrivals", "started")

    def __init__(self) -> None:
        self.started = 0
        self.arrivals: list[tuple[int, int, int]] = []
        """(number, kernel, epoch): that kernel saw by then that all up to this number were over."""

    def start(self, op: Operation, clock: Clock) -> Event:
        self.started += 1
        return Event(op, clock, self, self.started)

    def witness(self, clock: Clock, number: int) -> None:
        self.arrivals.append((number, clock.owner, clock.epoch))


class Event(NamedTuple):
    """An op as it ran: over at once, in epoch `number`, or else transfer `number` of a channel."""

    op: Operation
    clock: Clock
    channel: Channel | None
    number: int

    def follows(self, earlier: Event) -> bool:
        return (self.channel is not None and self.channel is earlier.channel) or self.clock.knows(earlier)

    @property
    def actor(self) -> str:
        return f"the {kernel_of(self.op).engine} on {on_cores([self.clock.core])}"


Access = tuple[Runs, bool, Event]
"""Bytes, whether they are written, and by what."""


class History:
    """The accesses to one memory that a later one could still race with."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._accesses: list[Access] = []

    def record(self, runs: Runs, writes: bool, event: Event) -> None:
        self._accesses = self._after(self._accesses, (runs, writes, event))

    def _after(self, earlier: list[Access], access: Access) -> list[Access]:
        runs, writes, event = access
        low, high, kept = runs.low, runs.high, [access]
        for old in earlier:
            old_runs, wrote, old_event = old
            if old_runs.low < high and low < old_runs.high:
                if self._ordered(old, access):
                    if (writes or not wrote) and runs.covers(old_runs):
                        continue
                elif (writes or wrote) and runs.overlaps(old_runs):
                    raise self._race(old, access)
            kept.append(old)
        return kept

    def _ordered(self, earlier: Access, later: Access) -> bool:
        return later[2].follows(earlier[2])

    def _race(self, earlier: Access, later: Access) -> Error:
        # Name them in an order that does not depend on which happened to run first.
        first, second = sorted((earlier, later), key=lambda access: (access[1], access[2].clock.owner))
        verb = "writes" if first[1] else "reads"
        return Fault.RACE(
            f"{second[2].actor} writes bytes of {self.name} that {first[2].actor} {verb}, and nothing orders the two",
            second[2].op,
            "give them different bytes, or put a barrier and a semaphore or a buffer between them",
            [Note(f"it {verb} them here", first[2].op)],
        )


class TensorHistory(History):
    """A history by pages, which stays a plain list for as long as every write is to fresh bytes."""

    def __init__(self, name: str, stride: int) -> None:
        super().__init__(name)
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

    def _ordered(self, earlier: Access, later: Access) -> bool:
        # The NoC keeps a kernel's write ahead of its next access to the same bank.
        return (earlier[1] and earlier[2].clock is later[2].clock) or super()._ordered(earlier, later)

    def _pages(self, runs: Runs) -> list[int]:
        if not runs.pattern.repeats:
            return [runs.start // self._stride]
        return list(dict.fromkeys(((runs.pattern.starts + runs.start) // self._stride).tolist()))


_NONE: list[Access] = []


def _is_fresh(runs: Runs) -> bool:
    if runs.pattern.dense:
        return runs.memory.shadow.startswith(bytes([NEVER_WRITTEN]) * (runs.high - runs.low), runs.low)
    return runs.within(runs.memory.shadow).min() == NEVER_WRITTEN
