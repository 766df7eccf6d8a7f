"""Addresses for a function's tensors in flat memory, with the space of freed tensors reused."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.memory import ADDRESS

ALIGNMENT = 64


@dataclass(frozen=True)
class DramMap:
    addresses: dict[SSAValue, int]
    size: int


def given_address(function: func.FuncOp, tensor: SSAValue) -> int | None:
    """The `tile.address` of an allocation or an argument."""
    if isinstance(tensor.owner, tile.AllocOp):
        attributes = tensor.owner.attributes
    else:
        listed = dict(zip(function.args, function.arg_attrs or (), strict=False))
        attributes = next((each.data for argument, each in listed.items() if argument is tensor), {})
    address = attributes.get(ADDRESS)
    return address.value.data if isinstance(address, IntegerAttr) else None


def map_dram(function: func.FuncOp, tensors: Iterable[SSAValue]) -> DramMap:
    """Place `tensors`: at its `tile.address` each that has one, and then the others as low as they fit."""
    steps = {op: step for step, op in enumerate(function.body.ops)}
    ends = {tile.storage_of(op.tensor): step for op, step in steps.items() if isinstance(op, tile.FreeOp)}
    lives = {
        tensor: range(
            steps[tensor.owner] if isinstance(tensor.owner, tile.AllocOp) else 0, ends.get(tensor, len(steps))
        )
        for tensor in tensors
    }
    addresses = {tensor: at for tensor in lives if (at := given_address(function, tensor)) is not None}
    for tensor in [tensor for tensor in lives if tensor not in addresses]:
        address = 0
        for other in sorted(addresses, key=addresses.__getitem__):
            together = lives[other].start < lives[tensor].stop and lives[tensor].start < lives[other].stop
            if together and addresses[other] < address + tile.bytes_of(tensor):
                address = max(address, -(-(addresses[other] + tile.bytes_of(other)) // ALIGNMENT) * ALIGNMENT)
        addresses[tensor] = address
    return DramMap(
        addresses, max((at + tile.bytes_of(tensor) for tensor, at in addresses.items()), default=0)
    )
