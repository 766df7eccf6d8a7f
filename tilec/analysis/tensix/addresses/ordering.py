"""The order that buffers and barriers give to the transfers of one core, found by counting pages.

A claim follows the release of the last page that it needs, on every schedule. So vector clocks need no run: each
kernel is unrolled into an array of its ops, and every transfer's clock is searched for in those at once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.addresses.sets import Timeline, Transfers, transfers_at
from tilec.analysis.tensix.addresses.sites import Launch, Scope, Site
from tilec.analysis.tensix.semantics import route_of
from tilec.analysis.tensix.threads import Link, is_packers, links_of
from tilec.analysis.tensix.trace import (
    Branch,
    CoreGroup,
    Demand,
    Loop,
    Number,
    Trace,
    TraceEvent,
    UndecidedError,
    summarize,
)
from tilec.analysis.tensix.wraps import steering_operands
from tilec.dialects import cb, noc, tile
from tilec.dialects.kernel import Engine
from tilec.ir import affine
from tilec.ir.pieces import Rows, TooLargeError

_MOST_OPS = 1 << 26
_UNPACKER, _PACKER = 2, 3
_THREADS = {Engine.READER: 0, Engine.WRITER: 1, Engine.COMPUTE: _UNPACKER}


class _Edges(NamedTuple):
    """Once `target` has run the op at one of `times`, `source` has run the one at the matching `causes`."""

    source: int
    target: int
    times: Rows
    causes: Rows


class _Synchronisation(Demand):
    def __init__(self, launch: Launch, tensor: SSAValue) -> None:
        self._launch, self._tensor = launch, tensor

    def operands(self, op: Operation) -> Sequence[SSAValue] | None:
        if isinstance(op, cb.QueueOp) or (
            isinstance(op, noc.PageOp) and tile.storage_of(op.tensor) is self._tensor
        ):
            return steering_operands(op)
        effects = self._launch.effects(op)
        return () if links_of(op, effects) or any(isinstance(each, fx.Barrier) for each in effects) else None

    def exact(self, event: TraceEvent) -> Iterable[Number]:
        return event.values.values() if isinstance(event.op, cb.QueueOp) else ()


def by_buffers(launch: Launch, tensor: SSAValue) -> Timeline | None:
    """None if data decides what runs, or if the plain barriers are not the ones that count."""
    ops = (event.op for event, _ in launch.sites if isinstance(event.op, noc.PageOp))
    if any(tile.storage_of(op.tensor) is tensor and route_of(op) != fx.PLAIN for op in ops):
        return None
    try:
        cores = [
            _Core(launch, group) for group in summarize(launch.program, _Synchronisation(launch, tensor))
        ]
    except UndecidedError:
        return None
    parts, clocks, ends = zip(*(part for core in cores for part in core.transfers()), strict=True)
    transfers, known, done = Transfers.joined(parts), np.hstack(clocks), np.concatenate(ends)
    threads = transfers.places[:, 2]

    def follows(later: Rows, earlier: Rows) -> Rows:
        # The NoC keeps a kernel's write ahead of its next access to the same bank.
        is_behind = transfers.writes[earlier] & (threads[earlier] == threads[later])
        return is_behind | (known[threads[earlier], later] >= done[earlier])

    return Timeline(transfers, known.sum(axis=0), follows)


class _Core:
    """A group of cores that synchronise alike. An op's *time* is its position in its unrolled kernel."""

    def __init__(self, launch: Launch, group: CoreGroup) -> None:
        self._launch, self._sites = launch, list[tuple[Site, Number]]()
        self._times: defaultdict[Hashable, Rows] = defaultdict(lambda: np.zeros(0, int))
        """When each kind of step runs."""
        self._pages, self._threads = self._times.copy(), dict[Hashable, int]()
        for kernel, trace in group.traces.items():
            if _length(trace) > _MOST_OPS:
                raise TooLargeError
            events: list[TraceEvent] = []
            self._note(
                events, self._unroll(trace, Scope(kernel, group.cores), 0, events), _THREADS[kernel.engine]
            )

    def _unroll(self, trace: Trace, scope: Scope, time: Number, events: list[TraceEvent]) -> Rows:
        """Positions in `events`, in the order in which they run."""
        parts = [np.zeros(0, np.int32)]
        for node in trace:
            if isinstance(node, Loop):
                trips = affine.most(node.trip_count)
                depth = scope.depth_of(node)
                start = time + affine.counter(depth, trips) * _length(node.body)
                parts.append(np.tile(self._unroll(node.body, scope.loop(trips, depth), start, events), trips))
            elif isinstance(node, TraceEvent):
                self._sites += [(Site(node, scope), time)] * isinstance(node.op, noc.PageOp)
                parts.append(np.full(1, len(events), np.int32))
                events.append(node)
            time += len(parts[-1])
        return np.concatenate(parts)

    def _note(self, events: Sequence[TraceEvent], order: Rows, thread: int) -> None:
        steps: defaultdict[Hashable, Rows] = defaultdict(lambda: np.zeros(len(events), int))
        for at, event in enumerate(events):
            effects = self._launch.effects(event.op)
            for link in links_of(event.op, effects) if thread == _UNPACKER else ():
                steps[link][at] = 1
            for effect in effects:
                if isinstance(effect, fx.Queue):
                    steps[key := (effect.buffer, effect.is_back, effect.is_claim)][at] = event.number(
                        effect.pages
                    )
                    self._threads[key[:2]] = _PACKER if thread == _UNPACKER and is_packers(effect) else thread
                elif isinstance(effect, fx.Barrier) and effect.route == fx.PLAIN:
                    steps[thread, False][at], steps[thread, True][at] = effect.reads, effect.writes
        for key, pages in steps.items():
            self._times[key] = times = np.flatnonzero((pages > 0)[order])
            self._pages[key] = pages[order[times]]

    def _edges(self) -> Iterator[_Edges]:
        times, pages = self._times, self._pages
        for (buffer, is_back), target in self._threads.items():  # pyright: ignore[reportGeneralTypeIssues]
            claim, own, other = (
                (buffer, is_back, True),
                (buffer, is_back, False),
                (buffer, not is_back, False),
            )
            released = np.append(0, np.cumsum(pages[own]))
            needed = (
                released[np.searchsorted(times[own], times[claim])] + pages[claim] - buffer.pages * is_back
            )
            releases = np.searchsorted(np.append(0, np.cumsum(pages[other])), np.maximum.accumulate(needed))
            causes = np.append(-1, times[other]).take(releases, mode="clip")
            yield _Edges(self._threads.get(other[:2], target), target, times[claim], causes)
        commits, waits, takers = times[Link.COMMIT], times[Link.WAIT], np.arange(len(times[Link.COMMIT]))
        if len(waits) > len(commits):  # Some are repeated, so a section goes to the first free one after it.
            takers += np.maximum.accumulate(np.searchsorted(waits, commits) - takers)
        fed = _last(times[Link.FEED], times[Link.FEED], commits[takers < len(waits)])
        yield _Edges(_UNPACKER, _PACKER, waits[takers[: len(fed)]], fed)
        yield _Edges(_UNPACKER, _PACKER, times[Link.MAILBOX], times[Link.MAILBOX])

    def transfers(self) -> Iterator[tuple[Transfers, Rows, Rows]]:
        """For each op: its transfers, their vector clocks, and the time of the barrier that ends each."""
        edges = [each for each in self._edges() if each.source != each.target and len(each.times)]
        for site, time in self._sites:
            pieces, thread = site.scope.pieces.copy(), _THREADS[site.scope.kernel.engine]
            pieces.pin(time)
            transfers = transfers_at(site, self._launch, pieces)
            known = np.full((_PACKER + 1, len(pieces)), -1)
            known[thread] = pieces.pin(time)
            for _ in range(_PACKER):
                for source, target, times, causes in edges:
                    known[source] = np.maximum(known[source], _last(times, causes, known[target]))
            barriers = self._times[thread, isinstance(site.event.op, noc.AsyncWriteOp)]
            yield transfers, known, np.append(barriers, _MOST_OPS)[np.searchsorted(barriers, known[thread])]


def _last(times: Rows, values: Rows, now: Rows) -> Rows:
    """The value at the last of `times` that has come, or -1."""
    return np.append(-1, values)[np.searchsorted(times, now, side="right")]


def _length(trace: Trace) -> int:
    total = 0
    for node in trace:
        if isinstance(node, Branch) or (isinstance(node, Loop) and not isinstance(node.trip_count, int)):
            raise UndecidedError("what runs here depends on data", node.op)
        total += affine.most(node.trip_count) * _length(node.body) if isinstance(node, Loop) else 1
    return total
