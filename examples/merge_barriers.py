"""A pass that lets neighbouring reads share one barrier."""

from tilec.dialects import cb, noc
from tilec.passes import ModulePass, RewritePattern, apply_patterns, op_type_rewrite_pattern


class MergeWithNextBarrier(RewritePattern):
    """`barrier; push a; reserve b; read b; barrier` becomes `reserve b; read b; barrier; push a`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, barrier: noc.AsyncReadBarrierOp, rewriter):
        pushes, op = [], barrier.next_op
        while not isinstance(op, noc.AsyncReadBarrierOp):
            if isinstance(op, cb.PushBackOp):
                pushes.append(op)
            elif not can_overtake(op, pushes):
                return
            op = op.next_op
        for push in reversed(pushes):
            push.detach()
            op.parent.insert_op_after(push, op)
        rewriter.erase(barrier)


def can_overtake(op, pushes):
    """Whether `op` only starts a read from DRAM, into a buffer other than those being pushed."""
    if isinstance(op, cb.ReserveBackOp | cb.GetWritePtrOp):
        return all(op.buffer is not push.buffer for push in pushes)
    return op is not None and (isinstance(op, noc.AsyncReadOp) or op.dialect_name() == "arith")


class MergeReadBarriers(ModulePass):
    """Waits once for the reads into several buffers, so that their latencies overlap."""

    name = "merge-read-barriers"

    def apply(self, ctx, module):
        apply_patterns(module, MergeWithNextBarrier())
