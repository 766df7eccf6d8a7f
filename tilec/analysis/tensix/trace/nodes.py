"""The shape of a trace."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from tilec.analysis.footprints import Footprint
from tilec.analysis.tensix.effects import Amount, Barrier, L1Slice, Repeats, Route, evaluate
from tilec.dialects.tensix import Core, KernelOp
from tilec.ir.affine import CORES, AffineExpr, Number

UNCOUNTED = CORES - 1
"""The depth of a loop whose counter nothing uses."""


class TraceEvent(NamedTuple):
    """One op, with the operands that were demanded."""

    op: Operation
    values: Mapping[SSAValue, Number]

    def number(self, amount: Amount) -> Number:
        return amount if isinstance(amount, int) else evaluate(amount, self.values.__getitem__)

    def footprint(self, span: L1Slice) -> Footprint:
        return Footprint(self.number(span.offset), self.number(span.size), self.repeats(span.repeats))

    def route(self, route: Route) -> Route:
        """With its transaction id, which must be exact, as a number."""
        return (
            route if route.transaction is None else route._replace(transaction=self.number(route.transaction))
        )

    def barrier(self, barrier: Barrier) -> Barrier:
        return (
            barrier
            if barrier.route.transaction is None
            else replace(barrier, route=self.route(barrier.route))
        )

    def repeats(self, loops: Repeats) -> tuple[tuple[Number, Number], ...]:
        return tuple((self.number(count), self.number(stride)) for count, stride in loops)


class Loop(NamedTuple):
    """`body`, `trip_count` times. Expressions in it number the iterations with the counter at `depth`."""

    trip_count: Number
    body: Trace
    depth: int
    op: Operation


class Branch(NamedTuple):
    """An `scf.if` that was not decided. Its condition is 1 or 0."""

    condition: AffineExpr
    then: Trace
    otherwise: Trace
    op: Operation


Trace = tuple[TraceEvent | Loop | Branch, ...]
Steps = tuple[Any, ...]
"""A trace with other leaves in place of events, such as the steps of one automaton."""


class CoreGroup(NamedTuple):
    """Cores with the same buffers that run the same kernels alike. Per-core atoms list values in this order."""

    cores: tuple[Core, ...]
    traces: dict[KernelOp, Trace]


def nodes_in(trace: tuple[Any, ...]) -> Iterator[Any]:
    """Every loop, branch and leaf, outermost first."""
    for node in trace:
        yield node
        if isinstance(node, Loop | Branch):
            yield from nodes_in(node.body if isinstance(node, Loop) else node.then + node.otherwise)


def project(trace: Steps, steps_of: Callable[[Any], Iterable[tuple[Hashable, Any]]]) -> dict[Any, Steps]:
    """One trace for each key that `steps_of` gives, without the loops and branches that hold none of it."""
    parts: defaultdict[Any, list[Any]] = defaultdict(list)
    for node in trace:
        if not isinstance(node, Loop | Branch):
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
