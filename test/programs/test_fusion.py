"""Layers, compiled all the way: what fuses, and how much it moves through DRAM."""

import ml_dtypes
import numpy as np
import pytest
from oracles import normal

import tilec


def layer_norm(x, weight, bias):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * weight + bias


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def run(function, inputs, target, expected, tolerance):
    """On two cores, since few rows would be split over more."""
    result = tilec.compile(function, target, example_inputs=inputs, grid=(1, 2)).run(*inputs)
    np.testing.assert_allclose(
        result.outputs[0].astype(float), expected, atol=tolerance * np.abs(expected).max()
    )
    return result.stats


@pytest.mark.parametrize("target", ["wormhole", "blackhole", "trn2"])
@pytest.mark.parametrize("shape", [(100, 200), (2, 256, 768), (64, 4096)])
def test_norms_are_one_launch_that_reads_each_row_once(target, shape):
    x, weight, bias = (a.astype(ml_dtypes.bfloat16) for a in normal(shape, shape[-1:], shape[-1:]))
    for function, oracle, inputs in [
        (tilec.layer_norm, layer_norm, (x, weight, bias)),
        (tilec.softmax, softmax, (x,)),
    ]:
        stats = run(function, inputs, target, oracle(*(a.astype(float) for a in inputs)), 2**-7)
        assert stats.launches == 1
        assert stats.dram_read_bytes + stats.dram_write_bytes <= 1.1 * (
            sum(a.nbytes for a in inputs) + x.nbytes
        )


@pytest.mark.parametrize("target", ["wormhole", "pto", "trn2"])
def test_a_row_too_wide_for_the_chip_streams(target):
    (x,) = normal((3, 70_001))
    stats = run(softmax, (x,), target, softmax(x.astype(float)), 1e-4)
    assert stats.launches == 1
    assert stats.dram_read_bytes > 2 * x.nbytes


@pytest.mark.parametrize("target", ["wormhole", "pto", "trn2"])
def test_a_matmul_keeps_its_epilogue(target):
    def layer(x, w, bias, residual):
        return np.maximum(x @ w + bias, 0) + residual

    inputs = normal((40, 50), (50, 70), (70,), (40, 70))
    assert run(layer, inputs, target, layer(*inputs), 2**-8).launches == 1


def test_intermediates_reuse_dram():
    def deep(x, w):
        for _ in range(6):
            x = np.tanh(x @ w)
        return x

    x, w = normal((64, 32), (32, 32))
    stats = run(deep, (x, w / 6), "pto", deep(x, w / 6), 1e-4)
    assert (stats.launches, stats.peak_dram_bytes) == (6, 3 * x.nbytes + w.nbytes)


def test_attention_needs_dram_in_proportion_to_its_length():
    def peak(length):
        inputs = normal(*[(length, 32)] * 3)
        return tilec.compile(tilec.attention, example_inputs=inputs).run(*inputs).stats.peak_dram_bytes

    assert peak(256) == 4 * peak(64) == 4 * 256 * 32 * 4


def test_a_product_in_a_block_format_keeps_its_epilogue():
    type = "tensor<64x64xbf16, #tile.tiled<bfp8_b>>"
    source = f"""func.func @main(%x: {type}) -> {type} {{
      %product = tile.matmul %x, %x : {type}, {type} -> {type}
      %y = tile.add %product, %x : {type}
      func.return %y : {type}
    }}"""
    x = normal((64, 64))[0].astype(ml_dtypes.bfloat16)
    assert run(source, (x,), "wormhole", (wide := x.astype(float)) @ wide + wide, 2**-5).launches == 1


def test_a_residual_that_a_norm_reads_is_stored_once():
    def layer(x, w):
        h = x @ w + x
        return h / np.sqrt((h * h).mean(-1, keepdims=True))

    inputs = normal((40, 50), (50, 50))
    assert run(layer, inputs, "wormhole", layer(*inputs), 2**-8).launches == 2
