"""The reader and the writer: one processor each."""

from __future__ import annotations

import math
from collections import defaultdict
from functools import cache
from typing import ClassVar, NamedTuple

from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.device import Device
from tilec.analysis.tensix.cycles.network import Loads, Path
from tilec.analysis.tensix.cycles.threads import Scheduler, Thread
from tilec.dialects.kernel import Engine
from tilec.dialects.kernel.fields import WORD
from tilec.dialects.noc import MulticastOp
from tilec.dialects.tensix import Core
from tilec.support.rounding import ceil_div

_READS, _FLUSHES, _WRITES, _ATOMICS = "reads", "flushes", "writes", "atomics"


class _Due(NamedTuple):
    """When transfers complete, with and without contention from other cores."""

    time: int = 0
    alone: int = 0

    def after(self, time: float, alone: float) -> _Due:
        return _Due(max(self.time, math.ceil(time)), max(self.alone, math.ceil(alone)))


@cache
def _waiters(lane: ev.Lane) -> tuple[ev.Lane, ev.Lane]:
    """A transfer that names no transaction has number 0. A barrier that names none waits for all."""
    return lane._replace(transaction=lane.transaction or 0), lane._replace(transaction=None)


class Mover(Thread):
    def __init__(
        self, device: Device, scheduler: Scheduler, core: Core, trace: ev.Trace, engine: Engine
    ) -> None:
        super().__init__(device, scheduler, core, trace)
        self.unit = engine.value
        self.timing, self._semaphores = device.chip.timing, device.semaphores[core]
        self._paths: dict[ev.Transfer, Path] = {}
        self._ports = defaultdict[tuple[int, bool], float](float)
        """When the core has passed all the bytes asked of it, by NoC and direction."""
        self._due = defaultdict[tuple[str, ev.Lane], _Due](_Due)
        self._holds_path = False
        self._multicast_penalty = 0.0
        """Extra cycles that the write barrier takes if the last write was a multicast."""

    @property
    def end(self) -> int:
        return max([self.time, *(due.time for due in self._due.values())])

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
            self._spend(event, self.timing.queue_cycles)
            self.time = self.stall(event, self.time, time)
        return time is None

    def _release(self, event: ev.Queue) -> None:
        self._spend(event, self.timing.queue_cycles)
        self.hand_over(event, self.time)

    def _transfer(self, event: ev.Transfer) -> bool:
        if not self.scheduler.is_earliest(self):
            return True
        route, lane, start, timing = event.route, event.lane, self.time, self.timing
        if (path := self._paths.get(event)) is None:
            path = self._paths[event] = self.device.network.path(event, self.core)
            for resource, _ in path.loads:
                resource.users.add(self.component)
        port = route if not event.reach else timing.l1_read if event.reads else timing.l1_write
        each, way = event.size / port.bytes_per_cycle, (lane.noc, event.reads)
        if event.multicast:
            start = max(start, self._ports[way]) + self._set_up_path()
            path = path._replace(latency=timing.l1_write.latency)
        passed = max(start, self._ports[way]) + event.count * each
        self._ports[way] = passed = max(passed, start + (event.count - 1) * route.issue + each)
        alone = max(passed, start + event.deepest * event.size / route.bytes_per_cycle)
        over = max(alone, self._queue(path.loads, event.count) - path.recovery)
        if event.reads:
            self._expect(_READS, lane, over + path.latency, alone + path.latency)
        else:
            self._expect(_FLUSHES, lane, over, alone)
            self._expect(_WRITES, lane, over + path.latency, alone + path.latency)
            # Linked multicasts set their path up once. The last before a barrier is unlinked, and pays per packet.
            packets = ceil_div(event.size, self.device.chip.noc_packet_bytes)
            self._multicast_penalty = event.multicast * (packets - 1) * timing.multicast_setup
        self._spend(event, event.count * route.issue)
        return False

    def _set_up_path(self) -> float:
        """A multicast reserves its links before it sends. Those that are linked to it find them reserved."""
        holds, self._holds_path = self._holds_path, True
        return 0 if holds else self.timing.multicast_setup

    def _queue(self, loads: Loads, count: int) -> float:
        """Queue at each shared resource on a path, and return when the last has served `count` transfers."""
        skipped = self.component.skipped
        done = now = self.time + skipped
        for resource, cycles in loads:
            self.account[resource] += count * cycles
            done = max(done, resource.serve(now, count * cycles))
        return done - skipped

    def _expect(self, kind: str, lane: ev.Lane, time: float, alone: float) -> None:
        for each in _waiters(lane):
            self._due[kind, each] = self._due[kind, each].after(time, alone)

    def _barrier(self, event: ev.Barrier) -> None:
        kinds, lane, due = event.kinds, event.lane, _Due()
        if kinds.reads:
            due = self._due[_READS, lane]
        if kinds.flushes:
            due = due.after(*self._due[_FLUSHES, lane])
        if kinds.flushes and kinds.reads:  # A full barrier flushes posted writes too.
            due = due.after(*self._due[_FLUSHES, lane._replace(posted=True)])
        if kinds.writes:
            writes, penalty, self._multicast_penalty = self._due[_WRITES, lane], self._multicast_penalty, 0
            due, self._holds_path = due.after(writes.time + penalty, writes.alone + penalty), False
        if kinds.atomics:
            due = due.after(*self._due[_ATOMICS, lane])
        # Waiting for its own transfers keeps a mover busy. Queueing behind other cores does not.
        self.account[self.unit] += max(due.alone - self.time, 0)
        self.time = self.stall(event, self.time, due.time)

    def _signal(self, event: ev.Signal) -> None:
        semaphores, change, lane = self.device.semaphores, event.change, event.lane
        value = change if isinstance(change, int) else self._semaphores[change].value_at(self.time)
        sent = max(self.time, self._due[_FLUSHES, lane].time)
        if isinstance(event.op, MulticastOp):
            sent, self._holds_path = sent + self._set_up_path(), False
        answered = math.ceil(sent + self.timing.l1_write.latency)
        arrival = answered - int(self.timing.l1_write.latency / 2)
        skips_sender = isinstance(event.op, MulticastOp) and not event.op.loopback
        for core in event.cores:
            if core in semaphores and not (skips_sender and core == self.core):
                semaphore = semaphores[core][event.semaphore]
                semaphore.send(arrival, value, event.adds)
                self.scheduler.wake(semaphore)
        self._expect(_ATOMICS if event.adds else _WRITES, lane, answered, answered)
        self._multicast_penalty *= event.adds
        self._spend(event, event.route.issue)

    def _set_semaphore(self, event: ev.SemaphoreSet) -> None:
        semaphore = self._semaphores[event.semaphore]
        semaphore.set(self.time, (event.adds * semaphore.value_at(self.time) + event.value) % WORD)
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
