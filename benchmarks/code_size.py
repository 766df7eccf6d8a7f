"""The estimate of a Tensix kernel's size, against the binaries that Tenstorrent's compiler makes.

    python benchmarks/code_size.py FOLDER --wormhole PYTHON --blackhole PYTHON [--fit]

Each PYTHON has ttnn, and opens that chip or a mock of it. The longest launch of each sample is built, which takes
some seconds, unless FOLDER has its sizes from an earlier run. `--fit` prints new weights for `code_size.py` in tilec.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from code_samples import COMPACTED, FITTED, HELD_OUT

import tilec
from tilec.analysis.tensix.code_size import KNEE, LEAST, MOST, POWER, code_bytes, parts_of
from tilec.dialects import tensix
from tilec.dialects.tile.dispatch import launches_of

PROCESSORS = {"reader": ["ncrisc"], "writer": ["brisc"], "compute": ["trisc0", "trisc1", "trisc2"]}
SMALL = {"compute": 24_000, "movers": 5_000}
"""Kernels below these sizes are far from any limit, so their errors count for less and are not reported."""


def longest_launch(folder):
    """A sample's longest launch, and one of its files."""
    function = tilec.compile(folder / "ir.mlir", verify=False).function
    launches = list(dict(launches_of(function, tensix.ProgramOp)))
    launch = max(launches, key=lambda each: len(list(each.walk())))
    return launch, min(folder.glob("*.cpp" if len(launches) == 1 else f"*_{launches.index(launch)}_*.cpp"))


def measure(samples, root, pythons):
    """Each kernel of each sample, with its real size."""
    launches, missing = {}, {target: [] for target in pythons}
    for name, (target, compile) in samples.items():
        if not (folder := root / name).exists():
            (program := compile()).emit(folder)
            (folder / "ir.mlir").write_text(str(program.module))
        launch, file = longest_launch(folder)
        launches[launch] = sizes = file.with_suffix(".json")
        missing[target] += [] if sizes.exists() else [file]
    for target, files in missing.items():
        if files:
            command = [pythons[target], Path(__file__).with_name("vendor_binaries.py"), *files]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    groups = {group: {} for group in SMALL}
    for launch, file in launches.items():
        sizes = json.loads(file.read_text())
        for kernel in launch.kernels:
            group = groups["compute" if kernel.engine == "compute" else "movers"]
            group[kernel] = sum(sizes[processor] for processor in PROCESSORS[kernel.engine])
    return groups


def fit(sizes, small, power):
    """Non-negative least squares on the relative error, by coordinate descent."""
    counts = [parts_of(kernel) for kernel in sizes]
    parts = sorted(set().union(*counts))
    totals = KNEE * (np.array([*sizes.values()]) / KNEE) ** (1 / power)
    scale = 1 / np.maximum(totals, small)
    matrix = np.array([[each[part] for part in parts] for each in counts]) * scale[:, None]
    weights = np.zeros(len(parts))
    for _ in range(2000):
        for n, column in enumerate(matrix.T):
            weights[n] = max(0, weights[n] + column @ (totals * scale - matrix @ weights) / (column @ column))
    return {part: round(weight) for part, weight in zip(parts, weights, strict=True)}


def report(title, sizes, small):
    """Whether the margins hold."""
    large = {kernel: size for kernel, size in sizes.items() if max(size, code_bytes(kernel)) >= small}
    ratios = np.array([size / code_bytes(kernel) for kernel, size in large.items()])
    print(
        f"{title:18} {len(large):3} kernels of {min(large.values()):,} to {max(large.values()):,} bytes: real / "
        f"estimate is {ratios.min():.2f} to {ratios.max():.2f}, median error {np.median(abs(ratios - 1)):.0%}"
    )
    return ratios.min() >= LEAST and ratios.max() <= MOST


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--wormhole", required=True)
    parser.add_argument("--blackhole", required=True)
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    pythons, met = {"wormhole": options.wormhole, "blackhole": options.blackhole}, []
    for title, samples in {"fitted": FITTED, "held out": HELD_OUT, "compact": COMPACTED}.items():
        for group, sizes in measure(samples, options.folder, pythons).items():
            if options.fit:
                print(group, fit(sizes, SMALL[group], POWER if group == "compute" else 1))
            else:
                met.append(report(f"{title}, {group}", sizes, SMALL[group]))
        if options.fit:
            return
    print(f"goal: every ratio from {LEAST} to {MOST}")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
