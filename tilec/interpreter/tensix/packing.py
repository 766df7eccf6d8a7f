"""The rules of the ops that write L1: packing, tilizing and untilizing."""

from __future__ import annotations

from functools import cache

import numpy as np

from tilec.analysis.tensix.engine import Mask
from tilec.analysis.tensix.faults import Fault
from tilec.dialects import tensix
from tilec.dialects.cb import buffer_of
from tilec.dialects.tensix import Along
from tilec.hardware.formats import (
    ALL_BITS,
    BF16_BITS,
    DTYPES,
    Rounding,
    flushed,
    narrow,
    round_away,
)
from tilec.hardware.tensix import FACE, TILE, Format
from tilec.interpreter.tensix.dst import Registers
from tilec.interpreter.tensix.matrix_unit import MatrixUnit
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.reductions import in_line, line_of
from tilec.interpreter.tensix.steps import Step, check_held, in_dst, unpacking
from tilec.interpreter.tensix.tiles import (
    Block,
    Function,
    as_rows,
    as_tiles,
    shadows_of_bytes,
    shadows_of_values,
    widen,
    worst,
)
from tilec.support.diagnostics import Error


def _leaving_dst(
    op: tensix.ComputeOp, block: Block, format: Format, rectifies: bool, mask: Mask | None = None
) -> Block:
    """The packer converts among floats, but takes the bits of integers as they are."""
    if format.is_integer:
        check_held(op, block, format)
    elif rectifies:
        block = Block(np.where(np.signbit(block.values), 0, block.values), block.undefined)
    if mask is None:
        return block
    if mask.along is Along.ROW and not mask.is_implied:
        # The right faces keep a column too, which a reduction would leave empty.
        return block.moved(lambda tiles: np.where(np.arange(TILE) % FACE, 0, tiles))
    return in_line(line_of(block, mask.along), mask.along, 0)


def _bytes_of_rows(tiles: Block, width: int, format: Format) -> Block:
    data = narrow(as_rows(tiles.values, width), format, Rounding.PACKER).ravel().view(np.uint8)
    marks = (
        None if tiles.undefined is None else shadows_of_bytes(as_rows(tiles.undefined, width).ravel(), format)
    )
    return Block(data, marks)


def tilize(op: tensix.TilizeBlockOp, unit: MatrixUnit) -> Step:
    (format, bits), packed = unpacking(op.input, unit), buffer_of(op.output).format

    @cache
    def tilizer(width: int, rectifies: bool) -> Function:
        def tilized(rows: Block) -> Block:
            marks = None if rows.undefined is None else shadows_of_values(rows.undefined, format)
            tiles = Block(rows.values.view(DTYPES[format]), marks).moved(lambda all: as_tiles(all, width))
            tiles = in_dst(Block(widen(tiles.values, format, bits), tiles.undefined), bits, unit)
            check_held(op, tiles, packed)
            return _leaving_dst(op, tiles, packed, rectifies)

        return tilized

    def step(registers: Registers, input: Runs, output: Runs) -> None:
        path, width = registers.path, input.pattern.bytes // format.tile_bytes
        path.pack(output, path.tiles(tilizer(width, registers.rectifies), width, input.load()), packed)

    return step


def untilize(op: tensix.PackUntilizeBlockOp, unit: MatrixUnit) -> Step:
    (format, bits), packed, width = unpacking(op.input, unit), buffer_of(op.output).format, op.width

    @cache
    def untilizer(rectifies: bool) -> Function:
        def untilized(tiles: Block) -> Block:
            check_held(op, tiles := in_dst(tiles, bits, unit), packed)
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
