"""When each op of an Ascend core runs: pipes take their ops in order, and wait only at flags."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping

from xdsl.ir import Operation

from tilec.analysis.estimate import Activity, Slice
from tilec.analysis.pto.traces import Repeat, Series, Signal, Trace, Work
from tilec.dialects import pto
from tilec.dialects.pto import Pipe
from tilec.support.diagnostics import position_of


class Schedule:
    """One trace, in cycles from the start of its kernel. A loop that has settled is extrapolated."""

    def __init__(self, trace: Trace, durations: Mapping[Operation, int], slices_kept: int = 0) -> None:
        self._durations, self._slices_kept = durations, slices_kept
        self._times = Counter[Hashable]()
        """When each pipe falls idle, each flag is set, and each core may issue again."""
        self.spent = Counter[Operation]()
        """The cycles for which each op works, or waits."""
        self.slices = defaultdict[Pipe, list[Slice]](list)
        self._follow(trace)
        self.end = max(self._times.values(), default=0)

    def _follow(self, trace: Trace) -> None:
        times = self._times
        if isinstance(trace, Work):
            self._occupy(trace.op, trace.pipe, self._durations[trace.op], Activity.BUSY)
        elif isinstance(trace, Signal):
            op, (source, target, _) = trace
            if isinstance(op, pto.SetFlagOp):
                times[trace.flag] = max(times[source], times[source.core])
            else:
                self._occupy(
                    op, target, times[trace.flag] - max(times[target], times[target.core]), Activity.STALLED
                )
                if op.crosses_cores:  # It is the scalar unit that waits, so no later op is issued.
                    times[target.core] = max(times[target.core], times[trace.flag])
        elif isinstance(trace, Series):
            for step in trace.steps:
                self._follow(step)
        else:
            assert isinstance(trace, Repeat) and trace.times is not None
            self._repeat(trace.body, trace.times)

    def _occupy(self, op: Operation, pipe: Pipe, cycles: int, activity: Activity) -> None:
        if cycles > 0:
            start = max(self._times[pipe], self._times[pipe.core])
            self._times[pipe] = start + cycles
            self.spent[op] += cycles
            if len(self.slices[pipe]) < self._slices_kept:
                self.slices[pipe].append(Slice(op.name, start, cycles, activity, position_of(op)))

    def _repeat(self, body: Trace, times: int) -> None:
        """Once an iteration delays all that it touches equally, so will each later one."""
        for left in reversed(range(times)):
            if not left:
                return self._follow(body)
            before, spent = self._times.copy(), self.spent.copy()
            self._follow(body)
            delays = self._times - before
            if len(set(delays.values())) <= 1:
                for name, delay in delays.items():
                    if isinstance(name, Pipe) and len(self.slices[name]) < self._slices_kept:
                        more = Slice(
                            "more iterations", self._times[name], delay * left, Activity.EXTRAPOLATED
                        )
                        self.slices[name].append(more)
                    self._times[name] += delay * left
                self.spent.update({op: cycles * left for op, cycles in (self.spent - spent).items()})
                break
        return None
