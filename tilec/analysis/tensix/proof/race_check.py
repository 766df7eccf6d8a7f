"""Races on L1, and the transfers that only a handshake shows to be over.

The accesses to contended memory join the scripts, and vector clocks check them as the network runs. The first try
leaves buffers out of the order, so that only the kernels that share semaphores or memory run together, and one row
of a multicast stands for all. If that fails, all the kernels run with all their buffers.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial

from tilec.analysis.races import Races
from tilec.analysis.tensix.proof.accesses import Escaped, SharedMemory
from tilec.analysis.tensix.proof.cases import every_case
from tilec.analysis.tensix.proof.contention import Contention, shared_by
from tilec.analysis.tensix.proof.liveness import may_wait
from tilec.analysis.tensix.proof.memory import Doubts
from tilec.analysis.tensix.proof.refinement import Abstraction, PossibleFault
from tilec.analysis.tensix.proof.systems import clusters
from tilec.analysis.tensix.trace import CoreGroup
from tilec.dialects.kernel import Engine
from tilec.support.diagnostics import Error
from tilec.support.findings import Findings


class RaceCheck:
    def __init__(self, groups: Sequence[CoreGroup], abstraction: Abstraction, doubts: Doubts) -> None:
        self._groups, self._abstraction, self._program = groups, abstraction, abstraction.program
        self._contention = Contention(groups, abstraction, doubts)

    @cached_property
    def _passes_without_buffers(self) -> bool:
        return not (self._contention.watched or self._program.semaphores) or self._passes(self._contention)

    @property
    def signals_pass_without_buffers(self) -> bool:
        """Whether semaphores and barriers alone rule out every race on a semaphore."""
        return self._passes_without_buffers or self._passes(Contention(self._groups, self._abstraction, None))

    def _passes(self, contention: Contention) -> bool:
        with suppress(Error, Escaped):
            races: Races = {}
            make = partial(SharedMemory, contention, False, races)
            parts = clusters(contention.instances(has_queues=False), shared_by)
            return not any(every_case(each, make, self._abstraction.cases).stuck or races for each in parts)
        return False

    def check(self, findings: Findings) -> None:
        contention, abstraction = self._contention, self._abstraction
        # Liveness has checked the semaphores, but took a compute kernel for one thread.
        has_compute = any(kernel.engine is Engine.COMPUTE for kernel in self._program.kernels)
        if self._passes_without_buffers or not (contention.watched or contention.unflushed or has_compute):
            return
        instances, obstacle, races = contention.instances(has_queues=True), None, Races()
        try:
            for parts in clusters(instances, shared_by):
                stuck = every_case(
                    parts, partial(SharedMemory, contention, True, races), abstraction.cases
                ).stuck
                obstacle = obstacle or (may_wait(stuck[0]) if stuck else None)
        except Error as error:
            obstacle = error
        is_symbolic, possible = any(script.is_symbolic for script, _ in instances), Races()
        for ops, error in races.items():
            if ops & contention.from_data and not abstraction.has_unread_tables:
                findings.leave(f"{error.message}: it depends on data", error.position, error.kind)
            elif (is_symbolic or ops & contention.inexact) and not findings.allowed.covers(error):
                possible[ops] = error
            else:
                findings.add(error)
        if obstacle and obstacle.kind and not is_symbolic:
            raise obstacle
        if error := next(iter(possible.values()), obstacle):
            involved = (line.op for script, _ in instances for line in script.lines)
            ops = {*involved, *abstraction.barriers} if is_symbolic else set().union(*possible)
            raise PossibleFault(error, ops & abstraction.needs.keys())
