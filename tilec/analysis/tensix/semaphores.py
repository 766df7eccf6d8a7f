"""The rules of one semaphore on one core, and what a wait on it proves.

The rules are checked on one run, but depend only on happens-before. So if that run keeps them, the same waits
return on every schedule, and because of the same updates:

- Increments commute. A set must be ordered against every other update.
- An update must come after a wait, unless the wait would have returned with the new value as well.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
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
    moves: bool = False
    """Whether it is one of many that an op waits for in turn, which `Ambiguities` do not tell apart."""

    def __str__(self) -> str:
        return f"{'equal' if self.exact else 'reach'} {self.value}"

    @cached_property
    def values(self) -> range:
        """The values that meet it."""
        return range(self.value, self.value + 1 if self.exact else WORD)

    def is_met_by(self, value: int) -> bool:
        return value in self.values


Ambiguities = dict[tuple[Operation, Goal | None, int, int], float]
"""The waits that later updates could have ended, in place of one of their causes, by its channel and margin.

The number is the `_lag` of those updates behind the cause.
"""
SIGNALS_KEPT = 512
"""How many of its signals a clock should remember: enough for a round of a barrier among all the cores."""
_LARGEST_MARGIN = 8


class _Cause(NamedTuple):
    """An update that ended a wait, and how much others would have to add to do without it.

    If they already have, `lag` says how much of its sender's past they still show.
    """

    event: Epoch
    margin: int = 1
    lag: float | None = None


@dataclass(slots=True)
class _Wait:
    event: Epoch
    goal: Goal
    causes: list[_Cause]
    spare: float = 0
    """What has been added since that could have come before it."""
    lags: dict[_Cause, float] = field(default_factory=dict[_Cause, float])

    def key(self, cause: _Cause) -> tuple[Operation, Goal | None, int, int]:
        return self.event.op, None if self.goal.moves else self.goal, cause.event.component, cause.margin


def _lag(signal: Epoch, cause: Epoch) -> int:
    """How many signals of the sender of `cause`, up to that one, may not have been sent when `signal` was."""
    assert signal.stamp is not None
    sender, (component, sent, others) = cause.clock.component, signal.stamp
    known = sent if sender == component else others[sender] if sender < len(others) else 0
    return sum(time > known for _, time, _ in cause.signals_so_far())


@dataclass(slots=True)
class Update:
    event: Epoch
    before: int
    after: int
    adds: bool
    serial: int
    unit: int = 0
    """If it stands for many increments, a number that divides each."""

    def passes_through(self, value: int) -> bool:
        return bool(self.unit) and self.before < value < self.after and (value - self.before) % self.unit == 0


class Semaphore:
    def __init__(self, declaration: noc.SemaphoreOp, core: Core) -> None:
        self.declaration, self.core, self.value = declaration, core, declaration.initial
        self.watches: list[Watch] = []
        self.updates = self.sets = 0
        """How often it has been updated, and how often by a set."""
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
        self.updates += 1
        update = Update(event, self.value, (self.value + value if adds else value) % WORD, adds, self.updates)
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
        self.ambiguous: Ambiguities = {}
        """Where `wait` has learnt more than it should."""
        self.returns = 0
        self._waits: list[_Wait] = []
        """The waits that a later update could still race with."""
        self._cleared: dict[int, int] = {}
        """For each channel, how many of those waits its further increments cannot change."""

    def wait(self, goal: Goal, event: Epoch, ambiguous: Ambiguities | None = None) -> bool:
        """Whether the wait returns. If so, its clock learns what must have happened first, on any schedule."""
        if self.unseen:
            self._drop_known(event)
        unseen, wanted, first = self.unseen, goal.values, 0
        for update in unseen:
            if update.before in wanted:
                break
            first += 1
        else:
            if self.semaphore.value not in wanted:
                return False
        if first < len(unseen) or first > 1:
            self._check_not_overtaken(event, goal, first)
        if first and unseen[first - 1].adds:
            causes = self._causes(goal, first)
            self._drop_superseded(causes)
        else:
            causes = [_Cause(unseen[first - 1].event)] if first else []
        self._waits.append(wait := _Wait(event, goal, causes))
        self.returns += 1
        for cause in causes:
            lag = cause.lag
            if ambiguous and (later := ambiguous.get(wait.key(cause))) is not None:
                lag = max(later, lag or 0)
            if lag is None:
                event.clock.receive(cause.event)
            elif lag < len(stamps := cause.event.signals_so_far()):
                event.clock.merge(stamps[int(lag)])
        return True

    def send(self, event: Epoch) -> int:
        """The value that a transfer reads at `event`, which no update may race with."""
        self._drop_known(event)
        for update in self.unseen:
            if update.after != update.before and not event.follows(update.event):
                problem = (
                    f"sends its value, and an update by {update.event.clock.owner} can land before or after"
                )
                raise self.semaphore.race(event, problem, update.event)
        self._waits.append(_Wait(event, Goal(self.semaphore.value, True), []))
        return self.semaphore.value

    def notice(self, update: Update) -> None:
        self.unseen.append(update)
        if not self._waits:
            return
        event, waits = update.event, self._waits
        start = self._cleared.get(event.component, 0) if update.adds else 0
        unordered = [at for at in range(start, len(waits)) if not event.follows(waits[at].event)]
        for at in unordered:
            self._check_harmless(update, waits[at])
        if not update.adds:
            self._waits, self._cleared = [waits[at] for at in unordered], {}
        elif update.after != update.before:
            unsettled = (at for at in unordered if waits[at].spare < _LARGEST_MARGIN)
            self._cleared[event.component] = next(unsettled, len(waits))

    def _check_harmless(self, update: Update, wait: _Wait) -> None:
        """Check an update that is concurrent with a wait which has already returned."""
        is_harmless = update.after in wait.goal.values and not (update.adds and wait.goal.exact)
        if not is_harmless and (update.after != update.before or not update.adds):
            raise self._missed(wait.event, wait.goal, update)
        wait.spare += (update.after - update.before) % WORD if update.adds else math.inf
        for cause in wait.causes:
            if not update.event.follows(cause.event):
                wait.lags[cause] = max(_lag(update.event, cause.event), wait.lags.get(cause, 0))
        self._note_doubts(wait)

    def saturate(self) -> None:
        """Take it that increments which could have come before a wait go on for ever."""
        for wait in self._waits:
            if 0 < wait.spare < math.inf:
                wait.spare = math.inf
                self._note_doubts(wait)

    def _note_doubts(self, wait: _Wait) -> None:
        for cause, lag in wait.lags.items():
            if wait.spare >= cause.margin:
                self.ambiguous[wait.key(cause)] = max(lag, self.ambiguous.get(wait.key(cause), 0))

    def _drop_known(self, event: Epoch) -> None:
        """Drop the updates that happen before `event`, and those that such a set has overwritten."""
        known = 0
        for count, update in enumerate(self.unseen):
            if (count == known or not update.adds) and event.follows(update.event):
                known = count + 1
        if known:
            del self.unseen[:known]

    def _drop_superseded(self, causes: list[_Cause]) -> None:
        """Drop the increments that later causes imply, even if the kernel never learns of those."""
        latest = {event.component: event.time for event, _, lag in reversed(causes) if lag is None}
        stale = takewhile(
            lambda it: it.adds and it.event.time < latest.get(it.event.component, 0), self.unseen
        )
        del self.unseen[: len(list(stale))]

    def _check_not_overtaken(self, wait: Epoch, goal: Goal, first: int) -> None:
        """The `first` unseen updates meet the goal. Check that no other can undo that before the wait looks."""
        for update in self.unseen[first:]:
            if update.after not in goal.values:
                raise self._missed(wait, goal, update)
        increments = [update for update in self.unseen[:first] if update.adds]
        channels = len({update.event.component for update in increments})
        for update in increments if goal.exact else ():
            # In another order, increments might pass through the goal rather than over it.
            is_shuffled = update.before < goal.value < update.after and channels > 1
            if is_shuffled or update.passes_through(goal.value):
                raise self._missed(wait, goal, update)

    def _causes(self, goal: Goal, first: int) -> list[_Cause]:
        """Each increment that the goal needs, and the set before them.

        One that it could do without was still sent, or else a spare one that follows some of its sender's signals.
        """
        unseen, stop = self.unseen, first
        while stop < len(unseen) and unseen[stop].adds:
            stop += 1
        surplus, is_just_met = unseen[stop - 1].after - goal.value, unseen[first - 1].after == goal.value
        causes: list[_Cause] = []
        owed: dict[int, int] = {}
        spares, doubted = {it.event.component: it.event for it in reversed(unseen[first:stop])}, set[int]()
        for at in reversed(range(stop)):
            update, channel = unseen[at], unseen[at].event.component
            if not update.adds:
                return [*causes, _Cause(update.event)]
            owed[channel] = total = owed.get(channel, 0) + update.after - update.before
            if total > surplus:
                # A cause with the largest margin stands for the earlier ones on its channel.
                if total - surplus - update.after + update.before < _LARGEST_MARGIN:
                    causes.append(_Cause(update.event, min(total - surplus, _LARGEST_MARGIN)))
            elif at < first and is_just_met and spares and channel not in doubted:
                doubted.add(channel)
                causes.append(_Cause(update.event, 0, max(_lag(it, update.event) for it in spares.values())))
        return causes

    def _missed(self, wait: Epoch, goal: Goal, update: Update) -> Error:
        mover = f"{update.event.clock.owner} can move it to {update.after} first"
        if isinstance(wait.op, noc.SemaphoreCopyOp):
            return self.semaphore.race(wait, f"sends its value of {goal.value}, but {mover}", update.event)
        problem = f"waits for it to {goal}, but {mover}, and then the wait never ends"
        return self.semaphore.race(wait, problem, update.event)
