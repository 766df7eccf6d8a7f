"""`arith`, with each integer division free of side effects, and speculatable only if it cannot trap.

xDSL declares no effects for `remui`, so its passes would never merge, hoist or erase one. It declares the
other three pure, so they would be hoisted past the guard that keeps their divisor from being 0.
"""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Dialect, Operation
from xdsl.irdl import irdl_op_definition, traits_def
from xdsl.traits import ConditionallySpeculatable, ConstantLike, NoMemoryEffect, Pure


class _SpeculatableByDivisor(ConditionallySpeculatable):
    @classmethod
    def is_speculatable(cls, op: Operation) -> bool:
        divisor = ConstantLike.get_constant_value(op.operands[1])
        return isinstance(divisor, IntegerAttr) and divisor.value.data > 0


class _Division(Operation):
    traits = traits_def(NoMemoryEffect(), _SpeculatableByDivisor())


class RemUIOp(_Division, arith.RemUIOp): ...


class RemSIOp(_Division, arith.RemSIOp): ...


class FloorDivSIOp(_Division, arith.FloorDivSIOp): ...


class CeilDivSIOp(_Division, arith.CeilDivSIOp): ...


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    """xDSL lacks it."""

    name = "arith.remf"
    traits = traits_def(Pure())


_OPS = {op.name: op for op in (*arith.Arith.operations, RemUIOp, RemSIOp, FloorDivSIOp, CeilDivSIOp, RemfOp)}
Arith = Dialect(
    arith.Arith.name,
    list(_OPS.values()),
    list(arith.Arith.attributes),
    [arith.ArithConstantMaterializationInterface()],
)
DIALECTS = {Arith.name: lambda: Arith}
