"""When each instruction of a kernel runs: a list schedule over the five engines.

It stands in for AWS's scheduler. An instruction takes the first idle gap of its engine after its
data is ready; a tile made in a loop rotates through as many buffers as its memory has room for;
and a run of like iterations is extrapolated from its first few.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from itertools import groupby

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from tilec.analysis.estimate import SLICES_KEPT, Activity, Slice
from tilec.analysis.nki.iterations import Iterations, Point, at, restricted, varies
from tilec.analysis.nki.legality import unrolled_instructions
from tilec.analysis.nki.liveness import Occupancy
from tilec.analysis.nki.timing import EngineCosts
from tilec.dialects import nki, tile
from tilec.dialects.nki import Engine, Memory
from tilec.dialects.tile.arrays import Array
from tilec.ir.rewriting import ancestors, ops_in
from tilec.support.diagnostics import position_of

_WARM_UP, _MEASURED = 3, 2
"""Iterations to reach the steady state, and then to measure the period."""
_MOST_STEPPED = 5_000
"""A kernel of up to this many instructions is stepped through in full."""
_GAPS_KEPT = 16

Wait = tuple[nki.Instruction, SSAValue, bool]
"""An instruction, the buffer that holds it up, and whether it waits to overwrite that."""


@dataclass
class _Gap:
    start: float
    end: float
    wait: Wait
    weight: float


@dataclass
class _EngineQueue:
    """One engine: when it falls idle for good, and the idle gaps before that."""

    free: float = 0.0
    gaps: deque[_Gap] = field(default_factory=lambda: deque(maxlen=_GAPS_KEPT))


@dataclass
class _Buffer:
    written: float = 0.0
    read: float = 0.0
    spares: list[float] = field(default_factory=list[float])
    """When each of the tile's other buffers was last used, oldest first."""

    def rotate(self, depth: int) -> None:
        self.spares.append(max(self.written, self.read))
        self.written, self.read = 0.0, self.spares.pop(0) if len(self.spares) >= depth else 0.0


class ListSchedule:
    """That of one core. It does not wait for the other."""

    def __init__(self, kernel: nki.KernelOp, iterations: Iterations, timing: EngineCosts, core: int) -> None:
        self.iterations = iterations
        self.durations = {op: timing.instruction(op) for op in ops_in(kernel, nki.Instruction)}
        self.stalls = defaultdict[Wait, float](float)
        self.slices = defaultdict[Engine, list[Slice]](list)
        self._dma_latency = timing.of_nanoseconds(timing.chip.timing.dma_latency_ns)
        self._uses = {
            op: (op.runs_on, self._places(op.reads), self._places(op.writes)) for op in self.durations
        }
        sbuf, psum = (Occupancy(iterations, memory, timing.chip) for memory in (Memory.SBUF, Memory.PSUM))
        self._depths = sbuf.buffers() | psum.buffers()
        self._walks_a_list = {
            loop
            for op, (_, reads, writes) in self._uses.items()
            for base, member in (*reads, *writes)
            if member.ndim
            for loop in ancestors(op)
            if isinstance(loop, scf.ForOp)
            and not loop.is_ancestor(base.owner)
            and varies(member, len(iterations.around(loop).extents))
        }
        self._queues = defaultdict[Engine, _EngineQueue](_EngineQueue)
        self._buffers = defaultdict[SSAValue, dict[int, _Buffer]](lambda: defaultdict(_Buffer))
        """Those of a tile or a tensor, or of each tile of a list."""
        self.busy = defaultdict[Engine, float](float)
        unrolled = unrolled_instructions(iterations)
        self._warm_up = _WARM_UP if unrolled > _MOST_STEPPED else max(_WARM_UP, unrolled)
        self.end = self._run(kernel.body.block, (core,) * len(kernel.counts), 1.0)

    def _places(self, values: list[SSAValue]) -> list[tuple[SSAValue, Array]]:
        """The tile or tensor of each, and its member if that is a list."""
        places: list[tuple[SSAValue, Array]] = []
        for value in values:
            member = value.owner.member if isinstance(value.owner, nki.ViewOp) else None
            places.append((nki.storage_of(value), self.iterations.index(member or tile.Index())))
        return places

    def _run(self, block: Block, point: Point, weight: float) -> float:
        """Schedule one execution that stands for `weight` of them, and return when it is over."""
        end = 0.0
        for op in block.ops:
            if isinstance(op, nki.NdarrayOp):
                for member in range(op.members or 1):
                    self._buffers[op.result][member].rotate(self._depths.get(op.result, 1))
            elif isinstance(op, scf.ForOp):
                for run in self._like_iterations(op, point):
                    end = max(end, self._repeat(op, point, run, weight))
            elif isinstance(op, scf.IfOp):
                region = op.true_region if at(self.iterations.value(op.cond), point) else op.false_region
                end = max([end, *(self._run(branch, point, weight) for branch in region.blocks)])
            elif isinstance(op, nki.Instruction):
                end = max(end, self._issue(op, point, weight))
        return end

    def _like_iterations(self, loop: scf.ForOp, point: Point) -> list[range]:
        """Runs of iterations in which the inner loops and branches all go the same way, over the same tiles."""
        numbers = range(at(self.iterations.trip_count(loop), point))
        inner = (op for op in loop.body.walk() if isinstance(op, scf.ForOp | scf.IfOp))
        controls = [each for each in map(self.iterations.control, inner) if varies(each, len(point))]
        if loop in self._walks_a_list:
            return [range(n, n + 1) for n in numbers]
        if not controls:
            return [numbers]
        runs = groupby(numbers, lambda n: [restricted(each, (*point, n)).tobytes() for each in controls])
        return [range(run[0], run[-1] + 1) for run in (list(group) for _, group in runs)]

    def _repeat(self, loop: scf.ForOp, point: Point, run: range, weight: float) -> float:
        body, skipped = loop.body.block, max(0, len(run) - self._warm_up - _MEASURED)
        warm = max((self._run(body, (*point, n), weight) for n in run[: self._warm_up]), default=0.0)
        before, weight = dict(self.busy), weight * (1 + skipped / _MEASURED)
        measured = run[self._warm_up :][:_MEASURED]
        end = max([warm, *(self._run(body, (*point, n), weight) for n in measured)])
        if not skipped:
            return end
        work = {engine: busy - before.get(engine, 0.0) for engine, busy in self.busy.items()}
        delay = skipped * max([end - warm, *work.values()]) / _MEASURED
        for engine in (engine for engine, cycles in work.items() if cycles):
            queue = self._queues[engine]
            self._record(
                engine, loop, f"{skipped:,} more iterations", queue.free, delay, Activity.EXTRAPOLATED
            )
            self.busy[engine] += work[engine] * skipped / _MEASURED
            queue.free += delay
            queue.gaps.clear()
        self._delay_buffers(loop, delay)
        return end + delay

    def _delay_buffers(self, loop: scf.ForOp, delay: float) -> None:
        uses = [self._uses[op] for op in ops_in(loop, nki.Instruction)]
        written = {base for _, _, writes in uses for base, _ in writes}
        for base in written.union(base for _, reads, _ in uses for base, _ in reads):
            is_inner = loop.is_ancestor(base.owner)
            for buffer in self._buffers[base].values():
                buffer.read += delay
                buffer.written += delay * (base in written)
                buffer.spares = [free + delay * is_inner for free in buffer.spares]

    def _issue(self, op: nki.Instruction, point: Point, weight: float) -> float:
        engine, *places = self._uses[op]
        reads, writes = (
            [
                (base, self._buffers[base][at(member, point) if member.ndim else int(member)])
                for base, member in each
            ]
            for each in places
        )
        waits = [(buffer.written, base, False) for base, buffer in reads]
        waits += [(buffer.read, base, True) for base, buffer in writes]
        ready, buffer, overwrites = max(waits, key=lambda wait: wait[0], default=(0.0, op.operands[0], False))
        duration = self.durations[op]
        start = self._reserve(self._queues[engine], ready, duration, (op, buffer, overwrites), weight)
        self.busy[engine] += duration
        self._record(engine, op, op.function, start, duration)
        end = start + duration + self._dma_latency * (engine is Engine.DMA)
        for _, read in reads:
            read.read = max(read.read, start + duration)
        for _, written in writes:
            written.written = max(written.written, end)
        return end

    def _reserve(self, queue: _EngineQueue, ready: float, duration: int, wait: Wait, weight: float) -> float:
        for gap in queue.gaps:
            if (start := max(ready, gap.start)) + duration <= gap.end:
                self.stalls[gap.wait] -= (start + duration - gap.start) * gap.weight
                idle, gap.start = start - gap.start, start + duration
                break
        else:
            start = max(ready, queue.free)
            if idle := start - queue.free:
                queue.gaps.append(_Gap(queue.free, start, wait, weight))
            queue.free = start + duration
        self.stalls[wait] += idle * weight
        return start

    def _record(
        self,
        engine: Engine,
        op: Operation,
        name: str,
        start: float,
        cycles: float,
        activity: Activity = Activity.BUSY,
    ) -> None:
        if len(self.slices[engine]) < SLICES_KEPT:
            self.slices[engine].append(Slice(name, start, cycles, activity, position_of(op)))
