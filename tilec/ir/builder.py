"""A builder that gives ops a source location, folds index arithmetic and nests loops with `with`."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self, TypeVar

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.dialects import divisions
from tilec.dialects.tile import Index, IndexLike
from tilec.dialects.tile.index import constant_value as constant_value
from tilec.support.diagnostics import Place, location_of, names_a_line

OpT = TypeVar("OpT", bound=Operation)

INDEX = IndexType()


@lru_cache(maxsize=4096)
def _index_attribute(number: int) -> IntegerAttr[IndexType]:
    return IntegerAttr(number, INDEX)


@dataclass
class Loop:
    """An `scf.for` being built. Assign the next iteration's values to `carried`."""

    index: SSAValue
    carried: list[SSAValue]
    results: Sequence[SSAValue] = field(default=(), init=False)


class Builder:
    """Inserts ops at a point, each with the location of `at` unless it has one.

    ```python
    builder = Builder.before(op)
    with builder.loop(8, name="row") as loop:
        builder.insert(MyOp(builder.index(Index.of(loop.index) * 32 + 1)))
    ```
    """

    def __init__(self, point: InsertPoint, at: Place = None) -> None:
        self.point = point
        self.at = at
        self._constants: dict[tuple[Block, int], SSAValue] = {}

    @classmethod
    def before(cls, op: Operation) -> Self:
        return cls(InsertPoint.before(op), location_of(op))

    @classmethod
    def after(cls, op: Operation) -> Self:
        return cls(InsertPoint.after(op), location_of(op))

    @classmethod
    def after_definition(cls, value: SSAValue) -> Self:
        """At the first place where `value` can be used."""
        owner = value.owner
        return cls(
            InsertPoint.at_start(owner) if isinstance(owner, Block) else InsertPoint.after(owner), value
        )

    @classmethod
    def at_end(cls, block: Block, at: Place = None) -> Self:
        return cls(InsertPoint.at_end(block), at)

    def insert(self, op: OpT) -> OpT:
        if not names_a_line(op.location) and (location := location_of(self.at)):
            op.location = location
        Rewriter.insert_op(op, self.point)
        return op

    def value(self, op: Operation, name: str | None = None) -> SSAValue:
        """Insert an op with one result, and return that."""
        (result,) = self.insert(op).results
        if name is not None:
            result.name_hint = name
        return result

    def constant(self, number: int) -> SSAValue:
        key = (self.point.block, number)
        if key not in self._constants or not self._is_visible(self._constants[key]):
            op = arith.ConstantOp.create(result_types=[INDEX], properties={"value": _index_attribute(number)})
            self._constants[key] = self.value(op, f"c{number}" if number >= 0 else None)
        return self._constants[key]

    def _is_visible(self, value: SSAValue) -> bool:
        op, before = value.owner, self.point.insert_before
        assert isinstance(op, Operation)
        return op.parent is self.point.block and (before is None or op.is_before_in_block(before))

    def index(self, index: IndexLike, name: str | None = None) -> SSAValue:
        """`index` computed with `arith`. Negative terms are subtracted last, so no step goes below zero."""
        index = Index.of(index)
        parts = [(factor > 0, self._scaled(value, abs(factor))) for value, factor in index.terms]
        if index.constant or not any(positive for positive, _ in parts):
            parts.append((index.constant >= 0, self.constant(abs(index.constant))))
        parts.sort(key=lambda part: not part[0])
        total = parts.pop(0)[1] if parts[0][0] else self.constant(0)
        for positive, part in parts:
            total = self.value((arith.AddiOp if positive else arith.SubiOp)(total, part))
        if name and total.name_hint is None:
            total.name_hint = name
        return total

    def _scaled(self, value: SSAValue, factor: int) -> SSAValue:
        return value if factor == 1 else self.value(arith.MuliOp(value, self.constant(factor)))

    def divide(self, index: IndexLike, divisor: int) -> Index:
        """The quotient of a non-negative index, rounded down."""
        index = Index.of(index)
        if all(factor % divisor == 0 for _, factor in index.terms):
            return Index(0, index.terms) // divisor + index.constant // divisor
        return Index.of(self.value(arith.DivUIOp(self.index(index), self.constant(divisor))))

    def remainder(self, index: IndexLike, divisor: int) -> Index:
        index = Index.of(index)
        if all(factor % divisor == 0 for _, factor in index.terms):
            return Index(index.constant % divisor)
        return Index.of(self.value(divisions.RemUIOp(self.index(index), self.constant(divisor))))

    def minimum(self, lhs: IndexLike, rhs: IndexLike) -> Index:
        return self._extreme(lhs, rhs, min, arith.MinSIOp)

    def maximum(self, lhs: IndexLike, rhs: IndexLike) -> Index:
        return self._extreme(lhs, rhs, max, arith.MaxSIOp)

    def _extreme(
        self, lhs: IndexLike, rhs: IndexLike, pick: Callable[[int, int], int], op: Callable[..., Operation]
    ) -> Index:
        gap = Index.of(lhs) - rhs
        if not gap.terms:
            return Index.of(rhs) + pick(gap.constant, 0)
        return Index.of(self.value(op(self.index(lhs), self.index(rhs))))

    def compare(self, predicate: str, lhs: IndexLike, rhs: IndexLike) -> SSAValue:
        """An `arith.cmpi`, with a predicate such as `eq` or `slt`."""
        return self.value(arith.CmpiOp(self.index(lhs), self.index(rhs), predicate))

    @contextmanager
    def inside(self, block: Block) -> Generator[None]:
        """Build at the end of `block` for a while."""
        outside, self.point = self.point, InsertPoint.at_end(block)
        try:
            yield
        finally:
            self.point = outside

    @contextmanager
    def loop(
        self,
        stop: IndexLike,
        *,
        start: IndexLike = 0,
        step: IndexLike = 1,
        carried: Sequence[SSAValue] = (),
        name: str | None = None,
    ) -> Generator[Loop]:
        """Build an `scf.for` over `range(start, stop, step)`."""
        body = Block(arg_types=[INDEX, *(value.type for value in carried)])
        for argument, hint in zip(body.args, [name, *(value.name_hint for value in carried)], strict=True):
            argument.name_hint = hint
        op = self.insert(scf.ForOp(self.index(start), self.index(stop), self.index(step), carried, body))
        loop = Loop(body.args[0], list(body.args[1:]))
        with self.inside(body):
            yield loop
            self.insert(scf.YieldOp(*loop.carried))
        loop.results = op.results

    @contextmanager
    def when(self, condition: SSAValue) -> Generator[scf.IfOp]:
        """Build an `scf.if` with no results. Pass it to `otherwise` for the other branch."""
        op = self.insert(scf.IfOp(condition, [], Region(Block())))
        with self.inside(op.true_region.block):
            yield op
            self.insert(scf.YieldOp())

    @contextmanager
    def otherwise(self, op: scf.IfOp) -> Generator[None]:
        op.false_region.add_block(Block())
        with self.inside(op.false_region.block):
            yield
            self.insert(scf.YieldOp())


def as_hint(name: str) -> str | None:
    """A name from the user's program, if a value may carry it."""
    return name if name.isascii() and name.isidentifier() else None
