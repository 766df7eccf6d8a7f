"""The functions that PTO has no op for."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.ir.rewriting import ops_in, replace

_TANH_IS_ONE = 10.0
"""Beyond this, tanh rounds to 1 in f32."""


def _sigmoid(x: Formula) -> Formula:
    return (x.apply(tile.NegOp).apply(tile.ExpOp) + 1).apply(tile.ReciprocalOp)


def _tanh(x: Formula) -> Formula:
    """The [5/4] Padé approximant at x / 4, then tanh 2y = 2 tanh y / (1 + tanh² y) twice.

    Unlike the formula in exp, this keeps its relative accuracy near zero.
    """
    y = x.apply(tile.MaximumOp, -_TANH_IS_ONE).apply(tile.MinimumOp, _TANH_IS_ONE) * 0.25
    square = y * y
    t = (y * ((square + 105) * square + 945)).apply(tile.DivOp, (square * 15 + 420) * square + 945)
    for _ in range(2):
        t = (t + t).apply(tile.DivOp, t * t + 1)
    return t


@dataclass(frozen=True)
class ExpandFunctions(ModulePass):
    """Write tanh and sigmoid on blocks in terms of arithmetic and exp."""

    name = "pto-expand-functions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kind, expand in ((tile.SigmoidOp, _sigmoid), (tile.TanhOp, _tanh)):
            for call in ops_in(op, kind):
                replace(call, expand(Formula(call.input, Builder.before(call))).value)
