"""When values are live, at the grain of one block's ops. A use inside a loop counts as the loop's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.ir import Block, Operation, SSAValue


@dataclass(frozen=True)
class LiveRange:
    """The first and the last of a block's ops that use a value."""

    first_use: Operation
    last_use: Operation


def liveness(
    block: Block, owner: Callable[[SSAValue], SSAValue] = lambda value: value
) -> dict[SSAValue, LiveRange]:
    """The range of each value that `block` defines and uses. `owner` maps an alias to what it keeps alive."""
    ranges: dict[SSAValue, LiveRange] = {}
    for op in block.ops:
        for value in (owner(operand) for inner in op.walk() for operand in inner.operands):
            if block in (value.owner, value.owner.parent):
                ranges[value] = LiveRange(ranges[value].first_use if value in ranges else op, op)
    return ranges


def peak_size(op: Operation, size: Callable[[SSAValue], int]) -> int:
    """The most that the values defined inside `op` hold at once. A loop's results reuse what it carries."""
    peak = 0
    for block in (block for region in op.regions for block in region.blocks):
        ending: dict[Operation, int] = {}
        ranges = liveness(block)
        for value, live in ranges.items():
            ending[live.last_use] = ending.get(live.last_use, 0) + size(value)
        held = sum(size(argument) for argument in block.args if argument in ranges)
        for inner in block.ops:
            made = sum(size(result) for result in inner.results if result in ranges)
            peak = max(peak, held + (peak_size(inner, size) if inner.regions else made))
            held += made - ending.get(inner, 0)
    return peak
