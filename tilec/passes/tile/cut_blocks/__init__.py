"""Cuts blocks that are too large for the target into loops over pieces that fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.ir.rewriting import ops_in
from tilec.passes.tile.cut_blocks.cutter import cut_launch
from tilec.passes.tile.target import AS_GIVEN, BlockLimits, BlockTarget, target_of
from tilec.support.diagnostics import remark

_WORD_BYTES = 4
_LEAST_USEFUL_BYTES = 256


@dataclass(frozen=True)
class CutBlocks(ModulePass):
    """Cut the blocks of each launch that the target cannot hold into loops over pieces that it can.

    The launch keeps its work items and its loops. A piece of a block is computed where it is needed, from
    pieces of its operands. What would be costly or wrong to recompute goes through scratch in DRAM.
    """

    name = "tile-cut-blocks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = target_of(op)
        for launch in ops_in(op, tile.LaunchOp):
            if AS_GIVEN not in launch.attributes and not target.fits(launch):
                _cut_to_fit(launch, target)


def _cut_to_fit(launch: tile.LaunchOp, target: BlockTarget) -> None:
    """If nothing fits, the launch stays as it is and the back end says what it lacks."""
    for limits in _ever_tighter(target.limits, launch):
        cut, scratch = cut_launch(launch, limits)
        if target.fits(cut):
            through = f", through {sum(tile.bytes_of(s) for s in scratch):,} B of scratch" * bool(scratch)
            remark(f"blocks too large for {target.chip.name} are cut into pieces{through}", launch)
            Rewriter.erase_op(launch)
            return
        Rewriter.erase_op(cut)
        for tensor in scratch:
            for op in [*(use.operation for use in tensor.uses), tensor.op]:
                Rewriter.erase_op(op)


def _ever_tighter(limits: BlockLimits, launch: tile.LaunchOp) -> Iterator[BlockLimits]:
    """The target's own limits, then smaller and smaller blocks, for when too many are live at once."""
    yield limits
    types = (type for op in launch.walk() for type in op.result_types if isinstance(type, TensorType))
    largest = min(max(map(tile.bytes_of, types), default=0), limits.max_block_bytes, limits.local_bytes)
    least = max(limits.granule**2 * _WORD_BYTES, _LEAST_USEFUL_BYTES)
    for halvings in reversed(range(((largest - 1) // least).bit_length() if largest else 0)):
        yield replace(limits, max_block_bytes=least << halvings)
