"""Decides what runs on the matrix unit, which is several times faster than the vector unit but less precise."""

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation

from tilec.dialects import tensix, tile
from tilec.dialects.config import chip_of, options_of
from tilec.hardware.tensix import Fidelity, Format, TensixChip
from tilec.ir.builder import Builder
from tilec.ir.rewriting import erase_unused, ops_in
from tilec.passes.tensix.utils.blocks import constant_in, format_in_dram, is_exact_in_bf16, uncast
from tilec.passes.tensix.utils.expressions import APPROXIMATE, MATRIX, RELAXED
from tilec.passes.tensix.utils.kernel_pass import KernelPass

_EXACT_WORK = (tile.FloorOp, tile.IotaOp, tile.RoundBf16Op, tile.RoundF16Op)


@dataclass(frozen=True)
class ChooseUnitsPass(KernelPass):
    """Marks the ops for the matrix unit. By default those are the maxima of bf16, which it finds exactly.

    With `approximate`, exp takes its short routine. If the kernel also loads and stores only bf16 or less, it is
    `stage.relaxed`: its blocks rest in bf16, and sums and arithmetic on them go to the matrix unit too. A kernel
    that counts, rounds or compares what it has computed is left exact, since a small error there makes a large one.
    """

    name = "tensix-choose-units"

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        if not (options := options_of(kernel)).tuned:
            return
        if options.approximate and not any(map(_must_be_exact, ops_in(kernel, tile.TensorOp))):
            # A column of exps rescales running sums, where an error would compound.
            _mark(APPROXIMATE, [op for op in ops_in(kernel, tile.ExpOp) if op.shape[1] > 1])
            formats = map(format_in_dram, ops_in(kernel, tile.BlockAccessOp))
            if all(format is Format.BF16 or format.is_block for format in formats):
                _relax(kernel)
        maxima = (op for op in ops_in(kernel, tile.ReduceOp) if op.kind.data == "max")
        _mark(MATRIX, [op for op in maxima if is_exact_in_bf16(op.input)])


def _mark(name: str, ops: Iterable[Operation]) -> None:
    for op in ops:
        op.attributes[name] = UnitAttr()


def _must_be_exact(op: Operation) -> bool:
    if isinstance(op, tile.CompareOp):
        sources = (uncast(x).owner for x in op.operands if constant_in(x) is None)
        return not all(isinstance(each, tile.LoadOp) for each in sources)
    return isinstance(op, _EXACT_WORK)


def _relax(kernel: tensix.KernelOp) -> None:
    program, ops = kernel.program, ops_in(kernel, tile.TensorOp)
    kernel.attributes[RELAXED] = UnitAttr()
    if not any(isinstance(op, tile.MatmulOp) for op in ops):
        program.update(fidelity=chip_of(kernel, TensixChip).safe_fidelity(program.dest))
    for op in ops:
        if _suits_matrix_unit(op, program):
            _mark(MATRIX, [op])
            if isinstance(op, tile.BinaryOp):
                _broadcast_on_the_right(op)
    erase_unused(kernel)


def _suits_matrix_unit(op: tile.TensorOp, program: tensix.ProgramOp) -> bool:
    """At `lofi` it multiplies by 5 bits of SrcA, where a product has one operand and a sum of columns its terms."""
    is_coarse = program.fidelity is Fidelity.LOFI
    if isinstance(op, tile.ReduceOp):
        return not (is_coarse and (op.kind.data, op.axis) == ("sum", 0))
    if not isinstance(op, tile.AddOp | tile.SubOp | tile.MulOp) or (is_coarse and isinstance(op, tile.MulOp)):
        return False
    if any(constant_in(operand) is not None for operand in op.operands):
        return False
    # A sum that a loop carries keeps the width of DST, or small terms would stop counting.
    is_running_sum = isinstance(op, tile.AddOp) and any(isinstance(x.owner, Block) for x in op.operands)
    return program.dest is Format.BF16 or not is_running_sum


def _broadcast_on_the_right(op: tile.BinaryOp) -> None:
    """Only there can the unit repeat a line. It gets a broadcast of its own, as others may need the line in f32."""
    if not isinstance(op, tile.SubOp) and isinstance(uncast(op.lhs).owner, tile.BroadcastOp):
        op.operands = op.operands[::-1]
    if isinstance(broadcast := uncast(op.rhs).owner, tile.BroadcastOp):
        op.operands[1] = Builder.before(op).value(copy := broadcast.clone())
        _mark(MATRIX, [copy])
