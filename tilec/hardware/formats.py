"""The bytes of Tensix's number formats, and how the host and the packer round to them.

A tile is four 16x16 faces (top left, top right, bottom left, bottom right), each stored by rows. In a
block format, 64 exponents come first, one for each row of a face; then a sign and a magnitude for each
value, the earlier of two in the low nibble for bfp4_b.
"""

from enum import Enum, auto
from typing import Any

import numpy as np
from ml_dtypes import bfloat16
from numpy.typing import NDArray

from tilec.hardware.tensix import FACE, TILE, Format

Array = NDArray[Any]

DTYPES: dict[Format, np.dtype[Any]] = {
    Format.F32: np.dtype(np.float32),
    Format.BF16: np.dtype(bfloat16),
    Format.I32: np.dtype(np.int32),
    Format.U32: np.dtype(np.uint32),
    Format.U16: np.dtype(np.uint16),
    Format.U8: np.dtype(np.uint8),
}
"""The formats that NumPy can hold as they are."""

FACE_ROWS = TILE * TILE // FACE
ALL_BITS, TF32_BITS, BF16_BITS = 23, 10, 7
"""The bits in the fraction of an f32, and of the narrower floats with its exponent."""
_ONE, _LEAST_NORMAL_SIZE = np.array(1, np.uint32), np.uint32((2 << ALL_BITS) - 1)
_MASKS = [np.array(0xFFFFFFFF >> cut << cut, np.uint32) for cut in range(ALL_BITS, 0, -1)]
_HALVES = [np.array(1 << cut - 1, np.uint32) for cut in range(ALL_BITS, 0, -1)]
_FACE_ROW = {size: np.dtype((np.void, FACE * size)) for size in (1, 2, 4, 8)}


class Rounding(Enum):
    HOST = auto()
    """As ttnn converts a tensor: to nearest, with ties to even. In bf16 every NaN is positive."""
    PACKER = auto()
    """As the chip packs DST: ties away from zero, twice over for block formats; bfp4_b is then cut."""


def truncate(values: Array, fraction_bits: int) -> Array:
    """f32 `values` with all but their first `fraction_bits` cleared. tf32 keeps 10, and bf16 keeps 7."""
    return (values.view(np.uint32) & _MASKS[fraction_bits]).view(np.float32)


def flushed(values: Array) -> Array:
    """f32 `values` with zeros of the same sign for denormals."""
    sizes = values.view(np.uint32) << _ONE
    sizes -= _ONE  # A zero wraps round to the top.
    if np.minimum.reduce(sizes, None) >= _LEAST_NORMAL_SIZE:
        return values
    return np.where(sizes < _LEAST_NORMAL_SIZE, truncate(values, 0), values)


def plain(values: Array) -> Array:
    """f32 or bf16 `values` after the matrix unit or the packer's rounding, which give no NaN, denormal or -0.0."""
    bits = values.view(f"u{values.itemsize}")
    sign = 1 << 8 * values.itemsize - 1
    least, infinity = sign >> 8, 0xFF * (sign >> 8)
    size = bits & sign - 1
    if size.min() >= least and size.max() <= infinity:
        return values
    return ((np.minimum(size, infinity) | bits & sign) * (size >= least)).view(values.dtype)


def round_away(values: Array, fraction_bits: int) -> Array:
    """f32 `values` rounded to `fraction_bits` as the packer does it, with ties away from zero."""
    bits = plain(values).view(np.uint32) + _HALVES[fraction_bits]
    bits &= _MASKS[fraction_bits]
    return bits.view(np.float32)


def narrow(values: Array, format: Format, rounding: Rounding) -> Array:
    """`values` in the dtype of a format that is not a block format."""
    if format is not Format.BF16:
        return values.astype(DTYPES[format], copy=False)
    if rounding is Rounding.HOST:
        values = values.astype(bfloat16, copy=False)
        is_nan = values.view(np.uint16) & 0x7FFF > 0x7F80
        return np.where(is_nan, bfloat16(np.nan), values) if is_nan.any() else values
    if values.dtype == bfloat16:
        return plain(values)
    return (round_away(values, BF16_BITS).view(np.uint32) >> 16).astype(np.uint16).view(bfloat16)


def to_faces(matrices: Array) -> Array:
    """Matrices of whole tiles, `[..., rows, columns]`, as `[tiles, 1024]` in the order of storage."""
    *outer, rows, columns = matrices.shape
    split = _face_rows(matrices).reshape(*outer, rows // TILE, 2, FACE, columns // TILE, 2)
    faces = split.transpose(*range(len(outer)), -5, -2, -4, -1, -3)
    return faces.copy().view(matrices.dtype).reshape(-1, TILE * TILE)


def from_faces(tiles: Array, width: int) -> Array:
    """`[tiles, 1024]` in the order of storage, as one matrix that is `width` tiles wide."""
    split = _face_rows(tiles).reshape(-1, width, 2, 2, FACE)
    return np.ascontiguousarray(split.transpose(0, 2, 4, 1, 3)).view(tiles.dtype).reshape(-1, width * TILE)


def _face_rows(values: Array) -> Array:
    """Sixteen values as one opaque item, which NumPy moves several times faster."""
    rows = values if values.strides[-1] == values.itemsize else values.copy()
    return rows.view(_FACE_ROW[values.itemsize])


def encode(tiles: Array, format: Format, rounding: Rounding) -> Array:
    """`[tiles, 1024]` values in the order of storage, as `[tiles, format.tile_bytes]` bytes."""
    if not format.is_block:
        return narrow(tiles, format, rounding).view(np.uint8)
    values = tiles.astype(np.float32, copy=False).reshape(-1, FACE_ROWS, FACE)
    bits = (round_away(values, 6) if rounding is Rounding.PACKER else values).view(np.uint32)
    exponents = (bits >> ALL_BITS) & 0xFF
    shared = exponents.max(axis=-1, keepdims=True)
    significands = np.where(exponents == 0, 0, bits & (1 << ALL_BITS) - 1 | 1 << ALL_BITS)
    aligned = significands >> np.minimum(shared - exponents, 31)
    width = format.bits - 1
    if rounding is Rounding.PACKER:
        magnitudes = np.minimum(aligned + (1 << 16) >> 17, 127) >> 7 - width
    else:
        dropped = ALL_BITS + 1 - width
        half_to_even = (1 << dropped - 1) - 1 + (aligned >> dropped & 1)
        magnitudes = np.minimum(aligned + half_to_even >> dropped, (1 << width) - 1)
    # A sign on a zero magnitude would mean minus infinity.
    codes = (
        np.where(magnitudes == 0, 0, bits >> 31 << width | magnitudes).astype(np.uint8).reshape(len(bits), -1)
    )
    if format is Format.BFP4_B:
        codes = codes[:, 0::2] | codes[:, 1::2] << 4
    return np.concatenate([shared[..., 0].astype(np.uint8), codes], axis=1)


def decode(pages: Array, format: Format) -> Array:
    """`[tiles, format.tile_bytes]` bytes as `[tiles, 1024]` values: f32, for a block format."""
    if not format.is_block:
        return pages.view(DTYPES[format])
    exponents, codes = pages[:, :FACE_ROWS, None].astype(np.int32), pages[:, FACE_ROWS:]
    if format is Format.BFP4_B:
        codes = np.stack([codes & 0xF, codes >> 4], axis=-1)
    sign = 1 << format.bits - 1
    magnitudes = np.arange(sign, dtype=np.float32) / (sign // 2)
    meanings = np.concatenate([magnitudes, [np.float32("-inf")], -magnitudes[1:]])
    with np.errstate(over="ignore"):
        return np.ldexp(meanings[codes.reshape(-1, FACE_ROWS, FACE)], exponents - 127).reshape(len(pages), -1)
