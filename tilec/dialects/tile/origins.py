"""The places where a load or a store is sure to start, over all work items and loop trips."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, SSAValue

from tilec.dialects.tile.memory import IndexedOp

Counters = Mapping[SSAValue, range]
"""The values that each index in scope takes."""


def extreme_origins(parent: Operation, counters: Counters) -> Iterator[tuple[IndexedOp, int, int]]:
    """Each access in `parent` with an axis, once for its least and once for its greatest origin there.

    All these origins do occur. So what lies under a branch or a loop of unknown bounds is left out, as is
    an origin that is not linear in the counters.
    """
    for op in parent.regions[0].ops:
        if isinstance(op, scf.ForOp) and (trips := trips_of(op)):
            yield from extreme_origins(op, {**counters, op.body.block.args[0]: trips})
        elif isinstance(op, IndexedOp):
            for axis, origin in enumerate(op.origin):
                if all(value in counters for value in origin.values):
                    ends = [(counters[v][0] * factor, counters[v][-1] * factor) for v, factor in origin.terms]
                    yield from ((op, axis, origin.constant + sum(map(pick, ends))) for pick in (min, max))


def trips_of(loop: scf.ForOp) -> range | None:
    """The values that `loop` counts through, if its bounds are constant."""
    start, stop, step = map(_constant, (loop.lb, loop.ub, loop.step))
    return None if start is None or stop is None or not step else range(start, stop, step)


def _constant(value: SSAValue) -> int | None:
    number = value.owner.value if isinstance(value.owner, arith.ConstantOp) else None
    return number.value.data if isinstance(number, IntegerAttr) else None
