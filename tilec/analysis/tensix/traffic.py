"""How many pages go through each circular buffer."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix.trace import Demand, Loop, Number, Trace, TraceEvent, summarize
from tilec.dialects import cb, tensix

_Totals = Counter[tuple[cb.BufferOp, bool]]


class Traffic(NamedTuple):
    """Pages, on one core over a whole launch. None stands for a number that run-time data decides."""

    pushed: int | None
    popped: int | None


def buffer_traffic(program: tensix.ProgramOp) -> dict[cb.BufferOp, dict[tensix.Core, Traffic]]:
    """The pages pushed and popped, for each buffer and core. Loops are multiplied out, not run."""
    traffic = {buffer: dict[tensix.Core, Traffic]() for buffer in program.buffers}
    for group in summarize(program, _PageCounts()):
        totals, unknown = _Totals(), set[tuple[cb.BufferOp, bool]]()
        for trace in group.traces.values():
            _add(trace, 1, totals, unknown)
        for buffer, by_core in traffic.items():
            ends = ((buffer, is_back) for is_back in (True, False))
            by_core |= dict.fromkeys(
                group.cores, Traffic(*(None if e in unknown else totals[e] for e in ends))
            )
    return {buffer: dict(sorted(by_core.items())) for buffer, by_core in traffic.items()}


class _PageCounts(Demand):
    def operands(self, op: Operation) -> Sequence[SSAValue] | None:
        return op.operands[1:] if isinstance(op, cb.PushBackOp | cb.PopFrontOp) else None

    def exact(self, event: TraceEvent) -> Iterable[Number]:
        return (pages for pages in event.values.values() if isinstance(pages, int) or not pages.has_data)


def _add(trace: Trace, times: Number, totals: _Totals, unknown: set[tuple[cb.BufferOp, bool]]) -> None:
    for node in trace:
        if isinstance(node, TraceEvent):
            op = node.op
            assert isinstance(op, cb.QueueOp)
            end = cb.buffer_of(op.buffer), op.IS_BACK
            if isinstance(pages := times * node.number(op.pages), int):
                totals[end] += pages
            else:
                unknown.add(end)
        elif isinstance(node, Loop):
            _add(node.body, times * node.trip_count, totals, unknown)
        else:
            _add(node.then + node.otherwise, times * node.condition, totals, unknown)
