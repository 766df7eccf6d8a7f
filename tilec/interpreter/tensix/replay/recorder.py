"""A datapath that computes nothing, and notes what it was asked to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from math import gcd
from typing import Any, cast

import numpy as np
from xdsl.ir import Operation, SSAValue

from tilec.dialects import cb
from tilec.hardware.formats import ALL_BITS, BF16_BITS, round_away
from tilec.hardware.tensix import Format
from tilec.interpreter.stats import Stats
from tilec.interpreter.tensix.datapath import Datapath, Tiles
from tilec.interpreter.tensix.l1 import Allocation, Region
from tilec.interpreter.tensix.memory import Runs, ShadowOrigins
from tilec.interpreter.tensix.replay.batches import batched
from tilec.interpreter.tensix.replay.cells import ADDRESS, CellMemory, Cells, Spans, UnrecordableError
from tilec.interpreter.tensix.replay.graph import Graph, Operand, Source
from tilec.interpreter.tensix.replay.mirror import Mirror
from tilec.interpreter.tensix.replay.recording import Guard, Recording
from tilec.interpreter.tensix.tensors import PagedTensor
from tilec.interpreter.tensix.tiles import Block, Function, packer, unpacker, widen

_ROOM_FOR_CONSTANTS = 1 << 32
_NODE_BYTES, _RUN_BYTES, _BUDGET = 400, 150, 1 << 28
"""About the memory that it takes to batch a node, and a run of an operand. A launch that needs more runs plainly."""


class Recorder(Datapath):
    """A call that was made before, on any core, is not made again."""

    def __init__(self, tensors: Mapping[SSAValue, PagedTensor], origins: ShadowOrigins) -> None:
        self.graph, self._spent = Graph(), 0
        self._mirrors = {value: Mirror(value, tensor, self.graph) for value, tensor in tensors.items()}
        super().__init__(self._mirrors, origins)
        self._first_constant = self.graph.add(Source(), (), _ROOM_FOR_CONSTANTS, 0)
        self._constants, self._shadows = bytearray(), bytearray()
        self._known: dict[object, Cells] = {}
        self._calls: dict[object, Tiles] = {}
        self._packed = defaultdict[Format, dict[int, int]](dict)
        """The tile whose bytes start at each address."""
        self._loaded = defaultdict[SSAValue, dict[int, int]](dict)
        """The bytes of tensors that have steered a kernel, by position."""

    def region(self, allocation: Allocation) -> Region:
        if (contents := self._known.get(allocation)) is None:
            memory, size = allocation.declaration, allocation.size
            width = gcd(size, memory.page_size) if isinstance(memory, cb.BufferOp) else size
            page = Cells.of(self._keep(allocation.filler * width, allocation.shadow), width, width)
            contents = self._known[allocation] = Cells(width, page.addresses * (size // width))
        return _CellRegion(allocation, contents)

    def constant(self, data: bytes) -> Cells:
        if (cells := self._known.get(data)) is None:
            cells = self._known[data] = Cells.of(self._keep(data, 0), len(data), len(data))
        return cells

    def _keep(self, data: bytes, shadow: int) -> int:
        self._constants += data
        self._shadows += bytes([shadow]) * len(data)
        return self._first_constant + len(self._constants) - len(data)

    def tiles(self, function: Function, count: int, *operands: Tiles | Cells) -> Tiles:
        if (tiles := self._calls.get(call := (function, _as_operands(operands)))) is None:
            first = self._add(*call, count, count * Format.F32.tile_bytes)
            tiles = self._calls[call] = tuple(range(first, first + count))
        return tiles

    def bytes(self, function: Function, size: int, *operands: Tiles | Cells, width: int = 0) -> Cells:
        if (cells := self._known.get(call := (function, _as_operands(operands)))) is None:
            cells = self._known[call] = Cells.of(self._add(*call, size, size), size, width or size)
        return cells

    def _add(self, function: Function, operands: tuple[Operand, ...], count: int, size: int) -> int:
        runs = len(operands[0].addresses) // ADDRESS if type(operands[0]) is Spans else 0
        self._spent += _NODE_BYTES + runs * _RUN_BYTES
        if self._spent > _BUDGET:
            raise UnrecordableError
        return self.graph.add(function, operands, count, size)

    def pack(self, runs: Runs, tiles: Tiles, format: Format) -> None:
        cells = self.bytes(packer(format), runs.pattern.bytes, tiles, width=format.tile_bytes)
        if format is Format.F32 or format is Format.BF16:
            self._packed[format].update(zip(memoryview(cells.addresses).cast("q"), tiles, strict=True))
        runs.store(cells)

    def unpack(self, runs: Runs, format: Format, bits: int) -> Tiles:
        """Tiles that the packer wrote are rounded as it would, and never become bytes unless those are sent."""
        if (cells := runs.load()).width != format.tile_bytes:
            return self.tiles(unpacker(format, bits), runs.pattern.bytes // format.tile_bytes, cells)
        if (tiles := self._calls.get(key := (cells, format, bits))) is None:
            tiles = cast(Tiles, tuple(map(self._packed[format].get, memoryview(cells.addresses).cast("q"))))
            if None in tiles:
                tiles = self.tiles(unpacker(format, bits), len(tiles), cells)
            elif format is not Format.F32 or bits != ALL_BITS:
                tiles = self.tiles(_round_trip(format, bits), len(tiles), tiles)
            self._calls[key] = tiles
        return tiles

    def word(self, runs: Runs, op: Operation) -> int:
        """A word from a tensor becomes a condition of the recording. One that this launch computes cannot."""
        cells = runs.load()
        addresses = (
            first + at for first in memoryview(cells.addresses).cast("q") for at in range(cells.width)
        )
        return int.from_bytes(bytes(map(self._byte, addresses)), "little")

    def _byte(self, address: int) -> int:
        node = self.graph.node_at(address)
        source, at = self.graph.functions[node], address - self.graph.firsts[node]
        if not isinstance(source, Source):
            raise UnrecordableError
        data, shadow = self._constants, self._shadows
        if source.tensor is not None:
            tensor = self._mirrors[source.tensor].tensor
            data, shadow = tensor.data, tensor.shadow
            self._loaded[source.tensor][at] = data[at]
        if shadow is not None and shadow[at]:
            raise UnrecordableError
        return data[at]

    def finish(self, stats: Stats) -> Recording:
        outputs = [mirror.output() for mirror in self._mirrors.values() if mirror.is_written]
        constants = Block(np.frombuffer(self._constants, np.uint8), np.frombuffer(self._shadows, np.uint8))
        guards = [
            Guard(tensor, np.array([*loaded]), bytes(loaded.values()))
            for tensor, loaded in self._loaded.items()
        ]
        return Recording(*batched(self.graph, outputs), constants, guards, stats)


def _as_operands(given: tuple[Any, ...]) -> tuple[Operand, ...]:
    """A function that takes bytes takes nothing else."""
    return (given[0].spans(),) if type(given[0]) is Cells else given


@cache
def _round_trip(format: Format, bits: int) -> Function:
    def repacked(tiles: Block) -> Block:
        values = (
            round_away(tiles.values, BF16_BITS)
            if format is Format.BF16
            else widen(tiles.values, format, bits)
        )
        return Block(values, tiles.undefined)

    return repacked


class _CellRegion(Region, CellMemory):
    def __init__(self, allocation: Allocation, contents: Cells) -> None:
        Region.__init__(self, allocation)
        CellMemory.__init__(self, contents)
