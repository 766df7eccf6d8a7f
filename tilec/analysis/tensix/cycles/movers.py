"""The reader and the writer: one processor each, with a NoC to itself."""

from __future__ import annotations

import math
from typing import ClassVar, NamedTuple

from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.device import Device
from tilec.analysis.tensix.cycles.network import Path
from tilec.analysis.tensix.cycles.threads import Scheduler, Thread
from tilec.dialects.kernel import Engine
from tilec.dialects.noc import MulticastOp
from tilec.dialects.tensix import Core
from tilec.support.rounding import ceil_div


class _Due(NamedTuple):
    """When transfers complete, with and without contention from other cores."""

    time: int = 0
    alone: int = 0

    def after(self, time: float, alone: float) -> _Due:
        return _Due(max(self.time, math.ceil(time)), max(self.alone, math.ceil(alone)))


class Mover(Thread):
    def __init__(
        self, device: Device, scheduler: Scheduler, core: Core, trace: ev.Trace, engine: Engine
    ) -> None:
        super().__init__(device, scheduler, core, trace)
        self.unit, self.noc = engine.value, int(engine is Engine.WRITER)
        self.timing, self._semaphores = device.chip.timing, device.semaphores[core]
        self._paths: dict[ev.Transfer, Path] = {}
        self._inbound = self._outbound = 0.0
        """When the core's port has passed all the bytes asked of it."""
        self._reads = self._sent = self._writes = self._atomics = _Due()
        self._multicast_penalty = 0.0
        """Extra cycles that the write barrier takes if the last write was a multicast."""

    @property
    def end(self) -> int:
        return max(self.time, self._reads.time, self._writes.time, self._atomics.time)

    def unit_at(self, event: ev.Event) -> str:
        return self.unit

    def _spend(self, event: ev.Event, cycles: float) -> None:
        cycles = math.ceil(cycles)
        self.work(self.unit, event, self.time, cycles)
        self.time += cycles

    def _local(self, event: ev.Local) -> None:
        self._spend(event, event.cycles)

    def _claim(self, event: ev.Queue) -> bool:
        if (time := self.claim(event)) is not None:
            self.time = self.stall(event, self.time, time)
        return time is None

    def _release(self, event: ev.Queue) -> None:
        self.hand_over(event, self.time)

    def _transfer(self, event: ev.Transfer) -> bool:
        if not self.scheduler.is_earliest(self):
            return True
        route, start, timing = event.route, self.time, self.timing
        port = route if not event.banks else timing.l1_read if event.reads else timing.l1_write
        each = event.size / port.bytes_per_cycle
        passed = max(start, self._inbound if event.reads else self._outbound) + event.count * each
        passed = max(passed, start + (event.count - 1) * route.issue + each)
        alone = max(passed, start + event.deepest * event.size / route.bytes_per_cycle)
        over = max(alone, self._queue(event))
        if event.reads:
            self._inbound = passed
            self._reads = self._reads.after(over + route.latency, alone + route.latency)
        else:
            self._outbound = passed
            self._sent = self._sent.after(over, alone)
            self._writes = self._writes.after(over + route.latency, alone + route.latency)
            # Linked multicasts set their path up once. The last before a barrier is unlinked, and pays per packet.
            packets = ceil_div(event.size, self.device.chip.noc_packet_bytes)
            self._multicast_penalty = (
                event.multicast * (packets - 1) * (route.latency - timing.l1_write.latency)
            )
        self._spend(event, event.count * route.issue)
        return False

    def _queue(self, event: ev.Transfer) -> float:
        """Queue at each shared resource on the transfer's path, and return when the last has served it."""
        if (path := self._paths.get(event)) is None:
            path = self._paths[event] = self.device.network.path(event, self.core, self.noc)
            for resource, _ in path:
                resource.users.add(self.component)
        skipped, size = self.component.skipped, event.count * event.size
        done = now = self.time + skipped
        for resource, per_byte in path:
            self.account[resource] += size * per_byte
            done = max(done, resource.serve(now, size * per_byte))
        return done - skipped

    def _barrier(self, event: ev.Barrier) -> None:
        kinds, due = event.kinds, _Due()
        if kinds.reads:
            due = self._reads
        if kinds.flushes:
            due = due.after(*self._sent)
        if kinds.writes:
            due = due.after(
                self._writes.time + self._multicast_penalty, self._writes.alone + self._multicast_penalty
            )
            self._multicast_penalty = 0
        if kinds.atomics:
            due = due.after(*self._atomics)
        # Waiting for its own transfers keeps a mover busy. Queueing behind other cores does not.
        self.account[self.unit] += max(due.alone - self.time, 0)
        self.time = self.stall(event, self.time, due.time)

    def _signal(self, event: ev.Signal) -> None:
        semaphores, change = self.device.semaphores, event.change
        adds = isinstance(change, int)
        value = change if isinstance(change, int) else self._semaphores[change].value_at(self.time)
        answered = math.ceil(max(self.time, self._sent.time) + event.route.latency)
        arrival = answered - int(self.timing.l1_write.latency / 2)
        skips_sender = isinstance(event.op, MulticastOp) and not event.op.loopback
        for core in event.cores:
            if core in semaphores and not (skips_sender and core == self.core):
                semaphore = semaphores[core][event.semaphore]
                semaphore.send(arrival, value, adds)
                self.scheduler.wake(semaphore)
        if adds:
            self._atomics = _Due(answered, answered)
        else:
            self._writes, self._multicast_penalty = self._writes.after(answered, answered), 0
        self._spend(event, event.route.issue)

    def _set_semaphore(self, event: ev.SemaphoreSet) -> None:
        semaphore = self._semaphores[event.semaphore]
        semaphore.set(self.time, event.value)
        self.scheduler.wake(semaphore)

    def _wait_for_semaphore(self, event: ev.SemaphoreWait) -> bool:
        semaphore = self._semaphores[event.semaphore]
        if (time := semaphore.time_of(event.value, event.exact)) is None:
            self.scheduler.sleep(self, semaphore)
            return True
        self.time = self.stall(event, self.time, time)
        return False

    HANDLERS: ClassVar = {
        ev.Local: _local,
        ev.Claim: _claim,
        ev.Release: _release,
        ev.Transfer: _transfer,
        ev.Barrier: _barrier,
        ev.Signal: _signal,
        ev.SemaphoreSet: _set_semaphore,
        ev.SemaphoreWait: _wait_for_semaphore,
    }
