"""One semaphore on one core, and what a wait on it proves.

Increments commute, but a set races with any update that is not ordered against it, and a wait for
equality races with any update that could move the value on before the waiter has looked.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from tilec.analysis.tensix.faults import Fault, name_of, on_cores
from tilec.diagnostics import Error, Note
from tilec.dialects import noc
from tilec.dialects.tensix import Core
from tilec.interpreter.tensix.ordering import Channel, Clock, Event, Stamp

if TYPE_CHECKING:
    from tilec.interpreter.tensix.thread import Thread

_WORD = 1 << 32


class Update(NamedTuple):
    event: Event
    stamp: Stamp
    before: int
    after: int
    adds: bool


class Semaphore:
    def __init__(self, declaration: noc.SemaphoreOp, core: Core) -> None:
        self.declaration, self.core, self.value = declaration, core, declaration.initial
        self.watches: list[Watch] = []
        self._set: Event | None = None
        self._increments: dict[Channel | None, Event] = {}
        """The last from each source since that set."""

    def update(self, value: int, adds: bool, event: Event, stamp: Stamp) -> None:
        after = (self.value + value if adds else value) % _WORD
        for earlier in (self._set,) if adds else (self._set, *self._increments.values()):
            if earlier is not None and not event.follows(earlier):
                setter, other = (earlier, event) if adds else (event, earlier)
                raise self.race(
                    setter, f"sets it, and an update by {other.actor} can land before or after", other
                )
        if adds:
            self._increments[event.channel] = event
        else:
            self._set, self._increments = event, {}
        update = Update(event, stamp, self.value, after, adds)
        self.value = after
        for watch in self.watches:
            watch.notice(update)

    def race(self, event: Event, problem: str, other: Event) -> Error:
        return Fault.SEMAPHORE_RACE(
            f"{name_of(self.declaration)} on {on_cores([self.core])} is raced for: {event.actor} {problem}",
            event.op,
            "make the update wait for an answer, or count upwards and use noc.semaphore_wait_min",
            [Note("the update starts here", other.op)],
        )


class Watch:
    """A semaphore as one of the kernels that wait on it sees it."""

    def __init__(self, semaphore: Semaphore, thread: Thread) -> None:
        self.semaphore, self.thread = semaphore, thread
        semaphore.watches.append(self)
        self._news: list[Update] = []
        """Updates that the kernel is not yet known to have seen."""
        self._goal, self._exact = 0, True
        self._passed: Event | None = None

    def notice(self, update: Update) -> None:
        if self._passed and update.after != update.before and not update.event.clock.knows(self._passed):
            raise self._missed(self._passed, update)
        self._news.append(update)
        if self.thread.blocker is self and self._satisfies(update.after):
            self.thread.wake(late=not self._exact)

    def wait(self, goal: int, exact: bool, op: noc.SemaphoreValueOp) -> bool:
        """Whether the wait is over. If not, the kernel is blocked."""
        self._goal, self._exact = goal, exact
        clock = self.thread.clock
        self._drop_known(clock)
        values = [update.before for update in self._news] + [self.semaphore.value]
        first = next((count for count, value in enumerate(values) if self._satisfies(value)), None)
        if first is None:
            self.thread.blocker = self
            return False
        for update in self._news[first:]:
            if not self._satisfies(update.after):
                raise self._missed(clock.now(op), update)
        for update in self._needed(first):
            clock.learn(update.stamp)
            if update.event.channel is not None:
                update.event.channel.witness(clock, update.event.number)
        self._passed = clock.now(op) if exact else None
        return True

    def describe(self) -> str:
        relation = "equal" if self._exact else "reach"
        name = name_of(self.semaphore.declaration)
        return f"for {name} to {relation} {self._goal}; it is {self.semaphore.value}"

    def _satisfies(self, value: int) -> bool:
        return value == self._goal if self._exact else value >= self._goal

    def _drop_known(self, clock: Clock) -> None:
        known = 0
        for count, update in enumerate(self._news, 1):
            if (count == known + 1 or not update.adds) and clock.knows(update.event):
                known = count
        del self._news[:known]

    def _needed(self, first: int) -> list[Update]:
        """Those of the first updates that no others could have stood in for."""
        needed, spare = self._news[:first], self._news[first:]
        if not needed or not needed[-1].adds:
            return needed
        increments = spare[: next((n for n, update in enumerate(spare) if not update.adds), len(spare))]
        surplus = (needed + increments)[-1].after - self._goal
        owed: dict[Channel | None, int] = {}
        kept: list[Update] = []
        for update in reversed(needed + increments):
            source = update.event.channel
            owed[source] = owed.get(source, 0) + update.after - update.before
            if owed[source] > surplus or not update.adds:
                kept.append(update)
        return kept

    def _missed(self, wait: Event, update: Update) -> Error:
        problem = (
            f"waits for it to {'equal' if self._exact else 'reach'} {update.before if self._exact else self._goal}, "
            f"but {update.event.actor} can move it to {update.after} first, and then the wait never ends"
        )
        return self.semaphore.race(wait, problem, update.event)
