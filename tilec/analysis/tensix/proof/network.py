"""Runs the scripts of some cores to the end, on a schedule that makes periods show.

An actor takes a trip of a loop only when another waits for it, so buffers stay as empty as they can and
the state recurs after one trip.

A loop whose length is a symbol is proved by induction. All kernels that have a loop of that length meet at its
top. If one trip together brings every buffer back to where it was, so does any number of trips.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from tilec.analysis.tensix.faults import Fault, name_of
from tilec.analysis.tensix.proof.actors import Actor, End, Fabric, Frame
from tilec.analysis.tensix.proof.periods import Periods
from tilec.analysis.tensix.proof.scripts import Code, Line
from tilec.analysis.tensix.trace import Form, UndecidedError
from tilec.analysis.tensix.trace.forms import CORES
from tilec.diagnostics import Error, Note

_BUDGET = 1_000_000
"""Lines run and actors looked at, before the proof gives up."""


class Network:
    def __init__(self, actors: Sequence[Actor], fabric: Fabric, choices: list[int]) -> None:
        """Semaphores tell 0, 1 and more trips apart. `choices` picks one for each such loop, and grows by 0s."""
        self.actors, self.fabric, self.choices = actors, fabric, choices
        self._chosen = 0
        self._ties: list[set[int]] = []
        self._budget = _BUDGET + 100 * sum(len(actor.script) for actor in actors)

    def run(self) -> list[Actor]:
        """Returns the actors that wait for ever."""
        stuck = self._run(self.actors)
        for actor in stuck:
            if actor.line.code is Code.AWAIT:
                actor.finish_wait()
        return stuck

    def _run(self, actors: Sequence[Actor]) -> list[Actor]:
        periods = Periods(actors, self.fabric, self._ties)
        while True:
            blocked, paused = self._settle(actors)
            if self._budget < 0:
                message = "the kernels do not fall into a period, and run too long to follow step by step"
                raise UndecidedError(message, (paused or actors)[0].line.op)
            if paused:
                periods.skip()
                for actor in _wanted(blocked, paused):
                    actor.start_trip()
            elif not self._meet([actor for actor in blocked if actor.line.code is Code.MEET]):
                return blocked

    def _settle(self, actors: Sequence[Actor]) -> tuple[list[Actor], list[Actor]]:
        """Run until all have stopped. Returns those that wait, and those that are at the top of a loop."""
        paused, blocked, lines = list[Actor](), list(actors), 1
        while lines:
            running, blocked, lines = blocked, [], 0
            for actor in running:
                lines += actor.run()
                if (code := actor.script[actor.at].code) is not Code.STOP:
                    (paused if code is Code.TRIP else blocked).append(actor)
            self._budget -= lines + len(running)
        return blocked, paused

    def _meet(self, waiting: list[Actor]) -> bool:
        """Take some actors past a loop of unknown length. False if there are none."""
        by_symbol: dict[Hashable, list[Actor]] = {}
        for actor in waiting:
            counters = tuple(frame.done for frame in _counting(actor))
            core = actor.core if CORES in _trips(actor).depths else None
            by_symbol.setdefault((_trips(actor), counters, core), []).append(actor)
        for alike in by_symbol.values():
            lacking = {actor.core for actor in alike if any(e.other.owner not in alike for e in _moved(actor))}
            if members := [actor for actor in alike if actor.core not in lacking]:
                self._induce(members)
                return True
        if waiting:
            raise _unmatched(waiting)
        return False

    def _induce(self, members: list[Actor]) -> None:
        self._ties += ({frame.serial for frame in tie} for tie in zip(*map(_counting, members), strict=True))
        tops, before = [actor.at for actor in members], self._levels(members)
        op, symbol = members[0].line.op, _trips(members[0])
        has_signals = any(_is_signal(line) for a in members for line in _body(a))
        for _ in range(self._choose(symbol) if has_signals else 1):
            # No loop of known length has a counter that is negative.
            any_trip = -next(self.fabric.serials)
            for actor in members:
                actor.frames.append(Frame(any_trip, 0, actor.line.subject.depth, any_trip))
                actor.at += 1
            stuck = self._run(members)
            if stuck or self._levels(members) != before:
                problem = "can leave a kernel waiting" if stuck else "leaves a buffer or a semaphore changed"
                message = f"{_loop_of(symbol)}, and one trip by itself {problem}"
                raise Fault.UNPROVED(message, op, notes=[Note("it waits here", a.line.op) for a in stuck[:1]])
            for actor, top in zip(members, tops, strict=True):
                actor.frames.pop()
                actor.at = top
        for actor in members:
            actor.at = actor.line.amount

    def _choose(self, trips: Form) -> int:
        # No period may be skipped that has a choice in it: each has its own.
        self._ties.append(set())
        self._chosen += 1
        if len(self.choices) < self._chosen:
            self.choices.append(0)
        return min(max(self.choices[self._chosen - 1], min(trips.least, 2)), trips.most)

    def _levels(self, members: list[Actor]) -> Hashable:
        ends = [thing for actor in members for thing in actor.objects if isinstance(thing, End)]
        return [end.available for end in ends], [semaphore.value for semaphore in self.fabric.semaphores.values()]


def _wanted(blocked: list[Actor], paused: list[Actor]) -> list[Actor]:
    """The paused actors that another waits for; or else those deepest in their loops."""
    awaited = {peer for actor in blocked for peer in actor.awaited()}
    if wanted := [actor for actor in paused if actor in awaited]:
        return wanted
    deepest = max(len(actor.frames) for actor in paused)
    return [actor for actor in paused if len(actor.frames) == deepest]


def _trips(actor: Actor) -> Form:
    return actor.line.subject.trips


def _counting(actor: Actor) -> list[Frame]:
    """The loops whose counters the length of this one depends on."""
    return [frame for frame in actor.frames if frame.depth in _trips(actor).depths]


def _body(actor: Actor) -> Sequence[Line]:
    return actor.script[actor.at : actor.line.amount]


def _is_signal(line: Line) -> bool:
    return line.code in (Code.AWAIT, Code.SET, Code.ADD, Code.COPY)


def _moved(actor: Actor) -> Iterator[End]:
    """The ends of buffers that the loop pushes or pops."""
    for at, line in enumerate(_body(actor), actor.at):
        if line.code in (Code.PUSH, Code.POP):
            yield actor.objects[at]


def _loop_of(trips: Form) -> str:
    return f"how often this runs depends on {trips.source}"


def _unmatched(waiting: list[Actor]) -> Error:
    first = waiting[0]
    end = next(_moved(first))
    message = f"{_loop_of(_trips(first))}, and nothing is seen to run as often at the other end of {name_of(end.buffer)}"
    notes = [
        Note(f"in the {actor.kernel.engine}, {_loop_of(_trips(actor))}", actor.line.op)
        for actor in waiting[1:]
        if actor.core == first.core
    ]
    return Fault.UNPROVED(message, first.line.op, notes=notes)
