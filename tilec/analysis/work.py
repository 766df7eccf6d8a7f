"""The least work that a program asks for, whatever its schedule: what `Estimate.minimum_cycles` is made of."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.arrays import array_of
from tilec.hardware.tensix import TILE, Format
from tilec.ttg.coverage import Kept, kept_by
from tilec.ttg.masks import block_sparse
from tilec.ttg.predicates import Predicate


class Work(NamedTuple):
    read_bytes: float
    written_bytes: float
    macs: float | None
    """None if the program is a schedule already, which does not say how many are padding."""


def least_work(function: func.FuncOp) -> Work:
    """Read once the inputs that the results depend on, write the results, and multiply nothing but data."""
    *ops, end = function.body.block.ops
    results = dict.fromkeys(end.operands, 1.0)
    if any(op.regions or isinstance(op, tile.DispatchOp) for op in ops):
        inputs = (*function.args, *(op.result for op in ops if isinstance(op, tile.ConstantOp)))
        return Work(
            sum(_dram_bytes(each) for each in inputs if each.uses), sum(map(_dram_bytes, results)), None
        )
    needed, macs = defaultdict[SSAValue, float](float, results), 0.0
    for op in reversed(ops):
        if share := max((needed.get(result, 0) for result in op.results), default=0):
            products, shares = _demands(op)
            macs += share * products
            for operand, part in zip(op.operands, shares, strict=False):
                needed[operand] = max(needed[operand], share * part)
    read = (
        share * _dram_bytes(value)
        for value, share in needed.items()
        if value in function.args or isinstance(value.owner, tile.ConstantOp)
    )
    return Work(sum(read), sum(map(_dram_bytes, results)), macs)


def _demands(op: Operation) -> tuple[float, Iterable[float]]:
    """The multiply-adds of `op`, and the share of each operand that it needs. A mask need not be stored."""
    match op:
        case tile.MatmulOp():
            return _size(op.result) * tile.shape_of(op.lhs)[-1], (1, 1, 1)
        case tile.MaskedMatmulOp():
            kept = _kept(op, op.mask, op.shape[-1])
            return kept.elements * _size(op.result) * tile.shape_of(op.lhs)[-1], (kept.rows, kept.columns)
        case tile.AttentionOp():
            keys, depth = tile.shape_of(op.keys)[-2:]
            kept, scores = _kept(op, op.mask, keys), math.prod(op.shape[:-1]) * keys
            return kept.elements * scores * (depth + op.shape[-1]), (kept.rows, kept.columns, kept.columns)
        case tile.Conv2dOp():
            filters, pixels = tile.shape_of(op.filters), math.prod(tile.shape_of(op.input)[1:3])
            under_filters = math.prod((*op.shape[1:3], *filters[1:3]))
            return _size(op.result) * math.prod(filters[1:]), (min(under_filters / pixels, 1), 1)
        case tile.SliceOp():
            return 0, (_size(op.result) / _size(op.input),)
        case _:
            return 0, [1] * len(op.operands)


def _kept(op: tile.MaskedMatmulOp | tile.AttentionOp, mask: SSAValue | None, columns: int) -> Kept:
    """A mask that only a run could tell keeps everything, as it does in the cycle models."""
    shape = op.shape[-2], columns
    if op.where is not None:
        return kept_by(shape, Predicate.parse(op.where.data))
    is_bias = isinstance(op, tile.AttentionOp) and op.bias is not None
    if (
        mask is not None
        and isinstance(mask.owner, tile.ConstantOp)
        and mask.owner.shape == shape
        and not is_bias
    ):
        return kept_by(shape, block_sparse(array_of(mask.owner), 1))
    return Kept(1, 1, 1)


def _size(tensor: SSAValue) -> int:
    return math.prod(tile.shape_of(tensor))


def _dram_bytes(tensor: SSAValue) -> float:
    if tile.place_of(tensor).space is not tile.Space.DRAM:
        return 0
    if (layout := tile.layout_of(tensor)) and layout.block_format:
        return _size(tensor) * Format(layout.block_format).tile_bytes / TILE**2
    return tile.bytes_of(tensor)
