"""Nearly everything is lowered to the Vector Engine, while the Scalar and GpSimd Engines can do some of it."""

from collections import Counter
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.analysis.nki.iterations import Iterations
from tilec.analysis.nki.timing import EngineCosts
from tilec.dialects import nki, tile
from tilec.dialects.config import chip_of, options_of
from tilec.dialects.nki import Engine, Instruction, Operator
from tilec.hardware.nki import NeuronCore
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ops_in


@dataclass(frozen=True)
class BalanceEngines(ModulePass):
    """Moves copies, scalings and fills off the Vector Engine for as long as another has less to do.

    Those that it is slowest at go first.
    """

    name = "nki-balance-engines"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in ops_in(op, nki.KernelOp):
            if options_of(kernel).tuned:
                _balance(kernel, chip_of(kernel, NeuronCore))


def _balance(kernel: nki.KernelOp, chip: NeuronCore) -> None:
    iterations, costs, loads = Iterations(kernel), EngineCosts(chip), Counter[Engine]()
    moves: list[tuple[int, int, Instruction, Instruction]] = []
    for op in ops_in(kernel, Instruction):
        times = iterations.executions(op.parent)
        loads[op.runs_on] += (cycles := times * costs.instruction(op))
        if times and op.runs_on is Engine.VECTOR and (other := _elsewhere(op, chip)):
            moves.append((times * costs.instruction(other), cycles, op, other))
    for added, saved, op, other in sorted(moves, key=lambda move: move[0] / move[1]):
        if other.is_legal(chip) and loads[other.runs_on] + added < loads[Engine.VECTOR]:
            loads.update({Engine.VECTOR: -saved, other.runs_on: added})
            Builder.before(op).insert(other)
            Rewriter.erase_op(op)
        else:
            other.erase()


def _elsewhere(op: Instruction, chip: NeuronCore) -> Instruction | None:
    if "engine" in op.properties or not all(tile.is_float(nki.element_of(each)) for each in op.operands):
        return None
    match op:
        case nki.MemsetOp():
            return nki.MemsetOp(**op.arguments, engine=Engine.GPSIMD)
        case nki.TensorCopyOp() if not chip.has_scalar_engine_copy:
            return nki.ActivationOp(dst=op.dst, op=Operator.COPY, data=op.src)
        case nki.TensorCopyOp() | nki.TensorScalarOp() if chip.has_scalar_engine_copy:
            return type(op)(**op.arguments, engine=Engine.SCALAR)
        case _:
            return None
