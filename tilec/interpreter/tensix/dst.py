"""The DST registers, and the settings of the packer that reads them."""

from __future__ import annotations

from collections import deque
from struct import pack

import numpy as np

from tilec.hardware.tensix import TILE
from tilec.interpreter.tensix.datapath import Datapath, Tiles
from tilec.interpreter.tensix.tiles import Block

Section = dict[int, object]
"""The tile in each slot that has been written."""


class Registers:
    """DST as one compute kernel uses it. `analysis.tensix.engine` has already checked each step."""

    __slots__ = ("accumulates_in_l1", "committed", "math", "path", "rectifies")

    def __init__(self, path: Datapath) -> None:
        self.path = path
        self.math: Section = {}
        self.committed: deque[Section] = deque()
        self.accumulates_in_l1 = self.rectifies = False

    def read(self, section: Section, first: int, count: int, step: int = 1) -> Tiles:
        """`count` slots, `step` apart. Those that were never written are zeros."""
        slots = range(first, first + count * step, step) if step else [first] * count
        tiles = tuple(map(section.get, slots))
        if None in tiles:
            (zeros,) = self.filled(0.0)
            return tuple(zeros if tile is None else tile for tile in tiles)
        return tiles

    def totals(self, first: int, count: int) -> tuple[Tiles, ...]:
        """The slots that an op adds to, as its last operand; no operand if none was written."""
        is_empty = self.math.keys().isdisjoint(range(first, first + count))
        return () if is_empty else (self.read(self.math, first, count),)

    def put(self, first: int, tiles: Tiles) -> None:
        self.math.update(enumerate(tiles, first))

    def filled(self, value: float) -> Tiles:
        """One tile with an f32 in every element."""
        return self.path.tiles(_spread_words, 1, self.path.constant(pack("f", value)))

    def commit(self) -> None:
        self.committed.append(self.math)
        self.math = {}


def _spread_words(words: Block) -> Block:
    return Block(words.values.view(np.float32).repeat(TILE * TILE).reshape(-1, TILE, TILE))
