"""Instructions that do arithmetic. All of them compute in f32 and round to the type of `dst`."""

from abc import ABC
from typing import ClassVar

from xdsl.dialects.builtin import I32, BoolAttr, FloatAttr, IntegerAttr, f32, i1
from xdsl.irdl import (
    AttrSizedOperandSegments,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
)

from tilec.dialects.nki import rules
from tilec.dialects.nki.attributes import (
    ACTIVATIONS,
    BINARY,
    BITWISE,
    Engine,
    EngineAttr,
    Operator,
    OperatorAttr,
    element_size,
    extent,
    shaped,
)
from tilec.dialects.nki.keywords import Instruction
from tilec.dialects.nki.movement import BUFFER
from tilec.hardware.nki import NeuronCore

_ARITHMETIC = tuple(operator for operator in BINARY if operator not in BITWISE)
_REDUCTIONS = (
    *(Operator.ADD, Operator.SUBTRACT, Operator.MULTIPLY, Operator.MAXIMUM, Operator.MINIMUM),
    *(Operator.LOGICAL_AND, Operator.LOGICAL_OR, Operator.LOGICAL_XOR, *BITWISE),
)
_PARTITION_REDUCTIONS = (Operator.ADD, Operator.MAXIMUM, Operator.BITWISE_AND, Operator.BITWISE_OR)


@irdl_op_definition
class NcMatmulOp(Instruction):
    """`dst[M, N] = stationary[K, M].T @ moving[K, N]`, from SBUF into PSUM.

    `accumulate=false` starts a group and `true` adds to it; an i1 value chooses at trace time.
    Without the argument, the first matmul into a place overwrites and later ones add.
    """

    name = "nki.nc_matmul"
    KEYWORDS: ClassVar = ("dst", "stationary", "moving", "accumulate")
    ENGINES: ClassVar = (Engine.TENSOR,)

    dst = operand_def(BUFFER)
    stationary = operand_def(BUFFER)
    moving = operand_def(BUFFER)
    accumulate = opt_operand_def(i1)
    accumulate_literal = opt_prop_def(BoolAttr)

    def check(self, chip: NeuronCore) -> None:
        self._check_types(chip)
        (k, m), (moving_k, n) = extent(self.stationary), extent(self.moving)
        if k != moving_k:
            raise self.fault(
                "matmul-layout",
                f"nc_matmul contracts over partitions, but stationary ({k}x{m}) has {k} "
                f"and moving ({moving_k}x{n}) has {moving_k}",
                "pass KxM and KxN: transpose the operand whose K is its free dimension",
            )
        if m > chip.stationary_free:
            raise self.fault(
                "matmul-size",
                f"stationary has {m} free elements, but the Tensor Engine holds {chip.stationary_free}",
                f"multiply slices of at most {chip.stationary_free}, or swap the operands",
            )
        result_type = shaped(self.dst).element_type
        if n > (widest := chip.psum_tile_bytes // element_size(result_type)):
            raise self.fault(
                "matmul-size",
                f"moving has {n} free elements, but {chip.name} takes {widest} for a result in {result_type}",
                f"multiply slices of at most {widest}",
            )
        reason = f"stationary.T @ moving is {m}x{k} @ {k}x{n}"
        rules.check_extent(self, "dst", (m, n), reason)

    def _check_types(self, chip: NeuronCore) -> None:
        types = {keyword: shaped(value).element_type for keyword, value in self.buffers.items()}
        for keyword, element_type in types.items():
            allowed = chip.matmul_result_types if keyword == "dst" else chip.matmul_operand_types
            if str(element_type) not in allowed:
                raise self.fault(
                    "element-type",
                    f"{keyword} of nc_matmul cannot be {element_type} on {chip.name}",
                    f"use {' or '.join(allowed)}",
                )
        left, right = types["stationary"], types["moving"]
        if left != right and (f32 in (left, right) or {str(left), str(right)} == _BOTH_E4M3):
            raise self.fault(
                "element-type",
                f"nc_matmul cannot pair {left} with {right}",
                "convert one operand with tensor_copy",
            )


_BOTH_E4M3 = {"f8E4M3", "f8E4M3FN"}


@irdl_op_definition
class TensorTensorOp(Instruction):
    """`dst = data1 op data2`, on tiles of one shape."""

    name = "nki.tensor_tensor"
    KEYWORDS: ClassVar = ("dst", "data1", "data2", "op", "engine")
    ENGINES: ClassVar = (Engine.VECTOR, Engine.GPSIMD)

    dst = operand_def(BUFFER)
    data1 = operand_def(BUFFER)
    data2 = operand_def(BUFFER)
    op = prop_def(OperatorAttr)
    engine = opt_prop_def(EngineAttr)

    @property
    def runs_on(self) -> Engine:
        return Engine.GPSIMD if self.op.data is Operator.POWER else super().runs_on

    def check(self, chip: NeuronCore) -> None:
        rules.check_operator(self, "op", BINARY)
        rules.check_elementwise(self, "data1", "data2")
        rules.check_one_in_psum(self, "data1", "data2")


class TwoStageOp(Instruction, ABC):
    """`dst = (data op0 operand0) op1 operand1`. A `reverse` flag swaps the sides of its stage."""

    dst = operand_def(BUFFER)
    data = operand_def(BUFFER)
    operand0 = opt_operand_def(BUFFER)
    op0 = prop_def(OperatorAttr)
    operand0_literal = opt_prop_def(FloatAttr)
    reverse0 = opt_prop_def(BoolAttr)
    reverse1 = opt_prop_def(BoolAttr)

    def check(self, chip: NeuronCore) -> None:
        rules.check_together(self, "op0", "operand0")
        rules.check_together(self, "op1", "operand1")
        rules.check_elementwise(self, "data")
        rules.check_per_partition(self, "operand0", needs_f32=self.op0.data not in BITWISE)


@irdl_op_definition
class TensorScalarOp(TwoStageOp):
    """`dst = (data op0 operand0) op1 operand1`, with constants or one f32 for each partition."""

    name = "nki.tensor_scalar"
    KEYWORDS: ClassVar = (
        *("dst", "data", "op0", "operand0", "reverse0"),
        *("op1", "operand1", "reverse1", "engine"),
    )
    ENGINES: ClassVar = (Engine.VECTOR, Engine.SCALAR, Engine.GPSIMD)

    operand1 = opt_operand_def(BUFFER)
    op1 = opt_prop_def(OperatorAttr)
    operand1_literal = opt_prop_def(FloatAttr)
    engine = opt_prop_def(EngineAttr)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def check(self, chip: NeuronCore) -> None:
        super().check(chip)
        bitwise = self.op0.data in BITWISE
        rules.check_operator(self, "op0", BINARY)
        rules.check_operator(self, "op1", BITWISE if bitwise else _ARITHMETIC)
        rules.check_per_partition(self, "operand1", needs_f32=not bitwise)


@irdl_op_definition
class ScalarTensorTensorOp(TwoStageOp):
    """As `nki.tensor_scalar`, but `operand1` is a whole tile."""

    name = "nki.scalar_tensor_tensor"
    KEYWORDS: ClassVar = ("dst", "data", "op0", "operand0", "op1", "operand1", "reverse0", "reverse1")
    ENGINES: ClassVar = (Engine.VECTOR,)

    operand1 = operand_def(BUFFER)
    op1 = prop_def(OperatorAttr)

    def check(self, chip: NeuronCore) -> None:
        rules.check_operator(self, "op0", _ARITHMETIC)
        rules.check_operator(self, "op1", _ARITHMETIC)
        super().check(chip)
        rules.check_elementwise(self, "operand1")
        rules.check_one_in_psum(self, "data", "operand1")


@irdl_op_definition
class TensorReduceOp(Instruction):
    """Reduce each partition to one value. `axis` is the free dimension, 1."""

    name = "nki.tensor_reduce"
    KEYWORDS: ClassVar = ("dst", "op", "data", "axis", "negate")
    ENGINES: ClassVar = (Engine.VECTOR,)

    dst = operand_def(BUFFER)
    data = operand_def(BUFFER)
    op = prop_def(OperatorAttr)
    axis = prop_def(IntegerAttr[I32])
    negate = opt_prop_def(BoolAttr)

    def check(self, chip: NeuronCore) -> None:
        rules.check_operator(self, "op", _REDUCTIONS)
        partitions, axis = extent(self.data)[0], self.axis.value.data
        if axis == 0:
            raise self.fault(
                "partition-reduction",
                f"tensor_reduce cannot reduce axis 0, the {partitions} partitions of data",
                "use tensor_partition_reduce, nc_matmul with a stationary column of ones, or transpose first",
            )
        if axis != 1:
            raise self.fault("shape-mismatch", f"a tile has no axis {axis}", "use axis=1")
        rules.check_extent(self, "dst", (partitions, 1), f"data is {rules.describe(self.data)}")


@irdl_op_definition
class TensorPartitionReduceOp(Instruction):
    """Reduce across partitions, into one row."""

    name = "nki.tensor_partition_reduce"
    KEYWORDS: ClassVar = ("dst", "op", "data")
    ENGINES: ClassVar = (Engine.GPSIMD,)

    dst = operand_def(BUFFER)
    data = operand_def(BUFFER)
    op = prop_def(OperatorAttr)

    def check(self, chip: NeuronCore) -> None:
        rules.check_operator(self, "op", _PARTITION_REDUCTIONS)
        reason = f"data is {rules.describe(self.data)}"
        rules.check_extent(self, "dst", (1, extent(self.data)[1]), reason)


@irdl_op_definition
class ActivationOp(Instruction):
    """`dst = op(data * scale + bias)`. With `reduce_op=add`, row sums go to `reduce_res`."""

    name = "nki.activation"
    KEYWORDS: ClassVar = ("dst", "op", "data", "bias", "scale", "reduce_op", "reduce_res")
    OUTPUTS: ClassVar = ("dst", "reduce_res")
    ENGINES: ClassVar = (Engine.SCALAR,)

    dst = operand_def(BUFFER)
    data = operand_def(BUFFER)
    bias = opt_operand_def(BUFFER)
    scale = opt_operand_def(BUFFER)
    reduce_res = opt_operand_def(BUFFER)
    op = prop_def(OperatorAttr)
    bias_literal = opt_prop_def(FloatAttr)
    scale_literal = opt_prop_def(FloatAttr)
    reduce_op = opt_prop_def(OperatorAttr)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def check(self, chip: NeuronCore) -> None:
        rules.check_operator(self, "op", ACTIVATIONS)
        rules.check_operator(self, "reduce_op", [Operator.ADD])
        rules.check_together(self, "reduce_op", "reduce_res")
        rules.check_elementwise(self, "data")
        rules.check_per_partition(self, "scale")
        rules.check_per_partition(self, "bias", needs_f32=False)
        rules.check_per_partition(self, "reduce_res", needs_f32=False)
        if self.bias_literal is not None and not chip.has_constant_bias:
            raise self.fault(
                "engine",
                f"activation takes no constant bias on {chip.name}",
                f"memset a {extent(self.dst)[0]}x1 tile and pass that",
            )


@irdl_op_definition
class ReciprocalOp(Instruction):
    """`dst = 1 / data`. There is no division: multiply by this."""

    name = "nki.reciprocal"
    KEYWORDS: ClassVar = ("dst", "data")
    ENGINES: ClassVar = (Engine.VECTOR,)

    dst = operand_def(BUFFER)
    data = operand_def(BUFFER)

    def check(self, chip: NeuronCore) -> None:
        rules.check_elementwise(self, "data")
