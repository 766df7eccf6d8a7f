"""Splits a sequential kernel into the three that a core runs at once."""

from collections import defaultdict
from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import cb, stage, tensix
from tilec.dialects.kernel import Engine, StatementOp
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.kernel_pass import SPLIT_ENGINES, KernelPass


@dataclass(frozen=True)
class SplitKernelsPass(KernelPass):
    """Gives each op of a sequential kernel to its engine, with the loops and indices that it needs.

    Each engine keeps its ops in their order, and they meet only through buffers. So if the
    sequential kernel never waits for what it has yet to push, the three cannot deadlock.
    """

    name = "tensix-split-kernels"

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        statements = _statements_by_engine(kernel)
        for engine in SPLIT_ENGINES:
            if ops := _backward_slice(kernel, statements[engine]):
                part = KernelBuilder.before(kernel).add(tensix.KernelOp(engine, kernel.on))
                _copy(kernel.body.block, part.body.block, ops, {})
        Rewriter.erase_op(kernel)


def slice_for(kernel: tensix.KernelOp, engine: Engine) -> set[Operation]:
    """The ops of `engine`, and all that decides their operands and how often they run."""
    return _backward_slice(kernel, _statements_by_engine(kernel)[engine])


def _backward_slice(kernel: tensix.KernelOp, statements: list[Operation]) -> set[Operation]:
    inside = set(ops_in(kernel, Operation)) - {kernel}
    needed: set[Operation] = set()
    pending: list[Operation | Block | None] = list(statements)
    while pending:
        if (op := pending.pop()) in inside and op not in needed:
            assert isinstance(op, Operation)
            needed.add(op)
            pending += [operand.owner for operand in op.operands]
            pending += [block.last_op for region in op.regions for block in region.blocks]
            pending.append(op.parent_op())
    return needed


def _statements_by_engine(kernel: tensix.KernelOp) -> dict[Engine | None, list[Operation]]:
    statements = defaultdict[Engine | None, list[Operation]](list)
    for op in ops_in(kernel, StatementOp):
        for engine in _engines_of(op):
            statements[engine].append(op)
    return statements


def _engines_of(op: StatementOp) -> tuple[Engine | None, ...]:
    match op:
        case stage.ReadOp():
            return (op.by,)
        case stage.FenceOp():
            return Engine.READER, Engine.WRITER
        case cb.QueueOp():
            # Data movement reaches an end of a buffer through its pointer. The compute engine needs none.
            pointer = cb.GetWritePtrOp if op.IS_BACK else cb.GetReadPtrOp
            is_moved = any(isinstance(use.operation, pointer) for use in op.buffer.uses)
            return (pointer.ENGINE if is_moved else Engine.COMPUTE,)
        case _:
            return (op.ENGINE,)


def _copy(source: Block, target: Block, ops: set[Operation], copies: dict[SSAValue, SSAValue]) -> None:
    for op in source.ops:
        if op not in ops:
            continue
        target.add_op(copy := op.clone_without_regions(copies))
        if isinstance(op, scf.ForOp | scf.IfOp):
            for region, new in zip(op.regions, copy.regions, strict=True):
                for block in region.blocks:
                    new.add_block(body := Block(arg_types=block.arg_types))
                    for old, argument in zip(block.args, body.args, strict=True):
                        copies[old], argument.name_hint = argument, old.name_hint
                    _copy(block, body, ops, copies)
