"""The rules of a circular buffer, on one core.

Each end sees only the window that it reserved or awaited, however many pages happen to be there. So
whether an op is legal depends on its own kernel alone, and never on the schedule.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import Generic, Self, TypeVar

from xdsl.ir import Operation

from tilec.analysis.tensix.faults import Fault, counted, name_of, on_cores
from tilec.dialects import cb, tensix
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Error, Note
from tilec.support.findings import report

T = TypeVar("T")
BufferEnd = tuple[cb.BufferOp, bool]
"""A buffer, and whether this is its back."""

_WORDS = {
    True: ("pushes", "reserved", cb.ReserveBackOp.name),
    False: ("pops", "awaited", cb.WaitFrontOp.name),
}
"""For messages about the back, and about the front."""


class PageCounter(Generic[T]):
    """The producer's or the consumer's end of a buffer, as the hardware keeps it: a running total of pages.

    To *claim* is to reserve or wait, and to *release* is to push or pop. A release may carry a stamp to the claim
    that needs its pages: a vector clock in the proof and the interpreter, and a time in the cycle model.
    """

    def __init__(self, buffer: cb.BufferOp, capacity: int, is_back: bool) -> None:
        self.buffer, self.capacity, self.is_back = buffer, capacity, is_back
        self.other: Self = self
        """The opposite end."""
        self.credit = capacity if is_back else 0
        """Pages that this end can claim before the other has released any."""
        self.total = 0
        """Pages released so far."""
        self.stamps: deque[tuple[int, T]] = deque()
        """From the other end's releases, each with the first of this end's pages that it made available."""

    def connect(self, other: Self) -> Self:
        self.other, other.other = other, self
        return self

    @property
    def available(self) -> int:
        """Pages that a claim could have now."""
        return self.other.total + self.credit - self.total

    @property
    def held(self) -> int:
        """Pages pushed and not yet popped."""
        return self.total - self.other.total if self.is_back else self.other.total - self.total

    def stamp_release(self, stamp: T) -> None:
        """Call this just before the release."""
        other = self.other
        other.stamps.append((self.total + other.credit, stamp))

    def take_stamp(self, pages: int) -> T | None:
        """The stamp of the last release that a claim of `pages` needs, unless an earlier claim took it."""
        stamps, stamp, stop = self.stamps, None, self.total + pages
        while stamps and stamps[0][0] < stop:
            stamp = stamps.popleft()[1]
        return stamp

    def describe_claim(self, pages: int) -> str:
        """To follow the word "waits"."""
        wanted = counted(pages, "free page" if self.is_back else "page")
        return f"for {wanted} in {name_of(self.buffer)}, which holds {self.held} of {self.capacity}"


class QueueEnd(PageCounter[T]):
    """An end with its pointer, and the window of claimed pages that its kernel may touch."""

    def __init__(self, buffer: cb.BufferOp, capacity: int, page_size: int, is_back: bool) -> None:
        super().__init__(buffer, capacity, is_back)
        self.page_size = page_size
        self.base = buffer.offset
        """Where the buffer starts among the bytes that it lies over, from which all bytes here are counted."""
        self.position = 0
        """The page that the pointer is at."""
        self.window = 0
        """Pages reserved, or awaited, from there on."""
        self.low = self.high = self.base
        """The window in bytes. It may reach past the end, but no access may."""
        self.cursor = 0
        """Tiles packed in order since the last push."""

    def resume(self, position: int, window: int, cursor: int) -> None:
        """Go back to a state that this end was in, for a proof that follows several paths."""
        self.position, self.window, self.cursor = position, window, cursor
        self.low = self.base + position * self.page_size
        self.high = self.low + window * self.page_size

    def claim(self, pages: int) -> bool:
        """A reserve or a wait: whether it can return."""
        if pages > self.other.total + self.credit - self.total:
            return False
        if pages > self.window:
            self.window, self.high = pages, self.low + pages * self.page_size
        return True

    def advance(self, pages: int, op: Operation) -> None:
        """A push or a pop."""
        position, window = self.position + pages, self.window - pages
        if pages < 0:
            raise self._unclaimed(op, pages)
        if window < 0:
            report(self._unclaimed(op, pages))
            window = 0
        if position >= self.capacity:
            if position > self.capacity:
                raise self._across_wrap(op, pages)
            position = 0
        self.position, self.window, self.cursor = position, window, 0
        self.total += pages
        self.low = low = self.base + position * self.page_size
        self.high = low + window * self.page_size

    def check_access(self, start: int, stop: int, op: Operation) -> None:
        """Check that bytes `start` to `stop` are in the window."""
        first, end = self.low, self.base + self.capacity * self.page_size
        if start < first or stop > self.high:
            error = self._outside_window(op, start - first, stop - first)
            if start < self.base or stop > end:
                raise error
            report(error)
        if stop > end:
            raise self._across_wrap(op, -((first - stop) // self.page_size))

    def _unclaimed(self, op: Operation, pages: int) -> Error:
        fault = Fault.PUSH_WITHOUT_RESERVE if self.is_back else Fault.POP_WITHOUT_WAIT
        (verb, claimed, claim), amount = _WORDS[self.is_back], counted(pages, "page")
        message = f"this {verb} {amount} of {name_of(self.buffer)}, with {self.window} {claimed}"
        return fault(message, op, f"call {claim} for {amount} first")

    def _across_wrap(self, op: Operation, pages: int) -> Error:
        return Fault.ACROSS_WRAP(
            f"a block of {counted(pages, 'page')} from page {self.position} runs past the end of "
            f"{name_of(self.buffer)}, which has {self.buffer.pages}",
            op,
            "size the buffer so that a block ends exactly where it does",
        )

    def _outside_window(self, op: Operation, start: int, stop: int) -> Error:
        """`start` and `stop` are bytes from the buffer's pointer."""
        _, claimed, claim = _WORDS[self.is_back]
        return Fault.OUTSIDE_WINDOW(
            f"this touches bytes {start} to {stop} from the {'back' if self.is_back else 'front'} of "
            f"{name_of(self.buffer)}, with {counted(self.window, 'page')} of {self.page_size} bytes {claimed}",
            op,
            f"cover them with {claim} first, and take the pointer from the same end",
        )


def check_owners(program: tensix.ProgramOp) -> dict[tuple[cb.BufferOp, bool], list[tensix.KernelOp]]:
    """Check that a buffer has one producer and one consumer on each core; list them by (buffer, is_back)."""
    users: dict[tuple[cb.BufferOp, bool], dict[tensix.KernelOp, Operation]] = {}
    for kernel in program.kernels:
        for op in ops_in(kernel, cb.QueueOp):
            users.setdefault((cb.buffer_of(op.buffer), op.IS_BACK), {}).setdefault(kernel, op)
    for (buffer, is_back), kernels in users.items():
        _check_one_owner(buffer, is_back, kernels)
    return {end: list(kernels) for end, kernels in users.items()}


def _check_one_owner(buffer: cb.BufferOp, is_back: bool, kernels: dict[tensix.KernelOp, Operation]) -> None:
    fault, role = (Fault.TWO_PRODUCERS, "producer") if is_back else (Fault.TWO_CONSUMERS, "consumer")
    for position, (kernel, op) in enumerate(kernels.items()):
        for other in list(kernels)[:position]:
            if both := set(kernel.cores) & set(other.cores):
                raise fault(
                    f"{name_of(buffer)} has two {role}s on {on_cores(both)}: "
                    f"the {other.engine} and the {kernel.engine}",
                    op,
                    f"give each {role} a buffer of its own",
                    [Note(f"the {other.engine} uses it here", kernels[other])],
                )


def open_ends(kernels: Iterable[tensix.KernelOp], buffers: Iterable[cb.BufferOp]) -> frozenset[BufferEnd]:
    """The ends whose window starts as the whole buffer, on a core that runs `kernels`.

    The bytes of a shard are there from the start. The counters know nothing of that, so a wait still needs a push.
    """
    if not (over := [buffer for buffer in buffers if buffer.over is not None]):
        return frozenset()
    pushed = {cb.buffer_of(op.buffer) for kernel in kernels for op in ops_in(kernel, cb.PushBackOp)}
    return frozenset([*((it, True) for it in over), *((it, False) for it in over if it not in pushed)])


def has_pages_left(back: PageCounter[T]) -> bool:
    """Those over a shard are the tensor's, and stay."""
    return bool(back.held) and back.buffer.over is None


def pages_left(op: Operation, back: PageCounter[T]) -> Error:
    pushed, popped = counted(back.total, "page"), back.other.total
    return Fault.PAGES_LEFT(
        f"{name_of(back.buffer)} is not empty at the end: {pushed} pushed, {popped} popped",
        op,
        "pop every page that is pushed",
    )
