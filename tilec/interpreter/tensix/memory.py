"""Bytes, and which of them are undefined.

Beside each byte lies a shadow byte: 0 if the value is defined, or else a number that `ShadowOrigins` can
explain. Shadows travel with the data, through transfers and arithmetic alike. So padding may hold
anything, and it is a fault only when it reaches a result or decides what a kernel does.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tilec.analysis.footprints import Extent, Pattern
from tilec.hardware.formats import Array
from tilec.support.diagnostics import Note, Place

POISON = b"\xff"
"""What memory holds at first: NaN in bf16 and f32."""

NEVER_WRITTEN = 255
"""The shadow of a tensor's bytes that nothing has written to."""


class ShadowOrigins:
    """The places that undefined values come from, numbered for the shadows."""

    _UNKNOWN = NEVER_WRITTEN - 1

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, Place], int] = {}

    def number(self, description: str, place: Place) -> int:
        return min(self._numbers.setdefault((description, place), len(self._numbers) + 1), self._UNKNOWN)

    def explain(self, number: int) -> list[Note]:
        if number >= self._UNKNOWN:
            return []
        description, place = list(self._numbers)[number - 1]
        return [Note(f"it comes from {description}", place)]


class Runs(Extent):
    """A pattern of bytes at a place in a `PagedTensor` or a `Region`."""

    __slots__ = ("memory",)

    def __init__(self, memory: Any, start: int, pattern: Pattern) -> None:
        self.memory, self.start, self.pattern = memory, start, pattern
        self.low, self.high = start + pattern.low, start + pattern.high

    def within(self, store: bytearray) -> Array:
        """These bytes of the memory's data or shadow, as a view with an axis for each loop."""
        return np.ndarray(self.pattern.shape, np.uint8, store, self.start, self.pattern.strides)

    def load(self) -> tuple[Array, Array | None]:
        """Views of these bytes, and of their shadows unless all are 0."""
        memory = self.memory
        memory.materialise(self.low, self.high)
        data, shadow = self.within(memory.data), memory.shadow
        if shadow is None or (
            self.pattern.dense and shadow.startswith(bytes(self.high - self.low), self.low)
        ):
            return data, None
        marks = self.within(shadow)
        return data, marks if marks.any() else None

    def store(self, data: Array, undefined: Array | None = None) -> None:
        self.memory.materialise(self.low, self.high)
        self.overwrite(data, undefined)

    def overwrite(self, data: Array, undefined: Array | None) -> None:
        """As `store`, for bytes that are already materialised."""
        shape, shadow = self.pattern.shape, self.memory.shadow
        assert shadow is not None
        if undefined is None and self.pattern.dense and data.flags.c_contiguous:
            memoryview(self.memory.data)[self.low : self.high] = data.data.cast("B")
            shadow[self.low : self.high] = bytearray(data.size)
            return
        self.within(self.memory.data)[...] = data.reshape(shape)
        self.within(shadow)[...] = 0 if undefined is None else undefined.reshape(shape)
