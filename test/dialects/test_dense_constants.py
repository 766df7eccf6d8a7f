"""Constants print and parse bit for bit."""

import ml_dtypes
import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp

from tilec.dialects import tile
from tilec.dialects.tile.arrays import array_of, constant, element_for
from tilec.frontends.sources import new_context
from tilec.ir.text import parse_module

DTYPES = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
SPECIALS = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 1e-5, 60000.0]


def reparsed(op):
    return parse_module(new_context(), str(ModuleOp([op])), "test").ops.first


@pytest.mark.parametrize("dtype", DTYPES)
def test_dense_constants(dtype):
    any_bits = np.frombuffer(np.random.default_rng(0).bytes(1600), dtype)
    signalling_nan = (np.array([np.inf], dtype).view(f"u{any_bits.itemsize}") + 1).view(dtype)
    specials = np.array(SPECIALS, dtype)
    for array in (specials, specials[:2], specials[3:4].repeat(5), signalling_nan, any_bits[:100], any_bits):
        assert array_of(reparsed(constant(array))).tobytes() == array.tobytes()


def test_a_whole_number_that_prints_in_hexadecimal():
    array = np.array([123456792.0, 1.0], np.float32)
    assert array_of(reparsed(constant(array))).tolist() == array.tolist()


@pytest.mark.parametrize("dtype", DTYPES)
def test_fills(dtype):
    for number in np.array([*SPECIALS, *np.random.default_rng(0).standard_normal(8)], dtype):
        fill = tile.FillOp(float(number), tile.tensor((), element_for(np.dtype(dtype))))
        assert np.array(reparsed(fill).number, dtype).tobytes() == number.tobytes()


@pytest.mark.parametrize("count", [1, 7, 101, 1024])
def test_booleans(count):
    array = np.random.default_rng(count).random(count) < 0.5
    assert array_of(reparsed(constant(array))).tolist() == array.tolist()
