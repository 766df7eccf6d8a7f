"""Gives the plainest kernels the arguments of their counterparts in tt-metal."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from xdsl.dialects import arith, scf
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.analysis.tensix.paging import paging_of
from tilec.dialects import cb, noc, stage, tensix, tile
from tilec.dialects.config import options_of
from tilec.dialects.tile import Index
from tilec.dialects.tile.origins import range_of
from tilec.hardware.tensix import TILE
from tilec.ir.integers import linear
from tilec.passes.tensix.lower_transfers import first_page, write_tile
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.kernel_pass import SPLIT_ENGINES, KernelPass


@dataclass(frozen=True)
class ParameterizeSweepsPass(KernelPass):
    """At `-O0`, rewrites each kernel that only sweeps through a tensor as a loop over its arguments.

    A reader of whole rows, a writer of consecutive tiles, and a compute kernel that treats every
    block alike get the arguments of tt-metal's kernels for those jobs, in the same order.
    """

    name = "tensix-parameterize-sweeps"
    ENGINES: ClassVar = SPLIT_ENGINES

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        if options_of(kernel).tuned or (nest := _nest_in(kernel)) is None:
            return
        old = list(kernel.body.ops)
        code = KernelBuilder(InsertPoint.at_end(kernel.body.block), nest.body[0])
        match nest.body:
            case [stage.ReadOp() as read] if _sweeps_rows(read, nest):
                _read_rows(code, read, nest.trip_count)
            case [stage.WriteOp() as write] if _sweeps_tiles(write, nest):
                _write_tiles(code, write, nest.trip_count)
            case body if _is_alike_for_all_blocks(body):
                _repeat(code, body, nest.trip_count)
            case _:
                return
        for op in reversed(old):
            Rewriter.erase_op(op)


class _Nest(NamedTuple):
    """A perfect nest of counted loops, which may be none."""

    body: list[Operation]
    trip_count: int
    iteration: Index
    """The number of the current iteration."""


def _nest_in(kernel: tensix.KernelOp) -> _Nest | None:
    region, trip_count, iteration = kernel.body, 1, Index()
    while True:
        body = [
            op for op in region.ops if op.dialect_name() != arith.Arith.name and op.name != scf.YieldOp.name
        ]
        if len(body) != 1 or not isinstance(loop := body[0], scf.ForOp):
            return _Nest(body, trip_count, iteration) if body else None
        values = range_of(loop)
        if not values or values != range(count := len(values)):
            return None
        region, trip_count, iteration = (
            loop.body,
            trip_count * count,
            iteration * count + loop.body.block.args[0],
        )


def _is_zero(index: Index) -> bool:
    return linear(index) == Index()


def _is_whole(op: stage.TransferOp) -> bool:
    return op.inside == (op.height, op.width) and op.through is None and op.row_step == op.column_step == 1


def _sweeps_rows(op: stage.ReadOp, nest: _Nest) -> bool:
    paging = paging_of(op.tensor)
    columns = paging.shape[2]
    if paging.tiled or not _is_whole(op) or op.height != TILE or op.width % TILE or columns % op.width:
        return False
    elements_before = Index.of(op.row) * columns + Index.of(op.column) * TILE
    return (
        not op.nan_flags
        and tile.shape_of(op.tensor)[-1] == columns
        and nest.trip_count * op.width % columns == 0
        and _is_zero(elements_before - nest.iteration * (TILE * op.width))
    )


def _sweeps_tiles(op: stage.WriteOp, nest: _Nest) -> bool:
    paging = paging_of(op.tensor)
    is_consecutive = paging.tiled and _is_whole(op) and (op.height == 1 or op.width == paging.tiles[1])
    return is_consecutive and _is_zero(first_page(op) - nest.iteration * (op.height * op.width))


def _is_alike_for_all_blocks(body: list[Operation]) -> bool:
    """Whether `body` passes blocks of one size from buffer to buffer, with no index."""
    sizes = {op.pages for op in body if isinstance(op, cb.QueueOp)}
    return len(sizes) == 1 and all(
        isinstance(op, cb.QueueOp | tensix.ComputeOp)
        and all(isinstance(operand.owner, cb.BufferOp) for operand in op.operands)
        for op in body
    )


def _runtime(code: KernelBuilder, **values: int) -> dict[str, Index]:
    return {name: Index.of(code.add(tensix.RuntimeArgOp(name, n), name).result) for name, n in values.items()}


def _read_rows(code: KernelBuilder, op: stage.ReadOp, blocks: int) -> None:
    paging, tensor = paging_of(op.tensor), tile.storage_of(op.tensor)
    in_row = paging.shape[2] // op.width
    code.add(tensix.CompileArgOp("stick_size", paging.page_bytes), "stick_size")
    code.add(tensix.AddressArgOp("src_addr", tensor))
    args = _runtime(
        code,
        num_sticks=blocks // in_row * TILE,
        stick_size=paging.page_bytes,
        num_tiles_per_block=op.width // TILE,
        block_width_size=paging.page_bytes // in_row,
        num_full_blocks_in_row=in_row,
        num_leftover_tiles=0,
        leftover_width_in_row=0,
        start_stick_id=0,
    )
    start, size = args["start_stick_id"], args["block_width_size"]
    with (
        code.repeat("stick_id", start + args["num_sticks"], start, TILE) as stick,
        code.repeat("block", args["num_full_blocks_in_row"]) as block,
        code.producing(op.buffer, args["num_tiles_per_block"]),
    ):
        offset = code.add(arith.MuliOp(code.index(block), code.index(size)), "offset").result
        pointer = code.write_pointer(op.buffer)
        code.call(noc.AsyncReadOp, tensor, stick, pointer, size, offset, count=TILE, stride=size)
        code.add(noc.AsyncReadBarrierOp())


def _write_tiles(code: KernelBuilder, op: stage.WriteOp, blocks: int) -> None:
    code.add(tensix.BufferArgOp("output_cb_index", op.buffer))
    code.add(tensix.AddressArgOp("dst_addr", tile.storage_of(op.tensor)))
    args = _runtime(code, num_pages=blocks * op.height * op.width, start_id=0)
    with (
        code.repeat("page", args["start_id"] + args["num_pages"], args["start_id"]) as page,
        code.consuming(op.buffer, 1),
    ):
        write_tile(code, op, page)
    code.add(noc.AsyncWriteBarrierOp())


def _repeat(code: KernelBuilder, body: list[Operation], blocks: int) -> None:
    size = next(op.pages for op in body if isinstance(op, cb.QueueOp))
    count, tiles = (
        code.add(tensix.CompileArgOp(name, value), name).result
        for name, value in (("per_core_block_cnt", blocks), ("per_core_block_tile_cnt", size))
    )
    with code.repeat("block", count):
        for op in body:
            copy = code.add(op.clone())
            if isinstance(copy, cb.QueueOp):
                copy.update(pages=tiles)
            elif isinstance(copy, tensix.TilizeBlockOp) and copy.width == size:
                copy.update(width=tiles)
