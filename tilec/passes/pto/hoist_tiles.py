"""Keeps what does not change in a loop in registers, for as long as the hands have room."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import is_side_effect_free

from tilec.dialects import pto, tile
from tilec.dialects.config import chip_of, options_of
from tilec.dialects.pto.memory import written_by
from tilec.dialects.pto.registers import find_overflow
from tilec.hardware.pto import PtoChip
from tilec.ir.rewriting import ops_in, replace
from tilec.passes.pto.peel_chains import known

_MAY_FAULT = pto.TLoadOp | tile.LookupOp | arith.DivUIOp | arith.RemUIOp | arith.CeilDivUIOp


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
        for op in list(loop.body.ops):
            following = op.next_op
            if following is not None and _is_invariant(op, loop, written):
                _move(op, before=loop)
                if op.dialect_name() == "pto" and find_overflow(kernel.body.block, chip):
                    _move(op, before=following)
    _merge_constants(kernel)


def _merge_constants(kernel: pto.KernelOp) -> None:
    body, first = kernel.body.block, dict[Attribute, arith.ConstantOp]()
    for op in reversed(ops_in(kernel, arith.ConstantOp)):
        if first.setdefault(op.value, op) is not op:
            replace(op, first[op.value].result)
        else:
            op.detach()
            Rewriter.insert_op(op, InsertPoint.at_start(body))


def _is_invariant(op: Operation, loop: scf.ForOp, written: set[SSAValue]) -> bool:
    if op.regions or any(loop.is_ancestor(operand.owner) for operand in op.operands):
        return False
    if isinstance(op, tile.IndexedOp) and tile.storage_of(op.tensor) in written:
        return False
    if isinstance(op, _MAY_FAULT):
        length = known(loop.ub) - known(loop.lb)
        return not length.terms and length.constant > 0
    return is_side_effect_free(op)


def _move(op: Operation, before: Operation) -> None:
    op.detach()
    Rewriter.insert_op(op, InsertPoint.before(before))
