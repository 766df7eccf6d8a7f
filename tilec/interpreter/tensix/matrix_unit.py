"""The arithmetic of the matrix unit, quickly: finite operands cut as on the chip, and sums in f32.

The multipliers take 5 bits of SrcA's significand and 7 of SrcB's at a time. Each phase of the fidelity
adds one more partial product: high by high, A's low by B's high, A's high by B's low, low by low.
"""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from tilec.hardware.formats import BF16_BITS, TF32_BITS, Array, flushed, round_away, truncate
from tilec.hardware.tensix import FACE, TILE, Fidelity, Format, TensixChip

_A_HIGH, _A_ALL, _B_HIGH = 4, 9, 6
"""Bits of fraction."""


@dataclass(frozen=True)
class MatrixUnit:
    """As one program has set it up. Operands are stacks of f32 matrices, of values that a source register can hold."""

    chip: TensixChip = field(hash=False)
    fidelity: Fidelity
    dest: Format

    def source_bits(self, format: Format) -> int:
        """The bits of fraction that a value of `format` has in a source register."""
        return TF32_BITS if format is self.dest is Format.F32 else BF16_BITS

    def left_operand(self, srcb: Array, bits: int) -> Array:
        """Matrices with `bits` bits of fraction, ready for `product`. Their last columns are the operand's own."""
        return _joined(self._parts_of_b(srcb, bits), -1) if self.dest is Format.F32 else srcb

    def right_operand(self, srca: Array, bits: int) -> Array:
        return _joined(self._parts_of_a(srca, bits), -2) if self.dest is Format.F32 else srca

    def product(self, left: Array, right: Array, total: Array | None = None) -> Array:
        """`total + left @ right`."""
        if self.dest is Format.F32:
            return self._stored(left @ right, total)
        # A 16-bit DST is rounded after every phase of every 16 terms.
        phases = _phases(right, left)
        for phase, terms in steps(self.fidelity, left.shape[-1]):
            a, b = phases[phase]
            total = self._stored(b[..., terms] @ a[..., terms, :], total)
        assert total is not None
        return total

    def matmul(self, total: Array | None, srcb: Array, srca: Array, bits: int) -> Array:
        return self.product(self.left_operand(srcb, bits), self.right_operand(srca, bits), total)

    def multiply(self, srca: Array, srcb: Array, bits: int, total: Array | None = None) -> Array:
        products = map(np.multiply, self._parts_of_a(srca, bits), self._parts_of_b(srcb, bits))
        return self._stored(reduce(np.add, products), total)

    def add(self, srca: Array, srcb: Array, total: Array | None = None) -> Array:
        return self._stored(srca + srcb, total)

    def _stored(self, term: Array, total: Array | None) -> Array:
        """`term` is the caller's to lose."""
        if total is not None:
            term += total
        if self.dest is not Format.F32:
            return round_away(term, BF16_BITS)
        term = flushed(term)
        term += 0  # There is no -0.0.
        return term

    def _parts_of_a(self, a: Array, bits: int) -> list[Array]:
        """Their products with the parts of B add up to those of all the phases.

        For hifi3 that is the whole product, after a correction which takes low by low from it.
        """
        a = _cut(a, _A_HIGH if self.fidelity is Fidelity.LOFI else _A_ALL, bits)
        return [a - truncate(a, _A_HIGH), a] if self.fidelity is Fidelity.HIFI3 else [a]

    def _parts_of_b(self, b: Array, bits: int) -> list[Array]:
        if self.fidelity is Fidelity.HIFI4:
            return [b]
        high = _cut(b, _B_HIGH, bits)
        return [high - b, b] if self.fidelity is Fidelity.HIFI3 else [high]


def _joined(parts: list[Array], axis: int) -> Array:
    return np.concatenate(parts, axis) if parts[1:] else np.ascontiguousarray(parts[0])


def steps(fidelity: Fidelity, depth: int) -> list[tuple[int, slice]]:
    """The instructions of a product, in the chip's order: by tile, then by phase, then by half of a tile."""
    return [
        (phase, slice(half, half + FACE))
        for tile in range(0, depth, TILE)
        for phase in range(fidelity.phases)
        for half in range(tile, min(tile + TILE, depth), FACE)
    ]


def _cut(values: Array, bits: int, has: int) -> Array:
    return values if has <= bits else truncate(values, bits)


def _phases(a: Array, b: Array) -> list[tuple[Array, Array]]:
    a_high, b_high = truncate(a, _A_HIGH), truncate(b, _B_HIGH)
    a_low, b_low = truncate(a, _A_ALL) - a_high, b - b_high
    return [(a_high, b_high), (a_low, b_high), (a_high, b_low), (a_low, b_low)]
