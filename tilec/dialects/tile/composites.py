"""Ops that are defined by primitives. No back end sees one."""

from __future__ import annotations

from abc import ABC
from typing import ClassVar

from xdsl.dialects.builtin import DenseArrayBase, FloatAttr, IntegerAttr, StringAttr, TensorType, f64, i1
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, opt_prop_def, prop_def

from tilec.dialects.tile.base import TensorOp
from tilec.dialects.tile.contractions import ScheduledOp, product_shape
from tilec.dialects.tile.elementwise import ElementwiseOp, UnaryOp
from tilec.dialects.tile.syntax import FLAG, FLOAT, INTEGER, INTEGERS, TEXT, integer, integers, integers_in
from tilec.dialects.tile.types import (
    Shape,
    broadcast_shape,
    element_of,
    is_float,
    shape_of,
    spell_shape,
    tensor,
)
from tilec.support.diagnostics import Error

Mask = SSAValue | str | None
CHANNELS_LAST, CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)
"""The permutations from NCHW to the NHWC of `tile.conv2d`, and back."""


@irdl_op_definition
class GeluOp(UnaryOp):
    """GELU in its tanh form, as in GPT-2. With `exact true` it is `x * (1 + erf(x / sqrt(2))) / 2`, as in BERT."""

    name = "tile.gelu"
    CLAUSES: ClassVar = {"exact": FLAG}
    exact = opt_prop_def(IntegerAttr)

    def __init__(self, input: SSAValue, exact: bool = False) -> None:
        super().__init__(input)
        self.exact = IntegerAttr(1, i1) if exact else None

    @property
    def is_exact(self) -> bool:
        return bool(self.exact and self.exact.value.data)

    def check(self) -> None:
        super().check()
        self.expect_floats()


@irdl_op_definition
class FloorDivOp(ElementwiseOp):
    """`lhs // rhs` on integers, as in NumPy: it rounds down, and dividing by zero gives zero."""

    name = "tile.floor_div"
    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)

    def __init__(self, lhs: SSAValue, rhs: SSAValue) -> None:
        super().__init__([lhs, rhs], element_of(lhs))

    def check(self) -> None:
        super().check()
        if is_float(element := element_of(self.result)) or element.bitwidth == 1:
            raise Error(
                f"{self.name} is defined on integers, not on {element}", fix="use tile.div and tile.floor"
            )


class NormalizeOp(TensorOp, ABC):
    def __init__(self, input: SSAValue, *others: SSAValue, **properties: Attribute) -> None:
        super().__init__([input, *others], tensor(shape_of(input), element_of(input)), **properties)

    def check(self) -> None:
        self.expect_floats()
        self.expect_one_element_type(*self.operands, self.result)
        self.expect_shape(shape_of(self.operands[0]))
        self.expect_shape(broadcast_shape(*map(shape_of, self.operands)))
        self.expect_axis(0, len(self.shape))


@irdl_op_definition
class SoftmaxOp(NormalizeOp):
    """`exp(x)` scaled to sum to 1 along an axis: `tile.softmax %x axis 1 : tensor<8x64xf32>`."""

    name = "tile.softmax"
    CLAUSES: ClassVar = {"axis": INTEGER}
    input = operand_def(TensorType)
    along = prop_def(IntegerAttr, prop_name="axis")

    def __init__(self, input: SSAValue, axis: int) -> None:
        super().__init__(input, axis=integer(axis))

    @property
    def axis(self) -> int:
        return self.along.value.data

    def check(self) -> None:
        super().check()
        self.expect_axis(self.axis, len(self.shape))


@irdl_op_definition
class LayerNormOp(NormalizeOp):
    """`(x - mean) / sqrt(variance + eps) * weight + bias` along the last axis."""

    name = "tile.layer_norm"
    CLAUSES: ClassVar = {"eps": FLOAT}
    input = operand_def(TensorType)
    weight = operand_def(TensorType)
    bias = operand_def(TensorType)
    eps = prop_def(FloatAttr)

    def __init__(self, input: SSAValue, weight: SSAValue, bias: SSAValue, eps: float) -> None:
        super().__init__(input, weight, bias, eps=FloatAttr(eps, f64))


@irdl_op_definition
class RmsNormOp(NormalizeOp):
    """`x / sqrt(mean(x * x) + eps) * weight` along the last axis."""

    name = "tile.rms_norm"
    CLAUSES: ClassVar = {"eps": FLOAT}
    input = operand_def(TensorType)
    weight = operand_def(TensorType)
    eps = prop_def(FloatAttr)

    def __init__(self, input: SSAValue, weight: SSAValue, eps: float) -> None:
        super().__init__(input, weight, eps=FloatAttr(eps, f64))


@irdl_op_definition
class Conv2dOp(ScheduledOp):
    """Cross-correlation of an NHWC input with ORSC filters, giving NHWO. Padding is zeros on both sides."""

    name = "tile.conv2d"
    CLAUSES: ClassVar = {"stride": INTEGERS, "padding": INTEGERS, "dilation": INTEGERS, **ScheduledOp.CLAUSES}
    input = operand_def(TensorType)
    filters = operand_def(TensorType)
    strides = opt_prop_def(DenseArrayBase, prop_name="stride")
    pads = opt_prop_def(DenseArrayBase, prop_name="padding")
    gaps = opt_prop_def(DenseArrayBase, prop_name="dilation")

    def __init__(
        self, input: SSAValue, filters: SSAValue, stride: Shape, padding: Shape, dilation: Shape = (1, 1)
    ) -> None:
        type = tensor(
            _convolved_shape(shape_of(input), shape_of(filters), stride, padding, dilation), element_of(input)
        )
        gaps = None if tuple(dilation) == (1, 1) else integers(dilation)
        super().__init__(
            [input, filters], type, stride=integers(stride), padding=integers(padding), dilation=gaps
        )

    @property
    def dilation(self) -> Shape:
        return (1, 1) if self.gaps is None else integers_in(self.gaps)

    @property
    def stride(self) -> Shape:
        return (1, 1) if self.strides is None else integers_in(self.strides)

    @property
    def padding(self) -> Shape:
        return (0, 0) if self.pads is None else integers_in(self.pads)

    def check(self) -> None:
        super().check()
        self.expect_one_element_type(self.input, self.filters)
        self.expect_one_number_kind(self.input, self.result)
        shapes = shape_of(self.input), shape_of(self.filters)
        self.expect_shape(_convolved_shape(*shapes, self.stride, self.padding, self.dilation))


def _convolved_shape(input: Shape, filters: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Shape:
    what = f"cannot convolve {spell_shape(input)} with {spell_shape(filters)}"
    if len(input) != 4 or len(filters) != 4 or input[3] != filters[3]:
        raise Error(what, fix="give an NxHxWxC input and OxRxSxC filters with the same C")
    if len(stride) != 2 or len(padding) != 2 or min(stride) < 1 or min(padding) < 0:
        raise Error(f"{what}: bad stride or padding", fix="give two strides of 1 or more and two paddings")
    if len(dilation) != 2 or min(dilation) < 1:
        raise Error(f"{what}: bad dilation", fix="give two of 1 or more")
    room = [input[1 + at] - 1 + 2 * padding[at] - (filters[1 + at] - 1) * dilation[at] for at in (0, 1)]
    if min(room) < 0:
        raise Error(f"{what}: the filter is larger than the padded input", fix="add padding")
    return (input[0], room[0] // stride[0] + 1, room[1] // stride[1] + 1, filters[0])


class MaskedOp(ScheduledOp, ABC):
    """An op with a mask: a predicate such as `where "k <= q"`, or a Boolean tensor as its last operand."""

    CLAUSES: ClassVar = {"where": TEXT, **ScheduledOp.CLAUSES}
    where = opt_prop_def(StringAttr)

    def __init__(self, operands: list[SSAValue], mask: Mask, shape: Shape, **properties: Attribute) -> None:
        super().__init__(
            [*operands, mask if isinstance(mask, SSAValue) else None],
            tensor(shape, element_of(operands[0])),
            where=StringAttr(mask) if isinstance(mask, str) else None,
            **properties,
        )

    def covers(self, mask: Shape, masked: Shape) -> bool:
        return mask == masked

    def check_mask(self, mask: SSAValue | None, masked: Shape, is_additive: bool = False) -> None:
        if self.where is not None:
            from tilec.ttg.predicates import Predicate

            Predicate.parse(self.where.data)
        if mask is None:
            return
        if self.where is not None and not is_additive:
            raise Error(f"{self.name} has two masks", fix="give a predicate or a tensor, not both")
        if not self.covers(shape_of(mask), masked):
            raise Error(
                f"the mask is {spell_shape(shape_of(mask))}, but it must cover {spell_shape(masked)}",
                fix="build the mask for these lengths",
            )


@irdl_op_definition
class MaskedMatmulOp(MaskedOp):
    """A matrix product that is computed only where the mask holds, and is zero elsewhere."""

    name = "tile.masked_matmul"
    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)
    mask = opt_operand_def(TensorType)

    def __init__(self, lhs: SSAValue, rhs: SSAValue, mask: Mask) -> None:
        super().__init__([lhs, rhs], mask, product_shape(lhs, rhs))

    def check(self) -> None:
        super().check()
        self.expect_shape(product_shape(self.lhs, self.rhs))
        self.expect_one_number_kind(self.lhs, self.rhs, self.result)
        self.check_mask(self.mask, self.shape[-2:])


@irdl_op_definition
class AttentionOp(MaskedOp):
    """`softmax(q @ k.T * scale) @ v` over `[..., length, d]`, never storing the scores.

    The scale is `1 / sqrt(d)` unless given. A query that the mask leaves no key gets zeros. A mask may
    have batch axes, which broadcast. With `additive true` it holds floats, which are added to the scores, and -inf
    hides a key; a predicate may then stand beside it.
    """

    name = "tile.attention"
    CLAUSES: ClassVar = {"scale": FLOAT, "additive": FLAG, **MaskedOp.CLAUSES}
    FINITE_VALUES: ClassVar = "tile.finite_values"
    """Promises that the values which no query sees are finite too."""
    queries = operand_def(TensorType)
    keys = operand_def(TensorType)
    values = operand_def(TensorType)
    mask = opt_operand_def(TensorType)
    given_scale = opt_prop_def(FloatAttr, prop_name="scale")
    additive = opt_prop_def(IntegerAttr)

    def __init__(
        self,
        queries: SSAValue,
        keys: SSAValue,
        values: SSAValue,
        mask: Mask = None,
        scale: float | None = None,
        bias: SSAValue | None = None,
    ) -> None:
        shape = _attended_shape(shape_of(queries), shape_of(keys), shape_of(values))
        properties = {} if scale is None else {"scale": FloatAttr(scale, f64)}
        super().__init__([queries, keys, values], mask, shape, **properties)
        if bias is not None:
            assert self.mask is None
            self.operands, self.additive = [*self.operands, bias], IntegerAttr(1, i1)

    @property
    def bias(self) -> SSAValue | None:
        return self.mask if self.additive and self.additive.value.data else None

    def covers(self, mask: Shape, masked: Shape) -> bool:
        batch = self.shape[:-2]
        return mask[-2:] == masked and broadcast_shape(mask[:-2], batch) == batch

    @property
    def scale(self) -> float:
        return shape_of(self.keys)[-1] ** -0.5 if self.given_scale is None else self.given_scale.value.data

    def check(self) -> None:
        super().check()
        self.expect_floats()
        self.expect_one_element_type(self.queries, self.keys, self.values, self.result)
        self.expect_shape(_attended_shape(shape_of(self.queries), shape_of(self.keys), shape_of(self.values)))
        self.check_mask(self.mask, (self.shape[-2], shape_of(self.keys)[-2]), self.bias is not None)
        if self.bias is not None and not is_float(element_of(self.bias)):
            raise Error(f"an additive mask holds floats, not {element_of(self.bias)}", fix="drop `additive`")


def _attended_shape(queries: Shape, keys: Shape, values: Shape) -> Shape:
    if min(map(len, (queries, keys, values))) < 2 or queries[-1] != keys[-1] or keys[-2] != values[-2]:
        raise Error(
            f"attention cannot take queries {spell_shape(queries)}, keys {spell_shape(keys)} and values "
            f"{spell_shape(values)}",
            fix="give [..., length, d], with one d for queries and keys and one length for keys and values",
        )
    return (*broadcast_shape(queries[:-2], keys[:-2], values[:-2]), queries[-2], values[-1])
