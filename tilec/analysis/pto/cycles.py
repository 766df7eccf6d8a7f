"""The estimate of an Ascend program."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from xdsl.dialects import func
from xdsl.ir import Operation

from tilec.analysis.estimate import (
    SLICES_KEPT,
    Allocation,
    Basis,
    Calibration,
    Cost,
    Estimate,
    LaunchEstimate,
    Roofline,
    Slice,
    Stall,
    Timeline,
    Track,
    busiest,
    in_sequence,
)
from tilec.analysis.pto import dry_run, linx
from tilec.analysis.pto.costs import basis_of, cycles_of, matmul_cycles, transfer_rates
from tilec.analysis.pto.counts import tally
from tilec.analysis.pto.overlap import Ranges
from tilec.analysis.pto.schedule import Schedule
from tilec.analysis.pto.traces import traces_of
from tilec.dialects import pto
from tilec.dialects.config import chip_of
from tilec.dialects.pto import Core, Location, Pipe, pipe_of, tile_of
from tilec.dialects.pto.buffers import bytes_of
from tilec.dialects.pto.work import cores_of
from tilec.dialects.tile.dispatch import launches_of
from tilec.hardware.ascend import BLOCK_BYTES, FRACTAL_ROWS, SUBBLOCKS, AscendChip
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Position, position_of

_BASIS = "cycles follow the vendor's cost model of A2 and A3, in which cores never compete for DRAM"


def estimate(function: func.FuncOp) -> Estimate:
    chip, steps = chip_of(function, AscendChip), launches_of(function, pto.KernelOp)
    model = cache(partial(_KernelModel, chip=chip))
    kernels = [model(kernel) for kernel, _ in steps]
    counted = linx.estimate(function, lambda op: model(op).executions)
    spent = sum((each.slowest.spent for each in kernels), Counter[Operation]())
    totals = replace(
        counted,
        calibration=Calibration.UNCALIBRATED,
        clock_hertz=chip.timing.ghz * 1e9,
        utilisation=_utilisation(spent, sum(each.launch.cycles for each in kernels)),
        stalls=_stalls(spent),
        costs=_costs(spent, len(kernels) * chip.timing.launch_cycles),
        notes=[_BASIS, *counted.notes[1:]],
        timeline=lambda: _timeline(kernels),
    )
    launches = [(replace(model(op).launch, position=position_of(at)), model(op).work) for op, at in steps]
    rate = max((each.launch.roofline.macs_per_cycle for each in kernels), default=1)
    return in_sequence(totals, launches, rate, _dram_rate(chip))


class _KernelModel:
    def __init__(self, kernel: pto.KernelOp, chip: AscendChip) -> None:
        self.kernel, self.chip, self.executions = kernel, chip, dry_run.executions_in(kernel)
        self.work = tally(self.executions)[0]
        self._durations = {op: cycles_of(op, chip) for op in kernel.walk() if pipe_of(op)}
        traces = traces_of(kernel, chip, reads_tables=True)
        schedules = {trace: Schedule(trace, self._durations) for trace in dict.fromkeys(traces)}
        self._trace, self.slowest = max(schedules.items(), key=lambda each: each[1].end)
        cycles = chip.timing.launch_cycles + self.slowest.end
        columns = SUBBLOCKS if len(traces) > chip.cores else 1
        location = Location.VEC if Core.VECTOR in cores_of(kernel) else Location.MAT
        self.launch = LaunchEstimate(
            position_of(kernel),
            cycles,
            busiest(_utilisation(self.slowest.spent, cycles)),
            self._roofline(),
            cores={
                divmod(at, columns): _utilisation(schedules[it].spent, cycles) for at, it in enumerate(traces)
            },
            memory=self._allocations(location),
            memory_bytes=chip.capacity(location),
        )

    def _roofline(self) -> Roofline:
        """Counted in the valid regions, since the cube skips whole fractals of padding."""
        sizes = (tile_of(op.lhs).data_type.bytes(1) for op in ops_in(self.kernel, pto.MatmulOperation))
        size, chip, work = min(sizes, default=4), self.chip, self.work
        fractal = FRACTAL_ROWS, FRACTAL_ROWS, BLOCK_BYTES // size
        rate = math.prod(fractal) / (matmul_cycles(chip, *fractal, size) - chip.timing.matmul_start)
        macs = sum(
            times * math.prod(tile_of(op.result).valid) * tile_of(op.lhs).valid[1]
            for op, times in self.executions
            if isinstance(op, pto.MatmulOperation)
        )
        return Roofline(
            macs, work["dram_read_bytes"] + work["dram_write_bytes"], rate * chip.cores, _dram_rate(chip)
        )

    def _allocations(self, location: Location) -> list[Allocation]:
        """The largest tile at each address, unless a larger one covers it."""
        integers, found = Ranges(self.kernel), list[Allocation]()
        assigned = (op for op in ops_in(self.kernel, pto.TAssignOp) if tile_of(op.tile).location is location)
        places = [(at, op.tile) for op in assigned for at in integers.bounds(op.number)]
        for address, tile in sorted(places, key=lambda place: (place[0], -bytes_of(place[1]))):
            if not found or found[-1].address + found[-1].size <= address:
                found.append(
                    Allocation(f"%{tile.name_hint}" if tile.name_hint else location, address, bytes_of(tile))
                )
        return found

    def slices(self) -> Mapping[Pipe, list[Slice]]:
        return Schedule(self._trace, self._durations, SLICES_KEPT).slices


def _dram_rate(chip: AscendChip) -> float:
    """Of all pipes of all cores together."""
    rates = transfer_rates(chip.timing).items()
    return chip.cores * chip.bytes_per_cycle(
        sum(rate * (1 if it.core is Core.CUBE else SUBBLOCKS) for it, rate in rates)
    )


def _utilisation(spent: Counter[Operation], cycles: int) -> dict[str, float]:
    busy = Counter[Pipe | None]()
    for op, each in spent.items():
        busy[pipe_of(op)] += each
    return {str(pipe): busy[pipe] / max(cycles, 1) for pipe in Pipe}


def _costs(spent: Counter[Operation], launches: int) -> list[Cost]:
    totals = Counter({("launching", Basis.DERIVED): launches})
    for op, cycles in spent.items():
        if pipe := pipe_of(op):
            totals[f"{op.name} on {pipe}", basis_of(op)] += cycles
    return [Cost(name, basis, cycles) for (name, basis), cycles in (+totals).most_common()]


def _stalls(spent: Counter[Operation]) -> list[Stall]:
    by_line = Counter[tuple[Position | None, str, str]]()
    for op, cycles in spent.items():
        if isinstance(op, pto.WaitFlagOp):
            by_line[position_of(op), str(op.target), f"a flag from {op.source}"] += cycles
    return [Stall(*place, cycles) for place, cycles in by_line.most_common()]


def _timeline(kernels: Sequence[_KernelModel]) -> Timeline:
    """Of each launch, the core that ends last."""
    slices, offset, slices_of = defaultdict[Pipe, list[Slice]](list), 0, cache(_KernelModel.slices)
    for kernel in kernels:
        start = offset + kernel.chip.timing.launch_cycles
        for pipe, found in slices_of(kernel).items():
            slices[pipe] += (replace(each, start=start + each.start) for each in found)
        offset += kernel.launch.cycles
    return Timeline([Track(f"{pipe.core} core", str(pipe), slices[pipe]) for pipe in Pipe])
