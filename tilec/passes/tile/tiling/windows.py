"""Windows: the part of a tensor that one block holds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.ir.formulas import Formula


@dataclass(frozen=True)
class Segment:
    """`size` positions along one axis."""

    start: Index = field(default_factory=Index)
    size: int = 1
    step: int = 1


Window = tuple[Segment, ...]


class Unreachable(Exception):
    """No block can be moved between this window and DRAM."""


class NeedsRows(Unreachable):
    """The window cuts across the tiles of `tensor`, so only a row-major copy can serve."""

    def __init__(self, tensor: SSAValue) -> None:
        self.tensor = tensor


def window_at_origin(shape: Sequence[int]) -> Window:
    return tuple(Segment(size=size) for size in shape)


def wide_axes(window: Window) -> list[int]:
    return [axis for axis, segment in enumerate(window) if segment.size > 1]


def block_shape(window: Window) -> tuple[int, int]:
    """The block that holds a window: its wide axes in order, with the last axis always across."""
    match wide_axes(window):
        case [rows, columns]:
            return window[rows].size, window[columns].size
        case [axis]:
            return (1, window[axis].size) if axis == len(window) - 1 else (window[axis].size, 1)
        case []:
            return 1, 1
    raise Unreachable


def oriented(block: Formula, window: Window) -> Formula:
    """A row as a column, or a column as a row, if that is how `window` is held."""
    return block if block.shape == block_shape(window) else block.transposed()


def side_of(window: Window, axis: int) -> int:
    """The axis of the block along which a wide axis of the window runs."""
    wide = wide_axes(window)
    return wide.index(axis) if len(wide) == 2 else int(axis == len(window) - 1)


def with_segment(window: Window, axis: int, segment: Segment) -> Window:
    return (*window[:axis], segment, *window[axis:][1:])


def reshaped(window: Window, source: Sequence[int], target: Sequence[int]) -> Window:
    """A window of `source` as one of `target`, a shape that differs only in its unit axes."""
    segments = iter([segment for segment, size in zip(window, source, strict=True) if size > 1])
    return tuple(next(segments) if size > 1 else Segment() for size in target)


def before_splitting(window: Window, shape: Sequence[int], source: Sequence[int]) -> Window | None:
    """A window of `shape` as one of `source`, if that has some neighbouring axes joined and the window stays a box."""
    segments, merged = [pair for pair in zip(window, shape, strict=True) if pair[1] > 1], list[Segment]()
    for extent in source:
        joined, length = Segment(), 1
        while length < extent and segments:
            inner, size = segments.pop(0)
            # Where a block passes the end of an inner axis, it would reach into the next line.
            unit = math.gcd(inner.start.alignment, size)
            may_overhang = length > 1 and bool(inner.start.terms) and unit % inner.size > 0
            if joined.size > 1 or inner.step != 1 or may_overhang:
                return None
            joined, length = Segment(joined.start * size + inner.start, inner.size), length * size
        if length != extent:
            return None
        merged.append(joined)
    return tuple(merged)


def is_on_tiles(window: Window, granule: int) -> bool:
    """Whether its block lies along the last two axes, and starts on a tile."""
    is_aligned = all(each.start.alignment % granule == 0 and each.step == 1 for each in window[-2:])
    return is_aligned and all(axis >= len(window) - 2 for axis in wide_axes(window))


def broadcast_from(window: Window, shape: Sequence[int]) -> Window:
    """The window of an operand of `shape` that broadcasts to `window`."""
    aligned = window[len(window) - len(shape) :]
    return tuple(segment if size > 1 else Segment() for segment, size in zip(aligned, shape, strict=True))


def row_axis_in(tensor: SSAValue, window: Window, granule: int) -> int | None:
    """The axis of a DRAM tensor along which the rows of the window's block run."""
    rows = [axis for axis in wide_axes(window) if axis != len(window) - 1]
    if len(rows) > 1 or any(segment.step < 0 for segment in window):
        raise Unreachable
    if tile.layout_of(tensor) is not None and not is_on_tiles(window, granule):
        raise NeedsRows(tensor)
    if isinstance(tensor.owner, tile.PatchesOp) and (
        window[0].step > 1 or not is_on_tiles(window[1:], granule)
    ):
        raise NeedsRows(tensor)
    return rows[0] if rows else None
