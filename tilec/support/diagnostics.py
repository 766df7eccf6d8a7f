"""Errors, warnings and remarks, each tied to a line of the user's source."""

from __future__ import annotations

import difflib
import linecache
import warnings
from collections.abc import Generator, Iterable, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, TypeGuard, cast

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, NameLoc, StringAttr
from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import DiagnosticException

_QUOTED_COLUMNS = 160

Location = FileLineColLoc | NameLoc
"""A line, or a layer's name around one: `loc("encoder.0.mlp"("model.py":12:9))`."""


class SourceName(str):
    """A file's name that carries the file's text, so that standard input and strings can be quoted too."""

    text: str

    def __new__(cls, name: str, text: str = "") -> Self:
        self = super().__new__(cls, name)
        self.text = text
        return self

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


@dataclass(frozen=True, order=True)
class Position:
    """A place in a source file, counted from 1. Line 0 stands for the file as a whole."""

    file: str
    line: int = 0
    column: int = 0
    layer: str = field(default="", compare=False)
    """The path of the module that was running, in a model whose layers all run the same lines."""

    @classmethod
    def of_line(cls, file: str, line: int) -> Position:
        """Where the text of a line starts, for tools that give no column."""
        text = cls(file, line).text
        return cls(file, line, len(text) - len(text.lstrip()) + 1)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file

    @property
    def in_layer(self) -> tuple[Position, str]:
        """To compare, where layers that run the same line must count as different."""
        return self, self.layer

    @cached_property
    def location(self) -> Location:
        """This position as an op's `location`."""
        line = FileLineColLoc(StringAttr(self.file), IntAttr(self.line), IntAttr(self.column))
        return NameLoc(StringAttr(self.layer), line) if self.layer else line

    @property
    def text(self) -> str:
        """The source line, or nothing if it cannot be had."""
        if isinstance(self.file, SourceName):
            lines = self.file.lines
            return lines[self.line - 1].rstrip() if 0 < self.line <= len(lines) else ""
        return linecache.getline(self.file, self.line).rstrip() if self.line else ""

    def quote(self) -> list[str]:
        """The source line with a caret under this column, and the layer that ran it."""
        start = max(0, self.column - _QUOTED_COLUMNS // 2) if len(self.text) > _QUOTED_COLUMNS else 0
        shown = "".join(c if c.isprintable() else " " for c in self.text[start : start + _QUOTED_COLUMNS])
        lines = [shown, " " * (self.column - 1 - start) + "^"] if shown.strip() else []
        return lines + [f"in the layer {self.layer!r}"] * bool(self.layer)


Place = Operation | SSAValue | Position | Location | None


def names_a_line(location: object) -> TypeGuard[Location]:
    return type(location.location if type(location) is NameLoc else location) is FileLineColLoc


def location_of(place: Place) -> Location | None:
    """Where `place` came from. An op with no location of its own takes its parent's."""
    while place is not None and not isinstance(place, Location):
        if names_a_line(at := getattr(place, "location", None)):
            return at
        if isinstance(place, SSAValue):
            place = place.owner if isinstance(place.owner, Operation) else place.owner.parent_op()
        else:
            place = cast(Operation, place).parent_op()
    return place


def position_of(place: Place) -> Position | None:
    if isinstance(place, Position):
        return place
    at, layer = location_of(place), ""
    if isinstance(at, NameLoc):
        at, layer = cast(FileLineColLoc, at.location), at.desc.data
    return at and Position(at.filename.data, at.line.data, at.column.data, layer)


class Note:
    """One message at one position: a part of an error, a warning or a remark."""

    def __init__(
        self, message: str, at: Place = None, severity: str = "note", kind: str | None = None
    ) -> None:
        """`kind` names the fault that an error or a warning is about."""
        self.message = message
        self.position = position_of(at)
        self.severity = severity
        self.kind = kind

    @property
    def place(self) -> object:
        return self.position and self.position.in_layer

    @property
    def headline(self) -> str:
        first, newline, rest = self.message.partition("\n")
        tag = f" [{self.kind}]" if self.kind else ""
        return f"{self.position or 'tilec'}: {self.severity}: {first}{tag}{newline}{rest}"

    def __str__(self) -> str:
        first, *rest = self.headline.split("\n")
        return "\n".join([first, *(self.position.quote() if self.position else []), *rest])

    def __repr__(self) -> str:
        return f"<{self.headline}>"

    def to_json(self) -> dict[str, Any]:
        at = self.position
        where = {"file": at.file, "line": at.line, "column": at.column} if at else {}
        where |= {"layer": at.layer} if at and at.layer else {}
        kind = {"kind": self.kind} if self.kind else {}
        return {"severity": self.severity, "message": self.message, **where, **kind}


class Error(DiagnosticException):
    """A fault in a program or its input: where it is, what is wrong and how to mend it.

    `kind` is the stable name of a class of faults, such as `deadlock`. `others` are the further faults that
    the same check found.
    """

    def __init__(
        self,
        message: str,
        at: Place = None,
        *,
        fix: str | None = None,
        kind: str | None = None,
        notes: Sequence[Note] = (),
    ) -> None:
        super().__init__(message)
        self.message = message
        self.position = position_of(at)
        self.fix = fix
        self.kind = kind
        self.notes = list(notes)
        self.others: list[Error] = []

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker's error reaches its parent whole, whatever a subclass's constructor takes."""
        return Exception.__new__, (type(self), *self.args), vars(self)

    def locate(self, at: Place) -> Self:
        """Give the error a position, unless it has one."""
        self.position = self.position or position_of(at)
        return self

    def __str__(self) -> str:
        notes = [Note(self.message, self.position, "error", self.kind), *self.notes]
        parts = [str(notes[0])]
        parts += [note.headline if note.place == last.place else str(note) for last, note in pairwise(notes)]
        return "\n".join([*parts, *([f"fix: {self.fix}"] if self.fix else []), *map(str, self.others)])

    def to_json(self) -> dict[str, Any]:
        return Note(self.message, self.position, "error").to_json() | {
            "kind": self.kind,
            "fix": self.fix,
            "notes": [note.to_json() for note in self.notes],
        }


class UsageError(Error):
    """A wrong option rather than a wrong program."""


class CompilerWarning(UserWarning):
    """Something legal that is probably not what was meant."""

    def __init__(self, note: Note) -> None:
        super().__init__(str(note))
        self.note = note


class located:
    """Give `at` as the position of any error that is raised without one. A generator would be five times slower."""

    def __init__(self, at: Place) -> None:
        self.at = at

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Error):
            error.locate(self.at)


def warn(message: str, at: Place = None, kind: str | None = None) -> None:
    warnings.warn(CompilerWarning(Note(message, at, "warning", kind)), stacklevel=2)


def without_warnings() -> AbstractContextManager[object]:
    """For compiling on trial, where the real compile gives the same warnings."""
    return warnings.catch_warnings(action="ignore", category=CompilerWarning)


_remarks: ContextVar[list[Note] | None] = ContextVar("remarks", default=None)


def remark(message: str, at: Place = None) -> None:
    """Tell the user what the compiler decided, and why."""
    if (collected := _remarks.get()) is not None:
        collected.append(Note(message, at, "remark"))


@contextmanager
def collect_remarks() -> Generator[list[Note]]:
    token = _remarks.set(collected := list[Note]())
    try:
        yield collected
    finally:
        _remarks.reset(token)


def suggest(name: str, known: Iterable[str]) -> str:
    """A fix for a name that is not among the `known` ones."""
    by_folded = {candidate.lower(): candidate for candidate in known}
    if close := difflib.get_close_matches(name.lower(), by_folded, n=1):
        return f"did you mean '{by_folded[close[0]]}'?"
    return f"choose from {', '.join(by_folded.values())}"
