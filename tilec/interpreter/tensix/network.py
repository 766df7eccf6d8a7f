"""The NoC, as one reader or writer drives it. Each transfer lands at once, which is right for a proved launch.

A transfer has a near end in local L1, and a far end in a tensor or on a core. Each is located first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from xdsl.ir import Operation

from tilec.analysis.footprints import Pattern
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.effects import L1Slice, Route
from tilec.analysis.tensix.layout import Memory as L1Memory
from tilec.analysis.tensix.semaphores import Semaphore
from tilec.dialects import noc
from tilec.dialects.kernel.fields import WORD
from tilec.dialects.tensix import Core
from tilec.interpreter.tensix.cores import LaunchState, Worker
from tilec.interpreter.tensix.memory import Bytes, Origin, Runs
from tilec.interpreter.tensix.semaphores import Sleeper
from tilec.interpreter.tensix.shards import Shards
from tilec.interpreter.tensix.tensors import PagedTensor
from tilec.interpreter.tensix.thread import KernelThread

Rectangle = tuple[int, ...]
"""The values of an `effects.Rectangle`."""


class Noc:
    def __init__(self, launch: LaunchState, thread: KernelThread) -> None:
        self.launch, self.thread, self.stats = launch, thread, launch.stats
        self._reached: dict[tuple[int, Rectangle], list[tuple[Worker, Any]]] = {}

    def pages(self, tensor: PagedTensor, page: int, offset: int, far: Pattern, op: noc.PageOp) -> Runs:
        runs = Runs(tensor, page * tensor.stride + offset, far)
        if offset < 0 or not 0 < far.size <= tensor.stride - offset:
            raise transfers.outside_page(op, op.tensor, tensor.paging, offset, far.size)
        if runs.low < 0 or runs.high > tensor.size:
            beyond = runs.low if runs.low < 0 else runs.high - 1
            raise transfers.no_such_page(op, op.tensor, tensor.paging, beyond // tensor.stride)
        if far.repeats:
            self.stats.ops[op.name] += far.runs - 1
        return runs

    def remote(self, cores: Rectangle, memory: L1Memory, start: int, far: Pattern, op: Operation) -> Runs:
        """On the first of the cores."""
        return self.reach(cores, op)[0][0].areas[memory].locate(start, far, op)

    def read_pages(
        self, source: Runs, target: Runs, offset: int, op: Operation, route: Route, origin: Origin
    ) -> None:
        tensor = source.memory
        self.stats.dram_read_bytes += source.pattern.bytes * tensor.in_dram
        self.read(source, target, offset, op, route, lambda: tensor.fetch(source, origin))

    def read_l1(self, source: Runs, target: Runs, op: Operation, route: Route) -> None:
        self.read(source, target, source.memory.address + source.start, op, route, source.load)

    def read(
        self, source: Runs, target: Runs, address: int, op: Operation, route: Route, load: Callable[[], Bytes]
    ) -> None:
        """`address` is the source's, as far as alignment can tell."""
        target.store(load())

    def write_pages(self, target: Runs, source: Runs, offset: int, op: Operation, route: Route) -> None:
        self.stats.dram_write_bytes += source.pattern.bytes * target.memory.in_dram
        self.write([(target, source)], source, offset, op, route)

    def move_in_shards(
        self, shards: Shards, far: Runs, near: Runs, offset: int, op: Operation, route: Route
    ) -> None:
        """A read or a write of pages that are held in `shards` for now."""
        if isinstance(op, noc.AsyncWriteOp):
            self.write(shards.divide(far, near), near, offset, op, route)
        else:
            for source, target in shards.divide(far, near):
                self.read(source, target, offset, op, route, source.load)

    def write(
        self, parts: Iterable[tuple[Runs, Runs]], whole: Runs, address: int, op: Operation, route: Route
    ) -> None:
        """Each part is a target in a tensor, and its source in `whole`."""
        for target, source in parts:
            target.store(source.load())

    def write_l1(
        self, first: Runs, source: Runs, cores: Rectangle, far: L1Slice, op: Operation, route: Route
    ) -> None:
        """`first` is the target on the first of the cores."""
        bytes = source.load()
        for core, _ in self.reach(cores, op):
            Runs(core.areas[far.memory].region, first.start, first.pattern).store(bytes)

    def semaphores(
        self, cores: Rectangle, target: noc.SemaphoreOp, op: Operation
    ) -> list[tuple[Semaphore, Any]]:
        return [(core.semaphores[target], path) for core, path in self.reach(cores, op)]

    def waiter(self, semaphore: Semaphore) -> Any:
        return Sleeper(semaphore, self.thread)

    def set_semaphore(self, semaphore: Semaphore, value: int, op: Operation) -> None:
        semaphore.value = value % WORD
        sleeper: Any
        for sleeper in semaphore.watches:
            sleeper.look()

    def raise_semaphore(self, semaphore: Semaphore, amount: int, op: Operation) -> None:
        self.set_semaphore(semaphore, semaphore.value + amount, op)

    def send_value(
        self, targets: Iterable[tuple[Semaphore, Any]], value: int, adds: bool, op: Operation, route: Route
    ) -> None:
        for target, _ in targets:
            self.set_semaphore(target, target.value * adds + value, op)

    def copy_semaphore(
        self, source: Any, targets: Iterable[tuple[Semaphore, Any]], op: Operation, route: Route
    ) -> None:
        self.send_value(targets, source.semaphore.value, False, op, route)

    def check_idle(self) -> None:
        """Nothing is ever in flight."""

    def paths(self, targets: Iterable[Core], op: Operation) -> list[Any]:
        """Nor does it matter which way a transfer takes."""
        return [None for _ in targets]

    def reach(self, cores: Rectangle, op: Operation) -> list[tuple[Worker, Any]]:
        """The cores that a remote op reaches, and the path to each."""
        if (paths := self._reached.get((id(op), cores))) is None:
            reached = transfers.destinations(op, self.thread.core, cores, self.launch.declared.cores)
            paths = list(
                zip(map(self.launch.workers.__getitem__, reached), self.paths(reached, op), strict=True)
            )
            self._reached[id(op), cores] = paths
        return paths
