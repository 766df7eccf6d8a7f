"""MX formats: small floats, four to an element, and a power of two for each group of them."""

from typing import Any

import ml_dtypes
import numpy as np
from xdsl.ir import Attribute

from tilec.dialects.nki.attributes import dtype_name
from tilec.dialects.nki.matmul import scale_partitions
from tilec.dialects.tile.arrays import Array
from tilec.hardware.nki import MX_GROUP, NeuronCore
from tilec.interpreter.nki.memory import View

_PARTITIONS, _LANES = MX_GROUP
_BIAS = 127


def _unpacked(element: Attribute) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, dtype_name(element).removesuffix("_x4")))


def dequantize(data: View, element: Attribute, scales: View, chip: NeuronCore) -> Array:
    """As partitions, free elements and lanes."""
    bits = 8 * data.elements.itemsize // _LANES
    codes = (data.values[..., None] >> bits * np.arange(_LANES)) % (1 << bits)
    exponents = scales.values.view(np.uint8)[scale_partitions(len(codes), chip)].repeat(_PARTITIONS, axis=0)
    factors = exponents.view(ml_dtypes.float8_e8m0fnu).astype(np.float32)
    return codes.astype(np.uint8).view(_unpacked(element)).astype(np.float32) * factors[..., None]


def quantize(values: Array, dst: View, element: Attribute, scales: View, chip: NeuronCore) -> None:
    """The scale is twice what OCP's recipe gives, so that no value saturates as it is rounded."""
    dtype, groups = _unpacked(element), values.reshape(len(values) // _PARTITIONS, _PARTITIONS, -1, _LANES)
    largest = np.abs(groups).max(axis=(1, 3), keepdims=True).view(np.int32) >> 23
    exponents = np.maximum(largest - (ml_dtypes.finfo(dtype).maxexp - 2), 0)
    dst.write(np.ascontiguousarray(np.ldexp(groups, _BIAS - exponents).astype(dtype)).view(np.uint32))
    rows = scales.elements.view(np.uint8)
    rows[scale_partitions(len(values), chip)] = exponents.reshape(-1, *rows.shape[1:])
