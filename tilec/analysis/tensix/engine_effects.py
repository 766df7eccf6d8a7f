"""What each op of the compute engine does: the half of `semantics` that concerns tiles, formats and DST."""

from dataclasses import replace

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.effects import Amount, Converter, Effect, End, Handover, L1Slice, Slots, Use
from tilec.dialects import cb, tensix
from tilec.dialects.cb import buffer_of
from tilec.dialects.kernel.fields import WORD_BYTES
from tilec.hardware.tensix import TILE, Format

_HANDOVERS: dict[type[Operation], Handover] = {
    tensix.TileRegsAcquireOp: Handover.ACQUIRE,
    tensix.TileRegsCommitOp: Handover.COMMIT,
    tensix.TileRegsWaitOp: Handover.WAIT,
    tensix.TileRegsReleaseOp: Handover.RELEASE,
}
RECONFIGS: dict[Converter, type[tensix.ReconfigOp]] = {
    Converter.SRCA: tensix.ReconfigSrcAOp,
    Converter.SRCB: tensix.ReconfigSrcBOp,
    Converter.PACK: tensix.ReconfigPackOp,
}


def engine_effects(op: tensix.ComputeOp) -> list[Effect]:
    if type(op) in _HANDOVERS:
        return [_HANDOVERS[type(op)]]
    if isinstance(op, tensix.VectorOp):
        uses = [*_vector_reads(op), Slots(Use.WRITE, op.dst, op.count)]
        return [replace(each, use=Use.PACK) for each in uses] if op.manner.packer else [*uses]
    return [*(fx.Convert(*pair) for pair in converters_of(op).items()), *_compute_effects(op)]


def unpacks_to_dst(buffer: cb.BufferOp) -> bool:
    """Whether tiles of `buffer` bypass the source registers. Narrower formats gain nothing and never do."""
    return buffer.unpack_to_dst and buffer.format is Format.F32


def converters_of(op: Operation) -> dict[Converter, cb.BufferOp]:
    """The buffer whose format each converter must have when `op` runs."""
    srca = srcb = pack = None
    match op:
        case tensix.MatmulBlockOp():
            srca, srcb = op.rhs, op.lhs
        case tensix.BinaryOp():
            srca, srcb = op.lhs, op.rhs
        case tensix.ReduceOp(pool=tensix.Pool.SUM, along=tensix.Along.ROW):
            srca, srcb = op.scaler, op.input
        case tensix.ReduceOp():
            srca, srcb = op.input, op.scaler
        case tensix.BroadcastOp() if not unpacks_to_dst(buffer_of(op.input)):
            srca = srcb = op.input
        case tensix.BinaryDstOp(swapped=False):
            srcb = op.input
        case tensix.UnaryOp():
            srca = op.input
        case tensix.TilizeBlockOp() | tensix.PackUntilizeBlockOp():
            srca, pack = op.input, op.output
        case tensix.PackOp() | tensix.PackRowsOp():
            pack = op.output
    pairs = zip(Converter, (srca, srcb, pack), strict=True)
    return {converter: buffer_of(buffer) for converter, buffer in pairs if buffer is not None}


def _tiles(buffer: SSAValue, end: End, first: Amount, *loops: tuple[Amount, int]) -> fx.Touch:
    """Whole tiles, one to a page, with `first` and the strides counted in pages."""
    memory = buffer_of(buffer)
    page = memory.page_size
    repeats = fx.repeats(*((count, stride * page) for count, stride in loops))
    return fx.Touch(
        L1Slice(memory, end, fx.times(first, page), memory.format.tile_bytes, repeats), end is not End.FRONT
    )


def _rows(op: tensix.PackUntilizeBlockOp | tensix.PackRowsOp, tile_rows: int) -> fx.Touch:
    output = buffer_of(op.output)
    row = output.format.tile_bytes // TILE
    part, repeats = op.width * row, ((tile_rows * TILE, op.full_width * row),)
    return fx.Touch(L1Slice(output, End.BACK, fx.times(op.block, part), part, repeats), writes=True)


def _own_section(tiles: int) -> list[Effect]:
    write, pack = Slots(Use.WRITE, 0, tiles), Slots(Use.PACK, 0, tiles)
    return [Handover.ACQUIRE, write, Handover.COMMIT, Handover.WAIT, pack, Handover.RELEASE]


def _compute_effects(op: tensix.ComputeOp) -> list[Effect]:
    match op:
        case tensix.HwStartupOp():
            buffers = map(buffer_of, (op.srca, op.srcb, op.output))
            return [fx.Configure(*pair) for pair in zip(Converter, buffers, strict=True)]
        case tensix.ReconfigOp():
            return [
                fx.Configure(each, buffer_of(op.buffer)) for each in Converter if RECONFIGS[each] is type(op)
            ]
        case tensix.MatmulBlockOp():
            lhs_stride, rhs_stride = op.strides
            return [
                _tiles(op.lhs, End.FRONT, op.lhs_tile, (op.rows, lhs_stride), (op.depth, 1)),
                _tiles(op.rhs, End.FRONT, op.rhs_tile, (op.depth, rhs_stride), (op.columns, 1)),
                Slots(Use.ACCUMULATE, op.dst, op.rows * op.columns),
            ]
        case tensix.BinaryOp():
            return [
                _tiles(op.lhs, End.FRONT, op.lhs_tile, (op.count, op.lhs_step)),
                _tiles(op.rhs, End.FRONT, op.rhs_tile, (op.count, op.rhs_step)),
                Slots(Use.ACCUMULATE if op.accumulate else Use.WRITE_EMPTY, op.dst, op.count),
            ]
        case tensix.ReduceOp():
            return [
                _tiles(op.input, End.FRONT, op.tile, (op.count, op.step)),
                _tiles(op.scaler, End.FRONT, op.scaler_tile),
                Slots(Use.ACCUMULATE, op.dst, 1),
            ]
        case tensix.UnaryOp():
            return [
                _tiles(op.input, End.FRONT, op.tile, (op.count, op.step)),
                Slots(Use.ACCUMULATE if isinstance(op, tensix.BinaryDstOp) else Use.WRITE, op.dst, op.count),
            ]
        case tensix.TransposeDstOp():
            return [Slots(use, op.dst, op.count) for use in (Use.READ, Use.WRITE)]
        case tensix.PackOp():
            end, first = (End.CURSOR, 0) if op.tile is None else (End.BACK, op.tile)
            return [
                Slots(Use.PACK, op.dst, op.rows * op.count),
                _tiles(op.output, end, first, (op.rows, op.row_stride), (op.count, 1)),
            ]
        case tensix.TilizeBlockOp():
            input = buffer_of(op.input)
            size = input.format.tile_bytes
            rows = L1Slice(input, End.FRONT, fx.times(op.input_tile, size), fx.times(op.width, size))
            return [
                fx.Touch(rows, writes=False),
                *_own_section(1),
                _tiles(op.output, End.BACK, op.output_tile, (op.width, 1)),
            ]
        case tensix.PackUntilizeBlockOp():
            return [_tiles(op.input, End.FRONT, 0, (op.width, 1)), *_own_section(op.width), _rows(op, 1)]
        case tensix.PackRowsOp():
            return [Slots(Use.PACK, op.dst, op.rows * op.width), _rows(op, op.rows)]
        case tensix.ReadTileValueOp():
            input = buffer_of(op.input)
            offset = fx.plus(fx.times(op.tile, input.page_size), fx.times(op.word, WORD_BYTES))
            return [fx.Touch(L1Slice(input, End.FRONT, offset, WORD_BYTES), writes=False)]
    return []


def _vector_reads(op: tensix.VectorOp) -> list[Slots]:
    match op:
        case tensix.FillOp() | tensix.FillIndexOp():
            return []
        case tensix.SfpuBinaryOp():
            return [
                Slots(Use.READ, op.lhs, op.count, op.lhs_step),
                Slots(Use.READ, op.rhs, op.count, op.rhs_step),
            ]
        case tensix.WhereOp():
            return [Slots(Use.READ, first, op.count) for first in (op.condition, op.on_true, op.on_false)]
        case tensix.OpaqueOp():
            return [Slots(Use.READ, first, op.count) for first in op.sources]
    return [Slots(Use.READ, op.dst, op.count)]
