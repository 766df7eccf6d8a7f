"""Deals a kernel's work items to the two cores of a logical core."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.analysis.nki.cores import races
from tilec.analysis.nki.iterations import Iterations, is_run_time
from tilec.dialects import nki
from tilec.dialects.config import chip_of, options_of
from tilec.dialects.tile import Index
from tilec.dialects.tile.index import constant_value, fold_constants
from tilec.hardware.nki import NeuronCore
from tilec.ir.builder import INDEX, Builder
from tilec.ir.rewriting import erase_unused, gather_constants, ops_in
from tilec.support.diagnostics import remark


@dataclass(frozen=True)
class ShardKernels(ModulePass):
    """Gives each core every second iteration of a kernel's outermost loop, unless they would race.

    An odd one out is split again by the loop inside it, so that both cores load little of the same.
    """

    name = "nki-shard-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kernels = [each for each in ops_in(op, nki.KernelOp) if each.cores == 1 and _cores_for(each) > 1]
        loops = (loop for each in kernels for loop in ops_in(each, scf.ForOp))
        if loop := next(filter(is_run_time, loops), None):
            remark(
                "the program runs on one core, since two must branch alike and data decides this loop", loop
            )
            return
        for kernel in (each for each in kernels if _only_loop(each.body.block)):
            Rewriter.insert_op(sharded := kernel.clone(), InsertPoint.before(kernel))
            _shard(sharded)
            if race := next(races(Iterations(sharded)), None):
                remark(
                    "this launch runs on one core, since two could use what this writes at once", race.write
                )
            Rewriter.erase_op(sharded if race else kernel)


def _cores_for(kernel: nki.KernelOp) -> int:
    return chip_of(kernel, NeuronCore).cores_for(options_of(kernel))


def _only_loop(block: Block) -> scf.ForOp | None:
    """The loop that holds all of a block's tiles, so that its iterations can share only HBM."""
    work = [op for op in block.ops if op.regions or op.dialect_name() == "nki"]
    return work[0] if len(work) == 1 and isinstance(work[0], scf.ForOp) else None


def _shard(kernel: nki.KernelOp) -> None:
    outer = _only_loop(kernel.body.block)
    assert outer is not None
    (core := kernel.body.block.insert_arg(INDEX, 0)).name_hint = "core"
    inner, (start, stop, step) = _only_loop(outer.body.block), map(constant_value, outer.operands)
    if inner is not None and (start, step) == (0, 1) and stop is not None and stop % 2:
        # Both cores take the last iteration: one as `stop - 1`, the other as `stop`.
        index, builder = outer.body.block.args[0], Builder(InsertPoint.at_start(outer.body.block), outer)
        uses, clamped = list(index.uses), builder.index(builder.minimum(index, stop - 1))
        for use in uses:
            use.operation.operands[use.index] = clamped
        is_shared = builder.divide(clamped, stop - 1) if stop > 1 else Index(1)
        _interleave(inner, builder.minimum(core, is_shared), is_shared + 1)
        outer.operands[1] = Builder.before(outer).constant(stop + 1)
    _interleave(outer, Index.of(core), Index(2))
    gather_constants(kernel, InsertPoint.at_start(kernel.body.block))
    erase_unused(kernel)


def _interleave(loop: scf.ForOp, first: Index, every: Index) -> None:
    builder = Builder.before(loop)
    skipped, step = (
        builder.index(each * by)
        if (by := constant_value(loop.step))
        else builder.value(arith.MuliOp(builder.index(each), loop.step))
        for each in (first, every)
    )
    loop.operands[0], loop.operands[2] = builder.index(fold_constants(loop.lb) + skipped), step
