"""Deals a kernel's work items out to cores."""

import math
from contextlib import ExitStack
from dataclasses import dataclass

from xdsl.dialects.builtin import IndexType
from xdsl.rewriter import Rewriter

from tilec.dialects import pto
from tilec.dialects.config import options_of
from tilec.dialects.pto.work import most_items
from tilec.dialects.tile import Index, spell_shape
from tilec.dialects.tile.syntax import integers
from tilec.hardware.ascend import AscendChip
from tilec.ir.builder import Builder
from tilec.passes.pto.ascend.drafts import DraftPass
from tilec.passes.tile.tiling.launches import unravelled
from tilec.support.diagnostics import Error
from tilec.support.options import Options


def usable_cores(chip: AscendChip, options: Options) -> int:
    """The AI cores that the options allow. They are all alike, so a grid is only a count."""
    if options.grid is None:
        return chip.cores if options.tuned else 1
    if math.prod(options.grid) > chip.cores:
        message = f"{spell_shape(options.grid)} cores do not fit {chip.name}, which has {chip.cores}"
        raise Error(message, fix="use a smaller --grid", kind="no-such-core")
    return math.prod(options.grid)


@dataclass(frozen=True)
class SpreadWork(DraftPass):
    """Give a kernel one work item for each core, which loops over its share of the old ones.

    Cores take them in turn, so those that run at the same time are neighbours and find their operands in L2.
    """

    name = "pto-spread-work"

    def rewrite(self, kernel: pto.KernelOp, chip: AscendChip) -> None:
        options, body, items = options_of(kernel), kernel.body.block, math.prod(kernel.counts)
        cores = usable_cores(chip, options)
        cores = min(items, most_items(kernel, cores) if options.tuned else cores)
        ops, indices, builder = list(body.ops), list(body.args), Builder.at_end(body, kernel)
        core = body.insert_arg(IndexType(), 0)
        core.name_hint, item = "core", Index.of(core)
        with ExitStack() as loops:
            if items > cores:
                share = (
                    builder.divide(Index(items + cores - 1) - core, cores)
                    if items % cores
                    else items // cores
                )
                item += Index.of(loops.enter_context(builder.loop(share, name="item")).index) * cores
            for old, new in zip(indices, unravelled(builder, item, kernel.counts), strict=True):
                old.replace_all_uses_with(builder.index(new, old.name_hint))
                body.erase_arg(old)
            Rewriter.insert_op([body.detach_op(op) for op in ops], builder.point)
        kernel.item_counts = integers([cores])
