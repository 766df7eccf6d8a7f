"""What `tilec run` calls a mismatch: wrong outputs fail, however small, and right programs pass."""

from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16
from oracles import normal
from random_programs import random_program

import tilec
from tilec.api.accuracy import Expectation, compare, difference
from tilec.support.diagnostics import CompilerWarning

HERE = Path(__file__).parent


def run(function, inputs, target="wormhole", **options):
    """What is expected of a program, and its outputs, which pass."""
    program = tilec.compile(function, target, example_inputs=inputs, **options)
    expectation, outputs = Expectation(program, inputs), program.run(*inputs).outputs
    comparison = expectation.compare(outputs)
    assert comparison.ok, comparison
    return expectation, outputs


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


def planted_faults(output):
    """Each fault that changes `output` by more than a tenth of its mean magnitude, somewhere."""
    rows = output.astype(float).reshape(-1, output.shape[-1] if output.ndim > 1 else 1)
    mean, smallest = np.abs(rows).mean(), np.unravel_index(np.abs(rows).argmin(), rows.shape)
    unlike = np.abs(rows - rows[0]).max(1).argmax()
    faults = {
        "inverted": -rows,
        "zeroed": rows * 0,
        "one small element changed": changed(rows, smallest, rows[smallest] + mean / 8),
        "rows swapped": changed(rows, [0, unlike], rows[[unlike, 0]]),
    }
    faults = {name: each.reshape(output.shape).astype(output.dtype) for name, each in faults.items()}
    return {name: each for name, each in faults.items() if np.abs(each - output).max() > mean / 10}


@pytest.mark.parametrize("seed", range(24))
def test_planted_faults_fail_on_random_programs(seed):
    target = ("wormhole", "pto", "trn2")[seed % 3]
    case = random_program(seed, (("f32",), ("f32", "bf16", "f16"))[seed % 2])
    expectation, outputs = run(case.function, case.inputs, target)
    for position, output in enumerate(outputs):
        faults = planted_faults(output)
        assert len(faults) >= 3
        for name, wrong in faults.items():
            comparison = expectation.compare([*outputs[:position], wrong, *outputs[position + 1 :]])
            assert not comparison.ok, f"{name} passes in output {position} of\n{case}"


@pytest.mark.parametrize("options", [{}, {"dest": "bf16"}])
def test_an_inverted_mask_fails(options):
    expectation, (mask,) = run(lambda x, y: np.where(x > y, 1, 0), normal((64, 64), (64, 64)), **options)
    assert expectation.compare([1 - mask]).failures > 0.97 * mask.size


@pytest.mark.parametrize(
    "decide",
    [lambda x: x >= 3, lambda x: x == 3, lambda x: x.astype(np.int32), lambda x: np.where(x < 3, x, -x)],
)
def test_a_near_tie_is_undecided_at_that_element_only(decide):
    x = np.array([30, 35, 25], np.float32)
    expectation, _ = run(lambda x: decide(x * np.float32(0.1)), [x], "pto")
    for tie in np.float32([2.9999998, 3, 3.0000002]):
        assert expectation.compare([decide(np.float32([tie, 3.5, 2.5]))]).ok
    assert expectation.compare([decide(np.float32([3, 3, 3]))]).failures >= 1


def test_a_tie_of_exact_values_is_decided():
    x = np.arange(4, dtype=np.float32)
    expectation, _ = run(lambda x: x * 2 + 1 > 3, [x])
    assert expectation.compare([x >= 1]).worst.index == (1,)
    assert not expectation.compare([x >= 1]).ok


def test_a_large_element_hides_no_small_one():
    a, b = normal((300, 64), (64, 200))
    a[0] *= 1e6
    expectation, (same, product) = run(lambda a, b: (a, a @ b), (a, b))
    comparison = expectation.compare([same, changed(product, (299, 7), product[299, 7] + 0.25)])
    worst = comparison.worst
    assert (comparison.failures, worst.output, worst.index) == (1, 1, (299, 7))
    assert (worst.got, worst.expected) == pytest.approx((product[299, 7] + 0.25, a[299] @ b[:, 7]), 1e-4)
    assert 0.01 < worst.bound < 0.25


def test_integers_must_be_equal():
    source = "func.func @main(%x: tensor<2xi64>) -> tensor<2xi64> { func.return %x : tensor<2xi64> }"
    expectation, (output,) = run(source, [np.array([2**60, 0])], "reference")
    assert expectation.compare([changed(output, 0, 2**60 + 1)]).failures == 1


def test_specials_must_match():
    x = np.array([0, -1, 1], np.float32)
    expectation, _ = run(np.log, [x], "pto")
    for wrong in ([np.inf, np.nan, 0], [-np.inf, 0, 0], [-np.inf, np.inf, 0], [-np.inf, np.nan, np.nan]):
        assert expectation.compare([np.float32(wrong)]).failures == 1
    assert difference(np.array([np.inf, np.nan, 5]), np.array([np.inf, np.nan, 4])) == (1, 0.25)
    assert difference(np.array([0.0, 4]), np.array([np.nan, 4])) == (np.inf, np.inf)


def test_tensix_may_flush_a_denormal_and_pack_nan_as_infinity():
    run(lambda x: (np.log(x + 1), x * 1e30), [np.array([1e-39, -2, 1], bfloat16)])


def test_cancellation_is_allowed_for_but_a_wrong_answer_is_not():
    a, b = normal((1, 64), (64, 1))
    a[0, 0] -= (a @ b).item() / b[0, 0] - 1e-3
    program = tilec.compile(np.matmul, example_inputs=(a, b))
    output = program(a, b)
    assert not compare(program, (a, b), [output], tolerance=2**-7).ok
    assert compare(program, (a, b), [output]).ok
    assert not compare(program, (a, b), [output + 0.2]).ok


def test_a_tolerance_is_a_fraction_of_the_largest_magnitude():
    x = np.array([100, 1], np.float32)
    program = tilec.compile(np.abs, "pto", example_inputs=[x])
    assert compare(program, [x], [x + 0.9], tolerance=0.01).ok
    assert compare(program, [x], [x + 1.1], tolerance=0.01).failures == 2


def test_the_erratum_fails():
    products = np.load(HERE / "interpreter/tensix/Inputs/ttsim_matmul.npz")
    inputs = products["fault_a"], products["fault_b"]
    run(np.matmul, inputs, exact=True)
    with pytest.warns(CompilerWarning, match="erratum"):
        program = tilec.compile(np.matmul, example_inputs=inputs, exact=True, fidelity="hifi4")
    comparison = compare(program, inputs, [program(*inputs)])
    assert (comparison.failures, comparison.worst.index) == (1, (18, 9))


def layers(x, w):
    for _ in range(6):
        h = tilec.layer_norm(x, w[0], w[1], 1e-5)
        x = x + tilec.gelu(tilec.attention(h, h, h, mask=lambda q, k: (q >= 8) & (k <= q)) @ w / 8)
    return x


HARD = {
    "biased products": (lambda x, w: (abs(x) @ abs(w)).mean(), (32, 256), (256, 32)),
    "like terms": (lambda x: (x * 0 + 0.1).sum(-1), (2, 4096)),
    "softmax": (lambda x: tilec.softmax(3 * x), (32, 256)),
    "offset norm": (lambda x, w: tilec.layer_norm(x + 4, w, w, 1e-5), (32, 256), (256,)),
    "convolution": (lambda x, w: tilec.conv2d(np.tanh(x), w, 1, 1), (1, 5, 5, 8), (8, 3, 3, 8)),
    "poles and gates": (lambda x, w: x / (x @ w) + (x * (x @ w > 0)) @ w, (64, 32), (32, 32)),
}


@pytest.mark.parametrize(
    ("target", "dtype", "options"),
    [
        ("wormhole", np.float32, {"exact": True}),
        ("blackhole", bfloat16, {"fidelity": "lofi", "dest": "bf16"}),
        ("trn2", np.float16, {}),
    ],
)
@pytest.mark.parametrize("name", HARD)
def test_right_programs_pass_and_inverted_ones_do_not(name, target, dtype, options):
    function, *shapes = HARD[name]
    expectation, (output,) = run(function, [x.astype(dtype) for x in normal(*shapes)], target, **options)
    assert not expectation.compare([-output]).ok


@pytest.mark.parametrize("format", ["bfp8_b", "bfp4_b"])
def test_block_formats_round_beside_the_largest_neighbour(format):
    plain, packed = "tensor<32x40xf32>", f"tensor<32x40xf32, #tile.tiled<{format}>>"
    source = f"""func.func @main(%x: {plain}) -> {packed} {{
      %y = tile.tilize %x : {plain} -> {packed}
      func.return %y : {packed}
    }}"""
    (x,) = normal((32, 40))
    x[0, 0] = 1000
    expectation, (output,) = run(source, [x])
    assert not output[0, 1:16].any()
    assert not expectation.compare([changed(output, (0, slice(16, 32)), 0)]).ok


def test_bounds_stop_growing_in_a_deep_model():
    inputs = [x.astype(bfloat16) for x in normal((32, 64), (64, 64))]
    expectation, (output,) = run(layers, inputs, "trn2")
    assert not expectation.compare([output]).doubt
    assert expectation.compare([output * 0]).failures > output.size / 4


def test_a_wholly_different_element_never_passes_in_silence():
    def one_hot(x, y):
        return ((scores := x @ y) == scores.max(1, keepdims=True)).astype(np.float32)

    inputs = list(np.random.default_rng(0).standard_normal((2, 64, 64), np.float32))
    program = tilec.compile(one_hot, "trn2", example_inputs=inputs)
    expectation = Expectation(program, inputs)
    assert expectation.compare([one_hot(*inputs)]).doubt is None
    assert "64 of 4,096 elements are far" in expectation.compare([np.zeros((64, 64), np.float32)]).doubt


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("function", "x"),
    [(lambda x: np.isinf(x * x), np.float16(300)), (lambda x: np.exp(x) / (1 + np.exp(x)), np.float32(100))],
)
def test_numpys_own_answer_passes_after_an_overflow(function, x):
    inputs = [np.full((4, 4), x)]
    program = tilec.compile(function, "trn2", example_inputs=inputs)
    assert Expectation(program, inputs).compare([function(*inputs)]).ok
