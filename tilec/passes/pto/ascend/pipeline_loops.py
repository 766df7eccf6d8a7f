"""Software pipelining, so that the cube core and the vector cores work at the same time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.ir import BlockArgument, Operation, SSAValue

from tilec.dialects import pto
from tilec.dialects.pto import Location, Pipe, TileType, pipe_of
from tilec.dialects.tile import Index
from tilec.dialects.tile.index import constant_value, fold_constants
from tilec.hardware.ascend import AscendChip
from tilec.ir.builder import Builder
from tilec.ir.integers import yielded
from tilec.ir.rewriting import ops_in, replace
from tilec.passes.pto.ascend.drafts import DraftPass, Turns, buffering, is_exchange, move_origin, trip_count
from tilec.support.reachability import reachable


@dataclass(frozen=True)
class PipelineLoops(DraftPass):
    """Cut a loop in two where the vector cores hand a tile to the cube, and run the first stage one step ahead.

    In attention, the cube then computes the next scores while the vector cores take the softmax of these. The
    loop must be innermost and of a constant length, hand over one tile, and store nothing else.
    """

    name = "pto-pipeline-loops"

    def rewrite(self, kernel: pto.KernelOp, chip: AscendChip) -> None:
        for loop in ops_in(kernel, scf.ForOp) if buffering(kernel) > 1 else ():
            if stages := _Stages.of(loop):
                parity = Turns(kernel).parity((loop.body.block.args[0],))
                for op in ops_in(loop, pto.TransferOperation):
                    if op.tensor is stages.exchange:
                        move_origin(op, 0, parity)
                stages.rotate()


@dataclass
class _Stages:
    loop: scf.ForOp
    exchange: SSAValue
    early: set[Operation]
    """The ops on tiles of the first stage. Each stage computes its own indices."""

    @staticmethod
    def of(loop: scf.ForOp) -> _Stages | None:
        stores = ops_in(loop, pto.TStoreOp)
        handed = [op for op in stores if pipe_of(op) is Pipe.MTE3]
        is_plain = (
            (trip_count(loop) or 0) > 1
            and constant_value(loop.step) == 1
            and constant_value(loop.lb) == 0
            and not any(op.regions for op in loop.body.ops)
            and all(is_exchange(op.tensor) for op in stores)
            and all(isinstance(it.owner, Operation) and pipe_of(it.owner) for it in yielded(loop.body.block))
        )
        if not is_plain or len(handed) != 1:
            return None
        sources = {op: set(_sources(op, loop)) for op in loop.body.ops if pipe_of(op)}

        def dependants(op: Operation) -> list[Operation]:
            return [other for other in sources if op in sources[other]]

        late = reachable(dependants(handed[0]), dependants)
        needed = reachable(handed, sources.__getitem__)
        early = reachable(reachable(needed, dependants) - late, sources.__getitem__)
        stages = _Stages(loop, handed[0].tensor, early)
        # Only this one exchange may be in flight from one step to the next.
        spans = any(op in early and op is not handed[0] and set(dependants(op)) - early for op in stores)
        stays_in_vec = all(pto.tile_of(each).location is Location.VEC for each in stages.crossing)
        return stages if not (needed & late or spans) and stays_in_vec else None

    def _is_early(self, value: SSAValue) -> bool:
        body = self.loop.body.block
        if isinstance(value, BlockArgument) and value.block is body and value.index:
            return yielded(body)[value.index - 1].owner in self.early
        return value.owner in self.early

    @property
    def crossing(self) -> list[SSAValue]:
        """The tiles of the first stage that the second reads."""
        late = (op for op in self.loop.body.ops if pipe_of(op) and op not in self.early)
        return list(dict.fromkeys(value for op in late for value in op.operands if self._is_early(value)))

    def rotate(self) -> None:
        loop, builder, crossing = self.loop, Builder.before(self.loop), self.crossing
        state, handed = self._step(builder, loop.lb, loop.iter_args, is_early=True)
        last = fold_constants(loop.ub) - 1
        with builder.loop(last, start=loop.lb, carried=[*state, *handed], name="step") as steady:
            state, handed = steady.carried[: len(state)], steady.carried[len(state) :]
            state, ahead = self._step(
                builder, builder.index(Index.of(steady.index) + 1), state, is_early=True
            )
            state, _ = self._step(builder, steady.index, state, dict(zip(crossing, handed, strict=True)))
            steady.carried = [*state, *ahead]
        state, handed = steady.results[: len(state)], steady.results[len(state) :]
        replace(
            loop,
            *self._step(builder, builder.index(last), state, dict(zip(crossing, handed, strict=True)))[0],
        )

    def _step(
        self,
        builder: Builder,
        index: SSAValue,
        state: Sequence[SSAValue],
        handed: dict[SSAValue, SSAValue] | None = None,
        *,
        is_early: bool = False,
    ) -> tuple[list[SSAValue], list[SSAValue]]:
        """Build one stage of one iteration. Gives what the loop then carries, and what the stage hands on."""
        body = self.loop.body.block
        values = dict[SSAValue, SSAValue](zip(body.args, (index, *state), strict=True)) | (handed or {})
        for op in list(body.ops)[:-1]:
            if not pipe_of(op) or (op in self.early) == is_early:
                builder.insert(op.clone(values))
        state = [
            values.get(new, new) if self._is_early(argument) == is_early else old
            for argument, old, new in zip(body.args[1:], state, yielded(body), strict=True)
        ]
        return state, [values[each] for each in self.crossing]


def _sources(op: Operation, loop: scf.ForOp) -> Iterator[Operation]:
    """The ops of the loop whose tiles `op` reads: directly, from the iteration before, or through an exchange."""
    body = loop.body.block
    for value in op.operands:
        if isinstance(value, BlockArgument) and value.block is body and value.index:
            value = yielded(body)[value.index - 1]
        if (
            isinstance(value.type, TileType)
            and isinstance(value.owner, Operation)
            and value.owner.parent is body
        ):
            yield value.owner
    if isinstance(op, pto.TLoadOp):
        yield from (store for store in ops_in(loop, pto.TStoreOp) if store.tensor is op.tensor)
