"""A matmul's block and the order of its work items, priced with the layouts that they can have."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tilec.analysis.nki.timing import EngineCosts
from tilec.dialects import tile
from tilec.dialects.nki import Engine
from tilec.hardware.nki import NeuronCore
from tilec.passes.nki.blocks import fits_psum, room_to_keep
from tilec.passes.nki.layout.costs import BlockCosts, Work
from tilec.passes.tile.target import MatmulPlan, MatmulProblem
from tilec.support.rounding import ceil_div

_AS_GOOD = 1.03
"""Among plans this near the fastest, the one that reads least is taken."""
_FAR_LESS = 2
"""It takes that to make up for much longer code."""


def best_plans(problem: MatmulProblem, chip: NeuronCore, cores: int) -> Iterator[MatmulPlan]:
    """One that sums in PSUM. Ahead of it comes one that sums in SBUF, if that is as fast and reads far less."""
    costs, bank, strip = BlockCosts(EngineCosts(chip)), chip.psum_bank_elements, chip.partitions

    def priced(blocks: Iterable[tuple[int, ...]], orders: Sequence[bool]) -> list[_Priced]:
        whole = problem.m, problem.n, problem.k
        sizes = dict.fromkeys(
            tuple(max(1, min(pair)) for pair in zip(each, whole, strict=True)) for each in blocks
        )
        return [_price(problem, (m, n, k), order, costs, cores) for m, n, k in sizes for order in orders]

    # Sums fill at most half of PSUM, so that one block can leave it while the next is made.
    shapes = [(bank, bank), (bank // 2, 2 * bank), (bank // 2, bank), (strip, 2 * bank), (strip, bank)]
    plans = priced(((m, n, bank) for m, n in shapes), (False, True))
    enough = _AS_GOOD * min(each.cycles for each in plans)
    best = min((each for each in plans if each.cycles <= enough), key=lambda each: each.reads)
    for large in priced([(4 * bank, 4 * bank, 2 * strip)], [False]):
        if large.cycles <= enough and large.reads * _FAR_LESS <= best.reads:
            yield large.plan
    yield best.plan


class _Priced(NamedTuple):
    plan: MatmulPlan
    cycles: float
    """Of the busiest engine, and of filling the pipeline."""
    reads: int


def _price(
    problem: MatmulProblem, block: tuple[int, int, int], columns_first: bool, costs: BlockCosts, cores: int
) -> _Priced:
    (m, n, k), chip = block, costs.timing.chip
    rows, columns, steps = ceil_div(problem.m, m), ceil_div(problem.n, n), ceil_div(problem.k, k)
    left, right, result = map(tile.element_of, (problem.lhs, problem.rhs, problem.result))
    strips = ceil_div(k, chip.partitions)
    sizes = strips * m * left.compile_time_size, strips * n * right.compile_time_size
    room = room_to_keep(chip, sum(sizes) + ceil_div(m, chip.partitions) * n * result.compile_time_size)
    # As `nki-keep-tiles` will: a panel of the outer loop's operand stays, and all of the other if it fits too.
    counts, outer = (rows, columns), int(columns_first)
    loads, panel = [rows * columns] * 2, steps * sizes[outer]
    whole = steps * sizes[1 - outer] * counts[1 - outer]
    if whole <= room:
        loads[1 - outer], room = min(cores, counts[outer]) * counts[1 - outer], room - whole
    if panel <= room:
        loads[outer] = counts[outer]
    each_step = costs.matmul((m, n), k, right) * (rows * columns) + costs.transfer((k, n), right) * loads[1]
    each_step += costs.leave_psum((m, n)) * (rows * columns * (not fits_psum(m, n, chip)))
    ending = costs.leave_psum((m, n)) + costs.transfer((m, n), result)
    ways: list[Work] = [costs.transfer((m, k), left) + costs.transpose((m, k), Engine.TENSOR, left)]
    ways += [costs.transfer((k, m), left, transposing=True)] * chip.has_dma_transpose
    items = problem.batch * rows * columns
    share = problem.batch * ceil_div(items, cores) / items
    busiest = min(
        float((steps * (each_step + way * loads[0]) + ending * (rows * columns)).max()) for way in ways
    )
    filling = int((ways[0] + costs.transfer((k, n), right) + ending).sum())
    reason = f"the fewest modelled cycles, going {'down columns' if columns_first else 'along rows'}"
    plan = MatmulPlan(block, columns_first=columns_first, reason=reason)
    return _Priced(plan, busiest * share + filling, steps * k * (loads[0] * m + loads[1] * n))
