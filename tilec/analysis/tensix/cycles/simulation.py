"""Sets up the threads of one launch, and plays them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.balance import DataflowGraph
from tilec.analysis.tensix.cycles.compute import Compute, Segments
from tilec.analysis.tensix.cycles.device import Device
from tilec.analysis.tensix.cycles.extrapolation import Extrapolator
from tilec.analysis.tensix.cycles.movers import Mover
from tilec.analysis.tensix.cycles.threads import Component, Scheduler, Thread
from tilec.dialects import tensix
from tilec.dialects.kernel import Engine
from tilec.hardware.tensix import TensixChip

Traces = Mapping[tuple[tensix.Core, Engine], ev.Trace]


def simulate(
    program: tensix.ProgramOp, chip: TensixChip, traces: Traces, *, recording: bool, extrapolating: bool
) -> dict[Thread, ev.Totals]:
    """The threads when none can move any more, each with the totals of its trace.

    `recording` keeps what a timeline needs. Without `extrapolating`, every iteration is played.
    """
    device, scheduler, totals_of = Device(program, chip), Scheduler(recording), cache(ev.totals_of)
    movers = {trace for (_, engine), trace in traces.items() if engine is not Engine.COMPUTE}
    moved = {key.channel for trace in movers for key in totals_of(trace) if isinstance(key, ev.Port)}
    segments = Segments([buffer for buffer in program.buffers if buffer not in moved])
    totals: dict[Thread, ev.Totals] = {}
    for (core, engine), trace in traces.items():
        if engine is Engine.COMPUTE:
            totals[Compute(device, scheduler, core, trace, segments)] = totals_of(trace)
        else:
            totals[Mover(device, scheduler, core, trace, engine)] = totals_of(trace)
    graph = DataflowGraph(totals)
    for threads in (components := graph.components()):
        component, extrapolator = Component(), Extrapolator(threads, graph, is_contended=len(components) > 1)
        for thread in threads:
            thread.component = component
            thread.after_iteration = extrapolator.after_iteration if extrapolating else None
    scheduler.run(totals)
    return totals
