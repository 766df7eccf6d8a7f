"""The things that a kernel op can do to buffers, transfers, semaphores and the compute engine.

`semantics` describes every op in these terms. `queues`, `transfers` and `engine` say when each is legal.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from tilec.dialects.cb import BufferOp, PointerOp, ScratchOp
from tilec.dialects.noc import SemaphoreOp
from tilec.dialects.tile import Index, IndexLike

Amount = IndexLike
"""A number that an op computes from its fields. It is an `int` whenever they are."""


def repeats(*loops: tuple[Amount, Amount]) -> Repeats:
    return tuple(loop for loop in loops if loop[0] != 1)


def plus(lhs: Amount, rhs: Amount) -> Amount:
    return lhs + rhs if isinstance(lhs, int) and isinstance(rhs, int) else Index.of(lhs) + rhs


def times(amount: Amount, factor: int) -> Amount:
    return amount * factor if isinstance(amount, int) else Index.of(amount) * factor if factor else 0


def values_in(amount: Amount) -> tuple[SSAValue, ...]:
    return () if isinstance(amount, int) else Index.of(amount).values


def evaluate(amount: Amount, value_of: Callable[[SSAValue], Any]) -> Any:
    """`amount` in whatever numbers or symbols `value_of` gives, which must support + and *."""
    if isinstance(amount, Index):
        return amount.evaluate(value_of)
    return amount if isinstance(amount, int) else value_of(amount)


Repeats = tuple[tuple[Amount, Amount], ...]
"""Nested loops as (count, stride), outermost first. A count of 0 means nothing at all."""


class End(Enum):
    """Where in a buffer a compute op counts from."""

    FRONT = auto()
    BACK = auto()
    CURSOR = auto()
    """The back, plus the tiles packed in order since the last push. Using it advances it."""


@dataclass(frozen=True)
class L1Slice:
    """Runs of `size` bytes of L1, `offset` bytes after an origin.

    The origin is one end of the buffer as it is now, or a pointer as it was when its op ran.
    """

    memory: BufferOp | ScratchOp
    origin: End | PointerOp | ScratchOp
    offset: Amount
    size: Amount
    repeats: Repeats = ()

    @property
    def is_back(self) -> bool:
        """Whether it belongs in a buffer's reserved window rather than the awaited one."""
        return self.origin.IS_BACK if isinstance(self.origin, PointerOp) else self.origin is not End.FRONT


@dataclass(frozen=True)
class Pages:
    """Runs of `size` bytes in a tensor, each `offset` bytes into a page. Strides count pages."""

    tensor: SSAValue
    page: Amount
    offset: Amount
    size: Amount
    repeats: Repeats


class Rectangle(NamedTuple):
    """The cores that a remote op reaches. `dests` is the count that a multicast claims."""

    row: Amount
    row_end: Amount
    column: Amount
    column_end: Amount
    dests: Amount = 1


class Route(NamedTuple):
    """How something travels, and so which barriers wait for it."""

    other_noc: bool = False
    """Whether it is not on its kernel's NoC."""
    posted: bool = False
    transaction: Amount | None = None
    """With None, a transfer has id 0 and a barrier waits for every id."""
    is_counted: bool = True
    """Whether a barrier with an id can wait for it. None does for a multicast, or a semaphore."""


PLAIN = Route()


@dataclass(frozen=True)
class Queue:
    """A claim blocks until the back has `pages` pages free, or the front holds them. A release moves that end on."""

    buffer: BufferOp
    pages: Amount
    is_back: bool
    is_claim: bool


@dataclass(frozen=True)
class Touch:
    """An access to local L1 that is over when the op is: by a processor, an unpacker or the packer."""

    span: L1Slice
    writes: bool


@dataclass(frozen=True)
class Transfer:
    """Starts one NoC read or write for each run of `near`. The `far` end is in a tensor, or in the L1 of `cores`.

    `signals.Sender.paths` says which of a kernel's writes arrive in order.
    """

    near: L1Slice
    far: Pages | L1Slice
    reads: bool
    cores: Rectangle | None = None
    route: Route = PLAIN

    @property
    def ends(self) -> tuple[Pages | L1Slice, Pages | L1Slice]:
        """The source and the target."""
        return (self.far, self.near) if self.reads else (self.near, self.far)


@dataclass(frozen=True)
class SemaphoreCopy:
    """Starts a write of the local semaphore `source` to `semaphore`."""

    semaphore: SemaphoreOp
    source: SemaphoreOp
    cores: Rectangle
    route: Route = PLAIN


@dataclass(frozen=True)
class SemaphoreWrite:
    """Starts a write that carries `value` to a semaphore."""

    semaphore: SemaphoreOp
    value: Amount
    cores: Rectangle
    route: Route = PLAIN


@dataclass(frozen=True)
class Increment:
    """Starts an atomic addition to a semaphore."""

    semaphore: SemaphoreOp
    value: Amount
    cores: Rectangle
    route: Route = PLAIN


@dataclass(frozen=True)
class Barrier:
    """Blocks until this kernel's transfers of some kinds have arrived, or have at least left L1.

    It waits only on the NoC of `route`, for posted writes or for the others, and for one transaction if it names one.
    """

    reads: bool = False
    writes: bool = False
    atomics: bool = False
    flushes: bool = False
    route: Route = PLAIN

    def covers(self, route: Route) -> bool:
        """Whether it waits for what went by `route`, with both ids as numbers. A full barrier flushes posted writes."""
        other_noc, posted, transaction, _ = self.route
        return (
            route.other_noc == other_noc
            and (route.posted == posted or (self.reads and self.flushes))
            and (transaction is None or (route.is_counted and transaction == (route.transaction or 0)))
        )


@dataclass(frozen=True)
class SemaphoreWait:
    """Blocks until the local semaphore equals `value` or, unless `exact`, exceeds it."""

    semaphore: SemaphoreOp
    value: Amount
    exact: bool


@dataclass(frozen=True)
class SemaphoreSet:
    semaphore: SemaphoreOp
    value: Amount


@dataclass(frozen=True)
class SemaphoreAdd:
    """Loads the local semaphore and stores it again with `value`, which may be negative, added."""

    semaphore: SemaphoreOp
    value: Amount


class Converter(Enum):
    """A unit that is set to one data format at a time."""

    SRCA = "the unpacker of SrcA"
    SRCB = "the unpacker of SrcB"
    PACK = "the packer"


@dataclass(frozen=True)
class Configure:
    """Sets a converter to a buffer's format."""

    converter: Converter
    buffer: BufferOp


@dataclass(frozen=True)
class Convert:
    """Needs a converter to be set to a buffer's format."""

    converter: Converter
    buffer: BufferOp


class Handover(Enum):
    """The steps by which a section of DST goes from math to the packer and back."""

    ACQUIRE = auto()
    COMMIT = auto()
    WAIT = auto()
    RELEASE = auto()


class Use(Enum):
    READ = auto()
    """The vector unit reads slots, which must have been written."""
    WRITE = auto()
    ACCUMULATE = auto()
    """The matrix unit adds to slots. One that was not written counts as empty."""
    WRITE_EMPTY = auto()
    """The matrix unit writes slots that must be empty, since it may add to them."""
    PACK = auto()
    """The packer reads slots. One that was not written reads as zeros."""


@dataclass(frozen=True)
class Slots:
    """A use of `count` DST slots, `step` apart."""

    use: Use
    first: Amount
    count: int
    step: int = 1


Effect = (
    Queue
    | Touch
    | Transfer
    | SemaphoreCopy
    | SemaphoreWrite
    | Increment
    | Barrier
    | SemaphoreWait
    | SemaphoreSet
    | SemaphoreAdd
    | Configure
    | Convert
    | Handover
    | Slots
)
