"""Reading text as people save it, and writing files whole or not at all."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from charset_normalizer import from_bytes

from tilec.support.diagnostics import Error, Position

STDIN = Path("-")

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
"""What editors and shells save source in. Among all encodings, short files would be misread."""


def display_name(path: Path) -> str:
    return "<stdin>" if path == STDIN else str(path)


def is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def is_model(path: Path) -> bool:
    """Whether it is named as `torch.export.save` names one."""
    return path.suffix.lower() == ".pt2"


def read_text(path: Path, max_bytes: int = sys.maxsize - 1) -> str:
    """The text of a file, or of standard input for `-`, with plain newlines."""
    at = Position(display_name(path))
    try:
        if path.is_file():
            check_size(path.stat().st_size, max_bytes, at)
        with sys.stdin.buffer if path == STDIN else path.open("rb") as stream:
            data = bytearray()
            while len(data) <= max_bytes and (piece := stream.read(1 << 20)):
                data += piece
    except OSError as error:
        raise Error(f"cannot read this file: {error.strerror}", at, fix="check the path") from None
    check_size(len(data), max_bytes, at)
    # Source has far more punctuation than the prose that the library's default threshold and ranking expect.
    readings = from_bytes(data, threshold=2, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    text = min(readings, key=lambda each: each.encoding != "utf_8" or "\0" in str(each), default=None)
    if text is None or "\0" in str(text):
        raise Error(
            "this is a binary file, not source text", at, fix="give MLIR or Block text, saved as UTF-8"
        )
    return plain_text(str(text))


def plain_text(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def check_size(size: int, max_bytes: int, at: Position) -> None:
    if size > max_bytes:
        raise Error(
            f"this source is larger than the limit of {max_bytes:,} bytes",
            at,
            fix="raise the limit with --max-source",
        )


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write every file, or leave them all as they were."""
    staged: dict[Path, Path] = {}
    path = Path()
    try:
        for path, content in contents.items():
            data = content.encode() if isinstance(content, str) else content
            if path.exists() and not path.is_file():  # a device or pipe cannot be replaced
                path.write_bytes(data)
                continue
            real = path.resolve()
            real.parent.mkdir(parents=True, exist_ok=True)
            staged[real] = real.with_name(f".{real.name}.{os.getpid()}.partial")
            staged[real].write_bytes(data)
        for path, partial in staged.items():
            partial.replace(path)
    except OSError as error:
        raise Error(f"cannot write this file: {error.strerror}", Position(str(path))) from None
    finally:
        for partial in staged.values():
            partial.unlink(missing_ok=True)
