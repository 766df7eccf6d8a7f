"""A step of SmolLM2-135M's decoding on a simulated chip, beside eager PyTorch in f32, both on one thread.

    python benchmarks/decode_speed.py --target wormhole

The two take turns, on a new token and position each time, and must agree. The times are medians of CPU time.
The peak memory is that of this whole process: PyTorch, the model, compiling and running.
"""

import argparse
import os
import resource
import runpy
import statistics
import sys
import time
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import torch
import transformers

STEPS, TIME_GOAL, MEMORY_GOAL = 12, 20, 4
EXAMPLE = runpy.run_path(Path(__file__).parents[1] / "examples" / "generate.py")


def timed(step, *inputs):
    start = time.process_time()
    token = int(step(*inputs)[0])
    return token, time.process_time() - start


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--target", default="wormhole")
    target = parser.parse_args().target
    model = transformers.AutoModelForCausalLM.from_pretrained(
        "HuggingFaceTB/SmolLM2-135M", dtype=torch.float32
    )
    program, eager = EXAMPLE["compile_step"](model, 32, target), EXAMPLE["Step"](model, 32)
    ours, theirs = [], []
    for position, token in enumerate(range(1000, 1000 + STEPS)):
        inputs = torch.tensor([token]), torch.tensor([position])
        (got, mine), (wanted, eagers) = timed(program, *inputs), timed(eager, *inputs)
        assert got == wanted, f"token {got} at position {position}, where PyTorch gives {wanted}"
        ours.append(mine)
        theirs.append(eagers)
    seconds, base = statistics.median(ours[1:]), statistics.median(theirs[1:])
    peak, weights = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, 4 * model.num_parameters()
    print(f"first step   {ours[0]:.2f} s")
    print(f"later steps  {seconds:.2f} s / {base:.3f} s = {seconds / base:.1f}  (goal: at most {TIME_GOAL})")
    print(
        f"peak memory  {peak / 1e6:,.0f} MB / {weights / 1e6:.0f} MB = {peak / weights:.1f}",
        f" (goal: at most {MEMORY_GOAL})",
    )
    return int(seconds > TIME_GOAL * base or peak > MEMORY_GOAL * weights)


if __name__ == "__main__":
    sys.exit(main())
