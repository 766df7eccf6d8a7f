"""Safety: the rules that each kernel must keep by itself, whatever the others do.

A trace is projected onto one automaton for each thing with a state: the compute engine, the transfers in flight,
and each memory. Checked apart, their states add up instead of multiplying.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from tilec.analysis.footprints import Footprint
from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.engine import EngineState
from tilec.analysis.tensix.faults import on_cores
from tilec.analysis.tensix.layout import Memory, owner_of, paging_of, place_memories
from tilec.analysis.tensix.proof import announcements, memory
from tilec.analysis.tensix.proof.flow import Flow, State, Steps, is_undecided, project
from tilec.analysis.tensix.proof.memory import Access, ByteUse, Far, MemoryRules
from tilec.analysis.tensix.proof.refinement import Abstraction, PossibleFault
from tilec.analysis.tensix.proof.simplify import simplified
from tilec.analysis.tensix.trace import CoreGroup, TraceEvent, nodes_in
from tilec.dialects import cb, noc, tensix
from tilec.ir.affine import least, most, on_core, remainder
from tilec.support.diagnostics import Error, Note

_ENGINE, _TRANSFERS, _OPERANDS, _SIGNALS = "engine", "transfers", "operands", "signals"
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


class _Refuse(NamedTuple):
    """An op that is wrong in itself, if it runs."""

    op: Operation
    error: Error
    is_sure: bool


def destinations(
    event: TraceEvent, rectangle: fx.Rectangle, group: CoreGroup, cores: tensix.Cores
) -> dict[tensix.Core, list[tensix.Core]]:
    """The cores that a remote op reaches, from each core of the group."""
    numbers = [event.number(amount) for amount in rectangle]
    return {
        core: transfers.destinations(event.op, core, [on_core(number, position) for number in numbers], cores)
        for position, core in enumerate(group.cores)
    }


class KernelRules:
    def __init__(self, program: tensix.ProgramOp, abstraction: Abstraction) -> None:
        self.program, self.chip, self.needs = program, abstraction.chip, abstraction.needs
        self.cores, self.placed = program.cores, place_memories(program, self.chip)
        self._owner = cache(owner_of)
        self._after = cache(lambda state, step: state.after(step.op, dict(step.values).__getitem__))
        self._passed: set[tuple[Hashable, Steps]] = set()
        self._signallers = {
            kernel
            for kernel in (program.kernels if program.semaphores else ())
            if any(isinstance(op, noc.SemaphoreIncOp | noc.SemaphoreCopyOp) for op in kernel.walk())
        }

    def check(self, groups: Sequence[CoreGroup], pages: Mapping[cb.BufferOp, int] | None = None) -> None:
        """Raise the first fault, once for all the cores that have it. `pages` overrides capacities."""
        faults: list[tuple[Error, tensix.KernelOp, CoreGroup]] = []
        for kernel in self.program.kernels:
            for group in groups:
                try:
                    if kernel in group.traces:
                        self._check_kernel(kernel, group, pages or {})
                except Error as error:
                    faults.append((error, kernel, group))
                except PossibleFault:
                    if not faults:
                        raise
            if faults:
                first = faults[0][0]
                cores = [
                    core for error, _, group in faults if str(error) == str(first) for core in group.cores
                ]
                if len(self.cores) > 1:
                    first.notes.append(Note(f"in the {kernel.engine} on {on_cores(cores)}", kernel))
                raise first

    def _check_kernel(
        self, kernel: tensix.KernelOp, group: CoreGroup, pages: Mapping[cb.BufferOp, int]
    ) -> None:
        self._group, self._keys = group, self._memory_keys(kernel)
        self._others_signal = any(each in group.traces for each in self._signallers - {kernel})
        projections = project(group.traces[kernel], self._steps_of)
        rank = {_OPERANDS: 0, _ENGINE: 1, _TRANSFERS: 3, _SIGNALS: 4}
        for key in sorted(projections, key=lambda key: rank.get(key, 2)):
            if (signature := (key, steps := projections[key])) in self._passed and not pages:
                continue
            if key == _ENGINE:
                start = EngineState.at_start(self.program, self.chip)
                _run(steps, self._step_engine, start, lambda state: state[0].check_finished(kernel))
            elif key == _TRANSFERS:
                _run(steps, _track_transfers, None, partial(_check_idle, kernel))
            elif key == _SIGNALS:
                _run(steps, announcements.track, None, partial(announcements.check_announced, kernel))
            elif key == _OPERANDS:
                _run(steps, _refuse, None)
            else:
                _run(simplified(steps), MemoryRules(self.chip, self.placed, pages).step, ())
            if not pages:
                self._passed.add(signature)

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
        if needs.drives_engine:
            values = ((value, event.values[value]) for value in needs.exact if isinstance(value, SSAValue))
            yield _ENGINE, _EngineStep(op, tuple(values))
        elif isinstance(op, cb.PointerOp):
            yield self._key(buffer := cb.buffer_of(op.buffer)), memory.TakePointer(op, buffer)
        for effect in needs.effects:
            if self._others_signal and isinstance(effect, fx.Queue | fx.SemaphoreSet):
                yield _SIGNALS, announcements.Signal(op)  # Another kernel of this core can pass the word on.
            match effect:
                case fx.Queue(buffer, pages, is_back, is_claim):
                    step = memory.QueueStep(op, buffer, is_back, is_claim, least(event.number(pages)))
                    yield self._key(buffer), step
                case fx.Touch(span, writes):
                    access = Access(
                        op, span, _footprint(span, event), ByteUse.STORE if writes else ByteUse.LOAD
                    )
                    if not access.bytes.is_empty:
                        yield self._key(span.memory), access
                case fx.Barrier():
                    keys = dict.fromkeys(
                        [_TRANSFERS, *self._keys.values(), *[_SIGNALS] * bool(self._signallers)]
                    )
                    yield from ((key, memory.BarrierStep(op, effect)) for key in keys)
                case fx.SemaphoreCopy() | fx.Increment():
                    yield from self._remote(event, effect.cores, announcements.Signal)
                    yield (
                        _TRANSFERS,
                        _Start(op, "atomics" if type(effect) is fx.Increment else "writes", True),
                    )
                case fx.Transfer():
                    kind = announcements.Signal if effect.reads else announcements.Write
                    yield from self._remote(event, effect.cores, kind) if effect.cores else ()
                    yield from self._transfer(event, effect)

    def _remote(
        self,
        event: TraceEvent,
        rectangle: fx.Rectangle,
        kind: type[announcements.Write | announcements.Signal],
    ) -> Iterator[tuple[Hashable, Any]]:
        try:
            reached = destinations(event, rectangle, self._group, self.cores)
        except Error as error:
            yield _OPERANDS, _Refuse(event.op, error, True)
        else:
            routes = ((core, other) for core, others in reached.items() for other in others if other != core)
            yield _SIGNALS, kind(event.op, frozenset(routes))

    def _transfer(self, event: TraceEvent, effect: fx.Transfer) -> Iterator[tuple[Hashable, Any]]:
        op, near, far, is_read = event.op, effect.near, effect.far, effect.reads
        if (bytes := _footprint(near, event)).is_empty:
            return
        is_sure = all(least(count) > 0 for count, _ in bytes.repeats)
        yield _TRANSFERS, _Start(op, "reads" if is_read else "writes", is_sure)
        if is_read and bytes.may_overlap_itself:
            yield _OPERANDS, _Refuse(op, transfers.reads_overlap(op), bytes.is_exact)
        if isinstance(far, fx.L1Slice):
            yield self._key(far.memory), Access(op, far, _footprint(far, event), ByteUse.REMOTE)
        elif error := self._outside_page(event, far):
            yield _OPERANDS, _Refuse(op, error, is_sure)
        skew = remainder(event.number(far.offset) - bytes.offset, transfers.alignment_of(op, self.chip))
        moving = far if isinstance(far, fx.L1Slice) and self._has_unaligned_pages(far.memory) else None
        other = Far(moving, skew, tuple(stride for count, stride in bytes.repeats if most(count) > 1))
        yield (
            self._key(near.memory),
            Access(op, near, bytes, ByteUse.RECEIVE if is_read else ByteUse.SEND, other),
        )

    def _outside_page(self, event: TraceEvent, pages: fx.Pages) -> Error | None:
        """A fault if every run leaves its page of DRAM. If only some may, that is left to the interpreter."""
        offset, size, paging = event.number(pages.offset), event.number(pages.size), paging_of(pages.tensor)
        if most(size) < 1 or most(offset) < 0 or least(offset + size) > paging.page_stride(self.chip):
            return transfers.outside_page(event.op, pages.tensor, paging, offset, size)
        return None

    def _step_engine(self, state: State, step: _EngineStep) -> State:
        return self._after(state[0], step), state[1]


def _footprint(span: fx.L1Slice, event: TraceEvent) -> Footprint:
    repeats = tuple((event.number(count), event.number(stride)) for count, stride in span.repeats)
    return Footprint(event.number(span.offset), event.number(span.size), repeats)


def _track_transfers(state: State, step: _Start | memory.BarrierStep) -> State:
    if isinstance(step, _Start):
        return None, state[1] | {step}
    return None, frozenset(start for start in state[1] if not getattr(step.kinds, start.kind))


def _check_idle(kernel: tensix.KernelOp, state: State) -> None:
    if state[1]:
        ops = {start.op for start in state[1]}
        raise transfers.in_flight_at_exit(next(op for op in kernel.walk() if op in ops))


def _refuse(state: State, step: _Refuse) -> State:
    raise step.error


def _run(
    steps: Steps,
    step: Callable[[State, Any], State | None],
    start: Hashable,
    finish: Callable[[Any], None] | None = None,
) -> None:
    """Run an automaton. A fault is certain only if the path to it and the bytes involved are exact."""
    last: list[Any] = [None]

    def tracked(state: State, node: Any) -> State | None:
        last[0] = node
        return step(state, node)

    try:
        for state in Flow(tracked).run(steps, start):
            if finish is not None:
                finish(state)
    except Error as error:
        nodes = list(nodes_in(steps))
        is_sure = all(not is_undecided(node) and getattr(node, "is_sure", True) for node in nodes)
        accesses = [node for node in nodes if isinstance(node, Access)]
        if is_sure and memory.is_certain(error.kind, last[0], accesses):
            raise
        raise PossibleFault(error, (node.op for node in nodes)) from None
