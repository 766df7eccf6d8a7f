"""Each `cb.read_entry` finds its entry: the page at the front was filled from that part of that table.

The pages that a buffer's producer pushes, and those that its consumer pops, each form a tree of loops. Where the
trees are alike, a page is matched with its use for all iterations at once. Where not, both are unrolled.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.addresses.sites import Launch, Scope, Site, ValueOf, branches_of, sites_in
from tilec.analysis.tensix.faults import Fault, name_of
from tilec.analysis.tensix.layout import owner_of
from tilec.analysis.tensix.paging import paging_of
from tilec.analysis.tensix.semantics import pages_of, spans_of
from tilec.analysis.tensix.trace import (
    Branch,
    CoreGroup,
    Demand,
    Loop,
    Number,
    TraceEvent,
    UndecidedError,
    nodes_in,
    project,
    summarize,
)
from tilec.analysis.tensix.wraps import steering_operands
from tilec.dialects import cb, noc, tile
from tilec.dialects.kernel.fields import WORD_BYTES
from tilec.hardware.tensix import Format
from tilec.ir import affine
from tilec.support.diagnostics import Error, Note

_MOST_PAGES = 50_000


class _Page(NamedTuple):
    """The `number`th page of one push or pop, with the ops that have used that end since the one before."""

    number: int
    sites: list[Site]
    scope: Scope


class _Nested(NamedTuple):
    shape: tuple[Number, int | None]
    """A trip count and a depth, or a condition."""
    bodies: list[list[Any]]

    @property
    def outline(self) -> tuple[object, ...]:
        return self.shape, *map(len, self.bodies)


class _Irregular(Exception):
    pass


class _Unrolled(Demand):
    budget = _MOST_PAGES

    def __init__(self, ops: set[Operation]) -> None:
        self._ops = ops

    def operands(self, op: Operation) -> Sequence[SSAValue] | None:
        return steering_operands(op) if op in self._ops else None

    def exact(self, event: TraceEvent) -> Iterable[Number]:
        return (number for number in event.values.values() if affine.is_known(number))


def check_entries(launch: Launch) -> None:
    ops = dict.fromkeys(event.op for event, _ in launch.sites)
    reads = [op for op in ops if isinstance(op, cb.ReadEntryOp)]
    for buffer in dict.fromkeys(cb.buffer_of(op.buffer) for op in reads):
        ends = {op: end for op in ops if (end := _end_used(launch, op, buffer)) is not None}
        try:
            pairs = _pairs(launch.groups, ends, buffer, unrolls=False)
        except _Irregular:
            pairs = None
            with suppress(_Irregular, UndecidedError):
                pairs = _pairs(summarize(launch.program, _Unrolled(set(ends))), ends, buffer, unrolls=True)
        if (
            pairs is None
            or buffer.over is not None
            or any(_has_other_writer(launch, op, buffer) for op in ops)
        ):
            for op in reads:
                if cb.buffer_of(op.buffer) is buffer:
                    launch.leave(op, _doubt(op), Fault.WRONG_ENTRY)
            continue
        fetches = {op for op in ends if isinstance(op, noc.AsyncReadOp)}
        for pushed, popped in pairs:
            may_be_stale = not fetches <= {event.op for event, _ in pushed.sites}
            for site in popped.sites if popped.number == 0 else ():
                if isinstance(site.event.op, cb.ReadEntryOp) and site.event.op not in launch.stray:
                    _check_entry(launch, site, pushed, buffer, may_be_stale)


def _written(launch: Launch, op: Operation) -> Iterator[fx.L1Slice]:
    return (span for span, writes in spans_of(launch.effects(op)) if writes)


def _has_other_writer(launch: Launch, op: Operation, buffer: cb.BufferOp) -> bool:
    """Whether `op` changes the buffer's memory other than as its producer does."""
    return any(
        span.memory is not buffer or not span.is_back or isinstance(op, noc.AsyncWriteL1Op | noc.MulticastOp)
        for span in _written(launch, op)
        if owner_of(span.memory) is owner_of(buffer)
    )


def _end_used(launch: Launch, op: Operation, buffer: cb.BufferOp) -> bool | None:
    """True for an op that fills or pushes the buffer, and False for one that reads an entry or pops."""
    if isinstance(op, cb.PushBackOp | cb.GetWritePtrOp | cb.PopFrontOp | cb.ReadEntryOp):
        return isinstance(op, cb.PushBackOp | cb.GetWritePtrOp) if cb.buffer_of(op.buffer) is buffer else None
    return any(span.memory is buffer for span in _written(launch, op)) or None


def _pairs(
    groups: Sequence[CoreGroup], ends: dict[Operation, bool], buffer: cb.BufferOp, unrolls: bool
) -> list[tuple[_Page, _Page]]:
    pairs: list[tuple[_Page, _Page]] = []
    for group in groups:
        streams: dict[bool, list[Any]] = {True: [], False: []}
        for kernel, trace in group.traces.items():
            used = project(
                trace, lambda it: [(ends[it.op], it)] if type(it) is TraceEvent and it.op in ends else []
            )
            for is_back, steps in used.items():
                scope = Scope(kernel, group.cores)
                pages, rest = _stream(steps, scope, unrolls)
                streams[is_back] += [*pages, *[_Page(0, rest, scope)] * (not is_back and bool(rest))]
        pairs += _matched(streams[True], streams[False])
    return pairs


def _stream(steps: Sequence[Any], scope: Scope, unrolls: bool) -> tuple[list[Any], list[Site]]:
    """The pages that are released, and the ops that come after the last."""
    stream, pending = list[Any](), list[Site]()
    for node in steps:
        if isinstance(node, TraceEvent) and isinstance(node.op, cb.QueueOp):
            if not isinstance(pages := node.number(node.op.pages), int) or pages > _MOST_PAGES:
                raise _Irregular
            stream += (_Page(number, pending, scope) for number in range(pages))
            pending = [] if pages else pending
        elif isinstance(node, TraceEvent) or not any(
            isinstance(it.op, cb.QueueOp) for it in nodes_in((node,))
        ):
            pending += sites_in([node], scope)
        elif unrolls and isinstance(node, Loop) and isinstance(node.trip_count, int):
            body, rest = _stream(node.body, scope, unrolls)
            if pending or rest or len(stream) + len(body) * node.trip_count > _MOST_PAGES:
                raise _Irregular
            stream += body * node.trip_count
        else:
            parts = [_stream(body, inner, unrolls) for body, inner in branches_of(node, scope)]
            if pending or any(rest for _, rest in parts):
                raise _Irregular
            shape = (node.condition, None) if isinstance(node, Branch) else (node.trip_count, node.depth)
            stream.append(_Nested(shape, [body for body, _ in parts]))
    return stream, pending


def _matched(pushed: Sequence[Any], popped: Sequence[Any]) -> Iterator[tuple[_Page, _Page]]:
    for push, pop in zip(pushed, popped, strict=False):
        if isinstance(push, _Page) and isinstance(pop, _Page):
            yield push, pop
        elif isinstance(push, _Nested) and isinstance(pop, _Nested) and push.outline == pop.outline:
            for bodies in zip(push.bodies, pop.bodies, strict=True):
                yield from _matched(*bodies)
        else:
            raise _Irregular


def _doubt(op: cb.ReadEntryOp) -> str:
    return f"the front page holds this entry of {name_of(op.table)}"


def _check_entry(launch: Launch, site: Site, page: _Page, buffer: cb.BufferOp, may_be_stale: bool) -> None:
    """The last write that reaches the entry's place in the page must be a read of the entry.

    If there is none, the page may still hold the entry from its last use.
    """
    (event, scope), op = site, site.event.op
    paging, entry = paging_of(op.table), event.number(op.entry)
    if error := transfers.unfit_table(op):
        launch.findings.add(error)
        return
    width, columns = paging.format.bits // 8, paging.shape[2]
    row = 0 if paging.pages == 1 else affine.quotient(entry, columns)
    wanted = row * paging.page_stride(launch.chip) + (entry - row * columns) * width
    words = max(buffer.page_size // WORD_BYTES, 1) if paging.format is Format.I32 else 1
    # The remainder has the tighter range, and the quotient cancels against the address of the chunk.
    base = page.number * buffer.page_size
    place, same = base + entry % words * width, base + (entry - affine.quotient(entry, words) * words) * width

    def fault(problem: str, notes: Sequence[Note], at: ValueOf) -> Error:
        message = f"the place of entry {at(entry)} of {name_of(op.table)} in the front page {problem}"
        return Fault.WRONG_ENTRY(
            message, op, "read the part of the table around that entry into the page", notes
        )

    if (fills := _fills(launch, page, buffer)) is None:
        launch.leave(op, _doubt(op), Fault.WRONG_ENTRY)
        return
    for fill, start, size, source in reversed(fills):
        before, after, excess = place - start, start + size - place - width, source + same - start - wanted
        is_read = isinstance(fill, noc.AsyncReadOp) and tile.storage_of(fill.tensor) is tile.storage_of(
            op.table
        )
        wrong = partial(fault, "holds something else", [Note("the page is filled here", fill)])
        numbers = [excess, -excess] if is_read else [-1]
        is_right = launch.require(op, scope.where(before, after), numbers, wrong, _doubt(op))
        if not is_right or min(affine.least(before), affine.least(after)) >= 0:
            return
        scope = scope.where(-1 - affine.minimum(before, after))
    if not may_be_stale:
        launch.require(op, scope, [-1], partial(fault, "has not been filled", []), _doubt(op))
    elif scope.witness(-1):
        launch.leave(op, _doubt(op), Fault.WRONG_ENTRY)


def _fills(
    launch: Launch, page: _Page, buffer: cb.BufferOp
) -> list[tuple[Operation, Number, Number, Number]] | None:
    """Each run that is written, as its op, offset, size and address in DRAM. None unless all are plain."""
    fills: list[tuple[Operation, Number, Number, Number]] = []
    pointers = {event.op for event, _ in page.sites}
    for event, scope in page.sites:
        for span in _written(launch, op := event.op):
            loops = event.repeats(span.repeats)
            is_moved = span.origin not in pointers and buffer.pages > 1
            is_regular = all(isinstance(count, int) and count <= buffer.size for count, _ in loops)
            if scope is not page.scope or is_moved or not is_regular or isinstance(op, noc.L1CopyOp):
                return None
            source, steps = 0, [0] * len(loops)
            if isinstance(op, noc.AsyncReadOp):
                stride = paging_of(op.tensor).page_stride(launch.chip)
                source = event.number(op.page) * stride + event.number(op.page_offset)
                steps = [step * stride for _, step in event.repeats(pages_of(op).repeats)]
            for run in product(*(range(affine.most(count)) for count, _ in loops)):
                start = sum(
                    (at * stride for at, (_, stride) in zip(run, loops, strict=True)),
                    event.number(span.offset),
                )
                moved = sum((at * step for at, step in zip(run, steps, strict=True)), source)
                fills.append((op, start, event.number(span.size), moved))
    return fills
