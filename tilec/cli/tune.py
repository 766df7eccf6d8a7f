"""`tilec tune`."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from typing import Any

from tilec.api.tuning import tune
from tilec.cli.command import Report, add_program_arguments, progress_bar
from tilec.cli.flags import given_options
from tilec.support.options import number, read_value, spell

_SHOWN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_program_arguments(parser)
    parser.add_argument("--trials", default=40, metavar="N", help="the most schedules to try (default 40)")


def run(args: argparse.Namespace) -> Report:
    most = read_value("trials", number(1), args.trials)
    with progress_bar("tuning") as progress:
        default, *others = tune(args.file, args.target, given_options(args), most, progress)
    ranked = sorted([default, *others], key=lambda trial: trial.cycles)
    best, width = ranked[0], max(len(f"{trial.cycles:,}") for trial in ranked[:_SHOWN])
    lines = ["the fastest schedules found, in modelled cycles:"]
    for trial in dict.fromkeys([*ranked[:_SHOWN], default]):
        flags = as_flags(trial.options) or "(the compiler's choice)"
        lines.append(
            f"  {trial.cycles:>{width},}  {max(default.cycles, 1) / max(trial.cycles, 1):.2f}x  {flags}"
        )
    lines.append(f"best: {as_flags(best.options) or 'no flags'}")
    data = {
        "flags": as_flags(best.options),
        "options": best.options,
        "cycles": best.cycles,
        "default_cycles": default.cycles,
        "trials": [{"flags": as_flags(trial.options), "cycles": trial.cycles} for trial in ranked],
    }
    return Report("\n".join(lines), data)


def as_flags(options: Mapping[str, Any]) -> str:
    return " ".join(
        f"--{name.replace('_', '-')} {spell(name, value)}" for name, value in sorted(options.items())
    )
