"""The rules of the reductions, which leave a line of results in a tile."""

from __future__ import annotations

from functools import cache

import numpy as np

from tilec.analysis.tensix.faults import Fault
from tilec.dialects import tensix
from tilec.dialects.cb import buffer_of
from tilec.dialects.tensix import Along, Pool
from tilec.hardware.formats import (
    Array,
    flushed,
    plain,
    truncate,
)
from tilec.hardware.tensix import FACE, TILE
from tilec.interpreter.tensix.dst import Registers
from tilec.interpreter.tensix.exact import evaluate
from tilec.interpreter.tensix.matrix_unit import MatrixUnit
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.steps import Step, on_slots
from tilec.interpreter.tensix.tiles import (
    Block,
    Function,
    transposed,
    worst,
)
from tilec.interpreter.tensix.vector_unit import (
    by_total_order,
    folding,
)

_ALL = slice(None)
_FIRST = slice(1)
LINES = {"row": (_FIRST, _ALL), "column": (_ALL, _FIRST), "scalar": (_FIRST, _FIRST)}
_AXES = {Along.ROW: (2,), Along.COLUMN: (1,), Along.SCALAR: (1, 2)}
_RESULT = {Along.ROW: LINES["column"], Along.COLUMN: LINES["row"], Along.SCALAR: LINES["scalar"]}


def in_line(line: Block, along: Along, elsewhere: int) -> Block:
    """Tiles that hold a reduction's result, and zeros with the shadow `elsewhere` around it."""
    shape, (rows, columns) = (len(line.values), TILE, TILE), _RESULT[along]
    values, undefined = np.zeros(shape, np.float32), np.full(shape, elsewhere, np.uint8)
    values[:, rows, columns] = line.values
    undefined[:, rows, columns] = 0 if line.undefined is None else line.undefined
    return Block(values, undefined if elsewhere or undefined.any() else None)


def line_of(block: Block, along: Along) -> Block:
    rows, columns = _RESULT[along]
    return block.moved(lambda tiles: tiles[:, rows, columns])


def _shadows_along(block: Block, along: Along) -> Array | None:
    return None if block.undefined is None else block.undefined.max(_AXES[along], keepdims=True)


def reduce(op: tensix.ReduceOp, unit: MatrixUnit) -> Step:
    pool, along = op.pool, op.along
    format, scaler_format = buffer_of(op.input).format, buffer_of(op.scaler).format
    bits = unit.source_bits(scaler_format if (pool, along) == (Pool.SUM, Along.ROW) else format)

    def add(unit: MatrixUnit, total: Array | None, tile: Array, factor: Array) -> Array:
        """A sum is a product with a line of factors: of the whole tile for rows, or else of face after face."""
        if along is Along.ROW:
            return unit.matmul(total, tile, factor.repeat(TILE, 1), bits)
        factors, (top, bottom) = factor.repeat(FACE, 2), np.split(tile, 2, 1)
        if along is Along.COLUMN:
            return unit.matmul(unit.matmul(total, factors, top, bits), factors, bottom, bits)
        columns = np.zeros((len(tile), 1, FACE), np.float32)
        for face in (*np.split(top, 2, 2), *np.split(bottom, 2, 2)):
            columns = unit.matmul(columns, factors, face, bits)
        return unit.matmul(total, factors, truncate(transposed(columns), bits), bits)

    def largest(total: Array | None, tile: Array, factor: Array) -> Array:
        scaled = flushed(tile * truncate(np.abs(factor), 0) ** len(_AXES[along])) + 0
        line = by_total_order(lambda keys: keys.max(_AXES[along], keepdims=True), scaled)
        line = plain(line) if along is Along.ROW else line  # It is transposed, and so added to zero.
        return line if total is None else by_total_order(np.maximum, total, line)

    def fold(unit: MatrixUnit, tiles: Array, factor: Array, total: Array | None = None) -> Array:
        for tile in tiles.swapaxes(0, 1):
            total = add(unit, total, tile, factor) if pool is Pool.SUM else largest(total, tile, factor)
        return np.asarray(total)

    @cache
    def reduction(elsewhere: int) -> Function:
        def reduced(tiles: Block, scalers: Block, total: Block | None = None) -> Block:
            factors, calls = scalers.moved(lambda tiles: tiles[:, ::FACE]), len(scalers.values)
            factor = factors.values[:, :1, :1]
            if factors.shadows.any() or (factors.values != factor).any():
                raise Fault.WRONG_FORMAT(
                    "the scaler does not hold one factor throughout row 0 of each face", op
                )
            total, shadows = total and line_of(total, along), _shadows_along(tiles, along)
            shadows = None if shadows is None else shadows.reshape(calls, -1, *shadows.shape[1:]).max(1)
            operands = tiles.values.reshape(calls, -1, TILE, TILE), factor, *([total.values] if total else [])
            return in_line(
                evaluate(unit, fold, operands, worst(shadows, total and total.undefined)), along, elsewhere
            )

        return reduced

    def step(registers: Registers, input: Runs, scaler: Runs, dst: int, elsewhere: int) -> None:
        path = registers.path
        operands = path.unpack(input, format, bits), path.unpack(scaler, scaler_format, bits)
        registers.put(dst, path.tiles(reduction(elsewhere), 1, *operands, *registers.totals(dst, 1)))

    return step


def sfpu_reduce(op: tensix.SfpuReduceOp, unit: MatrixUnit) -> Step:
    along, fold = op.along, folding(op.pool, _AXES[op.along], unit.dest)

    @cache
    def reduction(elsewhere: int) -> Step:
        def reduced(tiles: Block) -> Block:
            return in_line(Block(fold(tiles.values), _shadows_along(tiles, along)), along, elsewhere)

        return on_slots(reduced, op.count)

    return lambda registers, dst, elsewhere: reduction(elsewhere)(registers, dst)
