"""Lets a compute kernel's own files see all three threads at once, where they ask which one they are built for.

The vendor's headers must go on seeing none, so each that such a file includes gets a shim which hides the macros.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from tilec.frontends.metalium import release
from tilec.frontends.metalium.adapt import parts_of

_MACROS = [f"{prefix}_{thread}" for prefix in ("TRISC", "UCK_CHLKC") for thread in ("UNPACK", "MATH", "PACK")]
_THREAD = rf"\b(?:{'|'.join(_MACROS)})\b"
_CONDITIONAL = re.compile(r"^[ \t]*#\s*(if|el|endif)((?:.*\\\n)*.*)", re.MULTILINE)
_CALL = re.compile(r"(?m)(?:^|[{;])\s*(?!static_assert|return)[\w:.]+\s*(?:<[^;]*>)?\([^;{]*\)\s*;")


def own_sources(text: str) -> dict[str, str]:
    """The files of a preprocessed kernel that are not the API's, if any of them asks for its thread."""
    files = {part.file for part in parts_of(text)}
    own = [file for file in sorted(files) if file.startswith("/") and not release.is_library(file)]
    sources = {file: Path(file).read_text(errors="replace") for file in own}
    asks = any(
        re.search(_THREAD, it[2]) for source in sources.values() for it in _CONDITIONAL.finditer(source)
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


def hidden_calls(sources: dict[str, str]) -> Iterator[tuple[str, int]]:
    """The file and line of each branch that makes a call, and that the macros of other threads turn off."""
    for file, source in sources.items():
        asked: list[bool] = []
        opened: list[int | None] = []
        for directive in _CONDITIONAL.finditer(source):
            kind, condition = directive.groups()
            is_after = False
            if kind != "if" and opened:
                start, is_after = opened.pop(), asked.pop()
                if start is not None and _CALL.search(re.sub(r"//.*", "", source[start : directive.start()])):
                    yield file, source.count("\n", 0, start) + 1
            if kind != "endif":
                is_negated = re.search(rf"(?:^ndef|!\s*defined)[\s(]*{_THREAD}", condition)
                asked.append(is_after or bool(re.search(_THREAD, condition)))
                opened.append(directive.end() if is_after or is_negated else None)
