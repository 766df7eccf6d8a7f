"""Going on after a fault: to find the others as well, or because the user allows its kind."""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Hashable
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from tilec.support.diagnostics import Error, Note, Place, Position, position_of, warn

_handler: ContextVar[Callable[[Error], None] | None] = ContextVar("handler", default=None)


def report(error: Error) -> None:
    """Raise a fault that a rule can recover from. If this returns, the rule must go on as best it can."""
    if (handler := _handler.get()) is None:
        raise error
    handler(error)


@contextmanager
def reporting_to(handler: Callable[[Error], None] | None) -> Generator[None]:
    token = _handler.set(handler)
    try:
        yield
    finally:
        _handler.reset(token)


class Allowance(NamedTuple):
    """The faults that are only warnings: some kinds anywhere, and some at one position."""

    kinds: Collection[str] = ()
    places: Collection[tuple[str, Position | None]] = ()

    def covers(self, error: Error | Note) -> bool:
        return error.kind in self.kinds or (error.kind, error.position) in self.places


class Findings:
    """The distinct faults of a program: one of each kind at each position. One that is `allowed` is a warning."""

    def __init__(self, allowed: Allowance) -> None:
        self.allowed = allowed
        self._errors: dict[Hashable, Error] = {}
        self._warned: set[Hashable] = set()
        self._left: list[tuple[str, Place, str | None]] = []
        self.doubts = 0
        """How often it has been given something to warn of, now or later. Repeats count."""

    def __len__(self) -> int:
        return len(self._errors)

    @property
    def errors(self) -> list[Error]:
        return list(self._errors.values())

    def apart(self) -> Findings:
        """One for a trial, which starts with no errors and repeats no warning."""
        other = Findings(self.allowed)
        other._warned = self._warned
        return other

    def add(self, error: Error) -> None:
        if self.allowed.covers(error):
            self.warn(error.message, error.position, error.kind)
        else:
            self._errors.setdefault((error.kind, error.position), error)

    @contextmanager
    def going_on(self, handler: Callable[[Error], None] | None = None) -> Generator[None]:
        """Give an error that ends the block to `handler`, or else add it."""
        try:
            yield
        except Error as error:
            (handler or self.add)(error)

    def stop_at(self, error: Error) -> None:
        """Add a fault that a check cannot go on after."""
        self.add(error)
        if self.allowed.covers(error):
            self.warn(
                "the proof stops at this fault, so others may lie behind it", error.position, "unproved"
            )

    def tolerate(self, error: Error) -> None:
        """Raise `error`, unless it is allowed."""
        if not self.allowed.covers(error):
            raise error
        self.add(error)

    def warn(self, message: str, at: Place, kind: str | None) -> None:
        self.doubts += 1
        if (key := (kind, position_of(at))) not in self._warned:
            self._warned.add(key)
            warn(message, at, kind)

    def leave(self, message: str, at: Place, kind: str | None) -> None:
        """Note what only a run can tell. An error may be its cause, so it is a warning only if there is none."""
        self.doubts += 1
        self._left.append((f"only a run can tell whether {message}", at, kind))

    def conclude(self) -> None:
        """Raise the first error, if there is one, with the rest as its `others`."""
        if self._errors:
            first, *first.others = self._errors.values()
            raise first
        for left in self._left:
            self.warn(*left)
