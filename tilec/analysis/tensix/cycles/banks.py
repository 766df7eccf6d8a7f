"""Which banks a transfer falls on: those of DRAM, or the cores that hold a tensor in L1."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.integers import KernelIntegers
from tilec.analysis.tensix.layout import Bank, paging_of
from tilec.dialects import tensix
from tilec.dialects.kernel.fields import WIDTH
from tilec.hardware.tensix import TensixChip
from tilec.ir import affine
from tilec.ir.affine import Number

Loops = Sequence[tuple[int, int]]
"""The (count, stride) of the pages in one execution of an op."""


class _OnCore(KernelIntegers):
    def __init__(self, core: tensix.Core) -> None:
        super().__init__(WIDTH)
        self.core = core

    def source(self, value: SSAValue) -> Number:
        match op := value.owner:
            case tensix.RuntimeArgOp():
                return op.by_core()[self.core]
            case tensix.CoreRowOp() | tensix.CoreColumnOp():
                return self.core[isinstance(op, tensix.CoreColumnOp)]
            case _:
                return super().source(value)


class Numbering:
    """The integers of a program's kernels, on all cores at once and on each."""

    def __init__(self) -> None:
        self.anywhere, self.on = KernelIntegers(WIDTH), cache(_OnCore)


class Reach:
    """The banks that an op can reach from each core, in all its executions. Strides and ranges decide it."""

    def __init__(
        self, op: Operation, pages: fx.Pages, loops: Loops, numbering: Numbering, chip: TensixChip
    ) -> None:
        self._pages, self._loops, self._numbering, self._chip = pages, loops, numbering, chip
        self._paging = paging_of(pages.tensor)
        self.in_dram, self._banks = not self._paging.in_l1, self._paging.banks(chip)
        self._anywhere = self._positions(numbering.anywhere)
        sample = numbering.on(next(iter(tensix.kernel_of(op).cores)))
        # Asking core by core is slow, and only pays if a core keeps to its banks for more than one transfer.
        is_repeated = any(count > 1 for count, _ in loops) or any(
            not isinstance(sample[amount], int) for amount in (pages.page, pages.offset)
        )
        self.width = len(self._positions(sample) if is_repeated else self._anywhere)
        """How many banks one core reaches."""

    def on(self, core: tensix.Core) -> tuple[Bank, ...]:
        positions = (
            self._positions(self._numbering.on(core)) if self.width < len(self._anywhere) else self._anywhere
        )
        return tuple(self._banks[position] for position in positions)

    def deepest(self) -> int:
        """The most transfers that one execution sends to a single bank."""
        banks, hits = len(self._banks) if self._paging.place.sharding is None else self.width, Counter({0: 1})
        for count, stride in self._loops:
            spread = Counter[int]()
            for step in range(min(count, banks)):
                for bank, times in hits.items():
                    spread[(bank + step * stride) % banks] += times * len(range(step, count, banks))
            hits = spread
        return max(hits.values(), default=0)

    def _positions(self, integers: KernelIntegers) -> range:
        page: Any = integers[self._pages.page]
        for count, stride in self._loops:
            page += affine.unknown(0, max(count - 1, 0)) * stride
        position, everywhere = self._paging.locate(page, self._chip)[0], range(len(self._banks))
        low, high = affine.bounds(position)
        return everywhere[max(low, 0) : high + 1 : affine.congruence(position)[1] or 1] or everywhere
