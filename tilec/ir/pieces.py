"""Exact values of affine expressions over a loop nest, on many cores, without running the loops.

The iterations are held as boxes, on each of which every expression so far is linear. A minimum, a comparison or a
quotient divides the boxes where it bends (index-set splitting), or turns one axis into two (strip-mining). So their
number follows the edges of a problem and not its size. Only a table or a bitwise op unrolls an axis. All boxes are
divided at once, as rows of arrays.
"""

from __future__ import annotations

import copy
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilec.ir import affine
from tilec.ir.affine import Atom, Kind, Number

Rows = NDArray[Any]
"""An array with a row for each piece."""

_MOST_ROWS = 1 << 22


class TooLargeError(Exception):
    """The pieces are too many to list, or a number is too large for an array."""


def ranges(lengths: Rows) -> tuple[Rows, Rows]:
    """`range(length)` for each length, end to end: which length each number belongs to, and the numbers."""
    if lengths.sum(dtype=float) > _MOST_ROWS:
        raise TooLargeError
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]


class Pieces:
    """A *form* gives a number on each piece: its value at the first point, and then its slope along each axis."""

    def __init__(self, counts: Rows) -> None:
        self.counts = counts
        """The points along each axis."""
        self.origins = np.arange(len(counts))
        """Which of the first pieces each is part of. Per-core atoms take this for the core."""
        self.is_exact = True
        """If not, some atom was unknown and became an axis, so that points are included which may never occur."""
        self._forms: dict[Hashable, Rows] = {}

    def __len__(self) -> int:
        return len(self.counts)

    def copy(self) -> Pieces:
        other = copy.copy(self)
        other._forms = dict(self._forms)
        return other

    def define(self, form: Rows) -> Number:
        """A number that has this form."""
        low, high = self._extent(form)
        number = affine.atom(Kind.FUNCTION, (object(),), int(low.min(initial=0)), int(high.max(initial=0)))
        if isinstance(number, affine.AffineExpr):
            self._forms[next(iter(number.coefficients))] = form
        return number

    def add_loop(self, trip_count: Number, depth: int | None = None) -> Number:
        """Add an axis, for the counter at `depth` if that is given. Returns the counter."""
        counts = self.pin(trip_count) if affine.is_known(trip_count) else self.extent(trip_count)[1]
        self._select(counts > 0)
        form = self._add_axis(counts[counts > 0])
        if depth is not None:
            self._forms[depth] = form
        return self.define(form)

    def keep(self, number: Number) -> None:
        """Drop the points where `number` is negative."""
        self._select(self._split_by_sign(number))

    def least(self, number: Number) -> Pieces:
        """A point where `number` is least."""
        piece = np.full(1, self.extent(number)[0].argmin())
        point = self.copy()
        point._take(piece)
        corner = np.where(point.form(number)[:, 1:] < 0, point.counts - 1, 0)
        for axis in range(corner.shape[1]):
            point._divide(np.zeros(1, int), np.full(1, axis), corner[:, axis], 1)
        return point

    def value(self, number: Number) -> int:
        """At a point. An atom that is too large to work out counts as its bound, so this is only for messages."""

        def of(term: Atom) -> int:
            with suppress(TooLargeError):
                return int(self.form(affine.AffineExpr(0, {term: 1}))[0, 0])
            return term.most

        return number if isinstance(number, int) else number.evaluate(of)

    def form(self, number: Number) -> Rows:
        """This may divide the pieces, which outdates the arrays that were returned before."""
        if max(map(abs, affine.bounds(number))) >> 63:
            raise TooLargeError
        constant, terms = (number, {}) if isinstance(number, int) else (number.constant, number.coefficients)
        for term in terms:
            if _key(term) not in self._forms:
                form = self._evaluate(term)
                form = form if form.ndim == 2 else form.astype(np.int64)[:, None]
                self._forms[_key(term)] = form if form[:, 1:].any() else form[:, :1].copy()
        total = np.zeros((len(self), 1 + self.counts.shape[1]), np.int64)
        total[:, 0] = constant
        for term, factor in terms.items():
            form = self._forms[_key(term)]
            total[:, : form.shape[1]] += form * factor
        if any(self._forms[_key(term)].shape[1] > 1 for term in terms):
            total[:, 1:] *= self.counts > 1
        return total

    def forms(self, *numbers: Number) -> list[Rows]:
        """Forms that hold together."""
        for number in numbers[1:]:
            self.form(number)
        return [self.form(number) for number in numbers]

    def extent(self, number: Number) -> tuple[Rows, Rows]:
        """The least and the greatest value on each piece."""
        return self._extent(self.form(number))

    def pin(self, number: Number) -> Rows:
        """Unroll the axes that `number` varies along, and give its value on each piece."""
        while (varies := (form := self.form(number))[:, 1:] != 0).any():
            self.unroll(varies.argmax(axis=1), varies.any(axis=1))
        return form[:, 0]

    def unroll(self, axes: Rows, chosen: Rows) -> None:
        """Give each point along one axis of the chosen pieces a piece of its own."""
        counts = _along(self.counts, axes)
        rows, starts = ranges(np.where(chosen, counts, 1))
        self._divide(rows, axes[rows], starts, np.where(chosen, 1, counts)[rows])

    def _evaluate(self, term: Atom) -> Rows:
        """A form, or just a value for each piece."""
        first, *others = term.operands
        match term.kind:
            case Kind.PER_CORE:
                return np.array(term.operands, np.int64)[self.origins]
            case Kind.NOT_NEGATIVE:
                return self._split_by_sign(first)
            case Kind.ZERO:
                self._split_by_sign(first)
                return ~self._split_by_sign(first - 1) & (self.form(first)[:, 0] == 0)
            case Kind.MINIMUM:
                self.forms(*term.operands)
                return np.where(
                    self._split_by_sign(first - others[0])[:, None], *self.forms(others[0], first)
                )
            case Kind.CHOICE:
                self.forms(*others)
                return np.where(self._split_by_sign(first - 1)[:, None], *self.forms(*others))
            case Kind.QUOTIENT:
                return self._quotient(first, others[0])
            case Kind.REMAINDER:
                whole = self._quotient(first, others[0]) * others[0]
                return self.form(first) - whole
            case Kind.PRODUCT if term.is_known:
                slopes = [form[:, 1:].any() for form in self.forms(first, others[0])]
                lhs, rhs = (others[0], first) if slopes[0] else (first, others[0])
                return self.pin(lhs)[:, None] * self.form(rhs) - self.form(others[1])
            case Kind.LOOKUP | Kind.FUNCTION if term.is_known:
                for operand in others:
                    self.pin(operand)
                with np.errstate(all="ignore"):
                    return first(*map(self.pin, others))
        if (term.most - term.least) >> 62:
            raise TooLargeError
        self.is_exact, step = False, term.unit or 1
        form = self._add_axis(np.full(len(self), (term.most - term.least) // step + 1)) * step
        form[:, 0] = -(-term.least // step) * step
        return form

    def _split_by_sign(self, number: Number) -> Rows:
        """Divide the pieces until each is on one side of 0. True where `number` is not negative."""
        while True:
            low, high = self._extent(form := self.form(number))
            if not (mixed := (low < 0) & (high >= 0)).any():
                return low >= 0
            self._split_at_zero(form, mixed)

    def _split_at_zero(self, form: Rows, mixed: Rows) -> None:
        """Along the steepest axis: the points before the sign changes, those after, and each one between."""
        low, high = self._extent(form)
        axes = np.abs(form[:, 1:]).argmax(axis=1)
        slope, count = np.where(mixed, _along(form[:, 1:], axes), 1), _along(self.counts, axes)
        reach = slope * (count - 1)
        starts = np.stack([low - np.minimum(reach, 0), high - np.maximum(reach, 0)])
        crossings = np.where(slope > 0, -(starts // slope), starts // -slope + 1).clip(0, count) * mixed
        rows, is_between = self._cut(axes, crossings.min(axis=0), crossings.max(axis=0))
        if (is_between & (_along(self.counts, axes[rows]) > 1)).any():
            self.unroll(axes[rows], is_between)

    def _quotient(self, number: Number, divisor: int) -> Rows:
        while True:
            form = self.form(number)
            rest = np.hstack([form[:, :1], np.fmod(form[:, 1:], divisor)])
            low, high = self._extent(rest)
            if not (bends := high // divisor - low // divisor).any():
                rest[:, 0] = low % divisor + form[:, 0] - low
                return (form - rest) // divisor
            axes = np.abs(rest[:, 1:]).argmax(axis=1)
            slope, count = np.where(bends, _along(rest[:, 1:], axes), 1), _along(self.counts, axes)
            period = divisor // np.gcd(slope, divisor)
            if (is_long := (bends > 0) & (count > period)).any():
                # Starting the periods at a bend keeps them whole.
                start = low - np.minimum(slope * (count - 1), 0)
                ahead = np.where(slope > 0, -(start % -divisor // slope), start % divisor // -slope + 1)
                head = ahead % period * is_long
                rows, is_between = self._cut(axes, head, head + (count - head) // period * period * is_long)
                self._fold(axes[rows], is_between, period[rows])
            elif (bends > 2).any():
                self.unroll(axes, bends > 2)
            else:
                rest[:, 0] -= (low // divisor + 1) * divisor
                self._split_at_zero(rest, bends > 0)

    def _extent(self, form: Rows) -> tuple[Rows, Rows]:
        if not form[:, 1:].any():
            return form[:, 0], form[:, 0]
        reach = form[:, 1:] * (self.counts - 1)
        return form[:, 0] + np.minimum(reach, 0).sum(axis=1), form[:, 0] + np.maximum(reach, 0).sum(axis=1)

    def _cut(self, axes: Rows, first: Rows, last: Rows) -> tuple[Rows, Rows]:
        """Cut each piece in up to three. Gives the piece that each part came from, and if it is the middle one."""
        edges = np.stack([np.zeros_like(first), first, last, _along(self.counts, axes)], axis=1)
        lengths = edges[:, 1:] - edges[:, :-1]
        rows, parts = lengths.nonzero()
        self._divide(rows, axes[rows], edges[rows, parts], lengths[rows, parts])
        return rows, parts == 1

    def _fold(self, axes: Rows, chosen: Rows, period: Rows) -> None:
        """Shorten one axis of the chosen pieces to a `period`, and add an axis that counts the periods."""
        periods = np.where(chosen, _along(self.counts, axes) // period, 1)
        if (periods > 1).any():
            self._add_axis(periods)
            self.counts[np.arange(len(self)), axes] //= periods
            for form in self._forms.values():
                if form.shape[1] > 1:
                    form[:, -1] = _along(form[:, 1:], axes) * period * chosen

    def _add_axis(self, counts: Rows) -> Rows:
        """Gives the form of the position along it."""
        zeros = np.zeros((len(self), 1), np.int64)
        self._forms = {
            key: np.hstack([it, zeros]) if it.shape[1] > 1 else it for key, it in self._forms.items()
        }
        self.counts = np.hstack([self.counts, counts[:, None]])
        return np.hstack([np.zeros_like(self.counts), zeros + 1])

    def _divide(self, rows: Rows, axes: Rows, starts: Rows, counts: Rows | int) -> None:
        """New pieces, each with `counts` points from `starts` on, along one axis of one of the old."""
        self._take(rows)
        each = np.arange(len(rows))
        self.counts[each, axes] = counts
        for form in self._forms.values():
            if form.shape[1] > 1:
                form[:, 0] += form[each, axes + 1] * starts

    def _select(self, kept: Rows) -> None:
        if not kept.all():
            self._take(np.flatnonzero(kept))

    def _take(self, rows: Rows) -> None:
        if len(rows) > _MOST_ROWS:
            raise TooLargeError
        self.origins, self.counts = self.origins[rows], self.counts[rows]
        self._forms = {key: form[rows] for key, form in self._forms.items()}


def _key(term: Atom) -> Hashable:
    return next(iter(term.depths)) if term.kind is Kind.COUNTER else term


def _along(table: Rows, axes: Rows) -> Rows:
    return table[np.arange(len(table)), axes]
