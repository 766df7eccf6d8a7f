"""The ends of circular buffers, as the kernels that own them use them."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from xdsl.ir import Operation

from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import counted, name_of
from tilec.analysis.tensix.queues import QueueEnd
from tilec.dialects import cb
from tilec.interpreter.tensix.contents import Content
from tilec.interpreter.tensix.l1 import Region
from tilec.interpreter.tensix.memory import Runs, pattern
from tilec.interpreter.tensix.ordering import Stamp

if TYPE_CHECKING:
    from tilec.interpreter.tensix.thread import Thread


class Port(QueueEnd):
    """One end of a buffer. A kernel that does not own that end gets one that nothing is joined to."""

    __slots__ = ("goal", "last_op", "other", "region", "stamps", "thread")

    def __init__(self, buffer: cb.BufferOp, is_back: bool, region: Region) -> None:
        super().__init__(buffer, is_back)
        self.region = region
        self.other: Port = self
        self.thread: Thread | None = None
        self.goal = 0
        self.last_op: Operation | None = None
        self.stamps: deque[tuple[int, Stamp]] | None = None
        """If clocks are kept: the total before each push or pop, and the clock that it published."""

    def try_claim(self, thread: Thread, pages: int) -> bool:
        """A reserve or a wait. If it cannot return yet, the kernel is blocked."""
        goal, other = self.needs(pages), self.other
        if other.total < goal:
            self.goal, self.thread, thread.blocker = goal, thread, self
            return False
        self.claim(pages)
        if stamps := other.stamps:
            stamp = None
            while stamps and stamps[0][0] < goal:
                stamp = stamps.popleft()[1]
            if stamp is not None:
                thread.clock.learn(stamp)
        return True

    def release(self, thread: Thread, pages: int, op: Operation) -> None:
        """A push or a pop."""
        position = self.position
        self.advance(pages, op)
        self.last_op = op
        if thread.reads or (thread.unflushed and not self.is_back):
            given_up = Runs(self.region, position * self.page_size, pattern(pages * self.page_size))
            thread.check_in_flight(given_up, not self.is_back, op)
        if self.stamps is not None:
            self.stamps.append((self.total - pages, thread.clock.publish()))
        other = self.other
        if other.thread is not None and other.goal <= self.total:
            other.thread.wake()
            other.thread = None

    def awaited(self) -> Content:
        return self.region.get(self.low, min(self.high, self.region.size))

    def describe(self) -> str:
        held = abs(self.total - self.other.total)
        pages = counted(self.goal - self.needs(0), "free page" if self.is_back else "page")
        return f"for {pages} in {name_of(self.buffer)}, which holds {held} of {self.capacity}"


class Scratch:
    """Plain L1: all of it is always in reach."""

    def __init__(self, region: Region) -> None:
        self.region = region

    def check_access(self, start: int, stop: int, op: Operation) -> None:
        if start < 0 or stop > self.region.size:
            raise transfers.outside_memory(op, self.region.declaration, start, stop)
