"""Makes traces by symbolic execution: a loop's body runs once, on a counter that stands for every iteration.

When a number that is demanded turns out to vary, the outermost loop (or the group of cores) that it
varies with is divided, and each part is tried again. A loop is unrolled only if the number differs in every
iteration.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from itertools import chain

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from tilec.analysis.graphs import orbit
from tilec.analysis.tensix.trace.cuts import Cut, Fold, division_for, sides_for
from tilec.analysis.tensix.trace.nodes import UNCOUNTED, Branch, CoreGroup, Loop, Trace, TraceEvent
from tilec.analysis.tensix.trace.slices import Demand, KernelSlice, increment_of
from tilec.analysis.tensix.trace.tables import Table, entry_among
from tilec.dialects import cb, noc, tensix
from tilec.dialects.kernel.fields import WIDTH, WORD
from tilec.dialects.tile.memory import storage_of
from tilec.ir import affine
from tilec.ir.affine import CORES, AffineExpr, Kind, Number
from tilec.ir.arithmetic import Sign, integer_op
from tilec.ir.integers import yielded
from tilec.support.diagnostics import Error

_Inductions = dict[SSAValue, tuple[Number, Number]]
"""A loop's induction variables, as (start, step)."""


class UndecidedError(Error):
    """A demanded `number` depends on data; or, if that is None, would take too long to find."""

    def __init__(self, message: str, at: Operation, number: AffineExpr | None = None) -> None:
        super().__init__(message, at)
        self.op, self.number = at, number


class Varies(Exception):
    """Unwinds to the outermost loop that `number` varies with."""

    def __init__(self, number: AffineExpr) -> None:
        self.number, self.depth = number, min(number.depths)


class Tracer:
    """A value is held as an integer that is congruent to its word, and is `_read` where the sign matters."""

    def __init__(self, program: tensix.ProgramOp, demand: Demand) -> None:
        self.program, self.demand, self.budget = program, demand, demand.budget
        self.slices = {kernel: KernelSlice(kernel, demand) for kernel in program.kernels}
        self.table = cache(lambda tensor, below: Table(tensor, program, below))
        self.argument = cache(lambda op: op.by_core())
        self.values: dict[SSAValue, Number] = {}
        self.cores: Sequence[tensix.Core] = ()
        self._decides_branches = True
        self._common: dict[tensix.KernelOp, Trace] = {}
        """The traces that are the same for every group, as one object."""
        self.open: list[Number] = []
        """The trip count for each counter in use. Only a loop whose count is a constant can be divided."""

    def run(self) -> list[CoreGroup]:
        alike: defaultdict[tuple[tuple[tensix.KernelOp, ...], Hashable], list[tensix.Core]] = defaultdict(
            list
        )
        placed = [(kernel, kernel.cores) for kernel in self.program.kernels]
        declared = self.program.partial_declarations.values()
        for core in self.program.cores:
            kernels = tuple(kernel for kernel, cores in placed if core in cores)
            alike[kernels, tuple(core in cores for cores in declared)].append(core)
        groups = [group for (kernels, _), cores in alike.items() for group in self._groups(kernels, cores)]
        return sorted(groups, key=lambda group: group.cores)

    def _groups(self, kernels: Sequence[tensix.KernelOp], cores: Sequence[tensix.Core]) -> list[CoreGroup]:
        self.cores, traces = cores, dict[tensix.KernelOp, Trace]()
        try:
            for kernel in kernels:
                traces[kernel] = self._common.get(kernel) or self._kernel(kernel)
        except Varies as varies:
            sides: defaultdict[int, list[tensix.Core]] = defaultdict(list)
            for core, side in zip(cores, sides_for(varies.number) or range(len(cores)), strict=True):
                sides[side].append(core)
            return [group for side in sides.values() for group in self._groups(kernels, side)]
        return [CoreGroup(tuple(cores), traces)]

    def _kernel(self, kernel: tensix.KernelOp) -> Trace:
        self.slice, self.open, self._asks_core = self.slices[kernel], [], False
        self.values = dict(self.slice.constants)
        trace = self._block(kernel.body.block)
        if not self._asks_core:
            self._common[kernel] = trace
        return trace

    def _value(self, value: SSAValue) -> Number:
        if (number := self.values.get(value)) is None:
            raise UndecidedError("it uses a number from outside the kernel", next(iter(value.uses)).operation)
        return number

    def _read(self, value: SSAValue, sign: Sign) -> Number:
        """Data is taken not to make a sum or a product wrap. The proof warns wherever it could."""
        number = self._value(value)
        may_wrap = self._is_from_data(number) and (affine.least(number) < 0 or affine.most(number) >= WORD)
        return number if may_wrap else sign.read(number, WIDTH)

    def _operand(self, value: SSAValue) -> Number:
        """A loop's bound, or a field of a kernel op. One that comes from data is taken not to be negative."""
        number = self._value(value)
        return number if self._is_from_data(number) else Sign.SIGNED.read(number, WIDTH)

    def _is_from_data(self, number: Number) -> bool:
        if isinstance(number, int):
            return False
        lengths = (self.open[depth] for depth in number.depths if 0 <= depth < len(self.open))
        return number.has_data or any(
            isinstance(length, AffineExpr) and length.has_data for length in lengths
        )

    def _block(self, block: Block) -> Trace:
        return self._ops(self.slice.ops_of(block))

    def _ops(self, ops: Sequence[Operation]) -> Trace:
        self.budget -= 1 + len(ops)
        trace: list[TraceEvent | Loop | Branch] = []
        for at, op in enumerate(ops):
            trace += self._op(op)
            if isinstance(op, cb.ReadEntryOp) and self._is_partitioned(op):
                return *trace, self._by_cases(op, ops[at + 1 :])
        return tuple(trace)

    def _op(self, op: Operation) -> Trace:
        if isinstance(op, scf.ForOp):
            return self._loop(op)
        if isinstance(op, scf.IfOp):
            return self._branch(op)
        trace = (self._event(op),) if op in self.slice.events else ()
        if op.results and (result := op.results[0]) in self.slice.values:
            if row := integer_op(op):
                self.values[result] = row.symbolic(*[self._read(value, row.sign) for value in op.operands])
            else:
                self.values[result] = self._source(op)
        return trace

    def _is_partitioned(self, op: cb.ReadEntryOp) -> bool:
        entry = self.values.get(op.result, 0) if self.demand.peels and op.result in self.slice.values else 0
        return isinstance(entry, AffineExpr) and entry.has_data and entry.least == 0 and not op.below

    def _by_cases(self, op: cb.ReadEntryOp, rest: Sequence[Operation]) -> Branch:
        """Trace partitioning: the rest of a block once for an entry of at least 1, and once for 0."""
        entry, block = self.values[op.result], op.parent_block()
        assert isinstance(entry, AffineExpr) and block is not None
        (term,) = entry.coefficients
        is_positive = affine.not_negative(entry - 1)
        assert isinstance(is_positive, AffineExpr)
        self.values[op.result] = 1 + affine.atom(term.kind, term.operands, 0, term.most - 1, 1, term.depths)
        then, if_positive = self._ops(rest), {value: self.values.get(value) for value in yielded(block)}
        self.values[op.result] = 0
        otherwise = self._ops(rest)
        for value, number in if_positive.items():
            if number is not None:
                self.values[value] = affine.choice(is_positive, number, self.values[value])
        return Branch(is_positive, then, otherwise, op)

    def _event(self, op: Operation) -> TraceEvent:
        event = TraceEvent(op, {value: self._operand(value) for value in self.slice.events[op]})
        if any(isinstance(number, AffineExpr) for number in event.values.values()):
            for number in self.demand.exact(event):
                self._exactly(number, op)
            for number in self.demand.exact_by_core(event):
                self._by_core(number, op)
        return event

    def _decide(self, number: Number) -> None:
        """Make `number` constant by dividing the outermost loop or the cores that it varies with, if possible."""
        if isinstance(number, AffineExpr) and not number.has_data:
            depth = min(number.depths)
            if depth == CORES or isinstance(self.open[depth], int):
                raise Varies(number)

    def _exactly(self, number: Number, op: Operation) -> int:
        self._decide(number)
        if isinstance(number, AffineExpr):
            raise UndecidedError(f"a number that {op.name} needs depends on {number.source}", op, number)
        return number

    def _by_core(self, number: Number, op: Operation) -> Number:
        return number if isinstance(number, AffineExpr) and number.by_core else self._exactly(number, op)

    def _source(self, op: Operation) -> Number:
        """The result of an op that is not arithmetic."""
        self._asks_core |= not isinstance(op, tensix.CompileArgOp | cb.ReadEntryOp)
        match op:
            case tensix.CompileArgOp():
                return op.value
            case tensix.RuntimeArgOp():
                return affine.per_core(map(self.argument(op).__getitem__, self.cores))
            case tensix.CoreRowOp() | tensix.CoreColumnOp():
                return affine.per_core(core[isinstance(op, tensix.CoreColumnOp)] for core in self.cores)
            case tensix.ArrayGetOp():
                lists = [self.argument(op.array.owner)[core] for core in self.cores]
                entry = self._entry(lists, index := self._index(op.position))
                return entry_among(lists, index) if entry is None else entry
            case cb.ReadEntryOp() if (table := self.table(storage_of(op.table), op.below)).is_steady:
                index = self._index(op.entry)
                if table.entries is None or not (self.demand.reads_tables or table.has_negative_entries):
                    return self.demand.assumed(table.symbol(index, Kind.DATA))
                entry = self._entry([table.entries] * len(self.cores), index)
                return table.symbol(index, Kind.LOOKUP) if entry is None else entry
            case cb.ReadEntryOp() | noc.LocalLoadOp() | tensix.ReadTileValueOp():
                word = self._unknown(f"the word that {op.name} reads", 256 ** op.fields().get("width", 4))
                return self.demand.assumed(word)
        raise Error(f"a kernel cannot compute {op.name}", op, fix="use unsigned arithmetic on indices")

    def _unknown(self, source: str, limit: int = WORD) -> Number:
        """A number that is not known to equal any other, even itself on another core or at another time."""
        self._asks_core = True
        return affine.atom(Kind.DATA, (source, object()), 0, limit - 1, depths=range(CORES, len(self.open)))

    def _index(self, index: int | SSAValue) -> Number:
        return index if isinstance(index, int) else self._operand(index)

    def _entry(self, lists: Sequence[Sequence[int]], index: Number) -> Number | None:
        """An entry of each core's list. None if the index varies with a loop or with data."""
        if isinstance(index, AffineExpr) and not index.by_core:
            return None
        positions = [affine.on_core(index, at) for at in range(len(lists))]
        if not all(0 <= position < len(entries) for entries, position in zip(lists, positions, strict=True)):
            self._decide(index)
            return self._unknown("an entry past the end of its table")
        return affine.per_core(entries[position] for entries, position in zip(lists, positions, strict=True))

    def _branch(self, op: scf.IfOp) -> Trace:
        condition = self._value(op.cond)
        if op in self.slice.certain and self._decides_branches:
            self._decide(condition)
        if isinstance(condition, int):
            trace, results = self._arm(op, 0 if condition else 1)
        else:
            (then, if_true), (otherwise, if_false) = self._arm(op, 0), self._arm(op, 1)
            results = {key: affine.choice(condition, if_true[key], if_false[key]) for key in if_true}
            trace = (Branch(condition, then, otherwise, op),) if then or otherwise else ()
        self.values |= results
        return trace

    def _arm(self, op: scf.IfOp, which: int) -> tuple[Trace, dict[SSAValue, Number]]:
        if not op.regions[which].blocks:
            return (), {}
        trace = self._block(block := op.regions[which].block)
        pairs = zip(op.results, yielded(block), strict=True)
        return trace, {result: self._value(value) for result, value in pairs if result in self.slice.values}

    def _loop(self, op: scf.ForOp) -> Trace:
        start, step = Sign.SIGNED.read(self._value(op.lb), WIDTH), self._exactly(self._operand(op.step), op)
        if step <= 0:
            raise Error(f"this loop has a step of {step}, so it never ends", op, fix="use a positive step")
        count = affine.maximum(affine.quotient(self._operand(op.ub) - start + (step - 1), step), 0)
        if op in self.slice.certain:
            self._decide(count)
        index, *carried = op.body.block.args
        inductions: _Inductions = {index: (start, step)}
        others: dict[int, Number] = {}
        for position, argument in enumerate(carried):
            if argument not in self.slice.values:
                continue
            if increment := increment_of(op, position):
                inductions[argument] = (
                    self._value(op.iter_args[position]),
                    self._value(increment[0]) * increment[1],
                )
            else:
                others[position] = self._value(op.iter_args[position])
        trace = (
            self._carrying(op, inductions, count, others)
            if others
            else self._iterations(op, inductions, 0, count)
        )
        for position, result in enumerate(op.results):
            if induction := inductions.get(carried[position]):
                self.values[result] = induction[0] + induction[1] * count
            elif position in others:
                self.values[result] = others[position]
        return trace

    def _iteration(self, op: scf.ForOp, inductions: _Inductions, iteration: Number) -> Trace:
        if self.budget < 0:
            raise _too_long(op)
        for value, (start, step) in inductions.items():
            self.values[value] = start + step * iteration
        return self._block(op.body.block)

    def _iterations(
        self, op: scf.ForOp, inductions: _Inductions, first: Number, count: Number, period: int = 0
    ) -> Trace:
        """`count` iterations from `first` on; or with a `period`, so many runs of that many."""
        depth, trace = len(self.open), list[TraceEvent | Loop | Branch]()

        def run(iteration: Number) -> Trace:
            return (
                self._iterations(op, inductions, first + iteration * period, period)
                if period
                else self._iteration(op, inductions, first + iteration)
            )

        def rolled(done: int, length: Number) -> Trace:
            self.open.append(length)
            try:
                body = run(done + affine.counter(depth, affine.most(length)))
            finally:
                self.open.pop()
            return (Loop(length, body, depth, op),) if body else ()

        if isinstance(count, AffineExpr):
            peeled = min(count.least, 1) if self.demand.peels and count.has_data else 0
            return *self._iterations(op, inductions, first, peeled), *rolled(peeled, count - peeled)
        if count > sys.maxsize:
            raise _too_long(op)
        pending = [range(count)] if count else []
        while pending:
            part = pending.pop()
            try:
                trace += run(part.start) if len(part) == 1 else rolled(part.start, len(part))
            except Varies as varies:
                if varies.depth != depth or len(part) == 1:
                    raise
                match division_for(varies.number, depth, len(part)):
                    case Cut(at):
                        pending += part[at:], part[:at]
                    case Fold(length):
                        runs, scale = len(part) // length, period or 1
                        trace += self._iterations(
                            op, inductions, first + part.start * scale, runs, length * scale
                        )
                        pending += [part[runs * length :]] if len(part) % length else []
                    case None if len(part) > self.budget:
                        raise _too_long(op) from None
                    case None:
                        pending += (part[at : at + 1] for at in reversed(range(len(part))))
        return tuple(trace)

    def _carrying(
        self, op: scf.ForOp, inductions: _Inductions, count: Number, carried: dict[int, Number]
    ) -> Trace:
        """Unroll a loop that carries more than induction variables, until the carried values repeat."""
        block = op.body.block
        if isinstance(count, AffineExpr):
            for position in carried:
                carried[position] = self._unknown("a value that a loop carries")
                self.values[block.args[position + 1]] = carried[position]
            return self._iterations(op, inductions, 0, count)
        uses_counter, bodies = any(value in self.slice.values for value in inductions), list[Trace]()

        def step(_: object = None) -> tuple[Number, ...]:
            self.values |= {block.args[position + 1]: number for position, number in carried.items()}
            bodies.append(self._iteration(op, inductions, len(bodies)))
            carried.update({position: self._value(yielded(block)[position]) for position in carried})
            for number in carried.values():
                self._decide(number)
            return len(bodies) if uses_counter else 0, *carried.values()

        _, first = orbit((0, *carried.values()), step, count)
        if first is not None and len(bodies) < count:
            rounds, rest = divmod(count - first, len(bodies) - first)
            bodies[first:] = [(Loop(rounds, tuple(chain(*bodies[first:])), UNCOUNTED, op),)]
            for _ in range(rest):
                step()
        return tuple(chain(*bodies))


def _too_long(op: scf.ForOp) -> UndecidedError:
    return UndecidedError("the iterations of this loop differ, and are too many to follow one by one", op)
