"""Loop acceleration: finds a period in a run of the network, and skips its repeats exactly.

If all actors are back at the same lines, with the same semaphores, then the steps since can be taken again and
again: until a loop runs out, or a buffer whose level drifts gets near to full or empty. The loop counters and the
page totals are moved on by that many periods at once.

A semaphore need not be the same, if all that wait on it or set it have raised their numbers by as much.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from tilec.analysis.tensix.proof.actors import Actor, ActorEnd, Frame, SharedState
from tilec.analysis.tensix.proof.scripts import Code
from tilec.analysis.tensix.semaphores import Semaphore
from tilec.dialects.kernel.fields import WORD

_REMEMBERED = 24
"""How many earlier visits to one state are tried as the start of a period."""
_MOST_UNSEEN = 1024

Ties = list[list[set[int]] | None]
"""An entry for each time that actors met at a symbol: the sets of loops, by serial, whose counters must advance
together for the symbol to stay the same for all. None marks a step that must not be skipped."""


class _Count(NamedTuple):
    """All that decides how a semaphore behaves from here on."""

    value: int
    sets: int
    watches: list[tuple[int, tuple[int, ...] | int]]
    """How often each has waited, and how far behind each update is that it has not seen; or if many, how many."""


class _Visit(NamedTuple):
    frames: list[tuple[int, int]]
    """(serial, iterations done) of each loop that is open."""
    totals: list[tuple[int, int]]
    """Pages pushed and popped, for each buffer."""
    counts: list[_Count]
    ordered_ops: int
    ties: int


class Periods:
    def __init__(self, actors: Sequence[Actor], shared: SharedState, ties: Ties) -> None:
        self._actors, self._shared, self._ties = actors, shared, ties
        cores = {actor.core for actor in actors}
        self._backs = [back for (core, _), back in shared.backs.items() if core in cores]
        self._by_lines: dict[Hashable, _Visit] = {}
        self._by_levels: dict[Hashable, deque[_Visit]] = {}

    def skip(self) -> bool:
        """Note where the run is, and move it on by as many whole periods as can be, if any."""
        lines = tuple([(actor.at, actor.positions()) for actor in self._actors])
        frames = [frame for actor in self._actors for frame in actor.frames]
        totals = [(back.total, back.other.total) for back in self._backs]
        now = _Visit(
            [(frame.serial, frame.done) for frame in frames],
            totals,
            [_count_of(semaphore) for semaphore in self._shared.semaphores.values()],
            self._shared.ordered_ops,
            len(self._ties),
        )
        levels = lines, tuple([pushed - popped for pushed, popped in totals])
        if (earlier := self._by_levels.get(levels)) is None:
            earlier = self._by_levels[levels] = deque(maxlen=_REMEMBERED)
        last = self._by_lines.get(lines)
        starts = (*earlier, last) if last and not (earlier and earlier[0] is last) else tuple(earlier)
        self._by_lines[lines] = now
        earlier.appendleft(now)
        for start in starts:
            if (periods := self._periods(frames, start, now)) > 0:
                self._advance(frames, start, now, periods)
                return True
        return False

    def _periods(self, frames: list[Frame], start: _Visit, now: _Visit) -> int:
        """How often the steps from `start` to `now` can be skipped."""
        limits: list[int] = []
        steps: dict[int, int] = {}
        # A semaphore op or an access may race with one in the next period, so the last period is run, not skipped.
        has_signals = self._shared.checks_races and now.ordered_ops > start.ordered_ops
        for frame, (serial, done) in zip(frames, start.frames, strict=True):
            if frame.done != done:
                if frame.serial != serial:
                    return 0
                steps[serial] = frame.done - done
                limits.append((frame.trip_count - frame.done - frame.is_in_body) // steps[serial])
                if limits[-1] <= has_signals:
                    return 0
        for ties in self._ties[start.ties :]:
            if ties is None or any(len({steps.get(serial, 0) for serial in tie}) != 1 for tie in ties):
                return 0
        for back, (pushed, popped) in zip(self._backs, start.totals, strict=True):
            pushes, pops = back.total - pushed, back.other.total - popped
            if pushes != pops:
                limits.append(
                    0 if has_signals or now.ties > start.ties else _periods_of_drift(back, pushes, pops)
                )
        if not limits or not self._counts_recur(start, now, steps, limits):
            return 0
        return min(limits) - has_signals

    def _counts_recur(self, start: _Visit, now: _Visit, steps: dict[int, int], limits: list[int]) -> bool:
        """Whether each semaphore repeats itself, or counts upwards evenly. The latter adds to `limits`."""
        gains: dict[Semaphore, int] = {}
        semaphores = self._shared.semaphores.values()
        for semaphore, old, new in zip(semaphores, start.counts, now.counts, strict=True):
            if (gain := new.value - old.value) < 0:
                return False
            for (returns, unseen), (later, still) in zip(old.watches, new.watches, strict=True):
                is_idle = gain and returns == later and new.sets == old.sets
                if old != new and not is_idle and (unseen != still or isinstance(still, int)):
                    return False
            if gain:
                gains[semaphore] = gain
                limits.append((WORD - 1 - new.value) // gain)
                for actor in self._shared.waiters[semaphore]:
                    is_waiting = actor.line.code is Code.AWAIT and actor.line.subject is semaphore.declaration
                    has_slept = is_waiting and actor.last_run.get(actor.at, 0) <= start.ordered_ops
                    if has_slept and (goal := actor.goal):
                        limits.append((goal.value - 1 - new.value) // gain)
        return all(actor.keeps_pace(start.ordered_ops, steps, gains) for actor in self._actors)

    def _advance(self, frames: list[Frame], start: _Visit, now: _Visit, periods: int) -> None:
        for frame, (serial, done) in zip(frames, start.frames, strict=True):
            frame.done += (frame.done - done) * periods
            if frame.serial != serial:
                frame.serial = next(self._shared.serials)
        for semaphore, old in zip(self._shared.semaphores.values(), start.counts, strict=True):
            if gain := semaphore.value - old.value:
                _count_on(semaphore, old, gain, periods)
        for back, totals in zip(self._backs, start.totals, strict=True):
            for end, total in zip((back, back.other), totals, strict=True):
                pages = (end.total - total) * periods
                end.total += pages
                if now.ordered_ops > start.ordered_ops:
                    end.other.stamps = deque((page + pages, stamp) for page, stamp in end.other.stamps)


def _count_of(semaphore: Semaphore) -> _Count:
    value, watches = semaphore.value, list[tuple[int, tuple[int, ...] | int]]()
    for watch in semaphore.watches:
        unseen = watch.unseen
        behind = len(unseen) if len(unseen) > _MOST_UNSEEN else tuple([value - it.before for it in unseen])
        watches.append((watch.returns, behind))
    return _Count(value, semaphore.sets, watches)


def _count_on(semaphore: Semaphore, start: _Count, gain: int, periods: int) -> None:
    """For a kernel that has not looked, each increment of the period stands for its repeats as well."""
    semaphore.value += gain * periods
    for watch, (returns, behind) in zip(semaphore.watches, start.watches, strict=True):
        watch.saturate()
        first, scale, shift, unit = 0, 1, gain * periods, 0
        if watch.returns == returns and semaphore.sets == start.sets:
            first = behind if isinstance(behind, int) else len(behind)
            scale, shift = periods + 1, -start.value * periods
            unit = math.gcd(*(it.unit or it.after - it.before for it in watch.unseen[first:]))
        watch.unseen[first:] = (
            replace(
                it, before=it.before * scale + shift, after=it.after * scale + shift, unit=unit or it.unit
            )
            for it in watch.unseen[first:]
        )


def _periods_of_drift(back: ActorEnd, pushes: int, pops: int) -> int:
    """For how many more periods no claim on a buffer that fills, or empties, can block."""
    end, used = (back, pushes) if pushes > pops else (back.other, pops)
    return (end.available - used - end.largest_claim) // abs(pushes - pops) + 1
