"""Tiles as numbers, each with its shadow, and the conversions of the unpacker and the packer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from tilec.hardware.formats import (
    ALL_BITS,
    FACE_ROWS,
    Array,
    Rounding,
    decode,
    encode,
    flushed,
    from_faces,
    to_faces,
    truncate,
)
from tilec.hardware.tensix import FACE, TILE, Format


class Block:
    """Tiles or bytes along a first axis, which never change, and their shadows unless all are defined."""

    __slots__ = ("undefined", "values")

    def __init__(self, values: Array, undefined: Array | None = None) -> None:
        self.values, self.undefined = values, undefined

    def moved(self, move: Callable[[Array], Array]) -> Block:
        """The block after a function that only rearranges elements."""
        return Block(move(self.values), None if self.undefined is None else move(self.undefined))

    def part(self, index: Any) -> Block:
        undefined = None if self.undefined is None else self.undefined[index]
        return Block(self.values[index], undefined if undefined is not None and undefined.any() else None)

    @staticmethod
    def joined(blocks: Sequence[Block]) -> Block:
        if len(blocks) == 1:
            return blocks[0]
        values = np.concatenate([block.values for block in blocks])
        for block in blocks:
            if block.undefined is not None:
                none = np.zeros_like(block.undefined)
                return Block(
                    values, np.concatenate([none if b.undefined is None else b.undefined for b in blocks])
                )
        return Block(values)

    @property
    def shadows(self) -> Array:
        return np.zeros(self.values.shape, np.uint8) if self.undefined is None else self.undefined


Function = Callable[..., Block]
"""What an op computes from some blocks. Given those of several calls, joined, it gives their results, joined."""


def worst(*shadows: Array | None) -> Array | None:
    """The shadows of a result whose elements each depend on those of some operands."""
    result = None
    for each in shadows:
        if each is not None:
            result = each if result is None else np.maximum(result, each)
    return result


def shadows_of_values(shadows: Array, format: Format) -> Array:
    """From the shadows of rows of bytes, those of the values in them. A block format's rows are tiles."""
    if format.is_block:
        exponents, codes = shadows[:, :FACE_ROWS], shadows[:, FACE_ROWS:]
        return np.maximum(exponents.repeat(FACE, axis=1), codes.repeat(8 // format.bits, axis=1))
    words = shadows.view(f"u{format.bits // 8}")
    marks = words.astype(np.uint8)
    for shift in range(8, format.bits, 8):
        np.maximum(marks, (words >> shift).astype(np.uint8), out=marks)
    return marks


def shadows_of_bytes(shadows: Array, format: Format) -> Array:
    """The reverse. An undefined value spoils the exponent that it shares, and so its neighbours."""
    if format.is_block:
        exponents = shadows.reshape(len(shadows), FACE_ROWS, FACE).max(axis=-1)
        return np.concatenate([exponents, exponents.repeat(FACE * format.bits // 8, axis=1)], axis=1)
    word = np.dtype(f"u{format.bits // 8}")
    return np.multiply(shadows, word.type(np.iinfo(word).max // 0xFF), dtype=word, order="C").view(np.uint8)


def decode_tiles(data: Array, shadows: Array | None, format: Format, width: int = 1) -> Block:
    """The bytes of tiles as one matrix, `width` tiles wide, in the format's own dtype."""
    size = format.tile_bytes
    values = from_faces(decode(data.reshape(-1, size), format), width)
    if shadows is None:
        return Block(values)
    return Block(values, from_faces(shadows_of_values(shadows.reshape(-1, size), format), width))


def widen(values: Array, format: Format, bits: int) -> Array:
    """Stored floats as f32, with at most `bits` bits of fraction. In a source register a denormal counts as zero."""
    if format.is_integer:
        return values
    values = values.astype(np.float32, copy=False)
    return values if bits == ALL_BITS else flushed(truncate(values, bits) if format is Format.F32 else values)


@cache
def unpacker(format: Format, bits: int) -> Function:
    """From bytes to tiles."""

    def unpack(stored: Block) -> Block:
        block = decode_tiles(stored.values, stored.undefined, format)
        block = Block(widen(block.values, format, bits), block.undefined)
        return block.moved(lambda matrix: matrix.reshape(-1, TILE, TILE))

    return unpack


@cache
def packer(format: Format) -> Function:
    """From tiles to bytes."""

    def pack(tiles: Block) -> Block:
        marks = None if tiles.undefined is None else shadows_of_bytes(to_faces(tiles.undefined), format)
        return Block(encode(to_faces(tiles.values), format, Rounding.PACKER), marks).moved(np.ravel)

    return pack


def as_rows(tiles: Array, width: int) -> Array:
    """Each `width` tiles side by side: `[strips, 32, 32 * width]`."""
    return tiles.reshape(-1, width, TILE, TILE).swapaxes(1, 2).reshape(-1, TILE, width * TILE)


def as_tiles(rows: Array, width: int) -> Array:
    """The reverse."""
    return rows.reshape(-1, TILE, width, TILE).swapaxes(1, 2).reshape(-1, TILE, TILE)


def transposed(tiles: Array) -> Array:
    """A copy, since the order of a sum follows the layout of its terms."""
    return np.ascontiguousarray(tiles.swapaxes(-1, -2))
