"""The history of a tensor, for the check of races in `analysis.races`."""

from __future__ import annotations

from collections.abc import Callable

from tilec.analysis.clocks import Epoch
from tilec.analysis.footprints import Extent
from tilec.analysis.races import Access, Races
from tilec.analysis.tensix.races import History
from tilec.dialects import noc, tensix
from tilec.interpreter.tensix.memory import NEVER_WRITTEN, Runs


class ShardHistory(History):
    """For bytes that transfers of pages reach."""

    def _keeps_order(self, write: Epoch, later: Epoch) -> bool:
        """A NoC keeps a kernel's write ahead of its next access to the same bank."""
        return (
            write.clock is later.clock
            and isinstance(write.op, noc.AsyncWriteOp)
            and isinstance(later.op, noc.AsyncReadOp | noc.AsyncWriteOp)
            and (write.op.noc == later.op.noc or tensix.noc_of(write.op) == tensix.noc_of(later.op))
        )


class TensorHistory(ShardHistory):
    """A history for each page. First writes to bytes cannot race, so until another access they are only listed."""

    def __init__(self, name: Callable[[], str], races: Races, stride: int) -> None:
        super().__init__(name, races)
        self._stride = stride
        self._by_page: dict[int, list[Access]] | None = None

    def record(self, bytes: Extent, writes: bool, event: Epoch) -> None:
        if self._by_page is None:
            if writes and isinstance(bytes, Runs) and _is_fresh(bytes):
                self._accesses.append((bytes, writes, event))
                return
            self._by_page = {}
            for access in self._accesses:
                for page in self._pages(access[0]):
                    self._by_page.setdefault(page, []).append(access)
        # Pages that were accessed together share a list, which then needs checking only once.
        updated: dict[int, tuple[object, list[Access]]] = {}
        for page in self._pages(bytes):
            earlier = self._by_page.get(page, _NONE)
            if id(earlier) not in updated:
                updated[id(earlier)] = earlier, self._after(earlier, (bytes, writes, event))
            self._by_page[page] = updated[id(earlier)][1]

    def _pages(self, runs: Extent) -> list[int]:
        if not runs.pattern.repeats:
            return [runs.start // self._stride]
        return list(dict.fromkeys(((runs.pattern.starts + runs.start) // self._stride).tolist()))


_NONE: list[Access] = []


def _is_fresh(runs: Runs) -> bool:
    if runs.pattern.dense:
        return runs.memory.shadow.startswith(bytes([NEVER_WRITTEN]) * (runs.high - runs.low), runs.low)
    return runs.within(runs.memory.shadow).min() == NEVER_WRITTEN
