"""Instructions that reduce or search the rows of a tile."""

from math import prod
from typing import ClassVar

from xdsl.dialects.builtin import I32, BoolAttr, FloatAttr, IntegerAttr
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, opt_prop_def, prop_def

from tilec.dialects.nki import rules
from tilec.dialects.nki.attributes import BITWISE, BUFFER, Engine, Operator, OperatorAttr, dimensions, extent
from tilec.dialects.nki.keywords import Instruction
from tilec.dialects.nki.windows import shape_of
from tilec.hardware.nki import NeuronCore

_REDUCTIONS = (
    *(Operator.ADD, Operator.SUBTRACT, Operator.MULTIPLY, Operator.MAXIMUM, Operator.MINIMUM),
    *(Operator.LOGICAL_AND, Operator.LOGICAL_OR, Operator.LOGICAL_XOR, *BITWISE[:3]),
)
_PARTITION_REDUCTIONS = (Operator.ADD, Operator.MAXIMUM, Operator.BITWISE_AND, Operator.BITWISE_OR)
FOUND = 8
"""The values that a search takes or gives."""


@irdl_op_definition
class TensorReduceOp(Instruction):
    """Reduce the free dimensions from `axis` on. Only a `nki.view` has more than the one, which is 1."""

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
        if axis not in range(len(shape := shape_of(self.data))):
            raise self.fault("shape-mismatch", f"a tile has no axis {axis}", "use axis=1")
        rules.check_extent(self, "dst", (partitions, prod(shape[1:axis])), f"data is {dimensions(shape)}")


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
class BnStatsOp(Instruction):
    """The count, the mean and the summed squared deviations of a row's even elements, then of its odd ones."""

    name = "nki.bn_stats"
    KEYWORDS: ClassVar = ("dst", "data")
    ENGINES: ClassVar = (Engine.VECTOR,)

    dst = operand_def(BUFFER)
    data = operand_def(BUFFER)

    def check(self, chip: NeuronCore) -> None:
        rules.check_free(self, "data", range(1, chip.statistics_elements + 1))
        rules.check_extent(self, "dst", (extent(self.data)[0], 6), "it gives six statistics")


@irdl_op_definition
class BnAggrOp(Instruction):
    """The mean and the variance of each row, from triples that `nki.bn_stats` wrote."""

    name = "nki.bn_aggr"
    KEYWORDS: ClassVar = ("dst", "data")
    ENGINES: ClassVar = (Engine.VECTOR,)

    dst = operand_def(BUFFER)
    data = operand_def(BUFFER)

    def check(self, chip: NeuronCore) -> None:
        rules.check_free(self, "data", range(3, chip.free_elements + 1, 3))
        rules.check_extent(self, "dst", (extent(self.data)[0], 2), "it gives a mean and a variance")


def _check_search(op: Instruction, row: str, *found: str, chip: NeuronCore) -> None:
    rules.check_free(op, row, range(FOUND, chip.searched_elements + 1))
    for keyword in op.buffers.keys() & found:
        rules.check_extent(
            op, keyword, (extent(op.buffers[row])[0], FOUND), f"a search is for {FOUND} values"
        )


@irdl_op_definition
class Max8Op(Instruction):
    """The eight largest values of each row, in descending order."""

    name = "nki.max8"
    KEYWORDS: ClassVar = ("dst", "src")
    ENGINES: ClassVar = (Engine.VECTOR,)

    dst = operand_def(BUFFER)
    src = operand_def(BUFFER)

    def check(self, chip: NeuronCore) -> None:
        _check_search(self, "src", "dst", chip=chip)


@irdl_op_definition
class NcFindIndex8Op(Instruction):
    """Where each of eight values first is in its row, or all ones. Equal values take successive places."""

    name = "nki.nc_find_index8"
    KEYWORDS: ClassVar = ("dst", "data", "vals")
    ENGINES: ClassVar = (Engine.VECTOR,)

    dst = operand_def(BUFFER)
    data = operand_def(BUFFER)
    vals = operand_def(BUFFER)

    def check(self, chip: NeuronCore) -> None:
        _check_search(self, "data", "dst", "vals", chip=chip)
        rules.check_type(self, "dst", ("ui16", "ui32"))


@irdl_op_definition
class NcMatchReplace8Op(Instruction):
    """Copy `data` with `imm` in place of eight values, found from the last to the first; `dst_idx` says where."""

    name = "nki.nc_match_replace8"
    KEYWORDS: ClassVar = ("dst", "data", "vals", "imm", "dst_idx")
    OUTPUTS: ClassVar = ("dst", "dst_idx")
    ENGINES: ClassVar = (Engine.VECTOR,)

    dst = operand_def(BUFFER)
    data = operand_def(BUFFER)
    vals = operand_def(BUFFER)
    dst_idx = opt_operand_def(BUFFER)
    imm = prop_def(FloatAttr)

    def check(self, chip: NeuronCore) -> None:
        _check_search(self, "data", "vals", "dst_idx", chip=chip)
        rules.check_elementwise(self, "data")
