"""Keeps values that attention's mask hides from reaching its result."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.ir.rewriting import ops_in


@dataclass(frozen=True)
class HideUnseenValues(ModulePass):
    """Zeroes the rows of attention's values that no query may see, since a weight of 0 does not silence a NaN.

    Doing it once, and only if there can be such rows, keeps it out of the loop over keys.
    """

    name = "tile-hide-unseen-values"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for attention in ops_in(op, tile.AttentionOp):
            sees_all = attention.where is None and (attention.mask is None or attention.bias)
            if sees_all or attention.FINITE_VALUES in attention.attributes:
                continue
            values = Formula(attention.values, Builder.before(attention))
            if (seen := _seen_rows(attention, values)) is not None:
                attention.operands[2] = values.where(seen, 0).value


def _seen_rows(op: tile.AttentionOp, values: Formula) -> Formula | None:
    """A column with a Boolean for each key; None if every key is known to be seen."""
    from tilec.dialects.tile.arrays import constant
    from tilec.passes.tile.tiling.masking import known_mask, run_time_mask
    from tilec.ttg.coverage import columns_in_use

    if (mask := run_time_mask(op)) is not None:
        return Formula(mask, values.inserter).compare("ne", 0).reduce("max", -2).transposed()
    shape = (op.shape[-2], values.shape[-2])
    seen = columns_in_use(shape, known_mask(op, shape))
    return None if seen.all() else values.build(constant(seen[:, None]))
