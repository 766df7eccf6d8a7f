"""Plays launches again, keeping what each unit does, and lays that out in time."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate

from tilec.analysis.estimate import Activity, Gauge, Slice, Timeline, Track
from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.compute import UNITS, Compute
from tilec.analysis.tensix.cycles.launch import CORE_UNITS, Launch, reason_for
from tilec.analysis.tensix.cycles.threads import Occupancy, Thread
from tilec.analysis.tensix.faults import name_of
from tilec.dialects import tensix
from tilec.dialects.cb import BufferOp
from tilec.support.diagnostics import Position, position_of

_MORE = "steady state"


def timeline_of(launches: Sequence[Launch]) -> Timeline:
    slices = defaultdict[tuple[tensix.Core, str], list[Slice]](list)
    samples = defaultdict[tuple[tensix.Core, str], list[tuple[float, int]]](list)
    describe, start = cache(_describe), 0
    for launch in launches:
        threads, names = launch.simulate(recording=True), _buffer_names(launch.program)
        changes = defaultdict[tuple[tensix.Core, BufferOp], list[tuple[int, int]]](list)
        for thread in threads:
            for op, own in thread.level_changes.items():
                changes[thread.core, op] += own
        for thread in threads:
            clock = _Clock(start + launch.overhead, thread.component.skips)
            for unit, intervals in _by_unit(thread).items():
                pieces = (
                    piece
                    for interval in intervals
                    for piece in clock.place(interval, *describe(interval.event, interval.stalled))
                )
                slices[thread.core, unit] += sorted(
                    (*pieces, *clock.skipped()), key=lambda piece: piece.start
                )
            for op, name in names.items():
                if any(pages > 0 for _, pages in thread.level_changes.get(op, ())):  # It is the producer.
                    samples[thread.core, name] += _levels(changes[thread.core, op], clock)
        start += launch.cycles
    order = sorted(slices, key=lambda key: (key[0], CORE_UNITS.index(key[1])))
    return Timeline(
        [Track(f"core {list(core)}", unit, _joined(slices[core, unit])) for core, unit in order],
        [Gauge(f"core {list(core)}", name, levels) for (core, name), levels in samples.items()],
    )


def _buffer_names(program: tensix.ProgramOp) -> dict[BufferOp, str]:
    """Buffers that share a name are numbered."""
    names, seen = dict[BufferOp, str](), Counter[str]()
    for buffer in program.buffers:
        seen[name := name_of(buffer)] += 1
        names[buffer] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


class _Clock:
    """From a thread's times to the program's, with what its component skipped put back in."""

    def __init__(self, origin: int, skips: Sequence[tuple[int, int]]) -> None:
        ordered = sorted(skips)
        self._times = [time for time, _ in ordered]
        self._offsets = list(accumulate((cycles for _, cycles in ordered), initial=origin))

    def at(self, time: int) -> int:
        return time + self._offsets[bisect_right(self._times, time)]

    def place(
        self, interval: Occupancy, name: str, activity: Activity, position: Position | None
    ) -> Iterator[Slice]:
        start, stop = interval.start, interval.start + interval.cycles
        for cut in (*self._times[bisect_right(self._times, start) : bisect_left(self._times, stop)], stop):
            if cut > start:
                yield Slice(name, self.at(start), cut - start, activity, position)
            start = cut

    def skipped(self) -> Iterator[Slice]:
        for time, before, after in zip(self._times, self._offsets, self._offsets[1:], strict=False):
            yield Slice(_MORE, time + before, after - before, Activity.EXTRAPOLATED)


def _by_unit(thread: Thread) -> dict[str, list[Occupancy]]:
    units = {unit: list[Occupancy]() for unit in (UNITS if isinstance(thread, Compute) else ())}
    for interval in thread.intervals or ():
        units.setdefault(interval.unit, []).append(interval)
    return units


def _describe(event: ev.Event | None, stalled: bool) -> tuple[str, Activity, Position | None]:
    if event is None:
        return _MORE, Activity.EXTRAPOLATED, None
    if stalled:
        return f"waits for {reason_for(event)}", Activity.STALLED, position_of(event.op)
    return event.op.name, Activity.BUSY, position_of(event.op)


def _levels(changes: Iterable[tuple[int, int]], clock: _Clock) -> list[tuple[float, int]]:
    times, steps = zip(*sorted(changes), strict=True)
    return list(dict(zip(map(clock.at, times), accumulate(steps), strict=True)).items())


def _joined(slices: Iterable[Slice]) -> list[Slice]:
    """One slice for each run of the same op with no gap."""
    joined: list[Slice] = []
    for each in slices:
        last = joined[-1] if joined else None
        if last and (last.start + last.cycles, last.name, last.position) == (
            each.start,
            each.name,
            each.position,
        ):
            joined[-1] = Slice(last.name, last.start, last.cycles + each.cycles, last.activity, last.position)
        else:
            joined.append(each)
    return joined
