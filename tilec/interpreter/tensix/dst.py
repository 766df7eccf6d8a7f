"""The DST registers, and the unpacker and the packer on either side of them."""

from __future__ import annotations

from collections import deque

import numpy as np

from tilec.hardware.formats import DTYPES, Rounding, narrow
from tilec.hardware.tensix import TILE, Format
from tilec.interpreter.tensix.contents import Copied, Packed, as_matrix
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.tiles import Block, encode_tiles, shadows_of_bytes, shadows_of_values

Section = dict[tuple[int, int], Block]
"""What has been written to a section of DST, latest last: the tiles of each run of slots."""

_ZEROS = Block(np.zeros((1, TILE, TILE), np.float32))


def read_slots(section: Section, first: int, count: int, step: int = 1) -> Block:
    """`count` slots, `step` apart. Those that were never written are zeros."""
    if step == 1 or count == 1:
        stop = first + count
        for (start, end), block in reversed(section.items()):
            if start == first and end == stop:
                return block
            if start <= first and stop <= end:
                return block.part(slice(first - start, stop - start))
            if start < stop and first < end:
                break
        if count == 1:
            return _ZEROS
    return Block.joined([read_slots(section, first + index * step, 1) for index in range(count)])


def write_slots(section: Section, first: int, count: int, block: Block) -> None:
    slots = first, first + count
    section.pop(slots, None)
    section[slots] = block


class Registers:
    """DST as one compute kernel uses it. `analysis.tensix.engine` has already checked each step."""

    __slots__ = ("accumulates_in_l1", "committed", "math", "rectifies")

    def __init__(self) -> None:
        self.math: Section = {}
        self.committed: deque[Section] = deque()
        self.accumulates_in_l1 = self.rectifies = False

    def get_if_written(self, first: int, count: int) -> Block | None:
        stop = first + count
        for (start, end), block in reversed(self.math.items()):
            if start < stop and first < end:
                return block if start == first and end == stop else read_slots(self.math, first, count)
        return None

    def put(self, first: int, count: int, block: Block) -> None:
        """In a widened loop, `block` has `count` tiles for each iteration."""
        write_slots(self.math, first, count, block)

    def commit(self) -> None:
        self.committed.append(self.math)
        self.math = {}


def unpack(runs: Runs, format: Format, bits: int, width: int = 0) -> Block:
    """Tiles from L1, as `[tiles, 32, 32]` or else as one matrix that is `width` tiles wide."""
    shape = runs.pattern
    if shape.dense:
        return runs.memory.get(runs.low, runs.high).numbers(format, bits, width)
    if shape.grain % shape.size:  # The pages are larger than tiles.
        data, undefined = runs.load()
        return Copied(data.copy(), undefined).numbers(format, bits, width)
    tiles = runs.memory.get(runs.low, runs.high).numbers(format, bits).part(shape.starts // shape.size)
    return as_matrix(tiles, width) if width else tiles


def pack(runs: Runs, block: Block, format: Format) -> None:
    if runs.pattern.dense:
        runs.memory.put(runs.low, Packed(block, format, runs.high - runs.low))
    else:
        runs.store(*encode_tiles(block, format))


def read_rows(runs: Runs, format: Format) -> Block:
    """32 rows from L1, in the format's own dtype."""
    data, undefined = runs.memory.get(runs.low, runs.high).bytes()
    marks = None if undefined is None else shadows_of_values(undefined.reshape(TILE, -1), format)
    return Block(data.reshape(TILE, -1).view(DTYPES[format]), marks)


def write_rows(runs: Runs, block: Block, format: Format) -> None:
    data = np.ascontiguousarray(narrow(block.values, format, Rounding.PACKER)).view(np.uint8)
    undefined = None if block.undefined is None else shadows_of_bytes(block.undefined, format)
    if runs.pattern.dense:
        runs.memory.put(runs.low, Copied(data, undefined))
    else:
        runs.store(data, undefined)
