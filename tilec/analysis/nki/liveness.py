"""How much of SBUF and PSUM is in use at each instruction."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from xdsl.ir import Operation, SSAValue

from tilec.analysis.nki.iterations import Iterations, varies
from tilec.dialects import nki
from tilec.dialects.liveness import LiveIntervals
from tilec.dialects.nki import Memory, TileType
from tilec.dialects.tile.arrays import Array
from tilec.hardware.nki import NeuronCore
from tilec.support.diagnostics import Error, Note, warn
from tilec.support.findings import report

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


class Occupancy:
    """Tiles all start at partition 0, so their bytes per partition add up; PSUM goes by banks."""

    def __init__(self, iterations: Iterations, memory: Memory, chip: NeuronCore) -> None:
        def touched(op: Operation) -> list[SSAValue]:
            operands = () if isinstance(op, nki.WindowOp) else op.operands
            return [nki.base_of(value) for value in operands if nki.memory_of(value) is memory]

        unit, self.room = (
            (chip.psum_bank_bytes, chip.psum_banks) if memory is Memory.PSUM else (1, chip.sbuf_budget)
        )
        self._iterations = iterations
        self._live = LiveIntervals(iterations.launch.body.block, touched, from_first_use=True)
        self._sizes = {
            tile: _most_live_members(tile, iterations) * math.ceil(tile.type.bytes_per_partition / unit)
            for tile in self._live.intervals
            if isinstance(tile.type, TileType)
        }

    @cached_property
    def peak(self) -> Peak:
        in_use = self._live.pressure(lambda tile: self._sizes.get(tile, 0))
        fullest = in_use.index(max(in_use))
        tiles = {tile: self._sizes[tile] for tile in self._live.live_at(fullest)}
        return Peak(self._live.ops[fullest] if tiles else self._iterations.launch, tiles)

    def buffers(self) -> dict[SSAValue, int]:
        """How many each tile can rotate through. The innermost loops get their second one first."""
        depths = {
            tile: len(self._iterations.around(cast(Operation, tile.owner)).extents) for tile in self._sizes
        }
        spare, doubled = self.room - self.peak.total, dict[int, int]()
        for depth in sorted({*depths.values()} - {len(self._iterations.launch.counts)}, reverse=True):
            need = max(
                self._live.pressure(lambda tile, at=depth: self._sizes[tile] if depths.get(tile) == at else 0)
            )
            if need <= spare:
                spare, doubled[depth] = spare - need, need
        more = spare // max(sum(doubled.values()), 1)
        return {tile: 2 + more if depth in doubled else 1 for tile, depth in depths.items()}


def peak(kernel: nki.KernelOp, memory: Memory, chip: NeuronCore) -> Peak:
    return Occupancy(Iterations(kernel), memory, chip).peak


def fits_sbuf(kernel: nki.KernelOp, chip: NeuronCore) -> bool:
    return peak(kernel, Memory.SBUF, chip).total <= chip.sbuf_budget


def _most_live_members(tiles: SSAValue, iterations: Iterations) -> int:
    """Each tile of a list lives from its own first use to its last."""
    allocation, uses = cast(nki.NdarrayOp, tiles.owner), list[list[Array]]()
    if allocation.members is None:
        return 1
    for view in (cast(nki.ViewOp, use.operation) for use in tiles.uses):
        which = iterations.time(allocation) * allocation.members + iterations.index(view.origin[0])
        for op in (use.operation for use in view.result.uses):
            time, mask = iterations.time(op), iterations.around(op).mask
            alike = tuple(-1 - n for n in range(time.ndim) if not varies(which, n) and not varies(mask, n))
            uses.append(
                iterations.rows(op, which, *(end(time, alike, keepdims=True) for end in (np.min, np.max)))
            )
    which, first, last = map(np.concatenate, zip(*uses, strict=True))
    order = np.argsort(which)
    groups = np.unique(which[order], return_index=True)[1]
    born, dead = np.minimum.reduceat(first[order], groups), np.maximum.reduceat(last[order], groups)
    return int((np.arange(len(born)) + 1 - np.searchsorted(np.sort(dead), np.sort(born))).max(initial=0))


def check_capacity(kernel: nki.KernelOp, chip: NeuronCore) -> None:
    sbuf, psum = peak(kernel, Memory.SBUF, chip), peak(kernel, Memory.PSUM, chip)
    in_use = f"{len(sbuf.tiles)} live tiles take {sbuf.total} bytes of each SBUF partition here"
    if sbuf.total > chip.sbuf_bytes:
        report(
            Error(
                f"{in_use}, but {chip.name} has {chip.sbuf_bytes}",
                sbuf.op,
                fix=f"free {sbuf.total - chip.sbuf_bytes} bytes: work on fewer free elements at a time",
                kind="sbuf-overflow",
                notes=sbuf.notes("bytes"),
            )
        )
    elif sbuf.total > chip.sbuf_budget:
        warn(f"{in_use}, and AWS's compiler may leave a kernel only {chip.sbuf_budget}", sbuf.op)
    if psum.total > chip.psum_banks:
        raise Error(
            f"live tiles take {psum.total} PSUM banks here, but {chip.name} has {chip.psum_banks}",
            psum.op,
            fix="tensor_copy finished results into SBUF before starting more",
            kind="psum-overflow",
            notes=psum.notes("of them"),
        )
