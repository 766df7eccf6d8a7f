"""Attention for a few queries, as in decoding: cores share out the keys, and a second launch joins their parts."""

from __future__ import annotations

import math
from dataclasses import dataclass

from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.ir.formulas import Formula
from tilec.passes.tile.tiling.attention import State, Walk, normalised
from tilec.passes.tile.tiling.body import Body, Chunks
from tilec.passes.tile.tiling.launches import Axis, Launcher, batch_counts, batch_indices
from tilec.passes.tile.tiling.masking import TileMasks, graph_for, run_time_mask
from tilec.passes.tile.tiling.windows import Segment, Window
from tilec.support.diagnostics import remark
from tilec.support.rounding import ceil_div

_FEWEST_GRANULES, _FEWEST_PARTS = 8, 2
"""With fewer keys, or idle cores, the second launch costs more than it saves."""
_LONGEST_STEP = 4


@dataclass
class SplitKeys:
    """Part p of n takes steps p, p + n and so on, so that a cache which is partly used still loads all cores."""

    launcher: Launcher
    op: tile.AttentionOp
    keys: Axis
    parts: int

    @staticmethod
    def of(launcher: Launcher, op: tile.AttentionOp) -> SplitKeys | None:
        """None unless splitting pays."""
        limits, options, length = launcher.limits, launcher.options, tile.shape_of(op.keys)[-2]
        granules, parts = length // limits.granule, limits.cores // math.prod(op.shape[:-2])
        is_plain = op.where is None and (op.mask is None or op.bias or run_time_mask(op))
        is_free = options.tuned and not (options.block or options.order or op.order or op.split_k)
        if not (is_plain and is_free) or op.shape[-2] > limits.granule:
            return None
        if granules < _FEWEST_GRANULES or parts < _FEWEST_PARTS or not limits.splits_reductions:
            return None
        parts = min(parts, limits.granule)  # So they are joined in one block.
        keys = Axis(length, min(ceil_div(granules, parts), _LONGEST_STEP) * limits.granule)
        return SplitKeys(launcher, op, keys, min(parts, length // keys.size))

    def build(self) -> Formula | None:
        """Build the first launch, and give the result in terms of what it stores. None if it does not fit."""
        if not self.launcher.attempt(self._launch):
            return None
        remark(f"tile.attention splits its keys into {self.parts} parts, since the queries are few", self.op)
        peaks, totals, blends = (Formula(tensor, self.launcher.host) for tensor in self.partials)
        shares = (peaks - peaks.reduce("max", -2)).apply(tile.ExpOp)
        joined = normalised((totals * shares).reduce("sum", -2), (blends * shares).reduce("sum", -2))
        return joined.reshape(self.op.shape)

    def _launch(self) -> None:
        launcher, op, (*batch, queries, channels) = self.launcher, self.op, self.op.shape
        element = tile.compute_type(tile.element_of(op.result))
        self.partials: list[SSAValue] = [
            launcher.host.value(
                tile.AllocOp(tile.tensor((*batch, queries, self.parts, width), element)), name
            )
            for name, width in (("peaks", 1), ("totals", 1), ("blends", channels))
        ]
        graph = graph_for(op, (queries, self.keys.extent, 1), (queries, self.keys.size, 1), "row")
        masks = TileMasks.of(launcher, op, graph) if run_time_mask(op) else None
        with launcher.launch(batch_counts(batch) | {"part": self.parts}) as (builder, indices):
            plane = (*map(Segment, batch_indices(batch, indices)), Segment(size=queries))
            body = Body(builder, launcher.limits.granule, Chunks())
            state = self._walk(body, (*plane, Segment(size=channels)), indices[-1], masks)
            for block, tensor in zip(state, self.partials, strict=True):
                body.store(block, tensor, (*plane, Segment(indices[-1]), Segment(size=block.shape[1])))

    def _walk(self, body: Body, window: Window, part: Index, masks: TileMasks | None) -> State:
        walk, builder = Walk(body, self.op, window), body.builder
        whole, rest = divmod(self.keys.extent, self.keys.size)

        def visit(column: Index, keys: Segment, state: State) -> State:
            def once(state: State) -> State:
                return walk.step(
                    keys, state, masks and masks.block(body, None, walk.queries, keys, walk.batch)
                )

            return body.only_if(masks.is_needed(builder, Index(), column) if masks else 1, state, once)

        def step(turn: Index, state: State) -> State:
            column = turn * self.parts + part
            return visit(column, self.keys.segment(column), state)

        turns = Index(whole // self.parts)
        if whole % self.parts:
            turns = builder.divide(Index(whole + self.parts - 1) - part, self.parts)
        state = body.repeat(0, turns, walk.start(), step, "key")
        if not rest:
            return state
        tail, is_last = Segment(Index(whole * self.keys.size), rest), builder.divide(part + 1, self.parts)
        return body.only_if(is_last, state, lambda state: visit(Index(whole), tail, state))
