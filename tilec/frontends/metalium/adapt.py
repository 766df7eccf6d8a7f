"""Puts recorders into a preprocessed kernel. No file is edited, and every line keeps its number."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tilec.frontends.metalium import release

_MARKER = re.compile(r'^# (\d+) "((?:[^"\\\n]|\\.)*)".*\n', re.MULTILINE)
_TOKENS = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'|[][(){}]""")

_OWN_PROLOGUES = {
    "tilec_l1.h": {
        "l1_finish_stores": "return;",
        "l1_iota": 'return tilec::record("iota", {$0, axis}), tilec::forget();',
        "l1_flag_nans": 'return tilec::record("flag_nans", {$0, $1}), tilec::forget();',
    }
}
"""For the header that comes with tilec's own kernels, as `release.PROLOGUES` is for the vendor's."""


def is_helper(file: str) -> bool:
    """Whether the lines of `file` are of less use in a report than those that call them."""
    return release.is_library(file) or re.search(r"/kernel_lib/|/tilec_\w+\.h$", file) is not None


class Part(NamedTuple):
    """Consecutive lines of one file."""

    file: str
    line: int
    start: int
    stop: int


def parts_of(text: str) -> Iterator[Part]:
    markers = list(_MARKER.finditer(text))
    for marker, stop in zip(markers, [*(each.start() for each in markers[1:]), len(text)], strict=True):
        yield Part(marker[2], int(marker[1]), marker.end(), stop)


def closing(text: str, start: int) -> int:
    """The position of the bracket that closes the one at `start`."""
    depth = 0
    for token in _TOKENS.finditer(text, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth == 0:
            return token.start()
    return len(text) - 1


class Definition(NamedTuple):
    name: str
    parameters: list[str]
    body: int
    """Where its statements start."""


def definitions(text: str, pattern: str, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Definition]]:
    """The functions whose heads match `pattern`, which ends with their name, each with its file."""
    head, tail = re.compile(pattern + r"\s*\("), re.compile(r"\)(?:\s|const|noexcept|#.*\n)*\{")
    for part in parts_of(text):
        for match in head.finditer(text, part.start, part.stop) if wanted(part.file) else ():
            if opening := tail.match(text, end := closing(text, match.end() - 1)):
                yield part.file, Definition(match[1], _parameters(text[match.end() : end]), opening.end())


def _parameters(text: str) -> list[str]:
    """Their names; empty for one that has none."""
    text = _MARKER.sub("", text).replace("<<", "")
    while (plainer := re.sub(r"\([^()]*\)|<[^<>]*>|\[[^][]*\]|\{[^{}]*\}", "", text)) != text:
        text = plainer
    names = (
        re.search(r"(?<=[\s*&.])(?<!::)\w+$", each.partition("=")[0].strip()) for each in text.split(",")
    )
    return [name[0] if name else "" for name in names] if text.strip() else []


def edited(text: str, edits: list[tuple[int, int, str]]) -> str:
    """With each range, of which none overlap, replaced."""
    pieces, done = list[str](), 0
    for start, stop, new in sorted(edits):
        pieces += text[done:start], new
        done = stop
    return "".join(pieces) + text[done:]


def _insertions(text: str, header: str, prologues: dict[str, str]) -> Iterator[tuple[int, int, str]]:
    pattern = rf"(?:(?<=\w )|(?<=::))({'|'.join(prologues)})"
    for _, found in definitions(text, pattern, lambda file: file.endswith(f"/{header}") and is_helper(file)):
        pieces = re.split(r"\$(\d)", prologues[found.name])
        pieces[1::2] = (found.parameters[int(number)] for number in pieces[1::2])
        yield found.body, found.body, "".join(pieces)


def with_prologues(text: str) -> str:
    headers = release.PROLOGUES | _OWN_PROLOGUES
    edits = [edit for header, prologues in headers.items() for edit in _insertions(text, header, prologues)]
    text = edited(text, edits)
    for pattern, replacement in release.REWRITES.items():
        text = re.sub(pattern, replacement, text)
    return text
