"""Trainium against AWS's published figures. All of tilec's times are modelled, but for the last line.

    python benchmarks/trainium.py [matrix_multiplication_nki_kernels.py]

The file is the matmul tutorial of github.com/aws-neuron/aws-neuron-sdk. With it, the model itself is judged too.
"""

import sys
from pathlib import Path

import numpy as np
from timing import command_seconds, compare, empty_xdsl_opt_seconds

import tilec
from tilec.support.diagnostics import without_warnings

TUTORIAL = ("tiled", "hoist_load", "block_free_dimension", "fully_optimized")
PUBLISHED_MS = {("trn1", "bf16"): (51.80, 42.96, 22.07, 6.97), ("trn2", "f32"): (39.9, 28.2, 28.4, 28.3)}
"""The first and the third of each chip were fitted to."""
ONE_CORE = {"grid": (1, 1)}


def show(what, value, goal=None, least=0):
    print(
        f"{what:<64} {value:5.2f}" + f"  (goal: {f'{least} to' if least else 'at most'} {goal})" * bool(goal)
    )
    return goal is None or least <= value <= goal


def judge_the_model(tutorial):
    for (chip, dtype), times in PUBLISHED_MS.items():
        inputs = tilec.spec((8192, 4096), dtype), tilec.spec((8192, 8192), dtype)
        for name, published in zip(TUTORIAL, times, strict=True):
            with without_warnings():  # AWS's compiler spills what does not fit.
                program = tilec.compile(
                    tutorial, chip, example_inputs=inputs, entry=f"nki_matmul_{name}_", allow="sbuf-overflow"
                )
            yield show(
                f"{chip} {name} / {published} ms", program.estimate().seconds * 1e3 / published, 1.2, 0.8
            )


def modelled(function, *shapes, dtype="bf16", **options):
    """Microseconds on trn2, and the bytes read as a multiple of the inputs."""
    inputs = [tilec.spec(shape, dtype) for shape in shapes]
    estimate = tilec.compile(function, "trn2", example_inputs=inputs, **options).estimate()
    size = sum(np.prod(each.shape) * each.dtype.itemsize for each in inputs)
    return estimate.seconds * 1e6, estimate.counts["dram_read_bytes"] / size


def causal(q, k, v):
    return tilec.attention(q, k, v, mask=lambda q, k: k <= q)


def judge_the_schedules():
    shapes = (3, 1024, 128), (3, 2048, 128), (3, 2048, 128)
    for cores, options, published, goal in (("one core", ONE_CORE, 155, 1.25), ("two cores", {}, 115, None)):
        time, reads = modelled(tilec.attention, *shapes, **options)
        yield show(f"attention 3x1024x2048, {cores} / AWS's {published} us", time / published, goal)
        yield show("  reads / inputs", reads, 1.5)
    for heads, length, published, options in (
        (1, 4096, None, ONE_CORE),
        (1, 4096, None, {}),
        (3, 8192, 916, {}),
        (2, 16384, 2110, {}),
    ):
        (dense, dense_reads), (masked, reads) = (
            modelled(each, *[(heads, length, 128)] * 3, **options) for each in (tilec.attention, causal)
        )
        yield show(
            f"causal {heads}x{length}, {'one core' if options else 'two cores'} / dense", masked / dense, 0.65
        )
        yield show("  reads / inputs, dense", dense_reads, 1.5)
        yield show("  reads / inputs, causal", reads, 1.5)
        yield published is None or show(f"  causal / AWS's {published} us", masked / published)
    for dtype in ("bf16", "f32"):
        time, reads = modelled(np.matmul, (4096, 8192), (8192, 8192), dtype=dtype)
        yield show(f"matmul 4096x8192x8192 {dtype} in {time / 1e3:.1f} ms: reads / inputs", reads, 3.5)


def time_a_check():
    kernel, shapes = (
        Path(__file__).parents[1] / "examples" / "nki" / "matmul.py",
        ("8192x3072xbf16", "8192x8192xbf16"),
    )
    arguments = ["check", kernel, "--target", "trn2", *(f"--shape={shape}" for shape in shapes)]
    what = "check 51,456 instructions / empty `xdsl-opt`"
    return compare(what, lambda: command_seconds("tilec", *arguments), empty_xdsl_opt_seconds, goal=30)


if __name__ == "__main__":
    model = [verdict for path in sys.argv[1:] for verdict in judge_the_model(Path(path))]
    sys.exit(0 if all([*model, *judge_the_schedules(), time_a_check()]) else 1)
