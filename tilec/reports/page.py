"""An estimate as one web page that needs no other file and no network."""

from __future__ import annotations

import base64
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any
from xml.etree.ElementTree import Element, tostring

from tilec.analysis.estimate import Activity, Estimate, LaunchEstimate, Slice, Timeline
from tilec.reports import charts
from tilec.reports.markup import Content, table, tag
from tilec.reports.summary import cost_rows, headline, in_layer, layer_rows, longest_launches, place
from tilec.support.diagnostics import Note

_MOST_SLICES = 100_000
_MOST_LAUNCHES = 16
_MOST_STALLS = 8


def as_page(title: str, estimate: Estimate, timeline: Timeline | None, remarks: Sequence[Note] = ()) -> str:
    style, script = (
        files("tilec.reports").joinpath(name).read_text("utf-8") for name in ("page.css", "timeline.js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title}: tilec estimate"),
        tag("style", style),
    )
    figures = (tag("div", tag("dt", label), tag("dd", value)) for label, value in headline(estimate).items())
    notes = [*(f"{place(note.position)}: {note.message}" for note in remarks), *estimate.notes]
    body = tag(
        "body",
        tag("h1", title),
        tag("dl", figures),
        (tag("p", note, class_="note") for note in notes),
        [_timeline(timeline, estimate.cycles or 1), tag("script", script)]
        if timeline and timeline.tracks
        else [],
        tag("div", _tables(estimate), class_="columns"),
        _launches(estimate),
    )
    page = tostring(tag("html", head, body, lang="en"), "unicode", method="html")
    return "<!doctype html>\n" + page.encode(errors="backslashreplace").decode()


def _section(heading: str, *content: Content, **attributes: str) -> Element:
    return tag("section", tag("h2", heading), content, **attributes)


def _tables(estimate: Estimate) -> Iterator[Element]:
    if layers := layer_rows(estimate):
        header = "module", "time" if estimate.cycles else "bytes", ""
        yield _section("Layers", table(header, layers, numbers=(1,)), class_="wide")
    if estimate.cycles is None:
        ops = ((name, f"{count:,}") for name, count in estimate.ops.items())
        yield _section("Ops executed", table(("op", "times"), ops, numbers=(1,)))
        return
    units = ((unit, f"{share:.0%}", charts.meter(share)) for unit, share in estimate.utilisation.items())
    yield _section("Utilisation", table(("unit", "busy", ""), units, numbers=(1,)))
    yield _section("Costs", table(("work", "time", "known as"), cost_rows(estimate), numbers=(1,)))
    stalls = (
        (
            f"{stall.cycles / max(estimate.cycles, 1):.0%}",
            f"{stall.unit} waits for {stall.reason}",
            [place(stall.position), tag("code", stall.position.text.strip() if stall.position else "")],
        )
        for stall in estimate.stalls[:_MOST_STALLS]
    )
    yield _section(
        "Stalls by source line", table(("time", "stall", "line"), stalls, numbers=(0,)), class_="wide"
    )


def _launches(estimate: Estimate) -> Iterator[Element]:
    shown = longest_launches(estimate, _MOST_LAUNCHES)
    if len(shown) < len(estimate.launches):
        yield tag("p", f"The {len(shown)} longest of {len(estimate.launches):,} launches:", class_="note")
    longest = max((launch for _, launch in shown), key=lambda launch: launch.cycles, default=None)
    for number, launch in shown:
        yield _launch(number, launch, **({"open": ""} if launch is longest else {}))


def _launch(number: int, launch: LaunchEstimate, **attributes: str) -> Element:
    where = place(launch.position) + in_layer(launch.position)
    about = f" {where}: {launch.cycles:,} modelled cycles, limited by {launch.bottleneck}"
    pictures = (
        _section(
            "Cores", charts.core_grid(launch), tag("p", "How busy each core's busiest unit is, in percent.")
        ),
        _section("Local memory of a core", charts.memory_map(launch)),
        _section("Roofline", charts.roofline(launch)),
    )
    summary = tag("summary", tag("b", f"Launch {number}"), about)
    return tag("details", summary, tag("div", pictures, class_="columns"), **attributes)


def _timeline(timeline: Timeline, cycles: int) -> Element:
    data = _timeline_data(timeline)
    groups = len({track.group for track in timeline.tracks})
    hint = "Scroll to zoom, drag to move, and double-click to see it all."
    if len(data["groups"]) < groups:
        hint += f" Only {len(data['groups'])} of {groups} cores fit in this page; --trace has them all."
    keys = ([tag("i", class_=f"key {activity}"), f"{activity} "] for activity in Activity)
    choice = tag("select", (tag("option", group, value=group) for group in data["groups"]), aria_label="core")
    text = json.dumps(data | {"cycles": cycles}, separators=(",", ":")).replace("<", "\\u003c")
    return _section(
        "Timeline, in modelled cycles",
        tag("p", choice, keys, tag("span", hint, class_="note"), class_="controls"),
        tag("canvas", id="timeline"),
        tag("p", "\xa0", id="pointed", class_="note"),
        tag("script", text, type="application/json", id="data"),
    )


def _timeline_data(timeline: Timeline) -> dict[str, Any]:
    """For timeline.js. A slice is [start, cycles, kind], and a kind is [name, activity, source]."""
    kinds: dict[tuple[str, str, str], int] = {}

    def packed(each: Slice) -> tuple[float, float, int]:
        kind = each.name, each.activity.value, place(each.position) if each.position else ""
        return each.start, each.cycles, kinds.setdefault(kind, len(kinds))

    groups, room = defaultdict[str, list[dict[str, Any]]](list), _MOST_SLICES
    for track in timeline.tracks:
        if room > 0 or track.group in groups:
            groups[track.group].append({"name": track.name, "slices": list(map(packed, track.slices))})
            room -= len(track.slices)
    for gauge in timeline.gauges:
        if gauge.group in groups:
            groups[gauge.group].append({"name": gauge.name, "samples": gauge.samples})
    return {"groups": groups, "kinds": list(kinds)}
