"""The Tensix interpreter beside Tenstorrent's tt-lang-sim 1.1.6, on the same bf16 tiled matmuls.

    python -m venv build/tt-lang && build/tt-lang/bin/pip install tt-lang-sim==1.1.6
    python benchmarks/interpreter_speed.py build/tt-lang/bin/tt-lang-sim

Both run on one thread, on fresh inputs each time, and take turns; each figure is the least CPU time of several runs.
tilec's time includes tiling the inputs and reading the result back, which the other's does not. tt-lang-sim is in its
default and fastest mode, which multiplies f32 tensors. Blackhole's default fidelity takes as many products, and
Wormhole's twice as many.
"""

import argparse
import os
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np
from ml_dtypes import bfloat16
from timing import cpu_seconds

import tilec
from tilec.api.accuracy import Expectation

CASES = [(512, 32, 1, 20), (512, 128, 1, 4), (1024, 128, 8, 4)]
"""The size, the block, the side of the grid, and the ratio to reach."""
FIRST_RUN_GOAL = 1.5
RANDOM = np.random.default_rng(0)


def compile_matmul(size, block, grid, target="wormhole"):
    type = f"tensor<{size}x{size}xbf16, #tile.tiled>"
    source = f"""func.func @main(%a: {type}, %b: {type}) -> {type} {{
      %c = tile.matmul %a, %b : {type}, {type} -> {type}
      func.return %c : {type}
    }}"""
    return tilec.compile(source, target, block=(block,) * 3, grid=(grid, grid))


def time_tilec(program, size):
    a, b = RANDOM.standard_normal((2, size, size), np.float32).astype(bfloat16)
    start = time.process_time()
    result = program(a, b)
    seconds = time.process_time() - start
    expected = a.astype(np.float32) @ b.astype(np.float32)
    assert Expectation(program, (a, b)).compare([result], [expected]).ok
    return seconds


def time_blas(size):
    """One f32 product, which no simulator can beat."""
    a, b = RANDOM.standard_normal((2, size, size), np.float32)
    return cpu_seconds(lambda: a @ b)


def time_peer(peer, *case):
    print(*case, file=peer.stdin, flush=True)
    return float(peer.stdout.readline() or sys.exit("tt-lang-sim stopped"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("simulator", type=Path, help="the tt-lang-sim command")
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    if not arguments.simulator.is_file():
        parser.error(f"there is no {arguments.simulator}; the top of this file says how to install it")
    command = [arguments.simulator, Path(__file__).with_name("tt_lang_matmul.py")]
    missed = False
    print(
        "size  block  cores  chip       tt-lang-sim     tilec  ratio  goal  first run  ratio  goal  one product"
    )
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        for (size, block, grid, goal), target in product(CASES, ("wormhole", "blackhole")):
            runs = []
            for _ in range(arguments.runs):
                program = compile_matmul(size, block, grid, target)
                first, later = time_tilec(program, size), time_tilec(program, size)
                runs.append((time_peer(peer, size, block, grid), later, first, time_blas(size)))
            theirs, ours, first, blas = (1e3 * min(seconds) for seconds in zip(*runs, strict=True))
            missed |= theirs < goal * ours or theirs < FIRST_RUN_GOAL * first
            print(
                f"{size:4}  {block:5}  {grid:3}x{grid}  {target:9}  {theirs:8.1f} ms  {ours:5.1f} ms",
                f"{theirs / ours:6.1f} {goal:5}  {first:6.1f} ms  {theirs / first:5.1f}",
                f"{FIRST_RUN_GOAL:5}  {blas:8.1f} ms",
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
