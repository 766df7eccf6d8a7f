"""Runs a ttnn script and logs what `mock.cpp` reports: python recorder.py LIBRARY LOG SCRIPT [ARGUMENTS...].

It runs under the Python that has ttnn, which need not have tilec.
"""

import ctypes
import importlib
import json
import os
import runpy
import sys
import threading
import traceback
from pathlib import Path
from types import FrameType
from typing import Any

_LARGEST_UPLOAD = 1 << 20
"""Only a table's bytes are of use."""
_WORD = ctypes.c_size_t
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p, _WORD, _WORD, _WORD, _WORD)


def _caller() -> tuple[str, str, int]:
    """The ttnn op that is running, and the file and line that called it."""
    op, frame = "", sys._current_frames()[threading.main_thread().ident or 0]  # pyright: ignore[reportPrivateUsage]

    def is_users(frame: FrameType) -> bool:
        package = str(frame.f_globals.get("__name__")).split(".")[0]
        return frame.f_code.co_filename != __file__ and package != "ttnn"

    while frame.f_back and not is_users(frame):
        op, frame = getattr(frame.f_locals.get("self"), "python_fully_qualified_name", op), frame.f_back
    return op, frame.f_code.co_filename, frame.f_lineno


def _without_traces() -> None:
    """A mock device cannot replay a trace. Its ops are launched once, where the script records them."""
    ttnn = importlib.import_module("ttnn")
    for name in ("begin_trace_capture", "end_trace_capture", "execute_trace", "release_trace"):
        setattr(ttnn, name, lambda *_, **__: 0)


def main(library: str, log_path: str, script: str, *arguments: str) -> None:
    # The launcher of a simulator sets these, and they would win over the mock device.
    for name in ("TT_METAL_SIMULATOR", "TT_METAL_SLOW_DISPATCH_MODE", "TT_METAL_DISABLE_SFPLOADMACRO"):
        os.environ.pop(name, None)
    os.environ.update(json.loads(os.environ["TILEC_MOCK_ENVIRONMENT"]))
    with Path(log_path).open("w", buffering=1) as log:

        def write(kind: str, *fields: object) -> None:
            log.write(json.dumps([kind, *fields]) + "\n")

        @_Callback
        def report(kind: bytes, data: int, size: int, x: int, y: int, address: int) -> None:
            if kind == b"launch":
                return write("launch", *_caller())
            content = ctypes.string_at(data, size if size <= _LARGEST_UPLOAD else 0)
            if kind == b"upload":
                return write("upload", content.hex(), x, address, _caller()[0])
            if kind == b"tensor":
                return write("tensor", content.decode(), x, address, _caller())
            return write(
                kind.decode(), content.hex() if kind == b"write" else os.fsdecode(content), x, y, address
            )

        def fail(failure: Any) -> None:
            """ctypes would only print it, and a launch would be lost."""
            if "callback" in str(failure.err_msg):
                write("error", f"an error in recording it: {failure.exc_value!r}", 0)

        sys.unraisablehook = fail
        mock = ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
        mock.tilec_report_to(report)
        sys.argv, sys.path[0] = [script, *arguments], str(Path(script).resolve().parent)
        try:
            _without_traces()
            runpy.run_path(script, run_name="__main__")
        except Exception as error:
            frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == script]
            line = frames[-1].lineno if frames else getattr(error, "lineno", 0)
            write("error", f"{type(error).__name__}: {error}", line)
        finally:
            mock.tilec_report_to(None)


if __name__ == "__main__":
    main(*sys.argv[1:])
