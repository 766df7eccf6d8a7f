"""The tile type, and the element types that stand for PTO's 18 data types."""

from __future__ import annotations

from collections.abc import Sequence
from enum import auto

from xdsl.dialects import builtin
from xdsl.dialects.builtin import IntAttr, IntegerType, Signedness
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import (
    Attribute,
    Operation,
    ParametrizedAttribute,
    SpacedOpaqueSyntaxAttribute,
    SSAValue,
    TypeAttribute,
)
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.str_enum import StrEnum

from tilec.dialects.config import ChipChecked
from tilec.dialects.pto.capacity import capped_by, check_bytes
from tilec.dialects.tile import spell_shape
from tilec.hardware.pto import DataType
from tilec.support.diagnostics import Error

Shape = tuple[int, int]


@irdl_attr_definition
class FPL8Type(ParametrizedAttribute, TypeAttribute):
    """The data type FPL8, which has no builtin counterpart."""

    name = "pto.fpl8"


@irdl_attr_definition
class FPL4Type(ParametrizedAttribute, TypeAttribute):
    """The data type FPL4, which has no builtin counterpart."""

    name = "pto.fpl4"


DATA_TYPES: dict[Attribute, DataType] = {
    builtin.f64: DataType.FP64,
    builtin.f32: DataType.FP32,
    builtin.f16: DataType.FP16,
    builtin.bf16: DataType.BF16,
    builtin.Float8E4M3FNType(): DataType.FP8,
    builtin.Float8E4M3Type(): DataType.FP8,
    builtin.Float8E5M2Type(): DataType.FP8,
    FPL8Type(): DataType.FPL8,
    builtin.Float4E2M1FNType(): DataType.FP4,
    FPL4Type(): DataType.FPL4,
    **{
        IntegerType(bits, signedness): DataType[f"{prefix}{bits}"]
        for prefix, signedness in (("INT", Signedness.SIGNLESS), ("UINT", Signedness.UNSIGNED))
        for bits in (64, 32, 16, 8, 4)
    },
}


class Location(StrEnum):
    """Which unit a tile is laid out for."""

    VEC = auto()
    LEFT = auto()
    RIGHT = auto()
    ACC = auto()
    MAT = auto()
    """Ascend's L1, where the operands of matmuls are staged."""


class Layout(StrEnum):
    """Whether rows or columns are contiguous."""

    ROW_MAJOR = auto()
    COL_MAJOR = auto()


@irdl_attr_definition
class LocationAttr(EnumAttribute[Location], SpacedOpaqueSyntaxAttribute):
    name = "pto.location"


@irdl_attr_definition
class LayoutAttr(EnumAttribute[Layout], SpacedOpaqueSyntaxAttribute):
    name = "pto.layout"


@irdl_attr_definition
class TileType(ParametrizedAttribute, TypeAttribute, ChipChecked):
    """A tile register: `!pto.tile<16x16xf32, left, col_major, valid 13x7>`.

    The location (default `vec`), layout (default `row_major`) and valid region (default the whole
    tile) are optional. Ops work on the valid region; what lies outside it is undefined. The layout
    says how the register is stored, and never changes a value.
    """

    name = "pto.tile"

    rows: IntAttr
    cols: IntAttr
    element_type: Attribute
    location_attr: LocationAttr
    layout_attr: LayoutAttr
    valid_rows: IntAttr
    valid_cols: IntAttr

    def __init__(
        self,
        shape: Sequence[int],
        element_type: Attribute,
        location: Location = Location.VEC,
        layout: Layout = Layout.ROW_MAJOR,
        valid: Sequence[int] | None = None,
    ) -> None:
        super().__init__(
            *map(IntAttr, shape),
            element_type,
            LocationAttr(location),
            LayoutAttr(layout),
            *map(IntAttr, valid or shape),
        )

    @property
    def shape(self) -> Shape:
        return self.rows.data, self.cols.data

    @property
    def valid(self) -> Shape:
        return self.valid_rows.data, self.valid_cols.data

    @property
    def location(self) -> Location:
        return self.location_attr.data

    @property
    def layout(self) -> Layout:
        return self.layout_attr.data

    @property
    def data_type(self) -> DataType:
        return DATA_TYPES[self.element_type]

    def at(self, location: Location) -> TileType:
        return TileType(self.shape, self.element_type, location, self.layout, self.valid)

    def of(self, element_type: Attribute) -> TileType:
        return TileType(self.shape, element_type, self.location, self.layout, self.valid)

    def verify_for_chip(self, user: Operation) -> None:
        chip = capped_by(user)
        if chip and self.data_type.bytes(*self.shape) > chip.tile_bytes:  # printing a type is slow
            check_bytes(user, str(self), self.shape, self.data_type, chip.tile_bytes, "the cap", "tile-cap")

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            start = parser.pos
            shape, element_type = parser.parse_ranked_shape()
            if len(shape) != 2 or min(shape) < 1:
                parser.raise_error("a tile has two static, positive extents, as in 16x16xf32", start)
            if element_type not in DATA_TYPES:
                known = ", ".join(map(str, DATA_TYPES))
                parser.raise_error(f"PTO has no data type {element_type}; it has {known}", start)
            location, layout, valid = Location.VEC, Layout.ROW_MAJOR, shape
            while parser.parse_optional_punctuation(","):
                word = parser.parse_keyword_in([*map(str, Location), *map(str, Layout), "valid"])
                if word == "valid":
                    valid = _parse_valid_region(parser, shape)
                elif word in tuple(Location):
                    location = Location(word)
                else:
                    layout = Layout(word)
        return cls(shape, element_type, location, layout, valid).parameters

    def print_parameters(self, printer: Printer) -> None:
        parts = [f"{spell_shape(self.shape)}x{self.element_type}"]
        if self.location is not Location.VEC:
            parts.append(self.location)
        if self.layout is not Layout.ROW_MAJOR:
            parts.append(self.layout)
        if self.valid != self.shape:
            parts.append(f"valid {spell_shape(self.valid)}")
        printer.print_string(f"<{', '.join(parts)}>")


def _parse_valid_region(parser: AttrParser, shape: Sequence[int]) -> list[int]:
    start = parser.pos
    valid = parser.parse_dimension_list()
    if len(valid) != 2 or not all(1 <= v <= s for v, s in zip(valid, shape, strict=True)):
        parser.raise_error(f"the valid region must lie between 1x1 and {spell_shape(shape)}", start)
    return valid


def tile_of(value: SSAValue) -> TileType:
    assert isinstance(value.type, TileType)
    return value.type


def tiles_of(op: Operation) -> list[SSAValue]:
    """Its operands and then its results. A result takes room even if nothing reads it."""
    return [value for value in (*op.operands, *op.results) if type(value.type) is TileType]


def expect_location(op: Operation, role: str, value: SSAValue, *allowed: Location) -> None:
    found = tile_of(value).location
    if found not in allowed:
        raise Error(
            f"the {role} of {op.name} must be in {' or '.join(allowed)}, not {found}",
            at=op,
            fix="pto.tmov moves a tile between locations",
            kind="tile-location",
        )
