"""Writing a launch's body anew, op by op, as each back end does when it lays blocks out or lowers them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.ir.builder import Builder
from tilec.passes.tile.cut_blocks.pieces import is_block
from tilec.support.diagnostics import Error, location_of

BuilderT = TypeVar("BuilderT", bound=Builder)


class Rebuilder(ABC, Generic[BuilderT]):
    """Moves branches and index arithmetic to the builder, and leaves loops and the ops on blocks to a subclass.

    Each old index is replaced by its new one as the walk passes it, so an op's indices are always ready to use.
    """

    def __init__(self, builder: BuilderT) -> None:
        self.builder = builder

    @abstractmethod
    def rebuild_loop(self, op: scf.ForOp) -> None: ...

    @abstractmethod
    def rebuild_primitive(self, op: Operation) -> None: ...

    def rebuild_launch(self, launch: tile.LaunchOp, indices: Sequence[SSAValue]) -> None:
        """Build the body for the work item at `indices`, and erase the launch."""
        for old, new in zip(launch.indices, indices, strict=True):
            old.replace_all_uses_with(new)
        self.rebuild_block(launch.body.block)
        Rewriter.erase_op(launch, safe_erase=False)

    def rebuild_block(self, block: Block) -> None:
        for op in list(block.ops):
            if not isinstance(op, scf.YieldOp):
                self.builder.at = location_of(op)
                self.rebuild(op)

    def rebuild(self, op: Operation) -> None:
        if isinstance(op, scf.ForOp):
            self.rebuild_loop(op)
        elif isinstance(op, scf.IfOp):
            self._rebuild_branch(op)
        elif isinstance(op, tile.StoreOp) or any(map(is_block, op.results)):
            self.rebuild_primitive(op)
        else:
            op.detach()
            self.builder.insert(op)

    def copy_loop(
        self,
        op: scf.ForOp,
        carried_by: Callable[[Operation], list[SSAValue]],
        define: Callable[[SSAValue, SSAValue], None],
    ) -> None:
        """A loop with one new value for each that it carries.

        `carried_by` gives those that the loop or its yield hands on. `define` is told each old one with its new.
        """
        (index, *arguments), end = op.body.block.args, op.body.block.last_op
        assert end is not None
        with self.builder.loop(op.ub, start=op.lb, step=op.step, carried=carried_by(op)) as loop:
            index.replace_all_uses_with(loop.index)
            for old, new in zip(arguments, loop.carried, strict=True):
                define(old, new)
            self.rebuild_block(op.body.block)
            loop.carried = carried_by(end)
        self.builder.at = location_of(op)
        for old, new in zip(op.results, loop.results, strict=True):
            define(old, new)

    def _rebuild_branch(self, op: scf.IfOp) -> None:
        if op.results:
            raise Error("an scf.if on blocks has no results", op, fix="store from inside its branches")
        with self.builder.when(op.cond) as branch:
            self.rebuild_block(op.true_region.block)
        for block in op.false_region.blocks:
            with self.builder.otherwise(branch):
                self.rebuild_block(block)
