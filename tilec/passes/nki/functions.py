"""The instruction for each elementwise op, which layout assignment prices and lowering builds."""

from typing import Any, NamedTuple

from tilec.dialects import nki, tile
from tilec.dialects.nki import Operator
from tilec.dialects.tile.columns import Column
from tilec.passes.nki.blocks import is_square

COLUMN = Column.of("nki")

_INSTRUCTIONS = {kind.name: kind for kind in nki.NKI.operations}


class Call(NamedTuple):
    kind: type[Any]
    operator: Operator | None = None
    constant: float | None = None


def call_for(op: tile.ElementwiseOp) -> Call:
    if is_square(op):
        return Call(nki.ActivationOp, Operator.SQUARE)
    name, *arguments = COLUMN.spelling(op).split()
    operator, constant = (*arguments, None, None)[:2]
    return Call(
        _INSTRUCTIONS[f"nki.{name}"],
        None if operator is None else Operator(operator),
        None if constant is None else float(constant),
    )
