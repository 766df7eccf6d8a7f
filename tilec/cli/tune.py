"""`tilec tune`."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from tilec.api import tuning
from tilec.api.tuning import Trial, launches
from tilec.api.tuning_file import as_flags
from tilec.cli.command import Report, add_program_arguments, compile_program
from tilec.cli.flags import given_options
from tilec.support.diagnostics import Error, UsageError
from tilec.support.files import is_python
from tilec.support.options import number, read_value
from tilec.support.progress import progress_bar

_SHOWN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_program_arguments(parser)
    add = parser.add_argument
    add(
        "-o", dest="tuning", type=Path, metavar="T.json", help="tune each launch into this file, or resume it"
    )
    add(
        "--trials", default=40, metavar="N", help="the most schedules to try, per launch with -o (default 40)"
    )
    add("--jobs", metavar="N", help="run trials in this many processes")
    add("--scheduler", metavar="ADDRESS", help="run trials on the Dask cluster at this address")


def run(args: argparse.Namespace) -> Report:
    if is_python(args.file):
        kernel = compile_program(argparse.Namespace(**vars(args) | {"tuning": None})).function
        raise Error(
            "an NKI kernel is its own schedule, so no option changes it",
            kernel,
            fix="compare --set values with tilec estimate",
        )
    if args.weights and args.tuning is None:
        raise UsageError("a model with --weights is tuned launch by launch", fix="name a tuning file with -o")
    most, given = read_value("trials", number(1), args.trials), given_options(args)
    workers = {"jobs": args.jobs, "scheduler": args.scheduler}
    with progress_bar("tuning") as progress:
        if args.tuning is None:
            return _report_flags(*tuning.tune(args.file, args.target, given, most, progress, **workers))
        found = launches.tune(
            args.file,
            args.target,
            weights=args.weights,
            tuning=args.tuning,
            trials=most,
            progress=progress,
            **workers,
            **given,
        )
    return _report_launches(found, args.tuning)


def _speedup(before: int, after: int) -> str:
    return f"{max(before, 1) / max(after, 1):.2f}x"


def _report_flags(default: Trial, *others: Trial) -> Report:
    ranked = sorted([default, *others], key=lambda trial: trial.cycles)
    best, width = ranked[0], max(len(f"{trial.cycles:,}") for trial in ranked[:_SHOWN])
    lines = ["the fastest schedules found, in modelled cycles:"]
    for trial in dict.fromkeys([*ranked[:_SHOWN], default]):
        flags = as_flags(trial.options) or "(the compiler's choice)"
        lines.append(f"  {trial.cycles:>{width},}  {_speedup(default.cycles, trial.cycles)}  {flags}")
    lines.append(f"best: {as_flags(best.options) or 'no flags'}")
    data = {
        "flags": as_flags(best.options),
        "options": best.options,
        "cycles": best.cycles,
        "default_cycles": default.cycles,
        "trials": [{"flags": as_flags(trial.options), "cycles": trial.cycles} for trial in ranked],
    }
    return Report("\n".join(lines), data)


def _report_launches(found: launches.Tuning, path: Path) -> Report:
    flags, changed = f"--tuning {shlex.quote(str(path))}", [each for each in found.launches if each.options]
    lines = [f"{len(changed)} of {len(found.launches)} distinct launches are faster, in modelled cycles:"]
    width = max((len(f"{each.cycles:,}") for each in changed), default=0)
    for each in sorted(changed, key=lambda each: each.cycles - each.default_cycles):
        figures = f"{each.cycles:>{width},}  {_speedup(each.default_cycles, each.cycles)}"
        lines.append(f"  {figures}  {each.name}: {as_flags(each.options)}")
    lines += [f"in all: {found.cycles:,}  {_speedup(found.default_cycles, found.cycles)}", f"best: {flags}"]
    data = {
        "flags": flags,
        "options": {"tuning": str(path)},
        "cycles": found.cycles,
        "default_cycles": found.default_cycles,
        "launches": [vars(each) for each in found.launches],
    }
    return Report("\n".join(lines), data)
