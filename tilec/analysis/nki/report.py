"""The estimate of a NeuronCore program, from its engines' formulas."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import accumulate

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import f32
from xdsl.ir import SSAValue

from tilec.analysis.estimate import (
    Activity,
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
from tilec.analysis.nki.iterations import Iterations, is_run_time
from tilec.analysis.nki.legality import check_expressible
from tilec.analysis.nki.liveness import peak
from tilec.analysis.nki.schedule import ListSchedule
from tilec.analysis.nki.timing import EngineCosts
from tilec.dialects import nki
from tilec.dialects.config import chip_of
from tilec.dialects.nki import Engine, Memory
from tilec.dialects.nki.matmul import ProductOp
from tilec.dialects.tile.dispatch import launches_of
from tilec.hardware.nki import NeuronCore
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Position, position_of

_BASIS = (
    "cycles are of the Tensor Engine's clock, from formulas published for trn1; only matmuls were checked"
)
_FLAGS = "loops that depend on data are counted as running once"


def estimate(function: func.FuncOp) -> Estimate:
    chip = chip_of(function, NeuronCore)
    steps, model = launches_of(function, nki.KernelOp), cache(lambda kernel: KernelModel(kernel, chip))
    kernels, summary_of = [model(kernel) for kernel, _ in steps], cache(KernelModel.launch)
    busy, counts, ops = Counter[Engine](), Counter(launches=len(kernels)), Counter[str]()
    for kernel in kernels:
        busy.update(kernel.busy)
        counts.update(kernel.counts)
        ops.update(kernel.ops)
    is_fitted = chip.generation < 4  # AWS has published no timings for trn3.
    bases = {Engine.DMA: Basis.MEASURED if is_fitted else Basis.ASSUMED, Engine.GPSIMD: Basis.ASSUMED}
    totals = Estimate(
        target=chip.name,
        calibration=Calibration.PARTLY_CALIBRATED if is_fitted else Calibration.UNCALIBRATED,
        clock_hertz=chip.timing.tensor_ghz * 1e9,
        utilisation=_utilisation(busy, sum(kernel.cycles for kernel in kernels)),
        stalls=_stalls(kernels),
        costs=[
            Cost(f"the {engine} engine", bases.get(engine, Basis.DERIVED), spent)
            for engine, spent in (+busy).most_common()
        ],
        counts={name: counts[name] for name in _COUNTS},
        ops=ops,
        notes=[
            _BASIS,
            *[_FLAGS] * any(is_run_time(it) for kernel in dict(steps) for it in ops_in(kernel, scf.ForOp)),
        ],
        timeline=lambda: _timeline(kernels),
    )
    launches = [
        (replace(summary_of(model(op)), position=position_of(at)), model(op).counts) for op, at in steps
    ]
    rate = max((each.macs_per_cycle for each in kernels if each.roofline.macs), default=1)
    return in_sequence(totals, launches, chip.logical_cores * rate, chip.logical_cores * _dma_rate(chip))


_COUNTS = ("launches", "dram_read_bytes", "dram_write_bytes", "matmul_macs", "unrolled_instructions")


class KernelModel:
    """One kernel's exact counts, each engine's work, and a schedule that overlaps them."""

    def __init__(self, kernel: nki.KernelOp, chip: NeuronCore) -> None:
        check_expressible(kernel)
        self.kernel, self.chip, iterations = kernel, chip, Iterations(kernel)
        self.schedules = [ListSchedule(kernel, iterations, EngineCosts(chip), n) for n in range(kernel.cores)]
        self.slowest = max(self.schedules, key=lambda each: each.end)
        self.busy = Counter(
            {engine: round(max(each.busy[engine] for each in self.schedules)) for engine in Engine}
        )
        self.counts, self.ops = Counter[str](), Counter[str]()
        for op in self.slowest.durations:
            executions = iterations.executions(op.parent)
            self.ops[op.name] += executions
            self.counts.update({name: executions * amount for name, amount in _work(op).items()})
        self.roofline = Roofline(
            macs=self.counts["matmul_macs"],
            dram_bytes=self.counts["dram_read_bytes"] + self.counts["dram_write_bytes"],
            macs_per_cycle=kernel.cores * self.macs_per_cycle,
            dram_bytes_per_cycle=kernel.cores * _dma_rate(chip),
        )
        self.cycles = math.ceil(max(self.slowest.end, self.roofline.cycles, *self.busy.values()))

    @cached_property
    def macs_per_cycle(self) -> float:
        """Of one core, on the fastest kind of product in the kernel."""
        chip, slowdown = self.chip, self.chip.timing.f32_matmul_slowdown
        speeds = (
            op.depth / nki.extent(op.moving)[0] / (slowdown if nki.element_of(op.moving) == f32 else 1)
            for op in ops_in(self.kernel, ProductOp)
        )
        return chip.partitions * chip.stationary_free * max(speeds, default=1 / slowdown)

    def launch(self) -> LaunchEstimate:
        """The memory map is one partition of SBUF at its fullest, packed: AWS's compiler picks addresses."""
        tiles = peak(self.kernel, Memory.SBUF, self.chip).tiles
        addresses = accumulate(tiles.values(), initial=0)
        return LaunchEstimate(
            position_of(self.kernel),
            self.cycles,
            busiest(_utilisation(self.busy, self.cycles)),
            self.roofline,
            cores={(0, n): _utilisation(each.busy, self.cycles) for n, each in enumerate(self.schedules)},
            memory=[
                Allocation(_name(each), address, tiles[each])
                for each, address in zip(tiles, addresses, strict=False)
            ],
            memory_bytes=self.chip.sbuf_bytes,
        )


def _dma_rate(chip: NeuronCore) -> float:
    timing = chip.timing
    return chip.partitions / timing.partitions_per_dma_engine * timing.dma_bytes_per_ns / timing.tensor_ghz


def _work(op: nki.Instruction) -> dict[str, int]:
    def hbm_bytes(values: list[SSAValue]) -> int:
        in_hbm = (each for each in values if nki.memory_of(each) is Memory.HBM)
        return sum(math.prod(nki.extent(each)) * nki.element_bytes(each) for each in in_hbm)

    macs = math.prod(nki.extent(op.dst)) * op.depth if isinstance(op, ProductOp) else 0
    return {
        "dram_read_bytes": hbm_bytes(op.reads),
        "dram_write_bytes": hbm_bytes(op.writes),
        "matmul_macs": macs,
        "unrolled_instructions": 1,
    }


def _utilisation(busy: Mapping[Engine, float], cycles: int) -> dict[str, float]:
    return {str(engine): busy[engine] / max(cycles, 1) for engine in Engine}


def _name(value: SSAValue) -> str:
    return f"%{value.name_hint}" if value.name_hint else str(value.type)


def _stalls(kernels: Sequence[KernelModel]) -> list[Stall]:
    by_line = defaultdict[tuple[Position | None, str, str], float](float)
    for kernel in kernels:
        for (op, buffer, overwrites), cycles in kernel.slowest.stalls.items():
            reason = f"{'the last readers of' if overwrites else 'data in'} {_name(buffer)}"
            by_line[position_of(op), str(op.runs_on), reason] += cycles
    stalls = (Stall(*place, cycles) for place, cycles in by_line.items() if cycles >= 1)
    return sorted(stalls, key=lambda stall: -stall.cycles)


def _timeline(kernels: Sequence[KernelModel]) -> Timeline:
    cores = range(max((each.kernel.cores for each in kernels), default=1))
    names = ["NeuronCore"] if len(cores) == 1 else [f"NeuronCore {core}" for core in cores]
    return Timeline([Track(names[n], str(e), list(_slices(kernels, n, e))) for n in cores for e in Engine])


def _slices(kernels: Sequence[KernelModel], core: int, engine: Engine) -> Iterator[Slice]:
    offset = 0
    for kernel in kernels:
        free = 0.0
        slices = kernel.schedules[core].slices[engine] if core < kernel.kernel.cores else []
        for each in sorted(slices, key=lambda each: each.start):
            if each.start > free:
                yield Slice(
                    f"{each.name} waits", offset + free, each.start - free, Activity.STALLED, each.position
                )
            yield replace(each, start=offset + each.start)
            free = each.start + each.cycles
        offset += kernel.cycles
