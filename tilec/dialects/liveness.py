"""Live intervals over structured control flow, as a linear-scan register allocator builds them.

It is here, and not in `analysis`, because verifiers count registers with it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import accumulate

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue


class LiveIntervals:
    """Where each value that `block` defines, at any depth, is live. `uses` gives those that an op needs.

    Each op is one program point, and an op with regions is two: its entry and its exit. A value that a
    loop uses is live all through it. One that only a later branch uses is not live in the earlier one.

    With `in_place`, an operand's storage is free for the result of the op that last reads it. With
    `from_first_use`, a value takes no storage until it is used.
    """

    def __init__(
        self,
        block: Block,
        uses: Callable[[Operation], Iterable[SSAValue]],
        *,
        in_place: bool = False,
        from_first_use: bool = False,
    ) -> None:
        self.ops: list[Operation] = []
        """The op at each point."""
        self.entry: dict[Operation | Block, int] = {}
        self.exit: dict[Operation, int] = {}
        self._number(block)
        users = defaultdict[SSAValue, list[Operation]](list)
        for op in dict.fromkeys(self.ops):
            for value in uses(op):
                users[value].append(op)
        self.intervals = {
            value: self._intervals_of(value, users[value], in_place, from_first_use)
            for value in users
            if value.owner in self.entry
        }

    def _number(self, block: Block) -> None:
        self.entry[block] = len(self.ops)
        for op in block.ops:
            self.entry[op] = len(self.ops)
            if op.regions:
                self.ops.append(op)
                for inner in (inner for region in op.regions for inner in region.blocks):
                    self._number(inner)
            self.exit[op] = len(self.ops)
            self.ops.append(op)

    def _intervals_of(
        self, value: SSAValue, users: list[Operation], in_place: bool, from_first_use: bool
    ) -> list[range]:
        """Walk out from each use to the block that defines `value`."""
        owner = value.owner
        home, defined = (
            (owner, self.entry[owner]) if isinstance(owner, Block) else (owner.parent, self.exit[owner])
        )
        first_use, intervals = len(self.ops), list[tuple[int, int]]()
        for op in users:
            start = self.entry[op]
            stop = defined + 1 if op is owner else start + (not in_place)
            while (block := op.parent) is not home and block is not None:
                op = block.parent_op()
                assert op is not None
                if isinstance(op, scf.IfOp):
                    intervals.append((self.entry[block], stop))
                    stop = self.entry[op] + 1
                else:
                    start, stop = self.entry[op], self.exit[op]
            intervals.append((defined, stop))
            first_use = min(first_use, start)
        return _union(intervals, since=first_use if from_first_use else defined)

    def pressure(self, size: Callable[[SSAValue], int]) -> list[int]:
        """The total size of the values that are live at each point."""
        changes = [0] * (len(self.ops) + 1)
        for value, intervals in self.intervals.items():
            amount = size(value)
            for interval in intervals:
                changes[interval.start] += amount
                changes[interval.stop] -= amount
        return list(accumulate(changes))

    def live_at(self, point: int) -> list[SSAValue]:
        return [
            value for value, intervals in self.intervals.items() if any(point in each for each in intervals)
        ]

    def next_use(self, value: SSAValue, point: int) -> int:
        """The first point after `point` that has `value` as an operand; past the end if there is none."""
        uses = (self.entry[use.operation] for use in value.uses)
        return min((use for use in uses if use > point), default=len(self.ops))


def _union(intervals: list[tuple[int, int]], since: int) -> list[range]:
    """Disjoint ranges that cover the same points, from `since` on."""
    covered: list[range] = []
    for start, stop in sorted(intervals):
        if stop > (start := max(start, since)):
            covered.append(range(start, since := stop))
    return covered
