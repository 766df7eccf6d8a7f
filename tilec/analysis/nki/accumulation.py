"""Accumulation groups: a matmul may add only onto PSUM values that a matmul started."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from typing import cast

import numpy as np
from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from tilec.analysis.nki.iterations import Iterations, Point, at, is_run_time, varies
from tilec.analysis.nki.windows import elements_of
from tilec.dialects import nki
from tilec.dialects.nki.matmul import ProductOp
from tilec.dialects.tile.arrays import Array
from tilec.hardware.nki import NeuronCore
from tilec.support.diagnostics import Error


class Writer(IntEnum):
    """What last wrote an element of PSUM. The order is a lattice: the minimum holds on either of two paths."""

    NOTHING = 0
    OTHER = 1
    MATMUL = 2


def record_matmul(op: ProductOp, accumulate: bool | None, writers: Array, chip: NeuronCore) -> None:
    """Note in `writers`, the state of the window that `op` writes, that it ran; raise if it may not."""
    if accumulate is not False and (worst := int(writers.min())) != Writer.MATMUL:
        if accumulate and worst == Writer.NOTHING:
            raise _unsound(op, "PSUM that no matmul has started")
        if not chip.accumulates_onto_any_write and (writers == Writer.OTHER).any():
            raise _unsound(op, f"PSUM that another instruction wrote, which is undefined on {chip.name}")
    writers[:] = Writer.MATMUL


def _unsound(op: ProductOp, cause: str) -> Error:
    return Error(
        f"{op.function} accumulates onto {cause}",
        op,
        fix="start each group with accumulate=false, as in accumulate=(k > 0); "
        "add any other term afterwards with tensor_tensor",
        kind="accumulation-group",
    )


def check_accumulation(kernel: nki.KernelOp, iterations: Iterations, chip: NeuronCore) -> None:
    for op in kernel.walk():
        if isinstance(op, nki.NdarrayOp) and nki.memory_of(op.result) is nki.Memory.PSUM:
            _PsumReplay(op, iterations, chip).check()


class _PsumReplay:
    """Replays the writes into one PSUM tile, unrolling only the loops that they depend on."""

    def __init__(self, tile: nki.NdarrayOp, iterations: Iterations, chip: NeuronCore) -> None:
        self.tile, self.iterations, self.chip = tile, iterations, chip
        self.writes = defaultdict[Operation, list[nki.Access]](list)
        for op, window in _writes(tile.result):
            self.writes[op].append(nki.Access.of(window))
        self.controls = dict.fromkeys(parent for op in self.writes for parent in self._parents(op))
        self.indices = list(self._indices())
        self.writers = np.zeros(tile.bytes, np.uint8)

    def check(self) -> None:
        matmuls = (op for op in self.writes if isinstance(op, ProductOp))
        flags = {op.argument("accumulate") for op in matmuls}
        if flags <= {False} or (
            flags <= {False, None} and all(isinstance(op, ProductOp) for op in self.writes)
        ):
            return
        domain = self.iterations.around(self.tile)
        depths = list(enumerate(domain.extents))[::-1]
        matters = np.ones([extent if self._matters(depth) else 1 for depth, extent in depths], bool)
        for point in domain.points(matters):
            self.writers[:] = Writer.NOTHING
            self._replay(cast(Block, self.tile.parent), point)

    def _parents(self, op: Operation) -> Iterator[scf.ForOp | scf.IfOp]:
        while op.parent is not self.tile.parent:
            yield (op := cast(scf.ForOp | scf.IfOp, op.parent_op()))

    def _indices(self) -> Iterator[Array]:
        """Everything that decides which writes happen, where and how."""
        for op, windows in self.writes.items():
            if isinstance(op, ProductOp) and op.accumulate is not None:
                yield self.iterations.value(op.accumulate)
            yield from (self.iterations.index(each.address) for each in windows)
        yield from map(self.iterations.control, self.controls)

    def _matters(self, depth: int) -> bool:
        return any(varies(index, depth) for index in self.indices)

    def _replay(self, block: Block, point: Point) -> None:
        for op in block.ops:
            if op in self.writes:
                self._write(op, point)
            elif isinstance(op, scf.ForOp) and op in self.controls:
                self._replay_loop(op, point)
            elif isinstance(op, scf.IfOp) and op in self.controls:
                taken = at(self.iterations.value(op.cond), point)
                for branch in (op.true_region if taken else op.false_region).blocks:
                    self._replay(branch, point)

    def _replay_loop(self, loop: scf.ForOp, point: Point) -> None:
        count = at(self.iterations.trip_count(loop), point)
        if is_run_time(loop):
            # It may run any number of times, so join the state of no iterations with the fixed point.
            before = self.writers.copy()
            for _ in range(2):
                self._replay(loop.body.block, (*point, 0))
            np.minimum(self.writers, before, out=self.writers)
            return
        # If no write depends on the index, the state reaches its fixed point in two iterations.
        for iteration in range(count if self._matters(len(point)) else min(count, 2)):
            self._replay(loop.body.block, (*point, iteration))

    def _write(self, op: Operation, point: Point) -> None:
        for access in self.writes[op]:
            window = elements_of(self.writers, access, at(self.iterations.index(access.address), point))
            if not isinstance(op, ProductOp):
                window[:] = Writer.OTHER
                continue
            accumulate = cast(bool | None, op.argument("accumulate"))
            if op.accumulate is not None:
                accumulate = bool(at(self.iterations.value(op.accumulate), point))
            record_matmul(op, accumulate, window, self.chip)


def _writes(tile: SSAValue) -> Iterator[tuple[Operation, SSAValue]]:
    """Each instruction that writes into `tile`, with the window that it writes."""
    for use in tile.uses:
        if isinstance(user := use.operation, nki.WindowOp):
            yield from _writes(user.result)
        elif isinstance(user, nki.Instruction) and tile in user.writes:
            yield user, tile
