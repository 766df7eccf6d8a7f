"""A 256x256x256 f32 matmul on PTO: instructions, traffic, and the simulator against xDSL's interpreter.

The baseline for traffic is the same program at 16x16x4, the schedule of Linx's own kernels. The baseline for
speed is xDSL's stock interpreter on the same lowered kernel, with every pto op doing nothing at all.

    python benchmarks/pto_matmul.py
"""

import itertools
import sys
from copy import deepcopy
from functools import partial

import numpy as np
from timing import cpu_seconds
from xdsl.interpreter import Interpreter, InterpreterFunctions, impl, register_impls
from xdsl.interpreters.arith import ArithFunctions
from xdsl.interpreters.scf import ScfFunctions

import tilec
from tilec.dialects import pto
from tilec.ir.rewriting import ops_in, values_from_outside

SIZE = 256


@register_impls
class Nothing(InterpreterFunctions):
    @impl(pto.TLoadOp)
    def load(self, interpreter, op, args):
        return (None,)

    @impl(pto.TMatmulOp)
    def start(self, interpreter, op, args):
        return (None,)

    @impl(pto.TMatmulAccOp)
    def accumulate(self, interpreter, op, args):
        return (None,)

    @impl(pto.TMovOp)
    def move(self, interpreter, op, args):
        return (None,)

    @impl(pto.TStoreOp)
    def store(self, interpreter, op, args):
        return ()


def walk_with_stock_interpreter(program):
    interpreter = Interpreter(program.module)
    for functions in (ArithFunctions(), ScfFunctions(), Nothing()):
        interpreter.register_implementations(functions)
    (kernel,) = ops_in(program.module, pto.KernelOp)
    interpreter.set_values((tensor, None) for tensor in values_from_outside(kernel))
    for item in itertools.product(*map(range, kernel.counts)):
        interpreter.run_ssacfg_region(kernel.body, item)


def main():
    a, b = np.random.default_rng(0).normal(size=(2, SIZE, SIZE)).astype(np.float32)
    tuned, usual = (
        tilec.compile(np.matmul, "pto", example_inputs=(a, b), block=block) for block in (None, (16, 16, 4))
    )
    # First runs, so translation is included, and the least, so that importing the simulator is not.
    ours = min(cpu_seconds(partial(deepcopy(tuned).run, a, b)) for _ in range(3))
    stock = min(cpu_seconds(lambda: walk_with_stock_interpreter(tuned)) for _ in range(2))
    result, baseline = tuned.run(a, b), usual.run(a, b).stats
    np.testing.assert_allclose(result.outputs[0], a @ b, atol=1e-3)

    stats = result.stats
    matmuls = stats.ops["pto.tmatmul"] + stats.ops["pto.tmatmul_acc"]
    share = stats.dram_read_bytes / baseline.dram_read_bytes
    goals = {
        f"matmuls       {matmuls:,}, against at most {SIZE**3 // 1024:,}": matmuls <= SIZE**3 // 1024,
        f"bytes loaded  {stats.dram_read_bytes:,}: {share:.2f} of 16x16x4, against at most 0.5": share <= 0.5,
        f"simulator     {ours * 1e3:.0f} ms, {stock / ours:.0f}x the stock interpreter's "
        f"{stock * 1e3:.0f} ms, against at least 20x": stock >= 20 * ours,
    }
    for line, is_met in goals.items():
        print(line if is_met else f"{line}  MISSED")
    return not all(goals.values())


if __name__ == "__main__":
    sys.exit(main())
