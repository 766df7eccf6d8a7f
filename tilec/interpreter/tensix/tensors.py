"""Tensors as pages, and the host's conversions to and from their pages."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from tilec.analysis.tensix.paging import Paging
from tilec.analysis.tensix.races import History
from tilec.hardware.formats import DTYPES, FACE_ROWS, Array, Rounding, encode, narrow, to_faces
from tilec.hardware.tensix import TILE, TensixChip
from tilec.interpreter.tensix.memory import NEVER_WRITTEN, POISON, ByteMemory, Origin, Runs, ShadowOrigins
from tilec.interpreter.tensix.tiles import Block, decode_tiles, shadows_of_bytes, shadows_of_values
from tilec.support.rounding import ceil_div, round_up

_STRIP_ELEMENTS = 1 << 18
"""Conversions take about this many elements at a time, so that their temporaries stay in the cache."""


class PagedTensor(ByteMemory):
    """Pages in the order of their numbers, one stride apart, wherever the tensor's type places them."""

    def __init__(self, paging: Paging, chip: TensixChip, origins: ShadowOrigins) -> None:
        self.paging, self._origins = paging, origins
        self.pages, self.stride = paging.pages, paging.page_stride(chip)
        self.in_dram = not paging.in_l1
        self.size = self.pages * self.stride
        self.history: History | None = None
        """Set while a launch writes to it."""

    @cached_property
    def data(self) -> bytearray:
        return bytearray(POISON) * self.size

    @cached_property
    def shadow(self) -> bytearray | None:
        return bytearray([NEVER_WRITTEN]) * self.size

    def fetch(self, runs: Runs, origin: Origin) -> Block:
        """Bytes on their way to L1. Those that nothing has written come from `origin`."""
        return self._origins.attribute(self.load(runs), origin)

    def restore(self, runs: Runs, bytes: Block, origin: Origin) -> None:
        """Take back what `fetch` gave, or what was written over it."""
        if (marks := bytes.undefined) is not None:
            bytes = Block(bytes.values, np.where(marks == self._origins.number(origin), NEVER_WRITTEN, marks))
        self.store(runs, bytes)

    def contents(self) -> Block:
        """A view of all its bytes."""
        shadows = None if self.shadow is None else np.frombuffer(self.shadow, np.uint8)
        return Block(np.frombuffer(self.data, np.uint8), shadows)

    def pages_of(self, store: bytearray) -> Array:
        return np.frombuffer(store, np.uint8).reshape(self.pages, self.stride)[:, : self.paging.page_bytes]

    def make_writable(self) -> None:
        if self.shadow is None:
            self.shadow = bytearray(self.size)

    def drop_shadow_if_defined(self) -> None:
        if self.shadow is not None and not np.frombuffer(self.shadow, np.uint8).any():
            self.shadow = None

    def write(self, array: Array, padding: Origin) -> None:
        """Fill it as the host does. `padding` is the origin of what a page holds beyond the logical shape."""
        paging, pages = self.paging, self.pages_of(self.data)
        matrices = array.reshape(paging.shape)
        padded = self._padded(matrices, 0)
        if paging.tiled:
            for tiles, strip in self._strips():
                pages[tiles] = encode(to_faces(padded[strip]), paging.format, Rounding.HOST)
        else:
            values = np.ascontiguousarray(narrow(padded, paging.format, Rounding.HOST))
            pages[...] = values.view(np.uint8).reshape(pages.shape)
        ragged = padded.size > matrices.size
        self.shadow = None
        if ragged or self.stride > paging.page_bytes:
            self.shadow = bytearray([mark := self._origins.number(padding)]) * self.size
            self.pages_of(self.shadow)[...] = self._padding_shadows(mark) if ragged else 0

    def read(self) -> Block:
        """The logical elements, as `[matrices, rows, columns]`."""
        paging, data = self.paging, self.pages_of(self.data)
        shadows = None if self.shadow is None else self.pages_of(self.shadow)
        matrices, rows, columns = paging.shape
        if not paging.tiled:
            marks = (
                shadows_of_values(shadows, paging.format) if shadows is not None and shadows.any() else None
            )
            block = Block(data.view(DTYPES[paging.format]).copy(), marks)
            return block.moved(lambda array: array.reshape(matrices, rows, -1)[..., :columns])
        shape = (matrices * paging.tiles[0] * TILE, paging.tiles[1] * TILE)
        whole = Block(np.empty(shape, DTYPES.get(paging.format, np.float32)))
        whole.undefined = None if shadows is None else np.empty(shape, np.uint8)
        for tiles, strip in self._strips():
            marks = None if shadows is None else shadows[tiles]
            part = decode_tiles(data[tiles], marks, paging.format, paging.tiles[1])
            whole.values[strip] = part.values
            if whole.undefined is not None:
                whole.undefined[strip] = part.shadows
        return whole.moved(lambda array: array.reshape(matrices, -1, shape[1])[:, :rows, :columns])

    def _strips(self) -> list[tuple[slice, slice]]:
        """Some tile rows at a time: their pages, and their rows among all the padded matrices."""
        width = self.paging.tiles[1]
        step = ceil_div(_STRIP_ELEMENTS, width * TILE * TILE)
        tops = range(0, self.pages // width, step)
        return [
            (slice(top * width, (top + step) * width), slice(top * TILE, (top + step) * TILE)) for top in tops
        ]

    def _padded(self, matrices: Array, filler: int) -> Array:
        count, rows, columns = matrices.shape
        height, width = self.paging.page_shape
        shape = (count, round_up(rows, height), round_up(columns, width))
        if shape != matrices.shape:
            padded = np.full(shape, filler, matrices.dtype)
            padded[:, :rows, :columns] = matrices
            matrices = padded
        return matrices.reshape(-1, shape[2])

    def _padding_shadows(self, padding: int) -> Array:
        format = self.paging.format
        marks = self._padded(np.zeros(self.paging.shape, np.uint8), padding)
        marks = to_faces(marks) if self.paging.tiled else marks.reshape(self.pages, -1)
        if not format.is_block:
            return shadows_of_bytes(marks, format)
        codes = marks.reshape(len(marks), -1, 8 // format.bits).min(axis=-1)
        return np.concatenate([np.zeros((len(marks), FACE_ROWS), np.uint8), codes], axis=1)
