"""Habits of shipping code that break a rule and do no harm. The op records each, and the proof then only warns of it."""

from collections import defaultdict

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import SSAValue

from tilec.analysis.tensix.code_size import surely_fits
from tilec.analysis.tensix.faults import Fault
from tilec.dialects import cb, tensix
from tilec.dialects.config import ALLOW, chip_of
from tilec.hardware.tensix import TensixChip
from tilec.ir.rewriting import ops_in


def allow_habits(program: tensix.ProgramOp) -> None:
    # The size of the code is that of the C++, which loops that did not roll up again say nothing of.
    if not surely_fits(program, chip_of(program, TensixChip)):
        program.attributes[ALLOW] = StringAttr(Fault.CODE_OVERFLOW.value)
    # A constant, such as a reduction's scaler, is pushed once and never popped. Each launch resets the counters.
    popped_on = defaultdict[SSAValue, set[tensix.Core]](set)
    for op in ops_in(program, cb.PopFrontOp):
        popped_on[op.buffer].update(tensix.kernel_of(op).cores)
    for op in ops_in(program, cb.PushBackOp):
        is_kept = (
            isinstance(kernel := op.parent_op(), tensix.KernelOp) and set(kernel.cores) - popped_on[op.buffer]
        )
        if is_kept and not cb.buffer_of(op.buffer).over:
            op.attributes[ALLOW] = StringAttr(Fault.PAGES_LEFT.value)
