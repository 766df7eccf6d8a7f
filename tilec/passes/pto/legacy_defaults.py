"""Writes every descriptor out in full."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tilec.dialects import pto
from tilec.ir.rewriting import ops_in


@dataclass(frozen=True)
class LegacyDefaults(ModulePass):
    """Fill in what a descriptor leaves out, as Linx's pointer-only wrappers do.

    The data type is INT32, LB0 x LB1 is 16x8, 16x16, 32x16 or 32x32 for SizeCodes 5 to 8, and the stride is
    LB0 * 4 bytes. A load or store with no descriptor at all gets the one that its types imply.
    """

    name = "pto-legacy-defaults"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for transfer in ops_in(op, pto.TransferOperation):
            transfer.written = pto.DescriptorAttr.of(transfer.descriptor)
