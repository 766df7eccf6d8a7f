"""What a kernel does on one core, as far as time goes: sizes and costs, but no data and no addresses.

Events compare by identity, and cores that behave alike share them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Operation

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.cycles.banks import Reach
from tilec.dialects.cb import BufferOp
from tilec.dialects.noc import SemaphoreOp
from tilec.dialects.tensix import Core
from tilec.hardware.tensix_timing import Route
from tilec.support.rounding import ceil_div


class Port(NamedTuple):
    """The producing or the consuming side of a buffer or a semaphore. Core None is the kernel's own."""

    channel: BufferOp | SemaphoreOp
    core: Core | None
    produces: bool

    @property
    def opposite(self) -> Port:
        return Port(self.channel, self.core, not self.produces)


Totals = Mapping[Port | str, int]
"""How much passes through each port, and the counts that `Estimate.counts` reports."""


@dataclass(eq=False)
class Event:
    op: Operation

    @property
    def totals(self) -> Totals:
        return {}


Trace = tuple[Event, ...]


@dataclass(eq=False)
class Repeat(Event):
    count: int
    body: Trace

    @cached_property
    def each(self) -> Totals:
        return totals_of(self.body)

    @property
    def totals(self) -> Totals:
        return {key: amount * self.count for key, amount in self.each.items()}


@dataclass(eq=False)
class Queue(Event):
    buffer: BufferOp
    pages: int
    is_back: bool


class Claim(Queue):
    """A reserve or a wait."""


class Release(Queue):
    """A push or a pop."""

    @property
    def totals(self) -> Totals:
        return {Port(self.buffer, None, self.is_back): self.pages}


@dataclass(eq=False)
class Local(Event):
    """A reader's or a writer's own loads and stores."""

    cycles: int


class Lane(NamedTuple):
    """What a barrier can tell transfers apart by."""

    noc: int
    posted: bool
    transaction: int | None


@dataclass(eq=False)
class Transfer(Event):
    """`count` transfers of `size` bytes each, to or from a tensor's banks or other `cores`."""

    reads: bool
    route: Route
    lane: Lane
    count: int
    size: int
    reach: Reach | None = None
    deepest: int = 0
    """The most of these transfers that fall on one bank."""
    cores: tuple[Core, ...] = ()
    multicast: bool = False

    @property
    def totals(self) -> Totals:
        name = "dram_read_bytes" if self.reads else "dram_write_bytes"
        return {name: self.count * self.size} if self.reach and self.reach.in_dram else {}


@dataclass(eq=False)
class Barrier(Event):
    kinds: fx.Barrier
    lane: Lane


@dataclass(eq=False)
class Signal(Event):
    """Adds `change` to a semaphore of some cores, or sets it to that number or to a local semaphore's value."""

    route: Route
    lane: Lane
    semaphore: SemaphoreOp
    cores: tuple[Core, ...]
    change: int | SemaphoreOp
    adds: bool

    @property
    def totals(self) -> Totals:
        amount = self.change if self.adds and isinstance(self.change, int) else 1
        return {Port(self.semaphore, core, True): amount for core in self.cores}


@dataclass(eq=False)
class SemaphoreSet(Event):
    semaphore: SemaphoreOp
    value: int
    adds: bool = False

    @property
    def totals(self) -> Totals:
        return {Port(self.semaphore, None, True): max(self.value, 0) * self.adds}


@dataclass(eq=False)
class SemaphoreWait(Event):
    semaphore: SemaphoreOp
    value: int
    exact: bool
    signals: int
    """What each iteration consumes, for the balance equations: so many increments, or one copy."""

    @property
    def totals(self) -> Totals:
        return {Port(self.semaphore, None, False): self.signals}


@dataclass(eq=False)
class Math(Event):
    """Work for the math thread. With an `unpack` above 0, the unpack thread feeds it and keeps step."""

    unpack: int
    math: int
    macs: int = 0

    @property
    def totals(self) -> Totals:
        return {"matmul_macs": self.macs}


@dataclass(eq=False)
class Pack(Event):
    cycles: int


class Issued(Pack):
    """Work of the pack thread that moves nothing to L1."""


@dataclass(eq=False)
class Accumulate(Event):
    """From now on the packer adds to what is in L1, or no longer does."""

    enabled: bool


@dataclass(eq=False)
class Handover(Event):
    step: fx.Handover


def totals_of(trace: Iterable[Event]) -> Counter[Port | str]:
    totals = Counter[Port | str]()
    for event in trace:
        totals.update(event.totals)
    return totals


def repeated(op: Operation, count: int, body: Trace) -> Trace:
    """`body`, `count` times over, with as few levels of loop as it needs."""
    if count <= 1 or not body:
        return body * count
    if len(body) == 1 and isinstance(inner := body[0], Repeat):
        return (Repeat(op, count * inner.count, inner.body),)
    # A loop of transfers with no barrier never reaches a steady state, so it is merged into one batch.
    if all(isinstance(event, Transfer | Local) for event in body):
        return tuple(_batch(event, count) for event in body)
    return (Repeat(op, count, body),)


def _batch(event: Event, times: int) -> Event:
    if isinstance(event, Local):
        return replace(event, cycles=event.cycles * times)
    assert isinstance(event, Transfer)
    count = event.count * times
    deepest = max(event.deepest, ceil_div(count, event.reach.width)) if event.reach else 0
    return replace(event, count=count, deepest=deepest)
