"""The Scalar Engine's `sqrt` and `log` hold only over part of f32, which leaves out 0."""

import math
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.hardware.nki import ACTIVATION_DOMAINS
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula, Functions
from tilec.ir.rewriting import ops_in, replace

np = Functions(on_blocks=True)


def _clamped(x: Formula, function: str) -> Formula:
    least, most = ACTIVATION_DOMAINS[function]
    return x.apply(tile.MaximumOp, least).apply(tile.MinimumOp, most)


def _sqrt(x: Formula) -> Formula:
    """Only 0, the infinities, NaN and negative numbers are left outside."""
    factor = np.where(x > 1, 2.0**20, 2.0**-20)
    scaled = x * np.where(x > 1, 2.0**-40, 2.0**40)
    inside = _clamped(scaled, "sqrt")
    return np.where(
        inside.compare("eq", scaled, x.element),
        inside.apply(tile.SqrtOp) * factor,
        np.where(x < 0, math.nan, x),
    )


def _log(x: Formula) -> Formula:
    """Numbers near 1 are not scaled, since their small logarithms would drown."""
    shift, is_large, is_small = 88, x > 2.0**40, x < 2.0**-40
    scaled = x * np.where(is_large, 2.0**-shift, np.where(is_small, 2.0**shift, 1))
    inside, offset = _clamped(scaled, "log"), (is_large - is_small) * (shift * math.log(2))
    special = np.where(x < 0, math.nan, x * math.inf).where(x.compare("ne", 0, x.element), -math.inf)
    return np.where(inside.compare("eq", scaled, x.element), inside.apply(tile.LogOp) + offset, special)


@dataclass(frozen=True)
class GuardDomains(ModulePass):
    """Scales the arguments of `sqrt` and `log` into their domains by powers of two, and selects the special values."""

    name = "nki-guard-domains"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kind, guarded in ((tile.SqrtOp, _sqrt), (tile.LogOp, _log)):
            for each in (each for launch in ops_in(op, tile.LaunchOp) for each in ops_in(launch, kind)):
                result = guarded(Formula(each.operands[0], Builder.before(each)).widened())
                replace(each, result.cast(tile.element_of(each.result)).value)
