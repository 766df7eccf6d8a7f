"""A loop that a thread is in, and what its recent iterations cost."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from tilec.analysis.tensix.cycles.events import Repeat

_MOST_SAMPLES = 4096


class Sample(NamedTuple):
    """Where a thread stood at the end of an iteration. The time includes skipped cycles."""

    done: int
    time: int
    account: Mapping[Hashable, float]


class LoopRun:
    """One execution of a loop, with a sample for each iteration that was played."""

    def __init__(self, loop: Repeat) -> None:
        self.loop = loop
        self.left = loop.count
        """Iterations that have not begun."""
        self.done = 0
        self.samples: list[Sample] = []
        self._last_skip = self._first_since_skip = 0

    def finish_one(self, time: int, account: Mapping[Hashable, float]) -> None:
        self.done += 1
        self.samples.append(Sample(self.done, time, account))
        if len(self.samples) > _MOST_SAMPLES:
            del self.samples[: _MOST_SAMPLES // 2]

    def skip(self, iterations: int) -> None:
        self.left -= iterations
        self.done += iterations
        self._last_skip, self._first_since_skip = iterations, self.done + 1

    def contains_skips(self, iterations: int) -> bool:
        """Whether a period of so many iterations is made of shorter ones, some of which were skipped."""
        return 0 < self._last_skip < iterations

    def periods_seen(self, iterations: int) -> int:
        """How many whole periods can be measured. A skip disturbs the timing, so counting restarts there."""
        if not self.samples:
            return 0
        first = max(self.samples[0].done, 0 if self.contains_skips(iterations) else self._first_since_skip)
        return (self.samples[-1].done - first) // iterations

    def mean_cycles(self, iterations: int) -> float:
        """Cycles for each of the last so many iterations."""
        before, after = self._around(iterations)
        return (after.time - before.time) / (after.done - before.done)

    def costs(self, iterations: int) -> dict[Hashable, float]:
        """What each of the last so many iterations added to the account."""
        before, after = self._around(iterations)
        count = after.done - before.done
        return {key: (total - before.account.get(key, 0)) / count for key, total in after.account.items()}

    def _around(self, iterations: int) -> tuple[Sample, Sample]:
        """The samples at both ends. Skipped iterations have none, so these may be a little further apart."""
        samples = self.samples
        at = len(samples) - 1 - iterations
        if at < 0 or samples[-1].done - samples[at].done > iterations:
            at = bisect_right(samples, samples[-1].done - iterations, key=lambda sample: sample.done) - 1
        return samples[at], samples[-1]
