"""Integer division, which no chip has."""

from __future__ import annotations

from xdsl.dialects.builtin import f32

from tilec.ir.formulas import Formula, Functions
from tilec.passes.tile.integer_ranges import IntegerRanges

_SHORTFALL = 1 - 2.0**-20
"""More than any chip's division can be off by, so that an estimate never passes the true quotient."""
_ONE_ESTIMATE = 1 << 19
"""The estimate of a quotient up to this is at most 1 short."""


def floor_divide(x: Formula, y: Formula) -> Formula:
    """Long division, with each digit estimated in floats."""
    np, ranges = Functions(on_blocks=False), IntegerRanges()
    most = max(map(abs, ranges.after_wrapping(x.value)))
    divisor = np.where(is_zero := np.equal(y, 0), 1, y)
    quotient, rest = x.full(0), x
    for _ in range(1 if most <= _ONE_ESTIMATE else 2):
        digit = (rest.cast(f32) / divisor.cast(f32) * _SHORTFALL).cast(x.element)
        if most <= _ONE_ESTIMATE:  # This changes nothing, but shows that the digit is small.
            digit = np.minimum(np.maximum(digit, -most), most)
        quotient, rest = quotient + digit, rest - digit * divisor
    # Every magnitude can be negated, but the least integer has no magnitude.
    size, whole = (np.minimum(each, -each) for each in (rest, divisor))
    is_negative, is_short = np.not_equal(np.less(x, 0), np.less(divisor, 0)), np.less_equal(size, whole)
    is_exact = np.equal(size, np.where(is_short, whole, 0))
    short = is_short.cast(x.element)
    step = np.where(is_negative, is_exact.cast(x.element) - 1 - short, short)
    return np.where(is_zero, 0, quotient + step)
