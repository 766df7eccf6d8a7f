"""The whole-kernel verifier, as a pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.analysis.nki.iterations import Iterations
from tilec.analysis.nki.legality import check_kernel, unrolled_instructions
from tilec.dialects import nki
from tilec.dialects.config import allowance_of
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import remark
from tilec.support.findings import Findings, reporting_to


@dataclass(frozen=True)
class Verify(ModulePass):
    """Checks what no single op shows, over every iteration of every loop.

    That is: start partitions, slice bounds, accumulation groups, live SBUF bytes and PSUM banks, and that two
    cores neither race nor wait for ever.
    A remark gives each kernel's unrolled instruction count, on which AWS's compile time depends.
    """

    name = "nki-verify"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        findings = Findings(allowance_of(op))
        for kernel in ops_in(op, nki.KernelOp):
            with reporting_to(findings.tolerate):
                check_kernel(kernel, iterations := Iterations(kernel))
            remark(f"this kernel unrolls to {unrolled_instructions(iterations):,} instructions", kernel)
