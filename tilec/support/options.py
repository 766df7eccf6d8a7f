"""Every option, declared once for the Python API, the command line and pass pipelines."""

from __future__ import annotations

import dataclasses
import math
import operator
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, partial
from pathlib import Path
from typing import Any

from tilec.support.backend import backends
from tilec.support.diagnostics import UsageError, suggest
from tilec.support.storage import FORMATS, Storage

ORDERS = ("row", "column", "grouped", "z", "hilbert", "wavefront")


@dataclass(frozen=True)
class Syntax:
    """How a value is spelt. `read` takes that text or the Python value, and raises on anything else."""

    placeholder: str
    wanted: str
    read: Callable[[Any], Any]


def _whole_number(value: Any, least: int, most: float = math.inf) -> int:
    number = int(value, 0) if isinstance(value, str) else operator.index(value)
    if not least <= number <= most or isinstance(value, bool):
        raise ValueError
    return number


def number(least: int, most: float = math.inf) -> Syntax:
    wanted = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
    return Syntax("N", f"a whole number {wanted}", lambda value: _whole_number(value, least, most))


def numbers(placeholder: str, least: int) -> Syntax:
    count = len(re.split("[x,]", placeholder))

    def read(value: Any) -> tuple[int, ...]:
        parts = re.split("[xX,]", value) if isinstance(value, str) else tuple(value)
        if len(parts) != count:
            raise ValueError
        return tuple(_whole_number(part, least) for part in parts)

    return Syntax(placeholder, f"{count} whole numbers of at least {least}, as {placeholder}", read)


def choice(*choices: Any) -> Syntax:
    by_text = {str(each): each for each in choices}
    return Syntax("|".join(by_text), f"one of {', '.join(by_text)}", lambda value: by_text[str(value)])


def _read_assignments(value: Any) -> dict[str, int]:
    if not isinstance(value, Mapping):
        texts = value.split(",") if isinstance(value, str) else value
        value = dict(text.split("=") for text in texts)
    return {str(name).strip(): _whole_number(given, -(2**63)) for name, given in value.items()}


def _read_size(value: Any) -> int:
    if isinstance(value, str) and (match := re.fullmatch(r"(\d+)([KMGT])(?:I?B)?", value.upper())):
        return int(match[1]) << 10 * (1 + "KMGT".index(match[2]))
    return _whole_number(value, 1)


def _read_kinds(value: Any) -> tuple[str, ...]:
    texts = [value] if isinstance(value, str) else value
    kinds = sorted({kind.strip() for text in texts for kind in str.split(text, ",")} - {""})
    known = [kind for backend in backends().values() for kind in backend.fault_kinds()] if kinds else []
    for kind in kinds:
        if kind not in known:
            raise UsageError(f"there is no fault '{kind}' to allow", fix=suggest(kind, known))
    return tuple(kinds)


def _read_positions(value: Any) -> tuple[int, ...]:
    parts = (
        filter(None, value.split(",")) if isinstance(value, str) else [value] if type(value) is int else value
    )
    return tuple(sorted({_whole_number(part, 0) for part in parts}))


_TRUTHS = {"true": True, "false": False, "1": True, "0": False}
FLAG = Syntax("", "true or false", lambda value: _TRUTHS[str(value).lower()])
PATH = Syntax("FILE", "the path of a file", Path)
_NAME = Syntax("NAME", "a name", lambda value: str.removeprefix(value, "@"))
_SIZE = Syntax("BYTES", "a number of bytes, such as 4096, 64M or 2G", _read_size)
_ASSIGNMENTS = Syntax("NAME=VALUE", "names with whole numbers, as NAME=VALUE", _read_assignments)
_POSITIONS = Syntax("N,...", "positions, such as 1,2", _read_positions)
STORAGE = Syntax("[PATTERN=]FORMAT,...", f"one of {', '.join(FORMATS)}, or those by patterns", Storage.read)
_KINDS = Syntax("KIND,...", "names of faults, such as pages-left", _read_kinds)


class Stage(Enum):
    """When an option is read. All but those of a call travel in the module."""

    LOWER = auto()
    CHECK = auto()
    EMIT = auto()
    CALL = auto()


def option(default: Any, syntax: Syntax, help: str, stage: Stage = Stage.LOWER) -> Any:
    return field(default=default, metadata={"syntax": syntax, "help": help, "stage": stage})


_per_call = partial(option, stage=Stage.CALL)


@dataclass(frozen=True)
class Options:
    """The options of every target. A back end subclasses this to add its own."""

    opt: int = option(1, choice(0, 1), "1: tuned. 0: one core, single-buffered, no fusion")
    block: tuple[int, int, int] | None = option(
        None, numbers("MxNxK", 1), "matmul block in elements; for attention, M queries by N keys"
    )
    grid: tuple[int, int] | None = option(None, numbers("ROWSxCOLUMNS", 1), "the cores to use")
    fuse: bool = option(True, FLAG, "join ops into one launch where they allow it")
    share: bool = option(True, FLAG, "lower, prove and emit equal launches once")
    order: str | None = option(None, choice(*ORDERS), "order in which output tiles are visited")
    split_k: int | None = option(None, number(1, sys.maxsize), "parts along K, combined in a fixed order")
    donate: tuple[int, ...] = option((), _POSITIONS, "inputs whose memory a result may take over, from 0")
    activations: str | None = option(None, STORAGE, "storage of the intermediates that products read")
    approximate: bool = option(
        False, FLAG, "fast forms of exp and gelu, and 16-bit steps between 16-bit tensors"
    )
    allow: tuple[str, ...] = option((), _KINDS, "report faults of this kind as warnings", Stage.CHECK)

    entry: str | None = _per_call(None, _NAME, "the function or kernel to compile")
    arguments: Mapping[str, int] | None = _per_call(
        None, _ASSIGNMENTS, "set an argument of a Block or NKI kernel"
    )
    locations: bool = _per_call(False, FLAG, "print source locations with the IR")
    verify: bool = _per_call(True, FLAG, "prove the whole program legal before it runs")
    schedule_seed: int | None = _per_call(None, number(0), "shuffle the order in which kernels take turns")
    max_source: int = _per_call(1 << 30, _SIZE, "refuse a larger source file")
    max_nesting: int = _per_call(100, number(1), "refuse brackets nested deeper")
    max_memory: int | None = _per_call(None, _SIZE, "refuse to simulate more (default: a quarter of RAM)")

    @staticmethod
    def of(given: Mapping[str, Any]) -> Options:
        """Any target takes any back end's options, so the result is an instance of all their classes."""
        return _combined()(**read_options(given))

    def __reduce__(self) -> tuple[Any, ...]:
        return Options.of, (vars(self),)

    @property
    def tuned(self) -> bool:
        return self.opt > 0


@cache
def _combined() -> type[Options]:
    kinds = [backend.options for backend in backends().values() if backend.options is not None]
    return dataclasses.make_dataclass("Options", [], bases=(*reversed(kinds), Options), frozen=True)


def all_options() -> dict[str, dataclasses.Field[Any]]:
    return {each.name: each for each in dataclasses.fields(_combined())}


def read_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options in `given` as checked Python values. None leaves an option at its default."""
    known = all_options()
    for name in given:
        if name not in known:
            raise UsageError(f"unknown option '{name}'", fix=suggest(name, ["target", *known]))
    return {
        name: read_value(name, known[name].metadata["syntax"], value)
        for name, value in given.items()
        if value is not None
    }


def read_value(name: str, syntax: Syntax, value: Any) -> Any:
    try:
        return syntax.read(value)
    except (ValueError, TypeError, KeyError):
        raise UsageError(f"option '{name}' cannot be {value!r}", fix=f"give {syntax.wanted}") from None


def spell(name: str, value: Any) -> str:
    """An option's value as the command line takes it."""
    if isinstance(value, tuple):
        return ("," if "," in all_options()[name].metadata["syntax"].placeholder else "x").join(
            map(str, value)
        )
    return str(value).lower()
