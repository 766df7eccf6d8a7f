"""What each operator and activation computes, on f32. The chip's approximations are not modelled."""

import math
from collections.abc import Callable

import numpy as np

from tilec.dialects.nki import Operator, attributes
from tilec.dialects.tile.arrays import Array
from tilec.dialects.tile.expansions import rsqrt, sigmoid
from tilec.interpreter.functions import arithmetic_of

BINARY: dict[Operator, np.ufunc] = {operator: getattr(np, operator) for operator in attributes.BINARY}
"""`nki.language` names these as NumPy does."""

_erf = np.vectorize(math.erf, otypes=[np.float32])


def _softplus(x: Array) -> Array:
    return np.logaddexp(x, 0)


ACTIVATIONS: dict[Operator, Callable[[Array], Array]] = {
    **{
        Operator(spelling.removeprefix("activation ")): function
        for spelling, function in arithmetic_of("nki").items()
        if spelling.startswith("activation ")
    },
    Operator.COPY: np.asarray,
    Operator.RSQRT: lambda x: rsqrt(np, x),
    Operator.SIGN: np.sign,
    Operator.SQUARE: np.square,
    Operator.RECIPROCAL: np.reciprocal,
    Operator.SIN: np.sin,
    Operator.ARCTAN: np.arctan,
    Operator.ERF: _erf,
    Operator.RELU: lambda x: np.maximum(x, 0),
    Operator.SILU: lambda x: x * sigmoid(np, x),
    Operator.SOFTPLUS: _softplus,
    Operator.MISH: lambda x: x * np.tanh(_softplus(x)),
    Operator.GELU: lambda x: x * (1 + _erf(x / math.sqrt(2))) / 2,
    Operator.GELU_APPRX_TANH: lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    Operator.GELU_APPRX_SIGMOID: lambda x: x * sigmoid(np, 1.702 * x),
}
