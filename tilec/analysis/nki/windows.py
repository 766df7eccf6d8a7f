"""Checks that every window lies inside its tile or tensor, and starts where its instruction can."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from tilec.analysis.nki.iterations import Iterations, Point, at
from tilec.dialects import nki, tile
from tilec.dialects.tile.arrays import Array
from tilec.hardware.nki import NeuronCore
from tilec.ir.rewriting import ancestors
from tilec.support.diagnostics import Error, Note


class Condition(NamedTuple):
    """A rule on indices, for the verifier to try in every iteration and the interpreter in each that runs."""

    indices: tuple[tile.Index, ...]
    fails: Callable[..., Any]
    """Of their values, as integers or as arrays."""
    error: Callable[..., Error]


def check_windows(kernel: nki.KernelOp, iterations: Iterations, chip: NeuronCore) -> None:
    for op in kernel.walk():
        for condition in conditions_of(op, chip):
            values = [iterations.index(each) for each in condition.indices]
            if (point := iterations.around(op).first(np.asarray(condition.fails(*values)))) is not None:
                error = condition.error(*(at(each, point) for each in values))
                raise _in_iteration(error, op, point, iterations)


def conditions_of(op: Operation, chip: NeuronCore) -> Iterator[Condition]:
    """A window counts where it is used: it may stand outside the branch that keeps it in bounds."""
    windows = [each.owner for each in op.operands if isinstance(each.owner, nki.WindowOp)]
    for window in [op] if isinstance(op, tile.LookupOp) else windows:
        for axis, span in enumerate(_spans_of(window)):
            yield Condition(
                (span.start,), partial(_leaves, span), partial(_out_of_bounds, window, axis, span)
            )
    if not windows or not isinstance(op, nki.Instruction):
        return
    if op.runs_on is not nki.Engine.DMA:
        yield from _start_partitions(op, chip)
    elif isinstance(op, nki.DmaTransposeOp) and isinstance(window := op.dst.owner, nki.WindowOp):
        offset = window.origin[-1] * nki.element_bytes(op.dst)
        yield Condition(
            (offset,), lambda at: at % chip.transpose_alignment != 0, partial(_unaligned, op, chip)
        )


def _spans_of(op: nki.WindowOp | tile.LookupOp) -> list[nki.AxisSlice]:
    if not isinstance(op, tile.LookupOp):
        return op.spans
    starts = zip(op.origin, tile.shape_of(op.tensor), strict=True)
    return [nki.AxisSlice(start, 1, 1, size, kept=False) for start, size in starts]


def _leaves(span: nki.AxisSlice, start: Any) -> Any:
    return (start < 0) | (start + span.reach > span.size)


def _first_partition(value: SSAValue) -> tile.Index:
    return value.owner.origin[-2] if isinstance(value.owner, nki.WindowOp) else tile.Index()


def _start_partitions(op: nki.Instruction, chip: NeuronCore) -> Iterator[Condition]:
    for keyword, value in op.buffers.items():
        if not keyword.endswith("_scale"):  # Several tensors' scales share a quadrant.
            legal = chip.start_partitions(count := nki.extent(value)[0])
            error = partial(_misaligned, op, keyword, count, legal)
            yield Condition((_first_partition(value),), lambda at, step=legal.step: at % step != 0, error)
    paired = [op.buffers[each] for each in op.PAIRED if each in op.buffers]
    if [*map(nki.memory_of, paired)] == [nki.Memory.SBUF] * 2:
        yield Condition(tuple(map(_first_partition, paired)), np.not_equal, partial(_unequal, op))


def _out_of_bounds(op: Operation, axis: int, span: nki.AxisSlice, start: int) -> Error:
    return Error(
        f"this access runs from {start} to {start + span.reach - 1} on axis {axis}, "
        f"which has {span.size} elements",
        op,
        fix="use a shorter slice at the edge",
        kind="out-of-bounds",
    )


def _misaligned(op: nki.Instruction, keyword: str, count: int, legal: range, start: int) -> Error:
    return op.fault(
        "start-partition",
        f"{keyword} of {op.function} starts at partition {start}, but an access of "
        f"{count} partition{'s' * (count > 1)} must start at {' or '.join(map(str, legal))}",
        "move the data with dma_copy, which may start anywhere",
    )


def _unequal(op: nki.Instruction, first: int, second: int) -> Error:
    return op.fault(
        "start-partition",
        f"{' and '.join(op.PAIRED)} of {op.function} start at partitions {first} and {second}, "
        "but two inputs in SBUF must start at the same one",
        "move one of them with tensor_copy",
    )


def _unaligned(op: nki.Instruction, chip: NeuronCore, offset: int) -> Error:
    return op.fault(
        "alignment",
        f"dst of dma_transpose starts {offset} bytes into its tile, "
        f"which is not a multiple of {chip.transpose_alignment}",
        "pad what lies before it, or transpose into a tile of its own",
    )


def _in_iteration(error: Error, op: Operation, point: Point, iterations: Iterations) -> Error:
    for loop in ancestors(op):
        if isinstance(loop, scf.ForOp):
            index = at(iterations.value(loop.body.block.args[0]), point)
            error.notes.insert(0, Note(f"when this loop's index is {index}", loop))
        elif isinstance(loop, nki.KernelOp) and loop.cores > 1:
            error.notes.insert(0, Note(f"on core {point[0]}", loop))
    return error


def elements_of(memory: Array, access: nki.Access, address: int, dtype: Any = np.uint8) -> Array:
    """A window of the bytes of its base. As bytes itself, it has the first of each element."""
    return np.ndarray(access.sizes, dtype, memory, address, access.strides)
