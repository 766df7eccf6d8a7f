"""The function that a trace builds, and how NumPy's data and dtypes enter it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, f32, i32
from xdsl.ir import Block, Region, SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.arrays import Array, constant, dtype_of, element_for
from tilec.frontends.positions import current_position
from tilec.ir.algebra import Algebra
from tilec.ir.builder import Builder
from tilec.ir.rewriting import erase_unused
from tilec.support.diagnostics import Error, Position, warn

DType = np.dtype[Any]


class Graph(Algebra):
    """Unless it is `exact`, a graph holds NumPy's 64-bit defaults in 32 bits, as the chips do."""

    def __init__(self, exact: bool = False) -> None:
        self.block = Block()
        super().__init__(Builder.at_end(self.block))
        self.exact = exact
        self.finished = False
        self.at: Position | None = None
        """Where new ops come from, if not from the Python that is running."""
        self._warned = False
        self._numbers: dict[tuple[str | int, DType], SSAValue] = {}

    def _add(self, op: tile.TensorOp) -> None:
        self.builder.at = self.at or current_position()
        super()._add(op)

    def finish(self, results: Sequence[SSAValue], at: Position | None) -> ModuleOp:
        self.builder.at = at
        self.builder.insert(func.ReturnOp(*results))
        signature = self.block.arg_types, [value.type for value in results]
        module = ModuleOp([main := func.FuncOp("main", signature, Region(self.block))])
        if at is not None:
            module.location = main.location = at.location
        erase_unused(main)
        return module

    def element(self, dtype: DType) -> tile.Element:
        element = element_for(dtype)
        if element.bitwidth < 64 or self.exact:
            return element
        return f32 if tile.is_float(element) else i32

    def argument(self, shape: Sequence[int], dtype: DType, layout: tile.TiledAttr | None = None) -> SSAValue:
        type = tile.tensor(shape, self.element(dtype), layout)
        tile.check_tensor(type)
        return self.block.insert_arg(type, len(self.block.args))

    def warn_if_narrowed(self, what: str, dtype: DType, at: Position | None) -> None:
        if not self._warned and (element := self.element(dtype)) != element_for(dtype):
            self._warned = True
            warn(f"{what} is {dtype.name}, which is computed as {element}; use {dtype_of(element)}", at)

    def capture(self, data: Any, dtype: DType) -> SSAValue:
        """A number or a plain array as a constant. One value, or a count from 0, needs no memory."""
        if type(data) not in (bool, int, float):
            return self._constant(data, dtype)
        key = data.hex() if type(data) is float else data, dtype  # as text, -0.0 differs from 0.0
        if key not in self._numbers:
            self._numbers[key] = self._constant(data, dtype)
        return self._numbers[key]

    def _constant(self, data: Any, dtype: DType) -> SSAValue:
        given, element = np.asarray(data), self.element(dtype)
        element_for(given.dtype if given.ndim or given.dtype.kind not in "uO" else dtype)
        tile.check_tensor(tile.tensor(given.shape, element))
        with np.errstate(all="ignore"):
            array = given.astype(dtype_of(element), copy=False)
        if array.dtype.kind in "iu" and (lost := given[array != given]).size:
            fix = "keep integers within 32 bits" if element == i32 else "convert to a wider type with astype"
            raise Error(f"{lost[0]} does not fit in {element}", fix=fix)
        if _is_uniform(array):
            return self.fill(array.flat[0].item(), element, array.shape)
        if _counts_from_zero(array):
            return self.iota(array.shape.index(array.size), array.shape, element)
        if given.dtype == np.float64 and not np.array_equal(array, given, equal_nan=True):
            self.warn_if_narrowed("a captured array", dtype, current_position())
        return self.emit(constant(array))


def _is_uniform(array: Array) -> bool:
    """By bits. The last element settles it for most arrays."""
    first = array.flat[:1].tobytes()
    return array.flat[-1:].tobytes() == first and array.tobytes() == first * array.size


def _counts_from_zero(array: Array) -> bool:
    is_a_line = array.size in array.shape and array.dtype != np.bool_
    return is_a_line and np.array_equal(array.ravel(), np.arange(array.size))
