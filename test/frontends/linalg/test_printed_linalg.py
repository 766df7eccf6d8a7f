"""What a real mlir-opt printed (see Inputs/print.sh) computes what NumPy does."""

import functools
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tilec
from tilec.frontends.arrays import random_inputs
from tilec.frontends.sources import load_source, new_context
from tilec.ir.text import text_of
from tilec.support.diagnostics import position_of
from tilec.support.options import Options

INPUTS = Path(__file__).parent / "Inputs"
FORMS = ("custom", "generic", "generalized", "located")


def named(x, y, p):
    s = np.sqrt(abs(x)) + np.exp(y)
    t = np.exp(-y) - np.tanh(np.log(s) * np.sqrt(s))
    return np.where(p, np.maximum(t, y * y), np.minimum(t, x)) * x


def elementwise(x, y):
    mapped = x - (np.maximum(np.exp(x), y) - x) * x
    return mapped, np.tanh(mapped) + x


def softmax(x):
    return tuple(np.exp(x) / np.exp(x).sum(axis, keepdims=True) for axis in (0, 1))


def tiles_of(x):
    return np.array([np.hsplit(band, x.shape[1] // 32) for band in np.vsplit(x, x.shape[0] // 32)])


def joined(tiles):
    return np.block([list(band) for band in tiles])


def tensors(x):
    inserted = x.copy()
    inserted[1:5, 3] = x[5, 2::2]
    rows = np.vstack([x.reshape(12, 5)[1::4], [1.5, -0.0, 123456792.0, -np.inf, np.nan]])
    return rows, inserted, np.pad(x, [(1, 0), (1, 2)], constant_values=2)


EXPECTED = {
    "matmul": lambda a, b: a @ b,
    "matmul_transposed": lambda a, b, c: (a @ b.T + c, a.T @ b + c),
    "matmul_broadcast": lambda a, b, c: a @ b + c,
    "matmul_mixed": lambda a, b: a @ b,
    "matmul_integers": lambda a, b, c: (a @ b + c, (a % 256) @ (b % 256) + c),
    "batch_matmul": lambda a, b, w, c: (a @ b + c, a @ w + c),
    "vectors": lambda a, x, s: ((a @ x + x) @ (x @ a + x) + s, a.T @ (a @ x + x) + x),
    "named": named,
    "elementwise": elementwise,
    "generic": lambda x, b: (np.where(np.tri(3, 5), x.T**2 + b, -np.inf), (b < x.T) * np.arange(5.0)),
    "reduce": lambda x, s: (x.sum((0, 2)) + s, x.max(1), abs(x).sum(2) + 1),
    "rearrange": lambda x: np.stack([x.T] * 4, -1),
    "softmax": softmax,
    "pack": lambda x, y: (tiles_of(x), tiles_of(np.pad(y, [(0, 24), (0, 26)], constant_values=7).T)),
    "unpack": lambda x: (joined(x), joined(x.swapaxes(0, 1))[:40, :70]),
    "tensors": tensors,
    "layer_norm": lambda x: (x - x.mean(1)[:, None]) / np.sqrt(x.var(1) + 0.5)[:, None],
    "long_mask": lambda x: np.where(np.tri(10, 13), x, 0),
}


def parse(source):
    return load_source(new_context(), source, Options())


def printed(module, generic):
    return text_of(module, generic=generic)


@functools.cache
def functions(form):
    """Each function of a form in a module of its own. A `reprinted` form went through tilec's printer too."""
    module = parse(INPUTS / f"{form.removesuffix(' reprinted')}.mlir")
    if form.endswith("reprinted"):
        module = parse(str(module))
    return {function.sym_name.data: type(module)([function.clone()]) for function in module.ops}


@pytest.mark.parametrize("form", [*FORMS, "generic reprinted"])
@pytest.mark.parametrize("name", EXPECTED)
def test_equals_numpy(name, form):
    program = tilec.compile(functions(form)[name], "reference")
    assert {op.dialect_name() for op in program.function.walk()} == {"func", "tile"}
    inputs = random_inputs(program.function)
    expected = EXPECTED[name](*(x.astype(np.float64) for x in inputs))
    outputs = program.run(*inputs).outputs
    for actual, wanted in zip(outputs, expected if isinstance(expected, tuple) else [expected], strict=True):
        np.testing.assert_allclose(actual.astype(np.float64), wanted, rtol=1e-6, strict=True)


def test_a_layer_norm_of_many_ops_is_one_launch():
    program = tilec.compile(functions("custom")["layer_norm"], "wormhole")
    assert program.run(*random_inputs(program.function)).stats.launches == 1


def test_every_printed_function_is_checked():
    assert functions("custom").keys() == EXPECTED.keys()


def test_location_aliases_lead_to_the_original_line():
    matmul = next(op for op in functions("located")["matmul"].walk() if op.name == "linalg.matmul")
    at = position_of(matmul)
    assert at.file == "custom.mlir"
    assert "linalg.matmul" in (INPUTS / at.file).read_text().split("\n")[at.line - 1]


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="needs Debian's mlir-22-tools")
@pytest.mark.parametrize("generic", [False, True])
def test_mlir_opt_reads_back_what_tilec_prints(generic):
    def normalized(text):
        command = ["mlir-opt-22", "--linalg-generalize-named-ops"]
        return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout

    source = INPUTS / "custom.mlir"
    assert normalized(printed(parse(source), generic)) == normalized(source.read_text())
