"""Seeded random launches over blocks, with every kind of window, loop and layout that the waist allows.

All values are small whole numbers, which every format holds exactly. So results must equal the oracle's.
"""

import math
import random

import numpy as np
from tensix_programs import spell

import tilec

SIZES = (1, 2, 7, 16, 31, 32, 33, 45, 64, 70, 96, 160)
LIMIT = 2
TABLE = [2, 0, 1, 3, 0, 2, 1, 1, 3, 2, 0, 1, 2, 3, 1, 0, 2, 1, 3]


class RandomLaunch:
    """Arithmetic is in the last of `elements`; memory and matmul operands hold any of them."""

    def __init__(self, seed, steps=6, elements=("bf16", "f32"), sizes=SIZES, tiled=True):
        self.random = random.Random(seed)
        self.elements, self.wide = elements, elements[-1]
        self.layouts = ("", "", "", "tiled", "tiled", "tiled<bfp8_b>") if tiled else ("",)
        self.sizes = [1, *self.random.sample(sizes, 3)]
        self.items = self.random.choice((1, 2, 3, 5))
        self.arguments, self.host, self.lines, self.results = [], [], [], []
        self.blocks = []
        self.counters = []
        """The loop indices in scope, each of which stays below 4."""
        self.count = 0
        for _ in range(steps):
            self.step(depth=0)
        body = "\n".join(self.lines)
        for block in self.blocks:
            if body.count(block[0]) == 1:  # nothing uses it
                self.store(block)

    @property
    def source(self):
        arguments = ", ".join(f"{name}: {type}" for name, type, _ in self.arguments)
        names, types = (", ".join(each) for each in zip(*self.results, strict=True))
        return "\n".join(
            [
                f"func.func @main({arguments}) -> ({types}) {{",
                f"%table = tile.constant dense<{TABLE}> : tensor<{len(TABLE)}xi32>",
                *self.host,
                f"tile.launch (%i) in [{self.items}] {{",
                *(f"%c{n} = arith.constant {n} : index" for n in range(4)),
                *self.lines,
                "}",
                f"func.return {names} : {types}",
                "}",
            ]
        )

    @property
    def inputs(self):
        rng = np.random.default_rng(0)
        dtype = np.float32 if self.wide == "f32" else np.int8
        return [rng.integers(-LIMIT, LIMIT + 1, shape).astype(dtype) for *_, shape in self.arguments]

    @property
    def expected(self):
        return tilec.compile(self.source, "reference").run(*self.inputs).outputs

    def check(self, program):
        for actual, wanted in zip(program.run(*self.inputs).outputs, self.expected, strict=True):
            np.testing.assert_array_equal(actual.astype(np.float32), wanted.astype(np.float32))

    def type(self, shape):
        return spell(shape, self.wide)

    def name(self):
        self.count += 1
        return f"%v{self.count}_"

    def emit(self, text, shape):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name, shape

    def shape(self):
        return self.random.choice(self.sizes), self.random.choice(self.sizes)

    def block(self, shape=None):
        known = [block for block in self.blocks if shape in (None, block[1])]
        if known and self.random.random() < 0.7:
            return self.random.choice(known[-3:])
        return self.load(shape or self.shape())

    def fill(self, number, shape):
        return self.emit(
            f"tile.fill {float(number) if self.wide == 'f32' else number} : {self.type(shape)}", shape
        )

    def cast(self, block, before, after):
        name, shape = block
        text = f"tile.cast {name} : {spell(shape, before)} -> {spell(shape, after)}"
        return block if before == after else self.emit(text, shape)

    def apply(self, op, *blocks):
        return self.emit(
            f"tile.{op} {', '.join(name for name, _ in blocks)} : {self.type(blocks[0][1])}", blocks[0][1]
        )

    def clamp(self, block):
        block = self.apply("minimum", block, self.fill(LIMIT, block[1]))
        return self.apply("maximum", block, self.fill(-LIMIT, block[1]))

    def storage(self):
        return self.random.choice(self.elements), self.random.choice(self.layouts)

    def load(self, shape):
        choose = self.random.choice
        element, layout = self.storage()
        unit = 32 if layout else choose((1, 3, 32))
        steps = (1, 1) if layout else choose(((1, 1), (1, 1), (2, 1), (1, 2), (3, 70)))
        moving = [choose(["", "", *self.counters]) for _ in shape]
        starts = [choose((0, 0, unit)) for _ in shape]
        origin = [
            f"{index} * {unit} + {s}" if index else str(s) for index, s in zip(moving, starts, strict=True)
        ]
        rows, columns = (
            start + 3 * unit * bool(index) + (size - 1) * step + choose((1, 1, 6))
            for start, index, size, step in zip(starts, moving, shape, steps, strict=True)
        )
        plane, clauses = choose(("%i", "%i", "0")), f" steps {list(steps)}" * (steps != (1, 1))
        dimensions, origin = (self.items, rows, columns), [plane, *origin]
        if not layout and choose((True, False)):
            dimensions, origin = (rows, self.items, columns), [origin[1], plane, origin[2]]
            clauses += " rows_along 0"
        viewed = not layout and choose((True, False))
        base = (dimensions[0], math.prod(dimensions[1:])) if viewed else dimensions
        tensor, type = self.name(), spell(dimensions, element, layout)
        self.arguments.append((tensor, spell(base, element, layout), base))
        if viewed:
            self.host.append(f"{tensor}view = tile.view {tensor} : {spell(base, element)} -> {type}")
            tensor += "view"
        text = f"tile.load {tensor}[{', '.join(origin)}]{clauses} : {type} -> {spell(shape, element)}"
        return self.cast(self.emit(text, shape), element, self.wide)

    def store(self, block):
        """Store `block` in a new result, and give a function that loads it back and then overwrites it."""
        element, layout = self.storage()
        rows, columns = shape = block[1]
        if layout or self.random.random() < 0.5:
            type, origin = spell((self.items, *shape), element, layout), "%i, 0, 0"
        else:
            type, origin = spell((rows, self.items * columns), element), f"0, %i * {columns}"
        self.host.append(f"{(tensor := self.name())} = tile.alloc : {type}")
        self.results.append((tensor, type))

        def write(block):
            name, _ = self.cast(block, self.wide, element)
            self.lines.append(f"tile.store {name}, {tensor}[{origin}] : {spell(shape, element)} -> {type}")

        def exchange(other):
            loaded = self.emit(f"tile.load {tensor}[{origin}] : {type} -> {spell(shape, element)}", shape)
            write(other)
            return self.cast(loaded, element, self.wide)

        write(block)
        return exchange

    def step(self, depth):
        kinds = [self.unary, self.binary, self.binary, self.select, self.reduce, self.rearrange, self.iota]
        kinds += [self.product, self.rounded]
        kinds += [self.loop, self.chain] * (depth < 2) + [self.round_trip] * (depth == 0)
        self.blocks.append(self.random.choice(kinds)(depth))

    def unary(self, _):
        return self.apply(self.random.choice(("neg", "abs")), self.block())

    def rounded(self, _):
        return self.cast(self.cast(self.block(), self.wide, self.elements[0]), self.elements[0], self.wide)

    def binary(self, _, lhs=None):
        lhs = lhs or self.block()
        rhs = self.block(lhs[1]) if self.random.random() < 0.8 else self.fill(2, lhs[1])
        op = self.random.choice(("add", "sub", "mul", "maximum", "minimum", "compare lt", "compare ne"))
        return self.clamp(self.apply(op, *self.random.sample((lhs, rhs), 2)))

    def select(self, _):
        condition = self.block()
        return self.apply("select", condition, self.block(condition[1]), self.block(condition[1]))

    def reduce(self, depth):
        (name, shape), axis = self.block(), self.random.randrange(2)
        kept = (1, shape[1]) if axis == 0 else (shape[0], 1)
        kind = self.random.choice(("sum", "max"))
        types = f"{self.type(shape)} -> {self.type(kept)}"
        reduced = self.clamp(self.emit(f"tile.reduce {kind} {name} axis {axis} : {types}", kept))
        return self.rearrange(depth, reduced) if self.random.random() < 0.5 else reduced

    def rearrange(self, _, block=None):
        name, shape = block or self.block()
        wide = tuple(self.random.choice(self.sizes) if size == 1 else size for size in shape)
        op, result = ("transpose", shape[::-1]) if wide == shape else ("broadcast", wide)
        return self.emit(f"tile.{op} {name} : {self.type(shape)} -> {self.type(result)}", result)

    def iota(self, _):
        shape, start = self.shape(), self.random.choice(["%i", *self.counters])
        rows = self.emit(f"tile.iota axis 0 from {start} : {self.type(shape)}", shape)
        return self.apply("compare le", rows, self.emit(f"tile.iota axis 1 : {self.type(shape)}", shape))

    def multiply(self, shape, into=""):
        depth, element = self.random.choice(self.sizes), self.random.choice(self.elements)
        lhs, rhs = (
            self.cast(self.block(each), self.wide, element) for each in ((shape[0], depth), (depth, shape[1]))
        )
        types = f"{spell(lhs[1], element)}, {spell(rhs[1], element)} -> {self.type(shape)}"
        return self.emit(f"tile.matmul {lhs[0]}, {rhs[0]}{into and f' into {into}'} : {types}", shape)

    def product(self, _):
        return self.clamp(self.multiply(self.shape()))

    def carry(self, starts, trips, body):
        counter, outside = self.name(), list(self.blocks)
        results, carried = ([(self.name(), shape) for _, shape in starts] for _ in range(2))
        types = ", ".join(self.type(shape) for _, shape in starts)
        pairs = ", ".join(f"{inner[0]} = {start[0]}" for inner, start in zip(carried, starts, strict=True))
        header = f"scf.for {counter} = %c0 to {trips} step %c1 iter_args({pairs})"
        self.lines.append(f"{names_of(results)} = {header} -> ({types}) {{")
        self.counters.append(counter)
        yielded = body(*carried)
        self.lines += [f"scf.yield {names_of(yielded)} : {types}", "}"]
        self.blocks[:] = outside
        self.counters.pop()
        return results

    def loop(self, depth):
        """Two carried blocks, of which one may take over the other's old value."""

        def body(first, second):
            self.blocks += [second, first]
            self.step(depth + 1)
            takes_over = first[1] == second[1] and self.random.random() < 0.5
            return [self.binary(depth, first), first if takes_over else self.binary(depth, second)]

        entry = " + ".join(["%i * 2", *self.counters])
        looked_up, _ = self.emit(f"tile.lookup %table[{entry}] : tensor<{len(TABLE)}xi32>", None)
        trips = self.random.choice(("%c2", "%c3", looked_up))
        *others, last = self.carry([self.block(), self.block()], trips, body)
        self.blocks += others
        return last

    def chain(self, _):
        """A sum of products, perhaps through nested loops, and perhaps with another matmul in between."""
        shape = self.shape()

        def step(total):
            if len(self.counters) < 2 and self.random.random() < 0.3:
                return self.carry([total], "%c2", step)
            if self.random.random() < 0.2:
                self.blocks.append(self.clamp(self.multiply((shape[0], self.random.choice(self.sizes)))))
            return [self.multiply(shape, total[0])]

        start = self.emit(f"tile.accumulator : {self.type(shape)}", shape)
        (sums,) = self.carry([start], self.random.choice(("%c1", "%c2", "%c3")), step)
        return self.clamp(self.multiply(shape, sums[0]) if self.random.random() < 0.5 else sums)

    def round_trip(self, _):
        block = self.block()
        return self.store(block)(self.block(block[1]))


def names_of(blocks):
    return ", ".join(name for name, _ in blocks)


def oversized_launch(seed, elements=None):
    """Row-major, with blocks of up to 70x70, in floats or integers by turns."""
    elements = elements or (("bf16", "f32"), ("i8", "i32"))[seed % 2]
    return RandomLaunch(seed, 6, elements, sizes=(7, 33, 40, 70), tiled=False)
