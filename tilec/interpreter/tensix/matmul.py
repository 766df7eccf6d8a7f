"""`tensix.matmul_block`.

A run of them onto the same slots is one product with a longer inner axis. So in a loop that accumulates
in a 32-bit DST, each only copies its operands' bytes, and NumPy multiplies when the sum is needed.
"""

from __future__ import annotations

import numpy as np

from tilec.dialects import tensix
from tilec.dialects.cb import buffer_of
from tilec.hardware.formats import Array
from tilec.hardware.tensix import TILE, Format
from tilec.interpreter.tensix import arithmetic
from tilec.interpreter.tensix.dst import Section, unpack, widen
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.tiles import Block, decode_tiles, either_undefined

_BATCH_TILES = 128
"""A batch of operands stays small enough for the cache."""


class Matmul:
    """One `tensix.matmul_block` of a program."""

    def __init__(self, op: tensix.MatmulBlockOp, program: tensix.ProgramOp) -> None:
        self.rows, self.columns, self.depth, self.transpose = op.rows, op.columns, op.depth, op.transpose
        self.lhs_format, self.rhs_format = buffer_of(op.lhs).format, buffer_of(op.rhs).format
        self.fidelity, self.dest = program.fidelity, program.dest
        self.bits = arithmetic.source_bits(self.rhs_format, self.dest)  # SrcA decides how both are read.
        self.macs = self.rows * self.columns * self.depth * TILE**3
        self.batch = _BATCH_TILES // (self.depth * max(self.rows, self.columns))

    def run(self, section: Section, lhs: Runs, rhs: Runs, dst: int) -> None:
        left = unpack(lhs, self.lhs_format, self.bits, self.depth)
        right = unpack(rhs, self.rhs_format, self.bits, self.columns)
        self.accumulate(section, dst, left, right)

    def defer(self, section: Section, lhs: Runs, rhs: Runs, dst: int) -> None:
        """As `run`, for dense operands and a 32-bit DST."""
        if lhs.undefined() is not None or rhs.undefined() is not None:
            self.run(section, lhs, rhs, dst)
            return
        batch = section.pending
        if (
            type(batch) is not _Batch
            or batch.matmul is not self
            or batch.dst != dst
            or len(batch.lefts) >= self.batch
        ):
            section.settle()
            batch = section.pending = _Batch(self, section, dst)
        batch.lefts.append(lhs.memory.data[lhs.low : lhs.high])
        batch.rights.append(rhs.memory.data[rhs.low : rhs.high])

    def accumulate(self, section: Section, dst: int, left: Block, right: Block) -> None:
        if self.transpose:
            right = right.moved(self._each_transposed)
        count = self.rows * self.columns
        before = None if section.is_empty(dst, count) else section.get(dst, count)
        if self.dest is Format.BF16:
            total = np.float32(0) if before is None else self._as_matrix(before.values)
            values = self._as_tiles(
                arithmetic.matmul_into_bf16(total, left.values, right.values, self.fidelity)
            )
        else:
            values = arithmetic.product(_reversed_matmul, right.values, left.values, self.fidelity, self.bits)
            values = self._as_tiles(values)
            if before is not None:
                values += before.values
        result = Block(values)
        if left.undefined is not None or right.undefined is not None:
            result.undefined = self._as_tiles(
                np.maximum.outer(left.shadows.max(axis=1), right.shadows.max(axis=0))
            )
        if before is not None:
            result.undefined = either_undefined(result, before)
        section.put(dst, result)

    def _each_transposed(self, matrix: Array) -> Array:
        return matrix.reshape(-1, TILE, self.columns, TILE).transpose(0, 3, 2, 1).reshape(matrix.shape)

    def _as_tiles(self, matrix: Array) -> Array:
        return matrix.reshape(self.rows, TILE, self.columns, TILE).swapaxes(1, 2).reshape(-1, TILE, TILE)

    def _as_matrix(self, tiles: Array) -> Array:
        return tiles.reshape(self.rows, self.columns, TILE, TILE).swapaxes(1, 2).reshape(self.rows * TILE, -1)


def _reversed_matmul(srca: Array, srcb: Array) -> Array:
    return srcb.dot(srca)


class _Batch:
    def __init__(self, matmul: Matmul, section: Section, dst: int) -> None:
        self.matmul, self.section, self.dst = matmul, section, dst
        self.lefts: list[bytearray] = []
        self.rights: list[bytearray] = []

    def __call__(self) -> None:
        matmul, steps = self.matmul, len(self.lefts)
        lefts = np.frombuffer(b"".join(self.lefts), np.uint8).reshape(steps, matmul.rows, -1).swapaxes(0, 1)
        rights = np.frombuffer(b"".join(self.rights), np.uint8)
        left = decode_tiles(lefts, None, matmul.lhs_format, steps * matmul.depth).values
        right = decode_tiles(rights, None, matmul.rhs_format, matmul.columns).values
        left, right = (
            widen(left, matmul.lhs_format, matmul.bits),
            widen(right, matmul.rhs_format, matmul.bits),
        )
        matmul.accumulate(self.section, self.dst, Block(left), Block(right))
