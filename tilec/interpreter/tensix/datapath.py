"""How a launch holds its data and computes on it. This is the plain way, which does each thing at once.

Ops never look into the bytes and tiles that they get here. They only pass them on, to a memory or to a
`Function`. So `replay.Recorder` can stand in, and note what they do.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import repeat
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix.faults import Fault
from tilec.hardware.tensix import Format
from tilec.interpreter.tensix.l1 import Allocation, ByteRegion, Region
from tilec.interpreter.tensix.memory import Bytes, Runs, ShadowOrigins
from tilec.interpreter.tensix.tiles import Block, Function, packer, unpacker
from tilec.support.findings import report

Tiles = tuple[Any, ...]
"""Each tile, or strip of tiles, is a `Block` and a position in it; in a recording, its address."""


def as_block(tiles: Tiles) -> Block:
    (block, first), count = tiles[0], len(tiles)
    if tiles != tuple(zip(repeat(block), range(first, first + count))):
        return Block.joined([each.part(slice(at, at + 1)) for each, at in tiles])
    return block if count == len(block.values) else block.part(slice(first, first + count))


class Datapath:
    def __init__(self, tensors: Mapping[SSAValue, Any], origins: ShadowOrigins) -> None:
        """`tensors` are `PagedTensor`s, or what stands for them."""
        self.tensors, self.origins = tensors, origins

    def region(self, allocation: Allocation) -> Region:
        return ByteRegion(allocation)

    def constant(self, data: bytes) -> Bytes:
        return Block(np.frombuffer(data, np.uint8))

    def tiles(self, function: Function, count: int, *operands: Tiles | Bytes) -> Tiles:
        """The `count` tiles that a function gives."""
        return tuple(zip(repeat(self.bytes(function, 0, *operands)), range(count)))

    def bytes(self, function: Function, size: int, *operands: Tiles | Bytes) -> Bytes:
        """The `size` bytes that a function gives."""
        return function(*(as_block(each) if type(each) is tuple else each for each in operands))

    def unpack(self, runs: Runs, format: Format, bits: int) -> Tiles:
        return self.tiles(unpacker(format, bits), runs.pattern.bytes // format.tile_bytes, runs.load())

    def pack(self, runs: Runs, tiles: Tiles, format: Format) -> None:
        runs.store(self.bytes(packer(format), runs.pattern.bytes, tiles))

    def word(self, runs: Runs, op: Operation) -> int:
        """A kernel may do anything with a word that it loads, so that must be defined."""
        word: Block = runs.load()
        if word.undefined is not None:
            message = f"this reads an uninitialized word at byte {runs.start} of {runs.memory.name}"
            notes = self.origins.explain(int(word.undefined.max()))
            report(Fault.UNINITIALISED(message, op, "write it first", notes))
        return int.from_bytes(word.values.tobytes(), "little")
