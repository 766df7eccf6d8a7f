"""Tile graphs, compiled all the way on each family, against dense NumPy."""

import re

import numpy as np
import pytest
from oracles import MASKS, attention, conv2d, dense_mask, normal

import tilec
from tilec.dialects.tile import GraphOp

TOLERANCE = {"wormhole": 2**-7, "pto": 1e-5, "trn2": 1e-5}
pytestmark = pytest.mark.parametrize("target", TOLERANCE)


def check(function, inputs, target, expected, **options):
    actual = tilec.compile(function, target, example_inputs=inputs, **options)(*inputs)
    np.testing.assert_allclose(
        actual, expected, atol=TOLERANCE[target] * np.abs(expected).max(), equal_nan=False
    )
    return actual


@pytest.mark.slow
@pytest.mark.parametrize("mask, size, order", [("window", 32, "row"), ("causal", 64, "hilbert")])
def test_attention_at_ragged_lengths(target, mask, size, order):
    q, k, v = normal((2, 100, 16), (2, 90, 16), (2, 90, 8))
    expected = attention(q, k, v, dense_mask(MASKS[mask], 100, 90))
    options = {"block": (size, size, 32), "order": order}
    check(lambda q, k, v: tilec.attention(q, k, v, MASKS[mask]), (q, k, v), target, expected, **options)


@pytest.mark.parametrize("at_run_time", [False, True])
def test_empty_rows_and_unseen_values(target, at_run_time):
    """Row 63 has no key in its first tile, and row 5 has none at all. Both faults have reached users:

    https://github.com/vllm-project/vllm/issues/48364 and https://github.com/vllm-project/vllm/pull/30887
    """
    q, k, v = normal(*[(64, 8)] * 3)
    mask = dense_mask(lambda q, k: (abs(q - k) < 20) & (k % 7 != 3) & (q != 5), 64, 64)
    expected = attention(q, k, v, mask)
    k[~mask.any(0)] = v[~mask.any(0)] = np.nan
    inputs = (q, k, v, mask) if at_run_time else (q, k, v)
    actual = check(
        lambda q, k, v, m=mask: tilec.attention(q, k, v, m), inputs, target, expected, block=(32,) * 3
    )
    assert not actual[5].any()


def test_masked_split_matmul_and_ordered_convolution(target):
    a, b, x, w = normal((70, 100), (100, 45), (1, 4, 40, 6), (5, 3, 3, 6))
    expected = np.where(dense_mask(MASKS["window"], 70, 45), a @ b, 0)
    check(lambda a, b: tilec.matmul(a, b, MASKS["window"], split_k=2), (a, b), target, expected)
    check(lambda x, w: tilec.conv2d(x, w, 2, 1, order="z"), (x, w), target, conv2d(x, w, 2, 1))


def without_tables(program):
    """The lowered IR, less its options, its constant tensors and the lengths of their types."""
    return re.sub(r"tile.options.*|dense<.*|tensor<\d+x(i32|32x32x[^>]*)>", "", str(program))


def assert_only_tables_differ(first, second):
    assert str(first) != str(second)
    assert without_tables(first).splitlines() == without_tables(second).splitlines()


def test_another_order_changes_tables_but_not_kernels(target):
    options = {"example_inputs": normal((128, 32), (32, 128)), "block": (32,) * 3}
    assert_only_tables_differ(
        *(tilec.compile(np.matmul, target, order=o, **options) for o in ("row", "hilbert"))
    )


def test_another_pattern_changes_tables_but_not_kernels(target):
    pipeline = tilec.pipeline(target)
    if target == "trn2":  # its layouts are weighed by trip counts, so the kernel is the same only until then
        for name in pipeline.names[pipeline.names.index("nki-assign-layouts") :]:
            pipeline = pipeline.without(name)
    options = {"example_inputs": normal(*[(128, 32)] * 3), "block": (32,) * 3, "pipeline": pipeline}

    def lowered(mask):
        return tilec.compile(lambda q, k, v: tilec.attention(q, k, v, mask), **options)

    assert_only_tables_differ(lowered(MASKS["causal"]), lowered(MASKS["window"]))


def test_waves_let_a_tile_read_its_neighbours(target):
    """Each tile adds the tiles above it and to its left, which other cores wrote one wave earlier."""
    graph = GraphOp(tilec.ttg.build((96, 96), (32, 32), order="wavefront"), in_waves=True)
    given, padded, block = "tensor<96x96xf32>", "tensor<128x128xf32>", "tensor<32x32xf32>"
    source = f"""func.func @main(%x: {given}) -> {padded} {{
      %sums = tile.alloc : {padded}
      tile.launch (%i, %j) in [4, 4] {{
        %zero = tile.fill 0.0 : {block}
        tile.store %zero, %sums[%i * 32, %j * 32] : {block} -> {padded}
      }}
      %graph = {str(graph).partition("= ")[2]}
      tile.launch (%step) in [9] {{
        %i, %j, %first, %end, %role = tile.entry %graph[%step] : {graph.result.type}
        %own = tile.load %x[%i * 32, %j * 32] : {given} -> {block}
        %above = tile.load %sums[%i * 32, %j * 32 + 32] : {padded} -> {block}
        %left = tile.load %sums[%i * 32 + 32, %j * 32] : {padded} -> {block}
        %both = tile.add %above, %left : {block}
        %all = tile.add %both, %own : {block}
        tile.store %all, %sums[%i * 32 + 32, %j * 32 + 32] : {block} -> {padded}
      }}
      func.return %sums : {padded}
    }}"""
    (x,) = normal((96, 96))
    expected = np.zeros((4, 32, 4, 32), np.float32)
    for i, j in np.ndindex(3, 3):
        expected[i + 1, :, j + 1] = (
            expected[i, :, j + 1] + expected[i + 1, :, j] + x.reshape(3, 32, 3, 32)[i, :, j]
        )
    np.testing.assert_array_equal(tilec.compile(source, target)(x), expected.reshape(128, 128))


@pytest.mark.slow
def test_a_large_ragged_run_time_mask_stays_within_the_chip(target):
    """Tiling an intermediate once took this launch past the number of circular buffers."""
    q, mask = np.zeros((12, 2000, 64), np.float32), np.ones((2000, 2000), bool)
    program = tilec.compile(tilec.attention, target, example_inputs=(q, q, q, mask))
    assert any("tiles are active" in remark.message for remark in program.remarks)
