"""PTO as the shared tiler sees it."""

from collections.abc import Iterator
from functools import partial

from xdsl.dialects.builtin import i32

from tilec.dialects import tile
from tilec.hardware.pto import ACCUMULATOR_TYPE, PtoChip
from tilec.passes.tile.cut_blocks.shapes import Shape, best_piece, holds, longest, multiplies
from tilec.passes.tile.target import BlockLimits, BlockTarget, MapProblem, MatmulPlan, MatmulProblem


class Target(BlockTarget[PtoChip]):
    @property
    def limits(self) -> BlockLimits:
        chip = self.chip
        return BlockLimits(
            element_types=("f32", "f16", "bf16", "i32", "i16", "i8", "ui8"),
            local_bytes=chip.registers * chip.tile_bytes,
            max_block_bytes=chip.tile_bytes,
            max_matmul=(chip.matmul_extent, chip.matmul_extent, chip.matmul_extent),
            max_matmul_volume=chip.tile_elements(ACCUMULATOR_TYPE),
            reads_flags=True,
            byte_types=("ui8",),
        )

    def fits(self, launch: tile.LaunchOp) -> bool:
        """A small tile takes a register as a large one does, so too many are spilled rather than shrunk."""
        return all(map(self.allows, launch.walk()))

    def map_blocks(self, problem: MapProblem) -> Iterator[Shape]:
        holds_words = partial(holds, self.limits, element=i32)
        if problem.reduces_columns:
            columns = longest(problem.columns, 1, lambda width: holds_words((1, width)))
            yield longest(problem.rows, 1, lambda height: holds_words((height, columns))), columns
        elif piece := best_piece((problem.rows, problem.columns), 1, holds_words, is_product=False):
            yield piece

    def matmul_plans(self, problem: MatmulProblem) -> Iterator[MatmulPlan]:
        """Each step loads (m + n) * k elements for m * n * k multiply-adds, so m and n come before k."""
        if self.options.block is not None:
            yield MatmulPlan(self.options.block)
            return
        is_legal = partial(multiplies, self.limits, operand=i32)
        m, n = best_piece((problem.m, problem.n), 1, lambda mn: is_legal(*mn, 1), is_product=True) or (1, 1)
        k = longest(problem.k, 1, partial(is_legal, m, n))
        reason = f"of the shapes with m * n * k <= {self.limits.max_matmul_volume}, it loads the fewest bytes"
        yield MatmulPlan((m, n, k), reason=reason)
