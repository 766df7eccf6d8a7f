"""Connected components, and cycle detection."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def connected_components(edges: Iterable[Sequence[T]]) -> list[set[T]]:
    """The components of a hypergraph, in order of first appearance. An edge joins one or more nodes."""
    sets: dict[T, set[T]] = {}
    for first, *others in edges:
        joined = sets.setdefault(first, {first})
        for other in others:
            if other not in joined:
                joined |= (more := sets.get(other, {other}))
                sets |= dict.fromkeys(more, joined)
    return list({id(each): each for each in sets.values()}.values())


def orbit(start: T, step: Callable[[T], T | None], limit: int) -> tuple[list[T], int | None]:
    """The values that up to `limit` steps pass through, and the position of the one that then recurs, if any.

    It includes `start`, and stops early at a repeat or at None.
    """
    positions, value = {start: 0}, start
    while len(positions) <= limit and (value := step(value)) is not None:
        if value in positions:
            return list(positions), positions[value]
        positions[value] = len(positions)
    return list(positions), None
