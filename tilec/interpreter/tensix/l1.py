"""The L1 of one core, one allocation at a time."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Operation

from tilec.analysis.footprints import Pattern, pattern
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import name_of
from tilec.analysis.tensix.races import History
from tilec.dialects import cb
from tilec.interpreter.tensix.contents import Content, Copied, Packed
from tilec.interpreter.tensix.memory import POISON, Runs
from tilec.interpreter.tensix.tiles import Block


class Region:
    """The bytes of one buffer, of several that share them, or of a shard.

    Extents that were written whole are held as `Content`s, which never overlap. They hide `data` and
    `shadow`, and are materialised into those only when something needs single bytes.
    """

    def __init__(self, declaration: cb.BufferOp | cb.ScratchOp, address: int, size: int, origin: int) -> None:
        self.declaration, self.address, self.size, self.origin = declaration, address, size, origin
        self.history: History | None = None
        self.extents: dict[int, Content] = {}
        """Each by the byte at which it starts."""
        self._lows: list[int] = []
        if isinstance(declaration, cb.ScratchOp) and declaration.zeros:
            self.data, self.shadow = bytearray(size), bytearray(size)

    @cached_property
    def data(self) -> bytearray:
        return bytearray(POISON) * self.size

    @cached_property
    def shadow(self) -> bytearray:
        return bytearray([self.origin]) * self.size

    @cached_property
    def name(self) -> str:
        return name_of(self.declaration)

    def put(self, low: int, content: Content) -> None:
        """Write an extent."""
        extents = self.extents
        old = extents.get(low)
        if old is None or old.size != content.size:
            high = low + content.size
            touched, kept = self._touching(low, high), {low: content}
            for start in self._lows[touched]:
                old = extents.pop(start)
                if start < low:
                    kept[start] = old.part(0, low - start)
                if start + old.size > high:
                    kept[high] = old.part(high - start, start + old.size - high)
            self._lows[touched] = sorted(kept)
            extents.update(kept)
        extents[low] = content

    def get(self, low: int, high: int) -> Content:
        """What an extent holds now."""
        content = self.extents.get(low)
        if content is not None and content.size == high - low:
            return content
        starts = self._lows[self._touching(low, high)]
        parts = [self.extents[start] for start in starts]
        if len(parts) == 1 and starts[0] <= low and high <= starts[0] + parts[0].size:
            return parts[0].part(low - starts[0], high - low)
        is_tiled = parts and (starts[0], starts[-1] + parts[-1].size) == (low, high)
        content = (_joined(parts, high - low) if is_tiled else None) or self._snapshot(low, high)
        self.put(low, content)
        return content

    def materialise(self, low: int, high: int) -> None:
        """Bring `data` and `shadow` up to date from `low` to `high`."""
        if self._lows:
            touched = self._touching(low, high)
            for start in self._lows[touched]:
                content = self.extents.pop(start)
                Runs(self, start, pattern(content.size)).overwrite(*content.bytes())
            del self._lows[touched]

    def _touching(self, low: int, high: int) -> slice:
        first = bisect_right(self._lows, low)
        if first and (start := self._lows[first - 1]) + self.extents[start].size > low:
            first -= 1
        return slice(first, bisect_left(self._lows, high))

    def _snapshot(self, low: int, high: int) -> Content:
        data, undefined = Runs(self, low, pattern(high - low)).load()
        return Copied(data.copy(), None if undefined is None else undefined.copy())


class Area(NamedTuple):
    """The bytes of one declaration, which start at `base` in their region."""

    region: Region
    memory: cb.BufferOp | cb.ScratchOp
    base: int
    size: int

    def locate(self, start: int, shape: Pattern, op: Operation) -> Runs:
        """Bytes that an op reaches with no window: in scratch, or on another core."""
        if shape.size < 1:
            raise transfers.no_bytes(op, shape.size)
        runs, base = Runs(self.region, start, shape), self.base
        if runs.low < base or runs.high > base + self.size:
            raise transfers.outside_memory(op, self.memory, runs.low - base, runs.high - base)
        return runs


def _joined(parts: list[Content], size: int) -> Content | None:
    """The tiles of several packs as one, if they are alike and make up `size` bytes."""
    packs = [part for part in parts if isinstance(part, Packed)]
    if sum(part.size for part in packs) != size or len({(p.format, p.block.values.dtype) for p in packs}) > 1:
        return None
    return Packed(Block.joined([part.block for part in packs]), packs[0].format, size)
