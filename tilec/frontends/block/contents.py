"""Definite assignment: a forward dataflow analysis of how much of each storage has been written.

It refuses reads of unwritten locals, and tells which tensors need not be filled first.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tilec.frontends.block.steps import Contents, Node, PeeledLoop, Phase, Step, Storage, steps_in
from tilec.support.diagnostics import Error


@dataclass(frozen=True)
class _PartlyWritten:
    """A window that a loop has left partly written. A later loop with the same partitions knows which parts are."""

    cuts: frozenset[tuple[int, int, int]]
    parts: tuple[State, ...]
    """The state under the first iteration, the middle ones and the last."""


State = Contents | _PartlyWritten


def trace_contents(storage: Storage, home: Phase) -> Contents:
    """Fill in what the steps and phases in `home` find in `storage`, and give what it holds at the end."""
    return _summary(_after(home.body, storage, Contents.NONE))


def _summary(state: State) -> Contents:
    return state if isinstance(state, Contents) else Contents.SOME


def _join(states: Iterable[State]) -> State:
    first, *others = set(states)
    return Contents.SOME if others else first


def _record(finds: dict[Storage, Contents], storage: Storage, state: State) -> None:
    finds[storage] = _summary(_join([state, finds.get(storage, state)]))


def _after(nodes: Sequence[Node], storage: Storage, state: State) -> State:
    for node in nodes:
        if not _touches([node], storage):
            continue
        if isinstance(node, Step):
            state = _after_step(node, storage, state)
        else:
            state = (_after_sweep if node.cuts(storage) else _after_repeats)(node, storage, state)
    return state


def _touches(nodes: Sequence[Node], storage: Storage) -> bool:
    return any(window.storage is storage for step in steps_in(nodes) for window in step.windows)


def _after_step(step: Step, storage: Storage, state: State) -> State:
    _record(step.finds, storage, state)
    if storage.is_local and state is not Contents.ALL:
        if any(window.storage is storage for window in step.inputs):
            raise _unwritten(step, storage, state)
        storage.needs_zeros |= step.adds
    if step.output.storage is not storage:
        return state
    return Contents.NONE if step.name == "adjust_buffer" else Contents.ALL


def _after_repeats(loop: PeeledLoop, storage: Storage, state: State) -> State:
    """A loop that leaves the window where it is. The state reaches its fixed point in two iterations."""
    for phase in loop.phases:
        _record(phase.finds, storage, state)
        state, before = _after(phase.body, storage, state), state
        if len(phase.iterations) > 1 and state != before:
            state = _after(phase.body, storage, state)
    return state


def _after_sweep(loop: PeeledLoop, storage: Storage, state: State) -> State:
    """A loop that moves the window."""
    cuts = loop.cuts(storage)
    key = frozenset((cut.axis, cut.advance, cut.filter) for cut in cuts)
    runs = [run for run in (range(1), range(1, loop.trip_count - 1), range(1, loop.trip_count)[-1:]) if run]
    is_known = isinstance(state, _PartlyWritten) and state.cuts == key
    parts = (
        list(state.parts) if isinstance(state, _PartlyWritten) and is_known else [_summary(state)] * len(runs)
    )
    changes = {step.name == "adjust_buffer" for step in steps_in([loop]) if step.output.storage is storage}

    def beside_neighbours(part: State) -> State:
        """Where windows overlap, other iterations may write or free some of this one."""
        return Contents.SOME if not loop.separates(storage) and (part is Contents.ALL) in changes else part

    for phase in loop.phases:
        if _touches(phase.body, storage):
            inside = [number for number, run in enumerate(runs) if run.start in phase.iterations]
            before = beside_neighbours(_join(parts[number] for number in inside))
            _record(phase.finds, storage, before)
            if (after := _after(phase.body, storage, before)) != before:
                parts = [after if number in inside else part for number, part in enumerate(parts)]
    if not changes:
        return state
    parts = [beside_neighbours(part) for part in parts]
    covers = len(cuts) == 1 and cuts[0].filter >= cuts[0].advance
    if (merged := _join([*parts, *[state] * (not covers)])) in (Contents.NONE, Contents.ALL):
        return merged
    return _PartlyWritten(key, tuple(parts))


def _unwritten(step: Step, storage: Storage, state: State) -> Error:
    copy = storage.copy
    assert copy is not None
    filling = "its dma_in" if copy.level == "buffer" else "it is written"
    partly = "" if state is Contents.NONE else "part of "
    fix = f"put dma_in({copy.name}) before this" if copy.level == "buffer" else "write it before this"
    fix += ", in every iteration that moves its window or follows an adjust_buffer"
    return Error(f"{partly}{copy} is read before {filling}", step.at, fix=fix, kind="unwritten")
