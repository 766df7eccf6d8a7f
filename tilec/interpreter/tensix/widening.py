"""Finds loops whose iterations can run as one.

DST holds few tiles, so kernels loop over sections of it. If the iterations do not depend on one another,
the body can run once with every op taking the tiles of all of them, as if DST were that much larger.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from xdsl.dialects import scf
from xdsl.ir import Operation

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.layout import owner_of
from tilec.dialects import cb, tensix
from tilec.dialects.tile.origins import range_of
from tilec.interpreter.tensix.sharing import Sharing
from tilec.ir.integers import linear

BufferEnd = tuple[cb.BufferOp, bool]
"""A buffer, and whether its back is meant."""

_CARRY_STATE = (
    tensix.HwStartupOp
    | tensix.ReduceUninitOp
    | tensix.PackL1AccOp
    | tensix.PackReluOp
    | tensix.PackMaskOp
    | tensix.PackRowsOp
    | tensix.BinaryDstOp
    | tensix.ReduceInitOp
    | tensix.ReduceOp
    | tensix.TilizeBlockOp
    | tensix.PackUntilizeBlockOp
    | tensix.ReadTileValueOp
    | tensix.FillIndexOp
)


class _Dependent(Exception):
    """The iterations cannot be shown to be independent."""


def _require(condition: object) -> None:
    if not condition:
        raise _Dependent


@dataclass
class Widening:
    """How to run all of a loop's iterations in one pass over its body."""

    loop: scf.ForOp
    trip_count: int
    streams: dict[BufferEnd, int] = field(default_factory=dict)
    """The ends at which each iteration claims and then releases pages, and how many, in order of release."""
    spans: dict[Operation, list[fx.L1Slice]] = field(default_factory=dict)
    """What each op touches over all the iterations."""
    matmul_shapes: dict[Operation, tuple[int, int]] = field(default_factory=dict)

    def refills(self, buffer: cb.BufferOp) -> bool:
        """Whether each iteration reserves just the pages that it has popped."""
        ops = [
            type(op) for op in self.loop.body.ops if isinstance(op, cb.QueueOp) and op.buffer is buffer.result
        ]
        in_turn = ops == [cb.WaitFrontOp, cb.PopFrontOp, cb.ReserveBackOp, cb.PushBackOp]
        return in_turn and self.streams[buffer, False] == self.streams[buffer, True]


def widen(loop: scf.ForOp, sharing: Sharing) -> Widening | None:
    values = range_of(loop)
    if values is None or values.step < 1 or not values[1:] or loop.iter_args:
        return None
    try:
        plan = _Analysis(Widening(loop, len(values)), values.step, sharing).plan
    except _Dependent:
        return None
    # Whether another kernel's pages are all there depends on the schedule, and a matmul's last bit must not.
    buffers = {buffer for buffer, _ in plan.streams}
    return None if buffers & sharing.clocked or (plan.matmul_shapes and buffers - sharing.private) else plan


class _Analysis:
    def __init__(self, plan: Widening, step: int, sharing: Sharing) -> None:
        self.plan, self._step = plan, step
        self._claimed: dict[BufferEnd, int] = {}
        self._written_slots: set[int] = set()
        self._width = 0
        self._read: set[cb.BufferOp] = set()
        self._packed: list[cb.BufferOp] = []
        ops = [op for op in plan.loop.body.ops if op.dialect_name() != "arith"][:-1]
        _require(
            all(
                isinstance(op, cb.QueueOp | tensix.ComputeOp) and not isinstance(op, _CARRY_STATE)
                for op in ops
            )
        )
        effects = [(op, effect) for op in ops for effect in sharing.effects[op]]
        _require([effect for _, effect in effects if isinstance(effect, fx.Handover)] == list(fx.Handover))
        self._streamed = {(each.buffer, each.is_back) for _, each in effects if isinstance(each, fx.Queue)}
        for op, effect in effects:
            match effect:
                case fx.Queue():
                    self._queue(effect)
                case fx.Slots():
                    self._slots(effect)
                case fx.Touch():
                    plan.spans.setdefault(op, []).append(self._widened(effect))
        _require(
            not self._claimed and len({owner_of(buffer) for buffer in self._packed}) == len(self._packed)
        )
        _require(all(a is b or owner_of(a) is not owner_of(b) for a in self._read for b in self._packed))
        for op in ops:
            if isinstance(op, tensix.MatmulBlockOp):
                self._matmul(op)

    def _queue(self, effect: fx.Queue) -> None:
        end, pages = (effect.buffer, effect.is_back), self._literal(effect.pages)
        _require(pages * self.plan.trip_count <= effect.buffer.pages)
        _require(end not in self.plan.streams)
        if effect.is_claim:
            _require(end not in self._claimed)
            self._claimed[end] = pages
        else:
            _require(self._claimed.pop(end, None) == pages)
            self.plan.streams[end] = pages

    def _slots(self, slots: fx.Slots) -> None:
        """Ops must use aligned runs of slots of one width, so that a run can hold the tiles of all iterations."""
        first, self._width = self._literal(slots.first), self._width or slots.count
        _require(
            slots.count == self._width and first % slots.count == 0 and (slots.step == 1 or slots.count == 1)
        )
        _require(slots.use is not fx.Use.PACK or first in self._written_slots)
        self._written_slots.add(first)

    def _widened(self, touch: fx.Touch) -> fx.L1Slice:
        span, buffer = touch.span, touch.span.memory
        assert isinstance(buffer, cb.BufferOp)
        reaches = ((self._literal(count) - 1) * self._literal(stride) for count, stride in span.repeats)
        extent, end = self._literal(span.size) + sum(reaches), (buffer, span.is_back)
        if end in self._streamed:
            stride = self._claimed.get(end, 0) * buffer.page_size
            _require(self._literal(span.offset) + extent <= stride)
        elif span.origin is fx.End.CURSOR:
            stride = self._width * buffer.page_size
        else:
            stride = self._slope(span.offset)
        if touch.writes:
            _require(stride >= extent)
            self._packed.append(buffer)
        else:
            self._read.add(buffer)
        return replace(span, repeats=((self.plan.trip_count, stride), *span.repeats))

    def _matmul(self, op: tensix.MatmulBlockOp) -> None:
        """The iterations must make more rows of the product, or else more columns of its only row."""
        lhs, rhs = self.plan.spans[op]
        (count, _), (_, rhs_stride) = lhs.repeats[0], rhs.repeats[0]
        if rhs_stride == 0:
            self.plan.spans[op] = [lhs, replace(rhs, repeats=rhs.repeats[1:])]
            self.plan.matmul_shapes[op] = self.plan.trip_count * op.rows, op.columns
            return
        _require(lhs.repeats[0] == (count, 0) and op.rows == 1)
        down = int(op.depth > 1) + 1
        across = (*rhs.repeats[1:down], rhs.repeats[0], *rhs.repeats[down:])
        self.plan.spans[op] = [replace(lhs, repeats=lhs.repeats[1:]), replace(rhs, repeats=across)]
        self.plan.matmul_shapes[op] = 1, self.plan.trip_count * op.columns

    def _literal(self, amount: fx.Amount) -> int:
        if not isinstance(amount, int):
            raise _Dependent
        return amount

    def _slope(self, amount: fx.Amount) -> int:
        """How much `amount` grows from one iteration to the next."""
        loop, index = self.plan.loop, linear(amount)
        counter = loop.body.block.args[0]
        _require(all(value is counter or not loop.is_ancestor(value.owner) for value in index.values))
        _require(index.coefficient(counter) >= 0)
        return index.coefficient(counter) * self._step
