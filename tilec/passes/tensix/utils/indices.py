"""What is known about a kernel's index values at compile time: range, alignment and origin."""

from collections.abc import Iterable, Iterator

from xdsl.dialects import scf
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Block, Operation, SSAValue

from tilec.analysis.tensix.integers import KernelIntegers
from tilec.dialects.kernel.fields import WORD
from tilec.dialects.tile import Index, IndexLike
from tilec.ir.integers import yielded
from tilec.support.intervals import Interval

WIDTH = (WORD - 1).bit_length()


def bounds_of(index: IndexLike) -> Interval:
    return KernelIntegers(WIDTH).bounds(index)


def unit_of(index: IndexLike) -> int:
    """A number that always divides `index`; 0 if the index is always 0."""
    return KernelIntegers(WIDTH).unit(index)


def always_runs(loop: scf.ForOp) -> bool:
    """Whether `loop` has at least one iteration, each time and on every core."""
    return bounds_of(Index.of(loop.ub) - loop.lb).least > 0


def controls_of(op: Operation) -> Iterator[SSAValue]:
    """The bounds and conditions that decide how often `op` runs."""
    while (parent := op.parent_op()) is not None:
        if isinstance(parent, scf.ForOp):
            yield from (parent.lb, parent.ub, parent.step)
        elif isinstance(parent, scf.IfOp):
            yield parent.cond
        op = parent


def sources_of(*indices: SSAValue) -> set[Operation]:
    """The ops that `indices` are computed from, through loops and branches too."""
    found: set[Operation] = set()
    pending = list(indices)
    while pending:
        if (op := _maker_of(pending.pop())) is not None and op not in found:
            found.add(op)
            pending += _without_blocks((*op.operands, *_yielded_by(op)))
    return found


def _maker_of(value: SSAValue) -> Operation | None:
    return owner.parent_op() if isinstance(owner := value.owner, Block) else owner


def _yielded_by(op: Operation) -> list[SSAValue]:
    return [value for region in op.regions for block in region.blocks for value in yielded(block)]


def _without_blocks(values: Iterable[SSAValue]) -> list[SSAValue]:
    return [value for value in values if not isinstance(value.type, TensorType)]
