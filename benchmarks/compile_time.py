"""Compile time against problem size, and a cold `tilec run` against an empty `xdsl-opt`.

    python benchmarks/compile_time.py

Each figure is the least CPU time of several runs, taken in turns.
"""

import sys
import tempfile
from pathlib import Path

from timing import command_seconds, compare, cpu_seconds, empty_xdsl_opt_seconds

import tilec


def matmul(size):
    type = f"tensor<{size}x{size}xbf16>"
    return f"""func.func @main(%a: {type}, %b: {type}) -> {type} {{
      %c = tile.matmul %a, %b : {type}, {type} -> {type}
      func.return %c : {type}
    }}"""


def compile_seconds(size, target):
    return cpu_seconds(lambda: tilec.compile(matmul(size), target))


def main():
    met = [
        compare(
            f"compile 16384³ / 512³, {target}",
            lambda target=target: compile_seconds(16384, target),
            lambda target=target: compile_seconds(512, target),
            goal=2,
        )
        for target in ("wormhole", "blackhole")
    ]
    with tempfile.TemporaryDirectory() as folder:
        (small := Path(folder, "small.mlir")).write_text(matmul(64))
        what = "cold `tilec run` of 64³ / empty `xdsl-opt`"
        met.append(
            compare(what, lambda: command_seconds("tilec", "run", small), empty_xdsl_opt_seconds, goal=4)
        )
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
