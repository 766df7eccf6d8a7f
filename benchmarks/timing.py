"""CPU times, and their ratio to a baseline measured in the same run."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 7


def cpu_seconds(action):
    start = time.process_time()
    action()
    return time.process_time() - start


def command_seconds(name, *arguments):
    """For a command that is installed beside this Python."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([Path(sys.executable).with_name(name), *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def empty_xdsl_opt_seconds():
    with tempfile.TemporaryDirectory() as folder:
        (empty := Path(folder, "empty.mlir")).write_text("builtin.module {}")
        return command_seconds("xdsl-opt", empty)


def compare(what, measure, baseline, goal):
    """Print the least of several times for each, taken in turns, and say whether their ratio meets the goal."""
    seconds, base = map(min, zip(*((measure(), baseline()) for _ in range(RUNS)), strict=True))
    print(f"{what:<48} {seconds:6.3f} s / {base:6.3f} s = {seconds / base:4.2f}  (goal: at most {goal})")
    return seconds / base <= goal
