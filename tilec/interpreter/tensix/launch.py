"""One launch: its cores are set up, and their kernels take turns until all end or none can go on."""

from __future__ import annotations

import gc
import random
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import queues
from tilec.analysis.tensix.faults import Fault, name_of, on_cores
from tilec.analysis.tensix.layout import Memory, check_resources, owner_of, place_memories
from tilec.analysis.tensix.semaphores import Semaphore
from tilec.dialects import cb, tensix
from tilec.dialects.kernel import Engine
from tilec.dialects.tensix import Core
from tilec.hardware.tensix import TensixChip
from tilec.interpreter.host import Run
from tilec.interpreter.tensix.contents import Recent
from tilec.interpreter.tensix.dram import Tensor
from tilec.interpreter.tensix.l1 import Region
from tilec.interpreter.tensix.memory import Origins
from tilec.interpreter.tensix.network import Network
from tilec.interpreter.tensix.ordering import Clock, Event, History, Races, TensorHistory, Timelines
from tilec.interpreter.tensix.ports import Port, Scratch
from tilec.interpreter.tensix.rules import Kernel
from tilec.interpreter.tensix.semaphores import Waiter
from tilec.interpreter.tensix.sharing import Sharing
from tilec.interpreter.tensix.thread import Thread
from tilec.support.diagnostics import Error, Note, Position

_TURNS_PER_REPORT = 64


class Plan:
    """What is worked out once for a program and kept from run to run."""

    def __init__(self, program: tensix.ProgramOp, chip: TensixChip, shuffled: bool) -> None:
        tensix.check_split(program)
        check_resources(program, chip)
        self.cores, self.sharing = program.cores, Sharing(program)
        self.semaphores = program.semaphores
        placements = place_memories(program, chip)
        self.regions = {
            memory: (owner_of(memory), at.address, memory.size) for memory, at in placements.items()
        }
        self.buffers = {buffer: (buffer.pages, buffer.page_size) for buffer in program.buffers}
        self.translators = {
            kernel: Kernel(kernel, chip, self.sharing, shuffled) for kernel in program.kernels
        }
        self.kernels = {kernel: kernel.cores for kernel in program.kernels}
        self.groups = [list(self.cores)] if self.sharing.crosses_cores else [[core] for core in self.cores]
        """Cores that must run together. Those that never talk run one by one, in the memory of one."""


class Worker:
    """The L1 of one core, and what its kernels share there."""

    def __init__(self, core: Core, plan: Plan, origins: Mapping[Memory, int], races: Races) -> None:
        self.regions: dict[Memory, Region] = {}
        for memory, (owner, address, size) in plan.regions.items():
            region = self.regions.get(owner) or Region(memory, address, size, origins[memory])
            self.regions[memory] = region
            if memory in plan.sharing.contended:
                region.history = History(
                    lambda memory=memory: f"{name_of(memory)} on {on_cores([core])}", races
                )
        self.semaphores: list[Semaphore[Event]] = [
            Semaphore(semaphore, core) for semaphore in plan.semaphores
        ]
        self.ports: dict[tuple[cb.BufferOp, bool], Port] = {}
        for buffer, size in plan.buffers.items():
            front, back = (Port(buffer, *size, is_back, self.regions[buffer]) for is_back in (False, True))
            front.other, back.other = back, front
            self.ports[buffer, False], self.ports[buffer, True] = front, back

    def close(self) -> None:
        """Break the cycles among its parts, so that they and their memory go now and not at a collection."""
        for part in (*self.regions.values(), *self.ports.values(), *self.semaphores):
            vars(part).clear()

    def check_empty(self) -> None:
        for (buffer, is_back), back in self.ports.items():
            if is_back and back.total != back.other.total:
                raise queues.pages_left(buffer, buffer, back.total, back.other.total)


@dataclass
class Context:
    """Where a translated kernel finds the things that it names."""

    launch: Launch
    core: Worker
    thread: Thread
    network: Network

    def port(self, buffer: cb.BufferOp, is_back: bool) -> Port:
        if self.thread.kernel in self.launch.plan.sharing.owners.get((buffer, is_back), ()):
            return self.core.ports[buffer, is_back]
        return Port(buffer, buffer.pages, buffer.page_size, is_back, self.core.regions[buffer])

    def scratch(self, scratch: cb.ScratchOp) -> Scratch:
        return Scratch(self.core.regions[scratch])

    def tensor(self, tensor: SSAValue) -> Tensor:
        return self.launch.tensors[tensor]

    def waiter(self, semaphore: int) -> Waiter:
        return Waiter(self.core.semaphores[semaphore], self.thread)


class Launch:
    def __init__(self, plan: Plan, run: Run, tensors: Mapping[SSAValue, Tensor], origins: Origins) -> None:
        self.plan, self.tensors, self.origins = plan, tensors, origins
        self.chip, self.stats, self._progress = run.chip, run.stats, run.progress
        seed = run.options.schedule_seed
        self._random = None if seed is None else random.Random(seed)
        self.cores: dict[Core, Worker] = {}
        self._races: Races = {}
        self.blocks = Recent()
        self._written = {tensors[value]: value for value in plan.sharing.written}
        self._written_before = self.stats.dram_write_bytes
        self._timelines = Timelines()
        self._shadows = {
            memory: origins.number(f"bytes of {name_of(owner_of(memory))} that nothing had written", memory)
            for memory in plan.regions
        }

    def run(self) -> None:
        for tensor, value in self._written.items():
            tensor.make_writable()
            tensor.history = TensorHistory(lambda value=value: name_of(value), self._races, tensor.stride)
        groups = list(self.plan.groups)
        if self._random is not None:
            self._random.shuffle(groups)
        try:
            with np.errstate(all="ignore"), _collector_paused():
                stuck = [thread for cores in groups for thread in self._run_together(cores)]
            if stuck:
                raise _deadlock(stuck)
        except Error as error:
            if error.kind == Fault.SEMAPHORE_RACE or not self._races:
                raise
        # A race for bytes does not stop the run, so that its cause is reported rather than whichever came first.
        if self._races:
            raise min(self._races.values(), key=lambda race: (race.position or Position(""), str(race)))
        self.blocks.clear()
        for tensor in self._written:
            tensor.history = None
            tensor.drop_shadow_if_defined()

    def _run_together(self, cores: list[Core]) -> list[Thread]:
        """Run cores that may talk to one another, and return the kernels that could not finish."""
        self.cores = {core: Worker(core, self.plan, self._shadows, self._races) for core in cores}
        ready: deque[Thread] = deque()
        late: deque[Thread] = deque()
        for kernel, kernel_cores in self.plan.kernels.items():
            for core in (core for core in cores if core in kernel_cores):
                thread = Thread(kernel, Clock(core, self._timelines), ready, late)
                context = Context(self, self.cores[core], thread, Network(self, thread))
                thread.steps = self.plan.translators[kernel].steps(context)
                ready.append(thread)
        threads = list(ready)
        self._take_turns(ready, late)
        stuck = [thread for thread in threads if thread.blocker is not None]
        self._timelines.clocks.clear()
        for worker in () if stuck else self.cores.values():
            worker.check_empty()
            worker.close()
        return stuck

    def _take_turns(self, ready: deque[Thread], late: deque[Thread]) -> None:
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


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A launch makes millions of objects that die by themselves, and Python would keep searching them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _on_core(error: Exception, thread: Thread, plan: Plan) -> Exception:
    if isinstance(error, Error) and error.kind != Fault.SEMAPHORE_RACE and len(plan.cores) > 1:
        error.notes.append(Note(f"in the {thread.kernel.engine} on {on_cores([thread.core])}", thread.kernel))
    return error


def _deadlock(threads: Iterable[Thread]) -> Error:
    """Who waits where for what, with cores that wait alike named together."""
    alike: dict[tuple[Operation | None, str, str], list[Core]] = {}
    for thread in sorted(threads, key=lambda it: (list(Engine).index(it.kernel.engine), it.core)):
        assert thread.blocker is not None
        wait = thread.stopped_at, thread.kernel.engine, thread.blocker.describe()
        alike.setdefault(wait, []).append(thread.core)
    notes = [
        Note(f"the {who} on {on_cores(cores)} waits {what}", op) for (op, who, what), cores in alike.items()
    ]
    return Fault.DEADLOCK(
        "deadlock: every kernel has either ended or is waiting",
        next(iter(alike))[0],
        "match each wait with a push or a signal, and give each buffer room for what must be in it at once",
        notes,
    )
