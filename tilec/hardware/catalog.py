"""Finding a chip: by name, or from a user's description."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from tilec.hardware.chip import REFERENCE, Chip, changes_from, with_changes
from tilec.support.backend import all_backends, backend_of
from tilec.support.diagnostics import Error, Position, UsageError, located, suggest
from tilec.support.files import read_text

TargetLike = str | os.PathLike[str] | Chip


def stock_chips() -> dict[str, Chip]:
    """The chips of every back end by name, the default first."""
    return {chip.name: chip for backend in all_backends() for chip in backend.chips}


def named_chip(name: str) -> Chip:
    if name not in (chips := stock_chips()):
        raise UsageError(f"unknown target '{name}'", fix=suggest(name, chips))
    return chips[name]


def base_of(chip: Chip) -> Chip:
    """The stock chip that `chip` is described from: that of its name, or else the most like it."""
    siblings = backend_of(chip).chips
    return min(siblings, key=lambda each: (each.name != chip.name, len(changes_from(each, chip))))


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
        base, names = table.pop("base", None), list(stock_chips())
        if base not in names:
            names.remove(REFERENCE.name)
            raise Error(
                "a chip description must name the chip that it starts from",
                fix=f'begin it with base = "NAME", where NAME is one of {", ".join(names)}',
            )
        return with_changes(named_chip(base), table)
