"""The body of a launch while it is built from whole-tensor ops."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.config import options_of
from tilec.dialects.tile import IndexLike
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.passes.tile.tiling.driver import Tiler
from tilec.passes.tile.tiling.interface import AxisReductionTiling, Blocks, ReductionTiling
from tilec.passes.tile.tiling.windows import (
    Window,
    before_splitting,
    block_shape,
    is_on_tiles,
    oriented,
    row_axis_in,
    wide_axes,
)
from tilec.passes.tile.whole_ops import is_pending


@dataclass(frozen=True)
class Chunks:
    """How much of a reduced axis one block holds."""

    rows: int = 1
    columns: int = 1
    depth: int = 1
    """Along the K of a product."""


class Body(Tiler):
    """Loads the windows of tensors in DRAM, and computes all others. A block may be wider than its value's type."""

    on_blocks: ClassVar[bool] = False

    def __init__(self, builder: Builder, granule: int, chunks: Chunks) -> None:
        super().__init__(builder)
        self.granule = granule
        self.chunks = chunks

    def branch(self) -> Body:
        """A body for one side of an `scf.if`, whose blocks the other side must not see."""
        return Body(self.builder, self.granule, self.chunks)

    def fetch(self, value: SSAValue, window: Window) -> SSAValue | None:
        if is_pending(value.owner):
            return None
        name, (value, window) = self.name_for(value), self._under_view(value, window)
        row_axis = row_axis_in(value, window, self.granule)
        steps = (1 if row_axis is None else window[row_axis].step, window[-1].step if window else 1)
        load = tile.LoadOp(value, [segment.start for segment in window], block_shape(window), row_axis, steps)
        return self.builder.value(load, name)

    def step_size(self, reduction: ReductionTiling[Any], window: Window) -> int:
        if not isinstance(reduction, AxisReductionTiling):
            return self.chunks.depth
        if len({*wide_axes(window)} - {reduction.axis}) == 2:
            return 1  # both sides of the block are taken, so whole blocks are combined one by one
        return self.chunks.columns if reduction.is_along_rows else self.chunks.rows

    def name_for(self, value: SSAValue) -> str | None:
        return value.name_hint and f"{value.name_hint}_block"

    def store(self, block: Formula, tensor: SSAValue, window: Window) -> None:
        narrow = oriented(block.cast(tile.element_of(tensor)), window)
        tensor, window = self._under_view(tensor, window)
        row_axis = row_axis_in(tensor, window, self.granule)
        self.builder.insert(tile.StoreOp(narrow.value, tensor, [each.start for each in window], row_axis))

    def _under_view(self, tensor: SSAValue, window: Window) -> tuple[SSAValue, Window]:
        """The same block of the tensor under a view, if it is whole tiles there. So that tensor can be tiled."""
        if (
            self.granule == 1
            or not isinstance(view := tensor.owner, tile.ViewOp)
            or not options_of(view).tuned
        ):
            return tensor, window
        merged = before_splitting(window, tile.shape_of(tensor), tile.shape_of(view.base))
        is_same = merged and block_shape(merged) == block_shape(window) and is_on_tiles(merged, self.granule)
        return (view.base, merged) if merged and is_same else (tensor, window)

    def only_if(
        self, flag: IndexLike, state: Blocks, step: Callable[[list[Formula]], Blocks]
    ) -> list[Formula]:
        """Run `step` if `flag` is 1, and load nothing for it if that is 0."""
        return self.repeat(0, flag, state, lambda _, state: step(state), "once", hoist=False)
