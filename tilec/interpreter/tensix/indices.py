"""How Tensix kernels take counts and indices from tensors, and what limits them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.layout import owner_of
from tilec.analysis.tensix.paging import paging_of
from tilec.analysis.tensix.semantics import effects_of
from tilec.analysis.tensix.wraps import WordRanges, count_operands
from tilec.dialects import cb, noc, tensix, tile
from tilec.dialects.tile.index import fold_constants
from tilec.interpreter.indices import IndexUses, Limit
from tilec.ir import affine
from tilec.ir.rewriting import ops_in


class TensixIndexUses(IndexUses):
    def tensors_read(self, op: Operation) -> Sequence[SSAValue]:
        if isinstance(op, cb.ReadEntryOp):
            return [op.table]
        if not isinstance(op, noc.LocalLoadOp | tensix.ReadTileValueOp):
            return []
        memory = owner_of(cb.memory_of(op.source if isinstance(op, noc.LocalLoadOp) else op.input))
        reads = ops_in(tensix.kernel_of(op).program, noc.AsyncReadOp)
        tensors = (read.tensor for read in reads if owner_of(cb.memory_of(read.pointer)) is memory)
        return [tensor for tensor in tensors if not tile.is_float(tile.element_of(tensor))]

    def counts(self, op: Operation) -> Sequence[SSAValue]:
        return super().counts(op) or count_operands(op)

    def limits(self, op: Operation) -> Iterator[Limit]:
        yield from super().limits(op)
        yield from map(Limit, count_operands(op))
        if isinstance(op, cb.ReadEntryOp):
            yield Limit(op.entry, prod(paging_of(op.table).shape) - 1)
        if isinstance(op, tensix.ArrayGetOp) and isinstance(array := op.array.owner, tensix.ArrayArgOp):
            yield Limit(op.position, min(map(len, array.value)) - 1)
        if isinstance(op, noc.UnicastOp):
            rows, columns = zip(*tensix.kernel_of(op).program.cores, strict=True)
            yield from (Limit(op.row, max(rows), min(rows)), Limit(op.column, max(columns), min(columns)))
        for effect in effects_of(op):
            if isinstance(effect, fx.Queue):
                yield Limit(effect.pages, effect.buffer.pages)
            elif isinstance(effect, fx.Touch):
                yield from _limits_of(effect.span)
            elif isinstance(effect, fx.Transfer):
                yield from (limit for end in effect.ends for limit in _limits_of(end))

    def source(self, value: SSAValue) -> affine.Number:
        if isinstance(value.owner, tensix.ArgumentOp | tensix.IndexOp):
            # Kernels differ in their cores, so only the range is kept.
            return affine.unknown(*affine.bounds(WordRanges().source(value)))
        return super().source(value)


def _limits_of(span: fx.L1Slice | fx.Pages) -> Iterator[Limit]:
    reach = sum(map(_reach, span.repeats), tile.Index())
    if isinstance(span, fx.Pages):
        paging = paging_of(span.tensor)
        yield from (Limit(page, paging.pages - 1) for page in (span.page, reach + span.page))
        yield Limit(fx.plus(span.offset, span.size), paging.page_bytes)
    else:
        yield from (Limit(span.offset), Limit(reach + span.offset + span.size, span.memory.size))


def _reach(loop: tuple[fx.Amount, fx.Amount]) -> tile.Index:
    """How far the last run is from the first; 0 if that is not linear."""
    count, stride = map(fold_constants, loop)
    if not stride.terms:
        return (count - 1) * stride.constant
    return tile.Index() if count.terms else stride * (count.constant - 1)
