"""The estimate for a whole function: its launches, one after another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from xdsl.dialects import func

from tilec.analysis.estimate import Basis, Calibration, Cost, Estimate, Stall, in_sequence
from tilec.analysis.tensix.cycles.launch import UNITS, Launch
from tilec.analysis.tensix.cycles.network import peak_dram_rate
from tilec.analysis.tensix.cycles.sources import Source
from tilec.analysis.tensix.cycles.timeline import timeline_of
from tilec.dialects import tensix
from tilec.dialects.config import chip_of
from tilec.dialects.tile.dispatch import launches_of
from tilec.hardware.catalog import base_of
from tilec.hardware.tensix import TensixChip
from tilec.support.diagnostics import position_of

_COUNTS = ("dram_read_bytes", "dram_write_bytes", "matmul_macs")
_MOST_UNMEASURED = 0.2
"""The share of a calibrated estimate's cycles that its other costs may add up to."""


def estimate(function: func.FuncOp, *, extrapolating: bool = True) -> Estimate:
    """Model a lowered function. Without `extrapolating`, every iteration of every loop is played."""
    chip = chip_of(function, TensixChip)
    steps = launches_of(function, tensix.ProgramOp)
    model = cache(lambda program: Launch(program, chip, extrapolating))
    launches, summary_of = [model(program) for program, _ in steps], cache(Launch.summary)
    summaries = [replace(summary_of(model(op)), position=position_of(site)) for op, site in steps]
    cycles = sum(summary.cycles for summary in summaries)
    busy = {unit: sum(launch.busy[unit] for launch in launches) for unit in UNITS}
    counts = {name: sum(launch.counts[name] for launch in launches) for name in _COUNTS}
    notes = []
    if any(launch.traces.assumes for launch in launches):
        notes.append("flags and other numbers that are read at run time are taken to be 1")
    untraced = [op for launch in dict.fromkeys(launches) for op in launch.untraced]
    notes += dict.fromkeys(map(_left_out, untraced))
    stock = base_of(chip)
    as_measured = isinstance(stock, TensixChip) and chip.timing == stock.timing
    if not as_measured:
        notes.append(f"the timings differ from those fitted for {stock.name}")
    sources = sum((launch.sources for launch in launches), Counter[Source]()).most_common()
    costs = [Cost(name, basis if as_measured else Basis.ASSUMED, spent) for (name, basis), spent in sources]
    calibration = _calibration(costs, cycles) if as_measured else Calibration.UNCALIBRATED
    whole = Estimate(
        target=chip.name,
        calibration=Calibration.INCOMPLETE if untraced else calibration,
        clock_hertz=chip.timing.clock_hertz,
        bottleneck=max(busy, key=busy.__getitem__),
        utilisation={unit: min(busy[unit] / max(cycles, 1), 1) for unit in UNITS},
        stalls=_merged([stall for launch in launches for stall in launch.stalls()]),
        costs=costs,
        counts={"launches": len(launches), **counts},
        notes=notes,
        timeline=partial(timeline_of, launches),
    )
    work = ({name: launch.counts[name] for name in _COUNTS} for launch in launches)
    macs = chip.cores * max((each.core_macs for each in launches if each.counts["matmul_macs"]), default=1)
    return in_sequence(whole, [*zip(summaries, work, strict=True)], macs, peak_dram_rate(chip))


def _calibration(costs: Sequence[Cost], cycles: int) -> Calibration:
    unmeasured = sum(cost.cycles for cost in costs if cost.basis is not Basis.MEASURED)
    return (
        Calibration.CALIBRATED if unmeasured <= _MOST_UNMEASURED * cycles else Calibration.PARTLY_CALIBRATED
    )


def _left_out(op: tensix.UntracedOp) -> str:
    where = f"{position.file}:{position.line}" if (position := position_of(op)) else "a kernel"
    return f"the cycles leave out what {where} does, and whatever waits for it: {op.reason}"


def _merged(stalls: Sequence[Stall]) -> list[Stall]:
    lines = Counter[Stall]()
    for stall in stalls:
        lines[replace(stall, cycles=0)] += round(stall.cycles)
    return [replace(line, cycles=cycles) for line, cycles in lines.most_common() if cycles]
