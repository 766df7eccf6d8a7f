"""Where things are: a tensor's pages in DRAM or L1, and a program's buffers in L1."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count, pairwise, product
from math import prod
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects import func
from xdsl.ir import Attribute, Operation, SSAValue

from tilec.analysis.tensix.faults import Fault, name_of
from tilec.dialects import cb, noc, tensix, tile
from tilec.dialects.tile.dispatch import host_ops
from tilec.hardware.tensix import TENSOR_FORMATS, TILE, Format, TensixChip
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Error, Note, located
from tilec.support.rounding import ceil_div, round_up

Memory = cb.BufferOp | cb.ScratchOp
Bank = int | tensix.Core
"""A bank of DRAM, or the L1 of a core."""
PageT = TypeVar("PageT", int, NDArray[np.int64])


@dataclass(frozen=True)
class Paging:
    """How a tensor is cut into pages, and where each of them is.

    A page is a tile of a padded matrix, or a row, or as much of a row as lies in one shard.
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


def check_dram(function: func.FuncOp, chip: TensixChip) -> None:
    """Check that the tensors which are alive together fit in DRAM, padding included."""
    used = 0
    for event in (*function.args, *(op for op, _ in host_ops(function))):
        if isinstance(event, tile.FreeOp):
            used -= paging_of(event.tensor).bank_bytes(chip)
        elif isinstance(event, SSAValue | tile.AllocOp | tile.ConstantOp):
            tensor = SSAValue.get(event)
            with located(tensor):
                needed, free = paging_of(tensor).bank_bytes(chip), chip.dram_bank_bytes - used
                if needed > free:
                    raise Fault.DRAM_OVERFLOW(
                        f"{tensor.type} needs {needed:,} bytes in each of the {chip.dram_banks} DRAM banks of "
                        f"{chip.name}, but {free:,} of {chip.dram_bank_bytes:,} are free",
                        None,
                        "use smaller tensors or a narrower format",
                    )
            used += needed


@dataclass(frozen=True)
class Placement:
    index: int
    address: int


def place_memories(program: tensix.ProgramOp, chip: TensixChip) -> dict[Memory, Placement]:
    """The index and L1 address of every buffer. Those with no address stack up in order, as in Metalium."""
    memories = program.memories
    taken = {memory.index for memory in memories}
    free = (index for index in count() if index not in taken)
    placed: dict[Memory, Placement] = {}
    top = chip.l1_base
    for memory in memories:
        if (owner := owner_of(memory)) is not memory:
            address = placed[owner].address
        else:
            address = round_up(top, chip.dram_alignment) if memory.address is None else memory.address
            top = max(top, address + memory.size)
        placed[memory] = Placement(next(free) if memory.index is None else memory.index, address)
    _check_indices(placed, chip)
    _check_addresses(
        {memory: at.address for memory, at in placed.items() if owner_of(memory) is memory}, chip
    )
    return placed


def owner_of(memory: Memory) -> Memory:
    """The declaration that owns the bytes of `memory`, which may share them."""
    return cb.buffer_of(memory.shares) if isinstance(memory, cb.BufferOp) and memory.shares else memory


def tensors_of(kernel: tensix.KernelOp) -> list[SSAValue]:
    """The tensors whose addresses `kernel` needs, in order of appearance."""
    ops = ops_in(kernel, Operation)
    named = [op.value for op in ops if isinstance(op, tensix.AddressArgOp)]
    return list(dict.fromkeys(named + [op.tensor for op in ops if isinstance(op, noc.PageOp)]))


def argument_words(kernel: tensix.KernelOp) -> int:
    """The runtime arguments that `kernel` takes on each core."""
    ops = list(kernel.body.ops)
    words = len(tensors_of(kernel)) + sum(isinstance(op, tensix.RuntimeArgOp) for op in ops)
    return words + sum(max(map(len, op.value)) for op in ops if isinstance(op, tensix.ArrayArgOp))


def check_resources(program: tensix.ProgramOp, chip: TensixChip) -> None:
    """Check that the chip has the semaphores and the room for arguments that `program` asks for."""
    if len(semaphores := program.semaphores) > chip.semaphores:
        message = f"the program has {len(semaphores)} semaphores, but a core has {chip.semaphores}"
        raise Fault.OUT_OF_RESOURCES(message, semaphores[chip.semaphores], "reuse semaphores")
    for kernel in program.kernels:
        if (words := argument_words(kernel)) > chip.runtime_arguments:
            message = f"the kernel takes {words} runtime arguments, but the limit is {chip.runtime_arguments}"
            raise Fault.OUT_OF_RESOURCES(message, kernel, "read long tables from DRAM")


def _check_indices(placed: dict[Memory, Placement], chip: TensixChip) -> None:
    owners: dict[int, Memory] = {}
    for memory, at in placed.items():
        if at.index >= chip.circular_buffers:
            message = (
                f"{name_of(memory)} has index {at.index}, but a core has {chip.circular_buffers} buffers"
            )
            raise Fault.OUT_OF_RESOURCES(message, memory)
        if (first := owners.setdefault(at.index, memory)) is not memory:
            raise Fault.OUT_OF_RESOURCES(f"index {at.index} already belongs to {name_of(first)}", memory)
        if isinstance(memory, cb.BufferOp) and memory.pages > chip.buffer_pages:
            message = f"{name_of(memory)} has {memory.pages} pages, but the limit is {chip.buffer_pages}"
            raise Fault.OUT_OF_RESOURCES(message, memory, "use fewer and larger pages")


def _check_addresses(addresses: dict[Memory, int], chip: TensixChip) -> None:
    ordered = sorted(addresses, key=addresses.__getitem__)
    for memory in ordered:
        if addresses[memory] % chip.l1_alignment:
            message = f"address {addresses[memory]} is not a multiple of {chip.l1_alignment}"
            raise Fault.MISALIGNED(message, memory)
        if addresses[memory] < chip.l1_base:
            message = f"address {addresses[memory]} belongs to the firmware, which ends at {chip.l1_base}"
            raise Fault.L1_OVERFLOW(message, memory, "leave the address out")
    for lower, upper in pairwise(ordered):
        if (end := addresses[lower] + lower.size) > addresses[upper]:
            message = f"{name_of(upper)} starts at {addresses[upper]}, but {name_of(lower)} ends at {end}"
            raise Fault.L1_OVERFLOW(
                message, upper, "leave the addresses out, or say `shares` if this is meant"
            )
    if ordered and (end := addresses[ordered[-1]] + ordered[-1].size) > chip.l1_bytes:
        raise Fault.L1_OVERFLOW(
            f"the buffers end at byte {end:,}, but L1 on {chip.name} has {chip.l1_bytes:,}, "
            f"of which {chip.l1_capacity:,} are free",
            ordered[-1].parent_op(),
            f"free {end - chip.l1_bytes:,} bytes, with fewer pages or smaller blocks",
            [Note(f"{name_of(memory)} takes {memory.size:,} bytes", memory) for memory in ordered],
        )
