"""From an op's effects to events with costs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from xdsl.ir import Operation

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.banks import Reaches
from tilec.analysis.tensix.cycles.engine_costs import EngineCosts, Numbers
from tilec.analysis.tensix.semantics import effects_of
from tilec.dialects import noc, tensix
from tilec.dialects.kernel.fields import WORD, WORD_BYTES
from tilec.dialects.tensix import Core
from tilec.hardware.tensix import TensixChip
from tilec.hardware.tensix_timing import Route


class Costs:
    """Prices the ops of one program."""

    def __init__(self, program: tensix.ProgramOp, chip: TensixChip) -> None:
        self._reaches = Reaches(program, chip)
        self.chip, self.timing, self._engine = chip, chip.timing, EngineCosts(program, chip.timing)
        setters = (op for op in program.walk() if isinstance(op, noc.SemaphoreCopyOp | noc.SemaphoreWriteOp))
        self._flags = {
            (op.target if isinstance(op, noc.SemaphoreCopyOp) else op.semaphore).owner for op in setters
        }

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
                yield ev.Barrier(op, effect, _lane(op, effect.route, number))
            case fx.Touch(span) if isinstance(op, noc.NocOp):
                words = -(-number(span.size) // WORD_BYTES) * _runs(span, number)
                yield ev.Local(op, math.ceil(words * timing.word_cycles))
            case fx.SemaphoreSet(semaphore, value):
                yield ev.SemaphoreSet(op, semaphore, number(value) % WORD)
            case fx.SemaphoreWait(semaphore, value, exact):
                signals = 1 if semaphore in self._flags else number(value)
                yield ev.SemaphoreWait(op, semaphore, number(value) % WORD, exact, signals)
            case fx.SemaphoreAdd(semaphore, value):
                yield ev.SemaphoreSet(op, semaphore, number(value), adds=True)
            case fx.Increment() | fx.SemaphoreWrite() | fx.SemaphoreCopy():
                change = effect.source if isinstance(effect, fx.SemaphoreCopy) else number(effect.value)
                route, lane = self._route(op, reads=False), _lane(op, effect.route, number)
                cores, adds = _cores(effect.cores, number), isinstance(effect, fx.Increment)
                yield ev.Signal(op, route, lane, effect.semaphore, cores, change, adds)
            case fx.Transfer() if (transfer := self._transfer(op, effect, number)).count:
                yield transfer

    def _route(self, op: Operation, reads: bool) -> Route:
        if isinstance(op, noc.MulticastOp):
            return self.timing.multicast
        return self.timing.l1_read if reads else self.timing.l1_write

    def _transfer(self, op: Operation, effect: fx.Transfer, number: Numbers) -> ev.Transfer:
        route, lane = self._route(op, effect.reads), _lane(op, effect.route, number)
        transfer = ev.Transfer(
            op, effect.reads, route, lane, _runs(effect.near, number), number(effect.near.size)
        )
        if isinstance(effect.far, fx.Pages):
            loops = [(number(count), number(stride)) for count, stride in effect.far.repeats]
            assert isinstance(op, noc.PageOp)
            reach = self._reaches.of(op)
            route = self.timing.dram if reach.in_dram else route
            if reach.width > 1:
                route = replace(route, issue=route.issue + self.timing.page_cycles)
            return replace(transfer, route=route, reach=reach, deepest=reach.deepest(loops))
        assert effect.cores is not None
        return replace(
            transfer, cores=_cores(effect.cores, number), multicast=isinstance(op, noc.MulticastOp)
        )


def _lane(op: Operation, route: fx.Route, number: Numbers) -> ev.Lane:
    assert isinstance(op, noc.RoutedOp)
    return ev.Lane(
        tensix.noc_of(op), route.posted, None if route.transaction is None else number(route.transaction)
    )


def _runs(span: fx.L1Slice, number: Numbers) -> int:
    return math.prod(number(count) for count, _ in span.repeats)


def _cores(rectangle: fx.Rectangle, number: Numbers) -> tuple[Core, ...]:
    top, bottom, left, right = map(number, rectangle[:4])
    return tuple(product(range(top, bottom), range(left, right)))
