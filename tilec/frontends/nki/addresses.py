"""Tiles that a kernel places itself. The IR keeps them apart, which is right unless one overwrites another."""

from collections.abc import Generator
from contextlib import contextmanager

import numpy as np

from tilec.frontends.nki.tensor import NkiTensor
from tilec.frontends.nki.trace import SIZES, MemoryRegion, Storage
from tilec.hardware.nki import NeuronCore
from tilec.support.diagnostics import Error, Note


class Addresses:
    """Which tile last wrote each byte of each quadrant, and when."""

    def __init__(self, chip: NeuronCore) -> None:
        self.chip, self._now = chip, 0
        self._starts: dict[Storage, int] = {}
        self._first_writes: dict[Storage, int] = {}
        self._tiles: dict[int, Storage] = {}
        self._uses: list[tuple[NkiTensor, bool]] = []
        sizes = {
            MemoryRegion.sbuf: chip.sbuf_bytes,
            MemoryRegion.psum: chip.psum_banks * chip.psum_bank_bytes,
        }
        quadrants = chip.partitions // chip.quadrant_partitions
        self._writes = {buffer: np.zeros((2, quadrants, size), np.int32) for buffer, size in sizes.items()}

    def place(self, storage: Storage, start: int) -> None:
        if not 0 <= start <= (room := self._writes[storage.buffer].shape[-1]) - storage.row_bytes:
            raise Error(
                f"this tile takes bytes {start} to {start + storage.row_bytes - 1} of each partition, "
                f"but {storage.buffer.upper()} has {room} on {self.chip.name}",
                fix="give it a lower address",
                kind=f"{storage.buffer}-overflow",
            )
        self._starts[storage], self._tiles[storage.number] = start, storage

    def use(self, tensor: NkiTensor, writes: bool) -> None:
        if (storage := tensor.storage) not in self._starts or tensor.indirection:
            return
        self._uses.append((tensor, writes))
        window, (_, partition, offset) = tensor.recorded()
        rows, *free = (
            (count - 1) * stride for count, stride in zip(window.sizes, window.strides, strict=True)
        )
        side = self.chip.quadrant_partitions
        left, right = (
            self._starts[storage] + n * SIZES[tensor.dtype] for n in (offset, offset + sum(free) + 1)
        )
        owners, times = self._writes[storage.buffer][
            :, partition // side : (partition + rows) // side + 1, left:right
        ]
        is_lost = (owners != storage.number) & (times > self._first_writes.get(storage, 0))
        if writes:
            self._now += 1
            is_new = self._first_writes.setdefault(storage, self._now) == self._now
            # What a write with gaps leaves of another tile's bytes belongs to neither.
            end, is_dense = partition + rows + 1, tensor.size == (rows + 1) * (sum(free) + 1)
            covers = is_dense and partition % side == 0 and (end % side == 0 or end == storage.shape[0])
            owners[:], times[:] = (
                storage.number if covers or is_new else np.where(is_lost, 0, storage.number),
                self._now,
            )
        elif is_lost.any():
            others = filter(None, map(self._tiles.get, owners[is_lost][:1]))
            raise Error(
                "this reads bytes that another tile at the same address has written",
                fix="give the two tiles addresses apart, or reach the bytes through one tile and its views",
                kind="address-overlap",
                notes=[Note("a tile is placed here", each.position) for each in (storage, *others)],
            )

    @contextmanager
    def repeating(self) -> Generator[None]:
        """Around the body of a loop on the chip, whose next iteration finds what this one left."""
        start = len(self._uses)
        yield
        for use in self._uses[start:]:
            self.use(*use)
