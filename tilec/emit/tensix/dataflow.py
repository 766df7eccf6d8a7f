"""How `cb` and `noc` ops print: as calls of Metalium's dataflow API."""

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from tilec.analysis.tensix.effects import SemaphoreSet, Touch
from tilec.analysis.tensix.faults import not_executable
from tilec.analysis.tensix.paging import paging_of
from tilec.analysis.tensix.semantics import effects_of, route_of
from tilec.codegen.printer import Expression, infix
from tilec.dialects import cb, noc, tensix, tile
from tilec.dialects.kernel import Engine, StatementOp
from tilec.dialects.kernel.fields import WORD_BYTES
from tilec.emit.tensix.printer import RULES, KernelPrinter, Term
from tilec.hardware.tensix import Format

CORES_HEADER = "tilec_cores.h"
L1_HEADER = "tilec_l1.h"
NOC_HEADER = "tilec_noc.h"


def _function_of(op: StatementOp) -> str:
    return op.name.replace(".", "_")


def _finish_stores(k: KernelPrinter, op: noc.NocOp) -> None:
    """The IR's stores are over when their op is. The chip's must be waited for, once after each run of such ops."""
    effects = [] if op.next_op is None else effects_of(op.next_op)
    if not any(
        isinstance(each, SemaphoreSet) or (isinstance(each, Touch) and each.writes) for each in effects
    ):
        k.call("l1_finish_stores", header=L1_HEADER)


@RULES.on(cb.QueueOp)
def _queue(k: KernelPrinter, op: cb.QueueOp) -> None:
    k.call(_function_of(op), op.buffer, op.pages)


@RULES.on(cb.PointerOp)
def _pointer(k: KernelPrinter, op: cb.PointerOp) -> None:
    function = op.name.removeprefix("cb.")
    end = "back" if op.IS_BACK else "front"
    hint = op.result.name_hint or end
    name = k.fresh(f"{op.buffer.name_hint or ''}_{end}" if hint == end else hint)
    k.bind(op.result, name)
    pointer = k.apply(function, op.buffer)
    if op.buffer in k.elsewhere:
        is_here, base = k.elsewhere[op.buffer]
        pointer = f"{is_here} ? {pointer} : {base}" if is_here else base
    k.line(f"const uint32_t {name} = {pointer};")


@RULES.on(cb.ReadEntryOp)
def _read_entry(k: KernelPrinter, op: cb.ReadEntryOp) -> None:
    format = paging_of(op.table).format
    if op.below:  # An index out of range must not reach other memory.
        index = f"uint32_t(int32_t(__builtin_bit_cast(float, {_front_word(k, op.buffer, 0)})))"
        k.define(op.result, k.extreme(op, "min", Expression(index), k[op.below - 1]))
    elif format is Format.I32:
        words = cb.buffer_of(op.buffer).page_size // WORD_BYTES
        k.define(op.result, _front_word(k, op.buffer, infix(k[op.entry], "%", k[words])))
    else:
        magnitude = Expression(f"0x{(1 << format.bits - 1) - 1:X}")
        k.define(op.result, infix(infix(_front_word(k, op.buffer, 0), "&", magnitude), "!=", k[0]))


def _front_word(k: KernelPrinter, buffer: SSAValue, position: Term) -> Expression:
    if k.kernel.engine is Engine.COMPUTE:
        return k.apply("read_tile_value", buffer, 0, position)
    address = k.sum(k.apply("get_read_ptr", buffer), (position, WORD_BYTES))
    return k.apply("l1_load<uint32_t>", address, header=L1_HEADER)


def _noc(op: noc.NocOp, *before: Term | str) -> list[Term | str]:
    """The argument that names the NoC, after those that come before it; none of them for the kernel's own NoC."""
    return [*before, f"/*noc=*/{op.noc}"] if isinstance(op, noc.RoutedOp) and route_of(op).other_noc else []


def _transfer(k: KernelPrinter, op: noc.NocOp, verb: str, source: Term, target: Term, size: Term) -> None:
    function, ends = f"noc_async_{verb}", (source, target, size)
    if isinstance(op, noc.TransactionOp) and op.transaction is not None:
        k.call(f"{function}_with_id", *ends, op.transaction, *_noc(op), header=NOC_HEADER)
    elif route_of(op).posted:
        k.call(f"{function}_posted", *ends, *_noc(op), header=NOC_HEADER)
    else:
        k.call(function, *ends, *_noc(op))


@RULES.on(noc.PageOp)
def _page_transfer(k: KernelPrinter, op: noc.PageOp) -> None:
    with k.repeat(op.rows, "row") as row, k.repeat(op.count, "page") as step:
        page = k.sum(op.page, (row, op.row_page_step), (step, op.page_step))
        rest = _noc(op, op.page_offset) or [op.page_offset] * (op.page_offset != 0)
        far = k.apply(f"{k[tile.storage_of(op.tensor)]}.get_noc_addr", page, *rest)
        l1 = k.sum(op.pointer, op.offset, (row, op.row_stride), (step, op.stride))
        if isinstance(op, noc.AsyncReadOp):
            _transfer(k, op, "read", far, l1, op.size)
        else:
            _transfer(k, op, "write", l1, far, op.size)


def _ends(k: KernelPrinter, op: noc.L1CopyOp) -> tuple[Expression, Expression]:
    return k.sum(op.source, op.source_offset), k.sum(op.target, op.target_offset)


def _on_core(k: KernelPrinter, op: noc.UnicastOp, address: Term) -> Expression:
    return k.apply("on_core", op.row, op.column, address, *_noc(op), header=CORES_HEADER)


def _on_cores(k: KernelPrinter, op: noc.MulticastOp, address: Term) -> Expression:
    rectangle = op.row, op.row_end, op.column, op.column_end
    return k.apply("on_cores", *rectangle, address, *_noc(op), header=CORES_HEADER)


def _multicast(k: KernelPrinter, op: noc.MulticastOp, source: Term, target: Term, *size: Term) -> None:
    linked = f"/*linked=*/{str(is_linked := _keeps_its_path(op)).lower()}"
    rest = _noc(op, linked) or [linked] * is_linked
    k.call(
        _function_of(op) + "_loopback_src" * op.loopback,
        source,
        _on_cores(k, op, target),
        *size,
        op.dests,
        *rest,
    )


def _keeps_its_path(op: noc.MulticastOp) -> bool:
    """Whether a flag follows this data to the same cores, so that the path need not be set up again.

    A linked transfer holds its path until an unlinked one ends it, so nothing may wait in between.
    """
    follower = op.next_op
    while isinstance(follower, noc.AsyncWritesFlushedOp | arith.ConstantOp):
        follower = follower.next_op
    return (
        isinstance(op, noc.AsyncWriteMulticastOp)
        and isinstance(follower, noc.SemaphoreSetMulticastOp)
        and all(getattr(op, name) == getattr(follower, name) for name in noc.MulticastOp.declared_fields())
        and tensix.noc_of(op) == tensix.noc_of(follower)
    )


@RULES.on(noc.AsyncReadL1Op)
def _read_l1(k: KernelPrinter, op: noc.AsyncReadL1Op) -> None:
    source, target = _ends(k, op)
    _transfer(k, op, "read", _on_core(k, op, source), target, op.size)


@RULES.on(noc.AsyncWriteL1Op)
def _write_l1(k: KernelPrinter, op: noc.AsyncWriteL1Op) -> None:
    source, target = _ends(k, op)
    _transfer(k, op, "write", source, _on_core(k, op, target), op.size)


@RULES.on(noc.AsyncWriteMulticastOp)
def _write_multicast(k: KernelPrinter, op: noc.AsyncWriteMulticastOp) -> None:
    _multicast(k, op, *_ends(k, op), op.size)


@RULES.on(
    noc.AsyncReadBarrierOp,
    noc.AsyncWritesFlushedOp,
    noc.AsyncWriteBarrierOp,
    noc.AsyncAtomicBarrierOp,
    noc.AsyncFullBarrierOp,
)
def _barrier(k: KernelPrinter, op: noc.NocOp) -> None:
    if isinstance(op, noc.TransactionOp) and op.transaction is not None:
        k.call(_function_of(op).replace("writes", "write") + "_with_trid", op.transaction, *_noc(op))
    else:
        k.call("noc_async_posted_writes_flushed" if route_of(op).posted else _function_of(op), *_noc(op))


@RULES.on(noc.SemaphoreWaitOp, noc.SemaphoreWaitMinOp, noc.SemaphoreSetOp)
def _local_semaphore(k: KernelPrinter, op: noc.SemaphoreValueOp) -> None:
    k.call(_function_of(op), k.apply("l1_pointer", op.semaphore, header=L1_HEADER), op.value)
    if isinstance(op, noc.SemaphoreSetOp):
        _finish_stores(k, op)


@RULES.on(noc.SemaphoreUpOp, noc.SemaphoreDownOp)
def _semaphore_step(k: KernelPrinter, op: noc.SemaphoreValueOp) -> None:
    word, is_up = k.apply("l1_pointer", op.semaphore, header=L1_HEADER), isinstance(op, noc.SemaphoreUpOp)
    if not is_up:
        k.call("noc_semaphore_wait_min", word, op.value)
    loaded = k.apply("l1_load<uint32_t>", op.semaphore)
    k.call("noc_semaphore_set", word, infix(loaded, "+" if is_up else "-", k[op.value]))
    _finish_stores(k, op)


@RULES.on(noc.SemaphoreIncOp)
def _semaphore_inc(k: KernelPrinter, op: noc.SemaphoreIncOp) -> None:
    function = "noc_semaphore_inc" + "</*posted=*/true>" * op.posted
    k.call(function, _on_core(k, op, op.semaphore), op.value, *_noc(op))


@RULES.on(noc.SemaphoreIncMulticastOp)
def _semaphore_inc_multicast(k: KernelPrinter, op: noc.SemaphoreIncMulticastOp) -> None:
    k.call(_function_of(op), _on_cores(k, op, op.semaphore), op.value, op.dests, *_noc(op))


@RULES.on(noc.SemaphoreWriteOp)
def _semaphore_write(k: KernelPrinter, op: noc.SemaphoreWriteOp) -> None:
    function = f"noc_inline_dw_write<InlineWriteDst::L1{', /*posted=*/true' * op.posted}>"
    k.call(function, _on_core(k, op, op.semaphore), op.value, *_noc(op, "/*bytes=*/0xF"))


@RULES.on(noc.SemaphoreSetRemoteOp)
def _semaphore_set_remote(k: KernelPrinter, op: noc.SemaphoreSetRemoteOp) -> None:
    k.call("noc_semaphore_set_remote", op.source, _on_core(k, op, op.target), *_noc(op))


@RULES.on(noc.SemaphoreSetMulticastOp)
def _semaphore_set_multicast(k: KernelPrinter, op: noc.SemaphoreSetMulticastOp) -> None:
    _multicast(k, op, op.source, op.target)


@RULES.on(tensix.UntracedOp, noc.LocalOpaqueOp)
def _unknown(k: KernelPrinter, op: tensix.UntracedOp | noc.LocalOpaqueOp) -> None:
    raise not_executable(op, "emitted")


def _on_words(function: str, width: int) -> str:
    return f"{function}<uint{8 * width}_t>"


@RULES.on(noc.LocalLoadOp)
def _local_load(k: KernelPrinter, op: noc.LocalLoadOp) -> None:
    address = k.sum(op.source, op.source_offset)
    k.define(op.result, k.apply(_on_words("l1_load", op.width), address, header=L1_HEADER))


@RULES.on(noc.LocalStoreOp)
def _local_store(k: KernelPrinter, op: noc.LocalStoreOp) -> None:
    address = k.sum(op.target, op.target_offset)
    k.call(_on_words("l1_store", op.width), address, op.value, header=L1_HEADER)
    _finish_stores(k, op)


@RULES.on(noc.LocalFillOp)
def _local_fill(k: KernelPrinter, op: noc.LocalFillOp) -> None:
    value = f"0x{op.value:X}" if isinstance(op.value, int) and op.value else op.value
    with k.repeat(op.count, "run") as run:
        address = k.sum(op.target, op.target_offset, (run, op.target_stride))
        k.call(_on_words("l1_fill", op.width), address, op.size, value, header=L1_HEADER)
    _finish_stores(k, op)


@RULES.on(noc.LocalCopyOp)
def _local_copy(k: KernelPrinter, op: noc.LocalCopyOp) -> None:
    source, target = _ends(k, op)
    with k.repeat(op.rows, "row") as row, k.repeat(op.count, "run") as run:
        source = k.sum(source, (row, op.source_row_stride), (run, op.source_stride))
        target = k.sum(target, (row, op.target_row_stride), (run, op.target_stride))
        k.call("l1_copy", source, target, op.size, header=L1_HEADER)
    _finish_stores(k, op)


@RULES.on(noc.LocalFlagNansOp)
def _local_flag_nans(k: KernelPrinter, op: noc.LocalFlagNansOp) -> None:
    k.call("l1_flag_nans", k.sum(op.target, op.target_offset), op.size, header=L1_HEADER)
    _finish_stores(k, op)


@RULES.on(noc.LocalIotaOp)
def _local_iota(k: KernelPrinter, op: noc.LocalIotaOp) -> None:
    k.call(f"l1_iota<{op.axis}>", k.sum(op.target, op.target_offset), header=L1_HEADER)
    _finish_stores(k, op)
