"""Vector clocks: which events precede an op on every schedule (Lamport's happens-before).

A vector has one component for each sequence of events that finish in order: the ops of a thread, or the
transfers on a `Channel`. A thread that releases something publishes its clock, and the thread whose wait needed
that release merges it into its own. As in FastTrack, an event is recorded as an `Epoch`, just its own component
and time, so testing for order is one look-up.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation

from tilec.dialects.tile.arrays import Array

Stamp = tuple[int, int, Array]
"""A published clock: its thread's component, the time on that, and the rest of the vector."""


@dataclass(slots=True, eq=False)
class Epoch:
    """One execution of `op` by the thread that has `clock`. It is over at `time` on `component`."""

    component: int
    time: int
    op: Operation
    clock: Clock
    stamp: Stamp | None = None
    """For a signal: the sender's clock when it was sent."""
    cause: Epoch | None = None
    """For a signal or a write: an event on another channel that it cannot overtake."""
    effects: Sequence[Epoch] = ()
    """Events that cannot be over before this is, as a write's arrivals cannot before its departure."""

    def signals_so_far(self) -> list[Stamp]:
        """For a signal: its stamp, and then those of the earlier ones that its sender's clock has kept."""
        assert self.stamp is not None
        return [self.stamp, *(stamp for stamp in reversed(self.clock.signals) if stamp[1] < self.stamp[1])]

    def precedes(self, stamp: Stamp) -> bool:
        """Whether whoever merges `stamp` comes after this."""
        component, time, known = stamp
        if component == self.component:
            return time >= self.time
        return self.component < len(known) and known.item(self.component) >= self.time

    def follows(self, earlier: Epoch) -> bool:
        """Whether `earlier` happens before this. It reads the thread's clock, so ask before that advances."""
        component, clock = earlier.component, self.clock
        return (
            component == clock.component
            or component == self.component
            or clock.known.item(component) >= earlier.time
            or (self.cause is not None and component == self.cause.component)
            or (bool(earlier.effects) and any(map(self.follows, earlier.effects)))
        )


class Components:
    """Allocates component numbers for a set of clocks, and grows all their vectors to match."""

    def __init__(self, memory: int = 0) -> None:
        """Each clock keeps the stamps of its last `memory` signals."""
        self.count, self.length, self.memory = 0, 256, memory
        self.clocks: list[Clock] = []

    def new(self) -> int:
        self.count += 1
        if self.count > self.length:
            self.length += self.length // 2
            for clock in self.clocks:
                clock.known = _padded(clock.known, self.length)
        return self.count - 1


class Clock:
    """The clock of one thread: every event on component `c` up to time `known[c]` happens before its next op.

    Stamps share the vector, which is copied on the first write after one is published.
    """

    __slots__ = ("_is_shared", "component", "components", "known", "owner", "signals", "time")

    def __init__(self, owner: object, components: Components) -> None:
        """`owner` prints as the thread's name in messages."""
        self.owner, self.components, self.component, self.time = owner, components, components.new(), 1
        self.known, self._is_shared = np.zeros(components.length, np.uint32), False
        self.signals = deque[Stamp](maxlen=components.memory)
        components.clocks.append(self)

    def now(self, op: Operation) -> Epoch:
        return Epoch(self.component, self.time, op, self)

    def publish(self) -> Stamp:
        """Release: whoever merges the stamp comes after all that this thread has done so far."""
        self._is_shared, self.time = True, self.time + 1
        return self.component, self.time - 1, self.known

    def signal(self) -> Stamp:
        self.signals.append(stamp := self.publish())
        return stamp

    def merge(self, stamp: Stamp) -> None:
        """Acquire: take the later time in each component."""
        component, time, theirs = stamp
        mine = self.known
        if component != self.component and mine.item(component) < time:
            if len(theirs) < len(mine):
                theirs = _padded(theirs, len(mine))
            self.known = mine = np.maximum(mine, theirs, out=None if self._is_shared else mine)
            mine[component], self._is_shared = time, False

    def observe(self, event: Epoch) -> None:
        """Learn that a transfer is over, and with it all that came before it on its channel."""
        if self.known.item(event.component) < event.time:
            if self._is_shared:
                self.known, self._is_shared = self.known.copy(), False
            self.known[event.component] = event.time

    def receive(self, signal: Epoch) -> None:
        """Learn all that the arrival of a signal implies."""
        assert signal.stamp is not None
        self.merge(signal.stamp)
        self.observe(signal)
        if signal.cause is not None:
            self.observe(signal.cause)

    def rewind(self, stamp: Stamp) -> None:
        """Forget what was learnt since this clock published `stamp`, for a proof that backtracks."""
        self.known, self._is_shared = _padded(stamp[2], self.components.length), False


class Channel:
    """Asynchronous transfers of one thread that finish in the order in which they start."""

    __slots__ = ("_clock", "last")

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.last: Epoch | None = None

    def start(self, op: Operation, stamp: Stamp | None = None, cause: Epoch | None = None) -> Epoch:
        last, clock = self.last, self._clock
        component, time = (clock.components.new(), 1) if last is None else (last.component, last.time + 1)
        self.last = Epoch(component, time, op, clock, stamp, cause)
        return self.last


def _padded(times: Array, length: int) -> Array:
    return np.concatenate([times, np.zeros(length - len(times), np.uint32)])
