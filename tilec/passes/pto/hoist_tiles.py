"""Keeps what does not change in a loop in registers, for as long as the hands have room.

xDSL's `licm` cannot do this: it moves no load, leaves branches alone, and counts no registers.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import is_speculatable
from xdsl.transforms.dead_code_elimination import result_only_effects
from xdsl.transforms.loop_invariant_code_motion import can_be_hoisted

from tilec.dialects import pto, tile
from tilec.dialects.config import chip_of, options_of
from tilec.dialects.pto.memory import written_by
from tilec.dialects.pto.registers import find_overflow
from tilec.dialects.tile.index import fold_constants
from tilec.hardware.pto import PtoChip
from tilec.ir.rewriting import gather_constants, ops_in


@dataclass(frozen=True)
class HoistTiles(ModulePass):
    """Move invariant loads and arithmetic out of loops, innermost first, unless a hand would overflow."""

    name = "pto-hoist-tiles"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if options_of(op).tuned:
            for kernel in ops_in(op, pto.KernelOp):
                hoist_tiles(kernel)


def hoist_tiles(kernel: pto.KernelOp) -> None:
    chip, written = chip_of(kernel, PtoChip), written_by(kernel)
    for loop in reversed(ops_in(kernel, scf.ForOp)):
        for op in list(_outside_inner_loops(loop)):
            following = op.next_op
            if following is not None and _is_invariant(op, loop, written) and _is_safe(op, loop, kernel):
                _move(op, before=loop)
                if op.dialect_name() == "pto" and find_overflow(kernel.body.block, chip):
                    _move(op, before=following)
    gather_constants(kernel, InsertPoint.at_start(kernel.body.block))


def _is_invariant(op: Operation, loop: scf.ForOp, written: set[SSAValue]) -> bool:
    if op.regions or not can_be_hoisted(op, loop.body):
        return False
    if isinstance(op, pto.TLoadOp | tile.LookupOp):
        return tile.storage_of(op.tensor) not in written
    return result_only_effects(op)


def _is_safe(op: Operation, loop: scf.ForOp, kernel: pto.KernelOp) -> bool:
    """Whether running `op` before the loop can fault only if running it inside would."""
    length = fold_constants(loop.ub) - fold_constants(loop.lb)
    always_runs = op.parent is loop.body.block and not length.terms and length.constant > 0
    if isinstance(op, pto.TLoadOp) and not always_runs:
        is_given = not tile.is_writable(op.tensor)
        return is_given and _stays_in_bounds(op, dict(zip(kernel.indices, kernel.counts, strict=True)))
    return always_runs or is_speculatable(op)


def _stays_in_bounds(load: pto.TLoadOp, counts: dict[SSAValue, int]) -> bool:
    offset = load.offset
    if not all(value in counts and factor > 0 for value, factor in offset.terms):
        return False
    last = offset.constant + sum((counts[value] - 1) * factor for value, factor in offset.terms)
    return offset.constant >= 0 and last + load.descriptor.span <= math.prod(tile.shape_of(load.tensor))


def _outside_inner_loops(parent: Operation) -> Iterator[Operation]:
    for op in (op for region in parent.regions for block in region.blocks for op in block.ops):
        yield from _outside_inner_loops(op) if isinstance(op, scf.IfOp) else (op,)


def _move(op: Operation, before: Operation) -> None:
    op.detach()
    Rewriter.insert_op(op, InsertPoint.before(before))
