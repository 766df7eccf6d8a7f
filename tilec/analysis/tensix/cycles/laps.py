"""A loop that a thread is in, and what its recent iterations cost."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from tilec.analysis.tensix.cycles.events import Repeat

_MOST_MARKS = 4096


class Mark(NamedTuple):
    """Where a thread stood at the end of an iteration. The time includes what was skipped."""

    done: int
    time: int
    account: Mapping[Hashable, float]


class Lap:
    def __init__(self, loop: Repeat) -> None:
        self.loop = loop
        self.left = loop.count
        """Iterations that have not begun."""
        self.done = 0
        self.marks: list[Mark] = []
        self._last_skip = self._first_since_skip = 0

    def finish_one(self, time: int, account: Mapping[Hashable, float]) -> None:
        self.done += 1
        self.marks.append(Mark(self.done, time, account))
        if len(self.marks) > _MOST_MARKS:
            del self.marks[: _MOST_MARKS // 2]

    def skip(self, iterations: int) -> None:
        self.left -= iterations
        self.done += iterations
        self._last_skip, self._first_since_skip = iterations, self.done + 1

    def spans_skips(self, iterations: int) -> bool:
        """Whether a period of so many iterations holds shorter ones that are skipped."""
        return 0 < self._last_skip < iterations

    def periods_seen(self, iterations: int) -> int:
        if not self.marks:
            return 0
        first = max(self.marks[0].done, 0 if self.spans_skips(iterations) else self._first_since_skip)
        return (self.marks[-1].done - first) // iterations

    def pace(self, iterations: int) -> float:
        """Cycles for each of the last so many iterations."""
        before, after = self._around(iterations)
        return (after.time - before.time) / (after.done - before.done)

    def costs(self, iterations: int) -> dict[Hashable, float]:
        """What each of the last so many iterations added to the account."""
        before, after = self._around(iterations)
        count = after.done - before.done
        return {key: (total - before.account.get(key, 0)) / count for key, total in after.account.items()}

    def _around(self, iterations: int) -> tuple[Mark, Mark]:
        """Skipped iterations have no marks, so these may be a little further apart."""
        marks = self.marks
        at = len(marks) - 1 - iterations
        if at < 0 or marks[-1].done - marks[at].done > iterations:
            at = bisect_right(marks, marks[-1].done - iterations, key=lambda mark: mark.done) - 1
        return marks[at], marks[-1]
