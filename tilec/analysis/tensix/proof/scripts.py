"""A kernel reduced to the ops by which it waits for others, or lets them go on."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from xdsl.ir import Operation

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.proof.flow import Steps, project, walk
from tilec.analysis.tensix.proof.kernels import destinations
from tilec.analysis.tensix.proof.precision import Precision
from tilec.analysis.tensix.semaphores import Goal
from tilec.analysis.tensix.trace import Branch, Event, Form, Group, Loop, forms
from tilec.dialects import cb, noc, tensix

SHARED = "shared"
"""The key of the script that holds all but the buffers which a kernel has to itself."""

_UNROLLED = 8
"""A loop of no more steps than this is quicker to run than to skip."""


class Code(Enum):
    RESERVE = auto()
    PUSH = auto()
    WAIT = auto()
    POP = auto()
    AWAIT = auto()
    SET = auto()
    ADD = auto()
    COPY = auto()
    BARRIER = auto()
    ENTER = auto()
    """Opens a loop. `subject` is a `Loop` without its body, and `amount` is the line after its end."""
    TRIP = auto()
    """Starts a trip, or goes on at line `amount` after the last."""
    AGAIN = auto()
    """Goes back to the `TRIP` at line `amount`."""
    MEET = auto()
    """As `ENTER`, for a loop whose length is a symbol."""
    STOP = auto()
    """Ends a kernel, or the body of a `MEET`."""


_QUEUES = {fx.Reserve: Code.RESERVE, fx.Push: Code.PUSH, fx.Wait: Code.WAIT, fx.Pop: Code.POP}


class Line(NamedTuple):
    code: Code
    op: Operation
    subject: Any = None
    amount: Any = 0
    targets: dict[tensix.Core, list[tensix.Core]] | None = None
    """The cores that a signal reaches, from each core."""


Script = tuple[Line, ...]


def scripts_of(
    group: Group, program: tensix.ProgramOp, precision: Precision
) -> dict[tensix.KernelOp, dict[Hashable, Script]]:
    """Each kernel's `SHARED` script, and one for each buffer that no other kernel on its core uses."""
    users: dict[cb.BufferOp, set[tensix.KernelOp]] = {}
    for kernel, trace in group.traces.items():
        for node in walk(trace):
            if isinstance(node.op, cb.QueueOp):
                users.setdefault(precision.needs[node.op].effects[0].buffer, set()).add(kernel)  # pyright: ignore[reportAttributeAccessIssue]
    has_semaphores, cores = bool(program.semaphores), program.cores

    def lines_of(event: Event) -> Iterator[tuple[Hashable, Line]]:
        def reached(remote: fx.Remote) -> dict[tensix.Core, list[tensix.Core]]:
            return dict(zip(group.cores, destinations(event, remote, group, cores), strict=True))

        op = event.op
        for effect in precision.needs[op].effects:
            match effect:
                case fx.Queue(buffer, pages):
                    key = SHARED if len(users[buffer]) > 1 else buffer
                    yield key, Line(_QUEUES[type(effect)], op, buffer, event.number(pages))
                case fx.SemaphoreWait(semaphore, value, exact):
                    yield SHARED, Line(Code.AWAIT, op, semaphore, Goal(forms.least(event.number(value)), exact))
                case fx.SemaphoreSet(semaphore, value):
                    yield SHARED, Line(Code.SET, op, semaphore, event.number(value))
                case fx.Increment(remote, value):
                    yield SHARED, Line(Code.ADD, op, remote.place, event.number(value), reached(remote))
                case fx.Write(noc.SemaphoreOp() as source, fx.Remote() as remote):
                    yield SHARED, Line(Code.COPY, op, remote.place, source, reached(remote))
                case fx.Barrier() if has_semaphores and (effect.flushes or effect.atomics):
                    yield SHARED, Line(Code.BARRIER, op, effect)

    return {
        kernel: {key: _script(_tidied(steps), kernel) for key, steps in project(trace, lines_of).items()}
        for kernel, trace in group.traces.items()
    }


def _tidied(steps: Steps) -> Steps:
    """The same steps in fewer and longer loops, and with loops for branches."""
    tidy: list[Any] = []
    for node in steps:
        for part in _as_loops(node) if isinstance(node, Loop | Branch) else [node]:
            if tidy and _is_plain(part) and _is_plain(tidy[-1]) and part.body == tidy[-1].body:
                tidy[-1] = part._replace(trips=tidy[-1].trips + part.trips)
            else:
                tidy.append(part)
    return tuple(tidy)


def _as_loops(node: Loop | Branch) -> list[Any]:
    if isinstance(node, Branch):
        then, otherwise = _tidied(node.then), _tidied(node.otherwise)
        if _anonymous(then) == _anonymous(otherwise):
            return list(then)
        arms = ((node.condition, then), (1 - node.condition, otherwise))
        return [Loop(trips, body, NO_COUNTER, node.op) for trips, body in arms if body]
    body = _tidied(node.body)
    if all(isinstance(step, Line) and step.code is Code.BARRIER for step in body):
        return list(body) if forms.least(node.trips) else []
    if any(isinstance(inner, Loop) and node.depth in forms.depths(inner.trips) for inner in walk(body)):
        return [node._replace(body=body)]
    trips, loop = node.trips, Loop(1, body, NO_COUNTER, node.op)
    if len(body) == 1 and _is_plain(body[0]):
        trips, loop = trips * body[0].trips, loop._replace(body=body[0].body)
    if isinstance(trips, int) or trips.constant < 0 or forms.least(trips - trips.constant) < 0:
        return [loop._replace(trips=trips)]
    # 4n + 1 trips of one page must meet n trips of four.
    factor = math.gcd(*trips.terms.values())
    symbol = Form(0, {term: each // factor for term, each in trips.terms.items()})
    inner = (loop._replace(trips=factor),) if factor > 1 else loop.body
    rest = [loop._replace(trips=trips.constant)] if trips.constant else []
    return [loop._replace(trips=symbol, body=inner), *rest]


NO_COUNTER = -2
"""The depth of a loop whose counter no symbol inside it depends on."""


def _is_plain(node: Any) -> bool:
    return isinstance(node, Loop) and isinstance(node.trips, int) and node.depth == NO_COUNTER


def _anonymous(steps: Steps) -> Steps:
    return tuple(
        node._replace(op=None, body=_anonymous(node.body)) if isinstance(node, Loop) else node._replace(op=None)
        for node in steps
    )


def _script(steps: Steps, kernel: tensix.KernelOp) -> Script:
    lines: list[Line] = []

    def write(steps: Steps) -> None:
        for node in steps:
            if isinstance(node, Line):
                lines.append(node)
            elif _is_plain(node) and _is_short(node):
                write(node.body * node.trips)
            else:
                write_loop(node)

    def write_loop(loop: Loop) -> None:
        start, is_known = len(lines), isinstance(loop.trips, int)
        lines.extend([Line(Code.STOP, loop.op)] * (1 + is_known))
        write(loop.body)
        lines.append(Line(Code.AGAIN if is_known else Code.STOP, loop.op, None, start + 1))
        lines[start] = Line(Code.ENTER if is_known else Code.MEET, loop.op, loop._replace(body=()), len(lines))
        if is_known:
            lines[start + 1] = Line(Code.TRIP, loop.op, None, len(lines))

    write(steps)
    return (*lines, Line(Code.STOP, kernel))


def _is_short(loop: Loop) -> bool:
    return forms.most(loop.trips) * len(loop.body) <= _UNROLLED and all(isinstance(s, Line) for s in loop.body)
