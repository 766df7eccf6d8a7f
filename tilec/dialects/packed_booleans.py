"""Makes xDSL 0.75 read and print a long Boolean constant as MLIR does: in hexadecimal, a bit per element."""

# pyright: reportPrivateUsage=false, reportAttributeAccessIssue=false

import math
import re
from typing import Any

from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr, i1
from xdsl.parser import AttrParser
from xdsl.printer import Printer

_HEX_BOOLEANS = re.compile(r'<"0x((?:[0-9A-Fa-f]{2}){2,})">\s*:\s*(?=\w+<[\dx]+xi1\b)')
_BYTES_OF_DIGITS = bytes.maketrans(b"01", b"\x00\xff")  # xDSL keeps true as -1
_DIGITS_OF_BYTES = b"0" + b"1" * 255
_LONGEST_LIST = 100

_stock_parse = AttrParser.parse_dense_int_or_fp_elements_attr
_stock_print = DenseIntOrFPElementsAttr.print_without_type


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


def _print(attr: DenseIntOrFPElementsAttr, printer: Printer) -> None:
    if attr.get_element_type() != i1 or len(attr) <= _LONGEST_LIST or attr.is_splat():
        _stock_print(attr, printer)
        return
    bits = int(attr.data.data.translate(_DIGITS_OF_BYTES)[::-1], 2)
    packed = bits.to_bytes(math.ceil(len(attr) / 8), "little")
    printer.print_string(f'dense<"0x{packed.hex().upper()}">')


def install() -> None:
    DenseIntOrFPElementsAttr.print_without_type = _print
    AttrParser.parse_dense_int_or_fp_elements_attr = _parse
