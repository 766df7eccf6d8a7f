"""What each kernel op does: the one statement that the proof, the cycle model and the interpreter share."""

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.effects import Amount, Converter, Effect, End, Handover, L1Slice, Slots, Use
from tilec.dialects import cb, noc, tensix
from tilec.dialects.cb import buffer_of
from tilec.dialects.kernel.fields import WORD_BYTES
from tilec.hardware.tensix import TILE, Format

_FIXED: dict[type[Operation], Effect] = {
    noc.AsyncReadBarrierOp: fx.Barrier(reads=True),
    noc.AsyncWritesFlushedOp: fx.Barrier(flushes=True),
    noc.AsyncWriteBarrierOp: fx.Barrier(writes=True, flushes=True),
    noc.AsyncAtomicBarrierOp: fx.Barrier(atomics=True),
    noc.AsyncFullBarrierOp: fx.Barrier(reads=True, writes=True, atomics=True, flushes=True),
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


def effects_of(op: Operation) -> list[Effect]:
    """What `op` does, in order. Inits, arguments, pointers and scalar code have no effects."""
    if type(op) in _FIXED:
        return [_FIXED[type(op)]]
    match op:
        case cb.QueueOp():
            return [fx.Queue(buffer_of(op.buffer), op.pages, op.IS_BACK, op.IS_CLAIM)]
        case cb.ReadEntryOp():
            buffer = buffer_of(op.buffer)
            return [fx.Touch(L1Slice(buffer, End.FRONT, 0, buffer.page_size), writes=False)]
        case noc.NocOp():
            return _network_effects(op) or _local_effects(op)
        case tensix.VectorOp():
            return [*_vector_reads(op), Slots(Use.WRITE, op.dst, op.count)]
        case tensix.ComputeOp():
            conversions = [fx.Convert(*pair) for pair in converters_of(op).items()]
            return [*conversions, *_compute_effects(op)]
    return []


def pages_of(op: Operation) -> fx.Pages:
    """The far end of a transfer to or from DRAM."""
    (transfer,) = effects_of(op)
    assert isinstance(transfer, fx.Transfer) and isinstance(transfer.far, fx.Pages)
    return transfer.far


def word_bytes(op: Operation) -> int:
    """The width of the words that a processor touches L1 in, which must be aligned."""
    if isinstance(op, noc.LocalIotaOp | noc.LocalFlagNansOp):
        return Format.BF16.bits // 8
    return op.fields()["width"] if isinstance(op, noc.WordOp) else 1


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
        case tensix.UnaryOp():
            srca = op.input
        case tensix.TilizeBlockOp() | tensix.PackUntilizeBlockOp():
            srca, pack = op.input, op.output
        case tensix.PackOp():
            pack = op.output
    pairs = zip(Converter, (srca, srcb, pack), strict=True)
    return {converter: buffer_of(buffer) for converter, buffer in pairs if buffer is not None}


def _repeats(*loops: tuple[Amount, Amount]) -> fx.Repeats:
    return tuple(loop for loop in loops if loop[0] != 1)


def _span(pointer: SSAValue, offset: Amount, size: Amount, *loops: tuple[Amount, Amount]) -> L1Slice:
    assert isinstance(pointer.owner, cb.PointerOp | cb.ScratchOp)
    return L1Slice(cb.memory_of(pointer), pointer.owner, offset, size, _repeats(*loops))


def _semaphore(value: SSAValue) -> noc.SemaphoreOp:
    assert isinstance(value.owner, noc.SemaphoreOp)
    return value.owner


def _cores(op: noc.UnicastOp | noc.MulticastOp) -> fx.Rectangle:
    if isinstance(op, noc.MulticastOp):
        return fx.Rectangle(op.row, op.row_end, op.column, op.column_end, op.dests)
    return fx.Rectangle(op.row, fx.plus(op.row, 1), op.column, fx.plus(op.column, 1))


def _network_effects(op: noc.NocOp) -> list[Effect]:
    match op:
        case noc.PageOp():
            span = _span(op.pointer, op.offset, op.size, (op.rows, op.row_stride), (op.count, op.stride))
            steps = _repeats((op.rows, op.row_page_step), (op.count, op.page_step))
            pages = fx.Pages(op.tensor, op.page, op.page_offset, op.size, steps)
            return [fx.Transfer(span, pages, isinstance(op, noc.AsyncReadOp))]
        case noc.AsyncReadL1Op() | noc.AsyncWriteL1Op() | noc.AsyncWriteMulticastOp():
            source = _span(op.source, op.source_offset, op.size)
            target = _span(op.target, op.target_offset, op.size)
            if isinstance(op, noc.AsyncReadL1Op):
                return [fx.Transfer(target, source, True, _cores(op))]
            return [fx.Transfer(source, target, False, _cores(op))]
        case noc.SemaphoreSetRemoteOp() | noc.SemaphoreSetMulticastOp():
            return [fx.SemaphoreCopy(_semaphore(op.target), _semaphore(op.source), _cores(op))]
        case noc.SemaphoreIncOp():
            return [fx.Increment(_semaphore(op.semaphore), op.value, _cores(op))]
        case noc.SemaphoreSetOp():
            return [fx.SemaphoreSet(_semaphore(op.semaphore), op.value)]
        case noc.SemaphoreValueOp():
            return [fx.SemaphoreWait(_semaphore(op.semaphore), op.value, isinstance(op, noc.SemaphoreWaitOp))]
    return []


def _local_effects(op: noc.NocOp) -> list[Effect]:
    source = target = None
    match op:
        case noc.LocalLoadOp():
            source = _span(op.source, op.source_offset, op.width)
        case noc.LocalStoreOp():
            target = _span(op.target, op.target_offset, op.width)
        case noc.LocalIotaOp():
            target = _span(op.target, op.target_offset, Format.BF16.tile_bytes)
        case noc.LocalFlagNansOp():
            target = _span(op.target, op.target_offset, op.size)
        case noc.LocalFillOp():
            target = _span(op.target, op.target_offset, op.size, (op.count, op.target_stride))
        case noc.LocalCopyOp():
            loops = (op.rows, op.source_row_stride), (op.count, op.source_stride)
            source = _span(op.source, op.source_offset, op.size, *loops)
            loops = (op.rows, op.target_row_stride), (op.count, op.target_stride)
            target = _span(op.target, op.target_offset, op.size, *loops)
    return [fx.Touch(span, span is target) for span in (source, target) if span is not None]


def _tiles(buffer: SSAValue, end: End, first: Amount, *loops: tuple[Amount, int]) -> fx.Touch:
    """Whole tiles, one to a page, with `first` and the strides counted in pages."""
    memory = buffer_of(buffer)
    page = memory.page_size
    repeats = _repeats(*((count, stride * page) for count, stride in loops))
    return fx.Touch(
        L1Slice(memory, end, fx.times(first, page), memory.format.tile_bytes, repeats), end is not End.FRONT
    )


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
                Slots(Use.WRITE_EMPTY, op.dst, op.count),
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
                Slots(Use.WRITE, op.dst, op.count),
            ]
        case tensix.PackOp():
            end, first = (End.CURSOR, 0) if op.tile is None else (End.BACK, op.tile)
            return [
                Slots(Use.PACK, op.dst, op.rows * op.count),
                _tiles(op.output, end, first, (op.rows, op.row_stride), (op.count, 1)),
            ]
        case tensix.TilizeBlockOp():
            input = buffer_of(op.input)
            rows = L1Slice(input, End.FRONT, 0, fx.times(op.width, input.format.tile_bytes))
            return [
                fx.Touch(rows, writes=False),
                *_own_section(1),
                _tiles(op.output, End.BACK, 0, (op.width, 1)),
            ]
        case tensix.PackUntilizeBlockOp():
            output = buffer_of(op.output)
            tile_row = output.format.tile_bytes // TILE
            part = op.width * tile_row
            rows = L1Slice(
                output, End.BACK, fx.times(op.block, part), part, ((TILE, op.full_width * tile_row),)
            )
            return [
                _tiles(op.input, End.FRONT, 0, (op.width, 1)),
                *_own_section(op.width),
                fx.Touch(rows, True),
            ]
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
    return [Slots(Use.READ, op.dst, op.count)]
