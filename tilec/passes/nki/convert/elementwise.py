"""Elementwise primitives, broadcasts and reductions, as instructions."""

from xdsl.dialects.builtin import IntegerType, Signedness, f32
from xdsl.ir import SSAValue

from tilec.dialects import nki, tile
from tilec.dialects.nki import Operator
from tilec.dialects.nki.attributes import BINARY
from tilec.dialects.tile.index import fold_constants
from tilec.passes.nki.convert.tiles import Extent, OnChip, Piece, Strips, TileBuilder, Uniform
from tilec.passes.nki.functions import call_for

_COMMUTATIVE = {*map(Operator, ("add", "multiply", "maximum", "minimum", "equal", "not_equal"))}
_MASK = IntegerType(8, Signedness.UNSIGNED)


def function(b: TileBuilder, op: tile.ElementwiseOp, block: OnChip, *others: OnChip) -> Strips:
    kind, operator, constant = call_for(op)
    if operator is not None and operator in BINARY:
        (other,) = others if constant is None else [b.constant_block(block.extent, constant)]
        return binary(b, operator, block, other)
    data = b.strips(block).tiles
    fields = {"op0": operator, "operand0": constant} if constant is not None else {"op": operator}
    return b.compute(block.extent, lambda dst, n: kind(dst=dst, data=data[n], **fields))


def binary(b: TileBuilder, operator: Operator, lhs: OnChip, rhs: OnChip) -> Strips:
    if isinstance(rhs, Uniform):
        return _with_scalars(b, operator, b.strips(lhs), rhs, reverse=False)
    if isinstance(lhs, Uniform):
        return _with_scalars(b, operator, rhs, lhs, reverse=operator not in _COMMUTATIVE)
    return b.compute(
        lhs.extent,
        lambda dst, n: nki.TensorTensorOp(dst=dst, data1=lhs.tiles[n], data2=rhs.tiles[n], op=operator),
    )


def _with_scalars(
    b: TileBuilder, operator: Operator, data: Strips, scalars: Uniform, reverse: bool
) -> Strips:
    return b.compute(
        data.extent,
        lambda dst, n: nki.TensorScalarOp(
            dst=dst, data=data.tiles[n], op0=operator, operand0=scalars.operands[n], reverse0=reverse or None
        ),
    )


def select(b: TileBuilder, op: tile.SelectOp, condition: OnChip, if_true: OnChip, if_false: OnChip) -> Strips:
    """A predicated copy, so that an infinity on the side not chosen does no harm."""
    if not isinstance(op.condition.owner, tile.CompareOp):
        condition = binary(b, Operator.NOT_EQUAL, condition, b.constant_block(condition.extent, 0.0))
    mask = b.strips(condition, _MASK)
    # A constant is the side to copy in, since the other can then be computed in place.
    reverse = _is_constant(if_false) and not _is_constant(if_true)
    copied, kept = (if_false, if_true) if reverse else (if_true, if_false)
    sources = (
        copied.operands
        if isinstance(copied, Uniform) and _is_constant(copied)
        else b.strips(copied, f32).tiles
    )
    result = b.copy(kept, f32)
    for dst, src, predicate in zip(result.tiles, sources, mask.tiles, strict=True):
        b.insert(
            nki.TensorCopyPredicatedOp(dst=dst, src=src, predicate=predicate, reverse_pred=reverse or None)
        )
    return result


def _is_constant(block: OnChip) -> bool:
    return isinstance(block, Uniform) and not isinstance(block.operands[0], SSAValue)


def iota(b: TileBuilder, op: tile.IotaOp) -> Strips:
    (partitions, free), down = op.shape, op.axis == 0
    start = fold_constants(0 if op.start is None else op.start)

    def count(dst: SSAValue, n: int) -> nki.Instruction:
        first = start + b.strip_rows(partitions)[n][0] * down
        offset = b.index(first) if first.terms else first.constant
        return nki.IotaOp(
            dst=dst, pattern=((int(not down), free),), offset=offset, channel_multiplier=int(down)
        )

    return b.compute((partitions, free), count, tile.element_of(op.result))


def broadcast(b: TileBuilder, block: OnChip, extent: Extent) -> OnChip:
    if isinstance(block, Uniform) and not isinstance(number := block.operands[0], SSAValue):
        return b.constant_block(extent, number)
    if isinstance(block, Uniform):
        block = Strips((block.extent[0], 1), [each for each in block.operands if isinstance(each, SSAValue)])
    if block.extent[0] != extent[0]:
        block = _spread_row(b, block, extent[0])
    return block if block.extent == extent else Uniform(extent, b.strips(block, f32).tiles)


def _spread_row(b: TileBuilder, row: Strips, partitions: int) -> Strips:
    """Only the Tensor Engine crosses all partitions: multiply by a stationary row of ones."""
    heights = [height for _, height in b.strip_rows(partitions)]
    ones, spread = b.ones((1, heights[0]), row.element), b.tile((heights[0], row.extent[1]))

    def multiply(bank: SSAValue, columns: Piece) -> None:
        moving = b.window(row.tiles[0], columns=columns)
        b.insert(nki.NcMatmulOp(dst=bank, stationary=ones, moving=moving, accumulate=False))

    b.through_psum(spread, multiply)
    return Strips((partitions, row.extent[1]), [b.window(spread, (0, height)) for height in heights])


def reduce(b: TileBuilder, op: tile.ReduceOp, block: OnChip) -> Strips:
    source = b.strips(block)
    operator = Operator.ADD if op.kind.data == "sum" else Operator.MAXIMUM
    if op.axis == 1:
        return b.compute(
            (source.extent[0], 1),
            lambda dst, n: nki.TensorReduceOp(dst=dst, op=operator, data=source.tiles[n], axis=1),
        )
    result = b.allocate((1, source.extent[1]))
    (_sum_partitions if operator is Operator.ADD else _max_partitions)(b, result.tiles[0], source)
    return result


def _sum_partitions(b: TileBuilder, row: SSAValue, source: Strips) -> None:
    ones = b.ones((nki.extent(source.tiles[0])[0], 1), source.element)

    def add_strips(bank: SSAValue, columns: Piece) -> None:
        for n, strip in enumerate(source.tiles):
            stationary, moving = b.window(ones, (0, nki.extent(strip)[0])), b.window(strip, columns=columns)
            b.insert(nki.NcMatmulOp(dst=bank, stationary=stationary, moving=moving, accumulate=n > 0))

    b.through_psum(row, add_strips)


def _max_partitions(b: TileBuilder, row: SSAValue, source: Strips) -> None:
    b.insert(nki.TensorPartitionReduceOp(dst=row, op=Operator.MAXIMUM, data=source.tiles[0]))
    for strip in source.tiles[1:]:
        partial = b.tile(nki.extent(row), name="partial")
        b.insert(nki.TensorPartitionReduceOp(dst=partial, op=Operator.MAXIMUM, data=strip))
        b.insert(nki.TensorTensorOp(dst=row, data1=row, data2=partial, op=Operator.MAXIMUM))
