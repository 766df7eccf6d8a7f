"""Splits a hand-written kernel's oversized tiles, by reading it as blocks for the shared cutter."""

from __future__ import annotations

import math
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.dialects import pto, tile
from tilec.dialects.config import chip_of, options_of
from tilec.dialects.pto import Layout, TileType, tile_of
from tilec.hardware.pto import PtoChip
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ops_in, replace
from tilec.passes.pto.arithmetic import REDUCTIONS, SAME, WITH_SCALAR
from tilec.passes.pto.convert import convert_launch
from tilec.passes.pto.hoist_tiles import hoist_tiles
from tilec.passes.pto.peel_accumulators import peel_accumulators
from tilec.passes.pto.spill_tiles import spill_tiles
from tilec.passes.pto.target import Target
from tilec.passes.pto.transfers import axis_pitch
from tilec.passes.tile.cut_blocks.cutter import cut_launch
from tilec.support.diagnostics import Error

_BLOCK_OPS = {lowered: block for table in (SAME, WITH_SCALAR) for block, lowered in table.items()}
_REDUCTIONS = {lowered: how for how, lowered in REDUCTIONS.items()}


@dataclass(frozen=True)
class SplitTiles(ModulePass):
    """Rewrite each draft kernel that breaks a size rule into loops over legal tiles and matmuls."""

    name = "pto-split-tiles"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in ops_in(op, pto.KernelOp):
            if kernel.draft is not None and _is_oversized(kernel):
                launch = _as_launch(kernel)
                cut, _ = cut_launch(launch, Target(chip_of(op, PtoChip), options_of(op)).limits)
                Rewriter.erase_op(launch)
                peel_accumulators(cut)
                split = convert_launch(cut)
                hoist_tiles(split)
                spill_tiles(split)


def _is_oversized(kernel: pto.KernelOp) -> bool:
    mark, kernel.draft = kernel.draft, None
    try:
        kernel.verify_sizes()
    except Error:
        return True
    finally:
        kernel.draft = mark
    return False


def _as_launch(kernel: pto.KernelOp) -> tile.LaunchOp:
    """Each tile becomes a block of its valid region."""
    launch = Builder.before(kernel).insert(tile.LaunchOp(kernel.counts))
    descriptors = {op: op.descriptor for op in ops_in(kernel, pto.TransferOperation)}
    launch.body.erase_block(0)
    kernel.body.move_blocks(launch.body)
    Rewriter.erase_op(kernel)
    for op in list(launch.body.walk()):
        builder = Builder.before(op)
        if isinstance(op, pto.TransferOperation):
            replace(op, *_transfer(builder, op, descriptors[op], launch))
        elif op.dialect_name() == "pto":
            replace(op, _compute(builder, op))
        elif isinstance(op, scf.ForOp | scf.IfOp):
            for value in (*op.results, *op.regions[0].block.args):
                if isinstance(value.type, TileType):
                    Rewriter.replace_value_with_new_type(value, _block_type(value))
    return launch


def _block_type(value: SSAValue) -> TensorType[tile.Element]:
    return tile.tensor(tile_of(value).valid, tile_of(value).element_type)


def _compute(builder: Builder, op: Operation) -> SSAValue:
    """The block ops that mean what `op` does. Its operands are blocks already."""
    emit, type, operands = builder.value, _block_type(op.results[0]), list(op.operands)
    match op:
        case pto.TMovOp():
            return op.input
        case pto.TMatmulOp():
            return emit(tile.MatmulOp(op.lhs, op.rhs, into=emit(tile.AccumulatorOp(type))))
        case pto.TMatmulAccOp():
            return emit(tile.MatmulOp(op.lhs, op.rhs, into=op.accumulator))
        case pto.TExpandSOp():
            return emit(tile.FillOp(op.scalar.value.data, type))
        case pto.TCIOp():
            return emit(tile.IotaOp(1, type, op.start))
        case pto.TCvtOp():
            return emit(tile.CastOp(op.input, type.element_type))
        case pto.TTransOp():
            return emit(tile.TransposeOp(op.input))
        case pto.TCmpOp():
            return emit(tile.CompareOp(op.predicate.data, op.lhs, op.rhs, type.element_type))
        case pto.TSelOp():
            return emit(tile.SelectOp(*operands))
        case pto.ExpandOperation():
            return emit(tile.BroadcastOp(op.input, type.get_shape()))
        case pto.ReduceOperation():
            kind, axis = _REDUCTIONS[op.__class__]
            return emit(tile.ReduceOp(kind, op.input, axis))
        case pto.TReluOp():
            return emit(tile.MaximumOp(op.input, emit(tile.FillOp(0, type))))
        case pto.ScalarOperation():
            operands.append(emit(tile.FillOp(op.scalar.value.data, type)))
    return emit(_BLOCK_OPS[op.__class__](*operands))


def _transfer(
    builder: Builder, op: pto.TransferOperation, descriptor: pto.Descriptor, launch: tile.LaunchOp
) -> list[SSAValue]:
    def in_memory_order(block: SSAValue) -> SSAValue:
        return block if descriptor.order is Layout.ROW_MAJOR else builder.value(tile.TransposeOp(block))

    if isinstance(op, pto.TStoreOp):
        tensor, origin, row_axis = _lines(op, descriptor, launch)
        builder.insert(tile.StoreOp(in_memory_order(op.value), tensor, origin, row_axis))
        return []
    return [in_memory_order(_load_lines(builder, op, descriptor, launch))]


def _load_lines(
    builder: Builder, op: pto.TransferOperation, descriptor: pto.Descriptor, launch: tile.LaunchOp
) -> SSAValue:
    """Unlike a store, a load can step over rows or elements, and so follow more strides."""
    shape, pitch = (descriptor.lb1, descriptor.lb0), descriptor.pitch
    size, rank = math.prod(tile.shape_of(op.tensor)), len(tile.shape_of(op.tensor))
    if descriptor.lb1 > 1 and size % pitch:
        for axis in range(rank - 1):
            step, rest = divmod(pitch, axis_pitch(op.tensor, axis))
            if not rest:
                return builder.value(tile.LoadOp(op.tensor, op.origin, shape, axis, steps=(step, 1)))
        if descriptor.lb0 == 1:
            flat = Builder.before(launch).value(tile.ViewOp(op.tensor, (size,)))
            row = builder.value(tile.LoadOp(flat, (op.offset,), shape[::-1], steps=(1, pitch)))
            return builder.value(tile.TransposeOp(row))
    tensor, origin, row_axis = _lines(op, descriptor, launch)
    return builder.value(tile.LoadOp(tensor, origin, shape, row_axis))


def _lines(
    op: pto.TransferOperation, descriptor: pto.Descriptor, launch: tile.LaunchOp
) -> tuple[SSAValue, tuple[tile.IndexLike, ...], int | None]:
    """A tensor, an origin in it, and the axis along which the descriptor's lines lie."""
    shape = tile.shape_of(op.tensor)
    if descriptor.lb1 == 1:
        return op.tensor, op.origin, None
    for axis in reversed(range(len(shape) - 1)):
        if axis_pitch(op.tensor, axis) == descriptor.pitch:
            return op.tensor, op.origin, axis
    lines, rest = divmod(math.prod(shape), descriptor.pitch)
    if rest:
        raise Error(
            f"this kernel cannot be split: a stride of {descriptor.stride} B does not divide {op.tensor.type}",
            op,
            fix="pad the tensor to a whole number of strides, or split the kernel by hand",
        )
    return (
        Builder.before(launch).value(tile.ViewOp(op.tensor, (lines, descriptor.pitch))),
        (0, op.offset),
        None,
    )
