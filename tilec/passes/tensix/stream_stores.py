"""Computes and stores a wide block in pieces, so that only what it shares must fit L1 whole."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import stage, tensix, tile
from tilec.dialects.config import chip_of
from tilec.dialects.stage import HoldOp
from tilec.hardware.tensix import TILE, TensixChip
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.utils import blocks
from tilec.passes.tensix.utils.blocks import readers_of, tile_shape, uncast
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.expressions import RELAXED
from tilec.passes.tensix.utils.kernel_pass import KernelPass
from tilec.passes.tensix.utils.windows import overhangs
from tilec.passes.tile.tiling.driver import Tiler
from tilec.passes.tile.tiling.interface import TILINGS, Blocks, Read, Tiling
from tilec.passes.tile.tiling.windows import Segment, Window, block_shape
from tilec.support.recursion import Recursive, trampoline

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
        if RELAXED in kernel.attributes:  # Its expressions are single ops, between blocks that rest whole.
            return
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
    rows, columns = tile.shape_of(store.value)
    pieces = _Columns(KernelBuilder.before(store), _private_ops(store))

    def store_piece(across: Segment, _: Blocks) -> Blocks:
        window = Segment(size=rows), across
        pieces.store_piece(store, pieces.block(store.value, window).value, window)
        return []

    pieces.sweep(columns, _PIECE * TILE, [], store_piece, "piece")
    kernel = tensix.kernel_of(store)
    Rewriter.erase_op(store)
    for op in reversed([op for op in kernel.walk() if op in pieces.repeated]):
        if not op.results[0].uses:
            Rewriter.erase_op(op)


def _private_ops(store: tile.StoreOp) -> set[Operation]:
    """The ops to repeat for each piece: those that work on loads or holds which only `store` needs."""
    is_repeated: dict[tuple[Operation, Operation], bool] = {}

    def visit(block: SSAValue, reader: Operation) -> Recursive[bool]:
        op = block.owner
        if not isinstance(op, Operation) or tile.shape_of(block)[1] == 1:
            return False
        if (op, reader) not in is_repeated:
            found = isinstance(op, tile.LoadOp)
            if isinstance(op, HoldOp):
                is_repeatable = reader is store or isinstance(uncast(op.input).owner, tile.LoadOp | HoldOp)
                if found := is_repeatable and set(readers_of(block)) == {reader}:
                    yield visit(op.input, op)
            elif _is_pointwise(op):
                for operand in op.operands[: 1 if isinstance(op, stage.MaskOp) else None]:
                    found |= yield visit(operand, reader)
            is_repeated[op, reader] = found
        return is_repeated[op, reader]

    trampoline(visit(store.value, store))
    return {op for (op, _), found in is_repeated.items() if found}


class _Columns(Tiler):
    """Repeats some ops for a run of columns, and takes those columns out of every other block."""

    def __init__(self, code: KernelBuilder, repeated: set[Operation]) -> None:
        super().__init__(code)
        self.repeated = repeated

    def fetch(self, value: SSAValue, window: Window) -> SSAValue | None:
        if value.owner in self.repeated:
            return None
        type = tile.tensor(block_shape(window), tile.element_of(value))
        first = self.builder.index(window[1].start // TILE)
        return self.builder.value(stage.PieceOp(value, first, type), value.name_hint)


TILINGS.on(HoldOp)(Tiling)


@TILINGS.on(stage.MaskOp)
class MaskTiling(Tiling[stage.MaskOp]):
    def reads(self, window: Window) -> Sequence[Read]:
        return [Read(self.op.input, window)]

    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        code = tiler.builder
        assert isinstance(code, KernelBuilder)
        valid = code.left_of(self.op.valid, window[self.op.axis].start)
        return self.copy(tiler, window, [operands[0].value, code.index(valid, "valid")])
