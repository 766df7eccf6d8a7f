"""How a tensor is cut into pages, and where each of them is in DRAM or L1."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from math import prod
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from xdsl.ir import Attribute, SSAValue

from tilec.dialects import tensix, tile
from tilec.hardware.tensix import TENSOR_FORMATS, TILE, Format, TensixChip
from tilec.support.diagnostics import Error
from tilec.support.rounding import ceil_div, round_up

Bank = int | tensix.Core
"""A bank of DRAM, or the L1 of a core."""
PageT = TypeVar("PageT", int, NDArray[np.int64])


@dataclass(frozen=True)
class Paging:
    """A page is a tile of a padded matrix, or a row, or as much of a row as lies in one shard.

    Pages are numbered in row-major order of the whole tensor, however they are placed.
    """

    format: Format
    tiled: bool
    shape: tuple[int, int, int]
    """The logical shape as (matrices, rows, columns)."""
    place: tile.Place

    @property
    def in_l1(self) -> bool:
        return self.place.space is tile.Space.L1

    @property
    def tiles(self) -> tuple[int, int]:
        """Tile rows and tile columns in one matrix."""
        return ceil_div(self.shape[1], TILE), ceil_div(self.shape[2], TILE)

    @cached_property
    def page_shape(self) -> tuple[int, int]:
        """The rows and columns of elements in a page."""
        sharding = self.place.sharding
        return (TILE, TILE) if self.tiled else (1, sharding.shape[1] if sharding else self.shape[2])

    @cached_property
    def grid(self) -> tuple[int, int]:
        """The pages down and across the tensor."""
        (matrices, rows, columns), (height, width) = self.shape, self.page_shape
        return matrices * ceil_div(rows, height), ceil_div(columns, width)

    @cached_property
    def shard_grid(self) -> tuple[int, int]:
        """The pages down and across a shard, which holds them in row-major order."""
        assert self.place.sharding is not None
        (rows, columns), (height, width) = self.place.sharding.shape, self.page_shape
        return rows // height, columns // width

    @property
    def pages(self) -> int:
        return prod(self.grid)

    @property
    def elements(self) -> int:
        return prod(self.shape)

    @property
    def page_bytes(self) -> int:
        return self.format.tile_bytes if self.tiled else self.page_shape[1] * self.format.bits // 8

    def alignment(self, chip: TensixChip) -> int:
        """Pages start on multiples of this, and the two ends of a read must agree modulo it."""
        return chip.l1_alignment if self.in_l1 else chip.dram_alignment

    def page_stride(self, chip: TensixChip) -> int:
        """Bytes from one page to the next in a bank. A transfer may run on into the padding."""
        return round_up(self.page_bytes, self.alignment(chip))

    def banks(self, chip: TensixChip) -> Sequence[Bank]:
        """What holds the pages: each shard's bank, or all that the chip has."""
        if (sharding := self.place.sharding) is None:
            return (
                list(product(range(chip.grid[0]), range(chip.grid[1])))
                if self.in_l1
                else range(chip.dram_banks)
            )
        cores = sharding.holders(self.grid[0] * self.page_shape[0], self.shape[2])
        return cores if self.in_l1 else [bank for _, bank in cores]

    def _interleaving(self, chip: TensixChip) -> int:
        return chip.cores if self.in_l1 else chip.dram_banks

    def bank_bytes(self, chip: TensixChip) -> int:
        """What the tensor takes of each of its banks."""
        if self.place.sharding is None:
            return ceil_div(self.pages, self._interleaving(chip)) * self.page_stride(chip)
        return prod(self.shard_grid) * self.page_stride(chip)

    def locate(self, page: PageT, chip: TensixChip) -> tuple[PageT, PageT]:
        """A page's position in `banks`, and its offset from the tensor's address there."""
        if self.place.sharding is None:
            banks = self._interleaving(chip)
            return page % banks, page // banks * self.page_stride(chip)
        (down, across), width = self.shard_grid, self.grid[1]
        row, column = page // width, page % width
        shard = row // down * ceil_div(width, across) + column // across
        return shard, (row % down * across + column % across) * self.page_stride(chip)

    def page_at(self, bank: int, offset: int, chip: TensixChip) -> tuple[int, int] | None:
        """The inverse of `locate`, as a page and a byte in it. None where the bank holds no page."""
        slot, byte = divmod(offset, self.page_stride(chip))
        if not 0 <= offset < self.bank_bytes(chip):
            return None
        if self.place.sharding is None:
            page = slot * self._interleaving(chip) + bank
        else:
            (down, across), width = self.shard_grid, self.grid[1]
            shard_row, shard_column = divmod(bank, ceil_div(width, across))
            if (column := shard_column * across + slot % across) >= width:
                return None
            page = (shard_row * down + slot // across) * width + column
        return (page, byte) if page < self.pages else None


@lru_cache(maxsize=1024)
def paging_of_type(type: Attribute) -> Paging:
    *batch, rows, columns = (1, 1, *tile.shape_of(type))
    layout = tile.layout_of(type)
    name = (layout and layout.block_format) or str(tile.element_of(type))
    if name not in TENSOR_FORMATS:
        raise Error(f"Tensix memory cannot hold {name}", fix=f"use one of {', '.join(TENSOR_FORMATS)}")
    return Paging(TENSOR_FORMATS[name], layout is not None, (prod(batch), rows, columns), tile.place_of(type))


def paging_of(tensor: SSAValue) -> Paging:
    """The pages that NoC ops on `tensor` count. A view has the pages of the tensor under it."""
    return paging_of_type(tile.storage_of(tensor).type)
