"""Gathers and scatters: a block is moved for each index, which is looked up as the launch runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.dialects.tile.indexing import IndirectOp
from tilec.ir.formulas import Formula
from tilec.passes.tile.tiling.body import Body
from tilec.passes.tile.tiling.driver import Tiler
from tilec.passes.tile.tiling.interface import TILINGS, Blocks, Read, Tiling
from tilec.passes.tile.tiling.launches import Output
from tilec.passes.tile.tiling.windows import Segment, Unreachable, Window, with_segment


def _indexed(tiler: Tiler, op: IndirectOp, window: Window) -> Window:
    """A window at one of the indices, as a window of the whole tensor."""
    if window[op.axis].size > 1:
        raise Unreachable
    lookup = tile.LookupOp(op.operands[1], [window[op.axis].start, 0], below=op.below)
    return with_segment(window, op.axis, Segment(Index.of(tiler.builder.value(lookup, "index"))))


@TILINGS.on(tile.GatherOp)
class GatherTiling(Tiling[tile.GatherOp]):
    def reads(self, window: Window) -> Sequence[Read]:
        return []

    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        return [tiler.block(self.op.input, _indexed(tiler, self.op, window))]


@dataclass(frozen=True, kw_only=True)
class Scattered(Output):
    """The updates of a scatter. One work item takes all the indices in turn, since two may be equal."""

    op: tile.ScatterOp

    @property
    def shape(self) -> tile.Shape:
        return tuple(1 if axis == self.op.axis else size for axis, size in enumerate(self.op.shape))

    @property
    def reaches_far_edges(self) -> bool:
        return True

    def write(self, body: Body, window: Window, frame: Sequence[int], block: Formula | None = None) -> None:
        def update(at: Index, state: list[Formula]) -> list[Formula]:
            source = with_segment(window, self.op.axis, Segment(at))
            body.store(body.block(self.value, source), self.tensor, _indexed(body, self.op, source))
            return state

        body.repeat(0, self.op.selected_shape[self.op.axis], [], update, "update")
