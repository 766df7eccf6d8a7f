"""How the Tensix interpreter's memory and time grow with a bf16 tilize.

    python benchmarks/interpreter_scale.py

Each size runs in a process of its own, which reports its least CPU time and its peak resident memory.
"""

import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

os.environ.update(OPENBLAS_NUM_THREADS="1")

import numpy as np
from ml_dtypes import bfloat16

import tilec

SIDES = (2592, 8192)
"""The second has ten times the elements of the first."""
MEGABYTE = 10**6


def measure(side, opt):
    rows, tiles = (f"tensor<{side}x{side}xbf16{layout}>" for layout in ("", ", #tile.tiled"))
    source = f"""func.func @main(%x: {rows}) -> {tiles} {{
      %y = tile.tilize %x : {rows} -> {tiles}
      func.return %y : {tiles}
    }}"""
    program = tilec.compile(source, opt=opt)
    # Normal numbers, because the chip's tilize keeps neither denormals nor NaN.
    bits = np.random.default_rng(0).integers(0x0080, 0x7F80, (side, side), np.uint16)
    seconds = []
    for _ in range(3):
        start = time.process_time()
        result = program(bits.view(bfloat16))
        seconds.append(time.process_time() - start)
        assert np.array_equal(result.view(np.uint16), bits)
        del result
    return min(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main():
    missed = False
    print("opt  side  ns/element  peak MB  limit MB")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for opt in (0, 1):
            per_element = []
            for side in SIDES:
                seconds, peak = pool.submit(measure, side, opt).result()
                limit = 4 * (2 * side * side * 2) + 250 * MEGABYTE
                per_element.append(1e9 * seconds / side**2)
                missed |= peak > limit
                print(
                    f"{opt:3}  {side:4}  {per_element[-1]:10.1f}  {peak // MEGABYTE:7}  {limit // MEGABYTE:8}"
                )
            missed |= per_element[1] > 1.5 * per_element[0]
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
