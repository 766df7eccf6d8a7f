"""The rules of one semaphore on one core, and what a wait on it proves.

They are checked on a single run, but ask only what happens before what. A run that keeps them has the same
waits return, for the same reasons, on every schedule:

- Increments commute. A set must be ordered against every other update.
- An update must come after a wait, unless the wait would have returned with the new value as well.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, Self, TypeVar

from xdsl.ir import Operation

from tilec.analysis.tensix.faults import Fault, name_of, on_cores
from tilec.dialects import noc
from tilec.dialects.kernel.fields import WORD
from tilec.dialects.tensix import Core
from tilec.support.diagnostics import Error, Note


class Moment(Protocol):
    """An op as it ran. For a transfer, that is when it arrived."""

    @property
    def op(self) -> Operation: ...

    @property
    def actor(self) -> str: ...

    @property
    def channel(self) -> Hashable:
        """Transfers on one channel arrive in order."""

    def follows(self, earlier: Self, /) -> bool:
        """Whether `earlier` is over by this moment, on every schedule."""
        ...


M = TypeVar("M", bound=Moment)


@dataclass(frozen=True)
class Goal:
    value: int
    exact: bool

    def __str__(self) -> str:
        return f"{'equal' if self.exact else 'reach'} {self.value}"

    @cached_property
    def values(self) -> range:
        """The values that meet it."""
        return range(self.value, self.value + 1 if self.exact else WORD)

    def is_met_by(self, value: int) -> bool:
        return value in self.values


@dataclass(slots=True)
class Update(Generic[M]):
    moment: M
    before: int
    after: int
    adds: bool


class Semaphore(Generic[M]):
    def __init__(self, declaration: noc.SemaphoreOp, core: Core) -> None:
        self.declaration, self.core, self.value = declaration, core, declaration.initial
        self.watches: list[Watch[M]] = []
        self._set: M | None = None
        self._increments: dict[Hashable, M] = {}
        """The last on each channel since that set."""

    def update(self, value: int, adds: bool, moment: M) -> None:
        if self._set is not None and not moment.follows(self._set):
            raise self._overwritten(self._set, moment) if adds else self._overwritten(moment, self._set)
        if adds:
            self._increments[moment.channel] = moment
        else:
            self._set = moment
            while self._increments:
                if not moment.follows(increment := self._increments.popitem()[1]):
                    raise self._overwritten(moment, increment)
        update = Update(moment, self.value, (self.value + value if adds else value) % WORD, adds)
        self.value = update.after
        for watch in self.watches:
            watch.notice(update)

    def _overwritten(self, setter: M, other: M) -> Error:
        return self.race(setter, f"sets it, and an update by {other.actor} can land before or after", other)

    def race(self, moment: M, problem: str, update: M) -> Error:
        return Fault.SEMAPHORE_RACE(
            f"{name_of(self.declaration)} on {on_cores([self.core])} is raced for: {moment.actor} {problem}",
            moment.op,
            "make the update wait for an answer, or count upwards and use noc.semaphore_wait_min",
            [Note("the update starts here", update.op)],
        )


class Watch(Generic[M]):
    """A semaphore as one kernel that waits on it, or sends its value, sees it."""

    def __init__(self, semaphore: Semaphore[M]) -> None:
        self.semaphore = semaphore
        semaphore.watches.append(self)
        self.news: list[Update[M]] = []
        """Updates that the kernel is not yet known to have seen."""
        self.mistaken: set[tuple[Operation, Goal]] = set()
        """Waits that a later update could have ended in place of the ones that they were said to need."""
        self._waits: list[tuple[M, Goal, list[M]]] = []
        """The waits that an update could still spoil, each with the updates that it needed."""
        self._cleared: dict[Hashable, int] = {}
        """For each channel, how many of those waits an increment on it has been checked against."""

    def wait(self, goal: Goal, moment: M) -> list[M] | None:
        """The updates without which the wait cannot have returned; None if it has not."""
        self._drop_known(moment)
        news, wanted, first = self.news, goal.values, 0
        for update in news:
            if update.before in wanted:
                break
            first += 1
        else:
            if self.semaphore.value not in wanted:
                return None
        if first < len(news) or first > 1:
            self._check_not_overtaken(moment, goal, first)
        if first and news[first - 1].adds:
            needed = self._needed_increments(goal, first)
        else:
            needed = [news[first - 1].moment] if first else []
        self._waits.append((moment, goal, needed))
        return needed

    def send(self, moment: M) -> int:
        """The value that a transfer reads at `moment`, which no update may race with."""
        self._drop_known(moment)
        for update in self.news:
            if update.after != update.before and not moment.follows(update.moment):
                problem = f"sends its value, and an update by {update.moment.actor} can land before or after"
                raise self.semaphore.race(moment, problem, update.moment)
        self._waits.append((moment, Goal(self.semaphore.value, True), []))
        return self.semaphore.value

    def notice(self, update: Update[M]) -> None:
        self.news.append(update)
        if not self._waits:
            return
        moment, unordered = update.moment, []
        for wait in self._waits[self._cleared.get(moment.channel, 0) :] if update.adds else self._waits:
            if not moment.follows(wait[0]):
                self._check_harmless(update, *wait)
                unordered.append(wait)
        if not update.adds:
            self._waits, self._cleared = unordered, {}
        elif update.after != update.before:
            self._cleared[moment.channel] = len(self._waits)

    def _check_harmless(self, update: Update[M], wait: M, goal: Goal, needed: list[M]) -> None:
        """Check an update that may come before a wait just as well as after it."""
        is_harmless = update.after in goal.values and not (update.adds and goal.exact)
        if not is_harmless and (update.after != update.before or not update.adds):
            raise self._missed(wait, goal, update)
        if not all(map(update.moment.follows, needed)):
            self.mistaken.add((wait.op, goal))

    def _drop_known(self, moment: M) -> None:
        known = 0
        for count, update in enumerate(self.news):
            if (count == known or not update.adds) and moment.follows(update.moment):
                known = count + 1
        if known:
            del self.news[:known]

    def _check_not_overtaken(self, wait: M, goal: Goal, first: int) -> None:
        """Check that no update may move the value on from the goal, which the `first` ones brought it to."""
        for update in self.news[first:]:
            if update.after not in goal.values:
                raise self._missed(wait, goal, update)
        increments = [update for update in self.news[:first] if update.adds]
        for update in increments if goal.exact else ():
            # In another order, increments might pass through the goal rather than over it.
            if (
                update.before < goal.value < update.after
                and len({it.moment.channel for it in increments}) > 1
            ):
                raise self._missed(wait, goal, update)

    def _needed_increments(self, goal: Goal, first: int) -> list[M]:
        """Those that no others could have stood in for, and the set that they add to."""
        stop = first
        while stop < len(self.news) and self.news[stop].adds:
            stop += 1
        surplus = self.news[stop - 1].after - goal.value
        needed: list[M] = []
        owed: dict[Hashable, int] = {}
        for update in reversed(self.news[:stop]):
            if not update.adds:
                return [*needed, update.moment]
            channel = update.moment.channel
            owed[channel] = total = owed.get(channel, 0) + update.after - update.before
            if total > surplus:
                needed.append(update.moment)
        return needed

    def _missed(self, wait: M, goal: Goal, update: Update[M]) -> Error:
        mover = f"{update.moment.actor} can move it to {update.after} first"
        if isinstance(wait.op, noc.SemaphoreCopyOp):
            return self.semaphore.race(wait, f"sends its value of {goal.value}, but {mover}", update.moment)
        problem = f"waits for it to {goal}, but {mover}, and then the wait never ends"
        return self.semaphore.race(wait, problem, update.moment)
