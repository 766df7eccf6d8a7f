"""Makes one sequential program of a compute kernel, which the vendor builds once for each of three threads.

It is built for none of them, so the compute API's functions are empty but for a recorder. What a kernel gives to one
thread alone, as in `PACK(...)`, runs if it can, with a recorder for each routine that is missing.
"""

from __future__ import annotations

import json
import re
from collections.abc import Container

from tilec.frontends.metalium import release
from tilec.frontends.metalium.adapt import Definition, closing, definitions, edited, parts_of

_API_HEAD = r"(?<!constexpr )(?<=always_inline\)\)) +(?!constexpr)\w+\s+(\w+)"
_VECTOR_CODE = re.compile(r"\b(sfpi|sfpu)::|\bSFPU_\w+_CALL")
_SECTION = re.compile(r"\b(MATH|PACK|UNPACK)\s*\(")
_CALL = re.compile(r"(?<![\w.>:])(?:\w*::)*([A-Za-z_]\w*)\s*(<[^;(){}]*>)?\s*\(\s*(\)?)")
_NAME = re.compile(r"\b[A-Za-z_]\w*")
_QUEUES = {
    "llk_wait_for_free_tiles": '"reserve_back", $, true, true',
    "llk_push_tiles": '"push_back", $, true, false',
    "llk_wait_tiles": '"wait_front", $, false, true',
    "llk_pop_tiles": '"pop_front", $, false, false',
}


def keeping_sections(text: str) -> str:
    """Text whose macros are yet to be expanded, without the three that would drop a thread's code.

    Those that issue one instruction record it.
    """
    instruction = f"(word) tilec::routine({_label('instruction', [], [])}, unsigned(word))"
    text = re.sub(r"(?m)^(#\s*define TTI?_INSN)\(.*$", lambda match: match[1] + instruction, text)
    return re.sub(r"(?m)^#\s*define (MATH|PACK|UNPACK)\(.*$", "", text)


def with_recorders(text: str, failed: Container[tuple[str, int]]) -> str:
    """`failed` has the lines that did not compile. A section with one is recorded as mere text."""
    text, edits = _without_low_level(text), list[tuple[int, int, str]]()
    recorded = set[int]()
    for _, found in definitions(text, _API_HEAD, release.is_compute_api):
        body = text[found.body : closing(text, found.body - 1)]
        recorded.update(found.body + each.start() for each in _SECTION.finditer(body))
        sections = [
            _flat(body[each.start() : closing(body, each.end() - 1) + 1]) for each in _SECTION.finditer(body)
        ]
        edits.append((found.body, found.body, _recorder(found, sections)))
    sections = list(_sections(text))
    declared = set(_NAME.findall(edited(text, [(start, stop, "") for _, _, start, stop in sections])))
    for file, line, start, stop in sections:
        thread, _, body = text[start : stop - 1].partition("(")
        lines = range(line, line + body.count("\n") + 1)
        if queue := re.fullmatch(rf"\(?({'|'.join(_QUEUES)})(?:<.*>)?\((.*?)\)\)?", _flat(body)):
            new = f"tilec::queue({_QUEUES[queue[1]].replace('$', queue[2])})"
        elif start in recorded or body.startswith("[["):
            new = ""
        elif release.is_compute_api(file) or any((file, each) in failed for each in lines):
            new = f'({{ tilec::Call({_label(thread.strip(), [], [_flat(body)])}, "", {{}}); }})'
        else:
            runs = _CALL.sub(lambda call: call[0] if call[1] in declared else _routine(call), body)
            runs += release.RECORD_POINTERS * bool(re.search(release.MOVES_POINTER, body))
            new = f'({{ tilec::Call tilec_section({_label(thread.strip(), [], [])}, "", {{}}); {runs}; }})'
        ends = "" if not new or re.match(r"\s*[;,)]", text[stop : stop + 80]) else ";"
        kept = "" if body.count("\n") == new.count("\n") else _line_breaks(body)
        edits.append((start, stop, new + kept + ends))
    return edited(text, edits)


def _without_low_level(text: str) -> str:
    """Outside sections too, a kernel's own function may be written for the vector unit, or call a missing routine."""
    edits, sections = (
        list[tuple[int, int, str]](),
        [range(start, stop) for _, _, start, stop in _sections(text)],
    )
    is_own = lambda file: not release.is_library(file)  # noqa: E731
    for _, found in definitions(text, r"\bvoid\s+(\w+)", is_own):
        end = closing(text, found.body - 1)
        uses = (match.start() for match in _VECTOR_CODE.finditer(text, found.body, end))
        if any(all(at not in section for section in sections) for at in uses):
            body = text[found.body : end]
            edits.append((found.body, end, _recorder(found, [_flat(body)]) + _line_breaks(body)))
    text, edits = edited(text, edits), []
    sections = [range(start, stop) for _, _, start, stop in _sections(text)]
    for part in (part for part in parts_of(text) if is_own(part.file)):
        for call in _CALL.finditer(text, part.start, part.stop):
            is_statement = text[max(call.start() - 200, 0) : call.start()].rstrip().endswith(tuple(";{}"))
            if call[1].startswith("llk_") and is_statement and all(call.start() not in it for it in sections):
                edits.append((*call.span(), _routine(call)))
    return edited(text, edits)


def _recorder(function: Definition, sections: list[str]) -> str:
    label = _label(function.name, function.parameters, sections)
    words = ", ".join(f"tilec::word({name or 0})" for name in function.parameters)
    return f"tilec::Call tilec_call({label}, __PRETTY_FUNCTION__, {{{words}}});"


def _line_breaks(text: str) -> str:
    return "".join(re.findall(r"\n(?:# \d.*(?=\n))?", text))


def _sections(text: str) -> list[tuple[str, int, int, int]]:
    """The file, first line, start and end of each outermost one."""
    found, done = list[tuple[str, int, int, int]](), 0
    for part in parts_of(text):
        for match in _SECTION.finditer(text, part.start, part.stop):
            if match.start() >= done:
                done = closing(text, match.end() - 1) + 1
                found.append(
                    (part.file, part.line + text.count("\n", part.start, match.start()), match.start(), done)
                )
    return found


def _routine(call: re.Match[str]) -> str:
    gap = "\n" * call[0].count("\n")
    return f"tilec::routine{_flat(call[2] or '')}{gap}({_label(call[1], [], [])}{call[3] or ', '}"


def _flat(text: str) -> str:
    return " ".join(re.sub(r"(?m)^#.*$", "", text).split())


def _label(name: str, parameters: list[str], sections: list[str]) -> str:
    return json.dumps(json.dumps([name, parameters, sections]))
