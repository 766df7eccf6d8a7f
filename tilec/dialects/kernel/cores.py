"""Sets of cores, written as rectangles: `[0:3, 0:8], [3, 0:5]`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, Self

from xdsl.dialects.builtin import DenseArrayBase, i64
from xdsl.ir import Attribute
from xdsl.parser import AttrParser, Parser

from tilec.dialects.kernel.fields import Field

Core = tuple[int, int]
"""A logical (row, column) in the worker grid."""

_COORDINATES = 256
"""A coordinate is one byte."""


@dataclass(frozen=True)
class Cores:
    """Rectangles of cores, as (rows, columns). It iterates in row-major order."""

    rectangles: tuple[tuple[range, range], ...]

    @classmethod
    def of(cls, cores: Iterable[Core]) -> Self:
        """Cover `cores` with few rectangles: runs in a row, merged down the rows."""
        rectangles: list[tuple[range, range]] = []
        numbered = enumerate(sorted(set(cores)))
        for (row, _), run in groupby(numbered, lambda n: (n[1][0], n[1][1] - n[0])):
            members = [column for _, (_, column) in run]
            columns = range(members[0], members[-1] + 1)
            above = [r for r in rectangles if r[0].stop == row and r[1] == columns]
            if above:
                rectangles.remove(above[0])
            rectangles.append((range(above[0][0].start if above else row, row + 1), columns))
        return cls(tuple(rectangles))

    @cached_property
    def positions(self) -> dict[Core, int]:
        """Each core's place in row-major order."""
        cores = {(r, c) for rows, columns in self.rectangles for r in rows for c in columns}
        return {core: position for position, core in enumerate(sorted(cores))}

    def meets(self, other: "Cores") -> bool:
        return self is other or not self.positions.keys().isdisjoint(other.positions)

    def __iter__(self) -> Iterator[Core]:
        return iter(self.positions)

    def __len__(self) -> int:
        return len(self.positions)

    def __contains__(self, core: Core) -> bool:
        return core in self.positions

    def __str__(self) -> str:
        def span(axis: range) -> str:
            return str(axis.start) if len(axis) == 1 else f"{axis.start}:{axis.stop}"

        return ", ".join(f"[{span(rows)}, {span(columns)}]" for rows, columns in self.rectangles)

    @classmethod
    def parse(cls, parser: AttrParser) -> Self:
        def axis() -> range:
            start = parser.parse_integer(allow_boolean=False, allow_negative=False)
            is_span = parser.parse_optional_punctuation(":")
            stop = parser.parse_integer(allow_boolean=False) if is_span else start + 1
            if not start < stop <= _COORDINATES:
                parser.raise_error(
                    f"{start}:{stop} is not a range of cores: it must not be empty, or pass {_COORDINATES}"
                )
            return range(start, stop)

        rectangles: list[tuple[range, range]] = []
        while not rectangles or parser.parse_optional_punctuation(","):
            with parser.in_square_brackets():
                rows = axis()
                parser.parse_punctuation(",")
                rectangles.append((rows, axis()))
        return cls(tuple(rectangles))


class CoresField(Field[Cores | None]):
    """A set of cores; builders may pass any iterable of (row, column)."""

    def __init__(self) -> None:
        super().__init__("rectangles of cores that are not empty", None)

    def encode(self, value: Any) -> Attribute:
        cores = value if isinstance(value, Cores) else Cores.of(value)
        axes = (axis for rectangle in cores.rectangles for axis in rectangle)
        return DenseArrayBase.from_list(i64, [n for a in axes for n in (a.start, a.stop)])

    def decode(self, attribute: Attribute) -> Cores | None:
        if not isinstance(attribute, DenseArrayBase) or attribute.elt_type != i64:
            return None
        ends = [int(end) for end in attribute.iter_values()]
        axes = [range(*pair) for pair in zip(ends[::2], ends[1::2], strict=False)]
        if not ends or len(ends) % 4 or not all(0 <= a.start < a.stop <= _COORDINATES for a in axes):
            return None
        return Cores(tuple(zip(axes[::2], axes[1::2], strict=True)))

    def parse(self, parser: Parser) -> Cores:
        return Cores.parse(parser)
