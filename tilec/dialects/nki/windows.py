"""The ops that name part of a tile or a tensor without touching it, and the registers that may choose the part."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from xdsl.dialects.builtin import DenseArrayBase, IndexType, TensorType, i32
from xdsl.dialects.scf import ForOp
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryReadEffect, NoMemoryEffect

from tilec.dialects import tile
from tilec.dialects.nki.attributes import (
    BUFFER,
    Memory,
    TileType,
    check_element_type,
    element_bytes,
    element_of,
    element_size,
    extent,
    shaped,
)
from tilec.dialects.nki.structure import NdarrayOp
from tilec.dialects.tile import syntax
from tilec.dialects.tile.index import check_map
from tilec.dialects.tile.memory import StridedBlockOp
from tilec.support.diagnostics import Error, located


@irdl_op_definition
class SliceOp(StridedBlockOp):
    """A window of a tile or a tensor, indexed as `tile.load` is. Nothing moves.

    `%w = nki.slice %a[%i * 128, 0] : tensor<512x64xf32> -> tensor<128x64xf32>`
    """

    name = "nki.slice"
    tensor = operand_def(BUFFER)
    indices = var_operand_def(IndexType)
    result = result_def(BUFFER)
    traits = traits_def(NoMemoryEffect())  # not speculatable: a guard may keep it in bounds

    @staticmethod
    def block_type(source: SSAValue, shape: Sequence[int]) -> TileType | TensorType:
        whole = shaped(source)
        if isinstance(whole, TileType):
            return TileType(shape, whole.element_type, whole.memory)
        return TensorType(whole.element_type, shape)

    @property
    def spans(self) -> list[AxisSlice]:
        """What the window covers along each axis; of a tile, along the last two."""
        whole = shaped(self.tensor)
        on_chip = isinstance(whole, TileType)
        sizes = extent(self.tensor) if on_chip else whole.get_shape()
        axes = (0, 1) if on_chip else (self.row_axis, len(sizes) - 1)
        runs = dict(zip(axes, zip(extent(self.result), self.steps, strict=True), strict=True))
        return [
            AxisSlice(start, *runs.get(axis, (1, 1)), size, kept=axis in runs)
            for axis, (start, size) in enumerate(zip(self.origin, sizes, strict=True))
        ]

    @property
    def indirect_axis(self) -> int | None:
        """The axis of a tensor on which a register chooses one position, if that is its only use here."""
        registers = {each for each in self.indices if isinstance(each.owner, RegisterLoadOp)}
        spans = self.spans if registers and isinstance(self.tensor.type, TensorType) else []
        axes = [axis for axis, span in enumerate(spans) if registers.intersection(span.start.values)]
        is_plain = len(axes) == 1 and spans[axes[0]][:2] == (tile.Index.of(*list(registers)[:1]), 1)
        return axes[0] if is_plain else None

    @property
    def below(self) -> int | None:
        """The length of that axis."""
        return None if (axis := self.indirect_axis) is None else self.spans[axis].size

    def verify_(self) -> None:
        if isinstance(self.tensor.owner, WindowOp):
            raise Error("a slice cannot be sliced again", self, fix="slice the whole tile or tensor")
        with located(self):
            if isinstance(self.tensor.type, TileType):
                self._verify_on_chip()
            elif isinstance(self.result.type, TileType):
                raise Error("a slice of a tensor stays in HBM", fix="give it a tensor type")
            else:
                super().verify_()

    def _verify_on_chip(self) -> None:
        check_map(self.index_map, self.index_operands)
        if self.result.type != self.block_type(self.tensor, shaped(self.result).get_shape()):
            raise Error(
                f"{self.result.type} is not a window of {self.tensor.type}",
                fix="keep the element type and the memory",
            )
        plain_rows = self.rows_along is None and len(self.steps) == 2 and self.steps[0] == 1
        if len(self.origin) != 2 or not plain_rows or self.steps[1] < 1:
            raise Error(
                "a tile's window has a start partition, a free offset and consecutive partitions",
                fix="write [partition, offset], with at most steps [1, n]",
            )


class AxisSlice(NamedTuple):
    """A window along one axis of `size` elements: `count` of them, `step` apart."""

    start: tile.Index
    count: int  # pyright: ignore[reportIncompatibleMethodOverride]
    step: int
    size: int
    kept: bool
    """False for an axis that a single index selects and drops."""

    @property
    def reach(self) -> int:
        return (self.count - 1) * self.step + 1


@irdl_op_definition
class ViewOp(tile.IndexedOp):
    """Any access pattern over a tile or a tensor, in any element type, as `.ap()` gives. Nothing moves.

    `%v = nki.view %t[0, %i * 8] sizes [128, 4, 2] strides [1, 2, 1] : !nki.tile<...> -> !nki.tile<128x8xf32, sbuf>`

    The origin of a tensor's view is one offset, in elements of the result. That of a tile's is a partition and an
    offset, after the member if the tile is a list; its first stride counts partitions. With
    `indirect [stride, count]`, each step of the `offsets` that a DMA is given moves the view by `stride` elements.
    """

    name = "nki.view"
    CLAUSES: ClassVar = dict.fromkeys(("sizes", "strides", "indirect"), syntax.INTEGERS)
    tensor = operand_def(BUFFER)
    indices = var_operand_def(IndexType)
    result = result_def(BUFFER)
    sizes = prop_def(DenseArrayBase)
    strides = prop_def(DenseArrayBase)
    indirect = opt_prop_def(DenseArrayBase)
    traits = traits_def(NoMemoryEffect())

    def __init__(
        self,
        source: SSAValue,
        origin: Sequence[tile.IndexLike],
        sizes: Sequence[int],
        strides: Sequence[int],
        element: Attribute,
        indirect: Sequence[int] | None = None,
    ) -> None:
        self._init_access(
            [source],
            origin,
            _type_of_view(source, sizes, element),
            sizes=syntax.integers(sizes),
            strides=syntax.integers(strides),
            indirect=None if indirect is None else syntax.integers(indirect),
        )

    @property
    def pattern(self) -> list[tuple[int, int]]:
        """The stride and the count of each dimension."""
        return [*zip(*map(syntax.integers_in, (self.strides, self.sizes)), strict=True)]

    @property
    def member(self) -> tile.Index | None:
        """Which tile of a list."""
        return self.origin[0] if _members(self.tensor) else None

    @property
    def indirection(self) -> tuple[int, ...] | None:
        return None if self.indirect is None else syntax.integers_in(self.indirect)

    @property
    def below(self) -> int | None:
        return None if self.indirection is None else self.indirection[1]

    @property
    def spans(self) -> list[AxisSlice]:
        """What it covers of the list, of the partitions and of the elements, as far as it has those."""
        whole, (*outer, offset), pattern = shaped(self.tensor), self.origin, self.pattern
        size, spans = math.prod(extent(self.tensor)), list[AxisSlice]()
        if isinstance(whole, TileType):
            size, (step, count) = whole.free, pattern.pop(0)
            spans += [AxisSlice(outer[0], 1, 1, members, False) for members in _members(self.tensor)]
            spans.append(AxisSlice(outer[-1], count, step, whole.partitions, True))
        size = size * element_size(whole.element_type) // element_bytes(self.result)
        return [*spans, AxisSlice(offset, 1 + sum(step * (n - 1) for step, n in pattern), 1, size, True)]

    def verify_(self) -> None:
        sizes, strides = map(syntax.integers_in, (self.sizes, self.strides))
        indices = 1 + isinstance(self.tensor.type, TileType) + len(_members(self.tensor))
        with located(self):
            check_map(self.index_map, self.index_operands)
            check_element_type(element_of(self.result))
            if isinstance(self.tensor.owner, WindowOp):
                raise Error("a window cannot be viewed again", fix="view the whole tile or tensor")
            if len(self.origin) != indices:
                raise Error(
                    f"this view takes {indices} indices, not {len(self.origin)}",
                    fix="give the member of a list, the partition of a tile, and the offset",
                )
            if len(sizes) != len(strides) or min(sizes, default=0) < 1 or min(strides) < 0:
                raise Error("a view needs a size and a stride for each dimension", fix="make none negative")
            if self.indirection is not None and (len(self.indirection) != 2 or min(self.indirection) < 1):
                raise Error("indirect takes a stride and a count", fix="make both at least 1")
            if self.result.type != (wanted := _type_of_view(self.tensor, sizes, element_of(self.result))):
                raise Error(f"{self.result.type} does not have this view's sizes", fix=f"make it {wanted}")


def _members(tile: SSAValue) -> list[int]:
    return [tile.owner.members] if isinstance(tile.owner, NdarrayOp) and tile.owner.members else []


def _type_of_view(source: SSAValue, sizes: Sequence[int], element: Attribute) -> TileType | TensorType:
    if isinstance(source.type, TileType):
        return TileType((sizes[0], math.prod(sizes[1:])), element, source.type.memory)
    return TensorType(element, sizes)


WindowOp = SliceOp | ViewOp


def base_of(value: SSAValue) -> SSAValue:
    """The whole tile or tensor that `value` is a window of."""
    return value.owner.tensor if isinstance(value.owner, WindowOp) else value


def storage_of(value: SSAValue) -> SSAValue:
    """The same, through any `tile.view` of a tensor."""
    return tile.storage_of(base_of(value))


def shape_of(value: SSAValue) -> tuple[int, ...]:
    """Its dimensions in NKI. The type of a tile has only two."""
    if isinstance(value.owner, ViewOp):
        return syntax.integers_in(value.owner.sizes)
    return extent(value) if isinstance(value.type, TileType) else shaped(value).get_shape() or (1,)


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Access(NamedTuple):
    """Which bytes of its base a value names. A tile's partitions, and a list's tiles, count as lying end to end."""

    address: tile.Index
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    element_size: int

    @staticmethod
    def of(value: SSAValue) -> Access:
        base, window, size = base_of(value), value.owner, element_bytes(value)
        sizes, shape = shape_of(value), shape_of(base)
        steps = [element_bytes(base) * math.prod(shape[at:]) for at in range(len(shape) + 1)]
        if isinstance(window, ViewOp):
            *outer, offset = window.origin
            address = sum(map(operator.mul, outer[::-1], steps[1::-1]), offset * size)
            units = [steps[1]] * bool(outer) + [size] * len(sizes)
            strides = [stride * unit for (stride, _), unit in zip(window.pattern, units, strict=False)]
        elif isinstance(window, SliceOp):
            spans = list(zip(window.spans, steps[1:], strict=False))
            address = sum((span.start * step for span, step in spans), tile.Index())
            strides = [0, 0, *(span.step * step for span, step in spans if span.kept)][-2:]
        else:
            address, strides = tile.Index(), steps[1:]
        return Access(address, sizes, tuple(strides), size)

    def merged(self, start: int = 0) -> list[tuple[int, int]]:
        """The stride and count of the dimensions from `start` on, with those that follow without a gap as one."""
        merged: list[tuple[int, int]] = []
        for stride, count in zip(self.strides[start:], self.sizes[start:], strict=True):
            if count > 1:
                follows = bool(merged) and merged[-1][0] == stride * count
                merged.append((stride, count * merged.pop()[1] if follows else count))
        return merged or [(self.element_size, 1)]


@irdl_op_definition
class RegisterLoadOp(IRDLOperation):
    """Read a 1x1 i32 tile while the kernel runs, to be a loop's upper bound (`nl.fori_loop`).

    It may also be all of one index of a slice in HBM, which is then an indirect DMA (`scalar_offset`).
    """

    name = "nki.register_load"
    src = operand_def(TileType((1, 1), i32, Memory.SBUF))
    result = result_def(IndexType())
    traits = traits_def(MemoryReadEffect())
    assembly_format = "$src attr-dict"

    def __init__(self, src: SSAValue) -> None:
        super().__init__(operands=[src], result_types=[IndexType()])

    def verify_(self) -> None:
        for use in self.result.uses:
            if isinstance(loop := use.operation, SliceOp) and loop.indirect_axis is not None:
                continue
            if not isinstance(loop, ForOp) or use.index != 1 or loop.body.block.args[0].first_use:
                raise Error(
                    "a register is not known when the kernel is traced, so it can only be "
                    "the upper bound of a loop whose index is unused, or choose one row or plane in HBM",
                    loop,
                    fix="index with tile.lookup in a constant table",
                    kind="run-time-index",
                )
