"""What tilec adds to xDSL, found by `xdsl-opt` and `tilec-opt` through the `xdsl.universe` entry point."""

from functools import partial

from xdsl.universe import Universe

from tilec.emit.targets import source_target
from tilec.passes.registry import all_passes
from tilec.support.backend import backends
from tilec.support.lazy import on_demand

UNIVERSE = Universe(
    all_dialects=on_demand("tilec.dialects", {"tile": "tile:Tile"})
    | {name: loader for each in backends().values() for name, loader in each.dialects.items()},
    all_passes=all_passes(),
    all_targets={
        each.language: partial(source_target, each) for each in backends().values() if each.language
    },
)
