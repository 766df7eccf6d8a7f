"""Facts about blocks on a NeuronCore that layout assignment and lowering must agree on."""

from xdsl.dialects.builtin import f32
from xdsl.ir import Attribute, Block, Operation, SSAValue

from tilec.analysis.nki.iterations import Iterations
from tilec.dialects import tile
from tilec.dialects.nki import element_size
from tilec.hardware.nki import NeuronCore
from tilec.passes.tile.accumulators import accumulators_in
from tilec.passes.tile.cut_blocks.pieces import is_block
from tilec.support.diagnostics import Error

Extent = tuple[int, int]
"""Partitions, then free elements."""

ELEMENT_TYPES = ("f32", "bf16", "f16")
"""Engines compute in f32, so wide integers would lose bits."""
BYTE_TYPES = ("ui8", "i8")
"""These are only loaded, stored and widened."""

MOVED_BY = "nki.engine"
"""On a `tile.transpose`: the engine that moves the data. One without it is only a view."""


def pieces(size: int, longest: int) -> list[tuple[int, int]]:
    """The start and length of each piece when `size` elements are cut."""
    return [(start, min(longest, size - start)) for start in range(0, size, longest)]


def fits_psum(partitions: int, free: int, chip: NeuronCore, banks_in_use: int = 0) -> bool:
    """Whether an accumulator leaves a bank for the transposes and broadcasts of its loop."""
    return banks_in_use + psum_banks(partitions, free, chip) < chip.psum_banks


def psum_banks(partitions: int, free: int, chip: NeuronCore) -> int:
    return len(pieces(partitions, chip.partitions)) * len(pieces(free, chip.psum_bank_elements))


def transposes_in_a_bank(element: Attribute, chip: NeuronCore) -> int:
    return max(1, chip.psum_bank_bytes // (chip.partitions * element_size(element)))


def room_to_keep(chip: NeuronCore, streamed: int) -> int:
    """The bytes of each partition for tiles that stay, if those that a kernel streams are to have two buffers."""
    return chip.sbuf_budget - 2 * streamed


def is_widening(op: Operation | None) -> bool:
    """A cast that costs nothing, because engines read any float and compute in f32."""
    if not isinstance(op, tile.CastOp):
        return False
    source, target = tile.element_of(op.input), tile.element_of(op.result)
    return target == source or (target == f32 and tile.is_float(source))


def stored_type(value: SSAValue) -> Attribute:
    """The type of the tiles that hold `value`, which may be narrower than its own."""
    while isinstance(op := value.owner, tile.TensorOp) and (
        is_widening(op) or isinstance(op, tile.TransposeOp)
    ):
        value = op.operands[0]
    return tile.element_of(value)


def is_square(op: Operation) -> bool:
    return isinstance(op, tile.MulOp) and _unwidened(op.lhs) is _unwidened(op.rhs)


def _unwidened(value: SSAValue) -> SSAValue:
    while isinstance(op := value.owner, tile.CastOp) and is_widening(op):
        value = op.input
    return value


def psum_accumulators(iterations: Iterations) -> dict[Operation, list[SSAValue]]:
    """The values of each accumulator that can stay in PSUM, because a matmul is sure to start it."""
    used = (each for each in accumulators_in(iterations.launch) if each.matmuls)
    return {each.start: each.values for each in used if all(map(iterations.always_runs, each.loops))}


def block_of(value: SSAValue) -> Block | None:
    return value.owner if isinstance(value.owner, Block) else value.owner.parent


def check_lowerable(launch: tile.LaunchOp) -> None:
    for op in launch.body.walk():
        if isinstance(op, tile.DivOp):
            raise Error("a NeuronCore cannot divide", op, fix="run nki-expand-division first")
        if op.regions and not all(map(is_block, op.results)):
            raise Error(f"on a NeuronCore, {op.name} cannot give an index", op, fix="compute it with arith")
        for element in (tile.element_of(each) for each in op.results if is_block(each)):
            if str(element) not in ELEMENT_TYPES + BYTE_TYPES * isinstance(op, tile.LoadOp):
                raise Error(
                    f"NeuronCore blocks cannot hold {element}", op, fix=f"use {', '.join(ELEMENT_TYPES)}"
                )
