"""One launch: its cores are set up, and their kernels take turns until all end or none can go on."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
from xdsl.ir import SSAValue

from tilec.analysis.clocks import Components
from tilec.analysis.races import Races
from tilec.analysis.tensix.faults import Fault, describe_waits, name_of, on_cores
from tilec.analysis.tensix.layout import Memory, check_resources
from tilec.analysis.tensix.races import History
from tilec.analysis.tensix.semaphores import SIGNALS_KEPT
from tilec.dialects import tensix
from tilec.dialects.config import allowance_of
from tilec.dialects.kernel import Engine
from tilec.dialects.tensix import Core
from tilec.hardware.tensix import TensixChip
from tilec.interpreter.host import Run
from tilec.interpreter.tensix.cores import CoreSetup, LaunchState, Worker
from tilec.interpreter.tensix.exact import ExactMatrixUnit
from tilec.interpreter.tensix.l1 import Region
from tilec.interpreter.tensix.matrix_unit import MatrixUnit
from tilec.interpreter.tensix.memory import ShadowOrigins
from tilec.interpreter.tensix.races import ShardHistory, TensorHistory
from tilec.interpreter.tensix.rules import TensixTranslator
from tilec.interpreter.tensix.shards import Shards
from tilec.interpreter.tensix.tensors import PagedTensor
from tilec.interpreter.tensix.thread import KernelThread
from tilec.support.collector import collector_paused
from tilec.support.diagnostics import Error, Note, Position
from tilec.support.findings import Findings, reporting_to

_TURNS_PER_REPORT = 64


class Plan:
    """What is worked out once for a program and kept from run to run."""

    def __init__(self, program: tensix.ProgramOp, chip: TensixChip, shuffled: bool, exact: bool) -> None:
        tensix.check_split(program)
        check_resources(program, chip)
        self.declared, self.allowed = CoreSetup(program, chip), allowance_of(program)
        cores, sharing = self.declared.cores, self.declared.sharing
        unit = (ExactMatrixUnit if exact else MatrixUnit)(chip, program.fidelity, program.dest)
        self.translators = {
            kernel: TensixTranslator(kernel, unit, sharing, shuffled) for kernel in program.kernels
        }
        self.kernels = {kernel: kernel.cores for kernel in program.kernels}
        self.groups = [list(cores)] if sharing.crosses_cores else [[core] for core in cores]
        """Cores that must run together. Independent ones run one by one, so only one L1 is held at a time."""


class LaunchRun:
    def __init__(
        self, plan: Plan, run: Run, tensors: Mapping[SSAValue, PagedTensor], origins: ShadowOrigins
    ) -> None:
        self.plan, self.stats, self._progress = plan, run.stats, run.progress
        self._state = LaunchState(run.chip, run.stats, plan.declared, tensors, origins)
        seed = run.options.schedule_seed
        self._random = None if seed is None else random.Random(seed)
        self._races: Races = {}
        self._findings = Findings(plan.allowed)
        self._written = {tensors[value]: value for value in plan.declared.sharing.written}
        self._written_before = self.stats.dram_write_bytes
        self._components = Components(SIGNALS_KEPT if plan.declared.sharing.waits_for_minimum else 0)
        self._shadows = {
            owner: origins.number(f"bytes of {name_of(owner.over or owner)} that nothing had written", owner)
            for owner in plan.declared.regions
        }
        for owner in plan.declared.regions:
            if (tensor := owner.over) is not None:
                self._state.shards[tensor] = Shards(tensors[tensor], run.chip, partial(self._region, owner))

    def _region(self, owner: Memory, core: Core) -> Region:
        declared = self.plan.declared
        region = Region(owner, *declared.regions[owner], self._shadows[owner])
        if owner in declared.sharing.contended:
            kind = History if owner.over is None else ShardHistory
            region.history = kind(lambda: f"{name_of(owner)} on {on_cores([core])}", self._races)
        return region

    def _worker(self, core: Core) -> Worker:
        shards, declared = self._state.shards, self.plan.declared
        regions = {
            it: shards[it.over].on(core) if it.over else self._region(it, core) for it in declared.regions
        }
        return Worker(core, declared, regions)

    def run(self) -> None:
        for tensor, value in self._written.items():
            tensor.make_writable()
            tensor.history = TensorHistory(lambda value=value: name_of(value), self._races, tensor.stride)
        groups = list(self.plan.groups)
        if self._random is not None:
            self._random.shuffle(groups)
        try:
            with np.errstate(all="ignore"), collector_paused(), reporting_to(self._findings.tolerate):
                stuck = [thread for cores in groups for thread in self._run_together(cores)]
            if stuck:
                raise _deadlock(stuck)
        except Error as error:
            if error.kind != Fault.SEMAPHORE_RACE:
                self._report_races()
            raise
        self._report_races()
        self._state.blocks.clear()
        for tensor, value in self._written.items():
            if shards := self._state.shards.pop(value, None):
                shards.store()
            tensor.history = None
            tensor.drop_shadow_if_defined()
        self._state.shards.clear()

    def _report_races(self) -> None:
        """A data race does not stop the run: it explains later faults, and which comes first is up to the schedule."""
        for race in sorted(self._races.values(), key=lambda race: (race.position or Position(""), str(race))):
            self._findings.tolerate(race)

    def _run_together(self, cores: list[Core]) -> list[KernelThread]:
        """Run cores that may talk to one another, and return the kernels that could not finish."""
        state = self._state
        state.workers = {core: self._worker(core) for core in cores}
        ready: deque[KernelThread] = deque()
        late: deque[KernelThread] = deque()
        for kernel, kernel_cores in self.plan.kernels.items():
            for core in (core for core in cores if core in kernel_cores):
                thread = KernelThread(kernel, core, self._components, ready, late)
                thread.steps = self.plan.translators[kernel].steps(state, thread)
                ready.append(thread)
        threads = list(ready)
        self._take_turns(ready, late)
        stuck = [thread for thread in threads if thread.blocker is not None]
        self._components.clocks.clear()
        for worker in () if stuck else state.workers.values():
            worker.check_empty()
            worker.close()
        return stuck

    def _take_turns(self, ready: deque[KernelThread], late: deque[KernelThread]) -> None:
        turns, total = 0, sum(tensor.size for tensor in self._written) or 1
        while queue := ready or late:
            if self._random is not None:
                queue.rotate(self._random.randrange(len(queue)))
            thread = queue.popleft()
            try:
                thread.stopped_at = next(thread.steps, None)
            except (Error, ZeroDivisionError) as error:
                with self.plan.translators[thread.kernel].translation.locating_errors():
                    raise _on_core(error, thread, self.plan) from None
            if thread.stopped_at is not None and thread.blocker is None:
                ready.append(thread)
            if (turns := turns + 1) % _TURNS_PER_REPORT == 0:
                self._progress(min((self.stats.dram_write_bytes - self._written_before) / total, 1.0))


def _on_core(error: Exception, thread: KernelThread, plan: Plan) -> Exception:
    if isinstance(error, Error) and error.kind != Fault.SEMAPHORE_RACE and len(plan.declared.cores) > 1:
        error.notes.append(Note(f"in the {thread.kernel.engine} on {on_cores([thread.core])}", thread.kernel))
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
