"""Habits of shipping code that break a rule and do no harm. The op records each, so the proof only warns of it."""

from collections import Counter, defaultdict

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
    pushes, reserved_on, popped_on = (
        _cores_by_buffer(program, op) for op in (cb.PushBackOp, cb.ReserveBackOp, cb.PopFrontOp)
    )
    for op in ops_in(program, cb.PushBackOp):
        if not isinstance(kernel := op.parent_op(), tensix.KernelOp) or cb.buffer_of(op.buffer).over:
            continue
        habits = {
            # A constant, such as a reduction's scaler, is never popped. Each launch resets the counters.
            Fault.PAGES_LEFT: any(core not in popped_on[op.buffer] for core in kernel.cores),
            # A buffer that is filled only once starts empty, so there is nothing to wait for.
            Fault.PUSH_WITHOUT_RESERVE: all(
                pushes[op.buffer][core] == 1 and core not in reserved_on[op.buffer] for core in kernel.cores
            ),
        }
        if kinds := [kind.value for kind, is_habit in habits.items() if is_habit]:
            op.attributes[ALLOW] = StringAttr(",".join(kinds))


def _cores_by_buffer(
    program: tensix.ProgramOp, kind: type[cb.QueueOp]
) -> dict[SSAValue, Counter[tensix.Core]]:
    """How many ops of a kind each buffer has on each core."""
    found = defaultdict[SSAValue, Counter[tensix.Core]](Counter)
    for op in ops_in(program, kind):
        found[op.buffer].update(tensix.kernel_of(op).cores)
    return found
