"""The L1 of one core, one allocation at a time."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from functools import cached_property

import numpy as np

from tilec.analysis.tensix.faults import name_of
from tilec.dialects import cb
from tilec.hardware.formats import Array
from tilec.interpreter.tensix.contents import Content, Copied, Packed
from tilec.interpreter.tensix.memory import POISON, Runs, pattern
from tilec.interpreter.tensix.ordering import History
from tilec.interpreter.tensix.tiles import Block


class Region:
    """The bytes of one buffer, or of several that share them.

    Stretches that were written whole are held as `Content`s, in order and apart. They lie over `data`
    and `shadow`, and are written into those only when something needs single bytes.
    """

    def __init__(self, declaration: cb.BufferOp | cb.ScratchOp, address: int, size: int, origin: int) -> None:
        self.declaration, self.address, self.size, self._origin = declaration, address, size, origin
        self.history: History | None = None
        self._lows: list[int] = []
        self._contents: list[Content] = []

    @cached_property
    def data(self) -> bytearray:
        return bytearray(POISON) * self.size

    @cached_property
    def shadow(self) -> bytearray:
        return bytearray([self._origin]) * self.size

    @cached_property
    def name(self) -> str:
        return name_of(self.declaration)

    def put(self, low: int, content: Content) -> None:
        """Write a stretch."""
        lows, contents = self._lows, self._contents
        index = bisect_left(lows, low)
        if index < len(lows) and lows[index] == low and contents[index].size == content.size:
            contents[index] = content
            return
        high = low + content.size
        touched = self._touching(low, high)
        kept = [(low, content)]
        if touched.start < touched.stop:
            first, last = touched.start, touched.stop - 1
            if lows[first] < low:
                kept.insert(0, (lows[first], contents[first].part(0, low - lows[first])))
            if (beyond := lows[last] + contents[last].size - high) > 0:
                kept.append((high, contents[last].part(high - lows[last], beyond)))
        lows[touched], contents[touched] = zip(*kept, strict=True)

    def get(self, low: int, high: int) -> Content:
        """What a stretch holds now."""
        index = bisect_right(self._lows, low) - 1
        if index >= 0:
            content, offset = self._contents[index], low - self._lows[index]
            if content.size == high - low and not offset:
                return content
            if high - low + offset <= content.size:
                return content.part(offset, high - low)
        content = self._joined(low, high) or self._snapshot(low, high)
        self.put(low, content)
        return content

    def settle(self, low: int, high: int) -> None:
        """Make `data` and `shadow` hold the truth from `low` to `high`."""
        if not self._lows:
            return
        touched = self._touching(low, high)
        for start, content in zip(self._lows[touched], self._contents[touched], strict=True):
            Runs(self, start, pattern(content.size)).overwrite(*content.bytes())
        del self._lows[touched], self._contents[touched]

    def _touching(self, low: int, high: int) -> slice:
        first = bisect_right(self._lows, low)
        if first and self._lows[first - 1] + self._contents[first - 1].size > low:
            first -= 1
        return slice(first, bisect_left(self._lows, high))

    def _joined(self, low: int, high: int) -> Content | None:
        """The tiles of several packs as one, if they make up the stretch exactly."""
        touched = self._touching(low, high)
        parts = [part for part in self._contents[touched] if isinstance(part, Packed)]
        if not parts or self._lows[touched.start] != low or sum(part.size for part in parts) != high - low:
            return None
        kinds = {(part.format, part.block.values.dtype) for part in parts}
        if len(kinds) > 1 or self._lows[touched.stop - 1] + parts[-1].size != high:
            return None
        return Packed(Block.joined([part.block for part in parts]), parts[0].format, high - low)

    def _snapshot(self, low: int, high: int) -> Content:
        data, undefined = Runs(self, low, pattern(high - low)).load()
        return Copied(data.copy(), _copy(undefined))


def _copy(array: Array | None) -> Array | None:
    return None if array is None else np.array(array)
