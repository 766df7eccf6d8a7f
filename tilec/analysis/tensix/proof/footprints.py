"""The bytes that an access may touch, over all the trips and cores that it stands for."""

from __future__ import annotations

import math
from bisect import bisect_right
from functools import cached_property
from itertools import pairwise

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.trace import AffineExpr, Event, Number
from tilec.ir.affine import depths, least, maximum, minimum, most

_Repeats = tuple[tuple[Number, Number], ...]

_LISTED_RUNS = 100_000


class Footprint:
    """Runs of `size` bytes from `offset`, repeated by loops of (count, stride). `low` and `high` bound them."""

    def __init__(self, offset: Number, size: Number, repeats: _Repeats, is_padded: bool = False) -> None:
        """`is_padded` says that each run was widened to cover all the places where it may be."""
        self.offset, self.size, self.repeats, self.is_padded = offset, size, repeats, is_padded
        first, last = offset, offset + size
        for count, stride in repeats:
            first += (count - 1) * minimum(stride, 0)
            last += (count - 1) * maximum(stride, 0)
        self._ends = first, last
        self.low, self.high = least(first), most(last)

    @classmethod
    def of(cls, span: fx.Span, event: Event) -> Footprint:
        repeats = tuple((event.number(count), event.number(stride)) for count, stride in span.repeats)
        return cls(event.number(span.offset), event.number(span.size), repeats)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Footprint) and self._key == other._key

    def __hash__(self) -> int:
        return self._hash

    @property
    def _key(self) -> tuple[object, ...]:
        return self.offset, self.size, self.repeats, self.is_padded

    @cached_property
    def _hash(self) -> int:
        return hash(self._key)

    @property
    def _numbers(self) -> list[Number]:
        return [self.offset, self.size, *(number for loop in self.repeats for number in loop)]

    @property
    def is_empty(self) -> bool:
        return any(most(count) < 1 for count, _ in self.repeats)

    @property
    def is_exact(self) -> bool:
        return not self.is_padded and all(isinstance(number, int) for number in self._numbers)

    @property
    def is_tight(self) -> bool:
        """Whether `low` and `high` are reached, and are not merely bounds."""
        has_fixed_loops = all(isinstance(number, int) for loop in self.repeats for number in loop)
        has_linear_ends = all(isinstance(end, int) or end.is_linear for end in self._ends)
        return has_fixed_loops and has_linear_ends and not self.is_padded

    def per_trip(self, depth: int | None) -> tuple[Footprint, int]:
        """What a loop with its counter at `depth` touches on its first trip, and how far that moves each trip."""
        offset, stride = self.offset, 0
        if depth is not None and isinstance(offset, AffineExpr) and (counter := offset.counter_at(depth)):
            offset, stride = offset.without(counter), offset.terms[counter]
        first = Footprint(offset, self.size, self.repeats, self.is_padded)
        if depth in depths(offset) or any(depth in depths(step) for _, step in self.repeats):
            return Footprint(first.low, first.high - first.low, (), is_padded=True), stride
        return first, stride

    def repeated(self, count: Number, stride: int) -> Footprint:
        return Footprint(self.offset, self.size, ((count, stride), *self.repeats), self.is_padded)

    @cached_property
    def _starts(self) -> list[int] | None:
        """Where the runs start, from `offset`; None if that varies, or if they are too many."""
        if math.prod(most(count) for count, _ in self.repeats) > _LISTED_RUNS:
            return None
        starts = [0]
        for count, stride in self.repeats:
            if isinstance(stride, AffineExpr):
                return None
            starts = [start + trip * stride for trip in range(most(count)) for start in starts]
        return sorted(starts)

    @property
    def may_overlap_itself(self) -> bool:
        reach = self.size
        for count, stride in sorted(self.repeats, key=lambda loop: least(loop[1])):
            if most(count) > 1 and least(stride - reach) < 0:
                starts = self._starts
                return starts is None or any(b - a < most(self.size) for a, b in pairwise(starts))
            reach += (count - 1) * stride
        return False

    def may_overlap(self, other: Footprint, shift: int) -> bool:
        """Whether any byte may be in both, when `other` counts from `shift` bytes further on."""
        if self.low >= other.high + shift or other.low + shift >= self.high:
            return False
        if self._starts is None or other._starts is None:
            return True
        # Each offset may be from a different trip, so each run is stretched over its whole range.
        gap = least(other.offset) + shift - least(self.offset)
        for start in other._starts:
            after = bisect_right(self._starts, gap + start - self._run_length)
            if after < len(self._starts) and self._starts[after] < gap + start + other._run_length:
                return True
        return False

    @cached_property
    def _run_length(self) -> int:
        return most(self.offset + self.size) - least(self.offset)
