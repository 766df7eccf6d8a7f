"""Which banks a transfer falls on: those of DRAM, or the cores that hold a tensor in L1."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.integers import KernelIntegers
from tilec.analysis.tensix.paging import Bank, paging_of
from tilec.analysis.tensix.semantics import pages_of
from tilec.dialects import noc, tensix
from tilec.dialects.kernel.fields import WIDTH
from tilec.hardware.tensix import TensixChip
from tilec.ir import affine
from tilec.ir.affine import Number
from tilec.ir.rewriting import ops_in
from tilec.support.rounding import ceil_div

_Use = tuple[SSAValue, bool]
"""A tensor, and whether it is read."""


class Reach(NamedTuple):
    """The banks that a kernel reads a tensor from, or writes it to."""

    in_dram: bool
    width: int
    """How many of them one core reaches."""
    on: Callable[[tensix.Core], tuple[Bank, ...]]
    cycle: int | None
    """Pages this far apart are in the same bank, unless the tensor is sharded."""

    def deepest(self, loops: Sequence[tuple[int, int]]) -> int:
        """The most transfers that fall on a single bank, of those whose pages have these (count, stride)."""
        if self.cycle is None:
            return ceil_div(math.prod(count for count, _ in loops), self.width)
        banks, hits = self.cycle, Counter({0: 1})
        for count, stride in loops:
            spread = Counter[int]()
            for step in range(min(count, banks)):
                for bank, times in hits.items():
                    spread[(bank + step * stride) % banks] += times * len(range(step, count, banks))
            hits = spread
        return max(hits.values(), default=0)


class OnCore(KernelIntegers):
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


class Reaches:
    """Finds the `Reach` of each of a program's transfers to or from a tensor."""

    def __init__(self, program: tensix.ProgramOp, chip: TensixChip) -> None:
        self.chip, self.anywhere, self.on = chip, KernelIntegers(WIDTH), cache(OnCore)
        self._uses = defaultdict[_Use, defaultdict[tensix.KernelOp, list[fx.Pages]]](
            lambda: defaultdict(list)
        )
        for op in ops_in(program, noc.PageOp):
            self._uses[_use(op)][tensix.kernel_of(op)].append(pages_of(op))
        self._reach, self._on_chip = cache(self._find), cache(self._positions_on_chip)

    def of(self, op: noc.PageOp) -> Reach:
        """It covers all that the kernel does with the tensor, so it is the same however the loops are rolled."""
        return self._reach(_use(op), tensix.kernel_of(op))

    def _find(self, use: _Use, kernel: tensix.KernelOp) -> Reach:
        paging, pages = paging_of(use[0]), self._uses[use][kernel]
        banks, sample = paging.banks(self.chip), self.on(next(iter(kernel.cores)))

        def on(core: tensix.Core) -> tuple[Bank, ...]:
            return tuple(banks[at] for at in self._positions(pages, self.on(core)))

        # Asking core by core is slow, and only pays if a core keeps to one bank for more than one transfer.
        (first, *others), cycle = pages, len(banks) if paging.place.sharding is None else None
        is_once = not (others or first.repeats) and all(
            isinstance(sample[n], int) for n in (first.page, first.offset)
        )
        if not is_once and len(self._positions(pages, sample)) == 1:
            return Reach(not paging.in_l1, 1, on, cycle)
        shared = tuple(banks[at] for at in self._on_chip(use))
        return Reach(not paging.in_l1, len(shared), lambda core: shared, cycle)

    def _positions_on_chip(self, use: _Use) -> list[int]:
        return self._positions([each for pages in self._uses[use].values() for each in pages], self.anywhere)

    def _positions(self, transfers: Sequence[fx.Pages], integers: KernelIntegers) -> list[int]:
        """Among the tensor's banks. Strides and ranges decide them."""
        paging, found = paging_of(transfers[0].tensor), set[int]()
        everywhere = range(len(paging.banks(self.chip)))
        for pages in transfers:
            position = paging.locate(pages_reached(pages, integers), self.chip)[0]
            low, high = affine.bounds(position)
            found.update(
                everywhere[max(low, 0) : high + 1 : affine.congruence(position)[1] or 1] or everywhere
            )
            if len(found) == len(everywhere):
                break
        return sorted(found)


def pages_reached(pages: fx.Pages, integers: KernelIntegers) -> Any:
    """A number that stands for any of them."""
    page: Any = integers[pages.page]
    for count, stride in pages.repeats:
        page += affine.unknown(0, max(affine.most(integers[count]) - 1, 0)) * integers[stride]
    return page


def _use(op: noc.PageOp) -> _Use:
    return op.tensor, isinstance(op, noc.AsyncReadOp)
