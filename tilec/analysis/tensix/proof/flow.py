"""Abstract interpretation of a small automaton over a trace, on the set of states that it can be in.

A branch that data decides is taken both ways. A loop runs until that set recurs, and cycle detection then gives the
set after its least trip count. Iterations that only may run are added up to a fixed point.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from tilec.analysis.graphs import orbit
from tilec.analysis.tensix.trace import Branch, Loop, Trace, TraceEvent
from tilec.ir import affine

Steps = tuple[Any, ...]
"""A trace whose leaves are the steps of one automaton, in place of events."""

State = tuple[Hashable, frozenset[Any]]
"""A part that is tracked exactly, path by path, and the set of transfers that may be in flight."""

_States = frozenset[State]


def project(
    trace: Trace, steps_of: Callable[[TraceEvent], Iterable[tuple[Hashable, Any]]]
) -> dict[Any, Steps]:
    """One trace for each key that `steps_of` gives, without the loops and branches that hold none of it."""
    parts: defaultdict[Any, list[Any]] = defaultdict(list)
    for node in trace:
        if isinstance(node, TraceEvent):
            for key, step in steps_of(node):
                parts[key].append(step)
        elif isinstance(node, Loop):
            for key, body in project(node.body, steps_of).items():
                parts[key].append(Loop(node.trip_count, body, node.depth, node.op))
        else:
            then, otherwise = project(node.then, steps_of), project(node.otherwise, steps_of)
            for key in then | otherwise:
                parts[key].append(Branch(node.condition, then.get(key, ()), otherwise.get(key, ()), node.op))
    return {key: tuple(steps) for key, steps in parts.items()}


def is_undecided(node: Any) -> bool:
    return isinstance(node, Branch) or (isinstance(node, Loop) and not isinstance(node.trip_count, int))


class Flow:
    """`step` gives the next state, or None if the kernel stops there for ever, or raises a fault."""

    def __init__(self, step: Callable[[State, Any], State | None]) -> None:
        self._step = step
        self._loops: dict[tuple[int, _States], _States] = {}

    def run(self, steps: Steps, start: Hashable) -> _States:
        """The states that the kernel can end in."""
        return self._sequence(steps, frozenset([(start, frozenset[Any]())]))

    def _sequence(self, steps: Steps, states: _States) -> _States:
        for node in steps:
            if type(node) is Loop:
                if (after := self._loops.get(key := (id(node), states))) is None:
                    after = self._loops[key] = self._loop(node, states)
                states = after
            elif type(node) is Branch:
                states = _joined(self._sequence(node.then, states) | self._sequence(node.otherwise, states))
            else:
                states = frozenset(filter(None, [self._step(state, node) for state in states]))
        return states

    def _loop(self, loop: Loop, states: _States) -> _States:
        count = affine.least(loop.trip_count)
        visited, first = orbit(states, lambda before: self._sequence(loop.body, before), count)
        states = visited[-1 if first is None else first + (count - first) % (len(visited) - first)]
        fresh = states
        for _ in range(count, affine.most(loop.trip_count)):
            widened = _joined(states | self._sequence(loop.body, fresh))
            if not (fresh := widened - states):
                break
            states = widened
        return states


def _joined(states: _States) -> _States:
    """A transfer is a hazard if it is in flight on any path, so states that differ only in those can merge."""
    flights: dict[Hashable, frozenset[Any]] = {}
    for exact, in_flight in states:
        flights[exact] = flights.get(exact, in_flight) | in_flight
    return frozenset(flights.items())
