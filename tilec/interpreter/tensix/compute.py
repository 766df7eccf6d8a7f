"""The rules of the elementwise compute ops, and the table of all the rules."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from tilec.dialects import tensix
from tilec.dialects.cb import buffer_of
from tilec.dialects.kernel.fields import WIDTH
from tilec.dialects.tensix import Arithmetic, Broadcast, Part
from tilec.hardware.formats import (
    ALL_BITS,
    Array,
)
from tilec.hardware.tensix import FACE, TILE, Format
from tilec.interpreter.tensix.datapath import Tiles, as_block
from tilec.interpreter.tensix.dst import Registers
from tilec.interpreter.tensix.exact import evaluate
from tilec.interpreter.tensix.matmul import matmul_block
from tilec.interpreter.tensix.matrix_unit import MatrixUnit
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.packing import pack_rows, pack_tiles, tilize, untilize
from tilec.interpreter.tensix.reductions import LINES, reduce, sfpu_reduce
from tilec.interpreter.tensix.steps import Step, check_held, in_dst, on_slots, unpacking
from tilec.interpreter.tensix.tiles import (
    Block,
    Function,
    transposed,
    widen,
    worst,
)
from tilec.interpreter.tensix.vector_unit import (
    conversion,
    routine,
    stored,
    with_scalar,
)
from tilec.ir.arithmetic import Sign
from tilec.support.diagnostics import Error


def _spread(broadcast: Broadcast) -> Callable[[Array], Array]:
    if broadcast is Broadcast.NONE:
        return lambda tiles: tiles
    rows, columns = LINES[broadcast]

    def spread(tiles: Array) -> Array:
        whole = np.empty(tiles.shape, tiles.dtype)
        whole[...] = tiles[:, rows, columns]
        return whole

    return spread


def move(op: tensix.UnaryOp, unit: MatrixUnit) -> Step:
    (format, bits), count = unpacking(op.input, unit), op.count
    spread = _spread(op.broadcast) if isinstance(op, tensix.BroadcastOp) else None
    rearrange = transposed if isinstance(op, tensix.TransposeOp) else spread
    changes = rearrange is not None or (bits != ALL_BITS and unit.dest is Format.F32)

    def moved(tiles: Block) -> Block:
        return in_dst(tiles if rearrange is None else tiles.moved(rearrange), bits, unit)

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
    (lhs_format, bits), rhs_format = unpacking(op.lhs, unit), buffer_of(op.rhs).format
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


def transpose_dst(op: tensix.TransposeDstOp, unit: MatrixUnit) -> Step:
    return on_slots(lambda tiles: tiles.moved(transposed), op.count)


def check_floats(op: tensix.ComputeOp, tiles: Tiles) -> None:
    """For the slots that an op takes to hold floats, in a kernel that also has integers. That is never recorded."""
    check_held(op, as_block(tiles), Format.F32)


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
            check_held(op, tiles, source)
        return _only_in(part, Block(function(tiles.values), tiles.undefined), tiles)

    return on_slots(computed, op.count, by_packer)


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
