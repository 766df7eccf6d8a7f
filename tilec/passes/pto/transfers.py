"""Building loads and stores, with the descriptors that walk a block of a tensor."""

import math
from collections.abc import Sequence

from xdsl.ir import SSAValue

from tilec.dialects import pto, tile
from tilec.dialects.pto import Descriptor, Layout, TileType
from tilec.dialects.tile import Index, IndexLike
from tilec.dialects.tile.index import fold_constants
from tilec.hardware.pto import PtoChip, PtoFamilyChip
from tilec.ir.builder import Builder


def axis_pitch(tensor: SSAValue, axis: int) -> int:
    """Elements between neighbours along one axis."""
    return math.prod(tile.shape_of(tensor)[axis + 1 :])


class Transfers:
    def __init__(self, builder: Builder, kernel: pto.KernelOp, chip: PtoFamilyChip) -> None:
        self.builder = builder
        self.kernel = kernel
        self.chip = chip

    def load(
        self,
        tensor: SSAValue,
        origin: Sequence[IndexLike],
        type: TileType,
        pitch: int,
        order: Layout = Layout.ROW_MAJOR,
    ) -> SSAValue:
        descriptor = Descriptor.typed(type, pitch, self.chip, order)
        return self.builder.value(pto.TLoadOp(tensor, list(map(fold_constants, origin)), type, descriptor))

    def store(
        self, value: SSAValue, tensor: SSAValue, origin: Sequence[IndexLike], pitch: int
    ) -> pto.TStoreOp:
        descriptor = Descriptor.typed(pto.tile_of(value), pitch, self.chip)
        return self.builder.insert(pto.TStoreOp(value, tensor, list(map(fold_constants, origin)), descriptor))

    def scratch(self, type: TileType, counts: Sequence[int] = ()) -> SSAValue:
        """DRAM for one tile, or an array of `counts` of them, for as long as the kernel runs."""
        room = tile.AllocOp(tile.tensor((*counts, *type.valid), type.element_type))
        tensor = Builder.before(self.kernel).value(room, "scratch")
        Builder.after(self.kernel).insert(tile.FreeOp(tensor))
        return tensor

    def load_block(self, op: tile.LoadOp, type: TileType, order: Layout) -> SSAValue:
        """The block that `op` reads or, in column-major order, its transpose."""
        rows, columns = tile.shape_of(op.result)
        if columns == 1 or op.steps[1] == 1:
            return self.load(op.tensor, op.origin, type, _row_pitch(op), order)
        if rows == 1:
            across = Layout.COL_MAJOR if order is Layout.ROW_MAJOR else Layout.ROW_MAJOR
            return self.load(op.tensor, op.origin, type, op.steps[1], across)
        return self.load(*self._gathered(op), type, columns, order)

    def _gathered(self, op: tile.LoadOp) -> tuple[SSAValue, Sequence[IndexLike]]:
        """A descriptor has one stride, so a block with gaps both ways is packed into scratch row by row."""
        rows, columns = tile.shape_of(op.result)
        element = tile.element_of(op.result)
        # Linx has one core, but on Ascend work items run at the same time.
        item, counts = (
            ((), ()) if isinstance(self.chip, PtoChip) else (self.kernel.indices, self.kernel.counts)
        )
        scratch = self.scratch(TileType((rows, columns), element), counts)
        with self.builder.loop(rows, name="row") as loop:
            origin = list(op.origin)
            origin[op.row_axis or 0] += Index.of(loop.index) * op.steps[0]
            row = self.load(op.tensor, origin, TileType((1, columns), element), op.steps[1], Layout.COL_MAJOR)
            self.store(row, scratch, (*item, loop.index, 0), columns)
        return scratch, (*item, 0, 0)

    def store_block(self, op: tile.StoreOp, value: SSAValue) -> None:
        self.store(value, op.tensor, op.origin, _row_pitch(op))


def _row_pitch(op: tile.BlockAccessOp) -> int:
    return 1 if op.row_axis is None else axis_pitch(op.tensor, op.row_axis) * op.steps[0]
