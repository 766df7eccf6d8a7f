"""Which DRAM banks a transfer falls on. Page p is in bank p modulo their number, so strides decide it."""

from collections import Counter
from collections.abc import Sequence
from math import gcd
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.ir import Block, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.dialects import tensix
from tilec.dialects.kernel.fields import constant_of

_DEEPEST_SEARCH = 8


class _Residue(NamedTuple):
    """The numbers `first` + n * `step`."""

    first: int
    step: int


def reachable_banks(pages: fx.Pages, loops: Sequence[tuple[int, int]], banks: int) -> range:
    """The banks that `pages` can name, on any core and in any iteration. `loops` are its (count, stride)."""
    first, step = _residue(pages.page, _DEEPEST_SEARCH)
    step = gcd(banks, step, *(stride for count, stride in loops if count > 1))
    return range(first % step, banks, step)


def deepest_bank(loops: Sequence[tuple[int, int]], banks: int) -> int:
    """The most transfers that one execution sends to a single bank."""
    hits = Counter({0: 1})
    for count, stride in loops:
        spread = Counter[int]()
        for turn in range(min(count, banks)):
            for bank, times in hits.items():
                spread[(bank + turn * stride) % banks] += times * len(range(turn, count, banks))
        hits = spread
    return max(hits.values(), default=0)


def _residue(index: fx.Amount, depth: int) -> _Residue:
    anything = _Residue(0, 1)
    if not isinstance(index, int | SSAValue) or depth == 0:
        return anything
    if (constant := constant_of(index)) is not None:
        return _Residue(constant, 0)
    assert isinstance(index, SSAValue)
    match owner := index.owner:
        case Block() if isinstance(loop := owner.parent_op(), scf.ForOp) and index is owner.args[0]:
            start, step = _residue(loop.lb, depth - 1), _residue(loop.step, depth - 1)
            return _Residue(start.first, gcd(start.step, *step))
        case tensix.RuntimeArgOp() | tensix.CompileArgOp():
            values = owner.value if isinstance(owner.value, list) else [owner.value]
            return _Residue(values[0], gcd(*(value - values[0] for value in values)))
        case arith.AddiOp() | arith.MuliOp():
            a, b = _residue(owner.lhs, depth - 1), _residue(owner.rhs, depth - 1)
            if isinstance(owner, arith.AddiOp):
                return _Residue(a.first + b.first, gcd(a.step, b.step))
            return _Residue(a.first * b.first, gcd(a.first * b.step, b.first * a.step, a.step * b.step))
    return anything
