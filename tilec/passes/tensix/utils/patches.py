"""Gathers the windows of a `tile.patches` into a slot in L1, with their padding."""

import math
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from tilec.analysis.tensix.paging import paging_of
from tilec.dialects import cb, noc, stage, tensix, tile
from tilec.dialects.tile import Index
from tilec.dialects.tile.patches import Slide
from tilec.hardware.formats import DTYPES
from tilec.hardware.tensix import TILE
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.utils.buffers import slot_of
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.indices import unit_of
from tilec.passes.tensix.utils.rows import Place, RowSlot


def _overhang(slide: Slide) -> bool:
    last = slide.start + (slide.windows - 1) * slide.stride + (slide.size - 1) * slide.dilation
    return slide.start < 0 or last >= slide.length


def padding_for(read: stage.ReadOp) -> SSAValue | None:
    """A row of the padding's value, for the NoC to copy. Reads that need the same one share it."""
    patches, kernel, format = read.tensor.owner, tensix.kernel_of(read), paging_of(read.tensor).format
    assert isinstance(patches, tile.PatchesOp)
    if not any(map(_overhang, patches.slides)):
        return None
    width = format.bits // 8
    word = int.from_bytes(np.array(patches.value.value.data, DTYPES[format]).tobytes(), "little")
    word, size = word * (1 if width == 4 else 0x10001), _widest(read, patches) * width
    for fill in ops_in(kernel, noc.LocalFillOp):
        if isinstance(fill.target.owner, cb.ScratchOp) and (fill.value, fill.size) == (word, size):
            return fill.target
    row = KernelBuilder.declaring(read).add(cb.ScratchOp(size), "padding").result
    KernelBuilder.at_start(kernel).call(noc.LocalFillOp, word, row, size)
    return row


def _widest(read: stage.ReadOp, patches: tile.PatchesOp) -> int:
    return min(slot_of(read.buffer), math.ceil(tile.shape_of(patches.input)[1] / TILE)) * TILE


class _Windows(NamedTuple):
    """Some windows of one line, of each of which `size` bytes are read."""

    start: Index
    stop: Index
    origin: Place
    """Where the line's first window would go."""
    size: Index

    def place_of(self, window: Index) -> Place:
        return self.origin._replace(offset=self.origin.offset + window * self.origin.pitch)


class PatchSlot(RowSlot):
    """The windows that lie on one line of an image are evenly spaced, so a tap of them all is one run of pixels."""

    def __init__(
        self,
        padding: SSAValue | None,
        op: stage.TransferOp,
        code: KernelBuilder,
        row: Index,
        column: Index,
        width: int,
    ) -> None:
        super().__init__(op, code, row, column, width)
        assert isinstance(op.tensor.owner, tile.PatchesOp)
        self.padding, (self.down, self.across) = padding, op.tensor.owner.slides
        self.channels, first = self.row_bytes // self.element, self.start[0] + op.row
        # All but the pages follow from the place in a line, so the proof need only try each such place.
        self.line, self.first = (
            code.divide(first, self.across.windows),
            code.remainder(first, self.across.windows),
        )

    def read(self, slot: SSAValue) -> None:
        code, windows, column = self.code, self.across.windows, self.start[1] + self.op.column
        has_taps = self.down.size * self.across.size > 1
        piece = math.gcd(self.channels, self.width, unit_of(column)) if has_taps else self.width
        for _ in self._if_inside():
            end = self.first + self.rows
            with code.repeat("line", code.divide(end + (windows - 1), windows)) as line:
                start = code.left_of(self.first, line * windows)
                stop = code.minimum(end - line * windows, windows, "end_window")
                with code.repeat("tap_column", self.columns if has_taps else 1, step=piece) as offset:
                    size = Index(piece) if has_taps else self.columns
                    origin = (line * windows - self.first) * self.pitch + offset * self.element
                    run = _Windows(start, stop, Place(slot, origin, self.pitch), size * self.element)
                    self._tap(run, self.line + line, column + offset)
            code.add(noc.AsyncReadBarrierOp())

    def _tap(self, run: _Windows, line: Index, column: Index) -> None:
        """The channels of one tap from `column` on, or padding if its line is not in the image."""
        code, down = self.code, self.down
        tap, channel = code.divide(column, self.channels), code.remainder(column, self.channels)
        top = max(-down.start, 0)  # `y` counts from the padding's edge, so that it is not negative
        y = (
            code.remainder(line, down.windows) * down.stride
            + code.divide(tap, self.across.size) * down.dilation
        )
        y += down.start + top
        image_line = code.divide(line, down.windows) * down.length + y - top
        if not _overhang(down):
            return self._along(run, image_line, tap, channel)
        misses = code.left_of(top, y) + code.left_of(y + 1, top + down.length)
        with code.when(code.compare("eq", misses, 0)) as branch:
            self._along(run, image_line, tap, channel)
        with code.otherwise(branch):
            return self._pad(run, run.start, run.stop)

    def _along(self, run: _Windows, image_line: Index, tap: Index, channel: Index) -> None:
        """The pixels of one line of an image, and the padding at its ends."""
        code, across, left = self.code, self.across, max(-self.across.start, 0)
        x = code.remainder(tap, across.size) * across.dilation + across.start + left

        def reaching(edge: int) -> Index:
            """The first of the windows whose tap is at `edge` or beyond."""
            first = code.divide(code.left_of(edge, x) + (across.stride - 1), across.stride)
            return run.start + code.minimum(code.left_of(first, run.start), run.stop - run.start)

        first, end = (reaching(left), reaching(left + across.length)) if _overhang(across) else run[:2]
        count, pixel, target = end - first, first * across.stride + x - left, run.place_of(first)
        is_a_run = across.stride == 1 and run.size == Index(self.row_bytes) == Index(self.pitch)
        for _ in code.if_less(0, count, "is_inside"):
            if is_a_run and self.rows_in_page == across.length:
                source = (
                    self.storage,
                    image_line,
                    target.pointer,
                    count * self.row_bytes,
                    pixel * self.row_bytes,
                )
                code.call(noc.AsyncReadOp, *source, target.offset)
                continue
            for rows in self._runs_of(
                image_line * across.length + pixel, count, across.stride, channel * self.element
            ):
                self._move(noc.AsyncReadOp, rows, target, run.size)
        self._pad(run, run.start, first)
        self._pad(run, end, run.stop)

    def _pad(self, run: _Windows, first: Index, end: Index) -> None:
        if first == end:
            return
        code = self.code
        core = code.add(tensix.CoreRowOp(), "core_row"), code.add(tensix.CoreColumnOp(), "core_column")
        with code.loop(end, start=first, name="window") as loop:
            slot, offset, _ = run.place_of(Index.of(loop.index))
            code.call(noc.AsyncReadL1Op, self.padding, slot, run.size, 0, offset, *core)
