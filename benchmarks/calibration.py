"""The Tensix cycle model against Tenstorrent's measurements on silicon (see data/README.md).

Each measurement is rebuilt as a program and put through the whole model. Parameters are fitted on some sizes
and shapes, and the error that counts is on the others.

    python benchmarks/calibration.py          # the errors of the parameters in the chip descriptions
    python benchmarks/calibration.py --fit    # fit them again, which takes a few minutes
"""

import argparse
import csv
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path

from sources import matmul_source

import tilec
from tilec.analysis.tensix.cycles.launch import Launch
from tilec.dialects import tensix
from tilec.hardware.chip import with_changes

DATA = Path(__file__).parent / "data"
FITTED_BYTES = {64, 256, 1024, 4096, 16384, 65536}
HELD_OUT_TRANSFERS = 64
FITTED_SHAPES = {(16384, 16384, 16384), (5120, 13312, 26624)}
MEASURED_GRIDS = {"wormhole": (8, 8), "blackhole": (10, 13)}
NOC_GOAL = (0.05, float("inf"))
MATMUL_GOAL = (0.10, 0.20)

TRANSFERS = {
    "dram": "noc.async_read %x[0] -> %here, {size}",
    "l1_read": "noc.async_read_l1 %there on [1, 1] -> %here, {size}",
    "l1_write": "noc.async_write_l1 %here -> %there on [1, 1], {size}",
    "multicast": "noc.async_write_multicast %here -> %there on [0:1, 1:8], {size} dests 7",
}
BATCH = """
func.func @main(%x: tensor<1x8192xbf16>) {{
  tensix.program on [0:2, 0:8] {{
    %here = cb.scratch 65536
    %there = cb.scratch 65536
    tensix.kernel reader on [0, 0] {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %count = arith.constant {count} : index
      scf.for %i = %zero to %count step %one {{
        {transfer}
      }}
      noc.async_full_barrier
    }}
  }}
  func.return
}}
"""


@dataclass(frozen=True)
class Measurement:
    kind: str
    label: str
    program: tilec.Program
    cycles: float
    held_out: bool
    includes_launch: bool
    parameters: tuple[str, ...]
    """The fields of the chip's timing that are fitted to this kind."""
    goal: tuple[float, float] | None
    """The most that the mean and the worst error may be."""

    def error(self, changes=()):
        """Modelled over measured cycles, less 1, with some timing parameters changed."""
        chip = changed(self.program.chip, changes)
        (op,) = (op for op in self.program.function.body.ops if isinstance(op, tensix.ProgramOp))
        launch = Launch(op, chip)
        return (launch.cycles - (0 if self.includes_launch else launch.overhead)) / self.cycles - 1


@cache
def changed(chip, changes):
    """A name may go on to a field of a route, or to the position in a pair: `dram.issue`, `unpack_rates.0`."""
    for name, value in changes:
        name, _, part = name.partition(".")
        if part.isdigit():
            value = [value if at == int(part) else each for at, each in enumerate(getattr(chip.timing, name))]
        elif part:
            value = {part: value}
        chip = with_changes(chip, {"timing": {name: value}})
    return chip


def parameter(timing, name):
    return reduce(
        lambda whole, part: whole[int(part)] if part.isdigit() else getattr(whole, part),
        name.split("."),
        timing,
    )


def rows_of(name):
    with (DATA / name).open() as file:
        return [{k: int(v) if v.isdigit() else v for k, v in row.items()} for row in csv.DictReader(file)]


def noc_batch(row):
    pattern, count, size = row["pattern"], row["transfers"], row["bytes"]
    source = BATCH.format(count=count, transfer=TRANSFERS[pattern].format(size=size))
    return Measurement(
        kind=f"{row['chip']} {pattern}",
        label=f"{count} x {size} bytes",
        program=tilec.compile(source, row["chip"], verify=False),  # All the reads land on the same bytes.
        cycles=row["cycles"],
        held_out=size not in FITTED_BYTES or count == HELD_OUT_TRANSFERS,
        includes_launch=False,
        parameters=tuple(f"{pattern}.{name}" for name in ("latency", "issue", "bytes_per_cycle")),
        goal=NOC_GOAL,
    )


def published_options(row):
    block = tuple(32 * row[f"block_{side}"] for side in "mnk")
    return {"block": block, "fidelity": row["fidelity"], "dest": "bf16"}


def matmul(row):
    chip, shape = tilec.chip(row["chip"], grid=MEASURED_GRIDS[row["chip"]]), (row["m"], row["k"], row["n"])
    return Measurement(
        kind=f"{row['chip']} matmul, {row['table']}",
        label=f"{'x'.join(map(str, shape))} {row['format']} {row['fidelity']}",
        program=tilec.compile(
            matmul_source(*shape, row["format"]), chip, verify=False, **published_options(row)
        ),
        cycles=row["nanoseconds"] * chip.timing.clock_hertz / 1e9,
        held_out=shape not in FITTED_SHAPES,
        includes_launch=True,
        parameters=("unpack_exposed",),
        goal=MATMUL_GOAL if row["table"] == "tuned" else None,
    )


def fit(measurements):
    """The parameters with the least mean error, by a compass search from those in use."""
    names, timing = measurements[0].parameters, measurements[0].program.chip.timing
    best = {name: parameter(timing, name) for name in names}

    @cache
    def loss(changes):
        return sum(abs(each.error(changes)) for each in measurements)

    for step in (0.16, 0.04, 0.01, 0.0025):
        while True:
            moves = (best | {name: best[name] * by} for name in names for by in (1 + step, 1 / (1 + step)))
            if (moved := min([best, *moves], key=lambda values: loss(tuple(values.items())))) == best:
                break
            best = moved
    return tuple((name, float(f"{value:.3g}")) for name, value in best.items())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--fit", action="store_true", help="fit the parameters again, and report on those")
    parser.add_argument("--verbose", action="store_true", help="list every measurement")
    args = parser.parse_args()
    kinds = defaultdict(list)
    for each in (*map(noc_batch, rows_of("noc_batches.csv")), *map(matmul, rows_of("matmuls.csv"))):
        kinds[each.kind].append(each)

    met, fitted = True, defaultdict(tuple)
    print(f"{'kind':<26}{'fitted':>7}{'held out':>10}{'mean':>8}{'worst':>8}")
    for kind, measurements in kinds.items():
        chip, training = (
            measurements[0].program.chip.name,
            [each for each in measurements if not each.held_out],
        )
        if args.fit and training:
            fitted[chip] += (changes := fit(training))
            print(f"  {chip}: {', '.join(f'{name} = {value}' for name, value in changes)}")
        errors = {each: each.error(fitted[chip]) for each in measurements}
        held_out = [abs(error) for each, error in errors.items() if each.held_out]
        mean, worst, goal = statistics.mean(held_out), max(held_out), measurements[0].goal
        missed = goal is not None and (mean > goal[0] or worst > goal[1])
        met &= not missed
        print(
            f"{kind:<26}{len(training):>7}{len(held_out):>10}{mean:>8.1%}{worst:>8.1%}{'  MISSED' * missed}"
        )
        for each, error in errors.items() if args.verbose else ():
            print(f"    {each.label:<36}{error:>+8.1%}{'  held out' * each.held_out}")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
