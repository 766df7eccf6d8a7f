"""Bytes, and which of them are undefined.

Beside each byte lies a shadow byte: 0 if the value is defined, or else a number that `ShadowOrigins` can
explain. Shadows travel with the data, through transfers and arithmetic alike. So padding may hold
anything, and it is a fault only when it reaches a result or decides what a kernel does.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from tilec.analysis.footprints import Extent, Pattern
from tilec.analysis.tensix.faults import name_of
from tilec.analysis.tensix.layout import Memory
from tilec.hardware.formats import Array
from tilec.interpreter.tensix.tiles import Block
from tilec.support.diagnostics import Note, Place

POISON = b"\xff"
"""What memory holds at first: NaN in bf16 and f32."""

NEVER_WRITTEN = 255
"""The shadow of a tensor's bytes that nothing has written to."""

Origin = tuple[str, Place]
"""Where undefined values come from: a description, and a place."""

Bytes = Any
"""What a memory loads and stores: a `Block`, or in a recording `Cells`."""


def unwritten(memory: Memory | SSAValue, place: Place) -> Origin:
    return f"bytes of {name_of(memory)} that nothing had written", place


class ShadowOrigins:
    """The origins of undefined values, numbered for the shadows."""

    _UNKNOWN = NEVER_WRITTEN - 1

    def __init__(self) -> None:
        self._numbers: dict[Origin, int] = {}

    def number(self, origin: Origin) -> int:
        return min(self._numbers.setdefault(origin, len(self._numbers) + 1), self._UNKNOWN)

    def explain(self, number: int) -> list[Note]:
        if number >= self._UNKNOWN:
            return []
        description, place = list(self._numbers)[number - 1]
        return [Note(f"it comes from {description}", place)]

    def attribute(self, bytes: Block, origin: Origin) -> Block:
        """Bytes that were read from a tensor, with `origin` for those that nothing had written."""
        if (marks := bytes.undefined) is None or not (unwritten := marks == NEVER_WRITTEN).any():
            return bytes
        return Block(bytes.values, np.where(unwritten, np.uint8(self.number(origin)), marks))


class Runs(Extent):
    """A pattern of bytes at a place in a tensor or a region of L1."""

    __slots__ = ("memory",)

    def __init__(self, memory: Any, start: int, pattern: Pattern) -> None:
        self.memory, self.start, self.pattern = memory, start, pattern
        self.low, self.high = start + pattern.low, start + pattern.high

    def within(self, store: bytearray) -> Array:
        """These bytes of the memory's data or shadow, as a view with an axis for each loop."""
        return np.ndarray(self.pattern.shape, np.uint8, store, self.start, self.pattern.strides)

    def load(self) -> Bytes:
        return self.memory.load(self)

    def store(self, bytes: Bytes) -> None:
        self.memory.store(self, bytes)


class ByteMemory:
    """A memory that holds its bytes."""

    data: Any
    shadow: Any
    """None if all are defined."""

    def load(self, runs: Runs) -> Block:
        marks = None if self.shadow is None else runs.within(self.shadow)
        undefined = marks.flatten() if marks is not None and marks.any() else None
        return Block(runs.within(self.data).flatten(), undefined)

    def store(self, runs: Runs, bytes: Block) -> None:
        shape = runs.pattern.shape
        runs.within(self.data)[...] = bytes.values.reshape(shape)
        runs.within(self.shadow)[...] = 0 if bytes.undefined is None else bytes.undefined.reshape(shape)
