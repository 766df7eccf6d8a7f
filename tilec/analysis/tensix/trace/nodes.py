"""The shape of a trace."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix.effects import Amount, evaluate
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


class CoreGroup(NamedTuple):
    """Cores that run the same kernels in the same way. Per-core atoms list values in this order."""

    cores: tuple[Core, ...]
    traces: dict[KernelOp, Trace]


def nodes_in(trace: tuple[Any, ...]) -> Iterator[Any]:
    """Every loop, branch and leaf, outermost first."""
    for node in trace:
        yield node
        if isinstance(node, Loop | Branch):
            yield from nodes_in(node.body if isinstance(node, Loop) else node.then + node.otherwise)
