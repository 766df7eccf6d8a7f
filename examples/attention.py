"""Sliding-window attention that never stores its scores: `python examples/attention.py [TARGET]`."""

import sys

import numpy as np

import tilec


def window(query, key):
    return (key <= query) & (query - key < 64)


def attend(q, k, v):
    return tilec.attention(q, k, v, mask=window)


q, k, v = np.random.default_rng(0).standard_normal((3, 2, 256, 32), np.float32)

program = tilec.compile(attend, *sys.argv[1:2], example_inputs=(q, k, v))
result = program.run(q, k, v)

print(f"largest error against NumPy: {abs(result.outputs[0] - attend(q, k, v)).max():.2g}")
print(f"multiply-adds: {result.stats.matmul_macs:,}, where dense attention has {2 * q.size * k.shape[-2]:,}")
