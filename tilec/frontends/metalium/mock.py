"""Runs a ttnn script on a mock device, and describes its launches."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tilec.dialects.tensix import Core
from tilec.frontends.metalium import release
from tilec.frontends.metalium.compiler import RUNTIME, BuildError, cached, run_compiler
from tilec.frontends.metalium.launches import Kernel, Launch, Tensor
from tilec.frontends.metalium.tensors import can_be_table
from tilec.support.diagnostics import Error, Position
from tilec.support.files import read_text

_Key = tuple[bool, int]

_FIND_TTNN = """import importlib.metadata, importlib.util
print(importlib.metadata.version("ttnn"), importlib.util.find_spec("ttnn").submodule_search_locations[0])"""


def launches_of(
    script: Path, arguments: Sequence[str], chip: str, fixes_integers: bool = False
) -> list[Launch]:
    """The tables that an op uploads for itself are constants. With `fixes_integers`, so are those of the script."""
    read_text(script)
    python = os.environ.get("TILEC_TTNN_PYTHON", "").split(os.pathsep)[0] or sys.executable
    root, mock = _find_ttnn(python), release.MOCKS[chip]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (cluster := folder / "cluster.yaml").write_text(mock.cluster)
        settings = {
            "TT_METAL_MOCK_CLUSTER_DESC_PATH": str(cluster),
            "TT_METAL_CACHE": scratch,
            "TT_METAL_LOGS_PATH": scratch,
            "TT_METAL_INSPECTOR": "0",
            "TT_METAL_INSPECTOR_RPC": "0",
            "TT_LOGGER_LEVEL": "off",
            "LOGURU_LEVEL": "ERROR",
            "TILEC_STAND_IN_BINARY": str(min(root.glob("tt_metal/pre-compiled/*/ncrisc/ncrisc.elf"))),
        }
        (log := folder / "log").touch()
        command = [python, RUNTIME / "recorder.py", _library(root), log, script, *arguments]
        environment = os.environ | {"TILEC_MOCK_ENVIRONMENT": json.dumps(settings)}
        status = subprocess.run(command, env=environment, stdout=2).returncode
        with log.open() as lines:
            launches = list(
                _read_log(map(json.loads, lines), folder, mock, script, _Allocations(fixes_integers))
            )
    if status:
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        raise Error(f"this script {how}", Position(str(script)), fix=_NO_DATA)
    if not launches:
        raise Error("this script launches no kernel", Position(str(script)), fix="call a ttnn op on a device")
    return launches


_NO_DATA = "a mock device is one chip and computes nothing, so make the script run whatever its tensors hold"


def _find_ttnn(python: str) -> Path:
    fix = f"set TILEC_TTNN_PYTHON to a Python that has ttnn {release.VERSION}"
    try:
        found = subprocess.run([python, "-c", _FIND_TTNN], capture_output=True, text=True)
    except OSError as error:
        raise Error(f"cannot run {python}: {error.strerror}", fix=fix) from None
    if found.returncode or not found.stdout:
        raise Error(f"{python} has no ttnn", fix=fix)
    version, _, root = found.stdout.splitlines()[-1].partition(" ")
    if version != release.VERSION:
        raise Error(f"{python} has ttnn {version}, but capturing works with {release.VERSION} only", fix=fix)
    return Path(root)


def _library(root: Path) -> Path:
    source, folder = RUNTIME / "mock.cpp", root / "build/lib"
    flags = ("-shared", "-fPIC", source, folder / "libtt_metal.so", "-Xlinker", f"-rpath={folder}")
    try:
        return cached(lambda path: run_compiler(*flags, "-o", path), source.read_text(), str(root))
    except BuildError as error:
        message = f"the C++ compiler cannot build the mock device:\n{error.message.strip()}"
        raise Error(message, fix="use g++ 12 or later on x86-64 Linux") from None


class _Allocations:
    """The tensors on the device, by whether they are in DRAM and their address."""

    def __init__(self, fixes_integers: bool) -> None:
        self._fixes_integers = fixes_integers
        self.alive: dict[_Key, Tensor] = {}
        self.makers: dict[Tensor, list[Any]] = {}
        """The call that has made each, of those since the last launch."""
        self._uploads: dict[_Key, bytes] = {}

    def describe(self, key: _Key, text: str, caller: list[Any]) -> None:
        """A view of a tensor is described too, and changes nothing."""
        if key not in self.alive:
            self.alive[key] = tensor = release.read_tensor(text, *key)
            self.makers[tensor] = caller
            self._fill(key)

    def upload(self, key: _Key, data: bytes, op: str) -> None:
        """It may come before the description."""
        self._uploads[key] = data if self._fixes_integers or not re.fullmatch(release.UPLOADS, op) else b""
        self._fill(key)

    def _fill(self, key: _Key) -> None:
        if key in self.alive and key in self._uploads:
            tensor, data = self.alive[key], self._uploads.pop(key)
            self.alive[key] = replace(tensor, contents=data * can_be_table(tensor, len(data)))


def _read_log(
    entries: Iterable[list[Any]], folder: Path, mock: release.Mock, script: Path, tensors: _Allocations
) -> Iterator[Launch]:
    kernels, placed = dict[str, Kernel](), defaultdict[Kernel, list[Core]](list)
    writes = defaultdict[Core | None, dict[int, bytes]](dict)
    for entry in entries:
        match entry:
            case ["write", data, x, y, address]:
                writes[mock.core_at(x, y)][address] = bytes.fromhex(data)
            case ["tensor", text, in_dram, address, caller]:
                tensors.describe((bool(in_dram), address), text, caller)
            case ["upload", data, in_dram, address, op]:
                tensors.upload((bool(in_dram), address), bytes.fromhex(data), op)
            case ["free", _, in_dram, _, address]:
                tensors.alive.pop((bool(in_dram), address), None)
            case ["command", words, *_]:
                kernels |= _kernel(words.split("\0"), folder)
            case ["kernel", name, column, row, _]:
                placed[kernels[name]].append((row, column))
            case ["launch", op, file, line]:
                cores = sorted({core for each in placed.values() for core in each})
                sent = {core: release.read_launch(writes[core], mock) for core in cores}
                arguments = {
                    kernel: {core: sent[core][1][kernel.engine] for core in placed[kernel]}
                    for kernel in sorted(placed, key=lambda kernel: (placed[kernel], kernel.engine))
                }
                setups = {core: setup for core, (setup, _) in sent.items()}
                made = tuple(it for it, maker in tensors.makers.items() if op and maker == [op, file, line])
                yield Launch(
                    op, Position.of_line(file, line), setups, arguments, (*tensors.alive.values(),), made
                )
                for each in (tensors.makers, writes, placed):
                    each.clear()
            case ["error", message, line]:
                reason = f"this script fails with {message.partition('backtrace:')[0].strip()}"
                raise Error(reason, Position.of_line(str(script), line or 0), fix=f"mend it; {_NO_DATA}")
            case _:
                raise AssertionError(entry)


def _kernel(command: list[str], folder: Path) -> dict[str, Kernel]:
    """The kernel that the vendor's `command` would compile, by its full name."""
    defines = dict(re.findall(r"\0-D(\w+)=([^\0]*)", "\0".join(command)))
    if (processor := int(defines["PROCESSOR_INDEX"])) >= len(release.ENGINES):
        return {}  # the other two threads of a compute kernel
    name = defines["FULL_KERNEL_NAME"].strip('"')
    (files,) = (path for cache in folder.iterdir() if (path := cache / "kernels" / name).is_dir())
    source, generated = release.read_generated(files)
    flags = tuple(
        word for word in command if word.startswith(("-D", "-I")) and "FULL_KERNEL_NAME" not in word
    )
    return {name: Kernel(name.split("/")[0], source, release.ENGINES[processor], flags, generated)}
