"""Pictures of one launch: its cores, its local memory and its place under the roofline."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import cycle
from xml.etree.ElementTree import Element

from tilec.analysis.estimate import LaunchEstimate
from tilec.reports.markup import table, tag

_WIDTH, _HEIGHT, _MARGIN = 360, 260, 46
_COLOURS = ("#8a94a3", "#3b7dd8", "#e08a2e", "#3fa277", "#b465c9", "#d65563", "#3aa6b9", "#a3913a")


def core_grid(launch: LaunchEstimate) -> Element:
    """Each core, shaded by its busiest unit."""
    rows, columns = (max((core[axis] for core in launch.cores), default=0) + 1 for axis in (0, 1))
    side = min(_WIDTH // columns, 300 // rows, 60)

    def cell(row: int, column: int, units: Mapping[str, float]) -> Element:
        name, busiest = f"core [{row}, {column}]", max(units.values(), default=0.0)
        x, y = column * side, row * side
        return tag(
            "g",
            tag("title", "\n".join([name, *(f"{unit} {share:.0%}" for unit, share in units.items())])),
            tag(
                "rect",
                x=x + 1,
                y=y + 1,
                width=side - 2,
                height=side - 2,
                rx=3,
                fill_opacity=0.1 + 0.65 * busiest,
            ),
            tag("text", f"{100 * busiest:.0f}", x=x + side / 2, y=y + side / 2 + 4, text_anchor="middle"),
            class_="core",
            data_group=name,
        )

    cells = (cell(row, column, units) for (row, column), units in launch.cores.items())
    return tag(
        "svg", cells, viewBox=f"0 0 {_WIDTH} {rows * side}", role="img", aria_label="the grid of cores"
    )


def memory_map(launch: LaunchEstimate) -> list[Element]:
    parts = list(zip(sorted(launch.memory, key=lambda part: part.address), cycle(_COLOURS), strict=False))
    scale = _WIDTH / max(launch.memory_bytes, 1)
    bars = (
        tag(
            "rect",
            tag("title", part.name),
            x=part.address * scale,
            width=part.size * scale,
            height=28,
            fill=colour,
        )
        for part, colour in parts
    )
    whole = tag("rect", width=_WIDTH, height=28, class_="free")
    rows = [
        (
            [tag("i", class_="key", style=f"background:{colour}"), part.name],
            f"{part.address:,}",
            f"{part.size:,}",
        )
        for part, colour in parts
    ]
    top = max((part.address + part.size for part in launch.memory), default=0)
    free = ([tag("i", class_="key free"), "free"], f"{top:,}", f"{launch.memory_bytes - top:,}")
    picture = tag(
        "svg", whole, bars, viewBox=f"0 0 {_WIDTH} 28", role="img", aria_label="the map of local memory"
    )
    return [picture, table(("", "address", "bytes"), [*rows, free], numbers=(1, 2))]


def roofline(launch: LaunchEstimate) -> list[Element]:
    roof, cycles = launch.roofline, max(launch.cycles, 1)
    traffic = f"{roof.dram_bytes / cycles:,.0f} of {roof.dram_bytes_per_cycle:,.0f} DRAM bytes a cycle"
    if not roof.macs or not roof.dram_bytes:
        return [meter(roof.cycles / cycles), tag("p", f"{traffic}. With no matmul, only that roof applies.")]
    peak, slope = roof.macs_per_cycle, roof.dram_bytes_per_cycle
    intensity, rate, ridge = roof.macs / roof.dram_bytes, roof.macs / cycles, peak / slope
    across = range(
        math.floor(math.log10(min(intensity, ridge) / 2)),
        math.ceil(math.log10(max(intensity, ridge) * 2)) + 1,
    )
    left, right = 10.0 ** across[0], 10.0 ** across[-1]
    up = range(math.floor(math.log10(min(rate, left * slope))), math.ceil(math.log10(peak * 1.2)) + 1)

    def x(value: float) -> float:
        return _MARGIN + (math.log10(value) - across[0]) / (len(across) - 1) * (_WIDTH - _MARGIN - 16)

    def y(value: float) -> float:
        return 10 + (up[-1] - math.log10(value)) / (len(up) - 1) * (_HEIGHT - _MARGIN - 10)

    floor = _HEIGHT - _MARGIN
    corners = ((left, left * slope), (ridge, peak), (right, peak))
    picture = tag(
        "svg",
        (tag("path", d=f"M{x(10**power):.1f} 10V{floor}", class_="rule") for power in across),
        (tag("path", d=f"M{_MARGIN} {y(10**power):.1f}H{x(right):.1f}", class_="rule") for power in up),
        (tag("text", _power(power), x=x(10**power), y=floor + 15, text_anchor="middle") for power in across),
        (tag("text", _power(power), x=_MARGIN - 5, y=y(10**power) + 4, text_anchor="end") for power in up),
        tag("text", "multiply-adds per DRAM byte", x=x(right), y=floor + 32, text_anchor="end"),
        tag("text", "multiply-adds per cycle", transform="translate(10 10) rotate(-90)", text_anchor="end"),
        tag("polyline", points=" ".join(f"{x(a):.1f},{y(b):.1f}" for a, b in corners), class_="roof"),
        tag("circle", cx=x(intensity), cy=y(rate), r=5, class_="point"),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
        aria_label="the roofline",
    )
    return [picture, tag("p", f"{rate:,.0f} of {peak:,.0f} multiply-adds a cycle, and {traffic}.")]


def meter(share: float) -> Element:
    return tag("div", tag("div", style=f"width:{100 * min(share, 1):.1f}%"), class_="meter")


def _power(power: int) -> str:
    return f"{10 ** (power % 3)}{' kMG'[power // 3]}".strip() if 0 <= power < 12 else f"{10.0**power:g}"
