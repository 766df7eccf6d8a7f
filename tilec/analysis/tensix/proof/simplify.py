"""Rewrites the steps of `MemoryRules`, so that it has fewer states and fewer false alarms."""

from collections.abc import Iterator
from typing import Any

from tilec.analysis.tensix.proof.memory import Access, ByteUse, Copy, TakePointer
from tilec.analysis.tensix.trace import Branch, Loop, Number, Steps, nodes_in
from tilec.dialects import cb


def simplified(steps: Steps) -> Steps:
    """Loops of transfers become strided ones, and pointers are forgotten after their last use."""
    nodes: list[Any] = []
    for node in steps:
        if isinstance(node, Loop):
            node = node._replace(body=simplified(node.body))
            nodes += _as_strided(node.body, node.trip_count, node.depth) or [node]
        elif isinstance(node, Branch):
            node = node._replace(then=simplified(node.then), otherwise=simplified(node.otherwise))
            nodes += (not node.otherwise and _as_strided(node.then, node.condition, None)) or [node]
        else:
            nodes.append(node)
    return _without_dead_pointers(nodes, {node.op for node in steps if isinstance(node, TakePointer)})


def _without_dead_pointers(nodes: list[Any], taken: set[cb.PointerOp]) -> Steps:
    """Backward liveness of the pointers `taken` here, so that states which differ in a dead one are equal."""
    dead = set(taken)
    backwards: list[Any] = []
    for node in reversed(nodes):
        last_used = dead.intersection(_pointers_in(node)) if dead else ()
        backwards += (TakePointer(pointer, None) for pointer in last_used)
        dead.difference_update(last_used)
        if not isinstance(node, TakePointer) or node.op not in dead:
            backwards.append(node)
        if isinstance(node, TakePointer) and node.op in taken:
            dead.add(node.op)
    return tuple(reversed(backwards))


def _pointers_in(node: Any) -> Iterator[object]:
    for step in nodes_in((node,)):
        if isinstance(step, Copy):
            yield from (step.source.span.origin, step.target.span.origin)
        elif isinstance(step, Access):
            yield from (span.origin for span in (step.span, step.far and step.far.span) if span)


def _as_strided(body: Steps, count: Number, depth: int | None) -> list[Any] | None:
    """Each access of a loop as one strided access, if no iteration can overlap the transfers of another.

    Left as a loop, each iteration would seem to touch the whole range that the others have in flight.
    """
    accesses = [step for step in body if isinstance(step, Access)]
    if not all(isinstance(step, Access | TakePointer) for step in body):
        return None
    if not any(access.use in (ByteUse.RECEIVE, ByteUse.SEND) for access in accesses):
        return None
    moves = [access.bytes.per_iteration(depth) for access in accesses]
    strided = [first.repeated(count, stride) for first, stride in moves]
    if all(access.use in (ByteUse.RECEIVE, ByteUse.LEND, ByteUse.REMOTE) for access in accesses):
        targets = (
            bytes for access, bytes in zip(accesses, strided, strict=True) if access.use is ByteUse.RECEIVE
        )
        is_apart = not any(bytes.may_overlap_itself for bytes in targets)
    else:
        width = max(first.high for first, _ in moves) - min(first.low for first, _ in moves)
        motions = {(access.span.origin, stride) for access, (_, stride) in zip(accesses, moves, strict=True)}
        is_apart = len(motions) == 1 and width <= abs(moves[0][1])
    remaining = iter(strided)
    gathered = [step._replace(bytes=next(remaining)) if isinstance(step, Access) else step for step in body]
    return gathered if is_apart else None
