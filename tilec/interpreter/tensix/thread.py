"""One kernel running on one core, and the transfers that it has in flight."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from xdsl.ir import Operation

from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import Fault
from tilec.dialects.tensix import KernelOp
from tilec.interpreter.tensix.contents import Content
from tilec.interpreter.tensix.memory import Pattern, Runs
from tilec.interpreter.tensix.ordering import Clock

if TYPE_CHECKING:
    from tilec.interpreter.tensix.ports import Port, Scratch


class Blocker(Protocol):
    def describe(self) -> str:
        """What a kernel is waiting for, to follow the word "waits"."""
        ...


class Thread:
    """`steps` is the translated kernel: it yields an op when it must wait there, or may give way."""

    def __init__(self, kernel: KernelOp, clock: Clock, ready: deque[Thread], late: deque[Thread]) -> None:
        self.kernel, self.clock, self.core = kernel, clock, clock.core
        self._ready, self._late = ready, late
        self.steps: Iterator[Operation] = iter(())
        self.stopped_at: Operation | None = None
        self.blocker: Blocker | None = None
        self.reads: list[tuple[Runs, Operation, Runs | Content]] = []
        """(target, op, source) of each read that has not landed."""
        self.unflushed: list[tuple[Runs, Operation]] = []

    def wake(self, late: bool = False) -> None:
        """A `late` kernel runs only when no other can, by when it has been sent all that it could be."""
        self.blocker = None
        (self._late if late else self._ready).append(self)

    def touch(self, port: Port | Scratch, start: int, pattern: Pattern, writes: bool, op: Operation) -> Runs:
        """Check an access to local L1 that is over at once."""
        if pattern.size < 1:
            raise Fault.OUT_OF_BOUNDS(
                f"this touches {pattern.size} bytes", op, "touch at least one, or skip it"
            )
        runs = Runs(region := port.region, start, pattern)
        port.check_access(runs.low, runs.high, op)
        if self.reads or self.unflushed:
            self.check_in_flight(runs, writes, op)
        if region.history is not None:
            region.history.record(runs, writes, self.clock.now(op))
        return runs

    def check_in_flight(self, runs: Runs, changes: bool, op: Operation) -> None:
        """Check that no read is filling `runs`, and if they may change, that no write is sending them."""
        memory, low, high = runs.memory, runs.low, runs.high
        for target, read, _ in self.reads:
            if target.memory is memory and target.low < high and low < target.high and target.overlaps(runs):
                raise transfers.read_in_flight(op, memory.declaration, read)
        for source, write in self.unflushed if changes else ():
            if source.overlaps(runs):
                raise transfers.write_in_flight(op, memory.declaration, write)
