"""The host's C++ compiler, and the cache of what it has built."""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tilec.support.diagnostics import Error

RUNTIME = Path(__file__).parent / "runtime"


class BuildError(Error):
    """Its message is the compiler's output."""


@cache
def _command(name: str) -> tuple[list[str], str]:
    """The compiler's words, and its version."""
    command = shlex.split(name)
    if not (command and shutil.which(command[0])):
        raise Error(
            f"capturing needs a C++ compiler, but there is no {name}",
            fix="install g++ 12 or later, or name it in CXX",
        )
    return command, subprocess.run([*command, "--version"], capture_output=True, text=True).stdout


def compiler() -> tuple[list[str], str]:
    return _command(os.environ.get("CXX") or "g++")


def run_compiler(*arguments: str | Path, text: str = "", folder: Path | None = None) -> str:
    done = subprocess.run(
        [*compiler()[0], "-std=c++20", "-w", *arguments],
        input=text,
        cwd=folder,
        env=os.environ | {"LC_ALL": "C"},
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
    )
    if done.returncode:
        raise BuildError(done.stderr)
    return done.stdout


def cached(build: Callable[[Path], object], *inputs: str) -> Path:
    """The file that `build` writes at the path it is given, which depends only on `inputs` and the compiler."""
    key = hashlib.sha256("\0".join((compiler()[1], *inputs)).encode(errors="surrogateescape")).hexdigest()
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "tilec"
    if not (path := folder / key[:32]).exists():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            scratch = TemporaryDirectory(dir=folder)
        except OSError as error:
            message = f"cannot keep builds in {folder}: {error.strerror}"
            raise Error(message, fix="set XDG_CACHE_HOME to a folder that you can write to") from None
        with scratch:
            build(partial := Path(scratch.name, "built"))
            partial.replace(path)
    return path
