"""The arithmetic of the compute ops.

A rule takes an op and its program's matrix unit, and returns the step that runs it. A step is called with the
registers, then the L1 that the op touches, then the fields that `RULES` lists for it. It only routes tiles: all that
it computes is in a `Function`, which is made once, so that a recording can tell which calls to make as one.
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
from tilec.hardware.formats import (
    ALL_BITS,
    BF16_BITS,
    DTYPES,
    Array,
    Rounding,
    flushed,
    narrow,
    plain,
    round_away,
    truncate,
)
from tilec.hardware.tensix import FACE, TILE, Format
from tilec.interpreter.tensix.datapath import Tiles, as_block
from tilec.interpreter.tensix.dst import Registers
from tilec.interpreter.tensix.exact import evaluate
from tilec.interpreter.tensix.matmul import matmul_block
from tilec.interpreter.tensix.matrix_unit import MatrixUnit
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.tiles import (
    Block,
    Function,
    as_rows,
    as_tiles,
    shadows_of_bytes,
    shadows_of_values,
    transposed,
    widen,
    worst,
)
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
    rearrange = transposed if isinstance(op, tensix.TransposeOp) else spread
    changes = rearrange is not None or (bits != ALL_BITS and unit.dest is Format.F32)

    def moved(tiles: Block) -> Block:
        return _in_dst(tiles if rearrange is None else tiles.moved(rearrange), bits, unit)

    def step(registers: Registers, input: Runs, dst: int) -> None:
        tiles = registers.path.unpack(input, format, bits)
        registers.put(dst, registers.path.tiles(moved, count, tiles) if changes else tiles)

    return step


def _elementwise(function: Arithmetic, unit: MatrixUnit, bits: int, *operands: Block) -> Block:
    """The operands are SrcA, SrcB, and the total if there is one."""

    def combine(unit: MatrixUnit, srca: Array, srcb: Array, total: Array | None = None) -> Array:
        if function is Arithmetic.MUL:
            return unit.multiply(srca, srcb, bits, total)
        return unit.add(srca, srcb if function is Arithmetic.ADD else -srcb, total)

    undefined = worst(*(each.undefined for each in operands))
    return evaluate(unit, combine, [each.values for each in operands], undefined)


def binary(op: tensix.BinaryOp, unit: MatrixUnit) -> Step:
    (lhs_format, bits), rhs_format = _unpacking(op.lhs, unit), buffer_of(op.rhs).format
    spread, function, count, accumulates = _spread(op.broadcast), op.function, op.count, op.accumulate

    def combined(lhs: Block, rhs: Block, *total: Block) -> Block:
        return _elementwise(function, unit, bits, lhs, rhs.moved(spread), *total)

    def step(registers: Registers, lhs: Runs, rhs: Runs, dst: int) -> None:
        path, totals = registers.path, registers.totals(dst, count) if accumulates else ()
        operands = path.unpack(lhs, lhs_format, bits), path.unpack(rhs, rhs_format, bits)
        registers.put(dst, path.tiles(combined, count, *operands, *totals))

    return step


def binary_dst(op: tensix.BinaryDstOp, unit: MatrixUnit) -> Step:
    format, function, count, swapped = buffer_of(op.input).format, op.function, op.count, op.swapped
    bits = unit.source_bits(unit.dest)

    def combined(slots: Block, tiles: Block) -> Block:
        slots = Block(widen(slots.values, Format.F32, bits), slots.undefined)
        return _elementwise(function, unit, bits, *((tiles, slots) if swapped else (slots, tiles)))

    def step(registers: Registers, input: Runs, dst: int) -> None:
        operands = registers.read(registers.math, dst, count), registers.path.unpack(input, format, bits)
        registers.put(dst, registers.path.tiles(combined, count, *operands))

    return step


def _on_slots(function: Function, count: int, by_packer: bool = False) -> Step:
    def step(registers: Registers, dst: int) -> None:
        section = registers.committed[0] if by_packer else registers.math
        tiles = registers.path.tiles(function, count, registers.read(section, dst, count))
        section.update(enumerate(tiles, dst))

    return step


def transpose_dst(op: tensix.TransposeDstOp, unit: MatrixUnit) -> Step:
    return _on_slots(lambda tiles: tiles.moved(transposed), op.count)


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
            total, shadows = total and _line_of(total, along), _shadows_along(tiles, along)
            shadows = None if shadows is None else shadows.reshape(calls, -1, *shadows.shape[1:]).max(1)
            operands = tiles.values.reshape(calls, -1, TILE, TILE), factor, *([total.values] if total else [])
            return _in_line(
                evaluate(unit, fold, operands, worst(shadows, total and total.undefined)), along, elsewhere
            )

        return reduced

    def step(registers: Registers, input: Runs, scaler: Runs, dst: int, elsewhere: int) -> None:
        path = registers.path
        operands = path.unpack(input, format, bits), path.unpack(scaler, scaler_format, bits)
        registers.put(dst, path.tiles(reduction(elsewhere), 1, *operands, *registers.totals(dst, 1)))

    return step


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


def check_floats(op: tensix.ComputeOp, tiles: Tiles) -> None:
    """For the slots that an op takes to hold floats, in a kernel that also has integers. That is never recorded."""
    _check_held(op, as_block(tiles), Format.F32)


def _leaving_dst(
    op: tensix.ComputeOp, block: Block, format: Format, rectifies: bool, mask: Mask | None = None
) -> Block:
    """The packer converts among floats, but takes the bits of integers as they are."""
    if format.is_integer:
        _check_held(op, block, format)
    elif rectifies:
        block = Block(np.where(np.signbit(block.values), 0, block.values), block.undefined)
    if mask is None:
        return block
    if mask.along is Along.ROW and not mask.is_implied:
        # The right faces keep a column too, which a reduction would leave empty.
        return block.moved(lambda tiles: np.where(np.arange(TILE) % FACE, 0, tiles))
    return _in_line(_line_of(block, mask.along), mask.along, 0)


def _bytes_of_rows(tiles: Block, width: int, format: Format) -> Block:
    data = narrow(as_rows(tiles.values, width), format, Rounding.PACKER).ravel().view(np.uint8)
    marks = (
        None if tiles.undefined is None else shadows_of_bytes(as_rows(tiles.undefined, width).ravel(), format)
    )
    return Block(data, marks)


def tilize(op: tensix.TilizeBlockOp, unit: MatrixUnit) -> Step:
    (format, bits), packed = _unpacking(op.input, unit), buffer_of(op.output).format

    @cache
    def tilizer(width: int, rectifies: bool) -> Function:
        def tilized(rows: Block) -> Block:
            marks = None if rows.undefined is None else shadows_of_values(rows.undefined, format)
            tiles = Block(rows.values.view(DTYPES[format]), marks).moved(lambda all: as_tiles(all, width))
            tiles = _in_dst(Block(widen(tiles.values, format, bits), tiles.undefined), bits, unit)
            _check_held(op, tiles, packed)
            return _leaving_dst(op, tiles, packed, rectifies)

        return tilized

    def step(registers: Registers, input: Runs, output: Runs) -> None:
        path, width = registers.path, input.pattern.bytes // format.tile_bytes
        path.pack(output, path.tiles(tilizer(width, registers.rectifies), width, input.load()), packed)

    return step


def untilize(op: tensix.PackUntilizeBlockOp, unit: MatrixUnit) -> Step:
    (format, bits), packed, width = _unpacking(op.input, unit), buffer_of(op.output).format, op.width

    @cache
    def untilizer(rectifies: bool) -> Function:
        def untilized(tiles: Block) -> Block:
            _check_held(op, tiles := _in_dst(tiles, bits, unit), packed)
            return _bytes_of_rows(_leaving_dst(op, tiles, packed, rectifies), width, packed)

        return untilized

    def step(registers: Registers, input: Runs, output: Runs) -> None:
        path, function = registers.path, untilizer(registers.rectifies)
        output.store(path.bytes(function, output.pattern.bytes, path.unpack(input, format, bits)))

    return step


def pack_rows(op: tensix.PackRowsOp, unit: MatrixUnit) -> Step:
    format, width, count = buffer_of(op.output).format, op.width, op.rows * op.width

    @cache
    def untilizer(rectifies: bool, mask: Mask | None) -> Function:
        return lambda tiles: _bytes_of_rows(_leaving_dst(op, tiles, format, rectifies, mask), width, format)

    def step(registers: Registers, output: Runs, dst: int, mask: Mask | None) -> None:
        if registers.accumulates_in_l1:
            raise Error("the interpreter cannot add rows in L1", at=op, fix="call tensix.pack_l1_acc 0 first")
        tiles, function = (
            registers.read(registers.committed[0], dst, count),
            untilizer(registers.rectifies, mask),
        )
        output.store(registers.path.bytes(function, output.pattern.bytes, tiles))

    return step


def pack_tiles(op: tensix.PackOp, unit: MatrixUnit) -> Step:
    format, count = buffer_of(op.output).format, op.rows * op.count

    @cache
    def filter(rectifies: bool, mask: Mask | None) -> Function:
        return lambda tiles: _leaving_dst(op, tiles, format, rectifies, mask)

    def added(tiles: Block, before: Block) -> Block:
        values = tiles.values if format is Format.F32 else round_away(tiles.values, BF16_BITS)
        total = flushed(before.values + values).astype(DTYPES[format], copy=False)  # ties to even
        return Block(total.astype(np.float32, copy=False), worst(before.undefined, tiles.undefined))

    def step(registers: Registers, output: Runs, dst: int, mask: Mask | None) -> None:
        path, tiles = registers.path, registers.read(registers.committed[0], dst, count)
        if registers.rectifies or mask is not None or format.is_integer:
            tiles = path.tiles(filter(registers.rectifies, mask), count, tiles)
        if registers.accumulates_in_l1:
            if format.is_block or format.is_integer:
                raise Fault.WRONG_FORMAT(f"the packer cannot add to {format} in L1", op, "use bf16 or f32")
            tiles = path.tiles(added, count, tiles, path.unpack(output, format, ALL_BITS))
        path.pack(output, tiles, format)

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
    (_, part, by_packer), source = op.manner, op.fields().get("source")

    def computed(tiles: Block) -> Block:
        if source is not None:
            _check_held(op, tiles, source)
        return _only_in(part, Block(function(tiles.values), tiles.undefined), tiles)

    return _on_slots(computed, op.count, by_packer)


def opaque(op: tensix.OpaqueOp, unit: MatrixUnit) -> Step:
    raise _unknown(op, f"what {op.routine} computes")


def _unknown(op: tensix.VectorOp, what: str) -> Error:
    return Error(f"the interpreter does not know {what}", at=op, fix="check or estimate this program instead")


def _slot_by_slot(combine: Function, count: int, steps: tuple[int, ...], part: Part = Part.ALL) -> Step:
    """An op over several runs of slots: at once, unless one call would read what an earlier one wrote."""

    @cache
    def calls(dst: int, *firsts: int) -> list[tuple[int, int, list[tuple[int, int, int]]]]:
        sources = list(zip(firsts, steps, strict=True))
        is_serial = any(dst <= first + n * by < dst + n for first, by in sources for n in range(1, count))
        parts = [(n, 1) for n in range(count)] if is_serial else [(0, count)]
        return [(dst + n, size, [(first + n * by, size, by) for first, by in sources]) for n, size in parts]

    def combine_part(before: Block, *operands: Block) -> Block:
        return _only_in(part, combine(*operands), before)

    def step(registers: Registers, *slots: int) -> None:
        path, math = registers.path, registers.math
        for dst, size, sources in calls(*slots):
            operands = [registers.read(math, *source) for source in sources]
            if part is Part.ALL:
                registers.put(dst, path.tiles(combine, size, *operands))
            else:
                registers.put(dst, path.tiles(combine_part, size, registers.read(math, dst, size), *operands))

    return step


def sfpu_binary(op: tensix.SfpuBinaryOp, unit: MatrixUnit) -> Step:
    function = routine(op.function, unit.chip, unit.dest)

    def combine(lhs: Block, rhs: Block) -> Block:
        return Block(function(lhs.values, rhs.values), worst(lhs.undefined, rhs.undefined))

    return _slot_by_slot(combine, op.count, (op.lhs_step, op.rhs_step), op.part)


def where(op: tensix.WhereOp, unit: MatrixUnit) -> Step:
    def combine(condition: Block, on_true: Block, on_false: Block) -> Block:
        chosen, undefined = condition.values.view(np.uint32) != 0, condition.undefined
        if on_true.undefined is not None or on_false.undefined is not None:
            undefined = worst(undefined, np.where(chosen, on_true.shadows, on_false.shadows))
        values = np.where(chosen, on_true.values, on_false.values)
        return Block(values, undefined if undefined is not None and undefined.any() else None)

    return _slot_by_slot(combine, op.count, (1, 1, 1))


def fill(op: tensix.FillOp | tensix.FillIndexOp, unit: MatrixUnit) -> Step:
    count = op.count

    @cache
    def number(value: float) -> float:
        value = Sign.SIGNED.read(value, WIDTH) if isinstance(op, tensix.FillIndexOp) else value
        return stored(np.array([value], np.float32), unit.dest).item()

    def step(registers: Registers, dst: int, value: float) -> None:
        registers.put(dst, registers.filled(number(value)) * count)

    return step


def sfpu_reduce(op: tensix.SfpuReduceOp, unit: MatrixUnit) -> Step:
    along, fold = op.along, folding(op.pool, _AXES[op.along], unit.dest)

    @cache
    def reduction(elsewhere: int) -> Step:
        def reduced(tiles: Block) -> Block:
            return _in_line(Block(fold(tiles.values), _shadows_along(tiles, along)), along, elsewhere)

        return _on_slots(reduced, op.count)

    return lambda registers, dst, elsewhere: reduction(elsewhere)(registers, dst)


RULES: dict[type, tuple[Callable[[Any, MatrixUnit], Step], tuple[str, ...]]] = {
    tensix.MatmulBlockOp: (matmul_block, ("dst",)),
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
