"""The functions that a family of chips has no op for, written with those that it has."""

from xdsl.ir import Operation

from tilec.dialects import tile
from tilec.dialects.tile.columns import Column
from tilec.dialects.tile.elementwise import function_of
from tilec.dialects.tile.expansions import Expansion
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula, Functions
from tilec.ir.rewriting import replace
from tilec.support.diagnostics import Error


def expand_functions(root: Operation, column: Column, np: Functions | None = None) -> None:
    """Replace each op on blocks for which `column` has a formula, and then those that the formula uses."""
    np = np or Functions(on_blocks=True)
    for _ in range(len(column.entries) + 1):
        if not (calls := [(op, formula) for op in root.walk() if (formula := _expansion(op, column))]):
            return
        for op, formula in calls:
            builder = Builder.before(op)
            result = formula(np, *(Formula(operand, builder) for operand in op.operands))
            replace(op, result.cast(tile.element_of(op.results[0])).value)
    raise Error(f"the expansions of {column.family} go round in a circle", root, fix="give one of them an op")


def _expansion(op: Operation, column: Column) -> Expansion | None:
    if not isinstance(op, tile.ElementwiseOp) or function_of(op) is None:
        return None
    return None if isinstance(entry := column[op], str) else entry
