"""The target and the options, kept as attributes of the module so that IR is complete after any pass.

```mlir
builtin.module attributes {tile.target = "wormhole", tile.chip = {l1_bytes = 1048576},
                           tile.options = {opt = 0, grid = "8x8"}} { ... }
```
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar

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

from tilec.hardware.catalog import CHIP_NAMES, DEFAULT_FAMILY, FAMILIES, chips_of, named_chip
from tilec.hardware.chip import Chip, changes_from, with_changes
from tilec.support.diagnostics import Error, located, suggest
from tilec.support.options import OPTIONS, Options, spell

TARGET, CHIP_CHANGES, SCHEDULE = "tile.target", "tile.chip", "tile.options"

ChipT = TypeVar("ChipT", bound=Chip)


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
    chip = declared_chip(op) or chips_of(family)[0]
    if not isinstance(chip, kind):
        raise Error(
            f"this is {family} code, but the module's target is {chip.name}",
            op,
            fix=f"use target {' or '.join(FAMILIES[family])}",
        )
    return chip


def options_of(op: Operation) -> Options:
    """The options that shape the code around `op`."""
    with located(op):
        return _decode_options(_module_attributes(op).get(SCHEDULE))


def set_chip(module: ModuleOp, chip: Chip) -> None:
    siblings = chips_of(chip.family)
    base = next((sibling for sibling in siblings if sibling.name == chip.name), None) or min(
        siblings, key=lambda sibling: len(changes_from(sibling, chip))
    )
    module.attributes[TARGET] = StringAttr(base.name)
    module.attributes.pop(CHIP_CHANGES, None)
    if changes := changes_from(base, chip):
        module.attributes[CHIP_CHANGES] = _encode(changes)


def set_options(module: ModuleOp, options: Mapping[str, Any]) -> None:
    """Record those of `options` that shape the code, over any that the module has already."""
    recorded = _decode(module.attributes[SCHEDULE]) if SCHEDULE in module.attributes else {}
    for name, value in options.items():
        if OPTIONS[name].metadata["shapes_code"]:
            recorded[name] = spell(name, value) if isinstance(value, tuple) else value
    if recorded:
        module.attributes[SCHEDULE] = _encode(recorded)


def functions_of(module: ModuleOp) -> list[func.FuncOp]:
    return [op for op in module.ops if isinstance(op, func.FuncOp) and op.body.blocks]


def entry_function(module: ModuleOp, name: str | None = None) -> func.FuncOp:
    """The function called `name`, or else the only public one, or else `@main`."""
    functions = {function.sym_name.data: function for function in functions_of(module)}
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
    name = str(_decode(target))
    if name not in CHIP_NAMES:
        raise Error(f"the module names an unknown target '{name}'", fix=suggest(name, CHIP_NAMES))
    return with_changes(named_chip(name), _decode_table(changes, CHIP_CHANGES))


@lru_cache(maxsize=64)
def _decode_options(options: Attribute | None) -> Options:
    return Options.of(_decode_table(options, SCHEDULE))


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
