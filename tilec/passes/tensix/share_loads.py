"""Finds the loads that several cores make alike, so that one core can read for all."""

import math
from collections import defaultdict
from dataclasses import dataclass

from tilec.dialects import stage, tensix, tile
from tilec.dialects.config import options_of
from tilec.dialects.stage import Sharers
from tilec.hardware.tensix import TILE
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.utils.blocks import is_tiled, updated_tensors
from tilec.passes.tensix.utils.indices import controls_of, sources_of
from tilec.passes.tensix.utils.kernel_pass import KernelPass


@dataclass(frozen=True)
class ShareLoadsPass(KernelPass):
    """Marks each held load as `shared` by the rows, the columns or all of a rectangle of cores.

    Cores share a load if they agree on every runtime argument that its origin, and the loops
    around it, depend on. A line of one core shares nothing: a multicast to nobody would hang.
    """

    name = "tensix-share-loads"

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        rectangle, *others = kernel.cores.rectangles
        if others or not options_of(kernel).tuned or updated_tensors(kernel):
            return
        for hold in ops_in(kernel, stage.HoldOp):
            if isinstance(load := hold.input.owner, tile.LoadOp) and _is_worth_a_handshake(load):
                sources = sources_of(*load.index_operands, *controls_of(load))
                arguments = [each.owner for each in sources if isinstance(each.owner, tensix.RuntimeArgOp)]
                in_row, in_column = (
                    len(rectangle[1 - axis]) > 1 and all(_depends_only_on(axis, each) for each in arguments)
                    for axis in (0, 1)
                )
                if in_row or in_column:
                    sharers = Sharers.COLUMN if in_column else Sharers.ROW
                    hold.set(shared=Sharers.ALL if in_row and in_column else sharers)


def _is_worth_a_handshake(load: tile.LoadOp) -> bool:
    """A row-major block travels in slots of 32 rows, which a vector would leave all but empty."""
    shape = tile.shape_of(load.result)
    return is_tiled(load) or (min(shape) > 1 and math.prod(shape) >= TILE * TILE)


def _depends_only_on(axis: int, argument: tensix.RuntimeArgOp) -> bool:
    """Whether `argument` is a function of the core's row (axis 0) or column (axis 1)."""
    by_line: defaultdict[int, set[int]] = defaultdict(set)
    for core, value in argument.by_core().items():
        by_line[core[axis]].add(value)
    return all(len(values) == 1 for values in by_line.values())
