"""When a block's values are live, and how much they hold at once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.ir import Block, Operation, SSAValue

from tilec.dialects.liveness import LiveIntervals


@dataclass(frozen=True)
class LiveRange:
    """The first and the last of a block's ops that use a value. A use inside a loop counts as the loop's."""

    first_use: Operation
    last_use: Operation


def liveness(
    block: Block, owner: Callable[[SSAValue], SSAValue] = lambda value: value
) -> dict[SSAValue, LiveRange]:
    """The range of each value that `block` defines and uses. `owner` maps an alias to what it keeps alive."""

    def uses(op: Operation) -> list[SSAValue]:
        return [value for value in map(owner, op.operands) if block in (value.owner, value.owner.parent)]

    live = LiveIntervals(block, uses, from_first_use=True)
    outermost = [op for op in block.ops for _ in range(live.entry[op], live.exit[op] + 1)]
    return {
        value: LiveRange(outermost[intervals[0][0]], outermost[intervals[-1][-1]])
        for value, intervals in live.intervals.items()
    }


def peak_size(op: Operation, size: Callable[[SSAValue], int]) -> int:
    """The most that the values defined inside `op` hold at once. A loop's results reuse what it carries."""
    blocks = (block for region in op.regions for block in region.blocks)
    return max(
        (max(LiveIntervals(block, lambda op: op.operands).pressure(size)) for block in blocks), default=0
    )
