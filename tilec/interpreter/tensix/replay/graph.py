"""What one execution of a launch computed, and from what."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from tilec.hardware.formats import Array
from tilec.interpreter.tensix.memory import Origin
from tilec.interpreter.tensix.replay.cells import ADDRESS, Cells
from tilec.interpreter.tensix.tiles import Function

Operand = tuple[int, ...] | Cells
"""The addresses of some tiles, or of some bytes."""

FIRST_ADDRESS = 1 << 40
"""Below it a tensor's cells name its own bytes, as they were before the launch."""


class Source(NamedTuple):
    """A tensor as the launch finds it, as one op reads it. With no tensor, the constants."""

    tensor: SSAValue | None = None
    origin: Origin | None = None


class Graph:
    """A node is a call or a `Source`. Its result has a range of addresses: one for each tile, or for each byte.

    Nodes are numbered in the order of their addresses, and use only earlier ones.
    """

    def __init__(self) -> None:
        self.functions: list[Function | Source] = []
        self.operands: list[tuple[Operand, ...]] = []
        self.sizes: list[int] = []
        """The bytes of each result, roughly."""
        self.firsts = [FIRST_ADDRESS]
        """The first address of each node, and of the next."""

    def add(self, function: Function | Source, operands: tuple[Operand, ...], count: int, size: int) -> int:
        """A node with `count` addresses, of which it returns the first."""
        first = self.firsts[-1]
        self.functions.append(function)
        self.operands.append(operands)
        self.sizes.append(size)
        self.firsts.append(first + count)
        return first

    def node_at(self, address: int) -> int:
        return bisect_right(self.firsts, address) - 1


class Flattened(NamedTuple):
    """Many operands in one array of cells."""

    addresses: Array
    widths: Array
    operands: Array
    """The position of each cell's operand."""

    @staticmethod
    def of(operands: Sequence[Operand]) -> Flattened:
        packed = [
            each.addresses if isinstance(each, Cells) else array("q", each).tobytes() for each in operands
        ]
        widths = np.array([each.width if type(each) is Cells else 1 for each in operands], np.int64)
        positions = np.arange(len(packed)).repeat(np.fromiter(map(len, packed), np.int64) // ADDRESS)
        return Flattened(np.frombuffer(b"".join(packed), np.int64), widths[positions], positions)
