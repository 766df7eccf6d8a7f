"""Tiles as numbers, each with its shadow, and the way between those and bytes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tilec.hardware.formats import FACE_ROWS, Array, Rounding, decode, encode, from_faces, to_faces
from tilec.hardware.tensix import FACE, Format


class Block:
    """Values that never change, and a shadow for each unless all are defined."""

    __slots__ = ("panel", "undefined", "values")
    panel: tuple[int, list[Block], Block] | None

    def __init__(self, values: Array, undefined: Array | None = None) -> None:
        self.values, self.undefined = values, undefined

    def moved(self, move: Callable[[Array], Array]) -> Block:
        """The block after a function that only rearranges elements."""
        return Block(move(self.values), None if self.undefined is None else move(self.undefined))

    def materialise(self) -> None:
        """Do now any arithmetic that has been put off."""

    def part(self, index: Any) -> Block:
        undefined = None if self.undefined is None else self.undefined[index]
        return Block(self.values[index], undefined if undefined is not None and undefined.any() else None)

    @staticmethod
    def joined(blocks: list[Block], axis: int = 0) -> Block:
        if len(blocks) == 1:
            return blocks[0]
        values = np.concatenate([block.values for block in blocks], axis)
        for block in blocks:
            if block.undefined is not None:
                return Block(values, np.concatenate([block.shadows for block in blocks], axis))
        return Block(values)

    @property
    def shadows(self) -> Array:
        return np.zeros(self.values.shape, np.uint8) if self.undefined is None else self.undefined


def either_undefined(first: Block, second: Block) -> Array | None:
    """The shadows of an elementwise result."""
    if first.undefined is None or second.undefined is None:
        return second.undefined if first.undefined is None else first.undefined
    return np.maximum(first.undefined, second.undefined)


def shadows_of_values(shadows: Array, format: Format) -> Array:
    """From the shadows of rows of bytes, those of the values in them. A block format's rows are tiles."""
    if not format.is_block:
        width = format.bits // 8
        return np.maximum.reduce([shadows[..., byte::width] for byte in range(width)])
    exponents, codes = shadows[:, :FACE_ROWS], shadows[:, FACE_ROWS:]
    return np.maximum(exponents.repeat(FACE, axis=1), codes.repeat(8 // format.bits, axis=1))


def shadows_of_bytes(shadows: Array, format: Format) -> Array:
    """The reverse. An undefined value spoils the exponent that it shares, and so its neighbours."""
    if not format.is_block:
        return shadows.repeat(format.bits // 8, axis=-1)
    exponents = shadows.reshape(len(shadows), FACE_ROWS, FACE).max(axis=-1)
    return np.concatenate([exponents, exponents.repeat(FACE * format.bits // 8, axis=1)], axis=1)


def decode_tiles(data: Array, shadows: Array | None, format: Format, width: int = 1) -> Block:
    """The bytes of tiles as one matrix, `width` tiles wide, in the format's own dtype."""
    size = format.tile_bytes
    values = from_faces(decode(data.reshape(-1, size), format), width)
    if shadows is None:
        return Block(values)
    return Block(values, from_faces(shadows_of_values(shadows.reshape(-1, size), format), width))


def encode_tiles(block: Block, format: Format) -> tuple[Array, Array | None]:
    """Matrices of whole tiles as the bytes that the packer writes, and their shadows."""
    data = encode(to_faces(block.values), format, Rounding.PACKER)
    return data, None if block.undefined is None else shadows_of_bytes(to_faces(block.undefined), format)
