"""The check that ends every Tensix pipeline."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.analysis.tensix.proof import prove
from tilec.dialects import tensix
from tilec.dialects.config import chip_of
from tilec.hardware.tensix import TensixChip
from tilec.ir.rewriting import ops_in


@dataclass(frozen=True)
class ProvePass(ModulePass):
    """Proves that no `tensix.program` can hang or break a rule of buffers, the NoC or DST, on any schedule.

    It changes nothing. What it cannot decide is an error of kind `unproved`.
    """

    name = "tensix-prove"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for program in ops_in(op, tensix.ProgramOp):
            prove(program, chip_of(program, TensixChip))
