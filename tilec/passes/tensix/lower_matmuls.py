"""Lowers matrix products to sub-blocks that fit DST."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.rewriter import Rewriter

from tilec.dialects import cb, stage, tensix, tile
from tilec.dialects.config import chip_of
from tilec.dialects.stage import Sums
from tilec.dialects.tile import Index
from tilec.hardware.tensix import TensixChip
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.utils import blocks
from tilec.passes.tensix.utils.blocks import buffer_under, tile_shape, uncast
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.kernel_pass import KernelPass, drop_carried, top_level
from tilec.passes.tile.accumulators import Accumulator, accumulators_in
from tilec.support.diagnostics import warn


@dataclass(frozen=True)
class LowerMatmulsPass(KernelPass):
    """Expands each `stage.put` of a product, or of an accumulator, into `tensix.matmul_block`.

    An accumulator keeps its partial sums in DST, reloads them from L1, or lets the packer add to them there.
    """

    name = "tensix-lower-matmuls"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _warn_of_erratum(op)
        super().apply(ctx, op)

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        accumulators = {accumulator.values[-1]: accumulator for accumulator in accumulators_in(kernel)}
        for put in ops_in(kernel, stage.PutOp):
            if (block := uncast(put.block)) in accumulators:
                _Product(put).lower_accumulator(accumulators[block])
            elif isinstance(block.owner, tile.MatmulOp):
                _Product(put).lower_single(block.owner)
            else:
                continue
            Rewriter.erase_op(put)
        for op in ops_in(kernel, tile.MatmulOp):
            if op.into is not None:
                op.result.replace_all_uses_with(op.into)
        _stop_carrying_sums(kernel)
        blocks.erase_unused_blocks(kernel)


def _warn_of_erratum(module: ModuleOp) -> None:
    for program in top_level(module, tensix.ProgramOp):
        chip = chip_of(program, TensixChip)
        safe = chip.safe_fidelity(program.dest)
        if program.fidelity.phases > safe.phases and (products := ops_in(program, tile.MatmulOp)):
            warn(
                f"at {program.fidelity} with an f32 DST, an erratum of {chip.name} now and then makes a sum "
                f"far too large; {safe} makes that rarer, and the option `exact` shows where it happens",
                products[0],
            )
            return


def _stop_carrying_sums(kernel: tensix.KernelOp) -> None:
    for loop in reversed(ops_in(kernel, scf.ForOp)):
        sums = [n for n, start in enumerate(loop.iter_args) if isinstance(start.type, TensorType)]
        for position in sums:
            for carried in (loop.results[position], loop.body.block.args[position + 1]):
                carried.replace_all_uses_with(loop.iter_args[position])
        if sums:
            drop_carried(loop, sums)


def sub_block(rows: int, columns: int, capacity: int, contiguous: bool) -> tuple[int, int]:
    """The largest, and then the squarest, part that fits DST and covers `rows` x `columns` tiles evenly."""
    shapes = (
        (height, width)
        for height in range(1, capacity + 1)
        for width in range(1, capacity // height + 1)
        if rows % height == 0 and columns % width == 0 and (not contiguous or height == 1 or width == columns)
    )
    return max(shapes, key=lambda shape: (shape[0] * shape[1], min(shape)))


class _Product:
    """The block of sums that one `stage.put` pushes."""

    def __init__(self, put: stage.PutOp) -> None:
        self.put, self.buffer = put, put.buffer
        self.rows, self.columns = tile_shape(put.block)
        self.tiles = self.rows * self.columns
        # Reloaded sums go round their buffer as a queue, so each sub-block must be consecutive tiles.
        self.height, self.width = sub_block(
            self.rows, self.columns, blocks.dst_capacity(put), put.sums is Sums.RELOAD
        )
        self.part = self.height * self.width

    def lower_single(self, matmul: tile.MatmulOp) -> None:
        code = KernelBuilder.before(self.put)
        with code.producing(self.buffer, self.tiles):
            self._multiply_and_pack(code, matmul)

    def lower_accumulator(self, accumulator: Accumulator) -> None:
        match self.put.sums:
            case Sums.DST:
                self._sum_in_dst(accumulator)
            case Sums.RELOAD:
                self._reload_sums(accumulator)
            case Sums.PACKER:
                self._sum_in_packer(accumulator)

    def _sum_in_dst(self, accumulator: Accumulator) -> None:
        KernelBuilder.before(blocks.first_step(accumulator) or self.put).add(tensix.TileRegsAcquireOp())
        for matmul in accumulator.matmuls:
            self._multiply(KernelBuilder.before(matmul), matmul, Index(), Index())
        code = KernelBuilder.before(self.put)
        code.add(tensix.TileRegsCommitOp())
        with code.producing(self.buffer, self.tiles):
            code.pack(self.buffer, count=self.tiles)

    def _reload_sums(self, accumulator: Accumulator) -> None:
        code = KernelBuilder.before(accumulator.start)
        with code.producing(self.buffer, self.tiles):
            self._clear(code)
        for matmul in accumulator.matmuls:
            code = KernelBuilder.before(matmul)
            for row, column in self._sub_blocks(code):
                with code.math():
                    with code.consuming(self.buffer, self.part):
                        code.add(tensix.CopyOp(self.buffer, 0, 0, count=self.part))
                    self._multiply(code, matmul, row, column)
                with code.producing(self.buffer, self.part):
                    code.pack(self.buffer, count=self.part)

    def _sum_in_packer(self, accumulator: Accumulator) -> None:
        code = KernelBuilder.before(accumulator.start)
        code.add(cb.ReserveBackOp(self.buffer, self.tiles))
        self._clear(code)
        for matmul in accumulator.matmuls:
            code = KernelBuilder.before(matmul)
            code.add(tensix.PackL1AccOp(1))
            self._multiply_and_pack(code, matmul)
            code.add(tensix.PackL1AccOp(0))
        KernelBuilder.before(self.put).add(cb.PushBackOp(self.buffer, self.tiles))

    def _sub_blocks(self, code: KernelBuilder) -> Iterator[tuple[Index, Index]]:
        with (
            code.repeat("row", self.rows, step=self.height) as row,
            code.repeat("column", self.columns, step=self.width) as column,
        ):
            yield row, column

    def _clear(self, code: KernelBuilder) -> None:
        with code.repeat("tile", self.tiles, step=self.part) as first:
            with code.math():
                code.add(tensix.FillOp(dst=0, count=self.part, value=0.0))
            code.pack(self.buffer, tile=first, count=self.part)

    def _multiply_and_pack(self, code: KernelBuilder, matmul: tile.MatmulOp) -> None:
        for row, column in self._sub_blocks(code):
            with code.math():
                self._multiply(code, matmul, row, column)
            first = row * self.columns + column
            if self.height == 1 or self.width == self.columns:
                code.pack(self.buffer, tile=first, count=self.part)
            else:
                code.pack(
                    self.buffer, tile=first, count=self.width, rows=self.height, row_stride=self.columns
                )

    def _multiply(self, code: KernelBuilder, matmul: tile.MatmulOp, row: Index, column: Index) -> None:
        depth = tile_shape(matmul.lhs)[1]
        lhs = buffer_under(matmul.lhs)
        code.call(
            tensix.MatmulBlockOp,
            *(lhs, row * depth, buffer_under(matmul.rhs), column, 0),
            rows=self.height,
            columns=self.width,
            depth=depth,
            rhs_stride=None if self.width == self.columns else self.columns,
        )
