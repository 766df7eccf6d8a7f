"""Parsing an operand whose type the syntax does not give first."""

from xdsl.ir import SSAValue
from xdsl.parser import Parser, UnresolvedOperand


def defined(parser: Parser, operand: UnresolvedOperand) -> SSAValue:
    """The value that `operand` names. With no type to go by, it must be defined above."""
    values = parser.ssa_values.get(operand.operand_name, ())
    if operand.index >= len(values):
        parser.raise_error(f"%{operand.operand_name} is not defined above this line", operand.span)
    return values[operand.index]


def parse_value(parser: Parser) -> SSAValue:
    return defined(parser, parser.parse_unresolved_operand())
