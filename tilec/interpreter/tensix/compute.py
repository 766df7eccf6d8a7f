"""The arithmetic of the compute ops.

A rule takes an op and its program's matrix unit, and returns the function that runs it. That function is
called with the registers, then the L1 that the op touches, then the fields that `RULES` lists for it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from tilec.analysis.tensix.engine import Mask
from tilec.analysis.tensix.engine_effects import unpacks_to_dst
from tilec.analysis.tensix.faults import Fault
from tilec.dialects import tensix
from tilec.dialects.cb import buffer_of
from tilec.dialects.kernel.fields import WIDTH
from tilec.dialects.tensix import Along, Arithmetic, Broadcast, Part, Pool
from tilec.hardware.formats import ALL_BITS, BF16_BITS, DTYPES, Array, flushed, plain, round_away, truncate
from tilec.hardware.tensix import FACE, TILE, Format
from tilec.interpreter.tensix.contents import as_matrix, as_tiles, widen
from tilec.interpreter.tensix.dst import (
    Registers,
    Section,
    pack,
    read_rows,
    read_slots,
    unpack,
    write_rows,
    write_slots,
)
from tilec.interpreter.tensix.exact import evaluate
from tilec.interpreter.tensix.matrix_unit import MatrixUnit
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.tiles import Block, either_undefined
from tilec.interpreter.tensix.vector_unit import (
    by_total_order,
    conversion,
    folding,
    routine,
    stored,
    with_scalar,
)
from tilec.ir.arithmetic import Sign
from tilec.support.diagnostics import Error

Step = Callable[..., None]

_ALL = slice(None)
_FIRST = slice(1)
_LINE = {"row": (_FIRST, _ALL), "column": (_ALL, _FIRST), "scalar": (_FIRST, _FIRST)}
_AXES = {Along.ROW: (2,), Along.COLUMN: (1,), Along.SCALAR: (1, 2)}
_RESULT = {Along.ROW: _LINE["column"], Along.COLUMN: _LINE["row"], Along.SCALAR: _LINE["scalar"]}


def _unpacking(buffer: SSAValue, unit: MatrixUnit) -> tuple[Format, int]:
    """A buffer's format, and the bits of fraction that reach DST."""
    memory = buffer_of(buffer)
    return memory.format, ALL_BITS if unpacks_to_dst(memory) else unit.source_bits(memory.format)


def _in_dst(block: Block, bits: int, unit: MatrixUnit) -> Block:
    """From a source register, the way into a 32-bit DST is to add zero."""
    if bits == ALL_BITS or unit.dest is not Format.F32 or block.values.dtype != np.float32:
        return block
    return Block(plain(block.values), block.undefined)


def _spread(broadcast: Broadcast) -> Callable[[Array], Array]:
    if broadcast is Broadcast.NONE:
        return lambda tiles: tiles
    rows, columns = _LINE[broadcast]

    def spread(tiles: Array) -> Array:
        whole = np.empty(tiles.shape, tiles.dtype)
        whole[...] = tiles[:, rows, columns]
        return whole

    return spread


def _transposed(tiles: Array) -> Array:
    return tiles.swapaxes(1, 2)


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


def _shadows_along(block: Block, along: Along) -> Array | None:
    return None if block.undefined is None else block.undefined.max(_AXES[along], keepdims=True)


def move(op: tensix.UnaryOp, unit: MatrixUnit) -> Step:
    (format, bits), count = _unpacking(op.input, unit), op.count
    spread = _spread(op.broadcast) if isinstance(op, tensix.BroadcastOp) else None
    rearrange = _transposed if isinstance(op, tensix.TransposeOp) else spread

    def step(registers: Registers, input: Runs, dst: int) -> None:
        block = _in_dst(unpack(input, format, bits), bits, unit)
        registers.put(dst, count, block if rearrange is None else block.moved(rearrange))

    return step


def _elementwise(
    function: Arithmetic, unit: MatrixUnit, bits: int, srca: Block, srcb: Block, before: Block | None = None
) -> Block:
    total, undefined = before and before.values, either_undefined(srca, srcb)

    def combine(unit: MatrixUnit) -> Array:
        if function is Arithmetic.MUL:
            return unit.multiply(srca.values, srcb.values, bits, total)
        return unit.add(srca.values, srcb.values if function is Arithmetic.ADD else -srcb.values, total)

    return evaluate(
        unit,
        combine,
        undefined if before is None else either_undefined(before, Block(before.values, undefined)),
    )


def binary(op: tensix.BinaryOp, unit: MatrixUnit) -> Step:
    (lhs_format, bits), rhs_format = _unpacking(op.lhs, unit), buffer_of(op.rhs).format
    spread, function, count, accumulates = _spread(op.broadcast), op.function, op.count, op.accumulate

    def step(registers: Registers, lhs: Runs, rhs: Runs, dst: int) -> None:
        a, b = unpack(lhs, lhs_format, bits), unpack(rhs, rhs_format, bits).moved(spread)
        before = registers.get_if_written(dst, count) if accumulates else None
        registers.put(dst, count, _elementwise(function, unit, bits, a, b, before))

    return step


def binary_dst(op: tensix.BinaryDstOp, unit: MatrixUnit) -> Step:
    format, function, count, swapped = buffer_of(op.input).format, op.function, op.count, op.swapped
    bits = unit.source_bits(unit.dest)

    def step(registers: Registers, input: Runs, dst: int) -> None:
        slots, tiles = read_slots(registers.math, dst, count), unpack(input, format, bits)
        slots = Block(widen(slots.values, Format.F32, bits), slots.undefined)
        registers.put(
            dst, count, _elementwise(function, unit, bits, *((tiles, slots) if swapped else (slots, tiles)))
        )

    return step


def transpose_dst(op: tensix.TransposeDstOp, unit: MatrixUnit) -> Step:
    count = op.count

    def step(registers: Registers, dst: int) -> None:
        registers.put(dst, count, read_slots(registers.math, dst, count).moved(_transposed))

    return step


def reduce(op: tensix.ReduceOp, unit: MatrixUnit) -> Step:
    pool, along = op.pool, op.along
    format, scaler_format = buffer_of(op.input).format, buffer_of(op.scaler).format
    bits = unit.source_bits(scaler_format if (pool, along) == (Pool.SUM, Along.ROW) else format)

    def add(unit: MatrixUnit, total: Array | None, tile: Array, factor: Array) -> Array:
        """A sum is a product with a line of factors: of the whole tile for rows, or else of face after face."""
        if along is Along.ROW:
            return unit.matmul(total, tile, factor.repeat(TILE, 0), bits)
        factors, (top, bottom) = factor.repeat(FACE, 1), np.vsplit(tile, 2)
        if along is Along.COLUMN:
            return unit.matmul(unit.matmul(total, factors, top, bits), factors, bottom, bits)
        columns = np.zeros((1, FACE), np.float32)
        for face in (*np.hsplit(top, 2), *np.hsplit(bottom, 2)):
            columns = unit.matmul(columns, factors, face, bits)
        return unit.matmul(total, factors, truncate(columns.T, bits), bits)

    def largest(total: Array | None, tile: Array, factor: Array) -> Array:
        scaled = flushed(tile * truncate(np.abs(factor), 0) ** len(_AXES[along])) + 0
        line = by_total_order(lambda keys: keys.max(_AXES[along], keepdims=True)[0], scaled[None])
        line = plain(line) if along is Along.ROW else line  # It is transposed, and so added to zero.
        return line if total is None else by_total_order(np.maximum, total, line)

    def step(registers: Registers, input: Runs, scaler: Runs, dst: int, elsewhere: int) -> None:
        tiles, factors = unpack(input, format, bits), unpack(scaler, scaler_format, bits)
        factors = factors.moved(lambda tile: tile[:, ::FACE])
        factor = factors.values[0, :1, :1]
        if factors.shadows.any() or (factors.values != factor).any():
            raise Fault.WRONG_FORMAT("the scaler does not hold one factor throughout row 0 of each face", op)
        before = registers.get_if_written(dst, 1)
        before = before and _line_of(before, along)
        shadows = _shadows_along(tiles, along)
        shadows = None if shadows is None else shadows.max(0, keepdims=True)

        def fold(unit: MatrixUnit) -> Array:
            total = before and before.values[0]
            for tile in tiles.values:
                total = add(unit, total, tile, factor) if pool is Pool.SUM else largest(total, tile, factor)
            return np.asarray(total)[None]

        undefined = shadows if before is None else either_undefined(before, Block(before.values, shadows))
        line = evaluate(unit, fold, undefined)
        registers.put(dst, 1, _in_line(line, along, elsewhere))

    return step


def _for_packer(op: tensix.ComputeOp, registers: Registers, block: Block, format: Format) -> Block:
    """What leaves DST. The packer converts among floats, but takes the bits of integers as they are."""
    if format.is_integer:
        _check_held(op, block, format)
    elif registers.rectifies:
        return Block(np.where(np.signbit(block.values), 0, block.values), block.undefined)
    return block


def _check_held(op: tensix.ComputeOp, block: Block, format: Format) -> None:
    dtype = block.values.dtype
    is_integer = dtype.kind in "iu" or dtype == np.float64  # which only a run of unlike slots has
    if (
        is_integer != format.is_integer
        or dtype == np.float64
        or (is_integer and 8 * dtype.itemsize != format.bits)
    ):
        problem = f"the interpreter does not model what this does to {dtype} in DST, as it expects {format}"
        raise Error(problem, at=op, fix="convert the slots with tensix.typecast first")


def check_floats(op: tensix.ComputeOp, section: Section, first: int, count: int, step: int) -> None:
    """For the slots that an op takes to hold floats, in a kernel that also has integers."""
    _check_held(op, read_slots(section, first, count, step), Format.F32)


def tilize(op: tensix.TilizeBlockOp, unit: MatrixUnit) -> Step:
    (format, bits), packed = _unpacking(op.input, unit), buffer_of(op.output).format

    def step(registers: Registers, input: Runs, output: Runs) -> None:
        rows = read_rows(input, format)
        if not format is packed is Format.BF16:  # That need not be widened.
            rows = _in_dst(Block(widen(rows.values, format, bits), rows.undefined), bits, unit)
            _check_held(op, rows, packed)
        pack(output, as_tiles(_for_packer(op, registers, rows, packed)), packed)

    return step


def untilize(op: tensix.PackUntilizeBlockOp, unit: MatrixUnit) -> Step:
    (format, bits), packed, width = _unpacking(op.input, unit), buffer_of(op.output).format, op.width

    def step(registers: Registers, input: Runs, output: Runs) -> None:
        _check_held(op, rows := _in_dst(unpack(input, format, bits, width), bits, unit), packed)
        write_rows(output, _for_packer(op, registers, rows, packed), packed)

    return step


def _masked(block: Block, mask: Mask | None) -> Block:
    if mask is None:
        return block
    if mask.along is Along.ROW and not mask.is_implied:
        # The right faces keep a column too, which a reduction would leave empty.
        return block.moved(lambda tiles: np.where(np.arange(TILE) % FACE, 0, tiles))
    return _in_line(_line_of(block, mask.along), mask.along, 0)


def pack_rows(op: tensix.PackRowsOp, unit: MatrixUnit) -> Step:
    format, width, count = buffer_of(op.output).format, op.width, op.rows * op.width

    def step(registers: Registers, output: Runs, dst: int, mask: Mask | None) -> None:
        if registers.accumulates_in_l1:
            raise Error("the interpreter cannot add rows in L1", at=op, fix="call tensix.pack_l1_acc 0 first")
        block = _for_packer(op, registers, read_slots(registers.committed[0], dst, count), format)
        write_rows(output, as_matrix(_masked(block, mask), width), format)

    return step


def pack_tiles(op: tensix.PackOp, unit: MatrixUnit) -> Step:
    format, count = buffer_of(op.output).format, op.rows * op.count
    comes_back = unpacks_to_dst(buffer_of(op.output))

    def step(registers: Registers, output: Runs, dst: int, mask: Mask | None) -> None:
        block = read_slots(registers.committed[0], dst, count)
        if not comes_back:
            block.materialise()  # Now, or the schedule would decide how a lazy sum is grouped and rounded.
        block = _masked(_for_packer(op, registers, block, format), mask)
        if registers.accumulates_in_l1:
            if format.is_block or format.is_integer:
                raise Fault.WRONG_FORMAT(f"the packer cannot add to {format} in L1", op, "use bf16 or f32")
            before = unpack(output, format, ALL_BITS)
            values = block.values if format is Format.F32 else round_away(block.values, BF16_BITS)
            total = flushed(before.values + values).astype(DTYPES[format], copy=False)  # ties to even
            block = Block(total, either_undefined(before, block))
        pack(output, block, format)

    return step


def _only_in(part: Part, result: Block, before: Block) -> Block:
    """The faces of `result` that are in `part`, and elsewhere those of `before`."""
    if part is Part.ALL:
        return result
    inside = (np.arange(TILE) < FACE).reshape((TILE, 1) if part is Part.ROW else (1, TILE))
    undefined = np.where(inside, result.shadows, before.shadows)
    return Block(np.where(inside, result.values, before.values), undefined if undefined.any() else None)


def in_place(op: tensix.SfpuUnaryOp | tensix.SfpuScalarOp | tensix.TypecastOp, unit: MatrixUnit) -> Step:
    if isinstance(op, tensix.SfpuScalarOp):
        function = with_scalar(*op.operation, unit.dest)
    elif isinstance(op, tensix.SfpuUnaryOp):
        function = routine(op.function, unit.chip, unit.dest, op.approximate)
    elif (function := conversion(op.source, op.target, unit.chip, unit.dest)) is None:
        raise _unknown(op, f"how the chip converts {op.source} to {op.target}")
    count, (_, part, packer), source = op.count, op.manner, op.fields().get("source")

    def step(registers: Registers, dst: int) -> None:
        section = registers.committed[0] if packer else registers.math
        block = read_slots(section, dst, count)
        if source is not None:
            _check_held(op, block, source)
        write_slots(
            section, dst, count, _only_in(part, Block(function(block.values), block.undefined), block)
        )

    return step


def opaque(op: tensix.OpaqueOp, unit: MatrixUnit) -> Step:
    raise _unknown(op, f"what {op.routine} computes")


def _unknown(op: tensix.VectorOp, what: str) -> Error:
    return Error(f"the interpreter does not know {what}", at=op, fix="check or estimate this program instead")


def _slot_by_slot(
    combine: Callable[..., Block], count: int, steps: tuple[int, ...], part: Part = Part.ALL
) -> Step:
    """An op over several runs of slots: at once, unless one call would read what an earlier one wrote."""

    @cache
    def calls(dst: int, *firsts: int) -> list[tuple[int, int, list[tuple[int, int, int]]]]:
        sources = list(zip(firsts, steps, strict=True))
        is_serial = any(dst <= first + n * by < dst + n for first, by in sources for n in range(1, count))
        parts = [(n, 1) for n in range(count)] if is_serial else [(0, count)]
        return [(dst + n, size, [(first + n * by, size, by) for first, by in sources]) for n, size in parts]

    def step(registers: Registers, *slots: int) -> None:
        for dst, size, sources in calls(*slots):
            result = combine(*[read_slots(registers.math, *source) for source in sources])
            if part is not Part.ALL:
                before = registers.get_if_written(dst, size) or Block(np.zeros_like(result.values))
                result = _only_in(part, result, before)
            registers.put(dst, size, result)

    return step


def sfpu_binary(op: tensix.SfpuBinaryOp, unit: MatrixUnit) -> Step:
    function = routine(op.function, unit.chip, unit.dest)

    def combine(lhs: Block, rhs: Block) -> Block:
        return Block(function(lhs.values, rhs.values), either_undefined(lhs, rhs))

    return _slot_by_slot(combine, op.count, (op.lhs_step, op.rhs_step), op.part)


def where(op: tensix.WhereOp, unit: MatrixUnit) -> Step:
    def combine(condition: Block, on_true: Block, on_false: Block) -> Block:
        chosen = condition.values.view(np.uint32) != 0
        result = Block(np.where(chosen, on_true.values, on_false.values))
        if on_true.undefined is not None or on_false.undefined is not None:
            result.undefined = np.where(chosen, on_true.shadows, on_false.shadows)
        undefined = either_undefined(result, condition)
        return Block(result.values, undefined if undefined is not None and undefined.any() else None)

    return _slot_by_slot(combine, op.count, (1, 1, 1))


def fill(op: tensix.FillOp | tensix.FillIndexOp, unit: MatrixUnit) -> Step:
    count = op.count

    def step(registers: Registers, dst: int, value: float, iterations: int) -> None:
        if isinstance(op, tensix.FillIndexOp):
            value = Sign.SIGNED.read(value, WIDTH)
        number = stored(np.array([value], np.float32), unit.dest)
        registers.put(dst, count, Block(np.full((iterations * count, TILE, TILE), number)))

    return step


def sfpu_reduce(op: tensix.SfpuReduceOp, unit: MatrixUnit) -> Step:
    along, count = op.along, op.count
    fold = folding(op.pool, _AXES[along], unit.dest)

    def step(registers: Registers, dst: int, elsewhere: int) -> None:
        block = read_slots(registers.math, dst, count)
        line = Block(fold(block.values), _shadows_along(block, along))
        registers.put(dst, count, _in_line(line, along, elsewhere))

    return step


RULES: dict[type, tuple[Callable[[Any, MatrixUnit], Step], tuple[str, ...]]] = {
    tensix.CopyOp: (move, ("dst",)),
    tensix.TransposeOp: (move, ("dst",)),
    tensix.BroadcastOp: (move, ("dst",)),
    tensix.BinaryOp: (binary, ("dst",)),
    tensix.BinaryDstOp: (binary_dst, ("dst",)),
    tensix.TransposeDstOp: (transpose_dst, ("dst",)),
    tensix.PackRowsOp: (pack_rows, ("dst",)),
    tensix.OpaqueOp: (opaque, ()),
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
