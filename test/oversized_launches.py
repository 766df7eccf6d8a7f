"""Seeded launches whose blocks are of any size: loops that carry them, chains, and reads of earlier stores."""

import random

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, f32, i32

import tilec
from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.dialects.tile.arrays import dtype_of
from tilec.ir.builder import Builder

ITEMS, TRIPS = 2, 3


class OversizedLaunch:
    """`module` and `inputs`. Values are small whole numbers, so every order of summation gives the same."""

    def __init__(self, seed, sizes=(1, 7, 33, 40, 70), element=None, steps=True):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.sizes, self.steps = self.random.sample(sizes, min(3, len(sizes))), steps
        self.element = element or self.random.choice([i32, f32])
        self.function = func.FuncOp("main", ([], []))
        self.launch = tile.LaunchOp([ITEMS])
        self.function.body.block.add_op(self.launch)
        self.builder = Builder.at_end(self.launch.body.block)
        self.inputs, self.outputs, self.pool, self.loops = [], [], [], []
        for _ in range(self.random.randint(1, 2)):
            self.store(self.block(self.shape(), 4))
        self.function.body.block.add_op(func.ReturnOp(*self.outputs))
        self.function.update_function_type()
        self.module = ModuleOp([self.function])

    def expected(self):
        return tilec.compile(self.module.clone(), "reference").run(*self.inputs).outputs

    def check(self, program):
        for actual, expected in zip(program.run(*self.inputs).outputs, self.expected(), strict=True):
            np.testing.assert_array_equal(actual, expected)

    def shape(self):
        return self.random.choice(self.sizes), self.random.choice(self.sizes)

    def emit(self, op):
        return self.builder.value(op)

    def fill(self, number, shape):
        return self.emit(tile.FillOp(number, tile.tensor(shape, self.element)))

    def allocate(self, shape):
        return Builder.before(self.launch).value(tile.AllocOp(tile.tensor((ITEMS, *shape), self.element)))

    def store(self, block):
        self.outputs.append(self.allocate(tile.shape_of(block)))
        self.builder.insert(tile.StoreOp(block, self.outputs[-1], (*self.launch.indices, 0, 0)))

    def block(self, shape, depth):
        shared = [block for block in self.pool if tile.shape_of(block) == shape]
        if shared and self.random.random() < 0.4:
            return self.random.choice(shared)
        inner = (self.binary, self.binary, self.select, self.transpose, self.broadcast, self.matmul)
        inner += (self.chain, self.loop, self.overwritten) * (len(self.loops) < 2)
        inner += (self.reduce,) * 4 * (1 in shape)
        make = self.random.choice(inner if depth > 0 else (self.load, self.load, self.iota))
        self.pool.append(make(shape, depth - 1))
        return self.pool[-1]

    def small(self, block):
        shape = tile.shape_of(block)
        return self.emit(
            tile.MinimumOp(self.emit(tile.MaximumOp(block, self.fill(-5, shape))), self.fill(5, shape))
        )

    def load(self, shape, depth):
        steps = [self.random.choice([1, 1, 1, 2]) if self.steps else 1 for _ in shape]
        extents = (ITEMS, shape[0] * steps[0] + TRIPS, shape[1] * steps[1] + 1)
        self.inputs.append(self.numbers.integers(-3, 4, extents).astype(dtype_of(self.element)))
        entry = self.function.body.block
        source = entry.insert_arg(tile.tensor(extents, self.element), len(entry.args))
        row = Index.of(self.random.choice([0, *self.loops]))
        return self.emit(tile.LoadOp(source, (*self.launch.indices, row, 1), shape, steps=steps))

    def iota(self, shape, depth):
        type = tile.tensor(shape, self.element)
        return self.emit(tile.IotaOp(self.random.randrange(2), type, self.random.choice([None, *self.loops])))

    def binary(self, shape, depth):
        kind = self.random.choice([tile.AddOp, tile.SubOp, tile.MaximumOp])
        return self.emit(kind(self.block(shape, depth), self.block(shape, depth)))

    def select(self, shape, depth):
        lhs, rhs = self.block(shape, depth), self.block(shape, 0)
        return self.emit(tile.SelectOp(self.emit(tile.CompareOp("lt", lhs, rhs, self.element)), rhs, lhs))

    def transpose(self, shape, depth):
        return self.emit(tile.TransposeOp(self.block(shape[::-1], depth)))

    def broadcast(self, shape, depth):
        source = self.random.choice([(1, shape[1]), (shape[0], 1), (1, 1)])
        return self.emit(tile.BroadcastOp(self.block(source, depth), shape))

    def reduce(self, shape, depth):
        axis, source = shape.index(1), list(shape)
        source[axis] = self.random.choice(self.sizes)
        block = self.small(self.block(tuple(source), depth))
        return self.emit(tile.ReduceOp(self.random.choice(["sum", "max"]), block, axis))

    def matmul(self, shape, depth, into=None):
        k = self.random.choice(self.sizes)
        operands = [self.block(each, depth) for each in ((shape[0], k), (k, shape[1]))]
        if depth > 0:
            operands = [self.small(operand) for operand in operands]
        return self.emit(tile.MatmulOp(*operands, into=into))

    def repeat(self, carried, body, trips):
        visible = len(self.pool)
        with self.builder.loop(trips, carried=carried) as loop:
            self.loops.append(loop.index)
            loop.carried = body(*loop.carried)
            self.loops.pop()
        del self.pool[visible:]
        return loop.results

    def chain(self, shape, depth):
        def step(total):
            if self.random.random() < 0.3:
                return self.repeat([total], lambda total: [self.matmul(shape, 0, total)], 2)
            return [self.matmul(shape, min(depth, self.random.randrange(2)), total)]

        start = self.emit(tile.AccumulatorOp(tile.tensor(shape, self.element)))
        (total,) = self.repeat([start], step, self.random.randint(1, TRIPS))
        return self.matmul(shape, 0, total) if self.random.random() < 0.5 else total

    def loop(self, shape, depth):
        shapes = [shape, self.random.choice([shape, shape[::-1], (shape[0], 1)])]

        def step(*carried):
            self.pool += carried * 3
            return [self.block(each, min(depth, 2)) for each in shapes]

        return self.repeat([self.block(each, 0) for each in shapes], step, self.random.randint(0, TRIPS))[0]

    def overwritten(self, shape, depth):
        """A block read back from memory that is stored to again before the block is used."""
        memory, origin = self.allocate(shape), (*self.launch.indices, 0, 0)
        self.builder.insert(tile.StoreOp(self.block(shape, depth), memory, origin))
        block = self.emit(tile.LoadOp(memory, origin, shape))
        self.builder.insert(tile.StoreOp(self.fill(9, shape), memory, origin))
        return block
