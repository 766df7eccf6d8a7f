"""What a cycle model says about a program. Every family fills in the same values; `tilec.reports` shows them.

All times are in cycles of one clock, and all of them are modelled.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from itertools import accumulate
from typing import Any

from tilec.support.diagnostics import Position

SLICES_KEPT = 20_000
"""Of one unit in one launch."""


class Calibration(StrEnum):
    """How far the cycles can be trusted."""

    CALIBRATED = "calibrated"
    """Nearly all of the program's costs were measured on silicon, and the model was checked against other timings."""
    PARTLY_CALIBRATED = "partly calibrated"
    """The same, but more of the program's `costs` are derived or assumed."""
    INCOMPLETE = "incomplete"
    """A kernel does something that the IR does not show, and the cycles leave that out."""
    UNCALIBRATED = "uncalibrated"
    """The cycles follow published formulas or rates, and were not checked against whole kernels."""
    COUNTS_ONLY = "counts only"
    """The chip has no published timings, as Linx has none, so there are no cycles."""


class Basis(StrEnum):
    """How a cost is known."""

    MEASURED = "measured"
    """Timed on silicon, or fitted to such timings."""
    DERIVED = "derived"
    """Worked out from the vendor's documents, or counted in its code."""
    ASSUMED = "assumed"


@dataclass(frozen=True)
class Cost:
    """The cycles that go to one kind of work, on the core that does most of it. Units work at the same time."""

    name: str
    basis: Basis
    cycles: int


@dataclass(frozen=True)
class Stall:
    """The cycles for which `unit` waits at one source line."""

    position: Position | None
    unit: str
    reason: str
    """What it waits for, such as `pages in buffer %a`."""
    cycles: float


@dataclass(frozen=True)
class Roofline:
    """The work that a schedule does, against the most that the chip can do in a cycle."""

    macs: int
    dram_bytes: int
    macs_per_cycle: float
    dram_bytes_per_cycle: float

    @property
    def cycles(self) -> float:
        return max(self.macs / self.macs_per_cycle, self.dram_bytes / self.dram_bytes_per_cycle)


@dataclass(frozen=True)
class Allocation:
    """A stretch of a core's local memory."""

    name: str
    address: int
    size: int


@dataclass(frozen=True)
class LaunchEstimate:
    """One launch. Launches run one after another."""

    position: Position | None
    cycles: int
    bottleneck: str
    roofline: Roofline
    cores: Mapping[tuple[int, int], Mapping[str, float]] = field(default_factory=dict)
    """For each (row, column) in use, the fraction of the launch for which each of its units is busy."""
    memory: Sequence[Allocation] = ()
    memory_bytes: int = 0
    """The size of the local memory that `memory` maps."""


class Activity(StrEnum):
    BUSY = "busy"
    STALLED = "stalled"
    EXTRAPOLATED = "extrapolated"
    """More of the steady state that came before, which the model did not step through."""


@dataclass(frozen=True)
class Slice:
    name: str
    start: float
    cycles: float
    activity: Activity = Activity.BUSY
    position: Position | None = None


@dataclass(frozen=True)
class Track:
    """What one unit does, as slices in order that do not overlap."""

    group: str
    """What the unit belongs to, such as `core [0, 1]`."""
    name: str
    slices: Sequence[Slice]


@dataclass(frozen=True)
class Gauge:
    """A level that changes, such as the pages in a buffer, as (cycle, level) in order."""

    group: str
    name: str
    samples: Sequence[tuple[float, int]]


@dataclass(frozen=True)
class Timeline:
    tracks: Sequence[Track]
    gauges: Sequence[Gauge] = ()


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A program's modelled speed. With `Calibration.COUNTS_ONLY`, the times and the bottleneck are None."""

    target: str
    calibration: Calibration
    cycles: int | None = None
    clock_hertz: float | None = None
    bound_cycles: int | None = None
    """The roofline: the least that this much arithmetic and DRAM traffic could take. Never above `cycles`."""
    minimum: Roofline | None = field(default=None, repr=False)
    """The least work that any schedule must do, against the whole chip. A back end fills in the work that it does."""
    bottleneck: str | None = None
    """The unit that limits the program: a key of `utilisation`."""
    utilisation: Mapping[str, float] = field(default_factory=dict)
    """The fraction of the time for which each unit is busy, on the core where it is busiest."""
    stalls: Sequence[Stall] = field(default=(), repr=False)
    """Longest first."""
    costs: Sequence[Cost] = field(default=(), repr=False)
    """What the cycles rest on, largest first."""
    counts: Mapping[str, int] = field(default_factory=dict)
    """What executes: `launches`, `dram_read_bytes`, `dram_write_bytes` and `matmul_macs`, as in a run's stats."""
    ops: Mapping[str, int] = field(default_factory=dict, repr=False)
    """How often each op executes, where the model counts that."""
    notes: Sequence[str] = ()
    """What had to be assumed, or why something is missing."""
    launches: Sequence[LaunchEstimate] = field(default=(), repr=False)
    layers: Mapping[str, Mapping[str, int]] = field(default_factory=dict, repr=False)
    """The `counts` and any `cycles` of each module of a model, by its path, with those of the modules in it."""
    timeline: Callable[[], Timeline] | None = field(default=None, repr=False, compare=False)
    """Call it to trace the model. It is None if there are no times."""

    def __getstate__(self) -> dict[str, Any]:
        """The model itself cannot be pickled, so its timeline is traced first."""
        return vars(self) | {"timeline": self.timeline and partial(copy, self.timeline())}

    @property
    def minimum_cycles(self) -> int | None:
        """The roofline of the source program. Never above `bound_cycles`."""
        return None if self.minimum is None else math.ceil(self.minimum.cycles)

    @property
    def seconds(self) -> float | None:
        return None if self.cycles is None or self.clock_hertz is None else self.cycles / self.clock_hertz


def by_layer(launches: Iterable[tuple[Position | None, Mapping[str, int]]]) -> dict[str, Mapping[str, int]]:
    layers = defaultdict[str, Counter[str]](Counter)
    for position, counts in launches:
        if position and position.layer:
            for path in accumulate(position.layer.split("."), "{}.{}".format):
                layers[path].update({"launches": 1, **counts})
    return {path: dict(counts) for path, counts in layers.items()}


def in_sequence(
    estimate: Estimate, launches: Sequence[tuple[LaunchEstimate, Mapping[str, int]]], *peak: float
) -> Estimate:
    """Add what follows from its launches, each with its counts, and from the chip's `peak` rates in a `Roofline`."""
    roofs = [launch.roofline for launch, _ in launches]
    return replace(
        estimate,
        cycles=sum(launch.cycles for launch, _ in launches),
        bound_cycles=math.ceil(sum(roof.cycles for roof in roofs)),
        minimum=Roofline(sum(roof.macs for roof in roofs), sum(roof.dram_bytes for roof in roofs), *peak),
        bottleneck=estimate.bottleneck or busiest(estimate.utilisation),
        launches=[launch for launch, _ in launches],
        layers=by_layer((launch.position, {"cycles": launch.cycles, **work}) for launch, work in launches),
    )


def busiest(utilisation: Mapping[str, float]) -> str:
    return max(utilisation, key=utilisation.__getitem__)
