"""From an op's effects to events with costs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import product

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles import rates
from tilec.analysis.tensix.cycles.banks import deepest_bank, reachable_banks
from tilec.analysis.tensix.integers import KernelIntegers
from tilec.analysis.tensix.semantics import effects_of
from tilec.dialects import noc, tensix
from tilec.dialects.cb import buffer_of
from tilec.dialects.kernel.fields import WIDTH, WORD, WORD_BYTES
from tilec.dialects.tensix import Core
from tilec.hardware.tensix import TILE, Format, TensixChip
from tilec.hardware.tensix_timing import Route

Numbers = Callable[[fx.Amount], int]
"""The value of each amount in one execution of an op."""


class Costs:
    """Prices the ops of one program."""

    def __init__(self, program: tensix.ProgramOp, chip: TensixChip) -> None:
        self._integers = KernelIntegers(WIDTH)
        self.chip, self.timing, self.fidelity = chip, chip.timing, program.fidelity
        self._flags = {op.target.owner for op in program.walk() if isinstance(op, noc.SemaphoreCopyOp)}

    def events_of(self, op: Operation, number: Numbers) -> ev.Trace:
        """What one execution of `op` does. It always asks `number` for the same amounts, so `traces` can list them."""
        if isinstance(op, tensix.ComputeOp) and (events := self._compute(op, number)):
            return events
        return tuple(event for effect in effects_of(op) for event in self._effect(op, effect, number))

    def _effect(self, op: Operation, effect: fx.Effect, number: Numbers) -> Iterator[ev.Event]:
        timing = self.timing
        match effect:
            case fx.Queue(buffer, pages, is_back, is_claim):
                yield (ev.Claim if is_claim else ev.Release)(op, buffer, number(pages), is_back)
            case fx.Handover():
                yield ev.Handover(op, effect)
            case fx.Barrier():
                yield ev.Barrier(op, effect)
            case fx.Touch(span) if isinstance(op, noc.NocOp):
                words = -(-number(span.size) // WORD_BYTES) * _runs(span, number)
                yield ev.Local(op, math.ceil(words * timing.word_cycles))
            case fx.SemaphoreSet(semaphore, value):
                yield ev.SemaphoreSet(op, semaphore, number(value) % WORD)
            case fx.SemaphoreWait(semaphore, value, exact):
                signals = 1 if semaphore in self._flags else number(value)
                yield ev.SemaphoreWait(op, semaphore, number(value) % WORD, exact, signals)
            case fx.Increment(semaphore, value, cores):
                yield ev.Signal(op, timing.l1_write, semaphore, _cores(cores, number), number(value))
            case fx.SemaphoreCopy(semaphore, source, cores):
                yield ev.Signal(op, self._route(op, reads=False), semaphore, _cores(cores, number), source)
            case fx.Transfer() if (transfer := self._transfer(op, effect, number)).count:
                yield transfer

    def _route(self, op: Operation, reads: bool) -> Route:
        timing = self.timing
        return (
            timing.multicast
            if isinstance(op, noc.MulticastOp)
            else timing.l1_read
            if reads
            else timing.l1_write
        )

    def _transfer(self, op: Operation, effect: fx.Transfer, number: Numbers) -> ev.Transfer:
        far, reads, count, size = (
            effect.far,
            effect.reads,
            _runs(effect.near, number),
            number(effect.near.size),
        )
        if isinstance(far, fx.Pages):
            loops = [(number(count), number(stride)) for count, stride in far.repeats]
            banks = reachable_banks(self._integers, far, loops, self.chip.dram_banks)
            deepest = deepest_bank(loops, self.chip.dram_banks)
            return ev.Transfer(op, reads, self.timing.dram, count, size, banks, deepest)
        assert effect.cores is not None
        cores, multicast = _cores(effect.cores, number), isinstance(op, noc.MulticastOp)
        return ev.Transfer(op, reads, self._route(op, reads), count, size, cores=cores, multicast=multicast)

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


def _cores(rectangle: fx.Rectangle, number: Numbers) -> tuple[Core, ...]:
    top, bottom, left, right = map(number, rectangle[:4])
    return tuple(product(range(top, bottom), range(left, right)))
