"""The bytes of a tensor that kernels reach through the buffers over its shards.

A buffer's pointer is the sum of the pages released so far, modulo its size. That sum is one more affine expression
of the loops' counters, so such accesses give strided sets just as transfers of pages do.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.addresses.sets import Transfers
from tilec.analysis.tensix.addresses.sites import Launch, Scope, Site, branches_of
from tilec.analysis.tensix.layout import start_of, tensor_under
from tilec.analysis.tensix.paging import Paging, paging_of
from tilec.analysis.tensix.semantics import spans_of
from tilec.analysis.tensix.trace import Branch, Demand, Loop, Number, TraceEvent, UndecidedError, summarize
from tilec.analysis.tensix.wraps import steering_operands
from tilec.dialects import cb, noc
from tilec.hardware.tensix import TensixChip
from tilec.ir import affine
from tilec.ir.affine import Kind
from tilec.ir.pieces import Pieces
from tilec.support.rounding import ceil_div

_Counts = dict[Hashable, Number]
"""Pages: those released at each (buffer, is_back), those packed in order at each buffer, and where each pointer is."""


class ShardAccess(NamedTuple):
    site: Site
    span: fx.L1Slice
    writes: bool
    origin: Number
    """The byte of the shard that the span's offset counts from."""
    cores: fx.Rectangle | None
    """Where the bytes are, unless on the kernel's own core."""


def shard_accesses(launch: Launch) -> Iterator[ShardAccess]:
    if all(memory.over is None for memory in launch.program.memories):
        return
    groups = launch.groups
    with suppress(UndecidedError):
        groups = summarize(launch.program, _OverShards(launch))
    for group in groups:
        for kernel, trace in group.traces.items():
            yield from _Walk(launch).run(trace, Scope(kernel, group.cores), {})


class _OverShards(Demand):
    """Loops are divided where a branch changes sides, so that each part releases as much in every iteration."""

    def __init__(self, launch: Launch) -> None:
        self._effects = launch.effects

    def operands(self, op: Operation) -> Sequence[SSAValue] | None:
        memories = [span.memory for span, _ in spans_of(self._effects(op))]
        if isinstance(op, cb.PointerOp | cb.PushBackOp | cb.PopFrontOp):
            memories.append(cb.buffer_of(op.buffer))
        return steering_operands(op) if any(tensor_under(it) is not None for it in memories) else None

    def exact(self, event: TraceEvent) -> Iterable[Number]:
        return event.values.values() if isinstance(event.op, cb.QueueOp) else ()


class _Walk:
    def __init__(self, launch: Launch) -> None:
        self._effects = launch.effects

    def run(self, trace: Sequence[Any], scope: Scope, counts: _Counts) -> list[ShardAccess]:
        """It moves `counts` on to the end of the trace."""
        accesses: list[ShardAccess] = []
        for node in trace:
            if isinstance(node, Loop):
                accesses += self._loop(node, scope, counts)
            elif isinstance(node, Branch):
                sides = counts.copy(), counts.copy()
                for (body, inner), side in zip(branches_of(node, scope), sides, strict=True):
                    accesses += self.run(body, inner, side)
                for key in sides[0] | sides[1]:
                    counts[key] = affine.choice(node.condition, *(side.get(key, 0) for side in sides))
            elif isinstance(node, TraceEvent):
                accesses += self._event(Site(node, scope), counts)
        return accesses

    def _loop(self, loop: Loop, scope: Scope, counts: _Counts) -> list[ShardAccess]:
        """Two trial iterations show how each count moves: by the same step in every iteration, or else unknown."""
        depth = scope.depth_of(loop)
        inner, once = scope.loop(loop.trip_count, depth), counts.copy()
        if not self.run(loop.body, inner, once) and once == counts:
            return []
        self.run(loop.body, inner, twice := once.copy())
        counter, during = affine.counter(depth, affine.most(loop.trip_count)), counts.copy()
        for key in (key for key in once if not isinstance(key, cb.PointerOp)):
            start = counts.get(key, 0)
            if (step := once[key] - start) == twice[key] - once[key] and depth not in affine.depths(step):
                during[key], counts[key] = start + counter * step, start + loop.trip_count * step
            else:
                pages = (key if isinstance(key, cb.BufferOp) else key[0]).pages  # pyright: ignore[reportIndexIssue]
                during[key], counts[key] = affine.unknown(0, pages), affine.unknown(0, pages)
        return self.run(loop.body, inner, during)

    def _event(self, site: Site, counts: _Counts) -> Iterator[ShardAccess]:
        event, op = site.event, site.event.op
        if isinstance(op, cb.PointerOp) and (buffer := cb.buffer_of(op.buffer)).over is not None:
            counts[op] = counts.get((buffer, op.IS_BACK), 0)
        for effect in self._effects(op):
            if isinstance(effect, fx.Queue) and not effect.is_claim and effect.buffer.over is not None:
                end = effect.buffer, effect.is_back
                counts[end] = counts.get(end, 0) + event.number(effect.pages)
                counts.update({effect.buffer: 0} if effect.is_back else {})
            for span, writes in spans_of([effect]):
                if tensor_under(span.memory) is not None:
                    cores = effect.cores if isinstance(effect, fx.Transfer) and span is effect.far else None
                    yield ShardAccess(site, span, writes, _origin(event, span, counts), cores)


def _origin(event: TraceEvent, span: fx.L1Slice, counts: _Counts) -> Number:
    if not isinstance(buffer := span.memory, cb.BufferOp):
        return start_of(buffer)
    key = span.origin if isinstance(span.origin, Operation) else (buffer, span.is_back)
    page = affine.remainder(counts.get(key, 0), buffer.pages)
    if span.origin is fx.End.CURSOR:
        page += (cursor := counts.get(buffer, 0))
        counts[buffer] = cursor - affine.quotient(-event.footprint(span).ends[1], buffer.page_size)
    return buffer.offset + page * buffer.page_size


def bytes_at(access: ShardAccess, chip: TensixChip) -> Transfers:
    """The sets are of the tensor's bytes, as `transfers_at` numbers them. What holds no page is left out."""
    (event, scope), span, writes, origin, _ = access
    tensor, pieces = tensor_under(span.memory), scope.pieces.copy()
    assert tensor is not None
    paging = paging_of(tensor)
    pieces.keep(shard := _shard(access, paging, pieces, chip))
    offset = origin + event.number(span.offset)
    for count, stride in event.repeats(span.repeats):
        offset += pieces.add_loop(count) * stride
    offset += pieces.add_loop(event.number(span.size))

    stride, (down, across), width = paging.page_stride(chip), paging.shard_grid, paging.grid[1]
    if across == width:
        address = shard * down * width * stride + offset
    else:
        shards_across = ceil_div(width, across)
        row = affine.quotient(shard, shards_across) * down + affine.quotient(offset, across * stride)
        byte = affine.remainder(shard, shards_across) * across * stride + affine.remainder(
            offset, across * stride
        )
        pieces.keep(width * stride - 1 - byte)
        address = row * width * stride + byte
    pieces.keep(paging.pages * stride - 1 - address)
    return Transfers.at(access.site, pieces, address, writes)


def _shard(access: ShardAccess, paging: Paging, pieces: Pieces, chip: TensixChip) -> Number:
    """The number of the shard that is reached, or -1 on a core that has none. A multicast adds loops to `pieces`."""
    event, scope = access.site
    row, column = own = [affine.per_core(core[axis] for core in scope.cores) for axis in (0, 1)]
    if access.cores is not None:
        top, bottom, left, right, _ = map(event.number, access.cores)
        row, column = top + pieces.add_loop(bottom - top), left + pieces.add_loop(right - left)
        if isinstance(event.op, noc.MulticastOp) and not event.op.loopback:
            pieces.keep(1 - affine.is_zero(row - own[0]) - affine.is_zero(column - own[1]))
    shards = {core: number for number, core in enumerate(paging.banks(chip))}
    number_of = partial(_number, shards)
    if (known := affine.pointwise(number_of, row, column)) is not None:
        return known
    return affine.atom(Kind.LOOKUP, (np.vectorize(number_of, [np.int64]), row, column), -1, len(shards) - 1)


def _number(shards: Mapping[Any, int], row: int, column: int) -> int:
    return shards.get((row, column), -1)
