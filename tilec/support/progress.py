"""A progress bar, which shows on a terminal once work takes a while."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from tilec.support.diagnostics import Place, position_of

_current: ContextVar[_Bar | None] = ContextVar("bar", default=None)


class _Bar:
    def __init__(self, title: str, patience: float, stack: ExitStack) -> None:
        self.title, self._due, self._stack = title, time.monotonic() + patience, stack
        self._fields: dict[str, Any] = {"completed": 0, "step": "", "layer": ""}
        self._display: Any = None

    def update(self, **fields: Any) -> None:
        self._fields |= fields
        if self._display is not None:
            self._display.update(self._display.task_ids[0], **fields)
        elif time.monotonic() >= self._due:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

            detail = TextColumn("{task.fields[step]} {task.fields[layer]}", markup=False)
            columns = self.title, BarColumn(20), TaskProgressColumn(), detail
            self._display = Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._display.add_task("", total=1.0, **self._fields)
            self._stack.enter_context(self._display)


@contextmanager
def progress_bar(title: str, patience: float = 1.0) -> Generator[Callable[[float], None]]:
    """Gives a function to call with the fraction done. Only the outermost bar shows, after `patience` seconds."""
    if _current.get() is not None or not (sys.stderr and sys.stderr.isatty()):
        yield lambda fraction: None
        return
    with ExitStack() as stack:
        stack.callback(_current.reset, _current.set(bar := _Bar(title, patience, stack)))
        bar.update()
        yield lambda fraction: bar.update(completed=fraction)


def show_step(title: str, step: str, fraction: float) -> None:
    """For the bar of that title, if it is the one that shows."""
    if (bar := _current.get()) is not None and bar.title == title:
        bar.update(step=step, completed=fraction, layer="")


def show_layer(place: Place) -> None:
    """Name the layer of a model that is being worked on."""
    if (bar := _current.get()) is not None and (position := position_of(place)) and position.layer:
        bar.update(layer=position.layer)
