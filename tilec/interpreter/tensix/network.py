"""The NoC, as one reader or writer drives it.

A read lands at its barrier. A write is copied when it starts, since a semaphore may announce it with no
barrier between; its source stays locked until the flush, and happens-before decides who may look.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import Fault, name_of
from tilec.dialects import noc
from tilec.dialects.tensix import Core
from tilec.hardware.formats import Array
from tilec.interpreter.tensix.dram import Tensor
from tilec.interpreter.tensix.memory import NEVER_WRITTEN, Pattern, Runs, overlaps_itself
from tilec.interpreter.tensix.ordering import Channel, Event
from tilec.interpreter.tensix.ports import Port, Scratch
from tilec.interpreter.tensix.semaphores import Semaphore
from tilec.interpreter.tensix.thread import Thread

if TYPE_CHECKING:
    from tilec.interpreter.tensix.launch import Launch

Rectangle = tuple[int, int, int, int, int | None]
"""Rows from and to, columns from and to, and the count that a multicast claims."""


class Network:
    def __init__(self, launch: Launch, thread: Thread) -> None:
        self.launch, self.thread, self.clock = launch, thread, thread.clock
        self.stats, self.chip = launch.stats, launch.chip
        self._reading, self._leaving, self._writing = Channel(), Channel(), Channel()
        self._paths: dict[tuple[Core, bool], Channel] = {}
        """Writes and increments to each core, by whether they are multicast."""
        self._writes: dict[Channel, Event] = {}
        self._atomics: dict[Channel, Event] = {}
        self._sent_semaphores: dict[Semaphore, Operation] = {}

    def pages(self, tensor: Tensor, page: int, offset: int, pattern: Pattern, op: noc.PageOp) -> Runs:
        runs = Runs(tensor, page * tensor.stride + offset, pattern)
        if offset < 0 or not 0 < pattern.size <= tensor.stride - offset:
            raise transfers.outside_page(op, op.tensor, tensor.paging, offset, pattern.size)
        if runs.low < 0 or runs.high > tensor.size:
            beyond = runs.low if runs.low < 0 else runs.high - 1
            raise transfers.no_such_page(op, op.tensor, tensor.paging, beyond // tensor.stride)
        return runs

    def read_pages(self, source: Runs, target: Runs, op: noc.PageOp) -> None:
        shape = target.pattern
        self._check_alignment(source.start, target.memory.address + target.start, shape, op, reads_dram=True)
        self.stats.dram_read_bytes += shape.size * shape.runs
        if shape.repeats:
            self.stats.ops[op.name] += shape.runs - 1
            if not shape.dense and overlaps_itself(shape):
                raise Fault.OVERLAP(
                    "these reads land on one another, in no fixed order", op, "widen the stride"
                )
        self._start_read(source, target, op)

    def read_l1(self, place: Rectangle, memory: fx.Span, start: int, target: Runs, op: Operation) -> None:
        (core,) = self._cores(place, op)
        source = self._remote(core, memory, start, target.pattern, op)
        self._check_alignment(
            source.memory.address + start, target.memory.address + target.start, target.pattern, op
        )
        self._start_read(source, target, op)

    def write_pages(self, source: Runs, target: Runs, op: noc.PageOp) -> None:
        shape = source.pattern
        self._check_alignment(source.memory.address + source.start, target.start, shape, op)
        self.stats.dram_write_bytes += shape.size * shape.runs
        self.stats.ops[op.name] += shape.runs - 1
        self._lock(source, op)
        target.memory.history.record(target, True, self._start_write(self._writing, op))
        target.copy_from(source, source.undefined())

    def write_l1(self, source: Runs, place: Rectangle, memory: fx.Span, start: int, op: Operation) -> None:
        self._lock(source, op)
        undefined = source.undefined()
        for core in self._cores(place, op):
            target = self._remote(core, memory, start, source.pattern, op)
            region = target.memory
            self._check_alignment(
                source.memory.address + source.start, region.address + start, source.pattern, op
            )
            event = self._start_write(self._path(core, place), op)
            if region is not source.memory or start != source.start:
                region.history.record(target, True, event)
                region.forget(target)
                target.copy_from(source, undefined)

    def local(self, port: Port | Scratch, start: int, pattern: Pattern, op: Operation) -> Runs:
        """The end of a transfer that is in this core's L1."""
        if pattern.size < 1:
            raise Fault.OUT_OF_BOUNDS(f"this moves {pattern.size} bytes", op, "move at least one, or skip it")
        return port.locate(start, pattern, op)

    def set_semaphore(self, semaphore: Semaphore, value: int, op: Operation) -> None:
        if value != semaphore.value and (write := self._sent_semaphores.get(semaphore)):
            raise transfers.write_in_flight(op, semaphore.declaration, write)
        semaphore.update(value, False, self.clock.now(op), self.clock.publish())

    def send_semaphore(
        self, source: Semaphore, place: Rectangle, target: noc.SemaphoreOp, op: Operation
    ) -> None:
        self._sent_semaphores[source] = op
        stamp = self.clock.publish()
        for core in self._cores(place, op):
            event = self._start_write(self._path(core, place), op)
            self.launch.cores[core].semaphores[target].update(source.value, False, event, stamp)

    def increment(self, place: Rectangle, target: noc.SemaphoreOp, value: int, op: Operation) -> None:
        (core,) = self._cores(place, op)
        path = self._path(core, place)
        event = self._atomics[path] = path.start(op, self.clock)
        self.launch.cores[core].semaphores[target].update(value, True, event, self.clock.publish())

    def finish_reads(self) -> None:
        reads = self.thread.reads
        for target, op, source in reads:
            if target.memory.blocks:
                target.memory.forget(target)
            undefined = None if source.memory.shadow is None else self._undefined(source, op)
            target.copy_from(source, undefined)
        reads.clear()
        self._witness(self._reading)

    def flush(self) -> None:
        self.thread.unflushed.clear()
        self._sent_semaphores.clear()
        self._witness(self._leaving)

    def finish_writes(self) -> None:
        self._arrived(self._writes)

    def finish_atomics(self) -> None:
        self._arrived(self._atomics)

    def check_idle(self) -> None:
        events = (*self._writes.values(), *self._atomics.values())
        for op in [op for _, op, _ in self.thread.reads] + [event.op for event in events]:
            raise transfers.in_flight_at_exit(op)

    def _start_read(self, source: Runs, target: Runs, op: Operation) -> None:
        thread = self.thread
        if thread.reads or thread.unflushed:
            thread.check_in_flight(target, True, op)
        thread.reads.append((target, op, source))
        if source.memory.history is not None:
            source.memory.history.record(source, False, self._reading.start(op, self.clock))
        if target.memory.history is not None:
            target.memory.history.record(target, True, self._reading.start(op, self.clock))

    def _lock(self, source: Runs, op: Operation) -> None:
        if self.thread.reads:
            self.thread.check_in_flight(source, False, op)
        self.thread.unflushed.append((source, op))
        if source.memory.history is not None:
            source.memory.history.record(source, False, self._leaving.start(op, self.clock))

    def _start_write(self, channel: Channel, op: Operation) -> Event:
        event = self._writes[channel] = channel.start(op, self.clock)
        return event

    def _witness(self, channel: Channel) -> None:
        if channel.started:
            channel.witness(self.clock, channel.started)

    def _arrived(self, pending: dict[Channel, Event]) -> None:
        for channel, event in pending.items():
            channel.witness(self.clock, event.number)
        pending.clear()

    def _cores(self, place: Rectangle, op: Operation) -> list[Core]:
        return self.launch.destinations(op, self.thread.core, place)

    def _path(self, core: Core, place: Rectangle) -> Channel:
        key = core, place[4] is not None
        return self._paths.get(key) or self._paths.setdefault(key, Channel())

    def _remote(self, core: Core, span: fx.Span, start: int, shape: Pattern, op: Operation) -> Runs:
        return Scratch(self.launch.cores[core].regions[span.memory]).locate(start, shape, op)

    def _check_alignment(
        self, source: int, target: int, local: Pattern, op: Operation, reads_dram: bool = False
    ) -> None:
        alignment = self.chip.dram_alignment if reads_dram else self.chip.l1_alignment
        if (source - target) % alignment:
            raise transfers.misaligned(op, self.chip, source, target)
        if local.grain % alignment:
            stride = next(stride for count, stride in local.repeats if count > 1 and stride % alignment)
            ends = (source, target + stride) if reads_dram else (source + stride, target)
            raise transfers.misaligned(op, self.chip, *ends)

    def _undefined(self, source: Runs, op: Operation) -> Array | None:
        undefined = source.undefined()
        if undefined is None or not isinstance(op, noc.PageOp):
            return undefined
        return np.where(undefined == NEVER_WRITTEN, self._unwritten(op.tensor, op), undefined)

    def _unwritten(self, tensor: SSAValue, op: Operation) -> int:
        return self.launch.origins.number(
            f"bytes of {name_of(tensor)} that nothing had written, read here", op
        )
