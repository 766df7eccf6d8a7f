"""Tiles that a kernel places itself. The IR keeps them apart, which is right unless one overwrites another."""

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
        window, (_, partition, offset) = tensor.recorded()
        rows, *free = (
            (count - 1) * stride for count, stride in zip(window.sizes, window.strides, strict=True)
        )
        top, bottom = (each // self.chip.quadrant_partitions for each in (partition, partition + rows))
        left, right = (
            self._starts[storage] + n * SIZES[tensor.dtype] for n in (offset, offset + sum(free) + 1)
        )
        owners, times = self._writes[storage.buffer][:, top : bottom + 1, left:right]
        if writes:
            owners[:], times[:] = storage.number, (now := self._now + 1)
            self._now, _ = now, self._first_writes.setdefault(storage, now)
        elif (
            others := owners[(owners != storage.number) & (times > self._first_writes.get(storage, 0))]
        ).size:
            raise Error(
                "this reads bytes that another tile at the same address has written",
                fix="give the two tiles addresses apart, or reach the bytes through one tile and its views",
                kind="address-overlap",
                notes=[
                    Note("the tile that is read is placed here", storage.position),
                    Note("the other is placed here", self._tiles[others[0]].position),
                ],
            )
