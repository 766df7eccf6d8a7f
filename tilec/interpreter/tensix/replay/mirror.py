"""A tensor as a recording sees it."""

from __future__ import annotations

from math import gcd

import numpy as np
from xdsl.ir import SSAValue

from tilec.analysis.footprints import pattern
from tilec.hardware.formats import Array
from tilec.interpreter.tensix.memory import Origin, Runs
from tilec.interpreter.tensix.replay.batches import Output
from tilec.interpreter.tensix.replay.cells import CellMemory, Cells, narrowed
from tilec.interpreter.tensix.replay.graph import FIRST_ADDRESS, Graph, Source
from tilec.interpreter.tensix.tensors import PagedTensor


class Mirror:
    """It lists the writes. Only if one is read back or written over does it need cells."""

    history = None

    def __init__(self, value: SSAValue, tensor: PagedTensor, graph: Graph) -> None:
        self.value, self.tensor, self._graph = value, tensor, graph
        self.paging, self.stride, self.size = tensor.paging, tensor.stride, tensor.size
        self.in_dram = tensor.in_dram
        self._writes: list[tuple[Array, Array, Array]] = []
        """As in an `Output`."""
        self._cells: CellMemory | None = None
        self._firsts: dict[Origin, int] = {}
        self._fetched: dict[object, Cells] = {}

    @property
    def data(self) -> bytearray:
        return self.tensor.data

    @property
    def is_written(self) -> bool:
        return bool(self._writes or self._cells)

    def _first(self, origin: Origin) -> int:
        if (first := self._firsts.get(origin)) is None:
            first = self._firsts[origin] = self._graph.add(Source(self.value, origin), (), self.size, 0)
        return first

    def _memory(self) -> CellMemory:
        self._cells = memory = self._cells or CellMemory(Cells.of(0, self.size, self.stride))
        for write in self._writes:
            for target, width, address in zip(*(each.tolist() for each in write), strict=True):
                memory.store(Runs(memory, target, pattern(width)), Cells.of(address, width, width))
        self._writes.clear()
        return memory

    def fetch(self, runs: Runs, origin: Origin) -> Cells:
        first, shape = self._first(origin), runs.pattern
        if self.is_written:
            addresses = (cells := self._memory().load(runs)).array
            return Cells(cells.width, (addresses + first * (addresses < FIRST_ADDRESS)).tobytes())
        if (cells := self._fetched.get(key := (first + runs.start, shape))) is None:
            cells = self._fetched[key] = Cells(shape.size, (shape.starts + key[0]).tobytes())
        return cells

    def store(self, runs: Runs, cells: Cells) -> None:
        if self._cells is not None:
            self._cells.store(runs, cells)
            return
        size = runs.pattern.size
        width = gcd(cells.width, size)
        positions, widths, addresses = Cells(width, narrowed(cells, width)).joined(size)
        self._writes.append(
            (runs.start + runs.pattern.starts[positions // size] + positions % size, widths, addresses)
        )

    def restore(self, runs: Runs, cells: Cells, origin: Origin) -> None:
        own = cells.array - self._first(origin)
        is_unchanged = own == np.arange(runs.low, runs.high, cells.width)
        self._memory().store(runs, Cells(cells.width, np.where(is_unchanged, own, cells.array).tobytes()))

    def output(self) -> Output:
        if self._cells is None:
            columns = [np.concatenate(each) for each in zip(*self._writes, strict=True)]
            order = columns[0].argsort()
            targets, widths, addresses = (each[order] for each in columns)
            if (np.diff(targets) >= widths[:-1]).all():
                return Output(self.value, targets, widths, addresses)
        columns = self._memory().load(Runs(self, 0, pattern(self.size))).joined()
        return Output(self.value, *(each[columns[2] >= FIRST_ADDRESS] for each in columns))
