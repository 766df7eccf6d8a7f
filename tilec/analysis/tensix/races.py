"""Finds data races with vector clocks, so on every schedule and not just the one that runs.

Two accesses to the same bytes race if one writes and neither happens before the other. Each memory that kernels
contend for keeps a history of its accesses, less those that a later one covers and makes redundant.

A push or a pop hands pages over, so it counts as a read of them where another core writes to the buffer.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from xdsl.ir import Operation

from tilec.analysis.clocks import Epoch
from tilec.analysis.footprints import Extent
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.queues import QueueEnd
from tilec.dialects import cb, noc
from tilec.support.diagnostics import Error

Access = tuple[Extent, bool, Epoch]
"""Bytes, whether they are written, and by what."""

Races = dict[frozenset[Operation], Error]
"""The races found so far, one for each pair of ops."""


class History:
    """The accesses to one memory that a later one could still race with."""

    def __init__(self, name: Callable[[], str], races: Races) -> None:
        self._name, self._races = name, races
        self._accesses: list[Access] = []

    def record(self, bytes: Extent, writes: bool, event: Epoch) -> None:
        self._accesses = self._after(self._accesses, (bytes, writes, event))

    def check(self, bytes: Extent, writes: bool, event: Epoch) -> None:
        """As `record`, for an access that no later one needs to be checked against."""
        for old in self._accesses:
            if (old[1] or writes) and not event.follows(old[2]):
                self._after([old], (bytes, writes, event))

    def forget_below(self, low: int, now: Epoch) -> bool:
        """Whether all that it forgets is over."""
        old = [event for bytes, _, event in self._accesses if bytes.low < low]
        self._accesses = [access for access in self._accesses if access[0].high > low]
        return all(map(now.follows, old))

    def check_free(self, bytes: Extent, back: QueueEnd[Any], held: int, write: Epoch) -> None:
        """A write to the `back` of a buffer from elsewhere must miss the `held` pages, which lie just behind it."""
        first, last = ((byte - back.base) // back.page_size for byte in (bytes.low, bytes.high - 1))
        if held and (first - back.position) % back.capacity + last - first >= back.capacity - held:
            message = (
                f"{write.clock.owner} writes to pages of {self._name()} that are pushed and not yet popped"
            )
            fix = "have the receiver reserve the pages and then signal, and wait for that before this write"
            self._races.setdefault(frozenset([write.op]), Fault.RACE(message, write.op, fix))

    def _after(self, earlier: list[Access], access: Access) -> list[Access]:
        bytes, writes, event = access
        low, high, kept = bytes.low, bytes.high, [access]
        for old in earlier:
            old_bytes, wrote, old_event = old
            if old_bytes.low < high and low < old_bytes.high:
                if event.follows(old_event) or (wrote and self._keeps_order(old_event, event)):
                    if (writes or not wrote) and bytes.covers(old_bytes):
                        continue
                elif (writes or wrote) and bytes.overlaps(old_bytes) and not self._is_exempt(old, access):
                    if (ops := frozenset((old_event.op, event.op))) not in self._races:
                        self._races[ops] = self._race(old, access)
                    continue
            kept.append(old)
        return kept

    def _keeps_order(self, write: Epoch, later: Epoch) -> bool:
        return False

    def _is_exempt(self, earlier: Access, later: Access) -> bool:
        """A push or a pop matters only to a write from another L1 that names the buffer, and not an alias."""
        ops = earlier[2].op, later[2].op
        sent = (op for op in ops if isinstance(op, noc.AsyncWriteL1Op | noc.AsyncWriteMulticastOp))
        is_sent = any(isinstance(op.target.owner, cb.PointerOp) for op in sent)
        return not is_sent and any(isinstance(op, cb.QueueOp) for op in ops)

    def _race(self, earlier: Access, later: Access) -> Error:
        (_, _, write), (_, _, use) = earlier, later
        if write.cause is not None and write.clock is not use.clock and use.follows(write.cause):
            return transfers.unacknowledged_write(write.op, use.op)
        uses = (transfers.Use(event.op, event.clock.owner, writes) for _, writes, event in (earlier, later))
        return transfers.race(self._name(), *uses)
