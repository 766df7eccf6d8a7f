"""Skipping what only repeats.

Once the threads of a team agree on how long a period takes, they drop as many periods as all their loops
have left, and the team's clock jumps ahead. What the periods would have cost is added to the accounts.
Inner loops are skipped first, so that an iteration of an outer loop is cheap to play and to measure.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.laps import Lap
from tilec.analysis.tensix.cycles.network import Resource
from tilec.analysis.tensix.cycles.periods import Part, Wiring
from tilec.analysis.tensix.cycles.threads import Thread

_AGREEMENT = 1.01
_PATIENCE = 24
"""After this many periods the threads need not agree: the slowest sets the pace."""
_PERIODS_AMONG_RIVALS = 8
"""Teams that compete for DRAM disturb each other, so they measure over more periods."""
_GRACE = 2
"""They then play this many more, so that the others finish measuring before the traffic changes."""
_MOST_MISSES = 12
"""If threads are not in a period's loops this often in a row, some have gone on to others, as at an edge."""


@dataclass(eq=False)
class _Period:
    parts: Sequence[Part]
    cycles: float | None = None
    """How long it takes. A team with the chip to itself need not measure again when the loops come round."""
    costs: Sequence[Mapping[Hashable, float]] = ()
    """What one iteration of each part adds to its account."""
    due: float = 0
    """Among rivals, when the grace is over."""
    misses: int = 0

    def laps(self) -> list[Lap] | None:
        """Where each thread is, if all are in their loops with a period to spare."""
        laps: list[Lap] = []
        for thread, depth, loop, iterations in self.parts:
            lap = thread.laps[depth] if depth < len(thread.laps) else None
            if lap is None or lap.loop is not loop or lap.left < iterations:
                self.misses += 1
                return None
            laps.append(lap)
        self.misses = 0
        return laps

    def measure(self, laps: Sequence[Lap], least: int) -> None:
        places = [(lap, part.iterations) for part, lap in zip(self.parts, laps, strict=True)]
        seen = _PATIENCE
        for lap, iterations in places:
            if (seen := min(seen, lap.periods_seen(iterations))) < least:
                return
        # The earlier half is warm-up. But threads that take turns to lead agree only over two periods.
        for window in (1, 2) if seen in (2, 3) else (max(seen // 2, 1),):
            cycles = _agreed_pace(places, window, math.inf if seen >= _PATIENCE else _AGREEMENT)
            if cycles is not None:
                self.cycles = cycles
                self.costs = [lap.costs(window * iterations) for lap, iterations in places]
                return


def _agreed_pace(places: Sequence[tuple[Lap, int]], window: int, tolerance: float) -> float | None:
    """The cycles of a period for the slowest thread, over the last `window`. None if they disagree."""
    slowest, fastest = 0.0, math.inf
    for lap, iterations in places:
        if not lap.spans_skips(iterations):  # Else its marks fall at different points of the period.
            pace = lap.pace(window * iterations) * iterations
            slowest, fastest = max(slowest, pace), min(fastest, pace)
            if slowest > max(fastest, 1) * tolerance:
                return None
    return slowest if fastest < math.inf else None


class Team:
    def __init__(self, threads: Sequence[Thread], wiring: Wiring, has_rivals: bool) -> None:
        self.threads, self._wiring = threads, wiring
        self.skipped = 0
        self.skips: list[tuple[int, int]] = []
        """Each skip as (the team's time, cycles)."""
        self._has_rivals = has_rivals
        self._least_periods = _PERIODS_AMONG_RIVALS if has_rivals else 1
        self._periods: dict[tuple[Thread, ev.Repeat], _Period] = {}
        self._known: dict[frozenset[Part], _Period] = {}
        self._laps_since_try = 0
        for thread in threads:
            thread.team = self

    def lapped(self, thread: Thread) -> None:
        """`thread` has finished an iteration of its innermost loop."""
        self._laps_since_try += 1
        if self._laps_since_try * 4 < len(self.threads):  # A try can cost as much as a lap of everyone.
            return
        for depth, lap in enumerate(thread.laps):
            period = self._periods.get((thread, lap.loop))
            if not lap.left or not (period or lap.done > self._least_periods):
                continue
            self._laps_since_try = 0
            if period is None or period.misses > _MOST_MISSES:
                period = self._find(thread, depth, period)
            if period and (laps := period.laps()) and self._skip(period, laps, thread):
                return

    def _find(self, leader: Thread, depth: int, stale: _Period | None) -> _Period | None:
        if stale:
            stale.misses = 0
        if (parts := self._wiring.period(leader, depth)) is None:
            return None
        period = self._known.setdefault(frozenset(parts), _Period(parts))
        for part in parts:
            if self._periods.get(key := (part.thread, part.loop)) in (None, stale):
                self._periods[key] = period
        return period

    def _skip(self, period: _Period, laps: Sequence[Lap], leader: Thread) -> bool:
        now = leader.time + self.skipped
        if period.cycles is None:
            period.measure(laps, self._least_periods)
            period.due = now + (period.cycles or 0) * _GRACE * self._has_rivals
        if period.cycles is None or (self._has_rivals and now < period.due):
            return False
        members = {part.thread for part in period.parts}
        bystanders = [thread for thread in self.threads if thread not in members and not thread.done]
        if len(members) > 1 and not all(thread.asleep for thread in bystanders):
            return False
        times = min(lap.left // part.iterations for part, lap in zip(period.parts, laps, strict=True))
        cycles = math.ceil(period.cycles * times)
        self._charge(period, times, now, cycles)
        if len(members) == 1 and bystanders:
            leader.jump(period.parts[0].loop, cycles)
        else:
            self.skips.append((leader.time, cycles))
            self.skipped += cycles
            for thread in bystanders:
                thread.account[thread.stopped_at] += cycles
        if self._has_rivals:
            period.cycles = None
        return True

    def _charge(self, period: _Period, times: int, now: int, cycles: int) -> None:
        loads = defaultdict[Resource, float](float)
        for (thread, depth, _, iterations), costs in zip(period.parts, period.costs, strict=True):
            thread.skip(depth, skipped := times * iterations)
            for key, cost in costs.items():
                thread.account[key] += cost * skipped
                if cost and type(key) is Resource:
                    loads[key] += cost * skipped
        for resource, load in loads.items():
            resource.skip(now, cycles, load / max(cycles, 1))
