"""Builds a kernel, as the vendor would, into a program for the host that traces it."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tilec.dialects.kernel import Engine
from tilec.frontends.metalium import adapt, branches, release, threads
from tilec.frontends.metalium.compiler import RUNTIME, BuildError, cached, run_compiler
from tilec.frontends.metalium.launches import Kernel
from tilec.support.diagnostics import Error, Note, Position

_FLAGS = """-O0 -g1 -fpermissive -fno-pie -fno-omit-frame-pointer -fno-builtin -ffunction-sections
-fsanitize=thread -fsanitize-coverage=trace-cmp""".split()  # noqa: SIM905
_STRING_FUNCTIONS = """#include <cstddef>
extern "C" void* memcpy(void*, const void*, size_t) noexcept asm("tilec_memmove");
extern "C" void* memmove(void*, const void*, size_t) noexcept asm("tilec_memmove");
extern "C" void* memset(void*, int, size_t) noexcept asm("tilec_memset");
extern "C" int memcmp(const void*, const void*, size_t) noexcept asm("tilec_memcmp");
#define __builtin_memcpy ::memcpy
#define __builtin_memmove ::memmove
#define __builtin_memset ::memset
#define __builtin_memcmp ::memcmp
"""
_UNSEEN = "bcmp bcopy bzero memchr qsort strcmp strcpy strlen strncmp strncpy"
"""The host's library would touch L1 with no hook, so a kernel that calls one of these must not link."""
_DIAGNOSTIC = re.compile(
    r"^(.+?):(\d+):(?:\d+:)? +(?:fatal |internal compiler )?(?:[Ee]rror: (.*)|.*)$", re.MULTILINE
)


def build(kernel: Kernel) -> Path:
    try:
        text = _included(kernel)
        own = [Path(module.__file__ or "").read_text() for module in (adapt, release, threads)]
        runtime = _runtime()
        return cached(lambda path: _compile(kernel, text, runtime, path), text, *own, *_FLAGS, runtime.name)
    except BuildError as error:
        raise _does_not_build(kernel, error.message) from None


def _runtime() -> Path:
    source, flags = (
        RUNTIME / "tracer.cpp",
        ("-O2", "-fno-pie", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"),
    )
    texts = source.read_text(), (RUNTIME / "tracer.h").read_text()
    return cached(lambda path: run_compiler(*flags, "-c", source, "-o", path), *texts, *flags)


def _included(kernel: Kernel) -> str:
    """The kernel with all that it includes, and its macros not yet expanded."""
    files, flags = release.unit_of(kernel)
    text = _preprocessed(files, flags)
    if kernel.engine is Engine.COMPUTE and (sources := branches.own_sources(text)):
        if at := branches.lost_branch(sources):
            message = (
                f"kernel {kernel.name} cannot be traced: this branch makes its threads do different things"
            )
            fix = "put its calls in UNPACK(...), MATH(...) or PACK(...); or pass --keep-going to leave it unproved"
            raise Error(message, at, fix=fix)
        text = _preprocessed(
            files | branches.for_all_threads(text, sources, files["entry.h"]), ["-I.", *flags]
        )
        return branches.without_sfpi(text, sources)
    return text


def _preprocessed(files: dict[str, str], flags: list[str]) -> str:
    with TemporaryDirectory() as folder:
        for name, text in (files | {path.name: path.read_text() for path in RUNTIME.glob("*.h")}).items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        text = f'{_STRING_FUNCTIONS}#include "tracer.h"\n#include "unit.h"\n#include "firmware.h"\n'
        arguments = "-E", "-fdirectives-only", "-fno-working-directory", *flags
        return run_compiler(*arguments, "-xc++", "-", text=text, folder=Path(folder))


def _compile(kernel: Kernel, text: str, runtime: Path, path: Path) -> None:
    expand = ("-E", "-fpreprocessed", "-fdirectives-only", "-xc++", "-")
    text = adapt.with_prologues(run_compiler(*expand, text=threads.keeping_sections(text)))
    failed = set[tuple[str, int]]()
    source = threads.with_recorders(text, failed) if kernel.engine is Engine.COMPUTE else text
    while True:
        try:
            return _link(cached(partial(_object, source), source, *_FLAGS), runtime, path)
        except BuildError as error:
            failed |= {(match[1], int(match[2])) for match in _DIAGNOSTIC.finditer(error.message)}
            if kernel.engine is not Engine.COMPUTE or source == (
                source := threads.with_recorders(text, failed)
            ):
                raise


def _object(source: str, path: Path) -> None:
    run_compiler(*_FLAGS, "-c", "-xc++-cpp-output", "-", "-o", path, text=source, folder=path.parent)


def _link(unit: Path, runtime: Path, path: Path) -> None:
    wraps = "".join(f",--wrap={name}" for name in _UNSEEN.split())
    run_compiler("-no-pie", f"-Wl,--gc-sections{wraps}", unit, runtime, "-o", path)


def _does_not_build(kernel: Kernel, output: str) -> Error:
    """The compiler's first error, at the kernel's own line if it names one."""
    found = list(_DIAGNOSTIC.finditer(output))
    first = next((match for match in found if match[3]), None)
    reason = (
        first[3]
        if first
        else next((line for line in output.splitlines() if "undefined" in line), output.strip())
    )
    places = [Position.of_line(match[1], int(match[2])) for match in ([first] if first else []) + found]
    at = next(
        (place for place in places if place.text and not release.is_vendors(place.file)),
        Position(kernel.source),
    )
    notes = (
        [Note("the compiler stops here", places[0])] if first and places[0] != at and places[0].text else []
    )
    fix = "mend it if the vendor's compiler refuses it too; or pass --keep-going to leave it unproved"
    return Error(f"kernel {kernel.name} does not build for the host: {reason}", at, fix=fix, notes=notes)
