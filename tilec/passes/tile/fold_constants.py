"""Computes now what depends only on constants."""

from __future__ import annotations

from typing import Any

import numpy as np
from xdsl.pattern_rewriter import PatternRewriter

from tilec.dialects import tile
from tilec.dialects.tile.arrays import Array, array_of, constant, converted, dtype_of
from tilec.dialects.tile.elementwise import function_of


def fold(op: tile.TensorOp, rewriter: PatternRewriter) -> None:
    """The operands are constants and fills. A result that would take more memory than they do is left to the chip."""
    sources = [operand.owner for operand in op.operands]
    room = sum(tile.bytes_of(each.result) for each in sources if isinstance(each, tile.ConstantOp))
    if room and tile.bytes_of(op.result) > room:
        return
    with np.errstate(all="ignore"):
        values = (
            _evaluate(op, *map(_values_of, sources)) if room or isinstance(op, tile.ElementwiseOp) else None
        )
    if values is not None:
        values = converted(np.asarray(values), tile.element_of(op.result))
        folded = (
            constant(np.broadcast_to(values, op.shape))
            if room
            else tile.FillOp(values.item(), op.result.type)
        )
        rewriter.replace(op, folded)


def _values_of(op: Any) -> Array:
    is_fill = isinstance(op, tile.FillOp)
    return np.array(op.number).astype(dtype_of(tile.element_of(op.result))) if is_fill else array_of(op)


def _evaluate(op: tile.TensorOp, *operands: Array) -> Any:
    x, is_float = operands[0], tile.is_float(tile.element_of(op.operands[0]))
    match op:
        case tile.ReshapeOp():
            return x.reshape(op.shape)
        case tile.TransposeOp():
            return x.transpose(op.permutation)
        case tile.SliceOp():
            return x[
                np.ix_(
                    *(at + by * np.arange(n) for at, by, n in zip(op.starts, op.steps, op.shape, strict=True))
                )
            ]
        case tile.ConcatOp():
            parts = map(np.broadcast_to, operands, map(tile.shape_of, op.operands))
            return np.concatenate([*parts], op.axis)
        case tile.SelectOp():
            return np.where(*operands)
        case tile.CastOp() if tile.is_float(tile.element_of(op.result)) or not is_float:
            return x
        case tile.ElementwiseOp() if (row := function_of(op)) and x.dtype != np.bool_:
            return row.on_arrays(np)(*(each.astype(np.float64) if is_float else each for each in operands))
    return None
