"""The order that transfers, semaphore ops and barriers create, as the proof and the interpreter both track it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from tilec.analysis.clocks import Channel, Clock, Epoch, Stamp
from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import on_cores
from tilec.analysis.tensix.semantics import route_of
from tilec.analysis.tensix.semaphores import Semaphore, Watch
from tilec.dialects import noc
from tilec.dialects.kernel.fields import WORD
from tilec.dialects.tensix import Core, KernelOp
from tilec.support.findings import report


class Processor(NamedTuple):
    """The owner of a clock."""

    kernel: KernelOp
    core: Core
    thread: str = ""
    """Which of a compute kernel's."""

    def __str__(self) -> str:
        return f"the {self.thread or self.kernel.engine} on {on_cores([self.core])}"


_Pending = dict[tuple[Channel, fx.Route], Epoch]
"""The last event on each channel that went by each route."""


class Sender:
    """What one kernel has sent over the NoC, and has not yet waited for with a barrier.

    A transfer is over without one if the kernel's clock has learnt of its arrival, as from the receiver's answer.
    The transaction id in a route is a number.
    """

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._channels = defaultdict[object, Channel](lambda: Channel(clock))
        self._reads: _Pending = {}
        self._departing: _Pending = {}
        self._writes: _Pending = {}
        self._atomics: _Pending = {}
        """What each kind of barrier waits for."""
        self.sending: dict[tuple[Semaphore, fx.Route], Epoch] = {}
        """The local semaphores whose values may not have left yet, with their routes."""

    def paths(self, targets: Iterable[Core], op: Operation) -> list[Channel]:
        """On one NoC, unicast writes to a core arrive in order, as do multicasts, and increments of either kind.

        Kinds overtake one another. The ISA promises order only for increments, and for the bytes that two writes
        share. That a semaphore which is sent stays behind the data before it is what the vendor's own kernels rely on.
        """
        adds = isinstance(op, noc.SemaphoreIncOp | noc.SemaphoreIncMulticastOp)
        kind = isinstance(op, noc.MulticastOp), adds, route_of(op).other_noc
        return [self._channels[target, kind] for target in targets]

    def start_read(self, op: Operation, route: fx.Route) -> Epoch:
        channel = self._channels["reading", route]
        arrival = self._reads[channel, route] = channel.start(op)
        return arrival

    def start_write(self, op: Operation, route: fx.Route) -> Epoch:
        """Its arrival in a tensor."""
        return self._start(self._writes, self._channels["writing", route], op, route)

    def arrive(self, op: Operation, route: fx.Route, paths: Iterable[Channel]) -> list[Epoch]:
        """The arrivals of a write to L1."""
        issue = self.clock.now(op)
        return [self._start(self._writes, path, op, route, None, issue) for path in paths]

    def depart(self, op: Operation, route: fx.Route, arrivals: Sequence[Epoch] = ()) -> Epoch:
        """When a write has read its source."""
        channel = self._channels["leaving", route]
        departure = self._departing[channel, route] = channel.start(op)
        departure.effects = arrivals
        return departure

    def _start(
        self,
        pending: _Pending,
        path: Channel,
        op: Operation,
        route: fx.Route,
        stamp: Stamp | None = None,
        cause: Epoch | None = None,
    ) -> Epoch:
        """An arrival, which a barrier can wait for unless it is posted."""
        arrival = path.start(op, stamp, cause)
        if not route.posted:
            pending[path, route] = arrival
        return arrival

    def unfinished(self) -> list[Epoch]:
        """The last write or increment on each path, unless it is known to have arrived, or if posted to have left."""
        posted = (event for (_, route), event in self._departing.items() if route.posted)
        events = (*self._writes.values(), *self._atomics.values(), *posted)
        return [event for event in events if not self.clock.now(event.op).follows(event)]

    def set_semaphore(self, semaphore: Semaphore, value: int, op: Operation) -> None:
        event = self.clock.now(op)
        for (source, _), departure in self.sending.items():
            if source is semaphore and value % WORD != semaphore.value and not event.follows(departure):
                report(transfers.write_in_flight(op, semaphore.declaration, departure.op))
        event.stamp = self.clock.signal()
        semaphore.update(value, False, event)

    def raise_semaphore(self, semaphore: Semaphore, amount: int, op: Operation) -> None:
        """A load and a store. As a set, it must be ordered against every other update, so the load is certain."""
        self.set_semaphore(semaphore, semaphore.value + amount, op)

    def send_value(
        self,
        targets: Iterable[tuple[Semaphore, Channel]],
        value: int,
        adds: bool,
        op: Operation,
        route: fx.Route,
    ) -> None:
        """An increment, or a write that carries its value."""
        pending, stamp = self._atomics if adds else self._writes, self.clock.signal()
        for target, path in targets:
            target.update(value, adds, self._start(pending, path, op, route, stamp))

    def copy_semaphore(
        self, source: Watch, targets: Iterable[tuple[Semaphore, Channel]], op: Operation, route: fx.Route
    ) -> None:
        """The value is read at some time after the op, and before the flush and every arrival."""
        channel = self._channels[op]
        departure = self._departing[channel, route] = channel.start(op)
        value, stamp = source.send(departure), self.clock.signal()
        self.sending[source.semaphore, route] = departure
        departure.effects = arrivals = list[Epoch]()
        for target, path in targets:
            arrivals.append(arrival := self._start(self._writes, path, op, route, stamp, departure))
            target.update(value, False, arrival)

    def barrier(self, kinds: fx.Barrier) -> None:
        if kinds.reads:
            self._finish(self._reads, kinds)
        if kinds.flushes:
            self._finish(self._departing, kinds)
        if kinds.flushes and self.sending:
            self.sending = {key: it for key, it in self.sending.items() if not kinds.covers(key[1])}
        if kinds.writes:
            self._finish(self._writes, kinds)
        if kinds.atomics:
            self._finish(self._atomics, kinds)

    def _finish(self, pending: _Pending, kinds: fx.Barrier) -> None:
        for key in tuple(pending):
            if key[1] is kinds.route or kinds.covers(key[1]):
                self.clock.observe(pending.pop(key))
