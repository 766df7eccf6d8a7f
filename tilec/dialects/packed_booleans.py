"""Makes xDSL 0.75 read a long Boolean constant, which `mlir-opt` prints in hexadecimal at a bit per element."""

# pyright: reportPrivateUsage=false, reportAttributeAccessIssue=false

import math
import re
from typing import Any

from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr
from xdsl.parser import AttrParser

_HEX_BOOLEANS = re.compile(r'<"0x((?:[0-9A-Fa-f]{2}){2,})">\s*:\s*(?=\w+<[\dx]+xi1\b)')
_TRUE = 0xFF  # xDSL keeps true as -1

_stock_parse = AttrParser.parse_dense_int_or_fp_elements_attr


def _parse(parser: AttrParser, type: Any) -> DenseIntOrFPElementsAttr:
    start = parser.pos
    if type is None and (match := _HEX_BOOLEANS.match(parser.lexer.input.content, start)):
        parser._resume_from(match.end())
        declared, packed = parser._parse_dense_literal_type(), bytes.fromhex(match[1])
        count = math.prod(declared.get_shape())
        if len(packed) == math.ceil(count / 8):
            unpacked = bytes(_TRUE * (packed[at // 8] >> at % 8 & 1) for at in range(count))
            return DenseIntOrFPElementsAttr(declared, BytesAttr(unpacked))
        parser._resume_from(start)
    return _stock_parse(parser, type)


def install() -> None:
    AttrParser.parse_dense_int_or_fp_elements_attr = _parse
