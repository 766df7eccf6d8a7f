"""The arithmetic of the matrix unit, quickly: finite operands cut as on the chip, and sums in f32.

The multipliers take 5 bits of SrcA's significand and 7 of SrcB's at a time. Each phase of the fidelity
adds one more partial product: high by high, A's low by B's high, A's high by B's low, low by low.
"""

from dataclasses import dataclass

from tilec.hardware.formats import BF16_BITS, TF32_BITS, Array, flushed, round_away, truncate
from tilec.hardware.tensix import FACE, TILE, Fidelity, Format, TensixChip

_A_HIGH, _A_ALL, _B_HIGH = 4, 9, 6
"""Bits of fraction."""

Parts = list[tuple[Array, Array]]


@dataclass(frozen=True)
class MatrixUnit:
    """As one program has set it up. Operands are f32 arrays, of values that a source register can hold."""

    chip: TensixChip
    fidelity: Fidelity
    dest: Format

    @property
    def may_regroup(self) -> bool:
        """Whether products that are added one after another may be taken as one longer product."""
        return self.dest is Format.F32

    def source_bits(self, format: Format) -> int:
        """The bits of fraction that a value of `format` has in a source register."""
        return TF32_BITS if format is self.dest is Format.F32 else BF16_BITS

    def matmul(self, total: Array | None, srcb: Array, srca: Array, bits: int) -> Array:
        """`total + srcb @ srca`, for operands with `bits` bits of fraction."""
        if self.dest is Format.F32:
            return self._sum([b.dot(a) for a, b in self._products(srca, srcb, bits)], total)
        # A 16-bit DST is rounded after every phase of every 16 terms.
        phases = _phases(srca, srcb)
        for phase, terms in steps(self.fidelity, len(srca)):
            a, b = phases[phase]
            total = self._sum([b[:, terms].dot(a[terms])], total)
        assert total is not None
        return total

    def multiply(self, srca: Array, srcb: Array, bits: int, total: Array | None = None) -> Array:
        return self._sum([a * b for a, b in self._products(srca, srcb, bits)], total)

    def add(self, srca: Array, srcb: Array, total: Array | None = None) -> Array:
        return self._sum([srca + srcb], total)

    def _sum(self, terms: list[Array], start: Array | None = None) -> Array:
        total, *others = terms if start is None else (*terms, start)
        for term in others:
            total += term
        return flushed(total) + 0 if self.dest is Format.F32 else round_away(total, BF16_BITS)

    def _products(self, a: Array, b: Array, bits: int) -> Parts:
        """Pairs whose products add up to those of all the phases. There are two at most."""
        a_cut = _cut(a, _A_HIGH if self.fidelity is Fidelity.LOFI else _A_ALL, bits)
        b_cut = b if self.fidelity is Fidelity.HIFI4 else _cut(b, _B_HIGH, bits)
        if self.fidelity is not Fidelity.HIFI3:
            return [(a_cut, b_cut)]
        return [(a_cut, b_cut), (truncate(a, _A_HIGH), b - b_cut)]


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


def _phases(a: Array, b: Array) -> Parts:
    a_high, b_high = truncate(a, _A_HIGH), truncate(b, _B_HIGH)
    a_low, b_low = truncate(a, _A_ALL) - a_high, b - b_high
    return [(a_high, b_high), (a_low, b_high), (a_high, b_low), (a_low, b_low)]
