"""Block arithmetic in PTO's ops."""

from __future__ import annotations

from typing import Any, Protocol

from xdsl.ir import SSAValue

from tilec.codegen.printer import Rules
from tilec.dialects import pto, tile
from tilec.dialects.pto import TileType, tile_of
from tilec.dialects.tile.columns import Column
from tilec.dialects.tile.elementwise import FUNCTION_OPS
from tilec.ir.builder import Builder
from tilec.ir.formulas import uniform_value

COLUMN = Column.of("pto")

_OPS: dict[str, Any] = {kind.name.removeprefix("pto."): kind for kind in pto.PTO.operations}
_SPELLINGS = {FUNCTION_OPS[row.name]: name for name, row in COLUMN.ops() if row.name in FUNCTION_OPS}
SAME = {kind: _OPS[name] for kind, name in _SPELLINGS.items()}
WITH_SCALAR = {kind: _OPS[f"{name}s"] for kind, name in _SPELLINGS.items() if f"{name}s" in _OPS}
_COMMUTATIVE = ("tadd", "tmul", "tmax", "tmin")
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


@RULES.on(tile.UnaryOp)
def _unary(tiles: Tiles, op: tile.UnaryOp) -> SSAValue:
    return tiles.builder.value(_OPS[COLUMN.spelling(op)](tiles[op.input]))


@RULES.on(tile.BinaryOp)
def _binary(tiles: Tiles, op: tile.BinaryOp) -> SSAValue:
    """A uniform operand becomes a scalar, which takes no register."""
    emit, name, lhs, rhs = tiles.builder.value, COLUMN.spelling(op), op.lhs, op.rhs
    if name in _COMMUTATIVE and _uniform(lhs) is not None:
        lhs, rhs = rhs, lhs
    number = _uniform(rhs)
    if isinstance(op, tile.MaximumOp) and number == 0:
        return emit(pto.TReluOp(tiles[lhs]))
    if number is not None and type(op) in WITH_SCALAR:
        return emit(WITH_SCALAR[type(op)](tiles[lhs], number))
    if isinstance(op, tile.SubOp) and isinstance(number, float):
        return emit(pto.TAddSOp(tiles[lhs], -number))
    return emit(_OPS[name](tiles[lhs], tiles[rhs]))


def _uniform(block: SSAValue) -> float | None:
    while isinstance(block.owner, tile.BroadcastOp):
        block = block.owner.input
    return uniform_value(block)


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
    name, predicate = COLUMN.spelling(op).split()
    holds = tiles.builder.value(_OPS[name](predicate, tiles[op.lhs], tiles[op.rhs]))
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
