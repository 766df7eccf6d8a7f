"""Turns the events that every kind of kernel has, those on buffers, into statements."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from tilec.dialects import cb
from tilec.dialects.kernel import StatementOp
from tilec.dialects.tensix import Core
from tilec.frontends.metalium.memory import Memory, Pointer
from tilec.frontends.metalium.statements import Statement, UntraceableError, statement, untraced
from tilec.frontends.metalium.tracing import Event, Site

_QUEUE_OPS = {
    op.name.partition(".")[2]: op for op in (cb.ReserveBackOp, cb.PushBackOp, cb.WaitFrontOp, cb.PopFrontOp)
}
GIVEN_UP = {
    "data": "what happens here depends on tensor data, or on a word that another kernel writes",
    "register": "this uses a register or the firmware's memory directly",
    "count": "this barrier waits for a count of transfers that differs from those that were started",
    "command": "this is a kind of NoC command that tilec does not model",
}


@dataclass
class Window:
    """The bytes of a buffer that one of its ends has claimed."""

    start: int
    size: int = 0


class Decoder:
    """For one kernel on one core."""

    def __init__(self, memory: Memory, core: Core) -> None:
        self.memory, self.core = memory, core
        self.windows: dict[Pointer, Window] = {}
        self.statements: list[Statement] = []

    def decode(self, events: Iterable[Event]) -> list[Statement]:
        for self.site, words in events:
            try:
                self.event(self.site, words)
            except UntraceableError as error:
                self.statements.append(untraced(str(error), self.site.position))
        return self.statements

    def add(self, op: type[StatementOp], /, **fields: Any) -> None:
        self.statements.append(statement(op, self.site.position, **fields))

    def event(self, site: Site, words: list[int]) -> None:
        if site.label == "table":
            return self.memory.tables.add_pushed(self.core, *words)
        if (op := _QUEUE_OPS.get(site.label)) is None:
            raise UntraceableError(
                GIVEN_UP.get(site.label, "this touches L1 directly, from a compute kernel")
            )
        index, pages, address = words
        queue = self.memory.queue(self.core, index)
        window = self.windows.setdefault(Pointer(queue, op.IS_BACK), Window(queue.address))
        is_moved, size = address != window.start, pages * queue.layout.page_bytes
        if op.IS_CLAIM:
            window.start, window.size = address, max(window.size, size)
        else:
            end = address + size
            window.start, window.size = (
                queue.address if end == queue.address + queue.size else end,
                max(window.size - size, 0),
            )
        if is_moved:
            reason = f"the kernel has moved a pointer of buffer {index} by hand"
            self.statements.append(untraced(reason, site.position))
        if pages:  # Even so, since an estimate needs it.
            self.add(op, buffer=queue, pages=pages)
        return None
