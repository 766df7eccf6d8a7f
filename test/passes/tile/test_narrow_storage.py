"""8-bit weights take one byte each in DRAM, and activations what their option says."""

import ml_dtypes
import numpy as np
import pytest

import tilec
from tilec.api.accuracy import compare

TARGETS = ["wormhole", "blackhole", "pto", "trn2"]
DTYPES = [np.int8, np.uint8, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
USES = {
    "product": lambda x, w, ids: x @ w.astype(x.dtype),
    "transposed": lambda x, w, ids: (w.T[1:].astype(x.dtype) @ x.T) * 0.5,
    "row": lambda x, w, ids: x * w[:, 3].astype(x.dtype),
    "table": lambda x, w, ids: w[ids].astype(x.dtype),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("dtype", "wide"), [*zip(DTYPES, [ml_dtypes.bfloat16, *[np.float32] * 3], strict=True)]
)
def test_every_code_is_decoded_exactly(dtype, wide, target):
    codes = np.arange(256, dtype=np.uint8).view(dtype).reshape(8, 32)
    program = tilec.compile(lambda w: w.astype(wide), target, example_inputs=(codes,))
    result = program.run(codes)
    np.testing.assert_array_equal(*result.outputs, codes.astype(wide), strict=True)
    assert result.stats.dram_read_bytes == codes.size


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("seed", "use"), [*enumerate(USES)])
def test_weights_stay_narrow(seed, use, target):
    rng = np.random.default_rng([seed, TARGETS.index(target)])
    dtype, wide = rng.choice(DTYPES), rng.choice([np.float32, ml_dtypes.bfloat16])
    rows, depth, columns = rng.integers(5, 80, 3)
    x, ids = rng.integers(-2, 3, (rows, depth)).astype(wide), rng.integers(0, depth, 3, np.int32)
    w = rng.integers(0 if dtype is np.uint8 else -4, 4, (depth, columns)).astype(dtype)
    program = tilec.compile(USES[use], target, example_inputs=(x, w, ids))
    np.testing.assert_array_equal(program(x, w, ids), USES[use](x, w, ids))
    assert program.function.args[1].type.element_type.bitwidth == 8
    assert program.run(x, w, ids).stats.dram_write_bytes < 4 * w.size or use != "table"


@pytest.mark.parametrize("target", TARGETS)
def test_nothing_is_computed_in_fp8(target):
    w = np.ones((4, 4), ml_dtypes.float8_e4m3fn)
    with pytest.raises(tilec.Error, match="gives f8E4M3FN, which is only for storage"):
        tilec.compile(lambda w: (w * w).astype(np.float32), target, example_inputs=(w,))
    with pytest.raises(tilec.Error, match="only for storage") as raised:
        tilec.compile(lambda x: x.astype(w.dtype), target, example_inputs=(w.astype(np.float32),))
    assert "round the result on the host" in str(raised.value)


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("activations", "bits"), [("bf16", 8), ("bfp8_b", 6)])
def test_narrow_activations_move_fewer_bytes_and_stay_within_their_bounds(activations, bits, target):
    def layers(x, w):
        return np.tanh(np.tanh(x @ w / 8) @ w / 8) @ w

    x, w = np.random.default_rng(0).standard_normal((2, 70, 70), np.float32)
    wide, narrow = (
        tilec.compile(layers, target, example_inputs=(x, w), activations=it, grid=(2, 2))
        for it in (None, activations)
    )
    before, after = wide.run(x, w), narrow.run(x, w)
    assert after.stats.launches == before.stats.launches
    assert after.stats.dram_write_bytes < 0.7 * before.stats.dram_write_bytes
    np.testing.assert_allclose(
        *after.outputs, expected := layers(x, w), atol=2**-bits * 2 * abs(expected).max()
    )
    assert compare(narrow, (x, w), after.outputs).ok
    assert "hole" in target or not compare(wide, (x, w), after.outputs).ok


@pytest.mark.parametrize("other", [lambda h: h.reshape(8, 512), lambda h: h > 0.5, lambda h: h.argmax(1)])
def test_an_activation_that_anything_else_reads_is_not_rounded(other):
    def both(x, w):
        return (h := np.tanh(x)) @ w, other(h)

    x, w = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
    wide, narrow = (
        tilec.compile(both, example_inputs=(x, w), activations=it)(x, w) for it in (None, "bfp4_b")
    )
    np.testing.assert_array_equal(narrow[1], wide[1])


@pytest.mark.parametrize("target", ["wormhole", "pto"])
def test_the_values_of_masked_attention_are_no_activation(target):
    def attend(q, k, v):
        return tilec.attention(q, k, v, lambda query, key: key < 40)

    inputs = tuple(np.random.default_rng(0).standard_normal((3, 64, 64), np.float32))
    program = tilec.compile(attend, target, example_inputs=inputs, activations="bfp4_b")
    assert compare(program, inputs, [program(*inputs)]).ok
