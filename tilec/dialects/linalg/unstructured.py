"""The linalg ops that are not one loop nest: softmax, pack and unpack."""

from __future__ import annotations

from abc import ABC
from typing import Self

from xdsl.dialects.builtin import I64, DenseArrayBase, IntegerAttr, TensorType, i32
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from tilec.dialects.linalg import syntax

_CLAUSES = {
    "outer_dims_perm": "outer_dims_perm",
    "inner_dims_pos": "inner_dims_pos",
    "inner_tiles": "static_inner_tiles",
}


@irdl_op_definition
class SoftmaxOp(IRDLOperation):
    """Softmax along `dimension`."""

    name = "linalg.softmax"
    input = operand_def(TensorType)
    output = operand_def(TensorType)
    result = result_def(TensorType)
    dimension = prop_def(IntegerAttr[I64])
    assembly_format = (
        "attr-dict `dimension` `(` $dimension `)` `ins` `(` $input `:` type($input) `)` "
        "`outs` `(` $output `:` type($output) `)` `->` type($result)"
    )


class RelayoutOp(IRDLOperation, ABC):
    """Between a tensor and its tiles, which take the last axes."""

    source = operand_def(TensorType)
    destination = operand_def(TensorType)
    extras = var_operand_def()
    """The padding value, then any tile sizes that are not static."""
    result = result_def(TensorType)
    outer_dims_perm = opt_prop_def(DenseArrayBase)
    inner_dims_pos = prop_def(DenseArrayBase)
    static_inner_tiles = prop_def(DenseArrayBase)
    segments = opt_prop_def(DenseArrayBase, prop_name="operandSegmentSizes")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source, padding = parser.parse_unresolved_operand(), syntax.parse_group(parser, "padding_value")
        properties = {}
        while True:
            found = {name: syntax.parse_integers(parser, keyword) for keyword, name in _CLAUSES.items()}
            properties |= {name: integers for name, integers in found.items() if integers is not None}
            if all(integers is None for integers in found.values()):
                break
        if cls is PackOp:
            properties["operandSegmentSizes"] = DenseArrayBase.from_list(i32, [1, 1, len(padding), 0])
        parser.parse_keyword("into")
        destination, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(source, parser.parse_type())
        parser.parse_punctuation("->")
        destination = parser.resolve_operand(destination, parser.parse_type())
        return cls.create(
            operands=[source, destination, *padding],
            result_types=[destination.type],
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.source)
        syntax.print_group(printer, "padding_value", self.extras)
        for keyword, name in _CLAUSES.items():
            syntax.print_integers(printer, keyword, self.properties.get(name))
        printer.print_string(" into ")
        printer.print_operand(self.destination)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.source.type)
        syntax.print_results(printer, self.result_types)


@irdl_op_definition
class PackOp(RelayoutOp):
    """Cuts a tensor into tiles, padding the last ones."""

    name = "linalg.pack"


@irdl_op_definition
class UnpackOp(RelayoutOp):
    """Joins tiles into a tensor, dropping the padding."""

    name = "linalg.unpack"
