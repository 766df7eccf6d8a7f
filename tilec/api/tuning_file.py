"""The file in which `tilec tune` keeps its trials and choices, and from which `compile` takes the choices."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from tilec.hardware.catalog import base_of
from tilec.hardware.chip import Chip, changes_from
from tilec.passes.tile.tiling.tuned import Choices
from tilec.support.diagnostics import Error, Position, SourceName, UsageError, located, warn
from tilec.support.files import read_text, write_files
from tilec.support.options import Options, Stage, all_options, read_options, spell

FORMAT, VERSION = "tilec-tuning", 1
TUNABLE = ("block", "split_k", "grid", "depth")

_MEND = "mend the file, or delete it and tune again"
_KINDS = {dict: "an object", str: "a string", int: "a whole number"}
_LISTED_KEYS = 3


@dataclass
class Entry:
    """What is known of one distinct launch."""

    name: str = ""
    choice: Choices = field(default_factory=dict)
    trials: dict[str, int | None] = field(default_factory=dict)
    """Cycles by `as_flags` of what was tried. None if it did not compile."""


@dataclass
class TuningFile:
    path: Path
    chip: str
    options: Choices
    """The user's options, under which alone the trials hold."""
    launches: dict[str, Entry] = field(default_factory=dict)

    @staticmethod
    def new(path: Path, chip: Chip, options: Options) -> TuningFile:
        return TuningFile(path, _describe(chip), shaping_options(options))

    @staticmethod
    def read(path: Path, chip: Chip) -> TuningFile:
        with located(Position(str(path))):
            table = _parse(path)
            file = TuningFile(path, _field(table, "chip", str), _options_in(table, "options", all_options()))
            for key in (launches := _field(table, "launches", dict)):
                file.launches[key] = entry = _entry_of(_field(launches, key, dict), f" of launch {key}")
                if table.get("tilec") != release():
                    entry.trials.clear()  # Another release has other schedules, and another model.
            if file.chip != _describe(chip):
                raise Error(
                    f"this tuning is for {file.chip}, not {_describe(chip)}",
                    fix="give the --target that it was made for, or tune into another file",
                )
        return file

    def write(self) -> None:
        launches = {
            key: {"name": entry.name, "choice": _spelt(entry.choice), "trials": entry.trials}
            for key, entry in self.launches.items()
        }
        header = {"format": FORMAT, "version": VERSION, "tilec": release(), "chip": self.chip}
        table = header | {"options": _spelt(self.options), "launches": launches}
        write_files({self.path: json.dumps(table, indent=2) + "\n"})

    @property
    def position(self) -> Position:
        return Position(str(self.path))

    @property
    def choices(self) -> dict[str, Choices]:
        return {key: entry.choice for key, entry in self.launches.items() if entry.choice}

    def mismatch(self, options: Options) -> str | None:
        """Why the file does not hold under `options`, unless it does."""
        if self.options == (now := shaping_options(options)):
            return None
        made, used = (as_flags(each) or "the default options" for each in (self.options, now))
        return f"this tuning was made with {made}, not {used}"

    def warn_of_misses(self, keys: Collection[str]) -> None:
        if missed := [f"{key} ({it.name})" for key, it in self.launches.items() if key not in keys]:
            listed = ", ".join(missed[:_LISTED_KEYS] + ["..."] * (len(missed) > _LISTED_KEYS))
            count = f"{len(missed)} of the {len(self.launches)} entries"
            warn(f"no launch of this program matches {count}: {listed}", self.position)


@cache
def release() -> str:
    return metadata.version("tilec")


def as_flags(options: Mapping[str, Any]) -> str:
    return " ".join(
        f"--{name.replace('_', '-')} {spell(name, value)}" for name, value in sorted(options.items())
    )


def shaping_options(options: Options) -> Choices:
    """Those that can change a launch's cycles, and are not at their defaults."""
    return {
        name: value
        for name, option in all_options().items()
        if option.metadata["stage"] is Stage.LOWER and name != "share"
        if (value := getattr(options, name)) != option.default
    }


def _describe(chip: Chip) -> str:
    changes = changes_from(base := base_of(chip), chip)
    listed = ", ".join(f"{name} = {value}" for name, value in changes.items() if name != "name")
    return f"{base.name} with {listed}" if listed else base.name


def _spelt(options: Choices) -> dict[str, Any]:
    return {name: spell(name, it) if isinstance(it, tuple) else it for name, it in sorted(options.items())}


def _parse(path: Path) -> dict[str, Any]:
    try:
        table = json.loads(read_text(path), object_pairs_hook=_without_repeats, parse_float=_number)
    except json.JSONDecodeError as error:
        at = Position(SourceName(str(path), error.doc), error.lineno, error.colno)
        raise Error(f"this tuning file is not valid JSON: {error.msg}", at, fix=_MEND) from None
    except (ValueError, RecursionError):
        raise Error("this tuning file has a number too long or nesting too deep", fix=_MEND) from None
    if not isinstance(table, dict) or table.get("format") != FORMAT:
        raise Error("this is not a tuning file", fix="make one with `tilec tune FILE -o TUNING.json`")
    if (version := _field(table, "version", int)) != VERSION:
        raise Error(
            f"this tuning file has version {version}, and this tilec reads version {VERSION}",
            fix="upgrade tilec, or tune into another file",
        )
    return table


def _number(text: str) -> float:
    """Some tools write 2 as 2.0."""
    return int(value) if (value := float(text)).is_integer() else value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
        raise Error(f"this tuning file has '{repeated[0]}' twice in one object", fix="keep one of them")
    return dict(pairs)


def _field(table: dict[str, Any], name: str, kind: type, where: str = "") -> Any:
    if type(table.get(name)) is not kind:
        problem = f"is not {_KINDS[kind]}" if name in table else "is missing"
        raise Error(f"this tuning file is damaged: '{name}'{where} {problem}", fix=_MEND)
    return table[name]


def _options_in(table: dict[str, Any], name: str, allowed: Collection[str], where: str = "") -> Choices:
    options = _field(table, name, dict, where)
    if others := [each for each in options if each not in allowed]:
        raise Error(f"'{name}'{where} cannot set '{others[0]}'", fix=f"set only {', '.join(allowed)}")
    try:
        return read_options(options)
    except UsageError as error:
        raise Error(f"in '{name}'{where}, {error.message}", fix=error.fix) from None


def _entry_of(table: dict[str, Any], where: str) -> Entry:
    table = {"name": "", "trials": {}} | table
    trials = _field(table, "trials", dict, where)
    for flags in (flags for flags, cycles in trials.items() if cycles is not None):
        _field(trials, flags, int, f" in the trials{where}")
    return Entry(_field(table, "name", str, where), _options_in(table, "choice", TUNABLE, where), trials)
