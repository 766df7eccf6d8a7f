"""Gives each fused group the options that were tuned for it, and lists the groups so that they can be tuned."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, cast

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation, SSAValue

from tilec.dialects import tile
from tilec.dialects.config import set_options
from tilec.dialects.signature import WEIGHT, is_weight, mark_argument
from tilec.ir.rewriting import defined_by, ops_between
from tilec.ir.text import text_of
from tilec.passes.tile.outlining import Outline
from tilec.support.diagnostics import Position, position_of

Stored = dict[SSAValue, SSAValue]
"""The tensors in DRAM that took the place of some values."""
Choices = dict[str, Any]
"""Options that tuning adds to the user's."""

_NAMED_OPS = 4
_MINOR_OPS = (tile.CastOp, tile.FillOp, tile.BroadcastOp, tile.ReshapeOp)


@dataclass(frozen=True)
class Group:
    """One of some equal fused groups."""

    name: str
    position: Position | None
    module: ModuleOp
    """The group as a program of its own, ready for `tile-to-blocks`."""
    intermediates: Sequence[tile.AllocOp | None]
    """The tensor behind each argument of that program and then each result, if the compiler lays it out."""


@dataclass
class GroupTuner:
    choices: Mapping[str, Choices]
    """By `key_of`."""
    groups: dict[str, Group] = field(default_factory=dict)
    """Those that have become launches so far."""

    def tile(self, outline: Outline, build: Callable[[], Stored]) -> Stored:
        """Call `build` under the group's options, and record those on its launches."""
        key, root, name = key_of(outline), outline.ops[-1], _name_of(outline)
        module, choices = cast(ModuleOp, root.get_toplevel_object()), self.choices.get(key, {})
        function, previous, attributes = outline.as_function("main"), root.prev_op, dict(module.attributes)
        set_options(module, choices)
        try:
            stored = build()
        finally:
            module.attributes = attributes
        launches = [op for op in ops_between(previous, root) if isinstance(op, tile.LaunchOp)]
        for launch in launches:
            set_options(launch, choices)
        if launches:
            results = _results_of(outline, stored)
            _make_entry(function, outline, results)
            owners = (tensor.owner for tensor in (*outline.parameters, *map(stored.__getitem__, results)))
            allocs = [owner if isinstance(owner, tile.AllocOp) else None for owner in owners]
            self.groups[key] = Group(name, position_of(root), ModuleOp([function], attributes), allocs)
        return stored


_tuner: ContextVar[GroupTuner | None] = ContextVar("tuner", default=None)


@contextmanager
def tuning_groups(choices: Mapping[str, Choices]) -> Generator[dict[str, Group]]:
    """While this is open, groups are tiled with their `choices`, and listed by key."""
    token = _tuner.set(tuner := GroupTuner(choices))
    try:
        yield tuner.groups
    finally:
        _tuner.reset(token)


def tile_as_tuned(outline: Outline, build: Callable[[], Stored]) -> Stored:
    return build() if (tuner := _tuner.get()) is None else tuner.tile(outline, build)


def key_of(outline: Outline) -> str:
    """A digest of the ops and their types, the same in every process and whichever tensors they take."""
    function = outline.as_function("main")
    function.arg_attrs = None
    for op in function.walk():
        op.attributes, op.properties = (dict(sorted(each.items())) for each in (op.attributes, op.properties))
        for value in defined_by([op]):
            value.name_hint = None
    return sha256(text_of(function, generic=True).encode()).hexdigest()[:16]


def _name_of(outline: Outline) -> str:
    """Such as `matmul, add of 64x32, 32x64, 64`."""
    working = [op for op in outline.ops if not isinstance(op, _MINOR_OPS)] or outline.ops
    names = list(dict.fromkeys(op.name.removeprefix("tile.") for op in working))
    ops = ", ".join(names[:_NAMED_OPS] + ["..."] * (len(names) > _NAMED_OPS))
    shapes = (tile.spell_shape(tile.shape_of(each)) for each in outline.parameters or outline.ops[-1].results)
    return f"{ops} of {', '.join(filter(None, shapes)) or 'scalars'}"


def _results_of(outline: Outline, stored: Stored) -> list[SSAValue]:
    """What the launches write. A reshape that became a view costs nothing, so its operand stands for it."""
    writers: dict[SSAValue, SSAValue] = {}
    for value in (value for op in outline.ops for value in op.results if value in stored):
        writers.setdefault(tile.storage_of(stored[value]), value)
    return [writers[tile.storage_of(stored[value])] for value in outline.ops[-1].results if value in stored]


def _make_entry(function: func.FuncOp, outline: Outline, results: Sequence[SSAValue]) -> None:
    """Turn the outline's shared function into an entry that returns `results`, and knows its weights."""
    for position in (at for at, tensor in enumerate(outline.parameters) if is_weight(tensor)):
        mark_argument(function, position, WEIGHT, StringAttr(f"weight{position}"))
    *ops, returned = function.body.ops
    copies = dict[Operation, Operation](zip((*outline.captured, *outline.ops), ops, strict=True))
    values = dict[SSAValue, SSAValue](
        pair for op in outline.ops for pair in zip(op.results, copies[op].results, strict=True)
    )
    returned.operands = [values[value] for value in results]
    function.attributes.clear()
    function.sym_visibility = None
    function.update_function_type()
