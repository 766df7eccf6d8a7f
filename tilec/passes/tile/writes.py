"""Where a function changes tensors in place, which limits how far a read of one may be put off."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict

from xdsl.dialects import func
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue

from tilec.dialects import tile
from tilec.ir.rewriting import ops_in, values_from_outside


class Writes:
    """Positions count the function's own ops. An op inside a launch or a kernel has the position of that."""

    def __init__(self, function: func.FuncOp) -> None:
        self.positions: dict[Operation, int] = {}
        self._writes: dict[SSAValue, list[int]] = defaultdict(list)
        for position, op in enumerate(function.body.ops):
            self.positions |= dict.fromkeys(op.walk(), position)
            for tensor in _changed_by(op):
                self._writes[tile.storage_of(tensor)].append(position)
        self.never = len(function.body.ops)

    def next_write(self, tensor: SSAValue, reader: Operation) -> int:
        """The position of the first op after `reader` that changes or frees `tensor`."""
        writes = self._writes.get(tile.storage_of(tensor), [])
        later = bisect_right(writes, self.positions[reader])
        return writes[later] if later < len(writes) else self.never

    def last_use(self, op: Operation) -> int:
        return max((self.positions[use.operation] for each in op.results for use in each.uses), default=0)


def _changed_by(op: Operation) -> list[SSAValue]:
    if isinstance(op, tile.LaunchOp):
        return [store.tensor for store in ops_in(op, tile.StoreOp)]
    if isinstance(op, tile.TensorOp | tile.ViewOp | func.ReturnOp):
        return []
    # A lowered kernel may write through any address that it computes.
    return [value for value in values_from_outside(op) if isinstance(value.type, TensorType)]
