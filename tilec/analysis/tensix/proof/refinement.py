"""The abstraction that the proof asks of a trace, and its refinement.

At first only counts of pages and signals are exact. After a possible fault, the ops involved get, in this order:
exact control flow and alignment; the entries of constant tables; exact offsets and sizes; and each iteration in place
of each phase of a loop of reads. Each step cuts or unrolls more loops, so it is taken only when the one before was not
enough.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.addresses import Launch
from tilec.analysis.tensix.engine import drives_engine, operands_that_matter
from tilec.analysis.tensix.trace import CoreGroup, Demand, Number, TraceEvent
from tilec.analysis.tensix.trace.tables import Table
from tilec.analysis.tensix.transfers import alignment_of, destinations
from tilec.analysis.tensix.wraps import steering_operands
from tilec.dialects import cb, noc, tensix
from tilec.dialects.kernel import StatementOp
from tilec.dialects.tile import storage_of
from tilec.ir import affine
from tilec.ir.affine import AffineExpr, Kind
from tilec.support.diagnostics import Error

_CASES = 256
_READS = noc.AsyncReadOp | noc.AsyncReadL1Op

Routes = dict[tensix.Core, list[tensix.Core]]
"""The cores that a remote op reaches, from each core of a group."""


class PossibleFault(Exception):
    """`error` could not be ruled out, but might be if more were known about `ops`."""

    def __init__(self, error: Error, ops: Iterable[Operation]) -> None:
        self.error, self.ops = error, set(ops)


class Needs:
    """An op's effects, and its numbers by what the proof needs of them."""

    def __init__(self, op: StatementOp, effects: list[fx.Effect], tensor: SSAValue | None) -> None:
        self.effects = effects
        self.exact: list[fx.Amount] = []
        self.goal: list[fx.Amount] = []
        """What a semaphore is waited for or set to, which may also count upwards."""
        self.by_core: list[fx.Amount] = []
        self.bounded: list[fx.Amount] = [op.entry] if isinstance(op, cb.ReadEntryOp) else []
        """Numbers whose range is enough, until refinement asks for more."""
        self.transfer: fx.Transfer | None = None
        self.drives_engine = drives_engine(op)
        if isinstance(op, tensix.ComputeOp):
            self.exact += operands_that_matter(op)
        for effect in self.effects:
            self._add(effect)
        if isinstance(op, noc.TransactionOp) and op.transaction is not None:
            self.exact.append(op.transaction)
        if isinstance(op, noc.PageOp) and storage_of(op.tensor) is tensor:
            self.exact += steering_operands(op)
        offsets = [self.transfer.far.offset] if self.transfer else []
        amounts = (*self.exact, *self.goal, *self.by_core, *self.bounded, *offsets)
        self.operands = list(dict.fromkeys(value for amount in amounts for value in fx.values_in(amount)))

    def _add(self, part: Any) -> None:
        match part:
            case fx.Queue(_, number) | fx.SemaphoreAdd(_, number):
                self.exact.append(number)
            case fx.SemaphoreWait(_, number) | fx.SemaphoreSet(_, number):
                self.goal.append(number)
            case fx.Increment(_, number, cores):
                self.exact.append(number)
                self.by_core += cores
            case fx.SemaphoreWrite(_, number, cores):
                self.goal.append(number)
                self.by_core += cores
            case fx.SemaphoreCopy():
                self.by_core += part.cores
            case fx.Touch(span):
                self._add(span)
            case fx.Transfer():
                self.transfer = part
                self.by_core += part.cores or ()
                for end in part.ends:
                    self._add(end)
            case fx.L1Slice():
                self.bounded += part.offset, part.size, *(number for loop in part.repeats for number in loop)


class Abstraction(Demand):
    def __init__(
        self,
        launch: Launch,
        assumption: int | None = None,
        peels: bool = False,
        tensor: SSAValue | None = None,
    ) -> None:
        """With an `assumption`, every entry of a table that only a run could read is taken to be that number.

        With a `tensor`, its addresses are exact, and so is whether each op runs.
        """
        self.program, self.chip, self._effects = launch.program, launch.chip, launch.effects
        self.allowed = launch.findings.allowed
        self.assumption, self.peels, self._tensor = assumption, peels, tensor
        self._cores, self._routes = self.program.cores, dict[Hashable, Routes]()
        self.reads_tables = assumption is not None or peels or tensor is not None
        self.is_live = False
        """Whether all is proved but that there is no race on data."""
        self.needs: dict[Operation, Needs] = {}
        self.tables: set[Table] = set()
        """The tables whose entries were taken as symbols, or assumed."""
        self._decided: set[Operation] = set()
        """Ops of which it must be known whether they run, and how they are aligned."""
        self._pinned: set[Operation] = set()
        """Ops whose offsets and sizes must be exact as well."""
        self._allows_phases = tensor is None

    def refine(self, ops: set[Operation]) -> bool:
        """Take the next step of refinement for `ops`. False if there is none left."""
        if not ops <= self._decided:
            self._decided |= ops
        elif not self.read_tables():
            if ops <= self._pinned:
                may_help, self._allows_phases = self._allows_phases and self.took_phases, False
                return may_help
            self._pinned |= ops
        return True

    @property
    def has_unread_tables(self) -> bool:
        return not self.reads_tables and any(table.entries for table in self.tables)

    def destinations(self, event: TraceEvent, rectangle: fx.Rectangle, group: CoreGroup) -> Routes:
        numbers = tuple(map(event.number, rectangle))
        if (key := (event.op, numbers, group.cores)) not in self._routes:
            self._routes[key] = {
                core: destinations(
                    event.op, core, [affine.on_core(number, at) for number in numbers], self._cores
                )
                for at, core in enumerate(group.cores)
            }
        return self._routes[key]

    @property
    def barriers(self) -> list[Operation]:
        return [
            op for op, needs in self.needs.items() if any(isinstance(it, fx.Barrier) for it in needs.effects)
        ]

    @property
    def cases(self) -> int:
        """How many runs of a network to spend on the cases of its symbols."""
        return 1 if self.has_unread_tables else _CASES

    def read_tables(self) -> bool:
        """Have constant tables read from now on. False if that changes nothing."""
        changes = self.has_unread_tables
        self.reads_tables |= changes
        return changes

    def operands(self, op: Operation) -> Sequence[SSAValue] | None:
        if not isinstance(op, StatementOp):
            return None
        if (needs := self.needs.get(op)) is None:
            needs = self.needs[op] = Needs(op, self._effects(op), self._tensor)
        return (
            needs.operands if needs.effects or needs.drives_engine or isinstance(op, cb.PointerOp) else None
        )

    def exact(self, event: TraceEvent) -> Iterator[Number]:
        needs = self.needs[event.op]
        yield from map(event.number, needs.exact)
        for goal in needs.goal:
            yield _irregular_part(event.number(goal), isinstance(needs.effects[0], fx.SemaphoreWait))
        if needs.transfer and event.op in self._decided:
            source, target = (event.number(end.offset) for end in needs.transfer.ends)
            yield affine.remainder(source - target, alignment_of(event.op, self.chip))
        if event.op in self._pinned:
            yield from map(event.number, needs.bounded)

    def exact_by_core(self, event: TraceEvent) -> Iterator[Number]:
        return map(event.number, self.needs[event.op].by_core)

    def is_certain(self, op: Operation) -> bool:
        needs = self.needs[op]
        return bool(needs.exact or needs.goal or needs.by_core or self._tensor) or op in self._decided

    def allows_phases(self, events: Iterable[Operation]) -> bool:
        """Only for reads, which neither wait nor signal."""
        return self._allows_phases and all(isinstance(op, _READS) for op in events)

    def assumed(self, symbol: Number) -> Number:
        if isinstance(symbol, int) or not isinstance(
            table := next(iter(symbol.coefficients)).operands[0], Table
        ):
            return symbol
        self.tables.add(table)
        return symbol if self.assumption is None else min(self.assumption, symbol.most)


def _irregular_part(goal: Number, takes_entries: bool) -> Number:
    """Of a goal, all but its multiples of counters, and of table entries that are the same throughout."""
    for term in () if isinstance(goal, int) else goal.coefficients:
        if isinstance(goal, AffineExpr) and (
            term.kind is Kind.COUNTER or (takes_entries and term.has_data and not term.depths)
        ):
            goal = goal.without(term)
    return goal
