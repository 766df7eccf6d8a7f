"""What a kernel does on one core: the memory that it allocates, and its instructions in order.

An instruction is recorded as a symbol, which is the same in each iteration of a loop, and numbers, which need not be.
"""

from __future__ import annotations

import math
from collections.abc import Generator, Hashable
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

from tilec.dialects import nki
from tilec.dialects.tile.arrays import Array
from tilec.frontends.positions import current_position
from tilec.frontends.rolling import roll
from tilec.hardware.nki import DATA_TYPES, NeuronCore
from tilec.support.diagnostics import Error, Position

if TYPE_CHECKING:
    from tilec.frontends.nki.addresses import Addresses

SIZES = dict(DATA_TYPES.values())
"""Of each dtype, in bytes. NKI's dtypes are their names."""


class MemoryRegion(StrEnum):
    sbuf = auto()
    psum = auto()
    private_hbm = auto()
    shared_hbm = auto()


ON_CHIP = (MemoryRegion.sbuf, MemoryRegion.psum)


def refusal(what: str) -> Error:
    return Error(
        f"tilec cannot import {what}", fix="do without it, or check the kernel in parts", kind="unsupported"
    )


@dataclass(eq=False)
class Storage:
    """One allocation, or an argument."""

    shape: tuple[int, ...]
    dtype: str
    buffer: MemoryRegion
    name: str = ""
    position: Position | None = field(default_factory=current_position)
    constant: Array | None = None
    is_written: bool = False
    number: int = 0
    """Which tile of the kernel it is."""
    loop: object = None
    """The loop on the chip that it is made in."""

    @property
    def contents(self) -> Hashable:
        return self.shape, self.dtype, None if self.constant is None else self.constant.tobytes()

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * SIZES[self.dtype]


class TileKind(NamedTuple):
    """The tiles that one line allocates alike."""

    position: Position | None
    partitions: int
    free: int
    dtype: str
    buffer: MemoryRegion


class Window(NamedTuple):
    """A tensor in a symbol. Its numbers are the tile, the first partition and the offset."""

    base: TileKind | Storage
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str
    indirection: tuple[int, int] | None


class Call(NamedTuple):
    position: Position | None
    kind: type[nki.Instruction]
    literals: tuple[tuple[str, Any], ...]
    windows: tuple[tuple[str, Window], ...]
    indices: tuple[str, ...]
    """The other arguments that have a number each."""
    spelling: str
    """Of the literals, since Python holds 0.0 and -0.0 to be equal."""


class RunTimeLoop(NamedTuple):
    position: Position | None
    start: int
    stop: Window
    step: int
    body: tuple[Hashable, ...]


@dataclass
class Trace:
    chip: NeuronCore
    addresses: Addresses
    cores: int
    core: int = 0
    shared: list[Storage] = field(default_factory=list[Storage])
    """What the first core put in shared HBM, and the second gets in the same order."""
    tiles: int = 0
    tensors: list[Storage] = field(default_factory=list[Storage])
    """All that it has allocated in HBM."""
    symbols: list[Hashable] = field(default_factory=list[Hashable])
    numbers: list[int] = field(default_factory=list[int])
    is_sharded: bool = False
    """Whether the kernel has asked about its cores."""
    loops: list[object] = field(default_factory=lambda: [None])
    """Those on the chip that are open. Their bodies are traced once, so Python cannot carry anything out of them."""
    _shared_so_far: int = 0

    def allocate(self, storage: Storage) -> Storage:
        if storage.buffer in ON_CHIP:
            storage.number = self.tiles = self.tiles + 1
            storage.loop = self.loops[-1]
            return storage
        self.tensors.append(self._shared(storage) if storage.buffer is MemoryRegion.shared_hbm else storage)
        return self.tensors[-1]

    def _shared(self, storage: Storage) -> Storage:
        if self.core == 0:
            self.shared.append(storage)
            return storage
        first = next(iter(self.shared[self._shared_so_far :]), None)
        self._shared_so_far += 1
        if first is None or first.contents != storage.contents:
            raise Error(
                "the other core does not make this shared tensor, or gives it other values",
                fix="make the same tensors and constants on both cores, in the same order",
                kind="memory-space",
            )
        return first

    @contextmanager
    def run_time_loop(self, start: int, stop: tuple[Window, tuple[int, ...]], step: int) -> Generator[None]:
        outside, position, self.symbols = self.symbols, current_position(), []
        self.numbers += stop[1]
        self.loops.append(object())
        with self.addresses.repeating():
            yield
        self.loops.pop()
        body, self.symbols = roll(self.symbols), outside
        outside.append(RunTimeLoop(position, start, stop[0], step, body))

    @contextmanager
    def active(self) -> Generator[None]:
        token, outermost = _TRACE.set(self), self.symbols
        try:
            yield
        finally:
            _TRACE.reset(token)
        if self.symbols is not outermost:
            raise refusal("a break or a return out of a loop that the chip runs")


_TRACE: ContextVar[Trace | None] = ContextVar("trace", default=None)


def is_tracing() -> bool:
    return _TRACE.get() is not None


def current() -> Trace:
    if (trace := _TRACE.get()) is None:
        raise Error("this can be called only inside a kernel", fix="move it into the @nki.jit function")
    return trace
