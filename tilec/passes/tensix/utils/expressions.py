"""Expressions: the trees of elementwise ops that are computed in DST, a few tiles at a time.

A tree's leaves are fills, iotas, and blocks in L1, which may be broadcast or transposed on the way.
An op on the matrix unit is a leaf too, since it reads its operands from L1.
"""

from xdsl.ir import SSAValue

from tilec.dialects import stage, tensix, tile
from tilec.passes.tensix.utils.blocks import constant_in, tile_shape, uncast

MASK_SLOTS = 3
"""The block, the test and the replacement."""

IOTA_SLOTS = 2

MATRIX, APPROXIMATE, RELAXED = "stage.matrix", "stage.approximate", "stage.relaxed"
"""The marks of `tensix-choose-units`: the first two on ops, and the last on a kernel."""


def on_matrix_unit(block: SSAValue) -> bool:
    return MATRIX in getattr(uncast(block).owner, "attributes", ())


def rectified(block: SSAValue) -> SSAValue | None:
    """`x`, if `block` is `maximum(x, 0)` and the packer may see to that. It takes a negative NaN for a number."""
    if isinstance(op := uncast(block).owner, tile.MaximumOp) and constant_in(op.rhs) == 0:
        return uncast(op.lhs) if RELAXED in tensix.kernel_of(op).attributes else None
    return None


def with_immediate(op: tile.TensorOp) -> tuple[SSAValue, float] | None:
    """The block and the constant, if the vector unit can take the constant as an immediate."""
    if (x := rectified(op.result)) is not None:
        return x, 0.0
    if isinstance(op, tile.AddOp | tile.SubOp | tile.MulOp | tile.DivOp):
        if (constant := constant_in(op.rhs)) is not None:
            # It would multiply by the reciprocal of a divisor, and take a denormal one for zero.
            return None if isinstance(op, tile.DivOp) and abs(constant) > 2.0**126 else (op.lhs, constant)
        if not isinstance(op, tile.DivOp) and (constant := constant_in(op.lhs)) is not None:
            return op.rhs, constant
    return None


def branches_of(block: SSAValue) -> list[SSAValue]:
    """The distinct blocks that must be in DST to compute `block`; none for a leaf."""
    match op := uncast(block).owner:
        case _ if on_matrix_unit(block):
            return []
        case tile.ElementwiseOp():
            scalar = with_immediate(op)
            return list(dict.fromkeys(map(uncast, op.operands if scalar is None else scalar[:1])))
        case stage.MaskOp() | stage.PieceOp() | tile.ReduceOp():
            return [uncast(op.input)]
        case _:
            return []


def in_order_of_need(block: SSAValue) -> list[SSAValue]:
    """The branches, hungriest first: the order that takes the fewest slots (Sethi and Ullman)."""
    return sorted(branches_of(block), key=slots_for, reverse=True)


def slots_for(block: SSAValue) -> int:
    """The DST slots that one tile of `block` takes to compute."""
    needs = sorted(map(slots_for, branches_of(block)), reverse=True)
    slots = max((need + waiting for waiting, need in enumerate(needs)), default=1)
    match op := uncast(block).owner:
        case tile.IotaOp():
            return IOTA_SLOTS
        case stage.MaskOp():
            return max(slots, MASK_SLOTS)
        case tile.ReduceOp() if not on_matrix_unit(block):
            return slots + (tile_shape(op.input)[op.axis] > 1)
        case _:
            return slots


def nodes_of(block: SSAValue) -> list[SSAValue]:
    """Every block of the tree, as often as it is computed."""
    return [uncast(block), *(node for branch in branches_of(block) for node in nodes_of(branch))]
