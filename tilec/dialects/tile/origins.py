"""The least and greatest origins that loads and stores certainly reach, over all work items and loop iterations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from tilec.dialects.tile.index import constant_value
from tilec.dialects.tile.memory import IndexedOp
from tilec.support.intervals import Interval

Counters = Mapping[SSAValue, Interval]
"""The first and the last value of each index in scope."""


def extreme_origins(parent: Operation, counters: Counters) -> Iterator[tuple[IndexedOp, int, int]]:
    """Each access in `parent` with an axis, once for its least and once for its greatest origin there.

    All these origins do occur. So what lies under a branch or a loop of unknown bounds is left out, as is
    an origin that is not linear in the counters.
    """
    for op in parent.regions[0].ops:
        if isinstance(op, scf.ForOp) and (values := range_of(op)):
            ends = Interval(*sorted((values[0], values[-1])))
            yield from extreme_origins(op, {**counters, op.body.block.args[0]: ends})
        elif isinstance(op, IndexedOp):
            for axis, origin in enumerate(op.origin):
                if all(value in counters for value in origin.values):
                    yield from ((op, axis, end) for end in Interval.of(origin.evaluate(counters.__getitem__)))


def range_of(loop: scf.ForOp) -> range | None:
    """The values that `loop` counts through, if its bounds are constant."""
    start, stop, step = map(constant_value, (loop.lb, loop.ub, loop.step))
    return None if start is None or stop is None or not step else range(start, stop, step)
