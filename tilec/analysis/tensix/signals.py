"""The order that transfers, semaphore ops and barriers create, as the proof and the interpreter both track it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from tilec.analysis.clocks import Channel, Clock, Epoch
from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import on_cores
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


class Sender:
    """What one kernel has sent over the NoC, and has not yet waited for with a barrier.

    A transfer is over without one if the kernel's clock has learnt of its arrival, as from the receiver's answer.
    """

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._channels = defaultdict[object, Channel](lambda: Channel(clock))
        self._reading, self._leaving, self._writing = (Channel(clock) for _ in range(3))
        self._departing: dict[Channel, Epoch] = {}
        self._writes: dict[Channel, Epoch] = {}
        self._atomics: dict[Channel, Epoch] = {}
        """For each kind of barrier, the last event that it waits for on each channel."""
        self.sending: dict[Semaphore, Epoch] = {}
        """The local semaphores whose values may not have left yet."""

    def path(self, target: Core, op: Operation) -> Channel:
        """Unicast writes to one core arrive in order, as do multicasts, and increments. Kinds overtake one another.

        The ISA promises that only for increments, and for the bytes that two writes share. That a semaphore which
        is sent stays behind the data before it is what the vendor's own kernels rely on.
        """
        return self._channels[target, isinstance(op, noc.MulticastOp), isinstance(op, noc.SemaphoreIncOp)]

    def start_read(self, op: Operation) -> Epoch:
        return self._reading.start(op)

    def start_write(self, op: Operation) -> Epoch:
        """Its arrival in DRAM."""
        arrival = self._writes[self._writing] = self._writing.start(op)
        return arrival

    def arrive(self, op: Operation, paths: Iterable[Channel]) -> list[Epoch]:
        """The arrivals of a write to L1."""
        issue, writes, arrivals = self.clock.now(op), self._writes, list[Epoch]()
        for path in paths:
            arrivals.append(arrival := path.start(op, cause=issue))
            writes[path] = arrival
        return arrivals

    def depart(self, op: Operation, arrivals: Sequence[Epoch] = ()) -> Epoch:
        """When a write has read its source."""
        departure = self._departing[self._leaving] = self._leaving.start(op)
        departure.effects = arrivals
        return departure

    def unfinished(self) -> list[Epoch]:
        """The last write or increment on each path, unless it is known to have arrived."""
        events = (*self._writes.values(), *self._atomics.values())
        return [event for event in events if not self.clock.now(event.op).follows(event)]

    def set_semaphore(self, semaphore: Semaphore, value: int, op: Operation) -> None:
        event, departure = self.clock.now(op), self.sending.get(semaphore)
        if departure and value % WORD != semaphore.value and not event.follows(departure):
            report(transfers.write_in_flight(op, semaphore.declaration, departure.op))
        event.stamp = self.clock.signal()
        semaphore.update(value, False, event)

    def add_to_semaphore(self, target: Semaphore, path: Channel, value: int, op: Operation) -> None:
        arrival = self._atomics[path] = path.start(op, self.clock.signal())
        target.update(value, True, arrival)

    def copy_semaphore(
        self, source: Watch, targets: Iterable[tuple[Semaphore, Channel]], op: Operation
    ) -> None:
        """The value is read at some time after the op, and before the flush and every arrival."""
        channel = self._channels[op]
        departure = self._departing[channel] = channel.start(op)
        value, stamp = source.send(departure), self.clock.signal()
        self.sending[source.semaphore], departure.effects = departure, (arrivals := list[Epoch]())
        for target, path in targets:
            arrival = self._writes[path] = path.start(op, stamp, departure)
            target.update(value, False, arrival)
            arrivals.append(arrival)

    def barrier(self, kinds: fx.Barrier) -> None:
        if kinds.reads and self._reading.last:
            self.clock.observe(self._reading.last)
        if kinds.flushes:
            self.sending.clear()
            self._finish(self._departing)
        if kinds.writes:
            self._finish(self._writes)
        if kinds.atomics:
            self._finish(self._atomics)

    def _finish(self, pending: dict[Channel, Epoch]) -> None:
        for event in pending.values():
            self.clock.observe(event)
        pending.clear()
