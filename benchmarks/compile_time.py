"""Compile time against problem size, and a cold `tilec run` against an empty `xdsl-opt`.

    python benchmarks/compile_time.py

Each figure is the least CPU time of several runs, taken in turns.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tilec

RUNS = 7


def matmul(size):
    type = f"tensor<{size}x{size}xbf16>"
    return f"""func.func @main(%a: {type}, %b: {type}) -> {type} {{
      %c = tile.matmul %a, %b : {type}, {type} -> {type}
      func.return %c : {type}
    }}"""


def compile_seconds(size, target):
    start = time.process_time()
    tilec.compile(matmul(size), target)
    return time.process_time() - start


def command_seconds(name, *arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([Path(sys.executable).with_name(name), *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(what, measure, baseline, goal):
    seconds, base = map(min, zip(*((measure(), baseline()) for _ in range(RUNS)), strict=True))
    print(f"{what:<48} {seconds:6.3f} s / {base:6.3f} s = {seconds / base:4.2f}  (goal: at most {goal})")
    return seconds / base <= goal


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
        small, empty = Path(folder, "small.mlir"), Path(folder, "empty.mlir")
        small.write_text(matmul(64))
        empty.write_text("builtin.module {}")
        run, nothing = (
            lambda: command_seconds("tilec", "run", small),
            lambda: command_seconds("xdsl-opt", empty),
        )
        met.append(compare("cold `tilec run` of 64³ / empty `xdsl-opt`", run, nothing, goal=4))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
