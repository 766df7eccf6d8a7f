"""The NoC, as one reader or writer drives it.

A read lands at its barrier. A write is copied when it starts, since a semaphore may announce it with no
barrier between; its source stays locked until the flush, and a kernel that reads it too early is caught as a race.
"""

from __future__ import annotations

from math import lcm

import numpy as np
from xdsl.ir import Operation

from tilec.analysis.clocks import Channel
from tilec.analysis.footprints import Pattern
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import name_of
from tilec.analysis.tensix.layout import Memory as L1Memory
from tilec.analysis.tensix.signals import Sender
from tilec.dialects import noc
from tilec.hardware.formats import Array
from tilec.interpreter.tensix.contents import Content, Copied
from tilec.interpreter.tensix.cores import LaunchState, Worker
from tilec.interpreter.tensix.dram import Tensor
from tilec.interpreter.tensix.memory import NEVER_WRITTEN, Runs
from tilec.interpreter.tensix.ports import Port, Scratch
from tilec.interpreter.tensix.semaphores import Waiter
from tilec.interpreter.tensix.thread import Thread

Rectangle = tuple[int, int, int, int, int | None]
"""Rows from and to, columns from and to, and the count that a multicast claims."""

Place = Port | Scratch

_SMALLEST_BLOCK = 512
"""Fewer bytes than this are quicker to copy than to keep track of."""


class Network(Sender):
    """A transfer has a `near` end, at byte `start` of a local `place`, and a `far` end in DRAM or on a core."""

    def __init__(self, launch: LaunchState, thread: Thread) -> None:
        super().__init__(thread.clock)
        self.launch, self.thread, self.stats, self.chip = launch, thread, launch.stats, launch.chip
        self._blocks, self._alignment = launch.blocks, lcm(self.chip.dram_alignment, self.chip.l1_alignment)
        self._reading, self._leaving, self._writing = (Channel(self.clock) for _ in range(3))
        self._routes: dict[tuple[int, Rectangle], list[tuple[Worker, Channel]]] = {}

    def read_pages(
        self,
        tensor: Tensor,
        page: int,
        offset: int,
        far: Pattern,
        place: Place,
        start: int,
        near: Pattern,
        op: noc.PageOp,
    ) -> None:
        source = self._blocks.get((tensor, page, offset, far)) or self._to_read(tensor, page, offset, far, op)
        self._start_read(source, offset, place, start, near, op)
        self.stats.dram_read_bytes += near.bytes
        if near.repeats:
            self.stats.ops[op.name] += near.runs - 1

    def write_pages(
        self,
        tensor: Tensor,
        page: int,
        offset: int,
        far: Pattern,
        place: Place,
        start: int,
        near: Pattern,
        op: noc.PageOp,
    ) -> None:
        target = _in_pages(tensor, page, offset, far, op)
        source = self._start_write(offset, place, start, near, op)
        self.stats.dram_write_bytes += near.bytes
        self.stats.ops[op.name] += near.runs - 1
        arrival = self._writes[self._writing] = self._writing.start(op)
        target.memory.history.record(target, True, arrival)
        target.overwrite(
            *(place.region.get(source.low, source.high).bytes() if near.dense else source.load())
        )

    def read_l1(
        self,
        cores: Rectangle,
        far: L1Memory,
        far_start: int,
        place: Place,
        start: int,
        near: Pattern,
        op: Operation,
    ) -> None:
        ((core, _),) = self._route(cores, op)
        source = Scratch(core.regions[far]).locate(far_start, near, op)
        self._start_read(source, source.memory.address + far_start, place, start, near, op)

    def write_l1(
        self,
        cores: Rectangle,
        far: L1Memory,
        far_start: int,
        place: Place,
        start: int,
        near: Pattern,
        op: Operation,
    ) -> None:
        route = self._route(cores, op)
        first = Scratch(route[0][0].regions[far]).locate(far_start, near, op)
        source = self._start_write(first.memory.address + far_start, place, start, near, op)
        content = place.region.get(source.low, source.high)
        for core, path in route:
            region = core.regions[far]
            arrival = self._writes[path] = path.start(op)
            if region is not place.region or far_start != start:  # Else it loops back onto its own source.
                assert region.history is not None
                region.history.record(Runs(region, far_start, near), True, arrival)
                region.put(far_start, content)

    def send_semaphore(self, source: Waiter, cores: Rectangle, target: int, op: Operation) -> None:
        targets = [(core.semaphores[target], path) for core, path in self._route(cores, op)]
        self.copy_semaphore(source, targets, op)

    def increment(self, cores: Rectangle, target: int, value: int, op: Operation) -> None:
        ((core, path),) = self._route(cores, op)
        self.add_to_semaphore(core.semaphores[target], path, value, op)

    def finish_reads(self) -> None:
        reads = self.thread.reads
        for target, op, source in reads:
            if isinstance(source, Runs):
                data, undefined = source.load()
                target.store(data, self._explained(undefined, op))
            elif target.pattern.dense:
                target.memory.put(target.low, source)
            else:
                target.store(*source.bytes())
        reads.clear()
        if self._reading.last:
            self.clock.observe(self._reading.last)

    def flush(self) -> None:
        self.thread.unflushed.clear()
        super().flush()

    def check_idle(self) -> None:
        events = (*self._writes.values(), *self._atomics.values())
        for op in [op for _, op, _ in self.thread.reads] + [event.op for event in events]:
            raise transfers.in_flight_at_exit(op)

    def _start_read(
        self, source: Runs | Content, far_address: int, place: Place, start: int, near: Pattern, op: Operation
    ) -> None:
        thread, region, target = self.thread, place.region, place.locate(start, near, op)
        # Reads are the commonest op by far, and nearly all pass this coarser test.
        if (region.address + start - far_address) % self._alignment or near.grain % self._alignment:
            self._check_alignment(target, far_address, op)
        if not near.dense and near.overlaps_itself:
            raise transfers.reads_overlap(op)
        if thread.reads or thread.unflushed:
            thread.check_in_flight(target, True, op)
        if type(source) is Runs and source.memory.history is not None:
            source.memory.history.record(source, False, self._reading.start(op))
        if region.history is not None:
            region.history.record(target, True, self._reading.start(op))
        thread.reads.append((target, op, source))

    def _start_write(self, far_address: int, place: Place, start: int, near: Pattern, op: Operation) -> Runs:
        """The source of a write, which may not change until the flush."""
        source = place.locate(start, near, op)
        self._check_alignment(source, far_address, op)
        if self.thread.reads:
            self.thread.check_in_flight(source, False, op)
        self.thread.unflushed.append((source, op))
        if source.memory.history is not None:
            departure = self._departing[self._leaving] = self._leaving.start(op)
            source.memory.history.record(source, False, departure)
        return source

    def _check_alignment(self, near: Runs, far_address: int, op: Operation) -> None:
        address, alignment = near.memory.address + near.start, transfers.alignment_of(op, self.chip)
        for moved in (0, *[stride for count, stride in near.pattern.repeats if count > 1]):
            if (address + moved - far_address) % alignment:
                raise transfers.misaligned(op, self.chip, address + moved, far_address)

    def _route(self, cores: Rectangle, op: Operation) -> list[tuple[Worker, Channel]]:
        """The cores that a remote op reaches, and the path to each."""
        if (route := self._routes.get((id(op), cores))) is None:
            launch, rows, columns = self.launch, range(*cores[:2]), range(*cores[2:4])
            reached = transfers.destinations(
                op, self.thread.core, rows, columns, cores[4], launch.declared.cores
            )
            route = self._routes[id(op), cores] = [
                (launch.workers[core], self.path(core, op)) for core in reached
            ]
        return route

    def _to_read(
        self, tensor: Tensor, page: int, offset: int, far: Pattern, op: noc.PageOp
    ) -> Runs | Content:
        """A block of a tensor that this launch does not write is one `Content`, however often it is read."""
        source = _in_pages(tensor, page, offset, far, op)
        if tensor.history is not None or far.bytes < _SMALLEST_BLOCK:
            return source
        data, undefined = source.load()
        content = Copied(data, self._explained(undefined, op))
        self._blocks.keep((tensor, page, offset, far), content)
        return content

    def _explained(self, undefined: Array | None, op: Operation) -> Array | None:
        """The shadows of bytes read from DRAM, with `NEVER_WRITTEN` replaced by an origin that names this read."""
        if undefined is None or not isinstance(op, noc.PageOp):
            return undefined
        origin = self.launch.origins.number(f"bytes of {name_of(op.tensor)} that nothing had written", op)
        return np.where(undefined == NEVER_WRITTEN, origin, undefined)


def _in_pages(tensor: Tensor, page: int, offset: int, shape: Pattern, op: noc.PageOp) -> Runs:
    runs = Runs(tensor, page * tensor.stride + offset, shape)
    if offset < 0 or not 0 < shape.size <= tensor.stride - offset:
        raise transfers.outside_page(op, op.tensor, tensor.paging, offset, shape.size)
    if runs.low < 0 or runs.high > tensor.size:
        beyond = runs.low if runs.low < 0 else runs.high - 1
        raise transfers.no_such_page(op, op.tensor, tensor.paging, beyond // tensor.stride)
    return runs
