"""`tilec.jit` compiles once for each signature."""

import numpy as np
import pytest

import tilec

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_one_compilation_per_shape_dtype_and_setting():
    traces = []

    @tilec.jit(target="reference")
    def total(x, axis=0):
        traces.append((x.shape, x.dtype.name, axis))
        return x.sum(axis)

    for x, axis in [(X, 0), (X + 1, 0), (X.T, 0), (X.astype(np.int32), 0), (X, 1), (X * 2, 1)]:
        np.testing.assert_array_equal(total(x, axis=axis), x.sum(axis))
    assert len(traces) == len(set(traces)) == 4


def test_nested_arguments_and_results_and_calls():
    @tilec.jit
    def double(x):
        return x * 2

    @tilec.jit(target="reference")
    def layer(x, parameters):
        return {"y": double(x) * parameters["w"][0] + parameters["w"][1], "rest": (-x,)}

    result = layer(X, {"w": [X, X + 1]})
    np.testing.assert_array_equal(result["y"], 2 * X * X + X + 1)
    np.testing.assert_array_equal(result["rest"], (-X,))
    assert "@main(%x: tensor<2x3xf32>, %arg1" in str(layer.compile(X, {"w": [X, X]}))


def test_methods():
    class Scale:
        factor = 3

        @tilec.jit(target="reference")
        def __call__(self, x):
            return x * self.factor

    np.testing.assert_array_equal(Scale()(X), X * 3)


def test_misuse():
    with pytest.raises(tilec.Error, match="jit takes a function"):
        tilec.jit("pto")
    with pytest.raises(tilec.Error, match="cannot take a set"):
        tilec.jit(lambda x, axes: x)(X, {0})
