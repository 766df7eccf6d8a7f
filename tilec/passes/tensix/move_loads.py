"""Moves each load to where its block costs least."""

from dataclasses import dataclass

from xdsl.dialects import arith, scf
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint

from tilec.dialects import tensix, tile
from tilec.dialects.config import options_of
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.utils.blocks import updated_tensors, users_of
from tilec.passes.tensix.utils.indices import always_runs
from tilec.passes.tensix.utils.kernel_pass import KernelPass, move


@dataclass(frozen=True)
class MoveLoadsPass(KernelPass):
    """Hoists loads out of loops that do not change them, and sinks the rest to their first use.

    A hoisted block is read once a core. A sunk one leaves its buffer free for longer. Loads stay
    where they are in a kernel that loads what it stores.
    """

    name = "tensix-move-loads"

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        if updated_tensors(kernel):
            return
        if options_of(kernel).tuned:
            # Where a loop has no iterations, its origins may lie outside their tensors.
            for loop in filter(always_runs, reversed(ops_in(kernel, scf.ForOp))):
                _hoist_from(loop)
        for load in ops_in(kernel, tile.LoadOp):
            _sink(load)


def _hoist_from(loop: scf.ForOp) -> None:
    for op in list(loop.body.ops):
        is_movable = isinstance(op, tile.LoadOp | tile.CastOp) or op.dialect_name() == arith.Arith.name
        if is_movable and not any(loop.is_ancestor(operand.owner) for operand in op.operands):
            move(op, InsertPoint.before(loop))


def _sink(load: tile.LoadOp) -> None:
    block = load.parent_block()
    assert block is not None
    users = {block.find_ancestor_op_in_block(user) for user in users_of(load.result)}
    moving: list[Operation] = [load]
    following = load.next_op
    while following is not None and following not in users:
        if isinstance(following, tile.CastOp) and following.input.owner in moving:
            moving.append(following)
        following = following.next_op
    if following is not None:
        for op in moving:
            move(op, InsertPoint.before(following))
