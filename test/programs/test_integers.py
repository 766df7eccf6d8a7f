"""Integers are exact on the chips that have only floats."""

import numpy as np
import pytest

import tilec

TARGETS = ["reference", "wormhole", "pto", "trn2"]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def drawn(dtype, seed):
    """Of every magnitude."""
    generator, limits = np.random.default_rng(seed), np.iinfo(dtype)
    numbers = generator.integers(limits.min, limits.max, (9, 32), dtype, endpoint=True)
    numbers >>= generator.integers(0, limits.bits, numbers.shape, dtype)
    numbers[0] = generator.choice(np.array([limits.min, limits.max, 0, 1, -1]).astype(dtype), 32)
    return numbers


FUNCTIONS = {
    "arithmetic": lambda x, y: (x * y + x - y, abs(x), np.maximum(-x, y), ~x, x < y, x == y),
    "division": lambda x, y: (x // y, x % 7),
    "shifts": lambda x, y: (x >> 3, x << np.clip(y, 0, 40)),
    "reductions": lambda x, y: (x.sum(1, dtype=x.dtype), x.max(0), y.min(1), x.argmax(1)),
    "conversions": lambda x, y: (
        x.astype(np.float32),
        x.astype(np.int8),
        (y * np.float32(0.25)).astype(y.dtype),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dtype", [np.int32, np.int8])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_equals_numpy(name, dtype, target):
    function, inputs = FUNCTIONS[name], [drawn(dtype, seed) for seed in (0, 1)]
    if name == "conversions":
        inputs[1] >>= 8 * (dtype is np.int32)  # NumPy multiplies these in f64.
    for actual, expected in zip(tilec.jit(function, target=target)(*inputs), function(*inputs), strict=True):
        np.testing.assert_array_equal(actual, expected)


WIDE = """func.func @main(%x: tensor<2xi64>) -> tensor<2xi64> {
  %y = tile.neg %x : tensor<2xi64>
  func.return %y : tensor<2xi64>
}"""


@pytest.mark.parametrize("target", TARGETS[1:])
def test_int64_is_narrowed_and_checked(target):
    program, x = tilec.compile(WIDE, target), np.array([2**31 - 1, -5])
    np.testing.assert_array_equal(program(x), -x, strict=True)
    assert any("i64 is computed as i32" in str(remark) for remark in program.remarks)
    with pytest.raises(tilec.Error, match="values that i32 cannot hold"):
        program(x + 1)


def test_short_registers_refuse_what_they_would_round():
    with pytest.raises(tilec.Error, match="may pass 256") as raised:
        tilec.compile(lambda x: x.argmax(), example_inputs=[np.zeros(300, np.float32)], dest="bf16")
    assert raised.value.fix == "use dest=f32"
