"""Writing a launch's body anew, op by op: what layout assignment and lowering have in common."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from tilec.dialects import tile
from tilec.ir.builder import Builder
from tilec.passes.nki.blocks import is_block

BuilderT = TypeVar("BuilderT", bound=Builder)


class Rebuilder(ABC, Generic[BuilderT]):
    """Copies branches and index arithmetic, and leaves loops and the ops on blocks to a subclass."""

    def __init__(self, builder: BuilderT) -> None:
        self.builder = builder
        self.indices: dict[SSAValue, SSAValue] = {}

    @abstractmethod
    def rebuild_loop(self, op: scf.ForOp) -> None: ...

    @abstractmethod
    def rebuild_primitive(self, op: Operation) -> None: ...

    def index(self, value: SSAValue) -> SSAValue:
        return self.indices.get(value, value)

    def origin(self, op: tile.IndexedOp) -> list[tile.Index]:
        return [
            sum(
                (tile.Index.of(self.index(value)) * by for value, by in index.terms),
                tile.Index(index.constant),
            )
            for index in op.origin
        ]

    def rebuild_block(self, block: Block) -> None:
        for op in block.ops:
            if not isinstance(op, scf.YieldOp):
                self.builder.at = op
                self.rebuild(op)

    def rebuild(self, op: Operation) -> None:
        if isinstance(op, scf.ForOp):
            self.rebuild_loop(op)
        elif isinstance(op, scf.IfOp):
            self._rebuild_branch(op)
        elif isinstance(op, tile.StoreOp) or any(map(is_block, op.results)):
            self.rebuild_primitive(op)
        else:
            self.builder.insert(op.clone(self.indices))

    def _rebuild_branch(self, op: scf.IfOp) -> None:
        with self.builder.when(self.index(op.cond)) as branch:
            self.rebuild_block(op.true_region.block)
        for block in op.false_region.blocks:
            with self.builder.otherwise(branch):
                self.rebuild_block(block)


def yielded(loop: scf.ForOp) -> Operation:
    assert loop.body.block.last_op is not None
    return loop.body.block.last_op
