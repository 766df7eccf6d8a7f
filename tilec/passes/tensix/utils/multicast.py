"""The handshake by which one core reads a slot and sends it to the others that share it."""

from collections.abc import Iterator

from xdsl.ir import SSAValue

from tilec.dialects import noc, tensix
from tilec.dialects.stage import Sharers
from tilec.dialects.tile import Index
from tilec.passes.tensix.utils.builder import KernelBuilder


class MulticastGroup:
    """The cores that share blocks, as one of them sees them. The first of them sends.

    Each receiver reserves a slot and counts itself `ready` on the sender. When all have, the sender
    multicasts the data, and then its own `arrived`, which is always 1.
    """

    def __init__(self, kernel: tensix.KernelOp, sharers: Sharers) -> None:
        declarations, code = KernelBuilder.declaring(kernel), KernelBuilder.at_start(kernel)
        self.ready = declarations.add(noc.SemaphoreOp(), f"{sharers}_ready").result
        self.arrived = declarations.add(noc.SemaphoreOp(1), f"{sharers}_arrived").result

        ((rows, columns),) = kernel.cores.rectangles
        row = Index.of(code.add(tensix.CoreRowOp(), "core_row").result)
        column = Index.of(code.add(tensix.CoreColumnOp(), "core_column").result)
        top, left = Index(rows.start), Index(columns.start)
        match sharers:
            case Sharers.ROW:
                self.sender, self.place, self.size = (row, left), (column, left), len(columns)
                self.receivers = row, row + 1, left + 1, columns.stop
            case _ if span := sharers.span:
                first = code.divide(column - left, span) * span + left
                self.sender, self.place, self.size = (row, first), (column, first), span
                self.receivers = row, row + 1, first + 1, first + span
            case Sharers.COLUMN:
                self.sender, self.place, self.size = (top, column), (row, top), len(rows)
                self.receivers = top + 1, rows.stop, column, column + 1
            case _:
                self.sender, self.place = (top, left), (row + column, top + left)
                self.size = len(kernel.cores)
                self.receivers = top, rows.stop, left, columns.stop

    def share(self, code: KernelBuilder, slot: SSAValue, size: int) -> Iterator[None]:
        """Iterate over this to write the code with which the sender fills `size` bytes at `slot`."""
        names = ("row", "row_end", "column", "column_end")
        to_all = dict(zip(names, self.receivers, strict=True), dests=self.size - 1)
        (is_sender := code.compare("eq", *self.place)).name_hint = "is_sender"
        with code.when(is_sender) as branch:
            yield
            code.add(noc.SemaphoreWaitOp(self.ready, self.size - 1))
            code.add(noc.SemaphoreSetOp(self.ready, 0))
            code.call(noc.AsyncWriteMulticastOp, source=slot, target=slot, size=size, **to_all)
            code.add(noc.AsyncWritesFlushedOp())
            code.call(noc.SemaphoreSetMulticastOp, source=self.arrived, target=self.arrived, **to_all)
        with code.otherwise(branch):
            code.add(noc.SemaphoreSetOp(self.arrived, 0))
            code.call(noc.SemaphoreIncOp, self.ready, 1, *self.sender)
            code.add(noc.SemaphoreWaitOp(self.arrived, 1))
