"""No two kernels touch the same bytes of a tensor unordered, when one of them writes.

Nearly always the bytes are disjoint, which their strided sets show. Where they are not, the order comes from a
`Timeline` of the single transfers. Accesses over shards are in L1, and are checked against one another there. Where
one meets a transfer of pages, that is left to a run.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from tilec.analysis.strided import Cells, cells_of
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.addresses.ordering import by_buffers
from tilec.analysis.tensix.addresses.sets import Timeline, Transfers, transfers_at
from tilec.analysis.tensix.addresses.shards import ShardAccess, bytes_at, shard_accesses
from tilec.analysis.tensix.addresses.sites import Launch, Site
from tilec.analysis.tensix.faults import Fault, name_of
from tilec.analysis.tensix.layout import tensor_under
from tilec.analysis.tensix.paging import paging_of
from tilec.analysis.tensix.trace import TraceEvent
from tilec.dialects import noc, tile
from tilec.ir.pieces import Rows, TooLargeError
from tilec.support.diagnostics import Note

_Orders = Callable[[SSAValue], list[Timeline] | None]


class _Clash(NamedTuple):
    """Two sets of a `Transfers`, and an address that they share."""

    transfers: Transfers
    first: int
    second: int
    address: int


class TensorUse:
    """What one launch does to one tensor."""

    def __init__(self, launch: Launch, tensor: SSAValue) -> None:
        self.launch, self.tensor = launch, tensor
        self.reads, self.writes = list[Site](), list[Site]()
        """The transfers of its pages."""
        self.over_shards: list[ShardAccess] = []
        self._parts: dict[bool, list[Transfers]] = {}
        self.timelines: list[Timeline] = []
        """If some bytes are written and also used otherwise: the order, in each case of what data decides."""
        self.is_ordered = True
        """Whether it is known which reads follow which writes."""

    @property
    def readers(self) -> list[Site]:
        """All that read it, by pages or over its shards."""
        return self.reads + [it.site for it in self.over_shards if not it.writes]

    @property
    def writers(self) -> list[Site]:
        return self.writes + [it.site for it in self.over_shards if it.writes]

    def _paged(self, writes: bool) -> list[Transfers]:
        if writes not in self._parts:
            self._parts[writes] = [
                transfers_at(it, self.launch) for it in (self.writes if writes else self.reads)
            ]
        return self._parts[writes]

    @property
    def paged(self) -> Transfers:
        """All the transfers of pages."""
        return Transfers.joined([*self._paged(True), *self._paged(False)])

    @property
    def paged_reads(self) -> Transfers:
        return Transfers.joined(self._paged(False))

    def _all(self, writes: bool) -> Transfers:
        direct = (bytes_at(it, self.launch.chip) for it in self.over_shards if it.writes == writes)
        return Transfers.joined([*self._paged(writes), *direct])

    @cached_property
    def read(self) -> Transfers:
        return self._all(writes=False)

    @cached_property
    def written(self) -> Transfers:
        return self._all(writes=True)

    def leave(self, site: Site, doubt: str, kind: Fault, *causes: Site) -> None:
        self.launch.leave(site.event.op, doubt, kind, [it for each in (site, *causes) for it in each.numbers])

    def describe(self, address: int) -> str:
        page, byte = divmod(address, paging_of(self.tensor).page_stride(self.launch.chip))
        return f"byte {byte} of page {page}"


def uses_of(launch: Launch) -> dict[SSAValue, TensorUse]:
    uses: dict[SSAValue, TensorUse] = {}
    for site in launch.sites:
        if isinstance(site.event, TraceEvent) and isinstance(op := site.event.op, noc.PageOp):
            use = uses.setdefault(tensor := tile.storage_of(op.tensor), TensorUse(launch, tensor))
            (use.reads if isinstance(op, noc.AsyncReadOp) else use.writes).append(site)
    for access in shard_accesses(launch):
        tensor = tensor_under(access.span.memory)
        assert tensor is not None
        uses.setdefault(tensor, TensorUse(launch, tensor)).over_shards.append(access)
    return uses


def check_races(use: TensorUse, by_semaphores: _Orders, is_live: bool) -> None:
    """`by_semaphores` is slow, so it is asked only for an order that counting pages does not give.

    Unless the program `is_live`, it may have no order to find, and only the races that need none are reported.
    """
    doubtful = _meeting_shards(use) if use.over_shards and use.writers and (use.reads or use.writes) else []
    if use.writes and (use.reads or [len(site.scope.cores) for site in use.writes] != [1]):
        try:
            doubtful += _races(use, by_semaphores if is_live else lambda tensor: None)
        except TooLargeError:
            doubtful += use.writes[:1]
    for site in doubtful:
        use.is_ordered = False
        use.leave(
            site, f"this is ordered with the other uses of its bytes of {name_of(use.tensor)}", Fault.RACE
        )


def _meeting_shards(use: TensorUse) -> list[Site]:
    """The transfers of pages that have bytes in common with an access over a shard, where one of the two writes."""
    with suppress(TooLargeError):
        paged = use.paged
        both = Transfers.joined([paged, *(bytes_at(it, use.launch.chip) for it in use.over_shards)])
        cells, is_direct = cells_of(both.bytes), np.arange(len(both.writes)) >= len(paged.writes)
        touched, written = (cells.any(it)[cells.cells] for it in (is_direct, is_direct & both.writes))
        meeting = cells.sets[~is_direct[cells.sets] & np.where(both.writes[cells.sets], touched, written)]
        return [both.listed[site] for site in np.unique(both.sites[meeting])]
    return [*use.writes, *use.reads][:1]


def _races(use: TensorUse, by_semaphores: _Orders) -> list[Site]:
    """Report a race that is certain, and give the ops that may have one."""
    both = use.paged
    cells, has_semaphores = cells_of(both.bytes), bool(use.launch.program.semaphores)
    if not (contested := _contested(both, cells)).any():
        return []
    is_exact = both.is_exact[contested].all()
    kept = both.is_exact[cells.sets]
    exact = Cells(cells.cells[kept], cells.sets[kept], cells.addresses)
    clash, timelines = _across_cores(both, exact), None
    if clash is None and is_exact and (timeline := by_buffers(use.launch, use.tensor)):
        clash, timelines = _unordered(timeline), [timeline]
    if (clash and has_semaphores) or not (clash or timelines):
        if (timelines := by_semaphores(use.tensor)) is None:
            suspects = contested & (both.writes if is_exact else ~both.is_exact)
            return [both.listed[site] for site in np.unique(both.sites[suspects])]
        clash = next(filter(None, map(_unordered, timelines)), None)
    if clash:
        error = transfers.race(name_of(use.tensor), *map(clash.transfers.use, (clash.first, clash.second)))
        error.notes[0].message += f", such as {use.describe(clash.address)}"
        error.notes += [Note("that is for some lengths of the loops that data decides")] * (
            len(timelines or ()) > 1
        )
        use.launch.findings.add(error)
    use.timelines, use.is_ordered = timelines or [], clash is None
    return []


def _contested(transfers: Transfers, cells: Cells) -> Rows:
    """Whether each set has bytes that are written, and also read or written by another kernel."""
    is_contested = cells.any(transfers.writes) & (
        _differ(cells, transfers.threads) | cells.any(~transfers.writes)
    )
    return np.bincount(cells.sets[is_contested[cells.cells]], minlength=len(transfers.writes)) > 0


def _differ(cells: Cells, values: Rows) -> Rows:
    return cells.least(values) < -cells.least(-values)


def _across_cores(both: Transfers, cells: Cells) -> _Clash | None:
    for cell in np.flatnonzero(cells.any(both.writes) & _differ(cells, both.cores))[:1]:
        sets: Sequence[int] = cells.sets[cells.cells == cell].tolist()
        write = next(each for each in sets if both.writes[each])
        other = next(each for each in sets if both.cores[each] != both.cores[write])
        return _Clash(both, write, other, int(cells.addresses[cell]))
    return None


def _unordered(timeline: Timeline) -> _Clash | None:
    """As in FastTrack, an access must follow the write before it, and a read must precede the write after it."""
    cells = cells_of(timeline.transfers.bytes)
    order = np.lexsort((timeline.ranks[cells.sets], cells.cells))
    sets, cell, at = cells.sets[order], cells.cells[order], np.arange(len(order))
    writes = timeline.transfers.writes[sets]
    before = np.maximum.accumulate(np.where(writes, at, -1))[:-1]
    after = np.minimum.accumulate(np.where(writes, at, len(at))[::-1])[::-1]
    earlier, later = np.concatenate([before, at[~writes]]), np.concatenate([at[1:], after[~writes]])
    pairs = np.stack([earlier, later])[:, (earlier >= 0) & (later < len(at))]
    earlier, later = pairs[:, (cell[pairs[0]] == cell[pairs[1]]) & (sets[pairs[0]] != sets[pairs[1]])]
    for pair in np.flatnonzero(~timeline.follows(sets[later], sets[earlier]))[:1]:
        first, second = earlier[pair], later[pair]
        return _Clash(
            timeline.transfers, int(sets[first]), int(sets[second]), int(cells.addresses[cell[first]])
        )
    return None
