"""The estimate of a NeuronCore program, from its engines' formulas."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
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
    by_layer,
)
from tilec.analysis.nki.iterations import Iterations, is_run_time
from tilec.analysis.nki.legality import check_expressible
from tilec.analysis.nki.liveness import peak
from tilec.analysis.nki.schedule import ListSchedule
from tilec.analysis.nki.timing import EngineCosts
from tilec.dialects import nki
from tilec.dialects.config import chip_of
from tilec.dialects.nki import Engine, Memory
from tilec.dialects.tile.dispatch import launches_of
from tilec.hardware.nki import NeuronCore
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Position, position_of

_BASIS = "cycles are of the Tensor Engine's clock, from formulas published for trn1 and never measured"
_FLAGS = "loops that depend on data are counted as running once"


def estimate(function: func.FuncOp) -> Estimate:
    chip = chip_of(function, NeuronCore)
    steps, model = launches_of(function, nki.KernelOp), cache(lambda kernel: KernelModel(kernel, chip))
    kernels, summary_of = [model(kernel) for kernel, _ in steps], cache(KernelModel.launch)
    cycles = sum(kernel.cycles for kernel in kernels)
    busy, counts, ops = Counter[Engine](), Counter(launches=len(kernels)), Counter[str]()
    for kernel in kernels:
        busy.update(kernel.busy)
        counts.update(kernel.counts)
        ops.update(kernel.ops)
    utilisation = _utilisation(busy, cycles)
    return Estimate(
        target=chip.name,
        calibration=Calibration.UNCALIBRATED,
        cycles=cycles,
        clock_hertz=chip.timing.tensor_ghz * 1e9,
        bound_cycles=math.ceil(sum(kernel.roofline.cycles for kernel in kernels)),
        minimum=Roofline(
            counts["matmul_macs"],
            counts["dram_read_bytes"] + counts["dram_write_bytes"],
            max((each.roofline.macs_per_cycle for each in kernels if each.roofline.macs), default=1),
            _dma_rate(chip),
        ),
        bottleneck=max(utilisation, key=utilisation.__getitem__),
        utilisation=utilisation,
        stalls=_stalls(kernels),
        costs=[Cost(f"the {engine} engine", Basis.DERIVED, spent) for engine, spent in (+busy).most_common()],
        counts={name: counts[name] for name in _COUNTS},
        ops=ops,
        notes=[
            _BASIS,
            *[_FLAGS] * any(is_run_time(it) for kernel in dict(steps) for it in ops_in(kernel, scf.ForOp)),
        ],
        launches=[replace(summary_of(model(op)), position=position_of(site)) for op, site in steps],
        layers=by_layer(
            (position_of(site), {"cycles": model(op).cycles, **model(op).counts}) for op, site in steps
        ),
        timeline=lambda: Timeline([Track("NeuronCore", str(e), list(_slices(kernels, e))) for e in Engine]),
    )


_COUNTS = ("launches", "dram_read_bytes", "dram_write_bytes", "matmul_macs", "unrolled_instructions")


class KernelModel:
    """One kernel's exact counts, each engine's work, and a schedule that overlaps them."""

    def __init__(self, kernel: nki.KernelOp, chip: NeuronCore) -> None:
        check_expressible(kernel)
        self.kernel, self.chip, iterations = kernel, chip, Iterations(kernel)
        self.schedule = ListSchedule(kernel, iterations, EngineCosts(chip))
        self.busy, self.counts, self.ops = Counter[Engine](), Counter[str](), Counter[str]()
        for op, duration in self.schedule.durations.items():
            executions = iterations.executions(op.parent)
            self.busy[op.runs_on] += executions * duration
            self.ops[op.name] += executions
            self.counts.update({name: executions * amount for name, amount in _work(op).items()})
        self.roofline = self._roofline()
        self.cycles = math.ceil(max(self.schedule.end, self.roofline.cycles, *self.busy.values()))

    def _roofline(self) -> Roofline:
        chip, timing = self.chip, self.chip.timing
        all_f32 = all(nki.shaped(op.moving).element_type == f32 for op in ops_in(self.kernel, nki.NcMatmulOp))
        return Roofline(
            macs=self.counts["matmul_macs"],
            dram_bytes=self.counts["dram_read_bytes"] + self.counts["dram_write_bytes"],
            macs_per_cycle=chip.partitions
            * chip.stationary_free
            / (timing.f32_matmul_slowdown if all_f32 else 1),
            dram_bytes_per_cycle=_dma_rate(chip),
        )

    def launch(self) -> LaunchEstimate:
        """The memory map is one partition of SBUF at its fullest, packed: AWS's compiler picks addresses."""
        utilisation, tiles = (
            _utilisation(self.busy, self.cycles),
            peak(self.kernel, Memory.SBUF, self.chip).tiles,
        )
        addresses = accumulate(tiles.values(), initial=0)
        return LaunchEstimate(
            position_of(self.kernel),
            self.cycles,
            max(utilisation, key=utilisation.__getitem__),
            self.roofline,
            cores={(0, 0): utilisation},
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
        return sum(
            math.prod(nki.extent(each)) * nki.element_size(nki.shaped(each).element_type) for each in in_hbm
        )

    macs = math.prod(nki.extent(op.dst)) * nki.extent(op.moving)[0] if isinstance(op, nki.NcMatmulOp) else 0
    return {
        "dram_read_bytes": hbm_bytes(op.reads),
        "dram_write_bytes": hbm_bytes(op.writes),
        "matmul_macs": macs,
        "unrolled_instructions": 1,
    }


def _utilisation(busy: Counter[Engine], cycles: int) -> dict[str, float]:
    return {str(engine): busy[engine] / max(cycles, 1) for engine in Engine}


def _name(value: SSAValue) -> str:
    return f"%{value.name_hint}" if value.name_hint else str(value.type)


def _stalls(kernels: Sequence[KernelModel]) -> list[Stall]:
    by_line = defaultdict[tuple[Position | None, str, str], float](float)
    for kernel in kernels:
        for (op, buffer, overwrites), cycles in kernel.schedule.stalls.items():
            reason = f"{'the last readers of' if overwrites else 'data in'} {_name(buffer)}"
            by_line[position_of(op), str(op.runs_on), reason] += cycles
    stalls = (Stall(*place, cycles) for place, cycles in by_line.items() if cycles >= 1)
    return sorted(stalls, key=lambda stall: -stall.cycles)


def _slices(kernels: Sequence[KernelModel], engine: Engine) -> Iterator[Slice]:
    offset = 0
    for kernel in kernels:
        free = 0.0
        for each in sorted(kernel.schedule.slices[engine], key=lambda each: each.start):
            if each.start > free:
                yield Slice(
                    f"{each.name} waits", offset + free, each.start - free, Activity.STALLED, each.position
                )
            yield replace(each, start=offset + each.start)
            free = each.start + each.cycles
        offset += kernel.cycles
