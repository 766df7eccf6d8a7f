"""Makes the rounding of a program's own casts an op, for a target whose casts do not give it."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, bf16, f32
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.config import options_of
from tilec.dialects.tile.elementwise import FUNCTION_OPS
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.ir.rewriting import ops_in
from tilec.passes.tile.accumulators import accumulators_in
from tilec.passes.tile.keep_nans import PRODUCTS
from tilec.passes.tile.target import target_of


@dataclass(frozen=True)
class RoundCasts(ModulePass):
    """Puts `tile.round_bf16` or `tile.round_f16` ahead of each narrowing cast that the target rounds otherwise.

    It runs before other passes add casts, which only choose how a result is stored. A cast to bf16 on the way
    into or out of a matmul is left alone too: the last bits there are the chip's own, and rounding is not free.
    With `approximate`, so is every cast to bf16.
    """

    name = "tile-round-casts"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not (inexact := target_of(op).limits.inexact_casts):
            return
        inexact = set(inexact) - ({"bf16"} if options_of(op).approximate else set())
        sums = {each.values[-1] for each in accumulators_in(op) if each.matmuls}
        for cast in ops_in(op, tile.CastOp):
            source, target = tile.element_of(cast.input), tile.element_of(cast.result)
            is_sum = isinstance(cast.input.owner, tile.MatmulOp) or cast.input in sums
            narrows = source != target and source.bitwidth >= target.bitwidth
            if (
                narrows
                and str(target) in inexact
                and not (target == bf16 and (is_sum or _is_only_multiplied(cast.result)))
            ):
                wide = Formula(cast.input, Builder.before(cast)).cast(f32)
                cast.operands[0] = wide.apply(FUNCTION_OPS[f"round_{target}"]).value


def _is_only_multiplied(value: SSAValue) -> bool:
    pending = [value]
    while pending:
        for user in (use.operation for use in pending.pop().uses):
            if isinstance(user, tile.TransposeOp | tile.ReshapeOp):
                pending.append(user.result)
            elif not isinstance(user, PRODUCTS):
                return False
    return True
