"""Arithmetic with a column, without expanding it."""

from dataclasses import dataclass

from tilec.dialects import pto
from tilec.hardware.ascend import AscendChip
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ops_in, replace
from tilec.passes.pto.ascend.drafts import DraftPass

_FUSED: dict[type, type[pto.RowExpandBinaryOperation]] = {
    pto.TAddOp: pto.TRowExpandAddOp,
    pto.TSubOp: pto.TRowExpandSubOp,
    pto.TMulOp: pto.TRowExpandMulOp,
    pto.TDivOp: pto.TRowExpandDivOp,
}


@dataclass(frozen=True)
class FuseExpands(DraftPass):
    """Fold `pto.trowexpand` into the add, subtract, multiply or divide that reads it."""

    name = "pto-fuse-expands"

    def rewrite(self, kernel: pto.KernelOp, chip: AscendChip) -> None:
        for op in ops_in(kernel, pto.BinaryOperation):
            whole, expanded = op.lhs, op.rhs
            if isinstance(op, pto.TAddOp | pto.TMulOp) and isinstance(whole.owner, pto.TRowExpandOp):
                whole, expanded = expanded, whole
            if type(op) in _FUSED and isinstance(expanded.owner, pto.TRowExpandOp):
                replace(op, Builder.before(op).value(_FUSED[type(op)](whole, expanded.owner.input)))
