"""An estimate as text for a terminal, and as plain data."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from tilec.analysis.estimate import Estimate, LaunchEstimate
from tilec.support.diagnostics import Position

_MOST_ROWS = 8
_BAR = 30
_LEAST_SHARE = 0.02
_COUNTS = {
    "dram_read_bytes": ("DRAM read", " bytes"),
    "dram_write_bytes": ("DRAM written", " bytes"),
    "matmul_macs": ("multiply-adds", ""),
}


def headline(estimate: Estimate) -> dict[str, str]:
    """The main figures, each under its label."""
    cycles, modelled = estimate.cycles, "" if estimate.cycles is None else "modelled, "
    rows = {"target": f"{estimate.target} ({modelled}{estimate.calibration})"}
    if cycles is not None:
        rows["cycles"] = f"{cycles:,}"
        rows["time"] = duration(estimate.seconds or 0)
        for label, bound in (("roofline", estimate.bound_cycles), ("minimum", estimate.minimum_cycles)):
            if bound is not None:
                rows[label] = f"{bound:,} cycles, {bound / max(cycles, 1):.0%} of the estimate"
        rows["bottleneck"] = str(estimate.bottleneck)
    for name, count in estimate.counts.items():
        label, unit = _COUNTS.get(name, (name.replace("_", " "), ""))
        rows[label] = f"{count:,}{unit}"
    return rows


def duration(seconds: float) -> str:
    unit, size = next(
        ((unit, size) for unit, size in (("s", 1), ("ms", 1e-3)) if seconds >= size), ("µs", 1e-6)
    )
    return f"{seconds / size:,.2f} {unit}"


def place(position: Position | None) -> str:
    return f"{position.file}:{position.line}" if position else "unknown line"


def in_layer(position: Position | None) -> str:
    return f" in {position.layer}" if position and position.layer else ""


def longest_launches(estimate: Estimate, most: int) -> list[tuple[int, LaunchEstimate]]:
    """With their numbers, in the order in which they run."""
    longest = sorted(enumerate(estimate.launches, 1), key=lambda pair: -pair[1].cycles)[:most]
    return sorted(longest, key=lambda pair: pair[0])


def cost_rows(estimate: Estimate) -> list[tuple[str, str, str]]:
    """The largest costs, and then what the rest add up to for each basis."""
    rest = Counter[str]()
    for cost in estimate.costs[_MOST_ROWS:]:
        rest[cost.basis] += cost.cycles
    rows = [(cost.name, cost.cycles, str(cost.basis)) for cost in estimate.costs[:_MOST_ROWS]]
    rows += (("others", cycles, str(basis)) for basis, cycles in rest.most_common())
    return [(name, f"{cycles / max(estimate.cycles or 0, 1):.0%}", basis) for name, cycles, basis in rows]


def layer_rows(estimate: Estimate) -> list[tuple[str, str, str]]:
    """Numbered layers are added up, unless they are outermost. With no cycles, shares are of the bytes moved."""
    merged = defaultdict[str, Counter[str]](Counter)
    for path, counts in estimate.layers.items():
        merged[re.sub(r"(?<=\.)\d+\b", "*", path)].update(counts)

    def moved(counts: Mapping[str, int]) -> int:
        return counts["dram_read_bytes"] + counts["dram_write_bytes"]

    def share(counts: Mapping[str, int]) -> float:
        return (
            counts["cycles"] / estimate.cycles if estimate.cycles else moved(counts) / moved(estimate.counts)
        )

    shown = {path: counts for path, counts in merged.items() if share(counts) >= _LEAST_SHARE}
    outermost = sum((counts for path, counts in shown.items() if "." not in path), Counter[str]())
    rest = Counter({"cycles": estimate.cycles or 0, **estimate.counts}) - outermost
    if merged and rest["launches"]:
        shown["(the rest)"] = rest
    return [
        (path, f"{share(counts):.0%}", f"launches: {counts['launches']:,}, DRAM bytes: {moved(counts):,}")
        for path, counts in shown.items()
    ]


def as_text(estimate: Estimate) -> str:
    total = max(estimate.cycles or 0, 1)
    units = [
        (unit, f"{share:.0%}", "#" * round(share * _BAR)) for unit, share in estimate.utilisation.items()
    ]
    stalls = [
        (place(stall.position), f"{stall.cycles / total:.0%}", f"{stall.unit} waits for {stall.reason}")
        for stall in estimate.stalls[:_MOST_ROWS]
    ]
    launches = [
        (
            place(launch.position),
            f"{launch.cycles / total:.0%}",
            f"launch {number}{in_layer(launch.position)}, limited by {launch.bottleneck}",
        )
        for number, launch in longest_launches(estimate, _MOST_ROWS)
    ]
    ops = [(name, f"{count:,}", "") for name, count in sorted(estimate.ops.items(), key=lambda op: -op[1])]
    width = max(map(len, rows := headline(estimate)))
    sections = [
        "\n".join(f"{label:<{width}}  {value}" for label, value in rows.items()),
        _table("utilisation, where each unit is busiest", units),
        _table("stalls by source line, as shares of the time", stalls),
        _table("costs, as shares of the time, and how each is known", cost_rows(estimate)),
        _table(f"layers, as shares of the {'time' if estimate.cycles else 'bytes'}", layer_rows(estimate)),
        _table("longest launches", launches if len(launches) > 1 else []),
        _table("ops executed", ops if estimate.cycles is None else []),
        "\n".join(f"note: {note}" for note in estimate.notes),
    ]
    return "\n\n".join(filter(None, sections))


def _table(title: str, rows: Sequence[tuple[str, str, str]]) -> str:
    if not rows:
        return ""
    left, middle = (max(len(row[column]) for row in rows) for column in (0, 1))
    lines = (f"  {name:<{left}}  {number:>{middle}}  {text}".rstrip() for name, number, text in rows)
    return "\n".join([title, *("".join(c if c.isprintable() else "?" for c in line) for line in lines)])


def as_data(estimate: Estimate) -> dict[str, Any]:
    """What `--json` prints."""
    stalls = [
        {**_where(stall.position), "unit": stall.unit, "reason": stall.reason, "cycles": round(stall.cycles)}
        for stall in estimate.stalls
    ]
    launches = [
        {**_where(launch.position), "cycles": launch.cycles, "bottleneck": launch.bottleneck}
        for launch in estimate.launches
    ]
    return {
        "target": estimate.target,
        "calibration": estimate.calibration.value,
        "cycles": estimate.cycles,
        "seconds": estimate.seconds,
        "bound_cycles": estimate.bound_cycles,
        "minimum_cycles": estimate.minimum_cycles,
        "bottleneck": estimate.bottleneck,
        "utilisation": dict(estimate.utilisation),
        "stalls": stalls,
        "costs": [
            {"name": cost.name, "basis": cost.basis.value, "cycles": cost.cycles} for cost in estimate.costs
        ],
        "launches": launches,
        "layers": dict(estimate.layers),
        "counts": dict(estimate.counts),
        "ops": dict(estimate.ops),
        "notes": list(estimate.notes),
    }


def _where(position: Position | None) -> dict[str, str | int]:
    layer = {"layer": position.layer} if position and position.layer else {}
    return {"file": position.file, "line": position.line, **layer} if position else {}
