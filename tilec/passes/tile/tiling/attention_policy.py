"""How attention is cut up: its tile size, and which core takes which block of queries."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from tilec import ttg
from tilec.dialects import tile
from tilec.dialects.tile.arrays import Array
from tilec.passes.tile.tiling.launches import Launcher
from tilec.passes.tile.tiling.masking import graph_for, run_time_mask
from tilec.support.rounding import ceil_div

_SIZES = (128, 64, 32)  # a target that cannot hold the last is better served by cutting it
_FAIR_IMBALANCE = 1.1
_STEPS_WORTH_SHARING = 4


@dataclass(frozen=True)
class Walks:
    """A graph whose steps are grouped by block of queries, and those blocks dealt out to cores."""

    graph: ttg.TileGraph
    """The steps that a kernel looks up come first. The rest are all alike, and are walked as `runs`."""
    runs: Array
    """The first and the end column of each stretch of neighbouring tiles. A causal mask has one in each row."""
    steps: Array
    """Per block of queries: its first and its end run; where its Boundary steps and its ragged step begin; its end."""
    turns: list[list[tuple[int, int]]]
    """Per team: the planes of the batch and the block of queries of each walk."""
    team: int
    """The cores in a team, which take neighbouring planes."""

    @property
    def imbalance(self) -> float:
        """The busiest core's tiles over the mean."""
        tiles = _tiles_per_row(self.graph)
        loads = [sum(tiles[block] for _, block in turn) for turn in self.turns]
        return max(loads) * len(loads) / sum(loads) if any(loads) else 1.0


@dataclass(frozen=True)
class AttentionPlan:
    tile: tuple[int, int]
    walks: Walks | None
    """None if there is no mask, and so no need for tables."""
    reason: str

    def cost(self, keys_worth_a_step: int) -> int:
        """The work of a masked plan, in keys, to compare with others that have as many queries to a tile."""
        return len(self.walks.graph) * (self.tile[1] + keys_worth_a_step) if self.walks else 0

    def __str__(self) -> str:
        text = f"tile.attention uses tiles of {tile.spell_shape(self.tile)}: {self.reason}"
        if self.walks is None:
            return text
        graph, cores = self.walks.graph, len(self.walks.turns) * self.walks.team
        text += f"; {len(graph)} of {math.prod(graph.grid.counts)} tiles are active"
        balance = f", and the busiest of {cores} cores has {self.walks.imbalance:.2f} times the mean"
        return text + balance * (cores > 1)


def plans(launcher: Launcher, op: tile.AttentionOp) -> Iterator[AttentionPlan]:
    """Plans from the best downwards: the largest tile that wastes little and keeps every core busy."""
    options, limits = launcher.options, launcher.limits
    if options.block is not None:
        yield _plan(launcher, op, options.block[:2], "as given")
        return
    sizes = [2 * _SIZES[0]] * options.approximate  # Its scores take half the room.
    sizes += [size for size in _SIZES if size % limits.granule == 0]
    reason = "the largest, which reloads keys least"
    for size in sizes:
        plan = _plan(launcher, op, (size, size), reason)
        objection = None if size == sizes[-1] else _objection(plan, op, limits.cores, options.approximate)
        if objection is None:
            yield from _with_longer_steps(launcher, op, plan)
            yield plan
        reason = f"{size} queries to a tile would {objection or 'not fit'}"


def _with_longer_steps(
    launcher: Launcher, op: tile.AttentionOp, square: AttentionPlan
) -> Iterator[AttentionPlan]:
    """The plan with more keys to a step, if fewer steps repay the masked keys that it then takes in."""
    (queries, keys), limits = square.tile, launcher.limits
    if square.walks is None:
        lengths = [max(limits.attention_keys, queries)]
    elif run_time_mask(op) is not None:  # Short steps are likelier to be found empty.
        lengths = [_SIZES[0]]
    else:
        lengths = [
            most for most in (limits.masked_attention_keys >> n for n in range(3)) if most >= _SIZES[0]
        ]
    longer = [
        _plan(launcher, op, (queries, most), square.reason)
        for most in lengths
        if keys < min(most, tile.shape_of(op.keys)[-2])
    ]
    cost = partial(AttentionPlan.cost, keys_worth_a_step=limits.keys_worth_a_step)
    for plan in sorted(longer, key=cost):
        if plan.walks is None or (cost(plan) < cost(square) and plan.walks.imbalance <= _FAIR_IMBALANCE):
            yield plan


def _objection(plan: AttentionPlan, op: tile.AttentionOp, cores: int, is_quick: bool) -> str | None:
    """Where the arithmetic `is_quick`, reloading the keys for smaller tiles costs more than some imbalance."""
    blocks = math.prod(op.shape[:-2]) * ceil_div(op.shape[-2], plan.tile[0])
    if blocks < cores:
        return f"leave {cores - blocks} of {cores} cores idle"
    if plan.walks is None:
        return None
    if plan.walks.imbalance > _FAIR_IMBALANCE ** (1 + is_quick):
        return f"give one core {plan.walks.imbalance:.2f} times the mean work"
    graph = plan.walks.graph
    if 2 * np.count_nonzero(graph.l2_table["role"] == ttg.Role.BOUNDARY) > len(graph):
        return "put most tiles on the mask's edge"
    return None


def team_size(
    launcher: Launcher, op: tile.AttentionOp, size: tuple[int, int], is_dense: bool
) -> tuple[int, bool]:
    """How many cores in a row walk the same keys, and whether as heads of one group or as blocks of queries."""
    columns, keys = launcher.limits.grid[1], tile.shape_of(op.keys)
    if not launcher.options.tuned or keys[-2] < _STEPS_WORTH_SHARING * size[1]:
        return 1, True
    is_grouped = all(math.prod(tile.shape_of(x)[-3:-2]) == 1 for x in (op.keys, op.values))
    heads = math.gcd(math.prod(op.shape[-3:-2]), columns) if is_grouped else 1
    blocks = math.gcd(ceil_div(op.shape[-2], size[0]), columns) if is_dense else 1
    return max((heads, True), (blocks, False))


def _plan(launcher: Launcher, op: tile.AttentionOp, size: tuple[int, int], reason: str) -> AttentionPlan:
    if op.where is None and (op.mask is None or op.bias):
        return AttentionPlan(size, None, reason)
    keys, depth = tile.shape_of(op.keys)[-2:]
    order = launcher.options.order if op.order is None else op.order.data
    graph = graph_for(op, (op.shape[-2], keys, depth), (*size, depth), order or "row")

    rows, columns = graph.positions
    is_ragged = (columns == keys // size[1]) & (keys > size[1])
    in_run, blocks = ~is_ragged & (graph.entries["role"] != ttg.Role.BOUNDARY), graph.grid.counts[0]
    group = np.where(in_run, 2 * blocks + rows, 2 * rows + is_ragged)
    regrouped = np.argsort(group, kind="stable")
    listed = np.searchsorted(group[regrouped], 2 * np.arange(blocks)[:, None] + np.arange(3))
    run_rows, runs = _runs(*(each[regrouped[listed[-1, -1] :]] for each in (rows, columns)))
    steps = np.hstack([np.searchsorted(run_rows, np.arange(blocks)[:, None] + np.arange(2)), listed])
    team = team_size(launcher, op, size, is_dense=False)[0]
    planes = 1 if launcher.limits.keeps_blocks else math.prod(op.shape[:-2]) // team
    turns = _deal(_tiles_per_row(graph), planes, launcher.limits.cores // team)
    return AttentionPlan(size, Walks(graph.reordered(regrouped), runs, steps, turns, team), reason)


def _runs(rows: Array, columns: Array) -> tuple[Array, Array]:
    """Run-length encoding: the row of each run, and its first and end column."""
    starts = np.flatnonzero((np.diff(rows, prepend=-1) != 0) | (np.diff(columns, prepend=0) != 1))
    return rows[starts], np.column_stack(
        [columns[starts], columns[starts] + np.diff(starts, append=len(rows))]
    )


def _tiles_per_row(graph: ttg.TileGraph) -> Array:
    return np.bincount(graph.positions[0], minlength=graph.grid.counts[0])


def _deal(tiles: Array, planes: int, cores: int) -> list[list[tuple[int, int]]]:
    """Longest-processing-time scheduling: the longest walk first, each to the least loaded core."""
    turns: list[list[tuple[int, int]]] = [[] for _ in range(min(cores, planes * len(tiles)))]
    loads = [(0, core) for core in range(len(turns))]
    for block in np.argsort(-tiles, kind="stable").tolist():
        for plane in range(planes):
            load, core = loads[0]
            turns[core].append((plane, block))
            # Loading the queries and storing the result count as one more tile.
            heapq.heapreplace(loads, (load + int(tiles[block]) + 1, core))
    return [sorted(turn) for turn in turns]
