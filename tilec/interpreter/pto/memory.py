"""DRAM, and the loads and stores that reach it. Every access is checked."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tilec.dialects import pto, tile
from tilec.dialects.tile.arrays import Array
from tilec.dialects.tile.indexing import checked_index
from tilec.interpreter.host import FlatMachine
from tilec.support.diagnostics import Error


def poisoned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    return np.full(math.prod(shape) * dtype.itemsize, FlatMachine.POISON, np.uint8).view(dtype).reshape(shape)


@dataclass
class TensorMemory:
    """One tensor's elements, in a row."""

    elements: Array
    undefined: Array | None
    """Which of them hold nothing yet. None once all are written, so that loads need not look."""

    def settle(self) -> None:
        if self.undefined is not None and not self.undefined.any():
            self.undefined = None

    def lookup(self, offset: int, below: int | None) -> int:
        if not 0 <= offset < self.elements.size:
            raise Error(
                f"this reads element {offset} of a tensor of {self.elements.size}", kind="out-of-bounds"
            )
        if self.undefined is not None and self.undefined[offset]:
            raise Error(f"this reads element {offset}, which nothing has written", kind="uninitialised-read")
        return checked_index(float(self.elements[offset]), below) if below else int(self.elements[offset])


class StridedTransfer:
    """One load or store op, ready to run."""

    def __init__(self, op: pto.TransferOperation, *, may_change: bool) -> None:
        descriptor = op.descriptor
        self.op = op
        self.shape, self.steps, self.span = descriptor.shape, descriptor.steps, descriptor.span
        self.valid = pto.tile_of(op.tile).valid
        self.may_change = may_change
        """Whether the kernel also writes this tensor, so that a loaded tile must be a copy."""

    def load(self, memory: TensorMemory, offset: int) -> Array:
        self._check_bounds(memory, offset, offset)
        return self._read(memory, offset, self.shape, self.steps)

    def load_each(self, memory: TensorMemory, offset: int, count: int, advance: int) -> Array:
        """The tiles of `count` loads, each `advance` elements after the last, along a new first axis."""
        self._check_bounds(memory, *sorted((offset, offset + (count - 1) * advance)))
        return self._read(memory, offset, (count, *self.shape), (advance, *self.steps))

    def store(self, memory: TensorMemory, offset: int, physical: Array) -> None:
        self._check_bounds(memory, offset, offset)
        rows, columns = self.shape
        _window(memory.elements, offset, self.shape, self.steps)[...] = physical[:rows, :columns]
        if self.shape != self.valid:
            if memory.undefined is None:
                memory.undefined = np.zeros(memory.elements.size, bool)
            _window(memory.undefined, offset, self.shape, self.steps)[...] = True
        if memory.undefined is not None:
            _window(memory.undefined, offset, self.valid, self.steps)[...] = False

    def window(self, elements: Array, offset: int) -> Array:
        """The part that this moves, of an array with an entry for each element of its tensor."""
        return _window(elements, offset, self.shape, self.steps)

    def first_of(self, mask: Array, offset: int, steps: tuple[int, ...]) -> str:
        """Where in the tensor a window's `mask` first holds."""
        return describe(offset + int(np.dot(np.argwhere(mask)[0], steps)), tile.shape_of(self.op.tensor))

    def _read(
        self, memory: TensorMemory, offset: int, shape: tuple[int, ...], steps: tuple[int, ...]
    ) -> Array:
        if (
            memory.undefined is not None
            and (missing := _window(memory.undefined, offset, shape, steps)).any()
        ):
            raise Error(
                f"this loads {self.first_of(missing, offset, steps)}, which is undefined",
                self.op,
                fix="store to it first; the padding of a tile does not count",
                kind="uninitialised-read",
            )
        tiles = _window(memory.elements, offset, shape, steps)
        return tiles.copy() if self.may_change else tiles

    def _check_bounds(self, memory: TensorMemory, first: int, last: int) -> None:
        if first < 0 or last + self.span > memory.elements.size:
            raise Error(
                f"{self.op.name} reaches from element {first} to {last + self.span - 1}, "
                f"but {self.op.tensor.type} has {memory.elements.size}",
                self.op,
                fix="give a tile at the edge a smaller valid region",
                kind="out-of-bounds",
            )


def describe(offset: int, shape: tuple[int, ...]) -> str:
    return f"element {[int(index) for index in np.unravel_index(offset, shape)]}"


def _window(elements: Array, offset: int, shape: tuple[int, ...], steps: tuple[int, ...]) -> Array:
    size = elements.itemsize
    return np.ndarray(shape, elements.dtype, elements, offset * size, [step * size for step in steps])
