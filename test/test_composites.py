"""Composites equal their definitions in NumPy, on plain arrays and when traced."""

import numpy as np
import pytest

import tilec

random = np.random.default_rng(0)
X, W, B = (random.standard_normal(shape, np.float32) for shape in [(2, 5, 8), 8, 8])
IMAGE, FILTERS = (random.standard_normal(shape, np.float32) for shape in [(1, 6, 5, 2), (3, 3, 3, 2)])
CAUSAL = np.tri(5, dtype=bool)


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def convolved():
    padded = np.pad(IMAGE[0], [(1, 1), (1, 1), (0, 0)])
    return [[[(padded[i : i + 3, j : j + 3] * FILTERS).sum((1, 2, 3)) for j in range(5)] for i in (0, 2, 4)]]


SCORES = X @ X.swapaxes(1, 2)
CAUSAL_ATTENTION = softmax(np.where(CAUSAL, SCORES / 8**0.5, -np.inf)) @ X
NORMALIZED = (X - X.mean(-1, keepdims=True)) / np.sqrt(X.var(-1, keepdims=True) + 0.1)
CASES = {
    "softmax": (lambda x: tilec.softmax(x, 1), [X], softmax(X, 1)),
    "layer_norm": (lambda x, w, b: tilec.layer_norm(x, w, b, 0.1), [X, W, B], NORMALIZED * W + B),
    "bare layer_norm": (lambda x: tilec.layer_norm(x, eps=0.1), [X], NORMALIZED),
    "rms_norm": (
        lambda x: tilec.rms_norm(x, W, 0.1),
        [X],
        X / np.sqrt((X * X).mean(-1)[..., None] + 0.1) * W,
    ),
    "gelu": (tilec.gelu, [X], X / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (X + 0.044715 * X**3)))),
    "conv2d": (lambda x, w: tilec.conv2d(x, w, (2, 1), 1), [IMAGE, FILTERS], convolved()),
    "matmul": (lambda x: tilec.matmul(x, W, order="z", split_k=2), [X], X @ W),
    "masked matmul": (lambda x: tilec.matmul(x, x.swapaxes(1, 2), CAUSAL), [X], SCORES * CAUSAL),
    "attention": (lambda x: tilec.attention(x, x, x, scale=0.1), [X], softmax(SCORES * 0.1) @ X),
    "mask function": (lambda x: tilec.attention(x, x, x, lambda q, k: k <= q), [X], CAUSAL_ATTENTION),
    "mask argument": (lambda x, mask: tilec.attention(x, x, x, mask), [X, CAUSAL], CAUSAL_ATTENTION),
}


@pytest.mark.parametrize("name", CASES)
def test_plain_and_traced(name):
    function, inputs, expected = CASES[name]
    for actual in (function(*inputs), tilec.jit(function, target="reference")(*inputs)):
        assert actual.dtype == np.float32
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_plain_float64_keeps_its_precision():
    x = X.astype(np.float64)
    np.testing.assert_allclose(tilec.softmax(x), softmax(x), rtol=1e-13, strict=True)


def test_a_schedule_reaches_the_ir():
    program = tilec.compile(CASES["matmul"][0], "reference", example_inputs=[X])
    assert "order z split_k 2" in str(program)


def test_a_fault_on_plain_arrays_is_located():
    with pytest.raises(tilec.Error, match="cannot convolve") as caught:
        tilec.conv2d(IMAGE, X)
    assert "tilec.conv2d(IMAGE, X)" in caught.value.position.text


@pytest.mark.parametrize("target", ["reference", "wormhole", "pto", "trn2"])
def test_attention_with_a_mask_for_each_batch_a_bias_and_grouped_heads(target):
    generator = np.random.default_rng(0)
    q, k, v, bias = (
        generator.standard_normal(shape, np.float32)
        for shape in [(2, 4, 5, 8), (2, 2, 40, 8), (2, 2, 40, 8), (4, 5, 40)]
    )
    mask = np.arange(40) < np.array([3, 37]).reshape(2, 1, 1, 1)

    def attend(q, k, v, mask, bias):
        additive = np.where(mask, bias, -np.inf)
        return (
            tilec.attention(q, k, v, mask),
            tilec.attention(q, k, v, additive),
            tilec.attention(q, k, v, mask, bias=bias),
        )

    for actual, added in zip(
        tilec.jit(attend, target=target)(q, k, v, mask, bias), (0, bias, bias), strict=True
    ):
        weights = np.exp(q @ k.repeat(2, 1).swapaxes(2, 3) / 8**0.5 + added) * mask
        expected = weights / weights.sum(-1, keepdims=True) @ v.repeat(2, 1)
        np.testing.assert_allclose(actual, expected, atol=2**-7 if target == "wormhole" else 1e-5)
