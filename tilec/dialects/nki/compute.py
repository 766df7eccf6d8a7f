"""Instructions that do arithmetic on each element. They compute in f32 and round to the type of `dst`."""

from abc import ABC
from typing import ClassVar

from xdsl.dialects.builtin import I32, BoolAttr, FloatAttr, IndexType, IntegerAttr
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
    ARITHMETIC,
    BINARY,
    BITWISE,
    BUFFER,
    COMPARISONS,
    UNARY,
    Engine,
    EngineAttr,
    Memory,
    ModeAttr,
    Operator,
    OperatorAttr,
    element_of,
    extent,
    memory_of,
)
from tilec.dialects.nki.keywords import Instruction
from tilec.hardware.nki import NeuronCore

_ON_SCALAR_ENGINE = ([Operator.MULTIPLY], [Operator.ADD], [Operator.MULTIPLY, Operator.ADD])


@irdl_op_definition
class TensorTensorOp(Instruction):
    """`dst = data1 op data2`, on tiles of one shape. 32-bit integers in SBUF go to GpSimd, which is exact."""

    name = "nki.tensor_tensor"
    KEYWORDS: ClassVar = ("dst", "data1", "data2", "op", "engine")
    ENGINES: ClassVar = (Engine.VECTOR, Engine.GPSIMD)
    PAIRED: ClassVar = ("data1", "data2")

    dst = operand_def(BUFFER)
    data1 = operand_def(BUFFER)
    data2 = operand_def(BUFFER)
    op = prop_def(OperatorAttr)
    engine = opt_prop_def(EngineAttr)

    @property
    def is_exact(self) -> bool:
        """Whether it computes in integers."""
        words = (str(element_of(each)) in ("i32", "ui32") for each in self.operands)
        in_sbuf = (memory_of(each) is Memory.SBUF for each in self.operands)
        may = self.op.data not in BITWISE and self.argument("engine") is not Engine.VECTOR
        return all(words) and all(in_sbuf) and may

    @property
    def runs_on(self) -> Engine:
        return Engine.GPSIMD if self.op.data is Operator.POWER or self.is_exact else super().runs_on

    def check(self, chip: NeuronCore) -> None:
        rules.check_operator(self, "op", BINARY)
        rules.check_elementwise(self, "data1", "data2")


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
        needs_f32 = isinstance(self, TensorScalarOp) and self.op0.data not in BITWISE
        rules.check_per_partition(self, "operand0", needs_f32=needs_f32)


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

    @property
    def stages(self) -> list[Operator]:
        return [each.data for each in (self.op0, self.op1) if each is not None]

    @property
    def runs_on(self) -> Engine:
        return Engine.GPSIMD if self.engine is None and Operator.RSQRT in self.stages else super().runs_on

    def check(self, chip: NeuronCore) -> None:
        super().check(chip)
        bitwise, stages, engine = self.op0.data in BITWISE, self.stages, self.runs_on
        rules.check_operator(self, "op0", (*BINARY, *UNARY))
        rules.check_operator(self, "op1", BITWISE if bitwise else (*ARITHMETIC, *UNARY))
        rules.check_per_partition(self, "operand1", needs_f32=not bitwise)
        is_able = {
            Engine.VECTOR: Operator.RSQRT not in stages,
            Engine.SCALAR: stages in _ON_SCALAR_ENGINE or (chip.generation > 3 and not bitwise),
            Engine.GPSIMD: stages == [Operator.RSQRT],
        }
        if not is_able[engine]:
            raise self.fault(
                "engine",
                f"tensor_scalar cannot do {' then '.join(stages)} on {rules.ENGINE_TITLES[engine]}",
                "leave out engine" if self.engine is not None else "give rsqrt an instruction of its own",
            )


@irdl_op_definition
class ScalarTensorTensorOp(TwoStageOp):
    """As `nki.tensor_scalar`, but `operand1` is a whole tile."""

    name = "nki.scalar_tensor_tensor"
    KEYWORDS: ClassVar = ("dst", "data", "op0", "operand0", "op1", "operand1", "reverse0", "reverse1")
    ENGINES: ClassVar = (Engine.VECTOR,)
    PAIRED: ClassVar = ("data", "operand1")

    operand1 = operand_def(BUFFER)
    op1 = prop_def(OperatorAttr)

    def check(self, chip: NeuronCore) -> None:
        rules.check_operator(self, "op0", ARITHMETIC)
        rules.check_operator(self, "op1", ARITHMETIC)
        super().check(chip)
        rules.check_elementwise(self, "operand1")


@irdl_op_definition
class TensorTensorScanOp(Instruction):
    """Along each partition, `dst[i] = (data0[i] op0 dst[i - 1]) op1 data1[i]`, starting from `initial`."""

    name = "nki.tensor_tensor_scan"
    KEYWORDS: ClassVar = ("dst", "data0", "data1", "initial", "op0", "op1", "reverse0", "reverse1")
    ENGINES: ClassVar = (Engine.VECTOR,)
    PAIRED: ClassVar = ("data0", "data1")

    dst = operand_def(BUFFER)
    data0 = operand_def(BUFFER)
    data1 = operand_def(BUFFER)
    initial = opt_operand_def(BUFFER)
    initial_literal = opt_prop_def(FloatAttr)
    op0 = prop_def(OperatorAttr)
    op1 = prop_def(OperatorAttr)
    reverse0 = opt_prop_def(BoolAttr)
    reverse1 = opt_prop_def(BoolAttr)

    def check(self, chip: NeuronCore) -> None:
        rules.check_operator(self, "op0", ARITHMETIC)
        rules.check_operator(self, "op1", ARITHMETIC)
        rules.check_together(self, "op0", "initial")
        rules.check_elementwise(self, "data0", "data1")
        rules.check_per_partition(self, "initial", needs_f32=False)


class ReducingOp(Instruction, ABC):
    """It can also reduce the rows that it writes into its engine's registers, and copy those to `reduce_res`.

    `reduce_cmd` says whether the registers are reset first, as they are by default.
    """

    OUTPUTS: ClassVar = ("dst", "reduce_res")
    REDUCTIONS: ClassVar[tuple[Operator, ...]]

    reduce_op = opt_prop_def(OperatorAttr)
    reduce_cmd = opt_prop_def(ModeAttr)

    def check(self, chip: NeuronCore) -> None:
        rules.check_operator(self, "reduce_op", self.REDUCTIONS)
        rules.check_together(self, "reduce_op", "reduce_res" if self.reduce_cmd is None else "reduce_cmd")
        rules.check_per_partition(self, "reduce_res", needs_f32=False)


@irdl_op_definition
class TensorScalarReduceOp(ReducingOp):
    """`dst = data op0 operand0`, and the reduction of its rows."""

    name = "nki.tensor_scalar_reduce"
    KEYWORDS: ClassVar = ("dst", "data", "op0", "operand0", "reduce_op", "reduce_res", "reduce_cmd")
    ENGINES: ClassVar = (Engine.VECTOR,)
    REDUCTIONS: ClassVar = (Operator.ADD, Operator.MULTIPLY, Operator.MAXIMUM, Operator.MINIMUM)

    dst = operand_def(BUFFER)
    data = operand_def(BUFFER)
    operand0 = opt_operand_def(BUFFER)
    reduce_res = opt_operand_def(BUFFER)
    op0 = prop_def(OperatorAttr)
    operand0_literal = opt_prop_def(FloatAttr)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def check(self, chip: NeuronCore) -> None:
        super().check(chip)
        rules.check_operator(self, "op0", (*ARITHMETIC, *UNARY))
        rules.check_together(self, "op0", "operand0")
        rules.check_elementwise(self, "data")
        rules.check_per_partition(self, "operand0")


@irdl_op_definition
class RangeSelectOp(ReducingOp):
    """Copy the elements whose position, from `range_start`, passes both comparisons; the rest get the lowest f32."""

    name = "nki.range_select"
    KEYWORDS: ClassVar = (
        *("dst", "on_true_tile", "comp_op0", "comp_op1", "bound0", "bound1"),
        *("reduce_cmd", "reduce_res", "reduce_op", "range_start"),
    )
    ENGINES: ClassVar = (Engine.VECTOR,)
    REDUCTIONS: ClassVar = (Operator.MAXIMUM,)
    GENERATION: ClassVar = 3

    dst = operand_def(BUFFER)
    on_true_tile = operand_def(BUFFER)
    bound0 = operand_def(BUFFER)
    bound1 = operand_def(BUFFER)
    reduce_res = opt_operand_def(BUFFER)
    range_start = opt_operand_def(IndexType)
    range_start_literal = opt_prop_def(IntegerAttr[I32])
    comp_op0 = prop_def(OperatorAttr)
    comp_op1 = prop_def(OperatorAttr)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def check(self, chip: NeuronCore) -> None:
        super().check(chip)
        rules.check_elementwise(self, "on_true_tile")
        for side in "01":
            rules.check_operator(self, f"comp_op{side}", COMPARISONS)
            rules.check_per_partition(self, f"bound{side}")


@irdl_op_definition
class ActivationOp(ReducingOp):
    """`dst = op(data * scale + bias)`. With `reduce_op=add`, row sums go to `reduce_res`."""

    name = "nki.activation"
    KEYWORDS: ClassVar = ("dst", "op", "data", "bias", "scale", "reduce_op", "reduce_res", "reduce_cmd")
    ENGINES: ClassVar = (Engine.SCALAR,)
    REDUCTIONS: ClassVar = (Operator.ADD,)

    dst = operand_def(BUFFER)
    data = operand_def(BUFFER)
    bias = opt_operand_def(BUFFER)
    scale = opt_operand_def(BUFFER)
    reduce_res = opt_operand_def(BUFFER)
    op = prop_def(OperatorAttr)
    bias_literal = opt_prop_def(FloatAttr)
    scale_literal = opt_prop_def(FloatAttr)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def check(self, chip: NeuronCore) -> None:
        rules.check_operator(self, "op", ACTIVATIONS)
        super().check(chip)
        rules.check_elementwise(self, "data")
        rules.check_per_partition(self, "scale")
        rules.check_per_partition(self, "bias", needs_f32=False)
        if self.bias_literal is not None and not chip.has_constant_bias:
            raise self.fault(
                "engine",
                f"activation takes no constant bias on {chip.name}",
                f"memset a {extent(self.dst)[0]}x1 tile and pass that",
            )
        if self.op.data is Operator.RECIPROCAL and self.bias is not None and chip.generation < 3:
            message = f"activation takes no bias with reciprocal on {chip.name}"
            raise self.fault("engine", message, "add it with tensor_scalar first")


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
