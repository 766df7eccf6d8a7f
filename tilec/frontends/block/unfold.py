"""Works out every window, peeling a loop's first or last iteration where that one differs from the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from tilec.dialects.tile import Index
from tilec.frontends.block import shapes
from tilec.frontends.block.declarations import NULL, Copy, Declarations, Tensor
from tilec.frontends.block.statements import (
    Guard,
    Instruction,
    LoopStatement,
    Partition,
    Statement,
    Statements,
    instructions_in,
    walk,
)
from tilec.frontends.block.steps import AxisRange, Node, PeeledLoop, Phase, Step, Storage, StorageWindow
from tilec.support.diagnostics import Error, Note, located
from tilec.support.rounding import ceil_div

_MOST_PEELED = 4_000
"""Peeling can triple the statements at each level of a loop nest, so the growth is bounded."""

Slices = tuple[AxisRange, ...]


@dataclass(frozen=True)
class _LoopScope:
    windows: dict[Tensor, Slices]
    guards: dict[LoopStatement, set[str]] = field(default_factory=dict)
    """For each enclosing loop, the guards that hold."""


@dataclass
class _Instance:
    """The storage of a copy, for one iteration of its home loop."""

    storage: Storage
    home: Slices = ()
    """The part of its tensor that it has room for."""
    packed: tuple[Slices, int] | None = None
    """The window and the stride of the `dma_in` that it last took, if that had a stride."""


class Unfolded:
    """A kernel's statements as one phase, whose steps name exact windows."""

    def __init__(self, declared: Declarations, statements: Statements) -> None:
        self._homes = statements.homes
        self._packs = {each.output for each in instructions_in(statements.body) if _is_packing(each)}
        self._room = _MOST_PEELED + len(list(walk(statements.body)))
        self._instances: dict[Copy, _Instance] = {}
        self.tensors: dict[Copy, Storage] = {}
        windows = dict[Tensor, Slices]()
        for name, tensor in declared.tensors.items():
            copy = declared.copies[name]["tensor"]
            self.tensors[copy] = storage = Storage(name, copy.element, tensor.shape, copy)
            windows[tensor] = storage.whole.slices
            self._instances[copy] = _Instance(storage, windows[tensor])
        self.root = self._fill(Phase(range(1)), None, statements.body, _LoopScope(windows))

    def _fill(
        self, phase: Phase, loop: LoopStatement | None, body: Sequence[Statement], scope: _LoopScope
    ) -> Phase:
        residents = [copy for copy, home in self._homes.items() if (home[-1] if home else None) is loop]
        for copy in residents:
            home = scope.windows[copy.tensor] if copy.tensor else ()
            shape = tuple(taken.size for taken in home)
            self._instances[copy] = _Instance(
                Storage(f"{copy.name}_{copy.level}", copy.element, shape, copy), home
            )
        nodes = self._body(body, scope)
        phase.locals = [self._instances[copy].storage for copy in residents]
        starts = [
            Step("adjust_buffer", [], s.whole, s.copy.name.at) for s in phase.locals if s.copy and s.shape
        ]
        phase.body = [*starts, *nodes]
        return phase

    def _body(self, body: Sequence[Statement], scope: _LoopScope) -> list[Node]:
        nodes = list[Node]()
        for statement in body:
            if isinstance(statement, Guard):
                holds = statement.keyword in scope.guards[statement.loop]
                nodes += self._body(statement.body, scope) if holds else []
                continue
            with located(statement.at):
                self._count_a_node()
                is_loop = isinstance(statement, LoopStatement)
                nodes.append(self._loop(statement, scope) if is_loop else self._step(statement, scope))
        return nodes

    def _count_a_node(self) -> None:
        self._room -= 1
        if self._room < 0:
            raise Error(
                f"peeling first and last iterations adds over {_MOST_PEELED:,} statements to this kernel",
                fix="nest fewer guarded or ragged loops",
            )

    def _loop(self, loop: LoopStatement, scope: _LoopScope) -> PeeledLoop:
        trip_count = _trip_count(loop, scope)
        before, body, after = _set_guards_apart(loop) if trip_count > 1 else ([], loop.body, [])
        guards = {each.keyword for each in walk(body) if isinstance(each, Guard) and each.loop is loop}
        repacks = any(
            each.output in self._packs and loop not in self._homes[each.output]
            for each in instructions_in(body)
        )
        is_ragged = any(
            _part(each, scope, range(trip_count - 1, trip_count)).size < each.filter
            for each in loop.partitions
        )
        peels_first = repacks or guards & {"first_iter", "mid_iter"}
        peels_last = is_ragged or guards & {"last_iter", "mid_iter"}
        bounds = sorted(
            {0, 1 if peels_first else 0, trip_count - 1 if peels_last else trip_count, trip_count}
        )
        plan = [(range(1), before), *((range(*pair), body) for pair in pairwise(bounds))]
        plan.append((range(trip_count - 1, trip_count), after))
        phases = [self._phase(loop, Phase(run), trip_count, part, scope) for run, part in plan if part]
        first = loop.partitions[0]
        narrowing = [each for each in loop.partitions if each.filter < _extent(each, scope)]
        return PeeledLoop(first.tensor.dimensions[first.axis], trip_count, phases, loop.at, narrowing)

    def _phase(
        self, loop: LoopStatement, phase: Phase, trip_count: int, body: Sequence[Statement], scope: _LoopScope
    ) -> Phase:
        windows = dict(scope.windows)
        for each in loop.partitions:
            slices, part = list(windows[each.tensor]), _part(each, scope, phase.iterations)
            slices[each.axis] = AxisRange(part.start + phase.index * each.advance, part.size)
            windows[each.tensor] = tuple(slices)
        ends = {"first_iter": 0, "last_iter": trip_count - 1}
        holding = {keyword for keyword, iteration in ends.items() if iteration in phase.iterations} or {
            "mid_iter"
        }
        return self._fill(phase, loop, body, _LoopScope(windows, scope.guards | {loop: holding}))

    def _step(self, instruction: Instruction, scope: _LoopScope) -> Step:
        name, output = instruction.name, instruction.output
        inputs = [self._window(copy, scope) for copy in instruction.inputs]
        instance, slices = self._instances[output], scope.windows[output.tensor] if output.tensor else ()
        if name == "dma_in":
            instance.packed = (slices, instruction.stride) if _is_packing(instruction) else None
            inputs = [_every(instruction.stride, inputs[0])]
        elif name == "adjust_buffer":
            instance.packed = None
        elif name == "reshape":
            _check_whole(instruction, scope)
            shapes.check_reshape(instruction, inputs[0].shape, instance.storage.shape)
        else:
            result = shapes.result_shape(instruction, [window.shape for window in inputs])
            if not instance.storage.shape:
                instance.storage.shape = result[-len(output.dimensions) :]
            shapes.check_output(instruction, result, self._window(output, scope).shape)
        target = self._window(output, scope)
        return Step(
            name, inputs, target, instruction.at, instruction.adds, instruction.stride, instruction.axis
        )

    def _window(self, copy: Copy, scope: _LoopScope) -> StorageWindow:
        instance = self._instances[copy]
        if copy.tensor is None:
            if not instance.storage.shape:
                raise Error(f"{copy} is read before it is written", fix="write it first", kind="unwritten")
            return instance.storage.whole
        slices = scope.windows[copy.tensor]
        for given, name, taken in zip(copy.dimensions, copy.tensor.dimensions, slices, strict=True):
            if given == NULL and taken.size > 1:
                raise Error(
                    f"{copy} has NULL for {name}, but its window there is {taken.size} long",
                    fix=f"loop over {name} with block 1, or declare the axis",
                    notes=[Note("it is declared here", copy.name.at)],
                )
        relative = (
            AxisRange(s.start - home.start, s.size) for s, home in zip(slices, instance.home, strict=True)
        )
        window = StorageWindow(instance.storage, tuple(relative))
        if instance.packed is None:
            return window
        if instance.packed[0] != slices:
            message = f"{copy} was packed by a dma_in with a stride, and its window has moved since"
            raise Error(message, fix="move that dma_in into the same loop as this use")
        return window.part(-1, Index(), _every(instance.packed[1], window).shape[-1])


def _is_packing(instruction: Instruction) -> bool:
    return instruction.name == "dma_in" and instruction.stride > 1


def _every(stride: int, window: StorageWindow) -> StorageWindow:
    return window.part(-1, Index(), ceil_div(window.shape[-1], stride), stride)


def _extent(partition: Partition, scope: _LoopScope) -> int:
    return scope.windows[partition.tensor][partition.axis].size


def _part(partition: Partition, scope: _LoopScope, iterations: range) -> AxisRange:
    """What `partition` narrows its axis to, in the first of `iterations`."""
    taken, offset = scope.windows[partition.tensor][partition.axis], iterations.start * partition.advance
    return AxisRange(taken.start + offset, min(partition.filter, taken.size - offset))


def _trip_count(loop: LoopStatement, scope: _LoopScope) -> int:
    counts = list[tuple[int, str]]()
    for each in loop.partitions:
        extent, halo = _extent(each, scope), max(each.filter - each.advance, 0)
        if extent <= halo:
            message = f"{each} is {extent} long here, which is no more than its halo of {halo}"
            raise Error(message, each.at, fix="use a smaller filter")
        trip_count = ceil_div(extent - halo, each.advance)
        counts.append((trip_count, f"{each} takes {trip_count} ({extent - halo} in steps of {each.advance})"))
        if trip_count != counts[0][0]:
            message = (
                f"the partitions of a loop need equal trip counts, but {counts[0][1]} and {counts[-1][1]}"
            )
            raise Error(message, each.at, fix="change a block, or use two loops", kind="unequal-trips")
    return counts[0][0]


def _set_guards_apart(loop: LoopStatement) -> tuple[list[Statement], list[Statement], list[Statement]]:
    """The guards that can run before the whole loop, the rest of its body, and the guards that can run after."""

    def split(keyword: str, body: list[Statement]) -> tuple[list[Statement], list[Statement]]:
        apart, rest = list[Statement](), list[Statement]()
        for each in body:
            is_guard = isinstance(each, Guard) and (each.keyword, each.loop) == (keyword, loop)
            (apart if is_guard and _copies([each]).isdisjoint(_copies(rest)) else rest).append(each)
        return apart, rest

    before, rest = split("first_iter", loop.body)
    after, rest = split("last_iter", rest[::-1])
    return before, rest[::-1], after[::-1]


def _copies(body: Sequence[Statement]) -> set[Copy]:
    return {copy for each in instructions_in(body) for copy in (*each.inputs, each.output)}


def _check_whole(instruction: Instruction, scope: _LoopScope) -> None:
    for loop in scope.guards:
        for cut in (*loop.cuts(instruction.inputs[0]), *loop.cuts(instruction.output)):
            notes = [Note("it is partitioned here", cut.at)]
            message = f"reshape takes whole tensors, but {cut.tensor.name} is partitioned"
            raise Error(message, fix="move the reshape out of that loop", notes=notes)
