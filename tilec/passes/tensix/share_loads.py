"""Finds the loads that several cores make alike, so that one core can read for all."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter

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
    """Marks each held load as `shared` by the rows, the columns, neighbours in a row, or all of a rectangle of cores.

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
                if sharers := _sharers(arguments, *rectangle):
                    hold.set(shared=sharers)


def _sharers(arguments: list[tensix.RuntimeArgOp], rows: range, columns: range) -> Sharers | None:
    def agree(group: Callable[[tensix.Core], object]) -> bool:
        pairs = ({(group(core), value) for core, value in each.by_core().items()} for each in arguments)
        return all(len(each) == len(dict(each)) for each in pairs)

    in_row, in_column = len(columns) > 1 and agree(itemgetter(0)), len(rows) > 1 and agree(itemgetter(1))
    if in_row or in_column:
        return Sharers.ALL if in_row and in_column else Sharers.COLUMN if in_column else Sharers.ROW
    for team in (Sharers.QUAD, Sharers.PAIR):
        span = team.span or 1
        if len(columns) % span == 0 and agree(
            lambda core, span=span: (core[0], (core[1] - columns.start) // span)
        ):
            return team
    return None


def _is_worth_a_handshake(load: tile.LoadOp) -> bool:
    """A row-major block travels in slots of 32 rows, which a vector would leave all but empty."""
    shape = tile.shape_of(load.result)
    return is_tiled(load) or (min(shape) > 1 and math.prod(shape) >= TILE * TILE)
