"""Everything else that a launch can hold, against NumPy."""

import random

import numpy as np
import pytest
from random_launches import RandomLaunch
from random_programs import check, random_program
from tensix_programs import CHIPS, compile_op, normal, only_launch, spell

import tilec


@pytest.mark.parametrize("seed", range(10))
def test_random_launches_equal_the_reference(seed):
    launch, draw = RandomLaunch(seed, steps=1 + seed % 5), random.Random(seed)
    options = {"opt": int(seed % 3 > 0), "dest": draw.choice(("f32", "f32", "bf16")), "grid": (2, 2)}
    launch.check(tilec.compile(launch.source, CHIPS[seed % 2], **options))


@pytest.mark.parametrize("seed", range(4))
def test_random_programs_equal_numpy(seed):
    check(random_program(seed), CHIPS[seed % 2], grid=(2, 2))


def run(function, *inputs, **options):
    program = tilec.compile(function, example_inputs=inputs, **options)
    return program, program.run(*inputs)


def test_f32_work_never_passes_through_tf32():
    def function(x, row):
        return (np.exp(x) * row - x.max(1, keepdims=True)).T, x.max(0), np.abs(x).sum(1)

    inputs = normal((70, 45)), normal((45,), seed=1)
    for actual, wanted in zip(run(function, *inputs, grid=(1, 2))[1].outputs, function(*inputs), strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=2e-6, atol=2e-6)


def test_select_takes_negative_zero_for_false_and_leaks_nothing():
    x = np.array([[-0.0, 0.0, 2.0]], np.float32)
    others = np.array([[np.nan, np.inf, 5.0]], np.float32)
    types = [spell(x.shape)] * 2
    arguments = ", ".join(f"%{name}: {type}" for name, type in zip("ab", types, strict=True))
    body = f"%c = tile.select %a, %b, %a : {types[0]}\nfunc.return %c : {types[0]}"
    program = tilec.compile(f"func.func @main({arguments}) -> {types[0]} {{\n{body}\n}}")
    np.testing.assert_array_equal(program(x, others), [[0, 0, 5]])


@pytest.mark.parametrize("shape", [(32, 32), (20, 45)])
def test_softmax_down_the_columns_of_a_block_format(shape):
    """https://github.com/tenstorrent/tt-metal/pull/40217"""
    type, x = spell(shape, "f32", "tiled<bfp8_b>"), np.round(normal(shape) * 8) / 8
    expected = np.exp(x) / np.exp(x).sum(0)
    np.testing.assert_allclose(compile_op("softmax %a axis 0", [type], type)(x), expected, atol=2**-7)


@pytest.mark.parametrize(("width", "element"), [(8200, "bf16"), (4096, "f32")])
def test_a_wide_layer_norm_reads_its_input_once(width, element):
    x, weight, bias = (normal(shape, element, seed) for seed, shape in enumerate([(64, width), width, width]))
    _, result = run(lambda *inputs: tilec.layer_norm(*inputs, 1e-5), x, weight, bias, grid=(1, 1))
    wide = x.astype(float)
    expected = (wide - wide.mean(1, keepdims=True)) / wide.std(1, keepdims=True) * weight + bias
    np.testing.assert_allclose(result.outputs[0].astype(float), expected, rtol=2**-7, atol=2**-7)
    assert result.stats.launches == 1
    assert result.stats.dram_read_bytes + result.stats.dram_write_bytes <= 1.1 * 2 * x.nbytes


def test_more_blocks_than_a_core_has_buffers():
    count, block = 40, spell((32, 32))
    tensor = spell((32, 32 * count), "f32", "tiled")
    lines = [f"%x{n} = tile.load %x[0, {32 * n}] : {tensor} -> {block}" for n in range(count)]
    lines += [f"%s{n} = tile.add %{'s' if n > 1 else 'x'}{n - 1}, %x{n} : {block}" for n in range(1, count)]
    lines.append(f"tile.store %s{count - 1}, %y[0, 0] : {block} -> {block}")
    launch = "\n".join(["tile.launch (%i) in [1] {", *lines, "}"])
    program = tilec.compile(
        f"func.func @main(%x: {tensor}) -> {block} {{ %y = tile.alloc : {block} {launch} func.return %y : {block} }}"
    )
    x = normal((32, 32 * count))
    np.testing.assert_allclose(program(x), x.reshape(32, count, 32).sum(1), atol=1e-5)
    assert len(only_launch(program).buffers) <= 16
