"""A tensor's shards as regions of L1, for the time of a launch that lays buffers over them."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from tilec.analysis.footprints import pattern
from tilec.analysis.tensix.layout import Bank
from tilec.dialects.tensix import Core
from tilec.hardware.formats import Array
from tilec.hardware.tensix import TensixChip
from tilec.interpreter.tensix.l1 import Region
from tilec.interpreter.tensix.memory import NEVER_WRITTEN, Runs
from tilec.interpreter.tensix.tensors import PagedTensor


class Shards:
    """Each is copied from the tensor when it is first wanted. If the launch writes, the copies are what counts."""

    def __init__(self, tensor: PagedTensor, chip: TensixChip, make: Callable[[Core], Region]) -> None:
        self._tensor, self._make = tensor, make
        self._cores = tensor.paging.banks(chip)
        self._banks, self._offsets = tensor.paging.locate(np.arange(tensor.pages), chip)
        self._regions: dict[Bank, Region] = {}

    def on(self, core: Bank) -> Region:
        """On a core with no shard, the bytes are there but belong to no page."""
        if (region := self._regions.get(core)) is None:
            assert isinstance(core, tuple)
            region = self._regions[core] = self._make(core)
            tensor, (pages, slots) = self._tensor, self._pages_on(core)
            marks = 0 if tensor.shadow is None else self._rows(tensor.shadow)[pages]
            self._rows(region.data)[slots] = self._rows(tensor.data)[pages]
            self._rows(region.shadow)[slots] = np.where(marks == NEVER_WRITTEN, region.origin, marks)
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
        tensor = self._tensor
        assert tensor.shadow is not None
        for core, region in self._regions.items():
            region.materialise(0, region.size)
            pages, slots = self._pages_on(core)
            marks = self._rows(region.shadow)[slots]
            self._rows(tensor.data)[pages] = self._rows(region.data)[slots]
            self._rows(tensor.shadow)[pages] = np.where(marks == region.origin, NEVER_WRITTEN, marks)

    def _pages_on(self, core: Bank) -> tuple[Array, Array]:
        """Their numbers in the tensor, and in the shard."""
        pages = np.flatnonzero(self._banks == (self._cores.index(core) if core in self._cores else -1))
        return pages, self._offsets[pages] // self._tensor.stride

    def _rows(self, store: bytearray) -> Array:
        return np.frombuffer(store, np.uint8).reshape(-1, self._tensor.stride)
