"""How much of SBUF and PSUM is in use at each instruction."""

import math
from dataclasses import dataclass
from typing import cast

from xdsl.ir import Operation, SSAValue

from tilec.dialects import nki
from tilec.dialects.liveness import LiveIntervals
from tilec.dialects.nki import Memory, TileType
from tilec.hardware.nki import NeuronCore
from tilec.support.diagnostics import Error, Note, warn

_TILES_LISTED = 6


@dataclass(frozen=True)
class Peak:
    """The moment when a memory is fullest, and what each live tile takes: bytes or banks."""

    op: Operation
    tiles: dict[SSAValue, int]

    @property
    def total(self) -> int:
        return sum(self.tiles.values())

    def notes(self, unit: str) -> list[Note]:
        largest = sorted(self.tiles, key=lambda each: -self.tiles[each])
        notes = [Note(f"{each.type} takes {self.tiles[each]} {unit}", each) for each in largest]
        if rest := largest[_TILES_LISTED:]:
            others = sum(self.tiles[each] for each in rest)
            notes[_TILES_LISTED:] = [Note(f"the other {len(rest)} take {others} {unit}", self.op)]
        return notes


def peak(kernel: nki.KernelOp, memory: Memory, chip: NeuronCore) -> Peak:
    """Tiles all start at partition 0, so their bytes per partition add up; PSUM goes by banks."""
    unit = chip.psum_bank_bytes if memory is Memory.PSUM else 1

    def touched(op: Operation) -> list[SSAValue]:
        operands = () if isinstance(op, nki.SliceOp) else op.operands
        return [nki.base_of(value) for value in operands if nki.memory_of(value) is memory]

    def size(tile: SSAValue) -> int:
        return math.ceil(cast(TileType, tile.type).bytes_per_partition / unit)

    live = LiveIntervals(kernel.body.block, touched, from_first_use=True)
    in_use = live.pressure(size)
    fullest = in_use.index(max(in_use))
    tiles = {tile: size(tile) for tile in live.live_at(fullest)}
    return Peak(live.ops[fullest] if tiles else kernel, tiles)


def check_capacity(kernel: nki.KernelOp, chip: NeuronCore) -> None:
    sbuf, psum = peak(kernel, Memory.SBUF, chip), peak(kernel, Memory.PSUM, chip)
    in_use = f"{len(sbuf.tiles)} live tiles take {sbuf.total} bytes of each SBUF partition here"
    if sbuf.total > chip.sbuf_bytes:
        raise Error(
            f"{in_use}, but {chip.name} has {chip.sbuf_bytes}",
            sbuf.op,
            fix=f"free {sbuf.total - chip.sbuf_bytes} bytes: work on fewer free elements at a time",
            kind="sbuf-overflow",
            notes=sbuf.notes("bytes"),
        )
    if sbuf.total > chip.sbuf_budget:
        warn(f"{in_use}, and AWS's compiler may leave a kernel only {chip.sbuf_budget}", sbuf.op)
    if psum.total > chip.psum_banks:
        raise Error(
            f"live tiles take {psum.total} PSUM banks here, but {chip.name} has {chip.psum_banks}",
            psum.op,
            fix="tensor_copy finished results into SBUF before starting more",
            kind="psum-overflow",
            notes=psum.notes("of them"),
        )
