"""What cores share: DRAM, its banks, and the links of the two NoCs.

Traffic between two places is routed link by link. Traffic that is scattered over many banks is not: it blocks
itself in ways that the links' rates do not explain, so it runs at the rates that were measured for it.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Hashable, Iterable, Iterator, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from tilec.analysis.tensix.cycles.events import Transfer
from tilec.analysis.tensix.paging import Bank
from tilec.dialects.tensix import Core
from tilec.hardware.tensix import TensixChip
from tilec.hardware.tensix_floorplans import FLOORPLANS, Node

DRAM, NOC = "DRAM", "NoC"
_CROWDED = 0.25


class Resource:
    """Serves one batch of transfers at a time, in the order in which they come."""

    def __init__(self, unit: str) -> None:
        self.unit = unit
        self.free = 0.0
        self.users = set[Hashable]()
        """The components of threads that have used it."""
        self._skipping: list[tuple[float, float]] = []
        """A heap of the users' skips that are under way, as (end, share of this resource)."""
        self._reserved = 0.0
        """The sum of those shares."""

    def serve(self, now: float, cycles: float) -> float:
        """Queue `cycles` of work, and return when it is done."""
        start, skipping = max(now, self.free), self._skipping
        while skipping and skipping[0][0] <= start:
            self._reserved -= heappop(skipping)[1]
        # Skipped traffic is not played, so it slows this down in proportion, but at most to an equal share.
        self.free = start + cycles / max(1 - self._reserved, 1 / (len(skipping) + 1))
        return start + cycles

    def relief(self) -> float:
        """When half of the skips that crowd this resource will have ended. Infinity if none do."""
        if self._reserved < _CROWDED:
            return math.inf
        return statistics.median_high(end for end, _ in self._skipping)

    def skip(self, now: float, cycles: float, share: float) -> None:
        """One of the users jumps `cycles` ahead, during which it would have taken this `share`."""
        if len(self.users) == 1:
            self.free += cycles
        else:
            heappush(self._skipping, (now + cycles, share))
            self._reserved += share


Loads = list[tuple[Resource, float]]
"""The resources that a transfer needs, with the cycles of each that it takes."""


class Path(NamedTuple):
    latency: float
    loads: Loads
    recovery: float = 0
    """For how long after the last bytes a bank is not yet ready for another request."""


class Interconnect:
    def __init__(self, chip: TensixChip) -> None:
        self.chip, self.timing, self._plan = chip, chip.timing, FLOORPLANS[chip.timing.die].around(chip.grid)
        self._resources: dict[Hashable, Resource] = {}

    def path(self, transfer: Transfer, core: Core) -> Path:
        """For one of a batch of transfers."""
        banks, latency = transfer.reach.on(core) if transfer.reach else transfer.cores, transfer.route.latency
        loads = self._in_banks(transfer, banks) if transfer.reach else []
        in_dram = transfer.reach is not None and transfer.reach.in_dram
        if transfer.reach and len(banks) > 1:
            return Path(latency, loads + self._scattered(transfer, core) if in_dram else loads)
        here, noc = self._plan.of_core(core), transfer.lane.noc
        nodes = [
            self._plan.of_bank(at, noc) if isinstance(at, int) else self._plan.of_core(at) for at in banks
        ]
        if len(nodes) == 1 and not transfer.multicast:
            # A request and its answer make a lap of the torus between them, in each direction in which they move.
            saved = sum(
                lap for lap, one, other in zip(self._plan.size, here, nodes[0], strict=True) if one == other
            )
            latency = max(latency - saved * self.timing.hop_cycles, 0)
        recovery = bank_cycles(self.chip, transfer.size) - transfer.size / self.timing.dram.bytes_per_cycle
        return Path(latency, loads + self._routed(transfer, here, nodes), recovery * in_dram)

    def _in_banks(self, transfer: Transfer, banks: Sequence[Bank]) -> Loads:
        assert transfer.reach is not None
        if not transfer.reach.in_dram:
            ports = self._resource(NOC, transfer.lane.noc, transfer.reads, banks)
            return [(ports, transfer.size / transfer.route.bytes_per_cycle / len(banks))]
        cycles, chip = bank_cycles(self.chip, transfer.size), self.chip
        is_scattered_write = len(banks) > 1 and not transfer.reads
        overall = max(
            cycles / chip.dram_banks, is_scattered_write * transfer.size / max(self.timing.dram_write_rates)
        )
        own = [
            (self._resource(DRAM, bank), cycles / len(banks))
            for bank in banks
            if len(banks) < chip.dram_banks
        ]
        return [(self._resource(DRAM), overall), *own]

    def _scattered(self, transfer: Transfer, core: Core) -> Loads:
        """The slower NoC is limited by the links of the DRAM columns, and the faster by those of the core's too."""
        timing, noc, size = self.timing, transfer.lane.noc, transfer.size
        rates = timing.dram_read_rates if transfer.reads else timing.dram_write_rates
        if rates[noc] < max(rates):
            return [(self._resource(NOC, noc, "DRAM columns"), size / rates[noc])]
        column = self._resource(NOC, noc, "column", core[1]), size / timing.column_rate
        return (
            [(self._resource(DRAM, "rows", noc), size / rates[noc]), column] if transfer.reads else [column]
        )

    def _routed(self, transfer: Transfer, here: Node, nodes: Iterable[Node]) -> Loads:
        ends, noc = ((far, here) if transfer.reads else (here, far) for far in nodes), transfer.lane.noc
        links = {link: None for source, target in ends for link in self._links(source, target, noc)}
        cycles = transfer.size / max(transfer.route.bytes_per_cycle, self.timing.l1_write.bytes_per_cycle)
        return [(self._resource(NOC, noc, *link), cycles) for link in links]

    def _links(self, source: Node, target: Node, noc: int) -> Iterator[tuple[Hashable, Node]]:
        """NoC 0 goes right and then down, and NoC 1 up and then left. Both wrap."""
        at = list(source)
        for axis, step in ((1, 1), (0, 1)) if noc == 0 else ((0, -1), (1, -1)):
            while at[axis] != target[axis]:
                yield axis, (at[0], at[1])
                at[axis] = (at[axis] + step) % self._plan.size[axis]
        if source != target:
            yield "port", target

    def _resource(self, unit: str, *name: Hashable) -> Resource:
        if (key := (unit, *name)) not in self._resources:
            self._resources[key] = Resource(unit)
        return self._resources[key]


def bank_cycles(chip: TensixChip, size: int) -> float:
    """For a bank of DRAM to serve one request."""
    return max(size / chip.timing.dram.bytes_per_cycle, chip.timing.request_cycles)


def peak_dram_rate(chip: TensixChip) -> float:
    """Bytes a cycle with every bank busy."""
    return chip.dram_banks * chip.timing.dram.bytes_per_cycle
