"""Ops that rearrange elements without changing them."""

from __future__ import annotations

import math
from abc import ABC
from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, var_operand_def

from tilec.dialects.tile.base import TensorOp
from tilec.dialects.tile.syntax import INTEGER, INTEGERS, integer, integers, integers_in
from tilec.dialects.tile.types import Shape, broadcast_shape, element_of, shape_of, spell_shape, tensor
from tilec.support.diagnostics import Error


class RearrangeOp(TensorOp, ABC):
    input = operand_def(TensorType)

    def __init__(self, input: SSAValue, shape: Sequence[int], **properties: Attribute | None) -> None:
        super().__init__([input], tensor(shape, element_of(input)), **properties)

    def check(self) -> None:
        self.expect_one_element_type(self.input, self.result)


@irdl_op_definition
class BroadcastOp(RearrangeOp):
    """Repeats axes of size 1, and adds leading axes, to reach the result's shape."""

    name = "tile.broadcast"

    def check(self) -> None:
        super().check()
        self.expect_shape(broadcast_shape(shape_of(self.input), self.shape))


@irdl_op_definition
class ReshapeOp(RearrangeOp):
    """The same elements, in row-major order, in the result's shape."""

    name = "tile.reshape"

    def check(self) -> None:
        super().check()
        if math.prod(source := shape_of(self.input)) != math.prod(self.shape):
            raise Error(
                f"cannot reshape {spell_shape(source)} to {spell_shape(self.shape)}",
                fix=f"keep all {math.prod(source)} elements",
            )


@irdl_op_definition
class TransposeOp(RearrangeOp):
    """Permutes axes as `np.transpose` does. With no `permutation`, it swaps the last two."""

    name = "tile.transpose"
    CLAUSES: ClassVar = {"permutation": INTEGERS}
    order = opt_prop_def(DenseArrayBase, prop_name="permutation")

    def __init__(self, input: SSAValue, permutation: Sequence[int] | None = None) -> None:
        source = shape_of(input)
        shape = [source[axis] for axis in _checked_permutation(permutation, len(source))]
        super().__init__(input, shape, permutation=None if permutation is None else integers(permutation))

    @property
    def permutation(self) -> Shape:
        given = None if self.order is None else integers_in(self.order)
        return _checked_permutation(given, len(shape_of(self.input)))

    def check(self) -> None:
        super().check()
        self.expect_shape([shape_of(self.input)[axis] for axis in self.permutation])


def _checked_permutation(permutation: Sequence[int] | None, rank: int) -> Shape:
    if permutation is None:
        return (*range(rank - 2), rank - 1, rank - 2) if rank > 1 else tuple(range(rank))
    if sorted(permutation) != list(range(rank)):
        raise Error(f"{list(permutation)} does not permute {rank} axes", fix="name each axis once, from 0")
    return tuple(permutation)


@irdl_op_definition
class SliceOp(RearrangeOp):
    """A window as large as the result: `tile.slice %x starts [0, 8] steps [1, 2] : ...`."""

    name = "tile.slice"
    CLAUSES: ClassVar = {"starts": INTEGERS, "steps": INTEGERS}
    origin = prop_def(DenseArrayBase, prop_name="starts")
    strides = opt_prop_def(DenseArrayBase, prop_name="steps")

    def __init__(
        self, input: SSAValue, starts: Sequence[int], shape: Sequence[int], steps: Sequence[int] = ()
    ) -> None:
        stepped = any(step != 1 for step in steps)
        super().__init__(input, shape, starts=integers(starts), steps=integers(steps) if stepped else None)

    @property
    def starts(self) -> Shape:
        return integers_in(self.origin)

    @property
    def steps(self) -> Shape:
        """A negative step walks an axis backwards."""
        return (1,) * len(self.shape) if self.strides is None else integers_in(self.strides)

    def check(self) -> None:
        super().check()
        source = shape_of(self.input)
        if not len(source) == len(self.shape) == len(self.starts) == len(self.steps) or 0 in self.steps:
            raise Error(f"a slice needs a start, a size and a non-zero step for each of {len(source)} axes")
        for axis, extent in enumerate(source):
            first = self.starts[axis]
            last = first + (self.shape[axis] - 1) * self.steps[axis]
            if not (0 <= first < extent and 0 <= last < extent):
                raise Error(
                    f"the slice runs from {first} to {last} on axis {axis}, which has {extent} elements",
                    fix="keep it inside the tensor",
                )


@irdl_op_definition
class ConcatOp(TensorOp):
    """Joins tensors along one axis: `tile.concat %a, %b axis 0 : ...`."""

    name = "tile.concat"
    CLAUSES: ClassVar = {"axis": INTEGER}
    inputs = var_operand_def(TensorType)
    along = prop_def(IntegerAttr, prop_name="axis")

    def __init__(self, inputs: Sequence[SSAValue], axis: int) -> None:
        type = tensor(_joined_shape(inputs, axis), element_of(inputs[0]))
        super().__init__([inputs], type, axis=integer(axis))  # pyright: ignore[reportArgumentType]

    @property
    def axis(self) -> int:
        return self.along.value.data

    def check(self) -> None:
        self.expect_axis(self.axis, len(self.shape))
        self.expect_one_element_type(*self.inputs, self.result)
        self.expect_shape(_joined_shape(self.inputs, self.axis))


def _joined_shape(inputs: Sequence[SSAValue], axis: int) -> Shape:
    shapes = [shape_of(value) for value in inputs]
    if len({(len(s), s[:axis], s[axis + 1 :]) for s in shapes}) != 1 or axis >= len(shapes[0]):
        raise Error(
            f"cannot join {' and '.join(map(spell_shape, shapes))} along axis {axis}",
            fix="make the other axes equal",
        )
    return (*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :])
