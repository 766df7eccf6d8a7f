"""Kernels that run their scripts, and the buffers and semaphores between them.

Where there are semaphores or contended memory, actors keep vector clocks, and pages and signals carry them from one
to another. `semaphores` uses the clocks to tell whether another schedule could have ended a wait differently.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from xdsl.ir import Operation

from tilec.analysis.clocks import Clock, Components, Stamp
from tilec.analysis.tensix.faults import Fault, name_of
from tilec.analysis.tensix.proof.scripts import Code, Line, Moving, Script
from tilec.analysis.tensix.queues import PageCounter
from tilec.analysis.tensix.semaphores import SIGNALS_KEPT, Ambiguities, Goal, Semaphore, Watch
from tilec.analysis.tensix.signals import Sender
from tilec.analysis.tensix.threads import ThreadClocks
from tilec.dialects import cb, noc, tensix
from tilec.dialects.kernel.fields import WORD
from tilec.ir.affine import Atom, Kind, Number


class ActorEnd(PageCounter[Stamp]):
    """One end of a buffer on one core, and how its actor uses it."""

    owner: Actor | None = None
    clock: Clock
    largest_claim = 0
    last_release: Operation | None = None


@dataclass(slots=True)
class Frame:
    """A loop that an actor is in. `serial` is new each time that the loop is entered."""

    serial: int
    trip_count: int
    depth: int
    done: int = 0
    is_in_body: bool = False
    name: int | None = None
    """In a loop that data decides, this stands for the iteration when symbols are compared."""


class Drift(NamedTuple):
    """What a semaphore would have gained in longer loops than this run's, and its counts at the last of them."""

    gain: Number
    sets: int
    updates: int


class SharedState:
    """The buffers and semaphores of some cores."""

    checks_races = True
    is_clocked = False
    """Whether pages carry clocks even where there is no semaphore."""

    def __init__(self, pages: Mapping[cb.BufferOp, int], ambiguous: Ambiguities) -> None:
        """`pages` overrides capacities."""
        self.pages, self.ambiguous = pages, ambiguous
        self.backs: dict[tuple[tensix.Core, cb.BufferOp], ActorEnd] = {}
        self.semaphores: dict[tuple[tensix.Core, noc.SemaphoreOp], Semaphore] = {}
        self.updaters: dict[Semaphore, dict[Actor, None]] = {}
        self.waiters: dict[Semaphore, dict[Actor, None]] = {}
        self.woken: dict[Actor | None, None] = {}
        """The actors that may be able to go on."""
        self.ordered_ops = 0
        """How many ops have run that could race: those on semaphores, and accesses."""
        self.entries: dict[Atom, int] = {}
        """The values that the cases so far give to table entries."""
        self.exact: set[Atom] = set()
        """Those whose case stands for no other."""
        self.drifts: dict[Semaphore, Drift] = {}
        self.serials, self.components = count(1), Components(SIGNALS_KEPT)

    def actor(self, script: Script, core: tensix.Core) -> Actor:
        return Actor(script, core, self)

    def drift(self, semaphore: Semaphore, watch: Watch | None = None) -> Number:
        """A set ends it, except for a `watch` that may still see the values before."""
        if (drift := self.drifts.get(semaphore)) is None:
            return 0
        may_see = watch is not None and any(update.serial <= drift.updates for update in watch.unseen[:1])
        return drift.gain if drift.sets == semaphore.sets or may_see else 0

    def end(self, core: tensix.Core, buffer: cb.BufferOp, is_back: bool) -> ActorEnd:
        if (back := self.backs.get((core, buffer))) is None:
            capacity = self.pages.get(buffer) or buffer.pages
            back = self.backs[core, buffer] = ActorEnd(buffer, capacity, is_back=True)
            back.connect(ActorEnd(buffer, capacity, is_back=False))
        return back if is_back else back.other

    def semaphore(self, core: tensix.Core, declaration: noc.SemaphoreOp) -> Semaphore:
        if (semaphore := self.semaphores.get((core, declaration))) is None:
            semaphore = self.semaphores[core, declaration] = Semaphore(declaration, core)
            self.updaters[semaphore], self.waiters[semaphore] = {}, {}
        return semaphore


class Actor:
    """One kernel on one core. It pauses before each iteration of a loop, until `start_iteration`."""

    def __init__(self, script: Script, core: tensix.Core, shared: SharedState) -> None:
        self.kernel, self.core, self.script, self.shared = script.kernel, core, script.lines, shared
        self.at, self.frames = 0, list[Frame]()
        self.threads = ThreadClocks(self.kernel, core, shared.components)
        self.clock = self.threads.unpacker
        self._sender = Sender(self.clock)
        self.last_run: dict[int, int] = {}
        """For each line that has waited on a semaphore or set one, `ordered_ops` when it last did."""
        self._watches: dict[noc.SemaphoreOp, Watch] = {}
        self.objects: list[Any] = [self._bind(line) for line in self.script]
        """What each line acts on: an `ActorEnd`, a `Watch`, or the semaphores that it updates and the path to each."""
        self.ends = list(dict.fromkeys(thing for thing in self.objects if isinstance(thing, ActorEnd)))

    @property
    def line(self) -> Line:
        return self.script[self.at]

    @property
    def goal(self) -> Goal | None:
        """What this line waits for, or sets. None if that depends on an entry that no case has given a value yet."""
        if not isinstance(goal := self.line.amount, Moving):
            return goal
        counters = {frame.depth: frame.done for frame in self.frames}
        values = {
            term: counters.get(min(term.depths)) if term.depths else self.shared.entries.get(term)
            for term in goal.value.coefficients
        }
        if None in values.values():
            return None
        # The last wait of a loop is often the only one that needs every increment.
        moves = any(goal.slope(frame.depth) and frame.done + 1 < frame.trip_count for frame in self.frames)
        return Goal(goal.value.evaluate(values.get) % WORD, goal.exact, moves)

    @property
    def amount(self) -> int:
        """What this line adds, or sets a semaphore to."""
        goal = self.goal
        return goal.value if isinstance(goal, Goal) else self.line.amount

    def keeps_pace(self, since: int, steps: Mapping[int, int], gains: Mapping[Semaphore, int]) -> bool:
        """Whether each op since then moves as its semaphore does, when loops advance by `steps`, by serial."""
        for at in (at for at, when in self.last_run.items() if when > since):
            (code, _, _, amount, *_), thing = self.script[at], self.objects[at]
            frames = self.frames if isinstance(amount, Moving) else ()
            pace = sum(amount.slope(frame.depth) * steps.get(frame.serial, 0) for frame in frames)
            if code is Code.COPY:
                pace = gains.get(self._watches[self.script[at].amount].semaphore, 0)
            semaphores = [thing.semaphore] if code is Code.AWAIT else [semaphore for semaphore, _ in thing]
            if any(gains.get(semaphore, 0) != pace for semaphore in semaphores):
                return False
        return True

    def positions(self, laps: bool = True) -> Hashable:
        """All that decides which bytes its accesses reach, with or without what `laps` gives."""

    def laps(self) -> Iterable[tuple[int, int]]:
        """The position and the capacity of each buffer that it makes accesses to."""
        return ()

    def access(self, line: Line) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Called when the kernel has ended."""

    def _bind(self, line: Line) -> Any:
        code, shared = line.code, self.shared
        if isinstance(line.op, cb.QueueOp) and code is not Code.ACCESS:
            end = shared.end(self.core, line.subject, line.op.IS_BACK)
            # Only scripts that are checked for races say how a compute kernel's threads are linked.
            end.clock = self.threads.packer if end.is_back and shared.is_clocked else self.clock
            end.owner, end.largest_claim = self, max(end.largest_claim, line.amount)
            return end
        if not isinstance(line.subject, noc.SemaphoreOp):
            return None
        if code is Code.AWAIT:
            watch = self._watch(line.subject)
            shared.waiters[watch.semaphore][self] = None
            return watch
        cores = line.reached_from(self.core)
        targets = [
            (shared.semaphore(core, line.subject), path)
            for core, path in zip(cores, self._sender.paths(cores, line.op), strict=True)
        ]
        for semaphore, _ in targets:
            shared.updaters[semaphore][self] = None
        if code is Code.COPY:
            self._watch(line.amount)
        return targets

    def _watch(self, declaration: noc.SemaphoreOp) -> Watch:
        if declaration not in self._watches:
            self._watches[declaration] = Watch(self.shared.semaphore(self.core, declaration))
        return self._watches[declaration]

    def awaited(self) -> list[Actor]:
        """The actors that could end the wait that this one is in."""
        thing = self.objects[self.at]
        if isinstance(thing, ActorEnd):
            return [thing.other.owner] if thing.other.owner else []
        return (
            [actor for actor in self.shared.updaters[thing.semaphore] if actor is not self] if thing else []
        )

    def start_iteration(self) -> None:
        """Enter the loop's body, unless skipping periods has just used up its iterations."""
        frame = self.frames[-1]
        frame.is_in_body = frame.done < frame.trip_count
        self.at += frame.is_in_body
        self.shared.woken[self] = None

    def checkpoint(self) -> Callable[[], None]:
        """A function that backtracks to here. It does not undo semaphore ops, so none may run between."""
        at, frames, sending = self.at, self.frames.copy(), self._sender.sending.copy()
        stamps = {clock: clock.publish() for clock in (self.clock, self.threads.packer)}
        saved = [(end, end.total, end.stamps.copy(), end.other.stamps.copy()) for end in self.ends]

        def restore() -> None:
            self.at, self.frames, self._sender.sending = at, frames.copy(), sending.copy()
            for clock, stamp in stamps.items():
                clock.rewind(stamp)
            for end, total, received, sent in saved:
                end.total, end.stamps, end.other.stamps = total, received.copy(), sent.copy()

        return restore

    def run(self) -> int:
        """Go on until this actor blocks, pauses or ends. Returns how many lines it ran."""
        script, objects, shared, lines = self.script, self.objects, self.shared, 0
        is_clocked = shared.is_clocked or (shared.semaphores and shared.checks_races)
        while True:
            line, thing = script[self.at], objects[self.at]
            code = line.code
            if code is Code.CLAIM:
                if line.amount > thing.available:
                    return lines
                if thing.stamps and (stamp := thing.take_stamp(line.amount)):
                    thing.clock.merge(stamp)
            elif code is Code.RELEASE:
                if is_clocked and line.amount:
                    thing.stamp_release(thing.clock.publish())
                thing.total += line.amount
                thing.last_release = line.op
                shared.woken[thing.other.owner] = None
            elif code is Code.LOOP:
                self.frames.append(Frame(next(shared.serials), line.amount, line.subject))
            elif code is Code.LATCH:
                self.frames[-1].done += 1
                self.frames[-1].is_in_body = False
                self.at += line.amount - 1
            elif code is Code.HEADER:
                if self.frames[-1].done < self.frames[-1].trip_count:
                    return lines
                self.frames.pop()
                self.at += line.amount - 1
            elif code is Code.BARRIER:
                self._sender.barrier(line.subject)
            elif code is Code.LINK:
                self.threads.follow(line.subject)
            elif code is Code.NEAR or code is Code.ACCESS:
                shared.ordered_ops += 1
                self.access(line)
            elif code is Code.CHOICE or code is Code.STOP or not self._semaphore_op(line, thing):
                return lines
            self.at += 1
            lines += 1

    def _semaphore_op(self, line: Line, thing: Any) -> bool:
        """False if it blocks."""
        if line.code is Code.AWAIT:
            goal = self.goal
            return goal is not None and goal.is_met_by(thing.semaphore.value) and self.finish_wait()
        self.signal(line, thing)
        self.shared.ordered_ops += 1
        if line.code is Code.SET or line.code is Code.COPY:
            self.last_run[self.at] = self.shared.ordered_ops
        for semaphore, _ in thing:
            self.shared.woken |= self.shared.waiters[semaphore]
        return True

    def signal(self, line: Line, targets: Any) -> None:
        if line.code is Code.COPY:
            self._sender.copy_semaphore(source := self._watches[line.amount], targets, line.op, line.route)
            self._check_drift(line, source)
        elif line.targets is not None:
            self._sender.send_value(targets, self.amount, line.code is Code.ADD, line.op, line.route)
        elif line.code is Code.SET:
            self._sender.set_semaphore(targets[0][0], self.amount, line.op)
        else:
            self._sender.raise_semaphore(semaphore := targets[0][0], line.amount, line.op)
            if drift := self.shared.drifts.get(semaphore):  # unlike other sets, this one keeps it
                self.shared.drifts[semaphore] = drift._replace(sets=drift.sets + 1)

    def finish_wait(self) -> bool:
        """Whether the wait for a semaphore returns. It is a fault if that is up to the schedule."""
        line, watch, goal, shared = self.line, self.objects[self.at], self.goal, self.shared
        shared.ordered_ops += 1
        if goal is None or not watch.wait(goal, self.clock.now(line.op), shared.ambiguous):
            return False
        self.last_run[self.at] = shared.ordered_ops
        self._check_drift(line, watch)
        return True

    def _check_drift(self, line: Line, watch: Watch) -> None:
        """A case stands for longer loops only if the goal would have grown as much as the semaphore."""
        shared, semaphore = self.shared, watch.semaphore
        gap = shared.drift(semaphore, watch) - (line.amount.value if isinstance(line.amount, Moving) else 0)
        if isinstance(gap, int):
            return
        if any(term.kind is not Kind.COUNTER and term not in shared.exact for term in gap.coefficients):
            message = f"{name_of(semaphore.declaration)} and its use here do not grow alike with {gap.source}"
            raise Fault.UNPROVED(message, line.op)
