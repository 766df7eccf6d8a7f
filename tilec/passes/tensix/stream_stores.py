"""Computes and stores a wide block in pieces, so that only what it shares must fit L1 whole."""

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import stage, tensix, tile
from tilec.dialects.config import chip_of
from tilec.dialects.stage import HoldOp
from tilec.dialects.tile import Index
from tilec.hardware.tensix import TILE, TensixChip
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.utils import blocks
from tilec.passes.tensix.utils.blocks import readers_of, tile_shape, uncast
from tilec.passes.tensix.utils.buffers import pieces_of
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.kernel_pass import KernelPass
from tilec.passes.tensix.utils.windows import overhangs

_PIECE = 16
"""Tiles across a piece."""

_CROWDED = 2 / 3
"""The share of L1 past which held blocks leave too little for transfers."""


@dataclass(frozen=True)
class StreamStoresPass(KernelPass):
    """When held blocks crowd L1, turns the store of a wide expression into a loop over pieces of it.

    What only that expression loads is loaded by pieces too. So a layer norm holds its input row
    whole, but not its weights or its result.
    """

    name = "tensix-stream-stores"

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        held = sum(blocks.tile_count(op.result) * op.format.tile_bytes for op in ops_in(kernel, HoldOp))
        if held <= _CROWDED * chip_of(kernel, TensixChip).l1_capacity or blocks.updated_tensors(kernel):
            return
        for store in ops_in(kernel, tile.StoreOp):
            hold = uncast(store.value).owner
            is_expression = isinstance(hold, HoldOp) and _is_pointwise(uncast(hold.input).owner)
            if is_expression and tile_shape(store.value)[1] > 2 * _PIECE and not overhangs(store, 1):
                _stream(store)


def _is_pointwise(op: object) -> bool:
    return isinstance(op, tile.ElementwiseOp | tile.BroadcastOp | stage.MaskOp)


def _stream(store: tile.StoreOp) -> None:
    code, columns = KernelBuilder.before(store), tile.shape_of(store.value)[1]
    whole = _sources_for(store.value, store)
    for first, width in pieces_of(code, columns, _PIECE * TILE):
        piece = _Piece(code, whole, first // TILE, width)
        code.add(tile.StoreOp(piece.of(store.value), store.tensor, piece.origin(store), store.row_axis))
    Rewriter.erase_op(store)
    kernel = tensix.kernel_of(whole[0])
    for op in reversed([op for op in kernel.walk() if op in whole]):
        if not op.results[0].uses:
            Rewriter.erase_op(op)


def _sources_for(block: SSAValue, reader: Operation) -> list[Operation]:
    """The ops to repeat for each piece of `block`: those that only `reader` needs."""
    op = block.owner
    if not isinstance(op, Operation) or tile.shape_of(block)[1] == 1:
        return []
    if isinstance(op, HoldOp):
        is_repeatable = isinstance(uncast(op.input).owner, tile.LoadOp | HoldOp) or isinstance(
            reader, tile.StoreOp
        )
        is_private = set(readers_of(block)) == {reader}
        return [op, *_sources_for(op.input, op)] if is_repeatable and is_private else []
    if isinstance(op, tile.LoadOp):
        return [op]
    operands = op.operands[: 1 if isinstance(op, stage.MaskOp) else None] if _is_pointwise(op) else ()
    below = [each for operand in operands for each in _sources_for(operand, reader)]
    return [op, *below] if below else []


class _Piece:
    """The `width` columns from tile column `first` on."""

    def __init__(self, code: KernelBuilder, repeated: list[Operation], first: Index, width: int) -> None:
        self.code, self.repeated, self.first, self.width = code, repeated, first, width
        self.pieces: dict[SSAValue, SSAValue] = {}

    def of(self, block: SSAValue) -> SSAValue:
        if block not in self.pieces:
            self.pieces[block] = self.code.add(self._narrowed(block), block.name_hint).results[0]
        return self.pieces[block]

    def origin(self, access: tile.BlockAccessOp) -> list[Index]:
        return [*access.origin[:-1], access.origin[-1] + self.first * (TILE * access.steps[1])]

    def _narrowed(self, block: SSAValue) -> Operation:
        op, shape = block.owner, (tile.shape_of(block)[0], self.width)
        type = tile.tensor(shape, tile.element_of(block))
        if not isinstance(op, Operation) or op not in self.repeated:
            return stage.PieceOp(block, self.code.index(self.first), type)
        if isinstance(op, tile.LoadOp):
            return tile.LoadOp(op.tensor, self.origin(op), shape, op.row_axis, op.steps)
        if isinstance(op, stage.MaskOp):
            valid = self.code.left_of(op.valid, self.first * TILE if op.axis == 1 else 0)
            operands = [self.of(op.input), self.code.index(valid, "valid")]
        else:
            operands = [self.of(operand) for operand in op.operands]
        copy = op.create(operands=operands, result_types=[type], properties=dict(op.properties))
        copy.location = op.location
        return copy
