"""One execution of a launch: its cores are set up, and their kernels take turns until all end or none can go on."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from tilec.analysis.clocks import Components
from tilec.analysis.races import Races
from tilec.analysis.tensix.faults import Fault, describe_waits, name_of, on_cores
from tilec.analysis.tensix.layout import Memory
from tilec.analysis.tensix.races import History
from tilec.analysis.tensix.semaphores import SIGNALS_KEPT
from tilec.dialects.kernel import Engine
from tilec.dialects.tensix import Core
from tilec.interpreter.tensix.cores import LaunchState, Worker
from tilec.interpreter.tensix.l1 import Region
from tilec.interpreter.tensix.memory import unwritten
from tilec.interpreter.tensix.races import ShardHistory, TensorHistory
from tilec.interpreter.tensix.shards import Shards
from tilec.interpreter.tensix.thread import KernelThread
from tilec.interpreter.tensix.translator import KernelTranslator
from tilec.support.diagnostics import Error, Note, Position
from tilec.support.findings import Findings, reporting_to

_TURNS_PER_REPORT = 64


class Scheduler:
    def __init__(
        self,
        state: LaunchState,
        translators: Sequence[KernelTranslator],
        findings: Findings,
        finds_races: bool,
        seed: int | None,
    ) -> None:
        self._state, self._declared, self._findings = state, state.declared, findings
        self._translators = {translator.kernel: translator for translator in translators}
        self._cores = {kernel: set(kernel.cores) for kernel in self._translators}
        self._random, self._finds_races = None if seed is None else random.Random(seed), finds_races
        self._races: Races = {}
        self._written = {value: state.path.tensors[value] for value in self._declared.sharing.written}
        self._components = Components(SIGNALS_KEPT if self._declared.sharing.waits_for_minimum else 0)
        for owner in self._declared.allocations:
            if (tensor := owner.over) is not None:
                make, origin = partial(self._region, owner), unwritten(tensor, owner)
                state.shards[tensor] = Shards(state.path.tensors[tensor], state.chip, make, origin)

    def _region(self, owner: Memory, core: Core) -> Region:
        region = self._state.path.region(self._declared.allocations[owner])
        if self._finds_races and owner in self._declared.sharing.contended:
            kind = History if owner.over is None else ShardHistory
            region.history = kind(lambda: f"{name_of(owner)} on {on_cores([core])}", self._races)
        return region

    def _worker(self, core: Core) -> Worker:
        shards, owners = self._state.shards, self._declared.allocations
        regions = {it: shards[it.over].on(core) if it.over else self._region(it, core) for it in owners}
        return Worker(core, self._declared, regions)

    def run(self, progress: Callable[[float], None]) -> None:
        """Independent cores run one by one, so that only one L1 is held at a time."""
        for value, tensor in self._written.items() if self._finds_races else ():
            tensor.history = TensorHistory(partial(name_of, value), self._races, tensor.stride)
        cores, stats = list(self._declared.cores), self._state.stats
        groups = [cores] if self._declared.sharing.crosses_cores else [[core] for core in cores]
        if self._random is not None:
            self._random.shuffle(groups)
        before, total = stats.dram_write_bytes, sum(tensor.size for tensor in self._written.values()) or 1

        def report() -> None:
            progress(min((stats.dram_write_bytes - before) / total, 1.0))

        try:
            with reporting_to(self._findings.tolerate):
                stuck = [thread for cores in groups for thread in self._run_together(cores, report)]
            if stuck:
                raise _deadlock(stuck)
        except Error as error:
            if error.kind != Fault.SEMAPHORE_RACE:
                self._report_races()
            raise
        self._report_races()
        for value, tensor in self._written.items():
            if shards := self._state.shards.get(value):
                shards.store()
            tensor.history = None
        self._state.shards.clear()

    def _report_races(self) -> None:
        """A data race does not stop the run: it explains later faults, and which comes first is up to the schedule."""
        for race in sorted(self._races.values(), key=lambda race: (race.position or Position(""), str(race))):
            self._findings.tolerate(race)

    def _run_together(self, cores: list[Core], report: Callable[[], None]) -> list[KernelThread]:
        """Run cores that may talk to one another, and return the kernels that could not finish."""
        state = self._state
        state.workers = {core: self._worker(core) for core in cores}
        ready: deque[KernelThread] = deque()
        late: deque[KernelThread] = deque()
        for kernel, translator in self._translators.items():
            for core in (core for core in cores if core in self._cores[kernel]):
                thread = KernelThread(kernel, core, self._components, ready, late)
                thread.steps = translator.steps(state, thread)
                ready.append(thread)
        threads = list(ready)
        self._take_turns(ready, late, report)
        stuck = [thread for thread in threads if thread.blocker is not None]
        self._components.clocks.clear()
        for worker in () if stuck else state.workers.values():
            worker.check_empty()
            worker.close()
        return stuck

    def _take_turns(
        self, ready: deque[KernelThread], late: deque[KernelThread], report: Callable[[], None]
    ) -> None:
        turns = 0
        while queue := ready or late:
            if self._random is not None:
                queue.rotate(self._random.randrange(len(queue)))
            thread = queue.popleft()
            try:
                thread.stopped_at = next(thread.steps, None)
            except (Error, ZeroDivisionError) as error:
                with self._translators[thread.kernel].translation.locating_errors():
                    raise self._on_core(error, thread) from None
            if thread.stopped_at is not None and thread.blocker is None:
                ready.append(thread)
            if (turns := turns + 1) % _TURNS_PER_REPORT == 0:
                report()

    def _on_core(self, error: Exception, thread: KernelThread) -> Exception:
        if isinstance(error, Error) and error.kind != Fault.SEMAPHORE_RACE and len(self._declared.cores) > 1:
            error.notes.append(
                Note(f"in the {thread.kernel.engine} on {on_cores([thread.core])}", thread.kernel)
            )
        return error


def _deadlock(threads: Iterable[KernelThread]) -> Error:
    threads = sorted(threads, key=lambda it: (list(Engine).index(it.kernel.engine), it.core))
    waits = (
        (it.stopped_at, it.kernel.engine, it.blocker.describe(), [it.core]) for it in threads if it.blocker
    )
    return Fault.DEADLOCK(
        "deadlock: every kernel has either ended or is waiting",
        threads[0].stopped_at,
        "match each wait with a push or a signal, and give each buffer room for what must be in it at once",
        describe_waits(waits),
    )
