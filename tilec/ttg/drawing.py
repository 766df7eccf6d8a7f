"""A tile graph as a picture: tiles coloured by role, and a line through them in order."""

from __future__ import annotations

from html import escape

from tilec.ttg.graph import Role, TileGraph

_COLOURS = {Role.MAIN: "#4477aa", Role.BOUNDARY: "#eeaa33", Role.SPECULATIVE: "#aa66bb"}
_SIDE, _MARGIN, _HEADER = 720, 16, 60


def svg(graph: TileGraph, title: str) -> str:
    m, n, _ = graph.shape
    tile_m, tile_n, _ = graph.tile
    scale = _SIDE / max(m, n)
    line = min(tile_m, tile_n, m, n) / 14
    tiles = list(
        dict.fromkeys((int(e["region_m"]), int(e["region_n"]), Role(e["role"])) for e in graph.entries)
    )
    boxes = [(left, top, min(tile_n, n - left), min(tile_m, m - top), role) for top, left, role in tiles]
    centres = [(left + width / 2, top + height / 2) for left, top, width, height, _ in boxes]
    legend = (
        f'<tspan fill="{colour}">■</tspan> {role.name.title()} {sum(box[4] == role for box in boxes)}'
        for role, colour in _COLOURS.items()
    )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_SIDE + 2 * _MARGIN}" '
            f'height="{m * scale + _HEADER + _MARGIN:.0f}" font-family="sans-serif" font-size="14">',
            '<rect width="100%" height="100%" fill="white"/>',
            f'<text x="{_MARGIN}" y="24" font-weight="bold">{escape(title)}</text>',
            f'<text x="{_MARGIN}" y="46">{"&#8195;".join(legend)}&#8195;● start of the order</text>',
            f'<g transform="translate({_MARGIN} {_HEADER}) scale({scale:g})" stroke-width="{line:g}">',
            f'<rect width="{n}" height="{m}" fill="#f0f0f0"/>',
            *(
                f'<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="{_COLOURS[role]}" '
                f'stroke="white" class="{role.name.lower()}"><title>step {step}: ({top}, {left})</title></rect>'
                for step, (left, top, width, height, role) in enumerate(boxes)
            ),
            f'<polyline points="{" ".join(f"{x:.10g},{y:.10g}" for x, y in centres)}" fill="none" '
            'stroke="#111" stroke-linejoin="round" pointer-events="none"/>',
            *(f'<circle cx="{x:g}" cy="{y:g}" r="{line * 3:g}" fill="#111"/>' for x, y in centres[:1]),
            "</g></svg>\n",
        ]
    )
