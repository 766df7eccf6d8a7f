"""Programs lowered for Ascend, proved, and run against NumPy."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from random_launches import oversized_launch
from random_programs import check, random_program

import tilec
from tilec.api.accuracy import compare

EXAMPLES = Path(__file__).parents[4] / "examples" / "pto"
RANDOM = np.random.default_rng(0)
each_chip = pytest.mark.parametrize("chip", ["a2a3", "a5"])


def run(function, *inputs, target="a2a3", **options):
    program = tilec.compile(function, target, example_inputs=inputs, **options)
    result = program.run(*inputs)
    assert compare(program, inputs, result.outputs).ok
    return program, result


def halves(*shape):
    return RANDOM.normal(size=shape).astype(np.float16)


@each_chip
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("dtypes", [("f32", "f16", "bf16"), ("i32", "i8")], ids=["floats", "integers"])
def test_random_programs(dtypes, seed, chip):
    check(random_program(seed + 1 + 2 * (chip == "a5"), dtypes=dtypes), chip, grid=(1, 2))


def test_blocks_of_any_size_in_small_buffers():
    case = oversized_launch(0)
    program = tilec.compile(case.source, tilec.chip("a2a3", buffers={"vec": 32768, "acc": 8192}))
    case.check(program)
    assert str(tilec.compile(str(program))) == str(program)


@each_chip
def test_integers_wrap_and_floats_saturate(chip):
    def narrow(words, floats):
        return *(words.astype(each) for each in (np.int8, np.uint8, np.int16)), floats.astype(np.int8)

    words = np.array([[-(2**31), -32769, -129, -128, -1, 0, 127, 128, 255, 256, 70000, 2**31 - 1]], np.int32)
    floats = np.array([[-1e30, -128.9, -1.9, np.nan, 127.9, np.inf]], np.float32)
    *wrapped, saturated = tilec.compile(narrow, chip, example_inputs=(words, floats))(words, floats)
    for actual in wrapped:
        np.testing.assert_array_equal(actual, words.astype(actual.dtype))
    np.testing.assert_array_equal(saturated, [[-128, -128, -1, 0, 127, 127]])


def test_a_matmul_is_staged_and_leaves_from_the_accumulator():
    program, result = run(np.matmul, halves(130, 300), halves(300, 40), grid=(2, 1))
    assert result.stats.dram_write_bytes == 130 * 40 * 2
    assert "pto.kernel (%core) in [2]" in str(program) and " v " not in str(program)
    assert "pto.kernel (%core) in [1]" in str(run(np.matmul, halves(130, 30), halves(30, 40), opt=0)[0])


def test_rows_too_far_apart_for_the_cube_go_through_the_vector_cores():
    chip = tilec.chip("a2a3", mat_pitch=40)
    assert "pto.exchange" in str(run(np.matmul, halves(16, 32), halves(32, 48), target=chip)[0])


def test_more_inputs_at_once_than_there_are_flags():
    def function(*xs):
        return sum(xs) + sum(x * x for x in xs)

    run(function, *(RANDOM.normal(size=(8, 8)).astype(np.float32) for _ in range(9)), grid=(1, 1))


def test_attention_is_right_on_any_schedule_and_its_counts_are_the_estimate_s():
    inputs = halves(64, 16), halves(1100, 16), halves(1100, 16)
    program, result = run(lambda q, k, v: tilec.attention(q, k, v), *inputs, grid=(1, 1))
    assert "scf.for %step" in str(program) and "pto.subblock" in str(program)
    shuffled = tilec.compile(program.module, verify=False, schedule_seed=1)
    np.testing.assert_array_equal(shuffled(*inputs), result.outputs[0])
    estimate = program.estimate()
    assert estimate.ops == result.stats.ops
    assert all(getattr(result.stats, name) == count for name, count in estimate.counts.items())


def test_a_kernel_for_linx_becomes_one_for_ascend_as_a_draft():
    source = (EXAMPLES / "matmul.mlir").read_text().replace("pto.kernel", "pto.kernel draft")
    a, b = RANDOM.integers(-9, 9, (2, 64, 64)).astype(np.float32)
    np.testing.assert_array_equal(tilec.compile(source.replace("i32", "f32"), "a5")(a, b), a @ b)
    with pytest.raises(tilec.Error, match="takes f32, f16, bf16, i8, not i32"):
        tilec.compile(source, "a5")


def test_flags_are_inserted_around_addresses_written_by_hand():
    source = re.sub(r".*_flag.*\n", "", (EXAMPLES / "ascend.mlir").read_text())
    program, x = tilec.compile(source.replace("pto.kernel", "pto.kernel draft")), halves(128, 64).astype("f")
    np.testing.assert_array_equal(program(x), x - x.max(1, keepdims=True))
    assert "pto.tassign %peak [6144]" in str(program)


def test_a5_has_more_cores_and_more_room():
    draft = (
        (EXAMPLES / "matmul.mlir").read_text().replace("pto.kernel", "pto.kernel draft").replace("i32", "f32")
    )
    tall = draft.replace("<16x4x", "<1024x4x").replace("<4x16x", "<4x48x").replace("<16x16x", "<1024x48x")
    on_25_cores = partial(tilec.compile, np.abs, example_inputs=[halves(4)], grid=(5, 5))
    for compile_for, message in (
        (on_25_cores, "5x5 cores do not fit"),
        (partial(tilec.compile, tall), "196,608 B of acc"),
    ):
        compile_for("a5")
        with pytest.raises(tilec.Error, match=message):
            compile_for("a2a3")
