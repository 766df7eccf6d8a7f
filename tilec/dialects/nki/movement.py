"""Instructions that move or generate values on chip: copies, transposes, selections, memset and iota."""

from abc import ABC
from math import prod
from typing import ClassVar, cast

from xdsl.dialects.builtin import (
    I32,
    ArrayAttr,
    BoolAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    Signedness,
    f32,
)
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, opt_prop_def, prop_def

from tilec.dialects.nki import rules
from tilec.dialects.nki.attributes import (
    BUFFER,
    COMPARISONS,
    Engine,
    EngineAttr,
    OperatorAttr,
    element_bytes,
    element_of,
    extent,
)
from tilec.dialects.nki.keywords import Instruction
from tilec.dialects.nki.windows import Access
from tilec.hardware.nki import NeuronCore

KEEP_PARTITION = 255
"""In a shuffle mask, leaves that partition of `dst` as it is."""


@irdl_op_definition
class NcTransposeOp(Instruction):
    """Swap partitions and free elements: 128x128 on the Tensor Engine, 32x32 on Vector.

    The Tensor Engine writes PSUM. On trn1 it multiplies by an identity matrix, so its result
    is f32, and an infinity or a NaN spoils a whole row of it.
    """

    name = "nki.nc_transpose"
    KEYWORDS: ClassVar = ("dst", "data", "engine")
    ENGINES: ClassVar = (Engine.TENSOR, Engine.VECTOR)

    dst = operand_def(BUFFER)
    data = operand_def(BUFFER)
    engine = prop_def(EngineAttr)

    def check(self, chip: NeuronCore) -> None:
        on_tensor = self.runs_on is Engine.TENSOR
        limit = chip.stationary_free if on_tensor else chip.quadrant_partitions
        if max(extent(self.data)) > limit:
            raise self.fault(
                "transpose-size",
                f"data of nc_transpose is {rules.describe(self.data)}, but "
                f"{rules.ENGINE_TITLES[self.runs_on]} transposes at most {limit}x{limit}",
                f"transpose slices of {limit}x{limit}",
            )
        rules.check_transposed(self, "data")
        is_bytes = element_bytes(self.dst) == 1
        if (
            on_tensor
            and is_bytes
            and chip.has_exact_tensor_transpose
            and Access.of(self.dst).merged(1)[-1] not in ((2, extent(self.dst)[1]), (1, 1))
        ):
            raise self.fault(
                "element-type",
                "the Tensor Engine writes each byte that it transposes as 16 bits of PSUM",
                "make dst every second element of a tile that is twice as long",
            )
        if chip.has_exact_tensor_transpose or not on_tensor:
            rules.check_same_type(self, "data")
        elif (element_type := element_of(self.dst)) != f32:
            raise self.fault(
                "element-type",
                f"dst of nc_transpose is {element_type}, but on {chip.name} "
                "the Tensor Engine writes only f32",
                "make dst f32, and convert when copying it out of PSUM",
            )


@irdl_op_definition
class TensorCopyOp(Instruction):
    """Copy between tiles in SBUF or PSUM, converting to the type of `dst`."""

    name = "nki.tensor_copy"
    KEYWORDS: ClassVar = ("dst", "src", "engine")
    ENGINES: ClassVar = (Engine.VECTOR, Engine.SCALAR, Engine.GPSIMD)

    dst = operand_def(BUFFER)
    src = operand_def(BUFFER)
    engine = opt_prop_def(EngineAttr)

    def check(self, chip: NeuronCore) -> None:
        rules.check_elementwise(self, "src")
        if self.runs_on is Engine.SCALAR and not chip.has_scalar_engine_copy:
            raise self.fault(
                "engine",
                f"tensor_copy cannot run on the Scalar Engine of {chip.name}",
                "use engine=vector, or activation with op=copy",
            )


@irdl_op_definition
class TensorCopyPredicatedOp(Instruction):
    """Copy `src`, a tile or a constant, where `predicate` is not zero; keep `dst` elsewhere."""

    name = "nki.tensor_copy_predicated"
    KEYWORDS: ClassVar = ("dst", "src", "predicate", "reverse_pred")
    ENGINES: ClassVar = (Engine.VECTOR,)
    PAIRED: ClassVar = ("src", "predicate")

    dst = operand_def(BUFFER)
    src = opt_operand_def(BUFFER)
    predicate = operand_def(BUFFER)
    src_literal = opt_prop_def(FloatAttr)
    reverse_pred = opt_prop_def(BoolAttr)

    @property
    def reads(self) -> list[SSAValue]:
        return list(self.buffers.values())

    def check(self, chip: NeuronCore) -> None:
        rules.check_together(self, "src", "predicate")
        rules.check_elementwise(self, "predicate")
        if self.src is not None:
            rules.check_elementwise(self, "src")
            rules.check_same_type(self, "src")
        mask = element_of(self.predicate)
        if not isinstance(mask, IntegerType) or mask.signedness.data is not Signedness.UNSIGNED:
            raise self.fault(
                "element-type",
                f"predicate of tensor_copy_predicated is {mask}, but it must be unsigned",
                "write the comparison into a ui8 tile",
            )


@irdl_op_definition
class NcStreamShuffleOp(Instruction):
    """Within each quadrant of 32 partitions, copy partition `shuffle_mask[i]` to partition i."""

    name = "nki.nc_stream_shuffle"
    KEYWORDS: ClassVar = ("dst", "src", "shuffle_mask")
    ENGINES: ClassVar = (Engine.VECTOR,)

    dst = operand_def(BUFFER)
    src = operand_def(BUFFER)
    shuffle_mask = prop_def(ArrayAttr[IntegerAttr[I32]])

    def check(self, chip: NeuronCore) -> None:
        rules.check_same_type(self, "src")
        (written, _), (available, free) = extent(self.dst), extent(self.src)
        rules.check_extent(self, "dst", (written, free), f"src has {free} free elements")
        mask, quadrant = [entry.value.data for entry in self.shuffle_mask], chip.quadrant_partitions
        if len(mask) != quadrant:
            raise self.fault(
                "shuffle-mask",
                f"shuffle_mask has {len(mask)} entries, but a quadrant has {quadrant} partitions",
                f"give {quadrant} entries, with {KEEP_PARTITION} for partitions to leave alone",
            )
        for partition in range(written):
            entry = mask[partition % quadrant]
            in_quadrant = min(quadrant, available - partition // quadrant * quadrant)
            if entry != KEEP_PARTITION and not 0 <= entry < in_quadrant:
                raise self.fault(
                    "shuffle-mask",
                    f"partition {partition} of dst copies partition {entry} of its quadrant, "
                    f"where src has {max(in_quadrant, 0)}",
                    "a shuffle stays inside its quadrant: cross quadrants with nc_matmul or DMA",
                )


@irdl_op_definition
class MemsetOp(Instruction):
    """Fill a tile with a constant."""

    name = "nki.memset"
    KEYWORDS: ClassVar = ("dst", "value", "engine")
    ENGINES: ClassVar = (Engine.VECTOR, Engine.GPSIMD)

    dst = operand_def(BUFFER)
    value = prop_def(FloatAttr)
    engine = opt_prop_def(EngineAttr)

    def check(self, chip: NeuronCore) -> None:
        element_type, value = element_of(self.dst), self.value.value.data
        if isinstance(element_type, IntegerType) and not value.is_integer():
            raise self.fault(
                "element-type",
                f"memset cannot write {self.argument('value')} into {element_type}",
                "use a whole number",
            )


class AffineOp(Instruction, ABC):
    """It computes `offset + partition * channel_multiplier`, plus a pattern of [step, count] pairs."""

    ENGINES: ClassVar = (Engine.GPSIMD,)

    pattern = prop_def(ArrayAttr[ArrayAttr[IntegerAttr[I32]]])
    offset_literal = opt_prop_def(IntegerAttr[I32])
    channel_multiplier = opt_prop_def(IntegerAttr[I32])

    def check(self, chip: NeuronCore) -> None:
        pairs = cast(tuple[tuple[int, ...], ...], self.argument("pattern"))
        free = extent(self.buffers["dst"])[1]
        well_formed = 1 <= len(pairs) <= 4 and all(len(p) == 2 and p[1] > 0 for p in pairs)
        if not well_formed or prod(count for _, count in pairs) != free:
            raise self.fault(
                "shape-mismatch",
                f"pattern of {self.function} must be one to four [step, count] pairs "
                f"whose counts multiply to the {free} free elements of dst",
                f"write pattern=[[1, {free}]] to count along the free dimension",
            )


@irdl_op_definition
class IotaOp(AffineOp):
    """Write `offset + partition * channel_multiplier`, plus a pattern of [step, count] pairs."""

    name = "nki.iota"
    KEYWORDS: ClassVar = ("dst", "pattern", "offset", "channel_multiplier")

    dst = operand_def(BUFFER)
    offset = opt_operand_def(IndexType)


@irdl_op_definition
class AffineSelectOp(AffineOp):
    """Copy `on_true_tile` where what `nki.iota` would write compares with 0 by `cmp_op`; fill the rest."""

    name = "nki.affine_select"
    KEYWORDS: ClassVar = (
        *("dst", "pattern", "channel_multiplier"),
        *("on_true_tile", "on_false_value", "cmp_op", "offset"),
    )

    dst = operand_def(BUFFER)
    on_true_tile = operand_def(BUFFER)
    offset = opt_operand_def(IndexType)
    on_false_value = prop_def(FloatAttr)
    cmp_op = prop_def(OperatorAttr)

    def check(self, chip: NeuronCore) -> None:
        super().check(chip)
        rules.check_operator(self, "cmp_op", COMPARISONS)
        rules.check_elementwise(self, "on_true_tile")
