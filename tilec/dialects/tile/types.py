"""Tensor types as tilec reads them: static shapes, a few element types, two layouts, and a place."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    Float8E4M3FNType,
    Float8E4M3Type,
    Float8E5M2Type,
    IntegerType,
    NoneAttr,
    Signedness,
    StringAttr,
    TensorType,
    bf16,
    f16,
    f32,
    f64,
    i1,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute, Data, ParametrizedAttribute, SSAValue
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from tilec.dialects.tile.places import INTERLEAVED_DRAM, Place, Space
from tilec.hardware.tiles import TILE
from tilec.support.diagnostics import Error
from tilec.support.rounding import round_up

Shape = tuple[int, ...]
Element = AnyFloat | IntegerType
Typed = SSAValue | Attribute

FP8_TYPES = (Float8E4M3FNType(), Float8E5M2Type())
"""Weights are stored in these, and nothing is computed in them."""
ELEMENT_TYPES: dict[str, Element] = {
    str(type): type
    for type in (bf16, f16, f32, f64, i1, i8, IntegerType(8, Signedness.UNSIGNED), i16, i32, i64, *FP8_TYPES)
}
KERNEL_TYPES: dict[str, Element] = {
    str(type): type
    for type in (*(IntegerType(bits, Signedness.UNSIGNED) for bits in (16, 32)), Float8E4M3Type())
}
"""What the tensors of an existing kernel may also hold."""
BLOCK_FORMATS = ("bfp8_b", "bfp4_b")
MAX_RANK = 64
"""NumPy's limit."""


@irdl_attr_definition
class TiledAttr(ParametrizedAttribute):
    """The encoding of a tensor stored as Tensix tiles: `#tile.tiled`, or `#tile.tiled<bfp8_b>`."""

    name = "tile.tiled"
    format: StringAttr

    def __init__(self, block_format: str | None = None) -> None:
        super().__init__(StringAttr(block_format or ""))

    @property
    def block_format(self) -> str | None:
        return self.format.data or None

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        if not parser.parse_optional_punctuation("<"):
            return [StringAttr("")]
        block_format = parser.parse_optional_keyword_in(BLOCK_FORMATS)
        if block_format is None:
            parser.raise_error(f"expected a block format: {' or '.join(BLOCK_FORMATS)}")
        parser.parse_punctuation(">")
        return [StringAttr(block_format)]

    def print_parameters(self, printer: Printer) -> None:
        if self.block_format:
            printer.print_string(f"<{self.block_format}>")


class _Placed(NamedTuple):
    layout: TiledAttr | None
    place: Place


@irdl_attr_definition
class PlacedAttr(Data[_Placed]):
    """The encoding of a tensor in L1, or in shards. Without `tiled` it is row-major.

    `#tile.placed<l1>`, or `#tile.placed<tiled<bfp8_b>, l1, height [64, 128] on [0, 0:4]>`.
    """

    name = "tile.placed"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> _Placed:
        with parser.in_angle_brackets():
            layout = None
            if parser.parse_optional_keyword("tiled"):
                layout = TiledAttr.new(TiledAttr.parse_parameters(parser))
                parser.parse_punctuation(",")
            return _Placed(layout, Place.parse(parser))

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            if layout := self.data.layout:
                printer.print_string("tiled")
                layout.print_parameters(printer)
                printer.print_string(", ")
            printer.print_string(str(self.data.place))


def tensor(
    shape: Sequence[int], element: Attribute, layout: TiledAttr | None = None, place: Place = INTERLEAVED_DRAM
) -> TensorType[Element]:
    is_plain = place is INTERLEAVED_DRAM or place == INTERLEAVED_DRAM
    return _interned(tuple(shape), element, layout if is_plain else PlacedAttr(_Placed(layout, place)))


@lru_cache(maxsize=4096)
def _interned(shape: Shape, element: Attribute, encoding: Attribute | None) -> TensorType[Element]:
    """xDSL verifies every attribute that it builds, and a model has few types."""
    return TensorType(element, shape, encoding or NoneAttr())  # pyright: ignore[reportReturnType]


def type_of(typed: Typed) -> TensorType[Element]:
    type: Any = getattr(typed, "type", typed)
    if not isinstance(type, TensorType):
        raise Error(f"expected a tensor of known rank, not {type}")
    return type


def shape_of(typed: Typed) -> Shape:
    """xDSL would unpack the sizes on every call, and no function is called more often than this."""
    known = vars(type := type_of(typed))
    return known.get("sizes") or known.setdefault("sizes", type.get_shape())


def element_of(typed: Typed) -> Element:
    return type_of(typed).element_type


def layout_of(typed: Typed) -> TiledAttr | None:
    """The tiled layout of a tensor; None if it is row-major."""
    encoding = type_of(typed).encoding
    if isinstance(encoding, PlacedAttr):
        return encoding.data.layout
    return encoding if isinstance(encoding, TiledAttr) else None


def place_of(typed: Typed) -> Place:
    encoding = type_of(typed).encoding
    return encoding.data.place if isinstance(encoding, PlacedAttr) else INTERLEAVED_DRAM


def is_float(element: Attribute) -> bool:
    return isinstance(element, AnyFloat)


def bytes_of(typed: Typed) -> int:
    """The size of a tensor's elements, with no padding."""
    return math.prod(shape_of(typed)) * element_of(typed).compile_time_size


def compute_type(element: Element) -> Element:
    """The type in which arithmetic on `element` is done."""
    if element.bitwidth == 64:
        return element
    return f32 if is_float(element) else i32


def spell_shape(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape)) or "a scalar"


def broadcast_shape(*shapes: Shape) -> Shape:
    """The shape that NumPy broadcasts `shapes` to."""
    rank = max(map(len, shapes))
    sizes = [set(axis) - {1} for axis in zip(*((1,) * (rank - len(s)) + s for s in shapes), strict=True)]
    if any(len(axis) > 1 for axis in sizes):
        raise Error(
            f"shapes {' and '.join(map(spell_shape, shapes))} do not broadcast",
            fix="counting from the last axis, make the sizes equal or 1",
        )
    return tuple(max(axis, default=1) for axis in sizes)


def check_tensor(typed: Typed, anywhere: bool = False) -> None:
    """Raise unless tilec can compute on this type or, with `anywhere`, at least hold it for kernels."""
    if "is_checked" not in (
        known := vars(type := type_of(typed))
    ):  # A cache would hash the type, which is slow.
        is_plain = not anywhere or type.element_type not in KERNEL_TYPES.values()
        _check_type(type, ELEMENT_TYPES if is_plain else KERNEL_TYPES)
        known |= {"is_checked": True} if is_plain else {}
    if not anywhere:
        check_in_dram(type)


def check_in_dram(typed: Typed) -> None:
    if isinstance((type := type_of(typed)).encoding, PlacedAttr):
        raise Error(
            f"only Tensix kernels can use {type}, since the compiler expects tensors interleaved in DRAM",
            fix="leave out #tile.placed",
        )


def _check_type(type: TensorType[Element], elements: dict[str, Element]) -> None:
    shape, element = type.get_shape(), type.element_type
    if DYNAMIC_INDEX in shape:
        raise Error(f"{type} has a dynamic dimension", fix="give every size; tilec compiles once per shape")
    if 0 in shape:
        raise Error(f"{type} has a dimension of size zero", fix="make every size at least 1")
    if len(shape) > MAX_RANK:
        raise Error(f"this tensor has {len(shape)} axes, over the limit of {MAX_RANK}", fix="merge some axes")
    if element not in elements.values():
        raise Error(f"{element} is not a supported element type", fix=f"use {', '.join(ELEMENT_TYPES)}")
    if bytes_of(type) >= 1 << 63:
        raise Error(f"{type} takes more bytes than 63 bits can count", fix="make it smaller")
    if not isinstance(type.encoding, NoneAttr | TiledAttr | PlacedAttr):
        raise Error(f"unknown layout {type.encoding}", fix="use #tile.tiled, or nothing for row-major")
    if (layout := layout_of(type)) and layout.block_format and not is_float(element):
        raise Error(f"{layout.block_format} stores floats, not {element}", fix="use bf16 or f32 elements")
    if isinstance(type.encoding, PlacedAttr):
        _check_place(shape, *type.encoding.data)


def _check_place(shape: Shape, layout: TiledAttr | None, place: Place) -> None:
    if place == INTERLEAVED_DRAM:
        raise Error("a tensor is interleaved in DRAM unless it says otherwise", fix="leave out #tile.placed")
    if (sharding := place.sharding) is None:
        return
    *batch, rows, columns = (1, 1, *shape)
    if layout and any(size % TILE for size in sharding.shape):
        raise Error(
            f"a shard of {spell_shape(sharding.shape)} elements is not whole tiles",
            fix=f"make both sizes multiples of {TILE}",
        )
    if place.space is Space.DRAM and any(row for row, _ in sharding.cores):
        raise Error(f"DRAM has no banks {sharding.cores}", fix="write bank n as [0, n]")
    sharding.check(math.prod(batch) * round_up(rows, TILE if layout else 1), columns)
