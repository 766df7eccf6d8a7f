"""Room in DRAM for a block that local memory cannot keep."""

from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile import IndexLike
from tilec.ir.builder import Builder
from tilec.passes.tile.target import BlockLimits
from tilec.passes.tile.tiling.windows import Window, block_shape


class Scratch:
    """A tensor that lasts for one launch. Where items can run at once, each has a part of its own."""

    def __init__(self, launch: tile.LaunchOp, block: SSAValue, limits: BlockLimits) -> None:
        is_shared = limits.cores == 1
        self._item = () if is_shared else launch.indices
        shape = (*(() if is_shared else launch.counts), *tile.shape_of(block))
        type = tile.tensor(shape, tile.element_of(block), tile.TiledAttr() if limits.paged else None)
        self.tensor = Builder.before(launch).insert(tile.AllocOp(type)).result
        self.tensor.name_hint = "scratch"
        Builder.after(launch).insert(tile.FreeOp(self.tensor))

    def load(self, builder: Builder, window: Window) -> SSAValue:
        return builder.value(tile.LoadOp(self.tensor, self._origin(window), block_shape(window)))

    def store(self, builder: Builder, piece: SSAValue, window: Window) -> None:
        builder.insert(tile.StoreOp(piece, self.tensor, self._origin(window)))

    def _origin(self, window: Window) -> list[IndexLike]:
        return [*self._item, window[0].start, window[1].start]
