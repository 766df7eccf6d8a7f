"""From an op's effects to events with costs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles import rates
from tilec.analysis.tensix.cycles.banks import deepest_bank, reachable_banks
from tilec.analysis.tensix.integers import KernelIntegers
from tilec.analysis.tensix.semantics import effects_of
from tilec.dialects import noc, tensix
from tilec.dialects.cb import buffer_of
from tilec.dialects.tensix import Core
from tilec.hardware.tensix import TILE, Format, TensixChip

Numbers = Callable[[fx.Amount], int]
"""What amounts come to in one execution of an op."""

_QUEUES = {fx.Reserve: ev.Reserve, fx.Push: ev.Push, fx.Wait: ev.Wait, fx.Pop: ev.Pop}
_WORD_BYTES = 4


class Costs:
    """Prices the ops of one program."""

    def __init__(self, program: tensix.ProgramOp, chip: TensixChip) -> None:
        self._integers = KernelIntegers()
        self.chip, self.timing, self.fidelity = chip, chip.timing, program.fidelity
        self._flags = {op.target.owner for op in program.walk() if isinstance(op, noc.SemaphoreCopyOp)}

    def events_of(self, op: Operation, number: Numbers) -> ev.Trace:
        """What one execution of `op` does. It asks `number` for the same amounts every time."""
        if isinstance(op, tensix.ComputeOp) and (events := self._compute(op, number)):
            return events
        return tuple(event for effect in effects_of(op) for event in self._effect(op, effect, number))

    def _effect(self, op: Operation, effect: fx.Effect, number: Numbers) -> Iterator[ev.Event]:
        timing = self.timing
        match effect:
            case fx.Queue(buffer, pages):
                yield _QUEUES[type(effect)](op, buffer, number(pages))
            case fx.Handover():
                yield ev.Handover(op, effect)
            case fx.Barrier():
                yield ev.Barrier(op, effect)
            case fx.Touch(span) if isinstance(op, noc.NocOp):
                words = -(-number(span.size) // _WORD_BYTES) * _runs(span, number)
                yield ev.Local(op, math.ceil(words * timing.word_cycles))
            case fx.SemaphoreSet(semaphore, value):
                yield ev.SemaphoreSet(op, semaphore, number(value))
            case fx.SemaphoreWait(semaphore, value, exact):
                signals = 1 if semaphore in self._flags else number(value)
                yield ev.SemaphoreWait(op, semaphore, number(value), exact, signals)
            case fx.Increment(fx.Remote(noc.SemaphoreOp() as semaphore) as remote, value):
                yield ev.Signal(op, timing.l1_write, semaphore, _cores(remote, number), number(value))
            case fx.Write(noc.SemaphoreOp() as source, fx.Remote(noc.SemaphoreOp() as target) as remote):
                route = timing.l1_write if remote.dests is None else timing.multicast
                yield ev.Signal(op, route, target, _cores(remote, number), source)
            case fx.Read(far, near) | fx.Write(fx.L1Slice() as near, far):
                transfer = self._transfer(op, isinstance(effect, fx.Read), near, far, number)
                yield from [transfer] if transfer.count else []
            case _:
                pass

    def _transfer(
        self, op: Operation, reads: bool, near: fx.L1Slice, far: fx.Pages | fx.Remote, number: Numbers
    ) -> ev.Transfer:
        timing, count, size = self.timing, _runs(near, number), number(near.size)
        if isinstance(far, fx.Pages):
            loops = [(number(turns), number(stride)) for turns, stride in far.repeats]
            banks = reachable_banks(self._integers, far, loops, self.chip.dram_banks)
            return ev.Transfer(
                op, reads, timing.dram, count, size, banks, deepest_bank(loops, self.chip.dram_banks)
            )
        multicast = far.dests is not None
        route = timing.multicast if multicast else timing.l1_read if reads else timing.l1_write
        return ev.Transfer(op, reads, route, count, size, cores=_cores(far, number), multicast=multicast)

    def _compute(self, op: tensix.ComputeOp, number: Numbers) -> ev.Trace:
        timing, call = self.timing, math.ceil(self.timing.call_cycles)
        match op:
            case tensix.MatmulBlockOp():
                shape = op.rows, op.columns, op.depth
                stream = rates.matmul_stream(timing, self.fidelity, shape, _format(op.lhs), _format(op.rhs))
                return (_math(op, stream, macs=math.prod(shape) * TILE**3),)
            case tensix.BinaryOp():
                passes = self.fidelity.phases if op.function is tensix.Arithmetic.MUL else 1
                return (self._pairs(op, op.count, passes, op.lhs, op.rhs),)
            case tensix.ReduceOp():
                passes = self.fidelity.phases if op.pool is tensix.Pool.SUM else 1
                return (self._pairs(op, op.count, passes, op.input, op.scaler),)
            case tensix.UnaryOp():
                return (_math(op, rates.copy_stream(timing, _format(op.input), op.count)),)
            case tensix.SfpuUnaryOp() | tensix.SfpuBinaryOp():
                return (ev.Math(op, 0, math.ceil(op.count * rates.function_cycles(timing, op.function))),)
            case tensix.VectorOp():
                return (ev.Math(op, 0, math.ceil(op.count * timing.vector_cycles)),)
            case tensix.PackOp():
                tiles = op.rows * op.count
                return (ev.Pack(op, math.ceil(tiles * rates.pack_cycles(timing, _format(op.output)))),)
            case tensix.TilizeBlockOp():
                return ev.repeated(op, number(op.width), self._section(op, timing.tilize_cycles, 1))
            case tensix.PackUntilizeBlockOp():
                return self._section(op, timing.untilize_cycles, op.width)
            case tensix.ReconfigPackOp():
                return (ev.Pack(op, call),)
            case tensix.PackL1AccOp():
                return ev.Pack(op, call), ev.Accumulate(op, bool(number(op.enabled)))
            case tensix.TileRegsAcquireOp():
                return ev.Handover(op, fx.Handover.ACQUIRE), ev.Math(op, 0, call)
            case tensix.VectorInitOp():
                return (ev.Math(op, 0, call),)
            case tensix.InitOp() | tensix.UninitOp() | tensix.ReconfigOp() | tensix.HwStartupOp():
                return (ev.Math(op, call, call),)
            case _:
                return ()

    def _pairs(self, op: Operation, count: int, passes: int, *buffers: SSAValue) -> ev.Math:
        timing = self.timing
        unpack = rates.unpack_cycles(timing, *(_format(buffer).tile_bytes for buffer in buffers))
        return _math(op, rates.stream(timing, count * unpack, count * passes * timing.elementwise_cycles))

    def _section(
        self, op: tensix.TilizeBlockOp | tensix.PackUntilizeBlockOp, measured: tuple[float, float], tiles: int
    ) -> ev.Trace:
        """One use of DST by an op that acquires and releases it by itself."""
        unpack, pack = rates.relayout_cycles(measured, _format(op.input), _format(op.output))
        copy = _math(op, rates.stream(self.timing, tiles * unpack, tiles * self.timing.elementwise_cycles))
        acquire, commit, wait, release = (ev.Handover(op, step) for step in fx.Handover)
        return acquire, copy, commit, wait, ev.Pack(op, math.ceil(tiles * pack)), release


def _format(buffer: SSAValue) -> Format:
    return buffer_of(buffer).format


def _math(op: Operation, stream: rates.Stream, macs: int = 0) -> ev.Math:
    return ev.Math(op, math.ceil(stream.unpack), math.ceil(stream.math), macs)


def _runs(span: fx.L1Slice, number: Numbers) -> int:
    return math.prod(number(count) for count, _ in span.repeats)


def _cores(remote: fx.Remote, number: Numbers) -> tuple[Core, ...]:
    top, left = number(remote.row), number(remote.column)
    if remote.dests is None:
        return ((top, left),)
    rows, columns = range(top, number(remote.row_end)), range(left, number(remote.column_end))
    return tuple((row, column) for row in rows for column in columns)
