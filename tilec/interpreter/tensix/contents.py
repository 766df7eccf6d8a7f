"""What an extent of L1 holds, as a value that never changes.

Most bytes pass through L1 whole: a block read from DRAM goes to the unpacker, or the packer's tiles go
to the next op. So L1 keeps a reference to where they came from, and the bytes or the numbers are worked
out when first asked for, once. The outcome is that of copying and converting at every step.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from tilec.hardware.formats import ALL_BITS, BF16_BITS, Array, flushed, plain, round_away, truncate
from tilec.hardware.tensix import TILE, Format
from tilec.interpreter.tensix.tiles import Block, decode_tiles, encode_tiles

Bytes = tuple[Array, Array | None]
"""Bytes in any shape, and their shadows unless all are defined."""


class Content:
    """`size` bytes. `derived` remembers each conversion of them that has been asked for."""

    __slots__ = ("derived", "size")

    def __init__(self, size: int) -> None:
        self.size = size
        self.derived: dict[Hashable, Any] = {}

    def bytes(self) -> Bytes:
        raise NotImplementedError

    def flat(self) -> Bytes:
        """The bytes along one axis."""
        if "flat" not in self.derived:
            data, undefined = self.bytes()
            self.derived["flat"] = data.reshape(-1), None if undefined is None else undefined.reshape(-1)
        return self.derived["flat"]

    def part(self, offset: int, size: int) -> Content:
        return Excerpt(self, offset, size)

    def numbers(self, format: Format, bits: int, width: int = 0) -> Block:
        """The tiles as f32 cut to `bits` of fraction: `[tiles, 32, 32]`, or a matrix `width` tiles wide."""
        key = format, bits, width
        block = self.derived.get(key)
        if block is None:
            block = self.derived[key] = self._numbers(format, bits, width)
        return block

    def _numbers(self, format: Format, bits: int, width: int) -> Block:
        block = decode_tiles(*self.bytes(), format, width or 1)
        block.values = widen(block.values, format, bits)
        return block if width else block.moved(lambda matrix: matrix.reshape(-1, TILE, TILE))


class Copied(Content):
    """Bytes that nothing will change."""

    __slots__ = ("_bytes",)

    def __init__(self, data: Array, undefined: Array | None) -> None:
        super().__init__(data.size)
        self._bytes = data, undefined

    def bytes(self) -> Bytes:
        return self._bytes


class Packed(Content):
    """Tiles, `[tiles, 32, 32]`, as the packer writes them in a format. The values are f32, or bf16 if the format is."""

    __slots__ = ("block", "format")

    def __init__(self, block: Block, format: Format, size: int) -> None:
        self.size, self.derived, self.block, self.format = size, {}, block, format

    def bytes(self) -> Bytes:
        if "bytes" not in self.derived:
            self.derived["bytes"] = encode_tiles(self.block, self.format)
        return self.derived["bytes"]

    def _numbers(self, format: Format, bits: int, width: int) -> Block:
        if format is not self.format or format.is_block or format.is_integer:
            return super()._numbers(format, bits, width)
        if format is Format.F32 and bits == ALL_BITS and not width:
            return self.block
        values = self.block.values
        if values.dtype != np.float32:
            values = plain(values).astype(np.float32)
        elif format is Format.BF16:
            values = round_away(values, BF16_BITS)
        block = Block(widen(values, format, bits), self.block.undefined)
        return as_matrix(block, width) if width else block


class Excerpt(Content):
    """Some of the bytes of a larger content."""

    __slots__ = ("_offset", "_whole")

    def __init__(self, whole: Content, offset: int, size: int) -> None:
        if type(whole) is Excerpt:
            whole, offset = whole._whole, whole._offset + offset
        self.size, self.derived, self._whole, self._offset = size, {}, whole, offset

    def bytes(self) -> Bytes:
        data, undefined = self._whole.flat()
        part = slice(self._offset, self._offset + self.size)
        return data[part], undefined[part] if undefined is not None and undefined[part].any() else None

    def _numbers(self, format: Format, bits: int, width: int) -> Block:
        tile = format.tile_bytes
        if self._offset % tile or self._whole.size % tile:
            return super()._numbers(format, bits, width)
        first, count = self._offset // tile, self.size // tile
        if width and first % width == 0 and self._whole.size // tile % width == 0:
            rows = slice(first // width * TILE, (first + count) // width * TILE)
            return self._whole.numbers(format, bits, width).part(rows)
        block = self._whole.numbers(format, bits).part(slice(first, first + count))
        return as_matrix(block, width) if width else block


class Recent(dict[Hashable, Content]):
    """Contents that may be wanted again, up to a budget of bytes."""

    _BUDGET = 16 << 20

    def __init__(self) -> None:
        super().__init__()
        self._size = 0

    def keep(self, key: Hashable, content: Content) -> None:
        if self._size > self._BUDGET:
            self.clear()
            self._size = 0
        self[key] = content
        self._size += content.size


def widen(values: Array, format: Format, bits: int) -> Array:
    """Stored floats as f32, with at most `bits` bits of fraction. In a source register a denormal counts as zero."""
    if format.is_integer:
        return values
    values = values.astype(np.float32, copy=False)
    return values if bits == ALL_BITS else flushed(truncate(values, bits) if format is Format.F32 else values)


def as_matrix(tiles: Block, width: int) -> Block:
    return tiles.moved(
        lambda all: all.reshape(-1, width, TILE, TILE).swapaxes(1, 2).reshape(-1, width * TILE)
    )


def as_tiles(matrix: Block) -> Block:
    width = matrix.values.shape[1] // TILE
    return matrix.moved(lambda all: all.reshape(-1, TILE, width, TILE).swapaxes(1, 2).reshape(-1, TILE, TILE))
