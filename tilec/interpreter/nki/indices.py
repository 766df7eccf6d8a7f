"""How NKI kernels take counts from tensors."""

from collections.abc import Iterator, Sequence

from xdsl.ir import Operation, SSAValue

from tilec.dialects import nki
from tilec.interpreter.indices import IndexUses, Limit


class NkiIndexUses(IndexUses):
    def tensors_read(self, op: Operation) -> Sequence[SSAValue]:
        if not isinstance(op, nki.RegisterLoadOp):
            return super().tensors_read(op)
        users = (use.operation for use in op.src.uses)
        copies = (copy for copy in users if isinstance(copy, nki.DmaCopyOp) and copy.dst is op.src)
        return [nki.base_of(copy.src) for copy in copies]

    def limits(self, op: Operation) -> Iterator[Limit]:
        if isinstance(op, nki.WindowOp):
            yield from (Limit(span.start, span.size - 1) for span in op.spans)
        else:
            yield from super().limits(op)
