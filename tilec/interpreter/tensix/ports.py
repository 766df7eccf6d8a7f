"""The ends of circular buffers, as the kernels that own them use them."""

from __future__ import annotations

from xdsl.ir import Operation

from tilec.analysis.clocks import Clock, Epoch, Stamp
from tilec.analysis.footprints import Extent, Pattern, pattern
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.queues import QueueEnd
from tilec.dialects import cb
from tilec.interpreter.tensix.l1 import Region
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.thread import KernelThread


class BufferPort(QueueEnd[Stamp]):
    """One end of a buffer, which blocks and wakes kernels and knows its bytes."""

    def __init__(
        self, buffer: cb.BufferOp, capacity: int, page_size: int, is_back: bool, region: Region
    ) -> None:
        super().__init__(buffer, capacity, page_size, is_back)
        self.region = region
        self._located: dict[int, Runs] = {}
        self._handed: dict[tuple[int, int], Extent] = {}
        self.waiter: KernelThread | None = None
        """The kernel that is blocked at the other end."""
        self._wanted = self._awaited_total = 0

    def block(self, thread: KernelThread, pages: int) -> None:
        self._wanted, self.other.waiter, thread.blocker = pages, thread, self
        self.other._awaited_total = self.total + pages - self.credit

    def wake_waiter(self) -> None:
        if self.waiter is not None and self.total >= self._awaited_total:
            self.waiter.wake()
            self.waiter = None

    def publish(self, clock: Clock) -> None:
        """Send the clock along with a push or a pop. Call it just before that."""
        self.stamp_release(clock.publish())

    def learn(self, clock: Clock) -> None:
        """After a reserve or a wait, merge the clock of the release that it needed."""
        if (stamp := self.take_stamp(self.window)) is not None:
            clock.merge(stamp)

    def locate(self, start: int, shape: Pattern, op: Operation) -> Runs:
        """Bytes that an op is about to use, which must be in the window."""
        runs = self._located.get(start)
        if runs is None or runs.pattern is not shape or runs.low < self.low or runs.high > self.high:
            if shape.size < 1:
                raise transfers.no_bytes(op, shape.size)
            runs = self._located[start] = Runs(self.region, start, shape)
            self.check_access(runs.low, runs.high, op)
        return runs

    def check_released(self, thread: KernelThread, pages: int, op: Operation) -> None:
        """Check that no transfer still needs the pages of a push or a pop."""
        if pages > 0:
            thread.check_in_flight(
                Runs(self.region, self.low, pattern(pages * self.page_size)), not self.is_back, op
            )

    def hand_over(self, pages: int, event: Epoch) -> None:
        """A push or a pop of pages that another kernel may be writing to.

        A later write that races with a push either finds its pages still there, or races with their pop as well. So
        only a pop need be remembered.
        """
        if pages > 0 and (history := self.region.history):
            bytes = self._handed.get(key := (self.low, pages))
            bytes = bytes or self._handed.setdefault(key, Extent(self.low, pattern(pages * self.page_size)))
            (history.check if self.is_back else history.record)(bytes, False, event)

    def describe(self) -> str:
        return self.describe_claim(self._wanted)
