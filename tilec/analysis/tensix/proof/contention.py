"""Which L1 could be raced for, and the scripts that include the accesses to it.

The two ends of a buffer cannot race, so only other memory is watched: what remote ops reach, and scratch or shared
buffers that several threads use.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.layout import Memory, aliased_in, owner_of
from tilec.analysis.tensix.proof.memory import ByteUse, Doubts
from tilec.analysis.tensix.proof.refinement import Abstraction
from tilec.analysis.tensix.proof.scripts import Bytes, Code, Line, script_of, synchronising
from tilec.analysis.tensix.proof.systems import Instance
from tilec.analysis.tensix.semantics import spans_of
from tilec.analysis.tensix.threads import is_packers, links_of
from tilec.analysis.tensix.trace import (
    AffineExpr,
    Branch,
    CoreGroup,
    Loop,
    Steps,
    TraceEvent,
    is_undecided,
    nodes_in,
    project,
)
from tilec.dialects import cb, tensix, tile
from tilec.dialects.kernel import Engine
from tilec.ir import affine
from tilec.ir.affine import CORES

Cell = tuple[Memory, tensix.Core]


class Move(NamedTuple):
    """A claim or a release, as it moves a kernel's own end of a buffer."""

    buffer: cb.BufferOp
    is_back: bool
    is_claim: bool
    pages: int


class Remote(NamedTuple):
    """A transfer whose far end is in the L1 of the line's targets."""

    near: Bytes
    far: Bytes
    reads: bool


class Contention:
    """Memory goes by its owner, except in `receivers`."""

    def __init__(self, groups: Sequence[CoreGroup], abstraction: Abstraction, doubts: Doubts | None) -> None:
        """With no `doubts`, nothing is watched."""
        self._groups, self._abstraction = groups, abstraction
        self.unflushed = doubts.unflushed if doubts else {}
        self.cells: set[Cell] = set()
        self.receivers: set[Cell] = set()
        """The buffers that a write from elsewhere lands in."""
        self.watched: set[Memory] = set()
        """The memory of the cells, and the sources of the unflushed transfers."""
        self._intricate = aliased_in(abstraction.program)
        """Buffers whose consumers matter even if every write lands in reserved pages."""
        self._lapped: set[Memory] = set()
        """Buffers in which an access may last until the page's next use."""
        self._packed: set[Memory] = set()
        """Those that a compute kernel fills."""
        self.inexact: set[Operation] = set()
        self.from_data: set[Operation] = set()
        """The accesses of which data decides the bytes, or whether they run."""
        if doubts is not None:
            aliased = set(self._intricate)
            spans = spans_of(effect for needs in abstraction.needs.values() for effect in needs.effects)
            self._constant = set(abstraction.program.memories) - {
                owner_of(it.memory) for it, writes in spans if writes
            }
            """What the launch only reads, such as an input's shards."""
            for group in groups:
                self._survey(group, aliased, doubts.remote)
        self.watched |= {memory for memory, _ in self.cells}

    def is_stream(self, buffer: cb.BufferOp) -> bool:
        """Whether it is enough that each write lands between the reserve and the push of its pages."""
        return buffer not in self._lapped and owner_of(buffer) not in self._intricate

    def _survey(self, group: CoreGroup, aliased: set[Memory], remote: set[Operation]) -> None:
        threads: defaultdict[Memory, set[Hashable]] = defaultdict(set)
        sent: set[Memory] = set()
        """Buffers whose producer may still be sending a page when the consumer changes it."""
        for kernel, trace in group.traces.items():
            consumed, unflushed, is_compute = set[Memory](), set[Memory](), kernel.engine is Engine.COMPUTE
            for event in (node for node in nodes_in(trace) if isinstance(node, TraceEvent)):
                for effect in self._abstraction.needs[event.op].effects:
                    match effect:
                        case fx.Queue(buffer, is_back=False):
                            consumed.add(owner_of(buffer))
                        case fx.Queue(buffer) if is_compute:
                            self._packed.add(buffer)
                        case fx.Touch(span, writes) | fx.Transfer(span, _, writes):
                            threads[owner := owner_of(span.memory)].add((kernel, is_compute and writes))
                            unflushed.update([owner] if event.op in self.unflushed else [])
                            if writes and not span.is_back:
                                self._intricate.add(owner)
                            elif span.is_back and not writes:
                                sent.add(owner)
                    if event.op in remote and isinstance(effect, fx.Transfer):
                        self._note_far(event, effect, group)
                    elif isinstance(effect, fx.Transfer) and isinstance(effect.far, fx.L1Slice):
                        threads[owner_of(effect.far.memory)].add((kernel, False))
            self.watched |= unflushed
            self._lapped |= unflushed
            self._intricate |= unflushed & consumed
        for memory, users in threads.items():
            is_open = memory in aliased | (sent & self._intricate) or isinstance(memory, cb.ScratchOp)
            if len(users) > 1 and is_open and memory not in self._constant:
                self.cells.update((memory, core) for core in group.cores)

    def _note_far(self, event: TraceEvent, transfer: fx.Transfer, group: CoreGroup) -> None:
        far, rectangle = transfer.far, transfer.cores
        assert isinstance(far, fx.L1Slice) and rectangle is not None
        reached = self._abstraction.destinations(event, rectangle, group).values()
        cores, owner = {core for targets in reached for core in targets}, owner_of(far.memory)
        if owner in self._constant:
            return
        self.cells.update((owner, core) for core in cores)
        if transfer.reads:
            self._lapped.add(owner)
        elif isinstance(far.memory, cb.BufferOp):
            self.receivers.update((far.memory, core) for core in cores)
            self._intricate.update([] if far.is_back else [owner])

    def instances(self, has_queues: bool, tensor: SSAValue | None = None) -> list[Instance]:
        """Without `has_queues`, buffers do not block. The transfers of `tensor` get lines too."""
        instances: list[Instance] = []
        needs_compute = has_queues or self._intricate or self._packed & self.watched
        for group in self._groups:
            exposed = {memory for memory, core in self.cells if core in group.cores} | self._lapped
            lines_of = partial(self._lines, group, exposed & self.watched, has_queues, tensor)
            for kernel, trace in group.traces.items():
                if kernel.engine is Engine.COMPUTE and not needs_compute:
                    continue
                for steps in project(
                    trace, lambda it, of=lines_of: [(None, line) for line in of(it)]
                ).values():
                    script = script_of(kernel, steps if has_queues else _without_idle_loops(steps))
                    instances += ((script, core) for core in group.cores)
                for node in nodes_in(trace) if has_queues else ():
                    # Data may choose one side, or one core, so that two accesses never both run.
                    chooses = isinstance(node, Branch) or (is_undecided(node) and CORES in node[0].depths)
                    if chooses and node[0].has_data:
                        self.from_data.update(inner.op for inner in nodes_in((node,)))
        return sorted(instances, key=lambda instance: instance[1])

    def _lines(
        self,
        group: CoreGroup,
        exposed: set[Memory],
        has_queues: bool,
        tensor: SSAValue | None,
        event: TraceEvent,
    ) -> Iterator[Line]:
        op = event.op
        effects = self._abstraction.needs[op].effects
        links = links_of(op, effects) if has_queues and tensix.kernel_of(op).engine is Engine.COMPUTE else []

        def matters(memory: Memory, is_back: bool, among: set[Memory]) -> bool:
            owner = owner_of(memory)
            is_all = has_queues or isinstance(owner, cb.ScratchOp) or owner in self._intricate
            return owner in among and (is_back or is_all)

        def near(span: fx.L1Slice, use: ByteUse, route: fx.Route = fx.PLAIN) -> Iterator[Line]:
            if (
                matters(span.memory, span.is_back, exposed)
                and not (it := self._bytes(event, span)).footprint.is_empty
            ):
                yield Line(
                    Code.ACCESS if span.origin is fx.End.CURSOR else Code.NEAR, op, it, use, None, route
                )

        if isinstance(op, cb.PointerOp) and owner_of(buffer := cb.buffer_of(op.buffer)) in self.watched:
            yield Line(Code.NEAR, op, buffer, None)
        for effect in effects:
            match effect:
                case fx.Queue(buffer, pages, is_back, is_claim):
                    lines = [synchronising(event, effect, group, self._abstraction)] if has_queues else []
                    if matters(buffer, is_back, self.watched):
                        move = Move(buffer, is_back, is_claim, affine.least(event.number(pages)))
                        lines.insert(is_claim, Line(Code.ACCESS, op, move))
                    yield from filter(None, lines)
                case fx.Touch(span, writes):
                    while links and is_packers(effect):
                        yield Line(Code.LINK, op, links.pop(0))
                    yield from near(span, ByteUse.STORE if writes else ByteUse.LOAD)
                case fx.Transfer(span, fx.L1Slice() as far, reads, fx.Rectangle() as cores, route) if (
                    owner_of(far.memory) in self.watched
                ):
                    step = Remote(self._bytes(event, span), self._bytes(event, far), reads)
                    reached = self._abstraction.destinations(event, cores, group)
                    yield Line(Code.ACCESS, op, step, 0, reached, event.route(route))
                case fx.Transfer(span, far, reads, _, route):
                    if isinstance(far, fx.Pages) and tile.storage_of(far.tensor) is tensor:
                        yield Line(Code.ACCESS, op, event, reads, None, event.route(route))
                    yield from near(span, ByteUse.RECEIVE if reads else ByteUse.SEND, event.route(route))
                case fx.Barrier():
                    yield Line(Code.BARRIER, op, event.barrier(effect))
                case _ if line := synchronising(event, effect, group, self._abstraction):
                    yield line
        yield from (Line(Code.LINK, op, link) for link in links)

    def _bytes(self, event: TraceEvent, span: fx.L1Slice) -> Bytes:
        footprint = event.footprint(span)
        if not footprint.is_exact:
            self.inexact.add(event.op)
            if any(isinstance(end, AffineExpr) and end.has_data for end in footprint.ends):
                self.from_data.add(event.op)
        return Bytes(span, footprint)


def _without_idle_loops(steps: Steps) -> Steps:
    """A loop of nothing but barriers waits for other transfers. Without it, the loops around it can coalesce."""
    kept: list[Any] = []
    for node in steps:
        if not isinstance(node, Loop):
            kept.append(node)
        elif any(isinstance(line, Line) and line.code is not Code.BARRIER for line in nodes_in(node.body)):
            kept.append(node._replace(body=_without_idle_loops(node.body)))
    return tuple(kept)


def shared_by(line: Line) -> Iterator[tuple[Hashable, bool]]:
    """What a line has in common with other kernels beside semaphores, and whether that is on its targets."""
    match step := line.subject:
        case cb.BufferOp() if line.code in (Code.CLAIM, Code.RELEASE):
            yield step, False
        case Move() | Bytes():
            yield owner_of(step.buffer if isinstance(step, Move) else step.span.memory), False
        case Remote():
            yield from ((owner_of(step.near.span.memory), False), (owner_of(step.far.span.memory), True))
