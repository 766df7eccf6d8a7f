"""Decides which values go to DRAM. Everything between them is computed inside one launch."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Flag, auto
from itertools import islice
from typing import NamedTuple, cast

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.config import functions_of, options_of
from tilec.passes.tile.target import target_of
from tilec.passes.tile.tiling.interface import axis_reduction, is_reduction
from tilec.passes.tile.whole_ops import (
    is_free,
    is_pending,
    is_written_by_user,
    needs_own_launch,
    rearranges,
    users_of,
)
from tilec.passes.tile.writes import Writes

STORED = "tile.stored"
_MOST_OPS = 48  # bounds the work of tiling; a target that counts bytes of code has the launch split further
_OPS_IN_A_LOOP = 6
_LONGEST_RUN = 64
"""Free ops in a row are stored after this many if they convert, since conversions take code, or if they are
shared, since each launch walks them again. This keeps the pass linear in the length of the program."""


class Costly(Flag):
    """What a value needs that must not be computed twice, and so limits the ops that may fuse after it."""

    NOTHING = 0
    PRODUCT = auto()
    ROW_REDUCTION = auto()
    OTHER_REDUCTION = auto()


class _FreeRun(NamedTuple):
    """Free ops in a row."""

    source: SSAValue
    length: int = 0
    conversions: int = 0


def _mark_stored(op: Operation) -> None:
    op.attributes[STORED] = UnitAttr()


class Fusion:
    """Greedy producer fusion, in program order: an op joins its users' launches unless a rule stores it."""

    def __init__(self, function: func.FuncOp, most_tensors: int) -> None:
        self.ops = [op for op in function.body.ops if isinstance(op, tile.TensorOp) and is_pending(op)]
        self.code_sizes: dict[int, int] = {id(op): _code_size(op) for op in self.ops}
        """By `id`, since xDSL hashes in Python and cones are walked for every op."""
        self.most_tensors = most_tensors
        self.writes = Writes(function)
        self.costly: dict[Operation, Costly] = {}
        self.deadlines: dict[Operation, int] = {}
        """The position by which each op must run, because a tensor that it reads then changes."""
        self.runs: dict[SSAValue, _FreeRun] = {}
        """The run that ends in each free op's result."""

    def fused(self, value: SSAValue) -> Operation | None:
        """The op that computes `value` inside its user's launch."""
        op = cast(Operation, value.owner)
        return op if id(op) in self.code_sizes and STORED not in op.attributes else None

    def store(self, value: SSAValue) -> bool:
        """Keep `value` in DRAM, or what it is merely a rearrangement of. False if it is there already."""
        while (op := self.fused(value)) is not None and op.operands and is_free(op):
            self.costly[op], value = Costly.NOTHING, op.operands[0]
        if op is None or is_free(op):
            return False
        _mark_stored(op)
        return True

    def costs(self, value: SSAValue) -> Costly:
        op = self.fused(value)
        return Costly.NOTHING if op is None else self.costly[op]

    def run(self) -> None:
        for op in self.ops:
            self._cut_before(op)
            if not rearranges(op):  # a rearrangement adds neither code nor tensors to a launch
                self._limit_size(op)
            if self._ends_a_launch(op):
                _mark_stored(op)
        self._store_shared_work()

    def _cut_before(self, op: tile.TensorOp) -> None:
        allowed = _may_follow(op)
        if axis_reduction(op) and Costly.PRODUCT in self.costs(op.operands[0]):
            self._store_shared_products(op)
        if any(Costly.PRODUCT in self.costs(operand) for operand in op.operands):
            allowed &= Costly.PRODUCT
        for operand in op.operands:
            read_many_times = isinstance(op, tile.ScheduledOp) or (
                isinstance(op, tile.SliceOp | tile.TransposeOp) and not operand.has_one_use()
            )
            if read_many_times or self.costs(operand) & ~allowed:
                self.store(operand)
        self._find_costs(op)

    def _store_shared_products(self, op: tile.TensorOp) -> None:
        """A product must be stored on its way to `op`. Best is where others need it too, as they do a residual."""
        for inner, is_shared in self._earlier(op).items():
            if is_shared and Costly.PRODUCT in self.costly[inner]:
                self.store(inner.result)
            self._find_costs(inner)

    def _earlier(self, op: Operation) -> dict[tile.TensorOp, bool]:
        """The ops that are fused into `op`, in order, and whether any others use them too."""
        cone = {each for each in self._cone(*op.operands).values() if isinstance(each, tile.TensorOp)}
        in_order = sorted(cone, key=self.writes.positions.__getitem__)
        return {
            each: any(user is not op and user not in cone for user in users_of(each)) for each in in_order
        }

    def _find_costs(self, op: tile.TensorOp) -> None:
        costly = Costly.NOTHING
        for operand in op.operands:
            costly |= self.costs(operand)
        self.costly[op] = _costs_after(op, costly)

    def _limit_size(self, op: tile.TensorOp) -> None:
        """Store what others read too, and then the operands with the largest cones, until the launch is small."""
        if self._is_small(op):
            return
        for inner, is_shared in reversed(self._earlier(op).items()):
            if is_shared and is_free(inner) and self.store(inner.result) and self._is_small(op):
                return
        stored = 0
        for operand in sorted(op.operands, key=lambda value: -len(self._cone(value))):
            if self.store(operand) and (stored := stored + 1) < self.most_tensors and self._is_small(op):
                return

    def _is_small(self, op: Operation) -> bool:
        cone = [*self._cone(op.results[0], *op.operands).values()]
        tensors, code = (
            sum(inner is None for inner in cone),
            sum(self.code_sizes.get(each, 0) for each in {*map(id, cone)}),
        )
        return tensors < self.most_tensors and code <= _MOST_OPS

    def _cone(self, *values: SSAValue) -> dict[SSAValue, Operation | None]:
        """The backward slice of `values` up to DRAM, each value with its fused op. Long free runs are skipped."""
        cone, waiting = dict[SSAValue, Operation | None](), list(values)
        while waiting:
            if (value := waiting.pop()) not in cone:
                op = cone[value] = self.fused(value)
                if op is not None:
                    run = self.runs.get(value)
                    waiting += [run.source] if run and run.length >= _LONGEST_RUN else op.operands
        return cone

    def _ends_a_launch(self, op: tile.TensorOp) -> bool:
        users, producers = (
            users_of(op),
            [inner for inner in map(self.fused, op.operands) if inner is not None],
        )
        next_writes = (self.writes.next_write(operand, op) for operand in op.operands)
        self.deadlines[op] = min(
            [*next_writes, *map(self.deadlines.__getitem__, producers), self.writes.never]
        )
        return (
            (needs_own_launch(op) and not is_written_by_user(op))
            or not all(map(is_pending, users))
            or self.writes.last_use(op) >= self.deadlines[op]
            or self._ends_a_long_run(op, len(users) > 1)
        )

    def _ends_a_long_run(self, op: tile.TensorOp, is_shared: bool) -> bool:
        """Whether so many free ops lead up to `op` that they are no longer free."""
        if not (op.operands and is_free(op)):
            return False
        (operand,) = op.operands
        source, length, conversions = (self.fused(operand) and self.runs.get(operand)) or _FreeRun(operand)
        run = _FreeRun(source, length + 1, conversions + isinstance(op, tile.ConversionOp))
        self.runs[op.result] = run
        return run.conversions >= _LONGEST_RUN or (is_shared and run.length >= _LONGEST_RUN)

    def _store_shared_work(self) -> None:
        launches: dict[Operation, set[Operation]] = {}
        for op in reversed(self.ops):
            users = set[Operation]().union(*(launches.get(user, ()) for user in users_of(op)))
            if len(users) > 1 and op.operands and not is_free(op):
                _mark_stored(op)
            # It only matters whether there is more than one launch, so at most two are kept.
            launches[op] = {op} if STORED in op.attributes else set(islice(users, 2))


def _code_size(op: Operation) -> int:
    if is_free(op):
        return 0
    return _OPS_IN_A_LOOP if is_reduction(op) or isinstance(op, tile.ScheduledOp) else 1


def _may_follow(op: tile.TensorOp) -> Costly:
    """What `op` can be fused after without repeating it."""
    if (reduction := axis_reduction(op)) is not None:
        return Costly.ROW_REDUCTION if reduction.is_along_rows else Costly.NOTHING
    match op:
        case tile.ElementwiseOp() | tile.ReshapeOp() | tile.ConcatOp():
            return ~Costly.NOTHING
        case tile.BroadcastOp() if tile.shape_of(op.input)[:-1] == op.shape[:-1]:
            return Costly.ROW_REDUCTION
    return Costly.NOTHING


def _costs_after(op: tile.TensorOp, before: Costly) -> Costly:
    if (reduction := axis_reduction(op)) is not None:
        return Costly.ROW_REDUCTION if reduction.is_along_rows else Costly.OTHER_REDUCTION
    match op:
        case tile.ScheduledOp():
            return Costly.PRODUCT
        case tile.ReshapeOp() if (
            Costly.ROW_REDUCTION in before and op.shape[-1:] != tile.shape_of(op.input)[-1:]
        ):
            return Costly.OTHER_REDUCTION
    return before


@dataclass(frozen=True)
class Fuse(ModulePass):
    """Marks the values that go to DRAM as `tile.stored`; each gets a launch, with the unmarked ops before it.

    Runs of elementwise ops, matmul epilogues, and row reductions with their producers and consumers stay
    together, unless a launch between them overwrites what they read. At `-O0`, or with `fuse=false`, every op
    that computes is stored.
    """

    name = "tile-fuse"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        options = options_of(op)
        for function in functions_of(op):
            fusion = Fusion(function, target_of(op).limits.max_tensors)
            for inner in () if options.tuned and options.fuse else fusion.ops:
                if not is_free(inner) or isinstance(inner, tile.TilizeOp | tile.UntilizeOp):
                    _mark_stored(inner)
            fusion.run()
