"""Programs whose kernels are of every kind and size, for `code_size.py`: seeded, long, and written out by hand."""

import random
from functools import reduce
from itertools import product

import numpy as np
from ml_dtypes import bfloat16

import tilec

SIDES = (1, 20, 32, 64, 70, 96, 128, 200, 256, 1000, 1024, 4096)
STEPS = (
    *(np.negative, np.abs, np.exp, np.log, np.sqrt, np.reciprocal, np.tanh, np.square, tilec.gelu),
    *(np.expm1, np.log1p, np.sinh, np.sign, lambda x: 1 / np.sqrt(x), lambda x: 1 / (1 + np.exp(-x))),
    *(lambda x: x * 0.3 + 2, lambda x: 3 - x, lambda x: np.maximum(x, 0), lambda x: x * np.tanh(x)),
    *(lambda x: x.astype(bfloat16).astype(x.dtype), lambda x: np.where(x > 0, x, x / 8)),
    lambda x: np.where(np.arange(x.shape[-1]) < 5, x, 1),
)
JOINS = (np.add, np.subtract, np.multiply, np.divide, np.maximum, np.minimum, np.logaddexp)
JOINS += (lambda x, y: np.where(x <= y, x, -y), lambda x, y: x * (x != y))
FOLDS = (tilec.softmax, tilec.layer_norm, tilec.rms_norm, lambda x: x - x.max(-1, keepdims=True))
FOLDS += (lambda x: x - x.mean(0),)


class Sample:
    """A head, such as a matmul or a window, and then a chain of steps, some of which take a further input."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.target = rng.choice(("wormhole", "blackhole"))
        self.options = {"dest": rng.choice(("f32", "bf16")), "grid": rng.choice(((1, 1), (2, 4), (8, 8)))}
        self.dtype = rng.choice((bfloat16, np.float32))
        self.rows, self.columns = rng.choice(SIDES), rng.choice(SIDES[1:])
        self.inputs, self.steps = [], []
        self.head = rng.choice(
            (self.whole, self.operand, self.operand, self.matmul, self.matmul, self.rarer)
        )()
        joins, folds = rng.choice((0, 0.2, 0.9)), rng.choice((0, 0, 0.1, 0.3))
        steps = rng.sample(STEPS, rng.choice((1, 3, len(STEPS))))
        for _ in range(rng.choice((0, 3, 8, 12, 16))):
            if rng.random() < folds:
                self.steps.append((rng.choice(FOLDS),))
            elif rng.random() < joins:
                self.steps.append((rng.choice(JOINS), self.operand()))
            else:
                self.steps.append((rng.choice(steps),))

    def __call__(self, *inputs):
        x = self.head(inputs)
        for step, *operands in self.steps:
            x = step(x, *(operand(inputs) for operand in operands))
        return x

    def input(self, *shape):
        position = len(self.inputs)
        self.inputs.append(np.zeros(shape, self.dtype))
        return lambda inputs: inputs[position]

    def whole(self):
        return self.input(self.rows, self.columns)

    def operand(self):
        rows, columns, skip = self.rows, self.columns, self.random.choice((1, 3, 32))
        shape, view = self.random.choice(
            [
                ((rows, columns), lambda x: x),
                ((columns,), lambda x: np.broadcast_to(x, (rows, columns))),
                ((rows, 1), lambda x: np.broadcast_to(x, (rows, columns))),
                ((columns, rows), np.transpose),
                ((rows + skip, columns + skip), lambda x: x[skip:, skip:]),
                ((rows, 2 * columns), lambda x: x[:, ::2]),
            ]
        )
        input = self.input(*shape)
        return lambda inputs: view(input(inputs))

    def matmul(self):
        depth = self.random.choice(SIDES[1:])
        a, b = self.input(self.rows, depth), self.input(depth, self.columns)
        return lambda inputs: a(inputs) @ b(inputs)

    def rarer(self):
        kind = self.random.choice(("attention", "attention", "masked", "convolution"))
        mask = self.random.choice((None, lambda i, j: j <= i))
        if kind == "attention":
            self.columns = self.random.choice((20, 64, 128))
            q, k, v = (self.whole() for _ in range(3))
            return lambda inputs: tilec.attention(q(inputs), k(inputs), v(inputs), mask=mask)
        if kind == "masked":
            a, b = self.input(self.rows, 70), self.input(70, self.columns)
            return lambda inputs: tilec.matmul(a(inputs), b(inputs), mask=lambda i, j: abs(i - j) < 40)
        self.rows, self.columns = 14, self.random.choice((20, 64))
        x, w = self.input(1, 14, 14, 24), self.input(self.columns, 3, 3, 24)
        return lambda inputs: tilec.conv2d(x(inputs), w(inputs), padding=1)


def unlimited(target):
    """The chip with room for any code, so that no launch is split for its size."""
    return tilec.chip(target, program_bytes=1 << 30, reader_bytes=1 << 30)


def seeded(seed, change=lambda function: function):
    sample = Sample(seed)
    options = sample.options | {"example_inputs": sample.inputs, "verify": False}
    return sample.target, lambda: tilec.compile(
        change(lambda *x: sample(*x)), unlimited(sample.target), **options
    )


def long(target, function, shape, inputs=1, dest="f32", chip=unlimited):
    options = {"example_inputs": [np.zeros(shape, bfloat16)] * inputs, "grid": (1, 2), "dest": dest}
    return target, lambda: tilec.compile(function, chip(target), verify=False, **options)


def gated(x, steps=23):
    return reduce(lambda x, _: x * np.tanh(x), range(steps), x)


def gated_sums(*xs):
    return reduce(lambda x, y: gated(x, 1) + y, xs)


def ragged(function):
    """A part of a concatenation has a copy of its code for each ragged edge."""

    def joined(*xs):
        result = function(*xs)
        return np.concatenate([result, np.ones(result.shape, result.dtype)])

    return joined


def windowed(q, k, v):
    return tilec.attention(q, k, v, mask=lambda i, j: abs(i - j) < 300)


def causal(q, k, v):
    return tilec.attention(q, k, v, mask=lambda i, j: j <= i)


def stencil(x):
    return sum(x[i : i + 70, j : j + 2001] for i in range(6) for j in range(7))


SECTION = (
    "tensix.tile_regs_acquire {} tensix.tile_regs_commit tensix.tile_regs_wait {} tensix.tile_regs_release"
)
COPY, PACK = "tensix.copy %in[0] -> dst[0]", "tensix.pack dst[0] -> %out"
QUEUES = "cb.wait_front %in, 1  cb.reserve_back %out, 1  {}  cb.push_back %out, 1  cb.pop_front %in, 1 "
EMPTY_SECTION = SECTION.format("", "")
READ = "noc.async_read %x[#] -> %l1, 2048"
INDEX = """%c# = arith.constant # : index  %a# = arith.addi %at, %c# : index  %b# = arith.muli %a#, %at : index
  %d# = arith.minui %b#, %c# : index  %e# = arith.subi %d#, %at : index  %f# = arith.muli %e#, %a# : index """
STATEMENTS = {
    "indices": (INDEX + "tensix.fill_index %f# -> dst[0]", INDEX + "noc.local_store %f# -> %l1"),
    "sections": (QUEUES.format(SECTION.format(COPY, PACK)), f"{READ} noc.async_read_barrier"),
    "queues": (QUEUES.format("") * 2, "cb.reserve_back %in, 1 cb.push_back %in, 1 " * 2),
    "copies": (
        f"{COPY} " * 4,
        "noc.local_copy %l1 -> %l1 + 1024, # count 3 source_stride 2 target_stride 300",
    ),
    "packs": (f"{PACK} " * 2, "noc.local_fill 0 -> %l1 + %at, # width 1"),
    "vector": (
        "tensix.sfpu_init exp tensix.sfpu_unary exp dst[0] tensix.sfpu_binary add dst[0], dst[1] -> dst[0] "
        * 10,
        "noc.local_store # -> %l1 noc.semaphore_wait %s, # noc.semaphore_set %s, 0",
    ),
    "inits": ("tensix.copy_init %in tensix.transpose_init %out", "noc.semaphore_inc %s on [0, 0], #"),
    "formats": (
        "tensix.reconfig_srca %in tensix.reconfig_srca %out tensix.reconfig_pack %in tensix.reconfig_pack %out",
        "noc.async_write_l1 %l1 -> %l1 on [0, 0], # noc.async_writes_flushed",
    ),
    "handovers": (f"{EMPTY_SECTION} " * 3, f"{READ} count 5 stride 64 rows 3 row_stride 512"),
}
"""For a compute kernel and a reader. Each `#` is the number of the repeat. They are built, and could not run."""


def repeated(target, name, times, flags=""):
    compute, reader = (
        "\n".join(text.replace("#", str(n + 1)) for n in range(times)) for text in STATEMENTS[name]
    )
    source = f"""func.func @main(%x: tensor<32x32768xbf16, #tile.tiled>) {{
      tensix.program {flags} {{
        %in = cb.buffer 2 x bf16  %out = cb.buffer 2 x f32  %l1 = cb.scratch 4096  %s = noc.semaphore
        tensix.kernel reader {{ %at = tensix.runtime_arg "at" = 0  {reader} }}
        tensix.kernel compute {{ %at = tensix.runtime_arg "at" = 0  tensix.hw_startup %in, %in -> %out  {compute} }}
      }}
      func.return
    }}"""
    return target, lambda: tilec.compile(source, unlimited(target), verify=False)


FITTED = {
    **{f"s{seed}": seeded(seed) for seed in range(140)},
    **{name: repeated("wormhole", name, 120) for name in STATEMENTS},
    **{f"{name}_other": repeated("blackhole", name, 200) for name in STATEMENTS},
    "gated": long("wormhole", gated, (64, 256)),
    "gated_wide": long("blackhole", gated, (1024, 4096)),
    "gated_ragged": long("wormhole", ragged(gated), (70, 2100)),
    "short_ragged": long("blackhole", ragged(lambda x: gated(x, 12)), (70, 2100)),
    "gelu_ragged": long(
        "wormhole", ragged(lambda x: tilec.gelu(tilec.gelu(np.sinh(x)))), (70, 1500), 1, "bf16"
    ),
    "sums_ragged": long("blackhole", ragged(gated_sums), (70, 2100), 14, "bf16"),
    "few_sums_ragged": long("wormhole", ragged(gated_sums), (45, 2100), 8),
    "window": long("wormhole", windowed, (2, 200, 20), 3),
    "window_long": long("wormhole", windowed, (2, 4096, 128), 3),
    "window_short_dst": long("wormhole", windowed, (2, 1000, 64), 3, "bf16"),
    "window_other": long("blackhole", windowed, (2, 1000, 100), 3),
    "causal": long("wormhole", causal, (2, 500, 80), 3),
    "stencil": long("wormhole", stencil, (80, 2100)),
    "stencil_short_dst": long("blackhole", stencil, (80, 2100), dest="bf16"),
}
"""Each is a target, and a function that compiles the program."""

HELD_OUT = {
    **{f"s{seed}": seeded(seed) for seed in range(140, 180)},
    **{f"r{seed}": seeded(seed, ragged) for seed in range(180, 200)},
    **{f"{name}_long": repeated("wormhole", name, 260) for name in STATEMENTS},
    "causal_long": long("wormhole", causal, (3, 3000, 72), 3),
    "causal_other": long("blackhole", causal, (1, 777, 128), 3),
    "narrow_stencil": long("wormhole", lambda x: sum(x[:, j : j + 333] for j in range(40)), (100, 400)),
    "strided_sums": long(
        "wormhole", ragged(lambda *xs: gated_sums(*(x[:, 1::2] for x in xs))), (45, 4200), 9
    ),
}
"""These chose neither the weights nor the parts."""

COMPACTED = {
    f"compact_{n}": long(("wormhole", "blackhole")[n % 4 in (1, 2)], function, shape, 3, dest, tilec.chip)
    for n, (function, shape, dest) in enumerate(
        product((causal, windowed), ((3, 3000, 72), (1, 777, 128), (2, 200, 20)), ("f32", "bf16"))
    )
}
"""Attention cannot be split, so for a real chip it is made compact."""
COMPACTED |= {f"{name}_compact": repeated("wormhole", name, 260, "compact") for name in STATEMENTS}
