"""The things that a kernel op can do to buffers, transfers, semaphores and the compute engine.

`semantics` describes every op in these terms. `queues`, `transfers` and `engine` say when each is legal.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from xdsl.ir import SSAValue

from tilec.dialects.cb import BufferOp, PointerOp, ScratchOp
from tilec.dialects.noc import SemaphoreOp
from tilec.dialects.tile import Index, IndexLike

Amount = IndexLike
"""A number that an op computes from its fields. It is an `int` whenever they are."""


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


@dataclass(frozen=True)
class Pages:
    """Runs of `size` bytes in a DRAM tensor, each `offset` bytes into a page. Strides count pages."""

    tensor: SSAValue
    page: Amount
    offset: Amount
    size: Amount
    repeats: Repeats


@dataclass(frozen=True)
class Remote:
    """A place in the L1 of a rectangle of cores. `dests` is None unless it is a multicast."""

    place: L1Slice | SemaphoreOp
    row: Amount
    row_end: Amount
    column: Amount
    column_end: Amount
    dests: Amount | None = None
    loopback: bool = False


@dataclass(frozen=True)
class Queue:
    buffer: BufferOp
    pages: Amount


class Reserve(Queue):
    """Blocks until `pages` pages are free."""


class Push(Queue):
    """Moves the back on by `pages`."""


class Wait(Queue):
    """Blocks until `pages` pages are held."""


class Pop(Queue):
    """Moves the front on by `pages`."""


@dataclass(frozen=True)
class Touch:
    """An access to local L1 that is over when the op is: by a processor, an unpacker or the packer."""

    span: L1Slice
    writes: bool


@dataclass(frozen=True)
class Read:
    """Starts one NoC read for each run of `target`."""

    source: Pages | Remote
    target: L1Slice


@dataclass(frozen=True)
class Write:
    """Starts one NoC write for each run of `source`.

    A kernel's unicasts to one core arrive in order, increments included, and so do its multicasts.
    """

    source: L1Slice | SemaphoreOp
    target: Pages | Remote


@dataclass(frozen=True)
class Increment:
    """Starts an atomic addition to a semaphore."""

    target: Remote
    value: Amount


@dataclass(frozen=True)
class Barrier:
    """Blocks until this kernel's transfers of some kinds have arrived, or have at least left L1."""

    reads: bool = False
    writes: bool = False
    atomics: bool = False
    flushes: bool = False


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
    | Read
    | Write
    | Increment
    | Barrier
    | SemaphoreWait
    | SemaphoreSet
    | Configure
    | Convert
    | Handover
    | Slots
)
