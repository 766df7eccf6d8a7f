"""Writes a repeated launch once, so that compile time hardly grows with a model's depth."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import count

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.dialects.config import functions_of
from tilec.dialects.tile.dispatch import is_shared
from tilec.ir.builder import Builder
from tilec.passes.tile.outlining import Outline


@dataclass(frozen=True)
class ShareLaunches(ModulePass):
    """Moves each launch that has an equal into a function, and puts a `tile.dispatch` in the place of each.

    Every later step then lowers, proves, estimates and emits it once, at the source lines of the first.
    """

    name = "tile-share-launches"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        equals = defaultdict[Hashable, list[Outline]](list)
        for function in (each for each in functions_of(op) if not is_shared(each)):
            for outline in (Outline(each) for each in function.body.ops if isinstance(each, tile.LaunchOp)):
                equals[outline.key].append(outline)
        taken = {str(each.properties.get("sym_name")).strip('"') for each in op.ops}
        names = (name for number in count(1) if (name := f"shared_{number}") not in taken)
        for outlines in (each for each in equals.values() if len(each) > 1):
            op.body.block.add_op(callee := outlines[0].as_function(next(names)))
            for outline in outlines:
                Builder.before(outline.launch).insert(tile.DispatchOp(callee, outline.parameters))
                for moved in reversed(outline.ops):
                    if not any(result.uses for result in moved.results):
                        Rewriter.erase_op(moved)
