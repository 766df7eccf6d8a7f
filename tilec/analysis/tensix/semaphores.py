"""The rules of one semaphore on one core, and what a wait on it proves.

The rules are checked on one run, but depend only on happens-before. So if that run keeps them, the same waits
return on every schedule, and because of the same updates:

- Increments commute. A set must be ordered against every other update.
- An update must come after a wait, unless the wait would have returned with the new value as well.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Operation

from tilec.analysis.clocks import Epoch
from tilec.analysis.tensix.faults import Fault, name_of, on_cores
from tilec.dialects import noc
from tilec.dialects.kernel.fields import WORD
from tilec.dialects.tensix import Core
from tilec.support.diagnostics import Error, Note


@dataclass(frozen=True)
class Goal:
    """What a wait waits for: exactly `value`, or at least that."""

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


class Ambiguity(NamedTuple):
    """Another update could have ended a wait, in place of the one that it needed on some channel."""

    wait: Operation
    goal: Goal
    channel: int
    hides_sender: bool
    """Whether that could have happened even before the needed one was sent."""


@dataclass(slots=True)
class Update:
    event: Epoch
    before: int
    after: int
    adds: bool


class Semaphore:
    def __init__(self, declaration: noc.SemaphoreOp, core: Core) -> None:
        self.declaration, self.core, self.value = declaration, core, declaration.initial
        self.watches: list[Watch] = []
        self.sets = 0
        """How often it has been set."""
        self._set: Epoch | None = None
        self._increments: dict[int, Epoch] = {}
        """The last set, and the last increment on each channel since."""

    def describe_wait(self, goal: Goal) -> str:
        """To follow the word "waits"."""
        return f"for {name_of(self.declaration)} to {goal}; it is {self.value}"

    def update(self, value: int, adds: bool, event: Epoch) -> None:
        if self._set is not None and not event.follows(self._set):
            raise self._overwritten(self._set, event) if adds else self._overwritten(event, self._set)
        if adds:
            self._increments[event.component] = event
        else:
            self._set, self.sets = event, self.sets + 1
            while self._increments:
                if not event.follows(increment := self._increments.popitem()[1]):
                    raise self._overwritten(event, increment)
        update = Update(event, self.value, (self.value + value if adds else value) % WORD, adds)
        self.value = update.after
        for watch in self.watches:
            watch.notice(update)

    def _overwritten(self, setter: Epoch, other: Epoch) -> Error:
        return self.race(
            setter, f"sets it, and an update by {other.clock.owner} can land before or after", other
        )

    def race(self, event: Epoch, problem: str, update: Epoch) -> Error:
        return Fault.SEMAPHORE_RACE(
            f"{name_of(self.declaration)} on {on_cores([self.core])} is raced for: {event.clock.owner} {problem}",
            event.op,
            "make the update wait for an answer, or count upwards and use noc.semaphore_wait_min",
            [Note("the update starts here", update.op)],
        )


class Watch:
    """One kernel's view of a semaphore that it waits on, or whose value it sends."""

    def __init__(self, semaphore: Semaphore) -> None:
        self.semaphore = semaphore
        semaphore.watches.append(self)
        self.unseen: list[Update] = []
        """Updates that have landed in this run, but may not have on another schedule."""
        self.ambiguous: set[Ambiguity] = set()
        """Where a wait does not prove all that `wait` returned."""
        self.returns = 0
        self._waits: list[tuple[Epoch, Goal, list[Epoch]]] = []
        """The waits that a later update could still race with, each with the updates that it needed."""
        self._cleared: dict[int, int] = {}
        """For each channel, how many of those waits an increment on it has been checked against."""

    def wait(self, goal: Goal, event: Epoch) -> list[Epoch] | None:
        """The updates that must land before the wait returns, on any schedule; None if it blocks."""
        if self.unseen:
            self._drop_known(event)
        unseen, wanted, first = self.unseen, goal.values, 0
        for update in unseen:
            if update.before in wanted:
                break
            first += 1
        else:
            if self.semaphore.value not in wanted:
                return None
        if first < len(unseen) or first > 1:
            self._check_not_overtaken(event, goal, first)
        if first and unseen[first - 1].adds:
            needed = self._needed_increments(goal, first)
        else:
            needed = [unseen[first - 1].event] if first else []
        self._waits.append((event, goal, needed))
        self.returns += 1
        return needed

    def send(self, event: Epoch) -> int:
        """The value that a transfer reads at `event`, which no update may race with."""
        self._drop_known(event)
        for update in self.unseen:
            if update.after != update.before and not event.follows(update.event):
                problem = (
                    f"sends its value, and an update by {update.event.clock.owner} can land before or after"
                )
                raise self.semaphore.race(event, problem, update.event)
        self._waits.append((event, Goal(self.semaphore.value, True), []))
        return self.semaphore.value

    def notice(self, update: Update) -> None:
        self.unseen.append(update)
        if not self._waits:
            return
        event, unordered = update.event, []
        for wait in self._waits[self._cleared.get(event.component, 0) :] if update.adds else self._waits:
            if not event.follows(wait[0]):
                self._check_harmless(update, *wait)
                unordered.append(wait)
        if not update.adds:
            self._waits, self._cleared = unordered, {}
        elif update.after != update.before:
            self._cleared[event.component] = len(self._waits)

    def _check_harmless(self, update: Update, wait: Epoch, goal: Goal, needed: list[Epoch]) -> None:
        """Check an update that is concurrent with a wait which has already returned."""
        is_harmless = update.after in goal.values and not (update.adds and goal.exact)
        if not is_harmless and (update.after != update.before or not update.adds):
            raise self._missed(wait, goal, update)
        for each in needed:
            if not update.event.follows(each):
                assert each.stamp is not None
                sending = Epoch(*each.stamp[:2], each.op, each.clock)
                self.ambiguous.add(
                    Ambiguity(wait.op, goal, each.component, not update.event.follows(sending))
                )

    def _drop_known(self, event: Epoch) -> None:
        """Drop the updates that happen before `event`, and those that such a set has overwritten."""
        known = 0
        for count, update in enumerate(self.unseen):
            if (count == known or not update.adds) and event.follows(update.event):
                known = count + 1
        if known:
            del self.unseen[:known]

    def _check_not_overtaken(self, wait: Epoch, goal: Goal, first: int) -> None:
        """The `first` unseen updates meet the goal. Check that no other can undo that before the wait looks."""
        for update in self.unseen[first:]:
            if update.after not in goal.values:
                raise self._missed(wait, goal, update)
        increments = [update for update in self.unseen[:first] if update.adds]
        for update in increments if goal.exact else ():
            # In another order, increments might pass through the goal rather than over it.
            if (
                update.before < goal.value < update.after
                and len({it.event.component for it in increments}) > 1
            ):
                raise self._missed(wait, goal, update)

    def _needed_increments(self, goal: Goal, first: int) -> list[Epoch]:
        """The updates that the wait implies: each increment that the goal needs, and the set before them."""
        stop = first
        while stop < len(self.unseen) and self.unseen[stop].adds:
            stop += 1
        surplus = self.unseen[stop - 1].after - goal.value
        needed: list[Epoch] = []
        owed: dict[int, int] = {}
        for update in reversed(self.unseen[:stop]):
            if not update.adds:
                return [*needed, update.event]
            channel = update.event.component
            owed[channel] = total = owed.get(channel, 0) + update.after - update.before
            if total > surplus:
                needed.append(update.event)
        return needed

    def _missed(self, wait: Epoch, goal: Goal, update: Update) -> Error:
        mover = f"{update.event.clock.owner} can move it to {update.after} first"
        if isinstance(wait.op, noc.SemaphoreCopyOp):
            return self.semaphore.race(wait, f"sends its value of {goal.value}, but {mover}", update.event)
        problem = f"waits for it to {goal}, but {mover}, and then the wait never ends"
        return self.semaphore.race(wait, problem, update.event)
