"""Habits of shipping code that break a rule and do no harm. The op records each, and the proof then only warns of it."""

from xdsl.dialects.builtin import StringAttr

from tilec.analysis.tensix.faults import Fault
from tilec.dialects import cb, tensix
from tilec.dialects.config import ALLOW
from tilec.ir.rewriting import ops_in


def allow_habits(program: tensix.ProgramOp) -> None:
    """A constant, such as a reduction's scaler, is pushed once and never popped. Each launch resets the counters."""
    ops = ops_in(program, cb.QueueOp)
    popped = {op.buffer for op in ops if isinstance(op, cb.PopFrontOp)}
    for op in ops:
        if isinstance(op, cb.PushBackOp) and op.buffer not in popped and not cb.buffer_of(op.buffer).over:
            op.attributes[ALLOW] = StringAttr(Fault.PAGES_LEFT.value)
