"""Kernels, and the ops that name memory without touching it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from xdsl.dialects.builtin import IndexType, TensorType, i32
from xdsl.dialects.func import FuncOp
from xdsl.dialects.scf import ForOp
from xdsl.ir import Block, Region, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    RangeOf,
    irdl_op_definition,
    operand_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, MemoryReadEffect, NoMemoryEffect, NoTerminator, RecursiveMemoryEffect

from tilec.dialects import tile
from tilec.dialects.config import chip_of
from tilec.dialects.nki.attributes import Memory, TileType, extent, shaped
from tilec.dialects.nki.movement import BUFFER
from tilec.dialects.tile.index import check_map
from tilec.dialects.tile.memory import StridedBlockOp
from tilec.dialects.traits import AllocatesResult
from tilec.hardware.nki import NeuronCore
from tilec.support.diagnostics import Error, located


@irdl_op_definition
class KernelOp(IRDLOperation):
    """A launch on one NeuronCore. Its body reaches the function's tensors, in HBM, by DMA.

    As in NKI, loops, branches and `tile.lookup` are evaluated when the kernel is traced. Only a
    loop up to a `nki.register_load` is left for the chip to run.
    """

    name = "nki.kernel"
    body = region_def("single_block", entry_args=RangeOf(AnyAttr()).of_length(0))
    traits = traits_def(NoTerminator(), RecursiveMemoryEffect(), HasParent(FuncOp))

    def __init__(self) -> None:
        super().__init__(regions=[Region(Block())])

    def verify_(self) -> None:
        chip_of(self, NeuronCore)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict_with_keyword()
        body = parser.parse_region()
        return cls.create(
            attributes=attributes.data if attributes else {},
            regions=[body if body.blocks else Region(Block())],
        )

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes, print_keyword=True)
        printer.print_string(" ")
        printer.print_region(self.body, print_empty_block=False)


@irdl_op_definition
class NdarrayOp(IRDLOperation):
    """A fresh, uninitialised tile: `%t = nki.ndarray : !nki.tile<128x512xf32, sbuf>`.

    It takes space from its first use to its last. AWS's compiler picks the address.
    """

    name = "nki.ndarray"
    result = result_def(TileType)
    traits = traits_def(AllocatesResult())
    assembly_format = "attr-dict `:` type($result)"

    def __init__(self, type: TileType) -> None:
        super().__init__(result_types=[type])


@irdl_op_definition
class SliceOp(StridedBlockOp):
    """A window of a tile or a tensor, indexed as `tile.load` is. Nothing moves.

    `%w = nki.slice %a[%i * 128, 0] : tensor<512x64xf32> -> tensor<128x64xf32>`
    """

    name = "nki.slice"
    tensor = operand_def(BUFFER)
    indices = var_operand_def(IndexType)
    result = result_def(BUFFER)
    traits = traits_def(NoMemoryEffect())  # not speculatable: a guard may keep it in bounds

    @staticmethod
    def block_type(source: SSAValue, shape: Sequence[int]) -> TileType | TensorType:
        whole = shaped(source)
        if isinstance(whole, TileType):
            return TileType(shape, whole.element_type, whole.memory)
        return TensorType(whole.element_type, shape)

    @property
    def spans(self) -> list["AxisSlice"]:
        """What the window covers along each axis; of a tile, along the last two."""
        whole = shaped(self.tensor)
        on_chip = isinstance(whole, TileType)
        sizes = extent(self.tensor) if on_chip else whole.get_shape()
        axes = (0, 1) if on_chip else (self.row_axis, len(sizes) - 1)
        runs = dict(zip(axes, zip(extent(self.result), self.steps, strict=True), strict=True))
        return [
            AxisSlice(start, *runs.get(axis, (1, 1)), size, kept=axis in runs)
            for axis, (start, size) in enumerate(zip(self.origin, sizes, strict=True))
        ]

    @property
    def indirect_axis(self) -> int | None:
        """The axis of a tensor on which a register chooses one position, if that is its only use here."""
        registers = {each for each in self.indices if isinstance(each.owner, RegisterLoadOp)}
        spans = self.spans if registers and isinstance(self.tensor.type, TensorType) else []
        axes = [axis for axis, span in enumerate(spans) if registers.intersection(span.start.values)]
        is_plain = len(axes) == 1 and spans[axes[0]][:2] == (tile.Index.of(*list(registers)[:1]), 1)
        return axes[0] if is_plain else None

    @property
    def below(self) -> int | None:
        """The length of that axis."""
        return None if (axis := self.indirect_axis) is None else self.spans[axis].size

    def verify_(self) -> None:
        if isinstance(self.tensor.owner, SliceOp):
            raise Error("a slice cannot be sliced again", self, fix="slice the whole tile or tensor")
        with located(self):
            if isinstance(self.tensor.type, TileType):
                self._verify_on_chip()
            elif isinstance(self.result.type, TileType):
                raise Error("a slice of a tensor stays in HBM", fix="give it a tensor type")
            else:
                super().verify_()

    def _verify_on_chip(self) -> None:
        check_map(self.index_map, self.index_operands)
        if self.result.type != self.block_type(self.tensor, shaped(self.result).get_shape()):
            raise Error(
                f"{self.result.type} is not a window of {self.tensor.type}",
                fix="keep the element type and the memory",
            )
        plain_rows = self.rows_along is None and len(self.steps) == 2 and self.steps[0] == 1
        if len(self.origin) != 2 or not plain_rows or self.steps[1] < 1:
            raise Error(
                "a tile's window has a start partition, a free offset and consecutive partitions",
                fix="write [partition, offset], with at most steps [1, n]",
            )


class AxisSlice(NamedTuple):
    """A window along one axis of `size` elements: `count` of them, `step` apart."""

    start: tile.Index
    count: int  # pyright: ignore[reportIncompatibleMethodOverride]
    step: int
    size: int
    kept: bool
    """False for an axis that a single index selects and drops."""

    @property
    def reach(self) -> int:
        return (self.count - 1) * self.step + 1


def base_of(value: SSAValue) -> SSAValue:
    """The whole tile or tensor that `value` is a window of."""
    return value.owner.tensor if isinstance(value.owner, SliceOp) else value


@irdl_op_definition
class RegisterLoadOp(IRDLOperation):
    """Read a 1x1 i32 tile while the kernel runs, to be a loop's upper bound (`nl.fori_loop`).

    It may also be all of one index of a slice in HBM, which is then an indirect DMA (`scalar_offset`).
    """

    name = "nki.register_load"
    src = operand_def(TileType((1, 1), i32, Memory.SBUF))
    result = result_def(IndexType())
    traits = traits_def(MemoryReadEffect())
    assembly_format = "$src attr-dict"

    def __init__(self, src: SSAValue) -> None:
        super().__init__(operands=[src], result_types=[IndexType()])

    def verify_(self) -> None:
        for use in self.result.uses:
            if isinstance(loop := use.operation, SliceOp) and loop.indirect_axis is not None:
                continue
            if not isinstance(loop, ForOp) or use.index != 1 or loop.body.block.args[0].first_use:
                raise Error(
                    "a register is not known when the kernel is traced, so it can only be "
                    "the upper bound of a loop whose index is unused, or choose one row or plane in HBM",
                    loop,
                    fix="index with tile.lookup in a constant table",
                    kind="run-time-index",
                )
