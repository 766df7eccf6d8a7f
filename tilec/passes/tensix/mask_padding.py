"""Keeps the padding of tiles out of results."""

import math
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from tilec.dialects import stage, tensix, tile
from tilec.dialects.tile import Index
from tilec.dialects.tile.syntax import integers
from tilec.hardware.tensix import TILE
from tilec.ir.integers import linear
from tilec.passes.tensix.utils.blocks import constant_in, format_in_dram, hold, is_tiled, tile_shape, uncast
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.indices import bounds_of
from tilec.passes.tensix.utils.kernel_pass import KernelPass
from tilec.passes.tensix.utils.windows import edge_distance, overhangs

IDENTITIES = {"sum": 0.0, "max": -math.inf}


@dataclass(frozen=True)
class MaskPaddingPass(KernelPass):
    """Masks padding where it would count: in a reduction, along a product's K, and in a tiled store.

    Everywhere else padding may hold anything, NaN included. A row-major load needs no mask for
    zeros, as the reader can clear its padding.
    """

    name = "tensix-mask-padding"

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        for op in list(kernel.walk()):
            match op:
                case tile.ReduceOp():
                    _mask(op, 0, op.axis, _size(op.input, op.axis), IDENTITIES[op.kind.data])
                case tile.MatmulOp():
                    _mask(op, 0, 1, _size(op.lhs, 1))
                    _mask(op, 1, 0, _size(op.rhs, 0))
                case tile.StoreOp() if is_tiled(op):
                    _mask_store(op)
                case _:
                    pass


def _size(block: SSAValue, axis: int) -> Index:
    return Index(tile.shape_of(block)[axis])


def _mask_store(store: tile.StoreOp) -> None:
    for axis, size in enumerate((1, 1, *tile.shape_of(store.tensor))[-2:]):
        if size % TILE:
            _mask(store, 1, axis, _inside(store, axis))


def _inside(access: tile.BlockAccessOp, axis: int) -> Index:
    """How many of the block's rows or columns are inside the tensor. It may exceed the block's size."""
    return linear(edge_distance(access, axis) if overhangs(access, axis) else _size(access.block, axis))


def _mask(user: Operation, operand: int, axis: int, valid: Index, value: float = 0.0) -> None:
    block = user.operands[operand]
    if bounds_of(valid).least >= tile_shape(block)[axis] * TILE or constant_in(block) == value:
        return
    if value == 0 and _clear_in_reader(block, axis, valid):
        return
    code = KernelBuilder.before(user)
    user.operands[operand] = code.add(stage.MaskOp(block, code.index(valid, "valid"), axis, value)).result


def _clear_in_reader(block: SSAValue, axis: int, valid: Index) -> bool:
    source = uncast(block).owner
    load = source.input.owner if isinstance(source, stage.HoldOp) else source
    if not isinstance(load, tile.LoadOp) or is_tiled(load):
        return False
    if _inside(load, axis) != valid or (overhangs(load, axis) and load.steps[axis] > 1):
        return False
    held = source if isinstance(source, stage.HoldOp) else hold(load.result, format_in_dram(load))
    held.zeroed = integers(sorted({axis, *held.zeroed_axes}))
    return True
