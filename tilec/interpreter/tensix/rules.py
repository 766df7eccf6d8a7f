"""What each op translates to. Checks come from the op's effects; the rest moves or computes the data."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import not_executable
from tilec.analysis.tensix.paging import paging_of
from tilec.analysis.tensix.semaphores import Goal
from tilec.codegen.printer import Rules
from tilec.dialects import cb, noc, tensix, tile
from tilec.hardware.tensix import TILE
from tilec.interpreter.tensix import compute, processor
from tilec.interpreter.tensix.memory import unwritten
from tilec.interpreter.tensix.translator import KernelTranslator

rules = Rules()
_TAKE_INTEGERS = tensix.TypecastOp | tensix.TransposeDstOp | tensix.TilizeBlockOp | tensix.PackUntilizeBlockOp


class TensixTranslator(KernelTranslator):
    rules: ClassVar = rules


@rules.on(tensix.BufferArgOp, tensix.AddressArgOp)
def _placeholder(t: KernelTranslator, op: Operation) -> None:
    """These only name arguments; ops reach buffers and tensors directly."""


@rules.on(tensix.CompileArgOp)
def _compile_argument(t: KernelTranslator, op: tensix.CompileArgOp) -> None:
    t.bind(op.result, str(op.value))


@rules.on(tensix.RuntimeArgOp, tensix.ArrayArgOp)
def _runtime_argument(t: KernelTranslator, op: tensix.RuntimeArgOp | tensix.ArrayArgOp) -> None:
    values = op.by_core()
    t.bind(op.result, t.input(op, lambda context: values[context.thread.core]))


@rules.on(tensix.ArrayGetOp)
def _array_get(t: KernelTranslator, op: tensix.ArrayGetOp) -> None:
    def get(words: list[int], position: int) -> int:
        if not 0 <= position < len(words):
            raise transfers.no_such_argument(op, len(words), position)
        return words[position]

    t.define(op.result, t.call(get, op.array, op.position))


@rules.on(tensix.CoreRowOp, tensix.CoreColumnOp)
def _coordinate(t: KernelTranslator, op: tensix.IndexOp) -> None:
    t.define(op.result, f"thread.core[{int(isinstance(op, tensix.CoreColumnOp))}]")


@rules.on(cb.QueueOp)
def _queue(t: KernelTranslator, op: cb.QueueOp) -> None:
    buffer = cb.buffer_of(op.buffer)
    port, clocked = t.port(buffer, op.IS_BACK), buffer in t.clocked
    pages, clock = t.amount(op.pages), t.clock(op.IS_BACK)
    if op.IS_CLAIM:
        t.line(
            f"if not {port}.claim({pages}): {port}.block(thread, {pages}); yield {t.capture(op)}; {port}.claim({pages})"
        )
        if clocked:
            t.line(f"{port}.learn({clock})")
        return
    if t.checks_order and t.moves_data:
        in_flight = "thread.reads" if op.IS_BACK else "thread.reads or thread.unflushed"
        t.line(f"if {in_flight}: {t.call(f'{port}.check_released', 'thread', pages, op)}")
    if t.checks_order and buffer in t.sharing.receiving:
        t.line(t.call(f"{port}.hand_over", pages, t.call(f"{clock}.now", op)))
    if clocked:
        t.line(f"{port}.publish({clock})")
    t.line(t.call(f"{port}.advance", pages, op))
    if buffer not in t.sharing.private:
        t.line(f"if {port}.waiter: {port}.wake_waiter()")
        t.give_way(op)


@rules.on(cb.PointerOp)
def _pointer(t: KernelTranslator, op: cb.PointerOp) -> None:
    t.define(op.result, f"{t.port(cb.buffer_of(op.buffer), op.IS_BACK)}.low")


@rules.on(cb.ReadEntryOp)
def _read_entry(t: KernelTranslator, op: cb.ReadEntryOp) -> None:
    t.define(op.result, t.call(processor.read_entry, "path", *t.touch(op), t.tensor(op.table), op.entry, op))


@rules.on(noc.LocalLoadOp, tensix.ReadTileValueOp)
def _load(t: KernelTranslator, op: noc.LocalLoadOp | tensix.ReadTileValueOp) -> None:
    t.define(op.result, t.call(processor.load, "path", *t.touch(op), op))


@rules.on(noc.LocalStoreOp, noc.LocalFillOp, noc.LocalCopyOp, noc.LocalIotaOp, noc.LocalFlagNansOp)
def _local(t: KernelTranslator, op: noc.NocOp) -> None:
    target = t.sharing.effects[op][-1]
    assert isinstance(target, fx.Touch)
    with t.unless_empty(target.span):
        match op:
            case noc.LocalStoreOp() | noc.LocalFillOp():
                t.line(t.call(processor.fill, "path", *t.touch(op), op.value, op.width, op))
            case noc.LocalFlagNansOp():
                t.line(t.call(processor.flag_nans, "path", *t.touch(op), op))
            case noc.LocalIotaOp():
                t.line(t.call(processor.iota, "path", *t.touch(op), op.axis, op))
            case _:
                t.line(t.call(processor.copy, *t.touch(op), op))


@rules.on(noc.PageOp)
def _page_transfer(t: KernelTranslator, op: noc.PageOp) -> None:
    (transfer,) = t.sharing.effects[op]
    assert isinstance(transfer, fx.Transfer) and isinstance(transfer.far, fx.Pages)
    pages, stride = transfer.far, paging_of(op.tensor).page_stride(t.unit.chip)
    shape = t.pattern(pages.size, tuple((count, fx.times(step, stride)) for count, step in pages.repeats))
    with t.unless_empty(transfer.near):
        far = t.call("network.pages", t.tensor(pages.tensor), pages.page, pages.offset, shape, op)
        arguments = far, t.locate(transfer.near, op), pages.offset, op, t.route(transfer.route, op)
        if (storage := tile.storage_of(op.tensor)) in t.sharing.resident:
            shards = t.input((storage, "shards"), lambda context: context.launch.shards[storage])
            t.line(t.call("network.move_in_shards", shards, *arguments))
        elif transfer.reads:
            t.line(t.call("network.read_pages", *arguments, unwritten(op.tensor, op)))
        else:
            t.line(t.call("network.write_pages", *arguments))
    if pages.repeats:
        t.line(f"else: stats.ops[{t.capture(op.name)}] -= 1")


@rules.on(noc.NocOp)
def _network(t: KernelTranslator, op: noc.NocOp) -> None:
    for effect in t.sharing.effects[op]:
        _network_effect(t, op, effect)
    t.give_way(op)


def _network_effect(t: KernelTranslator, op: noc.NocOp, effect: fx.Effect) -> None:
    match effect:
        case fx.Transfer(near, fx.L1Slice() as far, reads, cores, route):
            remote = t.call("network.remote", cores, far.memory, t.start_of(far), t.pattern(far.size, ()), op)
            if reads:
                t.line(t.call("network.read_l1", remote, t.locate(near, op), op, t.route(route, op)))
            else:
                t.line(
                    t.call("network.write_l1", remote, t.locate(near, op), cores, far, op, t.route(route, op))
                )
        case fx.SemaphoreCopy(semaphore, source, cores, route):
            targets = t.call("network.semaphores", cores, semaphore, op)
            t.line(t.call("network.copy_semaphore", t.waiter(source), targets, op, route))
        case fx.Increment(semaphore, value, cores, route) | fx.SemaphoreWrite(semaphore, value, cores, route):
            targets, adds = (
                t.call("network.semaphores", cores, semaphore, op),
                isinstance(effect, fx.Increment),
            )
            t.line(t.call("network.send_value", targets, value, str(adds), op, route))
        case fx.SemaphoreSet(semaphore, value):
            t.line(t.call("network.set_semaphore", t.semaphore(semaphore), value, op))
        case fx.SemaphoreAdd(semaphore, value):
            t.line(t.call("network.raise_semaphore", t.semaphore(semaphore), value, op))
        case fx.SemaphoreWait(semaphore, value, exact):
            watch = t.waiter(semaphore)
            goal = Goal(value, exact) if isinstance(value, int) else t.call(Goal, value, str(exact))
            if not exact:
                t.line("yield thread.wake(late=True)")
            t.line(f"while not {t.call(f'{watch}.try_wait', goal, op)}: yield {t.capture(op)}")
        case fx.Barrier() if not t.checks_order:
            pass
        case fx.Barrier(route=route) if isinstance(route.transaction, SSAValue):
            t.line(
                t.call("network.barrier", t.call(lambda it: replace(effect, route=it), t.route(route, op)))
            )
        case fx.Barrier():
            t.line(t.call("network.barrier", effect))


@rules.on(tensix.UntracedOp, noc.LocalOpaqueOp)
def _unknown(t: KernelTranslator, op: tensix.UntracedOp | noc.LocalOpaqueOp) -> None:
    raise not_executable(op, "run")


@rules.on(tensix.ComputeOp)
def _compute(t: KernelTranslator, op: tensix.ComputeOp) -> None:
    t.check_engine(op)
    touched = t.touch(op)
    for slots in _float_slots(t, op) if t.has_integers else ():
        section = "registers.committed[0]" if slots.use is fx.Use.PACK else "registers.math"
        tiles = t.call("registers.read", section, slots.first, slots.count, slots.step)
        t.line(t.call(compute.check_floats, op, tiles))
    match op:
        case tensix.TileRegsCommitOp():
            t.line("registers.commit()")
        case tensix.TileRegsReleaseOp():
            t.line("registers.committed.popleft()")
        case tensix.PackL1AccOp():
            t.line(f"registers.accumulates_in_l1 = {t.amount(op.enabled)}")
        case tensix.PackReluOp():
            t.line(f"registers.rectifies = {t.amount(op.enabled)}")
        case tensix.MathOp() | tensix.PackOp():
            rule, fields = compute.RULES[type(op)]
            arguments = [getattr(op, field) for field in fields]
            t.line(t.call(rule(op, t.unit), "registers", *touched, *arguments, *_circumstances(t, op)))
    if isinstance(op, tensix.MatmulBlockOp):
        t.line(f"stats.matmul_macs += {op.rows * op.columns * op.depth * TILE**3}")
    if isinstance(op, tensix.PackOp) and op.tile is None:
        t.line(f"{t.port(cb.buffer_of(op.output), True)}.cursor += {op.count}")


def _float_slots(t: KernelTranslator, op: tensix.ComputeOp) -> list[fx.Slots]:
    output = getattr(op, "output", None)
    if isinstance(op, _TAKE_INTEGERS) or (output is not None and cb.buffer_of(output).format.is_integer):
        return []
    reads = (fx.Use.READ, fx.Use.ACCUMULATE, fx.Use.PACK)
    return [each for each in t.sharing.effects[op] if isinstance(each, fx.Slots) and each.use in reads]


def _circumstances(t: KernelTranslator, op: Operation) -> list[str]:
    if isinstance(op, tensix.ReduceOp | tensix.SfpuReduceOp):
        description = "the part of a tile that lies outside this reduction's result"
        return [t.input(op, lambda context: context.launch.path.origins.number((description, op)))]
    return ["engine.state.mask"] if isinstance(op, tensix.PackOp | tensix.PackRowsOp) else []
