"""Loop acceleration: finds a period in a run of the network, and skips its repeats exactly.

If all actors are back at the same lines, with the same semaphores, then the steps since can be taken again and
again: until a loop runs out, or a buffer whose level drifts gets near to full or empty. The loop counters and the
page totals are moved on by that many periods at once.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from tilec.analysis.tensix.proof.actors import Actor, ActorEnd, Frame, SharedState

_REMEMBERED = 24
"""How many earlier visits to one state are tried as the start of a period."""

Ties = list[list[set[int]] | None]
"""An entry for each time that actors met at a symbol: the sets of loops, by serial, whose counters must advance
together for the symbol to stay the same for all. None marks a step that must not be skipped."""


class _Visit(NamedTuple):
    frames: list[tuple[int, int]]
    """(serial, iterations done) of each loop that is open."""
    totals: list[tuple[int, int]]
    """Pages pushed and popped, for each buffer."""
    semaphore_ops: int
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
        lines = tuple([actor.at for actor in self._actors]), _signals_of(self._shared)
        frames = [frame for actor in self._actors for frame in actor.frames]
        totals = [(back.total, back.other.total) for back in self._backs]
        now = _Visit(
            [(frame.serial, frame.done) for frame in frames],
            totals,
            self._shared.semaphore_ops,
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
        # A semaphore op may race with one in the next period, so the last period is run, not skipped.
        has_signals = now.semaphore_ops > start.semaphore_ops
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
        return min(limits, default=0) - has_signals

    def _advance(self, frames: list[Frame], start: _Visit, now: _Visit, periods: int) -> None:
        for frame, (serial, done) in zip(frames, start.frames, strict=True):
            frame.done += (frame.done - done) * periods
            if frame.serial != serial:
                frame.serial = next(self._shared.serials)
        for back, totals in zip(self._backs, start.totals, strict=True):
            for end, total in zip((back, back.other), totals, strict=True):
                pages = (end.total - total) * periods
                end.total += pages
                if now.semaphore_ops > start.semaphore_ops:
                    end.other.stamps = deque((page + pages, stamp) for page, stamp in end.other.stamps)


def _signals_of(shared: SharedState) -> Hashable:
    """All that decides how the semaphores behave from here on."""
    return tuple(
        (semaphore.value, *(update.before for watch in semaphore.watches for update in watch.unseen))
        for semaphore in shared.semaphores.values()
    )


def _periods_of_drift(back: ActorEnd, pushes: int, pops: int) -> int:
    """For how many more periods no claim on a buffer that fills, or empties, can block."""
    end, used = (back, pushes) if pushes > pops else (back.other, pops)
    return (end.available - used - end.largest_claim) // abs(pushes - pops) + 1
