"""Loads and stores, as DMA of one strip at a time."""

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from tilec.dialects import nki, tile
from tilec.dialects.tile.index import fold_constants
from tilec.passes.nki.convert.tiles import Strips, TileBuilder


def _window(b: TileBuilder, op: tile.BlockAccessOp, axis: int, n: int) -> SSAValue:
    """The part of the tensor under strip `n` of a block whose partitions run along `axis`."""
    shape, corner = list(tile.shape_of(op.block)), list(map(fold_constants, op.origin))
    start, shape[axis] = b.strip_rows(shape[axis])[n]
    if start:
        corner[-1 if axis or op.row_axis is None else op.row_axis] += start * op.steps[axis]
    return b.value(nki.SliceOp(op.tensor, corner, shape, op.row_axis, op.steps))


def load(b: TileBuilder, op: tile.LoadOp, axis: int) -> Strips:
    shape = tile.shape_of(op.result)
    # A row and a column list their elements in the same order, so a plain copy turns one into the other.
    transfer = nki.DmaTransposeOp if axis and 1 not in shape else nki.DmaCopyOp
    return b.compute(
        (shape[axis], shape[1 - axis]),
        lambda dst, n: transfer(dst=dst, src=_window(b, op, axis, n)),
        tile.element_of(op.result),
    )


def store(b: TileBuilder, op: tile.StoreOp, axis: int, block: Strips) -> None:
    for n, src in enumerate(block.tiles):
        b.insert(nki.DmaCopyOp(dst=_window(b, op, axis, n), src=src))


def load_register(b: TileBuilder, op: tile.LookupOp) -> SSAValue:
    """One element as an integer. The DMA converts it."""
    flag = b.tile((1, 1), i32, name="index" if op.below else "flag")
    position = list(map(fold_constants, op.origin))
    b.insert(nki.DmaCopyOp(dst=flag, src=b.value(nki.SliceOp(op.tensor, position, (1, 1)))))
    return b.value(nki.RegisterLoadOp(flag), "chosen" if op.below else "iterations")
