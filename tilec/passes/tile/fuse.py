"""Decides which values go to DRAM. Everything between them is computed inside one launch."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Flag, auto

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.config import functions_of, options_of
from tilec.passes.tile.target import target_of

STORED = "tile.stored"
_MOST_OPS = 48  # keeps a kernel within the instruction memory of any target
_OPS_IN_A_LOOP = 6


class Costly(Flag):
    """What a value needs that must not be computed twice, and so limits the ops that may fuse after it."""

    NOTHING = 0
    PRODUCT = auto()
    ROW_REDUCTION = auto()
    OTHER_REDUCTION = auto()


def is_pending(op: object) -> bool:
    """Whether `op` is a whole-tensor op, as opposed to something whose result is in DRAM."""
    return isinstance(op, tile.TensorOp) and not isinstance(op, tile.ConstantOp)


def only_moves_unit_axes(op: tile.ReshapeOp) -> bool:
    return [size for size in tile.shape_of(op.input) if size > 1] == [size for size in op.shape if size > 1]


def is_free(op: Operation) -> bool:
    """Whether `op` only changes where a block is loaded from, or costs next to nothing to repeat."""
    if isinstance(op, tile.ReshapeOp):
        return only_moves_unit_axes(op)
    return isinstance(
        op, tile.BroadcastOp | tile.TransposeOp | tile.SliceOp | tile.ConversionOp | tile.FillOp
    )


def needs_own_launch(op: Operation) -> bool:
    """Whether `op` fills a whole tensor its own way, so that it cannot be asked for one block."""
    layout = tile.layout_of(op.results[0])
    rounds_to_blocks = layout is not None and layout.block_format is not None
    regroups = isinstance(op, tile.ReshapeOp) and not only_moves_unit_axes(op)
    return rounds_to_blocks or regroups or isinstance(op, tile.ConcatOp | tile.MaskedOp)


class Fusion:
    def __init__(self, function: func.FuncOp, most_tensors: int) -> None:
        self.ops = [op for op in function.body.ops if isinstance(op, tile.TensorOp) and is_pending(op)]
        self.most_tensors = most_tensors
        self.costly: dict[Operation, Costly] = {}

    def fused(self, value: SSAValue) -> Operation | None:
        """The op that computes `value` inside its user's launch."""
        op = value.owner
        return op if isinstance(op, Operation) and is_pending(op) and STORED not in op.attributes else None

    def store(self, value: SSAValue) -> None:
        """Keep `value` in DRAM, or what it is merely a rearrangement of."""
        op = self.fused(value)
        if op is not None and not is_free(op):
            op.attributes[STORED] = UnitAttr()
        elif op is not None and op.operands:
            self.store(op.operands[0])
            self.costly[op] = Costly.NOTHING

    def costs(self, value: SSAValue) -> Costly:
        op = self.fused(value)
        return Costly.NOTHING if op is None else self.costly[op]

    def run(self) -> None:
        for op in self.ops:
            self._cut_before(op)
            self._limit_size(op)
            users = [use.operation for use in op.result.uses]
            joins_a_larger_concat = isinstance(op, tile.ConcatOp) and [type(u) for u in users] == [type(op)]
            if (needs_own_launch(op) and not joins_a_larger_concat) or not all(map(is_pending, users)):
                op.attributes[STORED] = UnitAttr()
        self._store_shared_work()

    def _cut_before(self, op: tile.TensorOp) -> None:
        allowed = _may_follow(op)
        if any(Costly.PRODUCT in self.costs(operand) for operand in op.operands):
            allowed &= Costly.PRODUCT
        for operand in op.operands:
            read_many_times = isinstance(op, tile.ScheduledOp) or (
                isinstance(op, tile.SliceOp | tile.TransposeOp) and not operand.has_one_use()
            )
            if read_many_times or self.costs(operand) & ~allowed:
                self.store(operand)
        costly = Costly.NOTHING
        for operand in op.operands:
            costly |= self.costs(operand)
        self.costly[op] = _costs_after(op, costly)

    def _limit_size(self, op: tile.TensorOp) -> None:
        for operand in sorted(op.operands, key=lambda value: -len(self._cone(value))):
            cone = {op.result}.union(*map(self._cone, op.operands))
            tensors = sum(self.fused(value) is None for value in cone)
            work = sum(_code_size(inner) for value in cone if (inner := self.fused(value)))
            if tensors < self.most_tensors and work <= _MOST_OPS:
                return
            self.store(operand)

    def _cone(self, value: SSAValue) -> set[SSAValue]:
        cone, waiting = set[SSAValue](), [value]
        while waiting:
            if (value := waiting.pop()) not in cone:
                cone.add(value)
                waiting += op.operands if (op := self.fused(value)) else ()
        return cone

    def _store_shared_work(self) -> None:
        launches: dict[Operation, set[Operation]] = {}
        for op in reversed(self.ops):
            users = set[Operation]().union(*(launches.get(use.operation, ()) for use in op.result.uses))
            if len(users) > 1 and op.operands and not is_free(op):
                op.attributes[STORED] = UnitAttr()
            launches[op] = {op} if STORED in op.attributes else users


def _code_size(op: Operation) -> int:
    return _OPS_IN_A_LOOP if isinstance(op, tile.ReduceOp | tile.ScheduledOp) else int(not is_free(op))


def _may_follow(op: tile.TensorOp) -> Costly:
    """What `op` can be fused after without repeating it."""
    last = len(op.shape) - 1
    match op:
        case tile.ElementwiseOp() | tile.ReshapeOp() | tile.ConcatOp():
            return ~Costly.NOTHING
        case tile.ReduceOp() if op.axis == last:
            return Costly.ROW_REDUCTION
        case tile.BroadcastOp() if tile.shape_of(op.input)[:-1] == op.shape[:-1]:
            return Costly.ROW_REDUCTION
    return Costly.NOTHING


def _costs_after(op: tile.TensorOp, before: Costly) -> Costly:
    match op:
        case tile.ScheduledOp():
            return Costly.PRODUCT
        case tile.ReduceOp():
            return Costly.ROW_REDUCTION if op.axis == len(op.shape) - 1 else Costly.OTHER_REDUCTION
        case tile.ReshapeOp() if (
            Costly.ROW_REDUCTION in before and op.shape[-1:] != tile.shape_of(op.input)[-1:]
        ):
            return Costly.OTHER_REDUCTION
    return before


@dataclass(frozen=True)
class Fuse(ModulePass):
    """Marks the values that go to DRAM as `tile.stored`; each gets a launch, with the unmarked ops before it.

    Elementwise chains, matmul epilogues, and row reductions with their producers and consumers stay
    together. At `-O0`, or with `fuse=false`, every op that computes is stored.
    """

    name = "tile-fuse"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        options = options_of(op)
        for function in functions_of(op):
            fusion = Fusion(function, target_of(op).limits.max_tensors)
            # Launches change tensors in place, so an op beside them must run where it stands.
            has_launches = any(inner.regions for inner in function.body.ops)
            if has_launches or not (options.tuned and options.fuse):
                for inner in fusion.ops:
                    if (
                        has_launches
                        or not is_free(inner)
                        or isinstance(inner, tile.TilizeOp | tile.UntilizeOp)
                    ):
                        inner.attributes[STORED] = UnitAttr()
            fusion.run()
