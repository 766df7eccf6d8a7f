"""The rules of one semaphore on one core, and what a wait on it proves.

They are checked on a single run, but ask only what happens before what. A run that keeps them has the same
waits return, for the same reasons, on every schedule:

- Increments commute. A set must be ordered against every other update.
- An update must come after a wait, unless the wait would have returned with the new value as well.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

from xdsl.ir import Operation

from tilec.analysis.tensix.faults import Fault, name_of, on_cores
from tilec.diagnostics import Error, Note
from tilec.dialects import noc
from tilec.dialects.kernel.fields import WORD
from tilec.dialects.tensix import Core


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


class Goal(NamedTuple):
    value: int
    exact: bool

    def __str__(self) -> str:
        return f"{'equal' if self.exact else 'reach'} {self.value}"

    def is_met_by(self, value: int) -> bool:
        return value == self.value if self.exact else value >= self.value


class Update(NamedTuple, Generic[M]):
    moment: M
    before: int
    after: int
    adds: bool


class Wait(NamedTuple, Generic[M]):
    moment: M
    goal: Goal
    needed: list[M]


class Semaphore(Generic[M]):
    def __init__(self, declaration: noc.SemaphoreOp, core: Core) -> None:
        self.declaration, self.core, self.value = declaration, core, declaration.initial
        self.watches: list[Watch[M]] = []
        self._set: M | None = None
        self._increments: dict[Hashable, M] = {}
        """The last on each channel since that set."""

    def update(self, value: int, adds: bool, moment: M) -> None:
        for earlier in self._unordered(moment, increments=not adds):
            setter, other = (earlier, moment) if adds else (moment, earlier)
            raise self.race(
                setter, f"sets it, and an update by {other.actor} can land before or after", other
            )
        if adds:
            self._increments[moment.channel] = moment
        else:
            self._set, self._increments = moment, {}
        update = Update(moment, self.value, (self.value + value if adds else value) % WORD, adds)
        self.value = update.after
        for watch in self.watches:
            watch.notice(update)

    def _unordered(self, moment: M, increments: bool) -> Iterator[M]:
        earlier = (self._set, *self._increments.values()) if increments else (self._set,)
        return (each for each in earlier if each is not None and not moment.follows(each))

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
        self._waits: list[Wait[M]] = []
        self._cleared: dict[Hashable, int] = {}
        """For each channel, how many of those waits an increment on it has been checked against."""

    def wait(self, goal: Goal, moment: M) -> list[M] | None:
        """The updates without which the wait cannot have returned; None if it has not."""
        self._drop_known(moment)
        values = [update.before for update in self.news] + [self.semaphore.value]
        first = next((count for count, value in enumerate(values) if goal.is_met_by(value)), None)
        if first is None:
            return None
        for update in self._overtaking(goal, first):
            raise self._missed(moment, goal, update)
        needed = self._needed(goal, first)
        self._waits.append(Wait(moment, goal, needed))
        return needed

    def send(self, moment: M) -> int:
        """The value that a transfer reads at `moment`, which no update may race with."""
        self._drop_known(moment)
        for update in self.news:
            if update.after != update.before and not moment.follows(update.moment):
                problem = f"sends its value, and an update by {update.moment.actor} can land before or after"
                raise self.semaphore.race(moment, problem, update.moment)
        self._waits.append(Wait(moment, Goal(self.semaphore.value, True), []))
        return self.semaphore.value

    def notice(self, update: Update[M]) -> None:
        moment = update.moment
        unchecked = self._waits[self._cleared.get(moment.channel, 0) if update.adds else 0 :]
        unordered = [wait for wait in unchecked if not moment.follows(wait.moment)]
        for wait in unordered:
            is_harmless = wait.goal.is_met_by(update.after) and not (update.adds and wait.goal.exact)
            if not is_harmless and (update.after != update.before or not update.adds):
                raise self._missed(wait.moment, wait.goal, update)
            if not all(map(moment.follows, wait.needed)):
                self.mistaken.add((wait.moment.op, wait.goal))
        if not update.adds:
            self._waits, self._cleared = unordered, {}
        elif update.after != update.before:
            self._cleared[moment.channel] = len(self._waits)
        self.news.append(update)

    def _drop_known(self, moment: M) -> None:
        known = 0
        for count, update in enumerate(self.news, 1):
            if (count == known + 1 or not update.adds) and moment.follows(update.moment):
                known = count
        del self.news[:known]

    def _overtaking(self, goal: Goal, first: int) -> Iterator[Update[M]]:
        """Updates that may move the value on from the goal, which the `first` ones here brought it to."""
        yield from (update for update in self.news[first:] if not goal.is_met_by(update.after))
        increments = [update for update in self.news[:first] if update.adds]
        if goal.exact and len({update.moment.channel for update in increments}) > 1:
            # In another order, these might pass through the goal rather than over it.
            yield from (update for update in increments if update.before < goal.value < update.after)

    def _needed(self, goal: Goal, first: int) -> list[M]:
        if not first or not self.news[first - 1].adds:
            return [update.moment for update in self.news[first - 1 : first]] if first else []
        sets = [count for count, update in enumerate(self.news) if not update.adds]
        start = max((count for count in sets if count < first), default=0)
        stop = min((count for count in sets if count >= first), default=len(self.news))
        surplus, needed = self.news[stop - 1].after - goal.value, list[M]()
        owed: dict[Hashable, int] = {}
        for update in reversed(self.news[start:stop]):
            channel = update.moment.channel
            owed[channel] = owed.get(channel, 0) + update.after - update.before
            if owed[channel] > surplus or not update.adds:
                needed.append(update.moment)
        return needed

    def _missed(self, wait: M, goal: Goal, update: Update[M]) -> Error:
        mover = f"{update.moment.actor} can move it to {update.after} first"
        if isinstance(wait.op, noc.SemaphoreCopyOp):
            return self.semaphore.race(wait, f"sends its value of {goal.value}, but {mover}", update.moment)
        problem = f"waits for it to {goal}, but {mover}, and then the wait never ends"
        return self.semaphore.race(wait, problem, update.moment)
