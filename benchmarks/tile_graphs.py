"""What tile graphs save on Wormhole: executed multiply-adds, modelled cycles, balance and operand reloads.

python benchmarks/tile_graphs.py
"""

import sys
from collections import OrderedDict

import numpy as np
from ml_dtypes import bfloat16
from sources import matmul_source

import tilec
from tilec.support.options import ORDERS

LENGTH, DEPTH, WINDOW = 4096, 64, 256
CACHED_PANELS = 16


def report(what, value, least=0.0, most=np.inf):
    goal = f"at least {least}" if least else f"at most {most}"
    print(f"{what:<72} {value:6.2f}  (goal: {goal})")
    return least <= value <= most


def in_window(q, k):
    return abs(q - k) < WINDOW


def attention(mask, **options):
    x = np.random.default_rng(0).standard_normal((LENGTH, DEPTH)).astype(bfloat16)
    return tilec.compile(
        lambda q, k, v: tilec.attention(q, k, v, mask), example_inputs=(x, x, x), **options
    ), x


def windowed_attention():
    for size in (32, 64, 128):
        program, x = attention(in_window, block=(size, size, DEPTH))
        active = len(tilec.ttg.build((LENGTH, LENGTH), (size, size), in_window))
        share = program.run(x, x, x).stats.matmul_macs / (active * size * size * 2 * DEPTH)
        yield report(
            f"executed multiply-adds over the {active} active tiles' share, tile {size}", share, most=1.05
        )
    dense, windowed = (attention(mask)[0].estimate().cycles for mask in (None, in_window))
    yield report(f"modelled cycles, dense {dense:,} over windowed {windowed:,}", dense / windowed, least=5)


def causal_balance():
    """Counted on the lowered IR: the share of the launch for which each core's matrix unit is busy."""
    (launch,) = attention(tilec.ttg.causal())[0].estimate().launches
    busy = np.array([units["math"] for units in launch.cores.values()])
    yield report(
        f"causal attention, busiest of {len(busy)} cores over the mean", busy.max() / busy.mean(), most=1.15
    )


def split_k():
    for name, layout in {"row-major": "rows", "tiled": "bf16"}.items():
        source = matmul_source(64, 16384, 64, layout)
        none, own = (tilec.compile(source, split_k=parts).estimate().cycles for parts in (1, None))
        yield report(
            f"{name} 64x16384x64, modelled cycles unsplit {none:,} over split {own:,}", none / own, least=3
        )


def panel_loads(graph):
    """Each output tile needs a row panel of A and a column panel of B, through a cache that drops the oldest."""
    cache, loads = OrderedDict(), 0
    for row, column in zip(*graph.positions, strict=True):
        for panel in (("A", row), ("B", column)):
            loads += cache.pop(panel, None) is None
            cache[panel] = True
            if len(cache) > CACHED_PANELS:
                cache.popitem(last=False)
    return loads


def main():
    met = [*windowed_attention(), *causal_balance(), *split_k()]
    print(
        f"\nPanels loaded for 32x32 output tiles, with an LRU cache of {CACHED_PANELS} (64 would be no reloads):"
    )
    for order in ORDERS:
        print(f"{order:<10} {panel_loads(tilec.ttg.build((LENGTH, LENGTH), (128, 128), order=order)):5}")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
