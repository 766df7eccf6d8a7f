"""Builds the body of a launch, with store-to-load forwarding and dead store elimination.

Every write is stored to DRAM and also remembered. A read takes the remembered block if it has the same
window, else loads from wherever the local was copied from, and only failing that from the local's own tensor.
Stores that nothing loads are erased afterwards, so most locals end as blocks alone.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.frontends.block import arithmetic
from tilec.frontends.block.arithmetic import RunningSum
from tilec.frontends.block.dram import Dram
from tilec.frontends.block.loop_carried import LoopCarried, extends_a_sum
from tilec.frontends.block.planes import simpler
from tilec.frontends.block.sources import CopySources
from tilec.frontends.block.steps import (
    Contents,
    Node,
    PeeledLoop,
    Phase,
    Step,
    Storage,
    StorageWindow,
    written_in,
)
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula


class WorkItem:
    def __init__(
        self,
        launch: tile.LaunchOp,
        builder: Builder,
        indices: Mapping[SSAValue, Index],
        dram: Dram,
        sources: CopySources,
    ) -> None:
        self._launch, self._builder, self._dram, self._sources = launch, builder, dram, sources
        self._indices = dict(indices)
        """The value of the symbol of each enclosing phase."""
        self._blocks: dict[Storage, tuple[StorageWindow, Formula]] = {}
        self._unread_stores: dict[Storage, tuple[StorageWindow, tile.StoreOp]] = {}
        self._open_sum: RunningSum | None = None
        """The sum that the next matmul may continue: accumulators cannot interleave, so there is only one."""

    def run(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if isinstance(node, PeeledLoop):
                for phase in node.phases:
                    (self._loop if len(phase.iterations) > 1 else self._once)(node, phase)
            elif node.writes:
                self._step(replace(node, name="zero") if node.name == "adjust_buffer" else node)

    def _step(self, step: Step) -> None:
        self._builder.at = step.at
        if nodes := simpler(step):
            self.run(nodes)
        elif extends_a_sum(step):
            factors = [self._read(window, step.found_in(window)) for window in step.inputs]
            self._write_sum(self._sum_for(step, step.found_in(step.output)).plus_product(*factors))
        else:
            blocks = [self._read(window, step.found_in(window)) for window in step.reads]
            self._write(step.output, arithmetic.result(step, blocks, self._builder))
            if step.name == "matmul":
                self._open_sum = None
        self._sources.note(step)

    def _once(self, loop: PeeledLoop, phase: Phase) -> None:
        self.run(phase.body)
        for local in filter(loop.cuts, written_in(phase.body)):
            self._sources.pop(local, None)  # Its window is about to move.

    def _loop(self, loop: PeeledLoop, phase: Phase) -> None:
        """An `scf.for` that carries each block which its body updates in place."""
        plan, self._builder.at = LoopCarried(phase, self._indices), loop.at
        for window in plan.constant:
            self._read(window)  # once, and not in each iteration
        carried, sums = self._hand_over(plan, phase.finds)
        if plan.products:
            self._open_sum = None
        outside = {storage: held for storage, held in self._blocks.items() if storage not in plan.written}
        self._blocks = dict(outside)
        self._close_sum_in(plan.written)
        with (
            self._sources.around(phase.body),
            self._builder.loop(len(phase.iterations), carried=carried, name=loop.name) as op,
        ):
            self._indices[phase.symbol] = Index.of(op.index)
            self._take_over(plan, op.carried, sums)
            self.run(phase.body)
            op.carried, _ = self._hand_over(plan, {})
        self._blocks, self._builder.at = outside, loop.at
        self._close_sum_in(plan.written)
        self._take_over(plan, op.results, sums)

    def _hand_over(
        self, plan: LoopCarried, finds: Mapping[Storage, Contents]
    ) -> tuple[list[SSAValue], list[RunningSum]]:
        """The values that a loop carries. Their stores are erased here, and made again by `_take_over`."""
        blocks = [self._read(each, finds.get(each.storage, Contents.ALL)) for each in plan.updated]
        sums = [
            self._sum_for(plan.products[0], finds.get(each.storage, Contents.ALL)) for each in plan.summed
        ]
        for window in (*plan.updated, *plan.summed):
            self._retract_store(window)
        return [block.value for block in (*blocks, *(each.accumulator for each in sums))], sums

    def _take_over(self, plan: LoopCarried, values: Sequence[SSAValue], sums: Sequence[RunningSum]) -> None:
        for window, value in zip(plan.updated, values, strict=False):
            self._write(window, Formula(value, self._builder))
        for total in sums:
            self._write_sum(total.at(values[-1]))

    def _read(self, window: StorageWindow, finds: Contents = Contents.ALL) -> Formula:
        storage, is_written = window.storage, finds is not Contents.NONE
        self._close_sum_in({storage})
        if is_written and (held := self._blocks.get(storage)) and held[0] == window:
            return held[1]
        if is_written and (origin := self._sources.get(storage)) and not window.view:
            block = self._read(origin.of(window), origin.finds).cast(storage.element)
        elif tensor := self._dram.source(storage, finds, self._dram.items(storage, self._launch)):
            block = self._load(tensor, window)
        else:
            block = arithmetic.zeros(window, self._builder)
        if storage.is_local:
            self._blocks[storage] = window, block
        return block

    def _write(self, window: StorageWindow, block: Formula) -> None:
        storage, block = window.storage, block.cast(window.storage.element)
        self._retract_store(window)
        self._close_sum_in({storage})
        self._sources.forget({storage})
        tensor = self._dram.tensor(storage, self._dram.items(storage, self._launch))
        store = self._builder.insert(tile.StoreOp(block.value, *self._place(tensor, window)))
        self._unread_stores[storage], self._blocks[storage] = (window, store), (window, block)

    def _load(self, tensor: SSAValue, window: StorageWindow) -> Formula:
        self._unread_stores.pop(window.storage, None)
        tensor, origin, row_axis = self._place(tensor, window)
        steps = (window.slices[window.long_axes[0]].step if window.long_axes else 1, window.slices[-1].step)
        load = tile.LoadOp(tensor, origin, window.block_shape, row_axis, steps)
        return Formula(self._builder.value(load, window.storage.name.lower()), self._builder)

    def _retract_store(self, window: StorageWindow) -> None:
        """Erase the last store to `window`, if nothing has loaded it. The caller is about to overwrite it."""
        stored, op = self._unread_stores.pop(window.storage, (None, None))
        if stored == window and op is not None and op.parent is self._builder.point.block:
            Rewriter.erase_op(op)

    def _place(self, tensor: SSAValue, window: StorageWindow) -> tuple[SSAValue, list[Index], int | None]:
        """The tensor and the origin at which to access a window, and the axis that its rows run along."""
        items = self._dram.items(window.storage, self._launch)
        if window.view and tile.shape_of(tensor) != (*items, *window.view):
            tensor = Builder.before(self._launch).value(tile.ViewOp(tensor, (*items, *window.view)))
        origin = [Index.of(index) for index in self._launch.indices[: len(items)]]
        origin += (each.start.substituted(self._indices.__getitem__) for each in window.slices)
        return tensor, origin, len(items) + window.long_axes[0] if window.long_axes else None

    def _sum_for(self, matmul: Step, finds: Contents) -> RunningSum:
        total = self._open_sum
        if total and (total.window, total.accumulator.element) == (matmul.output, matmul.arithmetic):
            return total
        return RunningSum.onto(matmul.output, self._read(matmul.output, finds), matmul.arithmetic)

    def _write_sum(self, total: RunningSum) -> None:
        self._write(total.window, total.value)
        self._open_sum = total

    def _close_sum_in(self, storages: set[Storage]) -> None:
        if self._open_sum and self._open_sum.window.storage in storages:
            self._open_sum = None
