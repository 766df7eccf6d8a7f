"""Arithmetic on tensor values written as Python expressions, for passes that expand an op into others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Operation, SSAValue

from tilec.dialects import tile


class Inserter(Protocol):
    def insert(self, op: Any, /) -> Any: ...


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
        self.inserter.insert(op)
        return Formula(op.results[0], self.inserter)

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
        return self if tuple(shape) == self.shape else self.build(tile.ReshapeOp(self.value, shape))

    def broadcast(self, shape: Sequence[int]) -> Formula:
        if tuple(shape) == self.shape:
            return self
        if isinstance(self.value.owner, tile.FillOp):
            return self.full(self.value.owner.number, shape)
        ranked = self.reshape((1,) * (len(shape) - len(self.shape)) + self.shape)
        return ranked if ranked.shape == tuple(shape) else self.build(tile.BroadcastOp(ranked.value, shape))

    def transposed(self) -> Formula:
        """With the last two axes swapped."""
        if isinstance(earlier := self.value.owner, tile.TransposeOp) and earlier.order is None:
            return Formula(earlier.input, self.inserter)
        return self.build(tile.TransposeOp(self.value))

    def reduce(self, kind: str, axis: int) -> Formula:
        return self.build(tile.ReduceOp(kind, self.value, axis % len(self.shape)))

    def apply(self, kind: Callable[..., Operation], *others: Formula | float) -> Formula:
        return self.build(kind(*self._aligned(self, *others)))

    def compare(self, predicate: str, other: Formula | float, element: tile.Element = i1) -> Formula:
        lhs, rhs = self._aligned(self, other)
        return self.build(tile.CompareOp(predicate, lhs, rhs, element))

    def where(self, condition: Formula, otherwise: Formula | float) -> Formula:
        return self.build(tile.SelectOp(*self._aligned(condition, self, otherwise)))

    def _aligned(self, *operands: Formula | float) -> list[SSAValue]:
        shape = tile.broadcast_shape(*(each.shape for each in operands if isinstance(each, Formula)))
        return [
            (each.broadcast(shape) if isinstance(each, Formula) else self.full(each, shape)).value
            for each in operands
        ]

    def __add__(self, other: Formula | float) -> Formula:
        return self.apply(tile.AddOp, other)

    def __sub__(self, other: Formula | float) -> Formula:
        return self.apply(tile.SubOp, other)

    def __mul__(self, other: Formula | float) -> Formula:
        return self.apply(tile.MulOp, other)
