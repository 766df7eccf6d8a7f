"""Where a program's buffers are in L1, and the numbers of its buffers and semaphores."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, count
from typing import TypeVar

from xdsl.ir import SSAValue

from tilec.analysis.tensix.faults import Fault, name_of
from tilec.analysis.tensix.paging import paging_of
from tilec.dialects import cb, noc, tensix
from tilec.hardware.tensix import TensixChip
from tilec.support.diagnostics import Note
from tilec.support.rounding import round_up

Memory = cb.BufferOp | cb.ScratchOp
DeclarationT = TypeVar("DeclarationT", bound=Memory | noc.SemaphoreOp)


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
    check_l1(placed, chip, {})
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


def check_l1(placed: Mapping[Memory, Placement], chip: TensixChip, tensors: Mapping[SSAValue, int]) -> None:
    """Check that the buffers end below `tensors`, which take so many bytes each from the top."""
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
