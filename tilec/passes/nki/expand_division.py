"""A NeuronCore cannot divide, and its reciprocal is eight times slower than a product."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, bf16, f32
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula, Functions, uniform_value
from tilec.ir.rewriting import erase_unused, ops_in
from tilec.passes.nki.functions import COLUMN
from tilec.passes.tile.expand_functions import expand_functions
from tilec.support.recursion import Recursive, trampoline

_LEAST_NORMAL = 2.0**-126
_PRECISION = 2.0**24

Unary = Callable[[Formula], Formula]


class _SharedReciprocals(Functions):
    """Makes each function of a divisor once, next to its operand, and under a broadcast rather than over it."""

    def __init__(self) -> None:
        super().__init__(on_blocks=True)
        self._made: dict[tuple[Unary, SSAValue], SSAValue] = {}

    def reciprocal(self, x: Formula) -> Formula:
        return self._shared(_inverse, x)

    def normalize(self, op: tile.BinaryOp) -> None:
        """Scale both sides of a division up where the divisor is so small that its reciprocal would overflow."""
        x, y = (Formula(operand, Builder.before(op)) for operand in op.operands)
        op.operands = [(x * self._shared(_scale, y)).value, self._shared(self._scaled, y).value]

    def _scaled(self, y: Formula) -> Formula:
        scale = self._shared(_scale, y)
        return Formula(y.value, Builder.after_definition(scale.value)) * scale

    def _shared(self, function: Unary, x: Formula) -> Formula:
        return Formula(trampoline(self._make(function, x.value)), x.inserter)

    def _make(self, function: Unary, value: SSAValue) -> Recursive[SSAValue]:
        if (function, value) not in self._made:
            x = Formula(value, Builder.after_definition(value))
            if isinstance(op := value.owner, tile.BroadcastOp):
                result = x.build(tile.BroadcastOp((yield self._make(function, op.input)), op.shape))
            else:
                result = function(x)
            self._made[function, value] = result.value
        return self._made[function, value]


def _inverse(x: Formula) -> Formula:
    if (number := uniform_value(x.value)) is None:
        return x.apply(tile.ReciprocalOp)
    return x.full(1 / number if number else math.copysign(math.inf, number))


def _scale(x: Formula) -> Formula:
    """About 2²⁴ where `x` is denormal, falling to exactly 1 from 2⁻¹⁰² on. It fuses into two instructions."""
    return _PRECISION - abs(x * (1 / _LEAST_NORMAL)).apply(tile.MinimumOp, _PRECISION - 1)


def _may_be_denormal(x: SSAValue) -> bool:
    """Most divisors are constants, roots, or have an epsilon that keeps them away from the denormals."""
    while isinstance(x.owner, tile.BroadcastOp):
        x = x.owner.input
    match op := x.owner:
        case tile.FillOp():
            return 0 < abs(op.number) < _LEAST_NORMAL
        case tile.AddOp() | tile.MaximumOp():
            return all((uniform_value(each) or 0) < _LEAST_NORMAL * _PRECISION for each in op.operands)
        case tile.CastOp():
            return tile.element_of(op.input) in (f32, bf16)
    return not isinstance(op, tile.SqrtOp)


def expand_division(launch: tile.LaunchOp) -> None:
    functions = _SharedReciprocals()
    for op in ops_in(launch, tile.DivOp):
        if _may_be_denormal(op.rhs):
            functions.normalize(op)
    expand_functions(launch, COLUMN, functions)
    erase_unused(launch)


@dataclass(frozen=True)
class ExpandDivision(ModulePass):
    """Rewrites `x / y` on blocks as `x * (1 / y)`, inverting constants and the sources of broadcasts.

    A divisor that may be denormal is first scaled up, and `x` with it.
    Any other function that a NeuronCore lacks is expanded too.
    """

    name = "nki-expand-division"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in ops_in(op, tile.LaunchOp):
            expand_division(launch)
