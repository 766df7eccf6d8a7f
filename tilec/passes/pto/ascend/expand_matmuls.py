"""The products that the cube cannot take."""

from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.dialects.config import chip_of
from tilec.hardware.ascend import AscendChip
from tilec.ir import rewriting
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.ir.rewriting import erase_unused, ops_in
from tilec.passes.tile.accumulators import accumulators_in
from tilec.passes.tile.cut_blocks.cutter import cut_launch
from tilec.passes.tile.target import target_of


@dataclass(frozen=True)
class ExpandMatmuls(ModulePass):
    """Turn a matmul of a type that the cube lacks, such as i32, into outer products for the vector cores."""

    name = "pto-expand-matmuls"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in ops_in(op, tile.LaunchOp):
            if any(tile.shape_of(each.lhs)[1] > 1 for each in _off_cube(launch)):
                limits = target_of(launch).limits
                cut, _ = cut_launch(launch, replace(limits, max_matmul=(*limits.max_matmul[:2], 1)))
                Rewriter.erase_op(launch)
                launch = cut
            _expand(launch)


def _off_cube(launch: tile.LaunchOp) -> list[tile.MatmulOp]:
    taken = chip_of(launch, AscendChip).types.matmul
    return [op for op in ops_in(launch, tile.MatmulOp) if str(tile.element_of(op.lhs)) not in taken]


def _expand(launch: tile.LaunchOp) -> None:
    off_cube = set(_off_cube(launch))
    for accumulator in accumulators_in(launch) if off_cube else ():
        if off_cube.intersection(accumulator.matmuls):
            accumulator.dissolve()
    for op in _off_cube(launch):
        builder, element = Builder.before(op), tile.element_of(op.result)
        column, row = (Formula(each, builder).cast(element) for each in (op.lhs, op.rhs))
        rewriting.replace(op, (column * row).value)
    erase_unused(launch)
