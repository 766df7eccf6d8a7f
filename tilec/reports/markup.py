"""HTML and SVG as a tree, so that whatever is not a tag is escaped."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

Content = Element | str | Iterable["Content"]


def tag(name: str, /, *content: Content, **attributes: str | float) -> Element:
    """`tag("td", "text", class_="number")`. Underscores in the names of attributes become hyphens."""
    spelt = {
        key.rstrip("_").replace("_", "-"): f"{value:.5g}" if isinstance(value, float) else str(value)
        for key, value in attributes.items()
    }
    _append(element := Element(name, spelt), content)
    return element


def _append(element: Element, content: Content) -> None:
    if isinstance(content, Element):
        element.append(content)
    elif not isinstance(content, str):
        for each in content:
            _append(element, each)
    elif len(element):
        element[-1].tail = (element[-1].tail or "") + content
    else:
        element.text = (element.text or "") + content


def table(heads: Sequence[str], rows: Iterable[Sequence[Content]], numbers: Sequence[int] = ()) -> Element:
    """The columns in `numbers` are aligned on the right."""

    def row(kind: str, cells: Sequence[Content]) -> Element:
        return tag(
            "tr", (tag(kind, cell, class_="number" * (at in numbers)) for at, cell in enumerate(cells))
        )

    return tag("table", row("th", heads), (row("td", cells) for cells in rows))
