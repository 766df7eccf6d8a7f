"""The simulated chip. Its buffers and semaphores hold the times at which they changed, rather than data."""

from __future__ import annotations

from bisect import insort

from tilec.analysis.tensix.cycles.network import Interconnect
from tilec.analysis.tensix.engine import EngineState
from tilec.analysis.tensix.queues import PageCounter
from tilec.dialects import cb, tensix
from tilec.dialects.kernel.fields import WORD
from tilec.hardware.tensix import TensixChip


class Device:
    def __init__(self, program: tensix.ProgramOp, chip: TensixChip) -> None:
        self.chip, self.network = chip, Interconnect(chip)
        self.dst_sections = EngineState.at_start(program, chip).sections
        sizes = {op: op.pages for op in program.buffers}
        values = {op: op.initial for op in program.semaphores}
        self.backs = {core: {op: _back_of(op, size) for op, size in sizes.items()} for core in program.cores}
        """The producer's end of each buffer. Pushes and pops are stamped with their times."""
        self.semaphores = {
            core: {op: TimedSemaphore(value) for op, value in values.items()} for core in program.cores
        }


def _back_of(buffer: cb.BufferOp, capacity: int) -> PageCounter[int]:
    return PageCounter(buffer, capacity, is_back=True).connect(PageCounter(buffer, capacity, is_back=False))


class TimedSemaphore:
    """A value, and the updates on their way to it in order of arrival."""

    def __init__(self, value: int) -> None:
        self.value = value
        self.time = 0
        """When it took that value."""
        self._arriving: list[tuple[int, bool, int]] = []

    def send(self, arrival: int, value: int, adds: bool) -> None:
        insort(self._arriving, (arrival, adds, value))

    def value_at(self, time: int) -> int:
        while self._arriving and self._arriving[0][0] <= time:
            self._take_next()
        return self.value

    def set(self, time: int, value: int) -> None:
        self.value_at(time)
        self.time, self.value = time, value

    def time_of(self, value: int, exact: bool) -> int | None:
        """When a wait for `value` ends; None if what has been sent so far does not end it."""
        while self.value != value if exact else self.value < value:
            if not self._arriving:
                return None
            self._take_next()
        return self.time

    def _take_next(self) -> None:
        arrival, adds, value = self._arriving.pop(0)
        self.time, self.value = max(self.time, arrival), (self.value * adds + value) % WORD
