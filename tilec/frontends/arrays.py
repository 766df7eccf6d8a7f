"""The host's arrays: checking them against a program, making random ones, and `.npy` files."""

from __future__ import annotations

import io
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import i32, i64

from tilec.dialects import tile
from tilec.dialects.config import chip_of
from tilec.dialects.signature import HALF, host_type, in_halves, input_names
from tilec.dialects.tile.arrays import DTYPES, ML_FLOATS, Array, as_stored, converted, dtype_of
from tilec.dialects.tile.dispatch import callees
from tilec.interpreter.host import Resident
from tilec.interpreter.indices import IndexRange, index_ranges
from tilec.support.backend import backend_of
from tilec.support.diagnostics import Error, Position, located

_LARGEST_FREE_INDEX = 7


def padded(array: Array, shape: tile.Shape) -> Array:
    """`array` in the first corner of a tensor whose layout may have longer axes, and more of them."""
    if array.shape == shape:
        return array
    whole = np.zeros(shape, array.dtype)
    corner(whole, array.shape)[...] = array
    return whole


def corner(array: Array, shape: tile.Shape) -> Array:
    """The elements of `array` without the padding that `padded` adds."""
    return array[(*map(slice, shape), *[0] * (array.ndim - len(shape)), ...)]


def check_inputs(function: func.FuncOp, inputs: Sequence[Any]) -> list[Array | Resident]:
    """`inputs` in the shapes and element types of the function's arguments."""
    expect_inputs(function, len(function.args), len(inputs))
    with located(function):
        forms = input_names(function), host_type(function).inputs, function.args, in_halves(function)[0]
        return [*map(_for_chip, inputs, *forms)]


def expect_inputs(function: func.FuncOp, count: int, given: int) -> None:
    names, types = input_names(function)[:count], host_type(function).inputs.data[:count]
    if given != count:
        wanted = ", ".join(f"{name}: {type}" for name, type in zip(names, types, strict=True))
        raise Error(
            f"@{function.sym_name.data} takes {count} input{'s' * (count != 1)}, not {given}",
            function,
            fix=f"give {wanted or 'none'}",
        )


def _for_chip(given: Any, name: str, type: Any, argument: Any, halves: bool) -> Any:
    if isinstance(given, Resident):
        return Resident(given.digest, lambda: _for_chip(given.load(), name, type, argument, halves))
    array = check_input(given, type, name)
    if tile.element_of(type) == i64 != tile.element_of(argument):
        check_input(array, tile.tensor(array.shape, i32), name)
    if halves:
        array = np.stack(np.divmod(array, HALF))
    return as_stored(padded(array, tile.shape_of(argument)), tile.element_of(argument))


def for_host(function: func.FuncOp, position: int, stored: Array) -> Array:
    type = host_type(function).outputs.data[position]
    if in_halves(function)[1][position]:
        stored = np.asarray(stored[0].astype(np.int64) * HALF + stored[1].astype(np.int64))
    return converted(corner(stored, tile.shape_of(type)), tile.element_of(type))


def as_array(x: Any) -> Array:
    """It shares the memory of a PyTorch tensor, even one that has a gradient or a type that NumPy lacks."""
    x = x.detach() if hasattr(x, "detach") else x
    library, _, name = str(getattr(x, "dtype", "")).partition(".")
    if library == "torch" and (dtype := ML_FLOATS.get(name)):
        return np.asarray(x.view(getattr(sys.modules["torch"], f"int{8 * dtype.itemsize}"))).view(dtype)
    return np.asarray(x)


def check_input(given: Any, type: Any, name: str) -> Array:
    try:
        array = as_array(given)
    except (TypeError, ValueError) as error:
        raise Error(f"input '{name}' is not an array: {error}", fix="give a NumPy array") from None
    shape, element = tile.shape_of(type), tile.element_of(type)
    if array.dtype.kind not in "biuf" and array.dtype not in ML_FLOATS.values():
        raise Error(f"input '{name}' holds {array.dtype}, not real numbers", fix=f"give {dtype_of(element)}")
    if array.shape != shape:
        raise Error(
            f"input '{name}' must be {tile.spell_shape(shape)}, but it is {tile.spell_shape(array.shape)}",
            fix="give an array of that shape, or compile for this one",
        )
    result = converted(array, element)
    if not tile.is_float(element) and not np.array_equal(result, array):
        raise Error(
            f"input '{name}' has values that {element} cannot hold", fix="round it, and keep it in range"
        )
    return result


def random_inputs(function: func.FuncOp, seed: int = 0) -> list[Array]:
    """If any axis is indexed by data, integers are positions on the shortest."""
    generator = np.random.default_rng(seed)
    ops = (op for each in (function, *callees(function)) for op in each.walk())
    axes = [size for op in ops if (size := getattr(op, "below", None))]

    def draw(shape: tile.Shape, element: tile.Element) -> Array:
        if tile.is_float(element):
            return generator.standard_normal(shape, np.float32)
        low, high = {"b": (0, 2), "u": (0, 16)}.get(dtype_of(element).kind, (-8, 8))
        return generator.integers(*(0, min(high, *axes)) if axes else (low, high), shape, np.int8)

    types = host_type(function).inputs
    inputs = [converted(draw(tile.shape_of(t), tile.element_of(t)), tile.element_of(t)) for t in types]
    for position, legal in index_ranges(function, backend_of(chip_of(function)).index_uses()).items():
        inputs[position] = _random_indices(generator, inputs[position], legal)
    return inputs


def _random_indices(generator: np.random.Generator, like: Array, legal: IndexRange) -> Array:
    """Counts are the largest that stay in bounds, if any limit is known, so that all of a result is written."""
    room = np.iinfo(like.dtype).max if like.dtype.kind in "iu" else 1
    most = min(_LARGEST_FREE_INDEX if legal.most is None else legal.most, room)
    least = legal.least
    if legal.is_count and not legal.is_start and room > 1:
        least = 1 if legal.most is None else most
    entries = generator.integers(least, most, like.size, endpoint=True)
    if legal.is_count and legal.is_start:  # where each run starts, and the one before it ends
        entries.sort()
        entries[0], entries[-1] = least, most
    if not entries.any():
        entries[0] = most
    return entries.reshape(like.shape).astype(like.dtype)


def read_npy(path: Path) -> Array:
    """An array from a `.npy` file. Nothing is ever unpickled."""
    at, fix = Position(str(path)), "save one array of numbers with np.save"
    try:
        with path.open("rb") as stream:
            version = np.lib.format.read_magic(stream)
            read_header = getattr(np.lib.format, f"read_array_header_{min(version[0], 2)}_0")
            shape, fortran_order, dtype = read_header(stream)
            if dtype.hasobject:
                raise Error("this file holds pickled objects, which are never loaded", at, fix=fix)
            data = stream.read()
    except OSError as error:
        raise Error(f"cannot read this file: {error.strerror}", at, fix="check the path") from None
    except Error:
        raise
    except Exception:  # NumPy raises many kinds for a damaged header
        raise Error("this is not a .npy file", at, fix=fix) from None
    if len(data) < (size := math.prod(shape) * dtype.itemsize) or not size:
        raise Error(
            f"this file has {len(data):,} bytes of data where its header promises {size:,}", at, fix=fix
        )
    if dtype == np.dtype("V2"):  # how NumPy writes bfloat16, a type that it does not know
        dtype = DTYPES["bf16"]
    return np.frombuffer(data, dtype, math.prod(shape)).reshape(shape, order="F" if fortran_order else "C")


def npy_bytes(array: Array) -> bytes:
    """An array as a `.npy` file. bfloat16 is widened to float32, so that plain NumPy can read it."""
    stream = io.BytesIO()
    np.save(
        stream, array.astype(np.float32) if array.dtype in ML_FLOATS.values() else array, allow_pickle=False
    )
    return stream.getvalue()
