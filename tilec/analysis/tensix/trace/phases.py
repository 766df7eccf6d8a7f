"""Traces a loop that depends on a remainder, its phase, for each range of that, so the loops around it stay rolled."""

from __future__ import annotations

import math
from functools import cache

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix.trace.nodes import Branch, CoreGroup, Trace
from tilec.analysis.tensix.trace.slices import Demand
from tilec.analysis.tensix.trace.tracer import Tracer, Varies
from tilec.dialects import tensix
from tilec.ir import affine
from tilec.ir.affine import CORES, AffineExpr, Kind


def summarize(program: tensix.ProgramOp, demand: Demand) -> list[CoreGroup]:
    """The traces of every kernel, for each group of cores that `demand` cannot tell apart."""
    return _PhaseTracer(program, demand).run()


class _PhaseTracer(Tracer):
    def __init__(self, program: tensix.ProgramOp, demand: Demand) -> None:
        super().__init__(program, demand)
        self._phases = cache(lambda loop: self.slice.phases_of(loop))

    def _op(self, op: Operation) -> Trace:
        return (isinstance(op, scf.ForOp) and self._by_phases(op)) or super()._op(op)

    def _by_phases(self, loop: scf.ForOp) -> Trace:
        """Trace partitioning: a branch for each range of a remainder's values in which the loop is alike."""
        events = (op for op in self.slice.events if loop.is_ancestor(op))
        must_decide = loop in self.slice.certain and self._decides_branches and not loop.results
        if not (must_decide and self.demand.allows_phases(events)):
            return ()
        ops = max(self._phases(loop), key=lambda ops: self._repeats(ops[0].results[0]), default=None)
        if ops is None or self._repeats(remainder := ops[0].results[0]) <= 1:
            return ()
        phase, self.demand.took_phases = self.values[remainder], True
        assert isinstance(phase, AffineExpr)

        def halves(values: range) -> Trace:
            is_high = affine.not_negative(phase - values[half := len(values) // 2])
            assert isinstance(is_high, AffineExpr)
            return (Branch(is_high, case(values[half:]), case(values[:half]), loop),)

        def case(values: range) -> Trace:
            which = affine.atom(Kind.OTHER, (object(),), 0, len(values) - 1, depths=[depth])
            self.values[remainder] = values.start + values.step * which
            self._ops(ops[1:])
            try:
                return self._loop(loop)
            except Varies as varies:
                if varies.depth != depth:
                    raise
            return halves(values)

        depth, self._decides_branches = len(self.open), False
        self.open.append(1)
        try:
            return halves(_values_of(phase))
        finally:
            self._decides_branches = True
            self.open.pop()
            self._ops(ops)

    def _repeats(self, value: SSAValue) -> float:
        """How often each value of a number comes about, on average."""
        if isinstance(number := self.values[value], int) or number.has_data or len(_values_of(number)) < 2:
            return 0
        times = (len(self.cores) if at == CORES else affine.most(self.open[at]) for at in number.depths)
        return math.prod(times) / len(_values_of(number))


def _values_of(number: AffineExpr) -> range:
    return range(
        number.least + (number.constant - number.least) % number.spacing, number.most + 1, number.spacing
    )
