"""Addresses for a function's tensors in flat memory, with the space of freed tensors reused."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.memory import ADDRESS
from tilec.support.rounding import round_up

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
    sizes = {tensor: tile.bytes_of(tensor) for tensor in lives}
    for tensor in [tensor for tensor in lives if tensor not in addresses]:
        life, address = lives[tensor], 0
        together = [
            other for other in addresses if lives[other].start < life.stop and life.start < lives[other].stop
        ]
        for other in sorted(together, key=addresses.__getitem__):
            if addresses[other] < address + sizes[tensor]:
                address = max(address, round_up(addresses[other] + sizes[other], ALIGNMENT))
        addresses[tensor] = address
    return DramMap(addresses, max((at + sizes[tensor] for tensor, at in addresses.items()), default=0))
