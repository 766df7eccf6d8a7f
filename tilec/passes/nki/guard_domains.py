"""The Scalar Engine's `sqrt` and `log` hold only over part of f32, which leaves out 0."""

import math
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.hardware.nki import ACTIVATION_DOMAINS
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.ir.rewriting import ops_in, replace


def _holds(x: Formula, predicate: str, other: Formula | float) -> Formula:
    return x.compare(predicate, other, x.element)


def _clamped(x: Formula, function: str) -> Formula:
    least, most = ACTIVATION_DOMAINS[function]
    return x.apply(tile.MaximumOp, least).apply(tile.MinimumOp, most)


def _sqrt(x: Formula) -> Formula:
    """Scaling leaves only 0, infinity, NaN and the negative numbers outside."""
    is_large = _holds(x, "gt", 1)
    scaled = x * (_holds(x, "le", 1) * 2.0**40).apply(tile.MaximumOp, 2.0**-40)
    inside, back = _clamped(scaled, "sqrt"), (is_large * 2.0**20).apply(tile.MaximumOp, 2.0**-20)
    return (inside.apply(tile.SqrtOp) * back).where(
        _holds(inside, "eq", scaled), x.where(_holds(x, "ge", 0), math.nan)
    )


def _log(x: Formula) -> Formula:
    """Numbers near 1 are not scaled, since their small logarithms would drown."""
    shift, is_small, is_not_large = 88, _holds(x, "lt", 2.0**-40), _holds(x, "le", 2.0**40)
    scaled = x * (is_small * 2.0**shift).apply(tile.MaximumOp, is_not_large).apply(
        tile.MaximumOp, 2.0**-shift
    )
    inside, offset = _clamped(scaled, "log"), (is_small + is_not_large - 1) * (shift * math.log(2))
    special = x.where(_holds(x, "gt", 0), math.nan).where(_holds(x, "ne", 0), -math.inf)
    return (inside.apply(tile.LogOp) - offset).where(_holds(inside, "eq", scaled), special)


@dataclass(frozen=True)
class GuardDomains(ModulePass):
    """Scales the arguments of `sqrt` and `log` into their domains by powers of two, and selects the special values."""

    name = "nki-guard-domains"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kind, guarded in ((tile.SqrtOp, _sqrt), (tile.LogOp, _log)):
            for each in (each for launch in ops_in(op, tile.LaunchOp) for each in ops_in(launch, kind)):
                result = guarded(Formula(each.operands[0], Builder.before(each)).widened())
                replace(each, result.cast(tile.element_of(each.result)).value)
