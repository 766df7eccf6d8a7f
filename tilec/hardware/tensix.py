"""Tenstorrent's Tensix chips: Wormhole and Blackhole.

The figures come from tt-metal (https://github.com/tenstorrent/tt-metal) and from
Tenstorrent's ISA documentation (https://github.com/tenstorrent/tt-isa-documentation).
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import ClassVar

from tilec.hardware.chip import Chip, check_field
from tilec.hardware.tensix_timing import BLACKHOLE_TIMING, WORMHOLE_TIMING, Timing
from tilec.hardware.tiles import TILE as TILE
from tilec.support.diagnostics import Error
from tilec.support.options import FLAG, Options, Stage, choice, number, numbers, option

FACE = 16
"""Rows and columns of a face. A tile stores its four faces one after another."""

ZEROS_BYTES = 512
"""What the firmware keeps zeroed in every L1."""

NOCS = 2
TRANSACTIONS = 16
"""The ids by which a NoC counts a core's transfers in flight."""


class Format(StrEnum):
    """How numbers are stored in DRAM and L1. `tilec.hardware.formats` converts them."""

    F32 = "f32"
    BF16 = "bf16"
    BFP8_B = "bfp8_b"
    BFP4_B = "bfp4_b"
    I32 = "i32"
    U32 = "u32"
    U16 = "u16"
    U8 = "u8"

    @cached_property
    def bits(self) -> int:
        """The width of one value, without its share of an exponent."""
        return {"bf16": 16, "bfp8_b": 8, "bfp4_b": 4, "u16": 16, "u8": 8}.get(self, 32)

    @cached_property
    def is_block(self) -> bool:
        """Whether the 16 values in each row of a face share one exponent byte."""
        return self in (Format.BFP8_B, Format.BFP4_B)

    @cached_property
    def is_integer(self) -> bool:
        return self in (Format.I32, Format.U32, Format.U16, Format.U8)

    @cached_property
    def tile_bytes(self) -> int:
        exponents = TILE * TILE // FACE if self.is_block else 0
        return exponents + TILE * TILE * self.bits // 8


DATA_FORMATS = {
    Format.F32: "Float32",
    Format.BF16: "Float16_b",
    Format.BFP8_B: "Bfp8_b",
    Format.BFP4_B: "Bfp4_b",
    Format.I32: "Int32",
    Format.U32: "UInt32",
    Format.U16: "UInt16",
    Format.U8: "UInt8",
}
"""Their names in Metalium's `DataFormat`."""

TENSOR_FORMATS = {str(each): each for each in Format if not each.is_integer}
TENSOR_FORMATS |= {"i32": Format.I32, "i16": Format.U16, "ui8": Format.U8}
"""By a tensor's block format or else its element type. The bits of u32 are kept as i32, and those of u16 as i16."""


class Fidelity(StrEnum):
    """How many passes the multipliers make over their operands' mantissas."""

    LOFI = "lofi"
    HIFI2 = "hifi2"
    HIFI3 = "hifi3"
    HIFI4 = "hifi4"

    @cached_property
    def phases(self) -> int:
        return list(Fidelity).index(self) + 1


@dataclass(frozen=True, kw_only=True)
class TensixChip(Chip):
    """A grid of Tensix cores, each with its own L1, and banked DRAM across a NoC."""

    family: ClassVar[str] = "tensix"

    grid: tuple[int, int]
    """Worker cores, as (rows, columns)."""
    l1_bytes: int
    l1_base: int
    """The first L1 address that firmware leaves to programs, as of ttnn 0.81.1."""
    dram_banks: int
    dram_bank_bytes: int
    """What ttnn 0.81.1 leaves of a bank to tensors: all but the first megabyte or so."""
    dram_alignment: int
    """Pages start on multiples of this, and a read's two ends must agree modulo it."""
    l1_alignment: int = 16
    """The two ends of every other transfer must agree modulo this."""
    noc_packet_bytes: int
    circular_buffers: int
    buffer_pages: int = 65_535
    """The most pages in one circular buffer, whose counters have 16 bits."""
    semaphores: int = 16
    runtime_arguments: int = 4094
    """The most 32-bit runtime arguments that ttnn 0.81.1 lets one kernel take on one core."""
    program_bytes: int = 70_656
    """The part of L1, below `l1_base`, for one program's binaries and runtime arguments."""
    reader_bytes: int = 70_656
    """The most code in a reader. Wormhole's runs from a small memory of its own."""
    dst_bytes: int = 32_768
    renormalisation_erratum: bool = False
    """In a 32-bit DST, a sum that cancels to minus one unit in the last place comes out 2²⁷ times too large."""
    estimates_reciprocals: bool = False
    """The vector unit starts a reciprocal from a table, where Wormhole's has only multiply-adds."""
    posts_increments: bool = True
    """Blackhole can hang on a posted increment, so Metalium has each one acknowledged there."""
    timing: Timing

    def __post_init__(self) -> None:
        # The simulator holds each core's DST, and the planner weighs each rectangle of cores.
        check_field("dst_bytes", self.dst_bytes, 1, 1 << 26)
        check_field("grid", max(self.grid), 1, 1 << 10)
        check_field("l1_alignment", self.l1_alignment, 1, max(self.dram_alignment, TensixChip.l1_alignment))

    @property
    def cores(self) -> int:
        return self.grid[0] * self.grid[1]

    @property
    def l1_capacity(self) -> int:
        """The bytes of L1 that a program's buffers can use."""
        return self.l1_bytes - self.l1_base

    def safe_fidelity(self, dest: Format) -> Fidelity:
        """The highest that ttnn recommends. The erratum needs tiny terms, which the last phase has most of."""
        return Fidelity.HIFI3 if self.renormalisation_erratum and dest is Format.F32 else Fidelity.HIFI4

    def dst_tiles(self, dest: Format, full_sync: bool = False) -> int:
        """Tiles in one DST section: half the file, unless math and pack take turns."""
        if (least := dest.tile_bytes * (1 if full_sync else 2)) > self.dst_bytes:
            fix = f"give the chip a dst_bytes of at least {least:,}"
            raise Error(f"a DST of {self.dst_bytes:,} bytes has no room for a tile of {dest}", fix=fix)
        return self.dst_bytes // least


@dataclass(frozen=True)
class TensixOptions(Options):
    core: tuple[int, int] = option((0, 0), numbers("ROW,COLUMN", 0), "the first core of the grid")
    low_perf: bool = option(False, FLAG, "one tile per block")
    depth: int | None = option(None, number(1, TensixChip.buffer_pages), "blocks that an input buffer holds")
    fidelity: str | None = option(
        None,
        choice(*map(str, Fidelity)),
        "multiplier passes (default: hifi4, or hifi3 for Wormhole's f32 DST)",
    )
    dest: str = option("f32", choice("f32", "bf16"), "format of the Tensix DST registers")
    exact: bool = option(False, FLAG, "simulate the Tensix matrix unit bit for bit, more slowly", Stage.CALL)


WORMHOLE = TensixChip(
    name="wormhole",
    grid=(8, 8),
    l1_bytes=1_499_136,
    l1_base=105_824,
    dram_banks=12,
    dram_bank_bytes=1_072_693_184,
    dram_alignment=32,
    noc_packet_bytes=8192,
    circular_buffers=32,
    reader_bytes=16_384,
    renormalisation_erratum=True,
    timing=WORMHOLE_TIMING,
)

BLACKHOLE = TensixChip(
    name="blackhole",
    grid=(10, 11),
    l1_bytes=1_572_864,
    l1_base=111_744,
    dram_banks=8,
    dram_bank_bytes=4_277_141_376,
    dram_alignment=64,
    noc_packet_bytes=16_384,
    circular_buffers=64,
    estimates_reciprocals=True,
    posts_increments=False,
    timing=BLACKHOLE_TIMING,
)

CHIPS = (WORMHOLE, BLACKHOLE)
