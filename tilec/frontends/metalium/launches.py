"""What the host tells a chip for each launch: all that tracing needs, apart from the kernels' sources."""

from __future__ import annotations

import linecache
from dataclasses import dataclass
from typing import NamedTuple

from tilec.dialects.kernel import Engine
from tilec.dialects.tensix import Core
from tilec.dialects.tile import Sharding
from tilec.support.diagnostics import Position


@dataclass(frozen=True, eq=False)
class Tensor:
    """One allocation, with the shape that it was first seen to have."""

    in_dram: bool
    address: int
    bank_bytes: int
    pages: int
    page_bytes: int
    format: str
    tiled: bool
    shape: tuple[int, ...]
    sharding: Sharding | None
    has_plain_shards: bool
    """False if it is sharded along more than two axes."""
    contents: bytes = b""
    """Its pages, if it is a table that counts as part of the program."""


class Buffer(NamedTuple):
    """In the order of the words that configure one."""

    address: int
    size: int
    pages: int
    page_bytes: int


class Setup(NamedTuple):
    """What a program puts on one core."""

    buffers: dict[int, Buffer]
    semaphores: dict[int, int]
    """Their first values."""


class Arguments(NamedTuple):
    own: tuple[int, ...]
    common: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Kernel:
    """A source file with one set of compile-time arguments."""

    name: str
    source: str
    engine: Engine
    flags: tuple[str, ...]
    """The defines and include folders of the vendor's build."""
    generated: dict[str, str]
    """The files that the vendor's build makes for it, by name."""

    @property
    def position(self) -> Position:
        """Its entry point."""
        lines = linecache.getlines(self.source)
        return Position(
            self.source, next((at for at, line in enumerate(lines, 1) if "kernel_main" in line), 1), 1
        )


@dataclass(frozen=True)
class Launch:
    name: str
    position: Position
    cores: dict[Core, Setup]
    kernels: dict[Kernel, dict[Core, Arguments]]
    tensors: tuple[Tensor, ...]
    """Those that are allocated at the time."""
    made: tuple[Tensor, ...]
    """Those of them that this call of the op has allocated."""
