"""Pairs of instructions that the hardware can do as one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, f32
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.dialects import nki
from tilec.dialects.config import chip_of
from tilec.dialects.nki import Instruction, Memory, Operator
from tilec.hardware.nki import NeuronCore
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Error

Merge = Callable[[Instruction, Instruction, str], Instruction | None]
"""Given a producer, its only consumer and the keyword under which it reads the result, one instruction for both."""


@dataclass(frozen=True)
class FuseInstructions(ModulePass):
    """Removes tiles that only pass a value from one instruction to the next.

    Results go straight to where they would be copied, in that type; consumers read PSUM in place; a
    `tensor_scalar` joins the `tensor_scalar`, `tensor_tensor` or `activation` after it; and an
    `activation` sums its own rows.
    """

    name = "nki-fuse-instructions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in ops_in(op, nki.KernelOp):
            fuse_instructions(kernel)


def fuse_instructions(kernel: nki.KernelOp) -> None:
    chip = chip_of(kernel, NeuronCore)
    for activation in ops_in(kernel, nki.ActivationOp):
        _negate_subtrahend(activation, chip)
    for consumer in ops_in(kernel, Instruction):
        while consumer is not None:
            consumer = _absorb_a_producer(consumer, chip)
    for reduction in ops_in(kernel, nki.TensorReduceOp):
        _sum_in_activation(reduction)


def _write_to_destination(producer: Instruction, consumer: Instruction, keyword: str) -> Instruction | None:
    converting = nki.TensorScalarOp | nki.TensorTensorOp | nki.ScalarTensorTensorOp | nki.ActivationOp
    converts = isinstance(producer, converting | nki.TensorReduceOp | nki.ReciprocalOp | nki.TensorCopyOp)
    if converts and isinstance(consumer, nki.TensorCopyOp):
        return type(producer)(**producer.arguments | {"dst": consumer.dst})
    return None


def _read_from_source(producer: Instruction, consumer: Instruction, keyword: str) -> Instruction | None:
    if isinstance(producer, nki.TensorCopyOp):
        return type(consumer)(**consumer.arguments | {keyword: producer.src})
    return None


def _second_stage(producer: Instruction, consumer: Instruction, keyword: str) -> Instruction | None:
    if not isinstance(producer, nki.TensorScalarOp) or producer.op1 is not None:
        return None
    first, second = producer.arguments | {"dst": consumer.buffers["dst"]}, consumer.arguments
    if isinstance(consumer, nki.TensorScalarOp) and keyword == "data" and consumer.op1 is None:
        return nki.TensorScalarOp(
            **first, op1=second["op0"], operand1=second["operand0"], reverse1=second.get("reverse0")
        )
    if isinstance(consumer, nki.TensorTensorOp) and producer.engine is None:
        other = consumer.data2 if keyword == "data1" else consumer.data1
        return nki.ScalarTensorTensorOp(
            **first, op1=second["op"], operand1=other, reverse1=keyword == "data2" or None
        )
    return None


def _scale_and_bias(producer: Instruction, consumer: Instruction, keyword: str) -> Instruction | None:
    if not isinstance(producer, nki.TensorScalarOp) or not isinstance(consumer, nki.ActivationOp):
        return None
    given = producer.arguments
    stages = tuple(given[stage] for stage in ("op0", "op1") if stage in given)
    roles = _AFFINE_STAGES.get(stages)
    if roles is None or keyword != "data" or {"scale", "bias"} & consumer.arguments.keys():
        return None
    operands = {role: given[f"operand{stage}"] for stage, role in enumerate(roles)}
    return nki.ActivationOp(**consumer.arguments | operands | {"data": producer.data})


_AFFINE_STAGES: dict[tuple[nki.Argument, ...], tuple[str, ...]] = {
    (Operator.MULTIPLY,): ("scale",),
    (Operator.ADD,): ("bias",),
    (Operator.MULTIPLY, Operator.ADD): ("scale", "bias"),
}
_MERGES: tuple[Merge, ...] = (_write_to_destination, _read_from_source, _second_stage, _scale_and_bias)


def _absorb_a_producer(consumer: Instruction, chip: NeuronCore) -> Instruction | None:
    """Merge one producer into `consumer`, at the consumer's place, and return the result."""
    for keyword, value in consumer.buffers.items():
        if keyword in consumer.OUTPUTS or (producer := _sole_producer(value, consumer)) is None:
            continue
        for merge in _MERGES:
            if (merged := merge(producer, consumer, keyword)) is None:
                continue
            if not _is_legal(merged, chip):
                merged.erase()
                continue
            Builder.before(consumer).insert(merged)
            for op in (consumer, producer, cast(Operation, value.owner)):
                Rewriter.erase_op(op)
            return merged
    return None


def _sole_producer(value: SSAValue, consumer: Instruction) -> Instruction | None:
    """The instruction that writes `value` in f32 for `consumer` alone, if it can be sunk to the consumer."""
    others = [use.operation for use in value.uses if use.operation is not consumer]
    if not isinstance(value.owner, nki.NdarrayOp) or len(others) != 1 or value.uses.get_length() != 2:
        return None
    (producer,) = others
    if not isinstance(producer, Instruction) or producer.writes != [value]:
        return None
    if producer.parent is not consumer.parent or not producer.is_before_in_block(consumer):
        return None
    if nki.shaped(value).element_type != f32:
        return None
    sources = {nki.base_of(each) for each in producer.reads}
    holds_bank = any(nki.memory_of(each) is Memory.PSUM for each in sources)
    for written in _written_between(producer, consumer):
        if written in sources or (holds_bank and nki.memory_of(written) is Memory.PSUM):
            return None
    overlaps = (nki.base_of(each) in sources and each not in producer.reads for each in consumer.writes)
    return None if any(overlaps) else producer


def _written_between(first: Operation, last: Operation) -> Iterator[SSAValue]:
    op = first.next_op
    while op is not None and op is not last:
        for inner in ops_in(op, Instruction):
            yield from map(nki.base_of, inner.writes)
        op = op.next_op


def _is_legal(op: Instruction, chip: NeuronCore) -> bool:
    try:
        op.check_for(chip)
    except Error:
        return False
    return True


def _negate_subtrahend(activation: nki.ActivationOp, chip: NeuronCore) -> None:
    """A bias is added, so `exp(x - m)` needs `-m`, which is one short instruction instead of a long one."""
    difference = _sole_producer(activation.data, activation)
    if not isinstance(difference, nki.TensorScalarOp) or difference.operand0 is None:
        return
    is_plain = difference.arguments.keys() == {"dst", "data", "op0", "operand0"}
    is_long = nki.extent(difference.dst)[1] > chip.timing.shortest_instruction_cycles
    if is_plain and is_long and difference.op0.data is Operator.SUBTRACT:
        builder, column = Builder.before(difference), difference.operand0
        bias = builder.value(nki.NdarrayOp(nki.TileType(nki.extent(column), f32)), "bias")
        builder.insert(nki.TensorScalarOp(dst=bias, data=column, op0=Operator.MULTIPLY, operand0=-1.0))
        builder.insert(nki.TensorScalarOp(**difference.arguments | {"op0": Operator.ADD, "operand0": bias}))
        Rewriter.erase_op(difference)


def _sum_in_activation(reduction: nki.TensorReduceOp) -> None:
    """The Scalar Engine adds up what it writes at no cost."""
    data, sums = reduction.data, reduction.dst
    writers = [use.operation for use in data.uses if _may_write(use.operation, data)]
    if reduction.op.data is not Operator.ADD or reduction.argument("negate") or len(writers) != 1:
        return
    (activation,) = writers
    if not isinstance(activation, nki.ActivationOp) or activation.writes != [data]:
        return
    whole = isinstance(data.owner, nki.NdarrayOp) and nki.shaped(data).element_type == f32
    fresh = isinstance(sums.owner, nki.NdarrayOp) and sums.owner.next_op is reduction
    if whole and fresh and activation.parent is reduction.parent and activation.is_before_in_block(reduction):
        allocation = cast(Operation, sums.owner)
        allocation.detach()
        Rewriter.insert_op(allocation, InsertPoint.before(activation))
        merged = nki.ActivationOp(**activation.arguments, reduce_op=Operator.ADD, reduce_res=sums)
        Builder.before(activation).insert(merged)
        Rewriter.erase_op(activation)
        Rewriter.erase_op(reduction)


def _may_write(op: Operation, tile: SSAValue) -> bool:
    return not isinstance(op, Instruction) or tile in op.writes
