"""The precision of the matrix unit, and the functions of the vector unit.

The multipliers take 5 bits of SrcA's significand and 7 of SrcB's at a time. Each phase of the fidelity
adds one more partial product: high by high, A's low by B's high, A's high by B's low, low by low.
"""

from collections.abc import Callable

import numpy as np

from tilec.dialects.tensix import Function
from tilec.dialects.tile.elementwise import PREDICATES
from tilec.hardware.formats import Array, round_away, truncate
from tilec.hardware.tensix import FACE, TILE, Fidelity, Format
from tilec.interpreter.functions import arithmetic_of

TF32_BITS, BF16_BITS = 10, 7
_A_HIGH, _A_ALL, _B_HIGH = 4, 9, 6


def _cut(values: Array, bits: int, has: int) -> Array:
    return values if has <= bits else truncate(values, bits)


def _finite(values: Array) -> Array:
    """Zeros for infinities, which count in the first phase alone: later they would meet a zero and make a NaN."""
    return np.where(np.isfinite(values), values, np.float32(0))


def phases(a: Array, b: Array, fidelity: Fidelity) -> list[tuple[Array, Array]]:
    """The parts of SrcA and SrcB that each phase multiplies."""
    first = truncate(a, _A_HIGH), truncate(b, _B_HIGH)
    a_high, b_high = map(_finite, first)
    a_low, b_low = _finite(truncate(a, _A_ALL) - first[0]), _finite(b - first[1])
    return [first, (a_low, b_high), (a_high, b_low), (a_low, b_low)][: fidelity.phases]


def product(
    multiply: Callable[[Array, Array], Array], a: Array, b: Array, fidelity: Fidelity, bits: int
) -> Array:
    """The sum over the phases, in few multiplications. The operands have `bits` bits of fraction."""
    if fidelity is Fidelity.HIFI3:
        return np.add.reduce([multiply(*parts) for parts in phases(a, b, fidelity)])
    a_bits = _A_HIGH if fidelity is Fidelity.LOFI else _A_ALL
    b_bits = TF32_BITS if fidelity is Fidelity.HIFI4 else _B_HIGH
    return multiply(_cut(a, a_bits, bits), _cut(b, b_bits, bits))


def matmul_into_bf16(total: Array, lhs: Array, rhs: Array, fidelity: Fidelity) -> Array:
    """`total + lhs @ rhs`, rounded as a 16-bit DST is: after every phase of every 16 terms."""
    steps = lhs.shape[1] // FACE
    products = [
        b.reshape(-1, steps, FACE).swapaxes(0, 1) @ a.reshape(steps, FACE, -1)
        for a, b in phases(rhs, lhs, fidelity)
    ]
    for first in range(0, steps, TILE // FACE):
        for phase in products:
            for step in phase[first : first + TILE // FACE]:
                total = round_away(total + step, BF16_BITS)
    return total


def source_bits(format: Format, dest: Format) -> int:
    """The bits of fraction that a value of `format` has in a source register."""
    return TF32_BITS if format is dest is Format.F32 else BF16_BITS


def _against_zero(compare: Callable[..., Array]) -> Callable[..., Array]:
    return lambda x: compare(x, 0)


_TABLE = arithmetic_of("tensix")
FUNCTIONS: dict[Function, Callable[..., Array]] = {
    **{Function(name): function for name, function in _TABLE.items()},
    **{Function(f"{name}z"): _against_zero(_TABLE[name]) for name in PREDICATES},
    Function.RELU: lambda x: np.maximum(x, 0),
    Function.SQUARE: np.square,
    Function.RSUB: lambda x, y: y - x,
    Function.MIN: np.fmin,  # The vector unit orders NaN above everything.
}
