"""Builds any window of any value, by following the tiling interface back to the values that exist already."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from tilec.dialects import tile
from tilec.dialects.tile import Index, IndexLike
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.passes.tile.tiling.interface import Blocks, Precision, Read, ReductionTiling, tiling_of
from tilec.passes.tile.tiling.windows import Segment, Window
from tilec.support.recursion import Recursive, trampoline


@dataclass
class _Scope:
    loop: Operation | None = None
    """The loop whose body this is, if blocks may be hoisted out of it."""
    blocks: dict[tuple[SSAValue, Window], Formula] = field(default_factory=dict)


class Tiler(ABC):
    """Computes each window once in a scope. A subclass says where the walk stops, and how far a reduction steps."""

    on_blocks: ClassVar[bool] = True
    """Whether the values are blocks already. Their pieces keep their element types, and are not hoisted."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.scalars: dict[SSAValue, SSAValue] = {}
        """The copies of index values that are not visible where the windows are built."""
        self._scopes = [_Scope()]

    @abstractmethod
    def fetch(self, value: SSAValue, window: Window) -> SSAValue | None:
        """The block under a window of a value that exists already; None if its op must compute it."""

    def step_size(self, reduction: ReductionTiling[Any], window: Window) -> int:
        """How much of the reduced axis one step takes."""
        return reduction.extent

    def block(self, value: SSAValue, window: Window) -> Formula:
        return trampoline(self._visit(value, window))

    def read(self, read: Read) -> Formula:
        return self._converted(self.block(read.value, read.window), read)

    def _visit(self, value: SSAValue, window: Window) -> Recursive[Formula]:
        for scope in self._scopes:
            if (value, window) in scope.blocks:
                return scope.blocks[value, window]
        with self._hoisted(window):
            if (fetched := self.fetch(value, window)) is not None:
                self.remember(value, window, Formula(fetched, self.builder))
            else:
                yield from self._compute(value, window)
            return self._scopes[-1].blocks[value, window]

    def _compute(self, value: SSAValue, window: Window) -> Recursive[None]:
        op = value.owner
        assert isinstance(op, Operation)
        tiling, operands = tiling_of(op), list[Formula]()
        outer, self.builder.at = self.builder.at, op
        for read in tiling.reads(window):
            operands.append(self._converted((yield self._visit(read.value, read.window)), read))
        for result, block in zip(op.results, tiling.build(self, window, operands), strict=True):
            self.remember(result, window, block.named(self.name_for(result)))
        self.builder.at = outer

    def _converted(self, block: Formula, read: Read) -> Formula:
        if read.precision is Precision.WIDE:
            return block.cast(self.compute_type(tile.element_of(read.value)))
        return block.cast(tile.element_of(read.value)) if read.precision is Precision.EXACT else block

    @contextmanager
    def _hoisted(self, window: Window) -> Generator[None]:
        """Build outside every loop that `window` does not move with, such as a row's maximum in its stream."""
        scopes, point = self._scopes, self.builder.point
        while loop := self._scopes[-1].loop:
            if any(loop.is_ancestor(index.owner) for segment in window for index in segment.start.values):
                break
            self._scopes, self.builder.point = self._scopes[:-1], InsertPoint.before(loop)
        yield
        self._scopes, self.builder.point = scopes, point

    def remember(self, value: SSAValue, window: Window, block: Formula) -> None:
        self._scopes[-1].blocks[value, window] = block

    def forget(self) -> None:
        """Start afresh, as is needed when memory may have changed."""
        for scope in self._scopes:
            scope.blocks.clear()

    @contextmanager
    def scope(self, hoisting_from: Operation | None = None) -> Generator[None]:
        """A region, whose blocks are not visible after it."""
        self._scopes = [*self._scopes, _Scope(hoisting_from)]
        yield
        self._scopes = self._scopes[:-1]

    def name_for(self, value: SSAValue) -> str | None:
        return value.name_hint

    def compute_type(self, element: tile.Element) -> tile.Element:
        return element if self.on_blocks else tile.compute_type(element)

    def scalar(self, value: SSAValue) -> SSAValue:
        return self.scalars.get(value, value)

    def origin(self, access: tile.BlockAccessOp, window: Window) -> list[Index]:
        """Where in its tensor a window of the block that `access` moves begins."""
        origin = [
            sum(
                (Index.of(self.scalar(value)) * factor for value, factor in index.terms),
                Index(index.constant),
            )
            for index in access.origin
        ]
        if access.row_axis is not None:
            origin[access.row_axis] += window[0].start * access.steps[0]
        if origin:
            origin[-1] += window[1].start * access.steps[1]
        return origin

    def store_piece(self, store: tile.StoreOp, piece: SSAValue, window: Window) -> None:
        self.builder.insert(tile.StoreOp(piece, store.tensor, self.origin(store, window), store.row_axis))

    def build(self, op: Operation) -> Formula:
        return Formula(self.builder.value(op), self.builder)

    def fill(self, number: float, shape: Sequence[int], element: tile.Element) -> Formula:
        return self.build(tile.FillOp(number, tile.tensor(shape, self.compute_type(element))))

    def repeat(
        self,
        start: IndexLike,
        stop: IndexLike,
        state: Blocks,
        step: Callable[[Index, list[Formula]], Blocks],
        name: str,
        hoist: bool = True,
    ) -> list[Formula]:
        """Run `step` for each index in a range, threading `state` through."""
        trip_count = Index.of(stop) - start
        if not trip_count.terms and trip_count.constant < 2:
            return list(step(Index.of(start), list(state)) if trip_count.constant else state)
        with (
            self.builder.loop(stop, start=start, carried=[each.value for each in state], name=name) as loop,
            self.scope(loop.index.owner.parent_op() if hoist and not self.on_blocks else None),
        ):
            carried = [Formula(value, self.builder) for value in loop.carried]
            loop.carried = [each.value for each in step(Index.of(loop.index), carried)]
        return [Formula(value, self.builder) for value in loop.results]

    def sweep(
        self,
        extent: int,
        size: int,
        state: Blocks,
        step: Callable[[Segment, list[Formula]], Blocks],
        name: str,
    ) -> list[Formula]:
        """Run `step` over an axis in segments of `size`. A ragged last one is peeled, with its exact size."""
        whole, rest = divmod(extent, size)
        state = self.repeat(0, whole, state, lambda i, state: step(Segment(i * size, size), state), name)
        return list(step(Segment(Index(whole * size), rest), state)) if rest else state
