"""Tells the user who waits for whom, and whether a larger buffer would end it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from tilec.analysis.graphs import orbit
from tilec.analysis.tensix.faults import Fault, counted, describe_waits, name_of, on_cores
from tilec.analysis.tensix.proof.actors import Actor, ActorEnd
from tilec.analysis.tensix.proof.liveness import Outcome, Stuck
from tilec.analysis.tensix.proof.scripts import Line
from tilec.dialects import cb
from tilec.hardware.tensix import TensixChip
from tilec.support.diagnostics import Error

Capacities = Mapping[cb.BufferOp, int]

_ROUNDED_UP = 1024
"""How many larger capacities are tried, for one at which no block lies across the wrap."""


def deadlock(stuck: Sequence[Stuck], capacities: Capacities, spare_bytes: int) -> Error:
    """The error: first its root cause in the wait-for graph, and then the other waits."""
    cause, is_cycle = _root_cause([each.actor for each in stuck])
    notes = describe_waits(
        (actor.line.op, actor.kernel.engine, _describe_wait(actor), cores)
        for actor, cores in [*(Stuck(actor, []) for actor in cause), *stuck]
    )
    if is_cycle and len(cause) > 1:
        names = [_name(actor, cause) for actor in (*cause, cause[0])]
        headline = f"{names[0]} waits for {', which waits for '.join(names[1:])}"
    else:
        headline = f"{notes.pop(0).message}, {_why_not(cause[0])}"
    return Fault.DEADLOCK(
        f"deadlock: {headline}", cause[0].line.op, _fix(cause, capacities, spare_bytes), notes
    )


def _root_cause(stuck: Sequence[Actor]) -> tuple[list[Actor], bool]:
    """A cycle of waits, or else an actor that waits for none that is still running."""
    waiting = set(stuck)
    path, first = orbit(
        stuck[0], lambda actor: next(filter(waiting.__contains__, actor.awaited()), None), len(stuck)
    )
    return (path[-1:], False) if first is None else (path[first:], True)


def _name(actor: Actor, cause: Sequence[Actor]) -> str:
    where = f" on {on_cores([actor.core])}" if any(other.core != actor.core for other in cause) else ""
    return f"the {actor.kernel.engine}{where}"


def _describe_wait(actor: Actor) -> str:
    line, thing = actor.line, actor.objects[actor.at]
    return (
        thing.describe_claim(line.amount)
        if isinstance(thing, ActorEnd)
        else thing.semaphore.describe_wait(actor.goal)
    )


def _why_not(actor: Actor) -> str:
    line, thing, peers = actor.line, actor.objects[actor.at], actor.awaited()
    if not isinstance(thing, ActorEnd):
        return "and all that update it have ended" if peers else "and no other kernel updates it"
    verb, doing = ("pops", "popping") if thing.is_back else ("pushes", "pushing")
    if line.amount > line.subject.pages:
        return "so that can never be"
    if peers in ([], [actor]):
        return f"and no other kernel {verb} any"
    return f"and the {peers[0].kernel.engine} has ended after {doing} {counted(thing.other.total, 'page')}"


def _fix(cause: Sequence[Actor], capacities: Capacities, spare_bytes: int) -> str:
    if not capacities:
        if len(cause) > 1:
            return "no larger buffer would help: check the counts, and the order of the waits in this cycle"
        return "make the counts agree: no larger buffer would help"
    changes = " and ".join(f"{name_of(buffer)} {pages} pages" for buffer, pages in capacities.items())
    extra = sum((pages - buffer.pages) * buffer.page_size for buffer, pages in capacities.items())
    caveat = f", though L1 is {extra - spare_bytes:,} bytes short of that" if extra > spare_bytes else ""
    return f"give {changes}, the smallest capacity that works{caveat}"


def smallest_capacities(
    outcome: Outcome,
    run: Callable[[Capacities], Outcome],
    is_legal: Callable[[Capacities], bool],
    chip: TensixChip,
) -> Capacities:
    """Larger buffers with which the program runs, each as small as it can be; empty if none would help."""
    grown: dict[cb.BufferOp, int] = {}
    while outcome.stuck:
        lines = [actor.line for actor, _ in outcome.stuck]
        full = [line for line in lines if _needs_room(line)]
        if not (more := [line.subject for line in full if line.subject not in grown]):
            return {}
        grown |= dict.fromkeys(more, chip.buffer_pages)
        outcome = run(grown)
    if outcome.leftovers:
        return {}
    for buffer in reversed(list(grown)):
        # More room never blocks a kernel, so a binary search finds the least that is enough.
        too_few, enough = buffer.pages - 1, grown[buffer]
        while enough - too_few > 1:
            middle = min((too_few + enough) // 2, 2 * too_few + 1)
            too_few, enough = (middle, enough) if run(grown | {buffer: middle}).stuck else (too_few, middle)
        grown[buffer] = enough
    grown = {buffer: pages for buffer, pages in grown.items() if pages > buffer.pages}
    for buffer, pages in grown.items():
        sizes = range(pages, min(pages + _ROUNDED_UP, chip.buffer_pages + 1))
        grown[buffer] = next((size for size in sizes if is_legal({buffer: size})), 0)
    return grown if all(grown.values()) else {}


def _needs_room(line: Line) -> bool:
    """Whether a line that blocks is a reserve, or a wait for more than the buffer can hold."""
    return isinstance(line.op, cb.QueueOp) and (line.op.IS_BACK or line.amount > line.subject.pages)
