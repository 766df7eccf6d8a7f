"""Tensors in DRAM, and the blocks that move in and out of them."""

from __future__ import annotations

import math
from abc import ABC
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Self

from xdsl.dialects.builtin import AffineMapAttr, DenseArrayBase, IndexType, IntegerAttr, TensorType, f32
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    Operand,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryAllocEffect, MemoryFreeEffect, MemoryReadEffect, MemoryWriteEffect, Pure

from tilec.dialects.operands import parse_value
from tilec.dialects.signature import argument_marks
from tilec.dialects.tile import syntax
from tilec.dialects.tile.base import expect_declared_type
from tilec.dialects.tile.index import (
    Index,
    IndexLike,
    check_map,
    from_map,
    parse_indices,
    print_indices,
    to_map,
)
from tilec.dialects.tile.patches import PatchesOp
from tilec.dialects.tile.sources import ConstantOp
from tilec.dialects.tile.types import (
    Shape,
    check_in_dram,
    check_tensor,
    element_of,
    layout_of,
    shape_of,
    tensor,
)
from tilec.support.diagnostics import Error, Note, located

ADDRESS = "tile.address"
SHARED, WRITABLE = "tile.shared", "tile.writable"
"""They mark a function that `tile.dispatch` runs, and the arguments that a function may store to."""


@irdl_op_definition
class AllocOp(IRDLOperation):
    """A tensor in DRAM, not yet written, for launches to fill in place. `tile.address` may fix where."""

    name = "tile.alloc"
    result = result_def(TensorType)
    traits = traits_def(MemoryAllocEffect())
    assembly_format = "attr-dict `:` type($result)"

    def __init__(self, type: Attribute) -> None:
        super().__init__(result_types=[type])

    def verify_(self) -> None:
        with located(self):
            check_tensor(self.result, anywhere=True)


@irdl_op_definition
class FreeOp(IRDLOperation):
    """Gives a tensor's DRAM back, for later tensors to reuse."""

    name = "tile.free"
    tensor = operand_def(TensorType)
    traits = traits_def(MemoryFreeEffect())
    assembly_format = "$tensor attr-dict `:` type($tensor)"

    def __init__(self, tensor: SSAValue) -> None:
        super().__init__(operands=[tensor])

    def verify_(self) -> None:
        for user in (use.operation for view in views_of(storage_of(self.tensor)) for use in view.uses):
            step = self.parent and self.parent.find_ancestor_op_in_block(user)
            if step not in (None, self) and not (step and step.is_before_in_block(self)):
                notes = [Note("it is freed here", self)]
                raise Error(
                    "this tensor has been freed",
                    user,
                    kind="use-after-free",
                    fix="free it later",
                    notes=notes,
                )


@irdl_op_definition
class ViewOp(IRDLOperation):
    """The memory of a DRAM tensor under another shape. Nothing moves."""

    name = "tile.view"
    base = operand_def(TensorType)
    result = result_def(TensorType)
    traits = traits_def(Pure())
    assembly_format = "$base attr-dict `:` type($base) `->` type($result)"

    def __init__(self, base: SSAValue, shape: Sequence[int]) -> None:
        super().__init__(operands=[base], result_types=[tensor(shape, element_of(base), layout_of(base))])

    def verify_(self) -> None:
        with located(self):
            check_tensor(self.base)
            check_tensor(self.result)
        before, after = (
            (math.prod(shape_of(v)), element_of(v), layout_of(v), layout_of(v) and shape_of(v)[-2:])
            for v in (self.base, self.result)
        )
        if before != after:
            raise Error(
                f"{self.base.type} cannot be viewed as {self.result.type}",
                self,
                fix="keep the number of elements, their type, the layout and a tiled tensor's last two axes",
            )


def storage_of(value: SSAValue) -> SSAValue:
    """The tensor that owns the memory behind `value`, looking through views."""
    while isinstance(value.owner, ViewOp | PatchesOp):
        value = value.owner.operands[0]
    return value


def lies_in_lines(tensor: SSAValue) -> bool:
    """Whether it is patches whose neighbouring windows have each tap side by side in memory."""
    op = tensor.owner
    return isinstance(op, PatchesOp) and op.slides[1].stride == 1 and isinstance(op.input.owner, ViewOp)


def views_of(tensor: SSAValue) -> list[SSAValue]:
    """`tensor`, and the views of its memory."""
    views = [tensor]
    for view in views:
        views += (use.operation.result for use in view.uses if isinstance(use.operation, ViewOp))
    return views


def accessors_of(tensor: SSAValue) -> list[Operation]:
    """The ops that use `tensor` or a view of it, the views themselves aside."""
    users = (use.operation for view in views_of(tensor) for use in view.uses)
    return [op for op in users if not isinstance(op, ViewOp)]


def is_writable(value: SSAValue) -> bool:
    """Whether launches may store to a tensor, which is then undefined until they do."""
    storage = storage_of(value)
    if isinstance(storage, BlockArgument) and isinstance(function := storage.block.parent_op(), FuncOp):
        return WRITABLE in argument_marks(function, storage.index)
    return isinstance(storage.owner, AllocOp)


class IndexedOp(IRDLOperation, ABC):
    """An access to a DRAM tensor at an origin that is linear in its index operands.

    A read is written `%tensor[origin] : tensor's type -> result's type`, without the arrow if the result is an
    index. A write is written `%value, %tensor[origin] : value's type -> tensor's type`.
    """

    CLAUSES: ClassVar[dict[str, syntax.Clause]] = {}
    if TYPE_CHECKING:  # each op defines it, because IRDL puts inherited operands last
        tensor: Operand
    index_map = prop_def(AffineMapAttr)

    def _init_access(
        self,
        operands: Sequence[SSAValue],
        origin: Sequence[IndexLike],
        *result_types: Attribute,
        **properties: Attribute | None,
    ) -> None:
        index_map, indices = to_map(origin)
        properties = {"index_map": index_map, **properties}
        super().__init__(operands=[*operands, indices], result_types=result_types, properties=properties)

    @property
    def index_operands(self) -> Sequence[SSAValue]:
        return [operand for operand in self.operands if isinstance(operand.type, IndexType)]

    @property
    def origin(self) -> tuple[Index, ...]:
        """One index per axis of the tensor."""
        return from_map(self.index_map, self.index_operands)

    @property
    def offset(self) -> Index:
        """The origin, counted in elements from the start of the tensor."""
        offset = Index()
        for extent, index in zip(shape_of(self.tensor), self.origin, strict=True):
            offset = offset * extent + index
        return offset

    def verify_(self) -> None:
        with located(self):
            check_in_dram(self.tensor)
            check_map(self.index_map, self.index_operands)
            rank, given = len(shape_of(self.tensor)), len(self.index_map.data.results)
            if given != rank:
                raise Error(f"{self.tensor.type} takes {rank} indices, not {given}", fix="give one per axis")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        stored, result_types = list[SSAValue](), list[Attribute]()
        if not cls.get_irdl_definition().results:
            stored.append(parse_value(parser))
            parser.parse_punctuation(",")
        tensor = parse_value(parser)
        index_map, indices = to_map(parse_indices(parser))
        properties = {"index_map": index_map} | syntax.parse_clauses(parser, cls.CLAUSES)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        for value in stored:
            expect_declared_type(value, parser.parse_type())
            parser.parse_punctuation("->")
        expect_declared_type(tensor, parser.parse_type())
        if issubclass(cls, LookupOp):
            result_types.append(IndexType())
        elif not stored:
            parser.parse_punctuation("->")
            result_types.append(parser.parse_type())
        operands = [tensor, *stored, *indices]
        return cls.create(
            operands=operands, result_types=result_types, properties=properties, attributes=attributes
        )

    def print(self, printer: Printer) -> None:
        values = [self.tensor] if self.results else [self.operands[1], self.tensor]
        printer.print_string(" ")
        printer.print_list(values, printer.print_operand)
        print_indices(printer, self.origin)
        syntax.print_clauses(printer, self, self.CLAUSES)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        typed = values if isinstance(self, LookupOp) else [*values, *self.results]
        printer.print_list((value.type for value in typed), printer.print_attribute, " -> ")

    def expect_writable(self) -> None:
        if not is_writable(self.tensor):
            raise Error("inputs and constants are read-only", self, fix="store into a tile.alloc")


class BlockAccessOp(IndexedOp, ABC):
    """A load or store. A block's columns run along the tensor's last axis and its rows along `row_axis`."""

    rows_along = opt_prop_def(IntegerAttr)

    @property
    def block(self) -> SSAValue:
        raise NotImplementedError

    @property
    def row_axis(self) -> int | None:
        """None if the tensor has fewer than two axes."""
        if self.rows_along is not None:
            return self.rows_along.value.data
        rank = len(shape_of(self.tensor))
        return rank - 2 if rank > 1 else None

    @property
    def steps(self) -> Shape:
        """The distance in the tensor between the block's rows, and between its columns."""
        given = self.properties.get("steps")
        return syntax.integers_in(given) if isinstance(given, DenseArrayBase) else (1, 1)

    @staticmethod
    def _row_axis_property(tensor: SSAValue, row_axis: int | None) -> IntegerAttr | None:
        return None if row_axis is None or row_axis == len(shape_of(tensor)) - 2 else syntax.integer(row_axis)

    def verify_(self) -> None:
        super().verify_()
        rank, block = len(shape_of(self.tensor)), shape_of(self.block)
        if self.block.type != tensor(block, element_of(self.tensor)) or len(block) != 2:
            raise Error(
                f"{self.block.type} is not a block of {self.tensor.type}",
                self,
                fix="a block has two axes, the tensor's element type and no layout",
            )
        if any(size != 1 for size in block[: max(0, 2 - rank)]):
            raise Error(f"a tensor of rank {rank} has no {block[0]}x{block[1]} block", self)
        if self.rows_along is not None and self.row_axis not in range(rank - 1):
            raise Error(
                f"rows cannot run along axis {self.row_axis}", self, fix="name an axis before the last"
            )
        if len(self.steps) != 2 or min(self.steps) < 1:
            raise Error(f"steps cannot be {list(self.steps)}", self, fix="give two steps of at least 1")


class StridedBlockOp(BlockAccessOp, ABC):
    """An access whose result is the block. Its rows and columns may be `steps` apart in the tensor."""

    CLAUSES: ClassVar = {"rows_along": syntax.INTEGER, "steps": syntax.INTEGERS}
    strides = opt_prop_def(DenseArrayBase, prop_name="steps")

    def __init__(
        self,
        source: SSAValue,
        origin: Sequence[IndexLike],
        shape: Sequence[int],
        row_axis: int | None = None,
        steps: Sequence[int] = (1, 1),
    ) -> None:
        self._init_access(
            [source],
            origin,
            self.block_type(source, shape),
            rows_along=self._row_axis_property(source, row_axis),
            steps=None if tuple(steps) == (1, 1) else syntax.integers(steps),
        )

    @staticmethod
    def block_type(source: SSAValue, shape: Sequence[int]) -> Attribute:
        return tensor(shape, element_of(source))

    @property
    def block(self) -> SSAValue:
        return self.results[0]


@irdl_op_definition
class LoadOp(StridedBlockOp):
    """Reads a block: `%x = tile.load %a[%i * 64, 0] : tensor<256x96xf32> -> tensor<64x96xf32>`."""

    name = "tile.load"
    tensor = operand_def(TensorType)
    indices = var_operand_def(IndexType)
    result = result_def(TensorType)
    traits = traits_def(MemoryReadEffect())


@irdl_op_definition
class StoreOp(BlockAccessOp):
    """Writes a block: `tile.store %x, %c[%i * 64, 0] : tensor<64x96xf32> -> tensor<256x96xf32>`."""

    name = "tile.store"
    CLAUSES: ClassVar = {"rows_along": syntax.INTEGER}
    tensor = operand_def(TensorType)
    value = operand_def(TensorType)
    indices = var_operand_def(IndexType)
    traits = traits_def(MemoryWriteEffect())

    def __init__(
        self, value: SSAValue, target: SSAValue, origin: Sequence[IndexLike], row_axis: int | None = None
    ) -> None:
        self._init_access([target, value], origin, rows_along=self._row_axis_property(target, row_axis))

    @property
    def block(self) -> SSAValue:
        return self.value

    def verify_(self) -> None:
        super().verify_()
        self.expect_writable()


@irdl_op_definition
class LookupOp(IndexedOp):
    """Reads one element as an index: `%row = tile.lookup %table[%i * 5] : tensor<100xi32>`.

    The tensor is a rank-1 constant table, or a column of 0 and 1 flags that an earlier launch wrote. With
    `below 50`, it is a column of whole numbers in f32, and one that is not from 0 to 49 is a fault.
    """

    name = "tile.lookup"
    CLAUSES: ClassVar = {"below": syntax.INTEGER}
    limit = opt_prop_def(IntegerAttr, prop_name="below")
    tensor = operand_def(TensorType)
    indices = var_operand_def(IndexType)
    result = result_def(IndexType)
    traits = traits_def(MemoryReadEffect())

    def __init__(self, table: SSAValue, position: Sequence[IndexLike], below: int | None = None) -> None:
        self._init_access(
            [table], position, IndexType(), below=None if below is None else syntax.integer(below)
        )

    @property
    def below(self) -> int | None:
        return None if self.limit is None else self.limit.value.data

    @property
    def table(self) -> ConstantOp | None:
        """The constant that it reads; None if it reads at run time."""
        return op if isinstance(op := storage_of(self.tensor).owner, ConstantOp) and not self.below else None

    def verify_(self) -> None:
        super().verify_()
        if self.below is not None and (
            self.below < 1 or self.tensor.type != tensor((*shape_of(self.tensor)[:1], 1), f32)
        ):
            raise Error(
                "`below` takes a column of f32, and a limit of at least 1", self, fix="convert the indices"
            )


def accesses(op: Operation) -> list[IndexedOp]:
    """The loads, stores and lookups in `op`, in program order."""
    return [inner for inner in op.walk() if isinstance(inner, IndexedOp)]
