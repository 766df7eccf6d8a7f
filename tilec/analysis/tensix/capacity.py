"""Whether the chip has room for a function's tensors, and for a program's semaphores and arguments."""

from collections.abc import Iterator

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.layout import check_l1, number_semaphores, place_memories
from tilec.analysis.tensix.paging import Paging, paging_of
from tilec.dialects import cb, noc, tensix, tile
from tilec.dialects.tile.dispatch import host_ops
from tilec.hardware.tensix import TensixChip
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import located
from tilec.support.rounding import round_up


def _tensor_events(function: func.FuncOp) -> Iterator[tuple[SSAValue, int] | tensix.ProgramOp]:
    """In order: each tensor with 1 where it comes to be and -1 where it is freed, and the launches between."""
    yield from ((argument, 1) for argument in function.args)
    for op, _ in host_ops(function):
        if isinstance(op, tile.FreeOp):
            yield op.tensor, -1
        elif isinstance(op, tile.AllocOp | tile.ConstantOp):
            yield op.result, 1
        elif isinstance(op, tensix.ProgramOp):
            yield op


def check_tensors(function: func.FuncOp, chip: TensixChip) -> None:
    """Check that the tensors which are alive together fit, padding included: in L1, beside each launch's buffers.

    As in ttnn, a tensor has one address in all the banks of its memory, so it takes room even where it has no page.
    """
    taken: dict[bool, dict[SSAValue, int]] = {False: {}, True: {}}
    for event in _tensor_events(function):
        if isinstance(event, tensix.ProgramOp):
            if taken[True]:
                check_l1(place_memories(event, chip), chip, taken[True])
            continue
        tensor = tile.storage_of(event[0])
        with located(tensor):
            alive = taken[(paging := paging_of(tensor)).in_l1]
            if event[1] < 0:
                alive.pop(tensor, None)
            else:
                alive[tensor] = _room_for(tensor, paging, sum(alive.values()), chip)


def _room_for(tensor: SSAValue, paging: Paging, used: int, chip: TensixChip) -> int:
    if sharding := paging.place.sharding:
        rows, columns = chip.grid if paging.in_l1 else (1, chip.dram_banks)
        if any(row >= rows or column >= columns for row, column in sharding.cores):
            has = f"a grid of {rows}x{columns} cores" if paging.in_l1 else f"{columns} DRAM banks"
            raise Fault.NO_SUCH_CORE(f"this is sharded on {sharding.cores}, but {chip.name} has {has}", None)
    needed = round_up(paging.bank_bytes(chip), chip.dram_alignment)
    if paging.in_l1:
        fault, room, where = Fault.L1_OVERFLOW, chip.l1_capacity, "the L1 of each core"
    else:
        fault, room = Fault.DRAM_OVERFLOW, chip.dram_bank_bytes
        where = f"each of the {chip.dram_banks} DRAM banks"
    if needed > room - used:
        raise fault(
            f"{tensor.type} needs {needed:,} bytes in {where} of {chip.name}, "
            f"but {room - used:,} of {room:,} are free",
            None,
            "use smaller tensors or a narrower format",
        )
    return needed


def tensors_of(kernel: tensix.KernelOp) -> list[SSAValue]:
    """The tensors whose addresses `kernel` needs, in order of appearance."""
    ops = ops_in(kernel, Operation)
    named = [op.value for op in ops if isinstance(op, tensix.AddressArgOp)]
    paged = [op.tensor for op in ops if isinstance(op, noc.PageOp)]
    scratch = (it for it in kernel.program.memories if isinstance(it, cb.ScratchOp) and it.over is not None)
    under = [it.over for it in scratch if any(kernel.is_ancestor(use.operation) for use in it.result.uses)]
    return list(dict.fromkeys([*named, *paged, *filter(None, under)]))


def argument_words(kernel: tensix.KernelOp) -> int:
    """The runtime arguments that `kernel` takes on each core."""
    ops = list(kernel.body.ops)
    words = len(tensors_of(kernel)) + sum(isinstance(op, tensix.RuntimeArgOp) for op in ops)
    arrays = (op for op in ops if isinstance(op, tensix.ArrayArgOp) and not op.constant)
    return words + sum(max(map(len, op.value)) for op in arrays)


def check_resources(program: tensix.ProgramOp, chip: TensixChip) -> None:
    """Check that the chip has the semaphores, the room for arguments and the increments that `program` asks for."""
    for semaphore, number in number_semaphores(program).items():
        if number >= chip.semaphores:
            message = (
                f"the program has {len(program.semaphores)} semaphores, but a core has {chip.semaphores}"
            )
            raise Fault.OUT_OF_RESOURCES(message, semaphore, "reuse semaphores")
    for kernel in program.kernels:
        if (words := argument_words(kernel)) > chip.runtime_arguments:
            message = f"the kernel takes {words} runtime arguments, but the limit is {chip.runtime_arguments}"
            raise Fault.OUT_OF_RESOURCES(message, kernel, "read long tables from DRAM")
    for op in () if chip.posts_increments else ops_in(program, noc.SemaphoreIncOp):
        if op.posted:
            fix = "leave out `posted`, and end the kernel with noc.async_atomic_barrier"
            raise Fault.OUT_OF_RESOURCES(f"{chip.name} has no posted increments", op, fix)
