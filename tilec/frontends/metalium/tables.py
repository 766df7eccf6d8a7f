"""Constant tables, which a trace may depend on: where their bytes are, and which of them kernels hand on in buffers."""

from __future__ import annotations

import struct
from collections.abc import Iterable

from tilec.analysis.tensix.paging import paging_of_type
from tilec.dialects.tensix import Core
from tilec.frontends.metalium import release
from tilec.frontends.metalium.launches import Tensor
from tilec.frontends.metalium.tensors import type_of
from tilec.hardware.tensix import TensixChip


class Tables:
    def __init__(self, tensors: Iterable[Tensor], chip: TensixChip) -> None:
        self._mock = release.MOCKS[chip.name]
        self.bytes: dict[tuple[int, int], bytes] = {}
        """By a node of the NoC and an address there, or by a buffer of a node and an offset in its stream of pages."""
        for tensor in (tensor for tensor in tensors if tensor.contents):
            paging, size = paging_of_type(type_of(tensor)), tensor.page_bytes
            nodes = [self._node(bank) for bank in paging.banks(chip)]
            for page in range(paging.pages):
                bank, offset = paging.locate(page, chip)
                padded = tensor.contents[page * size :][:size].ljust(paging.page_stride(chip), b"\0")
                self.bytes[nodes[bank], tensor.address + offset] = padded

    def _node(self, bank: int | Core) -> int:
        x, y = (
            (bank, release.DRAM_ROW)
            if isinstance(bank, int)
            else (self._mock.xs[bank[1]], self._mock.ys[bank[0]])
        )
        return x | y << 6

    def add_pushed(self, core: Core, buffer: int, offset: int, word: int) -> None:
        self.bytes[self._node(core) | (buffer + 1) << 12, offset] = word.to_bytes(4, "little")

    def packed(self) -> bytes:
        return b"".join(
            struct.pack("<3I", *key, len(data)) + data for key, data in self.bytes.items()
        ) + bytes(12)
