"""The Tensix interpreter beside Tenstorrent's tt-lang-sim 1.1.6, on the same bf16 tiled matmuls.

    python -m venv build/tt-lang && build/tt-lang/bin/pip install tt-lang-sim==1.1.6
    python benchmarks/interpreter_speed.py build/tt-lang/bin/tt-lang-sim

Both run on one thread and take turns; each figure is the least CPU time of several runs. tilec has every
check on, and its time includes tiling the inputs and reading the result back, which the other's does not.
tt-lang-sim is in its default and fastest mode, which computes on f32 tensors instead of bf16 bytes.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np
from ml_dtypes import bfloat16

import tilec

CASES = [(512, 32, 1, 10), (512, 128, 1, 2), (1024, 128, 8, 2)]
"""The size, the block, the side of the grid, and the ratio to reach."""


def compile_matmul(size, block, grid):
    type = f"tensor<{size}x{size}xbf16, #tile.tiled>"
    source = f"""func.func @main(%a: {type}, %b: {type}) -> {type} {{
      %c = tile.matmul %a, %b : {type}, {type} -> {type}
      func.return %c : {type}
    }}"""
    return tilec.compile(source, block=(block,) * 3, grid=(grid, grid))


def time_tilec(program, a, b):
    start = time.process_time()
    result = program(a, b)
    seconds = time.process_time() - start
    expected = a.astype(np.float32) @ b.astype(np.float32)
    np.testing.assert_allclose(result.astype(np.float32), expected, rtol=0.01, atol=0.01)
    return seconds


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
    random, missed = np.random.default_rng(0), False
    print("size  block  cores  tt-lang-sim     tilec  ratio  goal  tilec's first run")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        for size, block, grid, goal in CASES:
            a, b = random.standard_normal((2, size, size), np.float32).astype(bfloat16)
            program = compile_matmul(size, block, grid)
            runs = [
                (time_peer(peer, size, block, grid), time_tilec(program, a, b)) for _ in range(arguments.runs)
            ]
            theirs, ours = (1e3 * min(seconds) for seconds in zip(*runs, strict=True))
            missed |= theirs < goal * ours
            times = f"{theirs:8.1f} ms  {ours:5.1f} ms  {theirs / ours:5.1f}  {goal:4}  {1e3 * runs[0][1]:14.1f} ms"
            print(f"{size:4}  {block:5}  {grid:3}x{grid}  {times}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
