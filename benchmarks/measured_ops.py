"""The cycle model against Tenstorrent's timings of whole ops (data/ops.csv).

    python benchmarks/measured_ops.py FOLDER [--verbose] [--fit]

Each row's ttnn call is captured on a mock chip, so the model is given the vendor's own kernels. That needs
TILEC_TTNN_PYTHON and takes a while, unless FOLDER has the row from an earlier run. `--fit` fits the parameters again,
to the rows that are not held out.
"""

import argparse
import json
import math
import os
import statistics
import sys
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import ttnn_rows
from calibration import changed, matmul, parameter, rows_of

import tilec
from tilec.analysis.tensix.cycles.launch import Launch
from tilec.dialects import tensix
from tilec.frontends.metalium.importer import import_launches
from tilec.frontends.metalium.mock import launches_of
from tilec.frontends.sources import new_context
from tilec.ir.rewriting import ops_in
from tilec.ir.text import parse_module, text_of
from tilec.support.options import Options

GOAL = 0.10
LAST_CORES = {"BH 64 cores": "7,7", "BH 20 cores": "4,3"}
"""Runs on a part of the chip, as ttnn is told of it: the last column and row."""
P100_BANKS = 7
UNREPRODUCED = {
    "paged SDPA decode": "its kernels read the position and the page table from tensors",
    "q128 k128": "its cores now forward K and V to addresses that they send one another",
}
"""By a part of the row's op or note."""
BOTH = ("wormhole", "blackhole")
FITTED = [
    *((f"{name}_cycles", BOTH) for name in ("page", "queue", "start", "call")),
    *((name, ["blackhole"]) for name in ("dram_read_rates.1", "dram_write_rates.0", "dram_write_rates.1")),
    ("dram_write_rates.1", ["wormhole"]),
]
"""The chips' processors are alike, and share their costs."""
STEP, DAMPING = 0.15, 0.5
"""In the logarithms of the parameters: how far a slope is taken over, and how a long move is resisted."""


class NotReproduced(Exception):
    pass


def is_held_out(row):
    return row["held_out"] == "yes"


def target_of(row):
    return "wormhole" if "WH" in row["chip"] else "blackhole"


def capture(line, row, file):
    """Write the IR of the launch that was timed, and return how many cores it takes."""
    grid = (
        {"TT_METAL_CORE_GRID_OVERRIDE_TODEPRECATE": LAST_CORES[row["chip"]]}
        if row["chip"] in LAST_CORES
        else {}
    )
    with patch.dict(os.environ, grid):
        launches = launches_of(Path(ttnn_rows.__file__), [str(line)], target_of(row))
    timed = launches[-1]  # The others prepare its operands.
    file.write_text(text_of(import_launches([timed], tilec.chip(target_of(row))), locations=True))
    return len(timed.cores)


def captured(line, row, folder):
    """The row's `tensix.program`."""
    for part, reason in UNREPRODUCED.items():
        if part in row["op"] + row["note"]:
            raise NotReproduced(reason)
    file, record = folder / f"{line}.mlir", folder / f"{line}.json"
    if not record.exists():
        try:
            record.write_text(json.dumps({"cores": capture(line, row, file)}))
        except tilec.Error as error:
            record.write_text(json.dumps({"error": error.message.splitlines()[0]}))
    outcome = json.loads(record.read_text())
    if "error" in outcome:
        raise NotReproduced(outcome["error"])
    (program,) = ops_in(parse_module(new_context(), file.read_text(), str(file), Options()), tensix.ProgramOp)
    if untraced := ops_in(program, tensix.UntracedOp):
        raise NotReproduced(f"it is not traced in full: {untraced[0].reason}")
    return program


@cache
def card(row_chip, chip):
    """A p100 is a p150 with one bank fewer, and is taken to have that much less of each rate."""
    if "p100" not in row_chip:
        return chip
    names, share = ("dram_read_rates", "dram_write_rates"), P100_BANKS / chip.dram_banks
    rates = {name: [rate * share for rate in getattr(chip.timing, name)] for name in names}
    return tilec.chip(chip, dram_banks=P100_BANKS, timing=rates)


def error_of(row, program, changes=()):
    """Modelled over measured time, less 1. Only the host's timings include the gap between launches."""
    chip = card(row["chip"], changed(tilec.chip(target_of(row)), changes))
    launch = Launch(program, chip)
    cycles = launch.cycles - chip.timing.launch_cycles * ("host-timed" not in row["note"])
    return cycles / chip.timing.clock_hertz * 1e6 / float(row["measured"]) - 1


def fit(errors, rounds=2):
    """The changes with the least mean of `errors(changes by chip)`, by Gauss-Newton steps on reweighted squares."""
    start = np.log([parameter(tilec.chip(chips[0]).timing, name) for name, chips in FITTED])

    def changes(logarithms):
        values = [float(f"{value:.3g}") for value in np.exp(logarithms)]
        return {
            chip: tuple(
                (name, value) for (name, chips), value in zip(FITTED, values, strict=True) if chip in chips
            )
            for chip in BOTH
        }

    best, misses = start, np.array(errors(changes(start)))
    for _ in range(rounds):
        slopes = np.array(
            [(errors(changes(best + STEP * way)) - misses) / STEP for way in np.eye(len(best))]
        ).T
        step = np.zeros_like(best)
        for _ in range(50):
            weighted = slopes.T / np.maximum(abs(misses + slopes @ step), 0.02)
            step = -np.linalg.solve(weighted @ slopes + DAMPING * np.eye(len(best)), weighted @ misses)
        trials = [(best + step * share, np.array(errors(changes(best + step * share)))) for share in (1, 0.5)]
        best, misses = min([(best, misses), *trials], key=lambda trial: abs(trial[1]).sum())
        print(f"mean error {abs(misses).mean():.1%} with {changes(best)}", flush=True)
    return changes(best)


def fitted_changes(rows, programs):
    """The large matmuls that `calibration.py` fits to take part, since they share parameters with the rows."""
    training = [(rows[line], program) for line, program in programs.items() if not is_held_out(rows[line])]
    training = [
        each for each in training if each[0]["kind"] != "attention"
    ]  # They take as long as all the rest.
    products = [each for each in map(matmul, rows_of("matmuls.csv")) if not each.held_out]

    @cache
    def on_chip(target, changes):
        return [
            *(error_of(row, program, changes) for row, program in training if target_of(row) == target),
            *(each.error(changes) for each in products if each.program.chip.name == target),
        ]

    return fit(lambda changes: [error for target in BOTH for error in on_chip(target, changes[target])])


def median_and_worst(errors):
    sizes = [abs(error) for error in errors]
    return f"{statistics.median(sizes):.1%}, {max(sizes):.0%}" if sizes else ""


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fit", action="store_true", help="fit the parameters again, and report on those")
    parser.add_argument("--verbose", action="store_true", help="list every row")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    rows, programs = {line: row for line, row in ttnn_rows.rows().items() if row["kind"] != "unit cost"}, {}
    for line, row in rows.items():
        try:
            programs[line] = captured(line, row, args.folder)
        except NotReproduced as reason:
            print(f"line {line}, {row['op']}{', held out' * is_held_out(row)}, is not estimated: {reason}")
    changes = fitted_changes(rows, programs) if args.fit else dict.fromkeys(BOTH, ())
    errors = {line: error_of(rows[line], op, changes[target_of(rows[line])]) for line, op in programs.items()}
    for line, error in errors.items() if args.verbose else ():
        row = rows[line]
        what = f"{row['chip'][:11]:<12}{row['op'][:24]:<25}{row['shapes'][:40]:<41}"
        print(f"{line:>4} {what}{error:>+5.0%}{'  held out' * is_held_out(row)}")

    print("| Kind | Other rows | Median, worst | Held-out rows | Median, worst |\n|---|---|---|---|---|")
    for kind in (*sorted({row["kind"] for row in rows.values()}), "all"):
        cells = [kind.capitalize()]
        for held_out in (False, True):
            lines = [
                n for n, row in rows.items() if kind in (row["kind"], "all") and is_held_out(row) == held_out
            ]
            found = [errors[line] for line in lines if line in errors]
            cells += f"{len(found)} of {len(lines)}" * bool(lines), median_and_worst(found)
        print(f"| {' | '.join(cells)} |")
    sizes = [abs(errors.get(line, math.inf)) for line, row in rows.items() if is_held_out(row)]
    print(
        f"If the held-out rows with no estimate count as misses, the median is {statistics.median(sizes):.1%}."
    )
    return int(statistics.median(filter(math.isfinite, sizes)) > GOAL)


if __name__ == "__main__":
    sys.exit(main())
