"""For the NKI tests: running emitted kernels, and drawing random graphs of blocks."""

import importlib.util
import os
import random
import runpy
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, bf16, f16, f32

import tilec
from tilec.api.accuracy import Expectation
from tilec.dialects import tile
from tilec.frontends.arrays import check_inputs
from tilec.ir.builder import Builder

CHIPS = ("trn1", "trn2", "trn3")
STAND_IN = Path(__file__).parent / "emit" / "nki" / "Inputs" / "stand_in"


def import_nki():
    """AWS's package if it is installed, and the stand-in otherwise. PyPI's `nki` is an empty placeholder."""
    if importlib.util.find_spec("nki") and hasattr(installed := importlib.import_module("nki"), "simulate"):
        return installed
    sys.modules.pop("nki", None)
    with mock.patch.object(sys, "path", [str(STAND_IN), *sys.path]):
        return importlib.import_module("nki")


def run_emitted(program, *inputs, cores=None):
    """The outputs of the program's `kernel.py` under `nki.simulate`, by default on the cores that it asks for."""
    nki = import_nki()
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, NEURON_PLATFORM_TARGET_OVERRIDE=program.chip.name),
    ):
        path, *_ = program.emit(folder)
        entry = list(runpy.run_path(str(path)).values())[-1]
        cores = cores or 1 + ("NEURON_LOGICAL_NC_CONFIG=2" in path.read_text())
        outputs = nki.simulate(entry[cores])(*check_inputs(program.function, inputs))
    return list(outputs) if isinstance(outputs, tuple) else [outputs]


def imported_back(program, *inputs):
    """The program's `kernel.py` as a program, which has passed the proof."""
    with tempfile.TemporaryDirectory() as folder:
        return tilec.compile(program.emit(folder)[0], program.chip, example_inputs=inputs)


def assert_matches(program, inputs, expected=None, rtol=None):
    """The simulated NeuronCore and the emitted Python both give `expected`, or else the oracle's outputs.

    So does that Python when it is imported back, bit for bit. Each element may be off by its own bound.
    Lowered IR has none, and needs `rtol` instead.
    """
    simulated = program.run(*inputs).outputs
    emitted = [np.reshape(a, b.shape) for a, b in zip(run_emitted(program, *inputs), simulated, strict=True)]
    stored = [np.atleast_1d(each) for each in check_inputs(program.function, inputs)]
    for again, output in zip(imported_back(program, *stored).run(*stored).outputs, simulated, strict=True):
        np.testing.assert_array_equal(again.astype(float).reshape(output.shape), output.astype(float))
    if rtol is None:
        expectation = Expectation(program, inputs)
        for comparison in (expectation.compare(outputs, expected) for outputs in (simulated, emitted)):
            assert comparison.ok, comparison
        return
    for actual, wanted in zip([*simulated, *emitted], [*expected, *expected], strict=True):
        np.testing.assert_allclose(actual.astype(float), np.asarray(wanted, float), rtol)


def normal(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def random_blocks(seed, steps, sizes=(1, 5, 32, 33, 70, 128, 130, 200, 520)):
    """A module with one launch of random block primitives, whose values stay near 1."""
    graph = _Graph(random.Random(seed), sizes)
    for _ in range(steps):
        graph.grow()
    return graph.finish()


class _Graph:
    def __init__(self, rng, sizes):
        self.rng, self.sizes = rng, rng.sample(sizes, 2)
        self.function = func.FuncOp("main", ((), ()))
        self.launch = tile.LaunchOp([2])
        self.function.body.block.add_op(self.launch)
        self.builder, self.blocks, self.depth = Builder.at_end(self.launch.body.block), [], 0

    def size(self):
        return self.rng.choice(self.sizes)

    def add(self, op):
        return self.builder.value(op)

    def load(self, shape):
        element, block = self.rng.choice([f32, bf16, f16]), self.function.body.block
        source = block.insert_arg(tile.tensor((2, *shape), element), len(block.args))
        loaded = self.add(tile.LoadOp(source, [self.launch.indices[0], 0, 0], shape))
        return loaded if element == f32 else self.add(tile.CastOp(loaded, f32))

    def pick(self, shape=None):
        """A recent block of this shape, perhaps transposed or broadcast to it, or else a new one."""
        if shape is None:
            return self.rng.choice(self.blocks[-3:]) if self.blocks else self.load((self.size(), self.size()))
        for value in self.rng.sample(self.blocks, len(self.blocks)):
            have = tile.shape_of(value)
            if have[::-1] == shape and self.rng.random() < 0.5:
                return self.add(tile.TransposeOp(value))
            if have == shape:
                return value
            if all(size in (1, full) for size, full in zip(have, shape, strict=True)):
                return self.add(tile.BroadcastOp(value, shape))
        return self.load(shape)

    def fill(self, number, shape):
        return self.add(tile.FillOp(number, tile.tensor(shape, f32)))

    def squash(self, value, terms):
        scaled = tile.DivOp(value, self.fill(float(terms), tile.shape_of(value)))
        return self.add(tile.TanhOp(self.add(scaled)))

    def grow(self):
        steps = [self.unary, self.binary, self.binary, self.reduce, self.matmul, self.select, self.transpose]
        result = self.rng.choice(steps + [self.loop, self.chain] * (self.depth < 2))(self.pick())
        self.blocks.append(result)

    def unary(self, x):
        if self.rng.random() < 0.5:
            return self.add(self.rng.choice([tile.NegOp, tile.AbsOp, tile.TanhOp, tile.SigmoidOp])(x))
        positive = self.add(tile.ExpOp(self.add(tile.TanhOp(x))))
        return self.add(self.rng.choice([tile.LogOp, tile.SqrtOp, tile.RsqrtOp, tile.ReciprocalOp])(positive))

    def binary(self, x):
        shape = tile.shape_of(x)
        operands = [x, self.pick(shape) if self.rng.random() < 0.8 else self.fill(0.75, shape)]
        self.rng.shuffle(operands)
        return self.add(
            self.rng.choice([tile.AddOp, tile.SubOp, tile.MulOp, tile.MaximumOp, tile.MinimumOp])(*operands)
        )

    def transpose(self, x):
        return self.add(tile.TransposeOp(x))

    def reduce(self, x):
        axis = self.rng.randrange(2)
        reduced = self.add(tile.ReduceOp(self.rng.choice(["sum", "max"]), x, axis))
        return self.squash(reduced, tile.shape_of(x)[axis] ** 0.5)

    def matmul(self, x):
        depth = tile.shape_of(x)[1]
        return self.squash(self.add(tile.MatmulOp(x, self.pick((depth, self.size())))), depth)

    def select(self, x):
        shape = tile.shape_of(x)
        rows = self.add(tile.IotaOp(0, x.type, self.launch.indices[0]))
        predicate = self.rng.choice(["eq", "ne", "lt", "le", "gt", "ge"])
        condition = self.add(tile.CompareOp(predicate, rows, self.add(tile.IotaOp(1, x.type)), f32))
        sides = [x, self.rng.choice([self.pick, lambda _: self.fill(-2.0, shape)])(shape)]
        return self.add(tile.SelectOp(condition, *self.rng.sample(sides, 2)))

    def loop(self, x):
        """Two carried blocks, of which one takes over the other's old value."""
        shape, outside = tile.shape_of(x), list(self.blocks)
        with self.builder.loop(self.rng.choice([0, 2, 3]), carried=[x, self.pick(shape)]) as loop:
            self.blocks, self.depth = [*outside, *loop.carried], self.depth + 1
            self.grow()
            loop.carried = [self.add(tile.TanhOp(self.pick(shape))), loop.carried[0]]
        self.blocks, self.depth = outside, self.depth - 1
        return self.add(tile.SubOp(*loop.results))

    def chain(self, x):
        (rows, depth), columns = tile.shape_of(x), self.size()
        zero = self.add(tile.AccumulatorOp(tile.tensor((rows, columns), f32)))
        with self.builder.loop(self.rng.choice([0, 1, 3, 3]), carried=[zero]) as loop:
            loop.carried = [self.add(tile.MatmulOp(x, self.load((depth, columns)), into=loop.carried[0]))]
        peeled = tile.MatmulOp(self.pick((rows, 5)), self.pick((5, columns)), into=loop.results[0])
        return self.squash(self.add(peeled), depth + 5)

    def finish(self):
        outputs = []
        for value in [each for each in self.blocks if each.first_use is None]:
            outputs.append(
                Builder.before(self.launch).value(tile.AllocOp(tile.tensor((2, *tile.shape_of(value)), f32)))
            )
            self.builder.insert(tile.StoreOp(value, outputs[-1], [self.launch.indices[0], 0, 0]))
        self.function.body.block.add_op(func.ReturnOp(*outputs))
        self.function.update_function_type()
        return ModuleOp([self.function])
