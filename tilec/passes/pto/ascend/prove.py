"""The proof, as a pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.analysis.pto.proof import prove
from tilec.dialects import pto
from tilec.ir.rewriting import ops_in


@dataclass(frozen=True)
class Prove(ModulePass):
    """Prove that the flags of each Ascend kernel order its pipes and cannot hang, and that its tiles fit."""

    name = "pto-prove"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in ops_in(op, pto.KernelOp):
            prove(kernel)
