"""What cores share: DRAM, its banks, and the links of the two NoCs."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from heapq import heappop, heappush

from tilec.analysis.tensix.cycles.events import Transfer
from tilec.dialects.tensix import Core
from tilec.hardware.tensix import TensixChip

DRAM, NOC = "DRAM", "NoC"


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

    def skip(self, now: float, cycles: float, share: float) -> None:
        """One of the users jumps `cycles` ahead, during which it would have taken this `share`."""
        if len(self.users) == 1:
            self.free += cycles
        else:
            heappush(self._skipping, (now + cycles, share))
            self._reserved += share


Path = list[tuple[Resource, float]]
"""The resources that a transfer needs, with the cycles of each that a byte takes."""


class Interconnect:
    def __init__(self, chip: TensixChip) -> None:
        self.chip = chip
        self._resources: dict[Hashable, Resource] = {}

    def path(self, transfer: Transfer, core: Core, noc: int) -> Path:
        if transfer.banks:
            return self._dram_path(transfer, core, noc)
        ends = ((far, core) if transfer.reads else (core, far) for far in transfer.cores)
        links = {link: None for source, target in ends for link in self._links(source, target, noc)}
        per_byte = 1 / max(transfer.route.bytes_per_cycle, self.chip.timing.l1_write.bytes_per_cycle)
        return [(self._resource(NOC, noc, *link), per_byte) for link in links]

    def _dram_path(self, transfer: Transfer, core: Core, noc: int) -> Path:
        timing, banks = self.chip.timing, transfer.banks
        rates = timing.dram_read_rates if transfer.reads else timing.dram_write_rates
        all_banks = len(banks) * timing.dram.bytes_per_cycle
        path = [(self._resource(DRAM), 1 / min(max(rates), peak_dram_rate(self.chip)))]
        if len(banks) < self.chip.dram_banks:
            path += [(self._resource(DRAM, bank), 1 / all_banks) for bank in banks]
        # The slower NoC is limited by the links of the DRAM columns, and the faster by those of the core's column.
        if rates[noc] < max(rates):
            return [*path, (self._resource(NOC, noc, "DRAM columns"), 1 / rates[noc])]
        return [*path, (self._resource(NOC, noc, "column", core[1]), 1 / timing.column_rate)]

    def _links(self, source: Core, target: Core, noc: int) -> Iterator[tuple[Hashable, Core]]:
        """NoC 0 goes right and then down, and NoC 1 up and then left. Both wrap."""
        at = list(source)
        for axis, step in ((1, 1), (0, 1)) if noc == 0 else ((0, -1), (1, -1)):
            while at[axis] != target[axis] % self.chip.grid[axis]:
                yield axis, (at[0], at[1])
                at[axis] = (at[axis] + step) % self.chip.grid[axis]
        if source != target:
            yield "port", target

    def _resource(self, unit: str, *name: Hashable) -> Resource:
        if (key := (unit, *name)) not in self._resources:
            self._resources[key] = Resource(unit)
        return self._resources[key]


def peak_dram_rate(chip: TensixChip) -> float:
    """Bytes a cycle with every bank busy."""
    return chip.dram_banks * chip.timing.dram.bytes_per_cycle
