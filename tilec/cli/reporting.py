"""How both commands end: one message and an exit status, never a traceback."""

from __future__ import annotations

import errno
import os
import sys
import warnings
from collections.abc import Callable, Generator
from contextlib import contextmanager

from tilec.support.diagnostics import CompilerWarning, Error, Note, UsageError

_CANNOT_WRITE = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)
"""Files are written through `write_files`, which reports for itself, so these come from standard output."""


@contextmanager
def collect_warnings() -> Generator[list[Note]]:
    notes: list[Note] = []

    def collect(warning: Warning | str, *_: object) -> None:
        note = warning.note if isinstance(warning, CompilerWarning) else Note(str(warning), None, "warning")
        # A run finds an allowed fault again after the proof has.
        if not (note.kind and (note.kind, note.position) in ((it.kind, it.position) for it in notes)):
            notes.append(note)

    with warnings.catch_warnings():
        warnings.simplefilter("always", CompilerWarning)
        warnings.showwarning = collect  # pyright: ignore[reportAttributeAccessIssue]
        yield notes


def print_error(error: Error) -> None:
    print(error, file=sys.stderr)


def exit_status(command: Callable[[], int], report: Callable[[Error], None] = print_error) -> int:
    """Run a command. A faulty program or input gives 1 and wrong usage gives 2."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        try:
            return _reporting_errors(command, report)
        finally:
            print(end="", flush=True)
    except KeyboardInterrupt:
        return 130
    except OSError as cause:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails too
        if isinstance(cause, BrokenPipeError):
            return 141
        print_error(
            Error(f"cannot write the output: {cause.strerror}", fix="make room, or send it elsewhere")
        )
        return 1


def _reporting_errors(command: Callable[[], int], report: Callable[[Error], None]) -> int:
    try:
        return command()
    except Exception as cause:
        if os.environ.get("TILEC_TRACEBACK") or (isinstance(cause, OSError) and cause.errno in _CANNOT_WRITE):
            raise
        error = cause if isinstance(cause, Error) else _internal_error(cause)
        report(error)
        return 2 if isinstance(error, UsageError) else 1


def _internal_error(cause: Exception) -> Error:
    if isinstance(cause, MemoryError):
        return Error("this computer ran out of memory", fix="use smaller tensors")
    return Error(
        f"tilec failed with {type(cause).__name__}: {cause}",
        kind="internal",
        fix="this is a bug in tilec; TILEC_TRACEBACK=1 shows where",
    )
