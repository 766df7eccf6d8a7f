"""Lowers block transfers to the NoC."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter

from tilec.analysis.tensix.paging import paging_of
from tilec.dialects import cb, noc, stage, tensix, tile
from tilec.dialects.config import options_of
from tilec.dialects.kernel import Engine
from tilec.dialects.stage import Sharers
from tilec.dialects.tile import Index
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.utils.blocks import tiles_in
from tilec.passes.tensix.utils.buffers import row_slots, slot_of
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.kernel_pass import KernelPass, top_level
from tilec.passes.tensix.utils.multicast import MulticastGroup
from tilec.passes.tensix.utils.patches import PatchSlot, padding_for
from tilec.passes.tensix.utils.rows import RowSlot


@dataclass(frozen=True)
class LowerTransfersPass(KernelPass):
    """Expands `stage.read`, `stage.write` and `stage.fence` into `cb` and `noc` ops.

    A slot takes one batch of transfers and one barrier or flush, except that at `-O0` tiles are
    written one by one. One core reads a `shared` block and multicasts it.
    """

    name = "tensix-lower-transfers"
    ENGINES: ClassVar = (Engine.READER, Engine.WRITER)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        """Pages are those of the tensor under a view, so no view is left to keep that in DRAM."""
        super().apply(ctx, op)
        views = top_level(op, tile.ViewOp) if options_of(op).tuned else []
        for view in reversed([*views, *top_level(op, tile.PatchesOp)]):
            if view.result.first_use is None:
                Rewriter.erase_op(view)

    def reserve(self, kernel: tensix.KernelOp) -> None:
        for read in ops_in(kernel, stage.ReadOp):
            if isinstance(read.tensor.owner, tile.PatchesOp):
                padding_for(read)

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        reads, writes = ops_in(kernel, stage.ReadOp), ops_in(kernel, stage.WriteOp)
        shared = dict.fromkeys(read.shared for read in reads if read.shared is not Sharers.NONE)
        groups = {sharers: MulticastGroup(kernel, sharers) for sharers in shared}
        for read in reads:
            _read(read, groups.get(read.shared))
        for write in writes:
            _write(write)
        fences = ops_in(kernel, stage.FenceOp)
        for fence in fences:
            _fence(fence, kernel.engine)
        for op in (*reads, *writes, *fences):
            Rewriter.erase_op(op)

        # The firmware drains nothing when a kernel ends.
        if groups:
            KernelBuilder.at_exit(kernel).add(noc.AsyncAtomicBarrierOp())
        if groups or writes:
            KernelBuilder.at_exit(kernel).add(noc.AsyncWriteBarrierOp())


def _read(op: stage.ReadOp, group: MulticastGroup | None) -> None:
    code, page_size = KernelBuilder.before(op), cb.buffer_of(op.buffer).page_size

    def filling(tiles: int) -> Iterator[SSAValue]:
        with code.producing(op.buffer, slot_of(op.buffer)):
            slot = code.write_pointer(op.buffer)
            for _ in [None] if group is None else group.share(code, slot, tiles * page_size):
                yield slot
                if op.nan_flags:
                    code.call(noc.LocalFlagNansOp, slot, tiles * page_size)

    if paging_of(op.tensor).tiled:
        for slot in filling(op.height * op.width):
            _move_tiles(code, noc.AsyncReadOp, op, slot)
            code.add(noc.AsyncReadBarrierOp())
        return
    kind = partial(PatchSlot, padding_for(op)) if isinstance(op.tensor.owner, tile.PatchesOp) else RowSlot
    for row, column, width in _slots(code, op):
        for slot in filling(width):
            rows = kind(op, code, row, column, width)
            rows.read(slot)
            if op.zero_columns:
                rows.clear_columns(slot)
            if op.zero_rows:
                rows.clear_rows(slot)


def _write(op: stage.WriteOp) -> None:
    code = KernelBuilder.before(op)
    if not paging_of(op.tensor).tiled:
        for row, column, width in _slots(code, op):
            with code.consuming(op.buffer, slot_of(op.buffer)):
                RowSlot(op, code, row, column, width).write(code.read_pointer(op.buffer))
    elif options_of(op).tuned:
        with code.consuming(op.buffer, op.height * op.width):
            _move_tiles(code, noc.AsyncWriteOp, op, code.read_pointer(op.buffer))
            code.add(noc.AsyncWritesFlushedOp())
    else:
        with (
            code.repeat("row", op.height) as row,
            code.repeat("column", op.width) as column,
            code.consuming(op.buffer, 1),
        ):
            for _ in code.if_less(row, op.inside[0], "has_row"):
                for _ in code.if_less(column, op.inside[1], "has_column"):
                    write_tile(code, op, first_page(op) + row * _tiles_across(op) + column)


def write_tile(code: KernelBuilder, op: stage.WriteOp, page: Index) -> None:
    paging = paging_of(op.tensor)
    code.call(
        noc.AsyncWriteOp, tile.storage_of(op.tensor), page, code.read_pointer(op.buffer), paging.page_bytes
    )
    code.add(noc.AsyncWritesFlushedOp())


def first_page(op: stage.TransferOp) -> Index:
    return Index.of(op.row) * _tiles_across(op) + op.column


def _tiles_across(op: stage.TransferOp) -> int:
    return paging_of(op.tensor).tiles[1]


def _slots(code: KernelBuilder, op: stage.TransferOp) -> Iterator[tuple[Index, Index, int]]:
    return row_slots(code, tiles_in(op.height), tiles_in(op.width), slot_of(op.buffer))


def _move_tiles(code: KernelBuilder, kind: type[noc.PageOp], op: stage.TransferOp, slot: SSAValue) -> None:
    size, (rows, columns) = paging_of(op.tensor).page_bytes, map(Index.of, op.inside)
    across = {"count": columns, "stride": size} if op.width > 1 else {}
    steps = {"row_page_step": _tiles_across(op), "row_stride": op.width * size}
    down = {} if rows == Index(1) else {"rows": rows, **steps}
    code.call(kind, tile.storage_of(op.tensor), first_page(op), slot, size, **across, **down)


def _fence(op: stage.FenceOp, engine: Engine) -> None:
    code = KernelBuilder.before(op)
    if engine is Engine.WRITER:
        with code.producing(op.token, 1):
            code.add(noc.AsyncWriteBarrierOp())
    else:
        code.add(cb.WaitFrontOp(op.token, 1))
        code.add(cb.PopFrontOp(op.token, 1))
