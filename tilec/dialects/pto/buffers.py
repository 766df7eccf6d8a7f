"""Where tiles lie in Ascend's buffers, and how much room they take."""

from __future__ import annotations

from typing import Self

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from tilec.dialects.operands import parse_value
from tilec.dialects.pto import elementwise
from tilec.dialects.pto.descriptor import Descriptor
from tilec.dialects.pto.matmul import TMatmulAccOp
from tilec.dialects.pto.movement import ReduceOperation, RowExpandBinaryOperation, TMovOp, TTransOp
from tilec.dialects.pto.pipes import NumberedOperation
from tilec.dialects.pto.types import Layout, Location, TileType, tile_of
from tilec.dialects.tile import Index, IndexLike
from tilec.hardware.ascend import BLOCK_BYTES, FRACTAL_ROWS, fractal_side
from tilec.support.diagnostics import Error
from tilec.support.rounding import ceil_div, round_up


@irdl_op_definition
class TAssignOp(NumberedOperation):
    """Ascend: the byte of its buffer at which a tile starts: `pto.tassign %t [%turn * 32768]`.

    It comes right after the op that makes the tile. A sum stays where its first matmul put it, and a tile
    that a loop carries stays where it was on entry.
    """

    name = "pto.tassign"
    tile = operand_def(TileType)
    indices = var_operand_def(IndexType)

    def __init__(self, tile: SSAValue, address: IndexLike) -> None:
        self._init_numbered([tile], address)

    def verify_(self) -> None:
        super().verify_()
        if self.prev_op is not self.tile.owner or origin_of(self.tile) is not self.tile:
            fix = "put it right after the op that makes the tile; sums and carried tiles need none"
            raise Error("this tile cannot be given an address here", self, fix=fix, kind="tile-address")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.parse_number(parser, [parse_value(parser)])

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.tile)
        self.print_number(printer)


def origin_of(tile: SSAValue) -> SSAValue:
    """The tile whose place this one inherits, or else itself."""
    while True:
        if isinstance(tile.owner, TMatmulAccOp):
            tile = tile.owner.accumulator
        elif isinstance(tile, OpResult) and isinstance(tile.op, scf.ForOp):
            tile = tile.op.iter_args[tile.index]
        elif isinstance(tile, BlockArgument) and isinstance(loop := tile.block.parent_op(), scf.ForOp):
            tile = loop.iter_args[tile.index - 1]
        else:
            return tile


def address_of(tile: SSAValue) -> Index:
    maker = origin_of(tile).owner
    if not isinstance(maker, Operation) or not isinstance(maker.next_op, TAssignOp):
        fix = "follow it with pto.tassign, or leave all addresses and flags to tilec, in a `draft` kernel"
        raise Error("this tile has no address", origin_of(tile), fix=fix, kind="tile-address")
    return maker.next_op.number


def bytes_of(tile: SSAValue) -> int:
    return tile_of(tile).data_type.bytes(*tile_of(tile).shape)


def is_column(type: TileType) -> bool:
    """A `vec` tile of one column whose elements are neighbours, as those of a row are."""
    return type.location is Location.VEC and type.layout is Layout.COL_MAJOR


def granules(type: TileType) -> tuple[int, int]:
    """What a tile's rows and columns must be multiples of."""
    size = type.data_type.bytes(1)
    if type.location is Location.VEC:
        return (BLOCK_BYTES // size, 1) if is_column(type) else (1, BLOCK_BYTES // size)
    side = FRACTAL_ROWS if type.location is Location.ACC else fractal_side(size)
    return side, side


def padded(type: TileType, multiples: tuple[int, int] | None = None) -> TileType:
    """The smallest legal tile with the same valid region."""
    shape = list(map(round_up, type.valid, multiples or granules(type)))
    return TileType(shape, type.element_type, type.location, type.layout, type.valid)


def transposes(op: Operation) -> bool:
    """Whether `op` turns rows into columns in memory. A column already lies as its transpose does."""
    if not isinstance(op, TTransOp | TMovOp):
        return False
    return isinstance(op, TTransOp) == (is_column(tile_of(op.input)) == is_column(tile_of(op.result)))


def reduces_lines(op: ReduceOperation) -> bool:
    """Whether the elements that it combines are neighbours in memory."""
    return op.AXIS == 1 or is_column(tile_of(op.input))


def is_straight(type: TileType, descriptor: Descriptor) -> bool:
    """Whether the tile lies as the memory that `descriptor` walks does. No transfer transposes."""
    if is_column(type):
        return descriptor.span == type.valid[0]
    return descriptor.order is (type.layout if type.location is Location.MAT else Layout.ROW_MAJOR)


def scratch_bytes(op: Operation) -> int:
    """The room above all `vec` tiles that the vendor's ops, or those composed of them, need for `op`."""
    if isinstance(op, ReduceOperation):
        return bytes_of(op.input) * reduces_lines(op)
    if isinstance(op, elementwise.TCmpOp | elementwise.TSelOp):
        type = tile_of(op.result)
        rows, columns = type.shape[::-1] if is_column(type) else type.shape
        mask = rows * round_up(ceil_div(columns, 8), BLOCK_BYTES)
        return bytes_of(op.result) + mask + 2 * BLOCK_BYTES
    if transposes(op):
        type = tile_of(op.operands[0])
        rows, columns = type.shape[::-1] if is_column(type) else type.shape
        return type.data_type.bytes(round_up(rows, fractal_side(type.data_type.bytes(1))), columns)
    return 0


def may_overwrite(op: Operation, operand: SSAValue) -> bool:
    """Whether the result of `op` may take the place of `operand`. Ops of several steps read theirs again."""
    if isinstance(op, elementwise.TRecipOp | elementwise.TRsqrtOp | elementwise.TSelOp | elementwise.TCmpOp):
        return False
    is_one_step = isinstance(op, elementwise.ElementwiseOperation | RowExpandBinaryOperation | TMatmulAccOp)
    return is_one_step and operand in op.operands and operand.type == op.result_types[0]
