"""Configuration for `lit .`, which runs every .mlir and .block file under test/."""

import os
import sys
from pathlib import Path

import lit.formats

config = globals()["config"]
root = Path(__file__).resolve().parent

config.name = "tilec"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".block"]
config.excludes = ["Inputs", "build", "examples", "benchmarks", "docs", "tilec"]
config.test_source_root = str(root)
config.test_exec_root = str(root / "build" / "lit")

config.environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
config.environment["PYTHONPATH"] = str(root)
config.environment["OPENBLAS_NUM_THREADS"] = "1"

config.substitutions += [
    ("%roundtrip", "tilec-opt %s --split-input-file --print-op-generic | tilec-opt --split-input-file"),
    ("%examples", str(root / "examples")),
    ("%python", sys.executable),
    (r"\bFileCheck\b", "filecheck"),
]
