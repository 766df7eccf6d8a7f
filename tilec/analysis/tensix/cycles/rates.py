"""What the compute engine takes for a piece of work. The model and its closed form both use these."""

from typing import NamedTuple

from tilec.hardware.tensix import Fidelity, Format
from tilec.hardware.tensix_timing import Timing

ACCUMULATING = 2
"""A packer that adds to L1 must read each tile as well as write it."""


class Stream(NamedTuple):
    """Tiles that flow through the unpackers into the matrix unit."""

    unpack: float
    math: float
    """This includes waiting for the operands that cannot be fetched ahead."""

    @property
    def cycles(self) -> float:
        return max(self)


def stream(timing: Timing, unpack: float, math: float) -> Stream:
    return Stream(unpack, math + timing.unpack_exposed * unpack)


def unpack_cycles(timing: Timing, *sizes: int) -> float:
    """To feed one source register, or both, with so many bytes each."""
    one, both = timing.unpack_rates
    return max(max(sizes) / one, sum(sizes) / both)


def pack_cycles(timing: Timing, format: Format) -> float:
    return format.tile_bytes / timing.pack_rate


def copy_stream(timing: Timing, format: Format, tiles: int = 1) -> Stream:
    return stream(timing, unpack_cycles(timing, tiles * format.tile_bytes), tiles * timing.elementwise_cycles)


def matmul_stream(
    timing: Timing, fidelity: Fidelity, shape: tuple[int, int, int], lhs: Format, rhs: Format
) -> Stream:
    """For a product of (rows, columns, depth) tiles, which unpacks each operand tile once."""
    rows, columns, depth = shape
    unpack = depth * (rows * lhs.tile_bytes + columns * rhs.tile_bytes) / timing.unpack_rates[1]
    return stream(timing, unpack, rows * columns * depth * fidelity.phases * timing.multiply_cycles)


def relayout_cycles(measured: tuple[float, float], source: Format, target: Format) -> tuple[float, float]:
    """To unpack and to pack one tile in a tilize or an untilize, scaled from what bf16 takes."""
    unpack, pack = (cycles / Format.BF16.tile_bytes for cycles in measured)
    return unpack * source.tile_bytes, pack * target.tile_bytes
