"""Compile time against problem size, and a cold `tilec run` against an empty `xdsl-opt`.

    python benchmarks/compile_time.py

Each figure is the least CPU time of several runs, taken in turns.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from sources import matmul_source
from timing import command_seconds, compare, cpu_seconds, empty_xdsl_opt_seconds

import tilec


def compile_seconds(size, target, layout):
    return cpu_seconds(lambda: tilec.compile(matmul_source(size, size, size, layout), target))


def main():
    met = [
        compare(
            f"compile 16384³ / 512³, {target}, {name}",
            partial(compile_seconds, 16384, target, layout),
            partial(compile_seconds, 512, target, layout),
            goal=2,
        )
        for target in ("wormhole", "blackhole")
        for name, layout in (("row-major", "rows"), ("tiled", "bf16"))
    ]
    with tempfile.TemporaryDirectory() as folder:
        (small := Path(folder, "small.mlir")).write_text(matmul_source(64, 64, 64, "rows"))
        what = "cold `tilec run` of 64³ / empty `xdsl-opt`"
        met.append(
            compare(what, lambda: command_seconds("tilec", "run", small), empty_xdsl_opt_seconds, goal=4)
        )
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
