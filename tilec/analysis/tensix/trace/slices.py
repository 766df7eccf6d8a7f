"""The part of a kernel that a trace depends on. Page numbers, for one, are seldom needed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import takewhile

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from tilec.analysis.tensix.trace.nodes import TraceEvent
from tilec.dialects import noc, tensix
from tilec.dialects.tile.index import constant_value
from tilec.ir.affine import Number
from tilec.ir.arithmetic import integer_op
from tilec.ir.integers import yielded
from tilec.ir.rewriting import ancestors, ops_in, values_from_outside


class Demand:
    """What the reader of a trace needs to know. The less that is, the shorter the trace."""

    reads_tables = True
    """Whether constant tables give their entries. If not, an entry is a symbol within the table's range."""
    peels = False
    """Whether to follow an entry of 0 apart, and to peel the first iteration off the loops that data decides."""
    took_phases = False
    """Whether some loop has been traced by its phases."""
    budget = 1_000_000
    """How many ops may be looked at, for one program."""

    def operands(self, op: Operation) -> Sequence[SSAValue] | None:
        """The values to record with `op`, or None to leave it out."""
        raise NotImplementedError

    def exact(self, event: TraceEvent) -> Iterable[Number]:
        """The numbers that must be the same in every iteration and on every core."""
        return ()

    def exact_by_core(self, event: TraceEvent) -> Iterable[Number]:
        """The numbers that must be the same in every iteration, but may differ from core to core."""
        return ()

    def is_certain(self, op: Operation) -> bool:
        """Whether the loops and branches around `op` must be decided, as far as no data decides them."""
        return True

    def allows_phases(self, events: Iterable[Operation]) -> bool:
        """Whether a loop of these may be traced by cases on a remainder, with its branches left undecided."""
        return False

    def assumed(self, symbol: Number) -> Number:
        """A value to assume for something that is read at run time."""
        return symbol


class KernelSlice:
    """The ops of a kernel that are events, and those that compute or control them."""

    def __init__(self, kernel: tensix.KernelOp, demand: Demand) -> None:
        self.events: dict[Operation, Sequence[SSAValue]] = {}
        self.values: set[SSAValue] = set()
        self.constants: dict[SSAValue, Number] = {}
        self.certain: set[Operation] = set()
        """The loops and branches that must be decided."""
        self._kernel, self._kept, self._pending = kernel, set[Operation](), list[SSAValue]()
        self._blocks: dict[Block, list[Operation]] = {}
        for op in ops_in(kernel, Operation)[1:]:
            if (operands := demand.operands(op)) is not None:
                self.events[op] = operands
                self._pending += operands
                self._keep(op, demand.is_certain(op))
        while self._pending:
            if (value := self._pending.pop()) not in self.values:
                self.values.add(value)
                self._need(value)

    def ops_of(self, block: Block) -> list[Operation]:
        if block not in self._blocks:
            self._blocks[block] = [op for op in block.ops if op in self._kept]
        return self._blocks[block]

    def phases_of(self, loop: scf.ForOp) -> list[list[Operation]]:
        """Each remainder that the loop depends on, and after it the ops that compute from it ahead of the loop."""
        around, used = {op.parent_block() for op in (loop, *ancestors(loop))}, set(values_from_outside(loop))
        ops = takewhile(lambda op: op is not loop, ops_in(self._kernel, Operation))
        phases: list[dict[SSAValue, Operation]] = []
        for op in (op for op in ops if op in self._kept and integer_op(op) and op.parent_block() in around):
            for derived in phases:
                if any(operand in derived for operand in op.operands):
                    derived[op.results[0]] = op
            if isinstance(op, arith.RemUIOp):
                phases.append({op.result: op})
        return [list(derived.values()) for derived in phases if not used.isdisjoint(derived)]

    def _keep(self, op: Operation | None, is_certain: bool) -> None:
        while (
            op is not None
            and op is not self._kernel
            and op not in (self.certain if is_certain else self._kept)
        ):
            if is_certain:
                self.certain.add(op)
            if op not in self._kept and isinstance(op, scf.ForOp | scf.IfOp):
                self._pending += op.operands[:3]
            self._kept.add(op)
            op = op.parent_op()

    def _need(self, value: SSAValue) -> None:
        if (constant := constant_value(value)) is not None:
            self.constants[value] = constant
            return
        op = value.owner.parent_op() if isinstance(value, BlockArgument) else value.owner
        assert isinstance(op, Operation) and isinstance(value, BlockArgument | OpResult)
        if not self._kernel.is_ancestor(op):
            return
        self._keep(op, isinstance(op, scf.ForOp) and value is not op.body.block.args[0])
        if isinstance(op, scf.ForOp):
            if (position := value.index - isinstance(value, BlockArgument)) >= 0:
                block = op.body.block
                self._pending += (op.iter_args[position], block.args[position + 1], yielded(block)[position])
        elif isinstance(op, scf.IfOp):
            self._pending += (yielded(region.block)[value.index] for region in op.regions)
        elif not isinstance(op, noc.LocalLoadOp | tensix.ReadTileValueOp):
            self._pending += (each for each in op.operands if isinstance(each.type, IndexType | IntegerType))


def increment_of(loop: scf.ForOp, position: int) -> tuple[SSAValue, int] | None:
    """If each iteration adds or subtracts the same value to a carried one: that value, and 1 or -1."""
    carried, update = loop.body.block.args[position + 1], yielded(loop.body.block)[position].owner
    if not isinstance(update, arith.AddiOp | arith.SubiOp):
        return None
    adds = isinstance(update, arith.AddiOp)
    first, second = (update.rhs, update.lhs) if adds and update.rhs is carried else (update.lhs, update.rhs)
    if first is carried and (constant_value(second) is not None or not loop.is_ancestor(second.owner)):
        return second, 1 if adds else -1
    return None
