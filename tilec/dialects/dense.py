"""Prints and parses dense constants bit for bit, as MLIR does.

xDSL 0.75 reads a hexadecimal float as an integer, prints `[0.0, -0.0]` as a splat, and spends a byte on each
Boolean where MLIR spends a bit. `tile.constant` calls these itself, so it is exact under any parser or printer.
"""

# pyright: reportPrivateUsage=false

import math
import re
from collections.abc import Mapping
from typing import Any

from xdsl.dialects.builtin import AnyFloat, BytesAttr, DenseIntOrFPElementsAttr, i1
from xdsl.parser import AttrParser
from xdsl.printer import Printer

_HEX_BOOLEANS = re.compile(r'<"0x((?:[0-9A-Fa-f]{2}){2,})">\s*:\s*(?=\w+<[\dx]+xi1\b)')
_HEX_ELEMENTS = re.compile(r'<(?:[^>"/]|//.*)*?0[xX]')
_BYTES_OF_DIGITS = bytes.maketrans(b"01", b"\x00\xff")  # xDSL keeps true as -1
_DIGITS_OF_BYTES = b"0" + b"1" * 255
_LONGEST_LIST = 100
_ALIGNMENT_BYTES = 4


def parse_dense(parser: AttrParser, type: Any = None) -> DenseIntOrFPElementsAttr:
    """What follows the keyword `dense`. The text gives the type unless `type` does."""
    start = parser.pos
    if exact := _parse_packed_booleans(parser, type) or _parse_bit_patterns(parser, type):
        return DenseIntOrFPElementsAttr(exact[0], BytesAttr(exact[1]))
    parser._resume_from(start)
    return AttrParser.parse_dense_int_or_fp_elements_attr(parser, type)


def _parse_packed_booleans(parser: AttrParser, type: Any) -> tuple[Any, bytes] | None:
    start = parser.pos
    if type is None and (match := _HEX_BOOLEANS.match(parser.lexer.input.content, start)):
        parser._resume_from(match.end())
        type, packed = parser._parse_dense_literal_type(), bytes.fromhex(match[1])
        count = math.prod(type.get_shape())
        if len(packed) == math.ceil(count / 8):
            digits = f"{int.from_bytes(packed, 'little'):0{count}b}"[::-1][:count]
            return type, digits.encode().translate(_BYTES_OF_DIGITS)
        parser._resume_from(start)
    return None


def _parse_bit_patterns(parser: AttrParser, type: Any) -> tuple[Any, bytes] | None:
    if not _HEX_ELEMENTS.match(parser.lexer.input.content, parser.pos):
        return None
    with parser.in_angle_brackets():
        elements, shape = parser._parse_tensor_literal()
    if type is None:
        parser.parse_punctuation(":")
        type = parser._parse_dense_literal_type()
    if not isinstance(element_type := type.element_type, AnyFloat) or shape not in ([], [*type.get_shape()]):
        return None

    def encode(element: Any) -> bytes:
        if element.span.text[:2].lower() != "0x":
            return element_type.pack([element.to_float(parser)])
        if element.value.bit_length() > element_type.bitwidth:
            parser.raise_error(f"this bit pattern is wider than {element_type}", at_position=element.span)
        return element.value.to_bytes(element_type.compile_time_size, "little")

    return type, b"".join(map(encode, elements)) * (1 if shape else math.prod(type.get_shape()))


def parse_resource(parser: AttrParser, blobs: Mapping[str, str]) -> DenseIntOrFPElementsAttr:
    """What follows the keyword `dense_resource`. A blob is in hexadecimal, and starts with its alignment."""
    with parser.in_angle_brackets():
        start, name = parser.pos, parser.parse_identifier_or_str_literal()
    parser.parse_punctuation(":")
    type: Any = parser._parse_dense_literal_type()
    data = bytes.fromhex(blobs.get(name, ""))[_ALIGNMENT_BYTES:]
    if len(data) != (size := math.prod(type.get_shape()) * type.element_type.compile_time_size):
        message = f"this file holds {len(data):,} of the {size:,} bytes of '{name}': print it without eliding resources"
        parser.raise_error(message, start)
    return DenseIntOrFPElementsAttr(
        type, BytesAttr(data.replace(b"\1", b"\xff") if type.element_type == i1 else data)
    )


def is_splat(attr: DenseIntOrFPElementsAttr) -> bool:
    data = attr.data.data
    return data == data[: attr.get_element_type().compile_time_size] * len(attr)


def print_dense(printer: Printer, attr: DenseIntOrFPElementsAttr) -> None:
    type, data = attr.get_element_type(), attr.data.data
    is_long = len(attr) > _LONGEST_LIST and not is_splat(attr)
    if is_long and type == i1:
        data = int(data.translate(_DIGITS_OF_BYTES)[::-1], 2).to_bytes(math.ceil(len(attr) / 8), "little")
    if is_long:
        printer.print_string(f'dense<"0x{data.hex().upper()}">')
    elif isinstance(type, AnyFloat) and data:
        printer.print_string("dense")
        with printer.in_angle_brackets():
            splat = data[: type.compile_time_size]
            _print_floats(printer, type, *((splat, ()) if is_splat(attr) else (data, attr.get_shape())))
    else:
        attr.print_without_type(printer)
    printer.print_string(" : ")
    printer.print_attribute(attr.type)


def _print_floats(printer: Printer, type: AnyFloat, data: bytes, shape: tuple[int, ...]) -> None:
    if shape:
        size = len(data) // shape[0]
        parts = (data[start : start + size] for start in range(0, len(data), size))
        with printer.in_square_brackets():
            printer.print_list(parts, lambda part: _print_floats(printer, type, part, shape[1:]))
    elif math.isfinite(value := type.unpack(data, 1)[0]):
        printer.print_float(value, type)
    else:  # a Python float would lose a NaN's payload
        printer.print_string(f"0x{data[::-1].hex().upper()}")
