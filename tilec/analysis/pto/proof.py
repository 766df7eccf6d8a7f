"""The proof of an Ascend kernel: its traces, run through the order of its pipes.

A loop is followed until the state of that order recurs. Where only a run can tell which way the kernel goes,
each way is followed, and the accesses that they leave are pooled.
"""

from collections import defaultdict
from collections.abc import Hashable
from functools import cache, reduce
from itertools import chain

from tilec.analysis.pto.order import Fact, PipeOrder, State
from tilec.analysis.pto.overlap import check_overlap
from tilec.analysis.pto.traces import Choice, Repeat, Series, Signal, Trace, Work, traces_of
from tilec.dialects import pto
from tilec.dialects.config import chip_of
from tilec.hardware.ascend import AscendChip
from tilec.support.diagnostics import Error


def prove(kernel: pto.KernelOp) -> None:
    proof = _Proof(chip := chip_of(kernel, AscendChip))
    if kernel.draft is not None:
        raise Error("a draft cannot be proved", kernel, fix="run the whole pipeline, which finishes it")
    for trace in dict.fromkeys(traces_of(kernel, chip, reads_tables=False)):
        proof.order.restore(State())
        proof.follow(trace)
        proof.order.finish()
    check_overlap(kernel, chip)


class _Proof:
    def __init__(self, chip: AscendChip) -> None:
        self.order = PipeOrder(chip)
        self._after = cache(self._follow_from)

    def follow(self, trace: Trace) -> None:
        order = self.order
        match trace:
            case Work():
                order.access(*trace)
            case Signal():
                order.signal(*trace)
            case Series():
                for step in trace.steps:
                    self.follow(step)
            case Repeat(times=1):
                self.follow(trace.body)
            case Repeat():
                order.restore(self._repeat(trace, order.state))
            case Choice():
                state = order.state
                order.restore(reduce(self._pooled, (self._after(each, state) for each in trace.options)))

    def _follow_from(self, trace: Trace, state: State) -> State:
        self.order.restore(state)
        self.follow(trace)
        return self.order.state

    def _repeat(self, loop: Repeat, state: State) -> State:
        done = 0
        while done != loop.times:
            before, state, done = state, self._after(loop.body, state), done + 1
            if loop.times is None:
                state = self._pooled(before, state)
            if state == before:
                break
        return state

    def _pooled(self, one: State, other: State) -> State:
        for flag in sorted(one.flags ^ other.flags):
            raise Error(
                f"whether {flag} is left set depends on data",
                self.order.setter_of(flag),
                fix="set it and wait for it equally often on each path, and in each iteration",
                kind="flag-left",
            )
        # Of two accesses to the same bytes, the one that fewer follow races with all that the other does.
        alike = defaultdict[Hashable, list[Fact]](list)
        for fact in (*one.facts, *other.facts):
            kept = alike[fact.pipe, fact.use]
            if not any(each.followers <= fact.followers for each in kept):
                kept[:] = [*(each for each in kept if not fact.followers < each.followers), fact]
        return State(one.flags, frozenset(chain.from_iterable(alike.values())))
