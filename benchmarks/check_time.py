"""How the time to check a multicast matmul on 8x8 Tensix cores grows with its size, and the proof's share of a compile.

    python benchmarks/check_time.py

`proof` is the proof alone, on lowered IR; `check` is all of `tilec check` but Python's start. Each figure is
the least CPU time of several runs, taken in turns.
"""

import gc
import sys
from functools import partial

import numpy as np
from ml_dtypes import bfloat16
from sources import matmul_source
from timing import RUNS, cpu_seconds

import tilec
from tilec.analysis.tensix.proof import prove
from tilec.support.collector import collector_paused

SIZES, GOAL, SHARE = (1024, 16384), 3, 1 / 3


def causal(q, k, v):
    return tilec.attention(q, k, v, lambda row, column: column <= row)


OTHERS = {
    "sum": (np.add, lambda n: [(n, n)] * 2),
    "softmax": (tilec.softmax, lambda n: [(n, n // 4)]),
    "causal attention": (causal, lambda n: [(4, n, 64)] * 3),
    "convolution": (partial(tilec.conv2d, padding=1), lambda n: [(n // 500, 56, 56, 64), (64, 3, 3, 64)]),
    "ragged matmul": (np.matmul, lambda n: [(n, n + 3), (n + 3, n)]),
    "unaligned slices": (lambda x: np.concatenate([x[1:, 3:], x[:-1, 5::2]], 1), lambda n: [(n, n)]),
}


def times(*checks):
    """The seconds of the proof and of the whole, for each."""
    actions = [action for check in checks for action in (partial(prove, check().module), check)]

    def seconds(action):
        gc.collect()
        with collector_paused():  # as in a compile
            return cpu_seconds(action)

    least = list(map(min, zip(*([seconds(action) for action in actions] for _ in range(RUNS)), strict=True)))
    return least[::2], least[1::2]


def report_shares(label, proofs, wholes):
    shares = [proof / whole for proof, whole in zip(proofs, wholes, strict=True)]
    print(f"{label:16}" + "".join(f"{share:10.2f}" for share in shares))
    return max(shares) <= SHARE


def main():
    met = []
    print(f"{'':16}{SIZES[0]:>9}³{SIZES[1]:>9}³   ratio (goals: at most {GOAL}, and a share of {SHARE:.2f})")
    for name, layout in (("tiled", "bf16"), ("row-major", "rows")):
        measured = times(
            *(partial(tilec.compile, matmul_source(n, n, n, layout), grid=(8, 8)) for n in SIZES)
        )
        for what, (small, large) in zip(("proof", "check"), measured, strict=True):
            print(f"{name:10}{what:6}{small * 1e3:7.0f} ms{large * 1e3:7.0f} ms{large / small:8.2f}")
            met.append(large / small <= GOAL)
        met.append(report_shares(f"{name:10}share", *measured))
    print(f"\n{'share':16}{'n = 1000':>10}{'16001':>10}")
    for name, (function, shapes) in OTHERS.items():
        inputs = ([np.broadcast_to(bfloat16(0), shape) for shape in shapes(n)] for n in (1000, 16001))
        measured = times(*(partial(tilec.compile, function, example_inputs=each) for each in inputs))
        met.append(report_shares(name, *measured))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
