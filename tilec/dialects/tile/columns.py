"""One family's column of the table of functions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tilec.dialects.tile.elementwise import ElementwiseOp, function_of
from tilec.dialects.tile.functions import PRIMITIVES, Entry, Primitive
from tilec.support.diagnostics import Error


@dataclass(frozen=True)
class Column:
    """How one family computes each primitive, by its name. A family from another package makes its own."""

    family: str
    entries: Mapping[str, Entry]

    @staticmethod
    def of(family: str) -> Column:
        """One of the table's own."""
        return Column(family, {name: getattr(row, family) for name, row in PRIMITIVES.items()})

    def __getitem__(self, op: ElementwiseOp) -> Entry:
        if (row := function_of(op)) is None or row.name not in self.entries:
            raise Error(
                f"{self.family} has no op or expansion for {op.name if row is None else row.name}",
                op,
                fix="write it with other functions, or add it to that family's column",
                kind="unsupported",
            )
        return self.entries[row.name]

    def spelling(self, op: ElementwiseOp) -> str:
        """The family's op, for a lowering that runs after the expansions."""
        if not isinstance(entry := self[op], str):
            raise Error(
                f"{self.family} has no op for {op.name}", op, fix="run the pass that expands it first"
            )
        return entry

    def ops(self) -> Iterator[tuple[str, Primitive]]:
        """The spelling of each op, and what it computes."""
        return ((entry, PRIMITIVES[name]) for name, entry in self.entries.items() if isinstance(entry, str))
