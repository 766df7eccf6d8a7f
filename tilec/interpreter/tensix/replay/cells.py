"""Memory that holds, in place of bytes, the addresses in a `Graph` that they came from."""

from __future__ import annotations

from array import array
from functools import lru_cache
from math import gcd
from typing import NamedTuple

import numpy as np

from tilec.hardware.formats import Array
from tilec.interpreter.tensix.memory import Runs

ADDRESS = 8
"""The bytes of one."""
_FEW, _MOST_CELLS = 64, 1 << 24


class UnrecordableError(Exception):
    """The launch must run the plain way."""


class Cells(NamedTuple):
    """Runs of `width` bytes, each from an address on. The addresses are packed, so that this is quick to hash."""

    width: int
    addresses: bytes

    @staticmethod
    def of(first: int, size: int, width: int) -> Cells:
        """`size` bytes that follow one another."""
        return Cells(width, array("q", range(first, first + size, width)).tobytes())

    @property
    def array(self) -> Array:
        return np.frombuffer(self.addresses, np.int64)

    def spans(self) -> Spans:
        if len(self.addresses) <= _FEW * ADDRESS:
            return Spans(
                self.addresses, array("q", [self.width]).tobytes() * (len(self.addresses) // ADDRESS)
            )
        _, widths, addresses = self.joined()
        return Spans(addresses.tobytes(), widths.tobytes())

    def joined(self, most: int = 0) -> tuple[Array, Array, Array]:
        """The longest runs: where each starts, its width and its address. None crosses a multiple of `most`."""
        addresses = self.array
        is_head = np.empty(len(addresses) + 1, bool)
        np.not_equal(addresses[1:] - addresses[:-1], self.width, out=is_head[1:-1])
        is_head[:: most // self.width or len(addresses)] = True
        (heads,) = is_head.nonzero()
        return heads[:-1] * self.width, (heads[1:] - heads[:-1]) * self.width, addresses[heads[:-1]]


class Spans(NamedTuple):
    """Runs of any widths, packed likewise. One ragged row makes cells as narrow as an element, but not these."""

    addresses: bytes
    widths: bytes


def _cut(addresses: bytes | bytearray, width: int, narrower: int) -> bytes:
    if len(addresses) * width > _MOST_CELLS * ADDRESS * narrower:
        raise UnrecordableError
    return (np.frombuffer(addresses, np.int64)[:, None] + np.arange(0, width, narrower)).tobytes()


def narrowed(cells: Cells, width: int) -> bytes:
    if cells.width == width:
        return cells.addresses
    is_small = len(cells.addresses) * cells.width <= _FEW**2 * ADDRESS * width
    return (_cut_again if is_small else _cut)(cells.addresses, cells.width, width)


_cut_again = lru_cache(maxsize=256)(_cut)
"""Cores that run one kernel often store the same cells."""


class CellMemory:
    """Its cells are as wide as all the accesses so far allow: usually a tile or a row."""

    def __init__(self, contents: Cells) -> None:
        self.width, self.addresses = contents.width, bytearray(contents.addresses)

    def load(self, runs: Runs) -> Cells:
        width = self._fit(runs, 0)
        if runs.pattern.dense:
            return Cells(
                width, bytes(self.addresses[runs.low // width * ADDRESS : runs.high // width * ADDRESS])
            )
        return Cells(width, self._strided(runs).tobytes())

    def store(self, runs: Runs, cells: Cells) -> None:
        width = self._fit(runs, cells.width)
        addresses = narrowed(cells, width)
        if runs.pattern.dense:
            self.addresses[runs.low // width * ADDRESS : runs.high // width * ADDRESS] = addresses
        else:
            view = self._strided(runs)
            view[...] = np.frombuffer(addresses, np.int64).reshape(view.shape)

    def _fit(self, runs: Runs, other: int) -> int:
        shape = runs.pattern
        width = gcd(
            self.width, other, runs.start, shape.bytes if shape.dense else gcd(shape.size, shape.grain)
        )
        if width != self.width:
            self.addresses = bytearray(_cut(self.addresses, self.width, width))
            self.width = width
        return width

    def _strided(self, runs: Runs) -> Array:
        width, shape = self.width, runs.pattern
        strides = [stride // width * ADDRESS for _, stride in shape.repeats]
        counts = *shape.shape[:-1], shape.size // width
        return np.ndarray(
            counts, np.int64, self.addresses, runs.start // width * ADDRESS, (*strides, ADDRESS)
        )
