"""Seeded random NumPy programs over every primitive, and a check of one against NumPy and `reference`.

    @pytest.mark.parametrize("seed", range(20))
    def test_random_programs(seed):
        check(random_program(seed, dtypes=("f32", "bf16")), "pto")

Programs are well conditioned: values stay near 1, and only exact values are compared or truncated.
"""

import linecache
import math
import random
from dataclasses import dataclass

import numpy as np

import tilec
from tilec.api.accuracy import Expectation
from tilec.dialects.tile.arrays import DTYPES

SIZES = (1, 2, 3, 5, 7, 16, 31, 32, 33, 40, 64, 70, 130)
KINDS = ("unary", "binary", "select", "iota", "cast", "reduce", "matmul")
KINDS += ("transpose", "reshape", "slice", "concat", "broadcast", "composite")

FLOAT_UNARY = (
    *(
        "-{0}",
        "abs({0})",
        "np.tanh({0})",
        "np.exp(-abs({0}))",
        "np.log(abs({0}) + 2)",
        "np.sqrt(abs({0}) + 1)",
    ),
    *("1 / np.sqrt({0} * {0} + 1)", "1 / (abs({0}) + 1)", "1 / (1 + np.exp(-{0}))", "np.tanh({0}) ** 3"),
    *("(abs({0}) + 1) ** -2", "{0} * 0.5 + 0.25", "np.maximum({0}, 0.125)"),
)
INTEGER_UNARY = ("-{0}", "abs({0})", "{0} * 3 + 1", "{0} ** 2", "np.minimum({0}, 5)")
BINARY = ("{0} + {1}", "{0} - {1}", "{0} * {1}", "np.maximum({0}, {1})", "np.minimum({0}, {1})")


@dataclass
class RandomProgram:
    source: str
    inputs: list

    def __post_init__(self):
        # Errors quote their line, so the source is registered as a file.
        name = f"<random program {hash(self.source) & 0xFFFFFF:06x}>"
        linecache.cache[name] = (len(self.source), None, self.source.splitlines(True), name)
        self._code = compile(self.source, name, "exec")

    def _function(self, **dtypes):
        scope = {"np": np, "tilec": tilec, **DTYPES, **dtypes}
        exec(self._code, scope)
        return scope["program"]

    @property
    def function(self):
        return self._function()

    def expected(self):
        """What NumPy gives when every float is a float64."""
        exact = self._function(**dict.fromkeys(("bf16", "f16", "f32"), np.float64))
        return exact(*(x.astype(np.float64) if _is_float(x.dtype) else x for x in self.inputs))

    def __str__(self):
        return self.source + "".join(f"# x{at}: {x.dtype}{[*x.shape]}\n" for at, x in enumerate(self.inputs))


def _is_float(dtype):
    return dtype.kind not in "biu"


def _short(number):
    """A number nearby that every float type holds, so that NumPy's float64 sees the program's own constant."""
    return float(DTYPES["bf16"].type(number))


class _Writer:
    """Extends a chain of values a line at a time. Each method returns an expression of the newest, `x`."""

    def __init__(self, seed, dtypes, sizes, max_elements):
        self.random, self.data = random.Random(seed), np.random.default_rng(seed)
        self.pick = self.random.choice
        self.dtypes, self.sizes, self.max_elements = dtypes, sizes, max_elements
        self.inputs, self.lines, self.values = {}, [], {}

    def start(self, rank):
        shape = [self.pick(self.sizes) for _ in range(rank)]
        while math.prod(shape) > self.max_elements:
            shape[self.random.randrange(rank)] = self.pick((1, 2, 3))
        self.dtype = self.pick(self.dtypes)
        self.x = self.input(shape)
        self.shape = tuple(shape)

    def input(self, shape):
        dtype = DTYPES[self.dtype]
        if _is_float(dtype):
            data = self.data.standard_normal(shape)
        else:
            data = self.data.integers(0 if dtype.kind == "u" else -8, 9, shape)
        self.inputs[name := f"x{len(self.inputs)}"] = np.asarray(data).astype(dtype)
        return name

    def step(self, kind):
        before = dict(self.inputs), self.dtype
        expression = getattr(self, kind)()
        if expression is not None:
            value = eval(expression, {"np": np, "tilec": tilec, **DTYPES, **self.inputs, **self.values})
        if expression is None or value.size > 2 * self.max_elements:
            self.inputs, self.dtype = before
            return
        self.x, self.shape = f"v{len(self.lines)}", value.shape
        self.values[self.x] = np.asarray(value).astype(DTYPES[self.dtype])
        self.lines.append(f"{self.x} = {expression}")

    @property
    def floats(self):
        return _is_float(DTYPES[self.dtype])

    def axis(self):
        return self.random.randrange(len(self.shape))

    def broadcastable(self):
        kept = self.shape[self.pick((0, 0, self.random.randint(0, len(self.shape)))) :]
        return [size if self.random.random() < 0.75 else 1 for size in kept]

    def partner(self):
        """An earlier value of this shape, or else a new input that broadcasts to it."""
        wanted = (self.shape, DTYPES[self.dtype])
        earlier = [n for n, v in (self.inputs | self.values).items() if (v.shape, v.dtype) == wanted]
        earlier.remove(self.x)
        return self.pick(earlier) if earlier and self.pick((0, 1)) else self.input(self.broadcastable())

    def unary(self):
        return self.pick(FLOAT_UNARY if self.floats else INTEGER_UNARY).format(self.x)

    def binary(self):
        form = self.pick((*BINARY, "{0} / (abs({1}) + 1)") if self.floats else BINARY)
        # An earlier value may nearly equal this one, so their difference would be all rounding error.
        other = self.input(self.broadcastable()) if form in BINARY[:2] and self.floats else self.partner()
        return form.format(*self.random.sample([self.x, other], 2))

    def select(self):
        lhs, rhs = self.input(self.broadcastable()), self.pick(("0", "1"))
        condition = f"{lhs} {self.pick(('<', '<=', '>', '>=', '==', '!='))} {rhs}"
        return f"np.where({condition}, {self.x}, {self.pick((self.partner, lambda: 2))()})"

    def iota(self):
        if self.shape:
            size = self.shape[axis := self.axis()]
            index = f"np.arange({size}).reshape({(size, *[1] * (len(self.shape) - 1 - axis))})"
            constant = f"({index} % 3 + 1).astype({self.dtype})"
            counted = f"np.where(np.zeros_like({self.x}, i32) + {index} > {size // 3}, {self.x}, 1)"
            return self.pick((f"{self.x} * {constant}", counted))
        return None

    def cast(self):
        self.dtype = self.pick([name for name in self.dtypes if _is_float(DTYPES[name]) == self.floats])
        return f"{self.x}.astype({self.dtype})"

    def reduce(self):
        if not self.shape:
            return None
        axis, keepdims = self.axis(), self.pick((True, False))
        x, where = self.x, f"{axis}, keepdims={keepdims}"
        if self.floats:
            sums = (f"abs({x}).mean({where})", f"abs({x}).sum({where}) * {_short(1 / self.shape[axis])}")
        else:
            sums = (f"{x}.sum({where}, dtype={self.dtype})",)
        # A maximum of negative values shows any zero padding that leaks into it.
        return self.pick(
            (
                *sums,
                f"(-1 - abs({x})).max({where})" if self.floats else f"{x}.max({where})",
                f"{x}.min({where})",
            )
        )

    def matmul(self):
        if not self.shape:
            return None
        k, n = self.shape[-1], self.pick(self.sizes)
        batch = self.pick(((), self.shape[:-2]))
        other = self.pick((lambda: self.input((*batch, k, n)), lambda: f"{self.input((n, k))}.T"))()
        if math.prod(self.shape[:-1]) * n < 8 and self.floats:  # a lone sum may cancel to nothing
            return f"abs({self.x}) @ abs({other}) * {_short(1 / k)}"
        return f"{self.x} @ {other}" + (f" * {_short(k**-0.5)}" if self.floats else "")

    def transpose(self):
        order = self.random.sample(range(len(self.shape)), len(self.shape))
        return f"{self.x}.transpose({order})" if len(order) > 1 else None

    def reshape(self):
        left, shape = math.prod(self.shape), []
        for _ in range(self.random.randint(0, 3)):
            shape.append(self.pick([size for size in range(1, left + 1) if left % size == 0]))
            left //= shape[-1]
        return f"{self.x}.reshape({[*shape, left]})"

    def slice(self):
        def entry(size):
            start = self.random.randrange(size)
            stop, step = self.random.randint(start + 1, size), self.pick((1, 1, 2, 3))
            return self.pick((":", ":", f"{start}:{stop}:{step}", f"{start}:", f"{start}", "::-1"))

        return f"{self.x}[{', '.join(map(entry, self.shape))}]" if self.shape else None

    def concat(self):
        if not self.shape:
            return None
        shape, axis = list(self.shape), self.axis()
        shape[axis] = self.pick(self.sizes)
        return f"np.concatenate([{', '.join(self.random.sample([self.x, self.input(shape)], 2))}], {axis})"

    def broadcast(self):
        shape = [self.pick(self.sizes) if size == 1 else size for size in self.shape]
        return f"np.broadcast_to({self.x}, {[self.pick((2, 3))] * (len(shape) < 3) + shape})"

    def composite(self):
        if not self.floats or not self.shape:
            return None
        name = self.pick(("softmax", "gelu", "layer_norm", "rms_norm"))
        if name.endswith("norm"):
            parameters = [self.input(self.shape[-1:]) for _ in range(1 + (name == "layer_norm"))]
            return f"tilec.{name}({self.x}, {', '.join(parameters)}, eps=0.25)"
        return (
            f"tilec.softmax(np.tanh({self.x}), {self.axis()})"
            if name == "softmax"
            else f"tilec.gelu({self.x})"
        )


def random_program(
    seed,
    dtypes=("f32",),
    *,
    steps=5,
    kinds=KINDS,
    ranks=(0, 1, 2, 2, 2, 3, 3, 4),
    sizes=SIZES,
    max_elements=6000,
):
    """A program of at most `steps` lines, each of one of `kinds`. `dtypes` are element types as the IR spells them."""
    writer = _Writer(seed, dtypes, sizes, max_elements)
    writer.start(writer.pick(ranks))
    with np.errstate(all="ignore"):
        for _ in range(steps):
            writer.step(writer.pick(kinds))
    results = [writer.x]
    if len(writer.values) > 1 and writer.random.random() < 0.25:
        results.append(writer.pick(list(writer.values)[:-1]))
    body = [*writer.lines, f"return [{', '.join(results)}]"]
    source = f"def program({', '.join(writer.inputs)}):\n" + "".join(f"    {line}\n" for line in body)
    return RandomProgram(source, list(writer.inputs.values()))


def check(case, target, **options):
    """Compile `case` and assert that it equals both `reference` and NumPy; integers exactly. Returns the program."""
    print(case)  # pytest shows it if the check fails
    program = tilec.compile(case.function, target, example_inputs=case.inputs, **options)
    outputs, expectation = program.run(*case.inputs).outputs, Expectation(program, case.inputs)
    with np.errstate(all="ignore"):
        numpy = [np.asarray(each) for each in case.expected()]
    for actual, wanted in zip(outputs, numpy, strict=True):
        assert _is_float(wanted.dtype) or actual.dtype == wanted.dtype
    for name, expected in {"reference": None, "NumPy": numpy}.items():
        comparison = expectation.compare(outputs, expected)
        assert comparison.ok, f"against {name}: {comparison}; {comparison.worst}"
    return program
