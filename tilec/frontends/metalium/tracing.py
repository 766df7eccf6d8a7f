"""Runs a kernel that was built for the host, once for each core, and reads its events."""

from __future__ import annotations

import signal
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tilec.dialects.tensix import Core
from tilec.frontends.metalium import release
from tilec.frontends.metalium.adapt import is_helper
from tilec.frontends.metalium.launches import Arguments, Kernel, Launch
from tilec.support.diagnostics import Error, Position

MOST_WORDS, MOST_SECONDS = 1 << 24, 30
"""Of one kernel on one core, after which it counts as running away. An event takes a few words."""


@dataclass(frozen=True, eq=False)
class Site:
    """A call stack at which events happen."""

    label: str
    signature: str
    """Of a compute call, with its template arguments."""
    arity: int
    parent: int
    """The site of the compute call that it is part of, or 0."""
    lines: tuple[Position, ...]
    """Those that are not the API's, from the innermost."""

    @property
    def position(self) -> Position:
        return self.lines[0]


Event = tuple[Site, list[int]]


@dataclass(frozen=True)
class Traces:
    sites: dict[int, Site]
    words: dict[Core, bytes]

    def events(self, core: Core) -> Iterator[Event]:
        words, at, sites = memoryview(self.words[core]).cast("I").tolist(), 0, self.sites
        while at < len(words):
            site = sites[words[at]]
            yield site, words[at + 1 : (at := at + 1 + site.arity)]


def trace(binary: Path, kernel: Kernel, launch: Launch, mock: release.Mock, tables: bytes) -> Traces:
    cores = launch.kernels[kernel]
    setups = b"".join(_packed(core, launch, arguments, mock) for core, arguments in cores.items())
    done = subprocess.run(
        [binary, str(MOST_WORDS), str(MOST_SECONDS)], input=tables + setups, capture_output=True
    )
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip() or f"status {done.returncode}"
        raise Error(
            f"the tracer of kernel {kernel.name} fails: {reason}", Position(kernel.source), fix=_KEEP_GOING
        )
    words, at = dict[Core, bytes](), 0
    for core in cores:
        if (length := int.from_bytes(done.stdout[at : at + 4], "little", signed=True)) >= 0:
            words[core] = done.stdout[at + 4 : (at := at + 4 + 4 * length)]
    traces = Traces(_sites(done.stdout[at + 4 :].decode(), binary, kernel), words)
    site, values = next(traces.events(core := [*words][-1]), (None, []))
    if site and site.label in ("crash", "runaway"):
        raise _failure(site, values[0], f"kernel {kernel.name} on core {list(core)}")
    return traces


_KEEP_GOING = "pass --keep-going to leave this kernel unproved"


def _failure(site: Site, cause: int, who: str) -> Error:
    if site.label == "crash":
        what = {
            signal.SIGFPE: "divides by zero",
            signal.SIGSEGV: "touches an address that is not in L1, or overflows its stack",
        }
        message = f"{who} crashes: it {what.get(signal.Signals(cause), f'gets {signal.Signals(cause).name}')}"
        return Error(message, site.position, fix=f"check its arguments; or {_KEEP_GOING}")
    limit = f"{MOST_SECONDS} seconds" if cause else "millions of events"
    fix = f"check this loop's condition and the arguments behind it; or {_KEEP_GOING}"
    return Error(f"{who} runs away: it has not ended after {limit}", site.position, fix=fix)


def _packed(core: Core, launch: Launch, arguments: Arguments, mock: release.Mock) -> bytes:
    """A `tilec::Core`."""
    buffers = np.zeros((64, 4), np.uint32)
    for index, buffer in launch.cores[core].buffers.items():
        buffers[index] = buffer
    parts = (
        ((*core, len(mock.ys), len(mock.xs)), 4),
        (mock.xs, 16),
        (mock.ys, 16),
        (buffers, 256),
        ((*map(len, arguments),), 2),
        (arguments.own, 4096),
        (arguments.common, 4096),
    )
    return b"".join(np.array(words, np.uint32).tobytes().ljust(4 * size, b"\0") for words, size in parts)


def _sites(text: str, binary: Path, kernel: Kernel) -> dict[int, Site]:
    rows = [line.split("\t") for line in text.splitlines()]
    lines = _lines({address for *_, stack in rows for address in stack.split()}, binary)

    def own_lines(stack: str) -> tuple[Position, ...]:
        found = tuple(line for address in stack.split() for line in lines[int(address, 16)])
        return found or (Position(kernel.source),)

    return {
        int(number): Site(label, signature, int(arity), int(parent), own_lines(stack))
        for number, parent, arity, label, signature, stack in rows
    }


def _lines(addresses: set[str], binary: Path) -> Mapping[int, list[Position]]:
    """The kernel's own lines at each address, the innermost of inlined calls first."""
    command, lines, address = (
        ["addr2line", "-a", "-i", "-e", binary],
        defaultdict[int, list[Position]](list),
        0,
    )
    output = subprocess.run(command, input="\n".join(addresses), capture_output=True, text=True).stdout
    for text in output.splitlines():
        file, _, line = text.partition(" (discriminator")[0].rpartition(":")
        if not file:
            address = int(line, 16)
        elif line.isdigit() and not is_helper(file):
            lines[address] += [at] if (at := Position.of_line(file, int(line))).text else []
    return lines
