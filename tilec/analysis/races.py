"""Finds data races with vector clocks, so on every schedule and not just the one that runs.

Two accesses to the same bytes race if one writes and neither happens before the other. Each memory that kernels
contend for keeps a history of its accesses, less those that a later one covers and makes redundant.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

from xdsl.ir import Operation

from tilec.analysis.clocks import Epoch
from tilec.analysis.footprints import Extent
from tilec.support.diagnostics import Error

Access = tuple[Extent, bool, Epoch]
"""Bytes, whether they are written, and by what."""

Races = dict[frozenset[Operation], Error]
"""The races found so far, one for each pair of ops."""


class AccessHistory(ABC):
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
        return False

    @abstractmethod
    def _race(self, earlier: Access, later: Access) -> Error: ...
