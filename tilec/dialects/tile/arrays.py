"""Between IR tensors and NumPy arrays. Importing this imports NumPy, which the dialect itself avoids."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr

from tilec.dialects.tile.sources import ConstantOp
from tilec.dialects.tile.types import ELEMENT_TYPES, KERNEL_TYPES, Element, TiledAttr, element_of, tensor
from tilec.support.diagnostics import Error

Array = NDArray[Any]

DTYPES: dict[str, np.dtype[Any]] = {
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "i1": np.dtype(np.bool_),
    "ui8": np.dtype(np.uint8),
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    "f8E4M3FN": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8E5M2": np.dtype(ml_dtypes.float8_e5m2),
}
ALL_DTYPES: dict[str, np.dtype[Any]] = DTYPES | {
    "ui16": np.dtype(np.uint16),
    "ui32": np.dtype(np.uint32),
    "f8E4M3": np.dtype(ml_dtypes.float8_e4m3),
}
ML_FLOATS = {dtype.name: dtype for name, dtype in ALL_DTYPES.items() if name.startswith(("bf", "f8"))}
"""The floats that NumPy itself lacks, by the names that PyTorch has for them too."""
_DTYPE_OF = {element: ALL_DTYPES[name] for name, element in (ELEMENT_TYPES | KERNEL_TYPES).items()}
_ELEMENT_OF = {DTYPES[name]: element for name, element in ELEMENT_TYPES.items()}


def dtype_of(element: Element) -> np.dtype[Any]:
    return _DTYPE_OF[element]


def element_for(dtype: np.dtype[Any]) -> Element:
    if (element := _ELEMENT_OF.get(dtype if dtype.isnative else dtype.newbyteorder())) is None:
        raise Error(f"arrays of {dtype} are not supported", fix=f"use {', '.join(map(str, DTYPES.values()))}")
    return element


def converted(array: Array, element: Element) -> Array:
    with np.errstate(all="ignore"):
        return array.astype(dtype_of(element), order="C", copy=not array.flags.writeable)


def as_stored(array: Array, element: Element) -> Array:
    """A byte that stands for another 8-bit type has its bits, and any other stand-in has its value."""
    return converted(
        array.view(np.uint8) if array.itemsize == 1 and str(element) == "ui8" else array, element
    )


def constant(array: Array, layout: TiledAttr | None = None) -> ConstantOp:
    element = element_for(array.dtype)
    data = array.astype(dtype_of(element), copy=False)
    encoded = (-data.astype(np.int8) if data.dtype == np.bool_ else data).tobytes()  # xDSL keeps true as -1
    return ConstantOp(DenseIntOrFPElementsAttr(tensor(array.shape, element, layout), BytesAttr(encoded)))


def array_of(op: ConstantOp) -> Array:
    """A constant's data, read-only."""
    dtype, encoded = dtype_of(element_of(op.result)), op.value.data.data
    flat = np.frombuffer(encoded, np.int8) != 0 if dtype == np.bool_ else np.frombuffer(encoded, dtype)
    return flat.reshape(op.shape)
