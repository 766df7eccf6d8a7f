"""Which loops become work items, and the launches that run them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.frontends.block.dram import Dram
from tilec.frontends.block.sources import CopySources
from tilec.frontends.block.steps import Node, PeeledLoop, Phase, phases_in, written_in
from tilec.frontends.block.work_item import WorkItem
from tilec.ir.builder import Builder
from tilec.support.diagnostics import remark


class Launches:
    def __init__(self, host: Builder, dram: Dram) -> None:
        self._host, self._dram, self._sources = host, dram, CopySources()

    def run_on_one_core(self, nodes: Sequence[Node]) -> None:
        for loop in (node for node in nodes if isinstance(node, PeeledLoop) and _is_distributed(node)):
            shared = _shared_by_iterations(loop)[0]
            remark(f"this loop stays on one core, since its iterations all write {shared}", loop.at)
        self._host.at = next((node.at for node in nodes if written_in([node])), None)
        launch = self._host.insert(tile.LaunchOp([1]))
        WorkItem(launch, Builder.at_end(launch.body.block), {}, self._dram, self._sources).run(nodes)

    def spread(self, outermost: PeeledLoop) -> None:
        """One launch for a loop and for those nested perfectly inside it, with a branch for each phase."""
        nest = _nest([outermost])
        launch = _launch_over([loop for loop in nest if loop.trip_count > 1])
        self._host.at = outermost.at
        builder = Builder.at_end(self._host.insert(launch).body.block)
        arguments = iter(launch.indices)
        items = [Index.of(next(arguments) if loop.trip_count > 1 else 0) for loop in nest]

        def build(nodes: Sequence[Node], indices: dict[SSAValue, Index]) -> None:
            if len(indices) < len(nest) and isinstance(loop := nodes[0], PeeledLoop):
                builder.at, item = loop.at, items[len(indices)]
                for phase in _branches(builder, loop, item):
                    build(phase.body, indices | {phase.symbol: item - phase.iterations.start})
                return
            with self._sources.around([outermost]):
                WorkItem(launch, builder, indices, self._dram, self._sources).run(nodes)

        build([outermost], {})


def spreads(node: Node) -> bool:
    """Whether `node` is a loop with independent iterations that is distributed, or holds just such a loop."""
    if not isinstance(node, PeeledLoop) or _shared_by_iterations(node):
        return False
    return _is_distributed(node) or bool(_inner_loops([node]))


def _is_distributed(loop: PeeledLoop) -> bool:
    return loop.trip_count > 1 and _grid_axis(loop) is not None


def _shared_by_iterations(loop: PeeledLoop) -> list[str]:
    own = {local for phase in loop.phases for inner in phases_in(phase) for local in inner.locals}
    return sorted(str(each.copy) for each in written_in([loop]) - own if not loop.separates(each))


def _nest(versions: list[PeeledLoop]) -> list[PeeledLoop]:
    """One version of each loop that becomes a launch index, outermost first."""
    return [versions[0], *_nest(_inner_loops(versions))] if versions else []


def _inner_loops(versions: list[PeeledLoop]) -> list[PeeledLoop]:
    """The loop that is the whole body of each phase, provided that all of those spread alike."""
    bodies = [phase.body for loop in versions for phase in loop.phases if not phase.locals]
    inner = [body[0] for body in bodies if len(body) == 1 and isinstance(body[0], PeeledLoop)]
    is_perfect = len(inner) == sum(len(loop.phases) for loop in versions)
    return (
        inner
        if is_perfect and len({loop.trip_count for loop in inner}) == 1 and all(map(spreads, inner))
        else []
    )


def _grid_axis(loop: PeeledLoop) -> int | None:
    """Where `distribution` puts this loop's iterations. Tensors that the loop writes take precedence."""
    written = {storage.copy.tensor for storage in written_in([loop]) if storage.copy and not storage.is_local}
    cuts = sorted(loop.partitions, key=lambda cut: cut.tensor not in written)
    return next((cut.tensor.grid_axes[cut.axis] for cut in cuts if cut.axis in cut.tensor.grid_axes), None)


def _launch_over(loops: Sequence[PeeledLoop]) -> tile.LaunchOp:
    counts, axes = [loop.trip_count for loop in loops], [_grid_axis(loop) for loop in loops]
    spread = [axes.index(0), axes.index(1)] if {0, 1} <= set(axes) else None
    launch = tile.LaunchOp(counts or [1], spread, spread and [counts[position] for position in spread])
    for index, loop in zip(launch.indices, loops, strict=False):
        index.name_hint = loop.name
    return launch


def _branches(builder: Builder, loop: PeeledLoop, item: Index) -> Iterator[Phase]:
    """Each phase of `loop`, with `builder` inside the conditions under which `item` belongs to it."""
    opening = None
    for phase in loop.phases:
        start, stop = phase.iterations.start, phase.iterations.stop
        with ExitStack() as conditions:
            if opening and opening[0] == start:
                conditions.enter_context(builder.otherwise(opening[1]))
            elif start:
                conditions.enter_context(builder.when(builder.compare("uge", item, start)))
            opening = None
            if stop < loop.trip_count:
                below = conditions.enter_context(builder.when(builder.compare("ult", item, stop)))
                opening = None if start else (stop, below)
            yield phase
