"""What each kernel op does: the one statement that the proof, the cycle model and the interpreter share."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.effects import Amount, Effect, End, L1Slice
from tilec.analysis.tensix.engine_effects import engine_effects
from tilec.dialects import cb, noc, tensix
from tilec.dialects.cb import buffer_of
from tilec.hardware.tensix import Format

Declaration = cb.BufferOp | cb.ScratchOp | noc.SemaphoreOp

_BARRIERS: dict[type[Operation], fx.Barrier] = {
    noc.AsyncReadBarrierOp: fx.Barrier(reads=True),
    noc.AsyncWritesFlushedOp: fx.Barrier(flushes=True),
    noc.AsyncWriteBarrierOp: fx.Barrier(writes=True, flushes=True),
    noc.AsyncAtomicBarrierOp: fx.Barrier(atomics=True),
    noc.AsyncFullBarrierOp: fx.Barrier(reads=True, writes=True, atomics=True, flushes=True),
}


def effects_of(op: Operation) -> list[Effect]:
    """What `op` does, in order. Inits, arguments, pointers and scalar code have no effects."""
    match op:
        case cb.QueueOp():
            return [fx.Queue(buffer_of(op.buffer), op.pages, op.IS_BACK, op.IS_CLAIM)]
        case cb.ReadEntryOp():
            buffer = buffer_of(op.buffer)
            return [fx.Touch(L1Slice(buffer, End.FRONT, 0, buffer.page_size), writes=False)]
        case noc.RoutedOp():
            return [_network_effect(op, route_of(op))]
        case noc.SemaphoreValueOp():
            return _semaphore_effects(op)
        case noc.NocOp():
            return _local_effects(op)
        case tensix.ComputeOp():
            return engine_effects(op)
    return []


def pages_of(op: Operation) -> fx.Pages:
    """The far end of a transfer to or from a tensor."""
    (transfer,) = effects_of(op)
    assert isinstance(transfer, fx.Transfer) and isinstance(transfer.far, fx.Pages)
    return transfer.far


def local_declarations(effects: Iterable[Effect]) -> Iterator[Declaration]:
    """What an op needs its own core to have."""
    for effect in effects:
        match effect:
            case fx.Touch(span) | fx.Transfer(span):
                yield span.memory
            case fx.Queue(it) | fx.SemaphoreWait(it) | fx.SemaphoreSet(it) | fx.SemaphoreAdd(it):
                yield it
            case fx.SemaphoreCopy():
                yield effect.source


def far_declaration(op: Operation) -> Declaration:
    """What a remote op needs the cores that it reaches to have."""
    if isinstance(op, noc.L1CopyOp):
        return cb.memory_of(op.source if isinstance(op, noc.AsyncReadL1Op) else op.target)
    assert isinstance(op, noc.SemaphoreCopyOp | noc.SemaphoreValueOp)
    return _semaphore(op.target if isinstance(op, noc.SemaphoreCopyOp) else op.semaphore)


def spans_of(effects: Iterable[Effect]) -> Iterator[tuple[L1Slice, bool]]:
    """All the L1 that an op uses, on any core, and whether it writes each part."""
    for effect in effects:
        if isinstance(effect, fx.Touch):
            yield effect.span, effect.writes
        elif isinstance(effect, fx.Transfer):
            ends = zip(effect.ends, (False, True), strict=True)
            yield from ((end, writes) for end, writes in ends if isinstance(end, L1Slice))


def word_bytes(op: Operation) -> int:
    """The width of the words that a processor touches L1 in, which must be aligned."""
    if isinstance(op, noc.LocalIotaOp | noc.LocalFlagNansOp):
        return Format.BF16.bits // 8
    return op.fields()["width"] if isinstance(op, noc.WordOp) else 1


def _span(pointer: SSAValue, offset: Amount, size: Amount, *loops: tuple[Amount, Amount]) -> L1Slice:
    assert isinstance(pointer.owner, cb.PointerOp | cb.ScratchOp)
    return L1Slice(cb.memory_of(pointer), pointer.owner, offset, size, fx.repeats(*loops))


def _semaphore(value: SSAValue) -> noc.SemaphoreOp:
    assert isinstance(value.owner, noc.SemaphoreOp)
    return value.owner


def _cores(op: noc.UnicastOp | noc.MulticastOp) -> fx.Rectangle:
    if isinstance(op, noc.MulticastOp):
        return fx.Rectangle(op.row, op.row_end, op.column, op.column_end, op.dests)
    return fx.Rectangle(op.row, fx.plus(op.row, 1), op.column, fx.plus(op.column, 1))


def route_of(op: Operation) -> fx.Route:
    if not isinstance(op, noc.RoutedOp):
        return fx.PLAIN
    route = fx.Route(
        op.noc is not None and op.noc != tensix.noc_of(tensix.kernel_of(op)),
        isinstance(op, noc.PostableOp) and op.posted,
        op.transaction if isinstance(op, noc.TransactionOp) else None,
        isinstance(op, noc.TransactionOp) or type(op) in _BARRIERS,
    )
    return fx.PLAIN if route == fx.PLAIN else route  # the same object, which is quicker to compare


def _network_effect(op: noc.NocOp, route: fx.Route) -> Effect:
    match op:
        case noc.PageOp():
            span = _span(op.pointer, op.offset, op.size, (op.rows, op.row_stride), (op.count, op.stride))
            steps = fx.repeats((op.rows, op.row_page_step), (op.count, op.page_step))
            pages = fx.Pages(op.tensor, op.page, op.page_offset, op.size, steps)
            return fx.Transfer(span, pages, isinstance(op, noc.AsyncReadOp), None, route)
        case noc.AsyncReadL1Op() | noc.AsyncWriteL1Op() | noc.AsyncWriteMulticastOp():
            source = _span(op.source, op.source_offset, op.size)
            target = _span(op.target, op.target_offset, op.size)
            if isinstance(op, noc.AsyncReadL1Op):
                return fx.Transfer(target, source, True, _cores(op), route)
            return fx.Transfer(source, target, False, _cores(op), route)
        case noc.SemaphoreSetRemoteOp() | noc.SemaphoreSetMulticastOp():
            return fx.SemaphoreCopy(_semaphore(op.target), _semaphore(op.source), _cores(op), route)
        case noc.SemaphoreIncOp() | noc.SemaphoreIncMulticastOp():
            return fx.Increment(_semaphore(op.semaphore), op.value, _cores(op), route)
        case noc.SemaphoreWriteOp():
            return fx.SemaphoreWrite(_semaphore(op.semaphore), op.value, _cores(op), route)
    barrier = _BARRIERS[type(op)]
    return barrier if route is fx.PLAIN else replace(barrier, route=route)


def _semaphore_effects(op: noc.SemaphoreValueOp) -> list[Effect]:
    semaphore = _semaphore(op.semaphore)
    match op:
        case noc.SemaphoreSetOp():
            return [fx.SemaphoreSet(semaphore, op.value)]
        case noc.SemaphoreUpOp():
            return [fx.SemaphoreAdd(semaphore, op.value)]
        case noc.SemaphoreDownOp():
            wait = fx.SemaphoreWait(semaphore, op.value, exact=False)
            return [wait, fx.SemaphoreAdd(semaphore, fx.times(op.value, -1))]
    return [fx.SemaphoreWait(semaphore, op.value, isinstance(op, noc.SemaphoreWaitOp))]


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
        case noc.LocalFillOp() | noc.LocalOpaqueOp():
            target = _span(op.target, op.target_offset, op.size, (op.count, op.target_stride))
        case noc.LocalCopyOp():
            loops = (op.rows, op.source_row_stride), (op.count, op.source_stride)
            source = _span(op.source, op.source_offset, op.size, *loops)
            loops = (op.rows, op.target_row_stride), (op.count, op.target_stride)
            target = _span(op.target, op.target_offset, op.size, *loops)
    return [fx.Touch(span, span is target) for span in (source, target) if span is not None]
