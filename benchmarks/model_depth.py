"""Compile time and emitted files against a model's depth.

    python benchmarks/model_depth.py [OTHER_CHECKOUT_PYTHON]

The layer has the sizes of SmolLM2-135M, on 128 tokens. Given the Python of another installation of tilec, it also
compares the time for one layer with that one's. Each figure is the least CPU time of several runs, taken in turns.
"""

import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
from ml_dtypes import bfloat16
from timing import compare, cpu_seconds

import tilec

TARGETS, DEPTH = ("wormhole", "pto", "trn2"), 16
TOKENS, WIDTH, HIDDEN, HEADS, KEY_HEADS, HEAD = 128, 576, 1536, 9, 3, 64
WEIGHTS = {
    "attention_norm": (WIDTH,),
    "q": (WIDTH, HEADS * HEAD),
    "k": (WIDTH, KEY_HEADS * HEAD),
    "v": (WIDTH, KEY_HEADS * HEAD),
    "o": (HEADS * HEAD, WIDTH),
    "mlp_norm": (WIDTH,),
    "gate": (WIDTH, HIDDEN),
    "up": (WIDTH, HIDDEN),
    "down": (HIDDEN, WIDTH),
}


def split_heads(x):
    return x.reshape(TOKENS, -1, HEAD).swapaxes(0, 1)


def rotate(x, cos, sin):
    first, second = np.split(x, 2, axis=-1)
    return x * cos + np.concatenate([-second, first], axis=-1) * sin


def repeat_heads(x):
    groups = np.broadcast_to(x[:, None], (KEY_HEADS, HEADS // KEY_HEADS, TOKENS, HEAD))
    return groups.reshape(HEADS, TOKENS, HEAD)


def layer(x, weights, cos, sin):
    normed = tilec.rms_norm(x, weights["attention_norm"], 1e-5)
    q, k, v = (split_heads(normed @ weights[name]) for name in "qkv")
    q, k = rotate(q, cos, sin), rotate(k, cos, sin)
    heads = tilec.attention(q, repeat_heads(k), repeat_heads(v), mask=lambda q, k: k <= q)
    x = x + heads.swapaxes(0, 1).reshape(TOKENS, -1) @ weights["o"]
    normed = tilec.rms_norm(x, weights["mlp_norm"], 1e-5)
    gate = normed @ weights["gate"]
    return x + (gate / (1 + np.exp(-gate)) * (normed @ weights["up"])) @ weights["down"]


def model(x, cos, sin, *weights):
    for first in range(0, len(weights), len(WEIGHTS)):
        x = layer(x, dict(zip(WEIGHTS, weights[first:], strict=False)), cos, sin)
    return x


def compile_model(depth, target):
    x, angles = np.zeros((TOKENS, WIDTH), bfloat16), np.zeros((TOKENS, HEAD), bfloat16)
    weights = [np.zeros(shape, bfloat16) for shape in WEIGHTS.values()]
    return tilec.compile(model, target, example_inputs=(x, angles, angles, *weights * depth), api="pto-isa")


def seconds(python, depth, target):
    """In a new process that has compiled something else, so that imports do not count and no cache does."""
    return float(subprocess.check_output([python, __file__, "--time", str(depth), target]))


def time_here(depth, target):
    small = np.zeros((1, 32, 32), bfloat16)
    tilec.compile(lambda x: tilec.attention(x @ x, x, x), target, example_inputs=(small,), api="pto-isa")
    return cpu_seconds(lambda: compile_model(depth, target))


def emitted(depth, target):
    with tempfile.TemporaryDirectory() as folder:
        return len(compile_model(depth, target).emit(folder))


def main(other_python=None):
    met = []
    for target in TARGETS:
        deep, shallow = (partial(seconds, sys.executable, depth, target) for depth in (DEPTH, 1))
        met.append(compare(f"compile {DEPTH} layers / 1, {target}", deep, shallow, goal=4))
        if other_python:
            other = partial(seconds, other_python, 1, target)
            met.append(compare(f"compile 1 layer / the other tilec, {target}", shallow, other, goal=0.5))
    many, few = emitted(DEPTH, "wormhole"), emitted(1, "wormhole")
    print(f"files for {DEPTH} layers / 1, wormhole: {many} / {few} = {many / few:.2f}  (goal: at most 2)")
    sys.exit(not (all(met) and many <= 2 * few))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--time"]:
        print(time_here(int(sys.argv[2]), sys.argv[3]))
    else:
        main(*sys.argv[1:])
