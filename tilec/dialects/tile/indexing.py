"""Ops whose positions come from data."""

from __future__ import annotations

from abc import ABC
from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr, TensorType, f32
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, prop_def

from tilec.dialects.tile.base import TensorOp
from tilec.dialects.tile.syntax import INTEGER, integer
from tilec.dialects.tile.types import Shape, element_of, is_float, shape_of, spell_shape, tensor
from tilec.support.diagnostics import Error

LONGEST_AXIS = 1 << 24
"""Indices reach the chips as f32."""


class IndirectOp(TensorOp, ABC):
    """Its second operand lists positions along one axis of its first, as integers or as whole numbers in f32.

    A position outside that axis is the fault `index-out-of-range`.
    """

    CLAUSES: ClassVar = {"axis": INTEGER}
    along = prop_def(IntegerAttr, prop_name="axis")

    @property
    def axis(self) -> int:
        return self.along.value.data

    @property
    def below(self) -> int:
        return shape_of(self.operands[0])[self.axis]

    @property
    def selected_shape(self) -> Shape:
        return _selected(self.operands[0], self.operands[1], self.axis)

    @property
    def always_spells_types(self) -> bool:
        return True

    def check(self) -> None:
        whole, indices, *others = self.operands
        self.expect_axis(self.axis, len(shape_of(whole)))
        self.expect_one_element_type(whole, *others, self.result)
        element = element_of(indices)
        if shape_of(indices)[1:] not in ((), (1,)) or (is_float(element) and element != f32):
            raise Error(f"{self.name} cannot index by {indices.type}", fix="give a vector of integers")
        if self.below > LONGEST_AXIS:
            raise Error(
                f"an axis of {self.below:,} elements is too long to index by data",
                fix=f"split it into parts of at most {LONGEST_AXIS:,}",
            )


def _selected(whole: SSAValue, indices: SSAValue, axis: int) -> Shape:
    shape = shape_of(whole)
    return (*shape[:axis], (*shape_of(indices), 1)[0], *shape[axis + 1 :])


@irdl_op_definition
class GatherOp(IndirectOp):
    """`np.take` of a vector of indices: `tile.gather %table, %ids axis 0 : ...`. One out of range is a fault."""

    name = "tile.gather"
    input = operand_def(TensorType)
    indices = operand_def(TensorType)

    def __init__(self, input: SSAValue, indices: SSAValue, axis: int) -> None:
        type = tensor(_selected(input, indices, axis), element_of(input))
        super().__init__([input, indices], type, axis=integer(axis))

    def check(self) -> None:
        super().check()
        self.expect_shape(self.selected_shape)


@irdl_op_definition
class ScatterOp(IndirectOp):
    """`input` with `updates` at the indices: `tile.scatter %cache, %at, %rows axis 0 : ...`. The last one wins."""

    name = "tile.scatter"
    input = operand_def(TensorType)
    indices = operand_def(TensorType)
    updates = operand_def(TensorType)

    def __init__(self, input: SSAValue, indices: SSAValue, updates: SSAValue, axis: int) -> None:
        type = tensor(shape_of(input), element_of(input))
        super().__init__([input, indices, updates], type, axis=integer(axis))

    def check(self) -> None:
        super().check()
        self.expect_shape(shape_of(self.input))
        if (given := shape_of(self.updates)) != self.selected_shape:
            raise Error(
                f"these indices take updates of {spell_shape(self.selected_shape)}, not {spell_shape(given)}",
                fix="broadcast the updates",
            )


def checked_index(index: float, limit: int) -> int:
    """What every interpreter does with an index from data."""
    if not 0 <= index < limit:
        which = (
            "an index" if index == -1 else f"index {index:.0f}"
        )  # -1 is what several axes give for any stray one
        raise Error(
            f"{which} is outside an axis of {limit} elements",
            fix="keep the indices in range, as np.clip does",
            kind="index-out-of-range",
        )
    return int(index)
