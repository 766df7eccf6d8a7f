"""Orders on a grid of tiles. Each ranks tiles by position alone, so a mask only removes tiles from it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tilec.ttg.coverage import Indices
from tilec.ttg.masks import Pair

_ROWS_PER_GROUP = 8


def _z(rows: Indices, columns: Indices, counts: Pair) -> Indices:
    bits = range(max(counts).bit_length())
    return sum(((rows >> bit & 1) * 2 + (columns >> bit & 1) << 2 * bit for bit in bits), np.zeros_like(rows))


def _grouped(rows: Indices, columns: Indices, counts: Pair) -> Indices:
    group, row = np.divmod(rows, _ROWS_PER_GROUP)
    return (group * counts[1] + columns) * _ROWS_PER_GROUP + row


def _even_half(length: Indices) -> Indices:
    half = length // 2
    return half + (half % 2) * (length > 2)


def _hilbert(rows: Indices, columns: Indices, counts: Pair) -> Indices:
    """Jakub Červený's generalisation of the Hilbert curve to any rectangle.

    The curve crosses a rectangle along its length. Every tile descends at once into the part that holds it,
    in that part's own coordinates, adding up the tiles of the parts that the curve passes first.
    """
    along, aside = (columns, rows) if counts[1] >= counts[0] else (rows, columns)
    state = np.stack(np.broadcast_arrays(along, aside, max(counts), min(counts), 0))
    while (undecided := np.minimum(state[2], state[3]) > 1).any():
        along, aside, length, width, rank = state[:, undecided]
        cut, rise, half = _even_half(length), _even_half(width), length // 2
        is_long = 2 * length > 3 * width
        parts = [
            (is_long & (along < cut), (along, aside, cut, width, rank)),
            (is_long, (along - cut, aside, length - cut, width, rank + cut * width)),
            (aside >= rise, (along, aside - rise, length, width - rise, rank + half * rise)),
            (along < half, (aside, along, rise, half, rank)),
        ]
        passed = rank + half * rise + length * (width - rise)
        way_back = np.stack((rise - 1 - aside, length - 1 - along, rise, length - half, passed))
        state[:, undecided] = np.select(
            [holds for holds, _ in parts], [np.stack(p) for _, p in parts], way_back
        )
    return state[4] + state[0] + state[1]


RANKS: dict[str, Callable[[Indices, Indices, Pair], Indices]] = {
    "row": lambda rows, columns, counts: rows * counts[1] + columns,
    "column": lambda rows, columns, counts: columns * counts[0] + rows,
    "grouped": _grouped,
    "z": _z,
    "hilbert": _hilbert,
    "wavefront": lambda rows, columns, counts: (rows + columns) * counts[0] + rows,
}
