"""Layouts on Trainium: tilec's ILP against Mirage's objective and against always-first-dimension.

Each of Mirage's six test graphs, and three more, is lowered three times, with only the layouts changed. Transposes and
modelled cycles are counted on the lowered IR. So are 200 graphs of random shapes. Then a 500-op graph is solved
against the clock.

    python benchmarks/nki_layouts.py
"""

import itertools
import math
import random
import sys
from dataclasses import dataclass, replace

import numpy as np
from timing import compare, cpu_seconds, empty_xdsl_opt_seconds
from xdsl.passes import ModulePass

import tilec
from tilec.dialects import tile
from tilec.dialects.config import chip_of
from tilec.hardware.nki import NeuronCore
from tilec.ir.rewriting import ops_in
from tilec.passes.nki.layout.arrange import arrange
from tilec.passes.nki.layout.model import LayoutModel
from tilec.passes.nki.layout.solver import Problem


def rms(x):
    return x / np.sqrt((x * x).mean(axis=-1, keepdims=True))


def fused_rms_norm(x, w):
    return (x @ w) / np.sqrt((x * x).mean(axis=-1, keepdims=True))


def gated_mlp(x, w1, w2):
    gate = x @ w1
    return gate / (1 + np.exp(-gate)) * (x @ w2)


def attention(q, k, v):
    weights = np.exp(q @ k)
    return (weights @ v) / weights.sum(axis=-1, keepdims=True)


GRAPHS = {
    "rms_norm(X) @ W": (lambda x, w: rms(x) @ w, [(16, 4096), (4096, 6144)]),
    "fused rms_norm": (fused_rms_norm, [(16, 4096), (4096, 4096)]),
    "gated MLP": (gated_mlp, [(16, 4096), (4096, 4096), (4096, 4096)]),
    "attention": (attention, [(2, 256, 64), (2, 64, 4096), (2, 4096, 64)]),
    "LoRA": (lambda x, w, a, b: x @ w + (x @ a) @ b, [(16, 256), (256, 4096), (256, 16), (16, 4096)]),
    "norm transformer": (lambda x, h, alpha: rms(x + alpha * (rms(h) + x)), [(8, 4096)] * 3),
}
MORE = {
    "exp(X) + X.T": (lambda x: np.exp(x) + x.T, [(2048, 2048)]),
    "column maximum": (lambda x: x.max(axis=0), [(2048, 2048)]),
    "tanh(X @ W + b)": (lambda x, w, b: np.tanh(x @ w + b), [(4096, 128), (128, 64), (64,)]),
}
DRAWN = [
    (lambda x, w, b: np.tanh(x @ w + b), "mk kn n"),
    (lambda x, w: (x @ w).max(axis=0), "mk kn"),
    (lambda x, w: tilec.softmax(x @ w.T), "mk nk"),
    (lambda x, w: np.exp(x.T @ w).T, "km kn"),
    (lambda x, g: x / x.sum(axis=0) * g, "mn m1"),
    (lambda x, y: x * y.T + x.mean(axis=0), "mn nm"),
    (lambda x, w, v: np.maximum(x @ w, 0) @ v, "mk kn nk"),
    (lambda x, w, b: tilec.layer_norm(x, w, b, 1e-5), "mn n n"),
    (tilec.attention, "md nd nd"),
    (lambda x, w: rms(x) @ w, "mk kn"),
]
MUST = 10**12


def first_dimension(launch, chip):
    return dict.fromkeys(LayoutModel(launch, chip).layouts, 0)


def mirage(launch, chip):
    """The objective of `resolve_tensor_layout` in Mirage's src/nki_transpiler/transpile.cc.

    Loads and stores are free in either layout, and every other use in the wrong layout costs 1.
    """
    model = LayoutModel(launch, replace(chip, has_dma_transpose=True))
    problem = Problem(model.problem.bits)
    for value, layout in model.layouts.items():
        for use, demand in enumerate(model.demands[value]):
            for p in () if isinstance(demand.user, tile.StoreOp) else (0, 1):
                problem.charge((value, use), 1, [layout.equals(p), demand.layout.equals(1 - p)])
        if isinstance(op := value.owner, tile.ReduceOp):
            problem.charge(op, MUST, [layout.equals(op.axis)])
        elif isinstance(op, tile.MatmulOp):
            calls = [math.ceil(p / 128) * math.ceil(f / 512) for p, f in (op.shape, op.shape[::-1])]
            if calls[0] != calls[1]:
                problem.charge(op, MUST, [layout.equals(calls.index(max(calls)))])
    assignment = problem.solve()
    return {value: layout.under(assignment) for value, layout in model.layouts.items()}


@dataclass(frozen=True)
class Baseline(ModulePass):
    """Takes another rule's layouts, and still shares copies and picks the best way to store."""

    name = "baseline-layouts"
    choose: object

    def apply(self, ctx, op):
        for launch in ops_in(op, tile.LaunchOp):
            chip = chip_of(launch, NeuronCore)
            model = LayoutModel(launch, chip)
            for value, layout in self.choose(launch, chip).items():
                model.problem.charge(value, MUST, [model.layouts[value].equals(1 - layout)])
            arrange(model, model.problem.solve())


def measure(function, shapes, target, baseline):
    """The transposes that execute, on an engine and in DMA, and the estimate."""
    pipeline = tilec.pipeline(target)
    if baseline is not None:
        pipeline = pipeline.insert_after("nki-assign-layouts", Baseline(baseline)).without(
            "nki-assign-layouts"
        )
    inputs = [np.empty(shape, np.float16) for shape in shapes]
    estimate = tilec.compile(function, example_inputs=inputs, pipeline=pipeline).estimate()
    return f"{estimate.ops.get('nki.nc_transpose', 0)} + {estimate.ops.get('nki.dma_transpose', 0)}", estimate


def compare_layouts():
    print("Each cell: transposes on an engine + in DMA, then modelled cycles\n")
    print(
        "| graph | chip | tilec | bottleneck | Mirage's objective | first dimension |",
        "|---" * 6 + "|",
        sep="\n",
    )
    never_worse = True
    for (name, (function, shapes)), target in itertools.product((GRAPHS | MORE).items(), ("trn1", "trn2")):
        (transposes, ours), *others = (
            measure(function, shapes, target, rule) for rule in (None, mirage, first_dimension)
        )
        cells = [name, target, f"{transposes}, {ours.cycles:,}", ours.bottleneck]
        cells += [f"{transposes}, {other.cycles / ours.cycles:.3f}x" for transposes, other in others]
        print(f"| {' | '.join(cells)} |", flush=True)
        never_worse &= all(ours.cycles <= other.cycles for _, other in others)
    return never_worse


def compare_on_drawn_shapes(seeds=range(2000, 2200)):
    ratios = []
    for seed in seeds:
        rng, (function, axes) = random.Random(seed), DRAWN[seed % len(DRAWN)]
        sizes = {axis: rng.choice([16, 64, 100, 128, 256, 512, 1000, 2048, 4096]) for axis in "mkn"} | {
            "d": 64,
            "1": 1,
        }
        shapes, target = [[*map(sizes.get, each)] for each in axes.split()], rng.choice(["trn1", "trn2"])
        ours, *others = (
            measure(function, shapes, target, rule)[1].cycles for rule in (None, mirage, first_dimension)
        )
        ratios.append(ours / min(others))
    print(
        f"\n{len(ratios)} drawn graphs, over the better rule: mean {np.mean(ratios):.3f}, worst {max(ratios):.3f}"
    )
    return max(ratios) <= 1.02


def large_graph(ops, seed):
    """One launch of square blocks, thick with transposes and so with odd cycles."""
    rng, block, column = random.Random(seed), "tensor<128x128xf32>", "tensor<128x1xf32>"
    lines = [f"%v0 = tile.load %a[0, 0] : {block} -> {block}"]
    for n in range(1, ops):
        x, y = f"%v{n - 1}", f"%v{rng.randrange(max(0, n - 20), n)}"
        forms = [
            *[f"%v{n} = tile.add {x}, {y} : {block}"] * 4,
            *[f"%v{n} = tile.transpose {x} : {block}"] * 2,
            f"%v{n} = tile.exp {x} : {block}",
            f"%v{n} = tile.matmul {x}, {y} : {block}, {block} -> {block}",
            f"%r{n} = tile.reduce max {x} axis 1 : {block} -> {column}\n"
            f"%v{n} = tile.broadcast %r{n} : {column} -> {block}",
        ]
        lines.append(rng.choice(forms))
    body = "\n".join([*lines, f"tile.store %v{ops - 1}, %c[0, 0] : {block} -> {block}"])
    source = f"""func.func @main(%a: {block}) -> {block} {{
        %c = tile.alloc : {block}
        tile.launch (%i) in [64] {{ {body} }}
        func.return %c : {block}
    }}"""
    return ops_in(tilec.compile(source, "reference").module, tile.LaunchOp)[0]


def solve_seconds(launch):
    return cpu_seconds(lambda: LayoutModel(launch, tilec.chip("trn2")).problem.solve())


def time_the_solver():
    """Building the model and solving it, for the slowest of five graphs."""
    slowest = max((large_graph(500, seed) for seed in range(5)), key=solve_seconds)
    what = "solve 500 ops / empty `xdsl-opt`"
    return compare(what, lambda: solve_seconds(slowest), empty_xdsl_opt_seconds, goal=3)


if __name__ == "__main__":
    fast = time_the_solver()
    sys.exit(0 if all([compare_layouts(), compare_on_drawn_shapes(), fast]) else 1)
