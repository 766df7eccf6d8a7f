"""Searches for the options that make a program fastest, by lowering and estimating each candidate.

The search starts from the compiler's own choice and keeps stepping from the best schedule so far: a side of
the block, the split along K or the grid doubled or halved, or another depth. It leaves precision alone.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from typing import Any

from tilec.api.compiler import compile
from tilec.api.program import Program
from tilec.dialects import tile
from tilec.frontends.sources import Source
from tilec.hardware.catalog import TargetLike
from tilec.passes.tile.target import MatmulProblem, target_of
from tilec.support.diagnostics import Error
from tilec.support.rounding import round_up

_Choices = dict[str, Any]
_DEPTHS = (1, 2, 3, 4)
_PLAIN_SIDES = (128, 64, 32)


@dataclass(frozen=True, eq=False)
class Trial:
    options: _Choices
    """What was added to the options given."""
    cycles: int


def tune(
    source: Source,
    target: TargetLike | None,
    given: Mapping[str, Any],
    most: int,
    progress: Callable[[float], None],
) -> list[Trial]:
    """Up to `most` schedules, the compiler's own first. Options in `given` stay as they are."""
    program = compile(source, target, **given)
    if program.reference is None:
        raise Error(
            "this IR is already lowered, so no option changes it", program.function, fix="tune its source"
        )
    if (cycles := program.estimate().cycles) is None:
        raise Error(f"{program.chip.name} has no published timings to tune by", fix="name another --target")
    space, module = _Space(program, given), program.reference.module
    trials, tickets = [Trial({}, cycles)], count()
    starts = list(space.starts())
    pending = [(0, next(tickets), choices) for choices in starts]
    pending += ((cycles + 1, next(tickets), choices) for choices in space.around({}))
    tried: list[_Choices] = [{}]
    while pending and len(tried) < most:
        if (choices := heappop(pending)[2]) in tried:
            continue
        tried.append(choices)
        progress(len(tried) / most)
        try:
            cycles = (
                compile(module.clone(), program.chip, **{**given, **choices, "verify": False})
                .estimate()
                .cycles
            )
        except Error:
            continue  # The block does not fit, or this program cannot take it.
        assert cycles is not None
        if all(cycles != trial.cycles for trial in trials):  # Else the change made no difference.
            trials.append(Trial(choices, cycles))
        elif choices not in starts:
            continue
        for neighbour in space.around(choices):
            heappush(pending, (cycles, next(tickets), neighbour))
    if (best := min(trials, key=lambda trial: trial.cycles)).options:
        compile(module.clone(), program.chip, **given, **best.options)  # Only the winner needs its proof.
    return trials


class _Space:
    """The options that can change this program on this chip."""

    def __init__(self, program: Program, given: Mapping[str, Any]) -> None:
        assert program.reference is not None
        self.given, self.target = given, target_of(program.function)
        self.limits = self.target.limits
        ops = list(program.reference.function.body.ops)
        self.has_blocks = any(isinstance(op, tile.MatmulOp | tile.AttentionOp | tile.Conv2dOp) for op in ops)
        problems = [_problem_of(op) for op in ops if isinstance(op, tile.MatmulOp)]
        self.largest = max(problems, key=lambda each: each.batch * each.m * each.n * each.k, default=None)

    def starts(self) -> Iterator[_Choices]:
        """The compiler's block for the largest matmul, as options. Without a matmul, some square blocks."""
        if self.largest is not None:
            plan = next(self.target.matmul_plans(self.largest))
            yield self._allowed({"block": plan.block, "split_k": plan.split_k if plan.split_k > 1 else None})
        elif self.has_blocks:
            yield from (self._allowed({"block": (side,) * 3}) for side in _PLAIN_SIDES)

    def around(self, choices: _Choices) -> Iterator[_Choices]:
        return (self._allowed(choices | change) for change in self._changes(choices))

    def _changes(self, choices: _Choices) -> Iterator[_Choices]:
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

    def _allowed(self, choices: _Choices) -> _Choices:
        return {name: value for name, value in choices.items() if value and name not in self.given}


def _resized(sizes: tuple[int, ...], granule: int, largest: tuple[float, ...]) -> Iterator[tuple[int, ...]]:
    """`sizes` with one of them doubled or halved."""
    for axis, (size, most) in enumerate(zip(sizes, largest, strict=True)):
        for other in (min(size * 2, most), size // 2):
            if other and (rounded := round_up(int(other), granule)) != size:
                yield (*sizes[:axis], rounded, *sizes[axis + 1 :])


def _problem_of(op: tile.MatmulOp) -> MatmulProblem:
    *batch, m, n = op.shape
    types = map(tile.type_of, (op.lhs, op.rhs, op.result))
    return MatmulProblem(math.prod(batch), m, n, tile.shape_of(op.lhs)[-1], *types)
