"""What the cycles of a launch are spent on, and how well each of those costs is known."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cache, reduce
from operator import or_

from tilec.analysis.estimate import Basis
from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.routines import routine_of
from tilec.dialects import tensix
from tilec.hardware.tensix_routines import ROUTINE_CYCLES

Source = tuple[str, Basis]
DRAM_TRANSFERS: Source = "DRAM transfers", Basis.MEASURED


def cycles_by_source(traces: Iterable[ev.Trace]) -> Counter[Source]:
    """Each in the kernel that spends longest on it, if nothing were in its way."""

    @cache
    def spent(trace: ev.Trace) -> Counter[Source]:
        total = Counter[Source]()
        for event in trace:
            if isinstance(event, ev.Repeat):
                total.update({source: cycles * event.count for source, cycles in spent(event.body).items()})
            elif cycles := round(_cycles(event)):
                total[_source(event)] += cycles
        return total

    return reduce(or_, map(spent, dict.fromkeys(traces)), Counter[Source]())


def _cycles(event: ev.Event) -> float:
    match event:
        case ev.Transfer(route=route):
            return event.count * max(route.issue, event.size / route.bytes_per_cycle)
        case ev.Math():
            return max(event.unpack, event.math)
        case ev.Pack() | ev.Local():
            return event.cycles
        case _:
            return 0


def _source(event: ev.Event) -> Source:
    match event, event.op:
        case ev.Transfer(reach=reach), _ if reach and reach.in_dram:
            return DRAM_TRANSFERS
        case ev.Transfer(reach=reach), _ if reach and reach.width > 1:
            return "transfers spread over L1", Basis.ASSUMED
        case ev.Transfer(), _:
            return "transfers between cores", Basis.MEASURED
        case ev.Local(), _:
            return "a processor's own loads and stores", Basis.ASSUMED
        case _, tensix.MatmulBlockOp():
            return "matrix products", Basis.MEASURED
        case _, tensix.TilizeBlockOp() | tensix.PackUntilizeBlockOp() | tensix.PackRowsOp():
            return "tilizing and untilizing", Basis.MEASURED
        case _, tensix.VectorOp() as op:
            return routine_of(op), Basis.DERIVED if routine_of(op) in ROUTINE_CYCLES else Basis.ASSUMED
        case _, tensix.PackOp():
            return "packing", Basis.DERIVED
        case _, tensix.MathOp():
            return "the matrix unit's other ops", Basis.DERIVED
        case _:
            return "inits and changes of format", Basis.ASSUMED
