"""What the shared tiler needs to know about Tensix: its limits, its liking in blocks, and what fits."""

import math
from collections.abc import Iterator
from functools import cached_property

from tilec.analysis.tensix.code_size import surely_fits
from tilec.analysis.tensix.paging import paging_of_type
from tilec.dialects import tensix, tile
from tilec.hardware.tensix import TILE, Format, TensixChip, TensixOptions
from tilec.passes.pipeline import make_passes
from tilec.passes.tensix.allocate import HELD, least_bytes
from tilec.passes.tensix.distribute import usable_grid
from tilec.passes.tensix.planning import matmul_plan
from tilec.passes.tensix.utils.blocks import largest_divisor, tiles_in
from tilec.passes.tensix.utils.buffers import slots_attribute
from tilec.passes.tensix.utils.kernel_pass import KernelPass, top_level
from tilec.passes.tile.integer_ranges import exact_range
from tilec.passes.tile.target import AS_GIVEN, BlockLimits, BlockTarget, MapProblem, MatmulPlan, MatmulProblem
from tilec.support.backend import backend_of
from tilec.support.rounding import round_up

_FEWEST_TILES, _MOST_TILES = 4, 32
"""A smaller block costs more in latency than its core gains, and a larger one moves no faster."""

_OP_BYTES, _LOAD_BYTES = 3000, 1500
"""Generous allowances of code: for each op on blocks, and in the reader for each load."""


class Target(BlockTarget[TensixChip]):
    options: TensixOptions  # pyright: ignore[reportIncompatibleVariableOverride]

    @cached_property
    def limits(self) -> BlockLimits:  # pyright: ignore[reportIncompatibleMethodOverride]
        return BlockLimits(
            element_types=(Format.BF16.value, Format.F32.value),
            local_bytes=self.chip.l1_capacity,
            granule=TILE,
            grid=usable_grid(self.chip, self.options),
            overhang=True,
            paged=True,
            gathers_patches=True,
            reads_flags=True,
            inexact_casts=("bf16", "f16"),  # The packer takes ties away from zero, and f16 is kept as f32.
            exact_integers=exact_range(tile.ELEMENT_TYPES[str(self.options.dest)])[1],
            byte_types=("ui8",),
            loses_nan=("bf16", "reciprocal", "sigmoid"),
        )

    def fits(self, launch: tile.LaunchOp) -> bool:
        """The user's own block need not leave room for its kernels to overlap."""

        def has_room(program: tensix.ProgramOp) -> bool:
            for each in make_passes(backend_of(self.chip).passes):
                if isinstance(each, KernelPass):
                    each.reserve(*program.kernels)
            size = least_bytes(program, self.chip, overlapping=AS_GIVEN not in launch.attributes)
            size += slots_attribute(launch, HELD) or 0
            return size <= self.chip.l1_capacity and len(program.memories) <= self.chip.circular_buffers

        return self.fits_when_lowered(
            launch,
            "tensix-lower-matmuls",
            lambda module: all(map(has_room, top_level(module, tensix.ProgramOp))),
        )

    def code_fits(self, launch: tile.LaunchOp) -> bool:
        """Only a long launch is worth lowering to find out."""
        blocks = [op for op in launch.walk() if isinstance(op, tile.TensorOp | tile.LoadOp | tile.StoreOp)]
        loads = sum(isinstance(op, tile.LoadOp) for op in blocks)
        if (
            len(blocks) * _OP_BYTES <= self.chip.program_bytes
            and loads * _LOAD_BYTES <= self.chip.reader_bytes
        ):
            return True
        return self.fits_when_lowered(
            launch,
            "tensix-allocate",
            lambda module: all(surely_fits(each, self.chip) for each in top_level(module, tensix.ProgramOp)),
        )

    def matmul_plans(self, problem: MatmulProblem) -> Iterator[MatmulPlan]:
        return matmul_plan.matmul_plans(problem, self.chip, self.options, self.limits.grid)

    def map_blocks(self, problem: MapProblem) -> Iterator[tuple[int, int]]:
        rows, columns = tiles_in(problem.rows), tiles_in(problem.columns)
        if self.options.low_perf:
            shapes = [(1, 1)]
        elif problem.reduces_rows or problem.reduces_columns:
            shapes = _whole_then_streamed(problem, rows, columns)
        elif self.options.tuned:
            shapes = [self._tuned_shape(problem.batch, rows, columns)]
        else:
            widest = self._widest_plain_block(problem)
            shapes = [(1, largest_divisor(columns, most)) for most in (widest, widest // 4)]
        for height, width in dict.fromkeys(shapes):
            yield min(height * TILE, problem.rows), min(width * TILE, problem.columns)

    def _widest_plain_block(self, problem: MapProblem) -> int:
        """The rule of tt-metal's single-core tilize: the tiles in and out share half of L1, less its base."""
        tensors = (*problem.inputs, *problem.outputs)
        column = sum(paging_of_type(type).format.tile_bytes for type in tensors)
        return (self.chip.l1_bytes // 2 - self.chip.l1_base) // column

    def _tuned_shape(self, batch: int, rows: int, columns: int) -> tuple[int, int]:
        """Wide, for long transfers, yet small enough that each core has blocks to overlap.

        The last block of a row may overhang, so the width need not divide the tensor's.
        """
        share = batch * rows * columns // (4 * self.limits.cores)
        tiles = min(max(share, _FEWEST_TILES), _MOST_TILES)
        if columns <= tiles:
            return tiles // columns, columns
        return 1, round_up(math.ceil(columns / math.ceil(columns / tiles)), _FEWEST_TILES)


def _whole_then_streamed(problem: MapProblem, rows: int, columns: int) -> list[tuple[int, int]]:
    """One tile across the reduced axis, and along it all the tiles, or as many as stream well."""
    lengths = (rows * columns, _MOST_TILES)
    return [
        (
            min(rows, length) if problem.reduces_rows else 1,
            min(columns, length) if problem.reduces_columns else 1,
        )
        for length in lengths
    ]
