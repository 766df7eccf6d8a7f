"""Refuses what the chip has no room for, whether or not the program is then proved."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.analysis.tensix.capacity import check_resources, check_tensors
from tilec.analysis.tensix.code_size import check_code
from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.layout import place_memories
from tilec.dialects import tensix
from tilec.dialects.config import allowance_of, chip_of, functions_of
from tilec.hardware.tensix import TensixChip
from tilec.passes.tensix.utils.kernel_pass import top_level
from tilec.support.diagnostics import position_of
from tilec.support.findings import Findings


@dataclass(frozen=True)
class CheckCapacityPass(ModulePass):
    """Checks that tensors fit their memory, and each program's buffers, semaphores, arguments and code fit a core."""

    name = "tensix-check-capacity"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        chip, findings = chip_of(op, TensixChip), Findings(allowance_of(op))
        for function in functions_of(op):
            with findings.going_on():
                check_tensors(function, chip)
        for program in top_level(op, tensix.ProgramOp):
            with findings.going_on():
                place_memories(program, chip)
                check_resources(program, chip)
                if (Fault.CODE_OVERFLOW, position_of(program)) not in findings.allowed.places:
                    check_code(program, chip)
        findings.conclude()
