"""Masks, orders, split-K and convolution, run at the block level against NumPy written here."""

import numpy as np
import pytest
from block_targets import LIMITS, to_blocks, use_limits
from oracles import MASKS, attention, conv2d, dense_mask, normal

import tilec
from tilec.support.options import ORDERS


@pytest.fixture(params=LIMITS, autouse=True)
def limits(request, monkeypatch):
    use_limits(monkeypatch, request.param)
    return LIMITS[request.param]


def run(function, *inputs, **options):
    return to_blocks(function, inputs, **options).run(*inputs)


def assert_close(result, expected):
    np.testing.assert_allclose(result.outputs[0], expected, rtol=1e-4, atol=1e-4, equal_nan=False)


@pytest.mark.parametrize("mask", [None, *MASKS])
@pytest.mark.parametrize("queries, keys", [(64, 96), (70, 45), (1, 33)])
def test_attention(mask, queries, keys):
    q, k, v = normal((2, queries, 8), (2, keys, 8), (1, keys, 5))
    result = run(lambda q, k, v: tilec.attention(q, k, v, mask=MASKS.get(mask)), q, k, v)
    assert_close(result, attention(q, k, v, dense_mask(MASKS.get(mask), queries, keys)))


@pytest.mark.parametrize("at_run_time", [False, True])
def test_values_that_no_query_sees_may_be_nan(at_run_time):
    q, k, v = normal((70, 8), (100, 8), (100, 8))
    mask = dense_mask(lambda q, k: (k <= q) & (k % 7 != 3) & (q != 5), 70, 100)
    expected = attention(q, k, v, mask)
    k[~mask.any(0)] = v[~mask.any(0)] = np.nan
    if at_run_time:
        result = run(tilec.attention, q, k, v, mask)
    else:
        result = run(lambda q, k, v: tilec.attention(q, k, v, mask), q, k, v)
    assert_close(result, expected)
    assert not result.outputs[0][5].any()


def test_speculative_tiles_are_skipped_where_the_target_reads_flags(limits):
    q, k, v = normal(*[(128, 8)] * 3)
    sparse, dense = (
        run(tilec.attention, q, k, v, dense_mask(mask, 128, 128), block=(32, 32, 32)).stats.matmul_macs
        for mask in (lambda q, k: q // 32 == k // 32, None)
    )
    assert sparse * (4 if limits.reads_flags else 1) == dense


@pytest.mark.parametrize(
    "order, split_k, k", [*zip(ORDERS, (1, 2, 3, 9, 1, 2), (40, 128, 130, 70, 64, 100), strict=True)]
)
def test_order_and_split_k_with_an_epilogue(order, split_k, k):
    a, b, bias = normal((2, 70, k), (k, 45), (45,))
    result = run(
        lambda a, b, bias: np.tanh(a @ b + bias), a, b, bias, order=order, split_k=split_k, block=(32,) * 3
    )
    assert_close(result, np.tanh(a @ b + bias))


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("split_k, at_run_time", [(1, False), (2, False), (2, True)])
def test_masked_matmul(mask, split_k, at_run_time):
    a, b = normal((70, 100), (100, 45))
    kept = dense_mask(MASKS[mask], 70, 45)
    if at_run_time:
        result = run(tilec.matmul, a, b, kept, split_k=split_k)
    else:
        result = run(lambda a, b: tilec.matmul(a, b, mask=MASKS[mask]), a, b, split_k=split_k)
    assert_close(result, np.where(kept, a @ b, 0))


@pytest.mark.parametrize("options", [{}, {"order": "hilbert"}, {"split_k": 2}])
@pytest.mark.parametrize("stride, padding, taps", [(1, 0, 3), (2, 1, 3), (3, 2, 1)])
def test_convolution_with_an_epilogue(stride, padding, taps, options):
    x, w = normal((2, 5, 37, 70), (33, taps, taps, 70))
    result = run(lambda x, w: np.maximum(tilec.conv2d(x, w, stride, padding), 0), x, w, **options)
    assert_close(result, np.maximum(conv2d(x, w, stride, padding), 0))


def test_the_tables_of_a_causal_mask_grow_with_its_length():
    def size(length):
        x = tilec.spec((length, 64), np.float32)
        return len(
            str(
                tilec.compile(
                    lambda x: tilec.attention(x, x, x, tilec.ttg.causal()), "pto", example_inputs=(x,)
                )
            )
        )

    assert size(8192) < 4 * size(2048)
