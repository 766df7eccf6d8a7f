"""The L1 of one core, one allocation at a time."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Operation

from tilec.analysis.footprints import Pattern
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import name_of
from tilec.analysis.tensix.layout import Memory
from tilec.analysis.tensix.races import History
from tilec.dialects import cb
from tilec.interpreter.tensix.memory import POISON, ByteMemory, Runs


class Allocation(NamedTuple):
    """The bytes of one buffer, of several that share them, or of a shard. `shadow` is theirs at first."""

    declaration: Memory
    address: int
    size: int
    shadow: int

    @property
    def filler(self) -> bytes:
        """The byte that it holds at first. Only the firmware's zeros are defined."""
        return POISON if self.shadow else bytes(1)


class Region:
    """An allocation on one core. A subclass says what its bytes are."""

    def __init__(self, allocation: Allocation) -> None:
        self.declaration, self.address, self.size, _ = allocation
        self.history: History | None = None

    @cached_property
    def name(self) -> str:
        return name_of(self.declaration)


class ByteRegion(Region, ByteMemory):
    def __init__(self, allocation: Allocation) -> None:
        super().__init__(allocation)
        self.data = bytearray(allocation.filler) * self.size
        self.shadow = bytearray([allocation.shadow]) * self.size


class Area(NamedTuple):
    """The bytes of one declaration, which start at `base` in their region."""

    region: Region
    memory: cb.BufferOp | cb.ScratchOp
    base: int
    size: int

    def locate(self, start: int, shape: Pattern, op: Operation) -> Runs:
        """Bytes that an op reaches with no window: in scratch, or on another core."""
        if shape.size < 1:
            raise transfers.no_bytes(op, shape.size)
        runs, base = Runs(self.region, start, shape), self.base
        if runs.low < base or runs.high > base + self.size:
            raise transfers.outside_memory(op, self.memory, runs.low - base, runs.high - base)
        return runs
