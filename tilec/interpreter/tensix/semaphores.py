"""One semaphore on one core, and what a wait on it proves.

Increments commute, but a set races with any update that is not ordered against it, and a wait for
equality races with any update that could move the value on before the waiter has looked.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING

from tilec.analysis.tensix.faults import Fault, name_of, on_cores
from tilec.diagnostics import Error, Note
from tilec.dialects import noc
from tilec.dialects.tensix import Core
from tilec.interpreter.tensix.ordering import Event, Stamp, actor, follows

if TYPE_CHECKING:
    from tilec.interpreter.tensix.thread import Thread

_WORD = 1 << 32


@dataclass(slots=True)
class Update:
    event: Event
    stamp: Stamp
    before: int
    after: int
    adds: bool


class Semaphore:
    def __init__(self, declaration: noc.SemaphoreOp, initial: int, core: Core) -> None:
        self.declaration, self.core, self.value = declaration, core, initial
        self.watches: list[Watch] = []
        self._set: Event | None = None
        self._increments: dict[int, Event] = {}
        """The last on each timeline since that set."""

    def set(self, value: int, event: Event, stamp: Stamp) -> None:
        if self._set is not None and not follows(event, self._set):
            raise self._overwritten(event, self._set)
        if self._increments:
            for increment in self._increments.values():
                if not follows(event, increment):
                    raise self._overwritten(event, increment)
            self._increments = {}
        self._set = event
        self._change(Update(event, stamp, self.value, value % _WORD, False))

    def add(self, value: int, event: Event, stamp: Stamp) -> None:
        if self._set is not None and not follows(event, self._set):
            raise self._overwritten(self._set, event)
        self._increments[event[0]] = event
        self._change(Update(event, stamp, self.value, (self.value + value) % _WORD, True))

    def _change(self, update: Update) -> None:
        self.value = update.after
        for watch in self.watches:
            watch.notice(update)

    def _overwritten(self, setting: Event, other: Event) -> Error:
        return self.race(setting, f"sets it, and an update by {actor(other)} can land before or after", other)

    def race(self, event: Event, problem: str, other: Event) -> Error:
        return Fault.SEMAPHORE_RACE(
            f"{name_of(self.declaration)} on {on_cores([self.core])} is raced for: {actor(event)} {problem}",
            event[2],
            "make the update wait for an answer, or count upwards and use noc.semaphore_wait_min",
            [Note("the update starts here", other[2])],
        )


class Watch:
    """A semaphore as one of the kernels that wait on it sees it."""

    def __init__(self, semaphore: Semaphore, thread: Thread) -> None:
        self.semaphore, self.thread, self.clock = semaphore, thread, thread.clock
        semaphore.watches.append(self)
        self._news: list[Update] = []
        """Updates that the kernel is not yet known to have seen."""
        self._wanted = range(0)
        """The values that end the latest wait."""
        self._passed: tuple[Event, range] | None = None
        """The latest wait to end, and its values: an update that is not ordered after it could have spoilt it."""

    def notice(self, update: Update) -> None:
        event = update.event
        if event[0] == self.clock.timeline:
            self._news.clear()
            self._passed = None
            return
        if self._passed and update.after not in self._passed[1] and not follows(event, self._passed[0]):
            raise self._missed(*self._passed, update)
        self._news.append(update)
        if self.thread.blocker is self and update.after in self._wanted:
            self.thread.wake(late=len(self._wanted) > 1)

    def wait(self, goal: int, exact: bool, op: noc.SemaphoreValueOp) -> bool:
        """Whether the wait is over. If not, the kernel is blocked."""
        self._wanted = wanted = range(goal, goal + 1 if exact else _WORD)
        news, clock = self._news, self.clock
        if news:
            self._drop_known()
        first = 0
        while first < len(news) and news[first].before not in wanted:
            first += 1
        if first < len(news):
            for update in news[first:]:
                if update.after not in wanted:
                    raise self._missed(clock.now(op), wanted, update)
        elif self.semaphore.value not in wanted:
            self.thread.blocker = self
            return False
        for update in news if first == len(news) and self.semaphore.value == goal else self._needed(first):
            clock.learn(update.stamp)
            clock.witness(update.event)
        self._passed = clock.now(op), wanted
        return True

    def describe(self) -> str:
        return f"for {name_of(self.semaphore.declaration)} to {_goal(self._wanted)}; it is {self.semaphore.value}"

    def _drop_known(self) -> None:
        dropped, known = 0, self.clock.known
        for count, update in enumerate(self._news):
            if (count == dropped or not update.adds) and known[update.event[0]] >= update.event[1]:
                dropped = count + 1
        del self._news[:dropped]

    def _needed(self, first: int) -> list[Update]:
        """Those updates that no others could have stood in for, given that the `first` were enough."""
        if not first or not self._news[first - 1].adds:
            return self._news[:first]
        updates = self._news[:first] + list(takewhile(lambda update: update.adds, self._news[first:]))
        surplus = updates[-1].after - self._wanted.start
        needed: list[Update] = []
        from_there_on = Counter[int]()
        for update in reversed(updates):
            from_there_on[update.event[0]] += update.after - update.before
            if from_there_on[update.event[0]] > surplus or not update.adds:
                needed.append(update)
        return needed

    def _missed(self, wait: Event, wanted: range, update: Update) -> Error:
        problem = f"waits for it to {_goal(wanted)}, but {actor(update.event)} can move it on to {update.after} unseen"
        return self.semaphore.race(wait, problem, update.event)


def _goal(wanted: range) -> str:
    return f"{'equal' if len(wanted) == 1 else 'reach'} {wanted.start}"
