"""Builds the body of a launch, keeping what steps write in blocks for as long as it can.

Every write is stored to DRAM and also remembered. A read takes the remembered block if it has the same
window, else loads from wherever the local was copied from, and only failing that from the local's own tensor.
Stores that nothing loads are erased afterwards, so most locals end as blocks alone.
"""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.frontends.block import arithmetic
from tilec.frontends.block.arithmetic import Sum
from tilec.frontends.block.dram import Dram
from tilec.frontends.block.planes import simpler
from tilec.frontends.block.steps import (
    Contents,
    Node,
    Phase,
    Repeat,
    Step,
    Storage,
    Window,
    steps_in,
    written_in,
)
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula


@dataclass(frozen=True)
class Origin:
    """A window of a local is a copy of `source`, in which it found `finds`."""

    window: Window
    source: Window
    finds: Contents

    def of(self, part: Window) -> Window:
        source = self.source
        for axis, (span, whole) in enumerate(zip(part.spans, self.window.spans, strict=True)):
            source = source.part(axis, span.start - whole.start, span.size, span.step)
        return source


class Origins(dict[Storage, Origin]):
    """What each local is known to be a copy of. Unlike a block, this lasts from launch to launch."""

    def forget(self, written: set[Storage]) -> None:
        for local, origin in list(self.items()):
            if local in written or (origin.source.storage in written and origin.finds is not Contents.NONE):
                del self[local]

    @contextmanager
    def around(self, nodes: Sequence[Node]) -> Generator[None]:
        """For nodes that run many times: keep only what holds before, during and after them."""
        self.forget(written := written_in(nodes))
        yield
        self.forget(written)


class WorkItem:
    def __init__(
        self,
        launch: tile.LaunchOp,
        indices: Mapping[SSAValue, SSAValue],
        dram: Dram,
        origins: Origins,
        shared: Sequence[Storage],
    ) -> None:
        """`indices` gives the launch's index for each symbol, and `shared` the locals that outlive it."""
        self._launch, self._indices = launch, dict(indices)
        self._dram, self._origins, self._shared = dram, origins, shared
        self._builder = Builder.at_end(launch.body.block, launch)
        self._blocks: dict[Storage, tuple[Window, Formula]] = {}
        self._unread_stores: dict[Storage, tuple[Window, tile.StoreOp]] = {}
        self._open_sum: tuple[Window, Sum] | None = None
        """The sum that the next matmul may continue: chains cannot interleave, so there is only one."""

    def run(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self._builder.at = node.at
            if isinstance(node, Repeat):
                for phase in node.phases:
                    (self._loop if len(phase.trips) > 1 else self._once)(node, phase)
            elif node.writes:
                self._step(replace(node, name="zero") if node.name == "adjust_buffer" else node)

    def _step(self, step: Step) -> None:
        def read(window: Window) -> Formula:
            return self._read(window, step.finds.get(window.storage, Contents.ALL))

        output = step.output
        if nodes := simpler(step):
            self.run(nodes)
        elif arithmetic.extends_a_sum(step):
            operands = list(map(read, step.inputs))
            total = self._sum_in(output, step, step.finds.get(output.storage, Contents.ALL))
            self._write_sum(output, total.plus_product(*operands))
        else:
            self._write(output, arithmetic.result(step, list(map(read, step.reads)), self._builder))
            self._open_sum = None if step.name == "matmul" else self._open_sum
        if step.name in ("copy", "dma_in") and output.storage.is_local and not (step.adds or output.view):
            (source,) = step.inputs
            if source.shape == output.shape and source.storage is not output.storage:
                finds = step.finds.get(source.storage, Contents.ALL)
                self._origins[output.storage] = Origin(output, source, finds)

    def _once(self, loop: Repeat, phase: Phase) -> None:
        self.run(phase.body)
        for local in [local for local in written_in(phase.body) if loop.cuts(local)]:
            self._origins.pop(local, None)  # Its window is about to move.

    def _loop(self, loop: Repeat, phase: Phase) -> None:
        """An `scf.for` that carries each block which its body updates in place."""
        steps, written = [step for step in steps_in(phase.body) if step.writes], written_in(phase.body)
        incoming = self._blocks_from_outside(steps)
        for window in incoming:
            if window.storage.is_local and window.storage not in written:
                self._read(window, Contents.ALL)  # once, and not in each iteration
        updated = [window for window in incoming if window.storage in written]
        products = [step for step in steps if step.name in ("matmul", "conv")]
        summed = next((window for window in updated if arithmetic.only_sum_into(window, steps)), None)
        updated = [window for window in updated if window is not summed]
        finds = {storage: phase.finds.get(storage, Contents.ALL) for storage in written}
        before = [self._read(window, finds[window.storage]).value for window in updated]
        total = summed and self._sum_in(summed, products[0], finds[summed.storage])
        if products:
            self._open_sum = None

        def take_over(values: Sequence[SSAValue]) -> None:
            for window, value in zip(updated, values, strict=False):
                self._write(window, Formula(value, self._builder))
            if summed and total:
                self._write_sum(summed, total.at(values[-1]))

        def hand_over() -> None:
            for window in filter(None, [*updated, summed]):
                self._retract_store(window)

        hand_over()
        self._close_sum_in(written)
        outside = self._blocks = {
            storage: held for storage, held in self._blocks.items() if storage not in written
        }
        self._blocks, open_sum = dict(outside), self._open_sum
        carried = [*before, *([total.chain.value] if total else [])]
        with (
            self._origins.around(phase.body),
            self._builder.loop(len(phase.trips), carried=carried, name=loop.name) as op,
        ):
            self._indices[phase.symbol] = op.index
            take_over(op.carried)
            self.run(phase.body)
            op.carried = [self._read(window, Contents.ALL).value for window in updated]
            op.carried += [self._sum_in(summed, products[0], Contents.ALL).chain.value] if summed else []
            hand_over()
        del self._indices[phase.symbol]
        self._blocks, self._builder.at = outside, loop.at
        self._open_sum = open_sum if self._open_sum is open_sum else None
        take_over(op.results)

    def _blocks_from_outside(self, steps: Sequence[Step]) -> list[Window]:
        """The blocks that a loop's `steps` read before writing, and whose storage they use nowhere else."""
        windows, incoming = dict[Storage, set[Window]](), list[Window]()
        for step in steps:
            incoming += [window for window in dict.fromkeys(step.reads) if window.storage not in windows]
            for window in step.windows:
                windows.setdefault(window.storage, set()).add(window)
        return [
            window
            for window in incoming
            if len(windows[window.storage]) == 1
            and len(window.long_axes) < 2
            and all(symbol in self._indices for span in window.spans for symbol in span.start.values)
        ]

    def _read(self, window: Window, finds: Contents) -> Formula:
        storage = window.storage
        self._close_sum_in({storage})
        if finds is not Contents.NONE and (held := self._blocks.get(storage)) and held[0] == window:
            return held[1]
        if finds is not Contents.NONE and (origin := self._origins.get(storage)) and not window.view:
            block = self._read(origin.of(window), origin.finds).cast(storage.element)
        elif (tensor := self._dram.source(storage, finds, self._items(storage))) is None:
            block = arithmetic.zeros(window, self._builder)
        else:
            self._unread_stores.pop(storage, None)
            row_axis, place = self._place(tensor, window)
            steps = (window.spans[window.long_axes[0]].step if window.long_axes else 1, window.spans[-1].step)
            load = tile.LoadOp(*place, window.block_shape, row_axis, steps)
            block = Formula(self._builder.value(load, storage.name.lower()), self._builder)
        if storage.is_local:
            self._blocks[storage] = window, block
        return block

    def _write(self, window: Window, block: Formula) -> None:
        storage, block = window.storage, block.cast(window.storage.element)
        self._retract_store(window)
        self._close_sum_in({storage})
        self._origins.forget({storage})
        row_axis, place = self._place(self._dram.tensor(storage, self._items(storage)), window)
        self._unread_stores[storage] = (
            window,
            self._builder.insert(tile.StoreOp(block.value, *place, row_axis)),
        )
        self._blocks[storage] = window, block

    def _retract_store(self, window: Window) -> None:
        """Erase the last store to `window`, if nothing has loaded it: another is certain to follow."""
        stored, op = self._unread_stores.pop(window.storage, (None, None))
        if stored == window and op is not None and op.parent is self._builder.point.block:
            Rewriter.erase_op(op)

    def _sum_in(self, window: Window, step: Step, finds: Contents) -> Sum:
        if (
            self._open_sum
            and self._open_sum[0] == window
            and self._open_sum[1].chain.element == step.arithmetic
        ):
            return self._open_sum[1]
        return Sum.onto(self._read(window, finds), step.arithmetic)

    def _write_sum(self, window: Window, total: Sum) -> None:
        self._write(window, total.value)
        self._open_sum = window, total

    def _close_sum_in(self, storages: set[Storage]) -> None:
        if self._open_sum and self._open_sum[0].storage in storages:
            self._open_sum = None

    def _items(self, storage: Storage) -> tile.Shape:
        """The work items that each need room of their own for `storage`."""
        is_private = storage.is_local and storage not in self._shared and self._launch.items > 1
        return self._launch.counts if is_private else ()

    def _place(self, tensor: SSAValue, window: Window) -> tuple[int | None, tuple[SSAValue, list[Index]]]:
        """The axis that a window's rows run along, and the tensor and origin to access it at."""
        items = self._items(window.storage)
        if window.view and tile.shape_of(tensor) != (*items, *window.view):
            tensor = Builder.before(self._launch).value(tile.ViewOp(tensor, (*items, *window.view)))
        origin = [Index.of(index) for index in self._launch.indices[: len(items)]]
        for span in window.spans:
            origin.append(
                Index(span.start.constant, tuple((self._indices[s], c) for s, c in span.start.terms))
            )
        return (len(items) + window.long_axes[0] if window.long_axes else None), (tensor, origin)
