"""Chooses a matmul's cores, blocks and split along K, by their cost in closed form. Sizes are in tiles."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import product

from tilec.dialects.tile.syntax import integer, integers
from tilec.hardware.tensix import TILE, TensixChip, TensixOptions
from tilec.passes.tensix.allocate import HELD
from tilec.passes.tensix.distribute import BESIDE_BANKS, SHARD, uses_whole_chip
from tilec.passes.tensix.planning.matmul_cost import MatmulCost, Schedule
from tilec.passes.tensix.planning.streaming import Stream, stream_for
from tilec.passes.tensix.utils.blocks import largest_divisor, tiles_in
from tilec.passes.tile.target import MatmulPlan, MatmulProblem

_SIDES = (1, 2, 4, 8, 12, 16, 24, 32)
_STEPS = (1, 2, 4, 8, 16, 32)
_SHORTEST_PART = 8
_MULTICASTS = ("no multicast", "one-dimensional multicast", "two-dimensional multicast")
_SPLIT_GAIN = 1.2
"""Splitting K changes the order of the sum and adds a launch, so it has to be this much faster."""
_CROWDED = 0.47
"""Reads beyond this share of the time count twice, so that near ties go to less DRAM traffic."""


def matmul_plans(
    problem: MatmulProblem, chip: TensixChip, options: TensixOptions, grid: tuple[int, int]
) -> Iterator[MatmulPlan]:
    """Plans on at most `grid` cores, fastest first. Each takes less L1 than those that were turned down."""
    cost = MatmulCost(problem, chip, options)
    schedules = {each: cost.l1_bytes(each) for each in schedules_for(cost, options, grid)}
    room = max(chip.l1_capacity - cost.held, min(schedules.values()))
    held = {HELD: integer(cost.held)} if cost.held and not options.block else {}
    is_free = uses_whole_chip(chip, options) and not (options.block or options.split_k or options.low_perf)
    stream = stream_for(problem, chip, cost.math_for_a_row) if is_free else None
    while fitting := [each for each, size in schedules.items() if size <= room]:
        best = _cheapest(cost, fitting)
        if stream and stream.cycles < cost.cycles(best):
            yield _streamed(stream)
        m, n, k = (TILE * size for size in best.block)
        cores = best.cores if best.spread else None
        yield MatmulPlan(options.block or (m, n, k), cores, best.split, held, _reason(cost, best))
        room, stream = schedules[best] * 7 // 8, None


def _streamed(stream: Stream) -> MatmulPlan:
    cores = stream.shard // (stream.blocks * stream.width)
    marks = {SHARD: integer(stream.shard * TILE), BESIDE_BANKS: integers([cores, stream.blocks])}
    reason = f"{cores} cores beside each bank of DRAM; {_about(stream.cycles, 'DRAM')}"
    return MatmulPlan((TILE, stream.width * TILE, stream.depth * TILE), attributes=marks, reason=reason)


def schedules_for(cost: MatmulCost, options: TensixOptions, grid: tuple[int, int]) -> Iterator[Schedule]:
    """The candidates: each block size and split, both spread over the grid and dealt to cores in runs."""
    rows, columns = grid
    fixed = (1, 1, 1) if options.low_perf or not options.tuned else None
    fixed = tuple(map(tiles_in, options.block)) if options.block else fixed
    for m, n in (
        [fixed[:2]]
        if fixed
        else product(
            _sides(cost.m, max(rows // cost.stack, 1), rows * columns // cost.stack), _sides(cost.n, columns)
        )
    ):
        down, across = cost.stack * math.ceil(cost.m / m), math.ceil(cost.n / n)
        blocks = cost.batch * down * across
        each_down, each_across = math.ceil(down / rows), math.ceil(across / columns)
        spread = math.ceil(down / each_down), math.ceil(across / each_across)
        most_parts = 1 if fixed else min(rows * columns // blocks, cost.k // _SHORTEST_PART)
        for split in [options.split_k] if options.split_k else _powers_of_two(most_parts):
            each = math.ceil(split * blocks / (rows * columns))
            busy = math.ceil(split * blocks / each)
            in_runs = (math.ceil(busy / columns), min(busy, columns)), busy, each, False
            shared = spread, math.prod(spread), cost.batch * each_down * each_across, True
            for k in [fixed[2]] if fixed else _steps(math.ceil(cost.k / split), cost.run):
                yield Schedule((m, n, k), split, *in_runs)
                if spread != (1, 1) and split == 1:  # The parts of a split come from a table, in runs.
                    yield Schedule((m, n, k), split, *shared)


def _cheapest(cost: MatmulCost, schedules: Sequence[Schedule]) -> Schedule:
    least, best = math.inf, schedules[0]
    for bound, schedule in sorted((cost.roofline(each), each) for each in schedules):
        if bound > least:
            break
        least, best = min((least, best), (_score(cost, schedule), schedule))
    return best


def _score(cost: MatmulCost, schedule: Schedule) -> float:
    cycles, reading = cost.cycles(schedule), cost.dram_bytes(schedule) / cost.timing.dram_read_rates[0]
    crowding = max(reading - _CROWDED * cycles, 0)
    # A step reserves and pushes a block of each operand.
    loop_overhead = 4 * cost.timing.queue_cycles * schedule.blocks_per_core * cost.steps(schedule)
    return (cycles + crowding + loop_overhead) * (_SPLIT_GAIN if schedule.split > 1 else 1)


def _reason(cost: MatmulCost, schedule: Schedule) -> str:
    sharing = _MULTICASTS[cost.multicasts(schedule)]
    if not schedule.spread and schedule.busy_cores > 1:
        sharing += f" on {schedule.busy_cores} cores"
    if cost.l1_bytes(schedule) <= cost.chip.l1_capacity:  # Else allocation gives up what it must.
        sharing += f", input buffers {cost.depth(schedule)} deep"
    return f"{sharing}; {_about(cost.cycles(schedule), cost.limit(schedule))}"


def _about(cycles: float, limit: str) -> str:
    return f"about {float(f'{cycles:.2g}'):,.0f} modelled cycles, limited by {limit}"


def _sides(length: int, cores: int, in_runs: int = 1) -> list[int]:
    """Sides of a block that cut `length`, or one core's share of it, into nearly equal parts."""
    share = math.ceil(length / cores)
    even = {math.ceil(whole / math.ceil(whole / side)) for side in _SIDES for whole in (share, length)}
    even |= {
        side + side % 2 for side in [math.ceil(length / max(in_runs, 1))] if 1 < side < _SIDES[-1] < length
    }
    return sorted(even | {min(share + share % 2, length, _SIDES[-1])})


def _steps(length: int, run: int) -> list[int]:
    """Divisors of K, since a remainder needs a second loop body. If all are below 4, also 4 and 8."""
    steps = {largest_divisor(length, most) for most in _STEPS}
    steps |= {run * largest_divisor(length // run, most // run) for most in _STEPS if length % run == 0}
    return sorted(steps if max(steps) >= min(length, 4) else steps | {4, 8})


def _powers_of_two(most: int) -> list[int]:
    return [1 << power for power in range(max(most, 1).bit_length())]
