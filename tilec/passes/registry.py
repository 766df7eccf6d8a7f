"""Passes by name. Only those in use are imported."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.passes import ModulePass

from tilec.passes import tile
from tilec.support.backend import all_backends
from tilec.support.lazy import on_demand

_GENERAL = {
    "tilec-configure": "configure:Configure",
    "tilec-lower": "pipeline:Lower",
    "convert-linalg-to-tile": "linalg.convert_to_tile:ConvertLinalgToTile",
}


def all_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    passes = on_demand("tilec.passes", _GENERAL) | on_demand("tilec.passes.tile", tile.PASSES)
    for backend in all_backends():
        passes |= backend.passes
    return passes
