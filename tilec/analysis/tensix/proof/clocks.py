"""Vector clocks, which say what is certainly over, packed into Python integers.

A lane counts things that are over in order: a kernel's own semaphore ops, or its signals to one core.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from xdsl.ir import Operation

from tilec.analysis.tensix.faults import on_cores
from tilec.dialects import tensix

Clock = int

_BITS = 29
"""Of a count. One more above it catches the borrow when two clocks are compared."""
_COUNT = (1 << _BITS) - 1


class Moment(NamedTuple):
    """A semaphore op as it ran: the one with this `number` in the lane at bit `channel`."""

    op: Operation
    core: tensix.Core
    channel: int
    number: int
    clock: Clock

    @property
    def actor(self) -> str:
        return f"the {tensix.kernel_of(self.op).engine} on {on_cores([self.core])}"

    def follows(self, earlier: Moment, /) -> bool:
        return (self.clock >> earlier.channel) & _COUNT >= earlier.number


class Lanes:
    def __init__(self) -> None:
        self.moments = 0
        self._places: dict[Hashable, int] = {}
        self._counts: dict[int, int] = {}
        self._guards = 0

    def tick(self, lane: Hashable, op: Operation, core: tensix.Core, clock: Clock) -> Moment:
        """The next moment in a lane, which comes after all that `clock` knows of."""
        if (place := self._places.get(lane)) is None:
            place = self._places[lane] = len(self._places) * (_BITS + 1)
            self._guards |= 1 << (place + _BITS)
        self.moments += 1
        count = self._counts[place] = self._counts.get(place, 0) + 1
        return Moment(op, core, place, count, knowing(clock, place, count))

    def join(self, one: Clock, other: Clock) -> Clock:
        """The larger count in each lane."""
        ahead = ((one | self._guards) - other) & self._guards
        return other ^ ((one ^ other) & (ahead - (ahead >> _BITS)))


def knowing(clock: Clock, place: int, count: int) -> Clock:
    """`clock`, with at least `count` in one lane."""
    missing = count - ((clock >> place) & _COUNT)
    return clock + (missing << place) if missing > 0 else clock
