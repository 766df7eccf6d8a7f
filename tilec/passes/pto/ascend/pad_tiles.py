"""Gives each tile the layout and the physical shape that its location demands."""

from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from tilec.dialects import pto
from tilec.dialects.pto import Descriptor, DescriptorAttr, Layout, Location, TileType, tile_of
from tilec.dialects.pto.buffers import granules, is_column, is_straight, padded
from tilec.hardware.ascend import AscendChip
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ops_in
from tilec.passes.pto.ascend.drafts import DraftPass, tiles_in


@dataclass(frozen=True)
class PadTiles(DraftPass):
    """Pad `vec` tiles to whole blocks, and the others to whole fractals.

    A single column becomes `col_major`, so that arithmetic on it costs what it does on a row. A transfer cannot
    transpose a `vec` tile, so one that would gets a `pto.ttrans` or a `pto.tmov` beside it. So does a
    reduction whose column would have more physical rows than its operand.
    """

    name = "pto-pad-tiles"

    def rewrite(self, kernel: pto.KernelOp, chip: AscendChip) -> None:
        descriptors = {op: op.descriptor for op in ops_in(kernel, pto.TransferOperation)}
        sums = {
            tile_of(op.result).element_type: granules(tile_of(op.lhs))
            for op in ops_in(kernel, pto.MatmulOperation)
        }
        for value in tiles_in(kernel):
            type = tile_of(value)
            if type.location is Location.VEC:
                type = _vec(type)
            else:  # A sum has the physical rows and columns of its operands.
                type = padded(type, sums.get(type.element_type) if type.location is Location.ACC else None)
            Rewriter.replace_value_with_new_type(value, type)
        for op, descriptor in descriptors.items():
            order = (
                _straighten(op, descriptor) if tile_of(op.tile).location is Location.VEC else descriptor.order
            )
            op.written = None
            if (wanted := Descriptor.typed(op.moved_type, descriptor.pitch, chip, order)) != op.descriptor:
                op.written = DescriptorAttr.of(wanted)
        for op in ops_in(kernel, pto.RowExpandBinaryOperation):
            _column_of_one(op)
        for op in ops_in(kernel, pto.ReduceOperation):
            type = tile_of(op.result)
            if op.AXIS == 1 and type.shape[0] != tile_of(op.input).shape[0]:
                _turn_result(op, padded(TileType(type.valid, type.element_type)), pto.TMovOp)


def _vec(type: TileType) -> TileType:
    rows, columns = type.valid
    layout = Layout.COL_MAJOR if columns == 1 < rows else Layout.ROW_MAJOR
    return padded(TileType(type.valid, type.element_type, layout=layout))


def _straighten(op: pto.TransferOperation, descriptor: Descriptor) -> Layout:
    """Let `op` move a tile that lies as its memory does. Gives the order of its descriptor."""
    type = tile_of(op.tile)
    if is_straight(type, descriptor):
        return descriptor.order
    as_in_memory = padded(TileType((descriptor.lb1, descriptor.lb0), type.element_type))
    turn = pto.TMovOp if descriptor.order is Layout.ROW_MAJOR else pto.TTransOp
    if isinstance(op, pto.TStoreOp):
        op.operands[1] = Builder.before(op).value(turn(op.value, as_in_memory))
    else:
        _turn_result(op, as_in_memory, turn)
    return Layout.ROW_MAJOR


def _turn_result(op: Operation, made: TileType, turn: type[pto.MovementOperation]) -> None:
    """Let `op` make a tile of another type, and turn that into the one that its users expect."""
    wanted, result = tile_of(op.results[0]), Rewriter.replace_value_with_new_type(op.results[0], made)
    turned = Builder.after(op).insert(turn(result, wanted))
    result.replace_uses_with_if(turned.result, lambda use: use.operation is not turned)


def _column_of_one(op: pto.RowExpandBinaryOperation) -> None:
    """The column of a single row is one element, which must lie as a column all the same."""
    if not is_column(type := tile_of(op.column)):
        column = padded(TileType(type.valid, type.element_type, layout=Layout.COL_MAJOR))
        op.operands[1] = Builder.before(op).value(pto.TMovOp(op.column, column))
