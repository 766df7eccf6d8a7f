"""From an op's effects to events with costs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product

from xdsl.ir import Operation

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.banks import deepest_bank, reachable_banks
from tilec.analysis.tensix.cycles.engine_costs import EngineCosts, Numbers
from tilec.analysis.tensix.integers import KernelIntegers
from tilec.analysis.tensix.semantics import effects_of
from tilec.dialects import noc, tensix
from tilec.dialects.kernel.fields import WIDTH, WORD, WORD_BYTES
from tilec.dialects.tensix import Core
from tilec.hardware.tensix import TensixChip
from tilec.hardware.tensix_timing import Route


class Costs:
    """Prices the ops of one program."""

    def __init__(self, program: tensix.ProgramOp, chip: TensixChip) -> None:
        self._integers = KernelIntegers(WIDTH)
        self.chip, self.timing, self._engine = chip, chip.timing, EngineCosts(program, chip.timing)
        self._flags = {op.target.owner for op in program.walk() if isinstance(op, noc.SemaphoreCopyOp)}

    def events_of(self, op: Operation, number: Numbers) -> ev.Trace:
        """What one execution of `op` does. It always asks `number` for the same amounts, so `traces` can list them."""
        if isinstance(op, tensix.ComputeOp) and (events := self._engine.events_of(op, number)):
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


def _runs(span: fx.L1Slice, number: Numbers) -> int:
    return math.prod(number(count) for count, _ in span.repeats)


def _cores(rectangle: fx.Rectangle, number: Numbers) -> tuple[Core, ...]:
    top, bottom, left, right = map(number, rectangle[:4])
    return tuple(product(range(top, bottom), range(left, right)))
