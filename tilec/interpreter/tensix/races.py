"""Finds data races with vector clocks, so on every schedule and not just the one that runs.

Two accesses to the same bytes race if one writes and neither happens before the other. Each memory that kernels
contend for keeps a history of its accesses, less those that a later one covers and makes redundant.
"""

from __future__ import annotations

from collections.abc import Callable

from xdsl.ir import Operation

from tilec.analysis.clocks import Epoch
from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.transfers import unacknowledged_write
from tilec.interpreter.tensix.memory import NEVER_WRITTEN, Runs
from tilec.support.diagnostics import Error, Note

Access = tuple[Runs, bool, Epoch]
"""Bytes, whether they are written, and by what."""

Races = dict[frozenset[Operation], Error]
"""The races found so far, one for each pair of ops."""


class History:
    """The accesses to one memory that a later one could still race with."""

    def __init__(self, name: Callable[[], str], races: Races) -> None:
        self._name, self._races = name, races
        self._accesses: list[Access] = []

    def record(self, runs: Runs, writes: bool, event: Epoch) -> None:
        self._accesses = self._after(self._accesses, (runs, writes, event))

    def _after(self, earlier: list[Access], access: Access) -> list[Access]:
        runs, writes, event = access
        low, high, kept = runs.low, runs.high, [access]
        for old in earlier:
            old_runs, wrote, old_event = old
            if old_runs.low < high and low < old_runs.high:
                if event.follows(old_event) or (wrote and self._keeps_order(old_event, event)):
                    if (writes or not wrote) and runs.covers(old_runs):
                        continue
                elif (writes or wrote) and runs.overlaps(old_runs):
                    if (ops := frozenset((old_event.op, event.op))) not in self._races:
                        self._races[ops] = self._race(old, access)
                    continue
            kept.append(old)
        return kept

    def _keeps_order(self, write: Epoch, later: Epoch) -> bool:
        return False

    def _race(self, earlier: Access, later: Access) -> Error:
        (_, _, write), (_, _, use) = earlier, later
        if write.cause is not None and write.clock is not use.clock and use.follows(write.cause):
            return unacknowledged_write(write.op, use.op)
        # Name them in an order that does not depend on which happened to run first.
        (_, wrote, first), (_, _, second) = sorted(
            (earlier, later), key=lambda it: (it[1], str(it[2].clock.owner))
        )
        verb = "writes" if wrote else "reads"
        return Fault.RACE(
            f"{second.clock.owner} writes bytes of {self._name()} that {first.clock.owner} {verb}, "
            "and nothing orders the two",
            second.op,
            "give them different bytes, or put a barrier and a semaphore or a buffer between them",
            [Note(f"it {verb} them here", first.op)],
        )


class TensorHistory(History):
    """A history for each page. First writes to bytes cannot race, so until another access they are only listed."""

    def __init__(self, name: Callable[[], str], races: Races, stride: int) -> None:
        super().__init__(name, races)
        self._stride = stride
        self._by_page: dict[int, list[Access]] | None = None

    def record(self, runs: Runs, writes: bool, event: Epoch) -> None:
        if self._by_page is None:
            if writes and _is_fresh(runs):
                self._accesses.append((runs, writes, event))
                return
            self._by_page = {}
            for access in self._accesses:
                for page in self._pages(access[0]):
                    self._by_page.setdefault(page, []).append(access)
        # Pages that were accessed together share a list, which then needs checking only once.
        updated: dict[int, tuple[object, list[Access]]] = {}
        for page in self._pages(runs):
            earlier = self._by_page.get(page, _NONE)
            if id(earlier) not in updated:
                updated[id(earlier)] = earlier, self._after(earlier, (runs, writes, event))
            self._by_page[page] = updated[id(earlier)][1]

    def _keeps_order(self, write: Epoch, later: Epoch) -> bool:
        """The NoC keeps a kernel's write ahead of its next access to the same bank."""
        return write.clock is later.clock

    def _pages(self, runs: Runs) -> list[int]:
        if not runs.pattern.repeats:
            return [runs.start // self._stride]
        return list(dict.fromkeys(((runs.pattern.starts + runs.start) // self._stride).tolist()))


_NONE: list[Access] = []


def _is_fresh(runs: Runs) -> bool:
    if runs.pattern.dense:
        return runs.memory.shadow.startswith(bytes([NEVER_WRITTEN]) * (runs.high - runs.low), runs.low)
    return runs.within(runs.memory.shadow).min() == NEVER_WRITTEN
