"""The arithmetic of the compute ops.

A rule takes an op and its program, and returns the function that runs it. That function is called with
the registers, then the L1 that the op touches, then the fields that `RULES` lists for it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.semantics import unpacks_to_dst
from tilec.dialects import tensix
from tilec.dialects.cb import buffer_of
from tilec.dialects.tensix import Along, Arithmetic, Broadcast, Function, Pool, ProgramOp
from tilec.hardware.formats import DTYPES, Array, round_away, truncate
from tilec.hardware.tensix import FACE, TILE, Format
from tilec.interpreter.tensix import arithmetic
from tilec.interpreter.tensix.arithmetic import BF16_BITS, FUNCTIONS, source_bits
from tilec.interpreter.tensix.contents import ALL_BITS, as_tiles, widen
from tilec.interpreter.tensix.dst import Registers, pack, read_rows, read_slots, unpack, write_rows
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.tiles import Block, either_undefined

Step = Callable[..., None]

_ALL = slice(None)
_FIRST = slice(1)
_LINE = {"row": (_FIRST, _ALL), "column": (_ALL, _FIRST), "scalar": (_FIRST, _FIRST)}
_AXES = {Along.ROW: (2,), Along.COLUMN: (1,), Along.SCALAR: (1, 2)}
_RESULT = {Along.ROW: _LINE["column"], Along.COLUMN: _LINE["row"], Along.SCALAR: _LINE["scalar"]}
_POOLS: dict[Pool, np.ufunc] = {Pool.SUM: np.add, Pool.MAX: np.maximum}


def _unpacking(buffer: SSAValue, program: ProgramOp) -> tuple[Format, int]:
    """A buffer's format, and the bits of fraction that reach DST."""
    memory = buffer_of(buffer)
    return memory.format, ALL_BITS if unpacks_to_dst(memory) else source_bits(memory.format, program.dest)


def _to_bf16(values: Array) -> Array:
    return values.astype(DTYPES[Format.BF16]).astype(np.float32)


def _rounding(op: tensix.MathOp, program: ProgramOp) -> Callable[[Array], Array]:
    """Into a 16-bit DST, the vector unit rounds ties to even, and the matrix unit away from zero."""
    if program.dest is Format.F32:
        return lambda values: values
    return _to_bf16 if isinstance(op, tensix.VectorOp) else lambda values: round_away(values, BF16_BITS)


def _spread(broadcast: Broadcast) -> Callable[[Array], Array]:
    if broadcast is Broadcast.NONE:
        return lambda tiles: tiles
    rows, columns = _LINE[broadcast]

    def spread(tiles: Array) -> Array:
        whole = np.empty(tiles.shape, tiles.dtype)
        whole[...] = tiles[:, rows, columns]
        return whole

    return spread


def _in_line(line: Block, along: Along, elsewhere: int) -> Block:
    """Tiles that hold a reduction's result, and zeros with the shadow `elsewhere` around it."""
    shape, (rows, columns) = (len(line.values), TILE, TILE), _RESULT[along]
    values, undefined = np.zeros(shape, np.float32), np.full(shape, elsewhere, np.uint8)
    values[:, rows, columns] = line.values
    undefined[:, rows, columns] = 0 if line.undefined is None else line.undefined
    return Block(values, undefined if elsewhere or undefined.any() else None)


def _line_of(block: Block, along: Along) -> Block:
    rows, columns = _RESULT[along]
    return block.moved(lambda tiles: tiles[:, rows, columns])


def _folded(block: Block, pool: Pool, axes: tuple[int, ...]) -> Block:
    undefined = None if block.undefined is None else block.undefined.max(axes, keepdims=True)
    return Block(_POOLS[pool].reduce(block.values, axes, keepdims=True), undefined)


def move(op: tensix.UnaryOp, program: ProgramOp) -> Step:
    (format, bits), count = _unpacking(op.input, program), op.count
    spread = _spread(op.broadcast) if isinstance(op, tensix.BroadcastOp) else None
    rearrange = (lambda tiles: tiles.swapaxes(1, 2)) if isinstance(op, tensix.TransposeOp) else spread

    def step(registers: Registers, input: Runs, dst: int) -> None:
        block = unpack(input, format, bits)
        registers.put(dst, count, block if rearrange is None else block.moved(rearrange))

    return step


def binary(op: tensix.BinaryOp, program: ProgramOp) -> Step:
    (lhs_format, bits), rhs_format = _unpacking(op.lhs, program), buffer_of(op.rhs).format
    spread, rounded, fidelity = _spread(op.broadcast), _rounding(op, program), program.fidelity
    function, multiplies = FUNCTIONS[Function(op.function)], op.function is Arithmetic.MUL
    count = op.count

    def step(registers: Registers, lhs: Runs, rhs: Runs, dst: int) -> None:
        a, b = unpack(lhs, lhs_format, bits), unpack(rhs, rhs_format, bits).moved(spread)
        if multiplies:
            values = arithmetic.product(function, a.values, b.values, fidelity, bits)
        else:
            values = function(a.values, b.values)
        registers.put(dst, count, Block(rounded(values), either_undefined(a, b)))

    return step


def reduce(op: tensix.ReduceOp, program: ProgramOp) -> Step:
    pool, along, fidelity, rounded = op.pool, op.along, program.fidelity, _rounding(op, program)
    format, scaler_format = buffer_of(op.input).format, buffer_of(op.scaler).format
    swapped = (pool, along) == (Pool.SUM, Along.ROW)
    bits = source_bits(scaler_format if swapped else format, program.dest)

    def scaled(values: Array, factor: Array) -> Array:
        if pool is Pool.MAX:
            return values * truncate(np.abs(factor), 0)
        return arithmetic.product(
            np.multiply, *((factor, values) if swapped else (values, factor)), fidelity, bits
        )

    def step(registers: Registers, input: Runs, scaler: Runs, dst: int, elsewhere: int) -> None:
        tiles, factors = unpack(input, format, bits), unpack(scaler, scaler_format, bits)
        factors = factors.moved(lambda tile: tile[:, ::FACE])
        factor = factors.values[:, :1, :1]
        if factors.shadows.any() or (factors.values != factor).any():
            raise Fault.WRONG_FORMAT("the scaler does not hold one factor throughout row 0 of each face", op)
        lines = _folded(Block(scaled(tiles.values, factor), tiles.undefined), pool, _AXES[along])
        if along is Along.SCALAR:
            lines.values = scaled(lines.values, factor)
        total = registers.get_if_written(dst, 1)
        total = total and _line_of(total, along)
        for index in range(len(lines.values)):
            line = lines.moved(lambda all, index=index: all[index : index + 1])
            if total is not None:
                line = Block(_POOLS[pool](total.values, line.values), either_undefined(total, line))
            total = Block(rounded(line.values), line.undefined)
        assert total is not None
        registers.put(dst, 1, _in_line(total, along, elsewhere))

    return step


def tilize(op: tensix.TilizeBlockOp, program: ProgramOp) -> Step:
    (format, bits), packed = _unpacking(op.input, program), buffer_of(op.output).format

    def step(_: Registers, input: Runs, output: Runs) -> None:
        rows = read_rows(input, format)
        if not format is packed is Format.BF16:  # That passes through unchanged, and need not be widened.
            rows.values = widen(rows.values, format, bits)
        pack(output, as_tiles(rows), packed)

    return step


def untilize(op: tensix.PackUntilizeBlockOp, program: ProgramOp) -> Step:
    (format, bits), packed, width = _unpacking(op.input, program), buffer_of(op.output).format, op.width

    def step(_: Registers, input: Runs, output: Runs) -> None:
        write_rows(output, unpack(input, format, bits, width), packed)

    return step


def pack_tiles(op: tensix.PackOp, program: ProgramOp) -> Step:
    format, count = buffer_of(op.output).format, op.rows * op.count
    comes_back = unpacks_to_dst(buffer_of(op.output))

    def step(registers: Registers, output: Runs, dst: int, reducing: Along | None) -> None:
        block = read_slots(registers.committed[0], dst, count)
        if not comes_back:
            block.materialise()  # Now, or the schedule would decide how a lazy sum is grouped and rounded.
        if reducing is not None:
            block = _in_line(_line_of(block, reducing), reducing, 0)
        if registers.accumulates_in_l1:
            if format.is_block:
                raise Fault.WRONG_FORMAT(f"the packer cannot add to {format} in L1", op, "use bf16 or f32")
            before = unpack(output, format, ALL_BITS)
            values = block.values if format is Format.F32 else round_away(block.values, BF16_BITS)
            block = Block(before.values + values, either_undefined(before, block))
        pack(output, block, format)

    return step


def in_place(op: tensix.SfpuUnaryOp | tensix.SfpuScalarOp | tensix.TypecastOp, program: ProgramOp) -> Step:
    function = _to_bf16 if isinstance(op, tensix.TypecastOp) else FUNCTIONS[op.function]
    immediates = [np.float32(op.value)] if isinstance(op, tensix.SfpuScalarOp) else []
    count, rounded = op.count, _rounding(op, program)

    def step(registers: Registers, dst: int) -> None:
        block = read_slots(registers.math, dst, count)
        registers.put(dst, count, Block(rounded(function(block.values, *immediates)), block.undefined))

    return step


def _slot_by_slot(combine: Callable[..., Block], count: int, steps: tuple[int, ...]) -> Step:
    """An op over several runs of slots: at once, unless one call would read what an earlier one wrote."""

    @cache
    def calls(dst: int, *firsts: int) -> list[tuple[int, int, list[tuple[int, int, int]]]]:
        sources = list(zip(firsts, steps, strict=True))
        is_serial = any(dst <= first + n * by < dst + n for first, by in sources for n in range(1, count))
        parts = [(n, 1) for n in range(count)] if is_serial else [(0, count)]
        return [(dst + n, size, [(first + n * by, size, by) for first, by in sources]) for n, size in parts]

    def step(registers: Registers, *slots: int) -> None:
        for dst, size, sources in calls(*slots):
            registers.put(dst, size, combine(*[read_slots(registers.math, *source) for source in sources]))

    return step


def sfpu_binary(op: tensix.SfpuBinaryOp, program: ProgramOp) -> Step:
    function, rounded = FUNCTIONS[op.function], _rounding(op, program)

    def combine(lhs: Block, rhs: Block) -> Block:
        return Block(rounded(function(lhs.values, rhs.values)), either_undefined(lhs, rhs))

    return _slot_by_slot(combine, op.count, (op.lhs_step, op.rhs_step))


def where(op: tensix.WhereOp, program: ProgramOp) -> Step:
    def combine(condition: Block, on_true: Block, on_false: Block) -> Block:
        chosen = condition.values.view(np.uint32) != 0
        result = Block(np.where(chosen, on_true.values, on_false.values))
        if on_true.undefined is not None or on_false.undefined is not None:
            result.undefined = np.where(chosen, on_true.shadows, on_false.shadows)
        undefined = either_undefined(result, condition)
        return Block(result.values, undefined if undefined is not None and undefined.any() else None)

    return _slot_by_slot(combine, op.count, (1, 1, 1))


def fill(op: tensix.FillOp | tensix.FillIndexOp, program: ProgramOp) -> Step:
    count, rounded = op.count, _rounding(op, program)

    def step(registers: Registers, dst: int, value: float, iterations: int) -> None:
        registers.put(
            dst, count, Block(rounded(np.full((iterations * count, TILE, TILE), value, np.float32)))
        )

    return step


def sfpu_reduce(op: tensix.SfpuReduceOp, program: ProgramOp) -> Step:
    pool, along, count, rounded = op.pool, op.along, op.count, _rounding(op, program)

    def step(registers: Registers, dst: int, elsewhere: int) -> None:
        line = _folded(read_slots(registers.math, dst, count), pool, _AXES[along])
        registers.put(dst, count, _in_line(Block(rounded(line.values), line.undefined), along, elsewhere))

    return step


RULES: dict[type, tuple[Callable[[Any, ProgramOp], Step], tuple[str, ...]]] = {
    tensix.CopyOp: (move, ("dst",)),
    tensix.TransposeOp: (move, ("dst",)),
    tensix.BroadcastOp: (move, ("dst",)),
    tensix.BinaryOp: (binary, ("dst",)),
    tensix.ReduceOp: (reduce, ("dst",)),
    tensix.TilizeBlockOp: (tilize, ()),
    tensix.PackUntilizeBlockOp: (untilize, ()),
    tensix.PackOp: (pack_tiles, ("dst",)),
    tensix.SfpuUnaryOp: (in_place, ("dst",)),
    tensix.SfpuScalarOp: (in_place, ("dst",)),
    tensix.TypecastOp: (in_place, ("dst",)),
    tensix.SfpuBinaryOp: (sfpu_binary, ("dst", "lhs", "rhs")),
    tensix.WhereOp: (where, ("dst", "condition", "on_true", "on_false")),
    tensix.FillOp: (fill, ("dst", "value")),
    tensix.FillIndexOp: (fill, ("dst", "value")),
    tensix.SfpuReduceOp: (sfpu_reduce, ("dst",)),
}
