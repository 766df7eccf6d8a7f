"""Refuses origins that are sure to leave their tensor. In pages they would only reach the wrong row."""

from xdsl.dialects import scf
from xdsl.ir import SSAValue

from tilec.diagnostics import Error
from tilec.dialects import tile
from tilec.passes.tensix.indices import linear, trips_of


def check_origins(launch: tile.LaunchOp) -> None:
    for access in tile.accesses(launch):
        if (counters := _counters_around(access, launch)) is None:
            continue
        shape = tile.shape_of(access.tensor)
        for axis, origin in enumerate(map(linear, access.origin)):
            if not all(value in counters for value, _ in origin.terms):
                continue
            ends = [[counters[value][end] * factor for end in (0, -1)] for value, factor in origin.terms]
            for extreme in (min, max):
                if (start := origin.constant + sum(map(extreme, ends))) not in range(shape[axis]):
                    raise Error(
                        f"{access.name} starts at {start} on axis {axis}, which has {shape[axis]} elements",
                        access,
                        fix="keep the origin inside the tensor, for every item and every trip",
                        kind="out-of-bounds",
                    )


def _counters_around(access: tile.IndexedOp, launch: tile.LaunchOp) -> dict[SSAValue, range] | None:
    """The values that each index takes. None unless `access` runs for every combination of them."""
    counters: dict[SSAValue, range] = dict(zip(launch.indices, map(range, launch.counts), strict=True))
    parent = access.parent_op()
    while parent is not launch:
        if not isinstance(parent, scf.ForOp) or not (trips := trips_of(parent)):
            return None
        counters[parent.body.block.args[0]] = trips
        parent = parent.parent_op()
    return counters
