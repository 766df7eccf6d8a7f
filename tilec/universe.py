"""What tilec adds to xDSL, found by `xdsl-opt` and `tilec-opt` through the `xdsl.universe` entry point."""

from collections.abc import Callable, Mapping
from typing import Any

from xdsl.universe import Universe

from tilec.passes.registry import all_passes
from tilec.support.lazy import load

DIALECTS = {
    "tile": "tilec.dialects.tile:Tile",
    "stage": "tilec.dialects.stage:Stage",
    "cb": "tilec.dialects.cb:CB",
    "noc": "tilec.dialects.noc:NoC",
    "tensix": "tilec.dialects.tensix:Tensix",
    "pto": "tilec.dialects.pto:PTO",
    "nki": "tilec.dialects.nki:NKI",
}
TARGETS = {
    "metalium": "tilec.emit.targets:MetaliumTarget",
    "pto-cpp": "tilec.emit.targets:PtoTarget",
    "nki-python": "tilec.emit.targets:NkiTarget",
}


def on_demand(references: Mapping[str, str]) -> dict[str, Callable[[], Any]]:
    def loader(reference: str) -> Callable[[], Any]:
        return lambda: load(reference)

    return {name: loader(reference) for name, reference in references.items()}


UNIVERSE = Universe(
    all_dialects=on_demand(DIALECTS), all_passes=on_demand(all_passes()), all_targets=on_demand(TARGETS)
)
