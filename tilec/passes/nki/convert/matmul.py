"""Matmuls: cut to the Tensor Engine's sizes, and summed in PSUM for as long as it has room."""

from dataclasses import dataclass, replace

from xdsl.dialects import arith
from xdsl.dialects.builtin import f32
from xdsl.ir import Attribute, SSAValue

from tilec.dialects import nki
from tilec.dialects.nki import Memory, Operator
from tilec.passes.nki.convert.elementwise import binary
from tilec.passes.nki.convert.tiles import Extent, OnChip, Piece, Strips, TileBuilder


@dataclass(frozen=True)
class Operands:
    """KxM and KxN, in types that the Tensor Engine can pair."""

    stationary: Strips
    moving: Strips

    @staticmethod
    def of(b: TileBuilder, stationary: OnChip, moving: OnChip, declared: Attribute) -> "Operands":
        """Widened values that are both still narrow on chip stay so: it is as exact, and faster."""
        narrow = all(isinstance(each, Strips) and each.element != f32 for each in (stationary, moving))
        return Operands(*(b.strips(each, None if narrow else declared) for each in (stationary, moving)))

    def multiply(
        self, b: TileBuilder, bank: SSAValue, rows: Piece, columns: Piece, started: bool | SSAValue
    ) -> None:
        """One bank of the product, a strip of K at a time."""
        for n, (left, right) in enumerate(zip(self.stationary.tiles, self.moving.tiles, strict=True)):
            stationary, moving = b.window(left, columns=rows), b.window(right, columns=columns)
            b.insert(
                nki.NcMatmulOp(dst=bank, stationary=stationary, moving=moving, accumulate=n > 0 or started)
            )


def product(b: TileBuilder, operands: Operands, into: OnChip | None) -> Strips:
    """A matmul whose result goes straight to SBUF, one bank at a time."""
    extent = operands.stationary.extent[1], operands.moving.extent[1]
    result = b.allocate(extent)
    for dst, rows in zip(result.tiles, b.strip_rows(extent[0]), strict=True):
        b.through_psum(dst, lambda bank, columns, rows=rows: operands.multiply(b, bank, rows, columns, False))
    return result if into is None else binary(b, Operator.ADD, result, into)


def add_product(b: TileBuilder, operands: Operands, sums: Strips) -> Strips:
    """A step of a sum that is too large for PSUM, in place."""
    for strip, rows in zip(sums.tiles, b.strip_rows(sums.extent[0]), strict=True):
        for columns in b.bank_columns(sums.extent[1]):
            bank = b.tile((rows[1], columns[1]), memory=Memory.PSUM, name="psum")
            part = b.window(strip, columns=columns)
            operands.multiply(b, bank, rows, columns, False)
            b.insert(nki.TensorTensorOp(dst=part, data1=part, data2=bank, op=Operator.ADD))
    return sums


@dataclass(frozen=True)
class PsumAccumulator:
    """A running sum in PSUM. Nothing zeroes it: the first matmul overwrites."""

    extent: Extent
    banks: dict[tuple[Piece, Piece], SSAValue]
    started: bool | SSAValue = False

    @staticmethod
    def allocate(b: TileBuilder, extent: Extent) -> "PsumAccumulator":
        banks: dict[tuple[Piece, Piece], SSAValue] = {
            (rows, columns): b.tile((rows[1], columns[1]), memory=Memory.PSUM, name="acc")
            for rows in b.strip_rows(extent[0])
            for columns in b.bank_columns(extent[1])
        }
        return PsumAccumulator(extent, banks)

    def plus(self, b: TileBuilder, operands: Operands) -> "PsumAccumulator":
        for (rows, columns), bank in self.banks.items():
            operands.multiply(b, bank, rows, columns, self.started)
        return replace(self, started=True)

    def in_iteration(self, b: TileBuilder, index: SSAValue, first: SSAValue) -> "PsumAccumulator":
        """The accumulator as a loop's body finds it."""
        if self.started is True:
            return self
        later = b.compare("sgt", index, first)
        return replace(
            self, started=later if self.started is False else b.value(arith.OrIOp(self.started, later))
        )

    def evict(self, b: TileBuilder) -> Strips:
        result = b.allocate(self.extent)
        strips = dict[Piece, SSAValue](zip(b.strip_rows(self.extent[0]), result.tiles, strict=True))
        for (rows, columns), bank in self.banks.items():
            b.insert(nki.TensorCopyOp(dst=b.window(strips[rows], columns=columns), src=bank))
        return result
