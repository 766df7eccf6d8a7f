"""The body of a launch while it is built: the blocks that it has, and the loops that it is inside."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from tilec.codegen.printer import Rules
from tilec.dialects import tile
from tilec.dialects.tile import Index, IndexLike
from tilec.ir.builder import Builder, Loop
from tilec.ir.formulas import Formula
from tilec.passes.tile.fuse import is_pending
from tilec.passes.tile.tiling.windows import Span, Window, block_shape, row_axis_in

Step = Callable[[Span, list[Formula]], Sequence[Formula]]


@dataclass(frozen=True)
class Chunks:
    """How much of a reduced axis one block holds."""

    rows: int = 1
    columns: int = 1
    depth: int = 1
    """Along the K of a product."""


@dataclass
class _Scope:
    loop: Loop | None = None
    """The loop whose body this is, if blocks may be hoisted out of it."""
    blocks: dict[tuple[SSAValue, Window], Formula] = field(default_factory=dict)


class Body:
    """Gives the block under any window of any whole-tensor value, computing each once.

    A block is computed outside every loop that its window does not move with, which is what keeps a row's
    maximum out of the loop that streams the row. It may be held wider than its value's element type.
    """

    rules: ClassVar[Rules] = Rules()

    def __init__(self, builder: Builder, granule: int, chunks: Chunks) -> None:
        self.builder = builder
        self.granule = granule
        self.chunks = chunks
        self._scopes = [_Scope()]

    def branch(self) -> Body:
        """A body for one side of an `scf.if`, whose blocks the other side must not see."""
        return Body(self.builder, self.granule, self.chunks)

    def build(self, op: Operation) -> Formula:
        return Formula(self.builder.value(op), self.builder)

    def fill(self, number: float, shape: Sequence[int], element: tile.Element) -> Formula:
        return self.build(tile.FillOp(number, tile.tensor(shape, tile.compute_type(element))))

    def block(self, value: SSAValue, window: Window) -> Formula:
        for scope in self._scopes:
            if (value, window) in scope.blocks:
                return scope.blocks[value, window]
        with self._hoisted(window):
            block = self._scopes[-1].blocks[value, window] = self._compute(value, window)
        return block.named(value.name_hint and f"{value.name_hint}_block")

    def wide(self, value: SSAValue, window: Window) -> Formula:
        """The block in the type that arithmetic on `value` is done in."""
        return self.block(value, window).cast(tile.compute_type(tile.element_of(value)))

    def narrow(self, value: SSAValue, window: Window) -> Formula:
        """The block in the element type of `value` itself."""
        return self.block(value, window).cast(tile.element_of(value))

    def _compute(self, value: SSAValue, window: Window) -> Formula:
        op: Any = value.owner
        if not is_pending(op):
            row_axis = row_axis_in(value, window, self.granule)
            steps = (1 if row_axis is None else window[row_axis].step, window[-1].step if window else 1)
            origin = [span.start for span in window]
            return self.build(tile.LoadOp(value, origin, block_shape(window), row_axis, steps))
        rule = self.rules.find(type(op))
        assert rule is not None, f"{op.name} must be decomposed before it is tiled"
        outer, self.builder.at = self.builder.at, op
        block = rule(self, op, window)
        self.builder.at = outer
        return block

    def store(self, block: Formula, tensor: SSAValue, window: Window) -> None:
        row_axis = row_axis_in(tensor, window, self.granule)
        narrow = oriented(block.cast(tile.element_of(tensor)), window)
        self.builder.insert(tile.StoreOp(narrow.value, tensor, [span.start for span in window], row_axis))

    @contextmanager
    def _hoisted(self, window: Window) -> Generator[None]:
        scopes, point = self._scopes, self.builder.point
        indices = [value for span in window for value in span.start.values]
        while loop := self._scopes[-1].loop:
            op = loop.index.owner.parent_op()
            if op is None or any(op.is_ancestor(index.owner) for index in indices):
                break
            self._scopes, self.builder.point = self._scopes[:-1], InsertPoint.before(op)
        yield
        self._scopes, self.builder.point = scopes, point

    def repeat(
        self,
        start: IndexLike,
        stop: IndexLike,
        state: Sequence[Formula],
        step: Callable[[Index, list[Formula]], Sequence[Formula]],
        name: str,
        hoist: bool = True,
    ) -> list[Formula]:
        """Run `step` for each index in a range, threading `state` through."""
        trips = Index.of(stop) - start
        if not trips.terms and trips.constant < 2:
            return list(step(Index.of(start), list(state)) if trips.constant else state)
        with self.builder.loop(stop, start=start, carried=[s.value for s in state], name=name) as loop:
            self._scopes = [*self._scopes, _Scope(loop if hoist else None)]
            carried = [Formula(value, self.builder) for value in loop.carried]
            loop.carried = [each.value for each in step(Index.of(loop.index), carried)]
            self._scopes = self._scopes[:-1]
        return [Formula(value, self.builder) for value in loop.results]

    def only_if(
        self, flag: IndexLike, state: Sequence[Formula], step: Callable[[list[Formula]], Sequence[Formula]]
    ) -> list[Formula]:
        """Run `step` if `flag` is 1, and load nothing for it if that is 0."""
        return self.repeat(0, flag, state, lambda _, state: step(state), "once", hoist=False)

    def sweep(
        self, extent: int, chunk: int, state: Sequence[Formula], step: Step, name: str
    ) -> list[Formula]:
        """Run `step` over an axis, a chunk at a time. A ragged last chunk is peeled, with its exact size."""
        whole, rest = divmod(extent, chunk)
        state = self.repeat(0, whole, state, lambda i, state: step(Span(i * chunk, chunk), state), name)
        return list(step(Span(Index(whole * chunk), rest), state)) if rest else state


def oriented(block: Formula, window: Window) -> Formula:
    """A row as a column, or a column as a row, if that is how `window` is held."""
    return block if block.shape == block_shape(window) else block.transposed()
