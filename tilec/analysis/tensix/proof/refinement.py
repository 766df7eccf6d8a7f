"""The abstraction that the proof asks of a trace, and its refinement.

At first only counts of pages and signals are exact. After a possible fault, the ops involved get, in this order:
exact control flow and alignment; the entries of constant tables; and exact offsets and sizes. Each step cuts or
unrolls more loops, so it is taken only when the one before was not enough.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.engine import drives_engine, operands_that_matter
from tilec.analysis.tensix.semantics import effects_of
from tilec.analysis.tensix.trace import Demand, Number, TraceEvent
from tilec.analysis.tensix.trace.tables import Table
from tilec.analysis.tensix.transfers import alignment_of
from tilec.dialects import cb, tensix
from tilec.dialects.kernel import StatementOp
from tilec.hardware.tensix import TensixChip
from tilec.ir import affine
from tilec.support.diagnostics import Error


class PossibleFault(Exception):
    """`error` could not be ruled out, but might be if more were known about `ops`."""

    def __init__(self, error: Error, ops: Iterable[Operation]) -> None:
        self.error, self.ops = error, set(ops)


class Needs:
    """An op's effects, and its numbers by what the proof needs of them."""

    def __init__(self, op: StatementOp) -> None:
        self.effects = effects_of(op)
        self.exact: list[fx.Amount] = []
        self.by_core: list[fx.Amount] = []
        self.bounded: list[fx.Amount] = [op.entry] if isinstance(op, cb.ReadEntryOp) else []
        """Numbers whose range is enough, until refinement asks for more."""
        self.transfer: fx.Transfer | None = None
        self.drives_engine = drives_engine(op)
        if isinstance(op, tensix.ComputeOp):
            self.exact += operands_that_matter(op)
        for effect in self.effects:
            self._add(effect)
        offsets = [self.transfer.far.offset] if self.transfer else []
        amounts = (*self.exact, *self.by_core, *self.bounded, *offsets)
        self.operands = list(dict.fromkeys(value for amount in amounts for value in fx.values_in(amount)))

    def _add(self, part: Any) -> None:
        match part:
            case fx.Queue(_, number) | fx.SemaphoreWait(_, number) | fx.SemaphoreSet(_, number):
                self.exact.append(number)
            case fx.Increment(_, number, cores):
                self.exact.append(number)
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
    """With an `assumption`, every entry of a table that only a run could read is taken to be that number."""

    def __init__(self, chip: TensixChip, assumption: int | None = None) -> None:
        self.chip, self.assumption, self.reads_tables = chip, assumption, assumption is not None
        self.needs: dict[Operation, Needs] = {}
        self.tables: set[Table] = set()
        """The tables whose entries were taken as symbols, or assumed."""
        self._decided: set[Operation] = set()
        """Ops of which it must be known whether they run, and how they are aligned."""
        self._pinned: set[Operation] = set()
        """Ops whose offsets and sizes must be exact as well."""

    def refine(self, ops: set[Operation]) -> bool:
        """Take the next step of refinement for `ops`. False if there is none left."""
        if not ops <= self._decided:
            self._decided |= ops
        elif not self.read_tables():
            if ops <= self._pinned:
                return False
            self._pinned |= ops
        return True

    @property
    def has_unread_tables(self) -> bool:
        return not self.reads_tables and any(table.entries for table in self.tables)

    def read_tables(self) -> bool:
        """Have constant tables read from now on. False if that changes nothing."""
        changes = self.has_unread_tables
        self.reads_tables |= changes
        return changes

    def operands(self, op: Operation) -> Sequence[SSAValue] | None:
        if not isinstance(op, StatementOp):
            return None
        if (needs := self.needs.get(op)) is None:
            needs = self.needs[op] = Needs(op)
        return (
            needs.operands if needs.effects or needs.drives_engine or isinstance(op, cb.PointerOp) else None
        )

    def exact(self, event: TraceEvent) -> Iterator[Number]:
        needs = self.needs[event.op]
        yield from map(event.number, needs.exact)
        if needs.transfer and event.op in self._decided:
            source, target = (event.number(end.offset) for end in needs.transfer.ends)
            yield affine.remainder(source - target, alignment_of(event.op, self.chip))
        if event.op in self._pinned:
            yield from map(event.number, needs.bounded)

    def exact_by_core(self, event: TraceEvent) -> Iterator[Number]:
        return map(event.number, self.needs[event.op].by_core)

    def is_certain(self, op: Operation) -> bool:
        return bool(self.needs[op].exact or self.needs[op].by_core) or op in self._decided

    def assumed(self, symbol: Number) -> Number:
        if isinstance(symbol, int) or not isinstance(
            table := next(iter(symbol.coefficients)).operands[0], Table
        ):
            return symbol
        self.tables.add(table)
        return symbol if self.assumption is None else min(self.assumption, symbol.most)
