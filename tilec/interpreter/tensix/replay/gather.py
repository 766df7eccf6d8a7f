"""Collecting an operand from earlier results, in a few NumPy calls however many parts it has."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tilec.hardware.formats import Array
from tilec.interpreter.tensix.tiles import Block

RESULT_SHIFT = 40
"""A *place* is the number of a result, shifted by this, plus a position along its first axis."""


class Piece(NamedTuple):
    """Runs of one length from one result: where each starts there, and where it goes. A single run has slices."""

    result: int
    length: int
    starts: Array | slice
    targets: Array | slice

    def take(self, array: Array) -> Array:
        if type(self.starts) is slice:
            return array[self.starts]
        return _windows(array, self.length)[self.starts].view(array.dtype).reshape(-1, *array.shape[1:])

    def put(self, array: Array, part: Array) -> None:
        if type(self.targets) is slice:
            array[self.targets] = part
        else:
            _windows(array, self.length)[self.targets] = _windows(part, self.length)[:: self.length]


def _windows(array: Array, length: int) -> Array:
    """Every run of that length along the first axis, as one opaque item."""
    stride = array.nbytes // len(array)
    return np.ndarray(len(array) - length + 1, _opaque(length * stride), array, 0, (stride,))


@lru_cache(maxsize=256)
def _opaque(size: int) -> np.dtype[np.void]:
    return np.dtype((np.void, size))


Gather = list[Piece]


def collect(gather: Gather, part_of: Callable[[Piece], Block]) -> Block:
    if len(gather) == 1:
        return part_of(gather[0])
    parts = [*map(part_of, gather)]
    size, like = sum(len(part.values) for part in parts), parts[0].values
    whole = Block(np.empty((size, *like.shape[1:]), like.dtype))
    for piece, part in zip(gather, parts, strict=True):
        piece.put(whole.values, part.values)
        if part.undefined is not None:
            if whole.undefined is None:
                whole.undefined = np.zeros((size, *part.undefined.shape[1:]), np.uint8)
            piece.put(whole.undefined, part.undefined)
    return whole


def gathers(owners: Array, places: Array, targets: Array, widths: Array) -> list[Gather]:
    """From the cells of many gathers, each with the number of its own. They come in order."""
    is_next = (np.diff(places) == widths[:-1]) & (np.diff(targets) == widths[:-1]) & (np.diff(owners) == 0)
    heads = _heads(is_next)
    owners, places, targets, lengths = (
        owners[heads],
        places[heads],
        targets[heads],
        np.add.reduceat(widths, heads),
    )
    order = np.lexsort((lengths, places >> RESULT_SHIFT, owners))
    keys = np.stack((owners, places >> RESULT_SHIFT, lengths))[:, order]
    starts, targets = places[order] & (1 << RESULT_SHIFT) - 1, targets[order]
    heads = _heads(np.count_nonzero(np.diff(keys), 0) == 0)
    found: list[Gather] = [[] for _ in range(owners[-1] + 1)]
    spans = pairwise([*heads.tolist(), len(order)])
    for (owner, result, length), (low, high) in zip(keys[:, heads].T.tolist(), spans, strict=True):
        ends = (
            each[low:high] if high - low > 1 else slice(at := each.item(low), at + length)
            for each in (starts, targets)
        )
        found[owner].append(Piece(result, length, *ends))
    return found


def _heads(is_next: Array) -> Array:
    """Where each run starts, given whether each element after the first carries on from the one before."""
    return np.flatnonzero(np.concatenate(([True], ~is_next)))
