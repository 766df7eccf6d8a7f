"""Folds runs of compute calls into single ops with a `count`, which read better and are quicker to prove."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby, pairwise

from tilec.dialects import tensix
from tilec.frontends.metalium.statements import Form, Statement, statement

Steps = dict[str, int | str]
"""For each field that moves from call to call: by how much, or the field that says so."""

_RUNS: dict[type, tuple[str, Steps]] = {
    tensix.MatmulBlockOp: ("depth", {"lhs_tile": 1, "rhs_tile": "rhs_stride"}),
    tensix.ReduceOp: ("count", {"tile": "step"}),
    tensix.UnaryOp: ("count", {"dst": 1, "tile": "step"}),
    tensix.BinaryOp: ("count", {"dst": 1, "lhs_tile": "lhs_step", "rhs_tile": "rhs_step"}),
    tensix.SfpuBinaryOp: ("count", {"dst": 1, "lhs": "lhs_step", "rhs": "rhs_step"}),
    tensix.VectorOp: (
        "count",
        dict.fromkeys(("dst", "condition", "on_true", "on_false", "first", "second", "third"), 1),
    ),
    tensix.PackOp: ("count", {"dst": 1, "tile": 1}),
}
"""The first that an op belongs to gives the field that counts its calls, and its steps."""


def merged(statements: Iterable[Statement]) -> Iterator[Statement]:
    for form, group in groupby(statements, lambda each: each.form):
        run = list(group)
        yield from _folded(form, *loop, [each.numbers for each in run]) if (loop := _run_of(form)) else run


@cache
def _run_of(form: Form) -> tuple[str, Steps] | None:
    is_single = form.fixed.get("count", 1) == 1 and not form.fixed.get("fast")
    return next((run for kind, run in _RUNS.items() if is_single and issubclass(form.op, kind)), None)


def _folded(form: Form, counter: str, steps: Steps, calls: list[tuple[int, ...]]) -> Iterator[Statement]:
    rules, start = [steps.get(name, 0) for name in form.varying], 0
    moves = [[after - before for before, after in zip(*pair, strict=True)] for pair in pairwise(calls)]
    least = int(form.op is tensix.MatmulBlockOp)
    while start < len(calls):
        move, count = moves[start] if start < len(moves) else [], 1
        if all(
            by >= least if isinstance(rule, str) else by == rule
            for rule, by in zip(rules, move, strict=False)
        ):
            while start + count < len(calls) and moves[start + count - 1] == move:
                count += 1
        if count == 1:
            yield Statement(form, calls[start])
        else:
            fields = form.fixed | dict(zip(form.varying, calls[start], strict=True)) | {counter: count}
            fields |= {rule: by for rule, by in zip(rules, move, strict=True) if isinstance(rule, str)}
            yield statement(form.op, form.position, **fields)
        start += count
