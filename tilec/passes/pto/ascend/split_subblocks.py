"""Shares the vector work of a kernel that also multiplies between the two vector cores."""

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import pto
from tilec.dialects.config import options_of
from tilec.dialects.pto import Core, Location, TileType, tile_of, tiles_of
from tilec.dialects.pto.work import contended_tensors, cores_of
from tilec.dialects.tile import Index
from tilec.hardware.ascend import SUBBLOCKS, AscendChip
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ops_in
from tilec.passes.pto.ascend.drafts import DraftPass, is_exchange, move_origin, tiles_in


@dataclass(frozen=True)
class SplitSubblocks(DraftPass):
    """Give each vector core half of the rows of every `vec` tile, and its own copy of a single row.

    If an op mixes rows, as a transpose or a sum down columns does, or a tile has an odd number of them, the
    first vector core does it all.
    """

    name = "pto-split-subblocks"

    def rewrite(self, kernel: pto.KernelOp, chip: AscendChip) -> None:
        if not (options_of(kernel).tuned and cores_of(kernel) == set(Core) and _is_separable(kernel)):
            return
        subblock = Builder.after_definition(kernel.indices[0]).value(pto.SubblockOp(), "subblock")
        transfers = {op: op.descriptor for op in ops_in(kernel, pto.TransferOperation) if _has_rows(op.tile)}
        for value in filter(_has_rows, tiles_in(kernel)):
            type = tile_of(value)
            half = TileType((type.valid[0] // SUBBLOCKS, type.valid[1]), type.element_type)
            Rewriter.replace_value_with_new_type(value, half)
        for op, whole in transfers.items():
            half = tile_of(op.tile)
            op.written = pto.DescriptorAttr.of(pto.Descriptor.typed(half, whole.pitch, chip, whole.order))
            move_origin(op, -1, op.origin[-1] + Index.of(subblock) * (half.valid[0] * whole.steps[0]))


def _has_rows(value: SSAValue) -> bool:
    return tile_of(value).location is Location.VEC and tile_of(value).valid[0] > 1


def _is_separable(kernel: pto.KernelOp) -> bool:
    """Through any tensor but an exchange, one vector core might read what the other writes."""
    return all(map(is_exchange, contended_tensors(kernel))) and all(map(_keeps_rows_apart, kernel.walk()))


def _keeps_rows_apart(op: Operation) -> bool:
    tall = list(filter(_has_rows, tiles_of(op)))
    if isinstance(op, pto.TTransOp | pto.TColSumOp | pto.TColMaxOp):
        return not tall
    if isinstance(op, pto.TStoreOp) and pto.pipe_of(op) is pto.Pipe.MTE3 and not tall:
        return False
    return not isinstance(op, pto.SubblockOp) and all(tile_of(x).valid[0] % SUBBLOCKS == 0 for x in tall)
