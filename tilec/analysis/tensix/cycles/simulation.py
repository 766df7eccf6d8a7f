"""Plays the traces of one launch against each other.

A thread runs until it needs something that another has yet to do. Buffers and semaphores carry their own
times, so the order of those turns does not matter. Only transfers, which queue for what cores share, wait
until every earlier one has started.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from functools import cache
from heapq import heappop, heappush
from itertools import count

from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.channels import Buffer, Semaphore
from tilec.analysis.tensix.cycles.compute import Compute, Stretches
from tilec.analysis.tensix.cycles.movers import Mover
from tilec.analysis.tensix.cycles.network import Network
from tilec.analysis.tensix.cycles.periods import Wiring
from tilec.analysis.tensix.cycles.steady import Team
from tilec.analysis.tensix.cycles.threads import Thread
from tilec.dialects import tensix
from tilec.dialects.kernel import Engine
from tilec.hardware.tensix import TensixChip

Traces = Mapping[tuple[tensix.Core, Engine], ev.Trace]


class Simulation:
    """`recording` keeps what a timeline needs. Without `extrapolating`, every iteration is played."""

    def __init__(
        self,
        program: tensix.ProgramOp,
        chip: TensixChip,
        traces: Traces,
        *,
        recording: bool = False,
        extrapolating: bool = True,
    ) -> None:
        self.program, self.chip, self.recording, self.extrapolating = program, chip, recording, extrapolating
        self.network = Network(chip)
        sizes = {op: op.pages for op in program.buffers}
        values = {op: op.initial for op in program.semaphores}
        self.buffers = {core: {op: Buffer(size) for op, size in sizes.items()} for core in program.cores}
        self.semaphores = {
            core: {op: Semaphore(value) for op, value in values.items()} for core in program.cores
        }
        totals_of = cache(ev.totals_of)
        moved = {
            key
            for (_, engine), trace in traces.items()
            if engine is not Engine.COMPUTE
            for key in totals_of(trace)
        }
        self.stretches = Stretches(set(sizes) - {key.channel for key in moved if isinstance(key, ev.Port)})
        self.totals: dict[Thread, ev.Totals] = {
            self._thread(core, engine, trace): totals_of(trace) for (core, engine), trace in traces.items()
        }
        self.threads = list(self.totals)
        teams = list((wiring := Wiring(self.totals)).teams())
        self.teams = [Team(members, wiring, len(teams) > 1) for members in teams]
        self.ready = deque(self.threads)
        self._turns: list[tuple[int, int, Thread]] = []
        self._tickets = count()

    def _thread(self, core: tensix.Core, engine: Engine, trace: ev.Trace) -> Thread:
        return Compute(self, core, trace) if engine is Engine.COMPUTE else Mover(self, core, trace, engine)

    def has_turn(self, thread: Thread) -> bool:
        """Whether no other thread can start a transfer earlier. If one can, `thread` is resumed later."""
        now, turns = thread.time + thread.team.skipped, self._turns
        if not self.ready and (not turns or now <= turns[0][0]):
            return True
        heappush(turns, (now, next(self._tickets), thread))
        return False

    def run(self) -> list[Thread]:
        """Play until nothing can move, and return the threads that are stuck."""
        ready, turns = self.ready, self._turns
        while ready or turns:
            next((ready.popleft() if ready else heappop(turns)[2]).steps, None)
        return [thread for thread in self.threads if not thread.done]
