"""The DST registers, and the unpacker and the packer on either side of them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np

from tilec.hardware.formats import DTYPES, Array, Rounding, narrow, truncate
from tilec.hardware.tensix import TILE, Format
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.tiles import (
    Block,
    decode_tiles,
    encode_tiles,
    shadows_of_bytes,
    shadows_of_values,
)

ALL_BITS = 23
_ZEROS = Block(np.zeros((1, TILE, TILE), np.float32))


class Section:
    """A section of DST. Slots refer to blocks of `[tiles, 32, 32]`, so that ops pass them on uncopied."""

    __slots__ = ("blocks", "firsts", "pending")

    def __init__(self, slots: int) -> None:
        self.blocks: list[Block | None] = [None] * slots
        self.firsts = [0] * slots
        """The slot at which each slot's block starts."""
        self.pending: Callable[[], None] | None = None
        """Work that has been put off so as to do it in one piece."""

    def settle(self) -> None:
        if pending := self.pending:
            self.pending = None
            pending()

    def is_empty(self, first: int, count: int) -> bool:
        self.settle()
        return not any(self.blocks[first : first + count])

    def put(self, first: int, block: Block) -> None:
        self.settle()
        count = len(block.values)
        self.blocks[first : first + count] = [block] * count
        self.firsts[first : first + count] = [first] * count

    def get(self, first: int, count: int, step: int = 1) -> Block:
        """`count` slots, `step` apart. Those that were never written are zeros."""
        self.settle()
        block, start, stop = self.blocks[first], self.firsts[first], first + count
        if (
            block
            and step == 1
            and self.blocks[first:stop].count(block) == self.firsts[first:stop].count(start) == count
        ):
            return (
                block
                if count == len(block.values)
                else block.moved(lambda a: a[first - start : stop - start])
            )
        tiles = [self._tile(first + index * step) for index in range(count)]
        values = np.concatenate([tile.values for tile in tiles])
        is_defined = all(tile.undefined is None for tile in tiles)
        return Block(values, None if is_defined else np.concatenate([tile.shadows for tile in tiles]))

    def _tile(self, slot: int) -> Block:
        block, index = self.blocks[slot], slot - self.firsts[slot]
        return _ZEROS if block is None else block.moved(lambda tiles: tiles[index : index + 1])


class Registers:
    """DST as one compute kernel uses it. `analysis.tensix.engine` has already checked each step."""

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self.math = Section(slots)
        self.committed: deque[Section] = deque()
        self.accumulates_in_l1 = False

    def commit(self) -> None:
        self.math.settle()
        self.committed.append(self.math)
        self.math = Section(self._slots)

    def release(self) -> None:
        self.committed.popleft()


def widen(values: Array, format: Format, bits: int) -> Array:
    """Stored values as f32, with at most `bits` bits of fraction."""
    if format is Format.F32:
        return values if bits == ALL_BITS else truncate(values, bits)
    return values.astype(np.float32, copy=False)


def unpack(runs: Runs, format: Format, bits: int, width: int = 0) -> Block:
    """Tiles from L1, as `[tiles, 32, 32]` or else as one matrix that is `width` tiles wide."""
    region, key = runs.memory, (format, bits, width)
    if seen := region.blocks.get((runs.start, runs.pattern, key)):
        return seen[2]
    block = decode_tiles(runs.within(region.data), runs.undefined(), format, width or 1)
    block.values = widen(block.values, format, bits)
    if not width:
        block = block.moved(lambda matrix: matrix.reshape(-1, TILE, TILE))
    region.remember(runs, key, block)
    return block


def pack(runs: Runs, block: Block, format: Format) -> None:
    runs.store(*encode_tiles(block, format))
    if format is Format.F32 and block.values.ndim == 3:
        runs.memory.remember(runs, (format, ALL_BITS, 0), block)


def read_rows(runs: Runs, format: Format) -> Block:
    """32 rows from L1, in the format's own dtype."""
    undefined = runs.undefined()
    values = runs.within(runs.memory.data).reshape(TILE, -1).view(DTYPES[format])
    return Block(
        values, None if undefined is None else shadows_of_values(undefined.reshape(TILE, -1), format)
    )


def write_rows(runs: Runs, block: Block, format: Format) -> None:
    undefined = None if block.undefined is None else shadows_of_bytes(block.undefined, format)
    runs.store(narrow(block.values, format, Rounding.PACKER).view(np.uint8), undefined)
