"""`tensix.matmul_block`, with runs of calls done as one product.

DST holds few tiles, so a kernel multiplies in small pieces, and NumPy is fastest on large ones. There
are two kinds of run. Calls that add to the same slots are one product with a longer inner axis: they are
put off until the sum is needed. Calls that sweep over two awaited blocks are parts of the product of
those blocks: the first works it out, and the others take their parts.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tilec.dialects import tensix
from tilec.dialects.cb import buffer_of
from tilec.hardware.formats import Array
from tilec.hardware.tensix import TILE, Format
from tilec.interpreter.tensix import arithmetic
from tilec.interpreter.tensix.contents import Content, as_matrix, as_tiles
from tilec.interpreter.tensix.dst import Registers, unpack
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.ports import Port
from tilec.interpreter.tensix.tiles import Block, either_undefined

_BATCH_TILES = 128
"""A batch of operands stays small enough for the cache."""


@dataclass(slots=True)
class _Sweep:
    """The product of two awaited blocks, as `[rows, columns, 32, 32]`."""

    key: tuple[Content, Content, int, int]
    tiles: Block
    unused: int


class Matmul:
    """One `tensix.matmul_block` of a program."""

    def __init__(self, op: tensix.MatmulBlockOp, program: tensix.ProgramOp) -> None:
        self.rows, self.columns, self.depth, self.transpose = op.rows, op.columns, op.depth, op.transpose
        lhs, rhs = buffer_of(op.lhs), buffer_of(op.rhs)
        self.lhs_format, self.rhs_format = lhs.format, rhs.format
        self.lhs_stride, self.rhs_stride = op.strides
        self.fidelity, self.dest = program.fidelity, program.dest
        self.bits = arithmetic.source_bits(self.rhs_format, self.dest)  # SrcA decides how both are read.
        self.count = self.rows * self.columns
        self.macs = self.count * self.depth * TILE**3
        self.batch = _BATCH_TILES // (self.depth * max(self.rows, self.columns))
        self.is_plain = self.dest is Format.F32 and all(
            b.page_size == b.format.tile_bytes for b in (lhs, rhs)
        )
        """Whether sums may be regrouped, and tiles lie end to end."""

    def run(self, registers: Registers, lhs: Runs, rhs: Runs, dst: int) -> None:
        left = unpack(lhs, self.lhs_format, self.bits, self.depth)
        self.accumulate(registers, dst, left, unpack(rhs, self.rhs_format, self.bits, self.columns))

    def defer(self, registers: Registers, lhs: Runs, rhs: Runs, dst: int) -> None:
        """As `run`, for a call that the next may add to."""
        batch = registers.pending
        if type(batch) is not _Batch or batch.matmul is not self or batch.dst != dst or not batch.room:
            registers.settle()
            batch = registers.pending = _Batch(self, registers, dst)
        batch.room -= 1
        batch.lefts.append(unpack(lhs, self.lhs_format, self.bits, self.depth))
        batch.rights.append(unpack(rhs, self.rhs_format, self.bits, self.columns))

    def sweep(self, registers: Registers, lhs: Runs, rhs: Runs, dst: int, lefts: Port, rights: Port) -> None:
        """As `run`, for a call that may be one of several on the same awaited pages."""
        row, lhs_k = divmod((lhs.start - lefts.low) // lefts.page_size, self.lhs_stride)
        rhs_k, column = divmod((rhs.start - rights.low) // rights.page_size, self.rhs_stride)
        sweep = registers.products.get(self)
        key = lefts.awaited(), rights.awaited(), lhs_k, rhs_k
        if sweep is None or sweep.key != key:
            # Once part of a product has gone unused, this op is not sweeping, and never tries again.
            sweep = None if sweep and sweep.unused > 0 else self._start_sweep(registers, key, lefts, rights)
        if sweep is None or column + self.columns > self.rhs_stride:
            self.run(registers, lhs, rhs, dst)
            return
        sweep.unused -= self.count
        columns = slice(column, column + self.columns)
        if self.rows == 1:
            part = sweep.tiles.part((row, columns))
        else:
            part = sweep.tiles.part((slice(row, row + self.rows), columns))
            part = part.moved(lambda tiles: tiles.reshape(-1, TILE, TILE))
        self._add(registers, dst, part)

    def _start_sweep(
        self, registers: Registers, key: tuple[Content, Content, int, int], lefts: Port, rights: Port
    ) -> _Sweep | None:
        lhs, rhs, lhs_k, rhs_k = key
        ragged = (
            lhs.size // lefts.page_size % self.lhs_stride or rhs.size // rights.page_size % self.rhs_stride
        )
        if ragged or lhs_k + self.depth > self.lhs_stride:
            return None
        left = lhs.numbers(self.lhs_format, self.bits, self.lhs_stride)
        right = rhs.numbers(self.rhs_format, self.bits, self.rhs_stride)
        left = left.part((slice(None), slice(lhs_k * TILE, (lhs_k + self.depth) * TILE)))
        product = self._product(left, right.part(slice(rhs_k * TILE, (rhs_k + self.depth) * TILE)))
        tiles = product.moved(lambda matrix: matrix.reshape(-1, TILE, self.rhs_stride, TILE).swapaxes(1, 2))
        sweep = registers.products[self] = _Sweep(key, tiles, product.values.size // TILE**2)
        return sweep

    def accumulate(self, registers: Registers, dst: int, left: Block, right: Block) -> None:
        if self.dest is Format.F32:
            self._add(registers, dst, as_tiles(self._product(left, right)))
            return
        before, right = as_matrix(registers.get(dst, self.count), self.columns), self._oriented(right)
        values = arithmetic.matmul_into_bf16(before.values, left.values, right.values, self.fidelity)
        undefined = either_undefined(before, Block(values, _undefined_in_product(left, right)))
        registers.put(dst, as_tiles(Block(values, undefined)))

    def _product(self, left: Block, right: Block) -> Block:
        right = self._oriented(right)
        values = arithmetic.product(_reversed_matmul, right.values, left.values, self.fidelity, self.bits)
        return Block(values, _undefined_in_product(left, right))

    def _add(self, registers: Registers, dst: int, tiles: Block) -> None:
        before = registers.get_if_written(dst, self.count)
        if before is not None:
            tiles = Block(before.values + tiles.values, either_undefined(before, tiles))
        registers.put(dst, tiles)

    def _oriented(self, right: Block) -> Block:
        if not self.transpose:
            return right
        shape = right.values.shape
        return right.moved(
            lambda all: all.reshape(-1, TILE, shape[1] // TILE, TILE).swapaxes(1, 3).reshape(shape)
        )


def _reversed_matmul(srca: Array, srcb: Array) -> Array:
    return srcb @ srca


def _undefined_in_product(left: Block, right: Block) -> Array | None:
    if left.undefined is None and right.undefined is None:
        return None
    return np.maximum.outer(left.shadows.max(axis=1), right.shadows.max(axis=0))


class _Batch:
    __slots__ = ("dst", "lefts", "matmul", "registers", "rights", "room")

    def __init__(self, matmul: Matmul, registers: Registers, dst: int) -> None:
        self.matmul, self.registers, self.dst, self.room = matmul, registers, dst, matmul.batch
        self.lefts: list[Block] = []
        self.rights: list[Block] = []

    def __call__(self) -> None:
        self.matmul.accumulate(
            self.registers, self.dst, Block.joined(self.lefts, 1), Block.joined(self.rights)
        )
