"""How a block is held on chip, as strips or as per-partition scalars, and a builder that converts them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from xdsl.dialects.builtin import f32
from xdsl.ir import Attribute, SSAValue
from xdsl.rewriter import InsertPoint

from tilec.dialects import nki
from tilec.dialects.config import chip_of
from tilec.dialects.nki import Engine, Memory, Operator
from tilec.dialects.tile import Index, IndexLike
from tilec.hardware.nki import NeuronCore
from tilec.ir.builder import Builder
from tilec.passes.nki.blocks import Extent, pieces, transposes_in_a_bank

Piece = tuple[IndexLike, int]
"""A start and a length."""


@dataclass(frozen=True)
class Strips:
    """A block in SBUF: one tile for every 128 rows."""

    extent: Extent
    tiles: Sequence[SSAValue]

    @property
    def element(self) -> Attribute:
        return nki.element_of(self.tiles[0])


@dataclass(frozen=True)
class Uniform:
    """A block that is constant along the free dimension, and so takes no room as an operand.

    Each strip has one number, or a column of f32.
    """

    extent: Extent
    operands: Sequence[float | SSAValue]


OnChip = Strips | Uniform


class TileBuilder(Builder):
    def __init__(self, kernel: nki.KernelOp) -> None:
        super().__init__(InsertPoint.at_end(kernel.body.block), kernel)
        self.chip = chip_of(kernel, NeuronCore)
        self.hint: str | None = None
        """The name for new tiles."""

    def tile(
        self, extent: Extent, element: Attribute = f32, memory: Memory = Memory.SBUF, name: str | None = None
    ) -> SSAValue:
        return self.value(nki.NdarrayOp(nki.TileType(extent, element, memory)), name or self.hint)

    def ones(self, extent: Extent, element: Attribute) -> SSAValue:
        ones = self.tile(extent, element, name="ones")
        self.insert(nki.MemsetOp(dst=ones, value=1.0))
        return ones

    def window(self, tile: SSAValue, rows: Piece | None = None, columns: Piece | None = None) -> SSAValue:
        """Part of a tile, sliced from the whole one. None keeps all of an axis."""
        partitions, free = extent = nki.extent(tile)
        (row, height), (column, width) = rows or (0, partitions), columns or (0, free)
        if (height, width) == extent:
            return tile
        top, left = tile.owner.origin if isinstance(tile.owner, nki.SliceOp) else (Index(), Index())
        return self.value(nki.SliceOp(nki.base_of(tile), [top + row, left + column], (height, width)))

    def strip_rows(self, partitions: int) -> list[tuple[int, int]]:
        return pieces(partitions, self.chip.partitions)

    def bank_columns(self, free: int) -> list[tuple[int, int]]:
        return pieces(free, self.chip.psum_bank_elements)

    def allocate(self, extent: Extent, element: Attribute = f32) -> Strips:
        return Strips(
            extent, [self.tile((rows, extent[1]), element) for _, rows in self.strip_rows(extent[0])]
        )

    def compute(
        self,
        extent: Extent,
        instruction: Callable[[SSAValue, int], nki.Instruction],
        element: Attribute = f32,
    ) -> Strips:
        """A new block. `instruction(dst, n)` fills its strip number n."""
        tiles: list[SSAValue] = []
        for n, (_, rows) in enumerate(self.strip_rows(extent[0])):
            tiles.append(self.tile((rows, extent[1]), element))
            self.insert(instruction(tiles[n], n))
        return Strips(extent, tiles)

    def constant_block(self, extent: Extent, number: float) -> Uniform:
        return Uniform(extent, [number] * len(self.strip_rows(extent[0])))

    def write(self, target: Strips, block: OnChip) -> None:
        sources = block.tiles if isinstance(block, Strips) else block.operands
        for dst, source in zip(target.tiles, sources, strict=True):
            if not isinstance(source, SSAValue):
                self.insert(nki.MemsetOp(dst=dst, value=source))
            elif nki.extent(source) == nki.extent(dst):
                self.insert(nki.TensorCopyOp(dst=dst, src=source))
            else:
                # Times one is exact for every value, where adding to zero would lose -0.0.
                self.insert(nki.MemsetOp(dst=dst, value=1.0))
                self.insert(nki.TensorScalarOp(dst=dst, data=dst, op0=Operator.MULTIPLY, operand0=source))

    def copy(self, block: OnChip, element: Attribute) -> Strips:
        self.write(target := self.allocate(block.extent, element), block)
        return target

    def strips(self, block: OnChip, element: Attribute | None = None) -> Strips:
        """`block` written out in full, in `element` if one is given."""
        if isinstance(block, Strips) and element in (None, block.element):
            return block
        return self.copy(block, element or f32)

    def through_psum(self, dst: SSAValue, fill: Callable[[SSAValue, Piece], None]) -> None:
        """Fill `dst` a bank at a time. `fill(bank, columns)` issues the matmuls."""
        partitions, free = nki.extent(dst)
        for columns in self.bank_columns(free):
            bank = self.tile((partitions, columns[1]), memory=Memory.PSUM, name="psum")
            fill(bank, columns)
            self.insert(nki.TensorCopyOp(dst=self.window(dst, columns=columns), src=bank))

    def transpose(self, source: Strips, engine: Engine) -> Strips:
        extent, strips = (source.extent[1], source.extent[0]), self.strip_rows(source.extent[1])
        if engine is Engine.TENSOR:
            alike = (list(group) for _, group in groupby(strips, key=lambda piece: piece[1]))
            return Strips(
                extent, [each for group in alike for each in self._transpose_by_tensor(source, group)]
            )
        target = self.allocate(extent, source.element)
        for dst, columns in zip(target.tiles, strips, strict=True):
            for data, rows in zip(source.tiles, self.strip_rows(extent[1]), strict=True):
                self._transpose_by_vector(dst, rows, data, columns)
        return target

    def _transpose_by_tensor(self, source: Strips, strips: Sequence[tuple[int, int]]) -> list[SSAValue]:
        """Strips of one height lie side by side in a tile, so that a whole bank leaves PSUM in one copy."""
        element = source.element if self.chip.has_exact_tensor_transpose else f32
        height, width = strips[0][1], source.extent[0]
        target, done = self.tile((height, width * len(strips)), source.element), 0
        squares = [(data, columns) for columns in strips for data in source.tiles]
        for start, count in pieces(len(squares), transposes_in_a_bank(element, self.chip)):
            widths = [nki.extent(data)[0] for data, _ in squares[start : start + count]]
            bank = self.tile((height, sum(widths)), element, Memory.PSUM, "psum")
            for (data, columns), place in zip(
                squares[start:], zip(accumulate([0, *widths]), widths, strict=False), strict=False
            ):
                dst, data = self.window(bank, columns=place), self.window(data, columns=columns)
                self.insert(nki.NcTransposeOp(dst=dst, data=data, engine=Engine.TENSOR))
            self.insert(nki.TensorCopyOp(dst=self.window(target, columns=(done, sum(widths))), src=bank))
            done += sum(widths)
        return [self.window(target, columns=(n * width, width)) for n in range(len(strips))]

    def _transpose_by_vector(self, dst: SSAValue, rows: Piece, data: SSAValue, columns: Piece) -> None:
        for row, height in self._quadrants(rows[1], "row"):
            for column, width in self._quadrants(columns[1], "column"):
                source = self.window(data, (row, height), (column + columns[0], width))
                target = self.window(dst, (column, width), (row + rows[0], height))
                self.insert(nki.NcTransposeOp(dst=target, data=source, engine=Engine.VECTOR))

    def _quadrants(self, size: int, name: str) -> Iterator[tuple[Index, int]]:
        """Each run of 32. The caller's code for the whole ones lands in a loop."""
        side = self.chip.quadrant_partitions
        whole = size - size % side
        if whole > side:
            with self.loop(whole, step=side, name=name) as loop:
                yield Index.of(loop.index), side
        elif whole:
            yield Index(), side
        if size > whole:
            yield Index(whole), size - whole
