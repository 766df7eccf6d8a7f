"""Questions about blocks that several passes ask: their tiles, their format, and who reads them."""

import math
from collections.abc import Iterator

from xdsl.dialects.builtin import bf16
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from tilec.analysis.tensix.paging import paging_of
from tilec.dialects import stage, tensix, tile
from tilec.dialects.config import chip_of
from tilec.hardware.tensix import TILE, Format, TensixChip
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ops_in
from tilec.passes.tile.accumulators import Accumulator
from tilec.support.rounding import ceil_div


def tiles_in(elements: int) -> int:
    return ceil_div(elements, TILE)


def tile_shape(block: SSAValue) -> tuple[int, int]:
    rows, columns = tile.shape_of(block)
    return tiles_in(rows), tiles_in(columns)


def tile_count(block: SSAValue) -> int:
    return math.prod(tile_shape(block))


def largest_divisor(number: int, limit: int) -> int:
    return next(n for n in range(max(1, min(number, limit)), 0, -1) if number % n == 0)


def dst_capacity(op: Operation) -> int:
    """The tiles in a section of DST, in the program around `op`."""
    program = tensix.kernel_of(op).program
    return chip_of(op, TensixChip).dst_tiles(program.dest, program.full_sync)


def packer_sums(tiles: int, capacity: int, dest: Format) -> bool:
    """Whether the packer should add up an accumulator that does not stay in DST, which holds `capacity` tiles.

    Reloading is as exact, and a simulator can check it. It only costs too much on large blocks.
    """
    return dest is Format.BF16 and tiles > 2 * capacity


def hold(block: SSAValue, format: Format) -> stage.HoldOp:
    """Keep `block` in L1 from where it is computed, for all its users."""
    assert isinstance(block.owner, Operation)
    op = Builder.after(block.owner).insert(stage.HoldOp(block, format))
    block.replace_uses_with_if(op.result, lambda use: use.operation is not op)
    return op


def is_tiled(access: tile.IndexedOp) -> bool:
    return tile.layout_of(access.tensor) is not None


def format_in_dram(access: tile.IndexedOp) -> Format:
    return paging_of(access.tensor).format


def uncast(block: SSAValue) -> SSAValue:
    """`block` before any casts. Only the format of a hold rounds, so held casts do nothing."""
    while isinstance(block.owner, tile.CastOp):
        block = block.owner.input
    return block


def users_of(block: SSAValue) -> list[Operation]:
    """The distinct ops that use `block`, or a cast of it."""
    users: dict[Operation, None] = {}
    for use in block.uses:
        user = use.operation
        users |= dict.fromkeys(users_of(user.result) if isinstance(user, tile.CastOp) else [user])
    return list(users)


def readers_of(block: SSAValue) -> Iterator[Operation]:
    """The ops at which the tiles of a held `block` are read: the ends of the expressions that use it."""
    for user in users_of(block):
        accumulates = isinstance(user, tile.MatmulOp) and user.into is not None
        if isinstance(user, tile.TensorOp) and not isinstance(user, stage.HoldOp) and not accumulates:
            yield from readers_of(user.result)
        else:
            yield user


def constant_in(block: SSAValue) -> float | None:
    """The value of every element, if `block` is a fill or a rearrangement of one."""
    while isinstance(op := uncast(block).owner, tile.BroadcastOp | tile.TransposeOp | stage.PieceOp):
        block = op.input
    return op.number if isinstance(op, tile.FillOp) else None


def is_exact_in_bf16(block: SSAValue) -> bool:
    """Whether packing `block` as bf16 rounds it no further than the program asks."""
    match op := block.owner:
        case _ if tile.element_of(block) == bf16:
            return True
        case stage.HoldOp():
            return op.format is not Format.F32
        case tile.LoadOp():
            return format_in_dram(op).is_block
        case tile.CastOp() | tile.BroadcastOp() | tile.TransposeOp() | stage.MaskOp():
            return is_exact_in_bf16(op.input)
        case _:
            return isinstance(op, tile.CompareOp | tile.RoundBf16Op)


def first_step(accumulator: Accumulator) -> Operation | None:
    """The accumulator's first product, or the loop around it."""
    return accumulator.start.result.get_user_of_unique_use()


def updated_tensors(op: Operation) -> set[SSAValue]:
    """The tensors that are both loaded and stored inside `op`. Their accesses must keep their order."""
    loaded = {tile.storage_of(load.tensor) for load in ops_in(op, tile.LoadOp)}
    return loaded & {tile.storage_of(store.tensor) for store in ops_in(op, tile.StoreOp)}


def name_of(block: SSAValue) -> str:
    """A name for the buffer that holds `block`: its own, or else that of what computes it."""
    while block.name_hint is None and isinstance(op := block.owner, stage.HoldOp | tile.CastOp):
        block = op.input
    match op := block.owner:
        case _ if block.name_hint:
            return block.name_hint
        case tile.ReduceOp():
            return f"{('column', 'row')[op.axis]}_{op.kind.data}"
        case tile.MatmulOp():
            return "product"
        case _:
            return f"{op.name.partition('.')[2]}_result" if isinstance(op, tile.TensorOp) else "sums"


def buffer_under(block: SSAValue) -> SSAValue:
    """The buffer that `block` is at the front of."""
    front = uncast(block).owner
    assert isinstance(front, stage.FrontOp)
    return front.buffer


def erase_unused_blocks(kernel: tensix.KernelOp) -> None:
    for op in reversed(ops_in(kernel, tile.TensorOp)):
        if not op.result.uses:
            Rewriter.erase_op(op)
