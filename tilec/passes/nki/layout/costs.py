"""Modelled cycles of each block primitive, once its partition dimension is known.

Shapes here are (partitions, free). A block with more rows than the chip has partitions lies in
several tiles, its strips, and every instruction is issued once for each.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import f32
from xdsl.ir import Attribute

from tilec.analysis.nki.timing import EngineCosts
from tilec.dialects.nki import Engine, element_size
from tilec.passes.nki.blocks import Extent, pieces, transposes_in_a_bank

Work = NDArray[np.int64]
"""Cycles on each engine."""

_ONE_CYCLE = dict(zip(Engine, np.identity(len(Engine), np.int64), strict=True))


def work(engine: Engine, cycles: int) -> Work:
    return _ONE_CYCLE[engine] * min(cycles, 1 << 32)  # so that sums stay within the solver's range


NOTHING = work(Engine.DMA, 0)


class BlockCosts:
    def __init__(self, timing: EngineCosts) -> None:
        self.timing = timing
        self.transpose = cache(self._transpose)  # asked about at every use of every block

    def _strips(self, partitions: int) -> list[int]:
        return [length for _, length in pieces(partitions, self.timing.chip.partitions)]

    def _banks(self, free: int) -> list[int]:
        return [length for _, length in pieces(free, self.timing.chip.psum_bank_elements)]

    def sweep(self, extent: Extent, engine: Engine = Engine.VECTOR, passes: int = 1) -> Work:
        """One elementwise instruction over the block."""
        return len(self._strips(extent[0])) * work(engine, self.timing.stream(engine, extent[1] * passes))

    def reciprocal(self, extent: Extent, engine: Engine = Engine.VECTOR) -> Work:
        return len(self._strips(extent[0])) * work(engine, self.timing.reciprocal(extent[1], engine))

    def transfer(self, extent: Extent, element: Attribute, transposing: bool = False) -> Work:
        speed = self.timing.chip.timing.dma_transpose_speed_from_hbm if transposing else 1.0
        row_bytes = extent[1] * element_size(element)
        cycles = sum(self.timing.dma(strip, row_bytes, speed=speed) for strip in self._strips(extent[0]))
        return work(Engine.DMA, cycles)

    def _transpose(self, extent: Extent, engine: Engine, element: Attribute = f32) -> Work:
        """From `extent` to its reverse. The Tensor Engine's result must also leave PSUM."""
        timing, chip = self.timing, self.timing.chip
        side = chip.stationary_free if engine is Engine.TENSOR else chip.quadrant_partitions
        rows, columns = ([length for _, length in pieces(size, side)] for size in extent)
        if engine is Engine.VECTOR:
            return len(rows) * work(engine, sum(timing.stream(engine, free) for free in columns))
        moves = sum(timing.tensor_transpose(partitions, free) for partitions in rows for free in columns)
        held = element if chip.has_exact_tensor_transpose else f32
        banks = pieces(len(columns) * extent[0], transposes_in_a_bank(held, chip) * side)
        speed = timing.copy_speed([held], in_psum=True)
        copies = sum(timing.stream(Engine.VECTOR, free / speed) for _, free in banks)
        return work(engine, moves) + work(Engine.VECTOR, copies)

    def matmul(self, extent: Extent, depth: int, operands: Attribute) -> Work:
        cycles = sum(
            self.timing.matmul(stationary, moving, operands)
            for stationary in self._strips(extent[0])
            for moving in self._banks(extent[1])
        )
        return len(self._strips(depth)) * work(Engine.TENSOR, cycles)

    def leave_psum(self, extent: Extent) -> Work:
        return sum((self.sweep((extent[0], free)) for free in self._banks(extent[1])), NOTHING)

    def spread_row(self, extent: Extent, element: Attribute) -> Work:
        """Copy one row to every partition by a matmul with ones. All strips share the result."""
        strip = (self._strips(extent[0])[0], extent[1])
        return self.sweep((1, strip[0])) + self.matmul(strip, 1, element) + self.leave_psum(strip)

    def sum_partitions(self, extent: Extent, element: Attribute) -> Work:
        row = (1, extent[1])
        return self.sweep((1, 1)) + self.matmul(row, extent[0], element) + self.leave_psum(row)

    def max_partitions(self, extent: Extent) -> Work:
        strips, free = self._strips(extent[0]), extent[1]
        combine = (len(strips) - 1) * self.sweep((1, free), passes=2)
        return combine + work(
            Engine.GPSIMD, sum(self.timing.partition_reduce(strip, free) for strip in strips)
        )
