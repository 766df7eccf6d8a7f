"""Computing one window of a block from windows of its operands."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from xdsl.dialects import scf
from xdsl.dialects.builtin import IntegerType, TensorType
from xdsl.ir import Operation, SSAValue

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.ir.builder import Builder
from tilec.passes.tile.cut_blocks.shapes import Shape, holds, longest, multiplies
from tilec.passes.tile.target import BlockLimits
from tilec.support.diagnostics import position_of


@dataclass(frozen=True)
class Span:
    start: Index
    size: int


Window = tuple[Span, Span]


def window_at_origin(shape: Sequence[int]) -> Window:
    return Span(Index(), shape[0]), Span(Index(), shape[1])


def extent(window: Window) -> Shape:
    return window[0].size, window[1].size


def is_block(value: SSAValue) -> bool:
    return isinstance(value.type, TensorType)


class Holder(Protocol):
    """Knows the blocks that exist already, in local memory or in scratch."""

    def has(self, value: SSAValue) -> bool: ...

    def fetch(self, value: SSAValue, window: Window) -> SSAValue: ...


def operand_windows(op: Operation, window: Window, inner: Span) -> list[tuple[SSAValue, Window]]:
    """What one window of `op`'s result reads. `inner` is the part of a summed axis that is in hand."""
    rows, columns = window
    match op:
        case tile.MatmulOp():
            return [(op.lhs, (rows, inner)), (op.rhs, (inner, columns))]
        case tile.ReduceOp():
            return [(op.input, (rows, inner) if op.axis else (inner, columns))]
        case tile.TransposeOp():
            return [(op.input, (columns, rows))]
        case tile.BroadcastOp():
            height, width = tile.shape_of(op.input)
            unit = Span(Index(), 1)
            return [(op.input, (unit if height == 1 else rows, unit if width == 1 else columns))]
        case tile.ElementwiseOp():
            return [(operand, window) for operand in op.operands]
    return []


def summed_extent(op: Operation) -> int:
    if isinstance(op, tile.ReduceOp):
        return tile.shape_of(op.input)[op.axis]
    return tile.shape_of(op.lhs)[1] if isinstance(op, tile.MatmulOp) else 1


class Pieces:
    """Builds windows of the old launch's blocks in the new one."""

    def __init__(self, builder: Builder, limits: BlockLimits, holder: Holder) -> None:
        self.builder = builder
        self.limits = limits
        self.holder = holder
        self.scalars: dict[SSAValue, SSAValue] = {}
        self._built: dict[tuple[SSAValue, Window], SSAValue] = {}
        self._accepted: dict[tuple[SSAValue, Shape], bool] = {}

    def forget(self) -> None:
        """Start afresh, as is needed after memory or what the holder has may have changed."""
        self._built, self._accepted = {}, {}

    def accepts(self, value: SSAValue, shape: Shape) -> bool:
        """Whether a window of this shape can be had with every block on the way within the limits."""
        if (value, shape) not in self._accepted:
            self._accepted[value, shape] = holds(self.limits, shape, tile.element_of(value)) and (
                self.holder.has(value) or self.can_compute(value, shape)
            )
        return self._accepted[value, shape]

    def can_compute(self, value: SSAValue, shape: Shape) -> bool:
        op = value.owner
        if isinstance(op, scf.ForOp):
            return all(self.accepts(link, shape) for link in (op.iter_args[0], _yielded(op)))
        if not isinstance(op, Operation):
            return True
        if isinstance(op, tile.MatmulOp) and op.into is not None and not self.accepts(op.into, shape):
            return False
        return self._accepts_step(op, shape, min(summed_extent(op), self.limits.granule))

    def _accepts_step(self, op: Operation, shape: Shape, depth: int) -> bool:
        if isinstance(op, tile.MatmulOp) and not multiplies(
            self.limits, *shape, depth, tile.element_of(op.lhs)
        ):
            return False
        reads = operand_windows(op, window_at_origin(shape), Span(Index(), depth))
        return all(self.accepts(operand, extent(window)) for operand, window in reads)

    def get(self, value: SSAValue, window: Window) -> SSAValue:
        if (value, window) not in self._built:
            build = self.holder.fetch if self.holder.has(value) else self.compute
            self._built[value, window] = build(value, window)
        return self._built[value, window]

    def compute(self, value: SSAValue, window: Window) -> SSAValue:
        outer, self.builder.at = self.builder.at, position_of(value)
        piece = self._compute(value.owner, window)  # pyright: ignore[reportArgumentType]
        piece.name_hint = piece.name_hint or value.name_hint
        self.builder.at = outer
        return piece

    def _compute(self, op: Operation, window: Window) -> SSAValue:
        type = tile.tensor(extent(window), tile.element_of(op.results[0]))
        match op:
            case tile.LoadOp():
                origin = self.origin(op, window)
                return self.builder.value(
                    tile.LoadOp(op.tensor, origin, extent(window), op.row_axis, op.steps)
                )
            case tile.IotaOp():
                start = window[op.axis].start + (0 if op.start is None else self.scalar(op.start))
                first = None if start == Index() else self.builder.index(start)
                return self.builder.value(tile.IotaOp(op.axis, type, first))
            case tile.MatmulOp():
                return self._multiply(op, window, type)
            case tile.ReduceOp():
                return self._reduce(op, window, type)
            case scf.ForOp():
                return self._accumulate(op, window)
        operands = self._operands(op, window, Span(Index(), 1))
        return self.builder.value(
            op.create(operands=operands, result_types=[type], properties=dict(op.properties))
        )

    def _operands(self, op: Operation, window: Window, inner: Span) -> list[SSAValue]:
        return [self.get(*read) for read in operand_windows(op, window, inner)]

    def _depth(self, op: Operation, window: Window) -> int:
        granule = self.limits.granule
        return longest(
            summed_extent(op), granule, lambda depth: self._accepts_step(op, extent(window), depth)
        )

    def _multiply(self, op: tile.MatmulOp, window: Window, type: TensorType[tile.Element]) -> SSAValue:
        def step(inner: Span, total: SSAValue | None) -> SSAValue:
            lhs, rhs = self._operands(op, window, inner)
            return self.builder.value(tile.MatmulOp(lhs, rhs, type.element_type, total))

        k, depth = summed_extent(op), self._depth(op, window)
        total = None if op.into is None else self.get(op.into, window)
        if depth == k:
            return step(Span(Index(), k), total)
        return self._fold(
            k, depth, self.builder.value(tile.AccumulatorOp(type)) if total is None else total, step
        )

    def _reduce(self, op: tile.ReduceOp, window: Window, type: TensorType[tile.Element]) -> SSAValue:
        def reduced(inner: Span) -> SSAValue:
            return self.builder.value(
                tile.ReduceOp(op.kind.data, *self._operands(op, window, inner), axis=op.axis)
            )

        length, depth = summed_extent(op), self._depth(op, window)
        if depth == length:
            return reduced(Span(Index(), length))
        combine, identity = (
            (tile.AddOp, 0) if op.kind.data == "sum" else (tile.MaximumOp, _least(type.element_type))
        )
        start = self.builder.value(tile.FillOp(identity, type))
        return self._fold(
            length, depth, start, lambda inner, total: self.builder.value(combine(total, reduced(inner)))
        )

    def _accumulate(self, op: scf.ForOp, window: Window) -> SSAValue:
        """Run a loop that does nothing but continue a chain, for one window of the sum."""
        index, link = op.body.block.args
        start, stop, step = map(self.scalar, (op.lb, op.ub, op.step))
        carried = [self.get(op.iter_args[0], window)]
        with self.builder.loop(stop, start=start, step=step, carried=carried, name=index.name_hint) as loop:
            self.scalars[index] = loop.index
            for inner in op.body.ops:
                if inner.results and not any(map(is_block, inner.results)):
                    self.copy_scalar_op(inner)
            with self._scope():
                self._built[link, window] = loop.carried[0]
                loop.carried = [self.get(_yielded(op), window)]
        return loop.results[0]

    def _fold(
        self, length: int, size: int, total: SSAValue, step: Callable[[Span, SSAValue], SSAValue]
    ) -> SSAValue:
        (total,) = self.over(length, size, lambda span, totals: [step(span, totals[0])], [total])
        return total

    def over(
        self,
        length: int,
        size: int,
        body: Callable[[Span, Sequence[SSAValue]], Sequence[SSAValue]],
        carried: Sequence[SSAValue] = (),
    ) -> Sequence[SSAValue]:
        """Build `body` for each span of `size` in `length`: a loop, then the ragged end."""
        count, rest = divmod(length, size)
        if count == 1:
            carried = body(Span(Index(), size), carried)
        else:
            with self.builder.loop(count, carried=carried, name="piece") as loop, self._scope():
                loop.carried = list(body(Span(Index.of(loop.index) * size, size), loop.carried))
            carried = loop.results
        return body(Span(Index(count * size), rest), carried) if rest else carried

    @contextmanager
    def _scope(self) -> Generator[None]:
        outer, self._built = self._built, dict(self._built)
        yield
        self._built = outer

    def scalar(self, value: SSAValue) -> SSAValue:
        return self.scalars.get(value, value)

    def copy_scalar_op(self, op: Operation) -> None:
        self.builder.insert(op.clone(self.scalars))

    def origin(self, op: tile.BlockAccessOp, window: Window) -> list[Index]:
        """Where in its tensor a window of the block that `op` moves begins."""
        origin = [
            sum(
                (Index.of(self.scalar(value)) * factor for value, factor in index.terms),
                Index(index.constant),
            )
            for index in op.origin
        ]
        if op.row_axis is not None:
            origin[op.row_axis] += window[0].start * op.steps[0]
        if origin:
            origin[-1] += window[1].start * op.steps[1]
        return origin


def _yielded(loop: scf.ForOp) -> SSAValue:
    assert loop.body.block.last_op is not None
    return loop.body.block.last_op.operands[0]


def _least(element: tile.Element) -> float:
    if isinstance(element, IntegerType):
        return element.value_range()[0]
    return float("-inf")
