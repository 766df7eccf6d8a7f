"""Races on Tensix. A push or a pop hands pages over, so it counts as a read of them where another core writes there."""

from __future__ import annotations

from typing import Any

from tilec.analysis.clocks import Epoch
from tilec.analysis.footprints import Extent
from tilec.analysis.races import Access, AccessHistory
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.queues import QueueEnd
from tilec.dialects import cb, noc
from tilec.support.diagnostics import Error


class History(AccessHistory):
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
