"""Every iteration of a kernel's loops, without unrolling them.

An index value is an array with one axis for each loop that it depends on; the loop at depth d
owns axis -(d + 1), so NumPy's broadcasting does the rest. Loops that nothing depends on cost
nothing, and the answers are exact under ragged edges and table-driven bounds.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects import scf
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from tilec.dialects import nki, tile
from tilec.dialects.tile.arrays import Array, array_of
from tilec.dialects.tile.index import constant_value
from tilec.ir.arithmetic import integer_op
from tilec.ir.integers import definition_order, operands_of
from tilec.support.diagnostics import Error

Point = tuple[int, ...]
"""How many iterations each enclosing loop has finished, outermost first."""

_MOST_POINTS = 2**25


@dataclass(frozen=True)
class IterationDomain:
    """The iterations in which a block runs: a mask over the enclosing loops' extents."""

    mask: Array
    extents: tuple[int, ...]

    @property
    def size(self) -> int:
        unmasked = (n for depth, n in enumerate(self.extents) if not varies(self.mask, depth))
        return int(np.count_nonzero(self.mask)) * math.prod(unmasked)

    def first(self, where: Array) -> Point | None:
        """The first iteration where `where` holds."""
        return next(self.points(where), None) if where.any() else None

    def points(self, where: Array) -> Iterator[Point]:
        """The iterations where `where` holds, in order. Of a loop that it does not vary with, only the first."""
        mask = self.mask
        for depth in range(mask.ndim):
            if varies(mask, depth) and not varies(where, depth):
                first = mask.cumsum(axis=-(depth + 1)) == 1
                mask = mask & first
        for found in np.argwhere((mask & where).T) if self.size else ():
            yield (*map(int, found), *[0] * (len(self.extents) - len(found)))


def varies(array: Array, depth: int) -> bool:
    return array.ndim > depth and array.shape[-(depth + 1)] != 1


def restricted(array: Array, point: Point) -> Array:
    """An index in one iteration of the outer loops, over all those of any loops further in."""
    depths = reversed(range(min(array.ndim, len(point))))
    return array[(..., *(point[depth] if varies(array, depth) else 0 for depth in depths))]


def at(array: Array, point: Point) -> int:
    """The value of an index in one iteration."""
    return int(restricted(array, point).item())


def is_run_time(loop: scf.ForOp) -> bool:
    """Whether the bound is data, such as a flag. Such a loop counts as running once."""
    bound = loop.ub.owner
    return isinstance(bound, nki.RegisterLoadOp) or (isinstance(bound, tile.LookupOp) and bound.table is None)


class Iterations:
    """The index values and trip counts inside a `nki.kernel` or a `tile.launch`. Two cores count as an outer loop."""

    def __init__(
        self, launch: nki.KernelOp | tile.LaunchOp, trips: Mapping[scf.ForOp, int] | None = None
    ) -> None:
        """`trips` are assumed for loops that data bounds."""
        self.launch, self._assumed_trips = launch, trips or {}
        self._starts: dict[Block, tuple[dict[Operation, int], int]] = {}
        self._values: dict[SSAValue, Array] = {}
        self._trip_counts: dict[scf.ForOp, Array] = {}
        self._domains: dict[Block, IterationDomain] = {}

    def executions(self, block: Block | None) -> int:
        assert block is not None
        return self.domain(block).size

    def domain(self, block: Block) -> IterationDomain:
        if block not in self._domains:
            self._domains[block] = self._domain(block)
        return self._domains[block]

    def around(self, op: Operation) -> IterationDomain:
        assert op.parent is not None
        return self.domain(op.parent)

    def rows(self, op: Operation, *arrays: Array) -> list[Array]:
        """Each array in the executions of `op`. Of a loop that none of them varies with, only the first."""
        mask = self.around(op).mask
        self._check_shapes(mask, *arrays)
        mask, *spread = np.broadcast_arrays(mask, *arrays)
        return [each[mask] for each in spread]

    def time(self, op: Operation) -> Array:
        """A number for each execution of `op` that grows in program order."""
        assert op.parent is not None
        (starts, length), parent = self._timetable(op.parent), op.parent_op()
        assert parent is not None
        extents, before = self.around(op).extents, np.array(0) if parent is self.launch else self.time(parent)
        if isinstance(parent, scf.IfOp) or not extents:
            return before + starts[op]
        return self._combine(
            np.add, before + starts[op], self._counter(extents[-1], len(extents) - 1) * length
        )

    def _timetable(self, block: Block) -> tuple[dict[Operation, int], int]:
        """When each op starts and the block ends, if every loop runs as often as it ever does."""
        if block not in self._starts:
            starts, now = dict[Operation, int](), 0
            for op in block.ops:
                inner = [each for region in op.regions for each in region.blocks]
                trips = self.domain(inner[0]).extents[-1] if isinstance(op, scf.ForOp) else 1
                starts[op] = now
                now += trips * max((self._timetable(each)[1] for each in inner), default=1)
            self._starts[block] = starts, now
        return self._starts[block]

    def control(self, op: scf.ForOp | scf.IfOp) -> Array:
        """What decides how often the body runs: the trip count, or the condition."""
        return self.trip_count(op) if isinstance(op, scf.ForOp) else self.value(op.cond)

    def trip_count(self, loop: scf.ForOp) -> Array:
        if loop not in self._trip_counts:
            self._trip_counts[loop] = self._count_iterations(loop)
        return self._trip_counts[loop]

    def _count_iterations(self, loop: scf.ForOp) -> Array:
        if is_run_time(loop):
            return np.array(self._assumed_trips.get(loop, 1))
        lower, upper, step = map(self.value, (loop.lb, loop.ub, loop.step))
        if (point := self.around(loop).first(step < 1)) is not None:
            raise Error(f"this loop's step is {at(step, point)}", loop, fix="step by at least 1")
        return np.asarray(np.maximum(0, -((lower - upper) // np.maximum(step, 1))))

    def always_runs(self, loop: scf.ForOp) -> bool:
        return not is_run_time(loop) and self.around(loop).first(self.trip_count(loop) == 0) is None

    def index(self, index: tile.Index) -> Array:
        self._check_shapes(*map(self.value, index.values))
        return np.asarray(index.evaluate(self.value))

    def value(self, value: SSAValue) -> Array:
        if value not in self._values:
            with np.errstate(divide="ignore"):
                for each in definition_order(value, _inputs_of, self._values):
                    self._values[each] = np.asarray(self._evaluate(each), np.int64)
        return self._values[value]

    def _evaluate(self, value: SSAValue) -> Array:
        if isinstance(value, BlockArgument):
            return self._loop_index(value)
        if (constant := constant_value(value)) is not None:
            return np.array(constant)
        match op := value.owner:
            case tile.LookupOp() if (table := op.table) is not None:
                position = tuple(map(self.index, op.origin))
                shape = tile.shape_of(op.tensor)
                # Iterations that never run may index past the table's end.
                return array_of(table).ravel()[np.ravel_multi_index(position, shape, mode="clip")]
            case nki.RegisterLoadOp() | tile.LookupOp(below=int()):
                return np.array(0)  # An indirect DMA checks its own index.
            case Operation() if row := integer_op(op):
                return self._combine(row.evaluate, *map(self.value, op.operands))
            case _:
                raise _not_traceable(value)

    def _loop_index(self, argument: BlockArgument) -> Array:
        match loop := argument.block.parent_op():
            case tile.LaunchOp() | nki.KernelOp():
                return self._counter(loop.counts[argument.index], argument.index)
            case scf.ForOp() if argument.index == 0:
                *outer, extent = self.domain(argument.block).extents
                counter = self._counter(extent, len(outer))
                return self._combine(
                    lambda lower, step, n: lower + step * n,
                    self.value(loop.lb),
                    self.value(loop.step),
                    counter,
                )
            case _:
                raise _not_traceable(argument)

    def _domain(self, block: Block) -> IterationDomain:
        parent = block.parent_op()
        assert parent is not None
        if parent is self.launch:
            return IterationDomain(np.array(True), self.launch.counts)
        outer = self.around(parent)
        if isinstance(parent, scf.IfOp):
            taken = (self.value(parent.cond) != 0) == (block.parent is parent.true_region)
            return IterationDomain(self._combine(np.logical_and, outer.mask, taken), outer.extents)
        if not isinstance(parent, scf.ForOp):
            raise Error(
                f"a NeuronCore kernel cannot hold {parent.name}", parent, fix="use scf.for and scf.if"
            )
        counts = self.trip_count(parent)
        reached = self._combine(np.multiply, outer.mask, counts)
        extent, mask = int(reached.max()), outer.mask
        if extent == 0:
            extent, mask = 1, np.array(False)
        elif np.any(mask & (reached != extent)):
            mask = self._combine(np.less, self._counter(extent, len(outer.extents)), reached)
        return IterationDomain(mask, (*outer.extents, extent))

    def _counter(self, extent: int, depth: int) -> Array:
        self._check_size(extent)
        return np.arange(extent).reshape(extent, *[1] * depth)

    def _combine(self, function: Callable[..., Any], *arrays: Array) -> Array:
        self._check_shapes(*arrays)
        return np.asarray(function(*arrays))

    def _check_shapes(self, *arrays: Array) -> None:
        self._check_size(math.prod(np.broadcast_shapes(*(array.shape for array in arrays))))

    def _check_size(self, points: int) -> None:
        if points > _MOST_POINTS:
            raise Error(
                f"NKI unrolls every loop, and these run {points} iterations; the limit is {_MOST_POINTS}",
                self.launch,
                fix="use larger blocks, or smaller tensors",
                kind="unrolled-size",
            )


def _inputs_of(value: SSAValue) -> Sequence[SSAValue]:
    return value.owner.index_operands if isinstance(value.owner, tile.LookupOp) else operands_of(value)


def _not_traceable(value: SSAValue) -> Error:
    return Error(
        "this index is not known when the kernel is traced",
        value,
        fix="compute it from loop indices and constant tables; divide with arith.divui and arith.remui",
        kind="run-time-index",
    )
