"""The compute engine: unpack, math and pack run one kernel, each at its own place in it.

Most of a compute kernel touches nothing but DST and buffers of its own. What such a segment takes depends
only on the engine's state, so it is memoised: played once for each state, whichever core or iteration meets it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from itertools import groupby
from typing import ClassVar, NamedTuple

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.device import Device
from tilec.analysis.tensix.cycles.rates import ACCUMULATING
from tilec.analysis.tensix.cycles.threads import Account, Occupancy, Scheduler, Thread
from tilec.dialects.cb import BufferOp
from tilec.dialects.tensix import Core

UNPACK, MATH, PACK = UNITS = "unpack", "math", "pack"
_TRACED_REPEATS = 256
"""A timeline shows each iteration of a loop with no more than this many left."""


class _State(NamedTuple):
    """The engine's times, counted from the unpack thread's."""

    math: int
    pack: int
    released: tuple[int, ...]
    committed: tuple[int, ...]
    accumulating: bool
    held: tuple[int, ...]
    packing: tuple[tuple[int, int, int], ...]


@dataclass(eq=False)
class PrivateSegment(ev.Event):
    """A run of events that neither block on another kernel nor unblock one."""

    body: ev.Trace
    outcomes: dict[_State, tuple[int, _State, Account]] = field(default_factory=dict)


class Segments:
    """Finds the segments in traces. `own` are the buffers of which the compute engine has both ends."""

    def __init__(self, own: Collection[BufferOp]) -> None:
        self.own = {buffer: number for number, buffer in enumerate(own)}
        self._traces: dict[ev.Trace, ev.Trace] = {}

    def of(self, trace: ev.Trace) -> ev.Trace:
        if trace not in self._traces:
            events: list[ev.Event] = []
            for private, run in groupby(trace, self._is_private):
                body = tuple(run)
                events += [PrivateSegment(body[0].op, body)] if private else map(self._within, body)
            self._traces[trace] = tuple(events)
        return self._traces[trace]

    def _within(self, event: ev.Event) -> ev.Event:
        return (
            ev.Repeat(event.op, event.count, self.of(event.body)) if isinstance(event, ev.Repeat) else event
        )

    def _is_private(self, event: ev.Event) -> bool:
        if isinstance(event, ev.Repeat):
            return all(map(self._is_private, event.body))
        return not isinstance(event, ev.Queue) or event.buffer in self.own


class Compute(Thread):
    """`time` is that of the unpack thread, which the other two are never behind."""

    def __init__(
        self, device: Device, scheduler: Scheduler, core: Core, trace: ev.Trace, segments: Segments
    ) -> None:
        super().__init__(device, scheduler, core, segments.of(trace))
        self._own = segments.own
        self.math = self.pack = 0
        self._released = [0] * device.dst_sections
        """When each free section of DST became so."""
        self._committed: list[int] = []
        self._accumulating = False
        self._held = [0] * len(self._own)
        """The pages in each of the engine's own buffers."""
        self._packing: list[tuple[int, int, int]] = []
        """Recent pushes to those, as (buffer, pages ahead of it, time)."""

    @property
    def end(self) -> int:
        return max(self.time, self.math, self.pack)

    def unit_at(self, event: ev.Event) -> str:
        return (PACK if event.is_back else UNPACK) if isinstance(event, ev.Claim) else MATH

    def jump(self, loop: ev.Repeat, cycles: int) -> None:
        if self.intervals is not None:
            starts = self.time, max(self.time, self.math), max(self.time, self.pack)
            self.intervals += [
                Occupancy(unit, start, cycles, None) for unit, start in zip(UNITS, starts, strict=True)
            ]
        self._restore(self._state(), self.time + cycles)

    def _state(self) -> _State:
        now = self.time
        return _State(
            max(self.math - now, 0),
            max(self.pack - now, 0),
            tuple([max(time - now, 0) for time in self._released]),
            tuple([max(time - now, 0) for time in self._committed]),
            self._accumulating,
            tuple(self._held),
            tuple([(buffer, ahead, time - now) for buffer, ahead, time in self._packing if time > now]),
        )

    def _restore(self, state: _State, now: int) -> None:
        self.time, self.math, self.pack = now, now + state.math, now + state.pack
        self._released = [now + time for time in state.released]
        self._committed = [now + time for time in state.committed]
        self._accumulating, self._held = state.accumulating, list(state.held)
        self._packing = [(buffer, ahead, now + time) for buffer, ahead, time in state.packing]

    def _segment(self, event: PrivateSegment) -> None:
        if self.intervals is not None:
            self._play_alone(event.body)
            return
        start, before = self.time, self._state()
        if (outcome := event.outcomes.get(before)) is None:
            spent = self._measure(event.body)
            event.outcomes[before] = self.time - start, self._state(), spent
        else:
            cycles, after, spent = outcome
            self._restore(after, start + cycles)
        self._charge(spent)

    def _measure(self, trace: ev.Trace) -> Account:
        """Play `trace`, and return what it costs in place of charging it."""
        account, self.account = self.account, defaultdict[Hashable, float](float)
        self._play_alone(trace)
        spent, self.account = self.account, account
        return spent

    def _charge(self, spent: Account, times: int = 1) -> None:
        for key, cycles in spent.items():
            self.account[key] += cycles * times

    def _play_alone(self, trace: ev.Trace) -> None:
        for event in trace:
            if isinstance(event, ev.Repeat):
                self._repeat_alone(event)
            elif isinstance(event, ev.Queue):
                self._own_queue(event)
            else:
                self.HANDLERS[type(event)](self, event)

    def _repeat_alone(self, loop: ev.Repeat) -> None:
        """Iterate to a fixed point of the state: every later iteration then costs the same, and is skipped."""
        for left in reversed(range(loop.count)):
            start, before = self.time, self._state()
            self._charge(spent := self._measure(loop.body))
            if left and self._state() == before and (self.intervals is None or left > _TRACED_REPEATS):
                self._charge(spent, left)
                self.jump(loop, left * (self.time - start))
                return

    def _own_queue(self, event: ev.Queue) -> None:
        """The kernel's own pops come before its reserves, so only a wait can take time."""
        own, time = self._own[event.buffer], self.time
        if isinstance(event, ev.Claim):
            if not event.is_back:
                needed = (at for buffer, ahead, at in self._packing if buffer == own and ahead < event.pages)
                self._wait_until(event, max(needed, default=0))
            return
        if event.is_back:
            self._packing.append((own, self._held[own], time := max(self.pack, time)))
            self._held[own] += event.pages
        else:
            self._held[own] -= event.pages
            self._packing = [
                (buffer, ahead - event.pages * (buffer == own), at)
                for buffer, ahead, at in self._packing
                if at > time
            ]
        if self.intervals is not None:
            self.record_level(event, time)

    def _wait_until(self, event: ev.Event, time: int) -> None:
        self.stall(event, max(self.time, self.math), time)  # Only idle math counts as a stall.
        self.time = max(self.time, time)

    def _claim(self, event: ev.Claim) -> bool:
        """The pack thread is at the back of each buffer, and the unpack thread at the front."""
        if (time := self.claim(event)) is None:
            return True
        if event.is_back:
            self.pack = self.stall(event, max(self.pack, self.time), time)
        else:
            self._wait_until(event, time)
        return False

    def _release(self, event: ev.Release) -> None:
        self.hand_over(event, max(self.pack, self.time) if event.is_back else self.time)

    def _math(self, event: ev.Math) -> None:
        start = max(self.time, self.math)
        self.work(UNPACK, event, start, event.unpack)
        self.work(MATH, event, start, event.math)
        self.math = start + max(event.unpack, event.math)
        if event.unpack:
            self.time = self.math

    def _pack(self, event: ev.Pack) -> None:
        adds = self._accumulating and type(event) is ev.Pack
        start, cycles = max(self.time, self.pack), event.cycles * (ACCUMULATING if adds else 1)
        self.work(PACK, event, start, cycles)
        self.pack = start + cycles

    def _accumulate(self, event: ev.Accumulate) -> None:
        self._accumulating = event.enabled

    def _handover(self, event: ev.Handover) -> None:
        match event.step:
            case fx.Handover.ACQUIRE if self._released:
                # Unpack can fetch little ahead, so it is never a whole section in front of math.
                self.time = self.math = self.stall(event, max(self.time, self.math), self._released.pop(0))
            case fx.Handover.COMMIT:
                self._committed.append(self.math)
            case fx.Handover.WAIT if self._committed:
                self.pack = max(self.pack, self._committed.pop(0))
            case fx.Handover.RELEASE:
                self._released.append(self.pack)
            case _:
                pass  # Only a program that skipped the proof gets here.

    HANDLERS: ClassVar = {
        PrivateSegment: _segment,
        ev.Claim: _claim,
        ev.Release: _release,
        ev.Math: _math,
        ev.Pack: _pack,
        ev.Issued: _pack,
        ev.Accumulate: _accumulate,
        ev.Handover: _handover,
    }
