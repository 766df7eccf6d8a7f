"""Buffers and semaphores, holding the times at which things were put in them rather than data."""

from __future__ import annotations

from bisect import insort
from collections import deque
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tilec.analysis.tensix.cycles.threads import Thread


class Pages:
    """Pages that one end of a buffer has handed to the other, oldest first, as runs of (pages, time)."""

    def __init__(self, pages: int = 0) -> None:
        self.runs = deque([(pages, 0)] if pages else [])
        self.sleepers: list[Thread] = []

    def add(self, pages: int, time: int) -> None:
        self.runs.append((pages, time))

    def time_of(self, pages: int) -> int | None:
        """When the first `pages` pages were there; None if they have not been handed over yet."""
        for run, time in self.runs:
            if (pages := pages - run) <= 0:
                return time
        return None if pages else 0

    def remove(self, pages: int) -> None:
        runs = self.runs
        while pages > 0 and runs:
            run, time = runs.popleft()
            if (pages := pages - run) < 0:
                runs.appendleft((-pages, time))


class Buffer:
    def __init__(self, capacity: int) -> None:
        self.filled, self.free = Pages(), Pages(capacity)
        self.changes: list[tuple[int, int]] = []
        """For a timeline: (time, pages pushed or minus pages popped)."""
        self.producer: Thread | None = None


class Semaphore:
    def __init__(self, value: int) -> None:
        self.value = value
        self.time = 0
        """When it took that value."""
        self.sleepers: list[Thread] = []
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
        self.time, self.value = max(self.time, arrival), self.value * adds + value
