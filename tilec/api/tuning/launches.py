"""`tilec.tune`: tunes each distinct launch of a model by itself, into a file that `compile` takes."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tilec.api.compiler import compile
from tilec.api.tuning.program import starting_point
from tilec.api.tuning.search import Search, Space
from tilec.api.tuning.trials import Subject
from tilec.api.tuning.workers import Workers
from tilec.api.tuning_file import Entry, TuningFile
from tilec.dialects.config import entry_function
from tilec.frontends.sources import Source
from tilec.hardware.catalog import TargetLike
from tilec.passes.tile.target import target_of
from tilec.passes.tile.tiling.tuned import Choices, tuning_groups
from tilec.support.diagnostics import Error, warn, without_warnings
from tilec.support.options import PATH, number, read_options, read_value


@dataclass(frozen=True)
class TunedLaunch:
    """One of some equal launches, with its cycles when it is compiled alone."""

    key: str
    name: str
    options: Choices
    cycles: int
    default_cycles: int


@dataclass(frozen=True)
class Tuning:
    """The whole program's modelled cycles with the tuning file and without, and what was chosen."""

    cycles: int
    default_cycles: int
    launches: Sequence[TunedLaunch]


def tune(
    source: Source,
    target: TargetLike | None = None,
    *,
    tuning: str | os.PathLike[str],
    trials: int = 40,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
    example_inputs: Sequence[Any] | None = None,
    weights: str | Mapping[str, str] | None = None,
    **options: Any,
) -> Tuning:
    """Search for each distinct launch's fastest options, and keep them in the file `tuning`, for `compile`.

    Each launch gets up to `trials` trials, in `jobs` processes or on the Dask cluster at `scheduler`. Those
    that the file holds already are not run again. `progress` is called with the fraction that is done.
    The other arguments are those of `compile`, and the options among them stay as they are.
    """
    path, most = read_value("tuning", PATH, tuning), read_value("trials", number(1), trials)
    workers, given = Workers.of(jobs, scheduler), read_options(options)
    with tuning_groups({}) as groups:
        untuned = compile(source, target, example_inputs=example_inputs, weights=weights, **given)
    (reference, default_cycles), chip = starting_point(untuned), untuned.chip
    file = TuningFile.read(path, chip) if path.exists() else TuningFile.new(path, chip, untuned.options)
    if mismatch := file.mismatch(untuned.options):
        raise Error(mismatch, file.position, fix="give the same options, or tune into another file")
    file.warn_of_misses(groups)
    searches: dict[str, Search] = {}
    for key, group in groups.items():
        entry = file.launches.setdefault(key, Entry(group.name))
        space = Space(entry_function(group.module), target_of(group.module), {*given, *file.options})
        searches[key] = Search(space, Subject.of_group(group, chip).cycles, entry.trials, most)

    def save(fraction: float) -> None:
        for key, search in searches.items():
            if best := search.best:
                file.launches[key].choice = best.options
        file.write()
        if progress is not None:
            progress(fraction)

    def whole_cycles(keys: Sequence[str]) -> float:
        try:
            with without_warnings(), tuning_groups({key: file.launches[key].choice for key in keys}):
                return compile(reference.module, chip, **given).estimate().cycles or 0
        except Error:
            return math.inf

    save(0)
    workers.finish(list(searches.values()), save)
    gains = {key: it.trials[0].cycles - best.cycles for key, it in searches.items() if (best := it.best)}
    kept, cycles = _confirm({key: gain for key, gain in gains.items() if gain}, default_cycles, whole_cycles)
    launches = []
    for key, search in searches.items():
        entry = file.launches[key]
        entry.choice = entry.choice if key in kept else {}
        if key in gains:
            before = search.trials[0].cycles
            launches.append(
                TunedLaunch(key, entry.name, entry.choice, before - gains[key] * (key in kept), before)
            )
        else:
            warn(
                f"this launch ({entry.name}) does not compile alone, so it is not tuned", groups[key].position
            )
    file.write()
    return Tuning(cycles, default_cycles, launches)


def _confirm(
    gains: Mapping[str, int], cycles: int, whole_cycles: Callable[[Sequence[str]], float]
) -> tuple[list[str], int]:
    """The choices that also help among their neighbours, and the program's cycles with those.

    They are tried together, and then by halves wherever they save less than half of what they did alone.
    """
    kept, waiting = list[str](), [list(gains)] if gains else []
    while waiting:
        keys = waiting.pop()
        saved, middle = cycles - whole_cycles([*kept, *keys]), len(keys) // 2
        if saved >= (sum(gains[key] for key in keys) / 2 if middle else 1):
            kept, cycles = [*kept, *keys], cycles - int(saved)
        elif middle:
            waiting += [keys[middle:], keys[:middle]]
    return kept, cycles
