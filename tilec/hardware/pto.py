"""PTO under Linx's strict v0.3 rules: tile sizes, the register file and the data types.

The figures are those of the Linx ISA manual and `lib/pto/README.md` at
https://github.com/LinxISA/linx-isa/tree/e4b5515.
"""

from dataclasses import dataclass
from enum import IntEnum
from math import prod
from typing import ClassVar

from tilec.hardware.chip import Chip, check_field
from tilec.support.options import Options, Stage, choice, option
from tilec.support.rounding import ceil_div


class DataType(IntEnum):
    """A tile's data type; the value is its five-bit code."""

    FP64 = 0
    FP32 = 1
    FP16 = 2
    FP8 = 3
    BF16 = 6
    FPL8 = 7
    FP4 = 11
    FPL4 = 12
    INT64 = 16
    INT32 = 17
    INT16 = 18
    INT8 = 19
    INT4 = 20
    UINT64 = 24
    UINT32 = 25
    UINT16 = 26
    UINT8 = 27
    UINT4 = 28

    @property
    def bits(self) -> int:
        return int("".join(filter(str.isdigit, self.name)))

    @property
    def is_float(self) -> bool:
        return "INT" not in self.name

    def bytes(self, *dims: int) -> int:
        """The normative size of a tile or matmul: ceil(d0 * d1 * d2 * bits / 8)."""
        return ceil_div(prod(dims) * self.bits, 8)


ACCUMULATOR_TYPE = DataType.INT32
"""The Linx compiler sizes every matmul by this type, whatever its operands are."""

LEGACY_TYPE = DataType.INT32
LEGACY_SHAPES = {5: (16, 8), 6: (16, 16), 7: (32, 16), 8: (32, 32)}
"""LB0 and LB1 by SizeCode, for descriptors that leave them out."""


def size_code_bytes(size_code: int) -> int:
    return 2 ** (size_code + 4)


@dataclass(frozen=True)
class PtoFamilyChip(Chip):
    """Linx's core, or an Ascend chip."""

    family: ClassVar[str] = "pto"

    def size_code_for(self, size: int) -> int:
        """The smallest SizeCode that covers `size` bytes."""
        return max((size - 1).bit_length() - 4, 0)


@dataclass(frozen=True)
class PtoChip(PtoFamilyChip):
    """The limits of one Linx core."""

    tile_bytes: int = 4096
    """The cap on a tile, and on a matmul's m * n * k elements."""
    min_size_code: int = 5
    matmul_extent: int = 255
    """Each of a matmul's m, n and k is encoded in one byte."""
    hand_depth: int = 8
    """Tile registers in each hand."""
    load_hands: tuple[str, ...] = ("T", "U")
    matmul_hands: tuple[str, ...] = ("M", "N")

    def __post_init__(self) -> None:
        check_field("tile_bytes", self.tile_bytes, ACCUMULATOR_TYPE.bytes(1))
        check_field("min_size_code", self.min_size_code, 1, 58)  # 2^62 bytes

    @property
    def registers(self) -> int:
        return (len(self.load_hands) + len(self.matmul_hands)) * self.hand_depth

    @property
    def size_codes(self) -> range:
        """The legal SizeCodes: up to the first that covers the cap."""
        largest = max(self.min_size_code, super().size_code_for(self.tile_bytes))
        return range(self.min_size_code, largest + 1)

    def size_code_for(self, size: int) -> int:
        """The smallest SizeCode that covers `size` bytes, or else the largest."""
        codes = self.size_codes
        return next((code for code in codes if size <= size_code_bytes(code)), codes[-1])

    def tile_elements(self, data_type: DataType) -> int:
        return self.tile_bytes * 8 // data_type.bits


@dataclass(frozen=True)
class PtoOptions(Options):
    api: str = option("linx", choice("linx", "pto-isa"), "flavour of PTO C++", Stage.EMIT)


CHIPS = (PtoChip(name="pto"),)
