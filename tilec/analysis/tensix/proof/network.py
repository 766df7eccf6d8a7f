"""Runs the scripts of some cores to the end, as a process network on a demand-driven schedule.

An actor starts an iteration of a loop only when another waits for it. Buffers then stay as empty as they can, so
the state soon recurs and `periods` can skip the rest.

A loop whose trip count is a symbol is proved by induction. All kernels with a loop of that length meet at its top
and run one iteration together. If that leaves every buffer as full as it was, so does any number of iterations.
Where it holds ops that could race, each number of iterations gets a run, until the last two repeat for ever.
"""

from __future__ import annotations

import math
from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from tilec.analysis.tensix.faults import Fault, name_of
from tilec.analysis.tensix.proof.actors import Actor, Drift, Frame, SharedState
from tilec.analysis.tensix.proof.periods import Periods, Ties
from tilec.analysis.tensix.proof.scripts import Code, Fork, Line
from tilec.analysis.tensix.semaphores import Semaphore
from tilec.analysis.tensix.trace import AffineExpr, UndecidedError
from tilec.ir.affine import CORES
from tilec.support.diagnostics import Error, Note

_BUDGET = 1_000_000
"""Lines run and actors looked at, before the proof gives up."""
_UNSEEN_PER_LINE = 8
"""Going through this many updates that a kernel has not seen takes as long as a line."""

_FEW = 2
"""A loop of at most this many iterations needs no induction."""

_ORDERED = (Code.AWAIT, Code.SET, Code.ADD, Code.RAISE, Code.COPY, Code.LINK, Code.NEAR, Code.ACCESS)


@dataclass
class Case:
    """The side of a branch, or the number of iterations, to take in this run, and in the last."""

    taken: int
    last: int
    period: int = 1
    """The iterations after which every buffer is back at the same page."""


class ProcessNetwork:
    def __init__(self, actors: Sequence[Actor], shared: SharedState, cases: list[Case], spent: int) -> None:
        """`cases` has one for each symbol that is met whose body could race. Any further one is appended.

        Earlier cases have `spent` some of the budget.
        """
        self.actors, self.shared, self._cases = actors, shared, cases
        self._chosen: dict[Hashable, Case] = {}
        self._ties, self._keeps_pace = Ties(), True
        self.spent, self._budget = spent, _BUDGET + 100 * sum(len(actor.script) for actor in actors)

    def run(self) -> list[Actor]:
        """Returns the actors that wait for ever."""
        stuck = self._run(self.actors)
        for actor in stuck:
            if actor.line.code is Code.AWAIT:
                actor.finish_wait()
        for actor in () if stuck else self.actors:
            actor.finish()
        return stuck

    def _run(self, actors: Sequence[Actor]) -> list[Actor]:
        periods, everyone = Periods(actors, self.shared, self._ties), dict.fromkeys(actors)
        watches = [watch for semaphore in self.shared.semaphores.values() for watch in semaphore.watches]
        self.shared.woken |= everyone
        while True:
            self._run_woken(everyone)
            stopped = [(actor, actor.script[actor.at].code) for actor in actors]
            paused = [actor for actor, code in stopped if code is Code.HEADER]
            blocked = [actor for actor, code in stopped if code is not Code.HEADER and code is not Code.STOP]
            self.spent += len(actors) + sum(len(watch.unseen) for watch in watches) // _UNSEEN_PER_LINE
            if self.spent > self._budget:
                message = "the kernels do not fall into a period, and run too long to follow step by step"
                raise UndecidedError(message, (paused or actors)[0].line.op)
            if paused:
                if periods.skip():
                    self.shared.woken |= everyone
                for actor in _wanted(blocked, paused):
                    actor.start_iteration()
            elif self._meet([actor for actor in blocked if actor.line.code is Code.CHOICE]):
                self.shared.woken |= everyone
            else:
                return blocked

    def _run_woken(self, actors: Container[object]) -> None:
        """Run until each actor has ended, must wait, or is at the top of a loop."""
        while woken := [actor for actor in self.shared.woken if actor is not None and actor in actors]:
            self.shared.woken.clear()
            for actor in woken:
                self.spent += actor.run()

    def _meet(self, waiting: list[Actor]) -> bool:
        """Take the actors that are at the same symbolic loop or branch past it together. False if none is at one."""
        by_symbol: dict[Hashable, list[Actor]] = {}
        for actor in waiting:
            symbol, _, bodies = _choice(actor)
            counters = tuple(frame.name or frame.done for frame in _counting(actor))
            core = actor.core if CORES in symbol.depths else None
            by_symbol.setdefault((symbol, len(bodies), counters, core), []).append(actor)
        problem = None
        for key, members in by_symbol.items():
            counters = zip(*map(_counting, members), strict=True)
            self._ties.append([{frame.serial for frame in frames} for frames in counters])
            if any(line.code in _ORDERED for actor in members for line in _bodies(actor)):
                self._take_one_case(members, key)
                return True
            if (failure := self._take_all_cases(members)) is None:
                return True
            problem = problem or failure
        if problem:
            for other, *_ in list(by_symbol.values())[1:3]:
                depends = f"the {other.kernel.engine} depends on {_choice(other).symbol.source} here"
                problem.notes.append(Note(f"{depends}, which is not known to be the same", other.line.op))
            raise problem
        return False

    def _run_body(self, members: list[Actor], which: int, iteration: int = 0) -> Error | None:
        """Run the members through a body, and put them back at the top. Returns what stops them."""
        tops, first = [(actor.at, len(actor.frames)) for actor in members], members[0]
        op, symbol = first.line.op, _choice(first).symbol
        name = -next(self.shared.serials)  # No concrete loop has such an iteration.
        for actor in members:
            actor.frames.append(Frame(name, 0, _choice(actor).depth, iteration, name=name))
            actor.at += _choice(actor).bodies[which]
        since, values = self.shared.ordered_ops, self._values()
        if stuck := self._run(members):
            note = Note(f"the {stuck[0].kernel.engine} then waits here", stuck[0].line.op)
            return _unproved(op, symbol, "no kernel is seen to keep step with it", [note])
        gains = self._gains(values)
        self._keeps_pace = all(actor.keeps_pace(since, {name: 1}, gains) for actor in members)
        for actor, (at, depth) in zip(members, tops, strict=True):
            actor.at, actor.frames = at, actor.frames[:depth]
        return None

    def _take_all_cases(self, members: list[Actor]) -> Error | None:
        """An iteration must leave each buffer as full as it was, and both sides of a branch equally full."""
        op, (symbol, _, bodies) = members[0].line.op, _choice(members[0])
        ends = [end for actor in members for end in actor.ends]
        restores = [actor.checkpoint() for actor in members]
        outcomes = [[(end.total, end.available) for end in ends]] if len(bodies) == 1 else []
        for which in range(len(bodies)):
            try:
                failure = self._run_body(members, which)
            except UndecidedError:
                raise
            except Error as inner:
                failure = inner
            outcomes.append([(end.total, end.available) for end in ends])
            for restore in restores:
                restore()
            if failure:
                return failure
        for end, (_, one), (_, other) in zip(ends, *outcomes, strict=True):
            if one != other:
                return _unproved(op, symbol, f"so does how full {name_of(end.buffer)} is afterwards")
        for end, (total, _) in zip(ends, outcomes[0], strict=True):
            end.total = total
        _step_over(members)
        return None

    def _take_one_case(self, members: list[Actor], key: Hashable) -> None:
        """The order that semaphores create differs from case to case, so each gets a run of its own."""
        self._ties.append(None)
        symbol, _, bodies = _choice(members[0])
        # A word from L1 may differ each time. It is known by differing from core to core as well.
        key = object() if CORES in symbol.depths else key
        if key not in self._chosen:
            if len(self._cases) == len(self._chosen):
                self._cases.append(Case(min(symbol.least, 2), min(symbol.most, 2)))
            self._chosen[key] = self._cases[len(self._chosen)]
        case = self._chosen[key]
        if len(bodies) == 1:
            self._iterate(members, case)
        elif failure := self._run_body(members, case.taken):
            raise failure
        _step_over(members)

    def _iterate(self, members: list[Actor], case: Case) -> None:
        """The first iteration may set things up. Each later one must leave them as it found them."""
        shared, op, symbol = self.shared, members[0].line.op, _choice(members[0]).symbol
        if not symbol.depths and list(symbol.coefficients.values()) == [1]:
            shared.entries[next(iter(symbol.coefficients))] = case.taken - symbol.constant
        settled, gains = 0, dict[Semaphore, int]()
        for iteration in range(case.taken):
            levels, values, laps = self._levels(), self._values(), self._laps()
            if failure := self._run_body(members, 0, iteration):
                raise failure
            gains = self._gains(values)
            if not self._keeps_pace or levels != self._levels():
                if iteration and symbol.most > _FEW:
                    raise _unproved(op, symbol, "so do the buffers or semaphores afterwards")
                settled = iteration + 1
            for (old, pages), (new, _) in zip(laps, self._laps(), strict=True):
                case.period = math.lcm(case.period, pages // math.gcd(new - old, pages))
            case.last = max(case.last, min(symbol.most, settled + 2 * case.period + (symbol.least > 0)))
        if case.taken == settled or symbol.most <= _FEW:
            shared.exact.update(symbol.coefficients)
        for semaphore, gain in gains.items():
            total = shared.drift(semaphore) + symbol * gain
            shared.drifts[semaphore] = Drift(total, semaphore.sets, semaphore.updates)
            for watch in semaphore.watches if case.taken > settled else ():
                watch.saturate()

    def _levels(self) -> list[Hashable]:
        levels = (back.available for back in self.shared.backs.values())
        return [*levels, *(actor.positions(laps=False) for actor in self.actors)]

    def _laps(self) -> list[tuple[int, int]]:
        return [lap for actor in self.actors for lap in actor.laps()]

    def _values(self) -> dict[Semaphore, int]:
        return {semaphore: semaphore.value for semaphore in self.shared.semaphores.values()}

    @staticmethod
    def _gains(before: dict[Semaphore, int]) -> dict[Semaphore, int]:
        return {it: it.value - value for it, value in before.items() if it.value != value}


def _wanted(blocked: list[Actor], paused: list[Actor]) -> list[Actor]:
    """The paused actors to start: those awaited, or else the most deeply nested, and all at the same loops."""
    awaited = {peer for actor in blocked for peer in actor.awaited()}
    deepest = max(len(actor.frames) for actor in paused)
    loops = {actor.line.op for actor in paused if actor in awaited}
    loops = loops or {actor.line.op for actor in paused if len(actor.frames) == deepest}
    return [actor for actor in paused if actor.line.op in loops]


def _choice(actor: Actor) -> Fork:
    return actor.line.subject


def _counting(actor: Actor) -> list[Frame]:
    """The loops whose counters the symbol depends on."""
    return [frame for frame in actor.frames if frame.depth in _choice(actor).symbol.depths]


def _bodies(actor: Actor) -> Sequence[Line]:
    return actor.script[actor.at : actor.at + actor.line.amount]


def _step_over(members: list[Actor]) -> None:
    for actor in members:
        actor.at += actor.line.amount


def _unproved(op: Operation, symbol: AffineExpr, problem: str, notes: Sequence[Note] = ()) -> Error:
    return Fault.UNPROVED(f"how often this runs depends on {symbol.source}, and {problem}", op, notes=notes)
