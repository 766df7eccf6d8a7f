"""Ops from one tile to a tile of another type: move, convert, transpose, reduce and expand."""

from abc import ABC
from typing import ClassVar

from xdsl.dialects.builtin import I64, IntegerAttr, i64
from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import AlwaysSpeculatable

from tilec.dialects.pto.capacity import TakesRegister
from tilec.dialects.pto.types import Location, Shape, TileType, expect_location, tile_of
from tilec.dialects.tile import spell_shape
from tilec.support.diagnostics import Error


class MovementOperation(IRDLOperation, ABC):
    SOURCES: ClassVar[tuple[Location, ...]] = (Location.VEC,)
    TARGETS: ClassVar[tuple[Location, ...]] = (Location.VEC,)
    CONVERTS: ClassVar[bool] = False

    input = operand_def(TileType)
    result = result_def(TileType)
    traits = traits_def(TakesRegister(), AlwaysSpeculatable())
    assembly_format = "$input attr-dict `:` type($input) `->` type($result)"

    def __init__(self, input: SSAValue, type: TileType) -> None:
        super().__init__(operands=[input], result_types=[type])

    def regions_agree(self, source: Shape, result: Shape) -> bool:
        return source == result

    def verify_(self) -> None:
        expect_location(self, "operand", self.input, *self.SOURCES)
        expect_location(self, "result", self.result, *self.TARGETS)
        source, result = tile_of(self.input), tile_of(self.result)
        if not self.CONVERTS and source.element_type != result.element_type:
            message = f"{self.name} cannot turn {source.element_type} into {result.element_type}"
            raise Error(message, self, fix="convert with pto.tcvt", kind="tile-type")
        if not self.regions_agree(source.valid, result.valid):
            raise Error(
                f"{self.name} cannot turn a valid region of {spell_shape(source.valid)} "
                f"into {spell_shape(result.valid)}",
                self,
                fix="correct the result's shape or valid region",
                kind="tile-shape",
            )


@irdl_op_definition
class TMovOp(MovementOperation):
    """The same values in another location, layout or padding. No move reaches the accumulator."""

    name = "pto.tmov"
    SOURCES: ClassVar = (Location.VEC, Location.ACC)
    TARGETS: ClassVar = (Location.VEC, Location.LEFT, Location.RIGHT)


@irdl_op_definition
class TExtractOp(MovementOperation):
    """Ascend: part of a `mat` tile, from a row and a column on, as an operand of a matmul.

    `%l = pto.textract %staged[0, 64] : !pto.tile<128x256xf16, mat> -> !pto.tile<128x64xf16, left>`
    """

    name = "pto.textract"
    SOURCES: ClassVar = (Location.MAT,)
    TARGETS: ClassVar = (Location.LEFT, Location.RIGHT)
    row = prop_def(IntegerAttr[I64])
    column = prop_def(IntegerAttr[I64])
    assembly_format = "$input `` `[` $row `,` $column `]` attr-dict `:` type($input) `->` type($result)"

    def __init__(self, input: SSAValue, origin: Shape, type: TileType) -> None:
        super().__init__(input, type)
        self.row, self.column = (IntegerAttr(each, i64) for each in origin)

    @property
    def origin(self) -> Shape:
        return self.row.value.data, self.column.value.data

    def regions_agree(self, source: Shape, result: Shape) -> bool:
        return all(
            0 <= at <= whole - part for at, part, whole in zip(self.origin, result, source, strict=True)
        )


@irdl_op_definition
class TCvtOp(MovementOperation):
    """Floats round to nearest even, integers wrap, and floats become integers by truncating and saturating."""

    name = "pto.tcvt"
    CONVERTS: ClassVar = True


@irdl_op_definition
class TTransOp(MovementOperation):
    """Rows become columns."""

    name = "pto.ttrans"

    def regions_agree(self, source: Shape, result: Shape) -> bool:
        return source == result[::-1]


class ReduceOperation(MovementOperation, ABC):
    AXIS: ClassVar[int]

    def regions_agree(self, source: Shape, result: Shape) -> bool:
        return result[self.AXIS] == 1 and result[1 - self.AXIS] == source[1 - self.AXIS]


class ExpandOperation(MovementOperation, ABC):
    AXIS: ClassVar[int]

    def regions_agree(self, source: Shape, result: Shape) -> bool:
        return source[self.AXIS] == 1 and result[1 - self.AXIS] == source[1 - self.AXIS]


@irdl_op_definition
class TRowSumOp(ReduceOperation):
    """The sum of each row, as a column."""

    name = "pto.trowsum"
    AXIS: ClassVar[int] = 1


@irdl_op_definition
class TRowMaxOp(ReduceOperation):
    """The maximum of each row, as a column."""

    name = "pto.trowmax"
    AXIS: ClassVar[int] = 1


@irdl_op_definition
class TColSumOp(ReduceOperation):
    """The sum of each column, as a row."""

    name = "pto.tcolsum"
    AXIS: ClassVar[int] = 0


@irdl_op_definition
class TColMaxOp(ReduceOperation):
    """The maximum of each column, as a row."""

    name = "pto.tcolmax"
    AXIS: ClassVar[int] = 0


@irdl_op_definition
class TRowExpandOp(ExpandOperation):
    """Each element of a column, repeated along its row."""

    name = "pto.trowexpand"
    AXIS: ClassVar[int] = 1


@irdl_op_definition
class TColExpandOp(ExpandOperation):
    """Each element of a row, repeated down its column."""

    name = "pto.tcolexpand"
    AXIS: ClassVar[int] = 0


class RowExpandBinaryOperation(IRDLOperation, ABC):
    """Arithmetic between each row of a tile and its element of a column, which is never expanded."""

    T: ClassVar = VarConstraint("T", base(TileType))

    input = operand_def(T)
    column = operand_def(TileType)
    result = result_def(T)
    traits = traits_def(TakesRegister(), AlwaysSpeculatable())
    assembly_format = "$input `,` $column attr-dict `:` type($input) `,` type($column)"

    def __init__(self, input: SSAValue, column: SSAValue) -> None:
        super().__init__(operands=[input, column], result_types=[input.type])

    def verify_(self) -> None:
        expect_location(self, "operand", self.input, Location.VEC)
        expect_location(self, "column", self.column, Location.VEC)
        whole, column = tile_of(self.input), tile_of(self.column)
        if (column.valid, column.element_type) != ((whole.valid[0], 1), whole.element_type):
            message = f"{self.name} needs a column of {whole.valid[0]} {whole.element_type}, not {column}"
            raise Error(message, self, fix="give it one element for each row", kind="tile-shape")


@irdl_op_definition
class TRowExpandAddOp(RowExpandBinaryOperation):
    """Ascend: each row plus its element of a column."""

    name = "pto.trowexpandadd"


@irdl_op_definition
class TRowExpandSubOp(RowExpandBinaryOperation):
    """Ascend: each row minus its element of a column."""

    name = "pto.trowexpandsub"


@irdl_op_definition
class TRowExpandMulOp(RowExpandBinaryOperation):
    """Ascend: each row times its element of a column."""

    name = "pto.trowexpandmul"


@irdl_op_definition
class TRowExpandDivOp(RowExpandBinaryOperation):
    """Ascend: each row over its element of a column."""

    name = "pto.trowexpanddiv"
