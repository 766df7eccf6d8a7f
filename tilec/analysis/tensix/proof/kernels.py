"""Safety: the rules that each kernel must keep by itself, whatever the others do.

A trace is projected onto one automaton for each thing with a state: the compute engine, the transfers in flight,
and each memory. Checked apart, their states add up instead of multiplying.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.engine import EngineState
from tilec.analysis.tensix.faults import Fault, on_cores
from tilec.analysis.tensix.layout import Memory, owner_of, place_memories
from tilec.analysis.tensix.proof import memory
from tilec.analysis.tensix.proof.flow import Flow, State
from tilec.analysis.tensix.proof.memory import Access, ByteUse, Doubts, Far, MemoryRules
from tilec.analysis.tensix.proof.refinement import Abstraction, PossibleFault
from tilec.analysis.tensix.proof.simplify import simplified
from tilec.analysis.tensix.queues import open_ends
from tilec.analysis.tensix.semantics import local_declarations
from tilec.analysis.tensix.trace import CoreGroup, Steps, TraceEvent, is_undecided, nodes_in, project
from tilec.dialects import cb, noc, tensix
from tilec.dialects.kernel import Engine
from tilec.ir.affine import least, most, remainder
from tilec.support.diagnostics import Error, Note
from tilec.support.findings import Findings, report, reporting_to

_ENGINE, _TRANSFERS, _OPERANDS = "engine", "transfers", "operands"
"""The automata besides those for L1, whose keys are memories."""


class _EngineStep(NamedTuple):
    """A compute op, with the operands that the state of the engine depends on."""

    op: Operation
    values: tuple[tuple[SSAValue, Any], ...]


class _Start(NamedTuple):
    """A transfer, and the field of `fx.Barrier` that waits for it. `is_sure` is False if it may be empty."""

    op: Operation
    kind: str
    is_sure: bool
    route: fx.Route


class _Refuse(NamedTuple):
    """An op that is wrong in itself, if it runs."""

    op: Operation
    error: Error
    is_sure: bool


class _Found(NamedTuple):
    error: Error
    stops: bool
    """Whether its automaton could not go on."""
    doubt: PossibleFault | None


class KernelRules:
    def __init__(self, abstraction: Abstraction) -> None:
        self.program = program = abstraction.program
        self.chip, self.needs, self._destinations = (
            abstraction.chip,
            abstraction.needs,
            abstraction.destinations,
        )
        self.cores, self.placed = program.cores, place_memories(program, self.chip)
        self._owner = cache(owner_of)
        self._after = cache(lambda state, step: state.after(step.op, dict(step.values).__getitem__))
        self._passed: set[Hashable] = set()
        self._buffers, self._partial = program.buffers, program.partial_declarations
        self.doubts = Doubts(bool(program.semaphores))

    def check(
        self, groups: Sequence[CoreGroup], findings: Findings, pages: Mapping[cb.BufferOp, int] | None = None
    ) -> None:
        """Report each fault once for all the cores that have it. `pages` overrides capacities."""
        possible: list[PossibleFault] = []
        for kernel in self.program.kernels:
            faults: dict[str, tuple[_Found, list[tensix.Core]]] = {}
            results: dict[Hashable, list[_Found]] = {}
            for group in (group for group in groups if kernel in group.traces):
                self._open_ends = open_ends(group.traces, self._buffers)
                self._lacking = [it for it, cores in self._partial.items() if group.cores[0] not in cores]
                # What a compute kernel does depends on its trace alone, which groups often share.
                is_shared = kernel.engine is Engine.COMPUTE and not self._lacking
                key = id(group.traces[kernel] if is_shared else group), self._open_ends
                if key not in results:
                    results[key] = list(self._check_kernel(kernel, group, pages or {}))
                for found in results[key]:
                    if found.doubt is None or findings.allowed.covers(found.error):
                        faults.setdefault(str(found.error), (found, []))[1].extend(group.cores)
                    else:
                        possible.append(found.doubt)
            refused = (
                found.error for found, _ in faults.values() if not findings.allowed.covers(found.error)
            )
            unbarred = {note.position for error in refused for note in error.notes}
            for (error, stops, _), cores in faults.values():
                if error.kind == Fault.IN_FLIGHT_AT_EXIT and error.position in unbarred:
                    continue  # the barrier that mends its other fault mends this
                if len(self.cores) > 1:
                    error.notes.append(Note(f"in the {kernel.engine} on {on_cores(cores)}", kernel))
                (findings.stop_at if stops else findings.add)(error)
        if possible:
            raise possible[0]

    def _check_kernel(
        self, kernel: tensix.KernelOp, group: CoreGroup, pages: Mapping[cb.BufferOp, int]
    ) -> Iterator[_Found]:
        self._group, self._keys = group, self._memory_keys(kernel)
        projections = project(group.traces[kernel], self._steps_of)
        resized = {self._key(buffer) for buffer in pages}
        rank = {_OPERANDS: 0, _ENGINE: 1, _TRANSFERS: 3}
        for key in sorted(projections, key=lambda key: rank.get(key, 2)):
            signature = key, (steps := projections[key]), self._open_ends
            if signature in self._passed and key not in resized:
                continue
            if key == _ENGINE:
                start = EngineState.at_start(self.program, self.chip)
                found = _run(steps, self._step_engine, start, lambda state: state[0].check_finished(kernel))
            elif key == _TRANSFERS:
                found = _run(steps, _track_transfers, None, partial(self._check_idle, kernel))
            elif key == _OPERANDS:
                found = _run(steps, _refuse, None)
            else:
                rules = MemoryRules(self.chip, self.placed, pages, self.doubts, self._open_ends)
                found = _run(simplified(steps), rules.step, ())
            yield from found
            if found and pages:
                return  # one fault is enough to rule these capacities out
            if found:
                self._after.cache_clear()
            elif not pages:
                self._passed.add(signature)

    def _check_idle(self, kernel: tensix.KernelOp, state: State) -> None:
        ops = {start.op for start in state[1]}
        for op in (op for op in kernel.walk() if op in ops) if ops else ():
            self.doubts.report_unless_answered(op, transfers.in_flight_at_exit(op))

    def _memory_keys(self, kernel: tensix.KernelOp) -> dict[Memory, Hashable]:
        """Which automaton follows each memory that the kernel's transfers use."""
        keys: dict[Memory, Hashable] = {}
        for op, needs in self.needs.items():
            if needs.transfer and kernel.is_ancestor(op):
                spans = [span for span in needs.transfer.ends if isinstance(span, fx.L1Slice)]
                # With unaligned pages, alignment depends on both buffers' pointers: one automaton has both.
                is_coupled = len(spans) == 2 and any(self._has_unaligned_pages(span.memory) for span in spans)
                for owner in (self._owner(span.memory) for span in spans):
                    keys[owner] = kernel if is_coupled else keys.get(owner, owner)
        return keys

    def _has_unaligned_pages(self, memory: Memory) -> bool:
        return isinstance(memory, cb.BufferOp) and memory.page_size % self.chip.l1_alignment != 0

    def _key(self, memory: Memory) -> Hashable:
        return self._keys.get(owner := self._owner(memory), owner)

    def _steps_of(self, event: TraceEvent) -> Iterator[tuple[Hashable, Any]]:
        op, needs = event.op, self.needs[event.op]
        for declaration in local_declarations(needs.effects) if self._lacking else ():
            if declaration in self._lacking:
                yield (
                    _OPERANDS,
                    _Refuse(op, transfers.not_on_core(op, declaration, self._group.cores[0]), True),
                )
        if needs.drives_engine:
            values = ((value, event.values[value]) for value in needs.exact if isinstance(value, SSAValue))
            yield _ENGINE, _EngineStep(op, tuple(values))
        elif isinstance(op, cb.PointerOp):
            yield self._key(buffer := cb.buffer_of(op.buffer)), memory.TakePointer(op, buffer)
        if isinstance(op, noc.LocalCopyOp):
            yield from self._copy(event, *needs.effects)
        for effect in needs.effects:
            match effect:
                case fx.Queue(buffer, pages, is_back, is_claim):
                    step = memory.QueueStep(op, buffer, is_back, is_claim, least(event.number(pages)))
                    yield self._key(buffer), step
                case fx.Touch(span, writes):
                    access = Access(
                        op, span, event.footprint(span), ByteUse.STORE if writes else ByteUse.LOAD
                    )
                    if not access.bytes.is_empty:
                        yield self._key(span.memory), access
                case fx.Barrier():
                    keys = dict.fromkeys([_TRANSFERS, *self._keys.values()])
                    yield from ((key, memory.BarrierStep(op, event.barrier(effect))) for key in keys)
                case fx.SemaphoreCopy() | fx.SemaphoreWrite() | fx.Increment():
                    yield from self._reach(event, effect.cores, {})
                    if not effect.route.posted:
                        kind = "atomics" if type(effect) is fx.Increment else "writes"
                        yield _TRANSFERS, _Start(op, kind, True, effect.route)
                case fx.Transfer():
                    yield from self._transfer(event, effect)

    def _reach(
        self, event: TraceEvent, cores: fx.Rectangle, reached: dict[tensix.Core, list[tensix.Core]]
    ) -> Iterator[tuple[Hashable, Any]]:
        try:
            reached |= self._destinations(event, cores, self._group)
        except Error as error:
            yield _OPERANDS, _Refuse(event.op, error, True)

    def _copy(self, event: TraceEvent, *touches: Any) -> Iterator[tuple[Hashable, Any]]:
        source, target = (Access(event.op, it.span, event.footprint(it.span), ByteUse.LOAD) for it in touches)
        if self._owner(source.span.memory) is self._owner(target.span.memory) and not target.bytes.is_empty:
            yield self._key(source.span.memory), memory.Copy(event.op, source, target)

    def _transfer(self, event: TraceEvent, effect: fx.Transfer) -> Iterator[tuple[Hashable, Any]]:
        op, near, far, is_read = event.op, effect.near, effect.far, effect.reads
        reached: dict[tensix.Core, list[tensix.Core]] = {}
        yield from self._reach(event, effect.cores, reached) if effect.cores else ()
        if (bytes := event.footprint(near)).is_empty:
            return
        is_sure = all(least(count) > 0 for count, _ in bytes.repeats)
        route = event.route(effect.route)
        yield (
            _TRANSFERS,
            _Start(op, "reads" if is_read else "flushes" if route.posted else "writes", is_sure, route),
        )
        if is_read and bytes.may_overlap_itself:
            yield _OPERANDS, _Refuse(op, transfers.reads_overlap(op), bytes.is_exact)
        if isinstance(far, fx.L1Slice):
            is_local = is_read and all(cores == [core] for core, cores in reached.items())
            self.doubts.remote.update([] if is_local else [op])
            use = ByteUse.LEND if is_local else ByteUse.REMOTE
            yield self._key(far.memory), Access(op, far, event.footprint(far), use, None, route)
        skew = remainder(event.number(far.offset) - bytes.offset, transfers.alignment_of(op, self.chip))
        moving = far if isinstance(far, fx.L1Slice) and self._has_unaligned_pages(far.memory) else None
        other = Far(moving, skew, tuple(stride for count, stride in bytes.repeats if most(count) > 1))
        yield (
            self._key(near.memory),
            Access(op, near, bytes, ByteUse.RECEIVE if is_read else ByteUse.SEND, other, route),
        )

    def _step_engine(self, state: State, step: _EngineStep) -> State:
        return self._after(state[0], step), state[1]


def _track_transfers(state: State, step: _Start | memory.BarrierStep) -> State:
    if isinstance(step, _Start):
        return None, state[1] | {step}
    return None, frozenset(
        it for it in state[1] if not (getattr(step.kinds, it.kind) and step.kinds.covers(it.route))
    )


def _refuse(state: State, step: _Refuse) -> State:
    report(step.error)
    return state


def _run(
    steps: Steps,
    step: Callable[[State, Any], State | None],
    start: Hashable,
    finish: Callable[[Any], None] | None = None,
) -> list[_Found]:
    """Run an automaton. A fault is certain only if the path to it and the bytes involved are exact."""
    last: list[Any] = [None]
    errors: dict[Hashable, tuple[Error, bool, Any]] = {}

    def tracked(state: State, node: Any) -> State | None:
        last[0] = node
        return step(state, node)

    def note(error: Error, stops: bool = False) -> None:
        errors.setdefault((error.kind, error.position, stops), (error, stops, last[0]))

    try:
        with reporting_to(note):
            for state in Flow(tracked).run(steps, start):
                if finish is not None:
                    finish(state)
    except Error as error:
        note(error, stops=True)
    nodes = list(nodes_in(steps)) if errors else []
    is_sure = all(not is_undecided(node) and getattr(node, "is_sure", True) for node in nodes)
    accesses = [node for node in nodes if isinstance(node, Access)]
    return [
        _Found(error, stops, None)
        if is_sure and memory.is_certain(error.kind, culprit, accesses)
        else _Found(error, stops, PossibleFault(error, (node.op for node in nodes)))
        for error, stops, culprit in errors.values()
    ]
