"""Kernels that run their scripts, and the buffers and semaphores between them.

Actors, pages and signals each carry a clock of the semaphore ops that are certainly over by then.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from xdsl.ir import Operation

from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.proof.clocks import Clock, Lanes, Moment, knowing
from tilec.analysis.tensix.proof.scripts import Code, Line, Script
from tilec.analysis.tensix.semaphores import Goal, Semaphore, Watch
from tilec.dialects import cb, noc, tensix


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
        self.knowledge: deque[tuple[int, Clock]] = deque()
        """(page, clock): from that page on, the pages that this end released carry that clock."""
        self.released = 0
        """The last such clock."""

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
        self.lanes = Lanes()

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


class Actor:
    """One kernel on one core. It stops before each trip of a loop, until it is let go on."""

    def __init__(self, script: Script, core: tensix.Core, fabric: Fabric) -> None:
        self.kernel, self.core, self.script, self.fabric = script.kernel, core, script.lines, fabric
        self.at, self.frames = 0, list[Frame]()
        self.clock: Clock = 0
        self._unsettled: dict[str, dict[int, int]] = {"flushes": {}, "writes": {}, "atomics": {}}
        """By the kind of barrier that waits for them, the last signal in each lane."""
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
        own = self.at, self.frames.copy(), self.clock, self._sending.copy()
        ends = {thing: None for thing in self.objects if isinstance(thing, End)}
        saved = [
            (end, end.total, end.released, end.knowledge.copy(), end.other.knowledge.copy()) for end in ends
        ]

        def restore() -> None:
            self.at, self.frames, self.clock, self._sending = own[0], own[1].copy(), own[2], own[3].copy()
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
                    self.clock = self.fabric.lanes.join(self.clock, knowledge.popleft()[1])
            elif code is Code.PUSH or code is Code.POP:
                if self.clock != thing.released and line.amount:
                    thing.knowledge.append((thing.total, self.clock))
                    thing.released = self.clock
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
                moment = self.fabric.lanes.tick(self, line.op, self.core, self.clock)
                self._update(thing, line.amount, moment)
                self.clock = moment.clock
            case Code.ADD:
                self._update(thing, line.amount, self._start("atomics", thing.core, self.clock))
            case Code.COPY:
                source, targets = thing
                value = source.send(leaving := self._start("flushes", None, self.clock))
                self._sending[source.semaphore] = line.op
                for target in targets:
                    self._update(target, value, self._start("writes", target.core, leaving.clock))
            case _:
                for kind, lanes in self._unsettled.items():
                    for place, number in lanes.items() if getattr(line.subject, kind) else ():
                        self.clock = knowing(self.clock, place, number)
                if line.subject.flushes:
                    self._sending.clear()
        return True

    def finish_wait(self) -> bool:
        """Whether the wait for a semaphore returns. It is a fault if that is up to the schedule."""
        line, watch, lanes = self.line, self.objects[self.at], self.fabric.lanes
        moment = lanes.tick(self, line.op, self.core, self.clock)
        if (needed := watch.wait(line.amount, moment)) is None:
            return False
        self.clock = moment.clock
        for update in () if (line.op, line.amount) in self.fabric.unreliable else needed:
            self.clock = lanes.join(self.clock, update.clock)
        return True

    def _start(self, barrier: str, target: tensix.Core | None, clock: Clock) -> Moment:
        """The moment when a signal reaches `target`; or with none, when it has left this core."""
        op = self.line.op
        lane = self, target, op if target is None else isinstance(op, noc.MulticastOp)
        moment = self.fabric.lanes.tick(lane, op, self.core, clock)
        self._unsettled[barrier][moment.channel] = moment.number
        return moment

    def _update(self, semaphore: Semaphore[Moment], value: int, moment: Moment) -> None:
        semaphore.update(value, self.line.code is Code.ADD, moment)
        self.fabric.woken |= self.fabric.waiters[semaphore]
