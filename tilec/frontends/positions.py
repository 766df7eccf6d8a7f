"""Where in the user's Python a traced op or a fault comes from."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

from tilec.support.diagnostics import Position


def _is_users(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] not in (
        "tilec",
        "numpy",
        "torch",
        "contextlib",
        "importlib",
        "inspect",
        "xdsl",
    )


@lru_cache(maxsize=256)
def _positions(code: CodeType) -> list[tuple[int | None, ...]]:
    """Python decodes them from the start each time, which is quadratic over a long function."""
    return list(code.co_positions())


def _position(frame: FrameType, instruction: int) -> Position:
    line, _, column, _ = _positions(frame.f_code)[instruction // 2]
    return Position(frame.f_code.co_filename, line or frame.f_lineno, (column or 0) + 1)


def current_position() -> Position | None:
    """The expression that the user's code is evaluating."""
    frame = inspect.currentframe()
    while frame is not None and not _is_users(frame):
        frame = frame.f_back
    return None if frame is None else _position(frame, frame.f_lasti)


def position_of_fault(error: BaseException) -> Position | None:
    """The user's innermost expression that `error` passed through."""
    position, entry = None, error.__traceback__
    while entry is not None:
        if _is_users(entry.tb_frame):
            position = _position(entry.tb_frame, entry.tb_lasti)
        entry = entry.tb_next
    return position


def position_of_function(function: Callable[..., Any]) -> Position | None:
    function = inspect.unwrap(function)
    if not inspect.isfunction(function) or function.__module__ == "tilec.api.composites":
        return current_position()
    return Position(function.__code__.co_filename, function.__code__.co_firstlineno, 1)
