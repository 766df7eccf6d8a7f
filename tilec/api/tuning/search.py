"""Which options to try next.

The search starts from the compiler's own choice and keeps stepping from the best schedule so far: a side of
the block, the split along K or the grid doubled or halved, or another depth. It leaves precision alone.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from itertools import count

from xdsl.dialects import func

from tilec.api.tuning_file import as_flags
from tilec.dialects import tile
from tilec.dialects.signature import is_weight
from tilec.passes.tile.target import BlockTarget, MatmulProblem
from tilec.passes.tile.tiling.tuned import Choices
from tilec.support.rounding import round_up

_DEPTHS = (1, 2, 3, 4)
_PLAIN_SIDES = (128, 64, 32)


@dataclass(frozen=True, eq=False)
class Trial:
    options: Choices
    """What was added to the options given."""
    cycles: int


class Search:
    """Its path depends on `results` alone, so neither the order in which they come nor a restart changes it."""

    def __init__(
        self,
        space: Space,
        measure: Callable[[Choices], int | None],
        results: dict[str, int | None],
        most: int,
    ) -> None:
        self.space, self.measure, self.most = space, measure, most
        self.results = results
        """Cycles by flags, or None for what did not compile."""
        self.trials: list[Trial] = []
        """The schedules that made a difference, the compiler's own first."""
        self.tried: list[Choices] = []
        self._tickets = count()
        self._pending: list[tuple[int, int, Choices]] = [(0, next(self._tickets), {})]
        self._advance()

    @property
    def is_done(self) -> bool:
        return not self._pending or len(self.tried) >= self.most

    @property
    def best(self) -> Trial | None:
        return min(self.trials, key=lambda trial: trial.cycles, default=None)

    def wanted(self, number: int) -> list[Choices]:
        """What the search is waiting for, and then what it is likely to need after that."""
        new = {as_flags(choices): choices for *_, choices in sorted(self._pending)}
        untried = [choices for flags, choices in new.items() if flags not in self.results]
        return untried[: min(number, self.most - len(self.tried))]

    def record(self, choices: Choices, cycles: int | None) -> None:
        self.results[as_flags(choices)] = cycles
        self._advance()

    def _advance(self) -> None:
        while not self.is_done and (flags := as_flags(self._pending[0][2])) in self.results:
            if (choices := heappop(self._pending)[2]) not in self.tried:
                self.tried.append(choices)
                if (cycles := self.results[flags]) is not None:
                    self._step_from(choices, cycles)

    def _step_from(self, choices: Choices, cycles: int) -> None:
        if all(cycles != trial.cycles for trial in self.trials):  # Else the change made no difference.
            self.trials.append(Trial(choices, cycles))
        elif choices not in self.space.starts:
            return
        for start in () if choices else self.space.starts:
            heappush(self._pending, (0, next(self._tickets), start))
        for neighbour in self.space.around(choices):
            heappush(self._pending, (cycles + (not choices), next(self._tickets), neighbour))


class Space:
    """The options that can change this program on this chip."""

    def __init__(self, function: func.FuncOp, target: BlockTarget, given: Collection[str]) -> None:
        self.given, self.target, self.limits = given, target, target.limits
        ops = list(function.body.ops)
        self.has_blocks = any(isinstance(op, tile.MatmulOp | tile.AttentionOp | tile.Conv2dOp) for op in ops)
        problems = [_problem_of(op) for op in ops if isinstance(op, tile.MatmulOp)]
        self.largest = max(problems, key=lambda each: each.batch * each.m * each.n * each.k, default=None)

    @cached_property
    def starts(self) -> list[Choices]:
        """The compiler's block for the largest matmul, as options. Without a matmul, some square blocks."""
        if self.largest is not None:
            plan = next(self.target.matmul_plans(self.largest))
            return [
                self._allowed({"block": plan.block, "split_k": plan.split_k if plan.split_k > 1 else None})
            ]
        return [self._allowed({"block": (side,) * 3}) for side in _PLAIN_SIDES if self.has_blocks]

    def around(self, choices: Choices) -> Iterator[Choices]:
        return (self._allowed(choices | change) for change in self._changes(choices))

    def _changes(self, choices: Choices) -> Iterator[Choices]:
        if block := choices.get("block"):
            largest = (self.largest.m, self.largest.n, self.largest.k) if self.largest else (math.inf,) * 3
            yield from ({"block": each} for each in _resized(block, self.limits.granule, largest))
        if self.largest is not None:
            parts = choices.get("split_k", 1)
            yield from ({"split_k": each} for each in (parts * 2, parts // 2) if each)
        if self.limits.cores > 1:
            grid = choices.get("grid", self.limits.grid)
            yield from ({"depth": depth} for depth in _DEPTHS)
            yield from (
                {"grid": each} for each in _resized(grid, 1, self.limits.grid) if each != self.limits.grid
            )

    def _allowed(self, choices: Choices) -> Choices:
        return {name: value for name, value in choices.items() if value and name not in self.given}


def _resized(sizes: tuple[int, ...], granule: int, largest: tuple[float, ...]) -> Iterator[tuple[int, ...]]:
    """`sizes` with one of them doubled or halved."""
    for axis, (size, most) in enumerate(zip(sizes, largest, strict=True)):
        for other in (min(size * 2, most), size // 2):
            if other and (rounded := round_up(int(other), granule)) != size:
                yield (*sizes[:axis], rounded, *sizes[axis + 1 :])


def _problem_of(op: tile.MatmulOp) -> MatmulProblem:
    *batch, m, n = op.shape
    lhs, rhs, result = map(tile.type_of, (op.lhs, op.rhs, op.result))
    return MatmulProblem(
        math.prod(batch), m, n, tile.shape_of(lhs)[-1], lhs, rhs, result, rhs_is_weight=is_weight(op.rhs)
    )
