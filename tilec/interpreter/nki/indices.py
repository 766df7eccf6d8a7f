"""How NKI kernels take counts from tensors."""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from tilec.dialects import nki
from tilec.interpreter.indices import IndexUses


class NkiIndexUses(IndexUses):
    def tensors_read(self, op: Operation) -> Sequence[SSAValue]:
        if not isinstance(op, nki.RegisterLoadOp):
            return super().tensors_read(op)
        users = (use.operation for use in op.src.uses)
        return [_whole(copy.src) for copy in users if isinstance(copy, nki.DmaCopyOp) and copy.dst is op.src]


def _whole(value: SSAValue) -> SSAValue:
    return _whole(value.owner.tensor) if isinstance(value.owner, nki.SliceOp) else value
