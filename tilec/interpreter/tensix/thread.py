"""One kernel running on one core, and the transfers that it has in flight."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import Protocol

from xdsl.ir import Operation

from tilec.analysis.clocks import Components, Epoch
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.effects import Route
from tilec.analysis.tensix.threads import ThreadClocks
from tilec.dialects.tensix import Core, KernelOp
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.tiles import Block
from tilec.support.findings import report


class Blocker(Protocol):
    def describe(self) -> str:
        """What a kernel is waiting for, to follow the word "waits"."""
        ...


class KernelThread:
    """`steps` is the translated kernel: it yields an op where it blocks, or lets another kernel run."""

    def __init__(
        self,
        kernel: KernelOp,
        core: Core,
        components: Components,
        ready: deque[KernelThread],
        late: deque[KernelThread],
    ) -> None:
        self.kernel, self.core, self.clocks = kernel, core, ThreadClocks(kernel, core, components)
        self.clock = self.clocks.unpacker
        self._ready, self._late = ready, late
        self.steps: Iterator[Operation] = iter(())
        self.stopped_at: Operation | None = None
        self.blocker: Blocker | None = None
        self.reads: list[tuple[Runs, Operation, Callable[[], Block], Route]] = []
        """(target, op, what loads the source, route) of each read that has not landed."""
        self.unflushed: list[tuple[Runs, Operation, Epoch | None, Route]] = []
        """(source, op, departure, route) of each write that is not flushed. One to a tensor may have no departure."""

    def wake(self, late: bool = False) -> None:
        """A `late` kernel runs only when no other can, so that its wait sees every signal that could end it."""
        self.blocker = None
        (self._late if late else self._ready).append(self)

    def check_in_flight(self, runs: Runs, changes: bool, op: Operation) -> None:
        """Check that no read is filling `runs`, and if they may change, that no write is sending them."""
        memory, low, high = runs.memory, runs.low, runs.high
        for target, read, _, _ in self.reads:
            if target.memory is memory and target.low < high and low < target.high and target.overlaps(runs):
                report(transfers.read_in_flight(op, memory.declaration, read))
        for source, write, departure, _ in self.unflushed if changes else ():
            is_shared = source.memory is memory and source.overlaps(runs)
            if is_shared and not (departure and self.clock.now(op).follows(departure)):
                report(transfers.write_in_flight(op, memory.declaration, write))

    def forget_departed(self) -> None:
        """A kernel that relies on answers never flushes, so this keeps `unflushed` short."""
        self.unflushed[:] = (
            it for it in self.unflushed if not (it[2] and self.clock.now(it[1]).follows(it[2]))
        )
