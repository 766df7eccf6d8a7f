"""The NoC, as one reader or writer drives it.

A read lands at its barrier. A write is copied when it starts, since a semaphore may announce it with no
barrier between; its source stays locked until the flush, and a kernel that reads it too early is caught as a race.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import lcm

import numpy as np
from xdsl.ir import Operation

from tilec.analysis.clocks import Channel, Epoch
from tilec.analysis.footprints import Pattern
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.effects import Barrier, L1Slice, Route
from tilec.analysis.tensix.faults import name_of
from tilec.analysis.tensix.layout import Memory as L1Memory
from tilec.analysis.tensix.semaphores import Semaphore
from tilec.analysis.tensix.signals import Sender
from tilec.dialects import cb, noc
from tilec.hardware.formats import Array
from tilec.interpreter.tensix.contents import Content, Copied
from tilec.interpreter.tensix.cores import LaunchState, Worker
from tilec.interpreter.tensix.memory import NEVER_WRITTEN, Runs
from tilec.interpreter.tensix.shards import Shards
from tilec.interpreter.tensix.tensors import PagedTensor
from tilec.interpreter.tensix.thread import KernelThread
from tilec.support.findings import report

Rectangle = tuple[int, ...]
"""The values of an `effects.Rectangle`."""

_SMALLEST_BLOCK = 512
"""Fewer bytes than this are quicker to copy than to keep track of."""
_MANY_WRITES = 16


class NocDriver(Sender):
    """A transfer has a near end in local L1, and a far end in a tensor or on a core. Each is located first."""

    def __init__(self, launch: LaunchState, thread: KernelThread) -> None:
        super().__init__(thread.clock)
        self.launch, self.thread, self.stats, self.chip = launch, thread, launch.stats, launch.chip
        self._blocks, self._alignment = launch.blocks, lcm(self.chip.dram_alignment, self.chip.l1_alignment)
        self._reached: dict[tuple[int, Rectangle], list[tuple[Worker, Channel]]] = {}

    def pages(self, tensor: PagedTensor, page: int, offset: int, far: Pattern, op: noc.PageOp) -> Runs:
        runs = Runs(tensor, page * tensor.stride + offset, far)
        if offset < 0 or not 0 < far.size <= tensor.stride - offset:
            raise transfers.outside_page(op, op.tensor, tensor.paging, offset, far.size)
        if runs.low < 0 or runs.high > tensor.size:
            beyond = runs.low if runs.low < 0 else runs.high - 1
            raise transfers.no_such_page(op, op.tensor, tensor.paging, beyond // tensor.stride)
        return runs

    def pages_to_read(
        self, tensor: PagedTensor, page: int, offset: int, far: Pattern, op: noc.PageOp
    ) -> Runs | Content:
        """A block of a tensor that this launch does not write is one `Content`, however often it is read."""
        self.stats.dram_read_bytes += far.bytes * tensor.in_dram
        if far.repeats:
            self.stats.ops[op.name] += far.runs - 1
        if content := self._blocks.get(key := (tensor, page, offset, far)):
            return content
        source = self.pages(tensor, page, offset, far, op)
        if tensor.history is not None or far.bytes < _SMALLEST_BLOCK:
            return source
        data, undefined = source.load()
        self._blocks.keep(key, content := Copied(data, self._explained(undefined, op)))
        return content

    def remote(self, cores: Rectangle, memory: L1Memory, start: int, far: Pattern, op: Operation) -> Runs:
        """On the first of the cores."""
        return self._reach(cores, op)[0][0].areas[memory].locate(start, far, op)

    def read(
        self, source: Runs | Content, target: Runs, far_address: int, op: Operation, route: Route
    ) -> None:
        thread, region, near = self.thread, target.memory, target.pattern
        # Reads are the commonest op by far, and nearly all pass this coarser test.
        if (region.address + target.start - far_address) % self._alignment or near.grain % self._alignment:
            self._check_alignment(target, far_address, op)
        if not near.dense and near.overlaps_itself:
            report(transfers.reads_overlap(op))
        if thread.reads or thread.unflushed:
            thread.check_in_flight(target, True, op)
        if type(source) is Runs and source.memory.history is not None:
            source.memory.history.record(source, False, self.start_read(op, route))
        if region.history is not None:
            region.history.record(target, True, self.start_read(op, route))
        thread.reads.append((target, op, source, route))

    def read_l1(self, source: Runs, target: Runs, op: Operation, route: Route) -> None:
        if self.thread.reads:
            self.thread.check_in_flight(source, False, op)
        self.read(source, target, source.memory.address + source.start, op, route)

    def write_pages(self, target: Runs, source: Runs, offset: int, op: Operation, route: Route) -> None:
        near = source.pattern
        self._start_write(source, offset, op, route)
        self.stats.dram_write_bytes += near.bytes * target.memory.in_dram
        self.stats.ops[op.name] += near.runs - 1
        target.memory.history.record(target, True, self.start_write(op, route))
        data, undefined = source.memory.get(source.low, source.high).bytes() if near.dense else source.load()
        target.overwrite(data, undefined)

    def move_in_shards(
        self, shards: Shards, far: Runs, near: Runs, offset: int, op: Operation, route: Route
    ) -> None:
        """A read or a write of pages that are held in `shards` for now."""
        self.stats.ops[op.name] += near.pattern.runs - 1
        if isinstance(op, noc.AsyncReadOp):
            if near.pattern.overlaps_itself:
                report(transfers.reads_overlap(op))
            for source, target in shards.divide(far, near):
                self.read(source, target, offset, op, route)
            return
        self._start_write(near, offset, op, route)
        for target, source in shards.divide(far, near):
            target.memory.history.record(target, True, self.start_write(op, route))
            target.memory.put(target.low, source.memory.get(source.low, source.high))

    def write_l1(
        self, first: Runs, source: Runs, cores: Rectangle, far: L1Slice, op: Operation, route: Route
    ) -> None:
        """`first` is the target on the first of the cores."""
        start, reached = first.start, self._reach(cores, op)
        arrivals = self.arrive(op, route, [path for _, path in reached])
        self._start_write(source, first.memory.address + start, op, route, arrivals)
        content = source.memory.get(source.low, source.high)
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
            region.put(start, content)

    def semaphores(
        self, cores: Rectangle, target: noc.SemaphoreOp, op: Operation
    ) -> list[tuple[Semaphore, Channel]]:
        return [(core.semaphores[target], path) for core, path in self._reach(cores, op)]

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
        for target, op, source, route in reads:
            if route is not kinds.route and not kinds.covers(route):
                self.thread.reads.append((target, op, source, route))
            elif isinstance(source, Runs):
                data, undefined = source.load()
                target.store(data, self._explained(undefined, op))
            elif target.pattern.dense:
                target.memory.put(target.low, source)
            else:
                target.store(*source.bytes())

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

    def _reach(self, cores: Rectangle, op: Operation) -> list[tuple[Worker, Channel]]:
        """The cores that a remote op reaches, and the path to each."""
        if (paths := self._reached.get((id(op), cores))) is None:
            reached = transfers.destinations(op, self.thread.core, cores, self.launch.declared.cores)
            paths = list(
                zip(map(self.launch.workers.__getitem__, reached), self.paths(reached, op), strict=True)
            )
            self._reached[id(op), cores] = paths
        return paths

    def _explained(self, undefined: Array | None, op: Operation) -> Array | None:
        """The shadows of bytes read from a tensor, with `NEVER_WRITTEN` replaced by an origin that names this read."""
        if undefined is None or not isinstance(op, noc.PageOp):
            return undefined
        origin = self.launch.origins.number(f"bytes of {name_of(op.tensor)} that nothing had written", op)
        return np.where(undefined == NEVER_WRITTEN, origin, undefined)
