"""Finds a write to another core's L1 that only an increment announces, although that can overtake it.

The proof does not follow bytes from core to core. But if nothing that the kernel does later could tell anyone that
the write has landed, then every use of those bytes is a race. A run finds the other cases.
"""

from typing import NamedTuple

from xdsl.ir import Operation

from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.proof.flow import State
from tilec.analysis.tensix.proof.memory import BarrierStep
from tilec.dialects import noc
from tilec.dialects.tensix import Core, KernelOp

Routes = frozenset[tuple[Core, Core]]
"""Pairs of a sender and another core that it reaches."""


class Write(NamedTuple):
    op: Operation
    routes: Routes


class Signal(NamedTuple):
    """An op that passes on what this kernel knows, or reads another core's L1 knowing it."""

    op: Operation
    routes: Routes = frozenset()


class _Overtaken(NamedTuple):
    write: Write
    increment: Operation


def track(state: State, step: Write | Signal | BarrierStep) -> State:
    """The state holds the writes that are not acknowledged, and those that were overtaken and not announced since."""
    held = state[1]
    writes = {each for each in held if isinstance(each, Write)}
    if isinstance(step, Write):
        return None, held | {step}
    if isinstance(step, BarrierStep):
        return None, held - writes if step.kinds.writes else held
    if isinstance(step.op, noc.SemaphoreCopyOp):  # It is a write itself, so it may stay behind them all.
        return None, frozenset()
    still = {each for each in held if isinstance(each, _Overtaken) and each.write in writes}
    routes = step.routes if isinstance(step.op, noc.SemaphoreIncOp) else Routes()
    newly = {_Overtaken(write, step.op) for write in writes if write.routes & routes}
    return None, frozenset(writes | still | newly)


def check_announced(kernel: KernelOp, state: State) -> None:
    if pairs := [(each.write.op, each.increment) for each in state[1] if isinstance(each, _Overtaken)]:
        order = list(kernel.walk())
        raise transfers.unacknowledged_write(*min(pairs, key=lambda pair: [*map(order.index, pair)]))
