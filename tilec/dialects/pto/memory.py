"""Loads and stores: the first element in a DRAM tensor, and a descriptor that walks on from it."""

from __future__ import annotations

import math
from abc import ABC
from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IndexType, TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, result_def, traits_def, var_operand_def
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect

from tilec.dialects import tile
from tilec.dialects.config import chip_of
from tilec.dialects.pto.capacity import TakesRegister, capped_by, check_bytes
from tilec.dialects.pto.descriptor import Descriptor, DescriptorAttr
from tilec.dialects.pto.types import Location, TileType, expect_location, tile_of
from tilec.dialects.tile import IndexLike, spell_shape
from tilec.dialects.tile.syntax import Clause
from tilec.hardware.ascend import AscendChip
from tilec.hardware.pto import LEGACY_SHAPES, PtoChip, PtoFamilyChip, size_code_bytes
from tilec.support.diagnostics import Error

_DESCRIPTOR = Clause(
    lambda parser: DescriptorAttr(DescriptorAttr.parse_parameter(parser)),
    lambda printer, attr: attr.print_parameter(printer),
)


class TransferOperation(tile.IndexedOp, ABC):
    """With no descriptor, the tile's valid region moves, and its rows are rows of the tensor."""

    CLAUSES: ClassVar = {"descriptor": _DESCRIPTOR}
    written = opt_prop_def(DescriptorAttr, prop_name="descriptor")

    @property
    def tile(self) -> SSAValue:
        raise NotImplementedError

    @property
    def moved_type(self) -> TileType:
        """The tile as it is in the tensor. On Ascend, a store from `acc` may round it."""
        type, element = tile_of(self.tile), tile.element_of(self.tensor)
        if type.location is Location.ACC and isinstance(chip := chip_of(self, PtoFamilyChip), AscendChip):
            return type.of(element) if f"{type.element_type} {element}" in chip.types.store else type
        return type

    @property
    def descriptor(self) -> Descriptor:
        """The descriptor in full: as written with its legacy defaults, or else from the types."""
        if self.written is None:
            pitch = math.prod(tile.shape_of(self.tensor)[-1:])
            return Descriptor.typed(self.moved_type, pitch, chip_of(self, PtoFamilyChip))
        if descriptor := self.written.data.with_defaults():
            return descriptor
        raise Error(
            f"SizeCode {self.written.data.size_code} has no default LB0 and LB1",
            self,
            fix=f"give both, or a SizeCode from {min(LEGACY_SHAPES)} to {max(LEGACY_SHAPES)}",
            kind="size-code",
        )

    def verify_(self) -> None:
        super().verify_()
        if tile.layout_of(self.tensor) is not None:
            raise Error("PTO has no #tile.tiled layout", self, fix="use row-major tensors")
        if chip := capped_by(self):
            self.verify_size(chip)
        self._verify_types()
        self._verify_stride()

    def verify_size(self, chip: PtoChip) -> None:
        tile_of(self.tile).verify_for_chip(self)
        codes = chip.size_codes
        if self.written is not None and (code := self.written.data.size_code) not in codes:
            sizes = f"{size_code_bytes(codes[0])} B to {size_code_bytes(codes[-1])} B"
            fix = f"use {codes[0]} to {codes[-1]}, which stand for {sizes}"
            raise Error(
                f"SizeCode {code} is outside {codes[0]}..{codes[-1]}", self, fix=fix, kind="size-code"
            )
        descriptor = self.descriptor
        shape, data_type, code = (descriptor.lb0, descriptor.lb1), descriptor.data_type, descriptor.size_code
        what = f"this {spell_shape(shape)} (LB0 x LB1) {data_type.name} descriptor"
        check_bytes(self, what, shape, data_type, chip.tile_bytes, "the cap", "tile-cap")
        limit = f"SizeCode {code}'s 2^({code} + 4)"
        check_bytes(self, what, shape, data_type, size_code_bytes(code), limit, "size-code")

    def _verify_types(self) -> None:
        type, data_type = self.moved_type, self.descriptor.data_type
        if type.element_type != tile.element_of(self.tensor):
            message = f"{self.name} cannot convert between {self.tensor.type} and {type}"
            raise Error(message, self, fix="convert the tile with pto.tcvt", kind="tile-type")
        if data_type is not type.data_type:
            is_default = self.written is not None and self.written.data.data_type is None
            raise Error(
                f"the descriptor's data type is {data_type.name}{' by default' * is_default}, "
                f"but the tile holds {type.data_type.name}",
                self,
                fix=f"begin the descriptor with {type.data_type.name}",
                kind="tile-type",
            )

    def _verify_stride(self) -> None:
        descriptor = self.descriptor
        line = descriptor.data_type.bytes(descriptor.lb0)
        if descriptor.stride < line or descriptor.stride * 8 % descriptor.data_type.bits:
            raise Error(
                f"a stride of {descriptor.stride} B cannot separate lines of {descriptor.lb0} "
                f"{descriptor.data_type.name} elements",
                self,
                fix=f"make the stride a whole number of elements, and at least {line} B",
                kind="descriptor",
            )

    def _expect_moved(self, is_legal: bool, wanted: str) -> None:
        if not is_legal:
            raise Error(
                f"the descriptor moves {spell_shape(self.descriptor.shape)}, which is not {wanted} "
                f"of {self.tile.type}",
                self,
                fix="LB0 counts contiguous elements and LB1 lines: columns and rows, unless col_major",
                kind="descriptor",
            )


@irdl_op_definition
class TLoadOp(TransferOperation):
    """Fill a tile's valid region from DRAM.

    `%t = pto.tload %a[%i * 32, 0] descriptor <size_code = 8> : tensor<64x32xi32> -> !pto.tile<32x32xi32>`
    """

    name = "pto.tload"
    tensor = operand_def(TensorType)
    indices = var_operand_def(IndexType)
    result = result_def(TileType)
    traits = traits_def(MemoryReadEffect(), TakesRegister())

    def __init__(
        self, source: SSAValue, origin: Sequence[IndexLike], type: TileType, descriptor: Descriptor
    ) -> None:
        self._init_access([source], origin, type, descriptor=DescriptorAttr.of(descriptor))

    @property
    def tile(self) -> SSAValue:
        return self.result

    def verify_(self) -> None:
        super().verify_()
        if tile_of(self.result).location is not Location.MAT:
            expect_location(self, "result", self.result, Location.VEC, Location.LEFT, Location.RIGHT)
        self._expect_moved(self.descriptor.shape == tile_of(self.result).valid, "the valid region")


@irdl_op_definition
class TStoreOp(TransferOperation):
    """Write a tile to DRAM. A descriptor may reach into the padding, which leaves that memory undefined.

    On Ascend, f32 in `acc` may be stored to f16 or bf16.

    `pto.tstore %t, %c[%i * 32, 0] : !pto.tile<32x32xi32> -> tensor<64x32xi32>`
    """

    name = "pto.tstore"
    tensor = operand_def(TensorType)
    value = operand_def(TileType)
    indices = var_operand_def(IndexType)
    traits = traits_def(MemoryWriteEffect())

    def __init__(
        self, value: SSAValue, target: SSAValue, origin: Sequence[IndexLike], descriptor: Descriptor
    ) -> None:
        self._init_access([target, value], origin, descriptor=DescriptorAttr.of(descriptor))

    @property
    def tile(self) -> SSAValue:
        return self.value

    def verify_(self) -> None:
        super().verify_()
        expect_location(self, "operand", self.value, Location.VEC, Location.ACC)
        type = tile_of(self.value)
        extents = zip(type.valid, self.descriptor.shape, type.shape, strict=True)
        is_between = all(valid <= moved <= whole for valid, moved, whole in extents)
        self._expect_moved(is_between, "between the valid region and the whole")
        self.expect_writable()


def written_by(root: Operation) -> set[SSAValue]:
    """The tensors whose memory is stored to under `root`."""
    return {tile.storage_of(op.tensor) for op in root.walk() if isinstance(op, TStoreOp)}
