"""The kinds of mask, behind one interface: exact on elements, and conservative on whole tiles."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tilec.support.diagnostics import Error
from tilec.support.intervals import Interval
from tilec.support.rounding import ceil_div
from tilec.ttg.predicates import Predicate

Booleans = NDArray[np.bool_]
Pair = tuple[int, int]


class Mask(Protocol):
    def __call__(self, rows: Any, columns: Any, /) -> Any:
        """Whether each element is kept, for index arrays that broadcast."""
        ...

    def bounds(self, rows: Interval, columns: Interval, /) -> Interval:
        """For each rectangle: 1 below if it is certainly all kept, and 0 above if certainly none is."""
        ...


def causal() -> Predicate:
    """Each query sees the keys up to and including its own position."""
    return Predicate.parse("k <= q")


def window(left: int, right: int | None = None) -> Predicate:
    """Each query sees `left` keys before its own position, that one, and `right` after (by default `left`)."""
    left, right = whole_numbers((left, left if right is None else right), "a window's reach", least=0)
    return Predicate.parse(f"q - k <= {left} and k - q <= {right}")


@dataclass(frozen=True)
class TileBand:
    width: int

    def at(self, tile: int) -> Predicate:
        return Predicate.parse(f"abs(q // {tile} - k // {tile}) * {tile} < {self.width}")


def tile_band(width: int, tile: int | None = None) -> Predicate | TileBand:
    """Whole tiles (i, j) with `abs(i - j) * tile < width`. It keeps less than the window of that width does.

    `build` supplies its own tile size if none is given.
    """
    (width,) = whole_numbers([width], "a band's width")
    return TileBand(width) if tile is None else TileBand(width).at(*whole_numbers([tile], "a tile size"))


class BlockSparse:
    def __init__(self, blocks: Booleans, block: Pair) -> None:
        self.blocks = blocks
        self.block = block
        self._kept_before = np.pad(blocks.cumsum(0).cumsum(1), ((1, 0), (1, 0)))

    def __call__(self, rows: Any, columns: Any) -> Booleans:
        return self.blocks[rows // self.block[0], columns // self.block[1]]

    def bounds(self, rows: Interval, columns: Interval) -> Interval:
        top, bottom = rows.least // self.block[0], rows.most // self.block[0] + 1
        left, right = columns.least // self.block[1], columns.most // self.block[1] + 1
        before = self._kept_before
        kept = before[bottom, right] - before[top, right] - before[bottom, left] + before[top, left]
        return Interval(kept == (bottom - top) * (right - left), kept > 0)


def block_sparse(blocks: Any, block: int | Sequence[int]) -> BlockSparse:
    """A mask with one Boolean for each `block` of elements."""
    rows, columns = whole_numbers([block] * 2 if isinstance(block, int) else block, "a block", lengths=(2,))
    return BlockSparse(_booleans(blocks), (rows, columns))


@dataclass(frozen=True)
class Opaque:
    """A function about which nothing is known, so every tile is looked at."""

    function: Callable[[Any, Any], Any]

    def __call__(self, rows: Any, columns: Any) -> Booleans:
        try:
            kept = np.broadcast_to(
                self.function(rows, columns), np.broadcast_shapes(rows.shape, columns.shape)
            )
        except Exception as error:
            raise Error(
                f"the mask fails on index arrays: {error}",
                fix="make it a NumPy function of two arrays, with & and | in place of `and` and `or`",
            ) from error
        if kept.dtype != np.bool_:
            raise Error(f"the mask gives {kept.dtype}, not Booleans", fix="end it with a comparison")
        return kept

    def bounds(self, rows: Interval, columns: Interval) -> Interval:
        return Interval(0, 1)


EVERYTHING = Predicate.parse("0 == 0")


def as_mask(given: Any, shape: Pair, tile: Pair | None = None) -> Mask:
    """What a user gave as the mask of a problem of `shape`. With `tile`, it may be stated per tile."""
    if given is None or isinstance(given, str | Predicate):
        return Predicate.parse(given) if isinstance(given, str) else given or EVERYTHING
    if isinstance(given, TileBand):
        if tile is None or tile[0] != tile[1]:
            raise Error("a tile band needs the size of its square tiles", fix="write tile_band(width, tile)")
        return given.at(tile[0])
    if callable(given) and not isinstance(given, BlockSparse):
        return Predicate.trace(given) or Opaque(given)
    if not isinstance(given, BlockSparse):
        elements = _booleans(given)
        if elements.shape == shape:
            return Opaque(lambda rows, columns: elements[rows, columns])
        given = BlockSparse(elements, tile or (1, 1))
    needed = tuple(ceil_div(extent, size) for extent, size in zip(shape, given.block, strict=True))
    if given.blocks.shape != needed:
        raise Error(
            "the mask has {}x{} entries, which does not match {}x{} elements".format(
                *given.blocks.shape, *shape
            ),
            fix="build it for these lengths: one entry per element"
            + (", or {}x{}".format(*needed) * (needed != shape)),
        )
    return given


def for_ir(given: Any, shape: Sequence[int]) -> str | Booleans:
    """A mask as an op holds it: the text of a formula if it is one, and otherwise every element."""
    rows, columns = shape
    mask = as_mask(given, (rows, columns))
    if isinstance(mask, Predicate):
        return mask.text
    return np.ascontiguousarray(mask(*np.indices((rows, columns), sparse=True)))


def _booleans(given: Any) -> Booleans:
    array = np.asarray(given)
    if array.ndim != 2 or array.dtype.kind not in "biu" or not np.isin(array, (0, 1)).all():
        raise Error(
            f"a mask array has two axes and holds Booleans, but this has {array.ndim} and holds {array.dtype}",
            fix="give True where an element is kept, or a function of two index arrays",
        )
    return array.astype(np.bool_, copy=False)


def whole_numbers(given: Any, what: str, least: int = 1, lengths: Sequence[int] = (1, 2)) -> tuple[int, ...]:
    try:
        numbers = tuple(map(operator.index, given))
    except TypeError:
        numbers = ()
    if len(numbers) not in lengths or min(numbers) < least:
        count = " or ".join(map(str, lengths)) + " " if 1 not in lengths else ""
        raise Error(f"{what} cannot be {given!r}", fix=f"give {count}whole numbers of at least {least}")
    return numbers
