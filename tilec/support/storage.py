"""The formats that `weights` and `activations` ask for, by patterns over names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

from tilec.support.diagnostics import warn

FORMATS = ("bf16", "bfp8_b", "bfp4_b")


class Storage(str):
    """`bfp8_b`, or `*.mlp.*=bfp4_b,*=bf16`, of which the first match counts. It is text so that IR can hold it."""

    @staticmethod
    def read(value: str | Mapping[str, str]) -> Storage:
        text = ",".join(map("=".join, value.items())) if isinstance(value, Mapping) else str.strip(value)
        if any(format not in FORMATS for _, format in Storage(text)._rules()):
            raise ValueError
        return Storage(text)

    def _rules(self) -> Iterator[tuple[str, str]]:
        for rule in filter(None, self.split(",")):
            pattern, has_pattern, format = rule.strip().rpartition("=")
            yield pattern if has_pattern else "*", format

    def of(self, *names: str) -> str | None:
        """The format for something that has any of these names."""
        return next((it for pattern, it in self._rules() if _matches(pattern, names)), None)

    def warn_of_misses(self, names: Iterable[str], what: str) -> None:
        known = set(names)
        for pattern, _ in self._rules():
            if pattern != "*" and not _matches(pattern, known):
                example = f", such as {max(known)!r}" if any(known) else ""
                warn(f"the pattern {pattern!r} matches the name of no {what}{example}")


def _matches(pattern: str, names: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for name in names)
