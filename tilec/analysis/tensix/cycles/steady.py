"""Skipping what only repeats.

Threads that share buffers or semaphores form a team. Suppose each of them is in a loop, and some number of
iterations of each leaves every buffer and semaphore as it was. That is a period. Once the threads agree on
how long a period takes, the team drops as many as all its loops have left, and its clock jumps ahead.
Inner loops are skipped first, so that an iteration of an outer loop is cheap to play and to measure.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.network import Resource
from tilec.analysis.tensix.cycles.threads import Lap, Span, Thread

_AGREEMENT = 1.01
_PATIENCE = 24
"""After this many periods the threads need not agree: the slowest sets the pace."""
_PERIODS_AMONG_RIVALS = 8
"""Teams that compete for DRAM disturb each other, so they measure over more periods."""
_MOST_MARKS = 4096

_Period = dict[Thread, tuple[Lap, int]]
"""For each thread that takes part, a loop and its iterations."""


class Team:
    def __init__(
        self, threads: Sequence[Thread], parties: Mapping[ev.Port, list[Thread]], rivals: bool
    ) -> None:
        self.threads, self._parties = threads, parties
        self.skipped = 0
        self.skips: list[tuple[int, int]] = []
        """Each skip as (the team's time, cycles)."""
        self._least_periods = _PERIODS_AMONG_RIVALS if rivals else 1
        self._laps_since_try = 0
        for thread in threads:
            thread.team = self

    def lapped(self, thread: Thread, lap: Lap) -> None:
        """`thread` has finished an iteration of its innermost loop."""
        if not thread.simulation.extrapolating:
            return
        if len(lap.marks) == _MOST_MARKS:
            del lap.marks[: _MOST_MARKS // 2]
        lap.marks.append((thread.time + self.skipped, thread.account.copy()))
        self._laps_since_try += 1
        if self._laps_since_try * 4 < len(self.threads):  # A try can cost as much as a lap of everyone.
            return
        for each in thread.laps:
            if each.left and len(each.marks) > self._least_periods:
                self._laps_since_try = 0
                if (period := self._period(thread, each)) and self._skip(thread, period):
                    return

    def _period(self, leader: Thread, lap: Lap) -> _Period | None:
        """Iterations that balance every channel, found by following the channels out from `leader`."""
        found = {leader: (lap, 1.0)}
        pending = [leader]
        while pending:
            thread = pending.pop()
            lap, iterations = found[thread]
            for port, amount in _flow(thread, lap):
                other = ev.Port(port.channel, port.core, not port.produces)
                partners = self._parties.get(other, ())
                demand = iterations * amount * len(self._parties[port]) / (len(partners) or 1)
                for partner in partners:
                    if partner not in found:
                        if (match := self._loop_for(partner, other, demand)) is None:
                            return None
                        found[partner] = match
                        pending.append(partner)
                    theirs, count = found[partner]
                    if not math.isclose(count * _amount(partner, theirs, other), demand):
                        return None
        ratios = {count for _, count in found.values()}
        scale = math.lcm(*(Fraction(ratio).limit_denominator().denominator for ratio in ratios))
        return {thread: (lap, round(count * scale)) for thread, (lap, count) in found.items()}

    def _loop_for(self, thread: Thread, port: ev.Port, demand: float) -> tuple[Lap, float] | None:
        """The innermost loop that passes more than `demand` through `port`, and the iterations that do."""
        for lap in reversed(thread.laps):
            if (amount := _amount(thread, lap, port)) * lap.loop.count > demand:
                return (lap, demand / amount) if lap.left and len(lap.marks) > 1 else None
        return None

    def _skip(self, leader: Thread, period: _Period) -> bool:
        periods = min(lap.left // count for lap, count in period.values())
        seen = min((len(lap.marks) - 1) // count for lap, count in period.values())
        bystanders = [thread for thread in self.threads if thread not in period and not thread.done]
        alone = len(period) == 1
        if not periods or seen < self._least_periods or not (alone or all(t.asleep for t in bystanders)):
            return False
        window = (seen + 1) // 2  # The earlier half is warm-up.
        paces = [lap.marks[-1][0] - lap.marks[-1 - window * count][0] for lap, count in period.values()]
        if max(paces) > min(paces) * _AGREEMENT and seen < _PATIENCE:
            return False
        cycles = math.ceil(max(paces) * periods / window)
        self._charge(period, window, periods / window, leader.time + self.skipped, cycles)
        for thread, (lap, count) in period.items():
            lap.left -= periods * count
            for inner in thread.laps[thread.laps.index(lap) :]:
                inner.marks.clear()
        if alone and bystanders:
            if leader.spans is not None:
                leader.spans.append(
                    Span(leader.waiting(leader.laps[-1].loop).unit, leader.time, cycles, None)
                )
            leader.delay(cycles)
            return True
        for thread in bystanders:
            assert thread.stopped_at is not None
            thread.account[thread.waiting(thread.stopped_at)] += cycles
        self.skips.append((leader.time, cycles))
        self.skipped += cycles
        return True

    def _charge(self, period: _Period, window: int, times: float, now: int, cycles: int) -> None:
        """Add `times` what the last `window` periods cost to the accounts, and to the shared resources."""
        loads = defaultdict[Resource, float](float)
        for thread, (lap, count) in period.items():
            before = lap.marks[-1 - window * count][1]
            for key, total in lap.marks[-1][1].items():
                spent = (total - before.get(key, 0)) * times
                thread.account[key] += spent
                if spent and isinstance(key, Resource):
                    loads[key] += spent
        for resource, load in loads.items():
            resource.skip(now, cycles, load / max(cycles, 1))


def form_teams(traces: Mapping[Thread, ev.Totals]) -> list[Team]:
    """Group threads by the channels that they share."""
    parties = defaultdict[ev.Port, list[Thread]](list)
    neighbours = defaultdict[object, list[Thread]](list)
    channels: dict[Thread, list[object]] = {}
    for thread, totals in traces.items():
        ports = [port for port, _ in _ports(thread, totals)]
        channels[thread] = [(port.channel, port.core) for port in ports]
        for port in ports:
            parties[port].append(thread)
            neighbours[port.channel, port.core].append(thread)
    groups: list[list[Thread]] = []
    for first in traces:
        members = [first] if first in channels else []
        queue = channels.pop(first, [])
        while queue:
            for thread in neighbours.pop(queue.pop(), ()):
                if thread in channels:
                    members.append(thread)
                    queue += channels.pop(thread)
        groups += [members] if members else []
    return [Team(members, parties, len(groups) > 1) for members in groups]


def _ports(thread: Thread, totals: ev.Totals) -> Iterator[tuple[ev.Port, int]]:
    for port, amount in totals.items():
        if amount and isinstance(port, ev.Port):
            yield ev.Port(port.channel, port.core or thread.core, port.produces), amount


def _flow(thread: Thread, lap: Lap) -> Iterator[tuple[ev.Port, int]]:
    return _ports(thread, lap.loop.each)


def _amount(thread: Thread, lap: Lap, port: ev.Port) -> int:
    """What one iteration passes through `port`."""
    each = lap.loop.each
    own = each.get(ev.Port(port.channel, None, port.produces), 0) if port.core == thread.core else 0
    return own + each.get(port, 0)
