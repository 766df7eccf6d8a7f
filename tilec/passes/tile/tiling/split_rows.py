"""Launches whose rows are too few for the cores, and long enough to share out."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import bf16

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.passes.tile.tiling.body import Body, Chunks
from tilec.passes.tile.tiling.interface import axis_reduction
from tilec.passes.tile.tiling.launches import Axis, Launcher, Output, batch_counts, batch_indices
from tilec.passes.tile.tiling.primitives import ReduceTiling
from tilec.passes.tile.tiling.windows import Segment, Window, reshaped
from tilec.passes.tile.whole_ops import is_pending, long_axes
from tilec.support.diagnostics import remark
from tilec.support.rounding import ceil_div

_WORTH_A_LAUNCH = 32
"""Granules along a row. One core works through these in about the time that one more launch takes."""
_SHORTEST, _LONGEST = 4, 32
"""Granules in a part. Every core combines all the parts, so short ones gain nothing."""
_FEWEST_PARTS = 4


@dataclass
class SplitRows:
    """Each reduction gets a launch that reduces parts of the rows. Whoever needs its result combines the parts."""

    launcher: Launcher
    axes: list[Axis]
    reductions: list[tile.ReduceOp]
    """Those to split. Each core repeats any others over the whole row."""
    is_narrow: bool
    """Whether the parts may be rounded to bf16, which lets the launches around them relax too."""

    @staticmethod
    def of(launcher: Launcher, output: Output, ops: Sequence[tile.TensorOp]) -> SplitRows | None:
        """None unless splitting pays."""
        found, limits = [each for each in map(axis_reduction, ops) if each], launcher.limits
        reductions = [each.op for each in found if isinstance(each, ReduceTiling) and each.is_along_rows]
        shapes = {tile.shape_of(op.input) for op in reductions}
        if len(shapes) != 1 or len(reductions) < len(found) or not launcher.options.tuned:
            return None
        ((*leading, length),), granule = shapes, limits.granule
        row_axis = max((axis for axis, size in enumerate(leading) if size > 1), default=None)
        axes = [Axis(size, granule if axis == row_axis else 1) for axis, size in enumerate(leading)]
        parts, granules = limits.cores // math.prod(axis.count for axis in axes), ceil_div(length, granule)
        if parts < _FEWEST_PARTS or not limits.splits_reductions:
            return None
        if granules < _WORTH_A_LAUNCH * (len(reductions) + 1):
            # Approximate sums are cheap enough for every core to repeat, unless their terms are exps.
            size = ceil_div(granules, min(parts, _LONGEST)) * granule
            is_worth_it = (
                launcher.options.approximate
                and granules > 2 * _SHORTEST
                and not any(isinstance(op, tile.ExpOp) for op in ops)
            )
            return SplitRows(launcher, [*axes, Axis(length, size)], [], False) if is_worth_it else None
        ends = (output.tensor, *(x for op in ops for x in op.operands if not is_pending(x.owner)))
        is_smooth = not any(isinstance(op, tile.CompareOp | tile.IotaOp | tile.FloorOp) for op in ops)
        is_narrow = (
            launcher.options.approximate and is_smooth and all(tile.element_of(x) == bf16 for x in ends)
        )
        each_core = ceil_div(granules, parts)
        size = max(ceil_div(each_core, ceil_div(each_core, _LONGEST)), _SHORTEST)
        return SplitRows(launcher, [*axes, Axis(length, size * granule)], reductions, is_narrow)

    def reduce_parts(self, op: tile.ReduceOp) -> Formula | None:
        """Build the launch for one reduction, and give its result in terms of the parts. None if no block fits."""
        parts, rows = self.axes[-1].count, long_axes(op.shape) or [1]
        element = bf16 if self.is_narrow else tile.compute_type(tile.element_of(op.result))
        partials = self.launcher.host.value(tile.AllocOp(tile.tensor((parts, *rows), element)), "partials")

        def reduce(body: Body, window: Window, part: Index) -> None:
            kept = (*window[:-1], Segment())
            (total,) = ReduceTiling(op).step(body, kept, window[-1], [])
            body.store(total, partials, (Segment(part), *reshaped(kept, op.shape, rows)))

        if not self._attempt(reduce, exact=True):
            return None
        remark(f"{op.name} is split into {parts} parts of each row, since the rows are few", op)
        return Formula(partials, Builder.before(op)).widened().reduce(op.kind.data, 0).reshape(op.shape)

    def write(self, output: Output) -> bool:
        """Build the last launch over the same parts, if `output` has whole rows."""
        frame = tuple(axis.extent for axis in self.axes)
        return long_axes(output.shape) == long_axes(frame) and self._attempt(
            lambda body, window, _: output.write(body, window, frame), exact=not output.reaches_far_edges
        )

    def _attempt(self, build: Callable[[Body, Window, Index], None], exact: bool) -> bool:
        launcher, (*leading, parts) = self.launcher, [axis.count for axis in self.axes]

        def launch() -> None:
            with launcher.launch(batch_counts(leading) | {"part": parts}) as (builder, indices):
                launcher.at_edges(
                    builder,
                    self.axes,
                    [*batch_indices(leading, indices), indices[-1]],
                    lambda body, window: build(body, window, indices[-1]),
                    Chunks(parts, self.axes[-1].extent),
                    exact,
                )

        return launcher.attempt(launch)
