"""The NoC with its rules: alignment, transfers in flight, and the order that they create.

A read lands at its barrier. A write is copied when it starts, since a semaphore may announce it with no
barrier between; its source stays locked until the flush, and a kernel that reads it too early is caught as a race.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import lcm

from xdsl.ir import Operation

from tilec.analysis.clocks import Epoch
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.effects import Barrier, L1Slice, Route
from tilec.analysis.tensix.semaphores import Semaphore
from tilec.analysis.tensix.signals import Sender
from tilec.dialects import cb, noc
from tilec.interpreter.tensix.cores import LaunchState
from tilec.interpreter.tensix.memory import Bytes, Runs
from tilec.interpreter.tensix.network import Noc, Rectangle
from tilec.interpreter.tensix.semaphores import Waiter
from tilec.interpreter.tensix.shards import Shards
from tilec.interpreter.tensix.thread import KernelThread
from tilec.support.findings import report

_MANY_WRITES = 16


class CheckedNoc(Sender, Noc):
    """`Sender` signals, and keeps the clocks."""

    def __init__(self, launch: LaunchState, thread: KernelThread) -> None:
        Sender.__init__(self, thread.clock)
        Noc.__init__(self, launch, thread)
        self.chip, self._alignment = launch.chip, lcm(launch.chip.dram_alignment, launch.chip.l1_alignment)

    def waiter(self, semaphore: Semaphore) -> Waiter:
        return Waiter(semaphore, self.thread)

    def read(
        self, source: Runs, target: Runs, address: int, op: Operation, route: Route, load: Callable[[], Bytes]
    ) -> None:
        thread, region, near = self.thread, target.memory, target.pattern
        # Reads are the commonest op by far, and nearly all pass this coarser test.
        if (region.address + target.start - address) % self._alignment or near.grain % self._alignment:
            self._check_alignment(target, address, op)
        if not near.dense and near.overlaps_itself:
            report(transfers.reads_overlap(op))
        if thread.reads or thread.unflushed:
            thread.check_in_flight(target, True, op)
        if source.memory.history is not None:
            source.memory.history.record(source, False, self.start_read(op, route))
        if region.history is not None:
            region.history.record(target, True, self.start_read(op, route))
        thread.reads.append((target, op, load, route))

    def read_l1(self, source: Runs, target: Runs, op: Operation, route: Route) -> None:
        if self.thread.reads:
            self.thread.check_in_flight(source, False, op)
        super().read_l1(source, target, op, route)

    def move_in_shards(
        self, shards: Shards, far: Runs, near: Runs, offset: int, op: Operation, route: Route
    ) -> None:
        if isinstance(op, noc.AsyncReadOp) and near.pattern.overlaps_itself:
            report(transfers.reads_overlap(op))
        super().move_in_shards(shards, far, near, offset, op, route)

    def write(
        self, parts: Iterable[tuple[Runs, Runs]], whole: Runs, address: int, op: Operation, route: Route
    ) -> None:
        self._start_write(whole, address, op, route)
        for target, source in parts:
            target.memory.history.record(target, True, self.start_write(op, route))
            target.store(source.load())

    def write_l1(
        self, first: Runs, source: Runs, cores: Rectangle, far: L1Slice, op: Operation, route: Route
    ) -> None:
        start, reached = first.start, self.reach(cores, op)
        arrivals = self.arrive(op, route, [path for _, path in reached])
        self._start_write(source, first.memory.address + start, op, route, arrivals)
        buffer = far.memory if isinstance(far.memory, cb.BufferOp) and far.is_back else None
        for (core, _), arrival in zip(reached, arrivals, strict=True):
            region = core.areas[far.memory].region
            if region is source.memory and start == source.start:
                continue  # it loops back onto its own source
            assert region.history is not None
            region.history.record(first, True, arrival)
            if buffer is not None:
                back = core.ports[buffer, True]
                region.history.check_free(first, back, back.held, arrival)
        super().write_l1(first, source, cores, far, op, route)

    def barrier(self, kinds: Barrier) -> None:
        thread = self.thread
        if kinds.reads:
            self._land(kinds)
        if kinds.flushes:
            thread.unflushed = [
                it for it in thread.unflushed if it[3] is not kinds.route and not kinds.covers(it[3])
            ]
        if self._reads or kinds.flushes or kinds.atomics:
            super().barrier(kinds)

    def _land(self, kinds: Barrier) -> None:
        reads, self.thread.reads = self.thread.reads, []
        for target, op, load, route in reads:
            if route is kinds.route or kinds.covers(route):
                target.store(load())
            else:
                self.thread.reads.append((target, op, load, route))

    def check_idle(self) -> None:
        for op in [op for _, op, _, _ in self.thread.reads] + [event.op for event in self.unfinished()]:
            report(transfers.in_flight_at_exit(op))

    def _start_write(
        self, source: Runs, far_address: int, op: Operation, route: Route, arrivals: Sequence[Epoch] = ()
    ) -> None:
        """The source of a write may not change until the flush."""
        thread, history = self.thread, source.memory.history
        self._check_alignment(source, far_address, op)
        if thread.reads:
            thread.check_in_flight(source, False, op)
        departure = self.depart(op, route, arrivals) if arrivals or history or route.posted else None
        if arrivals and len(thread.unflushed) % _MANY_WRITES == _MANY_WRITES - 1:
            thread.forget_departed()
        thread.unflushed.append((source, op, departure, route))
        if history and departure:
            history.record(source, False, departure)

    def _check_alignment(self, near: Runs, far_address: int, op: Operation) -> None:
        address, alignment = near.memory.address + near.start, transfers.alignment_of(op, self.chip)
        for moved in (0, *[stride for count, stride in near.pattern.repeats if count > 1]):
            if (address + moved - far_address) % alignment:
                report(transfers.misaligned(op, self.chip, address + moved, far_address))
