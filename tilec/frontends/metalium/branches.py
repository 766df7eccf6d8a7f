"""Lets a compute kernel's own files see all three threads at once, where they ask which one they are built for.

The vendor's headers must go on seeing none, so each that such a file includes gets a shim which hides the macros.
"""

from __future__ import annotations

import linecache
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tilec.frontends.metalium import release
from tilec.frontends.metalium.adapt import edited, parts_of
from tilec.support.diagnostics import Position

_THREADS = ("UNPACK", "MATH", "PACK")
_MACROS = [f"{prefix}_{thread}" for prefix in ("TRISC", "UCK_CHLKC") for thread in _THREADS]
_THREAD = rf"\b(?:{'|'.join(_MACROS)})\b"
_BY_NUMBER = r"\bCOMPILE_FOR_TRISC\s*[=!<>]"
_CONDITIONAL = re.compile(r"^[ \t]*#\s*(if|el|endif)((?:.*\\\n)*.*)", re.MULTILINE)
_DEFINITION = re.compile(r"(?m)^(namespace|template|inline|sfpi_inline)\b")
_CALL = r"(?m)(?:^|[{;])\s*(?!static_assert|return)[\w:.]+\s*(?:<[^;]*>)?\([^;{]*\)\s*;"
_EFFECT = rf"{_CALL}|\b(return|break|continue|goto)\b|\+\+|(?<![=!<>])=(?!=)[^;{{]*;"


def own_sources(text: str) -> dict[str, str]:
    """The files of a preprocessed kernel that are not the API's, if any of them asks for its thread."""
    files = {part.file for part in parts_of(text)}
    own = [file for file in sorted(files) if file.startswith("/") and not release.is_library(file)]
    sources = {file: Path(file).read_text(errors="replace") for file in own}
    asks = any(
        re.search(f"{_THREAD}|{_BY_NUMBER}", it[2])
        for source in sources.values()
        for it in _CONDITIONAL.finditer(source)
    )
    return sources if asks else {}


def for_all_threads(text: str, sources: dict[str, str], entry: str) -> dict[str, str]:
    """The shims and a new `entry.h`, by name. A header that only single threads include is left empty."""
    included = {part.file for part in parts_of(text)}
    hide = "".join(f'#pragma push_macro("{macro}")\n#undef {macro}\n' for macro in _MACROS)
    show = "".join(f'#pragma pop_macro("{macro}")\n' for macro in _MACROS)
    files: dict[str, str] = {}
    for source in (entry, *sources.values()):
        for name in re.findall(r'(?m)^\s*#\s*include\s*["<]([^./">][^">]*\.\w+)[">]', source):
            found = [file for file in included if f"/{file}".endswith(f"/{name}")]
            if ".." not in name and all(map(release.is_vendors, found)):
                files[name] = f"{hide}#include_next <{name}>\n{show}" if found else ""
    return files | {"entry.h": "".join(f"#define {macro} 1\n" for macro in _MACROS) + entry}


class _Branch(NamedTuple):
    """One arm of a conditional that asks for a thread."""

    file: str
    lines: range
    text: str
    is_hidden: bool
    """Whether the macros of other threads turn it off."""
    is_alone: bool
    threads: set[str]


def _branches(sources: dict[str, str]) -> Iterator[_Branch]:
    for file, source in sources.items():
        groups: list[list[re.Match[str]]] = []
        for directive in _CONDITIONAL.finditer(source):
            groups += [[]] if directive[1] == "if" or not groups else []
            groups[-1].append(directive)
            if directive[1] != "endif":
                continue
            group, has_asked, left = groups.pop(), False, set(_THREADS)
            for start, stop in pairwise(group):
                if not left:  # The other arms are for data-movement kernels.
                    break
                is_hidden = has_asked or bool(re.search(rf"(?:^ndef|!\s*defined)[\s(]*{_THREAD}", start[2]))
                is_hidden |= bool(re.search(_BY_NUMBER, start[2]))
                if has_asked := is_hidden or bool(re.search(_THREAD, start[2])):
                    lines = range(*(source.count("\n", 0, each.end()) + 1 for each in (start, stop)))
                    text = re.sub(r"//.*", "", source[start.end() : stop.start()])
                    threads = {macro.rpartition("_")[2] for macro in re.findall(_THREAD, start[2])}
                    yield _Branch(file, lines, text, is_hidden, len(group) == 2, threads)
                    left -= set() if re.search("&&|!|^ndef", start[2]) else threads


def threads_at(positions: Iterable[Position]) -> Iterator[set[str]]:
    """Those that each branch around these lines is built for."""
    for at in positions:
        branches = _branches_of(at.file, "".join(linecache.getlines(at.file)))
        yield from (each.threads for each in branches if at.line in each.lines and not each.is_hidden)


@lru_cache(maxsize=64)
def _branches_of(file: str, source: str) -> list[_Branch]:
    return list(_branches({file: source}))


def lost_branch(sources: dict[str, str]) -> Position | None:
    """The first that has an effect, which one trace of all the threads would miss.

    The release's own kernels give constants that differ by thread, but only to skip what that thread need not set.
    """
    hidden = (each for each in _branches(sources) if each.is_hidden)
    lost = (it for it in hidden if re.search(_CALL if release.is_shipped(it.file) else _EFFECT, it.text))
    return next((Position.of_line(each.file, each.lines.start) for each in lost), None)


def without_sfpi(text: str, sources: dict[str, str]) -> str:
    """Blanks one thread's definitions in the vector unit's own language. A call of one is then an unknown routine."""
    blanked = [
        it for it in _branches(sources) if it.is_alone and "sfpi" in it.text and _DEFINITION.search(it.text)
    ]
    edits: list[tuple[int, int, str]] = []
    for part in parts_of(text):
        if ranges := [each.lines for each in blanked if each.file == part.file]:
            lines = enumerate(text[part.start : part.stop].split("\n"), part.line)
            kept = ("" if any(number in each for each in ranges) else line for number, line in lines)
            edits.append((part.start, part.stop, "\n".join(kept)))
    return edited(text, edits)
