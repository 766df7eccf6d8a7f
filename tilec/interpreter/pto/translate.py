"""A kernel as a Python function. A tile is an array of its physical shape, whose padding is poison."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from tilec.codegen.printer import Rules
from tilec.codegen.translator import Translator
from tilec.dialects import pto, tile
from tilec.dialects.pto.memory import written_by
from tilec.dialects.tile.arrays import Array
from tilec.interpreter.pto.arithmetic import accumulate, dtype_of, function_of
from tilec.interpreter.pto.memory import StridedTransfer, poisoned

_LONGEST_BATCHED_BODY = 32
"""A batched loop becomes one nested expression, and Python's parser limits nesting."""


class KernelTranslator(Translator):
    rules: ClassVar[Rules] = Rules()

    def __init__(self, kernel: pto.KernelOp) -> None:
        super().__init__()
        self._written = written_by(kernel)

    def transfer(self, op: pto.TransferOperation) -> str:
        return self.capture(StridedTransfer(op, may_change=tile.storage_of(op.tensor) in self._written))

    def valid(self, value: SSAValue) -> str:
        """An operand without its padding."""
        type = value.type
        if isinstance(type, pto.TileType) and type.valid != type.shape:
            return f"{self[value]}[:{type.valid[0]}, :{type.valid[1]}]"
        return str(self[value])

    def padded(self, valid: str, value: SSAValue) -> str:
        type = pto.tile_of(value)
        if type.valid == type.shape:
            return valid
        return f"{self.capture(_padded)}({valid}, {self.capture(poisoned(type.shape, dtype_of(type)))})"

    def print_for(self, op: scf.ForOp) -> None:
        matmul = _lone_matmul(op)
        if matmul is None:
            super().print_for(op)
            return
        trip_count, (total,) = self.fresh(), op.results
        self.line(f"{trip_count} = {self.trip_count(op)}")
        self.count(op.body.block, trip_count)
        self.define(total, self[op.iter_args[0]])
        self.bind(op.body.block.args[0], self[op.lb])
        with self.suite(f"if {trip_count}"):
            operands = [self._each_iteration(value, op, trip_count) for value in (matmul.lhs, matmul.rhs)]
            summed = f"{self.capture(_accumulate_all)}({', '.join(operands)}, {self.valid(total)})"
            self.line(f"{self[total]} = {self.padded(summed, total)}")

    def _each_iteration(self, value: SSAValue, loop: scf.ForOp, trip_count: str) -> str:
        """The valid regions that `value` has in each iteration, along a new first axis."""
        op = value.owner
        if not isinstance(op, Operation) or op.parent is not loop.body.block:
            return f"{self.valid(value)}[None].repeat({trip_count}, 0)"
        if not isinstance(op, pto.TLoadOp):
            return (
                f"{self.capture(function_of(op))}({self._each_iteration(op.operands[0], loop, trip_count)})"
            )
        advance = tile.Index.of(loop.step) * op.offset.coefficient(loop.body.block.args[0])
        return f"{self.transfer(op)}.load_each({self.arguments([op.tensor, op.offset, trip_count, advance])})"


def _lone_matmul(loop: scf.ForOp) -> pto.TMatmulAccOp | None:
    """The matmul of a loop that only loads two operands, perhaps converts them, and accumulates.

    Nothing in such a loop writes memory, and `accumulate` adds in order, so one call gives the same bits.
    """
    *body, end = loop.body.ops
    matmul = body.pop() if 0 < len(body) <= _LONGEST_BATCHED_BODY else None
    if not isinstance(matmul, pto.TMatmulAccOp) or list(end.operands) != [matmul.result]:
        return None
    only_feeds = all(
        isinstance(op, pto.TLoadOp | pto.TCvtOp | pto.TMovOp) and op.result.first_use for op in body
    )
    return matmul if only_feeds and matmul.accumulator is loop.body.block.args[1] else None


def _accumulate_all(lhs: Array, rhs: Array, total: Array) -> Array:
    return accumulate(total, lhs.transpose(1, 0, 2).reshape(len(total), -1), rhs.reshape(-1, total.shape[1]))


def _padded(valid: Array, poison: Array) -> Array:
    physical = poison.copy()
    physical[: valid.shape[0], : valid.shape[1]] = valid
    return physical


@KernelTranslator.rules.on(pto.ElementwiseOperation, pto.MovementOperation, pto.MatmulOperation)
def _translate_compute(out: KernelTranslator, op: Operation) -> None:
    call = f"{out.capture(function_of(op))}({', '.join(map(out.valid, op.operands))})"
    out.define(op.results[0], out.padded(call, op.results[0]))


@KernelTranslator.rules.on(pto.TLoadOp)
def _translate_load(out: KernelTranslator, op: pto.TLoadOp) -> None:
    call = f"{out.transfer(op)}.load({out.arguments([op.tensor, op.offset])})"
    out.define(op.result, out.padded(call, op.result))


@KernelTranslator.rules.on(pto.TStoreOp)
def _translate_store(out: KernelTranslator, op: pto.TStoreOp) -> None:
    out.line(f"{out.transfer(op)}.store({out.arguments([op.tensor, op.offset, op.value])})")


@KernelTranslator.rules.on(tile.LookupOp)
def translate_lookup(out: Translator, op: tile.LookupOp) -> None:
    out.define(op.result, f"{out[op.tensor]}.lookup({out[op.offset]}, {op.below})")
