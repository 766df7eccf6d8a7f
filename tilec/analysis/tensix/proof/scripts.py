"""A kernel sliced down to its synchronisation, and flattened into a script: a list of lines with jumps."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum, auto
from functools import cache, partial
from typing import Any, NamedTuple

from xdsl.ir import Operation

from tilec.analysis.footprints import Footprint
from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.proof.memory import ByteUse
from tilec.analysis.tensix.proof.refinement import Abstraction, Routes
from tilec.analysis.tensix.semaphores import Goal
from tilec.analysis.tensix.threads import Link
from tilec.analysis.tensix.trace import (
    UNCOUNTED,
    AffineExpr,
    Branch,
    CoreGroup,
    Loop,
    Steps,
    TraceEvent,
    is_undecided,
    nodes_in,
    project,
)
from tilec.dialects import cb, tensix
from tilec.dialects.kernel import Engine
from tilec.dialects.kernel.fields import WORD
from tilec.ir import affine
from tilec.ir.rewriting import ops_in

_UNROLLED = 8
"""A loop of no more steps than this is quicker to run than to skip."""
_NOTHING = AffineExpr(0, {})


class Code(Enum):
    """The ops on a buffer, those on a semaphore, those on memory, then control flow."""

    CLAIM = auto()
    RELEASE = auto()
    AWAIT = auto()
    SET = auto()
    """Stores in the local semaphore, or in those of the targets."""
    ADD = auto()
    RAISE = auto()
    """Adds to the local semaphore, and not atomically."""
    COPY = auto()
    BARRIER = auto()
    LINK = auto()
    """A step of a compute kernel that orders its threads."""
    NEAR = auto()
    """Touches the core's own L1 for the use `amount`, or takes a pointer."""
    ACCESS = auto()
    """Any other step that concerns memory."""
    LOOP = auto()
    """Opens a loop of `amount` iterations, whose counter is at depth `subject`."""
    HEADER = auto()
    """Starts an iteration, or after the last jumps `amount` lines, out of the loop."""
    LATCH = auto()
    """Jumps `amount` lines, back to the `HEADER`."""
    CHOICE = auto()
    """A loop or a branch of `amount` lines that data decides. `subject` is a `Fork`."""
    STOP = auto()
    """Ends a kernel, or a body of a `CHOICE`."""


_UNNOTICED = (Code.BARRIER, Code.NEAR, Code.LINK)


class Bytes(NamedTuple):
    span: fx.L1Slice
    footprint: Footprint


class Fork(NamedTuple):
    symbol: AffineExpr
    """The trip count of a loop, or the condition of a branch."""
    depth: int
    bodies: tuple[int, ...]
    """The offset in lines of each body: one for a loop, and two for a branch."""


class Line(NamedTuple):
    code: Code
    op: Operation
    subject: Any = None
    amount: Any = 0
    targets: Routes | None = None
    """The cores that a signal reaches, from each core."""
    route: fx.Route = fx.PLAIN

    def reached_from(self, core: tensix.Core) -> list[tensix.Core]:
        """The cores on which this line acts."""
        return [core] if self.targets is None else self.targets[core]


class Script(NamedTuple):
    kernel: tensix.KernelOp
    lines: tuple[Line, ...]
    is_symbolic: bool
    """Whether it covers paths that may not be taken."""


class Scripts(NamedTuple):
    """The scripts of one group of cores."""

    private: list[Script]
    """One for each buffer that only one kernel uses."""
    shared: list[Script]
    """For each kernel, its ops on semaphores and on buffers that it shares."""


class Moving(NamedTuple):
    """What a semaphore is waited for or set to, if that is linear in loops' counters and in table entries."""

    value: AffineExpr
    exact: bool

    def slope(self, depth: int) -> int:
        counter = self.value.counter_at(depth)
        return self.value.coefficient(counter) if counter else 0


def synchronising(
    event: TraceEvent, effect: fx.Effect, group: CoreGroup, abstraction: Abstraction
) -> Line | None:
    op = event.op

    def reach(cores: fx.Rectangle) -> Routes:
        return abstraction.destinations(event, cores, group)

    match effect:
        case fx.Queue(buffer, pages, _, is_claim):
            return Line(Code.CLAIM if is_claim else Code.RELEASE, op, buffer, event.number(pages))
        case fx.SemaphoreWait(semaphore, value, exact):
            value = event.number(value)
            goal = Goal(value % WORD, exact) if isinstance(value, int) else Moving(value, exact)
            return Line(Code.AWAIT, op, semaphore, goal)
        case fx.SemaphoreSet(semaphore, value):
            return Line(Code.SET, op, semaphore, _stored(event.number(value)))
        case fx.SemaphoreAdd(semaphore, value):
            return Line(Code.RAISE, op, semaphore, event.number(value))
        case fx.SemaphoreWrite(semaphore, value, to, route):
            return Line(Code.SET, op, semaphore, _stored(event.number(value)), reach(to), route)
        case fx.Increment(semaphore, value, to, route):
            return Line(Code.ADD, op, semaphore, event.number(value), reach(to), route)
        case fx.SemaphoreCopy(semaphore, source, to, route):
            return Line(Code.COPY, op, semaphore, source, reach(to), route)
        case fx.Barrier() if effect.flushes or effect.atomics:
            return Line(Code.BARRIER, op, event.barrier(effect))
    return None


def _stored(value: affine.Number) -> int | Moving:
    return value if isinstance(value, int) else Moving(value, True)


def scripts_of(groups: Sequence[CoreGroup], abstraction: Abstraction) -> list[Scripts]:
    has_semaphores, made = bool(abstraction.program.semaphores), dict[Hashable, list[tuple[bool, Script]]]()
    buffers = cache(lambda kernel: {cb.buffer_of(op.buffer) for op in ops_in(kernel, cb.QueueOp)})

    def lines_of(
        group: CoreGroup, shared: set[cb.BufferOp], event: TraceEvent
    ) -> Iterator[tuple[Hashable, Line]]:
        for effect in abstraction.needs[event.op].effects:
            is_queue = isinstance(effect, fx.Queue)
            if (is_queue or has_semaphores) and (line := synchronising(event, effect, group, abstraction)):
                yield line.subject if is_queue and line.subject not in shared else None, line

    every = [Scripts([], []) for _ in groups]
    for group, scripts in zip(groups, every, strict=True):
        for kernel, trace in group.traces.items():
            shared = {buffer for other in group.traces if other is not kernel for buffer in buffers(other)}
            key = id(trace), tuple(group.traces), kernel.engine is Engine.COMPUTE or id(group)
            if key not in made:
                parts = project(trace, partial(lines_of, group, shared))
                made[key] = [(buffer is None, script_of(kernel, steps)) for buffer, steps in parts.items()]
            for is_shared, script in made[key]:
                (scripts.shared if is_shared else scripts.private).append(script)
    return every


def script_of(kernel: tensix.KernelOp, steps: Steps) -> Script:
    is_symbolic = any(is_undecided(node) or _moving_part(node).has_data for node in nodes_in(steps))
    return Script(kernel, (*_lines(_tidied(steps)), Line(Code.STOP, kernel)), is_symbolic)


def _moving_part(node: Any) -> AffineExpr:
    is_moving = isinstance(node, Line) and isinstance(node.amount, Moving)
    return node.amount.value if is_moving else _NOTHING


def _tidied(steps: Steps) -> Steps:
    """Loop coalescing and fusion, so that loop acceleration finds one long loop and not many short ones."""
    tidy: list[Any] = []
    for node in steps:
        for part in _parts_of(node) if isinstance(node, Loop | Branch) else [node]:
            if tidy and _is_plain(part) and _is_plain(tidy[-1]) and part.body == tidy[-1].body:
                tidy[-1] = part._replace(trip_count=tidy[-1].trip_count + part.trip_count)
            else:
                tidy.append(part)
    return tuple(tidy)


def _flattened(node: Loop | Branch, bodies: list[Steps]) -> list[Line] | None:
    """Lines to run once in place of `node`, if it holds nothing that another kernel could notice."""
    for body in bodies:
        if not all(isinstance(step, Line) and step.code in _UNNOTICED for step in body):
            return None
        links = [line.subject for line in body if line.code is Code.LINK]
        if links.count(Link.COMMIT) != links.count(Link.WAIT):
            return None
    if isinstance(node, Branch):
        return [line for body in bodies for line in _if_run(body)]
    # One of a compute kernel's threads can race with the other's next iteration.
    repeats = 1 + (
        affine.most(node.trip_count) > 1 and {Code.LINK, Code.NEAR} <= {it.code for it in bodies[0]}
    )
    body = [_over(line, node) if line.code is Code.NEAR and repeats == 1 else line for line in bodies[0]]
    sure = min(affine.least(node.trip_count), repeats)
    return body * sure + _if_run(body) * (sure < repeats)


def _over(line: Line, loop: Loop) -> Line:
    """An access that moves evenly, as one strided access for all the iterations."""
    if not isinstance(bytes := line.subject, Bytes) or loop.depth not in affine.depths(
        bytes.footprint.offset
    ):
        return line
    first, stride = bytes.footprint.per_iteration(loop.depth)
    return line._replace(subject=Bytes(bytes.span, first.repeated(loop.trip_count, stride)))


def _if_run(lines: Sequence[Line]) -> list[Line]:
    """Lines that may not run order nothing. But a transfer that they also wait for is as good as a plain access."""
    accesses, barriers = list[Line](), set[fx.Barrier]()
    for line in reversed(lines):
        if line.code is Code.NEAR:
            is_settled = any(line.amount.ends_at(it, line.route) for it in barriers if line.amount)
            plain = ByteUse.STORE if line.amount is ByteUse.RECEIVE else ByteUse.LOAD
            accesses.append(line._replace(amount=plain) if is_settled else line)
        elif line.code is Code.BARRIER:
            barriers.add(line.subject)
    return accesses[::-1]


def _parts_of(node: Loop | Branch) -> list[Any]:
    bodies = [_tidied(node.body)] if isinstance(node, Loop) else [_tidied(node.then), _tidied(node.otherwise)]
    if (lines := _flattened(node, bodies)) is not None:
        return lines
    if isinstance(node, Branch):
        return [node._replace(then=bodies[0], otherwise=bodies[1])]
    (body,) = bodies
    numbers = (inner[0] if is_undecided(inner) else _moving_part(inner) for inner in nodes_in(body))
    if any(node.depth in number.depths for number in numbers):
        return [node._replace(body=body)]
    count, loop = node.trip_count, Loop(1, body, UNCOUNTED, node.op)
    if len(body) == 1 and _is_plain(body[0]):
        count, loop = count * body[0].trip_count, loop._replace(body=body[0].body)
    if isinstance(count, int) or count.constant < 0 or affine.least(count - count.constant) < 0:
        return [loop._replace(trip_count=count)]
    # Induction pairs loops by trip count, so 4n + 1 iterations become n of 4, and then 1, to match a loop of n.
    factor = math.gcd(*count.coefficients.values())
    symbol = AffineExpr(0, {term: each // factor for term, each in count.coefficients.items()})
    inner = (loop._replace(trip_count=factor),) if factor > 1 else loop.body
    rest = [loop._replace(trip_count=count.constant)] if count.constant else []
    return [loop._replace(trip_count=symbol, body=inner), *rest]


def _is_plain(node: Any) -> bool:
    return isinstance(node, Loop) and isinstance(node.trip_count, int) and node.depth == UNCOUNTED


def _lines(steps: Steps) -> list[Line]:
    lines: list[Line] = []
    for node in steps:
        if isinstance(node, Line):
            lines.append(node)
        elif isinstance(node, Branch):
            lines += _choice(node.op, node.condition, UNCOUNTED, node.then, node.otherwise)
        elif isinstance(node.trip_count, AffineExpr):
            lines += _choice(node.op, node.trip_count, node.depth, node.body)
        elif _is_plain(node) and _is_short(node):
            lines += node.body * node.trip_count
        else:
            body = _lines(node.body)
            top = (
                Line(Code.LOOP, node.op, node.depth, node.trip_count),
                Line(Code.HEADER, node.op, None, len(body) + 2),
            )
            lines += [*top, *body, Line(Code.LATCH, node.op, None, -len(body) - 1)]
    return lines


def _choice(op: Operation, symbol: AffineExpr, depth: int, *bodies: Steps) -> list[Line]:
    lines, starts = list[Line](), list[int]()
    for body in bodies:
        starts.append(1 + len(lines))
        lines += *_lines(body), Line(Code.STOP, op)
    return [Line(Code.CHOICE, op, Fork(symbol, depth, tuple(starts)), 1 + len(lines)), *lines]


def _is_short(loop: Loop) -> bool:
    return affine.most(loop.trip_count) * len(loop.body) <= _UNROLLED and all(
        isinstance(s, Line) for s in loop.body
    )
