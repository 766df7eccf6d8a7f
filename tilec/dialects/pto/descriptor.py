"""The descriptor, which tells a load or store how to walk memory from its first element."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from tilec.dialects.pto.types import Layout, Shape, TileType
from tilec.hardware.pto import LEGACY_SHAPES, LEGACY_TYPE, DataType, PtoFamilyChip

_NUMBERS = ("size_code", "lb0", "lb1", "stride")


@dataclass(frozen=True)
class Descriptor:
    """LB1 lines of LB0 contiguous elements, `stride` bytes apart.

    The lines are the tile's rows, or under `col_major` its columns.
    """

    data_type: DataType
    size_code: int
    lb0: int
    lb1: int
    stride: int
    order: Layout = Layout.ROW_MAJOR

    @staticmethod
    def typed(
        tile: TileType, pitch: int, chip: PtoFamilyChip, order: Layout = Layout.ROW_MAJOR
    ) -> Descriptor:
        """The descriptor that moves a tile's valid region, in lines `pitch` elements apart."""
        lines, length = tile.valid if order is Layout.ROW_MAJOR else tile.valid[::-1]
        data_type = tile.data_type
        size_code = chip.size_code_for(data_type.bytes(*tile.shape))
        stride = data_type.bytes(pitch if lines > 1 else length)
        return Descriptor(data_type, size_code, length, lines, stride, order)

    @property
    def shape(self) -> Shape:
        """The rows and columns of the tile that are moved."""
        return (self.lb1, self.lb0) if self.order is Layout.ROW_MAJOR else (self.lb0, self.lb1)

    @property
    def pitch(self) -> int:
        """The stride, in elements."""
        return self.stride * 8 // self.data_type.bits

    @property
    def steps(self) -> Shape:
        """How many elements of memory lie between the tile's rows, and between its columns."""
        return (self.pitch, 1) if self.order is Layout.ROW_MAJOR else (1, self.pitch)

    @property
    def span(self) -> int:
        """Elements from the first that is moved to the last, inclusive."""
        return (self.lb1 - 1) * self.pitch + self.lb0

    @property
    def bytes(self) -> int:
        return self.data_type.bytes(self.lb0, self.lb1)


@dataclass(frozen=True)
class WrittenDescriptor:
    """A descriptor as its author wrote it. Whatever is left out takes its legacy default."""

    size_code: int
    data_type: DataType | None = None
    lb0: int | None = None
    lb1: int | None = None
    stride: int | None = None
    order: Layout = Layout.ROW_MAJOR

    def with_defaults(self) -> Descriptor | None:
        """None if LB0 or LB1 is left out and the SizeCode has no legacy shape."""
        lb0, lb1 = LEGACY_SHAPES.get(self.size_code, (None, None))
        lb0, lb1 = self.lb0 or lb0, self.lb1 or lb1
        if lb0 is None or lb1 is None:
            return None
        data_type = LEGACY_TYPE if self.data_type is None else self.data_type
        stride = self.stride or LEGACY_TYPE.bytes(lb0)
        return Descriptor(data_type, self.size_code, lb0, lb1, stride, self.order)


@irdl_attr_definition
class DescriptorAttr(Data[WrittenDescriptor]):
    """`#pto.descriptor<FP32, size_code = 8, lb0 = 32, lb1 = 32, stride = 1024, col_major>`.

    Only the SizeCode is required. The data type may also be given by its code, as `dtype = 1`.
    """

    name = "pto.descriptor"

    @staticmethod
    def of(descriptor: Descriptor) -> DescriptorAttr:
        return DescriptorAttr(WrittenDescriptor(**vars(descriptor)))

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> WrittenDescriptor:
        start = parser.pos
        fields: Sequence[tuple[str, object]] = parser.parse_comma_separated_list(
            parser.Delimiter.ANGLE, lambda: _parse_field(parser)
        )
        given = dict(fields)
        if len(given) < len(fields):
            parser.raise_error("this descriptor gives a field twice", start)
        if "size_code" not in given:
            parser.raise_error("a descriptor needs a SizeCode, as in <size_code = 8>", start)
        return replace(WrittenDescriptor(size_code=0), **given)

    def print_parameter(self, printer: Printer) -> None:
        written = self.data
        parts = [] if written.data_type is None else [written.data_type.name]
        numbers = {name: getattr(written, name) for name in _NUMBERS}
        parts += [f"{name} = {value}" for name, value in numbers.items() if value is not None]
        if written.order is Layout.COL_MAJOR:
            parts.append(written.order)
        printer.print_string(f"<{', '.join(parts)}>")


def _parse_field(parser: AttrParser) -> tuple[str, object]:
    start = parser.pos
    word = parser.parse_keyword_in([*_NUMBERS, "dtype", *map(str, Layout), *DataType.__members__])
    if word in DataType.__members__:
        return "data_type", DataType[word]
    if word in tuple(Layout):
        return "order", Layout(word)
    parser.parse_punctuation("=")
    number = parser.parse_integer(allow_boolean=False, allow_negative=False)
    if word == "dtype":
        if number not in tuple(DataType):
            codes = ", ".join(f"{each.name}={each.value}" for each in DataType)
            parser.raise_error(f"data type code {number} is reserved; the codes are {codes}", start)
        return "data_type", DataType(number)
    if number == 0 and word != "size_code":
        parser.raise_error(f"{word} must be positive", start)
    return word, number
