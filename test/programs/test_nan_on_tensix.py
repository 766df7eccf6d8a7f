"""A program that asks about NaN by name gets NumPy's answer, though the chip's bf16 has none."""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from tensix_programs import CHIPS, compile_op, spell

import tilec

SPECIALS = [np.nan, -np.nan, np.inf, -np.inf, 0, 1, -2]
PROGRAMS = {
    "replace": lambda x, y: np.where(np.isnan(x), 0, x),
    "equal": lambda x, y: x == x,
    "isinf": lambda x, y: np.isinf(x),
    "isfinite": lambda x, y: np.isfinite(np.tanh(x)),
    "difference": lambda x, y: np.isnan(x - y),
    "reused": lambda x, y: np.where(np.isnan(ratio := x / y), 5, np.minimum(abs(ratio), 2)),
    "reciprocal": lambda x, y: np.isnan(np.reciprocal(x)) & np.isnan(1 / (1 + np.exp(-y))),
    "chosen": lambda x, y: np.isnan(np.where(x > 0, x, y)),
    "moved": lambda x, y: np.isinf(np.concatenate([x.T, y[:1].T], 1)[::2]),
    "broadcast": lambda x, y: np.isnan(x[:1] + y[:, :1]),
    "reduced": lambda x, y: np.isnan(x[:, :3].max(1)),
    "counted": lambda x, y: np.isnan(x).astype(np.float32).sum(0),
    "nested": lambda x, y: np.isinf(np.where(np.isnan(x), np.inf, y)),
}
OPTIONS = [{}, {"opt": 0}, {"dest": "bf16"}, {"fuse": False}]


def drawn(shape, dtype, seed):
    return np.random.default_rng(seed).choice(SPECIALS, (2, *shape)).astype(dtype)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("turn", range(2))
@pytest.mark.parametrize(("seed", "name"), list(enumerate(PROGRAMS)))
def test_questions_about_nan_get_numpys_answer(seed, name, turn):
    seed += turn * 2
    shape = np.random.default_rng(seed).choice([5, 32, 64, 70], 2)
    inputs = drawn(shape, np.float32 if seed % 5 == 4 else bfloat16, seed)
    program = tilec.compile(PROGRAMS[name], CHIPS[turn], example_inputs=list(inputs), **OPTIONS[seed % 4])
    np.testing.assert_array_equal(program(*inputs).astype(float), PROGRAMS[name](*inputs).astype(float))


@pytest.mark.parametrize("options", OPTIONS[:2])
@pytest.mark.parametrize("layout", ["", "tiled"])
def test_a_stored_tensor_is_tested_in_either_layout(layout, options):
    type, x = spell((64, 96), "bf16", layout), drawn((64, 96), bfloat16, 0)[0]
    source = f"""func.func @main(%x: {type}) -> {type} {{
      %y = tile.compare ne %x, %x : {type}
      func.return %y : {type}
    }}"""
    np.testing.assert_array_equal(tilec.compile(source, **options)(x).astype(bool), np.isnan(x))


def test_asking_after_a_product_warns():
    x = np.ones((8, 8), bfloat16)
    with pytest.warns(UserWarning, match="a NaN does not come through this product"):
        tilec.compile(lambda x: np.isnan(x @ x), "wormhole", example_inputs=[x])


def test_unasked_a_bf16_nan_is_infinite():
    x = np.array([[np.nan, -np.nan, -0.0, 1e-39, 2]], bfloat16)
    copied = compile_op("tilize %a", [spell(x.shape, "bf16")], spell(x.shape, "bf16", "tiled"))(x)
    assert copied.tobytes() == np.array([[np.inf, np.inf, 0, 0, 2]], bfloat16).tobytes()
