"""Finding a chip: by name, or from a user's description."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from tilec.hardware.chip import REFERENCE, Chip, with_changes
from tilec.support.diagnostics import Error, Position, UsageError, located, suggest
from tilec.support.files import read_text
from tilec.support.lazy import load

FAMILIES = {"tensix": ("wormhole", "blackhole"), "pto": ("pto",), "nki": ("trn1", "trn2", "trn3")}
CHIP_NAMES = (*(name for names in FAMILIES.values() for name in names), REFERENCE.name)
DEFAULT_FAMILY = "tensix"

TargetLike = str | os.PathLike[str] | Chip


def chips_of(family: str) -> tuple[Chip, ...]:
    """A family's chips, its default first."""
    return tuple(load(f"tilec.hardware.{family}:CHIPS")) if family in FAMILIES else (REFERENCE,)


def named_chip(name: str) -> Chip:
    if name not in CHIP_NAMES:
        raise UsageError(f"unknown target '{name}'", fix=suggest(name, CHIP_NAMES))
    family = next((family for family, names in FAMILIES.items() if name in names), REFERENCE.family)
    return next(chip for chip in chips_of(family) if chip.name == name)


def chip(target: TargetLike, /, **changes: Any) -> Any:
    """The description of a chip, given by name or as a TOML file, with any `changes` to its fields.

    `tilec.chip("wormhole", l1_bytes=1 << 20)` is a Wormhole with less L1, to be passed as `target`.
    """
    if isinstance(target, Chip):
        found = target
    elif not isinstance(target, str | os.PathLike):
        raise UsageError(f"unknown target {target!r}", fix="give a chip's name, a TOML file or tilec.chip()")
    elif isinstance(target, str) and not target.lower().endswith(".toml"):
        found = named_chip(target)
    else:
        found = _read_description(Path(target))
    return with_changes(found, changes) if changes else found


def _read_description(path: Path) -> Chip:
    import tomllib

    with located(Position(str(path))):
        try:
            table = tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError as error:
            raise Error(f"this is not valid TOML: {error}") from None
        base = table.pop("base", None)
        if base not in CHIP_NAMES:
            raise Error(
                "a chip description must name the chip that it starts from",
                fix=f'begin it with base = "NAME", where NAME is one of {", ".join(CHIP_NAMES[:-1])}',
            )
        return with_changes(named_chip(base), table)
