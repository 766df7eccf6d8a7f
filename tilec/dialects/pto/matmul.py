"""The matrix unit: a matmul that starts a sum in the accumulator, and one that continues it."""

from abc import ABC
from typing import ClassVar

from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
)
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect

from tilec.dialects.pto.capacity import capped_by, check_bytes
from tilec.dialects.pto.types import Location, TileType, expect_location, tile_of
from tilec.dialects.tile import spell_shape
from tilec.hardware.pto import PtoChip
from tilec.support.diagnostics import Error


class MatmulOperation(IRDLOperation, ABC):
    """An `acc` tile from a `left` and a `right` one. Products are added in the order of k."""

    ACC: ClassVar = VarConstraint("ACC", base(TileType))

    lhs = operand_def(TileType)
    rhs = operand_def(TileType)
    result = result_def(ACC)
    traits = traits_def(MemoryWriteEffect())  # to the one accumulator

    def verify_(self) -> None:
        expect_location(self, "left operand", self.lhs, Location.LEFT)
        expect_location(self, "right operand", self.rhs, Location.RIGHT)
        expect_location(self, "result", self.result, Location.ACC)
        self._verify_shapes()
        self._verify_types()
        if chip := capped_by(self):
            self.verify_size(chip)

    def _verify_shapes(self) -> None:
        lhs, rhs, result = map(tile_of, (self.lhs, self.rhs, self.result))
        for what, (m, k), (rows, n), product in (
            ("tiles", lhs.shape, rhs.shape, result.shape),
            ("valid regions", lhs.valid, rhs.valid, result.valid),
        ):
            if k != rows or product != (m, n):
                raise Error(
                    f"{self.name} cannot multiply {what} of {m}x{k} and {rows}x{n} "
                    f"into {spell_shape(product)}",
                    at=self,
                    fix="the shapes must be m x k, k x n and m x n",
                    kind="tile-shape",
                )

    def _verify_types(self) -> None:
        lhs, rhs, result = map(tile_of, (self.lhs, self.rhs, self.result))
        operand, total = lhs.data_type, result.data_type
        widens = total.is_float == operand.is_float and total.bits > operand.bits
        if lhs.element_type != rhs.element_type or not (total is operand or widens):
            raise Error(
                f"{self.name} cannot multiply {lhs.element_type} by {rhs.element_type} "
                f"into {result.element_type}",
                at=self,
                fix="give both operands one type, and the result that type or a wider one of its kind",
                kind="tile-type",
            )

    def verify_size(self, chip: PtoChip) -> None:
        result = tile_of(self.result)
        shape = (*result.shape, tile_of(self.lhs).shape[1])
        what = f"this {spell_shape(shape)} (m x n x k) {result.data_type.name} matmul"
        check_bytes(self, what, shape, result.data_type, chip.tile_bytes, "the cap", "matmul-cap")
        if max(shape) > chip.matmul_extent:
            raise Error(
                f"{what} has an extent of {max(shape)}, over the limit of {chip.matmul_extent}",
                at=self,
                fix=f"{spell_shape([min(extent, chip.matmul_extent) for extent in shape])} would fit",
                kind="matmul-cap",
            )


@irdl_op_definition
class TMatmulOp(MatmulOperation):
    """Start a sum: the accumulator becomes `lhs @ rhs`.

    The size rule counts m * n * k elements of the result's data type.
    """

    name = "pto.tmatmul"

    assembly_format = "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)"

    def __init__(self, lhs: SSAValue, rhs: SSAValue, result_type: TileType) -> None:
        super().__init__(operands=[lhs, rhs], result_types=[result_type])


@irdl_op_definition
class TMatmulAccOp(MatmulOperation):
    """Continue a sum: add `lhs @ rhs` onto the result of the latest matmul."""

    name = "pto.tmatmul_acc"

    accumulator = operand_def(MatmulOperation.ACC)
    traits = traits_def(MemoryReadEffect())

    assembly_format = (
        "$lhs `,` $rhs `into` $accumulator attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)"
    )

    def __init__(self, lhs: SSAValue, rhs: SSAValue, accumulator: SSAValue) -> None:
        super().__init__(operands=[accumulator, lhs, rhs], result_types=[accumulator.type])
