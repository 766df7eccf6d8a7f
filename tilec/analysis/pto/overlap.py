"""Tiles that are live together must lie apart, and below the scratch that some vector ops use."""

from xdsl.ir import Operation, SSAValue

from tilec.analysis.pto.order import check_address
from tilec.dialects import pto
from tilec.dialects.liveness import LiveIntervals
from tilec.dialects.pto import Location, pipe_of, tile_of, tiles_of
from tilec.dialects.pto.buffers import address_of, bytes_of, may_overwrite, scratch_bytes
from tilec.hardware.ascend import SUBBLOCKS, AscendChip
from tilec.ir import affine
from tilec.ir.integers import Integers
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Error, Note


class Ranges(Integers):
    """Knows the indices of cores."""

    def __init__(self, kernel: pto.KernelOp) -> None:
        super().__init__()
        self._kernel = kernel

    def source(self, value: SSAValue) -> affine.Number:
        if value in self._kernel.indices:
            return affine.unknown(0, self._kernel.counts[0] - 1)
        return (
            affine.unknown(0, SUBBLOCKS - 1)
            if isinstance(value.owner, pto.SubblockOp)
            else super().source(value)
        )


def scratch_address(kernel: pto.KernelOp) -> int:
    """The first byte above every `vec` tile."""
    integers = Ranges(kernel)
    assigned = (op for op in ops_in(kernel, pto.TAssignOp) if tile_of(op.tile).location is Location.VEC)
    return max((integers.bounds(op.number).most + bytes_of(op.tile) for op in assigned), default=0)


def check_overlap(kernel: pto.KernelOp, chip: AscendChip) -> None:
    live, integers, top = LiveIntervals(kernel.body.block, tiles_of), Ranges(kernel), scratch_address(kernel)
    addresses = {value: address_of(value) for value in live.intervals}
    alive: list[list[SSAValue]] = [[] for _ in live.ops]
    for value, intervals in live.intervals.items():
        for point in (point for interval in intervals for point in interval):
            alive[point].append(value)

    def clashes(op: Operation, point: int, other: SSAValue) -> bool:
        result = op.results[0]
        if other is result or tile_of(other).location is not tile_of(result).location:
            return False
        least, most = integers.bounds(addresses[other] - addresses[result])
        dies = point + 1 == len(alive) or other not in alive[point + 1]
        is_in_place = least == most == 0 and dies and may_overwrite(op, other)
        return least < bytes_of(result) and most > -bytes_of(other) and not is_in_place

    for point, op in enumerate(live.ops):
        if size := scratch_bytes(op):
            check_address(Location.VEC, top, size, op, chip)
        for other in alive[point] if op.results and pipe_of(op) else ():
            if clashes(op, point, other):
                raise Error(
                    f"this may overwrite a tile in {tile_of(other).location} that is still needed",
                    op,
                    fix="give the two addresses that lie apart",
                    kind="overlap",
                    notes=[Note("that tile is made here", other)],
                )
