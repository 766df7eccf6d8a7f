"""Lowers the changes between rows and tiles."""

from dataclasses import dataclass

from xdsl.rewriter import Rewriter

from tilec.dialects import stage, tensix
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.utils.blocks import dst_capacity, largest_divisor
from tilec.passes.tensix.utils.buffers import row_slots, slot_of
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.kernel_pass import KernelPass


@dataclass(frozen=True)
class LowerLayoutsPass(KernelPass):
    """Expands `stage.tilize` and `stage.untilize` into loops over slots of 32 rows."""

    name = "tensix-lower-layouts"

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        for op in ops_in(kernel, stage.LayoutOp):
            code, slot = KernelBuilder.before(op), slot_of(op.rows)
            for _, _, width in row_slots(code, op.height, op.width, slot):
                if isinstance(op, stage.TilizeOp):
                    with code.consuming(op.rows, slot), code.producing(op.tiles, width):
                        code.add(tensix.TilizeBlockOp(op.rows, op.tiles, width))
                else:
                    with code.producing(op.rows, slot):
                        _untilize(code, op, width)
            Rewriter.erase_op(op)


def _untilize(code: KernelBuilder, op: stage.LayoutOp, width: int) -> None:
    """The tiles pass through DST, so a wide row takes several parts."""
    part = largest_divisor(width, dst_capacity(op))
    with code.repeat("part", width // part) as number, code.consuming(op.tiles, part):
        code.call(tensix.PackUntilizeBlockOp, op.tiles, op.rows, part, width, number)
