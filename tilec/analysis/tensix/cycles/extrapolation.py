"""Steady-state extrapolation: measures a few periods of the loops, and skips the rest.

Once all threads of a period take equally long over it, they drop as many periods as all their loops have left, and
their component's clock jumps ahead. What the periods would have cost is added to the accounts. Inner loops are
skipped first, so that an iteration of an outer loop is cheap to play and to measure.

Unlike the proof's skipping, this is approximate: with queues for DRAM, the times need never recur exactly.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.balance import DataflowGraph, LoopShare
from tilec.analysis.tensix.cycles.loops import LoopRun
from tilec.analysis.tensix.cycles.network import Resource
from tilec.analysis.tensix.cycles.threads import Thread

_TOLERANCE = 1.01
"""The state is steady when the slowest thread's period is within this factor of the fastest's."""
_MOST_PERIODS = 24
"""After this many periods with no steady state, the slowest thread's time is used."""
_CONTENDED_PERIODS = 8
"""Components that compete for DRAM disturb each other's timing, so they measure over at least this many."""
_SKIP_DELAY = 2
"""They play this many more periods before skipping, since a skip removes traffic that others are still measuring."""
_MOST_MISSES = 12
"""After this many attempts in a row find a thread outside its loop, as at a ragged edge, a period is solved again."""


@dataclass(eq=False)
class _Period:
    parts: Sequence[LoopShare]
    cycles: float | None = None
    """How long it takes, once measured. Without contention, that holds each time its loops are entered."""
    costs: Sequence[Mapping[Hashable, float]] = ()
    """What one iteration of each part adds to its account."""
    skip_at: float = 0
    """With contention, the time at which `_SKIP_DELAY` has passed."""
    misses: int = 0

    def runs(self) -> list[LoopRun] | None:
        """Each thread's run of its loop, or None unless all are inside with at least one period left."""
        runs: list[LoopRun] = []
        for thread, depth, loop, iterations in self.parts:
            run = thread.loops[depth] if depth < len(thread.loops) else None
            if run is None or run.loop is not loop or run.left < iterations:
                self.misses += 1
                return None
            runs.append(run)
        self.misses = 0
        return runs

    def measure(self, runs: Sequence[LoopRun], least: int) -> None:
        """Set `cycles` and `costs`, if every thread has played `least` periods and the state is steady."""
        places = [(run, part.iterations) for part, run in zip(self.parts, runs, strict=True)]
        seen = _MOST_PERIODS
        for run, iterations in places:
            if (seen := min(seen, run.periods_seen(iterations))) < least:
                return
        # Discard the first half as warm-up. Early on, also try a mean of two, since long and short may alternate.
        for periods in (1, 2) if seen in (2, 3) else (max(seen // 2, 1),):
            cycles = _steady_cycles(places, periods, math.inf if seen >= _MOST_PERIODS else _TOLERANCE)
            if cycles is not None:
                self.cycles = cycles
                self.costs = [run.costs(periods * iterations) for run, iterations in places]
                return


def _steady_cycles(places: Sequence[tuple[LoopRun, int]], periods: int, tolerance: float) -> float | None:
    """The mean cycles of the slowest thread's last `periods`. None if another's differ by more than `tolerance`."""
    slowest, fastest = 0.0, math.inf
    for run, iterations in places:
        if not run.contains_skips(iterations):  # Else its samples fall at different points of the period.
            cycles = run.mean_cycles(periods * iterations) * iterations
            slowest, fastest = max(slowest, cycles), min(fastest, cycles)
            if slowest > max(fastest, 1) * tolerance:
                return None
    return slowest if fastest < math.inf else None


class Extrapolator:
    """Watches the threads of one component. `is_contended` says that other components share the chip."""

    def __init__(self, threads: Collection[Thread], graph: DataflowGraph, is_contended: bool) -> None:
        self._threads, self._graph, self._is_contended = threads, graph, is_contended
        self._least_periods = _CONTENDED_PERIODS if is_contended else 1
        self._periods: dict[tuple[Thread, ev.Repeat], _Period] = {}
        self._known: dict[frozenset[LoopShare], _Period] = {}
        self._iterations_since_attempt = 0

    def after_iteration(self, thread: Thread) -> None:
        """Try to skip one of the loops that `thread` is in, outermost first."""
        self._iterations_since_attempt += 1
        # An attempt looks at every thread, so its cost is spread over the iterations of several.
        if self._iterations_since_attempt * 4 < len(self._threads):
            return
        for depth, run in enumerate(thread.loops):
            period = self._periods.get((thread, run.loop))
            if not run.left or not (period or run.done > self._least_periods):
                continue
            self._iterations_since_attempt = 0
            if period is None or period.misses > _MOST_MISSES:
                period = self._solve(thread, depth, period)
            if period and (runs := period.runs()) and self._skip(period, runs, thread):
                return

    def _solve(self, thread: Thread, depth: int, stale: _Period | None) -> _Period | None:
        if stale:
            stale.misses = 0
        if (parts := self._graph.period(thread, depth)) is None:
            return None
        period = self._known.setdefault(frozenset(parts), _Period(parts))
        for part in parts:
            if self._periods.get(key := (part.thread, part.loop)) in (None, stale):
                self._periods[key] = period
        return period

    def _skip(self, period: _Period, runs: Sequence[LoopRun], current: Thread) -> bool:
        component = current.component
        now = current.time + component.skipped
        if period.cycles is None:
            period.measure(runs, self._least_periods)
            period.skip_at = now + (period.cycles or 0) * _SKIP_DELAY
        if period.cycles is None or (self._is_contended and now < period.skip_at):
            return False
        members = {part.thread for part in period.parts}
        others = [thread for thread in self._threads if thread not in members and not thread.done]
        # The whole component jumps, which is right for a thread outside the period only if it would just wait.
        if len(members) > 1 and not all(thread.asleep for thread in others):
            return False
        times = min(run.left // part.iterations for part, run in zip(period.parts, runs, strict=True))
        if self._is_contended:  # A period that rivals have slowed holds only while they last.
            relief = min(
                (key.relief() for costs in period.costs for key in costs if type(key) is Resource),
                default=math.inf,
            )
            if (times - _CONTENDED_PERIODS) * period.cycles > relief - now > 0:
                times = math.ceil((relief - now) / period.cycles)
        cycles = math.ceil(period.cycles * times)
        self._charge(period, times, now, cycles)
        if len(members) == 1 and others:
            current.jump(period.parts[0].loop, cycles)
        else:
            component.skips.append((current.time, cycles))
            component.skipped += cycles
            for thread in others:
                thread.account[thread.stopped_at] += cycles
        if self._is_contended:
            period.cycles = None
        return True

    def _charge(self, period: _Period, times: int, now: int, cycles: int) -> None:
        """Skip `times` periods in each loop, and book their cost to the threads and the shared resources."""
        loads = defaultdict[Resource, float](float)
        for (thread, depth, _, iterations), costs in zip(period.parts, period.costs, strict=True):
            thread.skip(depth, skipped := times * iterations)
            for key, cost in costs.items():
                thread.account[key] += cost * skipped
                if cost and type(key) is Resource:
                    loads[key] += cost * skipped
        for resource, load in loads.items():
            resource.skip(now, cycles, load / max(cycles, 1))
