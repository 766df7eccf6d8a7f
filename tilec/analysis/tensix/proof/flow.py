"""Abstract interpretation of a small automaton over a trace, on the set of states that it can be in.

A branch that data decides is taken both ways. A loop runs until that set recurs, and cycle detection then gives the
set after its least trip count. Iterations that only may run are added up to a fixed point.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from tilec.analysis.graphs import orbit
from tilec.analysis.tensix.trace import Branch, Loop, Steps
from tilec.ir import affine

State = tuple[Hashable, frozenset[Any]]
"""A part that is tracked exactly, path by path, and the set of transfers that may be in flight."""

_States = frozenset[State]


class Flow:
    """`step` gives the next state, or None if the kernel stops there for ever, or raises a fault."""

    def __init__(self, step: Callable[[State, Any], State | None]) -> None:
        self._step = step
        self._loops: dict[tuple[int, _States], _States] = {}
        self._iterations: dict[tuple[int, _States], _States] = {}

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

    def _iteration(self, loop: Loop, states: _States) -> _States:
        if (after := self._iterations.get(key := (id(loop), states))) is None:
            after = self._iterations[key] = self._sequence(loop.body, states)
        return after

    def _loop(self, loop: Loop, states: _States) -> _States:
        count = affine.least(loop.trip_count)
        visited, first = orbit(states, partial(self._iteration, loop), count)
        states = visited[-1 if first is None else first + (count - first) % (len(visited) - first)]
        fresh = states
        for _ in range(count, affine.most(loop.trip_count)):
            widened = _joined(states | self._iteration(loop, fresh))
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
