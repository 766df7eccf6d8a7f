"""Ascend as the shared tiler sees it."""

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp

from tilec.analysis.pto.costs import matmul_cycles, transfer_cycles
from tilec.dialects import pto, tile
from tilec.dialects.pto import Location, Pipe
from tilec.hardware.ascend import FRACTAL_ROWS, REPEAT_BYTES, SUBBLOCKS, AscendChip
from tilec.ir.rewriting import ops_in
from tilec.passes.pto.ascend.assign_addresses import AssignAddresses, has_room
from tilec.passes.pto.ascend.spread_work import usable_cores
from tilec.passes.tile.cut_blocks.shapes import Shape, longest
from tilec.passes.tile.target import BlockLimits, BlockTarget, MapProblem, MatmulPlan, MatmulProblem
from tilec.support.rounding import ceil_div

_WORD_BYTES = 4
_BLOCKS_IN_VEC = 6
"""Two that come in, two that go out and two in between."""
_BURST_BYTES = 512
"""A step along K loads rows this long, as in the vendor's GEMM. It is a line of the L2 cache."""
_SIDES = tuple(FRACTAL_ROWS << doublings for doublings in range(6))


class Target(BlockTarget[AscendChip]):
    @property
    def limits(self) -> BlockLimits:
        chip = self.chip
        longest_side = chip.extent // FRACTAL_ROWS * FRACTAL_ROWS
        return BlockLimits(
            element_types=("f32", "f16", "bf16", "i32", "i16", "i8", "ui8"),
            local_bytes=chip.buffers.mat,
            max_block=(longest_side, chip.buffers.vec // _WORD_BYTES),
            max_block_bytes=max(chip.buffers.acc, chip.buffers.mat // 4),
            max_matmul=(longest_side, longest_side, longest_side),
            attention_keys=256,
            grid=(usable_cores(chip, self.options), 1),
            splits_reductions=False,
            reads_flags=True,
            byte_types=("ui8",),
        )

    def fits(self, launch: tile.LaunchOp) -> bool:
        def all_have_room(module: ModuleOp) -> bool:
            return all(has_room(kernel, self.chip) for kernel in ops_in(module, pto.KernelOp))

        return all(map(self.allows, launch.walk())) and self.fits_when_lowered(
            launch, AssignAddresses.name, all_have_room
        )

    def map_blocks(self, problem: MapProblem) -> Iterator[Shape]:
        """Long rows, and no more of them than leaves a block for each vector core."""
        most, repeat = self.chip.buffers.vec // _BLOCKS_IN_VEC // _WORD_BYTES, REPEAT_BYTES // _WORD_BYTES
        least_rows = min(problem.rows, most // repeat) if problem.reduces_rows else 1
        columns = longest(problem.columns, repeat, lambda width: width * least_rows <= max(most, repeat))
        blocks = problem.batch * (1 if problem.reduces_columns else ceil_div(problem.columns, columns))
        share = ceil_div(problem.rows, ceil_div(self.limits.cores * SUBBLOCKS, blocks))
        tallest = min(most // max(columns, repeat), problem.rows if problem.reduces_rows else share)
        yield longest(problem.rows, 1, lambda height: height <= max(tallest, 1)), columns

    def matmul_plans(self, problem: MatmulProblem) -> Iterator[MatmulPlan]:
        """The quickest block first. If that does not fit, as with a long epilogue, the quickest smaller one."""
        if self.options.block is not None:
            yield MatmulPlan(self.options.block)
            return
        element = tile.element_of(problem.lhs)
        on_cube = str(element) in self.chip.types.matmul
        k = min(problem.k, _BURST_BYTES // element.compile_time_size) if on_cube else 1
        shapes = sorted({(min(m, problem.m), min(n, problem.n)) for m in _SIDES for n in _SIDES})
        room = self.chip.buffers.acc // _WORD_BYTES + 1
        for m, n in sorted(shapes, key=lambda shape: self._cycles(problem, *shape)):
            if m * n < room and (m + n) * k * element.compile_time_size * 2 <= self.chip.buffers.mat:
                yield MatmulPlan((m, n, k), reason="of those that fit, its busiest core ends soonest")
                room = m * n

    def _cycles(self, problem: MatmulProblem, m: int, n: int) -> float:
        """Loading, extracting and multiplying overlap, and the store follows."""
        chip = self.chip
        size, stored = (tile.element_of(each).compile_time_size for each in (problem.lhs, problem.result))
        left, right = m * problem.k * size, n * problem.k * size
        steps = max(
            transfer_cycles(chip, Pipe.CUBE_MTE2, left + right),
            transfer_cycles(chip, Location.LEFT, left) + transfer_cycles(chip, Location.RIGHT, right),
            matmul_cycles(chip, m, n, problem.k, size),
        )
        blocks = problem.batch * ceil_div(problem.m, m) * ceil_div(problem.n, n)
        return ceil_div(blocks, self.limits.cores) * (steps + transfer_cycles(chip, Pipe.FIX, m * n * stored))
