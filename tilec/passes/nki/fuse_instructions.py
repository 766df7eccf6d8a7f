"""Pairs of instructions that the hardware can do as one."""

import math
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

Merge = Callable[[Instruction, Instruction, str], Instruction | None]
"""Given a producer, its only consumer and the keyword under which it reads the result, one instruction for both."""


@dataclass(frozen=True)
class FuseInstructions(ModulePass):
    """Removes tiles that only pass a value from one instruction to the next.

    Results go straight to where they would be copied, in that type; consumers read PSUM in place; a
    `tensor_scalar` joins the `tensor_scalar`, `tensor_tensor` or `activation` after it; and an
    `activation` sums its own rows. So a softmax scales, subtracts, sums and casts in its one `exp`.
    """

    name = "nki-fuse-instructions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in ops_in(op, nki.KernelOp):
            fuse_instructions(kernel)


def fuse_instructions(kernel: nki.KernelOp) -> None:
    chip, biases = chip_of(kernel, NeuronCore), dict[SSAValue, SSAValue]()
    for activation in ops_in(kernel, nki.ActivationOp):
        _negate_subtrahend(activation, biases, chip)
    for reduction in ops_in(kernel, nki.TensorReduceOp):
        _scale_after_maximum(reduction)
    for consumer in ops_in(kernel, Instruction):
        while consumer is not None:
            consumer = _absorb_a_producer(consumer, chip)
    for reduction in ops_in(kernel, nki.TensorReduceOp):
        _sum_in_activation(reduction)
    for copy in ops_in(kernel, nki.TensorCopyOp):
        if not _cast_in_activation(copy):
            _stay_in_psum(copy, chip)


def _write_to_destination(producer: Instruction, consumer: Instruction, keyword: str) -> Instruction | None:
    converting = nki.TensorScalarOp | nki.TensorTensorOp | nki.ScalarTensorTensorOp | nki.ActivationOp
    converts = isinstance(producer, converting | nki.TensorReduceOp | nki.ReciprocalOp | nki.TensorCopyOp)
    if converts and isinstance(consumer, nki.TensorCopyOp):
        return type(producer)(**producer.arguments | {"dst": consumer.dst})
    return None


def _read_from_source(producer: Instruction, consumer: Instruction, keyword: str) -> Instruction | None:
    """AWS says of only some per-partition operands that they must be f32. All are kept so."""
    if isinstance(producer, nki.TensorCopyOp) and (
        keyword != "operand0" or nki.element_of(producer.src) == f32
    ):
        return type(consumer)(**consumer.arguments | {keyword: producer.src})
    return None


def _one_stage(op: Instruction | None) -> dict[str, nki.Argument] | None:
    """Its arguments as a `tensor_scalar` with one operator. A column is an operand as much as a tile."""
    if (
        isinstance(op, nki.TensorTensorOp)
        and nki.extent(op.data2)[1] == 1
        and op.runs_on is nki.Engine.VECTOR
    ):
        stage = {"dst": op.dst, "data": op.data1, "op0": op.op.data, "operand0": op.data2}
        return stage if nki.element_of(op.data2) == f32 else None
    return op.arguments if isinstance(op, nki.TensorScalarOp) and op.op1 is None else None


def _second_stage(producer: Instruction, consumer: Instruction, keyword: str) -> Instruction | None:
    if (stage := _one_stage(producer)) is None:
        return None
    first, second = stage | {"dst": consumer.buffers["dst"]}, consumer.arguments
    if isinstance(consumer, nki.TensorScalarOp) and keyword == "data" and consumer.op1 is None:
        return nki.TensorScalarOp(
            **first, op1=second["op0"], operand1=second["operand0"], reverse1=second.get("reverse0")
        )
    if isinstance(consumer, nki.TensorTensorOp) and "engine" not in first and not consumer.is_exact:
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
            if not merged.is_legal(chip):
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
    producer = _if_earlier(others[0], consumer)
    if producer is None or producer.writes != [value] or "reduce_op" in producer.properties:
        return None
    if nki.element_of(value) != f32:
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


def _negate_subtrahend(
    activation: nki.ActivationOp, biases: dict[SSAValue, SSAValue], chip: NeuronCore
) -> None:
    """A bias is added, so `exp(x - m)` needs `-m`: one short instruction instead of a long one, or one for two."""
    stage = _one_stage(difference := _sole_producer(activation.data, activation))
    if difference is None or stage is None or stage.keys() != {"dst", "data", "op0", "operand0"}:
        return
    if stage["op0"] is not Operator.SUBTRACT or not isinstance(column := stage["operand0"], SSAValue):
        return
    builder, bias = Builder.before(difference), biases.get(column)
    negation = None if bias is None else _only_writer(bias, difference)
    if bias is None or negation is None or _only_writer(column, negation) is None:
        if nki.extent(activation.data)[1] <= chip.timing.shortest_instruction_cycles:
            return
        bias = biases[column] = builder.value(nki.NdarrayOp(nki.TileType(nki.extent(column), f32)), "bias")
        builder.insert(nki.TensorScalarOp(dst=bias, data=column, op0=Operator.MULTIPLY, operand0=-1.0))
    builder.insert(nki.TensorScalarOp(**stage | {"op0": Operator.ADD, "operand0": bias}))
    Rewriter.erase_op(difference)


def _sum_in_activation(reduction: nki.TensorReduceOp) -> None:
    """The Scalar Engine adds up what it writes at no cost."""
    data, sums = reduction.data, reduction.dst
    if reduction.op.data is not Operator.ADD or reduction.argument("negate"):
        return
    activation = _only_writer(data, reduction)
    if not isinstance(activation, nki.ActivationOp) or activation.reduce_op is not None:
        return
    fresh = isinstance(sums.owner, nki.NdarrayOp) and sums.owner.next_op is reduction
    if fresh and nki.element_of(data) == f32:
        allocation = cast(Operation, sums.owner)
        allocation.detach()
        Rewriter.insert_op(allocation, InsertPoint.before(activation))
        merged = nki.ActivationOp(**activation.arguments, reduce_op=Operator.ADD, reduce_res=sums)
        Builder.before(activation).insert(merged)
        Rewriter.erase_op(activation)
        Rewriter.erase_op(reduction)


def _may_write(op: Operation, tile: SSAValue) -> bool:
    return not isinstance(op, Instruction) or tile in op.writes


def _only_writer(tile: SSAValue, reader: Operation) -> Instruction | None:
    """Of a whole tile, if it comes earlier in the same block."""
    writers = [use.operation for use in tile.uses if _may_write(use.operation, tile)]
    if not isinstance(tile.owner, nki.NdarrayOp) or len(writers) != 1:
        return None
    return _if_earlier(writers[0], reader)


def _if_earlier(op: Operation, reader: Operation) -> Instruction | None:
    """`op`, if it is an instruction before `reader` in its block."""
    is_earlier = op.parent is reader.parent and op.is_before_in_block(reader)
    return op if is_earlier and isinstance(op, Instruction) else None


def _scale_after_maximum(reduction: nki.TensorReduceOp) -> None:
    """Rounding keeps order, so `max(x * c)` is `max(x) * c`. The product is then left to its other user."""
    product = _only_writer(reduction.data, reduction)
    if not isinstance(product, nki.TensorScalarOp) or product.stages != [Operator.MULTIPLY]:
        return
    factor = product.argument("operand0")
    is_plain = reduction.arguments.keys() == {"dst", "op", "data", "axis"}
    if not (
        is_plain
        and reduction.op.data is Operator.MAXIMUM
        and isinstance(factor, float)
        and 0 < factor < math.inf
    ):
        return
    is_unchanged = nki.base_of(product.data) not in _written_between(product, reduction)
    if is_unchanged and product.dst.uses.get_length() == 3 and nki.element_of(product.dst) == f32:
        builder = Builder.before(reduction)
        largest = builder.value(nki.NdarrayOp(nki.TileType(nki.extent(reduction.dst), f32)), "largest")
        builder.insert(nki.TensorReduceOp(**reduction.arguments | {"dst": largest, "data": product.data}))
        builder.insert(nki.TensorScalarOp(**product.arguments | {"dst": reduction.dst, "data": largest}))
        Rewriter.erase_op(reduction)


def _cast_in_activation(copy: nki.TensorCopyOp) -> bool:
    """An activation that also sums cannot sink to the copy, so the copy's tile rises to it."""
    source, target = copy.src, copy.dst.owner
    activation = _only_writer(source, copy)
    if (
        not isinstance(activation, nki.ActivationOp)
        or activation.dst is not source
        or source.uses.get_length() != 2
    ):
        return False
    if nki.element_of(source) != f32 or not isinstance(target, nki.NdarrayOp) or target.next_op is not copy:
        return False
    target.detach()
    Rewriter.insert_op(target, InsertPoint.before(activation))
    activation.operands[0] = target.result
    for op in (copy, cast(Operation, source.owner)):
        Rewriter.erase_op(op)
    return True


def _stay_in_psum(copy: nki.TensorCopyOp, chip: NeuronCore) -> None:
    """Several instructions use a bank in place of its copy, if they are done before another bank is written."""
    bank, held = copy.src, copy.dst
    if nki.memory_of(bank) is not Memory.PSUM or not all(
        isinstance(each.owner, nki.NdarrayOp) for each in (bank, held)
    ):
        return
    if nki.element_of(bank) != nki.element_of(held) or any(
        each.owner.parent is not copy.parent for each in (bank, held)
    ):
        return
    users, op = {use.operation for use in held.uses} - {copy}, copy
    rewritten: dict[Operation, Instruction] = {}
    while len(rewritten) < len(users) and (op := op.next_op) is not None and not op.regions:
        if isinstance(op, Instruction) and Memory.PSUM in map(nki.memory_of, op.operands):
            break
        if op in users and isinstance(op, Instruction):
            rewritten[op] = type(op)(
                **{key: bank if each is held else each for key, each in op.arguments.items()}
            )
    later = (use.operation for use in bank.uses if use.operation not in rewritten.values())
    is_last = all(each is copy or _if_earlier(each, copy) is not None for each in later)
    if (
        len(rewritten) < len(users)
        or not is_last
        or not all(each.is_legal(chip) for each in rewritten.values())
    ):
        for each in rewritten.values():
            each.erase()
        return
    for old, new in rewritten.items():
        Builder.before(old).insert(new)
    for op in (*rewritten, copy, cast(Operation, held.owner)):
        Rewriter.erase_op(op)
