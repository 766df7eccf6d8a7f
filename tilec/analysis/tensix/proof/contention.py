"""Races on L1, and the transfers that only a handshake shows to be over.

The two ends of a buffer cannot race, so only other memory is watched: what remote ops reach, and scratch or shared
buffers that several threads use. Its accesses join the scripts, and vector clocks check them as the network runs.

The first try leaves buffers out of the order, so that only the kernels that share semaphores or memory run together,
and one row of a multicast stands for all. If that finds a race, all the kernels run with all their buffers.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.layout import Memory, owner_of
from tilec.analysis.tensix.proof.accesses import (
    Bytes,
    Contention,
    Escaped,
    Move,
    Remote,
    SharedMemory,
)
from tilec.analysis.tensix.proof.cases import every_case
from tilec.analysis.tensix.proof.kernels import destinations
from tilec.analysis.tensix.proof.memory import ByteUse, Doubts
from tilec.analysis.tensix.proof.refinement import Abstraction, PossibleFault
from tilec.analysis.tensix.proof.scripts import Code, Line, Script, script_of, synchronising
from tilec.analysis.tensix.proof.systems import Instance, clusters
from tilec.analysis.tensix.races import Races
from tilec.analysis.tensix.threads import is_packers, links_of
from tilec.analysis.tensix.trace import AffineExpr, Branch, CoreGroup, TraceEvent, nodes_in, project
from tilec.dialects import cb, tensix, tile
from tilec.dialects.kernel import Engine
from tilec.ir import affine
from tilec.support.diagnostics import Error

_Cell = tuple[Memory, tensix.Core]


class RaceCheck:
    def __init__(
        self, program: tensix.ProgramOp, groups: Sequence[CoreGroup], abstraction: Abstraction, doubts: Doubts
    ) -> None:
        self._program, self._groups, self._abstraction, self._doubts = program, groups, abstraction, doubts
        self._cores, self._needs = program.cores, abstraction.needs
        self._intricate: set[Memory] = set()
        """Buffers whose consumers matter even if every write lands in reserved pages."""
        self.contention = self._survey()
        self._watched = {memory for memory, _ in self.contention.cells}
        self._watched |= {
            owner_of(self._transfer(op).near.memory) for op in doubts.unflushed if self._needs[op].transfer
        }
        self._inexact: set[Operation] = set()
        self.from_data: set[Operation] = set()
        """The accesses whose bytes data decides, or whether they run."""
        self.races: Races = {}

    def _transfer(self, op: Operation) -> fx.Transfer:
        transfer = self._needs[op].transfer
        assert transfer is not None
        return transfer

    def _survey(self) -> Contention:
        cells, receivers = set[_Cell](), set[_Cell]()
        aliased = {owner_of(buffer) for buffer in self._program.buffers if buffer.shares}
        self._intricate |= aliased
        for group in self._groups:
            threads: defaultdict[Memory, set[Hashable]] = defaultdict(set)
            for kernel, trace in group.traces.items():
                for event in (node for node in nodes_in(trace) if isinstance(node, TraceEvent)):
                    for effect, span in _spans(self._needs[event.op].effects):
                        writes = effect.writes if isinstance(effect, fx.Touch) else effect.reads
                        threads[owner_of(span.memory)].add(
                            (kernel, kernel.engine is Engine.COMPUTE and writes)
                        )
                        if not span.is_back and (writes or event.op in self._doubts.unflushed):
                            self._intricate.add(owner_of(span.memory))
                        if isinstance(effect, fx.Transfer) and event.op in self._doubts.remote:
                            self._note_far(event, effect, group, cells, receivers)
            for memory, users in threads.items():
                if len(users) > 1 and (memory in aliased or isinstance(memory, cb.ScratchOp)):
                    cells.update((memory, core) for core in group.cores)
        return Contention(frozenset(cells), frozenset(receivers), frozenset(self._doubts.unflushed))

    def _note_far(
        self,
        event: TraceEvent,
        transfer: fx.Transfer,
        group: CoreGroup,
        cells: set[_Cell],
        receivers: set[_Cell],
    ) -> None:
        if isinstance(far := transfer.far, fx.L1Slice) and transfer.cores:
            reached = destinations(event, transfer.cores, group, self._cores).values()
            cores = {core for targets in reached for core in targets}
            cells.update((owner_of(far.memory), core) for core in cores)
            if not transfer.reads and isinstance(far.memory, cb.BufferOp):
                receivers.update((far.memory, core) for core in cores)
                self._intricate.update([] if far.is_back else [owner_of(far.memory)])

    @cached_property
    def passes_without_buffers(self) -> bool:
        """Whether semaphores and barriers alone rule out every race, on semaphores too."""
        return not (self._watched or self._program.semaphores) or self._passes(self.contention)

    @property
    def signals_pass_without_buffers(self) -> bool:
        return self.passes_without_buffers or self._passes(Contention())

    def _passes(self, contention: Contention) -> bool:
        with suppress(Error, Escaped):
            races: Races = {}
            make = partial(SharedMemory, contention, False, races, {})
            parts = clusters(self.instances(has_queues=False), self._cells_of)
            return not any(every_case(each, make, self._abstraction.cases).stuck or races for each in parts)
        return False

    def run(self) -> list[Error]:
        """The faults that are certain. Those that data decides stay in `races`."""
        has_compute = any(kernel.engine is Engine.COMPUTE for kernel in self._program.kernels)
        if self.passes_without_buffers or not (self._watched or self.contention.unflushed or has_compute):
            return []
        instances, obstacle = self.instances(has_queues=True), None
        is_symbolic = any(script.is_symbolic for script, _ in instances)
        try:
            for parts in clusters(instances, self._cells_of):
                make = partial(SharedMemory, self.contention, True, self.races, {})
                for actor in every_case(parts, make, self._abstraction.cases).stuck[:1]:
                    obstacle = obstacle or Error(
                        f"the {actor.kernel.engine} may wait here for ever", actor.line.op
                    )
        except Error as error:
            obstacle = error
        errors = {ops: error for ops, error in self.races.items() if not ops & self.from_data}
        if self._abstraction.has_unread_tables:
            errors = self.races
        certain = [error for ops, error in errors.items() if not is_symbolic and not ops & self._inexact]
        if obstacle and obstacle.kind and not is_symbolic:
            return [*certain, obstacle]
        if certain or not (errors or obstacle):
            return certain
        involved = {line.op for script, _ in instances for line in script.lines if line.op in self._needs}
        barriers = (
            op for op, needs in self._needs.items() if any(isinstance(e, fx.Barrier) for e in needs.effects)
        )
        ops = (
            {*involved, *barriers}
            if is_symbolic
            else {op for ops in errors for op in ops if op in self._needs}
        )
        raise PossibleFault(next(iter(errors.values()), obstacle) or Error(""), ops)

    def _cells_of(self, line: Line, core: tensix.Core) -> Iterator[Hashable]:
        """What joins a kernel to others, beside semaphores."""
        match step := line.subject:
            case cb.BufferOp() if line.code in (Code.CLAIM, Code.RELEASE):
                yield core
            case Move() | Bytes():
                yield owner_of(step.buffer if isinstance(step, Move) else step.span.memory), core
            case Remote():
                yield owner_of(step.near.span.memory), core
                yield from ((owner_of(step.far.span.memory), target) for target in line.reached_from(core))

    def instances(self, has_queues: bool, tensor: SSAValue | None = None) -> list[Instance]:
        """The scripts, in which the transfers of `tensor` are logged."""
        instances: list[Instance] = []
        for group in self._groups:
            scripts: list[Script] = []
            for kernel, trace in group.traces.items():
                lines_of = partial(self._lines, kernel, group, has_queues, tensor)
                steps = project(
                    trace, lambda event, lines_of=lines_of: ((None, line) for line in lines_of(event))
                )
                scripts += (script_of(kernel, each) for each in steps.values())
                for node in nodes_in(trace) if has_queues else ():
                    if isinstance(node, Branch) and node.condition.has_data:
                        self.from_data.update(inner.op for inner in nodes_in((node,)))
            instances += ((script, core) for core in group.cores for script in scripts)
        return sorted(instances, key=lambda instance: instance[1])

    def _is_watched(self, memory: Memory, is_back: bool, has_queues: bool) -> bool:
        matters = (
            is_back or has_queues or isinstance(memory, cb.ScratchOp) or owner_of(memory) in self._intricate
        )
        return owner_of(memory) in self._watched and matters

    def _lines(
        self,
        kernel: tensix.KernelOp,
        group: CoreGroup,
        has_queues: bool,
        tensor: SSAValue | None,
        event: TraceEvent,
    ) -> Iterator[Line]:
        op, is_watched = event.op, partial(self._is_watched, has_queues=has_queues)
        effects = self._needs[op].effects
        links = links_of(op, effects) if has_queues and kernel.engine is Engine.COMPUTE else []
        if isinstance(op, cb.PointerOp) and owner_of(buffer := cb.buffer_of(op.buffer)) in self._watched:
            yield Line(Code.NEAR, op, buffer, None)
        for effect in effects:
            if isinstance(effect, fx.Touch) and is_packers(effect):
                yield from (Line(Code.LINK, op, link) for link in links)
                links = []
            line = synchronising(event, effect, group, self._cores)
            match effect:
                case fx.Queue(buffer, pages, is_back, is_claim):
                    move = Move(buffer, is_back, is_claim, affine.least(event.number(pages)))
                    lines = [line] * has_queues + [Line(Code.ACCESS, op, move)] * is_watched(buffer, is_back)
                    yield from filter(None, lines if is_claim else lines[::-1])
                case fx.Touch(span, writes) if is_watched(span.memory, span.is_back):
                    code = Code.ACCESS if span.origin is fx.End.CURSOR else Code.NEAR
                    yield from self._near(code, event, span, ByteUse.STORE if writes else ByteUse.LOAD)
                case fx.Transfer(near, fx.L1Slice() as far, reads, fx.Rectangle() as cores) if (
                    owner_of(far.memory) in self._watched
                ):
                    step = Remote(self._bytes(event, near), self._bytes(event, far), reads)
                    yield Line(Code.ACCESS, op, step, 0, destinations(event, cores, group, self._cores))
                case fx.Transfer(near, far, reads):
                    if isinstance(far, fx.Pages) and tile.storage_of(far.tensor) is tensor:
                        yield Line(Code.ACCESS, op, event, reads)
                    if is_watched(near.memory, near.is_back):
                        yield from self._near(
                            Code.NEAR, event, near, ByteUse.RECEIVE if reads else ByteUse.SEND
                        )
                case fx.Barrier():
                    yield Line(Code.BARRIER, op, effect)
                case _ if line:
                    yield line
        yield from (Line(Code.LINK, op, link) for link in links)

    def _near(self, code: Code, event: TraceEvent, span: fx.L1Slice, use: ByteUse) -> Iterator[Line]:
        if not (bytes := self._bytes(event, span)).footprint.is_empty:
            yield Line(code, event.op, bytes, use)

    def _bytes(self, event: TraceEvent, span: fx.L1Slice) -> Bytes:
        footprint = event.footprint(span)
        if not footprint.is_exact:
            self._inexact.add(event.op)
            if any(isinstance(end, AffineExpr) and end.has_data for end in footprint.ends):
                self.from_data.add(event.op)
        return Bytes(span, footprint)


def _spans(effects: Sequence[fx.Effect]) -> Iterator[tuple[fx.Touch | fx.Transfer, fx.L1Slice]]:
    for effect in effects:
        if isinstance(effect, fx.Touch | fx.Transfer):
            yield effect, effect.span if isinstance(effect, fx.Touch) else effect.near
