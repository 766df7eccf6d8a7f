"""Which pieces the limits allow, and which of them is best."""

from bisect import bisect_left
from collections.abc import Callable
from operator import le

from tilec.dialects.tile import Element
from tilec.passes.tile.target import BlockLimits
from tilec.support.rounding import ceil_div, round_up

Shape = tuple[int, int]


def holds(limits: BlockLimits, shape: Shape, element: Element) -> bool:
    bits = round_up(shape[0], limits.granule) * round_up(shape[1], limits.granule) * element.bitwidth
    return bits <= 8 * limits.max_block_bytes and _within(shape, limits.max_block)


def multiplies(limits: BlockLimits, m: int, n: int, k: int, operand: Element) -> bool:
    return (
        m * n * k <= limits.max_matmul_volume
        and _within((m, n, k), limits.max_matmul)
        and holds(limits, (m, k), operand)
        and holds(limits, (k, n), operand)
    )


def _within(sizes: tuple[int, ...], limits: tuple[int, ...]) -> bool:
    return all(map(le, sizes, limits))


def longest(extent: int, granule: int, accepts: Callable[[int], bool]) -> int:
    """The most even size that cuts `extent` into as few accepted pieces as possible; 0 if none is."""
    sizes = range(granule, extent + granule, granule)
    accepted = bisect_left(sizes, True, key=lambda size: not accepts(min(size, extent)))
    return accepted and _evened(extent, sizes[accepted - 1], granule)


def _evened(extent: int, size: int, granule: int) -> int:
    return min(extent, round_up(ceil_div(extent, ceil_div(extent, size)), granule))


def best_piece(
    shape: Shape, granule: int, accepts: Callable[[Shape], bool], *, is_product: bool
) -> Shape | None:
    """The accepted piece that covers `shape` at least cost.

    A product reloads its left operand for each column of pieces and its right one for each row, so it
    minimises that. Anything else minimises the number of pieces. Ties go to even cuts, then to long rows.
    """
    rows, columns = shape

    def cost(piece: Shape) -> tuple[int, ...]:
        down, across = ceil_div(rows, piece[0]), ceil_div(columns, piece[1])
        ragged = bool(rows % piece[0]) + bool(columns % piece[1])
        return (across * rows + down * columns) * is_product, down * across, ragged, across

    candidates: list[Shape] = []
    height = longest(rows, granule, lambda height: accepts((height, min(columns, granule))))
    while height > 0:
        candidates.append((height, longest(columns, granule, lambda width, h=height: accepts((h, width)))))
        if candidates[-1][1] == columns or height <= granule:
            break
        height = _evened(rows, round_up(height, granule) - granule, granule)
    return min(candidates, key=cost, default=None)
