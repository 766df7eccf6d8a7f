"""`// expected-error {{text}}` comments, as `mlir-opt --verify-diagnostics` reads them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tilec.support.diagnostics import Error, Note, Position, SourceName

_EXPECTATION = re.compile(
    r"//.*?(?P<word>expected-)(?P<severity>error|warning|remark|note)(?P<regex>-re)?"
    r"\s*(?:@(?P<where>[+-]\d+|above|below|unknown))?\s*\{\{(?P<text>.*)\}\}"
)


@dataclass(frozen=True)
class Expectation:
    severity: str
    line: int | None
    pattern: re.Pattern[str]
    written_at: Position

    def is_met_by(self, note: Note) -> bool:
        on_line = self.line is None or (note.position is not None and note.position.line == self.line)
        text = f"{note.message} [{note.kind}]" if note.kind else note.message
        return on_line and note.severity == self.severity and bool(self.pattern.search(text))


def _expectations(name: SourceName) -> list[Expectation]:
    matches = {at: match for at, line in enumerate(name.lines, 1) if (match := _EXPECTATION.search(line))}

    def line_meant(line: int, where: str | None) -> int | None:
        if where not in ("above", "below"):
            return None if where == "unknown" else line + int(where or 0)
        while (line := line + (1 if where == "below" else -1)) in matches:
            pass
        return line

    return [
        Expectation(
            match["severity"],
            line_meant(line, match["where"]),
            _pattern(match["text"], bool(match["regex"])),
            Position(name, line, match.start("word") + 1),
        )
        for line, match in matches.items()
    ]


def _pattern(text: str, has_regexes: bool) -> re.Pattern[str]:
    parts = re.split(r"\{\{(.*?)\}\}", text) if has_regexes else [text]
    return re.compile(
        "".join(part if at % 2 else re.escape(part) for at, part in enumerate(parts)), re.DOTALL
    )


def unmet_expectations(name: SourceName, error: Error | None, notes: list[Note]) -> list[Note]:
    """A complaint for each expectation that nothing met, and for an error that nothing expected.

    An error is matched with its kind and its fix. Warnings, remarks and notes need not be expected, and of
    several errors one is enough.
    """
    errors = [error, *error.others] if error else []
    reported = [
        Note(f"{each.message} [{each.kind}] fix: {each.fix}", each.position, "error") for each in errors
    ]
    notes = [*reported, *(note for each in errors for note in each.notes), *notes]
    expectations = _expectations(name)
    complaints = [
        Note(f"the expected {each.severity} was not produced", each.written_at, "error")
        for each in expectations
        if not any(map(each.is_met_by, notes))
    ]
    if error and not any(each.is_met_by(note) for each in expectations for note in reported):
        complaints.insert(0, Note(f"unexpected error: {error.message}", error.position, "error"))
    return complaints
