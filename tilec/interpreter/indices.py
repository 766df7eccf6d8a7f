"""Which of a program's inputs serve as counts or indices, and what values keep its accesses in bounds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects import func, scf
from xdsl.ir import BlockArgument, Operation, SSAValue

from tilec.dialects import tile
from tilec.dialects.tile import IndexLike
from tilec.dialects.tile.arrays import array_of
from tilec.dialects.tile.dispatch import host_ops
from tilec.dialects.tile.launch import WorkItemsOp
from tilec.ir import affine
from tilec.ir.arithmetic import integer_op
from tilec.ir.integers import Integers, definition_order, operands_of

_STEPS = (1, *(1 << power for power in reversed(range(16))))
"""How a range grows: first by 1, so that every input gets some room, and then by bisection."""
_ENDLESS = 1 << 64


class Limit(NamedTuple):
    """`number` must be from `least` to `most`."""

    number: IndexLike
    most: int = _ENDLESS
    least: int = 0


class IndexRange(NamedTuple):
    least: int
    most: int | None
    """None if no access is known to limit it."""
    is_count: bool
    is_start: bool
    """Whether a loop starts at it."""


class IndexUses:
    """How `tile` and `scf` ops use indices. A subclass adds the ops of a family."""

    def tensors_read(self, op: Operation) -> Sequence[SSAValue]:
        """The tensors from which `op` may take its result, an index."""
        return [op.tensor] if isinstance(op, tile.LookupOp) else []

    def counts(self, op: Operation) -> Sequence[SSAValue]:
        return [op.ub] if isinstance(op, scf.ForOp) else []

    def limits(self, op: Operation) -> Iterator[Limit]:
        if isinstance(op, tile.IndexedOp):
            yield from (
                Limit(at, size - 1) for at, size in zip(op.origin, tile.shape_of(op.tensor), strict=False)
            )
        elif isinstance(op, scf.ForOp):
            yield from (Limit(op.lb), Limit(op.step, least=1))
        elif (row := integer_op(op)) and row.symbol in ("/", "%", "ceildiv"):
            yield Limit(op.operands[1], least=1)

    def source(self, value: SSAValue) -> affine.Number:
        """An index that comes neither from arithmetic nor from an input."""
        if isinstance(value, BlockArgument) and isinstance(launch := value.block.parent_op(), WorkItemsOp):
            return affine.unknown(0, launch.counts[value.index] - 1)
        for tensor in self.tensors_read(value.owner) if isinstance(value.owner, Operation) else ():
            if isinstance(table := tile.storage_of(tensor).owner, tile.ConstantOp):
                return affine.unknown(int(array_of(table).min()), int(array_of(table).max()))
        return affine.unknown(0, 1)


class _Assuming(Integers):
    """The integer analysis, given the least and the most that each input holds."""

    def __init__(
        self, uses: IndexUses, reads: Mapping[SSAValue, set[int]], ranges: Mapping[int, tuple[int, int]]
    ) -> None:
        super().__init__()
        self._uses, self._reads, self._ranges = uses, reads, ranges

    def source(self, value: SSAValue) -> affine.Number:
        ends = [end for position in self._reads.get(value, ()) for end in self._ranges[position]]
        return affine.unknown(min(ends), max(ends)) if ends else self._uses.source(value)

    def meets(self, limit: Limit) -> bool:
        least, most = self.bounds(limit.number)
        return limit.least <= least and most <= limit.most


def _inputs_read(function: func.FuncOp, uses: IndexUses) -> dict[SSAValue, set[int]]:
    """For each index that is read from inputs, their positions."""
    reads: dict[SSAValue, set[int]] = {}
    for launch, site in host_ops(function):
        passed = zip(site.callee.args, site.tensors, strict=True) if isinstance(site, tile.DispatchOp) else ()
        outside: dict[SSAValue, SSAValue] = dict(passed)
        for op in launch.walk():
            for storage in map(tile.storage_of, uses.tensors_read(op)):
                tensor = outside.get(storage, storage)
                if isinstance(tensor, BlockArgument):
                    reads.setdefault(op.results[0], set()).add(tensor.index)
    return reads


def index_ranges(function: func.FuncOp, uses: IndexUses) -> dict[int, IndexRange]:
    """The inputs that serve as counts or indices, by position. All the entries of one share a range."""
    if not (reads := _inputs_read(function, uses)):
        return {}
    ops = [op for launch in dict(host_ops(function)) for op in launch.walk()]
    limits = [limit for op in ops for limit in uses.limits(op)]
    ranges: dict[int, tuple[int, int]] = dict.fromkeys(sorted(set[int]().union(*reads.values())), (0, 0))

    def met(changes: Mapping[int, tuple[int, int]]) -> list[Limit]:
        return list(filter(_Assuming(uses, reads, {**ranges, **changes}).meets, limits))

    for position in ranges:
        if len(met({position: (1, 1)})) > len(met({})):
            ranges[position] = 1, 1
    limits = met({})  # of the others, the analysis can tell nothing
    # A column of floats holds flags.
    flags = {position for position in ranges if tile.is_float(tile.element_of(function.args[position]))}
    for step in _STEPS:
        for position, (least, most) in ranges.items():
            wider = {position: (least, most + step)}
            if (position not in flags or most + step == 1) and len(met(wider)) == len(limits):
                ranges |= wider

    def behind(values: Sequence[SSAValue]) -> set[int]:
        sources = (each for value in values for each in definition_order(value, operands_of))
        return {position for each in sources for position in reads.get(each, ())}

    counts = behind([value for op in ops for value in uses.counts(op)])
    starts = behind([op.lb for op in ops if isinstance(op, scf.ForOp)])
    return {
        position: IndexRange(
            least, most if most < sum(_STEPS) else None, position in counts, position in starts
        )
        for position, (least, most) in ranges.items()
    }
