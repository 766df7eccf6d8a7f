"""Turns the shared symbolic traces into priced events for each core."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.costs import Costs
from tilec.analysis.tensix.trace import AffineExpr, Branch, Demand, Loop, Number, Trace, TraceEvent, summarize
from tilec.analysis.tensix.trace.nodes import nodes_in
from tilec.dialects import tensix
from tilec.dialects.kernel import Engine
from tilec.hardware.tensix import TensixChip
from tilec.ir import affine


class Traces(Demand):
    """`by_thread` has the trace of each engine of each core. Numbers that only a run could tell count as 1."""

    budget = 100_000_000

    def __init__(self, program: tensix.ProgramOp, chip: TensixChip) -> None:
        self.assumes = False
        """Whether such a number was needed."""
        self._costs = Costs(program, chip)
        self._amounts: dict[Operation, list[fx.Amount]] = {}
        self._events = cache(self._price)
        self._repeated = cache(ev.repeated)
        self.by_thread: dict[tuple[tensix.Core, Engine], ev.Trace] = {}
        for group in summarize(program, self):
            for kernel, trace in group.traces.items():
                shared = None if _differs_by_core(trace) else self._convert(trace, 0)
                for position, core in enumerate(group.cores):
                    self.by_thread[core, kernel.engine] = shared or self._convert(trace, position)
        self.by_thread = dict(sorted(self.by_thread.items(), key=lambda item: item[0][0]))

    def operands(self, op: Operation) -> Sequence[SSAValue] | None:
        amounts: list[fx.Amount] = []
        if not self._costs.events_of(op, lambda amount: amounts.append(amount) or 1):
            return None
        self._amounts[op] = amounts
        return [value for amount in amounts for value in fx.values_in(amount)]

    def exact_by_core(self, event: TraceEvent) -> Iterable[Number]:
        return map(event.number, self._amounts[event.op])

    def assumed(self, symbol: Number) -> Number:
        self.assumes |= isinstance(symbol, AffineExpr)
        return _assume(symbol)

    def _price(self, op: Operation, numbers: tuple[int, ...]) -> ev.Trace:
        return self._costs.events_of(op, dict(zip(self._amounts[op], numbers, strict=True)).__getitem__)

    def _convert(self, trace: Trace, position: int) -> ev.Trace:
        events: list[ev.Event] = []
        for node in trace:
            if isinstance(node, TraceEvent):
                numbers = (affine.on_core(node.number(amount), position) for amount in self._amounts[node.op])
                events += self._events(node.op, tuple(numbers))
            elif isinstance(node, Loop):
                self.assumes |= isinstance(node.trip_count, AffineExpr)
                events += self._repeated(
                    node.op, _assume(node.trip_count), self._convert(node.body, position)
                )
            else:
                assert isinstance(node, Branch)
                self.assumes = True
                events += self._convert(node.then, position)
        return tuple(events)


def _assume(number: Number) -> int:
    return max(number.least, min(number.most, 1)) if isinstance(number, AffineExpr) else number


def _differs_by_core(trace: Trace) -> bool:
    events = (node for node in nodes_in(trace) if isinstance(node, TraceEvent))
    return any(isinstance(number, AffineExpr) for event in events for number in event.values.values())
