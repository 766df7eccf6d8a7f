"""Block arithmetic in PTO's ops."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from xdsl.ir import Operation, SSAValue

from tilec.codegen.printer import Rules
from tilec.dialects import pto, tile
from tilec.dialects.pto import TileType, tile_of
from tilec.ir.builder import Builder

SAME: dict[type[Operation], Callable[..., Operation]] = {
    tile.NegOp: pto.TNegOp,
    tile.AbsOp: pto.TAbsOp,
    tile.ExpOp: pto.TExpOp,
    tile.LogOp: pto.TLogOp,
    tile.SqrtOp: pto.TSqrtOp,
    tile.RsqrtOp: pto.TRsqrtOp,
    tile.ReciprocalOp: pto.TRecipOp,
    tile.AddOp: pto.TAddOp,
    tile.SubOp: pto.TSubOp,
    tile.MulOp: pto.TMulOp,
    tile.DivOp: pto.TDivOp,
    tile.MaximumOp: pto.TMaxOp,
    tile.MinimumOp: pto.TMinOp,
}
WITH_SCALAR: dict[type[Operation], type[pto.ScalarOperation]] = {
    tile.AddOp: pto.TAddSOp,
    tile.MulOp: pto.TMulSOp,
    tile.DivOp: pto.TDivSOp,
    tile.MaximumOp: pto.TMaxSOp,
    tile.MinimumOp: pto.TMinSOp,
}
REDUCTIONS: dict[tuple[str, int], type[pto.ReduceOperation]] = {
    ("sum", 0): pto.TColSumOp,
    ("sum", 1): pto.TRowSumOp,
    ("max", 0): pto.TColMaxOp,
    ("max", 1): pto.TRowMaxOp,
}

RULES = Rules()
"""Each takes the tiles so far and a block op, and gives the op's result as a `vec` tile."""


class Tiles(Protocol):
    builder: Builder

    def __getitem__(self, block: SSAValue, /) -> SSAValue:
        """The `vec` tile that holds a block."""
        ...


def vec_type(block: SSAValue) -> TileType:
    return TileType(tile.shape_of(block), tile.element_of(block))


@RULES.on(*(kind for kind in SAME if issubclass(kind, tile.UnaryOp)))
def _unary(tiles: Tiles, op: tile.UnaryOp) -> SSAValue:
    return tiles.builder.value(SAME[type(op)](tiles[op.input]))


@RULES.on(tile.BinaryOp)
def _binary(tiles: Tiles, op: tile.BinaryOp) -> SSAValue:
    """A uniform operand becomes a scalar, which takes no register."""
    emit, kind, lhs, rhs = tiles.builder.value, type(op), op.lhs, op.rhs
    if kind not in (tile.SubOp, tile.DivOp) and _uniform(lhs) is not None:
        lhs, rhs = rhs, lhs
    number = _uniform(rhs)
    if kind is tile.MaximumOp and number == 0:
        return emit(pto.TReluOp(tiles[lhs]))
    if number is not None and kind in WITH_SCALAR:
        return emit(WITH_SCALAR[kind](tiles[lhs], number))
    if isinstance(number, float):
        return emit(pto.TAddSOp(tiles[lhs], -number))
    return emit(SAME[kind](tiles[lhs], tiles[rhs]))


def _uniform(block: SSAValue) -> float | None:
    while isinstance(block.owner, tile.BroadcastOp):
        block = block.owner.input
    return block.owner.number if isinstance(block.owner, tile.FillOp) else None


@RULES.on(tile.FillOp)
def _fill(tiles: Tiles, op: tile.FillOp) -> SSAValue:
    return tiles.builder.value(pto.TExpandSOp(op.number, vec_type(op.result)))


@RULES.on(tile.IotaOp)
def _iota(tiles: Tiles, op: tile.IotaOp) -> SSAValue:
    emit, element = tiles.builder.value, tile.element_of(op.result)
    start = tiles.builder.constant(0) if op.start is None else op.start
    if op.axis == 1:
        return emit(pto.TCIOp(start, vec_type(op.result)))
    row = emit(pto.TCIOp(start, TileType((1, op.shape[0]), element)))
    return _expanded(tiles.builder, emit(pto.TTransOp(row, TileType((op.shape[0], 1), element))), op.shape)


@RULES.on(tile.BroadcastOp)
def _broadcast(tiles: Tiles, op: tile.BroadcastOp) -> SSAValue:
    if (number := _uniform(op.input)) is not None:
        return tiles.builder.value(pto.TExpandSOp(number, vec_type(op.result)))
    return _expanded(tiles.builder, tiles[op.input], op.shape)


def _expanded(builder: Builder, value: SSAValue, shape: tile.Shape) -> SSAValue:
    (rows, columns), element = tile_of(value).shape, tile_of(value).element_type
    if columns != shape[1]:
        value = builder.value(pto.TRowExpandOp(value, TileType((rows, shape[1]), element)))
    return value if rows == shape[0] else builder.value(pto.TColExpandOp(value, TileType(shape, element)))


@RULES.on(tile.CastOp)
def _cast(tiles: Tiles, op: tile.CastOp) -> SSAValue:
    return _converted(tiles.builder, tiles[op.input], vec_type(op.result))


def _converted(builder: Builder, value: SSAValue, type: TileType) -> SSAValue:
    return value if value.type == type else builder.value(pto.TCvtOp(value, type))


@RULES.on(tile.CompareOp)
def _compare(tiles: Tiles, op: tile.CompareOp) -> SSAValue:
    holds = tiles.builder.value(pto.TCmpOp(op.predicate.data, tiles[op.lhs], tiles[op.rhs]))
    return _converted(tiles.builder, holds, vec_type(op.result))


@RULES.on(tile.SelectOp)
def _select(tiles: Tiles, op: tile.SelectOp) -> SSAValue:
    emit, mask, type = tiles.builder.value, tiles[op.condition], vec_type(op.result)
    if mask.type != type and not isinstance(op.condition.owner, tile.CompareOp):
        # Converting could turn a value that is not zero, such as 0.5, into one that is.
        mask = emit(pto.TCmpOp("ne", mask, emit(pto.TExpandSOp(0, tile_of(mask)))))
    return emit(pto.TSelOp(_converted(tiles.builder, mask, type), tiles[op.if_true], tiles[op.if_false]))


@RULES.on(tile.ReduceOp)
def _reduce(tiles: Tiles, op: tile.ReduceOp) -> SSAValue:
    return tiles.builder.value(REDUCTIONS[op.kind.data, op.axis](tiles[op.input], vec_type(op.result)))


@RULES.on(tile.TransposeOp)
def _transpose(tiles: Tiles, op: tile.TransposeOp) -> SSAValue:
    return tiles.builder.value(pto.TTransOp(tiles[op.input], vec_type(op.result)))
