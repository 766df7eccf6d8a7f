"""The bytes that a strided access touches, and whether two such accesses overlap.

A `Pattern` has concrete numbers, and answers exactly. A `Footprint` has affine expressions, so that it stands for
an access in every iteration and on every core; it answers conservatively, by the pattern that covers them all.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import gcd, prod

import numpy as np

from tilec.dialects.tile.arrays import Array
from tilec.ir.affine import AffineExpr, Number, depths, least, maximum, minimum, most

_MOST_RUNS, _MOST_BYTES = 100_000, 1 << 48
"""The runs of a larger footprint are not listed: it may overlap anything within its bounds."""


class Pattern:
    """Runs of `size` bytes, repeated by nested loops of (count, stride). Make one with `pattern`."""

    def __init__(self, size: int, repeats: tuple[tuple[int, int], ...]) -> None:
        self.size, self.repeats = size, repeats
        self.runs = prod(max(count, 0) for count, _ in repeats)
        self.bytes = size * self.runs
        self.shape = (*(count for count, _ in repeats), size)
        self.strides = (*(stride for _, stride in repeats), 1)
        reaches = [(count - 1) * stride for count, stride in repeats]
        self.low = sum(min(reach, 0) for reach in reaches)
        self.high = sum(max(reach, 0) for reach in reaches) + size
        """The bounds, counted from the start of the first run."""
        self.grain = gcd(*(stride for count, stride in repeats if count > 1))
        """Every run starts a multiple of this after the first."""
        self.dense = all(
            n == 1 or step == prod(self.shape[axis + 1 :]) for axis, (n, step) in enumerate(repeats)
        )
        """Whether the runs follow one another with no gap."""

    @cached_property
    def starts(self) -> Array:
        """The offset of each run."""
        starts = np.zeros(1, np.int64)
        for count, stride in self.repeats:
            if count != 1:
                starts = np.add.outer(starts, np.arange(count) * stride).ravel()
        return starts

    @cached_property
    def _sorted_starts(self) -> Array:
        return np.sort(self.starts)

    @cached_property
    def overlaps_itself(self) -> bool:
        is_crowded = self.bytes > self.high - self.low
        return is_crowded or bool((np.diff(self._sorted_starts) < self.size).any())

    def overlaps(self, other: Pattern, shift: int) -> bool:
        """Whether a byte is in both, when `other` starts `shift` bytes after this."""
        if self.high <= other.low + shift or other.high + shift <= self.low or not (self.runs and other.runs):
            return False
        if self.dense and other.dense:
            return True
        # The GCD test: modulo the common stride, each is a single run.
        grain = gcd(self.grain, other.grain)
        if grain and self.size <= shift % grain <= grain - other.size:
            return False
        mine, theirs = self._sorted_starts, other.starts + shift
        ended = np.searchsorted(mine, theirs - self.size, side="right")
        return bool((ended < np.searchsorted(mine, theirs + other.size)).any())


@lru_cache(maxsize=4096)
def pattern(size: int, repeats: tuple[tuple[int, int], ...] = ()) -> Pattern:
    return Pattern(size, repeats)


class Extent:
    """A pattern of bytes at a place. `low` and `high` bound them."""

    __slots__ = ("high", "low", "pattern", "start")

    def __init__(self, start: int, pattern: Pattern) -> None:
        self.start, self.pattern = start, pattern
        self.low, self.high = start + pattern.low, start + pattern.high

    def covers(self, other: Extent) -> bool:
        if self.pattern.dense:
            return self.low <= other.low and other.high <= self.high
        return self.start == other.start and self.pattern is other.pattern

    def overlaps(self, other: Extent) -> bool:
        return self.pattern.overlaps(other.pattern, other.start - self.start)


@dataclass(unsafe_hash=True)
class Footprint:
    """Runs of `size` bytes from `offset`, repeated by loops of (count, stride). `low` and `high` bound them."""

    offset: Number
    size: Number
    repeats: tuple[tuple[Number, Number], ...] = ()
    is_padded: bool = False
    """Whether each run was widened to cover all the places where it may be."""

    def __post_init__(self) -> None:
        first, last = self.offset, self.offset + self.size
        for count, stride in self.repeats:
            first += (count - 1) * minimum(stride, 0)
            last += (count - 1) * maximum(stride, 0)
        self.ends = first, last
        self.low, self.high = least(first), most(last)

    @property
    def is_empty(self) -> bool:
        return any(most(count) < 1 for count, _ in self.repeats)

    @property
    def is_exact(self) -> bool:
        """Whether it is always the same bytes, so that `may_overlap` gives no false alarm."""
        return self.is_tight and isinstance(self.offset, int) and isinstance(self.size, int)

    @property
    def is_tight(self) -> bool:
        """Whether `low` and `high` are reached, and are not merely bounds."""
        has_fixed_loops = all(isinstance(number, int) for loop in self.repeats for number in loop)
        has_linear_ends = all(isinstance(end, int) or end.is_linear for end in self.ends)
        return has_fixed_loops and has_linear_ends and not self.is_padded

    def per_iteration(self, depth: int | None) -> tuple[Footprint, int]:
        """What the first iteration of the loop at `depth` touches, and how far that moves in each later one."""
        offset, stride = self.offset, 0
        if depth is not None and isinstance(offset, AffineExpr) and (counter := offset.counter_at(depth)):
            offset, stride = offset.without(counter), offset.coefficients[counter]
        first = replace(self, offset=offset)
        if depth in depths(offset) or any(depth in depths(step) for _, step in self.repeats):
            return Footprint(first.low, first.high - first.low, is_padded=True), stride
        return first, stride

    def repeated(self, count: Number, stride: int) -> Footprint:
        return replace(self, repeats=((count, stride), *self.repeats))

    @property
    def may_overlap_itself(self) -> bool:
        reach = self.size
        for count, stride in sorted(self.repeats, key=lambda loop: least(loop[1])):
            # A loop whose stride clears all the finer ones adds no overlap, whatever the numbers are.
            if most(count) > 1 and least(stride - reach) < 0:
                return self._cover is None or pattern(most(self.size), self._cover.repeats).overlaps_itself
            reach += (count - 1) * stride
        return False

    def may_overlap(self, other: Footprint, shift: int) -> bool:
        """Whether a byte may be in both, when `other` counts from `shift` bytes further on."""
        if self.low >= other.high + shift or other.low + shift >= self.high:
            return False
        if self._cover is None or other._cover is None:
            return True
        return self._cover.overlaps(other._cover, least(other.offset) + shift - least(self.offset))

    @property
    def cover(self) -> tuple[int, Pattern]:
        """An offset and a pattern that hold every byte that it may touch."""
        return (least(self.offset), self._cover) if self._cover else (self.low, pattern(self.high - self.low))

    @cached_property
    def _cover(self) -> Pattern | None:
        """From the least offset, each run stretched over all the places where it may be; None if unknown."""
        repeats = tuple((most(count), stride) for count, stride in self.repeats if isinstance(stride, int))
        cover = pattern(most(self.offset + self.size) - least(self.offset), repeats)
        is_small = cover.runs <= _MOST_RUNS and cover.high - cover.low <= _MOST_BYTES
        return cover if is_small and len(repeats) == len(self.repeats) else None
