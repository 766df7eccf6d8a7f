"""The order of a tensor's transfers where semaphores give it, from one run of every core with exact addresses."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from xdsl.ir import SSAValue

from tilec.analysis.strided import Strided
from tilec.analysis.tensix.addresses import Launch, Scope, Site, Timeline, Transfers
from tilec.analysis.tensix.paging import paging_of
from tilec.analysis.tensix.proof.accesses import Logged, SharedMemory
from tilec.analysis.tensix.proof.cases import every_case
from tilec.analysis.tensix.proof.contention import Contention
from tilec.analysis.tensix.proof.refinement import Abstraction
from tilec.analysis.tensix.semantics import pages_of, route_of
from tilec.analysis.tensix.semaphores import Ambiguities
from tilec.analysis.tensix.trace import summarize
from tilec.dialects import noc
from tilec.dialects.kernel import Engine
from tilec.ir.affine import least
from tilec.ir.pieces import Rows
from tilec.support.diagnostics import Error


def by_semaphores(launch: Launch, tensor: SSAValue) -> list[Timeline] | None:
    """One for each run of the cases. None if data decides an address or a branch, or if the runs are too long."""
    abstraction, states = Abstraction(launch, tensor=tensor), list[SharedMemory]()
    with suppress(Error):
        contention = Contention(summarize(launch.program, abstraction), abstraction, None)
        instances = contention.instances(has_queues=True, tensor=tensor)

        def make(ambiguous: Ambiguities) -> SharedMemory:
            if ambiguous:  # the last run assumed too much, and this repeats it
                states.pop()
            states.append(SharedMemory(contention, True, {}, ambiguous))
            return states[-1]

        is_stuck = every_case(instances, make, abstraction.cases).stuck
        if not is_stuck and not any(
            it.event.op in contention.from_data for state in states for it in state.log
        ):
            stride = paging_of(tensor).page_stride(launch.chip)
            return [_timeline(state.log, stride) for state in states]
    return None


def _timeline(log: Sequence[Logged], stride: int) -> Timeline:
    sets, sites, rows = list[tuple[int, list[tuple[int, int]]]](), list[Site](), list[Logged]()
    for entry in log:
        event, pages = entry.event, pages_of(entry.event.op)
        loops = [(least(count), least(step) * stride) for count, step in event.repeats(pages.repeats)]
        if all(count > 0 for count, _ in loops):
            start = least(event.number(pages.page) * stride + event.number(pages.offset))
            sets.append((start, [*loops, (least(event.number(pages.size)), 1)]))
            sites.append(Site(event, Scope(entry.actor.kernel, [entry.actor.core])))
            rows.append(entry)
    places = np.array([(*it.actor.core, it.actor.kernel.engine is Engine.WRITER) for it in rows]).reshape(
        -1, 3
    )
    writes, order = (
        np.array([isinstance(it.event.op, noc.AsyncWriteOp) for it in rows], bool),
        np.arange(len(rows)),
    )

    nocs = [route_of(it.event.op).other_noc for it in rows]

    def is_after(later: int, earlier: int) -> bool:
        known, end = rows[later].known[2], rows[earlier].end
        is_same_way = rows[earlier].actor is rows[later].actor and nocs[earlier] == nocs[later]
        is_behind = writes[earlier] and is_same_way
        return is_behind or (end.component < len(known) and known[end.component] >= end.time)

    def follows(later: Rows, earlier: Rows) -> Rows:
        return np.fromiter(map(is_after, later, earlier), bool, len(later))

    return Timeline(Transfers(Strided.of(sets), sites, order, places, writes, order >= 0), order, follows)
