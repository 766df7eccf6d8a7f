"""A compute kernel is three threads, which each run the whole kernel and keep only their own calls.

The unpacker waits on buffers, reads them and pops them. The packer reserves, writes and pushes. Math touches no
memory, but hands what the unpacker has fed it on to the packer with each section of DST. Nothing else orders them,
so the unpacker can run ahead of a pack that comes before it in the kernel.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from enum import Enum, auto

from xdsl.ir import Operation

from tilec.analysis.clocks import Clock, Components, Stamp
from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.signals import Processor
from tilec.dialects import cb, tensix
from tilec.dialects.kernel import Engine


class Link(Enum):
    """A step by which the packer comes to follow the unpacker."""

    FEED = auto()
    COMMIT = auto()
    WAIT = auto()
    MAILBOX = auto()
    """The unpacker reads a word, and sends it to the other two."""


def is_packers(effect: fx.Queue | fx.Touch) -> bool:
    return effect.is_back if isinstance(effect, fx.Queue) else effect.writes


def links_of(op: Operation, effects: Sequence[fx.Effect]) -> list[Link]:
    """For an op of a compute kernel. They come after its reads, and before its writes."""
    if isinstance(op, cb.ReadEntryOp | tensix.ReadTileValueOp):
        return [Link.MAILBOX]
    if not isinstance(op, tensix.ComputeOp):
        return []
    feeds = any(isinstance(effect, fx.Touch) and not effect.writes for effect in effects)
    steps = {
        Link.FEED: feeds,
        Link.COMMIT: fx.Handover.COMMIT in effects,
        Link.WAIT: fx.Handover.WAIT in effects,
    }
    return [link for link, is_there in steps.items() if is_there]


class ThreadClocks:
    """For a reader or a writer, both are its one clock."""

    def __init__(self, kernel: tensix.KernelOp, core: tensix.Core, components: Components) -> None:
        names = ("unpacker", "packer") if kernel.engine is Engine.COMPUTE else ("",)
        clocks = [Clock(Processor(kernel, core, name), components) for name in names]
        self.unpacker, self.packer = clocks[0], clocks[-1]
        self._fed: Stamp | None = None
        self._committed: deque[Stamp | None] = deque()

    def follow(self, link: Link) -> None:
        if link is Link.FEED:
            self._fed = self.unpacker.publish()
        elif link is Link.COMMIT:
            self._committed.append(self._fed)
        elif link is Link.MAILBOX:
            self.packer.merge(self.unpacker.publish())
        elif self._committed and (stamp := self._committed.popleft()):
            self.packer.merge(stamp)
