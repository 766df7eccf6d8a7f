"""What is known about a kernel's index values at compile time: range, alignment and origin."""

from collections.abc import Iterator

from xdsl.dialects import scf
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Block, Operation, SSAValue

from tilec.analysis.tensix.integers import KernelIntegers
from tilec.dialects.kernel.fields import WIDTH
from tilec.dialects.tile import Index, IndexLike
from tilec.ir.integers import definition_order, yielded
from tilec.ir.rewriting import ancestors
from tilec.support.intervals import Interval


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
    for parent in ancestors(op):
        if isinstance(parent, scf.ForOp):
            yield from (parent.lb, parent.ub, parent.step)
        elif isinstance(parent, scf.IfOp):
            yield parent.cond


def sources_of(*indices: SSAValue) -> set[SSAValue]:
    """The values that `indices` are computed from, through loops and branches too."""
    return {value for index in indices for value in definition_order(index, _scalar_inputs)}


def _scalar_inputs(value: SSAValue) -> list[SSAValue]:
    if (op := value.owner.parent_op() if isinstance(value.owner, Block) else value.owner) is None:
        return []
    results = (each for region in op.regions for block in region.blocks for each in yielded(block))
    return [each for each in (*op.operands, *results) if not isinstance(each.type, TensorType)]
