"""Arithmetic on tensor values written as Python expressions, for code that expands an op into others."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Operation, SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.elementwise import FUNCTION_OPS
from tilec.dialects.tile.functions import BY_NUMPY, COMPARISON, Derived, Primitive


class Inserter(Protocol):
    def insert(self, op: Any, /) -> Any:
        """Returns `op`, or an equal op that is there already."""


def uniform_value(x: SSAValue) -> float | None:
    """The number that fills `x`, if one does."""
    return x.owner.number if isinstance(x.owner, tile.FillOp) else None


@dataclass(frozen=True)
class Formula:
    """A tensor or a block. Each operator inserts ops, with broadcasts spelt out and numbers as fills."""

    value: SSAValue
    inserter: Inserter

    @property
    def shape(self) -> tile.Shape:
        return tile.shape_of(self.value)

    @property
    def element(self) -> tile.Element:
        return tile.element_of(self.value)

    def build(self, op: Operation) -> Formula:
        return Formula(self.inserter.insert(op).results[0], self.inserter)

    def named(self, name: str | None) -> Formula:
        self.value.name_hint = self.value.name_hint or name
        return self

    def full(self, number: float, shape: Sequence[int] | None = None) -> Formula:
        """A fill of this value's element type, and by default of its shape."""
        return self.build(
            tile.FillOp(number, tile.tensor(self.shape if shape is None else shape, self.element))
        )

    def cast(self, element: tile.Element) -> Formula:
        return self if element == self.element else self.build(tile.CastOp(self.value, element))

    def widened(self) -> Formula:
        return self.cast(tile.compute_type(self.element))

    def as_type(self, type: Attribute) -> Formula:
        if type == self.value.type:
            return self
        return self.build(tile.CastOp(self.value, tile.element_of(type), tile.layout_of(type)))

    def reshape(self, shape: Sequence[int]) -> Formula:
        source = self
        while tuple(shape) != source.shape and isinstance(earlier := source.value.owner, tile.ReshapeOp):
            source = Formula(earlier.input, self.inserter)
        if tuple(shape) == source.shape:
            return source
        if (number := uniform_value(source.value)) is not None and math.prod(shape) == math.prod(self.shape):
            return self.full(number, shape)
        return self.build(tile.ReshapeOp(source.value, shape))

    def stretch(self, shape: Sequence[int]) -> Formula:
        """A broadcast in one op, which may add axes as only whole tensors can."""
        if (shape := tuple(shape)) == self.shape:
            return self
        number = uniform_value(self.value)
        if number is not None and tile.broadcast_shape(self.shape, shape) == shape:
            return self.full(number, shape)
        return self.build(tile.BroadcastOp(self.value, shape))

    def broadcast(self, shape: Sequence[int]) -> Formula:
        """A broadcast whose new axes come from a reshape."""
        if uniform_value(self.value) is not None:
            return self.stretch(shape)
        return self.reshape((1,) * (len(shape) - len(self.shape)) + self.shape).stretch(shape)

    def padded(self, axis: int, before: int, after: int) -> Formula:
        """With zeros on either side along one axis."""
        parts = [
            [self.full(0, (*self.shape[:axis], width, *self.shape[axis + 1 :])).value] if width else []
            for width in (before, after)
        ]
        return (
            self.build(tile.ConcatOp([*parts[0], self.value, *parts[1]], axis)) if before or after else self
        )

    def transposed(self) -> Formula:
        """With the last two axes swapped."""
        if isinstance(earlier := self.value.owner, tile.TransposeOp) and earlier.order is None:
            return Formula(earlier.input, self.inserter)
        return self.build(tile.TransposeOp(self.value))

    def reduce(self, kind: str, axis: int) -> Formula:
        return self.build(tile.ReduceOp(kind, self.value, axis % len(self.shape)))

    def apply(self, kind: Callable[..., Operation], *others: Formula | float) -> Formula:
        return self.combine(kind, self, *others)

    def combine(self, kind: Callable[..., Operation], *operands: Formula | float) -> Formula:
        """An op of any operands. Numbers among them take this value's element type."""
        shape = tile.broadcast_shape(*(each.shape for each in operands if isinstance(each, Formula)))
        aligned = (
            each.broadcast(shape) if isinstance(each, Formula) else self.full(each, shape)
            for each in operands
        )
        return self.build(kind(*(each.value for each in aligned)))

    def compare(self, predicate: str, other: Formula | float, element: tile.Element = i1) -> Formula:
        return self.apply(partial(tile.CompareOp, predicate, element=element), other)

    def where(self, condition: Formula, otherwise: Formula | float) -> Formula:
        return self.combine(tile.SelectOp, condition, self, otherwise)

    def __neg__(self) -> Formula:
        return self.apply(tile.NegOp)

    def __abs__(self) -> Formula:
        return self.apply(tile.AbsOp)

    def __add__(self, other: Formula | float) -> Formula:
        return self.apply(tile.AddOp, other)

    def __sub__(self, other: Formula | float) -> Formula:
        return self.apply(tile.SubOp, other)

    def __mul__(self, other: Formula | float) -> Formula:
        return self.apply(tile.MulOp, other)

    def __truediv__(self, other: Formula | float) -> Formula:
        return self.apply(tile.DivOp, other)

    def __rsub__(self, other: float) -> Formula:
        return self.combine(tile.SubOp, other, self)

    def __rtruediv__(self, other: float) -> Formula:
        return self.combine(tile.DivOp, other, self)

    __radd__, __rmul__ = __add__, __mul__


class Functions:
    """The table's functions under NumPy's names: the `np` with which a formula builds IR."""

    def __init__(self, on_blocks: bool) -> None:
        self.on_blocks = on_blocks

    def __getattr__(self, name: str) -> Callable[..., Formula]:
        if name not in BY_NUMPY:
            raise AttributeError(f"the table of functions has no np.{name}")
        return partial(self.call, BY_NUMPY[name])

    def call(self, row: Primitive | Derived, *operands: Formula | float) -> Formula:
        if isinstance(row, Derived):
            return row.formula(self, *operands)
        x = _first_formula(*operands)
        if row.domain is COMPARISON:
            element = x.element if self.on_blocks else i1  # blocks hold no Booleans
            return x.combine(partial(tile.CompareOp, row.name, element=element), *operands)
        return x.combine(FUNCTION_OPS[row.name], *operands)

    def where(self, condition: Formula, *choices: Formula | float) -> Formula:
        return _first_formula(*choices).combine(tile.SelectOp, condition, *choices)

    def astype(self, x: Formula, dtype: str) -> Formula:
        return x.cast(tile.ELEMENT_TYPES[dtype.replace("float", "f")])

    def full_like(self, x: Formula, number: float, shape: Sequence[int] | None = None) -> Formula:
        return x.full(number, shape)


def _first_formula(*operands: Formula | float) -> Formula:
    return next(each for each in operands if isinstance(each, Formula))
