"""One launch: simulated, and read off as utilisation, stalls and a bottleneck."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import cached_property

from tilec.analysis.estimate import Allocation, Basis, LaunchEstimate, Roofline, Stall
from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.compute import UNITS as COMPUTE_UNITS
from tilec.analysis.tensix.cycles.network import DRAM, NOC, Resource, peak_dram_rate
from tilec.analysis.tensix.cycles.simulation import simulate
from tilec.analysis.tensix.cycles.sources import DRAM_TRANSFERS, Source, cycles_by_source
from tilec.analysis.tensix.cycles.threads import Thread
from tilec.analysis.tensix.cycles.traces import Traces
from tilec.analysis.tensix.faults import Fault, name_of, on_cores
from tilec.analysis.tensix.layout import owner_of, place_memories
from tilec.dialects import tensix
from tilec.dialects.kernel import Engine
from tilec.hardware.tensix import TILE, TensixChip
from tilec.hardware.tensix_timing import TIMED_LAUNCHES
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Position, position_of

LAUNCHING = "launching"
CORE_UNITS = (Engine.READER.value, *COMPUTE_UNITS, Engine.WRITER.value)
UNITS = (*CORE_UNITS, DRAM, NOC, LAUNCHING)


class Launch:
    def __init__(self, program: tensix.ProgramOp, chip: TensixChip, extrapolating: bool = True) -> None:
        tensix.check_split(program)
        self.program, self.chip, self.extrapolating = program, chip, extrapolating
        self.traces = Traces(program, chip)
        self.overhead = chip.timing.launch_overhead
        self.core_macs = TILE**3 / (program.fidelity.phases * chip.timing.multiply_cycles)
        """The most multiply-adds that one core does in a cycle."""
        self.counts = Counter[str]()
        self._busy_by_core = defaultdict[tensix.Core, Counter[str]](Counter)
        self._loads = Counter[Resource]()
        self._waits = defaultdict[tuple[str, ev.Event], dict[tensix.Core, float]](dict)
        self._end = 0
        self.untraced = ops_in(program, tensix.UntracedOp)
        self._read(self.simulate())

    def simulate(self, recording: bool = False) -> dict[Thread, ev.Totals]:
        traces = self.traces.by_thread
        threads = simulate(
            self.program, self.chip, traces, recording=recording, extrapolating=self.extrapolating
        )
        stuck = [thread for thread in threads if not thread.done]
        if not stuck or self.untraced:  # What is missing from one kernel may be what the others wait for.
            return threads
        # Balancing assumes that a wait in a loop consumes the signals that end it. If not, a skip can cause a hang.
        if any(thread.component.skips for thread in threads):
            self.extrapolating = False
            return self.simulate(recording)
        event = stuck[0].stopped_at
        assert event is not None
        cores = on_cores(thread.core for thread in stuck if thread.stopped_at is event)
        raise Fault.DEADLOCK(
            f"the {stuck[0].unit_at(event)} on {cores} waits for ever for {reason_for(event)}",
            event.op,
            "the model takes numbers that are read at run time to be 1"
            if self.traces.assumes
            else "run `tilec check` for the cause",
        )

    def _read(self, threads: dict[Thread, ev.Totals]) -> None:
        for thread, totals in threads.items():
            self._end = max(self._end, thread.end + thread.component.skipped)
            self.counts.update({name: count for name, count in totals.items() if isinstance(name, str)})
            for key, cycles in thread.account.items():
                if isinstance(key, ev.Event):
                    self._waits[thread.unit_at(key), key][thread.core] = cycles
                elif isinstance(key, Resource):
                    self._loads[key] += round(cycles)
                else:
                    self._busy_by_core[thread.core][str(key)] += round(cycles)

    @cached_property
    def busy(self) -> dict[str, int]:
        """The cycles of each unit, where it is busiest."""
        busy: dict[str, int] = dict.fromkeys(UNITS, 0)
        for unit in CORE_UNITS:
            busy[unit] = max((units[unit] for units in self._busy_by_core.values()), default=0)
        for resource, load in self._loads.items():
            busy[resource.unit] = max(busy[resource.unit], load)
        return busy | {LAUNCHING: self.overhead}

    @cached_property
    def cycles(self) -> int:
        """Components that skip separately can underestimate contention, so the busiest resource is a lower bound."""
        return self.overhead + max(self._end, *self._loads.values(), 0)

    @cached_property
    def sources(self) -> Counter[Source]:
        gap = (
            "gaps between launches",
            Basis.MEASURED if self.chip.timing.die in TIMED_LAUNCHES else Basis.ASSUMED,
        )
        shared = Counter({DRAM_TRANSFERS: self.busy[DRAM], gap: self.overhead})
        return cycles_by_source(self.traces.by_thread.values()) | shared

    def stalls(self) -> list[Stall]:
        """By source line, on the core that stalls there longest."""
        lines = defaultdict[tuple[Position | None, str, str], Counter[tensix.Core]](Counter)
        for (unit, event), by_core in self._waits.items():
            line = lines[position_of(event.op), unit, reason_for(event)]
            line.update({core: round(cycles) for core, cycles in by_core.items()})
        return [Stall(*line, max(by_core.values())) for line, by_core in lines.items()]

    def summary(self) -> LaunchEstimate:
        program, chip = self.program, self.chip
        roofline = Roofline(
            self.counts["matmul_macs"],
            self.counts["dram_read_bytes"] + self.counts["dram_write_bytes"],
            len(program.cores) * self.core_macs,
            peak_dram_rate(chip),
        )
        cores = {
            core: {unit: min(self._busy_by_core[core][unit] / self.cycles, 1) for unit in CORE_UNITS}
            for core in program.cores
        }
        memory = [
            Allocation(name_of(memory), place.address, memory.size)
            for memory, place in place_memories(program, chip).items()
            if owner_of(memory) is memory
        ]
        bottleneck = max(self.busy, key=self.busy.__getitem__)
        memory = [Allocation("firmware", 0, chip.l1_base), *memory]
        return LaunchEstimate(
            position_of(program), self.cycles, bottleneck, roofline, cores, memory, chip.l1_bytes
        )


def reason_for(event: ev.Event) -> str:
    """What a thread that stalls at `event` is waiting for."""
    match event:
        case ev.Claim():
            return f"{'room' if event.is_back else 'pages'} in {name_of(event.buffer)}"
        case ev.SemaphoreWait():
            return name_of(event.semaphore)
        case ev.Barrier(kinds=kinds) if kinds.reads:
            return "transfers to finish" if kinds.writes else "reads to land"
        case ev.Barrier(kinds=kinds) if kinds.atomics:
            return "increments to arrive"
        case ev.Barrier(kinds=kinds):
            return "writes to arrive" if kinds.writes else "writes to leave"
        case _:
            return "the packer to release DST"
