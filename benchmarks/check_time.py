"""How the time to check a multicast matmul on 8x8 Tensix cores grows with its size.

    python benchmarks/check_time.py

`proof` is the proof alone, on lowered IR; `check` is all of `tilec check` but Python's start. Each figure is
the least CPU time of several runs, taken in turns.
"""

import gc
import time
from functools import partial

from sources import matmul_source

import tilec
from tilec.analysis.tensix.proof import prove
from tilec.dialects import tensix
from tilec.ir.rewriting import ops_in

SIZES, RUNS, GOAL = (1024, 16384), 7, 3


def seconds(action):
    gc.collect()
    start = time.process_time()
    action()
    return time.process_time() - start


def actions(size, layout):
    check = partial(tilec.compile, matmul_source(size, size, size, layout), grid=(8, 8))
    program = check()
    (launch,) = ops_in(program.module, tensix.ProgramOp)
    assert len(launch.cores) == 64 and launch.semaphores
    return {"proof": partial(prove, program.module), "check": check}


def main():
    print(f"{'':16}{SIZES[0]:>9}³{SIZES[1]:>9}³   ratio (goal: at most {GOAL})")
    for name, layout in (("tiled", "bf16"), ("row-major", "rows")):
        pair = [actions(size, layout) for size in SIZES]
        for what in pair[0]:
            small, large = map(
                min, zip(*([seconds(each[what]) for each in pair] for _ in range(RUNS)), strict=True)
            )
            print(f"{name:10}{what:6}{small * 1e3:7.0f} ms{large * 1e3:7.0f} ms{large / small:8.2f}")


if __name__ == "__main__":
    main()
