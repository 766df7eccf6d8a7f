"""The matrix unit, bit for bit.

It has no floating-point adder. It shifts integers to a common exponent, rounds each there, and adds them.
The phases are in Tenstorrent's ISA documentation (`MVMUL.md`), and the roundings are those of its simulator
ttsim (https://github.com/tenstorrent/ttsim).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tilec.hardware.formats import ALL_BITS, BF16_BITS, TF32_BITS, Array
from tilec.hardware.tensix import Format
from tilec.interpreter.tensix.matrix_unit import MatrixUnit, steps
from tilec.interpreter.tensix.tiles import Block

_BIAS = 127
_GROUP = 8
"""This many products share an exponent."""
_BELOW_TF32 = ALL_BITS - TF32_BITS
_NO_EXPONENT = -1000
"""Keeps a product with a zero below every other."""


class _Term(NamedTuple):
    """A signed significand, with the exponent as f32 stores it."""

    significand: Array
    exponent: Array

    @staticmethod
    def of(values: Array, fraction_bits: int) -> _Term:
        """Denormals are zero, and infinities and NaN are numbers."""
        bits = values.view(np.int32)
        exponent = bits >> ALL_BITS & 0xFF
        magnitude = (bits & (1 << ALL_BITS) - 1 | 1 << ALL_BITS) >> ALL_BITS - fraction_bits
        return _Term(magnitude * np.sign(bits) * (exponent > 0), exponent)

    def part(self, terms: slice) -> _Term:
        return _Term(self.significand[..., terms, :], self.exponent[..., terms, :])


class ExactMatrixUnit(MatrixUnit):
    def left_operand(self, srcb: Array, bits: int) -> Array:
        return srcb

    def right_operand(self, srca: Array, bits: int) -> Array:
        return srca

    def product(self, left: Array, right: Array, total: Array | None = None) -> Array:
        a, b = _Term.of(right[..., None, :, :], TF32_BITS), _Term.of(left[..., None], TF32_BITS)
        for phase, terms in steps(self.fidelity, left.shape[-1]):
            groups = (slice(first, first + _GROUP) for first in range(terms.start, terms.stop, _GROUP))
            total = self._accumulate(total, *(_dot(a.part(each), b.part(each), phase) for each in groups))
        assert total is not None
        return total

    def multiply(self, srca: Array, srcb: Array, bits: int, total: Array | None = None) -> Array:
        a, b = _Term.of(srca[..., None, :], TF32_BITS), _Term.of(srcb[..., None, :], TF32_BITS)
        for phase in range(self.fidelity.phases):
            total = self._accumulate(total, _dot(a, b, phase))
        assert total is not None
        return total

    def add(self, srca: Array, srcb: Array, total: Array | None = None) -> Array:
        a, b = _Term.of(srca, TF32_BITS), _Term.of(srcb, TF32_BITS)
        exponent = np.maximum(a.exponent, b.exponent)
        terms = sum(_ties_away(each.significand, exponent - each.exponent) for each in (a, b))
        return self._accumulate(total, _Term(np.asarray(terms) << _BELOW_TF32, exponent))

    def _accumulate(self, dst: Array | None, *sums: _Term) -> Array:
        """DST and up to two sums of products meet in one addition."""
        old = _Term.of(np.zeros((), np.float32) if dst is None else dst, ALL_BITS)
        exponent = np.maximum(old.exponent, np.maximum.reduce([each.exponent for each in sums]))
        dropped = 0 if self.dest is Format.F32 else _BELOW_TF32
        total = _ties_away(_ties_away(old.significand, exponent - old.exponent), dropped)
        for each in sums:
            total = total + _ties_up(_ties_up(each.significand, exponent - each.exponent), dropped)
        total <<= dropped
        if self.chip.renormalisation_erratum:
            # In two's complement -1 is all sign bits, and the count of them comes out 27 too small.
            total[total == -1] <<= 27
        fraction, scale = np.frexp(total)
        precision = 1 + (ALL_BITS if self.dest is Format.F32 else BF16_BITS)
        rounded = np.trunc(np.ldexp(fraction, precision) + np.copysign(0.5, fraction))
        result = np.ldexp(rounded, scale - precision + exponent - _BIAS - ALL_BITS)
        return np.where(np.abs(result) < np.finfo(np.float32).smallest_normal, 0, result).astype(np.float32)


def evaluate(
    unit: MatrixUnit, compute: Callable[..., Array], operands: Sequence[Array], undefined: Array | None
) -> Block:
    """`compute(unit, *operands)` on stacks of matrices, with the shadows of the result.

    The chip has no infinity or NaN here, so only the exact unit knows a tile in which one turns up.
    """
    values = compute(unit, *operands)
    is_settled = np.isfinite(values) if undefined is None else np.isfinite(values) | (undefined != 0)
    if not (isinstance(unit, ExactMatrixUnit) or is_settled.all()):
        others = ~is_settled.all((-2, -1))
        stacks = (np.broadcast_to(each, (*others.shape, *each.shape[others.ndim :])) for each in operands)
        exact = ExactMatrixUnit(unit.chip, unit.fidelity, unit.dest)
        values[others] = compute(exact, *(each[others] for each in stacks))
    return Block(values, undefined)


def _dot(a: _Term, b: _Term, phase: int) -> _Term:
    """One phase of the products, each rounded at the largest exponent along axis -2 and summed along it."""
    a_size, b_size = np.abs(a.significand), np.abs(b.significand)
    a_part, a_place = (a_size >> 1 & 0b11111, 5) if phase & 1 else (a_size >> 6, 0)
    b_part, b_place = ((b_size & 0b1111) << 3, 7) if phase & 2 else (b_size >> 4, 0)
    a_exponent, b_exponent = (np.where(each.exponent > 0, each.exponent, _NO_EXPONENT) for each in (a, b))
    exponents = a_exponent + (b_exponent - _BIAS - a_place - b_place)
    largest = exponents.max(-2, keepdims=True)
    products = _ties_up(a_part * b_part, largest - exponents)
    products *= np.sign(a.significand)
    products *= np.sign(b.significand)
    total, exponent = products.sum(-2, np.int32), np.maximum(largest[..., 0, :], 0)
    return _Term((total << _BELOW_TF32) * (exponent > 0), exponent)


def _ties_up(values: Array, shift: Array | int) -> Array:
    """`values` shifted right and rounded to nearest. Nothing here is long enough to outlast 30 places."""
    shift = np.minimum(shift, np.int32(30))
    return values + (1 << shift >> 1) >> shift


def _ties_away(values: Array, shift: Array | int) -> Array:
    return np.sign(values) * _ties_up(np.abs(values), shift)
