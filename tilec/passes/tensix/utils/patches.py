"""Gathers the windows of a `tile.patches` into a slot in L1, with their padding."""

import math

import numpy as np
from xdsl.dialects import arith
from xdsl.ir import SSAValue

from tilec.analysis.tensix.layout import paging_of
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
        self.channels, self.first = self.row_bytes // self.element, self.start[0] + op.row

    def read(self, slot: SSAValue) -> None:
        code, windows, column = self.code, self.across.windows, self.start[1] + self.op.column
        has_taps = self.down.size * self.across.size > 1
        piece = math.gcd(self.channels, self.width, unit_of(column)) if has_taps else self.width
        for _ in self._if_inside():
            end = self.first + self.rows
            lines = code.divide(end + (windows - 1), windows), code.divide(self.first, windows)
            with code.repeat("line", *lines) as line:
                start = code.left_of(self.first, line * windows)
                stop = code.minimum(end - line * windows, windows, "end_window")
                with code.repeat("tap_column", self.columns if has_taps else 1, step=piece) as offset:
                    size = Index(piece) if has_taps else self.columns
                    self._tap(slot, line, (start, stop), column + offset, offset, size * self.element)
            code.add(noc.AsyncReadBarrierOp())

    def _tap(
        self,
        slot: SSAValue,
        line: Index,
        windows: tuple[Index, Index],
        column: Index,
        offset: Index,
        size: Index,
    ) -> None:
        """Some channels of one tap, for a run of windows on one line."""
        code, down, across, (start, stop) = self.code, self.down, self.across, windows
        tap, channel = code.divide(column, self.channels), code.remainder(column, self.channels)
        # Both count from the padding's edge, so that neither is negative.
        top, left = max(-down.start, 0), max(-across.start, 0)
        y = code.remainder(line, down.windows) * down.stride + code.divide(tap, across.size) * down.dilation
        x = code.remainder(tap, across.size) * across.dilation + across.start + left
        y += down.start + top

        def reaching(edge: int) -> Index:
            """The first of the windows whose tap is at `edge` or beyond."""
            first = code.divide(code.left_of(edge, x) + (across.stride - 1), across.stride)
            return start + code.minimum(code.left_of(first, start), stop - start)

        def place(window: Index) -> Index:
            return (line * across.windows + window - self.first) * self.pitch + offset * self.element

        inside = (reaching(left), reaching(left + across.length)) if _overhang(across) else windows
        count = inside[1] - inside[0]
        if _overhang(down):
            missed = code.minimum(code.left_of(top, y) + code.left_of(y + 1, top + down.length), 1)
            count = code.left_of(count, missed * TILE)
        image_line = code.divide(line, down.windows) * down.length + y - top
        pixel, target = inside[0] * across.stride + x - left, Place(slot, place(inside[0]), self.pitch)
        is_a_run = across.stride == 1 and size == Index(self.row_bytes) == Index(self.pitch)
        for _ in code.if_less(0, count, "is_inside"):
            if is_a_run and self.rows_in_page == across.length:
                source = self.storage, image_line, slot, count * self.row_bytes, pixel * self.row_bytes
                code.call(noc.AsyncReadOp, *source, target.offset)
                continue
            for run in self._runs_of(
                image_line * across.length + pixel, count, across.stride, channel * self.element
            ):
                self._move(noc.AsyncReadOp, run, target, size)
        for first, end in ((start, inside[0]), (inside[0] + count, stop)) if self.padding else ():
            if first != end:
                core = (
                    code.add(tensix.CoreRowOp(), "core_row"),
                    code.add(tensix.CoreColumnOp(), "core_column"),
                )
                with code.loop(end, start=first, name="window") as loop:
                    # The clamp changes nothing. It lets the proof bound the slot's bytes without unrolling.
                    row = code.index(line * across.windows + loop.index - self.first)
                    row = Index.of(code.value(arith.MinUIOp(row, code.constant(TILE - 1)), "slot_row"))
                    code.call(
                        noc.AsyncReadL1Op,
                        self.padding,
                        slot,
                        size,
                        0,
                        row * self.pitch + offset * self.element,
                        *core,
                    )
