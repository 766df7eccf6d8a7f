"""Traces as IR: repeats become loops, numbers become indices, and each tile is made in the loop that uses it."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, cast

import numpy as np
from xdsl.ir import SSAValue

from tilec.dialects import nki, tile
from tilec.dialects.nki.attributes import element_named
from tilec.dialects.nki.windows import dense_strides
from tilec.dialects.tile import Index
from tilec.dialects.tile.arrays import Array, constant
from tilec.frontends.nki.trace import Call, RunTimeLoop, Storage, TileKind, Trace, Window
from tilec.frontends.rolling import Repeat, roll
from tilec.ir.builder import Builder
from tilec.support.diagnostics import Position

_NUMBERS_OF_A_WINDOW = 3
_ASSIGNED = re.compile(r"\s*([A-Za-z_]\w*)\s*=[^=]", re.ASCII)


@dataclass(eq=False)
class _Scope:
    """A loop or a kernel. Arrays in it have an axis for it and for each scope around it, outermost first."""

    times: int
    outer: tuple[_Scope, ...]
    run_time: tuple[RunTimeLoop, _Use] | None = None
    body: list[_Scope | _Step] = field(default_factory=list)
    tiles: list[list[_Use]] = field(default_factory=list)
    """The uses of each tile, or list of tiles, that an iteration makes."""
    index: Index = field(default_factory=Index)

    @property
    def path(self) -> tuple[_Scope, ...]:
        return (*self.outer, self)


@dataclass(eq=False)
class _Use:
    window: Window
    scope: _Scope
    tile: Array
    partition: Array
    offset: Array
    member: Array | None = None
    base: SSAValue | None = None


@dataclass
class _Step:
    call: Call
    uses: dict[str, _Use]
    indices: dict[str, Array]


def name_at(position: Position | None) -> str | None:
    """The variable that a line assigns to."""
    return (match := _ASSIGNED.match(position.text if position else "")) and match[1]


def lift(traces: Sequence[Trace], tensors: Mapping[Storage, SSAValue], host: Builder) -> None:
    """Build a kernel from the trace of each core. Cores that differ only in their numbers share their code."""
    kernel = nki.KernelOp(len(traces))
    lifter = _Lifter(Builder.at_end(kernel.body.block, host.at), host, tensors)
    core = Index(0, [(each, 1) for each in kernel.body.block.args])
    if all(each.symbols == traces[0].symbols for each in traces):
        lifter.build(_Forest(traces).root, core)
    else:
        with lifter.builder.when(lifter.builder.compare("eq", core, 0)) as branch:
            lifter.build(_Forest(traces[:1]).root, Index())
        with lifter.builder.otherwise(branch):
            lifter.build(_Forest(traces[1:]).root, Index())
    host.insert(kernel)


class _Forest:
    """The loops of some like traces, with every number of each instruction."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        self._numbers = np.array([each.numbers for each in traces], np.int64).ravel()
        self._uses = defaultdict[TileKind, list[_Use]](list)
        self._width = cache(self._count_numbers)
        self.root = _Scope(len(traces), ())
        self._fill(self.root, roll(traces[0].symbols), np.arange(len(traces)) * len(traces[0].numbers))
        for uses in self._uses.values():
            for group in _sharing_tiles(uses):
                _allocate(group)

    def _count_numbers(self, node: Hashable) -> int:
        match node:
            case Repeat():
                return node.times * sum(map(self._width, node.body))
            case RunTimeLoop():
                return _NUMBERS_OF_A_WINDOW + sum(map(self._width, node.body))
            case _:
                return _NUMBERS_OF_A_WINDOW * len(cast(Call, node).windows) + len(cast(Call, node).indices)

    def _fill(self, scope: _Scope, nodes: Sequence[Any], at: Array) -> None:
        """`at` is where the numbers of each execution begin."""
        for node in nodes:
            if isinstance(node, Repeat):
                scope.body.append(inner := _Scope(node.times, scope.path))
                self._fill(
                    inner,
                    node.body,
                    at[..., None] + np.arange(node.times) * (self._width(node) // node.times),
                )
            elif isinstance(node, RunTimeLoop):
                scope.body.append(inner := _Scope(1, scope.path, (node, self._use(node.stop, scope, at))))
                self._fill(inner, node.body, at[..., None] + _NUMBERS_OF_A_WINDOW)
            else:
                starts = (at + _NUMBERS_OF_A_WINDOW * n for n in range(len(node.windows) + 1))
                uses = {keyword: self._use(window, scope, next(starts)) for keyword, window in node.windows}
                after = next(starts)
                indices = {keyword: self._numbers[after + n] for n, keyword in enumerate(node.indices)}
                scope.body.append(_Step(node, uses, indices))
            at = at + self._width(node)

    def _use(self, window: Window, scope: _Scope, at: Array) -> _Use:
        use = _Use(window, scope, self._numbers[at], self._numbers[at + 1], self._numbers[at + 2])
        if isinstance(window.base, TileKind):
            self._uses[window.base].append(use)
        return use


def _sharing_tiles(uses: Sequence[_Use]) -> Iterator[list[_Use]]:
    """The connected components of uses that have a tile in common, by union-find."""
    parents, first_users = list(range(len(uses))), dict[int, int]()

    def root(number: int) -> int:
        while parents[number] != number:
            parents[number] = parents[parents[number]]
            number = parents[number]
        return number

    for number, use in enumerate(uses):
        for earlier in {first_users.setdefault(each, number) for each in set(use.tile.ravel().tolist())}:
            parents[root(number)] = root(earlier)
    groups = defaultdict[int, list[_Use]](list)
    for number, use in enumerate(uses):
        groups[root(number)].append(use)
    yield from groups.values()


def _allocate(uses: list[_Use]) -> None:
    """In the innermost scope where no tile outlives an iteration. If one has several, they are a list."""
    tiles, which = np.unique(np.concatenate([use.tile.ravel() for use in uses]), return_inverse=True)
    around = [each for each in uses[0].scope.path if all(each in use.scope.path for use in uses)]
    for scope in reversed(around):
        count = math.prod(each.times for each in scope.path)
        iterations = np.concatenate([np.arange(count).repeat(use.tile.size // count) for use in uses])
        (home := np.empty_like(tiles))[which] = iterations
        if np.array_equal(home[which], iterations):
            scope.tiles.append(uses)
            order = np.argsort(home, kind="stable")
            (members := np.empty_like(tiles))[order] = np.arange(len(tiles)) - np.searchsorted(
                home[order], home[order]
            )
            for use in uses if len(tiles) > count else ():
                use.member = members[np.searchsorted(tiles, use.tile)]
            return


class _Lifter:
    def __init__(self, builder: Builder, host: Builder, tensors: Mapping[Storage, SSAValue]) -> None:
        self.builder, self._host, self._tensors = builder, host, tensors
        self._tables: dict[bytes, SSAValue] = {}

    def build(self, scope: _Scope, index: Index) -> None:
        scope.index, builder = index, self.builder
        for uses in scope.tiles:
            kind = cast(TileKind, uses[0].window.base)
            type = nki.TileType(
                (kind.partitions, kind.free), element_named(kind.dtype), nki.Memory(kind.buffer)
            )
            length = max((1 + int(use.member.max()) for use in uses if use.member is not None), default=None)
            builder.at = kind.position
            base = builder.value(nki.NdarrayOp(type, length), name_at(kind.position))
            for use in uses:
                use.base = base
        for step in scope.body:
            if isinstance(step, _Step):
                self._build_step(step, scope)
                continue
            builder.at, bounds = _position(step), {"stop": step.times}
            if step.run_time is not None:
                loop, stop = step.run_time
                register = builder.value(nki.RegisterLoadOp(self._window(stop)))
                bounds: dict[str, Any] = {"stop": register, "start": loop.start, "step": loop.step}
            with builder.loop(**bounds, name="ijklmn"[len(step.outer) % 6 - 1]) as built:
                self.build(step, Index.of(built.index))

    def _build_step(self, step: _Step, scope: _Scope) -> None:
        builder, arguments = self.builder, dict(step.call.literals)
        builder.at = step.call.position
        arguments |= {keyword: self._window(use) for keyword, use in step.uses.items()}
        for keyword, values in step.indices.items():
            index, is_flag = self._index(values, scope), keyword == "accumulate"
            if index.terms:
                arguments[keyword] = builder.compare("ne", index, 0) if is_flag else builder.index(index)
            else:
                arguments[keyword] = bool(index.constant) if is_flag else index.constant
        builder.insert(step.call.kind(**arguments))

    def _window(self, use: _Use) -> SSAValue:
        window, element = use.window, element_named(use.window.dtype)
        base = use.base or self._tensors[cast(Storage, window.base)]
        numbers = [use.member, None if use.base is None else use.partition, use.offset]
        origin = [self._index(each, use.scope) for each in numbers if each is not None]
        shape = nki.shape_of(base)
        dense = (1, 1) if use.base else dense_strides(shape)
        is_whole = (window.sizes, window.strides, element) == (shape, dense, nki.element_of(base))
        if is_whole and use.member is None and not window.indirection and set(origin) == {Index()}:
            return base
        return self.builder.value(
            nki.ViewOp(base, origin, window.sizes, window.strides, element, window.indirection)
        )

    def _index(self, values: Array, scope: _Scope) -> Index:
        """A sum with a term for each loop, if `values` is one; else a lookup."""
        first = int(values.flat[0])
        axes = [n for n in range(values.ndim) if values.shape[n] > 1 and np.diff(values, axis=n).any()]
        values = values[tuple(slice(None) if n in axes else 0 for n in range(values.ndim))] - first
        indices = [scope.path[n].index for n in axes]
        profiles = [np.moveaxis(values, n, -1)[(0,) * (values.ndim - 1)] for n in range(values.ndim)]
        if np.array_equal(values, sum(np.ix_(*profiles))):
            return sum(map(self._term, profiles, indices), Index(first))
        position = Index()
        for size, index in zip(values.shape, indices, strict=True):
            position = position * size + index
        return self._look_up(values.ravel(), position) + first

    def _term(self, values: Array, index: Index) -> Index:
        """A function of one index that starts at 0: linear, linear up to a ceiling, or a sum over its digits."""
        counter, step = np.arange(len(values)), int(values[1])
        if not (run := int((values != counter * step).argmax())):
            return index * step
        if (values[run:] == values[run - 1]).all():
            return self.builder.minimum(index, run - 1) * step
        if len(values) > 2 * run - 1 and np.array_equal(
            values, values[::run][counter // run] + counter % run * step
        ):
            low = self.builder.remainder(index, run) * step if step else Index()
            return low + (
                self._term(values[::run], self.builder.divide(index, run)) if values[::run].any() else 0
            )
        return self._look_up(values, index)

    def _look_up(self, values: Array, position: Index) -> Index:
        if (key := values.tobytes()) not in self._tables:
            narrow = values.astype(np.int32)
            self._tables[key] = self._host.value(
                constant(narrow if (narrow == values).all() else values), "table"
            )
        return Index.of(self.builder.value(tile.LookupOp(self._tables[key], [position])))


def _position(node: _Scope | _Step) -> Position | None:
    if isinstance(node, _Step):
        return node.call.position
    return node.run_time[0].position if node.run_time else _position(node.body[0])
