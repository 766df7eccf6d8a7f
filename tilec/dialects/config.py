"""The target and the options, kept as attributes of the module so that IR is complete after any pass.

```mlir
builtin.module attributes {tile.target = "wormhole", tile.chip = {l1_bytes = 1048576},
                           tile.options = {opt = 0, grid = "8x8"}} { ... }
```

A tuned launch has `tile.options` of its own, which take the place of the module's inside it.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar, cast

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    ArrayAttr,
    BoolAttr,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation

from tilec.hardware.catalog import base_of, stock_chips
from tilec.hardware.chip import Chip, changes_from, with_changes
from tilec.support.backend import DEFAULT_FAMILY, backends
from tilec.support.diagnostics import Error, Position, located, position_of, suggest
from tilec.support.findings import Allowance
from tilec.support.options import Options, Stage, all_options, spell

TARGET, CHIP_CHANGES, SCHEDULE, ALLOW = "tile.target", "tile.chip", "tile.options", "tile.allow"

ChipT = TypeVar("ChipT", bound=Chip)
OptionsT = TypeVar("OptionsT", bound=Options)


class ChipChecked:
    """A type whose legality depends on the chip. Every use is checked, in signatures too."""

    def verify_for_chip(self, user: Operation) -> None:
        """Raise if the chip that `user` is compiled for cannot hold this type."""
        raise NotImplementedError


def declared_chip(op: Operation) -> Chip | None:
    """The chip that the module around `op` names, if it names one."""
    attributes = _module_attributes(op)
    if TARGET not in attributes:
        return None
    with located(op):
        return _decode_chip(attributes[TARGET], attributes.get(CHIP_CHANGES))


def chip_of(op: Operation, kind: type[ChipT] = Chip) -> ChipT:
    """The chip that `op` is compiled for: the module's, or else the default of `kind`'s family."""
    family = getattr(kind, "family", DEFAULT_FAMILY)
    chip = declared_chip(op) or backends()[family].chips[0]
    if not isinstance(chip, kind):
        names = " or ".join(name for name, each in stock_chips().items() if isinstance(each, kind))
        raise Error(
            f"this is {names if chip.family == family else family} code, but the module's target is {chip.name}",
            op,
            fix=f"use target {names}",
        )
    return chip


def options_of(op: Operation, kind: type[OptionsT] = Options) -> OptionsT:
    """The options that shape the code around `op`. They include those of every family, and so of `kind`."""
    tables, scope = list[Attribute](), cast(Operation | None, op)
    while scope is not None:
        if SCHEDULE in scope.attributes:
            tables.append(scope.attributes[SCHEDULE])
        scope = scope.parent_op()
    with located(op):
        return cast(OptionsT, _decode_options(*reversed(tables)))


def allowance_of(scope: Operation) -> Allowance:
    """What the options allow, and what the ops in `scope` allow at themselves, as in `{tile.allow = "pages-left"}`."""
    places: set[tuple[str, Position | None]] = set()
    for op in (op for op in scope.walk() if ALLOW in op.attributes):
        with located(op):
            places |= {
                (kind, position_of(op)) for kind in Options.of({"allow": _decode(op.attributes[ALLOW])}).allow
            }
    return Allowance(options_of(scope).allow, places)


def chip_for(module: ModuleOp, target: Chip | None) -> Chip:
    """The chip to compile for: `target`, else the module's own, else the default for the ops in it."""
    declared = declared_chip(module)
    family, evidence = lowered_for(module)
    own = declared or backends()[family or DEFAULT_FAMILY].chips[0]
    wanted = target or own
    if family is not None and (wanted.family != family or (declared and wanted != declared)):
        made_for = own.name if own.family == family else family
        other = wanted.name
        if other == made_for:
            other = f"a chip with another {' and '.join(changes_from(own, wanted))}"
        raise Error(
            f"this IR is already lowered for {made_for}, so it cannot be compiled for {other}",
            evidence,
            fix="leave the target out, or start from the tile program",
        )
    return wanted


def lowered_for(module: ModuleOp) -> tuple[str | None, Operation | None]:
    """The family whose ops or types `module` holds, with the first op that shows it."""
    families = {dialect: family for family, backend in backends().items() for dialect in backend.dialects}
    for op in module.walk():
        types = (type for region in op.regions for block in region.blocks for type in block.arg_types)
        for name in (op.name, *(type.name for type in types)):
            if family := families.get(name.partition(".")[0]):
                return family, op
    return None, None


def set_chip(module: ModuleOp, chip: Chip) -> None:
    base = base_of(chip)
    module.attributes[TARGET] = StringAttr(base.name)
    module.attributes.pop(CHIP_CHANGES, None)
    if changes := changes_from(base, chip):
        module.attributes[CHIP_CHANGES] = _encode(changes)


def set_options(scope: Operation, options: Mapping[str, Any]) -> None:
    """Record those of `options` that shape the code, over any that a module or a launch has already."""
    recorded = _decode(scope.attributes[SCHEDULE]) if SCHEDULE in scope.attributes else {}
    for name, value in options.items():
        if name == "allow":  # what the IR allows stays allowed
            value = tuple(sorted({*value, *options_of(scope).allow}))
        if all_options()[name].metadata["stage"] is not Stage.CALL:
            recorded[name] = spell(name, value) if isinstance(value, tuple) else value
    if recorded:
        scope.attributes[SCHEDULE] = _encode(recorded)


def copy_options(launch: Operation, lowered: Operation) -> None:
    """Hand the options that are a launch's own to the op that takes its place."""
    if SCHEDULE in launch.attributes:
        lowered.attributes[SCHEDULE] = launch.attributes[SCHEDULE]


def functions_of(module: ModuleOp) -> list[func.FuncOp]:
    return [op for op in module.ops if isinstance(op, func.FuncOp) and op.body.blocks]


def entry_function(module: ModuleOp, name: str | None = None) -> func.FuncOp:
    """The function called `name`, or else the only public one, or else `@main`."""
    functions = {
        function.sym_name.data: function
        for function in functions_of(module)
        if "tile.shared" not in function.attributes
    }
    if not functions:
        raise Error("there is no function to compile", module, fix="put the ops in a func.func")
    public = [each for each in functions.values() if each.sym_visibility != StringAttr("private")]
    if name is None and len(candidates := public or [*functions.values()]) == 1:
        return candidates[0]
    if name is None and "main" not in functions:
        listed = ", ".join(functions)
        raise Error("there are several functions and no @main", module, fix=f"pick with --entry: {listed}")
    if name is not None and name not in functions:
        raise Error(f"there is no function @{name}", module, fix=suggest(name, functions))
    return functions[name or "main"]


def _module_attributes(op: Operation) -> Mapping[str, Attribute]:
    top = op.get_toplevel_object()
    return top.attributes if isinstance(top, ModuleOp) else {}


@lru_cache(maxsize=64)
def _decode_chip(target: Attribute, changes: Attribute | None) -> Chip:
    name, chips = str(_decode(target)), stock_chips()
    if name not in chips:
        raise Error(f"the module names an unknown target '{name}'", fix=suggest(name, chips))
    return with_changes(chips[name], _decode_table(changes, CHIP_CHANGES))


@lru_cache(maxsize=64)
def _decode_options(*tables: Attribute) -> Options:
    return Options.of(dict(item for table in tables for item in _decode_table(table, SCHEDULE).items()))


def _decode_table(attr: Attribute | None, name: str) -> dict[str, Any]:
    if attr is not None and not isinstance(attr, DictionaryAttr):
        raise Error(f"{name} must be a dictionary, not {attr}", fix="write it as {name = value, ...}")
    return {} if attr is None else _decode(attr)


def _encode(value: Any) -> Attribute:
    match value:
        case bool():
            return BoolAttr.from_bool(value)
        case int():
            return IntegerAttr(value, i64)
        case float():
            return FloatAttr(value, f64)
        case tuple():
            return ArrayAttr(map(_encode, value))
        case dict():
            return DictionaryAttr({name: _encode(item) for name, item in value.items()})
    return StringAttr(str(value))


def _decode(attr: Attribute) -> Any:
    match attr:
        case IntegerAttr():
            return bool(attr.value.data) if attr.type == i1 else attr.value.data
        case FloatAttr():
            return attr.value.data
        case StringAttr():
            return attr.data
        case ArrayAttr():
            return tuple(map(_decode, attr.data))
        case DictionaryAttr():
            return {name: _decode(item) for name, item in attr.data.items()}
    return str(attr)
