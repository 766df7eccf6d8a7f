"""Launches with no matrix product: elementwise work, rearrangements and reductions."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.ir.formulas import Formula
from tilec.passes.tile.target import MapProblem
from tilec.passes.tile.tiling.body import Body, Chunks
from tilec.passes.tile.tiling.interface import axis_reduction
from tilec.passes.tile.tiling.launches import Axis, Launcher, Output
from tilec.passes.tile.tiling.windows import NeedsRows, Segment, Unreachable, Window, with_segment
from tilec.passes.tile.whole_ops import long_axes
from tilec.support.rounding import round_up

_ENOUGH_ROWS = 32


def frame_of(output: Output, anchors: Sequence[tile.TensorOp]) -> tile.Shape:
    """The shape to iterate over: that of a product or reduction if only unit axes tell the two apart."""
    shape = output.shape
    same = (op.shape for op in reversed(anchors) if long_axes(op.shape) == long_axes(shape))
    return next(same, shape)


@dataclass
class MapLaunch:
    launcher: Launcher
    output: Output
    ops: Sequence[tile.TensorOp]
    inputs: Sequence[SSAValue]

    def __post_init__(self) -> None:
        reductions = [each for each in map(axis_reduction, self.ops) if each is not None]
        self.frame = frame_of(self.output, [each.op for each in reductions])
        self.row_widths = [each.extent for each in reductions if each.is_along_rows]
        self.heights = [each.extent for each in reductions if not each.is_along_rows]

    def build(self, last_resort: bool) -> bool:
        """Build the launch, unless no block fits. As a `last_resort`, any block that can be loaded will do."""
        blocked: Unreachable = Unreachable()
        for row_axis, wide in self._orientations(last_resort):
            if isinstance(blocked, NeedsRows) and not wide:
                break  # a row-major copy beats blocks of one column
            try:
                return self._build_along(row_axis, wide, last_resort)
            except Unreachable as error:
                blocked = blocked if isinstance(blocked, NeedsRows) else error
        raise blocked

    def _orientations(self, last_resort: bool) -> Iterator[tuple[int | None, bool]]:
        """The axis along which a block's rows may run, and whether it spans the last axis; best first."""
        axes = [*reversed(range(len(self.frame) - 1)), None]
        axes.sort(key=lambda axis: -min(self._rows(axis), _ENOUGH_ROWS))
        if self.heights and math.prod(self.frame[:-1]) <= self.launcher.limits.cores:
            # Each row then has a core, which loads all the terms of its reduction at once.
            axes.sort(key=lambda axis: axis is not None)
        for wide in (True, False) if last_resort else (True,):
            yield from ((axis, wide) for axis in axes)

    def _rows(self, row_axis: int | None) -> int:
        """With no long axis of the result to run along, the rows are free for a reduction."""
        rows = 1 if row_axis is None else self.frame[row_axis]
        return rows if rows > 1 else max(self.heights, default=1)

    def _build_along(self, row_axis: int | None, wide: bool, last_resort: bool) -> bool:
        columns = max([*self.frame[-1:], *self.row_widths, 1]) if wide else 1
        problem = MapProblem(
            math.prod(size for axis, size in enumerate(self.frame[:-1]) if axis != row_axis),
            self._rows(row_axis),
            columns,
            tuple(map(tile.type_of, self.inputs)),
            tuple(tile.type_of(each.tensor) for each in (self.output, *self.output.siblings)),
            bool(self.heights),
            bool(self.row_widths),
        )
        sizes = (1, 1)
        for sizes in self._sizes(problem):
            if self.launcher.attempt(lambda sizes=sizes: self._launch(row_axis, wide, *sizes)):
                return True
        return last_resort and self.launcher.attempt(lambda: self._launch(row_axis, wide, *sizes), force=True)

    def _sizes(self, problem: MapProblem) -> Iterator[tuple[int, ...]]:
        limits = self.launcher.limits
        proposals = list(self.launcher.target.map_blocks(problem))
        if problem.reduces_columns and problem.columns <= limits.max_block[1]:
            # A row that stays on chip is read once, however many reductions pass over it.
            whole_row = round_up(problem.columns, limits.granule)
            heights = self.launcher.then_halved([proposals[0][:1]], [problem.rows])
            yield from ((rows, whole_row) for (rows,) in heights)
        yield from self.launcher.then_halved(proposals, (problem.rows, problem.columns))

    def _launch(self, row_axis: int | None, wide: bool, rows: int, columns: int) -> None:
        frame, last = self.frame, len(self.frame) - 1
        sizes = {row_axis: rows, last: columns if wide else 1}
        axes = [Axis(extent, sizes.get(axis, 1)) for axis, extent in enumerate(frame)]
        # The item that reduced a row also writes all of it.
        streams = bool(self.row_widths and axes and axes[last].count > 1)
        if streams:
            axes[last] = Axis(1)
        names = {row_axis: "row", last: "column"}
        launched = [axis for axis in range(len(frame)) if axes[axis].count > 1 or axis in names]
        counts = {names.get(axis, f"batch{axis}"): axes[axis].count for axis in launched} or {"item": 1}

        def build(body: Body, window: Window) -> None:
            def write(segment: Segment, state: list[Formula]) -> list[Formula]:
                self.output.write(body, with_segment(window, last, segment), frame)
                return state

            if streams:
                body.sweep(frame[last], sizes[last], [], write, "chunk")
            else:
                self.output.write(body, window, frame)

        with self.launcher.launch(counts) as (builder, given):
            indices = [given[launched.index(a)] if a in launched else Index() for a in range(len(frame))]
            exact = not self.output.reaches_far_edges
            self.launcher.at_edges(builder, axes, indices, build, Chunks(rows, columns), exact)


def fill_with_zeros(launcher: Launcher, tensor: SSAValue) -> None:
    zeros = launcher.host.insert(tile.FillOp(0, tensor.type))
    MapLaunch(launcher, Output.whole(zeros.result, tensor), [zeros], []).build(last_resort=True)
