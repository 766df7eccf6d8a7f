"""Lets work items that load the same tile, such as a bias, share one load."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import BlockArgument
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.dialects import pto, tile
from tilec.dialects.config import options_of
from tilec.dialects.pto.kernel import WORK_ITEMS
from tilec.dialects.pto.memory import written_by
from tilec.dialects.tile.syntax import integers
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ancestors, ops_in


@dataclass(frozen=True)
class ShareLoads(ModulePass):
    """Turn each work-item index that a load ignores into a loop, for `pto-hoist-tiles` to take the load out of.

    The index that the most loaded bytes ignore becomes the innermost loop.
    """

    name = "pto-share-loads"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in ops_in(op, pto.KernelOp) if options_of(op).tuned else ():
            loads = _loaded_once_per_item(kernel)
            while shared := _most_shared(kernel, loads):
                index, loads = shared
                _loop_over(kernel, index)


def _loaded_once_per_item(kernel: pto.KernelOp) -> list[pto.TLoadOp]:
    """A tensor that a loop also reads is being streamed, and keeping its first tile would save little."""
    loads, written = ops_in(kernel, pto.TLoadOp), written_by(kernel)
    streamed = {load.tensor for load in loads if any(isinstance(op, scf.ForOp) for op in ancestors(load))}
    return [
        load
        for load in loads
        if load.tensor not in streamed
        and tile.storage_of(load.tensor) not in written
        and set(load.indices) <= set(kernel.indices)
    ]


def _most_shared(
    kernel: pto.KernelOp, loads: list[pto.TLoadOp]
) -> tuple[BlockArgument, list[pto.TLoadOp]] | None:
    repeated = (index for index, count in zip(kernel.indices, kernel.counts, strict=True) if count > 1)
    choices = [(index, [load for load in loads if index not in load.indices]) for index in repeated]
    useful = (choice for choice in choices if choice[1])
    return max(useful, key=lambda choice: sum(load.descriptor.bytes for load in choice[1]), default=None)


def _loop_over(kernel: pto.KernelOp, index: BlockArgument) -> None:
    body, counts = kernel.body.block, list(kernel.counts)
    ops, builder = list(body.ops), Builder.at_end(body, kernel)
    with builder.loop(counts[index.index], name=index.name_hint) as loop:
        Rewriter.insert_op([body.detach_op(op) for op in ops], builder.point)
    index.replace_all_uses_with(loop.index)
    assert body.last_op is not None
    body.last_op.attributes[WORK_ITEMS] = UnitAttr()
    if len(counts) > 1:
        del counts[index.index]
        body.erase_arg(index)
    else:
        counts, index.name_hint = [1], "item"
    kernel.item_counts = integers(counts)
