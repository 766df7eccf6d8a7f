"""How good the Tensix schedules are, in modelled cycles on Wormhole, and what an estimate costs.

python benchmarks/schedules.py
"""

import gc
import statistics
import sys
import time

import numpy as np
from calibration import published_options, rows_of
from ml_dtypes import bfloat16
from sources import matmul_source, tilize_source

import tilec

MEASURED_READ_RATE, MEASURED_WRITE_RATE = 190e9, 145e9


def cycles(source, **options):
    return tilec.compile(source, **options).estimate().cycles


def tilize():
    source, size = tilize_source(4096, 4096), 4096 * 4096 * 2
    yield (
        "4096x4096 tilize on one core: -O0 over tuned",
        cycles(source, opt=0) / cycles(source, grid=(1, 1)),
        ">=",
        1.4,
    )
    allowed = size / MEASURED_READ_RATE + size / MEASURED_WRITE_RATE
    yield (
        "the same on 8x8 cores, over the DRAM rates",
        tilec.compile(source).estimate().seconds / allowed,
        "<=",
        1.25,
    )


def matmuls():
    for row in (row for row in rows_of("matmuls.csv") if row["table"] == "tuned"):
        source, options = matmul_source(row["m"], row["k"], row["n"], row["format"]), published_options(row)
        name = f"{row['m']}x{row['k']}x{row['n']} {row['format']} {row['fidelity']}: default over published blocks"
        yield name, cycles(source, **options | {"block": None}) / cycles(source, **options), "<=", 1


def layer_norm():
    for rows, columns in (2048, 768), (4096, 4096):
        inputs = [np.zeros(shape, bfloat16) for shape in ((rows, columns), columns, columns)]
        unfused, fused = (
            cycles(lambda x, w, b: tilec.layer_norm(x, w, b, 1e-5), example_inputs=inputs, fuse=fuse)
            for fuse in (False, True)
        )
        yield f"{rows}x{columns} row-major layer norm: unfused over fused", unfused / fused, ">=", 2


def traffic():
    ones = np.ones((1024, 1024), bfloat16)
    stats = tilec.compile(matmul_source(1024, 1024, 1024)).run(ones, ones).stats
    yield (
        "tiled 1024³ matmul, interpreted: bytes read over input",
        stats.dram_read_bytes / (2 * ones.nbytes),
        "<=",
        1,
    )


def estimating():
    for options in {}, {"dest": "bf16", "fidelity": "hifi2"}:
        programs = [tilec.compile(matmul_source(n, n, n), **options) for n in (1024, 16384)]
        rounds = [[cpu_seconds(program.estimate) for program in programs] for _ in range(9)]
        small, large = map(statistics.median, zip(*rounds, strict=True))
        name = f"estimating at dest={options.get('dest', 'f32')}: 16384³ ({large * 1e3:.0f} ms) over 1024³"
        yield name, large / small, "<=", 3


def cpu_seconds(work):
    gc.collect()
    start = time.process_time()
    work()
    return time.process_time() - start


def main():
    met = True
    for goals in tilize, matmuls, layer_norm, traffic, estimating:
        for name, ratio, relation, goal in goals():
            met &= (holds := ratio >= goal if relation == ">=" else ratio <= goal)
            print(f"{name:<66}{ratio:>7.3f}  goal {relation} {goal}{'' if holds else '  MISSED'}", flush=True)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
