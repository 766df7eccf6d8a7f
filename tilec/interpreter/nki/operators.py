"""What each operator and activation computes, on f32. The chip's approximations are not modelled."""

import math
from collections.abc import Callable

import numpy as np

from tilec.dialects.nki import Operator
from tilec.dialects.tile.arrays import Array

BINARY: dict[Operator, np.ufunc] = {
    Operator.ADD: np.add,
    Operator.SUBTRACT: np.subtract,
    Operator.MULTIPLY: np.multiply,
    Operator.MAXIMUM: np.maximum,
    Operator.MINIMUM: np.minimum,
    Operator.POWER: np.power,
    Operator.EQUAL: np.equal,
    Operator.NOT_EQUAL: np.not_equal,
    Operator.GREATER: np.greater,
    Operator.GREATER_EQUAL: np.greater_equal,
    Operator.LESS: np.less,
    Operator.LESS_EQUAL: np.less_equal,
    Operator.LOGICAL_AND: np.logical_and,
    Operator.LOGICAL_OR: np.logical_or,
    Operator.LOGICAL_XOR: np.logical_xor,
    Operator.BITWISE_AND: np.bitwise_and,
    Operator.BITWISE_OR: np.bitwise_or,
    Operator.BITWISE_XOR: np.bitwise_xor,
}

_erf = np.vectorize(math.erf, otypes=[np.float32])


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def _softplus(x: Array) -> Array:
    return np.logaddexp(x, 0)


ACTIVATIONS: dict[Operator, Callable[[Array], Array]] = {
    Operator.COPY: np.asarray,
    Operator.ABS: np.abs,
    Operator.SIGN: np.sign,
    Operator.SQUARE: np.square,
    Operator.SQRT: np.sqrt,
    Operator.RSQRT: lambda x: 1 / np.sqrt(x),
    Operator.RECIPROCAL: np.reciprocal,
    Operator.EXP: np.exp,
    Operator.LOG: np.log,
    Operator.SIN: np.sin,
    Operator.ARCTAN: np.arctan,
    Operator.ERF: _erf,
    Operator.TANH: np.tanh,
    Operator.SIGMOID: _sigmoid,
    Operator.RELU: lambda x: np.maximum(x, 0),
    Operator.SILU: lambda x: x * _sigmoid(x),
    Operator.SOFTPLUS: _softplus,
    Operator.MISH: lambda x: x * np.tanh(_softplus(x)),
    Operator.GELU: lambda x: x * (1 + _erf(x / math.sqrt(2))) / 2,
    Operator.GELU_APPRX_TANH: lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    Operator.GELU_APPRX_SIGMOID: lambda x: x * _sigmoid(1.702 * x),
}
