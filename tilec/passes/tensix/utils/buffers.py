"""Circular buffers as the passes hand them out: by slots, which hold a block or a piece of one."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, SSAValue

from tilec.dialects import cb, tensix
from tilec.dialects.config import options_of
from tilec.dialects.stage import Sharers
from tilec.dialects.tile import Index
from tilec.dialects.tile.syntax import integer
from tilec.hardware.tensix import Format, TensixOptions
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.indices import controls_of

SLOT = "stage.slot"
"""On a buffer: the pages in a slot. The buffer may lose slots down to one if L1 is short."""

KEEP = "stage.keep"
"""On a buffer: the slots that it needs for its producer and its consumer to overlap."""

ROW_BYTES = 2048
"""The longest rows in a slot. Longer transfers are no faster, and would tie up L1."""


class BufferRole(Enum):
    """Who fills a buffer, and who drains it."""

    INPUT = auto()
    OUTPUT = auto()
    COPY = auto()
    """From the reader straight to the writer."""
    LOCAL = auto()
    CARRIED = auto()
    """A loop's value: the next is pushed while the last is still at the front."""


@dataclass(frozen=True)
class BufferKind:
    """Blocks of one kind can follow each other through one buffer."""

    role: BufferRole
    format: Format
    slot: int
    holds_rows: bool = False
    unpack_to_dst: bool = False
    sharers: Sharers = Sharers.NONE

    @property
    def shared_name(self) -> str:
        """A name for a buffer that several blocks pass through."""
        ends = {BufferRole.INPUT: "in", BufferRole.OUTPUT: "out"}
        if self.role in ends:
            return f"{'rows' if self.holds_rows else 'tiles'}_{ends[self.role]}"
        return "temporary" if self.role is BufferRole.LOCAL else self.role.name.lower()


class BufferPool:
    """Declares buffers, and lends each to one block at a time."""

    def __init__(self, kernel: tensix.KernelOp) -> None:
        self.options = options_of(kernel, TensixOptions)
        self.kinds: dict[SSAValue, BufferKind] = {}
        self.free: defaultdict[BufferKind, list[SSAValue]] = defaultdict(list)
        self.loans: defaultdict[SSAValue, list[tuple[int, bool]]] = defaultdict(list)

    def take(self, kind: BufferKind, name: str, user: Operation, slots: int = 1) -> SSAValue:
        """A buffer for a block of `slots` slots, which `user` fills."""
        if self.free[kind]:
            buffer = self.free[kind].pop()
            if buffer.name_hint != name:
                buffer.name_hint = kind.shared_name
        else:
            declared = cb.BufferOp(kind.slot, kind.format, unpack_to_dst=kind.unpack_to_dst)
            buffer = KernelBuilder.declaring(user).add(declared, name).result
            self.kinds[buffer] = kind
        self.loans[buffer].append((slots, any(controls_of(user))))
        return buffer

    def give_back(self, buffer: SSAValue) -> None:
        self.free[self.kinds[buffer]].append(buffer)

    def set_depths(self) -> None:
        """Give each buffer its preferred depth. `tensix-allocate` reduces those that do not fit."""
        for buffer, kind in self.kinds.items():
            wanted, keep = self._depths(kind, self.loans[buffer])
            declared = cb.buffer_of(buffer)
            declared.update(pages=wanted * kind.slot)
            if kind.role not in (BufferRole.LOCAL, BufferRole.CARRIED):
                declared.attributes |= {SLOT: integer(kind.slot), KEEP: integer(keep)}

    def _depths(self, kind: BufferKind, loans: list[tuple[int, bool]]) -> tuple[int, int]:
        if kind.role in (BufferRole.LOCAL, BufferRole.CARRIED):
            return (2, 2) if kind.role is BufferRole.CARRIED else (1, 1)
        slots = sum(slots for slots, _ in loans)
        streams = slots > 1 or any(repeats for _, repeats in loans)
        depth = 2 if streams and self.options.tuned else 1
        if kind.role is not BufferRole.OUTPUT:
            depth = self.options.depth or depth
        if kind.holds_rows and self.options.tuned:
            # With room for all its rows, the next block can arrive while this one is worked on.
            return max(depth, slots), depth
        return depth, 1 if kind.role is BufferRole.OUTPUT else depth


def slots_attribute(memory: Operation, name: str) -> int | None:
    return value.value.data if isinstance(value := memory.attributes.get(name), IntegerAttr) else None


def slot_of(buffer: SSAValue) -> int:
    declared = cb.buffer_of(buffer)
    return slots_attribute(declared, SLOT) or declared.pages


def pieces_of(code: KernelBuilder, length: int, piece: int) -> Iterator[tuple[Index, int]]:
    """Loop over `length` in whole pieces, then take the rest. Gives each piece's start and size."""
    whole, rest = divmod(length, piece)
    with code.repeat("piece", whole) as number:
        yield number * piece, piece
    if rest:
        yield Index(whole * piece), rest


def row_slots(code: KernelBuilder, height: int, width: int, slot: int) -> Iterator[tuple[Index, Index, int]]:
    """Loop over the slots that a row-major block of `height` x `width` tiles travels in.

    Gives the first tile's row and column, and the tiles across. The last slot of a row may be short.
    """
    with code.repeat("tile_row", height) as row:
        for column, tiles in pieces_of(code, width, slot):
            yield row, column, tiles
