"""Builds a kernel's function: which loops become work items, and what starts as zeros or as its input."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType

from tilec.diagnostics import Position, remark
from tilec.dialects import tile
from tilec.dialects.signature import HOST_TYPE
from tilec.dialects.tile import Index
from tilec.frontends.block.contents import trace_contents
from tilec.frontends.block.dram import Dram, address_of, erase_unread
from tilec.frontends.block.parameters import Parameters
from tilec.frontends.block.steps import Contents, Node, Phase, Repeat, Step, Storage, phases_in, written_in
from tilec.frontends.block.syntax import Word
from tilec.frontends.block.work_item import Origins, WorkItem
from tilec.ir.builder import Builder

_FILLED_ROWS = 32

Nest = Sequence[tuple[Repeat, Phase]]


def build_function(name: Word, root: Phase, parameters: Parameters) -> func.FuncOp:
    inputs, outputs = parameters.inputs, parameters.outputs
    stored = ([tile.tensor(each.stored_shape, each.element) for each in side] for side in (inputs, outputs))
    function = func.FuncOp(name.text, FunctionType.from_lists(*stored))
    function.location = name.at.location
    if parameters.host_type != function.function_type:
        function.attributes[HOST_TYPE] = parameters.host_type
    if any(map(address_of, inputs)):
        function.arg_attrs = ArrayAttr(DictionaryAttr(address_of(each)) for each in inputs)
    for argument, storage in zip(function.args, inputs, strict=True):
        argument.name_hint = storage.name

    for phase in phases_in(root):
        for local in phase.locals:
            trace_contents(local, phase)
    ends = {storage: trace_contents(storage, root) for storage in parameters.storages}

    dram = Dram(function.body.block, dict(zip(inputs, function.args, strict=True)))
    host = Builder.at_end(function.body.block, name.at)
    _Launches(host, dram, root.locals).build(root.body)
    host.insert(func.ReturnOp(*map(dram.tensor, outputs)))
    unfinished = [each for each in outputs if each.padded or ends[each] is not Contents.ALL]
    first = next(op for op in function.body.ops if not isinstance(op, tile.AllocOp))
    for storage in dict.fromkeys([*dram.needs_filling, *unfinished]):
        _Launches(Builder.before(first), dram, ()).fill(
            storage, storage.copy.name.at if storage.copy else name.at
        )
    erase_unread(function)
    return function


class _Launches:
    def __init__(self, host: Builder, dram: Dram, shared: Sequence[Storage]) -> None:
        self._host, self._dram, self._shared = host, dram, shared
        self._origins = Origins()

    def build(self, nodes: Sequence[Node]) -> None:
        """Launch each loop that spreads. What lies between those runs on one core."""
        views = {
            node for at, node in enumerate(nodes) if self._moves_nothing(node, nodes[:at], nodes[at + 1 :])
        }
        for is_sequential, group in groupby(nodes, lambda node: node not in views and not _spreads(node)):
            if is_sequential:
                self._launch([], list(group))
                continue
            for node in group:
                self._spread([], node) if isinstance(node, Repeat) else self._reshape(node)

    def fill(self, storage: Storage, at: Position) -> None:
        """Give a tensor its first contents, padding included."""
        whole = storage.viewed(storage.stored_shape)
        rows = {1: whole.shape[0], 2: _FILLED_ROWS}.get(len(whole.shape), 1)
        count, rest = divmod(whole.shape[0], rows)
        for start, trips, size in ((0, count, rows), (count * rows, 1, rest)):
            if trips and size:
                phase = Phase(range(trips))
                part = whole.part(0, Index(start) + phase.index * rows, size)
                copy = Step("copy", [part], part, at, finds={storage: Contents.NONE})
                self._launch([(Repeat("rows", trips, [phase], at), phase)], [copy])

    def _spread(self, nest: Nest, loop: Repeat) -> None:
        for phase in loop.phases:
            if inner := _spreading_loop(phase):
                self._spread([*nest, (loop, phase)], inner)
            else:
                with self._origins.around(phase.body):
                    self._launch([*nest, (loop, phase)], phase.body)

    def _launch(self, nest: Nest, body: Sequence[Node]) -> None:
        if not body:
            return
        rolled = [(loop, phase) for loop, phase in nest if len(phase.trips) > 1]
        counts, axes = [len(phase.trips) for _, phase in rolled], [_grid_axis(loop) for loop, _ in rolled]
        spread = [axes.index(0), axes.index(1)] if {0, 1} <= set(axes) else None
        self._host.at = nest[0][0].at if nest else next((n.at for n in body if written_in([n])), body[0].at)
        launch = self._host.insert(
            tile.LaunchOp(counts or [1], spread, spread and [counts[at] for at in spread])
        )
        indices = {phase.symbol: index for (_, phase), index in zip(rolled, launch.indices, strict=False)}
        for loop, phase in rolled:
            indices[phase.symbol].name_hint = loop.name
        WorkItem(launch, indices, self._dram, self._origins, self._shared).run(body)

    def _moves_nothing(self, node: Node, before: Sequence[Node], after: Sequence[Node]) -> bool:
        """Whether `node` is a reshape whose output can be its input's memory, for the rest of the kernel."""
        if not (isinstance(node, Step) and node.name == "reshape"):
            return False
        source, target = node.inputs[0].storage, node.output.storage
        if node.finds[source] is Contents.NONE and source not in self._dram.inputs:
            return False
        rows_alike = (
            source.stored_shape[-1] == target.stored_shape[-1] and source.shape[-1] == target.shape[-1]
        )
        same_padding = all(
            not each.padded or (rows_alike and each.padded[:-1] == each.shape[:-1])
            for each in (source, target)
        )
        is_unchanged = target not in written_in([*before, *after]) and source not in written_in(
            [node, *after]
        )
        return (
            same_padding
            and is_unchanged
            and target.address is None
            and not (target.padded and target.is_output)
        )

    def _reshape(self, step: Step) -> None:
        source, target = step.inputs[0].storage, step.output.storage
        tensor = self._dram.source(source, step.finds[source])
        assert tensor is not None
        self._host.at = step.at
        self._dram.adopt(target, self._host.value(tile.ReshapeOp(tensor, target.stored_shape)))


def _grid_axis(loop: Repeat) -> int | None:
    """Where `distribution` puts this loop's iterations. A tensor that the loop writes has the first say."""
    written = {storage.copy.tensor for storage in written_in([loop]) if storage.copy and not storage.is_local}
    cuts = sorted(loop.partitions, key=lambda cut: cut.tensor not in written)
    return next((cut.tensor.grid_axes[cut.axis] for cut in cuts if cut.axis in cut.tensor.grid_axes), None)


def _spreads(node: Node) -> bool:
    """Whether `node` is a loop with independent iterations that is distributed, or holds just such a loop."""
    if not isinstance(node, Repeat):
        return False
    is_distributed = node.trips > 1 and _grid_axis(node) is not None
    own = {local for phase in node.phases for inner in phases_in(phase) for local in inner.locals}
    if shared := sorted(str(each.copy) for each in written_in([node]) - own if not node.separates(each)):
        if is_distributed and not any(cut.partial_contribution for cut in node.partitions):
            remark(f"this loop stays on one core, since its iterations all write {shared[0]}", node.at)
        return False
    return is_distributed or any(map(_spreading_loop, node.phases))


def _spreading_loop(phase: Phase) -> Repeat | None:
    """The loop that is the whole of `phase`, if it spreads."""
    only = phase.body[0] if len(phase.body) == 1 and not phase.locals else None
    return only if isinstance(only, Repeat) and _spreads(only) else None
