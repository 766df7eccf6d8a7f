"""What every chip description has in common."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from tilec.support.diagnostics import Error, suggest

KIB = 1024


@dataclass(frozen=True)
class Chip:
    """A chip's limits. Fields hold numbers, strings, tuples or frozen dataclasses of those."""

    family: ClassVar[str]
    name: str


@dataclass(frozen=True)
class ReferenceChip(Chip):
    """Plain NumPy, with no limits: the oracle."""

    family: ClassVar[str] = "reference"


REFERENCE = ReferenceChip("reference")


_RANGES = {int: (1, 1 << 62), float: (1e-100, 1e100)}
"""Wider than any chip, and narrow enough that no cycle count overflows."""


def check_field(name: str, value: float, least: float, most: float = _RANGES[int][1]) -> None:
    if not least <= value <= most:
        bound = f"at most {most:,}" if value > most else f"at least {least:,}"
        raise Error(f"chip field '{name}' cannot be {value!r}", fix=f"give a positive number, {bound}")


def with_changes(description: Any, changes: Mapping[str, Any]) -> Any:
    """A copy of a description with some fields replaced; a table changes a nested description."""
    current = _fields(description)
    fixed_length = {
        f.name for f in dataclasses.fields(description) if re.fullmatch(r"tuple\[[^.]*", str(f.type))
    }
    replaced: dict[str, Any] = {}
    for name, value in changes.items():
        if name not in current:
            raise Error(f"this chip description has no field '{name}'", fix=suggest(name, current))
        replaced[name] = _like(current[name], value, name)
        if name in fixed_length and len(replaced[name]) != len(current[name]):
            raise _wrong_kind(name, value, current[name])
    return dataclasses.replace(description, **replaced)


def changes_from(base: Any, description: Any) -> dict[str, Any]:
    """What `with_changes` needs to turn `base` into `description`."""
    before = _fields(base)
    return {
        name: changes_from(before[name], value) if dataclasses.is_dataclass(value) else value
        for name, value in _fields(description).items()
        if value != before[name]
    }


def _fields(description: Any) -> dict[str, Any]:
    return {field.name: getattr(description, field.name) for field in dataclasses.fields(description)}


def _wrong_kind(name: str, value: Any, current: Any) -> Error:
    return Error(f"chip field '{name}' cannot be {value!r}", fix=f"give a value like {current!r}")


def _like(current: Any, value: Any, name: str) -> Any:
    """`value` in the type of the `current` one that it replaces."""
    match current, value:
        case _, Mapping() if dataclasses.is_dataclass(current):
            return with_changes(current, value)
        case tuple((first, *_)), list() | tuple() if value:
            return tuple(_like(first, item, name) for item in value)
        case tuple(()), list() | tuple():
            return tuple(value)
        case float(), int() if type(value) is not bool and value.bit_length() < 64:
            value = float(value)
    if type(value) is not type(current):
        raise _wrong_kind(name, value, current)
    is_unlimited = value == math.inf and re.search("rate|bytes_per", name)
    if type(value) in _RANGES and not (value == current == 0 or is_unlimited):
        check_field(name, value, *_RANGES[type(value)])
    return value
