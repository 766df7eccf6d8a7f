"""Attention with an online softmax: a block of queries walks over tiles of keys, and no score is stored."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from contextlib import contextmanager
from functools import partial
from typing import cast

import numpy as np
from xdsl.dialects.builtin import UnitAttr, bf16
from xdsl.ir import Operation, SSAValue

from tilec.dialects import tile
from tilec.dialects.config import options_of
from tilec.dialects.tile import Index
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.passes.tile.target import IN_TEAMS
from tilec.passes.tile.tiling.attention_policy import AttentionPlan, Walks, plans, team_size
from tilec.passes.tile.tiling.body import Body, Chunks
from tilec.passes.tile.tiling.launches import Axis, Launcher, Output, batch_counts, batch_indices, unravelled
from tilec.passes.tile.tiling.maps import fill_with_zeros
from tilec.passes.tile.tiling.masking import (
    TileMasks,
    insert_graph,
    look_up,
    run_time_mask,
    table,
)
from tilec.passes.tile.tiling.primitives import batched
from tilec.passes.tile.tiling.windows import Segment, Window
from tilec.support.diagnostics import Error, remark

# The running maximum starts above any masked score. Both are finite, so that a row with no key so far
# computes exp(a large negative) = 0, where infinities would give exp(-inf + inf) = NaN.
_NO_SCORE_YET, _MASKED_SCORE = -1e30, -2e30
_LEAST_SCALE = 1e-6  # by which a masked score can be divided in f32

State = list[Formula]
"""Per query: the largest score so far, the sum of weights, and the weighted sum of values."""


def _adds_mask(op: tile.AttentionOp) -> bool:
    """That is far cheaper than choosing, but lets an infinite score through."""
    return options_of(op).approximate and run_time_mask(op) is None


def normalised(total: Formula, blend: Formula) -> Formula:
    """A row with any key has a total of about 1 or more, so the floor only turns an empty row's 0 / 0 into 0."""
    return blend * total.apply(tile.MaximumOp, 0.5).apply(tile.ReciprocalOp)


class Walk:
    """One block of queries on its way over the keys."""

    def __init__(self, body: Body, op: tile.AttentionOp, window: Window, scales_in_exp: bool = False) -> None:
        self.body, self.op, self.window = body, op, window
        self.batch, self.queries, self.channels = window[:-2], window[-2], window[-1]
        self.depth = Segment(size=tile.shape_of(op.keys)[-1])
        self.element = tile.compute_type(tile.element_of(op.result))
        self.query_block = self._block(op.queries, self.queries, self.depth)
        self.scale, self.carried, self.adds_mask = op.scale, self.element, _adds_mask(op)
        self.masks_first = (
            scales_in_exp and op.bias is None and not self.adds_mask and _LEAST_SCALE < op.scale < 1
        )
        if options_of(op).approximate:
            # f16 has no room for the lowest score. Scaling the queries saves a pass over the scores.
            self.carried = bf16 if tile.element_of(op.result) == bf16 else self.element
            scaled = self.query_block.cast(self.element) * op.scale
            self.query_block, self.scale = scaled.cast(self.query_block.element), 1

    def start(self) -> State:
        column = (self.queries.size, 1)
        starts = {
            "peak": self.body.fill(_NO_SCORE_YET, column, self.element),
            "total": self.body.fill(0, column, self.element),
            "blend": self.body.fill(0, (self.queries.size, self.channels.size), self.element),
        }
        return [block.cast(self.carried).named(name) for name, block in starts.items()]

    def step(self, keys: Segment, state: State, mask: Formula | None = None) -> State:
        op, (peak, total, blend) = self.op, map(Formula.widened, state)
        scores = self._product(self.query_block, self._block(op.keys, keys, self.depth).transposed())
        if mask is not None and self.masks_first:
            scores, mask = scores.where(mask.cast(self.element), _MASKED_SCORE / self.scale), None
        scores = scores if self.scale == 1 else scores * self.scale
        if op.bias is not None:
            bias = self._block(op.bias, self.queries, keys).cast(self.element)
            # The lowest finite bias must not drown in the running maximum, as -inf does.
            scores = scores + bias.apply(tile.MaximumOp, _NO_SCORE_YET).where(
                bias.compare("ne", -math.inf, self.element), _MASKED_SCORE
            )
        if mask is not None:
            mask = mask.cast(self.element)
            scores = scores + mask if self.adds_mask else scores.where(mask, _MASKED_SCORE)
        new_peak = peak.apply(tile.MaximumOp, scores.named("scores").reduce("max", 1))
        new_peak = new_peak.cast(self.carried).widened().named("new_peak")
        weights = (scores - new_peak).apply(tile.ExpOp).named("weights")
        decay = (peak - new_peak).apply(tile.ExpOp).named("decay")
        values = self._block(op.values, keys, self.channels)
        new_total = total * decay + weights.reduce("sum", 1)
        new_blend = blend * decay + self._product(weights.cast(values.element), values)
        return [block.cast(self.carried) for block in (new_peak, new_total, new_blend)]

    def finish(self, state: State, output: Output) -> None:
        output.write(self.body, self.window, self.op.shape, normalised(*map(Formula.widened, state[1:])))

    def _block(self, operand: SSAValue, rows: Segment, columns: Segment) -> Formula:
        return self.body.read(batched(operand, (*self.batch, rows, columns)))

    def _product(self, lhs: Formula, rhs: Formula) -> Formula:
        return self.body.build(tile.MatmulOp(lhs.value, rhs.value, self.element))


class AttentionLaunch:
    def __init__(self, launcher: Launcher, output: Output, op: tile.AttentionOp) -> None:
        self.launcher, self.output, self.op = launcher, output, op
        self.batch = op.shape[:-2]

    def build(self) -> None:
        """Build the launch with the first plan that fits, or else with the smallest, to be cut further."""
        launcher, op = self.launcher, self.op
        if op.split_k is not None:
            raise Error(
                "attention is not split along K: a row's keys share one softmax", op, fix="drop split_k"
            )
        launcher.check_given_block(op)
        forced = launcher.options.block is not None
        candidates = plans(launcher, op)
        plan = next(candidates)
        while not launcher.attempt(partial(self._launch, plan), forced):
            smaller = next(candidates, None)
            plan, forced = smaller or plan, smaller is None
        remark(str(plan), op)

    def _launch(self, plan: AttentionPlan) -> None:
        self.queries = Axis(self.op.shape[-2], plan.tile[0])
        self.keys = Axis(tile.shape_of(self.op.keys)[-2], plan.tile[1])
        if plan.walks is None:
            self._launch_dense()
        elif len(plan.walks.graph):
            self._launch_over_graph(plan.walks)
        else:
            fill_with_zeros(self.launcher, self.output.tensor)

    def _walk(self, builder: Builder, position: list[Index], visit: Callable[[Walk], State]) -> None:
        def build(body: Body, window: Window) -> None:
            walk = Walk(body, self.op, window, self.launcher.limits.scales_in_exp)
            walk.finish(visit(walk), self.output)

        channels = self.op.shape[-1]
        axes = [*map(Axis, self.batch), self.queries, Axis(channels, channels)]
        self.launcher.at_edges(builder, axes, [*position, Index()], build, Chunks())

    def _launch_dense(self) -> None:
        def visit(walk: Walk) -> State:
            return walk.body.sweep(self.keys.extent, self.keys.size, walk.start(), walk.step, "key")

        team, by_heads = team_size(self.launcher, self.op, (self.queries.size, self.keys.size), is_dense=True)
        counts, axis = [*self.batch, self.queries.count], -2 if by_heads and team > 1 else -1
        counts[axis] //= team
        *batch, rows = counts
        with self._launch_in_teams(batch_counts(batch) | {"row": rows}, team) as (builder, indices, member):
            position = [*batch_indices(batch, indices), indices[-1]]
            position[axis] = position[axis] * team + member
            self._walk(builder, position, visit)

    @contextmanager
    def _launch_in_teams(
        self, counts: dict[str, int], team: int
    ) -> Generator[tuple[Builder, list[Index], Index]]:
        marks = {IN_TEAMS: UnitAttr()} if team > 1 else {}
        with self.launcher.launch(counts | ({"member": team} if marks else {})) as (builder, indices):
            yield builder, indices[: len(counts)], indices[-1] if marks else Index()
        cast(Operation, self.launcher.before.prev_op).attributes |= marks

    def _launch_over_graph(self, walks: Walks) -> None:
        launcher = self.launcher
        listed = max(int(walks.steps[-1, -1]), 1)
        values = (_MASKED_SCORE, 0) if _adds_mask(self.op) else (0, 1)
        self.masks = TileMasks.of(launcher, self.op, walks.graph.reordered(np.arange(listed)), values)
        self.graph = insert_graph(launcher, self.op, walks.graph, listed=listed)
        self.runs = table(launcher, walks.runs if walks.runs.size else [0, 0], "runs")
        turns = [(plane, block, *walks.steps[block]) for turn in walks.turns for plane, block in turn]
        walk_table = table(launcher, turns, "walks")
        first_walks = table(launcher, np.cumsum([0, *map(len, walks.turns)]), "first_walks")
        # With a loop for each axis of the batch, the walks inside it have the same keys.
        outer = batch_counts(self.batch) if launcher.limits.keeps_blocks else {}
        with self._launch_in_teams(outer | {"core": len(walks.turns)}, walks.team) as (
            builder,
            indices,
            member,
        ):
            *_, core = indices
            first, end = (
                look_up(builder, first_walks, [core + at], n) for at, n in enumerate(("first", "end"))
            )
            with builder.loop(end, start=first, name="walk") as loop:
                names = ("plane", "row", "first_run", "end_run", "first_masked", "first_ragged", "end_step")
                words = Index.of(loop.index) * len(names)
                plane, row, *steps = (
                    look_up(builder, walk_table, [words + at], n) for at, n in enumerate(names)
                )
                planes = (
                    batch_indices(self.batch, indices)
                    if outer
                    else self._planes(builder, plane, walks.team, member)
                )
                position = [*planes, row]
                self._walk(builder, position, lambda walk: self._visit_steps(walk, row, steps))

    def _planes(self, builder: Builder, planes: Index, team: int, member: Index) -> list[Index]:
        if not self.batch:
            return []
        *outer, heads = unravelled(builder, planes, [*self.batch[:-1], self.batch[-1] // team])
        return [*outer, heads * team + member]

    def _visit_steps(self, walk: Walk, row: Index, steps: list[Index]) -> State:
        body, keys = walk.body, self.keys
        whole, rest = divmod(keys.extent, keys.size)
        is_speculative = run_time_mask(self.op) is not None

        def visit(column: Index, segment: Segment, state: State, step: Index | None = None) -> State:
            def once(state: State) -> State:
                is_masked = is_speculative or step is not None
                mask = self.masks.block(body, step, walk.queries, segment, walk.batch) if is_masked else None
                return walk.step(segment, state, mask)

            return body.only_if(self.masks.is_needed(body.builder, row, column), state, once)

        def run(at: Index, state: State) -> State:
            first, end = (
                look_up(body.builder, self.runs, [at * 2 + n], name)
                for n, name in enumerate(("first_column", "end_column"))
            )
            return body.repeat(
                first, end, state, lambda it, state: visit(it, keys.segment(it), state), "column"
            )

        def listed(at: Index, state: State, ragged: Segment | None = None) -> State:
            column = Index.of(body.builder.insert(tile.EntryOp(self.graph, body.builder.index(at))).column)
            return visit(column, ragged or keys.segment(column), state, at)

        state = body.repeat(steps[0], steps[1], walk.start(), run, "run")
        if not is_speculative:
            state = body.repeat(steps[2], steps[3], state, listed, "step")
        if whole and rest:
            last = partial(listed, ragged=Segment(Index(whole * keys.size), rest))
            state = body.repeat(steps[3], steps[4], state, last, "step")
        return state
