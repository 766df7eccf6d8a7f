"""Which iterations of the threads' loops belong together: the balance equations of synchronous dataflow.

Suppose that some threads are each in a loop, and that so many iterations of each leave every buffer and semaphore
as it was. Those numbers are a repetition vector, and those iterations a period. It follows from the pages and
signals that each loop body passes, so nothing needs to be played to find it.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from tilec.analysis.graphs import connected_components
from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles.threads import Thread


class LoopShare(NamedTuple):
    """One thread's part in a period."""

    thread: Thread
    depth: int
    loop: ev.Repeat
    iterations: int


class DataflowGraph:
    """The threads at each side of each buffer and semaphore."""

    def __init__(self, totals: Mapping[Thread, ev.Totals]) -> None:
        self._ports = {thread: [port for port, _ in _flows(thread, each)] for thread, each in totals.items()}
        self._parties = defaultdict[ev.Port, list[Thread]](list)
        for thread, ports in self._ports.items():
            for port in ports:
                self._parties[port].append(thread)

    def components(self) -> list[set[Thread]]:
        return connected_components(
            [thread, *(partner for port in ports for partner in self._parties[port.opposite])]
            for thread, ports in self._ports.items()
        )

    def period(self, first: Thread, depth: int) -> list[LoopShare] | None:
        """Solve the equations outwards from the loop that `first` is in at `depth`. None if they conflict."""
        found = {first: (depth, 1.0)}
        pending = [first]
        while pending:
            depth, iterations = found[thread := pending.pop()]
            for port, amount in _flows(thread, thread.loops[depth].loop.each):
                partners = self._parties[other := port.opposite]
                demand = iterations * amount * len(self._parties[port]) / (len(partners) or 1)
                for partner in partners:
                    if partner not in found:
                        if (match := _loop_for(partner, other, demand)) is None:
                            return None
                        found[partner] = match
                        pending.append(partner)
                    elif not math.isclose(
                        _amount(partner, found[partner][0], other) * found[partner][1], demand
                    ):
                        return None
        ratios = {iterations for _, iterations in found.values()}
        scale = math.lcm(*(Fraction(ratio).limit_denominator().denominator for ratio in ratios))
        parts = [
            LoopShare(thread, depth, thread.loops[depth].loop, round(iterations * scale))
            for thread, (depth, iterations) in found.items()
        ]
        return parts if all(0 < 2 * part.iterations <= part.loop.count for part in parts) else None


def _loop_for(thread: Thread, port: ev.Port, demand: float) -> tuple[int, float] | None:
    """The depth of the innermost loop that passes more than `demand` through `port`, and the iterations that do."""
    for depth in reversed(range(len(thread.loops))):
        if (amount := _amount(thread, depth, port)) * thread.loops[depth].loop.count > demand:
            return depth, demand / amount
    return None


def _flows(thread: Thread, totals: ev.Totals) -> Iterator[tuple[ev.Port, int]]:
    for port, amount in totals.items():
        if amount and isinstance(port, ev.Port):
            yield ev.Port(port.channel, port.core or thread.core, port.produces), amount


def _amount(thread: Thread, depth: int, port: ev.Port) -> int:
    """What one iteration of a loop passes through `port`."""
    each = thread.loops[depth].loop.each
    own = each.get(ev.Port(port.channel, None, port.produces), 0) if port.core == thread.core else 0
    return own + each.get(port, 0)
