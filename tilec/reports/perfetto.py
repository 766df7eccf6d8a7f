"""A timeline in the Trace Event Format, which https://ui.perfetto.dev opens."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from tilec.analysis.estimate import Estimate, Timeline
from tilec.reports.summary import place


def as_trace(estimate: Estimate, timeline: Timeline) -> str:
    """Each core is a process, each of its units a thread, and each of its buffers a counter."""
    assert estimate.clock_hertz is not None
    about = {"target": estimate.target, "times": f"modelled, {estimate.calibration}"}
    events = list(_events(timeline, 1e9 / estimate.clock_hertz))
    return json.dumps(
        {"displayTimeUnit": "ns", "otherData": about, "traceEvents": events}, separators=(",", ":")
    )


def _events(timeline: Timeline, cycle_nanoseconds: float) -> Iterator[dict[str, Any]]:
    def nanoseconds(cycle: float) -> int:
        """Perfetto counts whole ones, and would take slices that overlap by rounding for nested."""
        return round(cycle * cycle_nanoseconds)

    groups = dict.fromkeys(each.group for each in (*timeline.tracks, *timeline.gauges))
    pids = {group: pid for pid, group in enumerate(groups, 1)}
    for group, pid in pids.items():
        yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": group}}
        yield {"ph": "M", "name": "process_sort_index", "pid": pid, "args": {"sort_index": pid}}
    for tid, track in enumerate(timeline.tracks, len(pids) + 1):
        thread = {"pid": pids[track.group], "tid": tid}
        yield {"ph": "M", "name": "thread_name", **thread, "args": {"name": track.name}}
        yield {"ph": "M", "name": "thread_sort_index", **thread, "args": {"sort_index": tid}}
        for each in track.slices:
            start, stop = nanoseconds(each.start), nanoseconds(each.start + each.cycles)
            args = {"cycles": each.cycles} | ({"source": place(each.position)} if each.position else {})
            times = {"ts": start / 1000, "dur": (stop - start) / 1000}
            yield {"ph": "X", "name": each.name, "cat": each.activity.value, **thread, **times, "args": args}
    for gauge in timeline.gauges:
        for cycle, level in gauge.samples:
            at = {"pid": pids[gauge.group], "ts": nanoseconds(cycle) / 1000}
            yield {"ph": "C", "name": gauge.name, **at, "args": {"pages": level}}
