"""Tensix's schedules on seeded ragged shapes: each is proved in full, is the one meant, and equals NumPy."""

import re

import numpy as np
import pytest
from ml_dtypes import bfloat16
from random_programs import check, random_program

import tilec
from tilec.api.accuracy import compare

pytestmark = pytest.mark.filterwarnings("error::tilec.support.diagnostics.CompilerWarning")


def target_for(seed):
    return ("wormhole", "blackhole")[seed % 2]


def run(function, oracle, shapes, seed, tolerance=2**-6, **options):
    rng = np.random.default_rng(seed)
    inputs = [rng.standard_normal(shape).astype(bfloat16) for shape in shapes]
    program = tilec.compile(function, target_for(seed), example_inputs=inputs, **options)
    result, expected = program.run(*inputs), oracle(*(x.astype(float) for x in inputs))
    np.testing.assert_allclose(
        result.outputs[0].astype(float), expected, atol=tolerance * abs(expected).max()
    )
    assert compare(program, inputs, result.outputs).ok
    return program, result.stats


def said(program, words):
    return any(words in remark.message for remark in program.remarks)


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def layer_norm(x, weight, bias):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * weight + bias


def windows(x, size, stride, padding, dilation=(1, 1), value=0):
    padded = np.pad(x, [(0, 0), *zip(padding, padding, strict=True), (0, 0)], constant_values=value)
    room = [padded.shape[1 + axis] - (size[axis] - 1) * dilation[axis] for axis in (0, 1)]
    starts = ((r * dilation[0], s * dilation[1]) for r, s in np.ndindex(*size))
    return [padded[:, r : r + room[0] : stride[0], s : s + room[1] : stride[1]] for r, s in starts]


@pytest.mark.parametrize("seed", range(8))
def test_convolutions_gather_their_patches(seed):
    rng = np.random.default_rng(seed)
    size, stride, dilation, padding = (
        rng.integers(*ends, 2).tolist() for ends in ((1, 4), (1, 3), (1, 3), (0, 3))
    )
    channels, image = (32, 64, 5, 40)[seed % 4], rng.integers(5, 12, 2)

    def oracle(x, w):
        taps = zip(windows(x, size, stride, padding, dilation), np.ndindex(*size), strict=True)
        return np.maximum(sum(tap @ w[:, r, s].T for tap, (r, s) in taps), 0)

    shapes = (1 + seed % 3, *image, channels), (rng.integers(1, 40), *size, channels)
    run(lambda x, w: np.maximum(tilec.conv2d(x, w, stride, padding, dilation), 0), oracle, shapes, seed)


def test_a_convolution_reads_its_input_from_dram_once_and_stores_no_padding():
    x, w = tilec.spec((2, 14, 14, 64), "bf16"), tilec.spec((64, 3, 3, 64), "bf16")
    program = tilec.compile(lambda x, w: tilec.conv2d(x, w, padding=1), example_inputs=(x, w))
    counts, (*_, product) = (estimate := program.estimate()).counts, estimate.launches
    planned = int(re.search(r"about ([\d,]+)", program.remarks[0].message)[1].replace(",", ""))
    assert 0.7 < planned / product.cycles < 1.4
    assert counts["dram_read_bytes"] == 2 * (np.prod(x.shape) + np.prod(w.shape))
    assert (counts["dram_write_bytes"], counts["launches"]) == (2 * np.prod(x.shape), 3)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(128, 28, 28, 128), (1, 1080, 1921, 32)])
def test_a_convolution_of_many_or_large_images_is_proved(shape):
    x, w = tilec.spec(shape, "bf16"), tilec.spec((64, 3, 3, shape[-1]), "bf16")
    program = tilec.compile(lambda x, w: tilec.conv2d(x, w, padding=1), example_inputs=(x, w))
    assert "noc.async_read_l1 %padding" in str(program.module)


@pytest.mark.parametrize("seed", range(3))
def test_pooling_makes_its_padding_in_place(seed):
    rng = np.random.default_rng(seed)
    stride, shape = rng.integers(1, 3, 2).tolist(), (2, *rng.integers(4, 11, 2), (32, 7, 70)[seed])

    def pool(x):
        first, *others = windows(-abs(x), (2, 3), stride, (1, 1), value=-np.inf)
        for tap in others:
            first = np.maximum(first, tap)
        return first

    assert run(pool, pool, [shape], seed, 0)[1].launches == 2


def shifted(x):
    return np.pad(x, [(0, 0), (1, 0), (0, 0), (0, 0)])[:, :-1]


def mixed(x, w):
    return x @ w[:, 0, 0].T if isinstance(x, np.ndarray) else tilec.conv2d(x, w)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, w: shifted(x) @ w[:, 0, 0].T,
        lambda x, w: shifted(x)[:, :, 1:].transpose(0, 3, 1, 2),
        lambda x, w: mixed(x, w).reshape(1, 4, 8, 4)[:, ::2, 1::2],
        lambda x, w: mixed(x, w).reshape(1, 4, 2, 16) + w[0, 0, 0, :16],
    ],
    ids=["product", "transpose", "narrower pixels", "wider pixels"],
)
def test_any_op_can_follow_patches(function):
    run(function, function, [(1, 4, 4, 32), (8, 1, 1, 32)], 0)


@pytest.mark.parametrize("seed", range(4))
def test_few_long_rows_are_split_over_cores(seed):
    rng = np.random.default_rng(seed)
    length = rng.integers(3100, 3500)
    shape, options = [(length,), (3, length), (2, 1, length), (33, length)][seed], {"grid": (2, 4)}
    for function, oracle, shapes in [
        (tilec.softmax, softmax, [shape]),
        (tilec.layer_norm, layer_norm, [shape, (length,), (length,)]),
    ][seed // 2 :][:1]:
        program, stats = run(function, oracle, shapes, seed, **options)
        assert said(program, "parts of each row") and stats.launches == 3


def test_a_split_reduction_is_no_narrower_than_a_whole_one():
    def peaks(x):
        return (x * x == (x * x).max(-1, keepdims=True)).sum(-1) > 0

    x = np.zeros((2, 3100), bfloat16)
    x[0, 3000], x[1, 5] = np.inf, 1.0078125
    assert tilec.compile(peaks, example_inputs=(x,), grid=(1, 4))(x).all()
    assert not np.isfinite(tilec.compile(softmax, example_inputs=(x,), grid=(1, 4))(x)[0]).any()


@pytest.mark.parametrize("approximate", [False, True])
def test_a_split_argmax_is_exact(approximate):
    def last(x):
        return x.argmax(-1)

    assert said(
        run(last, last, [(2, 3301)], 0, 0, approximate=approximate, grid=(2, 2))[0], "parts of each row"
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_keys_of_few_queries_are_split_over_cores(seed):
    rng = np.random.default_rng(seed)
    keys, queries, depth = rng.integers(256, 500), (1, 5)[seed // 2], rng.integers(8, 50)

    def mask(q):
        return np.arange(keys) <= abs(q[0, 0, :1]) * 100 if seed % 3 == 0 else None

    def oracle(q, k, v):
        scores = q @ k.repeat(2, 0).swapaxes(1, 2) / np.sqrt(depth)
        return softmax(scores if mask(q) is None else np.where(mask(q), scores, -np.inf)) @ v.repeat(2, 0)

    def attend(q, k, v):
        return tilec.attention(q, k, v, mask(q.astype(np.float32)))

    shapes = (4, queries, depth), (2, keys, depth), (2, keys, depth)
    assert said(run(attend, oracle, shapes, seed, grid=(2, 6))[0], "splits its keys")


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "is_causal"), [(0, True), (1, False)])
def test_neighbouring_cores_share_their_keys(seed, is_causal):
    length = np.random.default_rng(seed).integers(130, 160)
    seen = np.tri(length, dtype=bool) | (not is_causal)

    def oracle(q, k, v):
        return softmax(np.where(seen, q @ k.repeat(2, 0).swapaxes(1, 2) / np.sqrt(32), -np.inf)) @ v.repeat(
            2, 0
        )

    def attend(q, k, v):
        return tilec.attention(q, k, v, (lambda query, key: key <= query) if is_causal else None)

    shapes = (4, length, 32), (2, length, 32), (2, length, 32)
    shared, apart = (run(attend, oracle, shapes, seed, block=(32, 32, 32), grid=(1, n))[1] for n in (4, 1))
    assert shared.launches == 1 and shared.dram_read_bytes < 0.7 * apart.dram_read_bytes


def test_launches_that_agree_on_rows_keep_them_in_shards():
    def layers(x, w):
        return np.tanh(np.tanh(x @ w / 8) @ w / 8) @ w

    assert (
        str(run(layers, layers, [(4001, 64), (64, 64)], 0)[0]).count(
            "tile.alloc : tensor<4001x64xbf16, #tile.placed<tiled, l1, height"
        )
        == 2
    )


@pytest.mark.parametrize("seed", range(2))
def test_a_weight_streams_from_its_banks(seed):
    rng = np.random.default_rng(seed)
    m, n, k = rng.integers(1, 33), rng.integers(1100, 1500), rng.integers(500, 700)
    x, w, y = f"tensor<{m}x{k}xbf16>", f"tensor<{k}x{n}xbf16, #tile.tiled>", f"tensor<{m}x{n}xbf16>"
    source = f"""func.func @main(%x: {x}, %w: {w} {{tile.weight = "w"}}) -> {y} {{
      %y = tile.matmul %x, %w : {x}, {w} -> {y}
      func.return %y : {y}
    }}"""
    program, _ = run(source, np.matmul, [(m, k), (k, n)], seed)
    assert said(program, "beside each bank") and "dram, width" in str(program)


@pytest.mark.parametrize("seed", range(2))
def test_heads_stay_in_tiles_and_in_l1(seed):
    def heads(x, w):
        split = np.tanh(x @ w / 8).reshape(3, -1, 2, 64).transpose(0, 2, 1, 3)
        return (split @ w[:, :64]).transpose(0, 2, 1, 3).reshape(3, -1, 128) @ w.T

    shapes = (3, 57 + 40 * seed, 64), (64, 128)
    program, stats = run(heads, heads, shapes, seed)
    assert stats.dram_write_bytes == 2 * np.prod(shapes[0])
    assert "placed<l1>" not in str(program)


def test_a_tensor_that_l1_cannot_hold_stays_in_dram_with_a_remark():
    def twice(x, w):
        return np.tanh(x @ w) @ w

    specs = tilec.spec((400_000, 128), "bf16"), tilec.spec((128, 128), "bf16")
    program = tilec.compile(twice, example_inputs=specs, verify=False)
    assert said(program, "stays in DRAM: it needs 1,601,536 bytes") and "placed" not in str(program)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_approximate_layers_are_near_and_faster(seed):
    rows, width = np.random.default_rng(seed).integers(40, 330, 2)

    def causal(x):
        return softmax(np.where(np.tri(rows, dtype=bool), x @ x.T / 16, -np.inf)) @ x

    function, oracle, shapes = [
        (tilec.softmax, softmax, [(rows, width)]),
        (tilec.layer_norm, layer_norm, [(rows, width), (width,), (width,)]),
        (lambda x: tilec.attention(x, x, x, lambda q, k: k <= q, 1 / 16), causal, [(rows, 40)]),
        (tilec.gelu, lambda x: x / (1 + np.exp(-1.702 * x)), [(rows, width)]),
    ][seed]
    exact, fast = (
        run(function, oracle, shapes, seed, 2**-4, approximate=it, grid=(1, 2))[0] for it in (False, True)
    )
    assert fast.estimate().cycles < 0.7 * exact.estimate().cycles


@pytest.mark.filterwarnings("ignore::tilec.support.diagnostics.CompilerWarning")
@pytest.mark.parametrize("seed", range(12))
def test_approximate_random_programs_stay_within_their_bounds(seed):
    check(random_program(seed, ("bf16",), max_elements=1500), target_for(seed), approximate=True)


def test_an_approximate_norm_of_rows_that_crowd_l1():
    run(tilec.layer_norm, layer_norm, [(2, 4700), (4700,), (4700,)], 0, 2**-5, approximate=True, grid=(1, 1))


@pytest.mark.parametrize(("target", "dtype"), [("pto", np.float16), ("trn2", bfloat16), ("trn2", np.float16)])
def test_the_other_families_take_approximate(target, dtype):
    def layer(x):
        return tilec.gelu(tilec.attention(x, x, x, lambda q, k: abs(q - k - 9) < 9))

    x = np.random.default_rng(0).standard_normal((70, 16)).astype(dtype)
    program = tilec.compile(
        layer, target, example_inputs=(x,), approximate=True, block=(32, 32, 32), api="pto-isa"
    )
    np.testing.assert_allclose(program(x).astype(float), layer(x.astype(float)), atol=0.06)
