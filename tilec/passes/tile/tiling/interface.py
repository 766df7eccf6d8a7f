"""The tiling interface, after MLIR's: how one window of an op's results comes from windows of its operands.

An op states this once. It then serves to turn whole tensors into blocks, and to cut blocks into pieces.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from xdsl.ir import Operation, SSAValue

from tilec.codegen.printer import Rules
from tilec.dialects import tile
from tilec.ir.formulas import Formula
from tilec.passes.tile.tiling.windows import Segment, Window, block_shape, with_segment
from tilec.support.diagnostics import Error

if TYPE_CHECKING:
    from tilec.passes.tile.tiling.driver import Tiler

OpT = TypeVar("OpT", bound=Operation)
Blocks = Sequence[Formula]

TILINGS = Rules()
"""The `Tiling` of each kind of op: `@TILINGS.on(MyOp)`. That of a base class serves its subclasses."""


class Precision(Enum):
    """The element type in which an op wants a block of its operand."""

    ANY = auto()
    """As it was loaded or computed, which may be wider than the operand's own."""
    WIDE = auto()
    """That in which arithmetic on the operand is done."""
    EXACT = auto()
    """The operand's own."""


class Read(NamedTuple):
    """One window of one operand."""

    value: SSAValue
    window: Window
    precision: Precision = Precision.ANY


class Tiling(Generic[OpT]):
    """Unless a subclass says otherwise, a window needs that window of each operand, and a copy of the op.

    An op's results all have one shape, and one window of them all is built at once.
    """

    def __init__(self, op: OpT) -> None:
        self.op = op

    def reads(self, window: Window) -> Sequence[Read]:
        """What a window of the results needs."""
        return [Read(operand, window) for operand in self.op.operands]

    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        """A block for each result, given a block for each of `reads`."""
        return self.copy(tiler, window, [each.value for each in operands])

    def copy(
        self, tiler: Tiler, window: Window, operands: Sequence[SSAValue], element: tile.Element | None = None
    ) -> Blocks:
        """The op itself on other operands, with blocks as its results."""
        op, shape = self.op, block_shape(window)
        types = [tile.tensor(shape, element or tile.element_of(result)) for result in op.results]
        copy = op.create(operands=operands, result_types=types, properties=dict(op.properties))
        return [Formula(result, tiler.builder) for result in tiler.builder.insert(copy).results]

    def wrapped(self, blocks: Blocks) -> Blocks:
        """Narrow integers overflow at each op. Narrow floats keep their extra precision until a store."""
        elements = map(tile.element_of, self.op.results)
        return [b if tile.is_float(e) else b.cast(e) for b, e in zip(blocks, elements, strict=True)]


class ReductionTiling(Tiling[OpT], ABC):
    """An op that folds an axis into accumulators, one for each result, a segment of the axis at a time.

    The tiler chooses how long a segment is. If the op has `reads`, they are the accumulators' first values.
    """

    LOOP_NAME: ClassVar[str] = "chunk"

    @property
    @abstractmethod
    def extent(self) -> int:
        """The length of the reduced axis."""

    @abstractmethod
    def step_reads(self, window: Window, segment: Segment) -> Sequence[Read]:
        """What a window of the results needs from one segment of the reduced axis."""

    @abstractmethod
    def initial(self, tiler: Tiler, window: Window) -> Blocks:
        """The accumulators before the first segment."""

    @abstractmethod
    def step(self, tiler: Tiler, window: Window, segment: Segment, totals: Blocks) -> Blocks:
        """The accumulators after one more segment. `totals` may be empty, if that is the whole axis."""

    def reads(self, window: Window) -> Sequence[Read]:
        return []

    def build(self, tiler: Tiler, window: Window, operands: Blocks) -> Blocks:
        def step(segment: Segment, totals: Blocks) -> Blocks:
            return self.step(tiler, window, segment, totals)

        size = tiler.step_size(self, window)
        totals = operands or (self.initial(tiler, window) if size < self.extent else [])
        name = "piece" if tiler.on_blocks else self.LOOP_NAME
        return self.wrapped(tiler.sweep(self.extent, size, totals, step, name))


class AxisReductionTiling(ReductionTiling[OpT], ABC):
    """A reduction along one axis that all the operands have, and that the results keep."""

    @property
    @abstractmethod
    def axis(self) -> int: ...

    @property
    def extent(self) -> int:
        return tile.shape_of(self.op.operands[0])[self.axis]

    @property
    def is_along_rows(self) -> bool:
        return self.axis == len(tile.shape_of(self.op.operands[0])) - 1

    def step_reads(self, window: Window, segment: Segment) -> Sequence[Read]:
        source = with_segment(window, self.axis, segment)
        return [Read(operand, source, Precision.WIDE) for operand in self.op.operands]


def tiling_of(op: Operation) -> Tiling[Any]:
    if (kind := TILINGS.find(type(op))) is None:
        raise Error(f"{op.name} cannot be computed a block at a time", op, fix="run tile-decompose first")
    return kind(op)


def is_reduction(op: Operation) -> bool:
    return isinstance((TILINGS.find(type(op)) or Tiling)(op), ReductionTiling)


def axis_reduction(op: Operation) -> AxisReductionTiling[Any] | None:
    """The tiling of `op`, if it reduces one axis of its operands."""
    tiling = (TILINGS.find(type(op)) or Tiling)(op)
    return tiling if isinstance(tiling, AxisReductionTiling) else None
