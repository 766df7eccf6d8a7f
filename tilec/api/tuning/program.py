"""Tunes a program as a whole, to one set of options."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from tilec.api.compiler import compile
from tilec.api.program import Program
from tilec.api.tuning.search import Search, Space, Trial
from tilec.api.tuning.trials import Subject
from tilec.api.tuning.workers import Workers
from tilec.frontends.sources import Source
from tilec.hardware.catalog import TargetLike
from tilec.ir.text import text_of
from tilec.passes.tile.target import target_of
from tilec.support.diagnostics import Error


def tune(
    source: Source,
    target: TargetLike | None,
    given: Mapping[str, Any],
    most: int,
    progress: Callable[[float], None],
    jobs: int | None = None,
    scheduler: str | None = None,
) -> list[Trial]:
    """Up to `most` schedules, the compiler's own first. Options in `given` stay as they are."""
    workers, program = Workers.of(jobs, scheduler), compile(source, target, **given)
    reference, cycles = starting_point(program)
    subject = Subject(text_of(reference.module), program.chip, given)
    space = Space(reference.function, target_of(program.function), given)
    workers.finish([search := Search(space, subject.cycles, {"": cycles}, most)], progress)
    if (best := search.best) and best.options:
        compile(reference.module, program.chip, **given, **best.options)  # Only the winner needs its proof.
    return search.trials


def starting_point(untuned: Program) -> tuple[Program, int]:
    """The source of a program that can be tuned, and the cycles to beat."""
    if untuned.reference is None:
        raise Error(
            "this IR is already lowered, so no option changes it", untuned.function, fix="tune its source"
        )
    if (cycles := untuned.estimate().cycles) is None:
        message = f"target {untuned.chip.name} has no published timings to tune by"
        raise Error(message, fix="name a chip that has them, such as a2a3")
    return untuned.reference, cycles
