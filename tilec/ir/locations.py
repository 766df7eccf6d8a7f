"""The parts of MLIR's location syntax that xDSL lacks."""

# pyright: reportPrivateUsage=false

from __future__ import annotations

import re
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath

from xdsl.dialects.builtin import FileLineColLoc, FusedLoc, LocationAttr, NoneAttr
from xdsl.parser import Parser
from xdsl.utils.mlir_lexer import MLIRTokenKind, StringLiteral

_ALIAS_DEFINITION = re.compile(r"^[ \t]*(#[\w$.]+)\s*=\s*loc\(", re.MULTILINE)


class FullLocationParser(Parser):
    """Also reads aliases that are defined further down, as `mlir-opt` prints them, ranges and fusion metadata."""

    @cached_property
    def _alias_offsets(self) -> dict[str, int]:
        return {match[1]: match.end() for match in _ALIAS_DEFINITION.finditer(self.lexer.input.content)}

    def parse_optional_str_literal(self) -> str | None:
        """xDSL prints what is not ASCII as escaped UTF-8, but would read that back as bytes."""
        if self._current_token.kind is MLIRTokenKind.BYTES_LIT:
            with suppress(UnicodeDecodeError):
                text = StringLiteral.from_span(self._current_token.span).string_contents
                self._consume_token()
                return text
        return super().parse_optional_str_literal()

    def _parse_location(self) -> LocationAttr:
        alias = self._current_token
        if alias.text in self._alias_offsets and alias.text not in self.attribute_aliases:
            self._resume_from(self._alias_offsets[alias.text])
            location = self._parse_location()
            self._resume_from(alias.span.end)
            return location
        if self.parse_optional_keyword("fused"):
            if self.parse_optional_punctuation("<"):
                self.parse_attribute()
                self.parse_punctuation(">")
            parts = self.parse_comma_separated_list(self.Delimiter.SQUARE, self._parse_location)
            return FusedLoc(tuple(parts), NoneAttr())
        location = super()._parse_location()
        if isinstance(location, FileLineColLoc) and self.parse_optional_keyword("to"):
            self.parse_optional_integer()
            self.parse_punctuation(":")
            self.parse_integer()
        return location


def with_aliases(text: str) -> str:
    """Printed IR with each location named after its file and line, and spelt out once at the end."""
    aliases: dict[str, str] = {}
    files: dict[str, list[str]] = {}

    def named(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0] if match[0].startswith('"') else ""
        stem = re.sub(r"^(?=\d)|\W", "_", PurePath(match[1]).stem, flags=re.ASCII)
        if (place := f"{match[1]}:{match[3]}") not in (same := files.setdefault(f"{stem}.{match[2]}", [])):
            same.append(place)
        alias = f"#{stem}{'_' * same.index(place)}${match[2]}"
        aliases[alias] = match[0]
        return f" loc({alias})"

    body = re.sub(r' loc\((?:unknown|"((?:[^"\\]|\\.)*)":(\d+):(\d+))\)|"(?:[^"\\]|\\.)*"', named, text)
    return "".join([body, "\n", *(f"{alias} ={location}\n" for alias, location in aliases.items())])
