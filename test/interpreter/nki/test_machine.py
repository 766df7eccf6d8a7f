"""The simulated NeuronCore and the emitted Python, on hand-written kernels, against NumPy."""

import math
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from neuroncore import assert_matches, normal, run_emitted

import tilec
from tilec.dialects.nki.attributes import ACTIVATIONS, BINARY, BITWISE
from tilec.hardware.nki import ACTIVATION_DOMAINS

EVERY_OP = Path(__file__).parents[2] / "dialects" / "nki" / "ops.mlir"


def kernel(body, target="trn2", element="f32", **options):
    """`body` computes the tile %y from the tile %x, both 32x32."""
    tensor, tile = f"tensor<32x32x{element}>", f"!nki.tile<32x32x{element}, sbuf>"
    source = f"""
    func.func @main(%input: {tensor}) -> {tensor} {{
      %output = tile.alloc : {tensor}
      nki.kernel {{
        %x = nki.ndarray : {tile}
        %y = nki.ndarray : {tile}
        nki.dma_copy(dst=%x, src=%input)
        {body}
        nki.dma_copy(dst=%output, src=%y)
      }}
      func.return %output : {tensor}
    }}"""
    return tilec.compile(source, target, **options)


@pytest.mark.parametrize("trips", [0, 3])
def test_the_ops_that_lowering_uses(trips):
    # With so few bits, a product's sums are exact in whatever order the BLAS takes them.
    program, x = tilec.compile(EVERY_OP), np.round(normal(32, 32) * 64) / 64
    rest = 1 - np.exp(x / 10) / np.exp(x / 10).sum(axis=1, keepdims=True)
    expected = [
        2 * x @ x + x.T @ x,
        x - (x.T - x.max(axis=1, keepdims=True)),
        rest,
        np.vstack([*[x.sum(axis=0)] * 31, rest[31]]),
        np.fromfunction(lambda p, f: 2 - 3 * p + 100 * (f // 8) + f % 8, (32, 32)),
        np.where(x > x.T, -np.inf, x),
        np.full((32, 32), 13 & 7),
        x * np.tile([1, 2**trips], 16),
    ]
    assert_matches(program, [x, np.array([trips], np.int32)], [np.stack(expected)], 1e-6)


AT_ONE_HALF = {
    "copy": 0.5,
    "abs": 0.5,
    "sign": 1,
    "square": 0.25,
    "sqrt": 0.5**0.5,
    "rsqrt": 2**0.5,
    "reciprocal": 2,
    "exp": math.exp(0.5),
    "log": math.log(0.5),
    "sin": math.sin(0.5),
    "arctan": math.atan(0.5),
    "erf": math.erf(0.5),
    "tanh": math.tanh(0.5),
    "sigmoid": 0.622459,
    "relu": 0.5,
    "silu": 0.311230,
    "softplus": 0.974077,
    "mish": 0.375245,
    "gelu": 0.345731,
    "gelu_apprx_tanh": 0.345714,
    "gelu_apprx_sigmoid": 0.350388,
}


@pytest.mark.parametrize("function", ACTIVATIONS)
def test_activations(function):
    program, x = kernel(f"nki.activation(dst=%y, op={function}, data=%x)"), normal(32, 32)
    x = np.minimum(abs(x), 1.5) if function in ACTIVATION_DOMAINS else x
    x[0, 0] = 0.5
    assert program(x)[0, 0] == pytest.approx(AT_ONE_HALF[function], abs=2e-6)
    np.testing.assert_allclose(program(x), run_emitted(program, x)[0], rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("operator", BINARY)
def test_operators(operator):
    body = f"nki.tensor_scalar(dst=%y, data=%x, op0={operator}, operand0=3, reverse0=true)"
    element, dtype = ("i32", np.int32) if operator in BITWISE else ("f32", np.float32)
    x = (np.arange(1024).reshape(32, 32) % 6).astype(dtype)
    assert_matches(kernel(body, element=element), [x], [getattr(np, operator)(3, x)], 0)


def test_writes_round_to_the_tile():
    body = """%narrow = nki.ndarray : !nki.tile<32x32xbf16, sbuf>
        nki.tensor_copy(dst=%narrow, src=%x)
        nki.tensor_copy(dst=%y, src=%narrow)"""
    x = normal(32, 32)
    assert_matches(kernel(body), [x], [x.astype(ml_dtypes.bfloat16)], 0)


def test_tiles_start_poisoned():
    assert np.isnan(kernel("")(normal(32, 32))).all()


@pytest.mark.parametrize(("target", "spoiled"), [("trn1", 31), ("trn2", 0)])
def test_only_trn1_spreads_an_infinity_in_a_tensor_transpose(target, spoiled):
    body = """%t = nki.ndarray : !nki.tile<32x32xf32, psum>
        nki.nc_transpose(dst=%t, data=%x, engine=tensor)
        nki.tensor_copy(dst=%y, src=%t)"""
    x = normal(32, 32)
    x[3, 5] = np.inf
    assert np.isnan(kernel(body, target)(x)).sum() == spoiled


SLICE = "!nki.tile<32x32xf32, sbuf> -> !nki.tile<8x8xf32, sbuf>\nnki.memset(dst=%w, value=0.0)"
FAULTS = {
    "start-partition": f"%w = nki.slice %y[1, 0] : {SLICE}",
    "out-of-bounds": f"%w = nki.slice %y[0, 25] : {SLICE}",
    "accumulation-group": """%acc = nki.ndarray : !nki.tile<32x32xf32, psum>
        nki.memset(dst=%acc, value=0.0)
        nki.nc_matmul(dst=%acc, stationary=%x, moving=%x, accumulate=true)""",
}


@pytest.mark.parametrize("kind", FAULTS)
def test_the_machine_finds_what_the_verifier_does(kind):
    with pytest.raises(tilec.Error) as static:
        kernel(FAULTS[kind])
    with pytest.raises(tilec.Error) as dynamic:
        kernel(FAULTS[kind], verify=False)(normal(32, 32))
    assert static.value.kind == dynamic.value.kind == kind
    assert (static.value.message, static.value.position) == (dynamic.value.message, dynamic.value.position)


def test_the_example():
    a, b = (np.rint(8 * normal(512, size)).astype(ml_dtypes.bfloat16) for size in (128, 512))
    program = tilec.compile(Path(__file__).parents[3] / "examples" / "nki" / "matmul.mlir")
    assert_matches(program, [a, b], [a.astype(np.float32).T @ b.astype(np.float32)], 0)
