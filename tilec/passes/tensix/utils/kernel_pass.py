"""The base of the passes that rewrite one kernel at a time."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar, TypeVar

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.dialects import tensix
from tilec.dialects.config import functions_of
from tilec.dialects.kernel import Engine
from tilec.support.progress import show_layer

OpT = TypeVar("OpT", bound=Operation)

SPLIT_ENGINES = (Engine.READER, Engine.COMPUTE, Engine.WRITER)


class KernelPass(ModulePass, ABC):
    """Rewrites the kernels of some `ENGINES`, and leaves the others alone."""

    ENGINES: ClassVar[tuple[Engine, ...]] = (Engine.SEQUENTIAL,)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for program in top_level(op, tensix.ProgramOp):
            show_layer(program)
            for kernel in program.kernels:
                if kernel.engine in self.ENGINES:
                    self.rewrite(kernel)

    @abstractmethod
    def rewrite(self, kernel: tensix.KernelOp) -> None: ...

    def reserve(self, kernel: tensix.KernelOp) -> None:
        """Declare the most L1 that this pass could, for a trial that stops once buffers are assigned."""


def top_level(module: ModuleOp, kind: type[OpT]) -> list[OpT]:
    """The ops of one kind that the host runs."""
    return [op for function in functions_of(module) for op in function.body.ops if isinstance(op, kind)]


def move(op: Operation, point: InsertPoint) -> None:
    op.detach()
    Rewriter.insert_op(op, point)


def drop_carried(loop: scf.ForOp, positions: Collection[int]) -> scf.ForOp:
    """Replace `loop` by one without the carried values at `positions`, which nothing else may use."""
    body = loop.body.block
    kept = [position for position in range(len(loop.iter_args)) if position not in positions]
    assert body.last_op is not None
    body.last_op.operands = [body.last_op.operands[position] for position in kept]
    for position in sorted(positions, reverse=True):
        body.erase_arg(body.args[position + 1])
    starts = [loop.iter_args[position] for position in kept]
    new = scf.ForOp(loop.lb, loop.ub, loop.step, starts, loop.detach_region(0))
    new.location = loop.location
    results = dict(zip(kept, new.results, strict=True))
    Rewriter.replace_op(loop, new, [results.get(position) for position in range(len(loop.results))])
    return new
