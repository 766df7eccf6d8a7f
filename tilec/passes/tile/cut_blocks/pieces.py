"""Pieces of the old launch's blocks in the new one: which can be had within the limits, and from where."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import scf
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, OpResult, SSAValue

from tilec.dialects import tile
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.passes.tile.cut_blocks.scratch import Scratch
from tilec.passes.tile.cut_blocks.shapes import Shape, holds, longest, multiplies
from tilec.passes.tile.target import BlockLimits
from tilec.passes.tile.tiling.driver import Tiler
from tilec.passes.tile.tiling.interface import TILINGS, Blocks, Read, ReductionTiling, tiling_of
from tilec.passes.tile.tiling.windows import Segment, Window, block_shape, window_at_origin
from tilec.support.diagnostics import position_of
from tilec.support.recursion import Recursive, trampoline


def is_block(value: SSAValue) -> bool:
    return isinstance(value.type, TensorType)


class Pieces(Tiler):
    """Takes pieces from the blocks that are resident or in scratch, and computes the others."""

    def __init__(self, launch: tile.LaunchOp, limits: BlockLimits) -> None:
        super().__init__(Builder.at_end(launch.body.block, position_of(launch)))
        self.launch = launch
        self.limits = limits
        self.resident: dict[SSAValue, SSAValue] = {}
        self.scratch: dict[SSAValue, Scratch] = {}
        self.cheap: set[SSAValue] = set()
        """The blocks of which any window can be computed again for no more than a load."""
        self.allocated: list[OpResult] = []
        self._accepted: dict[tuple[SSAValue, Shape], bool] = {}

    def has(self, value: SSAValue) -> bool:
        return value in self.resident or value in self.scratch

    def fetch(self, value: SSAValue, window: Window) -> SSAValue | None:
        if value in self.resident:
            if block_shape(window) == tile.shape_of(value):
                return self.resident[value]
            if value in self.cheap and trampoline(self._can_compute(value, block_shape(window))):
                return None
            if value not in self.scratch:
                self._spill(value)
        return self.scratch[value].load(self.builder, window) if value in self.scratch else None

    def _spill(self, value: SSAValue) -> None:
        block = self.resident[value]
        scratch = self.scratch[value] = self.new_scratch(value)
        scratch.store(Builder.after_definition(block), block, window_at_origin(tile.shape_of(value)))

    def new_scratch(self, value: SSAValue) -> Scratch:
        scratch = Scratch(self.launch, value, self.limits)
        self.allocated.append(scratch.tensor)
        return scratch

    def forget(self) -> None:
        super().forget()
        self._accepted.clear()

    def step_size(self, reduction: ReductionTiling[Any], window: Window) -> int:
        def accepts(depth: int) -> bool:
            return trampoline(self._accepts_step(reduction, block_shape(window), depth))

        return longest(reduction.extent, self.limits.granule, accepts)

    def accepts(self, value: SSAValue, shape: Shape) -> bool:
        """Whether a window of this shape can be had with every block on the way within the limits."""
        return trampoline(self._accepts([Read(value, window_at_origin(shape))]))

    def _accepts(self, reads: Sequence[Read]) -> Recursive[bool]:
        for value, shape in ((read.value, block_shape(read.window)) for read in reads):
            if (value, shape) not in self._accepted:
                self._accepted[value, shape] = holds(self.limits, shape, tile.element_of(value)) and (
                    self.has(value) or (yield self._can_compute(value, shape))
                )
            if not self._accepted[value, shape]:
                return False
        return True

    def _can_compute(self, value: SSAValue, shape: Shape) -> Recursive[bool]:
        if not isinstance(op := value.owner, Operation):
            return True
        tiling = tiling_of(op)
        if not (yield from self._accepts(tiling.reads(window_at_origin(shape)))):
            return False
        if not isinstance(tiling, ReductionTiling):
            return True
        return (yield from self._accepts_step(tiling, shape, min(tiling.extent, self.limits.granule)))

    def _accepts_step(self, reduction: ReductionTiling[Any], shape: Shape, depth: int) -> Recursive[bool]:
        op = reduction.op
        if isinstance(op, tile.MatmulOp) and not multiplies(
            self.limits, *shape, depth, tile.element_of(op.lhs)
        ):
            return False
        return (yield from self._accepts(reduction.step_reads(window_at_origin(shape), Segment(size=depth))))


@TILINGS.on(scf.ForOp)
class AccumulatingLoopTiling(ReductionTiling[scf.ForOp]):
    """A loop that does nothing but add products to one accumulator runs again for each window of the sum."""

    @property
    def extent(self) -> int:
        """The loop is never split: all its iterations are one step."""
        return 1

    def reads(self, window: Window) -> Sequence[Read]:
        return [Read(self.op.iter_args[0], window)]

    def step_reads(self, window: Window, segment: Segment) -> Sequence[Read]:
        terminator = self.op.body.block.last_op
        assert terminator is not None
        return [Read(terminator.operands[0], window)]

    def initial(self, tiler: Tiler, window: Window) -> Blocks:
        return [tiler.read(read) for read in self.reads(window)]

    def step(self, tiler: Tiler, window: Window, segment: Segment, totals: Blocks) -> Blocks:
        op, builder, (index, partial_sum) = self.op, tiler.builder, self.op.body.block.args
        start, stop, step = map(tiler.scalar, (op.lb, op.ub, op.step))
        with (
            builder.loop(
                stop, start=start, step=step, carried=[totals[0].value], name=index.name_hint
            ) as loop,
            tiler.scope(),
        ):
            tiler.scalars[index] = loop.index
            for inner in op.body.ops:
                if inner.results and not any(map(is_block, inner.results)):
                    builder.insert(inner.clone(tiler.scalars))
            tiler.remember(partial_sum, window, Formula(loop.carried[0], builder))
            loop.carried = [tiler.read(read).value for read in self.step_reads(window, segment)]
        return [Formula(loop.results[0], builder)]
