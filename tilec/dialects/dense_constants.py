"""Makes xDSL 0.75 print and parse dense constants bit for bit, as MLIR does.

As released, it reads a hexadecimal float as an integer, prints `[0.0, -0.0]` as a splat, and spends a byte
on each Boolean where MLIR spends a bit.
The methods are replaced on xDSL's own classes because `str(module)` must be right too.
"""

# pyright: reportPrivateUsage=false, reportAttributeAccessIssue=false

import math
import re
from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import AnyFloat, BytesAttr, DenseIntOrFPElementsAttr, i1
from xdsl.parser import AttrParser
from xdsl.printer import Printer

_HEX_BOOLEANS = re.compile(r'<"0x((?:[0-9A-Fa-f]{2}){2,})">\s*:\s*(?=\w+<[\dx]+xi1\b)')
_BYTES_OF_DIGITS = bytes.maketrans(b"01", b"\x00\xff")  # xDSL keeps true as -1
_DIGITS_OF_BYTES = b"0" + b"1" * 255
_LONGEST_LIST = 100

_stock_parse = AttrParser.parse_dense_int_or_fp_elements_attr
_stock_to_type = AttrParser._TensorLiteralElement.to_type
_stock_from_list = DenseIntOrFPElementsAttr.from_list
_stock_print = DenseIntOrFPElementsAttr.print_without_type
_stock_print_element = DenseIntOrFPElementsAttr._print_one_elem


class _ExactFloat(float):
    """A float that keeps its encoding, because a Python float loses a NaN's payload."""

    encoded: bytes

    @classmethod
    def decode(cls, encoded: bytes, type: AnyFloat) -> "_ExactFloat":
        value = cls(type.unpack(encoded, 1)[0])
        value.encoded = encoded
        return value


def _to_type(element: Any, parser: AttrParser, type: Any) -> Any:
    if not (isinstance(type, AnyFloat) and element.span.text[:2] in ("0x", "0X")):
        return _stock_to_type(element, parser, type)
    if element.value.bit_length() > type.bitwidth:
        parser.raise_error(f"this bit pattern is wider than {type}", at_position=element.span)
    return _ExactFloat.decode(element.value.to_bytes(type.compile_time_size, "little"), type)


def _from_list(type: Any, data: Sequence[Any]) -> DenseIntOrFPElementsAttr:
    if not any(isinstance(value, _ExactFloat) for value in data):
        return _stock_from_list(type, data)
    pack = type.element_type.pack
    encoded = b"".join(value.encoded if isinstance(value, _ExactFloat) else pack([value]) for value in data)
    return DenseIntOrFPElementsAttr(type, BytesAttr(encoded))


def _parse(parser: AttrParser, type: Any) -> DenseIntOrFPElementsAttr:
    start = parser.pos
    if type is None and (match := _HEX_BOOLEANS.match(parser.lexer.input.content, start)):
        parser._resume_from(match.end())
        declared, packed = parser._parse_dense_literal_type(), bytes.fromhex(match[1])
        count = math.prod(declared.get_shape())
        if len(packed) == math.ceil(count / 8):
            digits = f"{int.from_bytes(packed, 'little'):0{count}b}"[::-1][:count]
            unpacked = digits.encode().translate(_BYTES_OF_DIGITS)
            return DenseIntOrFPElementsAttr(declared, BytesAttr(unpacked))
        parser._resume_from(start)
    return _stock_parse(parser, type)


def _is_splat(attr: DenseIntOrFPElementsAttr) -> bool:
    data = attr.data.data
    return data == data[: attr.get_element_type().compile_time_size] * len(attr)


def _print(attr: DenseIntOrFPElementsAttr, printer: Printer) -> None:
    type, data = attr.get_element_type(), attr.data.data
    if type == i1 and len(attr) > _LONGEST_LIST and not attr.is_splat():
        bits = int(data.translate(_DIGITS_OF_BYTES)[::-1], 2)
        printer.print_string(f'dense<"0x{bits.to_bytes(math.ceil(len(attr) / 8), "little").hex().upper()}">')
        return
    if not (isinstance(type, AnyFloat) and data):
        _stock_print(attr, printer)
        return
    size = type.compile_time_size
    printer.print_string("dense")
    with printer.in_angle_brackets():
        if attr.is_splat():
            attr._print_one_elem(_ExactFloat.decode(data[:size], type), printer)
        elif len(attr) > _LONGEST_LIST:
            printer.print_string(f'"0x{data.hex().upper()}"')
        else:
            values = [_ExactFloat.decode(data[at : at + size], type) for at in range(0, len(data), size)]
            attr._print_dense_list(values, attr.get_shape(), printer)


def _print_element(attr: DenseIntOrFPElementsAttr, value: Any, printer: Printer) -> None:
    if isinstance(value, _ExactFloat) and not math.isfinite(value):
        printer.print_string(f"0x{value.encoded[::-1].hex().upper()}")
    else:
        _stock_print_element(attr, value, printer)


def install() -> None:
    AttrParser.parse_dense_int_or_fp_elements_attr = _parse
    AttrParser._TensorLiteralElement.to_type = _to_type
    DenseIntOrFPElementsAttr.from_list = staticmethod(_from_list)
    DenseIntOrFPElementsAttr.is_splat = _is_splat
    DenseIntOrFPElementsAttr.print_without_type = _print
    DenseIntOrFPElementsAttr._print_one_elem = _print_element
