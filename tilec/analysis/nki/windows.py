"""Checks that every slice lies inside its tile or tensor and starts on a legal partition."""

from collections.abc import Iterator

import numpy as np
from xdsl.dialects import scf
from xdsl.ir import Operation

from tilec.analysis.nki.iterations import Iterations, Point, at
from tilec.dialects import nki, tile
from tilec.hardware.nki import NeuronCore
from tilec.ir.rewriting import ancestors
from tilec.support.diagnostics import Error, Note


def check_windows(kernel: nki.KernelOp, iterations: Iterations, chip: NeuronCore) -> None:
    for op in kernel.walk():
        if isinstance(op, tile.LookupOp):
            _check_bounds(op, op, iterations)
        # A slice counts where it is used: it may stand outside the branch that keeps it in bounds.
        for operand in op.operands:
            if isinstance(operand.owner, nki.SliceOp):
                _check_bounds(operand.owner, op, iterations)
        if isinstance(op, nki.Instruction):
            _check_starts(op, iterations, chip)


def spans_of(op: tile.IndexedOp) -> list[nki.AxisSlice]:
    """What a slice or a lookup covers along each axis."""
    if isinstance(op, nki.SliceOp):
        return op.spans
    starts = zip(op.origin, tile.shape_of(op.tensor), strict=True)
    return [nki.AxisSlice(start, 1, 1, size, kept=False) for start, size in starts]


def partition_spans(op: nki.Instruction) -> Iterator[tuple[str, nki.AxisSlice]]:
    """The sliced arguments whose start partition is restricted. DMA's is not."""
    for keyword, value in op.buffers.items():
        if isinstance(value.owner, nki.SliceOp) and op.runs_on is not nki.Engine.DMA:
            yield keyword, value.owner.spans[0]


def _check_bounds(op: tile.IndexedOp, user: Operation, iterations: Iterations) -> None:
    for axis, span in enumerate(spans_of(op)):
        start = iterations.index(span.start)
        if (
            point := iterations.around(user).first((start < 0) | (start + span.reach > span.size))
        ) is not None:
            raise _in_iteration(out_of_bounds(op, axis, span, at(start, point)), user, point, iterations)


def _check_starts(op: nki.Instruction, iterations: Iterations, chip: NeuronCore) -> None:
    for keyword, span in partition_spans(op):
        start = iterations.index(span.start)
        if (
            point := iterations.around(op).first(~np.isin(start, chip.start_partitions(span.count)))
        ) is not None:
            raise _in_iteration(misaligned(op, keyword, span, at(start, point), chip), op, point, iterations)


def out_of_bounds(op: Operation, axis: int, span: nki.AxisSlice, start: int) -> Error:
    return Error(
        f"this access runs from {start} to {start + span.reach - 1} on axis {axis}, "
        f"which has {span.size} elements",
        op,
        fix="use a shorter slice at the edge",
        kind="out-of-bounds",
    )


def misaligned(op: nki.Instruction, keyword: str, span: nki.AxisSlice, start: int, chip: NeuronCore) -> Error:
    legal = " or ".join(map(str, chip.start_partitions(span.count)))
    return Error(
        f"{keyword} of {op.function} starts at partition {start}, but an access of "
        f"{span.count} partition{'s' * (span.count > 1)} must start at {legal}",
        op,
        fix="move the data with dma_copy, which may start anywhere",
        kind="start-partition",
    )


def _in_iteration(error: Error, op: Operation, point: Point, iterations: Iterations) -> Error:
    for loop in ancestors(op):
        if isinstance(loop, scf.ForOp):
            index = at(iterations.value(loop.body.block.args[0]), point)
            error.notes.insert(0, Note(f"when this loop's index is {index}", loop))
    return error
