"""Tests bf16 for NaN in the reader, since none reaches the compute engine."""

from dataclasses import dataclass

from xdsl.dialects.builtin import StringAttr

from tilec.dialects import stage, tensix, tile
from tilec.hardware.tensix import Format
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.ir.rewriting import erase_unused, ops_in, replace
from tilec.passes.tensix.utils.blocks import format_in_dram, uncast
from tilec.passes.tensix.utils.kernel_pass import KernelPass


@dataclass(frozen=True)
class FlagNansPass(KernelPass):
    """Replaces `x != x` of a bf16 load by a second load, which the reader turns into 1 for NaN and 0 elsewhere."""

    name = "tensix-flag-nans"

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        for op in ops_in(kernel, tile.CompareOp):
            load, predicate = uncast(op.lhs).owner, op.predicate.data
            is_test = uncast(op.lhs) is uncast(op.rhs) and predicate in ("ne", "eq")
            if not (is_test and isinstance(load, tile.LoadOp) and format_in_dram(load) is Format.BF16):
                continue
            builder = Builder.after(load)
            hold = builder.insert(stage.HoldOp(builder.value(load.clone()), Format.BF16))
            hold.flags = StringAttr("nan")
            flags, element = Formula(hold.result, Builder.before(op)), tile.element_of(op.result)
            replace(op, (flags.cast(element) if predicate == "ne" else flags.compare("eq", 0, element)).value)
            erase_unused(kernel)
