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
from tilec.interpreter.tensix.replay.cells import ADDRESS, Spans
from tilec.interpreter.tensix.tiles import Function

Operand = tuple[int, ...] | Spans
"""The addresses of some tiles, or of some bytes."""

FIRST_ADDRESS = 1 << 40
"""Below it a tensor's cells name its own bytes, as they were before the launch."""


class Source(NamedTuple):
    """A tensor as the launch finds it, as one op reads it. With no tensor, the constants."""

    tensor: SSAValue | None = None
    origin: Origin | None = None


class Graph:
    """A node is a call or a `Source`. Its result has a range of addresses: one for each tile, or for each byte.

    Nodes are numbered in the order of their addresses, and use only earlier ones. An address is left out after
    each, so that no run reaches into the next.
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
        self.firsts.append(first + count + 1)
        return first

    def count(self, node: int) -> int:
        return self.firsts[node + 1] - self.firsts[node] - 1

    def node_at(self, address: int) -> int:
        return bisect_right(self.firsts, address) - 1


class Flattened(NamedTuple):
    """Many operands in one array of runs."""

    addresses: Array
    widths: Array
    operands: Array
    """The position of each run's operand."""

    @staticmethod
    def of(operands: Sequence[Operand]) -> Flattened:
        one = array("q", [1]).tobytes()
        pairs = [
            it if isinstance(it, Spans) else (array("q", it).tobytes(), one * len(it)) for it in operands
        ]
        addresses, widths = (np.frombuffer(b"".join(pair[at] for pair in pairs), np.int64) for at in (0, 1))
        counts = np.fromiter((len(pair[0]) for pair in pairs), np.int64) // ADDRESS
        return Flattened(addresses, widths, np.arange(len(pairs)).repeat(counts))
