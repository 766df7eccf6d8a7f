"""Keeps in SBUF what a loop would load, and compute from its loads, again and again.

This is loop-invariant code motion, and more: a tile that varies only with inner loops is made beforehand for each
of their values, in a list.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import cast

import numpy as np
from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.analysis.nki.iterations import Iterations, is_run_time
from tilec.analysis.nki.liveness import peak
from tilec.dialects import nki
from tilec.dialects.config import chip_of, options_of
from tilec.dialects.nki import Instruction, Memory
from tilec.dialects.tile import Index
from tilec.dialects.tile.arrays import Array
from tilec.dialects.tile.index import fold_constants
from tilec.hardware.nki import NeuronCore
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ancestors, erase_unused, gather_constants, ops_in
from tilec.passes.nki.blocks import room_to_keep
from tilec.passes.nki.fuse_instructions import fuse_instructions
from tilec.passes.nki.recipes import Recipes, users_of, writes

_LEAST_REUSE = 1.4


@dataclass(frozen=True)
class KeepTiles(ModulePass):
    """Takes loads, broadcasts and transposes out of the loops that repeat them, outermost first, while SBUF has room.

    So the keys and values of attention, and a panel of a matmul's operand, are loaded once.
    """

    name = "nki-keep-tiles"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in ops_in(op, nki.KernelOp):
            if options_of(kernel).tuned and (loops := ops_in(kernel, scf.ForOp)):
                _keep_tiles(kernel, loops, chip_of(kernel, NeuronCore))


def _keep_tiles(kernel: nki.KernelOp, loops: Sequence[scf.ForOp], chip: NeuronCore) -> None:
    iterations, recipes = Iterations(kernel), Recipes(kernel)
    room = all_room = room_to_keep(chip, peak(kernel, Memory.SBUF, chip).total)
    for loop in loops:
        taken = 0
        for hoists in _candidates(loop, recipes, iterations):
            taken += _hoist_together(hoists, room - taken)
        if taken:
            _erase_unread(kernel)
            erase_unused(kernel)
            room, recipes = room - taken, Recipes(kernel)
    if room < all_room:  # An instruction that no longer reads one bank may read another in place.
        fuse_instructions(kernel)
    gather_constants(kernel, InsertPoint.at_start(kernel.body.block))


def _hoist_together(hoists: Sequence[_Hoist], room: int) -> int:
    """If that is worth it and fits. Gives the bytes of each partition that it takes."""
    first, ranges = hoists[0], [_hull(each) for each in zip(*(hoist.ranges for hoist in hoists), strict=True)]
    members = math.prod(map(len, ranges))
    size = members * sum(cast(nki.TileType, each.type).bytes_per_partition for each in first.tiles)
    made_ahead = members * first.iterations.executions(first.loop.parent)
    saves = sum(each.executions for each in hoists) >= _LEAST_REUSE * made_ahead
    if not saves or size > room or not first.is_in_bounds(ranges):
        return 0
    kept = first.make_ahead(ranges)
    for hoist in hoists:
        hoist.use(kept, ranges)
    return size


def _candidates(loop: scf.ForOp, recipes: Recipes, iterations: Iterations) -> list[list[_Hoist]]:
    """What could be made before `loop`, the cheapest to keep first. Equal ones from several places go together."""
    if loop.parent is None or iterations.executions(loop.body.block) <= iterations.executions(loop.parent):
        return []
    worthy: dict[SSAValue, _Hoist] = {}
    for op in ops_in(loop, nki.NdarrayOp):
        may_be_skipped = any(isinstance(each, scf.ForOp) and is_run_time(each) for each in ancestors(op))
        if not may_be_skipped and (steps := recipes.steps(op.result)):
            hoist = _Hoist(
                loop, [op.result], sorted(steps, key=recipes.order.__getitem__), iterations, recipes
            )
            if hoist.repeats:
                worthy[op.result] = hoist
    together = defaultdict[Hashable, list[_Hoist]](list)
    for value, hoist in worthy.items():
        users = (op for op in users_of(value) if not writes(op, value))
        if any(not isinstance(op, Instruction) or nki.base_of(op.operands[0]) not in worthy for op in users):
            together[value.owner.parent, *hoist.variables, hoist.tensors].append(hoist)
    alike = defaultdict[Hashable, list[_Hoist]](list)
    for hoists in together.values():
        steps = sorted({op for each in hoists for op in each.steps}, key=recipes.order.__getitem__)
        joined = _Hoist(loop, [each.tiles[0] for each in hoists], steps, iterations, recipes)
        alike[joined.form].append(joined)
    return sorted(alike.values(), key=lambda hoists: math.prod(map(len, hoists[0].ranges)))


def _hull(ranges: Sequence[range]) -> range:
    start = min(each.start for each in ranges)
    step = math.gcd(*(n - start for each in ranges for n in each[:2]))
    return range(start, max(each[-1] for each in ranges) + 1, step or 1)


@dataclass
class _Hoist:
    """Some tiles of one block inside `loop`, and the steps that make them."""

    loop: scf.ForOp
    tiles: list[SSAValue]
    steps: list[Instruction]
    iterations: Iterations
    recipes: Recipes

    def _is_inside(self, value: SSAValue) -> bool:
        return self.loop.is_ancestor(value.owner)

    def _varying(self, index: Index) -> Index:
        return Index(0, ((value, by) for value, by in index.terms if self._is_inside(value)))

    @cached_property
    def variables(self) -> list[Index]:
        """The parts of its indices that change while the loop runs."""
        parts = (self._varying(index) for op in self.steps for index in self.recipes.indices[op])
        return [part for part in dict.fromkeys(parts) if part.terms]

    @cached_property
    def ranges(self) -> list[range]:
        values = (self._values(each, self.tiles[0].owner) for each in self.variables)
        return [range(int(x.min()), int(x.max()) + 1, int(np.gcd.reduce(x - x.min())) or 1) for x in values]

    def _values(self, index: Index, at: object) -> Array:
        return self.iterations.rows(cast(Operation, at), self.iterations.index(index))[0]

    @property
    def executions(self) -> int:
        return self.iterations.executions(cast(Operation, self.tiles[0].owner).parent)

    @property
    def tensors(self) -> frozenset[SSAValue]:
        bases = (nki.base_of(each) for op in self.steps for each in op.reads)
        return frozenset(each for each in bases if nki.memory_of(each) is Memory.HBM)

    @property
    def repeats(self) -> bool:
        """Whether it would be made less often before the loop than anywhere inside."""
        values = (value for op in self.steps for index in self.recipes.indices[op] for value in index.values)
        if not self.executions or any(isinstance(each.owner, nki.RegisterLoadOp) for each in values):
            return False
        flags = (op.argument("accumulate") for op in self.steps)
        loops = takewhile(lambda op: op is not self.loop, ancestors(cast(Operation, self.tiles[0].owner)))
        inner = (replace(self, loop=op).made_ahead for op in loops if isinstance(op, scf.ForOp))
        is_best = self.made_ahead < self.executions and all(self.made_ahead < each for each in inner)
        return is_best and not any(isinstance(each, SSAValue) for each in flags)

    @cached_property
    def made_ahead(self) -> int:
        return math.prod(map(len, self.ranges)) * self.iterations.executions(self.loop.parent)

    @cached_property
    def form(self) -> Hashable:
        """The same for two that make the same values."""
        numbers: dict[object, int] = {each: -at for at, each in enumerate([*self.tiles, *self.variables], 1)}

        def of_value(value: SSAValue) -> Hashable:
            if isinstance(window := value.owner, nki.WindowOp):
                others = (each for name, each in window.properties.items() if name != "index_map")
                return of_value(window.tensor), value.type, *others
            return (numbers.setdefault(value, len(numbers)), value.type) if self._is_inside(value) else value

        return tuple(
            (
                type(op),
                *op.properties.items(),
                *map(of_value, op.buffers.values()),
                *(
                    (index - (part := self._varying(index)), numbers.get(part))
                    for index in self.recipes.indices[op]
                ),
            )
            for op in self.steps
        )

    def is_in_bounds(self, ranges: Sequence[range]) -> bool:
        """Whether every combination of its variables can be loaded, wherever the loop starts."""
        ends = dict(zip(self.variables, ranges, strict=True))
        windows = (
            each.owner for op in self.steps for each in op.operands if isinstance(each.owner, nki.WindowOp)
        )
        for span in (span for window in windows for span in window.spans):
            part = self._varying(start := fold_constants(span.start))
            fixed, moves = self._values(start - part, self.loop), ends.get(part, range(1))
            if fixed.min() + moves[0] < 0 or fixed.max() + moves[-1] + span.reach > span.size:
                return False
        return True

    def make_ahead(self, ranges: Sequence[range]) -> list[SSAValue]:
        """The tiles or lists in SBUF that stand for `tiles`."""
        builder, members = Builder.before(self.loop), math.prod(map(len, ranges))
        types = (nki.TileType(nki.shape_of(each), nki.element_of(each)) for each in self.tiles)
        kept = {
            each: builder.value(nki.NdarrayOp(in_sbuf, members if ranges else None), each.name_hint)
            for each, in_sbuf in zip(self.tiles, types, strict=True)
        }
        homes = {each: home for each, home in kept.items() if nki.memory_of(each) is Memory.SBUF}
        banks = {each: op for each in kept if each not in homes for op in self.steps if writes(op, each)}
        member, positions = Index(), dict[Index, Index]()

        def moved(index: Index) -> Index:
            part = self._varying(index := fold_constants(index))
            return index - part + positions.get(part, 0)

        def copied(value: SSAValue) -> SSAValue:
            if (base := nki.base_of(value)) not in homes and self._is_inside(base):
                homes[base] = builder.value(cast(Operation, base.owner).clone(), base.name_hint)
            origin = list(map(moved, value.owner.origin)) if isinstance(value.owner, nki.WindowOp) else None
            is_listed = ranges and base in kept and base not in banks
            return _window(builder, value, homes.get(base, base), member if is_listed else None, origin)

        with ExitStack() as loops:
            for variable, values in zip(self.variables, ranges, strict=True):
                number = Index.of(loops.enter_context(builder.loop(len(values), name="kept")).index)
                positions[variable] = number * values.step + values.start
                member = member * len(values) + number
            for op in self.steps:
                builder.at = op
                arguments = {
                    keyword: copied(each) if keyword in op.buffers else builder.index(moved(Index.of(each)))
                    for keyword, each in op.arguments.items()
                    if isinstance(each, SSAValue)
                }
                builder.insert(type(op)(**op.arguments | arguments))
                bank = nki.base_of(op.operands[0])
                if banks.get(bank) is op:  # at once, since banks are few
                    home = _window(builder, bank, kept[bank], member if ranges else None)
                    builder.insert(nki.TensorCopyOp(dst=home, src=homes[bank]))
                    kept[bank].name_hint = "evicted"
        return list(kept.values())

    def use(self, kept: Sequence[SSAValue], ranges: Sequence[range]) -> None:
        """Its own steps are left for `_erase_unread`."""
        for old, new in zip(self.tiles, kept, strict=True):
            for op in dict.fromkeys(op for op in users_of(old) if not writes(op, old)):
                builder, member = Builder.before(op), Index()
                for variable, values in zip(self.variables, ranges, strict=True):
                    member = member * len(values) + builder.divide(variable - values.start, values.step)
                op.operands = [
                    _window(builder, each, new, member if ranges else None)
                    if nki.base_of(each) is old
                    else each
                    for each in op.operands
                ]


def _window(
    builder: Builder,
    like: SSAValue,
    base: SSAValue,
    member: Index | None,
    origin: Sequence[Index] | None = None,
) -> SSAValue:
    """The part of `base`, or of a member of it, that `like` is of its own."""
    old = like.owner if isinstance(like.owner, nki.WindowOp) else None
    origin, shape = origin or (old.origin if old else [Index()] * 2), nki.shape_of(like)
    if member is None and isinstance(old, nki.SliceOp):
        return builder.value(
            nki.SliceOp(base, origin, shape, None if old.rows_along is None else old.row_axis, old.steps)
        )
    if member is None and old is None:
        return base
    strides = (
        [step for step, _ in old.pattern] if isinstance(old, nki.ViewOp) else old.steps if old else (1, 1)
    )
    origin = origin if member is None else [member, *origin]
    return builder.value(nki.ViewOp(base, origin, shape, strides, nki.element_of(like)))


def _erase_unread(kernel: nki.KernelOp) -> None:
    for op in reversed(ops_in(kernel, Instruction)):
        tiles = [nki.base_of(each) for each in op.writes]
        if tiles and all(
            isinstance(each.owner, nki.NdarrayOp)
            and all(
                writes(user, each) and len(cast(Instruction, user).writes) == 1 for user in users_of(each)
            )
            for each in tiles
        ):
            Rewriter.erase_op(op)
