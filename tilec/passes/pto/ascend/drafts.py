"""What the passes on Ascend's draft kernels share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import pto, tile
from tilec.dialects.config import chip_of, options_of
from tilec.dialects.pto.pipes import NumberedOperation
from tilec.dialects.tile import Index, IndexLike
from tilec.dialects.tile.index import constant_value, fold_constants, to_map
from tilec.hardware.ascend import AscendChip
from tilec.ir.builder import Builder
from tilec.ir.integers import Integers
from tilec.ir.rewriting import ancestors, erase_unused, ops_in
from tilec.support.diagnostics import located

EXCHANGE = "pto.exchange"
"""Marks a `tile.alloc` of [slot, core, rows, columns], through which tiles pass between cube and vector cores."""


class DraftPass(ModulePass, ABC):
    """Rewrites each draft, unless its author has placed its tiles or written its flags."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in ops_in(op, pto.KernelOp):
            if kernel.draft is not None and not ops_in(kernel, NumberedOperation):
                with located(kernel):
                    self.rewrite(kernel, chip_of(kernel, AscendChip))
                erase_unused(kernel)

    @abstractmethod
    def rewrite(self, kernel: pto.KernelOp, chip: AscendChip) -> None: ...


def buffering(op: Operation) -> int:
    """How many slots a buffer that is used again should have."""
    return 2 if options_of(op).tuned else 1


def is_exchange(tensor: SSAValue) -> bool:
    return isinstance(tensor.owner, tile.AllocOp) and EXCHANGE in tensor.owner.attributes


def move_origin(op: pto.TransferOperation, axis: int, to: IndexLike) -> None:
    origin = list(op.origin)
    origin[axis] = Index.of(to)
    op.index_map, indices = to_map(origin)
    op.operands = [*op.operands[: len(op.operands) - len(op.index_operands)], *indices]


def tiles_in(kernel: pto.KernelOp) -> list[SSAValue]:
    """Every tile that it defines, in program order."""
    values = (
        value
        for op in kernel.walk()
        for value in (*(op.body.block.args if isinstance(op, scf.ForOp) else ()), *op.results)
    )
    return [value for value in values if isinstance(value.type, pto.TileType)]


def trip_count(loop: scf.ForOp) -> int | None:
    length, step = fold_constants(loop.ub) - fold_constants(loop.lb), constant_value(loop.step)
    return None if length.terms or not step else len(range(0, length.constant, step))


def last_user(values: Sequence[SSAValue], block: Block) -> Operation:
    """The last op of `block` that is, or holds, a user of any of `values`. There must be one."""
    users = {block.find_ancestor_op_in_block(use.operation) for value in values for use in value.uses}
    return next(op for op in reversed(block.ops) if op in users)


class Turns:
    """Which of two slots each of some ops takes, so that as they execute they alternate.

    Branches and loops of unknown length can repeat a slot. That costs time, but flags keep it right.
    """

    def __init__(self, kernel: pto.KernelOp) -> None:
        self._kernel = kernel
        self._parities: dict[tuple[SSAValue, ...], SSAValue] = {}

    def of(self, ops: Sequence[Operation]) -> dict[Operation, Index]:
        self._around = {outer for op in ops for outer in ancestors(op)}
        self._turns = dict.fromkeys(ops, Index())
        self._visit(self._kernel.body.block, 0, ())
        return self._turns

    def _count(self, op: Operation) -> int:
        if op not in self._around:
            return int(op in self._turns)
        times = trip_count(op) or 0 if isinstance(op, scf.ForOp) else 1
        return times * sum(map(self._count, op.regions[0].ops))

    def _visit(self, block: Block, taken: int, counters: tuple[SSAValue, ...]) -> None:
        for op in block.ops:
            if op in self._turns:
                parity = self.parity(counters)
                self._turns[op] = Index(1) - parity if taken % 2 else parity
            elif isinstance(op, scf.ForOp) and self._alternates(op):
                first, outer = constant_value(op.lb) or 0, () if trip_count(op) is None else counters
                self._visit(op.body.block, taken + first, (*outer, op.body.block.args[0]))
            elif op in self._around:
                for inner in (inner for region in op.regions for inner in region.blocks):
                    self._visit(inner, taken, counters)
            taken += self._count(op)

    def _alternates(self, loop: scf.ForOp) -> bool:
        return sum(map(self._count, loop.body.ops)) % 2 == 1 and Integers().bounds(loop.lb).least >= 0

    def parity(self, counters: tuple[SSAValue, ...]) -> Index:
        """Of the sum of the indices of some loops, outermost first."""
        if not counters:
            return Index()
        if counters not in self._parities:
            builder = Builder.after_definition(counters[-1])
            total = builder.index(self.parity(counters[:-1]) + counters[-1])
            self._parities[counters] = builder.index(builder.remainder(total, 2), "turn")
        return Index.of(self._parities[counters])
