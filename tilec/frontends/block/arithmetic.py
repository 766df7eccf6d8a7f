"""What each step computes from its blocks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.frontends.block.steps import Step, StorageWindow
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula


def zeros(window: StorageWindow, builder: Builder) -> Formula:
    element = window.storage.element
    fill = tile.FillOp(0, tile.tensor(window.block_shape, tile.compute_type(element)))
    return Formula(builder.value(fill), builder).cast(element)


def result(step: Step, blocks: Sequence[Formula], builder: Builder) -> Formula:
    """The block to write, given one for each of `step.reads`."""
    element, shape = step.arithmetic, step.output.block_shape
    match step.name, blocks[: len(step.inputs)]:
        case "copy" | "dma_in", [block]:
            value = block if block.shape == shape else block.widened()
        case "transpose", [block]:
            value = block.transposed()
        case "add", [lhs, rhs]:
            value = lhs.cast(element) + rhs.cast(element)
        case "mul" | "macc", [lhs, rhs]:
            value = lhs.cast(element) * rhs.cast(element)
        case "matmul", [lhs, rhs]:
            value = lhs.build(tile.MatmulOp(*_factors(lhs, rhs, element), element))
        case "reduce" | "reduce_in_place", [block]:
            value = block.cast(element).reduce("sum", int(step.axis == len(step.inputs[0].shape) - 1))
            if step.name == "reduce" and value.shape != shape:  # Sums of rows, for an output of one row.
                value = value.transposed()
        case _:
            value = zeros(step.output, builder)
    value = value.broadcast(shape)
    return _added(blocks[-1], value.cast(element)) if step.adds else value


def _added(base: Formula, more: Formula) -> Formula:
    op = base.value.owner
    while isinstance(op, tile.CastOp):
        op = op.input.owner
    return more if isinstance(op, tile.FillOp) and op.number == 0 else base.cast(more.element) + more


def _factors(lhs: Formula, rhs: Formula, element: tile.Element) -> tuple[SSAValue, SSAValue]:
    """Operands of one type. They stay narrow where the matrix unit widens them to `element` itself."""
    narrow = lhs.element == rhs.element and tile.compute_type(lhs.element) == element
    return (lhs.value, rhs.value) if narrow else (lhs.cast(element).value, rhs.cast(element).value)


@dataclass(frozen=True)
class RunningSum:
    """What a window held, plus the products in an accumulator."""

    window: StorageWindow
    base: Formula
    accumulator: Formula

    @staticmethod
    def onto(window: StorageWindow, base: Formula, element: tile.Element) -> RunningSum:
        return RunningSum(
            window, base, base.build(tile.AccumulatorOp(tile.tensor(base.shape, element))).named("sum")
        )

    def plus_product(self, lhs: Formula, rhs: Formula) -> RunningSum:
        return replace(
            self,
            accumulator=lhs.build(
                tile.MatmulOp(*_factors(lhs, rhs, self.accumulator.element), into=self.accumulator.value)
            ),
        )

    def at(self, value: SSAValue) -> RunningSum:
        return replace(self, accumulator=Formula(value, self.accumulator.inserter))

    @property
    def value(self) -> Formula:
        return _added(self.base, self.accumulator)
