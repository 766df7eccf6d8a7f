"""Where a tensor lives: in DRAM or in L1, with its pages interleaved or gathered in shards."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from xdsl.parser import AttrParser
from xdsl.utils.str_enum import StrEnum

from tilec.dialects.kernel.cores import Core, Cores
from tilec.support.diagnostics import Error
from tilec.support.rounding import ceil_div


class Space(StrEnum):
    DRAM = "dram"
    L1 = "l1"


class Cut(StrEnum):
    """Which way a tensor is cut into shards, with its leading axes merged into its rows."""

    HEIGHT = "height"
    WIDTH = "width"
    BLOCK = "block"


@dataclass(frozen=True)
class Sharding:
    """Shards of `shape` elements, one to a core. In DRAM, core `[0, n]` stands for bank n."""

    cut: Cut
    shape: tuple[int, int]
    cores: Cores
    column_major: bool = False

    @cached_property
    def order(self) -> tuple[Core, ...]:
        """The cores one rectangle after another, each by rows or by columns."""
        if self.column_major:
            return tuple((r, c) for rows, columns in self.cores.rectangles for c in columns for r in rows)
        return tuple((r, c) for rows, columns in self.cores.rectangles for r in rows for c in columns)

    def grid(self, rows: int, columns: int) -> tuple[int, int]:
        """The shards down and across a matrix. The last of each may be part empty."""
        return ceil_div(rows, self.shape[0]), ceil_div(columns, self.shape[1])

    def holders(self, rows: int, columns: int) -> tuple[Core, ...]:
        """The core of each shard of a matrix, with the shards in row-major order."""
        down, across = self.grid(rows, columns)
        if self.cut is not Cut.BLOCK:
            return self.order[: down * across]
        line = len(self.cores.rectangles[0][not self.column_major])
        return tuple(self.order[i * line + j] for i in range(down) for j in range(across))

    def check(self, rows: int, columns: int) -> None:
        """Raise unless the cores can hold the shards of a matrix."""
        down, across = self.grid(rows, columns)
        room = (len(self.cores), 1) if self.cut is Cut.HEIGHT else (1, len(self.cores))
        if len(self.order) != len(self.cores):
            raise Error(f"the rectangles of {self.cores} overlap", fix="name each core once")
        if self.cut is Cut.BLOCK:
            rectangle, *others = self.cores.rectangles
            if others:
                raise Error(f"block shards lie on one rectangle of cores, not on {self.cores}")
            tall, wide = map(len, rectangle)
            room = (wide, tall) if self.column_major else (tall, wide)
        if down > room[0] or across > room[1]:
            raise Error(
                f"{rows}x{columns} elements make {down}x{across} shards, but {self} has room for "
                f"{room[0]}x{room[1]}",
                fix="use larger shards, or more cores",
            )

    def __str__(self) -> str:
        orientation = " column_major" * self.column_major
        return f"{self.cut} [{self.shape[0]}, {self.shape[1]}] on {self.cores}{orientation}"

    @classmethod
    def parse(cls, parser: AttrParser) -> Self:
        cut, start = parser.parse_str_enum(Cut), parser.pos
        shape = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
        if len(shape) != 2 or min(shape) < 1:
            parser.raise_error("a shard's shape is [rows, columns], both at least 1", start)
        parser.parse_keyword("on")
        cores = Cores.parse(parser)
        return cls(cut, (shape[0], shape[1]), cores, bool(parser.parse_optional_keyword("column_major")))


@dataclass(frozen=True)
class Place:
    """With no sharding, pages go in turn to all the banks of DRAM, or to all the chip's cores."""

    space: Space = Space.DRAM
    sharding: Sharding | None = None

    def __str__(self) -> str:
        return f"{self.space}, {self.sharding}" if self.sharding else self.space.value

    @classmethod
    def parse(cls, parser: AttrParser) -> Self:
        space = parser.parse_str_enum(Space)
        return cls(space, Sharding.parse(parser) if parser.parse_optional_punctuation(",") else None)


INTERLEAVED_DRAM = Place()
