"""What the shared tiler needs to know about a NeuronCore."""

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp

from tilec.analysis.nki.liveness import fits_sbuf
from tilec.dialects import nki, tile
from tilec.hardware.nki import NeuronCore
from tilec.ir.rewriting import ops_in
from tilec.passes.nki.blocks import BYTE_TYPES, ELEMENT_TYPES, pieces
from tilec.passes.nki.matmul_plans import best_plans
from tilec.passes.tile.cut_blocks.pieces import is_block
from tilec.passes.tile.target import BlockLimits, BlockTarget, MapProblem, MatmulPlan, MatmulProblem

_F32_BYTES = 4
_COPIES_OF_A_BLOCK = 4
"""At most: in each layout, as it is stored and converted for a user."""
_KEYS_WORTH_A_STEP = 512  # A step has several short Vector instructions, each as slow as 164 elements.
_STREAMED_COLUMNS = 2048
"""DMA saturates from 4 KiB a partition."""


class Target(BlockTarget[NeuronCore]):
    """Any shape can be lowered, in strips, so the only limit is room in SBUF."""

    @property
    def limits(self) -> BlockLimits:
        local_bytes = self.chip.partitions * self.chip.sbuf_budget
        return BlockLimits(
            ELEMENT_TYPES,
            local_bytes,
            reads_flags=True,
            attention_keys=self.chip.psum_bank_elements,
            masked_attention_keys=self.chip.psum_bank_elements,
            keys_worth_a_step=_KEYS_WORTH_A_STEP,
            keeps_blocks=self.options.tuned,
            scales_in_exp=self.options.tuned,
            byte_types=BYTE_TYPES,
        )

    def fits(self, launch: tile.LaunchOp) -> bool:
        """Room depends on layouts, so a close call is settled by lowering a copy."""
        room = self.chip.sbuf_budget
        blocks = [value for op in launch.walk() for value in op.results if is_block(value)]
        if _COPIES_OF_A_BLOCK * sum(self._most_bytes(*tile.shape_of(each)) for each in blocks) <= room:
            return True
        loaded = (tile.bytes_of(op.block) for op in launch.walk() if isinstance(op, tile.BlockAccessOp))
        return max(loaded, default=0) <= self.limits.local_bytes and self.fits_when_lowered(
            launch, "nki-shard-kernels", self._has_room
        )

    def _most_bytes(self, rows: int, columns: int) -> int:
        """What a block of f32 takes of each partition, in its worse layout."""
        strips = [len(pieces(size, self.chip.partitions)) for size in (rows, columns)]
        return _F32_BYTES * max(strips[0] * columns, strips[1] * rows)

    def _has_room(self, module: ModuleOp) -> bool:
        return all(fits_sbuf(each, self.chip) for each in ops_in(module, nki.KernelOp))

    def map_blocks(self, problem: MapProblem) -> Iterator[tuple[int, int]]:
        rows = min(problem.rows, self.chip.partitions)
        longest_row = min(self.chip.sbuf_budget // _F32_BYTES, self.chip.free_elements)
        if problem.reduces_columns and _STREAMED_COLUMNS < problem.columns <= longest_row:
            yield rows, problem.columns
        columns = min(problem.columns, _STREAMED_COLUMNS)
        yield rows, columns
        while columns > self.chip.partitions:
            yield rows, (columns := columns // 2)

    def matmul_plans(self, problem: MatmulProblem) -> Iterator[MatmulPlan]:
        if self.options.block:
            yield MatmulPlan(self.options.block)
            return
        if self.options.tuned:
            yield from best_plans(problem, self.chip, self.chip.cores_for(self.options))
        side = self.chip.psum_bank_elements
        while side >= self.chip.partitions:
            m, n, k = (min(size, side) for size in (problem.m, problem.n, problem.k))
            yield MatmulPlan(
                (m, n, k), reason=f"a PSUM bank holds {self.chip.psum_bank_elements} sums a partition"
            )
            side //= 2
