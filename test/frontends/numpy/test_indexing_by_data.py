"""Gathers, scatters and orderings equal NumPy's on every family, and an index out of range is a fault."""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from neuroncore import assert_matches, normal

import tilec

TARGETS = ["reference", "wormhole", "pto", "trn2"]
X, TABLE = normal(5, 37), normal(50, 40)
IDS = np.array([[3, 49, 0], [-1, 7, 7]], np.int32)
COLUMNS = np.random.default_rng(0).integers(0, 37, (5, 3), np.int32)


def assigned(x, key, value):
    (x := x.copy())[key] = value
    return x


def with_ties():
    x = np.round(X)
    x[1, 4] = x[1, 9] = np.nan
    x[2] = -np.inf
    return x


CASES = {
    "embedding": (lambda table, ids: table[ids] * 2, TABLE.astype(bfloat16), IDS),
    "take": (lambda table, ids: np.take(table, ids * 2, 1, mode="clip"), TABLE, IDS),
    "constant indices": (lambda x: (x[[4, 0, 0]], x[:, np.arange(37) % 5 == 1]), X),
    "middle axis": (lambda x, at: x.reshape(5, 10, 40)[1:, at % 10, 3:], TABLE, IDS),
    "two arrays": (lambda x, at: x.reshape(5, 10, 40)[at % 5, :, at % 7], TABLE, IDS),
    "along an axis": (lambda x, at: np.take_along_axis(x, at, 1), X, COLUMNS),
    "integers": (lambda x, at: x[at % 5], (X * 5e8).astype(np.int32), IDS),
    "rows assigned": (lambda x, at: assigned(x, at, x[:6].reshape(2, 3, 40) + 1), TABLE, IDS),
    "elements assigned": (lambda x, at: assigned(x, (np.arange(5)[:, None], at), 9), X, COLUMNS),
    "strides assigned": (lambda x: assigned(x, np.s_[::2, 30:2:-9], x[:3, :4]), X),
    "arg extremes": (lambda x: (x.argmax(1), x.argmin(0), np.argmax(x[3:])), with_ties()),
    "sorting": (lambda x: (np.sort(x), np.argsort(x, 0, kind="stable")), with_ties()),
    "scans": (lambda x: (x.cumsum(1), x[:, :7].prod(1), np.cumprod(x, 0)), np.round(X * 2)),
    "windows": (lambda x: np.lib.stride_tricks.sliding_window_view(x, (2, 3))[::2, ::3].max((2, 3)), X),
}


def as_list(results):
    return list(results) if isinstance(results, tuple) else [results]


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", CASES)
def test_equals_numpy(name, target):
    function, *inputs = CASES[name]
    program = tilec.compile(function, target, example_inputs=inputs)
    for actual, expected in zip(program.run(*inputs).outputs, as_list(function(*inputs)), strict=True):
        np.testing.assert_array_equal(actual.astype(float), expected.astype(float), strict=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["embedding", "middle axis", "along an axis", "rows assigned"])
def test_the_emitted_nki_equals_numpy(name):
    function, *inputs = CASES[name]
    assert_matches(tilec.compile(function, "trn2", example_inputs=inputs), inputs, [function(*inputs)], 0)


@pytest.mark.parametrize("k", [2, 9], ids=["by rounds", "by ranks"])
@pytest.mark.parametrize("target", TARGETS)
def test_top_k(target, k):
    x = np.round(X * 3)
    values, indices = tilec.jit(lambda x: tilec.top_k(x, k), target=target)(x)
    np.testing.assert_array_equal(indices, np.argsort(-x, kind="stable")[:, :k])
    np.testing.assert_array_equal(values, -np.sort(-x)[:, :k])


@pytest.mark.parametrize("target", TARGETS)
def test_an_index_out_of_range_is_a_fault_at_its_line(target):
    def lookup(table, ids):
        return table[ids]

    program = tilec.compile(lookup, target, example_inputs=(TABLE, IDS))
    program.run(*program.random_inputs())
    for index in (50, -51, 2**31 - 1):
        with pytest.raises(tilec.Error) as raised:
            program(TABLE, assigned(IDS, (1, 1), index))
        assert raised.value.kind == "index-out-of-range"
        assert raised.value.position.line == lookup.__code__.co_firstlineno + 1


def step(cache, at, row):
    cache[:, at] = row
    return cache


@pytest.mark.parametrize("target", TARGETS[1:])
def test_a_donated_cache_is_not_copied(target):
    inputs = normal(2, 64, 32), np.array([41], np.int32), normal(2, 1, 32)
    kept, written = inputs[0].copy(), []
    for donate in ((), (0,)):
        result = tilec.compile(step, target, example_inputs=inputs, donate=donate).run(*inputs)
        np.testing.assert_array_equal(result.outputs[0], step(kept.copy(), *inputs[1:]))
        np.testing.assert_array_equal(inputs[0], kept)
        written.append(result.stats.dram_write_bytes)
    assert written[0] > kept.nbytes > 32 * written[1]


def test_only_an_input_can_be_donated():
    with pytest.raises(tilec.Error, match="no input 3 to donate"):
        tilec.compile(np.negative, example_inputs=[X], donate=3)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda x, i: x[np.array([True, False])], {}, "a mask of 2 cannot index axis 0, of size 40"),
        (lambda x, i: x[np.zeros(40, bool)], {}, "this index selects nothing"),
        (lambda x, i: np.take(x, i, mode="warp"), {}, "did you mean 'wrap'"),
        (lambda x, i: x[i, i], {"dest": "bf16"}, "these integers may pass 256"),
    ],
)
def test_an_index_that_would_pick_other_elements_is_refused(function, options, message):
    with pytest.raises(tilec.Error, match=message):
        tilec.compile(
            function, example_inputs=(np.ones((40, 40), np.float32), np.ones(2, np.uint8)), **options
        )
