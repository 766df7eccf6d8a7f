"""Connected components."""

from collections.abc import Hashable, Iterable, Sequence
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
