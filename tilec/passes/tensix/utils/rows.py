"""Moves the rows of a row-major block between their pages in DRAM and a slot in L1."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from xdsl.ir import SSAValue

from tilec.analysis.tensix.paging import paging_of
from tilec.analysis.tensix.transfers import alignment_of
from tilec.dialects import noc, stage, tensix, tile
from tilec.dialects.config import chip_of, options_of
from tilec.dialects.tile import Index
from tilec.hardware.tensix import TILE, TensixChip
from tilec.passes.tensix.utils.buffers import ROW_BYTES
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.indices import unit_of
from tilec.support.diagnostics import Error
from tilec.support.rounding import round_up

_LONG_ROW_BYTES = 256
"""From this length on, the NoC copies a row of zeros faster than the processor stores one."""


class _RowRun(NamedTuple):
    """Rows that one op can move: they are evenly spaced, and start at one offset in their pages."""

    page: Index
    offset: Index
    rows: Index
    page_step: int
    first: Index
    """The row of the slot that the run starts at."""
    length: Index | None = None
    """Its bytes, if its rows lie end to end on both sides and so move as one."""


class Place(NamedTuple):
    """Rows in L1."""

    pointer: SSAValue
    offset: Index
    pitch: int

    def offset_of(self, run: _RowRun) -> Index:
        return self.offset + run.first * self.pitch


class Rows:
    """The geometry of a row-major transfer. A view may put several of its rows in one page."""

    def __init__(self, op: stage.TransferOp) -> None:
        self.op, self.chip = op, chip_of(op, TensixChip)
        self.storage, paging = tile.storage_of(op.tensor), paging_of(op.tensor)
        self.element = paging.format.bits // 8
        rows = op.tensor.owner.input if isinstance(op.tensor.owner, tile.PatchesOp) else op.tensor
        self.row_bytes = (1, *tile.shape_of(rows))[-1] * self.element
        self.rows_in_page, rest = divmod(paging.page_bytes, self.row_bytes)
        if rest:
            raise Error(
                f"rows of {self.row_bytes} bytes would cross the {paging.page_bytes}-byte pages under this view",
                op,
                fix="view the tensor with a last axis that divides its own",
            )
        self.alignment = alignment_of(op, self.chip)
        self.stride = self.element * op.column_step
        self.piece = min(op.width, max(1, ROW_BYTES // self.stride))
        """The columns that pass through scratch at a time."""
        span = (self.piece - 1) * self.stride + self.element
        self.scratch_pitch = round_up(span + self.alignment, self.chip.dram_alignment)

    @property
    def scratch_bytes(self) -> int:
        """0 if every row can go straight between its page and the slot."""
        op = self.op
        rows_apart = math.gcd(unit_of(op.row), op.row_step if op.height > 1 else 0, self.rows_in_page)
        unit = math.gcd(unit_of(op.column) * self.element, rows_apart % self.rows_in_page * self.row_bytes)
        slot_pitch = (
            round_up(op.width, TILE) * self.element
        )  # An odd number of tiles of bytes may be too few.
        is_direct = op.column_step == 1 and math.gcd(unit, slot_pitch) % self.alignment == 0
        return 0 if is_direct else min(op.height, TILE) * self.scratch_pitch


class RowSlot(Rows):
    """One slot of a row-major block: up to 32 rows of `width` tiles, from tile (`row`, `column`) on."""

    def __init__(
        self, op: stage.TransferOp, code: KernelBuilder, row: Index, column: Index, width: int
    ) -> None:
        super().__init__(op)
        self.code, self.start, self.width = code, (row * TILE, column * TILE), width * TILE
        self.pitch = self.width * self.element
        self.rows = code.minimum(code.left_of(op.inside[0], self.start[0]), TILE, "slot_rows")
        self.columns = code.minimum(code.left_of(op.inside[1], self.start[1]), self.width, "slot_columns")

    def read(self, slot: SSAValue) -> None:
        for _ in self._if_inside():
            if self.op.through is None:
                self._move_directly(noc.AsyncReadOp, slot)
                self.code.add(noc.AsyncReadBarrierOp())
            else:
                self._read_through(self.op.through, slot)

    def write(self, slot: SSAValue) -> None:
        for _ in self._if_inside():
            if self.op.through is None:
                self._move_directly(noc.AsyncWriteOp, slot)
                self.code.add(noc.AsyncWritesFlushedOp())
            else:
                self._write_through(self.op.through, slot)

    def clear_columns(self, slot: SSAValue) -> None:
        """Zero the rest of the last tile that was read into. Tiles beyond it are never used."""
        used = self.code.remainder(self.columns, TILE)
        for _ in self.code.if_less(0, used, "is_narrow"):
            size, offset = (Index(TILE) - used) * self.element, self.columns * self.element
            rows = min(self.op.height, TILE)
            self.code.call(noc.LocalFillOp, 0, slot, size, offset, self.element, rows, self.pitch)

    def clear_rows(self, slot: SSAValue) -> None:
        code, pitch, first = self.code, self.pitch, self.rows * self.pitch
        for _ in code.if_less(self.rows, TILE, "is_short"):
            if pitch < _LONG_ROW_BYTES:
                code.call(noc.LocalFillOp, 0, slot, Index(TILE * pitch) - first, first)
                continue
            code.call(noc.LocalFillOp, 0, slot, pitch, first)
            core = code.add(tensix.CoreRowOp(), "core_row"), code.add(tensix.CoreColumnOp(), "core_column")
            with code.repeat("row", TILE, self.rows + 1) as row:
                code.call(noc.AsyncReadL1Op, slot, slot, pitch, first, row * pitch, *core)
            code.add(noc.AsyncReadBarrierOp())

    def _if_inside(self) -> Iterator[None]:
        for _ in self.code.if_less(self.start[0], self.op.inside[0], "has_rows"):
            yield from self.code.if_less(self.start[1], self.op.inside[1], "has_columns")

    def _runs(self, column: Index, may_join: bool = False) -> Iterator[_RowRun]:
        offset = (self.start[1] + column) * self.stride + Index.of(self.op.column) * self.element
        first = self.start[0] * self.op.row_step + self.op.row
        is_whole = may_join and self.columns * self.element == Index(self.row_bytes)
        return self._runs_of(first, self.rows, self.op.row_step, offset, is_whole)

    def _runs_of(
        self, first: Index, count: Index, step: int, offset: Index, is_whole: bool = False
    ) -> Iterator[_RowRun]:
        """`count` rows of the tensor from `first` on, each from byte `offset`."""
        code, in_page = self.code, self.rows_in_page

        def run(row: Index, count: Index, number: Index, length: Index | None = None) -> _RowRun:
            page, place = code.divide(row, in_page), code.remainder(row, in_page)
            return _RowRun(page, place * self.row_bytes + offset, count, step // in_page, number, length)

        if self.op.height == 1 or step % in_page == 0:
            yield run(first, count, Index())
        elif is_whole and step == 1 and self.pitch == self.row_bytes and options_of(self.op).tuned:
            end = first + count
            with code.repeat(
                "page", code.divide(end + (in_page - 1), in_page), code.divide(first, in_page)
            ) as page:
                stop = code.minimum(end - page * in_page, in_page, "end_row")
                skipped = code.minimum(code.left_of(first, page * in_page), stop, "first_row")
                rows = stop - skipped
                number = code.left_of(page * in_page, first)
                yield _RowRun(page, skipped * self.row_bytes, Index(1), 0, number, rows * self.row_bytes)
        else:
            with code.repeat("row", count) as number:
                yield run(first + number * step, Index(1), number)

    def _move(self, kind: type[noc.PageOp], run: _RowRun, place: Place, size: Index) -> None:
        repeats = () if run.rows == Index(1) else (run.rows, run.page_step, place.pitch)
        size = size if run.length is None else run.length
        self.code.call(
            kind, self.storage, run.page, place.pointer, size, run.offset, place.offset_of(run), *repeats
        )

    def _move_directly(self, kind: type[noc.PageOp], slot: SSAValue) -> None:
        for run in self._runs(Index(), may_join=True):
            self._move(kind, run, Place(slot, Index(), self.pitch), self.columns * self.element)

    def _pieces(self) -> Iterator[tuple[Index, Index]]:
        """The first column and the number of columns of each piece that fits the scratch area."""
        if min(self.op.width, self.width) <= self.piece:
            yield Index(), self.columns
            return
        with self.code.repeat("first_column", self.columns, step=self.piece) as first:
            yield first, self.code.minimum(self.columns - first, self.piece, "piece_columns")

    def _skewed(self, column: Index) -> Iterator[tuple[_RowRun, Index]]:
        """Each run, and how far into its rows of scratch it must lie to agree with DRAM in alignment."""
        for run in self._runs(column):
            skew = self.code.remainder(run.offset, self.alignment)
            aligned = self.code.divide(run.offset, self.alignment) * self.alignment
            yield run._replace(offset=aligned + skew), skew

    def _read_through(self, scratch: SSAValue, slot: SSAValue) -> None:
        for first, columns in self._pieces():
            size = (columns - 1) * self.stride + self.element
            for run, skew in self._skewed(first):
                self._move(noc.AsyncReadOp, run, Place(scratch, skew, self.scratch_pitch), size)
            self.code.add(noc.AsyncReadBarrierOp())
            for run, skew in self._skewed(first):
                target = Place(slot, first * self.element, self.pitch)
                self._copy(Place(scratch, skew, self.scratch_pitch), target, run, columns)

    def _write_through(self, scratch: SSAValue, slot: SSAValue) -> None:
        for first, columns in self._pieces():
            for run, skew in self._skewed(first):
                staged = Place(scratch, skew, self.scratch_pitch)
                self._copy(Place(slot, first * self.element, self.pitch), staged, run, columns)
                self._move(noc.AsyncWriteOp, run, staged, columns * self.element)
            self.code.add(noc.AsyncWritesFlushedOp())

    def _copy(self, source: Place, target: Place, run: _RowRun, columns: Index) -> None:
        """Copy a run within L1, closing the gaps between stepped columns."""
        size, repeats = columns * self.element, (run.rows, source.pitch, target.pitch)
        if self.stride != self.element:
            size, repeats = self.element, (columns, self.stride, self.element, *repeats)
        offsets = source.offset_of(run), target.offset_of(run)
        self.code.call(noc.LocalCopyOp, source.pointer, target.pointer, size, *offsets, *repeats)
