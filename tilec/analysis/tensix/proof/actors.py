"""Kernels that run their scripts, and the buffers and semaphores between them.

Happens-before is kept in sets of bits. Each semaphore op gets a bit of its own, and an actor, a page or a
signal carries the bits of all that is certainly over by then.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from xdsl.ir import Operation

from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import on_cores
from tilec.analysis.tensix.proof.scripts import Code, Line, Script
from tilec.analysis.tensix.semaphores import Goal, Semaphore, Watch
from tilec.dialects import cb, noc, tensix


class Moment(NamedTuple):
    op: Operation
    by: Actor
    channel: Hashable
    bit: int
    knows: int

    @property
    def actor(self) -> str:
        return f"the {self.by.kernel.engine} on {on_cores([self.by.core])}"

    def follows(self, earlier: Moment, /) -> bool:
        return self.knows & earlier.bit != 0


class End:
    """One end of a buffer on one core."""

    other: End

    def __init__(self, buffer: cb.BufferOp, credit: int) -> None:
        self.buffer, self.credit = buffer, credit
        """The pages that can be claimed before the other end has released any."""
        self.total = 0
        self.largest_claim = 0
        self.owner: Actor | None = None
        self.last_op: Operation | None = None
        self.knowledge: deque[tuple[int, int]] = deque()
        """(page, bits): from that page on, the pages that this end released carry those bits."""
        self.released = 0
        """The last such bits."""

    @property
    def available(self) -> int:
        return self.credit + self.other.total - self.total


@dataclass(slots=True)
class Frame:
    """A loop that an actor is in. `serial` tells one run of it from the next."""

    serial: int
    trips: int
    depth: int
    done: int = 0
    is_in_trip: bool = False


class Fabric:
    """The buffers and semaphores of some cores."""

    def __init__(self, pages: Mapping[cb.BufferOp, int], unreliable: set[tuple[Operation, Goal]]) -> None:
        """`pages` overrides capacities. The `unreliable` waits tell their kernel nothing."""
        self.pages, self.unreliable = pages, unreliable
        self.backs: dict[tuple[tensix.Core, cb.BufferOp], End] = {}
        self.semaphores: dict[tuple[tensix.Core, noc.SemaphoreOp], Semaphore[Moment]] = {}
        self.updaters: dict[Semaphore[Moment], dict[Actor, None]] = {}
        self.waiters: dict[Semaphore[Moment], dict[Actor, None]] = {}
        self.woken: dict[Actor | None, None] = {}
        """The actors that may be able to go on."""
        self.serials = count(1)
        self.moments = 0

    def end(self, core: tensix.Core, buffer: cb.BufferOp, is_back: bool) -> End:
        if (back := self.backs.get((core, buffer))) is None:
            back = self.backs[core, buffer] = End(buffer, self.pages.get(buffer) or buffer.pages)
            back.other = End(buffer, 0)
            back.other.other = back
        return back if is_back else back.other

    def semaphore(self, core: tensix.Core, declaration: noc.SemaphoreOp) -> Semaphore[Moment]:
        if (semaphore := self.semaphores.get((core, declaration))) is None:
            semaphore = self.semaphores[core, declaration] = Semaphore(declaration, core)
            self.updaters[semaphore], self.waiters[semaphore] = {}, {}
        return semaphore

    def new_bit(self) -> int:
        self.moments += 1
        return 1 << self.moments


class Actor:
    """One kernel on one core. It stops before each trip of a loop, until it is let go on."""

    def __init__(self, script: Script, core: tensix.Core, fabric: Fabric) -> None:
        self.kernel, self.core, self.script, self.fabric = script.kernel, core, script.lines, fabric
        self.at, self.frames = 0, list[Frame]()
        self.knows = 0
        self._paths: dict[Hashable, int] = {}
        """For each way to another core, the signals sent along it, which arrive before the next."""
        self._unflushed = self._unacknowledged = self._adding = 0
        self._sending: dict[Semaphore[Moment], Operation] = {}
        self._watches: dict[noc.SemaphoreOp, Watch[Moment]] = {}
        self.objects: list[Any] = [self._bind(line) for line in self.script]
        """What each line acts on."""

    @property
    def line(self) -> Line:
        return self.script[self.at]

    def _bind(self, line: Line) -> Any:
        code, fabric = line.code, self.fabric
        if isinstance(line.subject, cb.BufferOp):
            end = fabric.end(self.core, line.subject, code is Code.RESERVE or code is Code.PUSH)
            end.owner, end.largest_claim = self, max(end.largest_claim, line.amount)
            return end
        if not isinstance(line.subject, noc.SemaphoreOp):
            return None
        if code is Code.AWAIT:
            watch = self._watch(line.subject)
            fabric.waiters[watch.semaphore][self] = None
            return watch
        cores = [self.core] if line.targets is None else line.targets[self.core]
        semaphores = [fabric.semaphore(core, line.subject) for core in cores]
        for semaphore in semaphores:
            fabric.updaters[semaphore][self] = None
        return (self._watch(line.amount), semaphores) if code is Code.COPY else semaphores[0]

    def _watch(self, declaration: noc.SemaphoreOp) -> Watch[Moment]:
        if declaration not in self._watches:
            self._watches[declaration] = Watch(self.fabric.semaphore(self.core, declaration))
        return self._watches[declaration]

    def awaited(self) -> list[Actor]:
        """The actors that could end the wait that this one is in."""
        thing = self.objects[self.at]
        if isinstance(thing, End):
            return [thing.other.owner] if thing.other.owner else []
        return (
            [actor for actor in self.fabric.updaters[thing.semaphore] if actor is not self] if thing else []
        )

    def start_trip(self) -> None:
        """Unless skipping periods has just taken the last."""
        frame = self.frames[-1]
        frame.is_in_trip = frame.done < frame.trips
        self.at += frame.is_in_trip
        self.fabric.woken[self] = None

    def save(self) -> Callable[[], None]:
        """A way to come back to here, from a stretch with no semaphore op in it."""
        own = self.at, self.frames.copy(), self.knows, self._sending.copy()
        ends = {thing: None for thing in self.objects if isinstance(thing, End)}
        saved = [
            (end, end.total, end.released, end.knowledge.copy(), end.other.knowledge.copy()) for end in ends
        ]

        def restore() -> None:
            self.at, self.frames, self.knows, self._sending = own[0], own[1].copy(), own[2], own[3].copy()
            for end, total, released, given, received in saved:
                end.total, end.released = total, released
                end.knowledge, end.other.knowledge = given.copy(), received.copy()

        return restore

    def run(self) -> int:
        """Go on until something stops this actor. Returns how many lines it ran."""
        script, objects, woken, lines = self.script, self.objects, self.fabric.woken, 0
        while True:
            line, thing = script[self.at], objects[self.at]
            code = line.code
            if code is Code.RESERVE or code is Code.WAIT:
                if (page := thing.total + line.amount - thing.credit) > thing.other.total:
                    return lines
                knowledge = thing.other.knowledge
                while knowledge and knowledge[0][0] < page:
                    self.knows |= knowledge.popleft()[1]
            elif code is Code.PUSH or code is Code.POP:
                if self.knows is not thing.released and line.amount:
                    thing.knowledge.append((thing.total, self.knows))
                    thing.released = self.knows
                thing.total += line.amount
                thing.last_op = line.op
                woken[thing.other.owner] = None
            elif code is Code.ENTER:
                self.frames.append(Frame(next(self.fabric.serials), line.amount, line.subject))
            elif code is Code.AGAIN:
                self.frames[-1].done += 1
                self.frames[-1].is_in_trip = False
                self.at += line.amount - 1
            elif code is Code.TRIP:
                if self.frames[-1].done < self.frames[-1].trips:
                    return lines
                self.frames.pop()
                self.at += line.amount - 1
            elif code is Code.MEET or code is Code.STOP or not self._signal(line, thing):
                return lines
            self.at += 1
            lines += 1

    def _signal(self, line: Line, thing: Any) -> bool:
        match line.code:
            case Code.AWAIT:
                return line.amount.is_met_by(thing.semaphore.value) and self.finish_wait()
            case Code.SET:
                if line.amount != thing.value and thing in self._sending:
                    raise transfers.write_in_flight(line.op, thing.declaration, self._sending[thing])
                thing.update(line.amount, False, moment := self._moment(line.op, self.knows))
                self.knows = moment.knows
                self.fabric.woken |= self.fabric.waiters[thing]
            case Code.ADD:
                self._adding |= self._send(line, thing, line.amount, self.knows)
            case Code.COPY:
                source, targets = thing
                value = source.send(leaving := self._moment(line.op, self.knows))
                self._sending[source.semaphore] = line.op
                self._unflushed |= leaving.bit
                for target in targets:
                    self._unacknowledged |= self._send(line, target, value, leaving.knows)
            case _:
                barrier = line.subject
                self.knows |= self._unflushed * barrier.flushes | self._unacknowledged * barrier.writes
                self.knows |= self._adding * barrier.atomics
                if barrier.flushes:
                    self._sending.clear()
        return True

    def finish_wait(self) -> bool:
        """Whether the wait for a semaphore returns. It is a fault if that is up to the schedule."""
        line, watch = self.line, self.objects[self.at]
        moment = self._moment(line.op, self.knows)
        if (needed := watch.wait(line.amount, moment)) is None:
            return False
        self.knows = moment.knows
        for update in () if (line.op, line.amount) in self.fabric.unreliable else needed:
            self.knows |= update.knows
        return True

    def _moment(self, op: Operation, knows: int, channel: Hashable = None) -> Moment:
        bit = self.fabric.new_bit()
        return Moment(op, self, channel, bit, knows | bit)

    def _send(self, line: Line, target: Semaphore[Moment], value: int, knows: int) -> int:
        """Returns the bits that hold once the signal has arrived."""
        path = self, target.core, isinstance(line.op, noc.MulticastOp)
        moment = self._moment(line.op, knows | self._paths.get(path, 0), path)
        self._paths[path] = moment.knows
        target.update(value, line.code is Code.ADD, moment)
        self.fabric.woken |= self.fabric.waiters[target]
        return moment.knows
