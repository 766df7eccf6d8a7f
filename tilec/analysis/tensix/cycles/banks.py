"""Which DRAM banks a transfer falls on. Page p is in bank p modulo their number, so strides decide it."""

from collections import Counter
from collections.abc import Sequence
from math import gcd

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.integers import KernelIntegers
from tilec.ir.affine import congruence


def reachable_banks(
    integers: KernelIntegers, pages: fx.Pages, loops: Sequence[tuple[int, int]], banks: int
) -> range:
    """The banks that `pages` can name, on any core and in any iteration. `loops` are its (count, stride)."""
    first, step = congruence(integers[pages.page])
    step = gcd(banks, step, *(stride for count, stride in loops if count > 1))
    return range(first % step, banks, step)


def deepest_bank(loops: Sequence[tuple[int, int]], banks: int) -> int:
    """The most transfers that one execution sends to a single bank."""
    hits = Counter({0: 1})
    for count, stride in loops:
        spread = Counter[int]()
        for step in range(min(count, banks)):
            for bank, times in hits.items():
                spread[(bank + step * stride) % banks] += times * len(range(step, count, banks))
        hits = spread
    return max(hits.values(), default=0)
