"""From a graph of small calls to a list of large ones.

Each call is made as late as its users allow, so little is alive at once and the same step of every chain falls
together. A large output is made a part at a time, so that a batch stays in the cache.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from tilec.hardware.formats import Array
from tilec.interpreter.tensix.matmul import Products
from tilec.interpreter.tensix.replay.cells import Spans
from tilec.interpreter.tensix.replay.gather import RESULT_SHIFT, gathers
from tilec.interpreter.tensix.replay.graph import Flattened, Graph, Operand, Source
from tilec.interpreter.tensix.replay.recording import Step
from tilec.interpreter.tensix.tiles import Function
from tilec.support.rounding import ceil_div

_BATCH_BYTES = 1 << 20
_PART = 1 << 32
"""The time that a part of the outputs is given, which no chain of calls can outlast."""
_NEVER = 1 << 62


class Output(NamedTuple):
    """The runs of a tensor that a launch has changed, in order: where they are, their widths and what they hold."""

    tensor: SSAValue
    targets: Array
    widths: Array
    addresses: Array

    def parts(self, count: int) -> list[Output]:
        """Of about as many bytes each."""
        ends = self.widths.cumsum()
        cuts = ends.searchsorted(np.linspace(0, self.widths.sum(), count + 1), "right").tolist()
        return [Output(self.tensor, *(each[low:high] for each in self[1:])) for low, high in pairwise(cuts)]


def batched(graph: Graph, outputs: Sequence[Output]) -> tuple[list[Source], list[Step]]:
    """Results are numbered through the sources, and on through the steps."""
    return _Batcher(graph).run(outputs)


class _Batcher:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._firsts = graph, np.array(graph.firsts)
        self._places = [0] * len(graph.functions)
        self._sources: list[Source] = []
        self._steps: list[tuple[Function | Output, list[list[Operand]]]] = []
        """Each with what makes up each of its operands."""

    def _nodes_at(self, addresses: Array) -> Array:
        return self._firsts.searchsorted(addresses, "right") - 1

    def run(self, outputs: Sequence[Output]) -> tuple[list[Source], list[Step]]:
        graph, uses = self._graph, self._uses()
        times = self._times(uses, [outputs])
        alike = np.unique(times, return_inverse=True)[1]
        widest = np.bincount(alike, np.array(graph.sizes) * (np.array(times) < _PART)).max()
        count = max(ceil_div(int(widest), _BATCH_BYTES), 1)
        parts = [*zip(*(output.parts(count) for output in outputs), strict=True)]
        times = self._times(uses, parts) if count > 1 else times

        batches = defaultdict[tuple[int, Function, int], list[int]](list)
        for node, (time, function) in enumerate(zip(times, graph.functions, strict=True)):
            if time < _NEVER and isinstance(function, Source):
                self._places[node] = len(self._sources) << RESULT_SHIFT
                self._sources.append(function)
            elif time < _NEVER and callable(function):
                batches[time, function, len(graph.operands[node])].append(node)
        in_part = defaultdict[int, list[tuple[int, Function, int]]](list)
        for key in sorted(batches, key=lambda key: key[0]):
            in_part[ceil_div(key[0], _PART)].append(key)
        for number, part in enumerate(parts):
            for key in in_part[number]:
                self._add_batch(key[1], batches[key])
            for output in (each for each in part if each.targets.size):
                self._steps.append((output, [[Spans(output.addresses.tobytes(), output.widths.tobytes())]]))
        return self._sources, self._finished() if self._steps else []

    def _uses(self) -> list[tuple[int, int]]:
        """Each node with each whose result it uses, from the last node back."""
        operands = self._graph.operands
        cells = Flattened.of([*chain.from_iterable(operands)])
        users = np.arange(len(operands)).repeat([*map(len, operands)])[cells.operands]
        used = self._nodes_at(cells.addresses)
        is_new = (np.diff(users, prepend=-1) | np.diff(used, prepend=-1)) != 0
        return [*zip(users[is_new][::-1].tolist(), used[is_new][::-1].tolist(), strict=True)]

    def _times(self, uses: list[tuple[int, int]], parts: Sequence[Sequence[Output]]) -> list[int]:
        """When each node must be made at the latest. That of a part's own is `_PART` times its number."""
        latest = np.full(len(self._places), _NEVER)
        for number, part in reversed([*enumerate(parts)]):
            for output in part:
                latest[self._nodes_at(output.addresses)] = number * _PART
        times: list[int] = latest.tolist()
        for user, used in uses:
            if times[used] >= times[user] < _NEVER:
                times[used] = times[user] - 1
        return times

    def _place_of(self, operand: Operand) -> int:
        address = (
            int.from_bytes(operand.addresses[:8], "little") if isinstance(operand, Spans) else operand[0]
        )
        node = self._graph.node_at(address)
        return self._places[node] + address - self._graph.firsts[node]

    def _add_batch(self, function: Function, nodes: list[int]) -> None:
        """In the order of their first operands, which then often need no copying."""
        operands = self._graph.operands
        if isinstance(function, Products) and nodes[1:]:
            for grid in _grids(nodes, operands, self._place_of):
                lefts, rights = grid.shape
                totals = [[operands[node][2] for node in grid.nodes]] if operands[nodes[0]][2:] else []
                self._add_step(
                    partial(function, lefts=lefts, rights=rights),
                    grid.nodes,
                    [grid.lefts, grid.rights, *totals],
                )
            return
        if nodes[1:]:
            nodes.sort(key=lambda node: self._place_of(operands[node][0]))
        self._add_step(function, nodes, [*map(list, zip(*(operands[node] for node in nodes), strict=True))])

    def _add_step(self, function: Function, nodes: list[int], operands: list[list[Operand]]) -> None:
        place = len(self._sources) + len(self._steps) << RESULT_SHIFT
        for node in nodes:
            self._places[node] = place
            place += self._graph.count(node)
        self._steps.append((function, operands))

    def _finished(self) -> list[Step]:
        columns = [column for _, operands in self._steps for column in operands]
        addresses, widths, positions = Flattened.of([*chain.from_iterable(columns)])
        owners = np.arange(len(columns)).repeat([*map(len, columns)])[positions]
        nodes, heads = self._nodes_at(addresses), owners.searchsorted(np.arange(len(columns)))
        targets = widths.cumsum() - widths
        targets -= targets[heads][owners]
        column = 0
        for work, operands in self._steps:
            if isinstance(work, Output):
                targets[heads[column] : heads[column] + len(work.targets)] = work.targets
            column += len(operands)
        places = (np.array(self._places) - self._firsts[:-1])[nodes] + addresses
        found = iter(gathers(owners, places, targets, widths))
        steps = [
            Step(work.tensor if isinstance(work, Output) else work, [next(found) for _ in operands], [])
            for work, operands in self._steps
        ]
        last_users = {piece.result: step for step in steps for gather in step.operands for piece in gather}
        for result, step in last_users.items():
            step.last_uses.append(result)
        return steps


class _Grid(NamedTuple):
    """Groups of products, in each of which every left operand meets every right one."""

    shape: tuple[int, int]
    lefts: list[Operand]
    rights: list[Operand]
    nodes: list[int]


def _grids(
    nodes: list[int], operands: list[tuple[Operand, ...]], place_of: Callable[[Operand], int]
) -> Iterator[_Grid]:
    """Products share their operands, and copying one for each would take longer than multiplying."""
    places = {each: place_of(each) for each in {each for node in nodes for each in operands[node][:2]}}
    rows = defaultdict[Operand, list[int]](list)
    for node in sorted(nodes, key=lambda node: (places[operands[node][0]], places[operands[node][1]])):
        rows[operands[node][0]].append(node)
    groups = defaultdict[tuple[Operand, ...], list[Operand]](list)
    for left, row in rows.items():
        groups[tuple(operands[node][1] for node in row)].append(left)
    grids: dict[tuple[int, int], _Grid] = {}
    for rights, lefts in groups.items():
        grid = grids.setdefault(shape := (len(lefts), len(rights)), _Grid(shape, [], [], []))
        grid.lefts.extend(lefts)
        grid.rights.extend(rights)
        grid.nodes.extend(node for left in lefts for node in rows[left])
    return iter(grids.values())
