"""Fits a program's buffers into L1, and numbers them."""

from dataclasses import dataclass
from itertools import chain

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.analysis.tensix.code_size import surely_fits
from tilec.analysis.tensix.layout import Memory, place_memories
from tilec.dialects import cb, tensix
from tilec.dialects.config import chip_of
from tilec.hardware.tensix import TensixChip
from tilec.passes.tensix.utils.buffers import KEEP, SLOT, slots_attribute
from tilec.passes.tensix.utils.kernel_pass import top_level
from tilec.support.rounding import round_up

_FIRST_OUTPUT, _FIRST_LOCAL = 16, 24
"""By tt-metal's custom, inputs count from 0, outputs from 16 and intermediates from 24."""

HELD = "stage.held"
"""The bytes at the top of L1 that tensors take while a program runs, or that a launch should leave to them."""


@dataclass(frozen=True)
class AllocatePass(ModulePass):
    """Takes slots from the deepest buffers until all fit L1, and gives each buffer its index.

    Slots that only run further ahead go first, and those that make kernels overlap go last. If the
    buffers still do not fit, the error lists them. A program whose code might not fit is made `compact`.
    """

    name = "tensix-allocate"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for program in top_level(op, tensix.ProgramOp):
            chip = chip_of(program, TensixChip)
            _shrink(program, chip)
            _number(program, chip)
            place_memories(program, chip)
            if not surely_fits(program, chip):
                program.update(compact=True)


def least_bytes(program: tensix.ProgramOp, chip: TensixChip, overlapping: bool) -> int:
    """The L1 that `program` needs, with or without the slots that let its kernels overlap."""

    def size(memory: Memory) -> int:
        is_buffer = isinstance(memory, cb.BufferOp)
        return _least_pages(memory, overlapping) * memory.page_size if is_buffer else memory.size

    return sum(round_up(size(memory), chip.dram_alignment) for memory in program.memories)


def _least_pages(buffer: cb.BufferOp, overlapping: bool) -> int:
    if (slot := slots_attribute(buffer, SLOT)) is None:
        return buffer.pages
    return slot * ((overlapping and slots_attribute(buffer, KEEP)) or 1)


def _shrink(program: tensix.ProgramOp, chip: TensixChip) -> None:
    used = sum(round_up(memory.size, chip.dram_alignment) for memory in program.memories)
    used += slots_attribute(program, HELD) or 0
    program.attributes.pop(HELD, None)
    excess = round_up(chip.l1_base, chip.dram_alignment) + used - chip.l1_bytes
    pages = {buffer: buffer.pages for buffer in program.buffers}
    for overlapping in (True, False):
        while excess > 0 and (deep := [b for b in pages if pages[b] > _least_pages(b, overlapping)]):
            largest = max(deep, key=lambda buffer: pages[buffer] * buffer.page_size)
            slot = _least_pages(largest, False)
            # What would overflow L1 even alone goes in one step.
            freed = slot * max(1, (pages[largest] - chip.l1_bytes // largest.page_size) // slot - 1)
            freed = min(freed, pages[largest] - _least_pages(largest, overlapping))
            pages[largest] -= freed
            excess -= freed * largest.page_size
    for buffer, count in pages.items():
        if count != buffer.pages:
            buffer.update(pages=count)
        buffer.attributes.pop(SLOT, None)
        buffer.attributes.pop(KEEP, None)


def _number(program: tensix.ProgramOp, chip: TensixChip) -> None:
    taken = {memory.index for memory in program.memories}
    for memory in program.memories:
        if memory.index is None and not (isinstance(memory, cb.ScratchOp) and memory.is_alias):
            first = min(_first_index(memory), chip.circular_buffers)
            order = chain(range(first, chip.circular_buffers), reversed(range(first)))
            memory.update(index=next((index for index in order if index not in taken), None))
            taken.add(memory.index)


def _first_index(memory: Memory) -> int:
    users = [use.operation for use in memory.result.uses]
    if any(isinstance(user, cb.GetWritePtrOp) for user in users):
        return 0
    return _FIRST_OUTPUT if any(isinstance(user, cb.GetReadPtrOp) for user in users) else _FIRST_LOCAL
