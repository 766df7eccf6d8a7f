"""Where things are: a tensor's pages in DRAM or L1, and a program's buffers in L1."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations, count, product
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
DeclarationT = TypeVar("DeclarationT", bound=Memory | noc.SemaphoreOp)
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


def _tensor_events(function: func.FuncOp) -> Iterator[tuple[SSAValue, int] | tensix.ProgramOp]:
    """In order: each tensor with 1 where it comes to be and -1 where it is freed, and the launches between."""
    yield from ((argument, 1) for argument in function.args)
    for op, _ in host_ops(function):
        if isinstance(op, tile.FreeOp):
            yield op.tensor, -1
        elif isinstance(op, tile.AllocOp | tile.ConstantOp):
            yield op.result, 1
        elif isinstance(op, tensix.ProgramOp):
            yield op


def check_tensors(function: func.FuncOp, chip: TensixChip) -> None:
    """Check that the tensors which are alive together fit, padding included: in L1, beside each launch's buffers.

    As in ttnn, a tensor has one address in all the banks of its memory, so it takes room even where it has no page.
    """
    taken: dict[bool, dict[SSAValue, int]] = {False: {}, True: {}}
    for event in _tensor_events(function):
        if isinstance(event, tensix.ProgramOp):
            if taken[True]:
                _check_l1(place_memories(event, chip), chip, taken[True])
            continue
        tensor = tile.storage_of(event[0])
        with located(tensor):
            alive = taken[(paging := paging_of(tensor)).in_l1]
            if event[1] < 0:
                alive.pop(tensor, None)
            else:
                alive[tensor] = _room_for(tensor, paging, sum(alive.values()), chip)


def _room_for(tensor: SSAValue, paging: Paging, used: int, chip: TensixChip) -> int:
    if sharding := paging.place.sharding:
        rows, columns = chip.grid if paging.in_l1 else (1, chip.dram_banks)
        if any(row >= rows or column >= columns for row, column in sharding.cores):
            has = f"a grid of {rows}x{columns} cores" if paging.in_l1 else f"{columns} DRAM banks"
            raise Fault.NO_SUCH_CORE(f"this is sharded on {sharding.cores}, but {chip.name} has {has}", None)
    needed = round_up(paging.bank_bytes(chip), chip.dram_alignment)
    if paging.in_l1:
        fault, room, where = Fault.L1_OVERFLOW, chip.l1_capacity, "the L1 of each core"
    else:
        fault, room = Fault.DRAM_OVERFLOW, chip.dram_bank_bytes
        where = f"each of the {chip.dram_banks} DRAM banks"
    if needed > room - used:
        raise fault(
            f"{tensor.type} needs {needed:,} bytes in {where} of {chip.name}, "
            f"but {room - used:,} of {room:,} are free",
            None,
            "use smaller tensors or a narrower format",
        )
    return needed


@dataclass(frozen=True)
class Placement:
    index: int | None
    """None for a scratch that only names bytes."""
    address: int
    """For a shard, or the firmware's zeros, only this number's alignment is real."""


def place_memories(
    program: tensix.ProgramOp, chip: TensixChip, restack: bool = False
) -> dict[Memory, Placement]:
    """The index and L1 address of every buffer. They stack up in order, as in Metalium.

    One that has an address keeps it, unless `restack`.
    """
    memories = program.memories
    indices = _numbered({it: it.index for it in memories if isinstance(it, cb.BufferOp) or not it.is_alias})
    placed: dict[Memory, Placement] = {}
    tops: dict[tensix.Cores, int] = {}
    beyond = round_up(chip.l1_bytes, chip.dram_alignment)
    for memory in memories:
        if (owner := owner_of(memory)) is not memory:
            address = placed[owner].address - start_of(owner) + start_of(memory)
        elif not _has_own_l1(memory):
            address = beyond + memory.offset
            beyond += round_up(owned_bytes(memory, chip), chip.dram_alignment)
        else:
            cores = tensix.cores_of(memory)
            top = max((end for others, end in tops.items() if others.meets(cores)), default=chip.l1_base)
            address = (
                round_up(top, chip.dram_alignment) if memory.address is None or restack else memory.address
            )
            tops[cores] = max(top, address + memory.size)
        placed[memory] = Placement(indices.get(memory), address)
    _check_indices(indices, chip)
    _check_addresses(placed, chip)
    _check_l1(placed, chip, {})
    return placed


def number_semaphores(program: tensix.ProgramOp) -> dict[noc.SemaphoreOp, int]:
    return _numbered(dict.fromkeys(program.semaphores))


def _numbered(given: Mapping[DeclarationT, int | None]) -> dict[DeclarationT, int]:
    """Each declaration that has no number takes the lowest that is free on all its cores."""
    numbers = {op: number for op, number in given.items() if number is not None}
    cores = {op: tensix.cores_of(op) for op in given}
    for op in (op for op in given if op not in numbers):
        taken = {number for other, number in numbers.items() if cores[other].meets(cores[op])}
        numbers[op] = next(number for number in count() if number not in taken)
    return {op: numbers[op] for op in given}


def _has_own_l1(memory: Memory) -> bool:
    return not memory.is_alias if isinstance(memory, cb.ScratchOp) else memory.shares is memory.over is None


def owned_bytes(owner: Memory, chip: TensixChip) -> int:
    """How many bytes an owner stands for."""
    return owner.size if owner.over is None else paging_of(owner.over).bank_bytes(chip)


def _unshared(memory: Memory) -> Memory:
    while memory.shares is not None:
        memory = cb.buffer_of(memory.shares)
    return memory


def tensor_under(memory: Memory) -> SSAValue | None:
    """The tensor whose shards `memory` lies over."""
    return _unshared(memory).over


def owner_of(memory: Memory) -> Memory:
    """The declaration that stands for all with the bytes of `memory`: what it shares, or the first over its tensor."""
    if (tensor := (memory := _unshared(memory)).over) is None:
        return memory
    assert memory.parent is not None
    return next(op for op in memory.parent.ops if isinstance(op, Memory) and op.over is tensor)


def start_of(memory: Memory) -> int:
    """Where `memory` starts among the bytes that its owner stands for."""
    return _unshared(memory).offset


def aliased_in(program: tensix.ProgramOp) -> set[Memory]:
    """The owners of the bytes that the windows of one buffer do not guard."""
    return {owner_of(it) for it in program.memories if it.shares is not None or it.over is not None}


def tensors_of(kernel: tensix.KernelOp) -> list[SSAValue]:
    """The tensors whose addresses `kernel` needs, in order of appearance."""
    ops = ops_in(kernel, Operation)
    named = [op.value for op in ops if isinstance(op, tensix.AddressArgOp)]
    paged = [op.tensor for op in ops if isinstance(op, noc.PageOp)]
    scratch = (it for it in kernel.program.memories if isinstance(it, cb.ScratchOp) and it.over is not None)
    under = [it.over for it in scratch if any(kernel.is_ancestor(use.operation) for use in it.result.uses)]
    return list(dict.fromkeys([*named, *paged, *filter(None, under)]))


def argument_words(kernel: tensix.KernelOp) -> int:
    """The runtime arguments that `kernel` takes on each core."""
    ops = list(kernel.body.ops)
    words = len(tensors_of(kernel)) + sum(isinstance(op, tensix.RuntimeArgOp) for op in ops)
    arrays = (op for op in ops if isinstance(op, tensix.ArrayArgOp) and not op.constant)
    return words + sum(max(map(len, op.value)) for op in arrays)


def check_resources(program: tensix.ProgramOp, chip: TensixChip) -> None:
    """Check that the chip has the semaphores, the room for arguments and the increments that `program` asks for."""
    for semaphore, number in number_semaphores(program).items():
        if number >= chip.semaphores:
            message = (
                f"the program has {len(program.semaphores)} semaphores, but a core has {chip.semaphores}"
            )
            raise Fault.OUT_OF_RESOURCES(message, semaphore, "reuse semaphores")
    for kernel in program.kernels:
        if (words := argument_words(kernel)) > chip.runtime_arguments:
            message = f"the kernel takes {words} runtime arguments, but the limit is {chip.runtime_arguments}"
            raise Fault.OUT_OF_RESOURCES(message, kernel, "read long tables from DRAM")
    for op in () if chip.posts_increments else ops_in(program, noc.SemaphoreIncOp):
        if op.posted:
            fix = "leave out `posted`, and end the kernel with noc.async_atomic_barrier"
            raise Fault.OUT_OF_RESOURCES(f"{chip.name} has no posted increments", op, fix)


def _together(one: Memory, other: Memory) -> bool:
    return tensix.cores_of(one).meets(tensix.cores_of(other))


def _check_indices(indices: Mapping[Memory, int], chip: TensixChip) -> None:
    owners: dict[int, list[Memory]] = {}
    for memory, index in indices.items():
        if index >= chip.circular_buffers:
            message = f"{name_of(memory)} has index {index}, but a core has {chip.circular_buffers} buffers"
            raise Fault.OUT_OF_RESOURCES(message, memory)
        for first in owners.setdefault(index, []):
            if _together(first, memory):
                raise Fault.OUT_OF_RESOURCES(f"index {index} already belongs to {name_of(first)}", memory)
        owners[index].append(memory)
        if isinstance(memory, cb.BufferOp) and memory.pages > chip.buffer_pages:
            message = f"{name_of(memory)} has {memory.pages} pages, but the limit is {chip.buffer_pages}"
            raise Fault.OUT_OF_RESOURCES(message, memory, "use fewer and larger pages")


def _ends(placed: Mapping[Memory, Placement]) -> dict[Memory, int]:
    """Where each memory with L1 of its own ends, in the order of their addresses."""
    own = filter(_has_own_l1, placed)
    return {it: placed[it].address + it.size for it in sorted(own, key=lambda it: placed[it].address)}


def top_of(placed: Mapping[Memory, Placement]) -> int:
    """The address above all the buffers, or 0 if there are none."""
    return max(_ends(placed).values(), default=0)


def _check_addresses(placed: Mapping[Memory, Placement], chip: TensixChip) -> None:
    for memory, at in placed.items():
        if at.address % chip.l1_alignment:
            what = f"address {at.address}" if memory.over is None else f"offset {memory.offset}"
            raise Fault.MISALIGNED(f"{what} is not a multiple of {chip.l1_alignment}", memory)
        if at.address < chip.l1_base:
            message = f"address {at.address} belongs to the firmware, which ends at {chip.l1_base}"
            raise Fault.L1_OVERFLOW(message, memory, "leave the address out")
        if memory.over is not None:
            end, size = memory.offset + memory.size, owned_bytes(memory, chip)
            if end > size:
                message = f"{name_of(memory)} ends at byte {end} of a shard of {name_of(memory.over)}"
                raise Fault.OUT_OF_BOUNDS(f"{message}, which has {size}", memory, "make it smaller")
    for (lower, end), (upper, _) in combinations(_ends(placed).items(), 2):
        if end > (start := placed[upper].address) and _together(lower, upper):
            raise Fault.L1_OVERFLOW(
                f"{name_of(upper)} starts at {start}, but {name_of(lower)} ends at {end}",
                upper,
                "leave the addresses out, or say `shares` if this is meant",
            )


def _check_l1(placed: Mapping[Memory, Placement], chip: TensixChip, tensors: Mapping[SSAValue, int]) -> None:
    """`tensors` take so many bytes each, from the top."""
    end, held = top_of(placed), sum(tensors.values())
    if (excess := end + held - chip.l1_bytes) > 0 and (ends := _ends(placed)):
        notes = [Note(f"{name_of(memory)} takes {memory.size:,} bytes", memory) for memory in ends]
        raise Fault.L1_OVERFLOW(
            f"the buffers end at byte {end:,}, but L1 on {chip.name} has {chip.l1_bytes:,}, "
            f"of which {chip.l1_capacity - held:,} are free",
            next(iter(ends)).parent_op(),
            f"free {excess:,} bytes, with fewer pages or smaller blocks",
            notes + [Note(f"{name_of(it)} takes {size:,} bytes", it) for it, size in tensors.items()],
        )
