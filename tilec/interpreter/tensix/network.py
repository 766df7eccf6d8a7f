"""The NoC, as one reader or writer drives it.

A read lands at its barrier. A write is copied when it starts, since a semaphore may announce it with no
barrier between; its source stays locked until the flush, and happens-before decides who may look.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from xdsl.ir import Operation

from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import name_of
from tilec.analysis.tensix.layout import Memory as L1Memory
from tilec.analysis.tensix.semaphores import Semaphore
from tilec.dialects import noc
from tilec.dialects.tensix import Core
from tilec.hardware.formats import Array
from tilec.interpreter.tensix.contents import Content, Copied
from tilec.interpreter.tensix.dram import Tensor
from tilec.interpreter.tensix.memory import NEVER_WRITTEN, Pattern, Runs, overlaps_itself
from tilec.interpreter.tensix.ordering import Channel, Event
from tilec.interpreter.tensix.ports import Port, Scratch
from tilec.interpreter.tensix.semaphores import Waiter
from tilec.interpreter.tensix.thread import Thread

if TYPE_CHECKING:
    from tilec.interpreter.tensix.launch import Launch, Worker

Rectangle = tuple[int, int, int, int, int | None]
"""Rows from and to, columns from and to, and the count that a multicast claims."""

Place = Port | Scratch

_SMALLEST_BLOCK = 512
"""Fewer bytes than this are quicker to copy than to keep track of."""


class Network:
    def __init__(self, launch: Launch, thread: Thread) -> None:
        self.launch, self.thread, self.clock = launch, thread, thread.clock
        self.stats, self.chip = launch.stats, launch.chip
        self._blocks, self._dram_alignment = launch.blocks, launch.chip.dram_alignment
        self._reading, self._leaving, self._writing = (Channel(self.clock) for _ in range(3))
        self._paths: dict[tuple[Core, bool], Channel] = {}
        """Writes and increments to each core, by whether they are multicast."""
        self._routes: dict[tuple[int, Rectangle], list[tuple[Worker, Channel]]] = {}
        self._writes: dict[Channel, Event] = {}
        self._atomics: dict[Channel, Event] = {}
        self._sent_semaphores: dict[Semaphore[Event], Operation] = {}

    def read_pages(
        self,
        tensor: Tensor,
        page: int,
        offset: int,
        far: Pattern,
        port: Place,
        start: int,
        near: Pattern,
        op: noc.PageOp,
    ) -> None:
        source = self._blocks.get((tensor, page, offset, far)) or self._to_read(tensor, page, offset, far, op)
        target = port.locate(start, near, op)
        address = port.region.address + start
        if (address - offset) % self._dram_alignment or near.grain % self._dram_alignment:
            self._check_alignment(offset, address, near, op)
        self.stats.dram_read_bytes += near.size * near.runs
        if near.repeats:
            self.stats.ops[op.name] += near.runs - 1
            if not near.dense and overlaps_itself(near):
                raise transfers.reads_overlap(op)
        thread = self.thread
        if thread.reads or thread.unflushed or tensor.history or port.region.history:
            self._check_read(source, target, op)
        thread.reads.append((target, op, source))

    def write_pages(
        self,
        tensor: Tensor,
        page: int,
        offset: int,
        far: Pattern,
        port: Place,
        start: int,
        near: Pattern,
        op: noc.PageOp,
    ) -> None:
        target, source = _in_pages(tensor, page, offset, far, op), port.locate(start, near, op)
        self._check_alignment(port.region.address + start, offset, near, op)
        self.stats.dram_write_bytes += near.size * near.runs
        self.stats.ops[op.name] += near.runs - 1
        self._lock(source, op)
        assert tensor.history is not None
        event = self._writes[self._writing] = self._writing.start(op)
        tensor.history.record(target, True, event)
        target.overwrite(*(port.region.get(source.low, source.high).bytes() if near.dense else source.load()))

    def read_l1(
        self,
        place: Rectangle,
        far: L1Memory,
        far_start: int,
        port: Place,
        start: int,
        near: Pattern,
        op: Operation,
    ) -> None:
        ((core, _),) = self._route(place, op)
        source, target = (
            Scratch(core.regions[far]).locate(far_start, near, op),
            port.locate(start, near, op),
        )
        self._check_alignment(source.memory.address + far_start, port.region.address + start, near, op)
        self._check_read(source, target, op)
        self.thread.reads.append((target, op, source))

    def write_l1(
        self,
        place: Rectangle,
        far: L1Memory,
        far_start: int,
        port: Place,
        start: int,
        near: Pattern,
        op: Operation,
    ) -> None:
        source, route = port.locate(start, near, op), self._route(place, op)
        address = Scratch(route[0][0].regions[far]).locate(far_start, near, op).memory.address + far_start
        self._check_alignment(port.region.address + start, address, near, op)
        self._lock(source, op)
        content = port.region.get(source.low, source.high)
        for core, path in route:
            region = core.regions[far]
            event = self._writes[path] = path.start(op)
            if region is not port.region or far_start != start:
                assert region.history is not None
                region.history.record(Runs(region, far_start, near), True, event)
                region.put(far_start, content)

    def set_semaphore(self, semaphore: Semaphore[Event], value: int, op: Operation) -> None:
        if semaphore in self._sent_semaphores and value != semaphore.value:
            raise transfers.write_in_flight(op, semaphore.declaration, self._sent_semaphores[semaphore])
        event = self.clock.now(op)
        event.stamp = self.clock.publish()
        semaphore.update(value, False, event)

    def send_semaphore(self, source: Waiter, place: Rectangle, target: int, op: Operation) -> None:
        self._sent_semaphores[source.semaphore] = op
        value, stamp = source.send(self.clock.now(op)), self.clock.publish()
        for core, path in self._route(place, op):
            event = self._writes[path] = path.start(op, stamp)
            core.semaphores[target].update(value, False, event)

    def increment(self, place: Rectangle, target: int, value: int, op: Operation) -> None:
        ((core, path),) = self._route(place, op)
        event = self._atomics[path] = path.start(op, self.clock.publish())
        core.semaphores[target].update(value, True, event)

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
            self.clock.witness(self._reading.last)

    def flush(self) -> None:
        self.thread.unflushed.clear()
        self._sent_semaphores.clear()
        if self._leaving.last:
            self.clock.witness(self._leaving.last)

    def finish_writes(self) -> None:
        self._arrived(self._writes)

    def finish_atomics(self) -> None:
        self._arrived(self._atomics)

    def check_idle(self) -> None:
        events = (*self._writes.values(), *self._atomics.values())
        for op in [op for _, op, _ in self.thread.reads] + [event.op for event in events]:
            raise transfers.in_flight_at_exit(op)

    def _check_read(self, source: Runs | Content, target: Runs, op: Operation) -> None:
        self.thread.check_in_flight(target, True, op)
        if isinstance(source, Runs) and source.memory.history is not None:
            source.memory.history.record(source, False, self._reading.start(op))
        if target.memory.history is not None:
            target.memory.history.record(target, True, self._reading.start(op))

    def _lock(self, source: Runs, op: Operation) -> None:
        if self.thread.reads:
            self.thread.check_in_flight(source, False, op)
        self.thread.unflushed.append((source, op))
        if source.memory.history is not None:
            source.memory.history.record(source, False, self._leaving.start(op))

    def _arrived(self, pending: dict[Channel, Event]) -> None:
        for event in pending.values():
            self.clock.witness(event)
        pending.clear()

    def _route(self, place: Rectangle, op: Operation) -> list[tuple[Worker, Channel]]:
        """The cores that a remote op reaches, and the path to each."""
        route = self._routes.get((id(op), place))
        if route is None:
            rows, columns, dests = range(*place[:2]), range(*place[2:4]), place[4]
            cores = transfers.destinations(op, self.thread.core, rows, columns, dests, self.launch.plan.cores)
            route = self._routes[id(op), place] = [
                (
                    self.launch.cores[core],
                    self._paths.setdefault((core, dests is not None), Channel(self.clock)),
                )
                for core in cores
            ]
        return route

    def _check_alignment(self, source: int, target: int, local: Pattern, op: Operation) -> None:
        alignment = transfers.alignment_of(op, self.chip)
        if (source - target) % alignment:
            raise transfers.misaligned(op, self.chip, source, target)
        if local.grain % alignment:
            stride = next(stride for count, stride in local.repeats if count > 1 and stride % alignment)
            ends = (source, target + stride) if isinstance(op, noc.AsyncReadOp) else (source + stride, target)
            raise transfers.misaligned(op, self.chip, *ends)

    def _to_read(
        self, tensor: Tensor, page: int, offset: int, far: Pattern, op: noc.PageOp
    ) -> Runs | Content:
        """A block of a tensor that this launch does not write is one `Content`, however often it is read."""
        source = _in_pages(tensor, page, offset, far, op)
        if tensor.history is not None or far.size * far.runs < _SMALLEST_BLOCK:
            return source
        data, undefined = source.load()
        content = Copied(data, self._explained(undefined, op))
        self._blocks.keep((tensor, page, offset, far), content)
        return content

    def _explained(self, undefined: Array | None, op: Operation) -> Array | None:
        """Shadows as they leave DRAM, where "never written" comes to name this read."""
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
