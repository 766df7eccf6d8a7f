"""The plan for one row of tiles by a weight, as in decoding, which takes as long as DRAM needs to give the weight.

Cores that each keep to one bank, and sit just downstream of it, get more from DRAM than cores that read from all.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from tilec.analysis.tensix.cycles.network import bank_cycles
from tilec.analysis.tensix.paging import paging_of_type
from tilec.dialects.tensix import Core
from tilec.hardware.tensix import TensixChip
from tilec.hardware.tensix_floorplans import FLOORPLANS
from tilec.passes.tensix.utils.blocks import largest_divisor, tiles_in
from tilec.passes.tile.target import MatmulProblem
from tilec.support.rounding import ceil_div

_CORES_FOR_A_BANK = (4, 3)
"""While one waits at its barrier or multiplies, the others keep the bank busy."""
_WIDEST, _DEPTHS = 16, (8, 16)
_SLACK = 1.25
"""Math that only just keeps up leaves no time for an epilogue."""


class Stream(NamedTuple):
    """Sizes are in tiles."""

    shard: int
    """The columns of the weight in each bank."""
    blocks: int
    """Those of a core, side by side."""
    width: int
    depth: int
    cycles: float


def stream_for(problem: MatmulProblem, chip: TensixChip, math: Callable[[int, int], float]) -> Stream | None:
    """`math` gives the cycles of a step, by its width and depth."""
    paging, (m, n, k) = paging_of_type(problem.rhs), map(tiles_in, (problem.m, problem.n, problem.k))
    is_plain = problem.rhs_is_weight and paging.tiled and paging.shape == (1, problem.k, problem.n)
    if not is_plain or problem.batch * m > 1 or chip.cores < chip.dram_banks * max(_CORES_FOR_A_BANK):
        return None

    def stream(cores: int, width: int, depth: int) -> Stream:
        blocks = ceil_div(n, chip.dram_banks * cores * width)
        load, multiply = cores * width * depth * bank_cycles(chip, paging.page_bytes), math(width, depth)
        # Nothing overlaps the first load, or the last product.
        steps = (blocks * k // depth - 1) * max(load, multiply * _SLACK) + load + multiply
        overhead = chip.timing.launch_overhead + 2 * chip.timing.dram.latency
        return Stream(cores * blocks * width, blocks, width, depth, overhead + steps)

    depths = sorted({largest_divisor(k, most) for most in _DEPTHS})
    choices = product(_CORES_FOR_A_BANK, range(1, _WIDEST + 1), depths)
    return min((stream(*each) for each in choices), key=lambda each: each.cycles)


def beside_banks(chip: TensixChip, count: int) -> list[Core]:
    """`count` cores for each bank in turn. NoC 0 goes right and then down, so those in the bank's row come first."""
    plan = FLOORPLANS[chip.timing.die].around(chip.grid)
    free = [(row, column) for row in range(chip.grid[0]) for column in range(chip.grid[1])]

    def distance(bank: int, core: Core) -> tuple[bool, int, int]:
        ends = zip(plan.of_core(core), plan.of_bank(bank, 0), plan.size, strict=True)
        down, right = ((to - start) % lap for to, start, lap in ends)
        return down > 0, right, down

    chosen: dict[int, list[Core]] = {}
    for bank in sorted(range(chip.dram_banks), key=lambda bank: min(distance(bank, it) for it in free)):
        chosen[bank] = sorted(free, key=lambda core: distance(bank, core))[:count]
        free = [core for core in free if core not in chosen[bank]]
    return [core for bank in sorted(chosen) for core in chosen[bank]]
