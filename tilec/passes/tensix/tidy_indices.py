"""Tidies the index arithmetic that the lowering writes wherever it needs it."""

from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import scf
from xdsl.transforms.common_subexpression_elimination import cse
from xdsl.transforms.loop_invariant_code_motion import move_loop_invariant_code

from tilec.dialects import tensix
from tilec.ir.rewriting import erase_unused, gather_constants, ops_in
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.kernel_pass import SPLIT_ENGINES, KernelPass


@dataclass(frozen=True)
class TidyIndicesPass(KernelPass):
    """Computes each index once, outside the loops that do not change it, and not at all if unused."""

    name = "tensix-tidy-indices"
    ENGINES: ClassVar = SPLIT_ENGINES

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        erase_unused(kernel)
        gather_constants(kernel, KernelBuilder.at_start(kernel).point)
        for loop in reversed(ops_in(kernel, scf.ForOp)):
            move_loop_invariant_code(loop)
        cse(kernel)
