"""The check that ends every Tensix pipeline."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.analysis.tensix.proof import prove


@dataclass(frozen=True)
class ProvePass(ModulePass):
    """Proves that no `tensix.program` can hang, race, or break a rule of memory, the NoC or DST, on any schedule.

    It changes nothing. It warns where data decides an address. What else it cannot decide is an error of kind
    `unproved`.
    """

    name = "tensix-prove"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        prove(op)
