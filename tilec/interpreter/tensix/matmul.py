"""`tensix.matmul_block`.

Each tile of the result is a product of its own: a strip of tiles from the left by one from the right. How BLAS
rounds depends on the shape of a product, so this gives the same bits however many are computed at once.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from tilec.dialects import tensix
from tilec.dialects.cb import buffer_of
from tilec.hardware.formats import Array
from tilec.hardware.tensix import TILE
from tilec.interpreter.tensix.dst import Registers
from tilec.interpreter.tensix.exact import evaluate
from tilec.interpreter.tensix.matrix_unit import MatrixUnit
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.steps import Step
from tilec.interpreter.tensix.tiles import Block, Function, as_rows, transposed, worst


class Products:
    """The `Function` that multiplies `rows` left strips by `columns` right strips, and adds a total if it has one.

    With `lefts` and `rights`, it takes groups of so many operands, and multiplies each pair in a group.
    """

    def __init__(self, unit: MatrixUnit, rows: int, columns: int, depth: int) -> None:
        self.unit, self.rows, self.columns, self._terms = unit, rows, columns, depth * TILE

    def __call__(
        self, left: Block, right: Block, total: Block | None = None, *, lefts: int = 1, rights: int = 1
    ) -> Block:
        left = left.moved(lambda strips: strips.reshape(-1, lefts, 1, self.rows, 1, *strips.shape[1:]))
        right = right.moved(lambda strips: strips.reshape(-1, 1, rights, 1, self.columns, *strips.shape[1:]))
        shape = (len(left.values), lefts, rights, self.rows, self.columns, TILE, TILE)
        total = total and total.moved(lambda tiles: tiles.reshape(shape))
        operands = [left.values, right.values, *([total.values] if total else [])]
        if (undefined := worst(left.undefined, right.undefined, total and total.undefined)) is None:
            values = evaluate(self.unit, self._multiply, operands, None).values
            return Block(values.reshape(-1, TILE, TILE))
        shadows = np.empty(shape, np.uint8)
        shadows[...] = undefined
        is_vector = left.undefined is not None and left.undefined[..., 1:, :].all(-2, keepdims=True)
        if np.all(is_vector):
            values = self._first_rows(operands, shadows)
        else:
            values = evaluate(self.unit, self._multiply, operands, shadows).values
            values = (
                np.where(is_vector, self._first_rows(operands, shadows), values)
                if np.any(is_vector)
                else values
            )
        return Block(values, shadows).moved(lambda tiles: tiles.reshape(-1, TILE, TILE))

    def _first_rows(self, operands: list[Array], shadows: Array) -> Array:
        """For strips with no other row defined, as a single token's are. The rest of their products is poison."""
        left, right, *total = operands
        rows = [left[..., :1, :], right, *(each[..., :1, :] for each in total)]
        values = np.full(shadows.shape, np.nan, np.float32)
        values[..., :1, :] = evaluate(self.unit, self._multiply, rows, shadows[..., :1, :]).values
        return values

    def _multiply(self, unit: MatrixUnit, left: Array, right: Array, total: Array | None = None) -> Array:
        if unit is not self.unit:  # The exact unit has no use for the corrections.
            left, right = left[..., -self._terms :], right[..., -self._terms :, :]
        return unit.product(left, right, total)


@cache
def _left_strips(unit: MatrixUnit, bits: int, depth: int) -> Function:
    """One undefined element spoils its row of the result, so a strip has a shadow for each row."""

    def strips(tiles: Block) -> Block:
        rows = tiles.moved(lambda all: as_rows(all, depth))
        undefined = None if rows.undefined is None else rows.undefined.max(-1, keepdims=True)
        return Block(unit.left_operand(rows.values, bits), undefined)

    return strips


@cache
def _right_strips(unit: MatrixUnit, bits: int, depth: int, columns: int, transpose: bool) -> Function:
    def stacked(tiles: Array) -> Array:
        tiles = (transposed(tiles) if transpose else tiles).reshape(-1, depth, columns, TILE, TILE)
        return tiles.swapaxes(1, 2).reshape(-1, depth * TILE, TILE)

    def strips(tiles: Block) -> Block:
        stacks = tiles.moved(stacked)
        undefined = None if stacks.undefined is None else stacks.undefined.max(-2, keepdims=True)
        return Block(unit.right_operand(stacks.values, bits), undefined)

    return strips


def matmul_block(op: tensix.MatmulBlockOp, unit: MatrixUnit) -> Step:
    lhs_format, rhs_format = buffer_of(op.lhs).format, buffer_of(op.rhs).format
    bits = unit.source_bits(rhs_format)  # SrcA decides how both are read.
    rows, columns, depth = op.rows, op.columns, op.depth
    left_strips = _left_strips(unit, bits, depth)
    right_strips = _right_strips(unit, bits, depth, columns, op.transpose)
    products, slots = Products(unit, rows, columns, depth), rows * columns

    def step(registers: Registers, lhs: Runs, rhs: Runs, dst: int) -> None:
        path = registers.path
        left = path.tiles(left_strips, rows, path.unpack(lhs, lhs_format, bits))
        right = path.tiles(right_strips, columns, path.unpack(rhs, rhs_format, bits))
        registers.put(dst, path.tiles(products, slots, left, right, *registers.totals(dst, slots)))

    return step
