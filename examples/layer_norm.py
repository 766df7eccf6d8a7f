"""A layer norm written in NumPy becomes one launch: `python examples/layer_norm.py [TARGET]`."""

import sys

import numpy as np

import tilec


def layer_norm(x, weight, bias):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * weight + bias


random = np.random.default_rng(0)
inputs = [random.standard_normal(shape, np.float32) for shape in [(200, 384), 384, 384]]

program = tilec.compile(layer_norm, *sys.argv[1:2], example_inputs=inputs)
result = program.run(*inputs)
(output,), stats = result.outputs, result.stats

print(f"largest error against NumPy: {abs(output - layer_norm(*inputs)).max():.2g}")
print(f"launches: {stats.launches}")
needed = sum(array.nbytes for array in (*inputs, output))
print(
    f"DRAM traffic: {(stats.dram_read_bytes + stats.dram_write_bytes) / needed:.2f} times inputs plus output"
)
