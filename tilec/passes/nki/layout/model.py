"""A launch's layout problem: a choice of partition dimension for each block, and what it costs.

Most ops make their result in one layout and want their operands in layouts that follow from it.
Where a demand and a layout differ, one transposed copy is made, next to the value's definition, for
all who need it. Transposes in the source, widening casts, broadcasts, fills and iotas have no
layout of their own: each is rematerialised in whichever layouts are demanded.

The cost is that of a pipeline: the cycles of the busiest engine over all executions, plus the drain.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cache, partial
from itertools import product
from typing import NamedTuple

from xdsl.dialects import scf
from xdsl.dialects.builtin import f32
from xdsl.ir import Block, Operation, SSAValue

from tilec.analysis.nki.iterations import Iterations, varies
from tilec.analysis.nki.timing import EngineCosts
from tilec.dialects import nki, tile
from tilec.dialects.config import options_of
from tilec.dialects.nki import Engine
from tilec.hardware.nki import NeuronCore
from tilec.passes.nki.blocks import (
    Extent,
    block_of,
    check_lowerable,
    fits_psum,
    is_widening,
    psum_accumulators,
    room_to_keep,
    stored_type,
)
from tilec.passes.nki.functions import call_for
from tilec.passes.nki.layout.costs import NOTHING, BlockCosts, Work
from tilec.passes.nki.layout.solver import ONE, ZERO, Assignment, BinaryChoice, Problem
from tilec.passes.tile.accumulators import accumulators_in
from tilec.support.diagnostics import Error

_MOST_STRIPS = 16
"""Each strip is its own tile and its own instructions, so this bounds the size of the code."""


class Demand(NamedTuple):
    """`user` needs a value with dimension `layout` on the partitions."""

    layout: BinaryChoice
    user: Operation


def extent_in(value: SSAValue, layout: int) -> Extent:
    shape = tile.shape_of(value)
    return shape[layout], shape[1 - layout]


def is_derived(op: Operation | Block) -> bool:
    derived = tile.TransposeOp | tile.BroadcastOp | tile.FillOp | tile.IotaOp
    return isinstance(op, derived) or (isinstance(op, Operation) and is_widening(op))


def is_vector(value: SSAValue) -> bool:
    """A single row or column, which plain DMA moves in either layout."""
    return 1 in tile.shape_of(value)


class LayoutModel:
    def __init__(self, launch: tile.LaunchOp, chip: NeuronCore) -> None:
        check_lowerable(launch)
        self.launch, self.chip = launch, chip
        self.iterations, self.costs = Iterations(launch), BlockCosts(EngineCosts(chip))
        self.problem, self._executions = Problem(), cache(self.executions)
        self.layouts: dict[SSAValue, BinaryChoice] = {}
        """The partition dimension in which each value is made, derived values aside."""
        self.operand_layouts: dict[Operation, dict[int, BinaryChoice]] = defaultdict(dict)
        self.demands: dict[SSAValue, list[Demand]] = defaultdict(list)
        self._accumulator_of = {
            value: each.start for each in accumulators_in(launch) for value in each.values
        }
        self._psum_accumulators = psum_accumulators(self.iterations)
        self._overlapped = set(_before_a_later_loop(launch.body.block))
        for op in launch.body.walk():
            if not is_derived(op):
                self._add(op)

    def executions(self, value: SSAValue) -> int:
        """`nki-keep-tiles` takes a load, and what follows from it alone, out of the loops that it ignores."""
        executions, source = self.iterations.executions(block_of(value)), value
        while isinstance(op := source.owner, tile.TensorOp) and len(op.operands) == 1:
            source = op.operands[0]
        if not isinstance(op, tile.LoadOp) or not options_of(op).tuned:
            return executions
        origin, extents = list(map(self.iterations.index, op.origin)), self.iterations.around(op).extents
        moved = [extent if any(varies(each, n) for each in origin) else 1 for n, extent in enumerate(extents)]
        size = tile.bytes_of(source) // self.chip.partitions
        kept = (
            n for n in range(len(extents)) if math.prod(moved[n:]) * size <= room_to_keep(self.chip, 4 * size)
        )
        depth = next(kept, len(extents))
        return min(executions, math.prod([*extents[:depth], *moved[depth:]]))

    def simple_assignments(self) -> Iterator[Assignment]:
        """Every first dimension on the partitions, and the fewest transposed copies, with ties broken in two ways."""
        firsts = [(value, [layout.equals(1)]) for value, layout in self.layouts.items()]
        copies = [
            (value, [layout.equals(p), demand.layout.equals(1 - p)])
            for value, layout in self.layouts.items()
            for demand, p in product(self.demands[value], (0, 1))
            if not isinstance(demand.user, tile.StoreOp)
        ]
        penalty = 1 + self.problem.cost([0] * self.problem.bits)
        for rule, ties in ((firsts, self.problem.charges), (copies, self.problem.charges), (copies, {})):
            problem = Problem(self.problem.bits, dict(ties))
            for value, condition in rule:
                problem.charge(value, penalty, condition)
            yield problem.solve()

    def wanting(self, value: SSAValue, layout: int, assignment: Assignment) -> list[Operation]:
        """The ops that need `value` in `layout`, directly or through derived values."""
        return [demand.user for demand in self.demands[value] if demand.layout.under(assignment) == layout]

    def transposer(self, value: SSAValue, made_in: int, users: list[Operation]) -> Engine:
        """The cheapest engine that gives `users` a faithful copy of `value` in its other layout.

        An inexact Tensor Engine turns infinities into NaN. Only a matmul, which does much the
        same, may read such a copy: masks and running maxima must not.
        """
        faithful = self.chip.has_exact_tensor_transpose or all(
            isinstance(user, tile.MatmulOp) for user in users
        )
        engines = [Engine.TENSOR, Engine.VECTOR] if faithful else [Engine.VECTOR]
        return min(engines, key=lambda engine: self.transpose(value, made_in, engine).sum())

    def transpose(self, value: SSAValue, made_in: int, engine: Engine) -> Work:
        return self.costs.transpose(extent_in(value, made_in), engine, stored_type(value))

    def _choose(self, value: SSAValue) -> BinaryChoice:
        """A free choice, unless `value` is bytes, or its rows are too long to lie across the partitions."""
        (rows, columns), is_bytes = tile.shape_of(value), not tile.is_float(tile.element_of(value))
        return (
            ZERO
            if is_bytes or columns > max(rows, _MOST_STRIPS * self.chip.partitions)
            else self.problem.choose()
        )

    def _add(self, op: Operation) -> None:
        match op:
            case tile.LoadOp():
                self._add_load(op)
            case tile.StoreOp():
                layout = self._choose(op.value) if is_vector(op.value) else ZERO
                element = tile.element_of(op.value)
                self._pay(op, layout, lambda p: self.costs.transfer(extent_in(op.value, p), element))
                self._want(op, op.operands.index(op.value), layout)
            case tile.AccumulatorOp():
                self._add_accumulator(op)
            case tile.MatmulOp():
                self._add_matmul(op)
            case tile.ReduceOp():
                self._add_alike(op, lambda p: self._reduction(op, p))
            case tile.UnaryOp() | tile.BinaryOp() | tile.CompareOp() | tile.SelectOp() | tile.CastOp():
                self._add_alike(op, lambda p: self._elementwise(op, p))
            case scf.ForOp():
                self._add_loop(op)
            case scf.YieldOp() if isinstance(loop := op.parent_op(), scf.ForOp):
                for position, result in enumerate(loop.results):
                    self._want(op, position, self.layouts[result])
            case _:
                pass

    def _add_load(self, op: tile.LoadOp) -> None:
        vector, element = is_vector(op.result), tile.element_of(op.result)
        can_transpose = vector or (self.chip.has_dma_transpose and op.steps[1] == 1)
        layout = self.layouts[op.result] = self._choose(op.result) if can_transpose else ZERO
        self._pay(
            op, layout, lambda p: self.costs.transfer(extent_in(op.result, p), element, p == 1 and not vector)
        )

    def _add_alike(self, op: tile.TensorOp, cost: Callable[[int], Work]) -> None:
        """An op whose operands and result all have one layout."""
        layout = self.layouts[op.result] = self._choose(op.operands[0])
        self._pay(op, layout, cost)
        for position in range(len(op.operands)):
            self._want(op, position, layout)

    def _add_accumulator(self, op: tile.AccumulatorOp) -> None:
        layout = self.layouts[op.result] = self._choose(op.result)
        self._pay(op, layout, lambda p: self.costs.leave_psum(extent_in(op.result, p)))

    def _layout_of(self, value: SSAValue) -> BinaryChoice:
        """An accumulator keeps one layout from its zeros to its final sum."""
        start = self._accumulator_of.get(value)
        return self._choose(value) if start is None else self.layouts[start.result]

    def _add_matmul(self, op: tile.MatmulOp) -> None:
        """K is on the partitions of both operands; the result's layout says which is stationary."""
        layout = self.layouts[op.result] = self._layout_of(op.result)
        narrow = f32 not in (stored_type(op.lhs), stored_type(op.rhs))
        element = stored_type(op.lhs) if narrow else tile.element_of(op.lhs)

        def cost(p: int) -> Work:
            extent = extent_in(op.result, p)
            stays = self._accumulator_of.get(op.result) in self._psum_accumulators and fits_psum(
                *extent, self.chip
            )
            products = self.costs.matmul(extent, tile.shape_of(op.lhs)[1], element)
            return products + (NOTHING if stays else self.costs.leave_psum(extent))

        self._pay(op, layout, cost)
        for position, wanted in enumerate((ONE, ZERO, layout)[: len(op.operands)]):
            self._want(op, position, wanted)

    def _add_loop(self, op: scf.ForOp) -> None:
        first = len(op.operands) - len(op.results)
        for position, result in enumerate(op.results):
            layout = self._layout_of(result)
            self.layouts[result] = self.layouts[op.body.block.args[position + 1]] = layout
            self._want(op, first + position, layout)

    def _elementwise(self, op: tile.ElementwiseOp, layout: int) -> Work:
        costs, extent = self.costs, extent_in(op.result, layout)
        if isinstance(op, tile.CastOp):
            return costs.sweep(extent)
        if isinstance(op, tile.SelectOp):
            return costs.sweep(extent) + costs.sweep(extent, passes=2)
        match call_for(op).kind:
            case nki.ReciprocalOp:
                return costs.reciprocal(extent)
            case nki.ActivationOp:
                return costs.sweep(extent, Engine.SCALAR)
            case nki.TensorScalarOp if isinstance(op, tile.RsqrtOp):
                return costs.reciprocal(extent, Engine.GPSIMD)
            case nki.TensorScalarOp:
                return costs.sweep(extent)
            case nki.TensorTensorOp:
                has_scalar = any(_is_uniform_along_free(operand, layout) for operand in op.operands)
                return costs.sweep(extent, passes=1 if has_scalar else 2)
            case kind:
                raise Error(f"{kind.name} has no modelled cost", op)

    def _reduction(self, op: tile.ReduceOp, layout: int) -> Work:
        extent = extent_in(op.input, layout)
        if op.axis != layout:
            return self.costs.sweep(extent)
        if op.kind.data == "sum":
            return self.costs.sum_partitions(extent, stored_type(op.input))
        return self.costs.max_partitions(extent)

    def _pay(self, op: Operation, layout: BinaryChoice, cost: Callable[[int], Work]) -> None:
        """Charge `cost(p)` for each execution of `op` if `layout` is p, once for all who ask."""
        for p in (0, 1):
            self._charge((op, p), cost(p), op, [layout.equals(p)])

    def _charge(self, key: Hashable, work: Work, at: Operation, when: list[BinaryChoice]) -> None:
        """Engines overlap, so work adds to its engine's load. An op's last execution is the pipeline's drain."""
        made = at.results[0] if isinstance(at, tile.TensorOp | tile.LoadOp) else None
        executions = self.iterations.executions(at.parent) if made is None else self._executions(made)
        waited = at not in self._overlapped
        if executions and work.any():
            loads = [(executions - waited) * each for each in work.tolist()]
            # Overlapped work still costs one cycle, so that the solver never picks a needless copy in a tie.
            self.problem.charge(key, int(work.sum()) if waited else 1, when, loads)

    def _want(self, user: Operation, position: int, layout: BinaryChoice) -> None:
        self.operand_layouts[user][position] = layout
        value, demand = user.operands[position], Demand(layout, user)
        # The demand passes back through derived values, to the one that has a layout of its own.
        while is_derived(op := value.owner):
            assert isinstance(op, tile.TensorOp)
            self.demands[value].append(demand)
            if isinstance(op, tile.TransposeOp):
                demand = Demand(demand.layout.flipped(), user)
            elif isinstance(op, tile.BroadcastOp):
                self._pay(op, demand.layout, partial(self._broadcast, op))
            elif isinstance(op, tile.IotaOp):
                self._pay(op, demand.layout, partial(self._iota, op))
            if isinstance(op, tile.FillOp | tile.IotaOp):
                return
            value = op.operands[0]
        self.demands[value].append(demand)
        self._pay_for_copy(value, demand)

    def _iota(self, op: tile.IotaOp, layout: int) -> Work:
        return self.costs.sweep(extent_in(op.result, layout), Engine.GPSIMD)

    def _broadcast(self, op: tile.BroadcastOp, layout: int) -> Work:
        """Along the free dimension a broadcast is only an operand of `tensor_scalar`."""
        source, result = extent_in(op.input, layout), extent_in(op.result, layout)
        if source[0] == result[0]:
            return NOTHING
        return self.costs.spread_row((result[0], source[1]), stored_type(op.input))

    def _pay_for_copy(self, value: SSAValue, demand: Demand) -> None:
        """Charge the cheapest transpose if the layouts differ, and the extra if this user needs an exact one."""
        at = value.owner.first_op if isinstance(value.owner, Block) else value.owner
        assert at is not None
        for p in (0, 1):
            differs = [self.layouts[value].equals(p), demand.layout.equals(1 - p)]
            cheapest, needed = (
                self.transpose(value, p, self.transposer(value, p, users)) for users in ([], [demand.user])
            )
            self._charge((value, p, "copy"), cheapest, at, differs)
            if needed is not cheapest:
                self._charge((value, p, "faithful copy"), (needed - cheapest).clip(0), at, differs)


def _is_uniform_along_free(value: SSAValue, layout: int) -> bool:
    while isinstance(op := value.owner, tile.TransposeOp | tile.CastOp) and is_derived(op):
        value, layout = op.input, layout ^ isinstance(op, tile.TransposeOp)
    if isinstance(op, tile.BroadcastOp):
        return extent_in(op.input, layout)[1] == 1
    return isinstance(op, tile.FillOp)


def _before_a_later_loop(block: Block) -> Iterator[Operation]:
    """The ops that have a whole loop still to come, behind which their last execution can hide."""
    loop_follows = False
    for op in reversed(block.ops):
        if loop_follows:
            yield from op.walk()
            continue
        for inner in (inner for region in op.regions for inner in region.blocks):
            yield from _before_a_later_loop(inner)
        loop_follows = isinstance(op, scf.ForOp)
