"""A tensor's shards as regions of L1, for the time of a launch that lays buffers over them."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from tilec.analysis.footprints import pattern
from tilec.analysis.tensix.paging import Bank
from tilec.dialects.tensix import Core
from tilec.hardware.tensix import TensixChip
from tilec.interpreter.tensix.l1 import Region
from tilec.interpreter.tensix.memory import Origin, Runs
from tilec.interpreter.tensix.tensors import PagedTensor


class Shards:
    """Each is copied from the tensor when it is first wanted. If the launch writes, the copies are what counts."""

    def __init__(
        self, tensor: PagedTensor, chip: TensixChip, make: Callable[[Core], Region], origin: Origin
    ) -> None:
        """`origin` is that of the bytes which nothing had written."""
        self._tensor, self._make, self._origin = tensor, make, origin
        self._cores = tensor.paging.banks(chip)
        self._banks, self._offsets = tensor.paging.locate(np.arange(tensor.paging.pages), chip)
        self._regions: dict[Bank, Region] = {}

    def on(self, core: Bank) -> Region:
        """On a core with no shard, the bytes are there but belong to no page."""
        if (region := self._regions.get(core)) is None:
            assert isinstance(core, tuple)
            region = self._regions[core] = self._make(core)
            for pages, slots in self._pages_on(core):
                slots.store(self._tensor.fetch(pages, self._origin))
        return region

    def divide(self, far: Runs, near: Runs) -> Iterator[tuple[Runs, Runs]]:
        """Each run of a transfer of pages: where it is in a shard, and its near end."""
        run = pattern(far.pattern.size)
        for theirs, ours in zip(far.pattern.starts.tolist(), near.pattern.starts.tolist(), strict=True):
            page, byte = divmod(far.start + theirs, self._tensor.stride)
            region = self.on(self._cores[self._banks.item(page)])
            yield (
                Runs(region, self._offsets.item(page) + byte, run),
                Runs(near.memory, near.start + ours, run),
            )

    def store(self) -> None:
        """Copy them back."""
        for core in self._regions:
            for pages, slots in self._pages_on(core):
                self._tensor.restore(pages, slots.load(), self._origin)

    def _pages_on(self, core: Bank) -> Iterator[tuple[Runs, Runs]]:
        """Each run of pages that follow one another, in the tensor and in the shard."""
        pages = np.flatnonzero(self._banks == (self._cores.index(core) if core in self._cores else -1))
        stride, offsets = self._tensor.stride, self._offsets[pages]
        ends = np.flatnonzero((np.diff(pages) != 1) | (np.diff(offsets) != stride)) + 1
        for run in np.split(pages, ends) if pages.size else ():
            first, shape = run.item(0), pattern(run.size * stride)
            yield (
                Runs(self._tensor, first * stride, shape),
                Runs(self._regions[core], self._offsets.item(first), shape),
            )
